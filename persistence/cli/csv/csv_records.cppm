// The records and fields of a CSV file (RFC 4180), split by Boost.Tokenizer.
module;

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.cli:csv_records;

import cairn.json;
import cairn.schema;

namespace cairn::cli::csv {

using stored::json::is_valid_text;
using stored::json::trim_whitespace;

/// Excel reads a file as UTF-8 only if it starts with this.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The field delimiters that an import recognizes, in order of preference.
inline constexpr std::string_view delimiters = ",;\t|";

/// One record, before it is split into fields. It points into the text of the file.
struct Record {
    std::size_t line_number = 0; ///< Of its first line, counted from 1.
    std::string_view text = {};
};

[[noreturn]] void throw_input_error(const std::string& message) {
    throw Error{ErrorCode::mismatch, message};
}

[[noreturn]] void throw_line_error(std::size_t line_number, std::string_view message) {
    throw_input_error(detail::format_text("line {}: {}", line_number, message));
}

[[noreturn]] void throw_cell_error(std::size_t line_number, std::string_view column_name,
                                   std::string_view message) {
    throw_input_error(detail::format_text("line {}, column {}: {}", line_number,
                                          stored::quote_name(column_name), message));
}

/// A field as an error message shows it: quoted, and truncated if it is long.
std::string quote_field(std::string_view field) {
    constexpr std::size_t max_size = 80;
    return stored::quote_name(field.substr(0, max_size)) + (field.size() > max_size ? "..." : "");
}

namespace {

/// Splits `text`, which has no NUL, at each of `separators` that is outside double quotes.
std::vector<std::string_view> split_outside_quotes(std::string_view text, std::string separators) {
    // The tokenizer drops quotes, so it would lose a doubled one. Follow each by an escaped copy.
    const std::string escape(1, '\0');
    const std::string escaped =
        boost::replace_all_copy(std::string{text}, "\"", '"' + escape + '"');
    using Separator = boost::escaped_list_separator<char>;
    std::vector<std::string_view> tokens;
    std::size_t offset = 0;
    for (const std::string& token :
         boost::tokenizer<Separator>{escaped, Separator{escape, std::move(separators), "\""}}) {
        tokens.push_back(text.substr(offset, token.size()));
        offset += token.size() + 1;
    }
    return tokens;
}

std::string add_quotes(const std::string& field) {
    return '"' + boost::replace_all_copy(field, "\"", "\"\"") + '"';
}

/// Counts LF, CRLF and CR as one line break each.
std::size_t count_line_breaks(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count(text, '\n')) +
           static_cast<std::size_t>(
               std::ranges::count(boost::replace_all_copy(std::string{text}, "\r\n", ""), '\r'));
}

} // namespace

/// The non-empty records of a file. Throws unless the file is UTF-8.
std::vector<Record> split_records(std::string_view text) {
    if (const std::size_t offset = text.find('\0'); offset != std::string_view::npos) {
        throw_line_error(1 + count_line_breaks(text.substr(0, offset)),
                         "the text has a NUL byte, as UTF-16 and binary files do; save the file as "
                         "\"CSV UTF-8\"");
    }
    if (text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    std::vector<Record> records;
    std::size_t line_number = 1;
    std::size_t previous_offset = 0;
    for (const std::string_view record : split_outside_quotes(text, "\r\n")) {
        if (record.empty()) {
            continue;
        }
        const auto offset = static_cast<std::size_t>(record.data() - text.data());
        line_number += count_line_breaks(text.substr(previous_offset, offset - previous_offset));
        previous_offset = offset;
        if (!is_valid_text(record)) {
            throw_line_error(line_number, "the text is not UTF-8; save the file as \"CSV UTF-8\"");
        }
        records.push_back({line_number, record});
    }
    return records;
}

/// The fields of a record, with their quotes.
std::vector<std::string_view> split_fields(const Record& record, char delimiter) {
    return split_outside_quotes(record.text, {delimiter});
}

/// The value of a field, or `nullopt` if its quotes are unbalanced or misplaced.
std::optional<std::string> unquote_field(std::string_view field) {
    if (!field.contains('"')) {
        return std::string{field};
    }
    field = trim_whitespace(field);
    const std::string value =
        boost::replace_all_copy(std::string{field.substr(1, field.size() - 2)}, "\"\"", "\"");
    return add_quotes(value) == field ? std::optional{value} : std::nullopt;
}

/// One record with its line break. A field that contains any delimiter is quoted, so that a
/// spreadsheet that assumes another delimiter cannot find a formula inside it.
std::string format_record(std::vector<std::string> fields, char delimiter) {
    for (std::string& field : fields) {
        if (field.find_first_of(delimiters) != std::string::npos ||
            field.find_first_of("\"\r\n") != std::string::npos || field.ends_with(' ')) {
            field = add_quotes(field);
        }
    }
    return boost::join(fields, std::string{delimiter}) + "\r\n";
}

} // namespace cairn::cli::csv
