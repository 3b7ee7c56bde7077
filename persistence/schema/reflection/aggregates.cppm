// Finds the fields and the bases of an aggregate, through structured bindings.
//
// Structured binding packs and pack indexing are C++26. GCC 16 and Clang 22 accept them in C++20.
module;

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:aggregates;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"
#pragma GCC diagnostic ignored "-Waddress-of-packed-member"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

namespace cairn::stored {

template <class... Types>
struct TypePack {};

/// Whether one class has all members of `T`, and those are public and have names.
template <class T>
concept Decomposable = requires { __builtin_structured_binding_size(T); };

/// An object that is never constructed, so that constant expressions can use its addresses.
template <class T>
union UnconstructedObject {
    constexpr UnconstructedObject() : none{} {}
    constexpr ~UnconstructedObject() {} // NOLINT(modernize-use-equals-default): that is deleted

    char none;
    char bytes[sizeof(T)];
    T value;
};

template <class T>
inline constexpr UnconstructedObject<T> unconstructed_object{};

/// These replace the type of a field that no reference can be bound to.
struct UnboundBitField {};
struct UnboundPackedField {};

template <class Field>
void bind_reference(Field&);

template <class T>
auto list_field_types(T& value) {
    [[maybe_unused]] auto& [... fields] = value;
    return TypePack<std::conditional_t<requires { stored::bind_reference(fields); },
                                       decltype(fields), std::conditional_t<requires {
                                           sizeof(fields);
                                       }, UnboundPackedField, UnboundBitField>>...>{};
}

template <Decomposable T>
using FieldTypes = decltype(list_field_types(std::declval<T&>()));

template <class... Types>
consteval bool has_unbound_field(TypePack<Types...>) {
    return ((std::same_as<Types, UnboundBitField> || std::same_as<Types, UnboundPackedField>) ||
            ...);
}

template <class Field>
struct FieldAddress {
    const volatile Field* address;
};

template <class T, std::size_t Index, bool IsPacked>
constexpr auto get_field_address() {
    auto& [... fields] = unconstructed_object<T>.value;
    using Address = FieldAddress<std::remove_cv_t<decltype(fields...[Index])>>;
    if constexpr (IsPacked) {
        return Address{&fields...[Index]};
    } else {
        return Address{__builtin_addressof(fields...[Index])};
    }
}

template <auto Address>
consteval const char* get_address_signature() {
    return __PRETTY_FUNCTION__;
}

/// Returns the last identifier in `signature`.
consteval std::string_view parse_field_name(std::string_view signature) {
    const auto is_identifier_byte = [](char byte) {
        const auto code = static_cast<unsigned char>(byte);
        return code >= 0x80 || code == '_' || code == '$' || (code >= '0' && code <= '9') ||
               (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
    };
    while (!is_identifier_byte(signature.back())) {
        signature.remove_suffix(1);
    }
    std::size_t begin = signature.size();
    while (is_identifier_byte(signature[begin - 1])) {
        --begin;
    }
    return signature.substr(begin);
}

/// Copies the name out of its signature, which would otherwise be in the program.
template <class T, std::size_t Index, bool IsPacked>
struct FieldName {
    static constexpr std::string_view source =
        parse_field_name(get_address_signature<get_field_address<T, Index, IsPacked>()>());

    constexpr FieldName() { source.copy(text, source.size()); }

    char text[source.size()] = {};
};

template <class T, std::size_t Index, bool IsPacked>
inline constexpr FieldName<T, Index, IsPacked> field_name{};

/// A bit-field and a reference have no address, and so their names are unknown.
template <class T, std::size_t Index, class Field>
consteval std::string_view get_field_name() {
    if constexpr (std::same_as<Field, UnboundBitField> || std::is_reference_v<Field>) {
        return {};
    } else {
        const auto& text = field_name<T, Index, std::same_as<Field, UnboundPackedField>>.text;
        return {text, sizeof text};
    }
}

/// Lists the fields of the aggregate `T`, whose bases are empty.
template <class T, class = FieldTypes<T>,
          class = std::make_index_sequence<__builtin_structured_binding_size(T)>>
struct AggregateFields;

template <class T, class... Types, std::size_t... Index>
struct AggregateFields<T, TypePack<Types...>, std::index_sequence<Index...>> {
    static constexpr void for_each_type([[maybe_unused]] auto& visitor) {
        (visitor(get_field_name<T, Index, Types>(), std::type_identity<Types>{}), ...);
    }

    static void visit(T& value, [[maybe_unused]] auto& visitor) {
        [[maybe_unused]] auto& [... fields] = value;
        (visitor(get_field_name<T, Index, Types>(), fields...[Index]), ...);
    }

    /// False if a base comes before the fields, or if one is a C array.
    static constexpr bool is_constructible =
        !(std::is_array_v<Types> || ...) && requires { T{std::declval<Types>()...}; };

    /// Initializes each field with the result of `make_field(name, type)`, in order.
    static T construct([[maybe_unused]] auto make_field) {
        return T{make_field(get_field_name<T, Index, Types>(), std::type_identity<Types>{})...};
    }
};

// The first initializers of an aggregate convert to its bases. Each conversion that the compiler
// considers defines a friend function, whose return type then reveals that base.
template <class T, std::size_t Index>
struct BaseKey {
    friend constexpr auto get_recorded_base(BaseKey);
};

template <class T, std::size_t Index, class Base>
struct BaseRecorder {
    friend constexpr auto get_recorded_base(BaseKey<T, Index>) {
        return std::type_identity<Base>{};
    }
};

template <class T, std::size_t Index>
struct BaseProbe {
    template <class Base>
        requires std::is_base_of_v<Base, T> && (!std::same_as<Base, T>) &&
                 std::is_empty_v<BaseRecorder<T, Index, Base>>
    operator Base() const;
};

template <std::size_t>
struct AnyValue {
    template <class T>
    operator T() const;
};

struct Inconvertible {};

/// Whether `Next` initializes the element of `T` that follows those of `Prefix`. The `Rest` are
/// needed if a later field has no default constructor.
template <class T, class Next, class... Prefix, std::size_t... Rest>
consteval bool accepts_initializer(TypePack<Prefix...>, std::index_sequence<Rest...>) {
    if constexpr (requires { T{Prefix{}..., Next{}}; }) {
        return true;
    } else if constexpr (std::is_default_constructible_v<T>) {
        return false;
    } else {
        return requires { T{Prefix{}..., Next{}, AnyValue<Rest>{}...}; };
    }
}

template <class T>
consteval auto get_field_indexes() {
    if constexpr (Decomposable<T>) {
        return std::make_index_sequence<__builtin_structured_binding_size(T)>{};
    } else {
        return std::index_sequence<>{};
    }
}

/// Returns the first base of the aggregate `T` that is not empty, or void.
template <class T, class... Probes>
consteval auto find_nonempty_base() {
    using Probe = BaseProbe<T, sizeof...(Probes)>;
    constexpr TypePack<Probes...> prefix;
    if constexpr (!accepts_initializer<T, Probe>(prefix, get_field_indexes<T>())) {
        return std::type_identity<void>{};
    } else if constexpr (accepts_initializer<T, Inconvertible>(prefix, get_field_indexes<T>())) {
        return std::type_identity<void>{}; // A field that accepts anything, such as std::any.
    } else {
        using Base = typename decltype(get_recorded_base(BaseKey<T, sizeof...(Probes)>{}))::type;
        if constexpr (std::is_empty_v<Base>) {
            return find_nonempty_base<T, Probes..., Probe>();
        } else {
            return std::type_identity<Base>{};
        }
    }
}

} // namespace cairn::stored

#pragma GCC diagnostic pop
