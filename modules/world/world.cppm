// `World`, the public facade. Each template flattens its types and calls type-erased code.
//
// No lambda here captures a component: GCC warns about that under `-fvisibility=hidden`.
module;

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn:world;

import :archetype;
import :chunk_layout;
import :component_lookup;
import :component_type;
import :entity;
import :hook;
import :kind;
import :query;
import :query_base;
import :set_operation;
import :terms;
import :type_key;
import :type_list;
import :value_buffer;
import :value_operations;
import :world_ref;
import :world_relations;

namespace cairn::detail {
struct WorldAccess;
}

export namespace cairn {

/// The size and the memory use of a world.
struct WorldStats {
    std::size_t entities = 0;
    std::size_t archetypes = 0;     ///< Including empty ones.
    std::size_t chunks = 0;         ///< Including empty ones.
    std::size_t empty_chunks = 0;   ///< The chunks that `trim` would free.
    std::size_t bytes_used = 0;     ///< By the entity ids and the components of all rows.
    std::size_t bytes_reserved = 0; ///< For chunks, used or not.
    std::size_t index_bytes = 0;    ///< For the entity index.
    std::uint64_t rows_shifted = 0; ///< How often a last row was moved to replace a removed one.
};

/// Entities and their components, with resources and hooks. `WorldRelations` has the links.
///
/// A structural change creates or destroys an entity, or adds or removes a component. It may move
/// rows, so it invalidates all references to components, and it throws `ErrorCode::iterating` while
/// a query iterates. A call that fails on a check, an allocation or a copy changes nothing.
/// Any number of threads may use a `const World&` at once.
class World : public WorldRelations {
public:
    World();
    /// Throws `ErrorCode::invalid_argument` for an option out of range.
    explicit World(const WorldOptions& options);
    /// Every object that referred to `other` now refers to this world. `other` can then only be
    /// assigned to or destroyed.
    World(World&& other) noexcept;
    /// Destroys the old contents as the destructor does, and then moves those of `other`.
    World& operator=(World&& other) noexcept;
    /// Destroys unapplied commands, components, link values, hooks, and then resources in reverse
    /// order of creation. Objects that refer to the world expire. A running loop, hook or schedule
    /// keeps the contents alive until it returns.
    ~World();

    // Entities

    /// Creates an entity with `values`. A kind adds default values for its other components.
    template <Component... Ts>
    Entity create(Ts... values) {
        if constexpr ((detail::IsKind<Ts> || ...)) {
            return [this]<class... All>(detail::TypePack<All...>, Ts&... arguments) {
                return this->create<All...>(detail::select_value<All>(arguments...)...);
            }(detail::Flatten<Ts...>{}, values...);
        } else {
            const detail::TypeList& list = detail::get_type_list(detail::Flatten<Ts...>{});
            const detail::CreatedRow row = create_row(list);
            const Entity entity = row.get_entity();
            row.construct_values(values...);
            if (lookup_->observed_types.may_contain<Ts...>()) [[unlikely]] {
                detail::run_set_hooks(*lookup_, entity, list, {});
            }
            return entity;
        }
    }

    /// Creates `count` entities, each with copies of `values`, and returns them in creation order.
    template <Component... Ts>
    std::vector<Entity> create_many(std::size_t count, Ts... values) {
        return [this, count]<class... All>(detail::TypePack<All...> types, Ts&... arguments) {
            return this->create_rows(count, detail::get_type_list(types),
                                     {detail::make_fill_value<All>(arguments...)...});
        }(detail::Flatten<Ts...>{}, values...);
    }

    /// Destroys `entity`, its links, and the sources of its `destroy_with_target` links, such as
    /// its children, at any depth. Returns false if it is dead, or if an enclosing call is already
    /// destroying it and is running its hooks.
    bool destroy(Entity entity);

    /// Destroys all entities and links, and then runs `on_reset` and no other hook. Their handles
    /// stay dead. Resources are not removed.
    void clear();

    /// Whether `entity` has been created and not destroyed.
    [[nodiscard]] inline bool alive(Entity entity) const noexcept {
        return lookup_->entity_index.is_alive(entity);
    }

    /// Returns the number of living entities.
    [[nodiscard]] std::size_t size() const noexcept;

    // Components

    /// Returns the `T` of `entity`. Unless `T` is `const`, this counts as a write for `changed`.
    /// Throws `ErrorCode::dead_entity` or `ErrorCode::missing_component`.
    template <MaybeConstComponent T>
    [[gnu::always_inline]] inline T& get(Entity entity) {
        return lookup_->get<detail::SingleComponent<T>>(entity);
    }
    template <MaybeConstComponent T>
    [[gnu::always_inline]] inline const T& get(Entity entity) const {
        return lookup_->get<const detail::SingleComponent<T>>(entity);
    }

    /// Returns several components of `entity`, as a tuple of references.
    template <MaybeConstComponent A, MaybeConstComponent B, MaybeConstComponent... Rest>
    [[gnu::always_inline]] inline std::tuple<A&, B&, Rest&...> get(Entity entity) {
        return lookup_->get_all<detail::SingleComponent<A>, detail::SingleComponent<B>,
                                detail::SingleComponent<Rest>...>(entity);
    }
    template <MaybeConstComponent A, MaybeConstComponent B, MaybeConstComponent... Rest>
    [[gnu::always_inline]] inline std::tuple<const A&, const B&, const Rest&...>
    get(Entity entity) const {
        return lookup_->get_all<const detail::SingleComponent<A>, const detail::SingleComponent<B>,
                                const detail::SingleComponent<Rest>...>(entity);
    }

    /// Like `get`, but returns null if `entity` is dead or has no `T`.
    template <MaybeConstComponent T>
    [[nodiscard, gnu::always_inline]] inline T* try_get(Entity entity) noexcept {
        return lookup_->try_get<detail::SingleComponent<T>>(entity);
    }
    template <MaybeConstComponent T>
    [[nodiscard, gnu::always_inline]] inline const T* try_get(Entity entity) const noexcept {
        return lookup_->try_get<const detail::SingleComponent<T>>(entity);
    }

    /// Whether `entity` is alive and has all of `Ts`.
    template <MaybeConstComponent... Ts>
    [[nodiscard]] inline bool has(Entity entity) const noexcept {
        return [&]<class... All>(detail::TypePack<All...>) {
            return (sizeof...(All) != 0 || alive(entity)) &&
                   (lookup_->has_component<All>(entity) && ...);
        }(detail::Flatten<Ts...>{});
    }

    /// Adds or replaces `values`, and moves the row at most once. A kind adds default values for
    /// the components that `entity` lacks. Replacing is not a structural change. Throws
    /// `ErrorCode::dead_entity`.
    template <Component... Ts>
    [[gnu::always_inline]] inline void set(Entity entity, Ts... values) {
        if constexpr ((detail::IsKind<Ts> || ...)) {
            [this, entity]<class... All>(detail::TypePack<All...>, Ts&... arguments) {
                [this, entity](All... all_values) {
                    detail::set_components(
                        *this->lookup_, entity,
                        detail::make_set_argument<(detail::occurrence_count<All, Ts...> != 0)>(
                            *this->lookup_, entity, all_values)...);
                }(detail::select_value<All>(arguments...)...);
            }(detail::Flatten<Ts...>{}, values...);
        } else {
            static_cast<void>(detail::Flatten<Ts...>{}); // Rejects a duplicate type.
            detail::set_components(*lookup_, entity,
                                   detail::make_set_argument<true>(*lookup_, entity, values)...);
        }
    }

    /// Removes those of `Ts` that `entity` has. Throws `ErrorCode::dead_entity`.
    template <Component... Ts>
    void remove(Entity entity) {
        const detail::TypeList& list = detail::get_type_list(detail::Flatten<Ts...>{});
        if constexpr (sizeof...(Ts) == 1 && !(detail::IsKind<Ts> || ...)) {
            remove_component(entity, list, detail::get_type_key<Ts...>());
        } else {
            remove_components(entity, list);
        }
    }

    /// Enables or disables the `T` of `entity`. Queries treat a disabled component as absent, and
    /// every other call ignores the bit. This is not a structural change, and runs no hook. Throws
    /// `ErrorCode::dead_entity` or `ErrorCode::missing_component`.
    template <Component T>
    [[gnu::always_inline]] inline void set_enabled(Entity entity, bool enabled) {
        lookup_->set_enabled<detail::SingleComponent<T>>(entity, enabled);
    }

    /// Whether `entity` is alive, and has a `T` that is not disabled.
    template <MaybeConstComponent T>
    [[nodiscard, gnu::always_inline]] inline bool is_enabled(Entity entity) const noexcept {
        return lookup_->is_enabled<detail::SingleComponent<std::remove_const_t<T>>>(entity);
    }

    // Queries and archetypes

    /// Returns a query for the entities that have all of `Ts`. A pointer type is optional.
    template <Term... Ts>
    [[nodiscard]] Query<Ts...> query() {
        return Query<Ts...>{{*lookup_, detail::make_query_spec(detail::Flatten<Ts...>{}), true}};
    }
    template <Term... Ts>
    [[nodiscard]] Query<Ts...> query() const {
        static_assert(detail::has_only_const_terms(detail::Flatten<Ts...>{}),
                      "a query of a const World needs const terms, as in query<const Position>()");
        return Query<Ts...>{{*lookup_, detail::make_query_spec(detail::Flatten<Ts...>{}), false}};
    }

    /// Returns the archetype of `entity`. Throws `ErrorCode::dead_entity`.
    Archetype& archetype_of(Entity entity);
    const Archetype& archetype_of(Entity entity) const;

    /// Returns every archetype, including empty ones.
    [[nodiscard]] Archetypes<Archetype> archetypes();
    [[nodiscard]] Archetypes<const Archetype> archetypes() const;

    // Resources

    /// Adds the resource `T`, or replaces it in place. Its address is stable until it is removed.
    template <Component T>
    T& set_resource(T value) {
        return *static_cast<T*>(store_resource(detail::component_type<T>, std::addressof(value),
                                               detail::move_value<T>));
    }

    /// Returns the resource `T`. Throws `ErrorCode::missing_resource`.
    template <MaybeConstComponent T>
    T& resource() {
        return *static_cast<T*>(get_resource(detail::component_type<std::remove_const_t<T>>));
    }
    template <MaybeConstComponent T>
    const T& resource() const {
        return *static_cast<T*>(get_resource(detail::component_type<std::remove_const_t<T>>));
    }

    /// Like `resource`, but returns null if the resource is missing.
    template <MaybeConstComponent T>
    [[nodiscard]] T* try_resource() noexcept {
        return static_cast<T*>(find_resource(detail::component_type<std::remove_const_t<T>>));
    }
    template <MaybeConstComponent T>
    [[nodiscard]] const T* try_resource() const noexcept {
        return static_cast<T*>(find_resource(detail::component_type<std::remove_const_t<T>>));
    }

    /// Whether the world has the resource `T`.
    template <MaybeConstComponent T>
    [[nodiscard]] bool has_resource() const noexcept {
        return try_resource<T>() != nullptr;
    }

    /// Destroys the resource `T`, and returns whether it existed.
    template <Component T>
    bool remove_resource() noexcept {
        return erase_resource(detail::component_type<T>);
    }

    // Hooks. Those of one event and type run in registration order, and may change the world.

    /// Calls `hook(world, entity)` after a `T` is added to an entity.
    template <Component T, EntityHook F>
    Hook on_add(F hook) {
        return add_hook<detail::HookEvent::add, T>(std::move(hook));
    }

    /// Calls `hook(world, entity)` after a `T` is added to an entity, or `set` replaces it.
    template <Component T, EntityHook F>
    Hook on_set(F hook) {
        return add_hook<detail::HookEvent::set, T>(std::move(hook));
    }

    /// Calls `hook(world, entity)` before a `T` is removed, or an entity with one is destroyed.
    template <Component T, EntityHook F>
    Hook on_remove(F hook) {
        return add_hook<detail::HookEvent::remove, T>(std::move(hook));
    }

    /// Calls `hook(world)` after each `clear`, load and restore.
    template <WorldHook F>
    Hook on_reset(F hook) {
        return add_hook(detail::HookEvent::reset, nullptr,
                        detail::make_hook_callback<detail::HookEvent::reset>(std::move(hook)));
    }

    // Memory

    /// Reserves capacity for a total of `count` entities with exactly `Ts`, until `trim`. It may
    /// move the rows of that archetype, as a structural change does.
    template <Component... Ts>
    void reserve(std::size_t count) {
        reserve_rows(detail::get_type_list(detail::Flatten<Ts...>{}), count);
    }

    /// Returns empty chunks to the operating system. It moves no row.
    void trim() noexcept;

    [[nodiscard]] WorldStats stats() const noexcept;
    [[nodiscard]] const WorldOptions& options() const noexcept;

    /// Checks every invariant, in linear time. Throws `ErrorCode::broken_invariant`.
    void validate() const;

private:
    friend class WorldRelations;
    friend struct detail::WorldAccess;

    template <detail::HookEvent Event, class T, class F>
    Hook add_hook(F hook) {
        return add_hook(Event, &detail::component_type<detail::SingleComponent<T>>,
                        detail::make_hook_callback<Event>(std::move(hook)));
    }
    Hook add_hook(detail::HookEvent event, const detail::ComponentType* type,
                  detail::HookCallback callback);

    detail::CreatedRow create_row(const detail::TypeList& list);
    std::vector<Entity> create_rows(std::size_t count, const detail::TypeList& list,
                                    std::initializer_list<detail::FillValue> values);
    void remove_components(Entity entity, const detail::TypeList& list);
    void remove_component(Entity entity, const detail::TypeList& list, detail::TypeKey key);
    void reserve_rows(const detail::TypeList& list, std::size_t count);

    void* store_resource(const detail::ComponentType& type, void* value, detail::MoveFunction move);
    [[nodiscard]] void* get_resource(const detail::ComponentType& type) const;
    [[nodiscard]] void* find_resource(const detail::ComponentType& type) const noexcept;
    bool erase_resource(const detail::ComponentType& type) noexcept;

    // Both point to one object. Inline code needs the base class, since `WorldImpl` is incomplete.
    detail::WorldImpl* impl_;
    detail::ComponentLookup* lookup_;
};

} // namespace cairn
