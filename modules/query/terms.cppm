// A query's terms: what they require of an archetype, and the arguments that they give a function.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

export module cairn:terms;

import :component_type;
import :entity;
import :kind;
import :parent;
import :type_key;

export namespace cairn {

/// `T` is read and written, and `const T` is read. A pointer to either is optional.
/// `Parent<const T>` reads the parent's `T`.
template <class T>
concept Term = detail::IsParentTerm<T> ||
               (MaybeConstComponent<std::remove_pointer_t<T>> &&
                !(std::is_pointer_v<T> && detail::IsKind<std::remove_pointer_t<T>>));

} // namespace cairn

export namespace cairn::detail {

/// A type-erased term.
struct TermSpec {
    const ComponentType* type = nullptr;
    bool is_optional = false;
    bool is_mutable = false;
    bool is_parent = false;
};

/// What the term `T` gives access to: a component, `const` if it is only read.
template <class T>
struct TermElement {
    using type = std::remove_pointer_t<T>;
};
template <IsParentTerm T>
struct TermElement<T> {
    using type = T::cairn_parent_type;
};

template <class T>
inline constexpr const ComponentType& term_type =
    component_type<std::remove_const_t<typename TermElement<T>::type>>;

template <class T>
inline constexpr bool is_mutable_term =
    !std::is_const_v<typename TermElement<T>::type> && !std::is_empty_v<BareType<T>>;

template <class... Ts>
inline constexpr TermSpec term_array[] = {TermSpec{&term_type<Ts>,
                                                   std::is_pointer_v<Ts> || IsParentTerm<Ts>,
                                                   is_mutable_term<Ts>, IsParentTerm<Ts>}...,
                                          {}};

/// The terms of a query.
struct QuerySpec {
    const TermSpec* terms = nullptr; ///< Terminated by a term without a type.
    TypeKey cache_key = 0;
};

/// Distinguishes the terms of plug-ins that were loaded at one address.
template <class... Ts>
consteval std::uint64_t hash_terms() {
    std::uint64_t hash = 0;
    for (const TermSpec& term : term_array<Ts...>) {
        hash = mix_hash(hash + (term.is_optional ? 1U : 0U) + (term.is_mutable ? 2U : 0U) +
                        (term.is_parent ? 4U : 0U));
    }
    ((hash = mix_hash(hash + term_type<Ts>.layout_hash)), ...);
    return hash;
}

template <class... Ts>
inline QuerySpec make_query_spec(TypePack<Ts...> /*terms*/) noexcept {
    return {term_array<Ts...>,
            mix_hash(reinterpret_cast<std::uintptr_t>(term_array<Ts...>) ^ hash_terms<Ts...>())};
}

template <class... Ts>
consteval bool has_only_const_terms(TypePack<Ts...> /*terms*/) {
    return (!is_mutable_term<Ts> && ...);
}

template <class... Ts>
consteval std::size_t count_types(TypePack<Ts...> /*types*/) {
    return sizeof...(Ts);
}

template <class... Ts>
consteval bool has_parent_term(TypePack<Ts...> /*terms*/) {
    return (IsParentTerm<Ts> || ...);
}

/// The argument for the term `T`. `Index` counts the terms from 1, and is zero for the entity.
/// `AddressIndex` counts only the terms that have an argument, from 0.
template <class T, std::size_t Index, std::size_t AddressIndex>
struct Argument {
    using Element = TermElement<T>::type;
    using Name = BareType<T>; ///< By which a parameter selects it.
    using AsConst = Argument<std::conditional_t<std::is_pointer_v<T>, const Element*, const T>,
                             Index, AddressIndex>;
    static constexpr bool is_optional = std::is_pointer_v<T> || IsParentTerm<T>;
    static constexpr std::size_t index = Index;
    static constexpr std::size_t address_index = AddressIndex;

    static inline Element* advance_column(Element* column, std::size_t count) noexcept {
        const bool has_no_values = is_optional && (std::is_empty_v<Element> || column == nullptr);
        return has_no_values ? column : column + count;
    }

    static inline decltype(auto) get_value(Element* column, std::size_t row) noexcept {
        if constexpr (IsParentTerm<T>) {
            return Name{column};
        } else if constexpr (is_optional) {
            return advance_column(column, row);
        } else if constexpr (Index == 0) {
            return Entity{column[row]};
        } else {
            return column[row];
        }
    }

    static inline std::span<Element> get_span(Element* column, std::size_t row_count) noexcept {
        return {column, is_optional && column == nullptr ? 0 : row_count};
    }
};

using EntityArgument = Argument<const Entity, 0, 0>;

/// Concatenates packs.
template <class... Ts, class... Us>
TypePack<Ts..., Us...> operator|(TypePack<Ts...>, TypePack<Us...>);

template <bool Condition, class T>
using PackIf = std::conditional_t<Condition, TypePack<T>, TypePack<>>;

/// Returns how many of the first `count` terms have an argument.
template <class... Ts>
consteval std::size_t count_arguments(std::size_t count) {
    std::size_t argument_count = 0;
    [[maybe_unused]] std::size_t index = 0;
    ((argument_count += index++ < count && !std::is_empty_v<Ts> ? 1U : 0U), ...);
    return argument_count;
}

template <class... Ts, std::size_t... Is>
auto get_arguments(TypePack<Ts...>, std::index_sequence<Is...>)
    -> decltype((TypePack<>{} | ... |
                 PackIf<!std::is_empty_v<Ts>, Argument<Ts, Is + 1, count_arguments<Ts...>(Is)>>{}));

template <class... Ts>
auto get_arguments(TypePack<Ts...> terms)
    -> decltype(detail::get_arguments(terms, std::index_sequence_for<Ts...>{}));

/// The arguments for `Terms`: one for each term but the required tags.
template <class Terms>
using Arguments = decltype(detail::get_arguments(Terms{}));

template <class... Args>
TypePack<typename Args::AsConst...> make_const_arguments(TypePack<Args...>);

/// The calling modes: for one row, or for all rows of a chunk. `Value` is the type that is passed
/// for an argument, and `ComponentOf` is the component that a parameter names.
struct ByRow {
    template <class Arg>
    using Value = decltype(Arg::get_value(nullptr, 0));
    template <class Parameter>
    using ComponentOf = BareType<std::remove_cvref_t<Parameter>>;
};

struct ByChunk {
    template <class Arg>
    using Value = std::span<typename Arg::Element>;

    template <class T>
    static std::remove_const_t<T>* get_element(std::span<T>*);
    static void* get_element(...);
    template <class Parameter>
    using ComponentOf =
        BareType<decltype(get_element(static_cast<std::remove_cvref_t<Parameter>*>(nullptr)))>;
};

template <class Result, class... Ps>
TypePack<Ps...> get_parameters(Result (*)(Ps...));
template <class Result, class Class, class... Ps>
TypePack<Ps...> get_parameters(Result (Class::*)(Ps...));
template <class Result, class Class, class... Ps>
TypePack<Ps...> get_parameters(Result (Class::*)(Ps...) const);
template <class F>
auto get_parameters(const F&) -> decltype(detail::get_parameters(&F::operator()));

/// A function whose parameters can be read from its type: neither a template nor overloaded.
template <class F>
concept HasSignature = requires(std::decay_t<F> function) { detail::get_parameters(function); };

/// The parameters of such a function, as a `TypePack`.
template <class F>
using Parameters = decltype(detail::get_parameters(std::declval<std::decay_t<F>>()));

/// Those of `Args` whose component is `T`.
template <class T, class... Args>
using ArgumentsFor =
    decltype((TypePack<>{} | ... | PackIf<std::is_same_v<T, typename Args::Name>, Args>{}));

template <class Mode, class F, class... Args>
consteval bool accepts_arguments(TypePack<Args...> /*arguments*/) {
    return std::is_invocable_v<F&, typename Mode::template Value<Args>...>;
}

/// The result of deduction for a function that accepts no list of the query's arguments.
struct NoMatch {};

template <class Mode, class F, class... Args>
consteval auto deduce_arguments(TypePack<Args...> arguments) {
    if constexpr (HasSignature<F>) {
        constexpr auto named = []<class... Ps>(TypePack<Ps...>) {
            return decltype((TypePack<>{} | ... |
                             ArgumentsFor<typename Mode::template ComponentOf<Ps>, EntityArgument,
                                          Args...>{})){};
        }(Parameters<F>{});
        if constexpr (accepts_arguments<Mode, F>(named)) {
            return named;
        } else {
            return NoMatch{};
        }
    } else if constexpr (accepts_arguments<Mode, F>(TypePack<Args...>{})) {
        return arguments;
    } else if constexpr (accepts_arguments<Mode, F>(TypePack<EntityArgument, Args...>{})) {
        return TypePack<EntityArgument, Args...>{};
    } else {
        return NoMatch{};
    }
}

/// The arguments to call `F` with. A function with a signature names any of `Available`, in any
/// order. A generic one takes them all, after the entity if it accepts that.
template <class Mode, class F, class Available>
using DeducedArguments = decltype(detail::deduce_arguments<Mode, F>(Available{}));

/// `Deduced`, or a short compile error if that is `NoMatch`.
template <class Mode, class Deduced>
struct CheckedArguments {
    static_assert(!std::is_same_v<Deduced, NoMatch> || !std::is_same_v<Mode, ByRow>,
                  "the function's parameters do not fit the query: take Entity, T& for a term T, "
                  "const T& for a const term or in where and order_by, T* for an optional term, "
                  "and nothing for a tag");
    static_assert(!std::is_same_v<Deduced, NoMatch> || !std::is_same_v<Mode, ByChunk>,
                  "the function's parameters do not fit the query: take std::span<T> for a term T, "
                  "std::span<const T> for a const term or Entity, and nothing for a tag");
    using type = Deduced;
};

} // namespace cairn::detail
