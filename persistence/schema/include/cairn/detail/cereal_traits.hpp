// The traits of a type's Cereal functions that <cairn/cereal.hpp> needs beyond Cereal's own.
#pragma once

#include <cairn/detail/inheritance.hpp>

#include <cereal/cereal.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace cairn::bridge {

class LoadArchive;
class SaveArchive;

/// Each of these tags selects one overload of the inspector that `get_inspector` returns.
template <class T>
struct FindDeclaringClass {};
template <class T>
struct CheckNoexceptLoad {};
template <class T>
struct CheckConstructible {};

/// Only a friend of `cereal::access` can name private Cereal functions. A lambda in one of that
/// class's members is such a friend, and `get_inspector` makes its type available outside.
struct InspectorKey {
    friend auto get_inspector(InspectorKey);
};

template <class Lambda>
struct InspectorDefinition {
    friend auto get_inspector(InspectorKey) { return Lambda{}; }
};

template <class... Lambdas>
struct Overloads : Lambdas... {
    using Lambdas::operator()...;
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

template <class Class, class Member>
std::type_identity<Class> get_class_of(Member Class::*);

} // namespace cairn::bridge

template <>
inline cairn::bridge::InspectorKey* cereal::access::construct<cairn::bridge::InspectorKey>() {
    using namespace cairn::bridge;
    const auto find_declaring_class = []<class T>(FindDeclaringClass<T>) {
        if constexpr (requires { get_class_of(&T::template serialize<SaveArchive>); }) {
            return decltype(get_class_of(&T::template serialize<SaveArchive>)){};
        } else if constexpr (requires { get_class_of(&T::template save<SaveArchive>); }) {
            return decltype(get_class_of(&T::template save<SaveArchive>)){};
        } else if constexpr (requires { get_class_of(&T::template save_minimal<SaveArchive>); }) {
            return decltype(get_class_of(&T::template save_minimal<SaveArchive>)){};
        } else {
            return std::type_identity<T>{};
        }
    };
    const auto check_noexcept_load = []<class T>(CheckNoexceptLoad<T>) {
        // clang-format off
        return std::bool_constant<
            requires(T& value, LoadArchive& in) { { value.serialize(in) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { value.serialize(in, 0U) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { value.load(in) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { value.load(in, 0U) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { serialize(in, value) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { serialize(in, value, 0U) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { load(in, value) } noexcept; } ||
            requires(T& value, LoadArchive& in) { { load(in, value, 0U) } noexcept; }>{};
        // clang-format on
    };
    const auto check_constructible = []<class T>(CheckConstructible<T>) {
        return std::bool_constant<requires { new T(); }>{};
    };
    static_cast<void>(
        InspectorDefinition<Overloads<std::remove_const_t<decltype(find_declaring_class)>,
                                      std::remove_const_t<decltype(check_noexcept_load)>,
                                      std::remove_const_t<decltype(check_constructible)>>>{});
    return nullptr;
}

namespace cairn::bridge {

template <class Request>
using InspectionResult = decltype(get_inspector(InspectorKey{})(Request{}));

template <class T>
concept HasNoexceptLoad = InspectionResult<CheckNoexceptLoad<T>>::value;

/// Whether Cereal can call a default constructor, which may be private.
template <class T>
concept CerealConstructible =
    InspectionResult<CheckConstructible<T>>::value && std::destructible<T>;

/// Whether one function both saves and loads `T`.
template <class T>
concept HasSerialize = cereal::traits::has_member_serialize<T, LoadArchive>::value ||
                       cereal::traits::has_member_versioned_serialize<T, LoadArchive>::value ||
                       cereal::traits::has_non_member_serialize<T, LoadArchive>::value ||
                       cereal::traits::has_non_member_versioned_serialize<T, LoadArchive>::value;

/// Converts to those bases of `Derived` to which it adds data, or to those to which it adds none.
template <class Derived, bool HasAddedData>
struct BaseConverter {
    template <class Base>
        requires std::is_base_of_v<std::remove_const_t<Base>, Derived> &&
                 (!std::same_as<std::remove_const_t<Base>, Derived>) &&
                 (AddsData<Derived, std::remove_const_t<Base>> == HasAddedData)
    operator Base&() const;
};

/// These overloads are preferred to a function that takes a base class. For an enum, they are
/// ambiguous with Cereal's own.
namespace overload_probe {

struct Selected {};

Selected serialize(auto&, auto&);
Selected serialize(auto&, auto&, std::uint32_t);
Selected save(auto&, const auto&);
Selected save(auto&, const auto&, std::uint32_t);
Selected save_minimal(const auto&, const auto&);
Selected save_minimal(const auto&, const auto&, std::uint32_t);

template <class T, class... Version>
concept SerializeTakesBase = requires(SaveArchive& out, T& value) {
    { serialize(out, value, Version{}...) } -> std::same_as<Selected>;
};
template <class T, class... Version>
concept SaveTakesBase = requires(SaveArchive& out, const T& value) {
    { save(out, value, Version{}...) } -> std::same_as<Selected>;
};
template <class T, class... Version>
concept SaveMinimalTakesBase = requires(const SaveArchive& out, const T& value) {
    { save_minimal(out, value, Version{}...) } -> std::same_as<Selected>;
};
template <class T>
concept HasOwnSaveMinimal =
    requires(const SaveArchive& out, const T& value) { save_minimal(out, value); };

} // namespace overload_probe

/// An enum that Cereal saves as its number, because it has no function of its own.
template <class T>
concept PlainEnum = std::is_enum_v<T> && !cereal::traits::is_specialized<T, SaveArchive>::value &&
                    !overload_probe::HasOwnSaveMinimal<T>;

/// Whether the free function that saves `T` takes one of its base classes.
template <class T>
concept InheritsFreeFunction =
    (cereal::traits::has_non_member_serialize<T, SaveArchive>::value &&
     overload_probe::SerializeTakesBase<T>) ||
    (cereal::traits::has_non_member_versioned_serialize<T, SaveArchive>::value &&
     overload_probe::SerializeTakesBase<T, std::uint32_t>) ||
    (cereal::traits::has_non_member_save<T, SaveArchive>::value &&
     overload_probe::SaveTakesBase<T>) ||
    (cereal::traits::has_non_member_versioned_save<T, SaveArchive>::value &&
     overload_probe::SaveTakesBase<T, std::uint32_t>) ||
    (cereal::traits::has_non_member_save_minimal<T, SaveArchive>::value &&
     overload_probe::SaveMinimalTakesBase<T>);

template <class Argument, class... Version>
concept HasFreeFunction =
    requires(SaveArchive& out, Argument value) { serialize(out, value, Version{}...); } ||
    requires(SaveArchive& out, Argument value) { save(out, value, Version{}...); } ||
    requires(SaveArchive& out, Argument value) { save_minimal(out, value, Version{}...); };

template <class T, bool HasAddedData>
concept HasFreeFunctionForBase = HasFreeFunction<BaseConverter<T, HasAddedData>> ||
                                 HasFreeFunction<BaseConverter<T, HasAddedData>, std::uint32_t>;

template <class T>
concept AddsDataToInheritedFreeFunction =
    InheritsFreeFunction<T> && !HasFreeFunctionForBase<T, false> &&
    (HasFreeFunctionForBase<T, true> ||
     requires(const T* value) { requires AddsData<T, decltype(get_template_base(value))>; });

/// Whether the function that saves `T` is that of a base class, and so omits members of `T`.
template <class T>
concept HasUnsavedMembers =
    std::is_class_v<T> && ((!cereal::traits::is_specialized<T, SaveArchive>::value &&
                            AddsData<T, typename InspectionResult<FindDeclaringClass<T>>::type>) ||
                           AddsDataToInheritedFreeFunction<T>);

} // namespace cairn::bridge
