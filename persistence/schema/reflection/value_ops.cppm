// Constructs, encodes and decodes arrays of values, and erases their type into `ValueOps`.
module;

#include <cairn/bridge.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

export module cairn.schema:value_ops;

import cairn;
import :codec_streams;
import :customization;
import :nested_types;
import :record_fields;
import :reflect;
import :type_model;

namespace cairn::stored {

/// Each specialization has the shape's `kind`, `get_layout`, `list_parts` to name the nested types,
/// `encode` to write a value, and `decode` to overwrite a default one. For a type that is
/// constructible from its parts or from a stored value, `construct` reads and returns a value.
template <class T, StorageForm = storage_form<T>>
struct Codec;

template <class T>
inline constexpr const detail::ComponentType* type_identity_of =
    &detail::component_type<std::type_identity<T>>;

template <class T>
T& construct_default(void* memory) {
    if constexpr (std::is_default_constructible_v<T>) {
        return *::new (memory) T();
    } else {
        CerealCodecOf<T>::construct(memory);
        return *static_cast<T*>(memory);
    }
}

/// Memory for a `T` that other code constructs.
template <class T>
struct ValueSlot {
    ValueSlot() {} // NOLINT(modernize-use-equals-default): that would be deleted
    ValueSlot(const ValueSlot&) = delete;
    ValueSlot& operator=(const ValueSlot&) = delete;
    ~ValueSlot() {
        if (is_constructed) {
            std::destroy_at(std::addressof(value));
        }
    }

    union {
        T value;
    };
    bool is_constructed = false;
};

/// Whether a load constructs a `T{}`, and then overwrites it.
template <class T>
concept DecodedInPlace =
    std::is_default_constructible_v<T> && storage_form<T> != StorageForm::converted;

/// Reads and returns one value, whether or not `T` has a default constructor.
template <class T>
T decode_value(Decoder& in, const FieldPath& path) {
    if constexpr (DecodedInPlace<T>) {
        T value = T();
        Codec<T>::decode(in, value, path);
        return value;
    } else if constexpr (ConstructibleFromStored<T>) {
        return Codec<T>::construct(in, path);
    } else {
        ValueSlot<T> slot;
        if constexpr (HasDefaultConstructor<T>) {
            construct_default<T>(std::addressof(slot.value));
        } else if (const GivenDefault* given = find_given_default(in, *type_identity_of<T>)) {
            given->construct(std::addressof(slot.value));
        } else if constexpr (ConstructibleFromParts<T>) {
            return Codec<T>::construct(in, path);
        } else {
            path.throw_mismatch("has no default constructor; pass a default value to schema.add");
        }
        slot.is_constructed = true;
        Codec<T>::decode(in, slot.value, path);
        return std::move(slot.value);
    }
}

/// Reads a tree with the `load_and_construct` of `T`.
template <class T>
T construct_from_tree(Decoder& in, const FieldPath& path) {
    ValueSlot<T> slot;
    bridge::ConstructionTarget target{std::addressof(slot.value), &slot.is_constructed};
    decode_tree(in, &target, CerealCodecOf<T>::get_constructed_type(), path);
    return std::move(slot.value);
}

/// Moves `source` to `target`, which may have no assignment operator.
template <class T>
void replace_value(T& target, std::type_identity_t<T>&& source) {
    if constexpr (std::is_move_assignable_v<T>) {
        target = std::move(source);
    } else {
        [&]() noexcept {
            std::destroy_at(std::addressof(target));
            std::construct_at(std::addressof(target), std::move(source));
        }();
    }
}

template <class T>
void encode_each(Encoder& out, const T* values, std::size_t count, std::size_t depth) {
    EncodingLayout layout = Codec<T>::get_layout();
    if (layout.matches_memory) {
        out.write_bytes({reinterpret_cast<const std::byte*>(values), count * sizeof(T)});
        return;
    }
    if constexpr (HasConvertedPart<T>) {
        if (layout.mirrors_memory) {
            std::byte* const bytes = out.append_uninitialized(count * sizeof(T));
            for (std::size_t index = 0; index < count; ++index) {
                stored::store_mirrored(values[index], bytes + index * sizeof(T));
            }
            return;
        }
    }
    for (std::size_t index = 0; index < count; ++index) {
        Codec<T>::encode(out, values[index], depth);
    }
}

/// Stores a loop's `index` when the loop ends or throws. A store in each pass would prevent
/// vectorization.
struct IndexReporter {
    inline ~IndexReporter() { reported_index = index; }

    std::size_t& reported_index;
    std::size_t index = 0;
};

/// Overwrites `count` `values`, which need not be constructed, if their layout allows that in one
/// pass. Returns false, and reads nothing, if it does not or if a value is invalid.
template <class T>
bool try_decode_block(Decoder& in, T* values, std::size_t count,
                      [[maybe_unused]] std::size_t& value_index) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        EncodingLayout layout = Codec<T>::get_layout();
        if (!layout.mirrors_memory || layout.has_bools || count == 0 ||
            count > in.get_remaining_bytes() / sizeof(T)) {
            return false;
        }
        const std::byte* const bytes = in.get_position();
        bool is_valid = layout.matches_memory && !layout.has_invariants;
        if (is_valid) {
            std::memcpy(static_cast<void*>(values), bytes, count * sizeof(T));
        } else if constexpr (HasConvertedPart<T>) {
            is_valid = true;
            for (IndexReporter row{value_index}; row.index < count; ++row.index) {
                is_valid =
                    stored::load_mirrored(bytes + row.index * sizeof(T), values[row.index]) &&
                    is_valid;
            }
        }
        in.read_bytes(is_valid ? count * sizeof(T) : 0);
        return is_valid;
    } else {
        return false;
    }
}

template <class T>
void decode_each(Decoder& in, T* values, std::size_t count, const FieldPath& path) {
    if (std::size_t value_index = 0; !stored::try_decode_block(in, values, count, value_index)) {
        for (std::size_t index = 0; index < count; ++index) {
            Codec<T>::decode(in, values[index], path);
        }
    }
}

template <class T>
struct ValueFunctions {
    static void destroy(void* values, std::size_t count) {
        std::destroy_n(static_cast<T*>(values), count);
    }

    static void construct(void* memory, std::size_t count, DecodeProgress& progress) {
        for (IndexReporter row{progress.constructed_count}; row.index < count; ++row.index) {
            construct_default<T>(static_cast<T*>(memory) + row.index);
        }
    }

    static void copy(void* memory, const void* source, std::size_t count,
                     DecodeProgress& progress) {
        for (IndexReporter row{progress.constructed_count}; row.index < count; ++row.index) {
            std::construct_at(static_cast<T*>(memory) + row.index, *static_cast<const T*>(source));
        }
    }

    static void decode(Decoder& in, void* memory, std::size_t count, const FieldPath& path,
                       DecodeProgress& progress) {
        T* const values = static_cast<T*>(memory);
        if constexpr (HasConvertedPart<T>) {
            if (stored::try_decode_block(in, values, count, progress.value_index)) {
                progress.constructed_count = count;
                return;
            }
        }
        for (std::size_t index = 0; index < count; ++index) {
            progress = {.constructed_count = index, .value_index = index};
            if constexpr (HasDefaultConstructor<T> && storage_form<T> != StorageForm::converted) {
                T& value = construct_default<T>(values + index);
                progress.constructed_count = index + 1;
                Codec<T>::decode(in, value, path);
            } else {
                ::new (static_cast<void*>(values + index)) T(decode_value<T>(in, path));
            }
        }
        progress.constructed_count = count;
    }

    static void encode(Encoder& out, const void* values, std::size_t count) {
        stored::encode_each(out, static_cast<const T*>(values), count, 0);
    }

    static bool is_own_encoding(const void* values, std::size_t count) {
        if (!Codec<T>::get_layout().mirrors_memory) {
            return false;
        }
        for (std::size_t index = 0; index < count; ++index) {
            const T* const value = static_cast<const T*>(values) + index;
            std::byte encoding[sizeof(T)];
            stored::store_mirrored(*value, encoding);
            if (std::memcmp(encoding, static_cast<const void*>(value), sizeof(T)) != 0) {
                return false;
            }
        }
        return true;
    }
};

/// Returns the operations that construct and destroy a `T`.
template <class T>
ValueOps make_lifetime_ops() {
    ValueOps ops{type_identity_of<T>, sizeof(T), alignof(T)};
    if constexpr (std::is_destructible_v<T> && !std::is_abstract_v<T>) {
        ops.destroy = &ValueFunctions<T>::destroy;
        if constexpr (HasDefaultConstructor<T>) {
            ops.construct = &ValueFunctions<T>::construct;
        }
    }
    return ops;
}

template <class T, bool IsStored>
ValueOps make_value_ops() {
    ValueOps ops = make_lifetime_ops<T>();
    if constexpr (IsStored) {
        ops.decode = &ValueFunctions<T>::decode;
        ops.encode = &ValueFunctions<T>::encode;
        if constexpr (HasConvertedPart<T> && sizeof(T) <= 4096) {
            ops.is_own_encoding = &ValueFunctions<T>::is_own_encoding;
        }
    }
    return ops;
}

} // namespace cairn::stored
