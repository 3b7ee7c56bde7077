// The operations that all builders share.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

module cairn;

import :world_impl;

namespace cairn::detail {

WorldBuilder::WorldBuilder(World& target, World& rows_target, World& globals_target)
    : target_{WorldAccess::get_impl(target)}, rows_target_{WorldAccess::get_impl(rows_target)},
      globals_target_{WorldAccess::get_impl(globals_target)} {
    if (&globals_target == &target) {
        target_.check_not_iterating(append_action, ErrorHint::use_select);
    } else {
        target_.check_replaceable(replace_action);
    }
}

ChunkView WorldBuilder::reserve_rows(ArchetypeData& archetype, std::size_t max_count) {
    return rows_target_.reserve_rows(archetype, max_count);
}

void WorldBuilder::append_rows(const ChunkView& rows, std::span<const Entity> entities) noexcept {
    std::ranges::copy(entities, rows.get_entities().begin());
    rows_target_.commit_rows(rows);
}

void WorldBuilder::add_links(const ComponentType& relation, std::span<const Link> links,
                             ValueBuffer* values) {
    if (links.empty()) {
        return;
    }
    globals_target_.relations.add_links(globals_target_.prepare_relation(relation), links, values);
    if (globals_target_.hooks.has_hooks(HookEvent::link, std::array{&relation})) {
        for (const Link link : links) {
            hooked_links_.emplace_back(relation.get_key(), link);
        }
    }
}

EnableMask& WorldBuilder::prepare_enable_mask(const ComponentType& type) {
    EnableMask& mask = rows_target_.prepare_enable_mask(type.get_key());
    if (&globals_target_ != &rows_target_) { // A restore may have rebuilt the archetypes there.
        ChunkPool::attach_enable_mask(mask, globals_target_.archetypes.get_all());
    }
    return mask;
}

void WorldBuilder::add_resource(ValueBuffer& values) {
    target_.resources.reserve(globals_target_.resources.get_entries().size() + 1);
    globals_target_.resources.set(
        values.get_type(), &values,
        [](void* destination, void* buffer, const ComponentType& type) noexcept {
            if (type.size != 0) {
                static_cast<ValueBuffer*>(buffer)->move_to(destination, 1);
            }
        });
}

} // namespace cairn::detail
