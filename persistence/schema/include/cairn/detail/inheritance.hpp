// Compares a class with its bases, for cairn.schema and <cairn/cereal.hpp>.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace cairn::bridge {

template <class T, std::size_t Count>
struct WithTrailingBytes {
    [[no_unique_address]] T value;
    char bytes[Count];
};

/// The size of `T` without the trailing padding that a derived class may put members in.
template <class T>
inline constexpr std::size_t data_size = []<std::size_t... Count>(std::index_sequence<Count...>) {
    return sizeof(T) - (std::size_t{sizeof(WithTrailingBytes<T, Count + 1>) == sizeof(T)} + ...);
}(std::make_index_sequence<alignof(T)>{});

template <class Derived, class Base>
concept AddsData = std::is_base_of_v<Base, Derived> && !std::same_as<Base, Derived> &&
                   data_size<Derived> > data_size<Base>;

/// Deduces the instance of a template that a class is, or derives from.
template <template <class...> class Template, class... Arguments>
Template<Arguments...> get_template_base(const Template<Arguments...>*);

} // namespace cairn::bridge
