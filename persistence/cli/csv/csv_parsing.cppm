// CSV fields as SQL values. Detects the numbers and the text that a spreadsheet has altered.
module;

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <variant>

module cairn.cli:csv_parsing;

import cairn.schema;
import :csv_formatting;
import :csv_records;
import :csv_table;
import :edit_transaction;

namespace cairn::cli::csv {

/// The number that all of `text` denotes, if any.
template <class Number>
    requires std::is_arithmetic_v<Number>
std::optional<Number> parse_number(std::string_view text) {
    Number value{};
    const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
    return result.ec == std::errc{} && result.ptr == text.data() + text.size()
               ? std::optional{value}
               : std::nullopt;
}

std::string_view remove_text_prefix(std::string_view field) {
    return field.substr(field.starts_with(text_prefix) ? 1 : 0);
}

/// A field of a numeric column, without its decoration.
class NumberField {
public:
    explicit NumberField(std::string_view field)
        : is_prefixed{trim_whitespace(field).starts_with(text_prefix)},
          text{remove_text_prefix(trim_whitespace(field))} {
        boost::replace_first(text, "\xE2\x88\x92", "-"); // U+2212 MINUS SIGN
        if (text.starts_with('+') && !text.starts_with("+-")) {
            text.erase(0, 1);
        }
        if (const std::size_t index = text.find_first_of(".,"); index != std::string::npos) {
            separator = text[index];
            text[index] = '.';
        }
        value = parse_number<double>(text);
    }

    /// Whether `separator` could also separate thousands, as in "1,234".
    [[nodiscard]] bool is_ambiguous() const {
        const std::string_view digits = get_magnitude();
        const std::size_t index = digits.find('.');
        return value && index >= 1 && index <= 3 && digits.size() == index + 4 &&
               digits[0] != '0' && digits.find_first_of("eE") == std::string_view::npos;
    }

    [[nodiscard]] std::string_view get_magnitude() const {
        return std::string_view{text}.substr(text.starts_with('-') ? 1 : 0);
    }

    bool is_prefixed; ///< It is marked as text, so no spreadsheet has rounded it.
    std::string text; ///< With `separator` replaced by a point.
    char separator = 0;
    std::optional<double> value;
};

namespace {

/// Spreadsheets store this many significant digits.
constexpr std::size_t spreadsheet_precision = 15;

std::optional<Blob> parse_blob(std::string_view field) {
    if (field.size() < 3 || !field.starts_with("x'") || !field.ends_with('\'')) {
        return std::nullopt;
    }
    try {
        return Blob{boost::algorithm::unhex(std::string{field.substr(2, field.size() - 3)})};
    } catch (const boost::algorithm::hex_decode_error&) {
        throw_input_error(quote_field(field) + " is not a blob; write pairs of hexadecimal digits");
    }
}

/// Unlike `==`, this distinguishes -0 from 0.
bool is_same_value(const SqlValue& left, const SqlValue& right) {
    const auto* const real = std::get_if<double>(&left);
    return left == right &&
           (real == nullptr || std::signbit(*real) == std::signbit(std::get<double>(right)));
}

std::string normalize_line_breaks(std::string_view text) {
    std::string result = boost::replace_all_copy(std::string{text}, "\r\n", "\n");
    std::ranges::replace(result, '\r', '\n');
    return result;
}

/// Whether `rounded` is what a spreadsheet saves for `exact`: 15 significant digits, or the 11
/// characters of Excel's General format.
bool is_rounded_value(double rounded, double exact) {
    const double magnitude = std::fabs(exact);
    const int integer_digit_count =
        static_cast<int>(detail::format_text("{:.0f}", std::trunc(magnitude)).size());
    const std::string displayed =
        magnitude >= 1e-4 && magnitude <= static_cast<double>(max_displayed_integer)
            ? detail::format_text("{:.{}f}", exact, std::max(10 - integer_digit_count, 0))
            : detail::format_text("{:.5e}", exact);
    return std::isnormal(exact) &&
           (rounded == parse_number<double>(displayed) ||
            rounded ==
                parse_number<double>(detail::format_text("{:.{}g}", exact, spreadsheet_precision)));
}

/// Whether an integer has lost its last digits to a spreadsheet, or may have.
bool is_possibly_rounded(const NumberField& number) {
    const std::string_view digits = number.get_magnitude();
    const std::size_t exponent_index = std::min(digits.find_first_of("eE"), digits.size());
    const std::size_t point_index = std::min(digits.find('.'), exponent_index);
    if (point_index == digits.size()) {
        return !number.is_prefixed && digits.size() > spreadsheet_precision &&
               digits.find_first_not_of('0', spreadsheet_precision) == std::string_view::npos;
    }
    const std::string_view exponent = digits.substr(std::min(exponent_index + 1, digits.size()));
    const std::size_t fraction_size = exponent_index - std::min(point_index + 1, exponent_index);
    return std::fabs(*number.value) >= 1e15 ||
           parse_number<std::size_t>(exponent.substr(exponent.starts_with('+') ? 1 : 0))
                   .value_or(0) > fraction_size;
}

} // namespace

/// Converts one field to the value of one cell.
class FieldParser {
public:
    /// `current` is the cell's value, or null in a new row. `decimal_separator` is 0 if the file
    /// uses both.
    FieldParser(std::string_view field, const TableColumn& column, const SqlValue* current,
                char decimal_separator)
        : field_{field}, column_{column}, current_{current}, decimal_separator_{decimal_separator} {
    }

    /// The value to write, or `nullopt` to keep the current value or, in a new row, the default.
    /// Throws an error without a location.
    [[nodiscard]] std::optional<SqlValue> parse_field() const {
        if (current_ != nullptr &&
            field_ == format_value(*current_, column_, decimal_separator_ == ',' ? ',' : '.')) {
            return std::nullopt;
        }
        const std::optional<SqlValue> value = parse_value();
        return value && current_ != nullptr && is_same_value(*value, *current_) ? std::nullopt
                                                                                : value;
    }

private:
    template <class Type>
    [[nodiscard]] const Type* get_current() const {
        return current_ != nullptr ? std::get_if<Type>(current_) : nullptr;
    }

    [[noreturn]] void throw_field_error(std::string_view reason) const {
        throw_input_error(detail::format_text("{} {}", quote_field(field_), reason));
    }

    [[nodiscard]] std::optional<SqlValue> parse_value() const {
        if ((column_.type == ColumnType::text ? field_ : trim_whitespace(field_)).empty()) {
            return parse_empty_field();
        }
        if (const std::optional<Blob> blob = parse_blob(field_)) {
            return *blob;
        }
        if (column_.type == ColumnType::text || column_.type == ColumnType::json) {
            return parse_text();
        }
        const NumberField number{field_};
        if (column_.type == ColumnType::dynamic) {
            return parse_dynamic_value(number);
        }
        return column_.type == ColumnType::real ? parse_real(number) : parse_integer(number);
    }

    [[nodiscard]] std::optional<SqlValue> parse_empty_field() const {
        if (column_.is_nullable && (current_ != nullptr || !column_.is_user_defined)) {
            return Null{};
        }
        if (column_.type == ColumnType::text && !column_.is_user_defined) {
            return std::string{};
        }
        if (current_ != nullptr) {
            throw_input_error("the cell is empty, and the field is not optional");
        }
        return std::nullopt;
    }

    [[nodiscard]] SqlValue parse_text() const {
        std::string text{remove_text_prefix(field_)};
        const auto* const current = get_current<std::string>();
        if (current == nullptr || text == *current) {
            return text;
        }
        // Tools convert the line breaks inside a field, and some consume the prefix.
        if (field_ == *current || normalize_line_breaks(text) == normalize_line_breaks(*current)) {
            return *current;
        }
        constexpr std::size_t min_truncated_size = 32'750; // Excel's limit is 32,767 characters.
        if (text.size() >= min_truncated_size && current->starts_with(text)) {
            throw_field_error("is the current text, truncated to a spreadsheet's cell size; remove "
                              "the column from the file");
        }
        const auto remove_non_ascii = [](std::string copy) {
            std::erase_if(copy, [](char byte) { return byte == '?' || (byte & 0x80) != 0; });
            return copy;
        };
        const auto count_placeholders = [](const std::string& from) {
            return std::ranges::count(from, '?');
        };
        if (count_placeholders(text) > count_placeholders(*current) &&
            text.size() < current->size() && remove_non_ascii(text) == remove_non_ascii(*current)) {
            throw_field_error("is the current text with \"?\" for its non-ASCII characters; save "
                              "the file as \"CSV UTF-8\"");
        }
        return text;
    }

    [[nodiscard]] SqlValue parse_dynamic_value(const NumberField& number) const {
        const auto* const current = get_current<std::int64_t>();
        const bool was_large_integer = current != nullptr && (*current > max_displayed_integer ||
                                                              *current < -max_displayed_integer);
        if (!number.value || !std::isfinite(*number.value) || is_same_value(*number.value, -0.0) ||
            (number.is_prefixed && !was_large_integer)) {
            return parse_text();
        }
        return was_large_integer || parse_number<std::int64_t>(number.text) ? parse_integer(number)
                                                                            : parse_real(number);
    }

    void check_separator(const NumberField& number) const {
        if (number.is_ambiguous() && number.separator != decimal_separator_) {
            throw_field_error(detail::format_text(
                "is ambiguous, because \"{}\" may separate decimals or thousands; remove it, or "
                "append a 0 to the decimals",
                number.separator));
        }
    }

    [[nodiscard]] SqlValue parse_real(const NumberField& number) const {
        if (boost::iequals(number.text, "-Zero")) {
            return std::string{"-Zero"};
        }
        if (!number.value) {
            throw_field_error("is not a number in the range of a double; write one such as 12 or "
                              "-0.5, without a unit or thousands separators");
        }
        const double value = *number.value;
        const auto* const current = get_current<double>();
        if (current != nullptr && is_same_value(value, *current)) {
            return value;
        }
        // SQLite would store these as NULL and 0. A load accepts the words.
        if (std::isnan(value)) {
            return std::string{number.text.starts_with('-') ? "-NaN" : "NaN"};
        }
        if (value == 0 && std::signbit(value)) {
            return std::string{"-Zero"};
        }
        if (current != nullptr && !number.is_prefixed && is_rounded_value(value, *current)) {
            return *current;
        }
        check_separator(number);
        return value;
    }

    [[nodiscard]] SqlValue parse_integer(const NumberField& number) const {
        if (!number.value || starts_with_letter(number.text)) {
            return parse_word();
        }
        const auto* const current = get_current<std::int64_t>();
        const std::optional<std::int64_t> value = convert_to_integer(number);
        if (current != nullptr && value == *current) {
            return *current;
        }
        if (is_possibly_rounded(number) || (value && current != nullptr && !number.is_prefixed &&
                                            is_nearest_double(*value, *current))) {
            throw_field_error("may have been rounded by a spreadsheet; write every digit, after an "
                              "apostrophe, as in '1234567890123456789");
        }
        check_separator(number);
        const bool is_unsigned = column_.type == ColumnType::unsigned_integer;
        if (!value || (is_unsigned && *number.value < 0)) {
            throw_field_error(is_unsigned ? "is not an integer from 0 to 2^64 - 1"
                                          : "is not an integer from -2^63 to 2^63 - 1");
        }
        return *value;
    }

    /// Whether `value` is what a conversion to `double` makes of `current`.
    [[nodiscard]] bool is_nearest_double(std::int64_t value, std::int64_t current) const {
        const bool is_unsigned = column_.type == ColumnType::unsigned_integer;
        const double nearest = is_unsigned
                                   ? static_cast<double>(static_cast<std::uint64_t>(current))
                                   : static_cast<double>(current);
        return convert_to_integer(NumberField{detail::format_text("{:.0f}", nearest)}) == value;
    }

    [[nodiscard]] std::optional<std::int64_t> convert_to_integer(const NumberField& number) const {
        if (const auto value = parse_number<std::uint64_t>(number.text);
            value && column_.type == ColumnType::unsigned_integer) {
            return static_cast<std::int64_t>(*value);
        }
        if (std::fabs(*number.value) < 1e15 && *number.value == std::trunc(*number.value)) {
            return static_cast<std::int64_t>(*number.value);
        }
        return parse_number<std::int64_t>(number.text);
    }

    /// The value of an enumerator's name, or of several flags as in "red|blue".
    [[nodiscard]] std::int64_t parse_enumerators(std::string_view names) const {
        const bool is_flag_set =
            std::ranges::all_of(column_.enumerators, [](const stored::Enumerator& flag) {
                return std::popcount(static_cast<std::uint64_t>(flag.value)) <= 1;
            });
        std::int64_t value = 0;
        for (const auto part : std::views::split(names, '|')) {
            const auto enumerator =
                std::ranges::find(column_.enumerators, trim_whitespace(std::string_view{part}),
                                  &stored::Enumerator::name);
            if (enumerator == column_.enumerators.end() || (names.contains('|') && !is_flag_set)) {
                std::string list;
                for (const stored::Enumerator& known : column_.enumerators) {
                    list += (list.empty() ? "" : ", ") + known.name;
                }
                throw_field_error("is not an enumerator; expected a number or one of: " + list);
            }
            value |= enumerator->value;
        }
        return value;
    }

    [[nodiscard]] SqlValue parse_word() const {
        const std::string_view word = remove_text_prefix(trim_whitespace(field_));
        if (!column_.enumerators.empty() && !word.empty()) {
            return parse_enumerators(word);
        }
        const bool is_true = boost::iequals(word, "true");
        if (column_.type == ColumnType::entity || !(is_true || boost::iequals(word, "false"))) {
            throw_field_error("is not an integer; write digits, without thousands separators");
        }
        return std::int64_t{is_true ? 1 : 0};
    }

    std::string_view field_;
    const TableColumn& column_;
    const SqlValue* current_;
    char decimal_separator_;
};

} // namespace cairn::cli::csv
