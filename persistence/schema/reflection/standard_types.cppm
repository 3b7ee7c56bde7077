// Recognizes standard types by their names, so that importers do not compile <chrono>, <random>,
// <filesystem> and the other large headers. A type that is in use has brought its own header.
module;

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:standard_types;

import cairn;

namespace cairn::stored {

/// The compiler's spelling of `T`.
template <class T>
inline constexpr std::string_view type_name_of =
    detail::parse_type_name(detail::get_signature<T>());

/// Returns `name` without its scope, module and template arguments.
constexpr std::string_view get_unqualified_name(std::string_view name) {
    std::size_t begin = 0;
    std::size_t end = 0;
    for (; end < name.size() && name[end] != '<'; ++end) {
        begin = end > 0 && name[end] == ':' && name[end - 1] == ':' ? end + 1 : begin;
    }
    std::size_t size = 0;
    while (begin + size < end && name[begin + size] != '@') {
        ++size;
    }
    return name.substr(begin, size);
}

/// Returns the unqualified name of a class in namespace std, and nothing for any other `name`.
constexpr std::string_view get_standard_name(std::string_view name) {
    if (!name.starts_with("std::")) {
        return {};
    }
    for (const char character : name) {
        if (character == '<' && !name.ends_with('>')) { // A member of a template.
            return {};
        }
    }
    return get_unqualified_name(name);
}

enum class StandardType {
    other,
    bitset,
    complex,
    duration,
    time_point,
    path,
    expected,
    forward_list,
    flat_set,
    flat_map,
    container_adaptor,
    shared_pointer,
    linear_congruential_engine,
    mersenne_twister_engine,
    subtract_with_carry_engine,
    philox_engine,
    discard_block_engine,
    independent_bits_engine,
    shuffle_order_engine,
};

constexpr StandardType find_standard_type(std::string_view name) {
    using enum StandardType;
    if (name.empty()) {
        return other;
    }
    const std::pair<std::string_view, StandardType> types[] = {
        {"bitset", bitset},
        {"complex", complex},
        {"duration", duration},
        {"time_point", time_point},
        {"path", path},
        {"expected", expected},
        {"forward_list", forward_list},
        {"flat_set", flat_set},
        {"flat_multiset", flat_set},
        {"flat_map", flat_map},
        {"flat_multimap", flat_map},
        {"queue", container_adaptor},
        {"stack", container_adaptor},
        {"priority_queue", container_adaptor},
        {"shared_ptr", shared_pointer},
        {"weak_ptr", shared_pointer},
        {"linear_congruential_engine", linear_congruential_engine},
        {"mersenne_twister_engine", mersenne_twister_engine},
        {"subtract_with_carry_engine", subtract_with_carry_engine},
        {"philox_engine", philox_engine},
        {"discard_block_engine", discard_block_engine},
        {"independent_bits_engine", independent_bits_engine},
        {"shuffle_order_engine", shuffle_order_engine}};
    for (const auto& [type_name, type] : types) {
        if (type_name == name) {
            return type;
        }
    }
    return other;
}

template <class T>
inline constexpr StandardType standard_type =
    std::is_class_v<T> ? find_standard_type(get_standard_name(type_name_of<T>))
                       : StandardType::other;

// Only the standard templates themselves match: a class derived from one may hold more.
template <class T, template <class...> class... Templates>
inline constexpr bool is_instance_of = (is_instance_of<T, Templates> || ...);
template <class T, template <class...> class Template>
inline constexpr bool is_instance_of<T, Template> = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t Length>
inline constexpr bool is_std_array<std::array<T, Length>> = true;

} // namespace cairn::stored
