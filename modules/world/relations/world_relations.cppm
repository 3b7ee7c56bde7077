// The calls of `World` that concern links. Each template calls type-erased code.
module;

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

export module cairn:world_relations;

import :component_type;
import :entity;
import :hook;
import :kind;
import :query_base;
import :related;
import :type_list;
import :value_buffer;
import :value_operations;
import :world_ref;

export namespace cairn {

/// A function that takes the entity at the other end of a link, and optionally the link's value.
template <class F, class R>
concept LinkVisitor =
    std::invocable<F&, Entity> || (!std::is_empty_v<R> && std::invocable<F&, Entity, R&>);

namespace detail {

/// The value for a link. It is null for a tag.
struct LinkValue {
    void* value = nullptr;
    MoveFunction move = nullptr;
    bool replaces_existing = false;
};

/// A type-erased reference to a `LinkVisitor`.
struct LinkCallback {
    void* function;
    void (*invoke)(void* function, Entity entity, void* value);
};

template <class R, class F>
LinkCallback make_link_callback(F& function) noexcept {
    return {static_cast<void*>(std::addressof(function)),
            [](void* erased, Entity entity, [[maybe_unused]] void* value) {
                if constexpr (std::invocable<F&, Entity>) {
                    static_cast<void>((*static_cast<F*>(erased))(entity));
                } else {
                    static_cast<void>((*static_cast<F*>(erased))(entity, *static_cast<R*>(value)));
                }
            }};
}

template <class R>
constexpr const ComponentType& get_valued_relation() noexcept {
    static_assert(!std::is_empty_v<R>, "a link of a tag relation has no value; use linked instead");
    return component_type<std::remove_const_t<R>>;
}

} // namespace detail

/// The base class of `World` that has its links and its hierarchy.
///
/// A relation is any component type, with optional `RelationTraits`. Unless it is a tag, each link
/// has a value of that type. Linking is not a structural change.
///
/// The `for_each` calls walk a relation without a copy. Meanwhile a call that would add, remove or
/// reorder a link of that relation throws `ErrorCode::iterating`. All other changes are allowed. If
/// the world is destroyed or assigned to, the walk stops.
class WorldRelations {
public:
    // Links

    /// Links `source` to `target`, with a default value unless `R` is a tag. Returns false, and
    /// changes nothing, if the link exists. For an exclusive relation it first removes the link
    /// that it replaces, and returns false if an `on_unlink` hook destroys `source` or `target`.
    /// Throws `ErrorCode::dead_entity`, or `invalid_argument` for a cycle in an acyclic relation.
    template <Component R>
    bool link(Entity source, Entity target) {
        if constexpr (std::is_empty_v<R>) {
            return add_link(detail::component_type<R>, source, target, {});
        } else {
            static_assert(std::is_default_constructible_v<R>,
                          "this relation has no default; pass the link's value to link");
            R value = R();
            return add_link(detail::component_type<R>, source, target,
                            {std::addressof(value), detail::move_value<R>, false});
        }
    }

    /// Like `link` without a value. If the link exists, replaces its value and returns false.
    template <Component R>
    bool link(Entity source, Entity target, R value) {
        return add_link(detail::component_type<R>, source, target,
                        {std::addressof(value), detail::move_value<R>, true});
    }

    /// Removes the link from `source` to `target`, and returns whether it existed.
    template <Component R>
    bool unlink(Entity source, Entity target) {
        return remove_link(detail::component_type<R>, source, target);
    }

    /// Whether `source` is linked to `target`.
    template <Component R>
    [[nodiscard]] bool linked(Entity source, Entity target) const noexcept {
        return has_link(detail::component_type<R>, source, target);
    }

    /// Returns the value of the link from `source` to `target`. Adding any link of `R` invalidates
    /// the reference. Throws `ErrorCode::dead_entity`, or `invalid_argument` if there is no link.
    template <MaybeConstComponent R>
    R& get_link(Entity source, Entity target) {
        return *static_cast<R*>(get_link_value(detail::get_valued_relation<R>(), source, target));
    }
    template <MaybeConstComponent R>
    const R& get_link(Entity source, Entity target) const {
        return *static_cast<R*>(get_link_value(detail::get_valued_relation<R>(), source, target));
    }

    /// Like `get_link`, but returns null if there is no such link.
    template <MaybeConstComponent R>
    [[nodiscard]] R* try_get_link(Entity source, Entity target) noexcept {
        return static_cast<R*>(find_link_value(detail::get_valued_relation<R>(), source, target));
    }
    template <MaybeConstComponent R>
    [[nodiscard]] const R* try_get_link(Entity source, Entity target) const noexcept {
        return static_cast<R*>(find_link_value(detail::get_valued_relation<R>(), source, target));
    }

    /// Returns the entities that `source` is linked to, or none if it is dead.
    template <Component R>
    [[nodiscard]] Related targets(Entity source) const {
        return get_related(detail::component_type<R>, source, detail::LinkEnd::source);
    }

    /// Returns the entities that are linked to `target`, or none if it is dead.
    template <Component R>
    [[nodiscard]] Related sources(Entity target) const {
        return get_related(detail::component_type<R>, target, detail::LinkEnd::target);
    }

    /// Returns the first of `targets(source)`, or null. For `ChildOf`, that is the parent.
    template <Component R>
    [[nodiscard]] Entity target(Entity source) const noexcept {
        return get_first_target(detail::component_type<R>, source);
    }

    /// These return the size of `targets(source)` or `sources(target)`, without making a copy.
    template <Component R>
    [[nodiscard]] std::size_t target_count(Entity source) const noexcept {
        return count_links(detail::component_type<R>, source, detail::LinkEnd::source);
    }
    template <Component R>
    [[nodiscard]] std::size_t source_count(Entity target) const noexcept {
        return count_links(detail::component_type<R>, target, detail::LinkEnd::target);
    }

    /// Calls `visit(target)` or `visit(target, value)` for each of `targets(source)`.
    template <Component R, LinkVisitor<R> F>
    void for_each_target(Entity source, F visit) {
        walk_links(detail::component_type<R>, source, detail::LinkEnd::source,
                   detail::make_link_callback<R>(visit));
    }
    template <Component R, LinkVisitor<const R> F>
    void for_each_target(Entity source, F visit) const {
        walk_links(detail::component_type<R>, source, detail::LinkEnd::source,
                   detail::make_link_callback<const R>(visit));
    }

    /// Calls `visit(source)` or `visit(source, value)` for each of `sources(target)`.
    template <Component R, LinkVisitor<R> F>
    void for_each_source(Entity target, F visit) {
        walk_links(detail::component_type<R>, target, detail::LinkEnd::target,
                   detail::make_link_callback<R>(visit));
    }
    template <Component R, LinkVisitor<const R> F>
    void for_each_source(Entity target, F visit) const {
        walk_links(detail::component_type<R>, target, detail::LinkEnd::target,
                   detail::make_link_callback<const R>(visit));
    }

    // Hooks. For a symmetric relation they run once, with the ends in the order of the `link` call.

    /// Calls `hook(world, source, target)` after a link of `R` is added.
    template <Component R, LinkHook F>
    Hook on_link(F hook) {
        return add_link_hook(detail::HookEvent::link, detail::component_type<R>,
                             detail::make_hook_callback<detail::HookEvent::link>(std::move(hook)));
    }

    /// Calls `hook(world, source, target)` before a link of `R` is removed or replaced, or one of
    /// its ends is destroyed.
    template <Component R, LinkHook F>
    Hook on_unlink(F hook) {
        return add_link_hook(
            detail::HookEvent::unlink, detail::component_type<R>,
            detail::make_hook_callback<detail::HookEvent::unlink>(std::move(hook)));
    }

    // The `ChildOf` hierarchy

    /// Calls `visit(descendant)` for each descendant of `root`, depth first: a parent comes before
    /// its children, and siblings are in order. It visits nothing if `root` is dead.
    template <std::invocable<Entity> F>
    void for_each_descendant(Entity root, F visit) const {
        walk_descendants(root, detail::make_link_callback<ChildOf>(visit));
    }

    /// Returns the index of `child` among its siblings, in time proportional to that index. Throws
    /// `ErrorCode::dead_entity`, or `invalid_argument` if it has no parent.
    [[nodiscard]] std::size_t get_child_index(Entity child) const;

    /// Moves `child` to `index` among its siblings, whose order is otherwise unchanged. The time is
    /// proportional to the greater of its old and new index. Throws as `get_child_index` does, and
    /// `ErrorCode::invalid_argument` if `index` is not below the parent's child count.
    void set_child_index(Entity child, std::size_t index);

    /// Sets copies of `values` on `root` and its descendants, in the order of
    /// `for_each_descendant`. It always counts as a structural change. Throws
    /// `ErrorCode::dead_entity`.
    template <Component... Ts>
    void set_recursive(Entity root, Ts... values) {
        [this, root]<class... All>(detail::TypePack<All...> types, Ts&... arguments) {
            this->set_subtree(root, detail::get_type_list(types),
                              {detail::make_fill_value<All>(arguments...)...});
        }(detail::Flatten<Ts...>{}, values...);
    }

    /// Removes `Ts` from `root` and its descendants, as `set_recursive` adds them.
    template <Component... Ts>
    void remove_recursive(Entity root) {
        remove_from_subtree(root, detail::get_type_list(detail::Flatten<Ts...>{}));
    }

    WorldRelations(const WorldRelations&) = delete;
    WorldRelations& operator=(const WorldRelations&) = delete;

private:
    friend class World;

    WorldRelations() = default;
    ~WorldRelations() = default;

    [[nodiscard]] detail::WorldImpl& get_impl() const noexcept;

    bool add_link(const detail::ComponentType& type, Entity source, Entity target,
                  const detail::LinkValue& value);
    bool remove_link(const detail::ComponentType& type, Entity source, Entity target);
    [[nodiscard]] bool has_link(const detail::ComponentType& type, Entity source,
                                Entity target) const noexcept;
    [[nodiscard]] void* get_link_value(const detail::ComponentType& type, Entity source,
                                       Entity target) const;
    [[nodiscard]] void* find_link_value(const detail::ComponentType& type, Entity source,
                                        Entity target) const noexcept;
    [[nodiscard]] Related get_related(const detail::ComponentType& type, Entity entity,
                                      detail::LinkEnd end) const;
    [[nodiscard]] std::size_t count_links(const detail::ComponentType& type, Entity entity,
                                          detail::LinkEnd end) const noexcept;
    [[nodiscard]] Entity get_first_target(const detail::ComponentType& type,
                                          Entity source) const noexcept;
    void walk_links(const detail::ComponentType& type, Entity entity, detail::LinkEnd end,
                    detail::LinkCallback callback) const;
    void walk_descendants(Entity root, detail::LinkCallback callback) const;
    Hook add_link_hook(detail::HookEvent event, const detail::ComponentType& type,
                       detail::HookCallback callback);
    void set_subtree(Entity root, const detail::TypeList& list,
                     std::initializer_list<detail::FillValue> values);
    void remove_from_subtree(Entity root, const detail::TypeList& list);
};

} // namespace cairn
