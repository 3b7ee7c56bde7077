// Everything that a world owns, and the operations that involve more than one of its parts.
// Deleting it, and destroying the entities of discarded commands, wait until no query iterates and
// no relation is walked.
module;

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

module cairn:world_impl;

import :archetype_table;
import :chunk_layout;
import :chunk_pool;
import :command_buffer;
import :command_registry;
import :component_type;
import :copy_plan;
import :entity;
import :entity_index;
import :entity_origins;
import :error;
import :hook;
import :hook_registry;
import :link_table;
import :query_store;
import :related;
import :relation_registry;
import :removal_stack;
import :resource_registry;
import :set_operation;
import :store;
import :type_key;
import :type_list;
import :value_buffer;
import :weak_ref;
import :world;
import :world_ref;
import :world_relations;

namespace cairn::detail {

/// The remedy that an `ErrorCode::iterating` message suggests.
enum class ErrorHint : std::uint8_t { use_commands, after_loop, use_select };

[[noreturn]] void throw_iterating(std::string_view action, ErrorHint hint) {
    constexpr std::array<std::string_view, 3> hints{
        "record the change with cairn::Commands, and apply them after the loop",
        "cairn::Commands cannot record this call, so make it after the loop",
        "loop over the query's select() instead, which allows any change"};
    fail(ErrorCode::iterating,
         "cannot {} while a query is iterating, because that would move the rows it is using; {}",
         action, hints[std::to_underlying(hint)]);
}

/// A link whose `on_unlink` hooks are running.
struct LinkRemoval {
    TypeKey key = 0;
    Link link = {}; ///< Null once it is removed.
    std::uint64_t last_hook_id = 0;
};

struct WorldImpl : QueryStore {
    WorldImpl(World& world, const WorldOptions& options)
        : QueryStore{options,
                     [](QueryStore& store) noexcept {
                         static_cast<WorldImpl&>(store).run_deferred_work();
                     }},
          owner{&world} {}

    /// Resources are destroyed last: commands, values and hooks may hold handles into them.
    ~WorldImpl() {
        truncate_all_archetypes();
        relations.clear();
        hooks = {};
        resources.clear();
    }

    /// Throws if a query is iterating. `action` completes the message "cannot ...".
    inline void check_not_iterating(std::string_view action,
                                    ErrorHint hint = ErrorHint::use_commands) const {
        if (iteration_count.load(std::memory_order_relaxed) != 0) [[unlikely]] {
            throw_iterating(action, hint);
        }
    }

    /// Destroys the living `entity` and its links. Runs no hook, and destroys no descendant.
    inline void destroy_row_and_links(Entity entity) noexcept {
        relations.remove_all_links(entity);
        destroy_row(entity, entity_index.find_location(entity));
    }

    /// Throws inside a loop or a hook, whose caller would continue on the replaced entities.
    /// `action` completes the message "cannot ...".
    void check_replaceable(std::string_view action) const {
        check_not_iterating(action, ErrorHint::after_loop);
        relations.check_not_walked(action);
        if (hooks.is_running()) {
            fail(ErrorCode::iterating,
                 "cannot {} inside a hook, because the call that runs the hook would continue on "
                 "replaced entities; do it after that call returns",
                 action);
        }
    }

    /// Returns `link` in `table`, or null if it is missing, an end is dead or `table` is null.
    [[nodiscard]] inline LinkRef find_link(LinkTable* table, Link link) const noexcept {
        if (table == nullptr || !entity_index.is_alive(link.source) ||
            !entity_index.is_alive(link.target)) {
            return {};
        }
        return {table, table->find_link({link.source.index(), link.target.index()})};
    }

    /// If false, links can be removed without `remove_link`.
    [[nodiscard]] inline bool may_run_unlink_hooks() const noexcept {
        return hooks.has_hooks(HookEvent::unlink) || !link_removals.empty();
    }

    /// Rebuilds `observed_types` and `remove_hook_types` from `hooks`.
    void update_hook_filters() noexcept {
        observed_types = remove_hook_types = {};
        hooks.collect_types(HookEvent::add, observed_types);
        hooks.collect_types(HookEvent::set, observed_types);
        hooks.collect_types(HookEvent::remove, remove_hook_types);
    }

    /// Must precede a change to the hooks, or to `owner`, that a running direct call could miss.
    void retain_direct_call() noexcept {
        if (hooks.retain_direct_call()) {
            ++pin_count;
        }
    }

    /// Expires every reference, and deletes this object as soon as no iteration or pin uses it.
    void release() noexcept {
        retain_direct_call();
        owner = nullptr;
        command_registry.detach_all();
        lifetime.expire();
        has_deferred_work = true;
        run_deferred_work();
    }

    /// Whether a query is iterating or a relation is being walked.
    [[nodiscard]] inline bool is_in_loop() const noexcept {
        return iteration_count != 0 || relations.is_walked();
    }

    /// Does the work that waited for the last loop or pin. It may delete this object.
    void run_deferred_work() noexcept {
        if (is_in_loop()) {
            return;
        }
        has_deferred_work = false; // A loop in an `on_unlink` hook must not resume this work.
        ++pin_count;
        while (!discarded_entities.empty()) {
            const Entity entity = discarded_entities.back();
            discarded_entities.pop_back();
            destroy_discarded_entity(entity);
        }
        if (--pin_count == 0 && owner == nullptr) {
            delete this;
        }
    }

    /// Whether `entity` is alive and has no component.
    [[nodiscard]] bool is_empty_entity(Entity entity) const noexcept {
        const ChunkInfo* const chunk = find_row(entity).chunk;
        return chunk != nullptr && chunk->archetype->layout.types.empty();
    }

    /// Calls `destroy_row_and_links` if `is_empty_entity`, unless a caller is destroying `entity`.
    void destroy_if_empty(Entity entity) noexcept {
        if (is_empty_entity(entity) && !removals.is_being_destroyed(entity)) {
            destroy_row_and_links(entity);
        }
    }

    /// Makes `run_deferred_work` call `destroy_discarded_entity`.
    void defer_destruction(Entity entity) noexcept {
        has_deferred_work = true;
        try {
            discarded_entities.push_back(entity);
        } catch (const std::bad_alloc&) {
            if (!is_in_loop()) {
                destroy_if_empty(entity);
            }
        }
    }

    /// Clears `queue`, and destroys the entities created for its commands, now or after the loop.
    void discard_commands(CommandQueue& queue) noexcept {
        const auto defer = [](void* world, Entity entity) {
            static_cast<WorldImpl*>(world)->defer_destruction(entity);
        };
        queue.buffer.visit_created(defer, this);
        command_registry.clear(queue);
        if (has_deferred_work) {
            run_deferred_work();
        }
    }

    // Defined in hooks/hook_dispatch.cpp.

    /// Runs `on_add` for the added `types`, then `on_set` for the added and the replaced ones.
    /// `results` has an element for each type, or is empty if all were added.
    void run_add_and_set_hooks(Entity entity, TypeSpan types,
                               std::span<const SetResult> results = {});
    /// Runs `on_remove`, and then removes the components in `list` that `entity` still has.
    void remove_with_hooks(Entity entity, const TypeList& list);
    /// `remove_with_hooks` outside an iteration, for a `list` of one component, which has `key`.
    void remove_hooked_component(Entity entity, PackedRow row, const TypeList& list, TypeKey key);
    /// `World::destroy` for the living `entity` at `row`, with its hooks, links and descendants.
    bool destroy_with_hooks(Entity entity, PackedRow row);
    /// Completes a `clear`, a load or a restore: resets the query cache, and runs `on_reset`.
    void finish_reset();

    // Defined in relations/link_changes.cpp.

    /// Returns the table of `type`. For a new relation, checks the queries and hooks that name it.
    LinkTable& prepare_relation(const ComponentType& type);
    /// `World::link` for living entities.
    bool add_link(const ComponentType& type, Link link, const LinkValue& value);
    /// Runs `on_unlink`, and then removes `link` if it still exists.
    void remove_link(LinkRef link);
    /// Returns the first link of the living `entity` that must be removed with `remove_link`.
    [[nodiscard]] LinkRef find_hooked_link(Entity entity) const noexcept;
    /// Runs the `on_link` hooks of the relation `key`, while `link` exists.
    void run_link_hooks(TypeKey key, Link link);
    /// Like `destroy_if_empty`, but runs `on_unlink`, and ignores the exceptions of those hooks.
    void destroy_discarded_entity(Entity entity) noexcept;

    World* owner; ///< Null after `release`.
    HookRegistry hooks;
    TypeFilter remove_hook_types; ///< The components that have `on_remove` hooks.
    RemovalStack removals;
    std::vector<LinkRemoval> link_removals; ///< Innermost last.
    ResourceRegistry resources;
    std::size_t pin_count = 0;
    std::vector<Entity> discarded_entities; ///< Their commands were discarded during an iteration.
    CommandRegistry command_registry;
    EntityOrigins origins;
    CopyPlanCache copy_plans;
};

/// Throws if a hook has released `world`. The exception stops the operation that ran the hook.
inline void check_not_released(const WorldImpl& world) {
    if (world.owner == nullptr) [[unlikely]] {
        fail(ErrorCode::expired, "a hook destroyed its world or assigned to it, so the call that "
                                 "ran the hook cannot finish; do that after the call returns");
    }
}

/// The caller must hold a `WorldPin`.
[[gnu::always_inline]] inline void run_hook(WorldImpl& world, const HookEntry& hook, Entity entity,
                                            Entity target = {}) {
    world.hooks.invoke_hook(hook, *world.owner, entity, target);
    check_not_released(world);
}

/// Adds `values`, or removes `list`, for each of `entities` that is still alive when its turn
/// comes. Defined in bulk_changes.cpp.
void change_entities(WorldImpl& world, std::span<const Entity> entities, const TypeList& list,
                     StructuralChange change, std::span<const FillValue> values);

/// Gives the rest of this module access to the implementation of a `World`.
struct WorldAccess {
    static inline WorldImpl& get_impl(const World& world) noexcept { return *world.impl_; }
    /// Returns null if `world` was moved from.
    static inline WorldImpl* try_get_impl(const World& world) noexcept { return world.impl_; }
};

WorldRef get_world_ref(const World& world) {
    WorldImpl* const impl = WorldAccess::try_get_impl(world);
    if (impl == nullptr) {
        throw_expired();
    }
    return {*impl, impl->lifetime};
}

World& get_world(const WorldRef& reference) {
    return *reference.get().owner;
}

std::vector<Entity> get_pending_entities(const World& world) {
    const WorldImpl& impl = WorldAccess::get_impl(world);
    std::vector<Entity> entities = impl.discarded_entities;
    impl.command_registry.append_created(entities);
    std::erase_if(entities, [&](Entity entity) { return !impl.is_empty_entity(entity); });
    std::sort(entities.begin(), entities.end());
    return entities;
}

WorldPin::WorldPin(WorldImpl& world) noexcept : world_{world} {
    ++world.pin_count;
}

WorldPin::~WorldPin() {
    if (--world_.pin_count == 0 && world_.owner == nullptr) [[unlikely]] {
        world_.run_deferred_work();
    }
}

} // namespace cairn::detail
