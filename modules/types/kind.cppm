// Kinds, and their expansion into packs of components.
module;

#include <cstddef>
#include <type_traits>

export module cairn:kind;

import :component_type;
import :type_list;

export namespace cairn {

struct ChildOf;

/// A named set of components and other kinds, which is accepted wherever a list of components is.
/// Name it with `using`, or derive an empty struct from it.
template <Component... Ts>
struct Kind {
    using cairn_kind_type = Kind;
};

} // namespace cairn

export namespace cairn::detail {

template <class... Ts>
struct TypePack {};

template <class T>
concept IsKind = requires { typename T::cairn_kind_type; };

/// The component that the query term `T` names.
template <class T>
using BareType = std::remove_const_t<std::remove_pointer_t<T>>;

template <class T, class... Ts>
inline constexpr std::size_t occurrence_count = (std::size_t{0} + ... + std::is_same_v<T, Ts>);

/// Appends the term `T` unless its component is in `Ts`.
template <class... Ts, class T>
auto operator+(TypePack<Ts...>, TypePack<T>)
    -> std::conditional_t<occurrence_count<BareType<T>, BareType<Ts>...> != 0, TypePack<Ts...>,
                          TypePack<Ts..., T>>;

template <class Result, class... Ts>
struct ExpandKinds {
    using type = Result;
};

template <class Result, class T, class... Rest>
struct ExpandKinds<Result, T, Rest...> : ExpandKinds<decltype(Result{} + TypePack<T>{}), Rest...> {
};

template <class Result, IsKind T, class... Rest>
struct ExpandKinds<Result, T, Rest...> {
    template <class... Us>
    static auto expand(Kind<Us...>)
        -> ExpandKinds<Result, std::conditional_t<std::is_const_v<T>, const Us, Us>..., Rest...>;
    using type = decltype(expand(typename T::cairn_kind_type{}))::type;
};

/// Fails to compile if `Ts` includes `ChildOf`.
template <class... Ts>
consteval bool check_components() {
    static_assert(occurrence_count<ChildOf, BareType<Ts>...> == 0,
                  "ChildOf is a relation, not a component; use link<ChildOf>, target<ChildOf> and "
                  "sources<ChildOf>, and filter a query with with_link");
    return true;
}

template <class... Ts>
consteval auto flatten_kinds() {
    static_assert(check_components<Ts...>());
    static_assert(((occurrence_count<BareType<Ts>, BareType<Ts>...> == 1) && ...),
                  "a component is named twice; name each type once");
    static_assert(sizeof...(Ts) <= TypeList::max_size, "one call can name at most 256 components");
    if constexpr ((IsKind<Ts> || ...)) {
        return []<class... Us>(TypePack<Us...> components) {
            static_assert(sizeof...(Us) <= TypeList::max_size, "a kind has at most 256 components");
            static_assert(check_components<Us...>());
            return components;
        }(typename ExpandKinds<TypePack<>, Ts...>::type{});
    } else {
        return TypePack<Ts...>{};
    }
}

/// The components in `Ts` and in their kinds, in the order of their first occurrence.
template <class... Ts>
using Flatten = decltype(flatten_kinds<Ts...>());

template <class T>
struct CheckSingleComponent {
    static_assert(!IsKind<T>, "a kind is a list of components; name one of them here");
    static_assert(check_components<T>());
    using type = T;
};

/// `T`, which must not be a kind.
template <class T>
using SingleComponent = CheckSingleComponent<T>::type;

template <class... Ts>
constexpr const TypeList& get_type_list(TypePack<Ts...> /*types*/) noexcept {
    return type_list<BareType<Ts>...>;
}

/// Returns the argument of type `T` as an rvalue reference, or `T()` if there is none.
template <class T, class First, class... Rest>
inline decltype(auto) select_value(First& first, Rest&... rest) {
    if constexpr (std::is_same_v<T, std::remove_const_t<First>>) {
        return static_cast<First&&>(first);
    } else if constexpr (sizeof...(Rest) != 0) {
        return detail::select_value<T>(rest...);
    } else {
        static_assert(std::is_default_constructible_v<T>,
                      "a component of this kind has no default; pass its value beside the kind");
        return T();
    }
}

} // namespace cairn::detail
