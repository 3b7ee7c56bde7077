// Compares a CSV document with its table, and lists the rows to update, insert and delete.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

module cairn.cli:csv_changes;

import cairn.schema;
import :csv_document;
import :csv_formatting;
import :csv_parsing;
import :csv_records;
import :csv_table;
import :edit_transaction;

namespace cairn::cli::csv {

/// What one data row of the file does to the table.
struct RowChange {
    std::size_t line_number = 0;
    const TableRow* row = nullptr; ///< Null for an insertion.
    std::vector<const TableColumn*> columns = {};
    SqlRow values = {}; ///< One for each of `columns`, which are those that differ.
};

struct TableChanges {
    std::vector<RowChange> rows = {};               ///< One for each data row, changed or not.
    std::vector<const TableRow*> missing_rows = {}; ///< The table's rows that the file lacks.
};

/// The values of a row's key columns, as an export formats them.
using RowKey = std::vector<std::string>;

class ChangeFinder {
public:
    ChangeFinder(const TableContents& table, const Document& document)
        : table_{table}, document_{document} {
        for (const TableRow& row : table.rows) {
            rows_by_key_.emplace(get_key(row), &row);
            rows_by_order_.emplace(row.row_order, &row);
        }
    }

    /// The result points into the table. Throws an error that names the line and the column.
    TableChanges find_changes() {
        TableChanges changes;
        for (const DataRow& data : document_.rows) {
            changes.rows.push_back({data.line_number, match_by_key(data)});
        }
        for (std::size_t index = 0; index < changes.rows.size(); ++index) {
            RowChange& change = changes.rows[index];
            if (change.row == nullptr) {
                change.row = match_by_row_order(document_.rows[index]);
            }
            add_changed_cells(document_.rows[index], change);
        }
        for (const TableRow& row : table_.rows) {
            if (!matched_lines_.contains(&row)) {
                changes.missing_rows.push_back(&row);
            }
        }
        return changes;
    }

private:
    [[nodiscard]] std::optional<SqlValue> parse_cell(const DataRow& data, std::size_t field_index,
                                                     const TableColumn& column,
                                                     const SqlValue* current) const {
        try {
            return FieldParser{data.fields[field_index], column, current,
                               document_.decimal_separator}
                .parse_field();
        } catch (const Error& error) {
            throw_cell_error(data.line_number, column.name, error.what());
        }
    }

    [[nodiscard]] RowKey get_key(const TableRow& row) const {
        RowKey key;
        for (std::size_t index = 0; index < table_.key_column_count; ++index) {
            key.push_back(format_value(row.values[index], table_.columns[index], '.'));
        }
        return key;
    }

    [[nodiscard]] RowKey parse_key(const DataRow& data) const {
        TableRow row;
        for (std::size_t index = 0; index < table_.key_column_count; ++index) {
            row.values.push_back(
                *parse_cell(data, *document_.field_indexes[index], table_.columns[index], nullptr));
        }
        return get_key(row);
    }

    [[nodiscard]] std::optional<std::int64_t> parse_row_order(const DataRow& data) const {
        if (!document_.row_order_index) {
            return std::nullopt;
        }
        const std::optional<SqlValue> value = parse_cell(
            data, *document_.row_order_index, {"row_order", "", ColumnType::integer}, nullptr);
        const auto* const integer = value ? std::get_if<std::int64_t>(&*value) : nullptr;
        return integer != nullptr ? std::optional{*integer} : std::nullopt;
    }

    /// The row that has the same entity, or source and target, or is the resource.
    const TableRow* match_by_key(const DataRow& data) {
        const std::optional<std::int64_t> row_order = parse_row_order(data);
        const RowKey key = parse_key(data);
        if (std::ranges::contains(key, "")) {
            check_new_row(data, key);
            return nullptr;
        }
        if (const auto [first, is_new] = lines_by_key_.emplace(key, data.line_number); !is_new) {
            throw_duplicate_error(data, first->second);
        }
        const auto found = rows_by_key_.find(key);
        if (found == rows_by_key_.end()) {
            check_new_row(data, key);
            return nullptr;
        }
        const TableRow* const row = found->second;
        if (row_order && row_order != row->row_order && table_.kind != TableKind::resource) {
            throw_cell_error(
                data.line_number, "row_order",
                detail::format_text(
                    "{} differs from the row's current row_order {}, and an import does "
                    "not reorder rows; export again, or remove the column",
                    *row_order, row->row_order));
        }
        matched_lines_.emplace(row, data.line_number);
        return row;
    }

    /// The row of an entity that has no id yet, or of a link of which one end was edited.
    const TableRow* match_by_row_order(const DataRow& data) {
        const std::optional<std::int64_t> row_order = parse_row_order(data);
        const auto found = row_order ? rows_by_order_.find(*row_order) : rows_by_order_.end();
        if (found == rows_by_order_.end()) {
            return nullptr;
        }
        const RowKey key = parse_key(data);
        const RowKey current_key = get_key(*found->second);
        const bool is_same_row = table_.kind == TableKind::relation
                                     ? key[0] == current_key[0] || key[1] == current_key[1]
                                     : current_key == RowKey{""};
        return is_same_row && matched_lines_.emplace(found->second, data.line_number).second
                   ? found->second
                   : nullptr;
    }

    [[noreturn]] void throw_duplicate_error(const DataRow& data, std::size_t first_line) const {
        if (table_.kind == TableKind::resource) {
            throw_line_error(
                data.line_number,
                detail::format_text("a resource has one row, which is line {}", first_line));
        }
        throw_cell_error(
            data.line_number, table_.columns[0].name,
            table_.kind == TableKind::relation
                ? detail::format_text("line {} has the same link", first_line)
                : detail::format_text("line {} has the same entity; leave the cell empty to "
                                      "add an entity",
                                      first_line));
    }

    /// Throws unless a row with `key`, which matches none of the table's, can be inserted.
    void check_new_row(const DataRow& data, const RowKey& key) const {
        if (table_.kind == TableKind::relation) {
            if (std::ranges::contains(key, "")) {
                throw_cell_error(data.line_number, key[0].empty() ? "source" : "target",
                                 "the cell is empty, and a link needs an entity at both ends");
            }
            return;
        }
        if (table_.kind == TableKind::resource) {
            return;
        }
        const std::string_view id = remove_text_prefix(key[0]);
        if (table_.kind == TableKind::view) {
            throw_cell_error(
                data.line_number, "entity",
                detail::format_text("no entity {} has the component {}; to add an entity, "
                                    "import into an archetype's table",
                                    quote_field(id), stored::quote_name(table_.name)));
        }
        if (!id.empty() && !id.starts_with('-')) {
            throw_cell_error(
                data.line_number, "entity",
                detail::format_text("{} has no entity {}; leave the cell empty to add an "
                                    "entity, or export again if the game has changed the save",
                                    stored::quote_name(table_.name), id));
        }
    }

    void add_changed_cells(const DataRow& data, RowChange& change) const {
        for (std::size_t index = 0; index < table_.columns.size(); ++index) {
            const std::optional<std::size_t> field_index = document_.field_indexes[index];
            if (!field_index) {
                continue;
            }
            const TableColumn& column = table_.columns[index];
            const SqlValue* const current =
                change.row != nullptr ? &change.row->values[index] : nullptr;
            if (std::optional<SqlValue> value = parse_cell(data, *field_index, column, current)) {
                // A load takes an unknown id for that of a deleted entity, and drops the link.
                if (table_.kind == TableKind::relation && index < table_.key_column_count &&
                    !table_.entity_ids.contains(*value)) {
                    throw_cell_error(data.line_number, column.name,
                                     "the save has no entity " +
                                         quote_field(data.fields[*field_index]));
                }
                if (!column.enable_view.empty() && *value != SqlValue{0} && *value != SqlValue{1}) {
                    throw_cell_error(data.line_number, column.name,
                                     quote_field(data.fields[*field_index]) + " is not 0 or 1");
                }
                change.columns.push_back(&column);
                change.values.push_back(std::move(*value));
            }
        }
    }

    const TableContents& table_;
    const Document& document_;
    std::map<RowKey, const TableRow*> rows_by_key_;
    std::map<std::int64_t, const TableRow*> rows_by_order_;
    std::map<RowKey, std::size_t> lines_by_key_;
    std::map<const TableRow*, std::size_t> matched_lines_;
};

} // namespace cairn::cli::csv
