// Builds the `TypeModel` of a C++ type.
module;

#include <cairn/detail/enum_names.hpp>
#include <cairn/detail/inheritance.hpp>
#include <cairn/detail/unordered.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

export module cairn.schema:model_builder;

import cairn;
import :codec_streams;
import :customization;
import :nested_types;
import :record_fields;
import :reflect;
import :representations;
import :standard_types;
import :type_model;
import :value_ops;

namespace cairn::stored {

// Evaluating a larger value would slow the compiler down, for little gain.
template <class T>
concept HasConstantDefault =
    sizeof(T) <= 65536 && requires { typename std::bool_constant<(static_cast<void>(T()), true)>; };

/// A constant expression cannot convert bytes to a type that has a pointer or a union.
template <class T>
concept PointerFree = sizeof(T) < sizeof(void*) || requires {
    typename std::bool_constant<(
        static_cast<void>(__builtin_bit_cast(T, std::array<unsigned char, sizeof(T)>{})), true)>;
};

/// Whether `T`, which is no record, may hold more than the types that are nested in it.
template <class T>
consteval bool may_omit_state() {
    if constexpr (storage_form<T> == StorageForm::converted) {
        if constexpr (HasConvertedPart<T>) {
            return !PointerFree<T>;
        } else {
            return true;
        }
    } else if constexpr (DerivedWrapper<T>) {
        return bridge::AddsData<T, WrappedBase<T>>;
    } else {
        return storage_form<T> == StorageForm::tree || bridge::UnorderedContainer<T> ||
               requires { requires !std::is_empty_v<typename T::allocator_type>; } ||
               requires { requires !std::is_empty_v<typename T::key_compare>; } ||
               (storage_form<T> == StorageForm::wrapper &&
                requires { requires !std::is_empty_v<typename T::value_compare>; });
    }
}

template <class T>
consteval TypeCategory get_type_category() {
    if constexpr (storage_form<T> == StorageForm::converted) {
        return TypeCategory::converted;
    } else if constexpr (storage_form<T> == StorageForm::described) {
        return TypeCategory::described;
    } else if constexpr (storage_form<T> == StorageForm::array) {
        return GlmType<T> ? TypeCategory::matrix
               : std::is_array_v<T> && std::is_same_v<ArrayElement<T>, char> &&
                       !HasStoredAs<ArrayElement<T>>
                   ? TypeCategory::text
                   : TypeCategory::other;
    } else if constexpr (storage_form<T> == StorageForm::reinterpreted) {
        return standard_type<T> == StandardType::bitset                       ? TypeCategory::bitset
               : standard_type<T> >= StandardType::linear_congruential_engine ? TypeCategory::engine
                                                                              : TypeCategory::other;
    } else {
        return TypeCategory::other;
    }
}

template <Record T>
consteval std::size_t count_inherited_fields() {
    std::size_t count = 0;
    const auto add_field = [&](std::string_view, auto) { ++count; };
    const auto remove_field = [&](std::string_view, auto) { --count; };
    for_each_field_type<T>(add_field);
    OwnFields<T>::for_each_type(remove_field);
    return count;
}

template <class T>
void convert_tree(Decoder& in, Encoder& out, const FieldPath& path) {
    if constexpr (CerealCodecOf<T>::is_loadable && HasDefaultConstructor<T>) {
        ValueSlot<T> slot;
        construct_default<T>(std::addressof(slot.value));
        slot.is_constructed = true;
        decode_tree(in, std::addressof(slot.value), CerealCodecOf<T>::get_value_type(), path);
        Codec<T>::encode(out, slot.value, path.depth);
    } else {
        Codec<T>::encode(out, construct_from_tree<T>(in, path), path.depth);
    }
}

/// Whether a user has written Cereal functions for `T`, which another form now overrides.
template <class T>
concept HasOverriddenCerealFunctions =
    std::is_class_v<T> && !HasCustomFields<T> &&
    (storage_form<T> == StorageForm::converted || storage_form<T> == StorageForm::path ||
     get_type_category<T>() == TypeCategory::engine || GlmType<T>) &&
    HasCerealCodec<T> &&
    (CerealCodecOf<T>::has_load_and_construct ||
     (CerealCodecOf<T>::is_loadable && HasDefaultConstructor<T>));

template <class T>
TypeModel make_tag_model() {
    return {.identity = type_identity_of<T>,
            .type_name = type_name_of<T>,
            .has_constant_default = true};
}

template <class T>
TypeModel make_type_model() {
    using enum StorageForm;
    constexpr StorageForm form = storage_form<T>;
    TypeModel model;
    if constexpr (form == converted || form == reinterpreted || form == wrapper) {
        model = make_type_model<NestedType<T>>();
        model.underlying_model_factory = &make_type_model<NestedType<T>>;
        model.tag_model_factory = nullptr;
        model.default_ops = {};
    } else {
        model.kind = Codec<T>::kind;
        model.list_parts = &Codec<T>::list_parts;
    }
    model.identity = type_identity_of<T>;
    model.type_name = type_name_of<T>;
    model.size = sizeof(T);
    model.alignment = alignof(T);
    model.get_layout = &Codec<T>::get_layout;
    if constexpr (constexpr TypeCategory category = get_type_category<T>();
                  category != TypeCategory::other) {
        model.category = model.category == TypeCategory::other ? category : model.category;
    }
    if constexpr (form == array) {
        model.array_length = get_array_length<T>();
    } else if constexpr (form == set || form == map) {
        model.is_unordered = bridge::UnorderedContainer<T>;
    } else if constexpr (form == scalar && std::is_enum_v<T>) {
        model.enum_names = bridge::get_enum_names<T>();
    } else if constexpr (form == reinterpreted && requires { Representation<T>::unit; }) {
        model.unit = Representation<T>::unit;
    } else if constexpr (form == described || form == reflected) {
        model.inherited_field_count = count_inherited_fields<T>();
    } else if constexpr (form == tree && std::is_empty_v<T>) {
        model.tag_model_factory = &make_tag_model<T>;
    }
    if constexpr (Record<T> || (form == array && !std::is_array_v<T>) || form == converted ||
                  DerivedWrapper<T> || (form == tree && std::is_empty_v<T>)) {
        model.default_ops = make_lifetime_ops<T>();
        model.default_ops.encode = &ValueFunctions<T>::encode;
        model.has_constant_default = form != tree && HasConstantDefault<T>;
    }
    if constexpr (Record<T>) {
        model.may_omit_state = form == custom_fields || form == described;
    } else {
        model.may_omit_state = may_omit_state<T>();
    }
    if constexpr (form == custom_fields || form == tree || form == converted || std::is_enum_v<T>) {
        if constexpr (HasCerealCodec<T>) {
            model.cereal_type = CerealCodecOf<T>::get_type_info();
        }
    }
    if constexpr (HasOverriddenCerealFunctions<T>) {
        model.convert_tree = &convert_tree<T>;
    }
    return model;
}

} // namespace cairn::stored
