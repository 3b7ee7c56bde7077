// Matching a table's definition with the table in the file, which a user may have altered.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.sqlite:table_read_plan;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :ddl_builder;
import :patches;
import :table_spec;

namespace cairn::sqlite {

/// How to read one column.
struct ColumnReadPlan {
    const SqlColumn* column = nullptr;
    std::size_t group_index = 0;  ///< An index into `TableSpec::column_groups`.
    std::size_t select_index = 0; ///< Zero, the index of `row_order`, if the table lacks it.
    /// The column's kind, or `string` to disable the fast path if it is missing or nullable.
    ShapeKind fast_path_kind = ShapeKind::string;
    const ColumnPatches* patches = nullptr; ///< Null if the column has none.
    bool may_hold_negative_zero = false;    ///< Through a patch, or through its default.
    bool is_key = false; ///< It holds the row's own entity, or an end of its link.
    /// An entity with a larger id is validated once all rows are read.
    std::int64_t max_unchecked_id = std::numeric_limits<std::int64_t>::max();
};

/// How to read one table.
struct TableReadPlan {
    TableSpec spec = {};
    std::vector<ColumnReadPlan> columns = {};
    std::string select_list = {};   ///< `row_order`, then the table's columns in reverse order.
    std::size_t select_count = 1;   ///< The number of values in `select_list`.
    std::string entity_column = {}; ///< The quoted name of an archetype's `entity` column.
    bool has_row_order = false;
    bool has_rowid_order = false; ///< `row_order` is still the rowid.
    bool is_format_1 = false;     ///< Special floats are stored as words, so no number implies one.
    std::int64_t min_row_order = 0;
    std::int64_t max_row_order = 0;
    std::uint64_t max_row_count = 0; ///< The size of that range, or zero if it is unknown.
};

namespace {

/// The columns of a table in the file, by lower-case name.
using DeclaredColumnMap = std::unordered_map<std::string, DeclaredColumn>;

/// A dropped `column` loads as its default. One that was renamed or misspelled must not.
void check_missing_column(const stored::Walker& walker, const TableReadPlan& plan,
                          const SqlColumn& column, const DeclaredColumnMap& unknown_columns) {
    const std::string default_sql =
        unknown_columns.empty() ? "" : make_default_literal(walker, column);
    for (const auto& [name, unknown] : unknown_columns) {
        if (!plan.has_rowid_order ||
            (unknown.type == get_declared_type(column) && unknown.default_sql == default_sql)) {
            throw_invalid_table(plan.spec.name,
                                "lacks the column {} and has {}; rename it back, or drop it too. "
                                "After an import, check the separator and the header row",
                                quote_for_message(column.name), quote_for_message(unknown.name));
        }
    }
    if (column.default_value.empty()) {
        throw_invalid_table(plan.spec.name, "lacks the column {}, which has no default",
                            quote_for_message(column.name));
    }
}

/// An import may have padded a column's name. Re-keys such a column to the missing one it matches.
void trim_unknown_names(const TableSpec& spec, DeclaredColumnMap& declared) {
    std::unordered_map<std::string, std::string> missing_by_trimmed_name;
    NameSet expected;
    const auto expect_column = [&](std::string_view name) {
        expected.insert(name);
        if (std::string key = to_lower_ascii(name); !declared.contains(key)) {
            missing_by_trimmed_name.emplace(trim_whitespace(key), key);
        }
    };
    expect_column("row_order");
    for (const SqlColumn* column : spec.list_columns()) {
        expect_column(column->name);
    }
    std::vector<std::pair<std::string, std::string>> renames;
    for (const auto& [name, column] : declared) {
        if (const auto missing = missing_by_trimmed_name.find(std::string{trim_whitespace(name)});
            missing != missing_by_trimmed_name.end() && !expected.contains(name)) {
            renames.emplace_back(name, missing->second);
        }
    }
    for (const auto& [name, expected_name] : renames) {
        auto column = declared.extract(name);
        column.key() = expected_name;
        if (!declared.insert(std::move(column)).inserted) {
            throw_invalid_table(spec.name, "has two columns named {}",
                                quote_for_message(expected_name));
        }
    }
}

void read_row_order_range(Connection& connection, TableReadPlan& plan) {
    Statement range{connection, detail::format_text("SELECT (SELECT min(row_order) FROM main.{0}), "
                                                    "(SELECT max(row_order) FROM main.{0})",
                                                    quote_identifier(plan.spec.name))};
    range.step();
    plan.min_row_order = range.get_integer(0);
    plan.max_row_order = range.get_integer(1);
    const std::uint64_t distance = static_cast<std::uint64_t>(plan.max_row_order) -
                                   static_cast<std::uint64_t>(plan.min_row_order);
    plan.max_row_count = distance < 0xFFFF'FFFF && !is_blank(range.get_value(0)) ? distance + 1 : 0;
}

} // namespace

/// Matches the columns of `spec` by name. Throws `ErrorCode::damaged` if the table is unreadable.
TableReadPlan make_read_plan(Connection& connection, const DatabaseSchema& schema,
                             const stored::Walker& walker, TableSpec spec) {
    const SchemaObject* const table = schema.find_object(spec.name);
    if (table == nullptr) {
        throw_invalid_table(spec.name,
                            "is missing; to remove its rows, keep the table and DELETE them");
    }
    if (!table->is_ordinary_table()) {
        throw_invalid_table(spec.name,
                            "is a view or a virtual table, and must be an ordinary table");
    }
    DeclaredColumnMap declared;
    for (DeclaredColumn& column : read_declared_columns(connection, spec.name)) {
        std::string key = to_lower_ascii(column.name);
        declared.emplace(std::move(key), std::move(column));
    }
    trim_unknown_names(spec, declared);

    TableReadPlan plan{.spec = std::move(spec)};
    const auto select_column = [&](const DeclaredColumn& column) {
        if (column.is_generated) {
            throw_invalid_table(plan.spec.name, "computes the column {}, which must be stored",
                                quote_for_message(column.name));
        }
        append_list_item(plan.select_list, quote_identifier(column.name));
    };
    if (const auto row_order = declared.extract("row_order")) {
        select_column(row_order.mapped());
        plan.has_row_order = to_lower_ascii(row_order.mapped().name) == "row_order";
        plan.has_rowid_order = plan.has_row_order && row_order.mapped().is_primary_key &&
                               !has_unique_index(connection, plan.spec.name, "pk");
    } else {
        plan.select_list = "NULL";
    }
    // If the last column is selected first, SQLite parses the record header in a single pass.
    for (std::size_t group = plan.spec.column_groups.size(); group-- > 0;) {
        for (const SqlColumn& column :
             plan.spec.column_groups[group]->columns | std::views::reverse) {
            const auto found = declared.extract(to_lower_ascii(column.name));
            if (found) {
                select_column(found.mapped());
                if (column.usage == SqlColumn::Usage::entity_id) {
                    plan.entity_column = quote_identifier(found.mapped().name);
                }
            }
            connection.get_resource_limit().consume(sizeof(ColumnReadPlan));
            plan.columns.push_back(
                {&column, group, found ? plan.select_count++ : 0,
                 found && !column.is_nullable ? column.kind : ShapeKind::string});
        }
    }
    std::ranges::reverse(plan.columns);
    for (ColumnReadPlan& column_plan :
         plan.columns | std::views::take(plan.spec.key_column_count)) {
        column_plan.is_key = column_plan.column->kind == ShapeKind::entity;
    }
    for (const ColumnReadPlan& column_plan : plan.columns) {
        if (column_plan.select_index == 0) {
            connection.get_resource_limit().consume(declared.size());
            check_missing_column(walker, plan, *column_plan.column, declared);
        }
    }
    if (plan.has_rowid_order && plan.spec.may_be_large) {
        read_row_order_range(connection, plan);
    }
    return plan;
}

/// Attaches `patches` to the columns of `table`, and makes it report ids above `slot_count`.
void prepare_value_columns(TableReadPlan& table, const PatchSet& patches,
                           std::uint32_t slot_count) {
    const std::string scope = get_patch_scope(table.spec.role, table.spec.name);
    for (ColumnReadPlan& plan : table.columns) {
        const SqlColumn& column = *plan.column;
        if (const auto found = patches.find({scope, column.name});
            found != patches.end() && (is_float(column.kind) || column.is_json())) {
            plan.patches = &found->second;
        }
        plan.may_hold_negative_zero =
            plan.patches != nullptr ||
            (is_float(column.kind) && is_negative_zero(get_default_real(column)));
        if (!plan.is_key) {
            plan.max_unchecked_id = slot_count;
        }
    }
}

} // namespace cairn::sqlite
