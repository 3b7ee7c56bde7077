// Fills a temporary world, and swaps it with the target.
module;

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <utility>

module cairn;

import :world_impl;

namespace cairn::detail {

ReplaceBuilder::ReplaceBuilder(World& target)
    : TemporaryWorld{World{target.options()}}, WorldBuilder{target, temporary, temporary},
      target_ref_{get_world_ref(target)} {}

ArchetypeData& ReplaceBuilder::find_or_create_archetype(TypeSpan types) {
    return rows_target_.archetypes.find_or_append(types, rows_target_.chunk_pool);
}

void ReplaceBuilder::extend_slots(std::size_t slot_count) {
    rows_target_.entity_index.extend_slots(slot_count);
}

std::size_t ReplaceBuilder::commit_rows(const ChunkView& rows,
                                        std::span<const Entity> entities) noexcept {
    const std::size_t valid_count =
        rows_target_.entity_index.assign_ids(entities, rows_target_.get_first_location(rows));
    if (valid_count != 0) {
        append_rows(rows.get_subrange(0, valid_count), entities.first(valid_count));
    }
    return valid_count;
}

bool ReplaceBuilder::set_free_ids(std::span<const Entity> ids) noexcept {
    return std::ranges::all_of(std::views::reverse(ids), [&](Entity id) {
        const bool is_unused = rows_target_.entity_index.is_unused(id);
        if (is_unused) {
            rows_target_.entity_index.push_free_id(id);
        }
        return is_unused;
    });
}

void ReplaceBuilder::install(std::span<const TypeKey> retained_resources) {
    target_ref_.get().check_replaceable(replace_action);
    // A migration may have assigned to the temporary world, or left commands unapplied.
    WorldImpl& source = get_world_ref(temporary).get();
    source.check_replaceable(replace_action);
    for (const Entity entity : get_pending_entities(temporary)) {
        source.destroy_if_empty(entity);
    }
    source.chunk_pool.copy_watch_list(target_.chunk_pool, target_.version_counter,
                                      source.archetypes.get_all());
    target_.resources.reserve(source.resources.get_entries().size());

    source.command_registry.reset();
    target_.command_registry.reset();
    target_.truncate_all_archetypes();
    target_.swap_entities(source);
    target_.relations.replace_tables(source.relations);
    target_.origins = EntityOrigins{};
    target_.resources.replace(source.resources, retained_resources);
    target_.finish_reset();
}

} // namespace cairn::detail
