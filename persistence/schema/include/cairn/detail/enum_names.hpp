// Finds the names of an enum's values, for cairn.schema and <cairn/cereal.hpp>.
#pragma once

#include <cairn/bridge.hpp>

#include <boost/describe/enumerators.hpp>
#include <magic_enum/magic_enum.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#ifdef __cpp_impl_reflection
#include <meta>
#endif

namespace cairn::bridge {

template <class T>
concept Enum = std::is_enum_v<T>;

/// Returns `value` as it is stored: `char` is signed and `wchar_t` unsigned on every platform.
template <Enum T>
constexpr std::int64_t to_enum_number(T value) noexcept {
    using Underlying = std::underlying_type_t<T>;
    if constexpr (std::is_same_v<Underlying, char>) {
        return static_cast<signed char>(value);
    } else if constexpr (std::is_same_v<Underlying, wchar_t>) {
        return static_cast<std::make_unsigned_t<wchar_t>>(value);
    } else {
        return static_cast<std::int64_t>(value);
    }
}

template <template <class...> class List, class... Descriptors>
constexpr std::array<EnumName, sizeof...(Descriptors)> list_described_names(List<Descriptors...>) {
    return {EnumName{Descriptors::name, to_enum_number(Descriptors::value)}...};
}

/// Returns the names that magic_enum finds in its range of values or, for `Flags`, in every bit.
template <Enum T, bool Flags>
constexpr auto list_reflected_names() {
    constexpr bool scans_bits = Flags && !std::is_same_v<std::underlying_type_t<T>, bool>;
    constexpr auto subtype = magic_enum::as_flags<scans_bits>;
    std::array<EnumName, magic_enum::enum_count<T, subtype>()> names{};
    if constexpr (!names.empty()) {
        EnumName* next = names.data();
        for (const auto& [value, name] : magic_enum::enum_entries<T, subtype>()) {
            *next++ = {name, to_enum_number(value)};
        }
    }
    return names;
}

template <std::size_t... Sizes>
constexpr auto concatenate_names(const std::array<EnumName, Sizes>&... lists) {
    std::array<EnumName, (Sizes + ...)> names{};
    std::size_t count = 0;
    const auto append = [&](const auto& list) {
        for (const EnumName& name : list) {
            names[count++] = name;
        }
    };
    (append(lists), ...);
    return names;
}

#ifdef __cpp_impl_reflection
// clang-format off
template <Enum T>
consteval auto list_enum_names() {
    if constexpr (std::meta::is_enumerable_type(^^T)) {
        std::array<EnumName, std::meta::enumerators_of(^^T).size()> names{};
        EnumName* next = names.data();
        for (const std::meta::info enumerator : std::meta::enumerators_of(^^T)) {
            *next++ = {std::meta::identifier_of(enumerator),
                       to_enum_number(std::meta::extract<T>(enumerator))};
        }
        return names;
    } else {
        return std::array<EnumName, 0>{};
    }
}
// clang-format on
#else
template <Enum T>
constexpr auto list_enum_names() {
    if constexpr (std::is_same_v<T, std::byte>) {
        return std::array<EnumName, 0>{};
    } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
        return concatenate_names(list_described_names(boost::describe::describe_enumerators<T>{}),
                                 list_reflected_names<T, false>(), list_reflected_names<T, true>());
    } else {
        return concatenate_names(list_reflected_names<T, false>(), list_reflected_names<T, true>());
    }
}
#endif

/// Returns the names of `T`, unsorted and with duplicates.
template <Enum T>
EnumNames get_enum_names() noexcept {
    static constexpr auto names = list_enum_names<T>();
    return {names.data(), names.size()};
}

} // namespace cairn::bridge
