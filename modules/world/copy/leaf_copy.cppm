// The fast path of `copy_tree`: one copy of an entity that has no link, into a row that is free.
module;

#include <algorithm>
#include <cstddef>
#include <span>

module cairn:leaf_copy;

import :archetype_data;
import :chunk_view;
import :component_lookup;
import :copy_context;
import :copy_plan;
import :enable_mask;
import :entity;
import :scope_exit;
import :tree_copy;
import :world_impl;

namespace cairn::detail {

/// Returns up to `max_count` uninitialized rows in the tail of `archetype`, which must not be full.
inline ChunkView get_free_tail_rows(const ArchetypeData& archetype,
                                    std::size_t max_count) noexcept {
    return {archetype, archetype.used_chunk_count - std::size_t{1}, archetype.tail.data,
            archetype.tail_row_count,
            std::min<std::size_t>(max_count, archetype.layout.capacity - archetype.tail_row_count)};
}

/// Whether `copy_leaf` can execute `request` within `world`. Its root has `archetype`.
inline bool can_copy_leaf(const WorldImpl& world, const CopyRequest& request,
                          const ValueCloner& cloner, const CopyPlan& plan,
                          const ArchetypeData& archetype) noexcept {
    return request.roots == nullptr && !request.existing_root && request.overrides.empty() &&
           plan.key == make_plan_key(world, request, cloner) && plan.entities.size() == 1 &&
           plan.override_keys.empty() && plan.groups.front().source == &archetype &&
           !plan.groups.front().target->is_tail_full() && world.entity_index.has_capacity() &&
           !has_enable_masks(archetype) && !world.observed_types.has_any() &&
           !world.relations.has_links(request.root);
}

/// Constructs the staged values of `plan` directly in the uninitialized `row`, or none of them.
inline void construct_leaf_values(WorldImpl& world, const CopyRequest& request,
                                  const ValueCloner& cloner, CopyPlan& plan, SourceRow original,
                                  const ChunkView& row) {
    const void** source = plan.staged_sources.data();
    for (const CopiedColumn& column : plan.columns) {
        if (column.gather == nullptr) {
            StagedColumn& staged = plan.staged_columns[column.staged_index];
            *source = original.get_value(*column.source);
            staged.sources = {source++, 1};
            staged.values = row.get_values(*column.target);
        }
    }
    bool is_complete = false;
    const ScopeExit release_values{[&] {
        for (StagedColumn& staged : plan.staged_columns) {
            if (!is_complete) {
                staged.method.type->destroy(staged.values, staged.constructed_count);
            }
            staged.constructed_count = 0;
        }
    }};
    plan.entities.front() = request.root;
    CopyContext context{world, world, request, cloner, plan};
    cloner.construct_values(plan.staged_columns, 1, context);
    is_complete = true;
}

/// Returns the copy of the request's root, which is in `root_row`.
inline Entity copy_leaf(WorldImpl& world, const CopyRequest& request, const ValueCloner& cloner,
                        CopyPlan& plan, RowRef root_row) {
    const SourceRow original{root_row.chunk->data, root_row.row};
    const ChunkView row = get_free_tail_rows(*plan.groups.front().target, 1);
    if (!plan.staged_columns.empty()) {
        construct_leaf_values(world, request, cloner, plan, original, row);
    }
    for (const CopiedColumn& column : plan.columns) {
        if (column.gather != nullptr) {
            column.gather(row.get_values(*column.target), {&original, 1}, *column.source);
        }
    }
    const Entity copy = row.get_entities().front() = world.entity_index.allocate_id();
    world.entity_index.set_location(copy, world.get_first_location(row));
    world.commit_rows(row);
    return copy;
}

} // namespace cairn::detail
