// The codecs of containers, optionals, pointers and variants.
module;

#include <cairn/bridge.hpp>
#include <cairn/detail/type_label.hpp>
#include <cairn/detail/unordered.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

export module cairn.schema:container_codecs;

import cairn;
import :byte_stream;
import :codec_streams;
import :codecs;
import :model_builder;
import :nested_types;
import :reflect;
import :serialized_world;
import :type_model;
import :value_ops;
import :walker;

namespace cairn::stored {

template <class T>
struct OptionalCodec : VariableSizeCodec<ShapeKind::optional, NestedType<T>> {
    using Value = NestedType<T>;

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        const std::size_t value_depth = increment_depth(depth);
        out.write_scalar(static_cast<bool>(value));
        if (value) {
            Codec<Value>::encode(out, *value, value_depth);
        }
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        const FieldPath value_path = make_child_path(path);
        if (!in.read_scalar<bool>()) {
            value.reset();
        } else if constexpr (storage_form<T> == StorageForm::pointer && DecodedInPlace<Value>) {
            auto target = std::make_unique<Value>();
            Codec<Value>::decode(in, *target, value_path);
            value = std::move(target);
        } else if constexpr (storage_form<T> == StorageForm::pointer) {
            value = std::make_unique<Value>(decode_value<Value>(in, value_path));
        } else if constexpr (DecodedInPlace<Value>) {
            Codec<Value>::decode(in, value.emplace(), value_path);
        } else {
            value.emplace(decode_value<Value>(in, value_path));
        }
    }
};

template <class T>
struct Codec<T, StorageForm::optional> : OptionalCodec<T> {};

template <class T>
struct Codec<T, StorageForm::pointer> : OptionalCodec<T> {};

template <class... Alternatives>
struct Codec<std::variant<Alternatives...>, StorageForm::variant>
    : VariableSizeCodec<ShapeKind::variant> {
    using T = std::variant<Alternatives...>;

    static void list_parts(PartList& parts, void*) {
        (add_part(parts, &make_type_model<Alternatives>, bridge::get_type_label<Alternatives>()),
         ...);
    }

    /// Calls `action` with `index` as a constant. Returns false if `index` is out of range.
    static bool dispatch_index(std::uint64_t index, auto action) {
        return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            return (
                (index == Index && (action(std::integral_constant<std::size_t, Index>{}), true)) ||
                ...);
        }(std::index_sequence_for<Alternatives...>{});
    }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        const auto encode_alternative = [&](auto index) {
            out.write_varint(index);
            Codec<std::variant_alternative_t<index, T>>::encode(out, *std::get_if<index>(&value),
                                                                increment_depth(depth));
        };
        if (!dispatch_index(value.index(), encode_alternative)) {
            throw_valueless_variant();
        }
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        const auto decode_alternative = [&](auto index) {
            using Value = std::variant_alternative_t<index, T>;
            if constexpr (DecodedInPlace<Value>) {
                Codec<Value>::decode(in, value.template emplace<index>(), make_child_path(path));
            } else {
                value.template emplace<index>(decode_value<Value>(in, make_child_path(path)));
            }
        };
        if (!dispatch_index(in.read_varint(), decode_alternative)) {
            throw_invalid_alternative();
        }
    }

    static T construct(Decoder& in, const FieldPath& path) {
        std::optional<T> value;
        const auto decode_alternative = [&](auto index) {
            using Value = std::variant_alternative_t<index, T>;
            value.emplace(std::in_place_index<index>,
                          decode_value<Value>(in, make_child_path(path)));
        };
        if (!dispatch_index(in.read_varint(), decode_alternative)) {
            throw_invalid_alternative();
        }
        return *std::move(value);
    }
};

template <class T>
struct Codec<T, StorageForm::expected> : VariableSizeCodec<ShapeKind::variant> {
    using Value = NestedType<T, 0>;
    using Failure = NestedType<T, 1>;

    static void list_parts(PartList& parts, void*) {
        add_part(parts, &make_type_model<Value>, "value");
        add_part(parts, &make_type_model<Failure>, "error");
    }

    static void encode(Encoder& out, const T& value, std::size_t depth) {
        const std::size_t part_depth = increment_depth(depth);
        out.write_varint(value.has_value() ? 0 : 1);
        if (!value.has_value()) {
            Codec<Failure>::encode(out, value.error(), part_depth);
        } else if constexpr (!std::same_as<Value, VoidValue>) {
            Codec<Value>::encode(out, *value, part_depth);
        }
    }

    static void decode(Decoder& in, T& value, const FieldPath& path) {
        stored::replace_value(value, construct(in, path));
    }

    static T construct(Decoder& in, const FieldPath& path) {
        const FieldPath part_path = make_child_path(path);
        const std::uint64_t index = in.read_varint();
        if (index == 1) {
            return typename T::unexpected_type(std::in_place, decode_value<Failure>(in, part_path));
        }
        if (index != 0) {
            throw_invalid_alternative();
        }
        if constexpr (std::same_as<Value, VoidValue>) {
            return T();
        } else {
            return T(std::in_place, decode_value<Value>(in, part_path));
        }
    }
};

template <class T>
struct Codec<T, StorageForm::list> : VariableSizeCodec<ShapeKind::list, typename T::value_type> {
    using Element = typename T::value_type;
    static constexpr bool is_contiguous = requires(T& list) { list.data(); };

    static void encode(Encoder& out, const T& list, std::size_t depth) {
        const std::size_t element_depth = increment_depth(depth);
        write_element_count(out, static_cast<std::size_t>(std::ranges::distance(list)),
                            Codec<Element>::get_layout().min_size);
        if constexpr (is_contiguous) {
            encode_each(out, list.data(), list.size(), element_depth);
        } else {
            for (const Element& element : list) {
                Codec<Element>::encode(out, element, element_depth);
            }
        }
    }

    static void append_elements(Decoder& in, T& list, std::size_t count, const FieldPath& path) {
        list.clear();
        if constexpr (is_contiguous) {
            list.reserve(count);
        }
        constexpr bool is_forward_list = requires { list.before_begin(); };
        for (std::size_t index = 0; index < count; ++index) {
            if constexpr (is_forward_list) {
                list.push_front(decode_value<Element>(in, path));
            } else {
                list.push_back(decode_value<Element>(in, path));
            }
        }
        if constexpr (is_forward_list) {
            list.reverse();
        }
    }

    static void decode(Decoder& in, T& list, const FieldPath& path) {
        const FieldPath element_path = make_child_path(path);
        const std::size_t count = read_element_count(in, Codec<Element>::get_layout().min_size);
        if constexpr (!std::is_default_constructible_v<Element>) {
            append_elements(in, list, count, element_path);
        } else {
            // `resize` would require a copy constructor if the element's move can throw.
            if constexpr (requires { list.c_str(); }) {
                list = T(count, Element{}, list.get_allocator());
            } else {
                list = T(count, list.get_allocator());
            }
            if constexpr (is_contiguous) {
                decode_each(in, list.data(), count, element_path);
            } else if constexpr (std::same_as<Element, bool>) {
                for (auto&& bit : list) {
                    bit = in.read_scalar<bool>();
                }
            } else {
                for (Element& element : list) {
                    Codec<Element>::decode(in, element, element_path);
                }
            }
        }
    }
};

[[noreturn]] inline void throw_duplicate_key(const FieldPath& path) {
    path.throw_mismatch("holds one key twice, but its type has unique keys");
}

/// The codec of sets and maps. `Parts` are the key type and, for a map, the mapped type.
template <class T, ShapeKind Kind, class... Parts>
struct AssociativeCodec : VariableSizeCodec<Kind, Parts...> {
    using Key = typename T::key_type;
    using Element = bridge::MutableElement<T>;

    static std::size_t get_min_element_size() {
        return (Codec<Parts>::get_layout().min_size + ...);
    }

    static void encode(Encoder& out, const T& container, std::size_t depth) {
        const std::size_t element_depth = increment_depth(depth);
        if constexpr (bridge::UnorderedContainer<T>) {
            encode_buckets(out, bridge::get_buckets(container), container.size());
        }
        write_element_count(out, container.size(), get_min_element_size());
        for (const auto& element : container) {
            if constexpr (Kind == ShapeKind::map) {
                Codec<Key>::encode(out, element.first, element_depth);
                Codec<typename T::mapped_type>::encode(out, element.second, element_depth);
            } else {
                Codec<Key>::encode(out, element, element_depth);
            }
        }
    }

    static Element decode_element(Decoder& in, const FieldPath& path) {
        return {decode_value<Parts>(in, path)...};
    }

    static void decode(Decoder& in, T& container, const FieldPath& path) {
        const FieldPath element_path = make_child_path(path);
        const ByteView state = bridge::UnorderedContainer<T> ? read_hash_state(in) : ByteView{};
        const std::size_t count = read_element_count(in, get_min_element_size());
        if constexpr (bridge::UnorderedContainer<T>) {
            std::vector<Element> elements;
            elements.reserve(count);
            while (elements.size() < count) {
                elements.push_back(decode_element(in, element_path));
            }
            bridge::rebuild_unordered(container, decode_buckets(in, state, count), elements.data(),
                                      count);
        } else {
            container.clear();
            for (std::size_t index = 0; index < count; ++index) {
                decode_element(in, element_path).move_into(container, container.end());
            }
        }
        if (container.size() != count) {
            throw_duplicate_key(path);
        }
    }
};

template <class T>
struct Codec<T, StorageForm::set> : AssociativeCodec<T, ShapeKind::set, typename T::key_type> {};

template <class T>
struct Codec<T, StorageForm::map>
    : AssociativeCodec<T, ShapeKind::map, typename T::key_type, typename T::mapped_type> {};

/// Replaces the contents of the flat `container` with `keys`, and for a map its `values`.
template <class T, class Keys, class... Values>
void assign_flat_container(T& container, const FieldPath& path, Keys keys, Values... values) {
    constexpr bool has_unique_keys = requires(typename T::value_type element) {
        { container.insert(std::move(element)).second } -> std::same_as<bool&&>;
    };
    const auto is_less = container.key_comp();
    const auto is_misordered = [&](const auto& left, const auto& right) {
        return has_unique_keys ? !is_less(left, right) : is_less(right, left);
    };
    if (std::adjacent_find(keys.begin(), keys.end(), is_misordered) == keys.end()) [[likely]] {
        container.replace(std::move(keys), std::move(values)...);
        return;
    }
    // An edit, a migration or remapped entities changed the order.
    std::vector<std::size_t> order;
    order.reserve(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) {
        order.push_back(index);
    }
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
        return is_less(keys[left], keys[right]);
    });
    container.clear();
    for (const std::size_t index : order) {
        container.emplace_hint(container.end(), std::move(keys[index]),
                               std::move(values[index])...);
    }
    if (container.size() != order.size()) {
        throw_duplicate_key(path);
    }
}

template <class T>
struct Codec<T, StorageForm::flat_set> : AssociativeCodec<T, ShapeKind::set, typename T::key_type> {
    static void encode(Encoder& out, const T& container, std::size_t depth) {
        using Base = AssociativeCodec<T, ShapeKind::set, typename T::key_type>;
        if constexpr (std::contiguous_iterator<typename T::const_iterator>) {
            write_element_count(out, container.size(), Base::get_min_element_size());
            stored::encode_each(out, std::to_address(container.begin()), container.size(),
                                increment_depth(depth));
        } else {
            Base::encode(out, container, depth);
        }
    }

    static void decode(Decoder& in, T& container, const FieldPath& path) {
        auto keys = std::move(container).extract();
        Codec<decltype(keys), StorageForm::list>::decode(in, keys, path);
        stored::assign_flat_container(container, path, std::move(keys)); // NOLINT(*-after-move)
    }
};

template <class T>
struct Codec<T, StorageForm::flat_map>
    : AssociativeCodec<T, ShapeKind::map, typename T::key_type, typename T::mapped_type> {
    static void decode(Decoder& in, T& container, const FieldPath& path) {
        const FieldPath element_path = make_child_path(path);
        const std::size_t count = read_element_count(in, Codec::get_min_element_size());
        auto [keys, values] = std::move(container).extract();
        keys.clear();
        values.clear();
        if constexpr (requires { keys.reserve(count), values.reserve(count); }) {
            keys.reserve(count);
            values.reserve(count);
        }
        for (std::size_t index = 0; index < count; ++index) {
            keys.push_back(decode_value<typename T::key_type>(in, element_path));
            values.push_back(decode_value<typename T::mapped_type>(in, element_path));
        }
        // NOLINTNEXTLINE(*-after-move): `extract` leaves the container empty
        stored::assign_flat_container(container, path, std::move(keys), std::move(values));
    }
};

} // namespace cairn::stored
