// Converts scalars, strings, records and the types that are stored as another type to the encoding
// that serialized_world.cppm defines, and back.
module;

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:codecs;

import cairn;
import :aggregates;
import :byte_stream;
import :codec_streams;
import :customization;
import :model_builder;
import :nested_types;
import :record_fields;
import :reflect;
import :representations;
import :serialized_world;
import :type_model;
import :value_ops;

namespace cairn::stored {

/// Returns `layout` for a type that has its bytes only if `has_same_memory`.
inline EncodingLayout restrict_layout(EncodingLayout layout, bool has_same_memory) {
    layout.matches_memory = layout.matches_memory && has_same_memory;
    layout.mirrors_memory = layout.mirrors_memory && has_same_memory;
    return layout;
}

template <class... Classes>
consteval bool has_custom_fields(TypePack<Classes...>) {
    return (HasCustomFields<Classes> || ...);
}

/// The base of the codecs whose values vary in size.
template <ShapeKind Kind, class... Parts>
struct VariableSizeCodec {
    static constexpr ShapeKind kind = Kind;
    static constexpr EncodingLayout get_layout() { return {}; }
    static void list_parts([[maybe_unused]] PartList& parts, void*) {
        (add_part(parts, &make_type_model<Parts>), ...);
    }
};

template <class T>
consteval ShapeKind get_scalar_kind() {
    using enum ShapeKind;
    if constexpr (std::is_enum_v<T>) {
        return get_scalar_kind<std::underlying_type_t<T>>();
    } else if constexpr (std::same_as<T, Entity> || std::same_as<T, bool>) {
        return std::same_as<T, bool> ? boolean : entity;
    } else if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? float32 : float64;
    } else {
        // The signedness of char and wchar_t depends on the platform, and a file must not.
        const bool is_signed =
            std::same_as<T, char> || (std::is_signed_v<T> && !std::same_as<T, wchar_t>);
        return static_cast<ShapeKind>(static_cast<int>(is_signed ? int8 : uint8) +
                                      std::countr_zero(sizeof(T)));
    }
}

template <class T>
struct Codec<T, StorageForm::scalar> {
    static constexpr ShapeKind kind = get_scalar_kind<T>();
    static constexpr EncodingLayout get_layout() {
        return {.min_size = sizeof(T),
                .matches_memory = true,
                .mirrors_memory = true,
                .has_bools = kind == ShapeKind::boolean};
    }
    static void list_parts(PartList&, void*) {}

    static void encode(Encoder& out, const T& value, std::size_t) {
        std::memcpy(out.append_uninitialized(sizeof value), &value, sizeof value);
    }

    static void decode(Decoder& in, T& value, const FieldPath&) {
        if constexpr (kind == ShapeKind::boolean) {
            value = static_cast<T>(in.read_scalar<bool>());
        } else {
            std::memcpy(static_cast<void*>(&value), in.read_bytes(sizeof(T)).data(), sizeof(T));
        }
    }
};

template <class T>
struct Codec<T, StorageForm::string> : VariableSizeCodec<ShapeKind::string> {
    static void encode(Encoder& out, const T& value, std::size_t) {
        out.write_string({reinterpret_cast<const char*>(value.data()), value.size()});
    }

    static void decode(Decoder& in, T& value, const FieldPath&) {
        const std::string_view text = in.read_string();
        value.clear();
        value.append(reinterpret_cast<const typename T::value_type*>(text.data()), text.size());
    }
};

template <class T>
struct Codec<T, StorageForm::path> : VariableSizeCodec<ShapeKind::string> {
    static constexpr bool has_byte_strings = sizeof(typename T::value_type) == 1;

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        if constexpr (has_byte_strings) {
            out.write_string(value.native());
        } else {
            Codec<decltype(value.generic_u8string())>::encode(out, value.generic_u8string(), depth);
        }
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        if constexpr (has_byte_strings) {
            value = typename T::string_type{in.read_string()};
        } else {
            value = decode_value<decltype(value.generic_u8string())>(in, path);
        }
    }
};

template <class T>
struct Codec<T, StorageForm::array> {
    using Element = ArrayElement<T>;
    static constexpr ShapeKind kind = ShapeKind::array;
    static constexpr std::size_t length = get_array_length<T>();

    static EncodingLayout get_layout() {
        EncodingLayout layout =
            restrict_layout(Codec<Element>::get_layout(), sizeof(T) == length * sizeof(Element));
        layout.min_size *= length;
        return layout;
    }

    static void list_parts(PartList& parts, void*) { add_part(parts, &make_type_model<Element>); }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        encode_each<Element>(out, stored::get_elements(value), length, increment_depth(depth));
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        decode_each<Element>(in, stored::get_elements(value), length, make_child_path(path));
    }

    static auto construct(Decoder& in, const FieldPath& path) {
        const FieldPath element_path = make_child_path(path);
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return T{{(static_cast<void>(Index), decode_value<Element>(in, element_path))...}};
        }(std::make_index_sequence<length>{});
    }
};

template <class T, StorageForm RecordForm>
    requires Record<T>
struct Codec<T, RecordForm> {
    static constexpr ShapeKind kind = ShapeKind::record;

    static EncodingLayout measure_layout() {
        EncodingLayout layout =
            measure_record(make_type_model<T>(), std::is_trivially_copyable_v<T>);
        // The functions for mirrored values do not see the members that `Fields` lists.
        layout.mirrors_memory =
            layout.mirrors_memory && (!has_custom_fields(typename Hierarchy<T>::Classes{}) ||
                                      (layout.matches_memory && !layout.has_invariants));
        return layout;
    }

    static EncodingLayout get_layout() {
        static const EncodingLayout layout = measure_layout();
        return layout;
    }

    static void list_parts(PartList& parts, void* sample) {
        stored::visit_fields(
            *static_cast<T*>(sample), [&]<class Member>(std::string_view name, Member& member) {
                add_part(parts, &make_type_model<Member>, name, std::addressof(member));
            });
    }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        // As in Cereal, one non-const function lists the fields for both directions.
        stored::visit_fields(const_cast<T&>(value),
                             [&out, field_depth = increment_depth(depth)]<class Member>(
                                 std::string_view, Member& member) {
                                 Codec<Member>::encode(out, member, field_depth);
                             });
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        stored::visit_fields(value, [&]<class Member>(std::string_view name, Member& member) {
            Codec<Member>::decode(in, member, make_child_path(path, name));
        });
    }

    static T construct(Decoder& in, const FieldPath& path) {
        if constexpr (RecordForm == StorageForm::reflected) { // Every member is overwritten.
            T value = copy_representation<T>(std::byte{});
            decode(in, value, path);
            return value;
        } else {
            return OwnFields<T>::construct(
                [&]<class Member>(std::string_view name, std::type_identity<Member>) {
                    return decode_value<Member>(in, make_child_path(path, name));
                });
        }
    }
};

template <class T>
struct Codec<T, StorageForm::tree> : VariableSizeCodec<ShapeKind::tree> {
    static void encode(Encoder& out, const T& value, std::size_t depth) {
        encode_tree(out, std::addressof(value), &CerealCodecOf<T>::save, depth);
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        if constexpr (CerealCodecOf<T>::has_load_and_construct && !CerealCodecOf<T>::is_loadable) {
            stored::replace_value(value, construct(in, path));
        } else {
            decode_tree(in, std::addressof(value), CerealCodecOf<T>::get_value_type(), path);
        }
    }

    static T construct(Decoder& in, const FieldPath& path) {
        return construct_from_tree<T>(in, path);
    }
};

template <class T>
struct Codec<T, StorageForm::converted> {
    using Stored = NestedType<T>;

    static EncodingLayout get_layout() {
        EncodingLayout layout = Codec<Stored>::get_layout();
        layout.mirrors_memory =
            HasConvertedPart<T> && layout.matches_memory && !layout.has_invariants;
        layout.matches_memory = false;
        return layout;
    }

    static void encode(Encoder& out, const T& value, [[maybe_unused]] std::size_t depth) {
        if constexpr (std::same_as<ToStoredResult<T>, std::string_view>) {
            out.write_string(StoredAs<T>::to_stored(value));
        } else {
            Codec<Stored>::encode(out, StoredAs<T>::to_stored(value), depth);
        }
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        stored::replace_value(value, construct(in, path));
    }

    static T construct(Decoder& in, const FieldPath& path) {
        return StoredAs<T>::from_stored(decode_value<Stored>(in, path));
    }
};

template <class T>
struct Codec<T, StorageForm::reinterpreted> {
    using Stored = NestedType<T>;

    static EncodingLayout get_layout() {
        EncodingLayout layout =
            restrict_layout(Codec<Stored>::get_layout(), sizeof(Stored) == sizeof(T));
        layout.has_invariants = HasInvariants<T>;
        return layout;
    }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        // An empty bitset has no bytes to copy.
        Codec<Stored>::encode(
            out, std::is_empty_v<T> ? Stored{} : copy_representation<Stored>(value), depth);
    }

    static void decode(Decoder& in, T& value, [[maybe_unused]] const FieldPath& path) {
        const auto representation = decode_value<Stored>(in, path);
        if constexpr (HasInvariants<T>) {
            if (const char* violation = Representation<T>::find_violation(representation)) {
                path.throw_mismatch(violation);
            }
        }
        value = copy_representation<T>(representation);
    }
};

/// Reaches the protected members of a queue, a stack or a priority queue.
template <class T>
struct AdaptorAccess : T {
    static auto& get_container(T& adaptor) { return adaptor.*&AdaptorAccess::c; }
    static auto& get_comparator(T& adaptor) { return adaptor.*&AdaptorAccess::comp; }
};

template <class T>
struct Codec<T, StorageForm::wrapper> {
    using Part = NestedType<T>;

    static Part& get_part(T& value) {
        if constexpr (DerivedWrapper<T>) {
            return stored::get_base<Part>(value);
        } else {
            return AdaptorAccess<T>::get_container(value);
        }
    }

    static EncodingLayout get_layout() {
        return restrict_layout(Codec<Part>::get_layout(),
                               std::is_trivially_copyable_v<T> && sizeof(T) == sizeof(Part));
    }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        Codec<Part>::encode(out, get_part(const_cast<T&>(value)), depth);
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        Part& part = get_part(value);
        Codec<Part>::decode(in, part, path);
        if constexpr (!DerivedWrapper<T> && requires { typename T::value_compare; }) {
            // Building a heap again would reorder equal elements, so only an edited one is rebuilt.
            if (auto& comparator = AdaptorAccess<T>::get_comparator(value);
                !std::is_heap(part.begin(), part.end(), comparator)) {
                std::make_heap(part.begin(), part.end(), comparator);
            }
        }
    }

    static T construct(Decoder& in, const FieldPath& path) {
        return T{decode_value<Part>(in, path)};
    }
};

} // namespace cairn::stored
