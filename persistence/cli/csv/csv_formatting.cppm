// SQL values as CSV fields that a spreadsheet neither evaluates nor converts.
module;

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <variant>

module cairn.cli:csv_formatting;

import cairn.schema;
import :csv_records;
import :csv_table;
import :edit_transaction;

namespace cairn::cli::csv {

/// Makes a spreadsheet treat a field as text. An import removes it.
inline constexpr char text_prefix = '\'';

/// Excel displays, and therefore saves, larger integers in scientific notation.
inline constexpr std::int64_t max_displayed_integer = 99'999'999'999;

/// Whether `text` starts with a letter. The lead byte 0xEF does not count, because it includes
/// the full-width forms of `=`, `+`, `-` and `@`.
bool starts_with_letter(std::string_view text) {
    const auto first = static_cast<unsigned char>(text.empty() ? '\0' : text.front());
    return (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z') ||
           (first >= 0x80 && first != 0xEF);
}

namespace {

/// Whether a spreadsheet could take `text` for a formula, a number, a date or a boolean, or an
/// import for a blob. Dates start with a letter too ("March 1"), in any language.
bool needs_text_prefix(std::string_view text) {
    if (text.starts_with('[') || text.starts_with('{')) {
        return false;
    }
    constexpr auto booleans = std::to_array<std::string_view>(
        {"true", "false", "wahr", "falsch", "vrai", "faux", "verdadero", "vero", "falso"});
    return !starts_with_letter(text) || text.starts_with("x'") ||
           (text.find_first_of("0123456789") != std::string_view::npos && !text.contains('_')) ||
           std::ranges::contains(booleans, normalize_name(text));
}

std::string format_text(const std::string& text) {
    return needs_text_prefix(text) ? text_prefix + text : text;
}

std::string format_blob(const std::string& bytes) {
    return "x'" + boost::algorithm::hex(bytes) + '\'';
}

std::string format_integer(std::int64_t value, ColumnType type) {
    const bool is_unsigned = type == ColumnType::unsigned_integer;
    const std::string digits =
        is_unsigned ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
    const std::int64_t min_displayed = is_unsigned ? 0 : -max_displayed_integer;
    return value >= min_displayed && value <= max_displayed_integer ? digits : text_prefix + digits;
}

std::string format_real(double value, char decimal_separator) {
    std::string text = detail::format_text("{}", value);
    std::ranges::replace(text, '.', decimal_separator);
    // Spreadsheets have no negative zero or subnormals, and Excel rejects 1e308 and above.
    const bool is_supported =
        value == 0 ? !std::signbit(value) : std::isnormal(value) && std::fabs(value) < 1e307;
    // They keep scientific notation as the cell's format, and then save only three digits.
    const bool loses_digits =
        text.contains('e') &&
        detail::format_text("{}", std::fabs(value)).find('e') > std::strlen("1.23");
    return is_supported && !loses_digits ? text : text_prefix + text;
}

} // namespace

/// The field for the name of a column or a table.
std::string format_name(std::string_view name) {
    return starts_with_letter(name) ? std::string{name} : text_prefix + std::string{name};
}

/// The field for a cell of `column`.
std::string format_value(const SqlValue& value, const TableColumn& column, char decimal_separator) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
        const auto enumerator =
            std::ranges::find(column.enumerators, *integer, &stored::Enumerator::value);
        return enumerator != column.enumerators.end() ? format_text(enumerator->name)
                                                      : format_integer(*integer, column.type);
    }
    if (const auto* real = std::get_if<double>(&value)) {
        return format_real(*real, decimal_separator);
    }
    if (const auto* blob = std::get_if<Blob>(&value)) {
        return format_blob(blob->bytes);
    }
    const std::string text = get_text(value);
    if (value == SqlValue{} || (text.empty() && !column.is_nullable)) {
        return {};
    }
    return is_valid_text(text) ? format_text(text) : format_blob(text);
}

} // namespace cairn::cli::csv
