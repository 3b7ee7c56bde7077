// The enable bits of components, as CSV columns. They are read and written through the components'
// views, because an archetype's table has no column for them.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

module cairn.cli:csv_enable_bits;

import cairn.schema;
import cairn.sqlite.driver;
import :csv_table;
import :edit_transaction;

namespace cairn::cli::csv {
namespace {

/// Returns the column for the enable bit of `type_name`, unless the file's view of it has none.
std::optional<TableColumn> find_enable_column(EditTransaction& transaction,
                                              const std::string& type_name) {
    const std::vector<SqlRow> views = transaction.execute_sql(
        "SELECT name FROM main.cairn_objects AS o WHERE role = 'view' AND CAST(subject AS TEXT) = "
        "? AND EXISTS (SELECT 1 FROM main.sqlite_schema WHERE name = 'cairn_through_' || o.name || "
        "'_enabled')",
        std::array{SqlValue{type_name}});
    if (views.empty()) {
        return std::nullopt;
    }
    const std::string view = get_text(views[0][0]);
    const std::vector<sqlite::DeclaredColumn> columns =
        sqlite::read_declared_columns(transaction.connection, view);
    if (columns.empty()) {
        return std::nullopt;
    }
    return TableColumn{.name = columns.back().name,
                       .sql_name = columns.back().name,
                       .type = ColumnType::integer,
                       .enable_view = view};
}

/// Returns the `row_order` of each disabled row of `table` in `column`, by the name of its table.
std::map<std::string, std::set<std::int64_t>> read_disabled_rows(EditTransaction& transaction,
                                                                 const TableContents& table,
                                                                 const TableColumn& column) {
    std::string sql = detail::format_text("SELECT cairn_table, CAST(cairn_row AS INTEGER) FROM {} "
                                          "WHERE cairn_row NOT NULL AND NOT {}",
                                          sqlite::qualify_name(column.enable_view),
                                          sqlite::quote_identifier(column.sql_name));
    if (table.kind == TableKind::archetype) {
        sql += " AND cairn_table = " + sqlite::quote_string(table.name);
    }
    std::map<std::string, std::set<std::int64_t>> rows;
    for (const SqlRow& row : transaction.execute_sql(sql)) {
        if (const auto* row_order = std::get_if<std::int64_t>(&row[1])) {
            rows[get_text(row[0])].insert(*row_order);
        }
    }
    return rows;
}

} // namespace

/// Appends a column to `table` for the enable bit of each of its components.
void read_enable_bits(EditTransaction& transaction, TableContents& table) {
    if (table.kind != TableKind::archetype && table.kind != TableKind::view) {
        return;
    }
    sqlite::NameSet names;
    for (const TableColumn& column : table.columns) {
        names.insert(column.name);
    }
    for (const std::string& type_name : table.type_names) {
        std::optional<TableColumn> column = find_enable_column(transaction, type_name);
        if (!column) {
            continue;
        }
        if (table.kind == TableKind::archetype) {
            column->name = names.allocate_name(type_name + '_' + column->name);
        }
        auto disabled_rows = read_disabled_rows(transaction, table, *column);
        for (TableRow& row : table.rows) {
            const bool is_disabled =
                disabled_rows[table.sql_tables[row.sql_table_index]].contains(row.row_order);
            row.values.emplace_back(std::int64_t{is_disabled ? 0 : 1});
        }
        table.columns.push_back(*std::move(column));
    }
}

/// Removes the enable columns of `table` in which no row is disabled.
void remove_unused_enable_columns(TableContents& table) {
    for (std::size_t index = table.columns.size(); index-- > 0;) {
        if (table.columns[index].enable_view.empty() ||
            std::ranges::any_of(table.rows, [&](const TableRow& row) {
                return row.values[index] == SqlValue{0};
            })) {
            continue;
        }
        const auto offset = static_cast<std::ptrdiff_t>(index);
        table.columns.erase(table.columns.begin() + offset);
        for (TableRow& row : table.rows) {
            row.values.erase(row.values.begin() + offset);
        }
    }
}

/// A cell of an enable column that an import changes.
struct EnableChange {
    const TableColumn* column = nullptr;
    std::string sql_table = {};
    std::int64_t row_order = 0;
    bool is_enabled = true;
};

/// Applies `changes`. A bit is stored under an entity's id, so a row without one gets a
/// placeholder.
void write_enable_bits(EditTransaction& transaction, const std::vector<EnableChange>& changes) {
    std::optional<std::int64_t> placeholder;
    for (const auto& [column, sql_table, row_order, is_enabled] : changes) {
        const std::string table = sqlite::qualify_name(sql_table);
        const std::string condition =
            detail::format_text("row_order = {} AND entity IS NULL", row_order);
        if (!transaction
                 .execute_sql(detail::format_text("SELECT 1 FROM {} WHERE {}", table, condition))
                 .empty()) {
            if (!placeholder) {
                // Far from the small placeholders that a user types, and below all that are in use.
                placeholder = std::get<std::int64_t>(
                    transaction.execute_sql("SELECT max(-1 << 62, min(-1000000, "
                                            "coalesce(min(CAST(entity AS INTEGER)), 0))) "
                                            "FROM main.cairn_entities")[0][0]);
            }
            transaction.execute_sql(detail::format_text(
                "UPDATE OR ABORT {} SET entity = {} WHERE {}", table, --*placeholder, condition));
        }
        transaction.execute_sql(detail::format_text(
            "UPDATE {} SET {} = {} WHERE cairn_table = {} AND cairn_row = {}",
            sqlite::qualify_name(column->enable_view), sqlite::quote_identifier(column->sql_name),
            is_enabled ? 1 : 0, sqlite::quote_string(sql_table), row_order));
    }
}

} // namespace cairn::cli::csv
