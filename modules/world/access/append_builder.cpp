// Appends rows that no entity id refers to until they are committed.
module;

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :world_impl;

namespace cairn::detail {

AppendBuilder::AppendBuilder(World& target, std::size_t id_count)
    : WorldBuilder{target, target, target},
      initial_archetype_count_{target_.archetypes.get_all().size()} {
    target_.entity_index.reserve(id_count);
    ids_ = target_.entity_index.peek_ids(id_count);
}

AppendBuilder::~AppendBuilder() {
    if (is_committed_) {
        return;
    }
    for (const Entity id : ids_) {
        target_.relations.remove_all_links(id);
    }
    for (const auto& [archetype, row_count] : initial_row_counts_) {
        target_.truncate_rows(*archetype, row_count);
    }
    target_.archetypes.truncate(initial_archetype_count_);
}

ArchetypeData& AppendBuilder::find_or_create_archetype(TypeSpan types) {
    ArchetypeData& archetype = target_.archetypes.find_or_create(types, target_.chunk_pool);
    const std::size_t index = archetype.creation_index;
    is_open_.resize(std::max(is_open_.size(), index + 1));
    if (!is_open_[index]) {
        initial_row_counts_.emplace_back(&archetype, archetype.row_count);
        is_open_[index] = true;
    }
    return archetype;
}

std::size_t AppendBuilder::commit_rows(const ChunkView& rows,
                                       std::span<const Entity> entities) noexcept {
    append_rows(rows, entities);
    return entities.size();
}

void AppendBuilder::commit() {
    // A hook may add components to any of the entities, so their archetypes are recorded first.
    std::vector<std::pair<Entity, const ArchetypeData*>> added;
    added.reserve(target_.observed_types.has_any() ? ids_.size() : 0);
    is_committed_ = true;

    for (std::size_t i = 0; i < ids_.size(); ++i) {
        target_.entity_index.retire_id(target_.entity_index.allocate_id());
    }
    for (const auto& [archetype, row_count] : initial_row_counts_) {
        for_each_chunk(*archetype, row_count,
                       [&](const ChunkView& rows) { target_.set_locations(rows); });
    }
    for (const Entity id : std::views::reverse(ids_)) {
        if (!target_.entity_index.is_alive(id)) {
            target_.relations.remove_all_links(id);
            target_.entity_index.free_id(id);
        }
    }

    if (target_.observed_types.has_any()) {
        for (const Entity id : ids_) {
            if (const ChunkInfo* chunk = target_.find_row(id).chunk) {
                added.emplace_back(id, chunk->archetype);
            }
        }
    }
    for (const auto& [entity, archetype] : added) {
        target_.run_add_and_set_hooks(entity, archetype->layout.types);
    }
    for (const auto& [key, link] : hooked_links_) {
        target_.run_link_hooks(key, link);
    }
}

} // namespace cairn::detail
