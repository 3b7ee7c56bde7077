// Maps between enum values and their names.
module;

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

module cairn.schema;

namespace cairn::stored {

std::int64_t read_enum_value(ShapeKind kind, const std::byte* bytes) noexcept {
    const std::size_t size = get_scalar_size(kind);
    std::int64_t value = 0;
    std::memcpy(&value, bytes, size);
    const bool is_signed = kind >= ShapeKind::int8 && kind <= ShapeKind::int64;
    const std::size_t shift = is_signed ? 64 - 8 * size : 0;
    return value << shift >> shift;
}

bool is_single_bit(std::int64_t value) noexcept {
    return std::has_single_bit(static_cast<std::uint64_t>(value)) ||
           value == std::numeric_limits<std::int8_t>::min() ||
           value == std::numeric_limits<std::int16_t>::min() ||
           value == std::numeric_limits<std::int32_t>::min();
}

bool is_flag_set(Enumerators enumerators) noexcept {
    std::int64_t single_bits = 0;
    std::int64_t all_bits = 0;
    std::ptrdiff_t single_bit_excess = 0;
    for (const Enumerator& enumerator : enumerators) {
        all_bits |= enumerator.value;
        if (is_single_bit(enumerator.value)) {
            single_bits |= enumerator.value;
            ++single_bit_excess;
        } else if (enumerator.value != 0) {
            --single_bit_excess;
        }
    }
    const auto has_gap = [](std::int64_t low, std::int64_t high) {
        return low != high && low + 1 != high;
    };
    return single_bit_excess > 0 && all_bits == single_bits &&
           std::ranges::adjacent_find(enumerators, has_gap, &Enumerator::value) !=
               enumerators.end();
}

Enumerators find_enumerators(Enumerators enumerators, std::int64_t value) {
    return std::ranges::equal_range(enumerators, value, {}, &Enumerator::value);
}

const Enumerator* find_enumerator(Enumerators enumerators, std::string_view name) {
    const auto found = std::ranges::find(enumerators, name, &Enumerator::name);
    return found != enumerators.end() ? &*found : nullptr;
}

FlagUnion split_flags(Enumerators enumerators, std::int64_t value) {
    FlagUnion flags{.unnamed_bits = value};
    for (const Enumerator& enumerator : enumerators) {
        if (is_single_bit(enumerator.value) &&
            (flags.unnamed_bits & enumerator.value) == enumerator.value) {
            flags.names.emplace_back(enumerator.name);
            flags.unnamed_bits &= ~enumerator.value;
        }
    }
    if (flags.unnamed_bits != 0 && !is_flag_set(enumerators)) {
        return {.unnamed_bits = value};
    }
    return flags;
}

std::optional<std::string> format_enum_value(Enumerators enumerators, std::int64_t value) {
    if (const Enumerators named = find_enumerators(enumerators, value); !named.empty()) {
        return named.front().name;
    }
    const FlagUnion flags = split_flags(enumerators, value);
    if (flags.names.empty()) {
        return std::nullopt;
    }
    std::string text;
    for (const std::string_view name : flags.names) {
        text.append(text.empty() ? "" : "|").append(name);
    }
    return flags.unnamed_bits != 0 ? detail::format_text("{}|{}", text, flags.unnamed_bits) : text;
}

std::vector<std::string_view> split_enum_names(std::string_view text, std::int64_t& unnamed_bits) {
    std::vector<std::string_view> names;
    for (const auto part : text | std::views::split('|')) {
        std::string_view name{part};
        name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
        name = name.substr(0, name.find_last_not_of(' ') + 1);
        std::int64_t number = 0;
        const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
        if (error == std::errc{} && end == name.data() + name.size()) {
            unnamed_bits |= number;
        } else {
            names.push_back(name);
        }
    }
    return names;
}

std::optional<std::int64_t> parse_enum_value(Enumerators enumerators, std::string_view text) {
    std::int64_t value = 0;
    const std::vector<std::string_view> names = split_enum_names(text, value);
    const bool is_union = text.contains('|');
    for (const std::string_view name : names) {
        const Enumerator* enumerator = find_enumerator(enumerators, name);
        if (enumerator == nullptr ||
            (is_union && !is_single_bit(enumerator->value) && !is_flag_set(enumerators))) {
            return std::nullopt;
        }
        value |= enumerator->value;
    }
    return names.empty() ? std::nullopt : std::optional{value};
}

} // namespace cairn::stored
