// Formats names and counts for error messages and reports.
module;

#include <cstdint>
#include <string>
#include <string_view>

export module cairn:text_format;

export namespace cairn::detail {

/// Returns `text` with each control character, line separator and bidirectional mark escaped as
/// `\uXXXX`, and each invalid UTF-8 byte as `\ufffd`, so that single-line JSON stays valid. A
/// non-empty `replacement` is written instead of each escape.
[[nodiscard]] std::string to_printable(std::string_view text, std::string_view replacement = {});

/// Returns `number` with `separator` between groups of three digits.
[[nodiscard]] std::string group_digits(std::uint64_t number, std::string_view separator = ",");

/// Returns `count` and its noun, as in "2 entities". `separator` is passed to `group_digits`.
[[nodiscard]] std::string format_count(std::uint64_t count, std::string_view singular,
                                       std::string_view plural, std::string_view separator = {});

} // namespace cairn::detail
