// Computes a type's name and key at compile time.
//
// The key is a hash of the name and layout, so a lookup needs no registry, and a program agrees
// with its shared libraries. There are two exceptions:
// - A type that is local to a function or a file may share its name. Its key comes from an address.
// - GCC shows or hides a template's default arguments, depending on how each file first spelled
//   the type. Its key is read from a variable, of which the linker keeps one definition.
module;

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

export module cairn:type_key;

export namespace cairn::detail {

/// Identifies a type or a list of types within a process. Never zero, and never stored in a file.
using TypeKey = std::uint64_t;

/// Returns a key that depends on every bit of `bits`.
constexpr TypeKey mix_hash(std::uint64_t bits) noexcept {
    bits *= 0x9E3779B97F4A7C15U;
    return (bits ^ bits >> 32U) | 1U;
}

template <class T>
constexpr const char* get_signature() noexcept {
    return __PRETTY_FUNCTION__;
}

/// Returns the compiler's spelling of the type in `signature`, a result of `get_signature`.
consteval std::string_view parse_type_name(const char* signature) {
    while (*signature != '=') {
        ++signature;
    }
    const std::string_view suffix{signature + 2};
    return {suffix.data(), suffix.size() - 1};
}

/// Returns the end of the "@module" at `text`, which GCC adds to a name only outside that module.
consteval const char* skip_module_name(const char* text) {
    const auto is_name_character = [](char c) {
        return c == '.' || c < 0 || (c >= '0' && c <= '9') ||
               (c >= 'A' && c <= 'z' && c != '[' && c != ']');
    };
    do {
        ++text;
    } while (is_name_character(*text) || (text[0] == ':' && text[1] != ':'));
    return text;
}

/// Returns the FNV-1a hash of `name`, without module names, seeded with `layout`.
consteval std::uint64_t hash_type(std::string_view name, std::uint64_t layout) {
    std::uint64_t hash = 0xCBF29CE484222325U ^ layout;
    const char* const end = name.data() + name.size();
    for (const char* next = name.data(); next != end; ++next) {
        if (*next == '@') {
            next = skip_module_name(next) - 1;
            continue;
        }
        hash = (hash ^ static_cast<unsigned char>(*next)) * 0x100000001B3U;
    }
    return mix_hash(hash);
}

/// Returns the hash of the name and layout of `T`. A reloaded plug-in may change either.
template <class T>
consteval std::uint64_t hash_type() {
    return hash_type(parse_type_name(get_signature<T>()),
                     std::uint64_t{!std::is_trivially_copyable_v<T>} << 63U ^ sizeof(T) << 16U ^
                         alignof(T));
}

/// Whether `name` is that of a type which is local to a function or a file.
consteval bool is_local_name(std::string_view name) {
    const char* const end = name.data() + name.size();
    for (const char* next = name.data(); next != end; ++next) {
        if (*next < '=' || *next == '{') {
            for (const char* marker : {"{anonymous", "(anonymous", "(lambda", "<lambda", "(unnamed",
                                       "<unnamed", ")::", " const::", "&::"}) {
                if (*marker == *next && std::string_view{next, end}.starts_with(marker)) {
                    return true;
                }
            }
        }
    }
    return false;
}

/// Whether the key of the type called `name` must be read from `linked_type_key`.
consteval bool has_linked_key([[maybe_unused]] std::string_view name) {
#ifndef __clang__
    for (std::size_t i = 0; i < name.size(); ++i) {
        if (name[i] == '<') {
            return true;
        }
    }
#endif
    return false;
}

template <class T>
inline TypeKey linked_type_key = hash_type<T>();

} // namespace cairn::detail
