// Lists the direct bases and the own members of a class, in declaration order: through
// Boost.Describe or, if the importer compiles with it, C++26 reflection.
module;

#include <boost/describe/bases.hpp>
#include <boost/describe/members.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#ifdef __cpp_impl_reflection
#include <meta>
#include <vector>
#endif

export module cairn.schema:class_members;

import :aggregates;
import :representations;

#ifdef __cpp_impl_reflection
// GCC looks up the result type of the reflection functions in the importer.
export namespace std {
using std::vector;
}
#endif

namespace cairn::stored {

template <class Base, bool IsVirtual>
struct BaseClass {};

/// Replaces the type of a member that has no name.
struct AnonymousUnion {};

template <class T>
concept Described = std::is_class_v<T> && boost::describe::has_describe_members<T>::value &&
                    boost::describe::has_describe_bases<T>::value;

template <class T, class Descriptor>
using DescribedMember = std::remove_reference_t<decltype(std::declval<T&>().*Descriptor::pointer)>;

/// Constant expressions can compare addresses for equality, but cannot subtract them.
template <class T, class Descriptor>
consteval std::size_t find_member_offset() {
    constexpr std::size_t alignment = alignof(DescribedMember<T, Descriptor>);
    const UnconstructedObject<T>& object = unconstructed_object<T>;
    const void* const address = __builtin_addressof(object.value.*Descriptor::pointer);
    std::size_t offset = 0;
    while (static_cast<const void*>(object.bytes + offset) != address) {
        offset += alignof(T) < alignment ? 1 : alignment;
    }
    return offset;
}

template <class T, class Descriptor>
concept HasConstantOffset = !std::is_abstract_v<T> && sizeof(T) <= 65536 && requires {
    typename std::integral_constant<std::size_t, find_member_offset<T, Descriptor>()>;
};

/// Returns the indexes of the `Descriptors` by ascending offset. Boost.Describe groups them by
/// access, which would give another file than reflection does, and prevent a straight copy.
template <class T, class... Descriptors>
consteval std::array<std::size_t, sizeof...(Descriptors)> sort_by_offset() {
    std::array<std::size_t, sizeof...(Descriptors)> offsets{};
    if constexpr (sizeof...(Descriptors) > 1 && (HasConstantOffset<T, Descriptors> && ...)) {
        offsets = {find_member_offset<T, Descriptors>()...};
    }
    std::array<std::size_t, sizeof...(Descriptors)> order{};
    for (std::size_t index = 0; index < order.size(); ++index) {
        std::size_t position = index;
        for (; position > 0 && offsets[order[position - 1]] > offsets[index]; --position) {
            order[position] = order[position - 1];
        }
        order[position] = index;
    }
    return order;
}

template <class T, class = boost::describe::describe_bases<T, boost::describe::mod_any_access>,
          class = boost::describe::describe_members<T, boost::describe::mod_any_access>>
struct DescribedClass;

template <class T, template <class...> class BaseList, class... BaseDescriptors,
          template <class...> class MemberList, class... Descriptors>
struct DescribedClass<T, BaseList<BaseDescriptors...>, MemberList<Descriptors...>> {
    using Bases =
        TypePack<BaseClass<typename BaseDescriptors::type,
                           (BaseDescriptors::modifiers & boost::describe::mod_virtual) != 0>...>;
    static constexpr std::size_t member_count = sizeof...(Descriptors);
    static constexpr std::array<std::size_t, member_count> order =
        sort_by_offset<T, Descriptors...>();

    template <std::size_t Index>
    using Descriptor = boost::mp11::mp_at_c<TypePack<Descriptors...>, order[Index]>;

    static constexpr void for_each_type([[maybe_unused]] auto& visitor) {
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            (visitor(Descriptor<Index>::name,
                     std::type_identity<DescribedMember<T, Descriptor<Index>>>{}),
             ...);
        }(std::make_index_sequence<member_count>{});
    }

    static void visit([[maybe_unused]] T& value, [[maybe_unused]] auto& visitor) {
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            (visitor(Descriptor<Index>::name, value.*Descriptor<Index>::pointer), ...);
        }(std::make_index_sequence<member_count>{});
    }
};

template <class T>
struct ReflectedClass;

#ifdef __cpp_impl_reflection
inline constexpr bool has_reflection = true;

// clang-format off
template <class T>
struct ReflectedClass {
    static consteval std::meta::info get_base(std::size_t index) {
        return std::meta::bases_of(^^T, std::meta::access_context::unchecked())[index];
    }

    static consteval std::meta::info get_member(std::size_t index) {
        return std::meta::nonstatic_data_members_of(^^T, std::meta::access_context::unchecked())[index];
    }

    static constexpr std::size_t base_count =
        std::meta::bases_of(^^T, std::meta::access_context::unchecked()).size();
    static constexpr std::size_t member_count =
        std::meta::nonstatic_data_members_of(^^T, std::meta::access_context::unchecked()).size();

    template <std::size_t... Index>
    static auto list_bases(std::index_sequence<Index...>) {
        return TypePack<BaseClass<typename[:std::meta::type_of(get_base(Index)):],
                                  std::meta::is_virtual(get_base(Index))>...>{};
    }

    using Bases = decltype(list_bases(std::make_index_sequence<base_count>{}));

    template <std::size_t Index>
    static constexpr void visit_type(auto& visitor) {
        using Member = typename[:std::meta::type_of(get_member(Index)):];
        if constexpr (std::meta::has_identifier(get_member(Index))) {
            constexpr std::string_view name = std::meta::identifier_of(get_member(Index));
            visitor(name, std::type_identity<Member>{});
        } else {
            visitor("", std::type_identity<AnonymousUnion>{});
        }
    }

    template <std::size_t Index>
    static void visit_member(T& value, auto& visitor) {
        using Member = typename[:std::meta::type_of(get_member(Index)):];
        constexpr std::string_view name = std::meta::identifier_of(get_member(Index));
        if constexpr (std::meta::is_bit_field(get_member(Index))) {
            const Member old_value = value.[:get_member(Index):];
            BitField<Member, std::meta::bit_size_of(get_member(Index))> copy{old_value};
            visitor(name, copy);
            if (copy.value != old_value) { // A save must not write, since threads may share `value`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
                value.[:get_member(Index):] = copy.value;
#pragma GCC diagnostic pop
            }
        } else { // A reference to a packed member needs its address.
            constexpr std::ptrdiff_t offset = std::meta::offset_of(get_member(Index)).bytes;
            visitor(name, *reinterpret_cast<Member*>(
                              reinterpret_cast<std::byte*>(std::addressof(value)) + offset));
        }
    }

    static constexpr void for_each_type([[maybe_unused]] auto& visitor) {
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            (visit_type<Index>(visitor), ...);
        }(std::make_index_sequence<member_count>{});
    }

    static void visit([[maybe_unused]] T& value, [[maybe_unused]] auto& visitor) {
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            (visit_member<Index>(value, visitor), ...);
        }(std::make_index_sequence<member_count>{});
    }
};
// clang-format on
#else
inline constexpr bool has_reflection = false;
#endif

} // namespace cairn::stored
