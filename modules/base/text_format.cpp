// Escapes text, and formats counts.
module;

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

module cairn;

namespace cairn::detail {
namespace {

struct CodePoint {
    std::uint32_t value = 0xFFFD;
    std::size_t byte_count = 1;
    bool is_valid = false;
};

// Decodes the first code point of `text`, which is not empty.
CodePoint decode_utf8(std::string_view text) noexcept {
    constexpr std::array<std::uint32_t, 5> min_value_by_size{0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(text.front());
    const auto size = static_cast<std::size_t>(std::countl_one(lead));
    if (size < 2 || size > 4 || size > text.size()) {
        return size == 0 ? CodePoint{lead, 1, true} : CodePoint{};
    }
    std::uint32_t value = lead & (0x7FU >> size);
    for (const char byte : text.substr(1, size - 1)) {
        if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80) {
            return {};
        }
        value = value << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    const bool is_scalar = value < 0xD800 || (value > 0xDFFF && value <= 0x10FFFF);
    return is_scalar && value >= min_value_by_size[size] ? CodePoint{value, size, true}
                                                         : CodePoint{};
}

bool is_control_character(std::uint32_t value) noexcept {
    return value < 0x20 || (value >= 0x7F && value < 0xA0) ||
           (value >= 0x2028 && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069);
}

} // namespace

std::string to_printable(std::string_view text, std::string_view replacement) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const auto [value, byte_count, is_valid] = decode_utf8(text);
        if (is_valid && !is_control_character(value)) {
            result += text.substr(0, byte_count);
        } else {
            result += replacement.empty() ? format_text("\\u{:04x}", value) : replacement;
        }
        text.remove_prefix(byte_count);
    }
    return result;
}

std::string group_digits(std::uint64_t number, std::string_view separator) {
    return number < 1000 ? format_text("{}", number)
                         : format_text("{}{}{:03}", group_digits(number / 1000, separator),
                                       separator, number % 1000);
}

std::string format_count(std::uint64_t count, std::string_view singular, std::string_view plural,
                         std::string_view separator) {
    return format_text("{} {}", group_digits(count, separator), count == 1 ? singular : plural);
}

} // namespace cairn::detail
