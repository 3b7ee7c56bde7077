// The inline part of `World::set`. Each `world` parameter is the base of a `WorldImpl`.
module;

#include <cstdint>
#include <initializer_list>
#include <type_traits>

export module cairn:set_operation;

import :component_lookup;
import :component_type;
import :entity;
import :type_key;
import :type_list;
import :value_operations;

export namespace cairn::detail {

/// What `set` did to one component.
enum class SetResult : std::uint8_t { unchanged, replaced, added };

/// `is_explicit` is false for a kind's default value, which never replaces an existing one.
constexpr SetResult get_set_result(bool was_present, bool is_explicit) noexcept {
    if (!was_present) {
        return SetResult::added;
    }
    return is_explicit ? SetResult::replaced : SetResult::unchanged;
}

/// Moves `entity` to the archetype that also has `list`. The added values are uninitialized.
RowRef add_components(ComponentLookup& world, Entity entity, const TypeList& list);

/// Calls `WorldImpl::run_add_and_set_hooks`.
void run_set_hooks(ComponentLookup& world, Entity entity, const TypeList& list,
                   std::initializer_list<SetResult> results);

/// `run_set_hooks` for one component, which has `key`, directly after it was added or replaced.
void run_added_hooks(ComponentLookup& world, Entity entity, TypeKey key);
void run_replaced_hooks(ComponentLookup& world, Entity entity, TypeKey key);

/// A value that is passed by copy. If the slow path took its address, the fast path would also have
/// to store it on the stack.
template <class T>
concept RegisterValue =
    std::is_trivially_copyable_v<T> && std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 32;

template <class T, bool IsExplicit>
struct SetArgument {
    std::conditional_t<RegisterValue<T>, T, T&> value;
    T* existing; ///< Null if the entity lacks the component.
};

template <bool IsExplicit, class T>
[[gnu::always_inline]] inline SetArgument<T, IsExplicit>
make_set_argument(ComponentLookup& world, Entity entity, T& value) noexcept {
    // A default value replaces nothing, so it does not count as a write for `changed`.
    return {value,
            const_cast<T*>(world.try_get<std::conditional_t<IsExplicit, T, const T>>(entity))};
}

template <class... Ts, bool... IsExplicit>
inline void set_slow_path(ComponentLookup& world, Entity entity,
                          SetArgument<Ts, IsExplicit>... arguments) {
    const TypeList& list = type_list<Ts...>;
    if ((sizeof...(Ts) != 0 || world.entity_index.is_alive(entity)) &&
        ((arguments.existing != nullptr) && ...)) {
        ((IsExplicit ? detail::replace_value(arguments.existing, arguments.value) : void()), ...);
    } else {
        [[maybe_unused]] const RowRef row = add_components(world, entity, list);
        ((sizeof...(Ts) == 1 || arguments.existing == nullptr ? row.construct_value(arguments.value)
          : IsExplicit ? detail::replace_value(row.get_value<Ts>(), arguments.value)
                       : void()),
         ...);
    }
    if (world.observed_types.may_contain<Ts...>()) [[unlikely]] {
        if constexpr (sizeof...(Ts) == 1 && (IsExplicit && ...)) {
            ((arguments.existing != nullptr) && ...)
                ? run_replaced_hooks(world, entity, get_type_key<Ts...>())
                : run_added_hooks(world, entity, get_type_key<Ts...>());
        } else {
            run_set_hooks(world, entity, list,
                          {get_set_result(arguments.existing != nullptr, IsExplicit)...});
        }
    }
}

/// Only replaces values if `entity` has every component and none of them has a hook.
template <class... Ts, bool... IsExplicit>
[[gnu::always_inline]] inline void set_components(ComponentLookup& world, Entity entity,

                                                  SetArgument<Ts, IsExplicit>... arguments) {
    if (sizeof...(Ts) != 0 && ((arguments.existing != nullptr) && ...) &&
        !world.observed_types.may_contain<Ts...>()) [[likely]] {
        ((IsExplicit ? detail::replace_value(arguments.existing, arguments.value) : void()), ...);
    } else {
        detail::set_slow_path(world, entity, arguments...);
    }
}

} // namespace cairn::detail
