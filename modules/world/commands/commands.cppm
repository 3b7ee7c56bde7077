// Deferred changes to a world.
module;

#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

export module cairn:commands;

import :command_buffer;
import :command_values;
import :component_type;
import :entity;
import :kind;
import :type_list;
import :world;
import :world_ref;

export namespace cairn {

class Commands;

namespace detail {

struct CommandAccess;

/// cairn.schema declares the functions that these call. Argument-dependent lookup finds them, which
/// the members of `Commands` with the same names would prevent.
template <class... Arguments>
Entity call_instantiate(Commands& commands, Arguments&&... arguments) {
    return instantiate(commands, std::forward<Arguments>(arguments)...);
}
template <class... Arguments>
std::vector<Entity> call_instantiate_many(Commands& commands, Arguments&&... arguments) {
    return instantiate_many(commands, std::forward<Arguments>(arguments)...);
}
template <class... Arguments>
Entity call_clone(Commands& commands, Arguments&&... arguments) {
    return clone(commands, std::forward<Arguments>(arguments)...);
}

} // namespace detail

/// Changes that are recorded now, such as inside a query's loop, and executed later by `apply`.
///
/// Commands that are never applied are discarded: their values are destroyed, and so are the
/// entities that `create` returned for them. A `clear`, a load or a restore discards those recorded
/// before it. Once the world is destroyed or assigned to, recording and `apply` throw
/// `ErrorCode::expired`.
class Commands {
public:
    /// The commands stay valid if `world` is moved.
    explicit Commands(World& world);
    Commands(Commands&& other) noexcept;
    Commands& operator=(Commands&& other) noexcept;
    ~Commands();

    /// Creates an entity that is alive immediately, and has no components until `apply`. Unlike the
    /// other commands this changes the world, so no other thread may be using it. Until `apply`,
    /// saves, checkpoints and clones omit the entity.
    template <Component... Ts>
    Entity create(Ts... values) {
        return record_creation(set_command<true, Ts...>, values...);
    }

    /// These call `cairn::instantiate`, `cairn::instantiate_many` and `cairn::clone` with this
    /// object. `schema` is a `cairn::Schema`.
    template <class SchemaType, Component... Ts>
    Entity instantiate(const SchemaType& schema, Entity prefab, Ts... overrides) {
        return detail::call_instantiate(*this, schema, prefab, std::move(overrides)...);
    }
    template <class SchemaType, Component... Ts>
    std::vector<Entity> instantiate_many(const SchemaType& schema, Entity prefab, std::size_t count,
                                         const Ts&... overrides) {
        return detail::call_instantiate_many(*this, schema, prefab, count, overrides...);
    }
    template <class SchemaType>
    Entity clone(const SchemaType& schema, Entity entity) {
        return detail::call_clone(*this, schema, entity);
    }

    /// Records `World::set`.
    template <Component... Ts>
    void set(Entity entity, Ts... values) {
        reserve<Ts...>();
        queue_.buffer.push(set_command<false, Ts...>, entity, values...);
    }

    /// Records `World::remove`.
    template <Component... Ts>
    void remove(Entity entity) {
        reserve<>();
        queue_.buffer.push(remove_command<Ts...>, entity);
    }

    /// Records `World::set_enabled`. It is skipped if `entity` has no `T` by then.
    template <Component T>
    void set_enabled(Entity entity, bool enabled) {
        reserve<>();
        queue_.buffer.push(enabled ? enable_command<T, true> : enable_command<T, false>, entity);
    }

    /// Records `World::destroy`.
    inline void destroy(Entity entity) {
        reserve<>();
        queue_.buffer.push(destroy_command, entity);
    }

    /// Records `World::link`. It is skipped if `source` or `target` is dead by then.
    template <Component R>
    void link(Entity source, Entity target) {
        reserve<Entity>();
        queue_.buffer.push(link_command<R, true>, source, target);
    }
    template <Component R>
    void link(Entity source, Entity target, R value) {
        reserve<Entity, R>();
        queue_.buffer.push(link_value_command<R>, source, target, value);
    }

    /// Records `World::unlink`.
    template <Component R>
    void unlink(Entity source, Entity target) {
        reserve<Entity>();
        queue_.buffer.push(link_command<R, false>, source, target);
    }

    /// Records `World::set_child_index`.
    void set_child_index(Entity child, std::size_t index);

    /// Records `World::set_recursive`, for the descendants that `root` has by then.
    template <Component... Ts>
    void set_recursive(Entity root, Ts... values) {
        reserve<Ts...>();
        queue_.buffer.push(set_recursive_command<Ts...>, root, values...);
    }

    /// Records `World::remove_recursive`.
    template <Component... Ts>
    void remove_recursive(Entity root) {
        reserve<>();
        queue_.buffer.push(remove_recursive_command<Ts...>, root);
    }

    /// Executes the commands in recording order, and skips those for dead entities. Commands that
    /// hooks record meanwhile run too. If a command throws, the later ones stay recorded.
    /// Consecutive commands for one entity move its row once, unless a hook must run between them.
    void apply();

    /// Discards the commands, and destroys the entities from `create` that still have no component.
    /// Their links are removed, and the entities at the other ends stay alive. An exception from an
    /// `on_unlink` hook is ignored here, since destructors also discard.
    void discard();

    /// Whether there is no command to apply.
    [[nodiscard]] inline bool empty() const noexcept { return queue_.buffer.empty(); }

private:
    friend struct detail::CommandAccess;

    template <class... Ts>
    inline Entity record_creation(const detail::CommandType& type, Ts&... values) {
        reserve<Ts...>();
        const Entity entity = create_empty_entity();
        queue_.buffer.push(type, entity, values...);
        return entity;
    }

    template <class... Ts>
    inline void reserve() {
        constexpr std::size_t size = detail::CommandBuffer::max_size<Ts...>;
        if (!queue_.buffer.has_capacity(size)) [[unlikely]] {
            grow_buffer(size);
        }
    }

    template <class... Ts>
    static void run_set([[maybe_unused]] detail::CommandBuffer& buffer, Entity entity,
                        World& world) {
        std::tuple<Ts...> values{buffer.pop<Ts>()...};
        if (world.alive(entity)) {
            std::apply([&](Ts&... value) { world.set<Ts...>(entity, std::move(value)...); },
                       values);
        }
    }

    template <class... Ts>
    static void run_remove(detail::CommandBuffer& /*buffer*/, Entity entity, World& world) {
        if (world.alive(entity)) {
            world.remove<Ts...>(entity);
        }
    }

    template <class T, bool Enabled>
    static void run_set_enabled(detail::CommandBuffer& /*buffer*/, Entity entity, World& world) {
        if (world.has<T>(entity)) {
            world.set_enabled<T>(entity, Enabled);
        }
    }

    template <class R, bool IsLink>
    static void run_link(detail::CommandBuffer& buffer, Entity source, World& world) {
        const auto target = buffer.pop<Entity>();
        if constexpr (!IsLink) {
            world.unlink<R>(source, target);
        } else if (world.alive(source) && world.alive(target)) {
            world.link<R>(source, target);
        }
    }

    template <class R>
    static void run_link_value(detail::CommandBuffer& buffer, Entity source, World& world) {
        const auto target = buffer.pop<Entity>();
        R value = buffer.pop<R>();
        if (world.alive(source) && world.alive(target)) {
            world.link<R>(source, target, std::move(value));
        }
    }

    template <class... Ts>
    static void run_set_recursive([[maybe_unused]] detail::CommandBuffer& buffer, Entity root,
                                  World& world) {
        std::tuple<Ts...> values{buffer.pop<Ts>()...};
        if (world.alive(root)) {
            std::apply([&](Ts&... value) { world.set_recursive<Ts...>(root, std::move(value)...); },
                       values);
        }
    }

    template <class... Ts>
    static void run_remove_recursive(detail::CommandBuffer& /*buffer*/, Entity root, World& world) {
        if (world.alive(root)) {
            world.remove_recursive<Ts...>(root);
        }
    }

    /// A default value that is not a constant could use the world, so it prevents combining.
    template <bool CanCombine, class... Ts>
    static constexpr detail::CommandType describe_link(decltype(detail::CommandType::run) run) {
        return {.run = run,
                .values = &detail::type_list<Ts...>,
                .role = CanCombine ? detail::CommandRole::link : detail::CommandRole::other,
                .packed_size = detail::CommandBuffer::get_packed_size<Ts...>()};
    }

    template <bool CreatesEntity, class... Ts>
    static constexpr detail::CommandType set_command =
        detail::describe_set<CreatesEntity, Ts...>(run_set<Ts...>, detail::Flatten<Ts...>{});
    template <class... Ts>
    static constexpr detail::CommandType remove_command{
        .run = run_remove<Ts...>,
        .values = &detail::type_list<>,
        .role = detail::CommandRole::remove,
        .components = &detail::get_type_list(detail::Flatten<Ts...>{})};
    template <class R, bool IsLink>
    static constexpr detail::CommandType link_command =
        describe_link<!IsLink || detail::HasConstantDefault<R>, Entity>(run_link<R, IsLink>);
    template <class R>
    static constexpr detail::CommandType link_value_command =
        describe_link<true, Entity, R>(run_link_value<R>);
    template <class... Ts>
    static constexpr detail::CommandType set_recursive_command{run_set_recursive<Ts...>,
                                                               &detail::type_list<Ts...>};
    template <class... Ts>
    static constexpr detail::CommandType remove_recursive_command{run_remove_recursive<Ts...>,
                                                                  &detail::type_list<>};
    template <class T, bool Enabled>
    static constexpr detail::CommandType enable_command{
        .run = run_set_enabled<T, Enabled>,
        .values = &detail::type_list<>,
        .role = Enabled ? detail::CommandRole::enable : detail::CommandRole::disable,
        .components = &detail::type_list<T>};
    static const detail::CommandType destroy_command;

    Entity create_empty_entity();
    void grow_buffer(std::size_t size);
    void swap(Commands& other) noexcept;

    detail::CommandQueue queue_;
};

namespace detail {

/// Lets other modules record their own commands.
struct CommandAccess {
    /// As `Commands::create`, with a command of `type` that moves from `values`.
    template <class... Ts>
    static inline Entity create(Commands& commands, const CommandType& type, Ts&... values) {
        return commands.record_creation(type, values...);
    }
};

/// Treats `entity`, which was created for a command that is being applied, as `discard` would.
void discard_created_entity(World& world, Entity entity) noexcept;

/// Records the unapplied commands of a world, so that a rollback can restore them.
class TransactionScope {
public:
    /// `copier` must outlive the scope. Throws `ErrorCode::iterating` inside a loop or a hook,
    /// where a rollback would be impossible.
    TransactionScope(World& world, ValueCopier copier);
    TransactionScope(const TransactionScope&) = delete;
    TransactionScope& operator=(const TransactionScope&) = delete;
    ~TransactionScope();

    /// Makes the next restore reinstate the recorded commands, and returns the world to restore.
    /// Throws `ErrorCode::expired`.
    [[nodiscard]] World& request_rollback();

private:
    WorldRef world_;
};

} // namespace detail
} // namespace cairn
