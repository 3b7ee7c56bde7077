// Reserves all that a restore needs, and then refills the target in its own memory.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :world_impl;

namespace cairn::detail {

RestoreBuilder::RestoreBuilder(World& target, std::span<const ArchetypeSpec> specs,
                               std::uint32_t slot_count)
    : TemporaryWorld{World{target.options()}}, WorldBuilder{target, target, temporary},
      archetype_count_{specs.size()}, slot_count_{slot_count},
      reuses_archetypes_{specs.size() <= target_.archetypes.get_all().size()} {
    // The target usually still has the archetypes, and reusing them keeps their cached edges.
    const std::vector<ArchetypeData*>& existing = target_.archetypes.get_all();
    for (std::size_t i = 0; reuses_archetypes_ && i < specs.size(); ++i) {
        reuses_archetypes_ = has_exact_types(*existing[i], specs[i].types) ||
                             (specs[i].row_count == 0 &&
                              matches_placeholders(specs[i].types, existing[i]->layout.types));
    }
    ArchetypeTable& rebuilt = globals_target_.archetypes;

    std::map<std::uint32_t, std::ptrdiff_t> missing_chunk_counts; // By size class.
    for (const ArchetypeData* archetype : existing) {
        missing_chunk_counts[archetype->size_class] -= std::ssize(archetype->chunks);
    }
    for (std::size_t i = 0; i < specs.size(); ++i) {
        ArchetypeData& archetype = reuses_archetypes_
                                       ? *existing[i]
                                       : rebuilt.find_or_append(specs[i].types, target_.chunk_pool);
        // The caller may still read the target's values, so those do not move before
        // `clear_target`.
        std::uint32_t size_class = archetype.size_class;
        if (specs[i].row_count > archetype.layout.capacity && !archetype.layout.has_full_size()) {
            size_class = target_.chunk_pool.get_size_class(
                archetype.layout, archetype.layout.get_required_bytes(specs[i].row_count));
            grown_row_counts_.emplace_back(&archetype, specs[i].row_count);
        }
        missing_chunk_counts[size_class] += static_cast<std::ptrdiff_t>(
            std::max(Store::reserve_chunk_list(archetype, specs[i].row_count),
                     archetype.reserved_chunk_count));
        row_count_ += specs[i].row_count;
    }
    for (const auto& [size_class, count] : missing_chunk_counts) {
        target_.chunk_pool.reserve(size_class,
                                   static_cast<std::size_t>(std::max<std::ptrdiff_t>(count, 0)));
    }
    target_.entity_index.reserve_slots(slot_count);
}

void RestoreBuilder::set_links(const ComponentType& relation, std::span<const Link> links,
                               ValueBuffer* values) {
    LinkTable& rebuilt = globals_target_.relations.find_or_create(relation);
    if (const LinkTable* existing = target_.relations.find(relation.get_key());
        existing != nullptr && relation.size == 0 &&
        existing->get_traits() == relation.relation_traits && existing->equals_links(links)) {
        unchanged_relations_.push_back(relation.get_key());
    } else {
        globals_target_.relations.add_valid_links(rebuilt, links, values);
    }
}

std::vector<const void*> RestoreBuilder::get_link_values(const ComponentType& relation) const {
    return globals_target_.relations.find(relation.get_key())->get_values();
}

void RestoreBuilder::clear_target(std::span<const Entity> free_ids,
                                  std::span<const std::span<std::byte>> relocated) noexcept {
    discarded_entities_ = target_.command_registry.reset();
    for (ArchetypeData* archetype : std::views::reverse(target_.archetypes.get_all())) {
        if (!reuses_archetypes_ || archetype->creation_index >= archetype_count_) {
            archetype->reserved_chunk_count = 0;
        }
        target_.truncate_rows(*archetype, 0, relocated);
    }
    if (reuses_archetypes_) {
        target_.archetypes.truncate(archetype_count_);
    } else {
        std::swap(target_.archetypes, globals_target_.archetypes);
    }
    for (const auto& [archetype, row_count] : grown_row_counts_) {
        target_.resize_empty_archetype(*archetype, row_count);
    }
    target_.entity_index.reset_slots(slot_count_, row_count_ + free_ids.size() != slot_count_);
    for (const Entity id : std::views::reverse(free_ids)) {
        target_.entity_index.push_free_id(id);
    }
}

ArchetypeData& RestoreBuilder::get_archetype(std::size_t index) const noexcept {
    return *target_.archetypes.get_all()[index];
}

std::size_t RestoreBuilder::commit_rows(const ChunkView& rows,
                                        std::span<const Entity> entities) noexcept {
    append_rows(rows, entities);
    target_.set_locations(rows);
    return entities.size();
}

void RestoreBuilder::finish(std::span<const TypeKey> retained_resources, EntityOrigins origins) {
    for (const TypeKey key : unchanged_relations_) {
        globals_target_.relations.find(key)->swap_links(*target_.relations.find(key));
    }
    target_.relations.replace_tables(globals_target_.relations);
    target_.origins = std::move(origins);
    for (const Entity entity : discarded_entities_) {
        target_.destroy_if_empty(entity);
    }
    target_.resources.replace(globals_target_.resources, retained_resources);
    target_.finish_reset();
}

} // namespace cairn::detail
