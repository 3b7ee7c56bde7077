// Visits the fields of a record, whichever way they were found.
module;

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:record_fields;

import :aggregates;
import :customization;
import :nested_types;
import :reflect;
import :representations;
import :type_check;

namespace cairn::stored {

/// Checks each member that the `Fields` of `Owner` list, and passes it to `visitor`.
template <class Owner, class Visitor>
struct CheckingVisitor {
    template <class Member>
    void operator()([[maybe_unused]] std::string_view name, [[maybe_unused]] Member& member) const {
        using Check = TypeCheck<Member, TypeUse::overwrite, Owner>;
        if constexpr (Check::is_savable) {
            visitor(name, member);
        } else {
            Check::report();
        }
    }

    Visitor& visitor;
};

template <class Class, class Visitor>
void visit_own_fields(Class& value, Visitor& visitor) {
    if constexpr (HasCustomFields<Class>) {
        CheckingVisitor<Class, Visitor> field{visitor};
        Fields<Class>::visit(value, field);
    } else if constexpr (Record<Class>) {
        OwnFields<Class>::visit(value, visitor);
    } else {
        visitor(base_field_name<Class>, value);
    }
}

template <class T, class Visitor, class... Classes>
void visit_class_fields(T& value, Visitor& visitor, TypePack<Classes...>) {
    (stored::visit_own_fields(stored::get_base<Classes>(value), visitor), ...);
}

/// Calls `visitor(name, member)` for each field of `value`. Inherited fields come first.
template <Record T, class Visitor>
void visit_fields(T& value, Visitor visitor) {
    stored::visit_class_fields(value, visitor, typename Hierarchy<T>::Classes{});
}

/// Returns the value of type `To` that has the bytes of `from`, padded with zeros.
template <class To, class From>
To copy_representation(const From& from) {
    alignas(To) std::byte bytes[sizeof(To)] = {};
    std::memcpy(bytes, std::addressof(from), sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return __builtin_bit_cast(To, bytes);
}

// A type *mirrors* its encoding if each field has the same offset and size in both. The functions
// below convert such values without bounds checks. Where a `StoredAs` leaves the bytes unchanged,
// an optimizer reduces them to a copy.

/// Whether `T` is trivially copyable, and has a part that must be converted or validated.
template <class T>
consteval bool has_converted_part() {
    constexpr StorageForm form = storage_form<T>;
    // NOLINTNEXTLINE(bugprone-branch-clone)
    if constexpr (!std::is_trivially_copyable_v<T> || form == StorageForm::scalar) {
        return false;
    } else if constexpr (form == StorageForm::converted) {
        return std::is_trivially_copyable_v<NestedType<T>> && sizeof(NestedType<T>) == sizeof(T);
    } else if constexpr (form == StorageForm::reinterpreted) {
        return HasInvariants<T>;
    } else if constexpr (form == StorageForm::array || form == StorageForm::wrapper) {
        return has_converted_part<NestedType<T>>();
    } else if constexpr (Record<T>) {
        bool is_found = false;
        for_each_field_type<T>([&]<class Member>(std::string_view, std::type_identity<Member>) {
            constexpr bool is_converted = has_converted_part<Member>();
            is_found = is_found || is_converted;
        });
        return is_found;
    } else {
        return false;
    }
}

template <class T>
concept HasConvertedPart = has_converted_part<T>();

/// Calls `visitor(part, offset)` for each field, element or base of `value`.
template <class T, class Visitor>
inline void visit_mirrored_parts(T& value, Visitor visitor) {
    if constexpr (storage_form<T> == StorageForm::array) {
        for (std::size_t index = 0; index != get_array_length<T>(); ++index) {
            visitor(stored::get_elements(value)[index], index * sizeof(ArrayElement<T>));
        }
    } else if constexpr (storage_form<T> == StorageForm::wrapper) {
        visitor(stored::get_base<NestedType<T>>(value), 0);
    } else {
        const auto* const start = reinterpret_cast<const std::byte*>(std::addressof(value));
        stored::visit_fields(value, [&](std::string_view, auto& member) {
            visitor(member,
                    static_cast<std::size_t>(
                        reinterpret_cast<const std::byte*>(std::addressof(member)) - start));
        });
    }
}

/// Writes the `sizeof(T)` bytes that encode `value` to `out`.
template <class T>
inline void store_mirrored(const T& value, std::byte* out) {
    if constexpr (!HasConvertedPart<T> || storage_form<T> == StorageForm::reinterpreted) {
        std::memcpy(out, std::addressof(value), sizeof(T));
    } else if constexpr (storage_form<T> == StorageForm::converted) {
        const auto& stored_value = StoredAs<T>::to_stored(value);
        std::memcpy(out, std::addressof(stored_value), sizeof(T));
    } else {
        stored::visit_mirrored_parts(const_cast<T&>(value), [out](auto& part, std::size_t offset) {
            stored::store_mirrored(part, out + offset);
        });
    }
}

/// Overwrites `value` with the one that `in` encodes. Returns false if that is invalid.
template <class T>
inline bool load_mirrored(const std::byte* in, T& value) {
    void* const memory = std::addressof(value);
    if constexpr (!HasConvertedPart<T>) {
        std::memcpy(memory, in, sizeof(T));
        return true;
    } else if constexpr (storage_form<T> == StorageForm::converted ||
                         storage_form<T> == StorageForm::reinterpreted) {
        std::byte bytes[sizeof(NestedType<T>)];
        std::memcpy(bytes, in, sizeof bytes);
        if constexpr (storage_form<T> == StorageForm::converted) {
            ::new (memory) T(StoredAs<T>::from_stored(__builtin_bit_cast(NestedType<T>, bytes)));
            return true;
        } else {
            std::memcpy(memory, in, sizeof(T));
            return Representation<T>::find_violation(__builtin_bit_cast(NestedType<T>, bytes)) ==
                   nullptr;
        }
    } else {
        bool is_valid = true;
        stored::visit_mirrored_parts(value, [&](auto& part, std::size_t offset) {
            is_valid = stored::load_mirrored(in + offset, part) && is_valid;
        });
        return is_valid;
    }
}

} // namespace cairn::stored
