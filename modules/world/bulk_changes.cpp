// Changes to many entities. An archetype moves one column at a time, unless a hook must run between
// its rows. Both paths give the same ids and row order as a loop over the entities.
module;

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

module cairn;

import :world_impl;

namespace cairn::detail {
namespace {

std::vector<FillBuffer> make_fill_buffers(std::span<const FillValue> values,
                                          std::size_t row_count) {
    std::vector<FillBuffer> buffers;
    buffers.reserve(values.size());
    for (const FillValue& value : values) {
        buffers.emplace_back(value, row_count);
    }
    return buffers;
}

bool triggers_hooks(const HookRegistry& hooks, TypeSpan types, StructuralChange change) noexcept {
    return change == StructuralChange::remove
               ? hooks.has_hooks(HookEvent::remove, types)
               : hooks.has_hooks(HookEvent::add, types) || hooks.has_hooks(HookEvent::set, types);
}

// Creates the archetypes and reserves the chunks that `entities` will move to.
void reserve_target_chunks(Store& store, std::span<const Entity> entities, const TypeList& list,
                           StructuralChange change) {
    Store::RollbackGuard guard{store};
    std::unordered_map<const ArchetypeData*, std::size_t> added_row_counts;
    const auto get_source = [&](std::size_t i) {
        return store.get_row(entities[i]).chunk->archetype;
    };
    for (std::size_t begin = 0, end = 0; begin < entities.size(); begin = end) {
        ArchetypeData* const source = get_source(begin);
        while (end < entities.size() && get_source(end) == source) {
            ++end;
        }
        ArchetypeData& target =
            *store.archetypes.find_or_create_edge(source, list, change, store.chunk_pool).target;
        if (&target != source) {
            const std::size_t added_row_count = added_row_counts[&target] += end - begin;
            store.reserve_chunks(target, target.row_count + added_row_count);
        }
    }
    guard.commit();
}

// Returns the entities of `sources` that have links, or `nullopt` if one of them has a dependent or
// a link with an `on_unlink` hook.
std::optional<std::vector<Entity>> find_linked_leaves(const WorldImpl& world,
                                                      std::span<ArchetypeData* const> sources) {
    const RelationRegistry& relations = world.relations;
    std::vector<Entity> leaves;
    for (const ArchetypeData* source : relations.empty() ? sources.first(0) : sources) {
        for (std::size_t chunk_index = 0; chunk_index < source->used_chunk_count; ++chunk_index) {
            for (const Entity entity : ChunkView{*source, chunk_index}.get_entities()) {
                if (!relations.has_links(entity)) {
                    continue;
                }
                if (relations.find_dependent_link(entity) || world.find_hooked_link(entity)) {
                    return std::nullopt;
                }
                leaves.push_back(entity);
            }
        }
    }
    return leaves;
}

void change_archetypes(WorldImpl& world, std::span<ArchetypeData* const> sources,
                       const TypeList& list, StructuralChange change,
                       std::span<const FillValue> values) {
    if (triggers_hooks(world.hooks, list.types, change)) {
        change_entities(world, collect_entities(sources), list, change, values);
        return;
    }
    std::size_t row_count = 0;
    for (const ArchetypeData* source : sources) {
        row_count += source->row_count;
    }
    std::vector<FillBuffer> buffers = make_fill_buffers(values, row_count);
    world.migrate_archetypes(sources, list, change, buffers);
}

void destroy_entities(WorldImpl& world, std::span<const Entity> entities) {
    world.relations.check_destructible(entities);
    for (const Entity entity : entities) {
        world.owner->destroy(entity);
    }
}

void destroy_archetypes(WorldImpl& world, std::span<ArchetypeData* const> sources) {
    const auto has_hooks = [&](const ArchetypeData* source) {
        return world.hooks.has_hooks(HookEvent::remove, source->layout.types);
    };
    // Hooks and the destruction of children interleave with the rows, which changes the order of
    // freed ids. Inside a hook, an entity may already be being destroyed, which `destroy` checks.
    const auto leaves = world.hooks.is_running() || std::ranges::any_of(sources, has_hooks)
                            ? std::nullopt
                            : find_linked_leaves(world, sources);
    if (!leaves) {
        destroy_entities(world, collect_entities(sources));
        return;
    }
    world.relations.check_destructible(*leaves);
    for (const Entity entity : *leaves) {
        world.relations.remove_all_links(entity);
    }
    for (ArchetypeData* source : sources) {
        world.destroy_all_rows(*source);
    }
}

} // namespace

void change_entities(WorldImpl& world, std::span<const Entity> entities, const TypeList& list,
                     StructuralChange change, std::span<const FillValue> values) {
    std::vector<FillBuffer> buffers = make_fill_buffers(values, entities.size());
    const bool runs_hooks = triggers_hooks(world.hooks, list.types, change);
    std::vector<SetResult> results(runs_hooks ? values.size() : 0);
    if (!runs_hooks) {
        reserve_target_chunks(world, entities, list, change);
    }

    for (const Entity entity : entities) {
        const PackedRow row = world.entity_index.find_location(entity);
        if (row == invalid_row) {
            continue;
        }
        if (runs_hooks && change == StructuralChange::remove) {
            world.remove_with_hooks(entity, list);
            continue;
        }
        const ArchetypeData* source = world.unpack_row(row).chunk->archetype;
        Store::fill_rows(source, world.migrate_row(entity, row, list, change).get_view(), buffers);
        if (runs_hooks) {
            std::ranges::transform(values, results.begin(), [&](const FillValue& fill) {
                return get_set_result(source->layout.find_column(fill.type->get_key()) != nullptr,
                                      fill.value != nullptr);
            });
            world.run_add_and_set_hooks(entity, list.types, results);
            world.check_not_iterating("change a query's entities");
        }
    }
}

const World& QueryBase::world() const {
    return *static_cast<WorldImpl&>(lookup_.get()).owner;
}

void QueryBase::apply_change(const BulkChange& change,
                             std::vector<Entity> (*select)(const QueryBase&)) const {
    if (!is_writable_) {
        fail(ErrorCode::invalid_argument,
             "a query of a const World cannot change its entities; query a World& instead");
    }
    if (change.operation >= BulkChange::Operation::enable) {
        set_all_enabled(*change.list->types.front(),
                        change.operation == BulkChange::Operation::enable, select);
        return;
    }
    auto& impl = static_cast<WorldImpl&>(lookup_.get());
    impl.check_not_iterating("set, remove or destroy through a query");
    const bool is_destroy = change.operation == BulkChange::Operation::destroy;
    const auto direction = change.operation == BulkChange::Operation::set
                               ? StructuralChange::add
                               : StructuralChange::remove;

    if (select == nullptr && matches_whole_archetypes()) {
        std::vector<ArchetypeData*> sources = get_matches().archetypes;
        std::erase_if(sources, [](const ArchetypeData* source) { return source->row_count == 0; });
        is_destroy ? destroy_archetypes(impl, sources)
                   : change_archetypes(impl, sources, *change.list, direction, change.values);
        return;
    }
    ChangeGuard guard{this};
    const std::vector<Entity> entities = select != nullptr ? select(*this) : select_rows();
    is_destroy ? destroy_entities(impl, entities)
               : change_entities(impl, entities, *change.list, direction, change.values);
    guard.commit();
}

} // namespace cairn::detail

namespace cairn {

std::vector<Entity> World::create_rows(std::size_t count, const detail::TypeList& list,
                                       std::initializer_list<detail::FillValue> values) {
    impl_->check_not_iterating("create entities");
    if (count == 0) {
        return {};
    }
    impl_->entity_index.reserve(count);
    std::vector<detail::FillBuffer> buffers = detail::make_fill_buffers(values, count);
    std::vector<Entity> entities = detail::reserve_entity_list(count);
    detail::Store::RollbackGuard guard{*impl_};
    detail::ArchetypeData& target =
        *impl_->archetypes
             .find_or_create_edge(nullptr, list, detail::StructuralChange::add, impl_->chunk_pool)
             .target;
    impl_->reserve_chunks(target, target.row_count + count);
    guard.commit();

    impl_->create_rows(target, count, buffers, entities);
    if (detail::triggers_hooks(impl_->hooks, list.types, detail::StructuralChange::add)) {
        for (const Entity entity : entities) {
            impl_->run_add_and_set_hooks(entity, list.types);
        }
    }
    return entities;
}

} // namespace cairn
