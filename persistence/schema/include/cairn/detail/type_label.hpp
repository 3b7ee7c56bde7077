// Labels the alternatives of a variant, so that a load can match them after they were reordered.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace cairn::bridge {

/// Returns the name of the type in `signature`, without its scope, module or template arguments.
/// That part is the same on every compiler. It is empty for an unnamed type.
inline std::string_view find_unqualified_name(std::string_view signature) noexcept {
    std::string_view name = signature.substr(0, signature.size() - 1);
    int depth = 0;
    while (!name.empty() && (depth > 0 || name.back() == '>')) {
        depth += name.back() == '>' ? 1 : name.back() == '<' ? -1 : 0;
        name.remove_suffix(1);
    }
    if (const std::size_t module = name.rfind('@');
        module != name.npos && name.find("::", module) == name.npos) {
        name = name.substr(0, module);
    }
    return name.substr(name.find_last_of(": )") + 1);
}

template <class T>
constexpr const char* get_signature() noexcept {
    return __PRETTY_FUNCTION__;
}

template <class T>
std::string get_type_label();

template <class T>
std::string get_argument_labels(std::type_identity<T>) {
    return {};
}

template <template <class...> class Template, class... Arguments>
std::string get_argument_labels(std::type_identity<Template<Arguments...>>) {
    std::string labels{"<"};
    ((labels.append(labels.size() > 1 ? "," : "").append(get_type_label<Arguments>())), ...);
    return labels.append(">");
}

/// Returns a label such as "Walk", "i32" or "optional<f32>", of at most 200 bytes.
template <class T>
std::string get_type_label() {
    if constexpr (!std::is_same_v<T, std::remove_cv_t<T>>) {
        return get_type_label<std::remove_cv_t<T>>();
    } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool> &&
                         !std::is_same_v<T, char> && !std::is_same_v<T, wchar_t>) {
        const char* prefix = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
        return std::string{prefix}.append(std::to_string(8 * sizeof(T)));
    } else if constexpr (std::is_same_v<T, std::string>) {
        return "string";
    } else {
        return std::string{find_unqualified_name(get_signature<T>())}
            .append(get_argument_labels(std::type_identity<T>{}))
            .substr(0, 200);
    }
}

} // namespace cairn::bridge
