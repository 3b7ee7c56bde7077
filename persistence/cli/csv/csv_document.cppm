// A CSV file matched with a table: its delimiter, its header and its data rows.
module;

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.cli:csv_document;

import cairn.schema;
import :csv_parsing;
import :csv_records;
import :csv_table;

namespace cairn::cli::csv {

struct DataRow {
    std::size_t line_number = 0;
    std::vector<std::string> fields = {};
};

struct Document {
    /// For each of `TableContents::columns`, the index of its field, unless the file lacks it.
    std::vector<std::optional<std::size_t>> field_indexes = {};
    std::optional<std::size_t> row_order_index = {};
    char decimal_separator = '.'; ///< 0 if the file uses both.
    std::vector<DataRow> rows = {};
};

std::string normalize_name_field(std::string_view field) {
    return normalize_name(remove_text_prefix(trim_whitespace(field)));
}

std::size_t count_nonempty_fields(std::span<const std::string> fields) {
    return static_cast<std::size_t>(std::ranges::count_if(
        fields, [](const std::string& field) { return !trim_whitespace(field).empty(); }));
}

/// Reads the text of a CSV file for a table. Its errors name the line.
class DocumentReader {
public:
    DocumentReader(std::string_view text, const TableContents& table)
        : records_{split_records(text)}, table_{table} {
        for (std::size_t index = 0; const TableColumn& column : table.columns) {
            column_indexes_.emplace(normalize_name(column.name), index++);
        }
    }

    Document read_document() {
        const std::size_t header_index = find_header();
        header_ = read_row(records_[header_index]);
        has_padded_delimiters_ =
            std::ranges::all_of(header_.fields | std::views::drop(1),
                                [](const std::string& name) { return name.starts_with(' '); }) &&
            header_.fields.size() > 1;
        for (const Record& record : std::span{records_}.first(header_index)) {
            check_title_row(record);
        }
        for (const Record& record : std::span{records_}.subspan(header_index + 1)) {
            if (DataRow row = read_row(record); count_nonempty_fields(row.fields) > 0) {
                check_field_count(row);
                document_.rows.push_back(std::move(row));
            }
        }
        check_source_column();
        match_header();
        detect_decimal_separator();
        return std::move(document_);
    }

private:
    [[nodiscard]] bool is_known_name(const std::string& name) const {
        return column_indexes_.contains(name) || name == "row_order" || name == source_column_name;
    }

    /// Finds the record, among the first few, and the delimiter that give the most column names.
    std::size_t find_header() {
        constexpr std::size_t max_title_row_count = 20;
        std::size_t header_index = 0;
        std::size_t max_name_count = 0;
        for (std::size_t index = 0; index < std::min(records_.size(), max_title_row_count + 1);
             ++index) {
            for (const char delimiter : delimiters) {
                std::set<std::string> names;
                for (const std::string_view field : split_fields(records_[index], delimiter)) {
                    names.insert(normalize_name_field(unquote_field(field).value_or("")));
                }
                std::erase_if(names, [&](const std::string& name) { return !is_known_name(name); });
                if (names.size() > max_name_count) {
                    max_name_count = names.size();
                    header_index = index;
                    delimiter_ = delimiter;
                }
            }
        }
        if (max_name_count == 0) {
            throw_line_error(records_.empty() ? 1 : records_[0].line_number,
                             "expected a header row with column names from: " + list_columns());
        }
        return header_index;
    }

    [[nodiscard]] std::string list_columns() const {
        std::string list = table_.kind == TableKind::view ? "" : "row_order";
        for (const TableColumn& column : table_.columns) {
            list += (list.empty() ? "" : ", ") + column.name;
        }
        return list;
    }

    [[nodiscard]] DataRow read_row(const Record& record) const {
        DataRow row{record.line_number};
        for (std::string_view field : split_fields(record, delimiter_)) {
            if (has_padded_delimiters_) {
                field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
            }
            std::optional<std::string> value = unquote_field(field);
            if (!value) {
                throw_cell_error(record.line_number, get_header_name(row.fields.size()),
                                 quote_field(field) +
                                     " has an unmatched quote; enclose the field in quotes, and "
                                     "double each quote inside it");
            }
            row.fields.push_back(std::move(*value));
        }
        return row;
    }

    /// The name of the column with this index, or its number if it has no name.
    [[nodiscard]] std::string get_header_name(std::size_t index) const {
        const std::string_view name =
            index < header_.fields.size() ? trim_whitespace(header_.fields[index]) : "";
        return name.empty() ? std::to_string(index + 1) : std::string{name};
    }

    /// Sorting a spreadsheet can move the header below data rows, which must not be skipped as
    /// titles.
    void check_title_row(const Record& record) const {
        const DataRow row = read_row(record);
        if (row.fields.size() == header_.fields.size() && count_nonempty_fields(row.fields) > 1 &&
            std::ranges::any_of(row.fields, [](const std::string& field) {
                return NumberField{field}.value.has_value();
            })) {
            throw_line_error(
                row.line_number,
                detail::format_text("a data row is above the header in line {}; move it below "
                                    "the header, or delete it",
                                    header_.line_number));
        }
    }

    void check_field_count(const DataRow& row) const {
        if (row.fields.size() != header_.fields.size()) {
            throw_line_error(
                row.line_number,
                detail::format_text("the row's field count is {}, and the header's is {}; quote "
                                    "each field that contains \"{}\"",
                                    row.fields.size(), header_.fields.size(), delimiter_));
        }
    }

    void check_source_column() const {
        const auto index = static_cast<std::size_t>(
            std::ranges::find(header_.fields, source_column_name, normalize_name_field) -
            header_.fields.begin());
        if (index == header_.fields.size()) {
            return;
        }
        const std::string expected = normalize_name(table_.name);
        for (const DataRow& row : document_.rows) {
            if (const std::string source = normalize_name_field(row.fields[index]);
                !source.empty() && source != expected) {
                throw_cell_error(row.line_number, source_column_name,
                                 detail::format_text("the row was exported from {}, not from {}",
                                                     quote_field(row.fields[index]),
                                                     stored::quote_name(table_.name)));
            }
        }
    }

    void match_header() {
        document_.field_indexes.resize(table_.columns.size());
        std::set<std::string> names;
        for (std::size_t index = 0; index < header_.fields.size(); ++index) {
            const std::string name = normalize_name_field(header_.fields[index]);
            if (name.starts_with('#') && !is_known_name(name)) {
                continue;
            }
            if (name.empty()) {
                check_unnamed_column(index);
            } else if (!is_known_name(name) ||
                       (name == "row_order" && table_.kind == TableKind::view)) {
                throw_cell_error(
                    header_.line_number, get_header_name(index),
                    detail::format_text("{} has no such column; start its name with # to "
                                        "ignore it, or use one of: {}",
                                        stored::quote_name(table_.name), list_columns()));
            } else if (!names.insert(name).second) {
                throw_cell_error(header_.line_number, get_header_name(index),
                                 "the header has this column twice");
            } else if (name == "row_order") {
                document_.row_order_index = index;
            } else if (column_indexes_.contains(name)) {
                document_.field_indexes[column_indexes_.at(name)] = index;
            }
        }
        for (std::size_t index = 0; index < table_.key_column_count; ++index) {
            if (!document_.field_indexes[index]) {
                throw_cell_error(header_.line_number, table_.columns[index].name,
                                 "the header lacks this column, which identifies the rows");
            }
        }
    }

    void check_unnamed_column(std::size_t index) const {
        for (const DataRow& row : document_.rows) {
            if (!trim_whitespace(row.fields[index]).empty()) {
                throw_cell_error(row.line_number, get_header_name(index),
                                 quote_field(row.fields[index]) + " is in a column without a name");
            }
        }
    }

    /// Takes the separator of the unambiguous numbers, or else the one usual with the delimiter.
    void detect_decimal_separator() {
        std::set<char> separators;
        for (std::size_t index = 0; index < table_.columns.size(); ++index) {
            const std::optional<std::size_t> field_index = document_.field_indexes[index];
            if (!field_index || table_.columns[index].type != ColumnType::real) {
                continue;
            }
            for (const DataRow& row : document_.rows) {
                const NumberField number{row.fields[*field_index]};
                // A prefixed number is text to a spreadsheet, which does not localize it.
                if (number.value && number.separator != 0 && !number.is_prefixed &&
                    !number.is_ambiguous()) {
                    separators.insert(number.separator);
                }
            }
        }
        if (separators.empty()) {
            separators.insert(delimiter_ == ';' ? ',' : '.');
        }
        document_.decimal_separator = separators.size() == 1 ? *separators.begin() : '\0';
    }

    std::vector<Record> records_;
    const TableContents& table_;
    std::map<std::string, std::size_t> column_indexes_;
    char delimiter_ = ',';
    bool has_padded_delimiters_ = false; // The header has a space after each delimiter.
    DataRow header_;
    Document document_;
};

} // namespace cairn::cli::csv
