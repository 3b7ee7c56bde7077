// Lists the types that a stored type is made of, at compile time.
module;

#include <boost/mp11/algorithm.hpp>

#include <array>
#include <cstddef>
#include <iterator>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

export module cairn.schema:nested_types;

import :aggregates;
import :class_members;
import :customization;
import :reflect;
import :representations;
import :standard_types;

namespace cairn::stored {

/// "first" and "second", as in a pair, and then "item3" to "item99".
template <std::size_t Index>
inline constexpr std::array<char, 7> tuple_field_name =
    Index == 0   ? std::array<char, 7>{"first"}
    : Index == 1 ? std::array<char, 7>{"second"}
    : Index < 9
        ? std::array<char, 7>{'i', 't', 'e', 'm', char('1' + Index % 9)}
        : std::array<char, 7>{
              'i', 't', 'e', 'm', char('0' + (Index + 1) / 10 % 10), char('0' + (Index + 1) % 10)};

/// Lists the fields that the record `T` does not inherit. `visit` calls `visitor(name, member)`,
/// and `for_each_type` calls `visitor(name, std::type_identity<Member>{})`.
template <class T, StorageForm = storage_form<T>>
struct OwnFields {
    static constexpr void for_each_type(auto&) {}
    static void visit(T&, auto&) {}
};

template <class T>
struct OwnFields<T, StorageForm::aggregate> : AggregateFields<T> {};
template <class T>
struct OwnFields<T, StorageForm::described> : DescribedClass<T> {};
template <class T>
struct OwnFields<T, StorageForm::reflected> : ReflectedClass<T> {};

template <class T>
struct OwnFields<T, StorageForm::glm_vector> : GlmTraitsOf<T> {
    static constexpr void for_each_type(auto& visitor) { // All fields have one type.
        visitor("x", std::type_identity<typename T::value_type>{});
    }
};

template <class T, class = std::make_index_sequence<std::tuple_size_v<T>>>
struct TupleFields;

template <class T, std::size_t... Index>
struct TupleFields<T, std::index_sequence<Index...>> {
    static constexpr void for_each_type([[maybe_unused]] auto& visitor) {
        (visitor(tuple_field_name<Index>.data(),
                 std::type_identity<std::tuple_element_t<Index, T>>{}),
         ...);
    }

    static void visit([[maybe_unused]] T& value, [[maybe_unused]] auto& visitor) {
        (visitor(tuple_field_name<Index>.data(), std::get<Index>(value)), ...);
    }

    static T construct([[maybe_unused]] auto make_field) {
        return T{make_field(tuple_field_name<Index>.data(),
                            std::type_identity<std::tuple_element_t<Index, T>>{})...};
    }
};

template <class T>
struct OwnFields<T, StorageForm::tuple> : TupleFields<T> {};

template <class T>
consteval auto get_direct_bases() {
    if constexpr (storage_form<T> == StorageForm::described ||
                  storage_form<T> == StorageForm::reflected) {
        return typename OwnFields<T>::Bases{};
    } else {
        return TypePack<>{};
    }
}

template <class T>
concept DerivedWrapper =
    storage_form<T> == StorageForm::wrapper && standard_type<T> != StandardType::container_adaptor;

/// The classes whose own fields make up the record `T`. `Shared` come from virtual bases.
template <class T, class = decltype(get_direct_bases<T>())>
struct Hierarchy;

template <class Base>
consteval auto get_base_hierarchy() {
    if constexpr (Stateless<Base> && storage_form<Base> != StorageForm::described &&
                  storage_form<Base> != StorageForm::reflected) {
        return std::pair<TypePack<>, TypePack<>>{};
    } else if constexpr (DerivedWrapper<Base>) {
        return get_base_hierarchy<WrappedBase<Base>>();
    } else {
        return std::pair<typename Hierarchy<Base>::Shared, typename Hierarchy<Base>::Unshared>{};
    }
}

template <class Base>
using SharedClasses = typename decltype(get_base_hierarchy<Base>())::first_type;
template <class Base, bool IsSelected>
using UnsharedClasses =
    std::conditional_t<IsSelected, typename decltype(get_base_hierarchy<Base>())::second_type,
                       TypePack<>>;

template <class T, class... Bases, bool... IsVirtual>
struct Hierarchy<T, TypePack<BaseClass<Bases, IsVirtual>...>> {
    using Shared =
        boost::mp11::mp_unique<boost::mp11::mp_append<TypePack<>, SharedClasses<Bases>...,
                                                      UnsharedClasses<Bases, IsVirtual>...>>;
    using Unshared = boost::mp11::mp_append<UnsharedClasses<Bases, !IsVirtual>..., TypePack<T>>;
    using Classes = boost::mp11::mp_append<Shared, Unshared>;
};

/// A base that is no record is one field, under the name of its type.
template <class Base>
inline constexpr std::string_view base_field_name = get_unqualified_name(type_name_of<Base>);

/// Returns the `Base` of `value`, which may be private.
template <class Base, class T>
Base& get_base(T& value) {
    using Reference = Base&;
    return Reference(value); // NOLINT: only a cast of this form ignores access
}

/// Whether the fields of `T` are known only while `Fields::visit` runs.
template <class T>
concept HasCustomFields = storage_form<T> == StorageForm::custom_fields;

template <class Class>
constexpr void for_each_own_field_type(auto& visitor) {
    if constexpr (Record<Class>) {
        OwnFields<Class>::for_each_type(visitor);
    } else {
        visitor(base_field_name<Class>, std::type_identity<Class>{});
    }
}

/// Calls `visitor(name, std::type_identity<Member>{})` for each field of `T`, except those that
/// `Fields` lists.
template <Record T>
constexpr void for_each_field_type(auto visitor) {
    [&]<class... Classes>(TypePack<Classes...>) {
        (for_each_own_field_type<Classes>(visitor), ...);
    }(typename Hierarchy<T>::Classes{});
}

template <class T>
using ArrayElement = std::remove_reference_t<decltype(std::declval<T&>()[0])>;

template <class T>
consteval std::size_t get_array_length() {
    if constexpr (std::is_array_v<T>) {
        return std::extent_v<T>;
    } else if constexpr (is_std_array<T>) {
        return std::tuple_size_v<T>;
    } else {
        return GlmTraitsOf<T>::column_count;
    }
}

/// Returns a pointer to the elements of `array`, whose form is `StorageForm::array`.
template <class T>
auto* get_elements(T& array) {
    if constexpr (GlmType<std::remove_const_t<T>>) {
        return &array[0];
    } else {
        return std::data(array);
    }
}

/// The value of an `expected<void, E>`.
struct VoidValue {};

template <class... Alternatives>
TypePack<Alternatives...> get_alternatives(const std::variant<Alternatives...>*);

template <class T>
consteval auto get_nested_types() {
    using enum StorageForm;
    constexpr StorageForm form = storage_form<T>;
    if constexpr (form == array) {
        return TypePack<ArrayElement<T>>{};
    } else if constexpr (form == list || form == set || form == flat_set || form == optional) {
        return TypePack<typename T::value_type>{};
    } else if constexpr (form == map || form == flat_map) {
        return TypePack<typename T::key_type, typename T::mapped_type>{};
    } else if constexpr (form == pointer) {
        return TypePack<std::remove_const_t<typename T::element_type>>{};
    } else if constexpr (form == variant) {
        return decltype(stored::get_alternatives(std::declval<const T*>())){};
    } else if constexpr (form == expected) {
        using Value = typename T::value_type;
        return TypePack<std::conditional_t<std::is_void_v<Value>, VoidValue, Value>,
                        typename T::error_type>{};
    } else if constexpr (form == converted) {
        return TypePack<StoredAsType<T>>{};
    } else if constexpr (form == reinterpreted) {
        return TypePack<RepresentationOf<T>>{};
    } else if constexpr (DerivedWrapper<T>) {
        return TypePack<WrappedBase<T>>{};
    } else if constexpr (form == wrapper) {
        return TypePack<typename T::container_type>{};
    } else {
        return TypePack<>{};
    }
}

/// The elements or alternatives of `T`, or the type that it is stored as. Empty for a record.
template <class T>
using NestedTypes = decltype(get_nested_types<T>());

template <class T, std::size_t Index = 0>
using NestedType = boost::mp11::mp_at_c<NestedTypes<T>, Index>;

/// Whether Cairn can construct a `T{}`. Only `cereal::access` may be able to call the constructor.
template <class T>
concept HasDefaultConstructor = std::is_default_constructible_v<T> ||
                                (HasCerealCodec<T> && CerealCodecOf<T>::has_default_constructor);

/// Whether `T` can be initialized with the values of its fields, its elements or its base.
template <class T>
concept ConstructibleFromParts =
    storage_form<T> == StorageForm::tuple ||
    (storage_form<T> == StorageForm::aggregate && AggregateFields<T>::is_constructible) ||
    (is_std_array<T> && std::tuple_size_v<T> <= 256) ||
    (DerivedWrapper<T> && std::is_aggregate_v<T> &&
     requires { T{std::declval<WrappedBase<T>>()}; });

/// Whether its codec constructs `T` from a stored value, without a default.
template <class T>
concept ConstructibleFromStored =
    storage_form<T> == StorageForm::converted || storage_form<T> == StorageForm::variant ||
    storage_form<T> == StorageForm::expected ||
    (storage_form<T> == StorageForm::tree && CerealCodecOf<T>::has_load_and_construct) ||
    (storage_form<T> == StorageForm::reflected && std::is_trivially_copyable_v<T>);

} // namespace cairn::stored
