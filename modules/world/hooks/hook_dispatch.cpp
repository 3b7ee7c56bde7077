// The changes to one entity that run hooks or remove links.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

module cairn;

import :compact_link_table;
import :hook_registry;
import :relation_registry;
import :world_impl;

namespace cairn::detail {
namespace {

[[gnu::always_inline]] inline bool has_type_key(const WorldImpl& world, Entity entity,
                                                TypeKey key) noexcept {
    const RowRef row = world.find_row(entity);
    return row.chunk != nullptr && row.find_column(key) != nullptr;
}

// The local pin replaces that of `WorldImpl::retain_direct_call`.
[[gnu::noinline]] void end_retained_call(WorldImpl& world, bool is_unwinding) {
    const WorldPin pin{world};
    --world.pin_count;
    world.hooks.release_direct_call();
    world.hooks.end_direct_call();
    if (!is_unwinding) {
        check_not_released(world);
    }
}

// Runs a result of `find_direct_hook`. Returns false if it registered or unregistered a hook. An
// exception also ends the direct removal, since the world may be deleted before the caller unwinds.
[[gnu::always_inline]] inline bool run_direct_hook(WorldImpl& world, HookFunction& hook,
                                                   Entity entity) {
    world.hooks.begin_direct_call(hook);
    try {
        hook.callback.invoke(hook.callback.function.get(), *world.owner, entity, Entity{});
    } catch (...) {
        world.removals.end_direct_removal();
        world.hooks.is_direct_call_retained() ? end_retained_call(world, true)
                                              : world.hooks.end_direct_call();
        throw;
    }
    if (world.hooks.is_direct_call_retained()) [[unlikely]] {
        end_retained_call(world, false);
        return false;
    }
    world.hooks.end_direct_call();
    return true;
}

// Runs the hooks that are registered at the start of the call, while `entity` has the component.
[[gnu::noinline]] void run_hook_list(WorldImpl& world, HookEvent event, TypeKey key,
                                     Entity entity) {
    const HookList* list = world.hooks.find_list(event, key);
    if (list == nullptr) {
        return;
    }
    const WorldPin pin{world};
    const std::uint64_t last_id = world.hooks.get_last_id();
    for (const HookEntry* hook = list->find_next(0);
         hook != nullptr && hook->id <= last_id &&
         (event == HookEvent::reset || has_type_key(world, entity, key));) {
        const std::uint64_t id = hook->id;
        run_hook(world, *hook, entity);
        hook = list->find_next(id);
    }
}

// As `run_hook_list`. `entity` must have the component.
[[gnu::always_inline]] inline void run_hooks(WorldImpl& world, HookEvent event, TypeKey key,
                                             Entity entity) {
    if (HookFunction* const hook = world.hooks.find_direct_hook(event, key)) [[likely]] {
        run_direct_hook(world, *hook, entity);
    } else {
        run_hook_list(world, event, key, entity);
    }
}

[[gnu::noinline]] void run_hooks_if_present(WorldImpl& world, HookEvent event, TypeKey key,
                                            Entity entity) {
    if (has_type_key(world, entity, key)) {
        run_hooks(world, event, key, entity);
    }
}

// Returns the key of the only one of `types` that may have `on_remove` hooks, or else zero.
inline TypeKey find_sole_hooked_key(const WorldImpl& world, TypeSpan types) noexcept {
    TypeKey found = 0;
    for (const ComponentType* type : types) {
        if (const TypeKey key = type->get_key();
            world.remove_hook_types.may_contain(key) && std::exchange(found, key) != 0) {
            return 0;
        }
    }
    return found;
}

// Runs the next pending `on_remove` hook for `types` on the entity at the top of the removal stack.
// Returns false if none is pending. The hook may invalidate every row reference.
bool run_next_remove_hook(WorldImpl& world, TypeSpan types) {
    const Entity entity = world.removals.top();
    for (const ComponentType* type : types) {
        const TypeKey key = type->get_key();
        const HookList* list = world.hooks.find_list(HookEvent::remove, key);
        const HookEntry* hook =
            list != nullptr ? list->find_next(world.removals.get_last_hook_id(key)) : nullptr;
        if (hook != nullptr && has_type_key(world, entity, key)) {
            world.removals.record_run(key, hook->id);
            run_hook(world, *hook, entity);
            return true;
        }
    }
    return false;
}

// These traversals are iterative, and destroy dependents in link order, before their target.
// This one does not allocate.
void destroy_tree(WorldImpl& world, const CompactLinkTable& tree, Entity root) noexcept {
    for (std::uint32_t index = root.index(); index != 0;) {
        if (const std::uint32_t child = tree.get_first_child(index)) {
            index = child;
        } else {
            const std::uint32_t parent = index != root.index() ? tree.get_parent(index) : 0;
            world.destroy_row_and_links(world.entity_index.find_entity(index));
            index = parent;
        }
    }
}

// It cannot fail after its first change.
[[gnu::noinline]] void destroy_with_dependents(WorldImpl& world, Entity root) {
    const LinkRef link = world.relations.find_dependent_link(root);
    if (!link) {
        world.destroy_row_and_links(root);
    } else if (const auto* tree = world.relations.find_dependent_tree(root, *link.table)) {
        destroy_tree(world, *tree, root);
    } else {
        for (const Entity entity : world.relations.collect_dependents({&root, 1})) {
            world.destroy_row_and_links(entity);
        }
    }
}

// A target's `on_remove` hooks run first, while its dependents are still alive. Its `on_unlink`
// hooks run last.
[[gnu::noinline]] void destroy_tree_with_hooks(WorldImpl& world, Entity root) {
    const WorldPin pin{world};
    const std::size_t initial_size = world.removals.size();
    const ScopeExit unwind{[&] { world.removals.truncate(initial_size); }};
    world.removals.push(root, true);
    while (world.removals.size() > initial_size) {
        const Entity entity = world.removals.top();
        const ChunkInfo* const chunk = world.find_row(entity).chunk;
        if (chunk == nullptr) {
            world.removals.pop();
            continue;
        }
        if (run_next_remove_hook(world, chunk->archetype->layout.types)) {
            continue;
        }
        if (const LinkRef link = world.relations.find_dependent_link(entity)) {
            const auto [source, target] = world.relations.get_link(link);
            const Entity dependent = source != entity ? source : target; // It may be symmetric.
            if (world.removals.is_being_destroyed(dependent)) {
                world.remove_link(link);
            } else {
                world.removals.push(dependent, true);
            }
        } else if (const LinkRef hooked = world.find_hooked_link(entity)) {
            world.remove_link(hooked);
        } else {
            world.check_not_iterating("destroy an entity");
            world.relations.check_destructible({&entity, 1});
            world.destroy_row_and_links(entity);
            world.removals.pop();
        }
    }
}

// Calls `finish`, which runs the hooks that remain after that of the direct removal.
template <std::invocable Finish>
[[gnu::noinline]] void finish_direct_removal(WorldImpl& world, Finish finish) {
    const WorldPin pin{world};
    const ScopeExit end_removal{[&world] { world.removals.end_direct_removal(); }};
    finish();
}

// Destroys `entity`, which has no link. `hook`, for `key`, is the only one that `archetype` has.
inline void destroy_with_direct_hook(WorldImpl& world, Entity entity,
                                     const ArchetypeData* archetype, TypeKey key,
                                     HookFunction& hook) {
    world.removals.begin_direct_removal(entity, key, hook.id, true);
    const bool has_same_hooks = run_direct_hook(world, hook, entity);
    const PackedRow row = world.entity_index.find_location(entity);
    if (!has_same_hooks || row == invalid_row ||
        world.unpack_row(row).chunk->archetype != archetype || world.relations.has_links(entity))
        [[unlikely]] {
        finish_direct_removal(world, [&world, entity] { destroy_tree_with_hooks(world, entity); });
        return;
    }
    world.removals.end_direct_removal();
    world.check_not_iterating("destroy an entity");
    world.destroy_row(entity, row);
}

} // namespace

void run_set_hooks(ComponentLookup& world, Entity entity, const TypeList& list,
                   std::initializer_list<SetResult> results) {
    static_cast<WorldImpl&>(world).run_add_and_set_hooks(entity, list.types, results);
}

void run_added_hooks(ComponentLookup& world, Entity entity, TypeKey key) {
    auto& impl = static_cast<WorldImpl&>(world);
    if (!impl.hooks.has_hooks(HookEvent::add)) {
        run_replaced_hooks(world, entity, key);
        return;
    }
    run_hooks(impl, HookEvent::add, key, entity);
    if (impl.hooks.has_hooks(HookEvent::set)) {
        run_hooks_if_present(impl, HookEvent::set, key, entity);
    }
}

[[gnu::noinline]] void run_replaced_hooks(ComponentLookup& world, Entity entity, TypeKey key) {
    run_hooks(static_cast<WorldImpl&>(world), HookEvent::set, key, entity);
}

void WorldImpl::run_add_and_set_hooks(Entity entity, TypeSpan types,
                                      std::span<const SetResult> results) {
    for (const auto& [event, min_result] : {std::pair{HookEvent::add, SetResult::added},
                                            std::pair{HookEvent::set, SetResult::replaced}}) {
        for (std::size_t i = 0; i < types.size() && hooks.has_hooks(event); ++i) {
            if (const TypeKey key = types[i]->get_key();
                observed_types.may_contain(key) && (results.empty() || results[i] >= min_result)) {
                run_hooks_if_present(*this, event, key, entity);
            }
        }
    }
}

void WorldImpl::remove_with_hooks(Entity entity, const TypeList& list) {
    if (std::ranges::none_of(
            list.types, [&](auto* type) { return has_type_key(*this, entity, type->get_key()); })) {
        return;
    }
    check_not_iterating("remove a component");
    const WorldPin pin{*this};
    removals.push(entity, false);
    const ScopeExit unwind{[this] { removals.pop(); }};
    while (run_next_remove_hook(*this, list.types)) {
    }
    if (const PackedRow row = entity_index.find_location(entity); row != invalid_row) {
        check_not_iterating("remove a component");
        migrate_row(entity, row, list, StructuralChange::remove);
    }
}

void WorldImpl::remove_hooked_component(Entity entity, PackedRow row, const TypeList& list,
                                        TypeKey key) {
    HookFunction* const hook = hooks.find_direct_hook(HookEvent::remove, key);
    if (hook == nullptr || unpack_row(row).find_column(key) == nullptr) [[unlikely]] {
        remove_with_hooks(entity, list);
        return;
    }
    removals.begin_direct_removal(entity, key, hook->id, false);
    if (!run_direct_hook(*this, *hook, entity)) [[unlikely]] {
        finish_direct_removal(*this, [this, entity, &list] { remove_with_hooks(entity, list); });
        return;
    }
    removals.end_direct_removal();
    if (row = entity_index.find_location(entity); row != invalid_row) {
        check_not_iterating("remove a component");
        migrate_row(entity, row, list, StructuralChange::remove);
    }
}

bool WorldImpl::destroy_with_hooks(Entity entity, PackedRow row) {
    if (removals.is_being_destroyed(entity)) {
        return false;
    }
    const ArchetypeData* const archetype = unpack_row(row).chunk->archetype;
    const bool may_have_hooks = remove_hook_types.may_contain(archetype->layout.types);
    if (!relations.has_links(entity)) {
        if (!may_have_hooks) {
            destroy_row(entity, row);
            return true;
        }
        const TypeKey key = find_sole_hooked_key(*this, archetype->layout.types);
        if (HookFunction* const hook = hooks.find_direct_hook(HookEvent::remove, key)) {
            destroy_with_direct_hook(*this, entity, archetype, key, *hook);
            return true;
        }
    }
    relations.check_destructible({&entity, 1});
    if (may_have_hooks || may_run_unlink_hooks() ||
        ((remove_hook_types.has_any() || hooks.is_running()) &&
         relations.find_dependent_link(entity))) {
        // A running hook may have unregistered itself while a descendant is being destroyed.
        destroy_tree_with_hooks(*this, entity);
    } else {
        destroy_with_dependents(*this, entity);
    }
    return true;
}

void WorldImpl::finish_reset() {
    ++reset_count;
    query_cache.clear_matches();
    run_hook_list(*this, HookEvent::reset, reset_hook_key, Entity{});
}

} // namespace cairn::detail
