// Generates the DDL of a `TableSpec`, of the views that select one component or every entity from
// all archetype tables, and of the triggers that make those views writable.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

module cairn.sqlite:ddl_builder;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :disabled_table;
import :patches;
import :table_spec;

namespace cairn::sqlite {

std::string_view get_declared_type(const SqlColumn& column) {
    if (column.usage == SqlColumn::Usage::blob) {
        return "BLOB";
    }
    if (is_float(column.kind)) {
        return "REAL";
    }
    return column.kind < ShapeKind::string ? "INTEGER" : "TEXT";
}

/// Returns the default value of `column` as an SQL literal, or an empty string for NULL.
std::string make_default_literal(const stored::Walker& walker, const SqlColumn& column) {
    if (column.default_value.empty() || column.uses_null_for_default()) {
        return {};
    }
    ByteReader reader{column.default_value};
    JsonOutput json;
    const ScalarValue exact = read_column_value(walker, column, reader, json);
    const ScalarValue value =
        exact.type == ScalarValue::Type::real ? get_nearest_cell(exact.real) : exact;
    std::string literal;
    switch (value.type) {
    case ScalarValue::Type::integer:
        return std::to_string(value.integer);
    case ScalarValue::Type::real:
        literal = stored::json::format_real(value.real);
        return literal.ends_with(".0") && literal.size() < 16
                   ? literal.substr(0, literal.size() - 2)
                   : literal;
    case ScalarValue::Type::text:
        return quote_string(value.get_text());
    case ScalarValue::Type::blob:
        stored::json::write_hex(value.get_text(), literal);
        return detail::format_text("x'{}'", literal);
    default:
        return literal;
    }
}

/// Returns the text with which the DDL of every table called `table_name` starts.
std::string make_table_ddl_prefix(std::string_view table_name) {
    return detail::format_text("CREATE TABLE {} (\n  row_order INTEGER PRIMARY KEY",
                               quote_identifier(table_name));
}

/// The table has no constraints, so that a load reports an invalid edit, with its row and column.
std::string make_table_ddl(const stored::Walker& walker, const TableSpec& table) {
    std::string sql = make_table_ddl_prefix(table.name);
    for (const SqlColumn* column : table.list_columns()) {
        sql += ",\n  " + quote_identifier(column->name) + ' ';
        sql += get_declared_type(*column);
        if (const std::string literal = make_default_literal(walker, *column); !literal.empty()) {
            sql += " DEFAULT " + literal;
        }
    }
    return sql + "\n)";
}

/// Whether `sql` equals `ddl`, apart from columns that `ALTER TABLE ADD COLUMN` appended.
bool is_extension_of(std::string_view sql, std::string_view ddl) {
    ddl.remove_suffix(1);
    return sql.starts_with(ddl) && sql.size() > ddl.size() &&
           (sql[ddl.size()] == ',' || sql.substr(ddl.size()) == ")");
}

inline constexpr std::string_view entities_view_name = "cairn_entities";

/// Archetype tables in ascending order of name.
using SortedTables = std::span<const TableSpec* const>;

struct ViewDdl {
    std::string name;
    std::string sql;
    std::vector<std::string> triggers = {};
};

/// The inputs that all component views of one save share.
struct ViewContext {
    const stored::Walker& walker;
    std::string_view enumerator_table_name;
    const PatchTable& patch_table;
    const ColumnSet& masked_columns; ///< The columns that have a patch trigger in any table.
};

namespace {

/// Joins `selects` with UNION ALL, in nested groups that stay below SQLite's limit of 500 terms.
std::string make_union_sql(const std::vector<std::string>& selects) {
    constexpr std::size_t max_term_count = 250;
    std::vector<std::string> groups((selects.size() + max_term_count - 1) / max_term_count);
    for (std::size_t index = 0; index < selects.size(); ++index) {
        append_list_item(groups[index / max_term_count], selects[index], "\nUNION ALL ");
    }
    if (groups.size() == 1) {
        return std::move(groups[0]);
    }
    for (std::string& group : groups) {
        group.insert(0, "SELECT * FROM (") += ')';
    }
    return make_union_sql(groups);
}

std::string make_empty_select(std::size_t column_count) {
    std::string nulls;
    for (; column_count > 0; --column_count) {
        append_list_item(nulls, "NULL");
    }
    return "SELECT " + nulls + " WHERE 0";
}

/// The expression lists of a view's SELECT. Each item starts with a comma.
struct SelectLists {
    std::string columns = {};
    std::string defaults = {}; ///< Selected after a table's columns, whose names take precedence.
    std::string computed = {}; ///< Evaluated once, on the union of all tables.
};

/// Returns a view of `entity`, `lists.columns`, the table name, `row_order` and `lists.computed`.
ViewDdl make_union_view(std::string_view name, const std::vector<std::string>& column_names,
                        const SelectLists& lists, SortedTables tables) {
    std::string column_list;
    for (const std::string& column_name : column_names) {
        append_list_item(column_list, quote_identifier(column_name));
    }
    std::vector<std::string> selects;
    selects.reserve(tables.size());
    for (const TableSpec* table : tables) {
        std::string source = quote_identifier(table->name);
        if (!lists.defaults.empty()) {
            source = detail::format_text("(SELECT *{} FROM {})", lists.defaults, source);
        }
        selects.push_back(detail::format_text("SELECT entity{}, {}, row_order FROM {} AS t",
                                              lists.columns, quote_string(table->name), source));
    }
    std::string query =
        selects.empty() ? make_empty_select(column_names.size()) : make_union_sql(selects);
    if (!selects.empty() && !lists.computed.empty()) {
        query = detail::format_text("SELECT *{} FROM (\n{})", lists.computed, query);
    }
    return {std::string{name}, detail::format_text("CREATE VIEW {} ({}) AS\n{}",
                                                   quote_identifier(name), column_list, query)};
}

/// On `event`, runs `command` TABLE `set_clause` on the table row that underlies the view's row.
struct TriggerSpec {
    std::string event;
    std::string command;
    std::string set_clause;
    std::string table_column;  ///< The view column that holds the table name.
    std::string row_column;    ///< The view column that holds `row_order`.
    std::string prologue = {}; ///< Statements that run before the command.
    std::string epilogue = {};
};

/// Returns the start of a CREATE TRIGGER statement of `view`, whose name ends with `suffix`.
std::string make_trigger_header(const ViewDdl& view, std::string_view event,
                                std::string_view suffix) {
    return detail::format_text(
        "CREATE TRIGGER {} INSTEAD OF {} ON {}",
        quote_identifier(detail::format_text("{}{}_{}", trigger_prefix, view.name, suffix)), event,
        quote_identifier(view.name));
}

/// As above, for the next of its numbered triggers.
std::string make_trigger_header(const ViewDdl& view, std::string_view event) {
    return make_trigger_header(view, event, std::to_string(view.triggers.size() + 1));
}

/// A trigger finds its row by primary key. Each covers a group of tables, so that a row costs one
/// comparison per trigger instead of one per table.
void add_triggers(ViewDdl& view, const TriggerSpec& spec, SortedTables tables) {
    std::size_t group_size = 16;
    while (group_size * group_size < tables.size()) {
        group_size *= 2;
    }
    do {
        const SortedTables group = tables.first(std::min(group_size, tables.size()));
        std::string sql = make_trigger_header(view, spec.event);
        if (group.size() < tables.size() || !view.triggers.empty()) {
            sql += detail::format_text("\nWHEN OLD.{} BETWEEN {} AND {}", spec.table_column,
                                       quote_string(group.front()->name),
                                       quote_string(group.back()->name));
        }
        sql += (group.empty() ? " BEGIN SELECT 0;\n" : " BEGIN\n") + spec.prologue;
        for (const TableSpec* table : group) {
            sql +=
                detail::format_text("{} {}{} WHERE OLD.{} = {} AND row_order = OLD.{};\n",
                                    spec.command, quote_identifier(table->name), spec.set_clause,
                                    spec.table_column, quote_string(table->name), spec.row_column);
        }
        view.triggers.push_back(sql + spec.epilogue + "END");
        tables = tables.subspan(group.size());
    } while (!tables.empty());
}

std::string quote_enum_name(std::string_view prefix, const std::string& name) {
    return quote_string(detail::format_text(
        "{}{}", prefix, stored::json::is_valid_text(name) ? name : sanitize_name(name)));
}

/// Returns the `WHEN` clause that names `column` as a union of flags, if the enum has any.
std::string make_flags_clause(stored::Enumerators enumerators, const std::string& column) {
    std::int64_t named_bits = 0;
    std::string terms;
    for (const auto& [name, value] : enumerators) {
        if (stored::is_single_bit(value) && (named_bits & value) == 0) {
            named_bits |= value;
            append_list_item(terms,
                             detail::format_text("CASE {} & {} WHEN {} THEN {} ELSE '' END", column,
                                                 value, value, quote_enum_name("|", name)),
                             " || ");
        }
    }
    if (terms.empty()) {
        return {};
    }
    const std::string unnamed_bits = detail::format_text("({} & {})", column, ~named_bits);
    return detail::format_text(
        " WHEN {} & {} <> 0{} THEN substr({} || coalesce('|' || nullif({}, 0), ''), 2)", column,
        named_bits, stored::is_flag_set(enumerators) ? "" : " AND " + unnamed_bits + " = 0", terms,
        unnamed_bits);
}

/// Returns an SQL expression for what `stored::format_enum_value` gives for the value of `column`,
/// or NULL. A name that a user typed into the cell is returned unchanged.
std::string make_enum_name_sql(stored::Enumerators enumerators, const std::string& column) {
    std::string cases;
    std::optional<std::int64_t> previous;
    for (const auto& [name, value] : enumerators) {
        if (previous != value) {
            cases += detail::format_text(" WHEN {} THEN {}", value, quote_enum_name("", name));
        }
        previous = value;
    }
    return detail::format_text(
        "CASE {0}{1} ELSE CASE WHEN typeof({0}) = 'text' THEN {0}{2} END END", column, cases,
        make_flags_clause(enumerators, column));
}

/// Returns an SQL expression that converts `input` to a number if it is an enumerator of `shape`,
/// or a union of its flags. Any other value is unchanged, for the load to parse or report.
std::string make_enum_value_sql(std::string_view enumerator_table, ShapeId shape,
                                const std::string& input) {
    return detail::format_text(
        "(SELECT coalesce((SELECT CASE sum(length(name) + 1) WHEN length(input) + 1 THEN "
        "sum(DISTINCT value) END FROM {} WHERE shape = {} AND (name = input OR (value & (value - "
        "1) = 0 AND instr('|' || input || '|', '|' || name || '|')))), input) FROM (SELECT {} AS "
        "input))",
        quote_identifier(enumerator_table), shape, input);
}

} // namespace

/// Returns the view `name` of the component whose columns are `group`. It accepts UPDATE, and
/// `tables` are the archetypes that have the component.
ViewDdl make_component_view(const ViewContext& context, std::string_view name,
                            const ColumnGroup& group, SortedTables tables) {
    constexpr std::size_t max_column_count = 2000;
    constexpr std::size_t user_column_margin = 100;
    // SQLite rejects DROP COLUMN on a table unless its views then select the column's default.
    const bool selects_defaults = std::ranges::all_of(tables, [&](const TableSpec* table) {
        return table->count_columns() + group.columns.size() + user_column_margin <
               max_column_count;
    });

    std::vector<std::string> column_names{"entity"};
    NameSet used_names;
    for (const SqlColumn& column : group.columns) {
        column_names.push_back(column.view_name);
        used_names.insert(column.view_name);
    }
    column_names.insert(column_names.end(), {"cairn_table", "cairn_row"});

    SelectLists lists;
    // The event lists the writable columns, so SQLite rejects an UPDATE of only `cairn_row`.
    TriggerSpec update{"UPDATE OF entity", "UPDATE", " SET entity = NEW.entity", "cairn_table",
                       "cairn_row"};
    for (const SqlColumn& column : group.columns) {
        const std::string table_column = quote_identifier(column.name);
        // SQLite would parse an unqualified name that matches no column as a string.
        lists.columns += ", t." + table_column;
        if (selects_defaults) {
            const std::string literal = make_default_literal(context.walker, column);
            lists.defaults +=
                detail::format_text(", {} AS {}", literal.empty() ? "NULL" : literal, table_column);
        }
        append_list_item(update.event, quote_identifier(column.view_name));
        std::string new_value = "NEW." + quote_identifier(column.view_name);
        // An enum gets a second column, with its enumerator's name.
        if (const auto& enumerators = context.walker.get_shape(column.shape).enumerators;
            !enumerators.empty() && column_names.size() + 1 < max_column_count) {
            const std::string name_column = quote_identifier(
                column_names.emplace_back(used_names.allocate_name(column.view_name + "_name")));
            lists.computed += ", " + make_enum_name_sql(enumerators, table_column);
            append_list_item(update.event, name_column);
            new_value = make_enum_value_sql(
                context.enumerator_table_name, column.shape,
                detail::format_text("CASE WHEN NEW.{0} IS OLD.{0} THEN {1} ELSE NEW.{0} END",
                                    name_column, new_value));
        }
        update.set_clause += detail::format_text(", {} = {}", table_column, new_value);
        if (context.masked_columns.contains(&column)) {
            std::tie(update.prologue, update.epilogue) =
                context.patch_table.make_guard_statements();
        }
    }

    // It is last, so that the positions of the other columns do not depend on it.
    const std::string enabled_column =
        column_names.emplace_back(allocate_enabled_column(used_names));
    lists.computed += ", " + make_enabled_sql(name);

    ViewDdl view = make_union_view(name, column_names, lists, tables);
    add_triggers(view, update, tables);
    for (const SqlColumn& column : group.columns) {
        if (context.masked_columns.contains(&column)) {
            view.triggers.push_back(detail::format_text(
                "{} BEGIN\n{}END",
                make_trigger_header(view, "UPDATE OF " + quote_identifier(column.view_name)),
                context.patch_table.make_unmask_statement(*tables.front(), column)));
        }
    }
    view.triggers.push_back(detail::format_text(
        "{} BEGIN\n{}END", make_trigger_header(view, "UPDATE OF " + enabled_column, "enabled"),
        make_set_enabled_sql(name, enabled_column)));
    return view;
}

/// Returns the view of every entity in `tables`. It accepts DELETE.
ViewDdl make_entities_view(SortedTables tables) {
    ViewDdl view =
        make_union_view(entities_view_name, {"entity", "archetype", "row_order"}, {}, tables);
    add_triggers(view, {"DELETE", "DELETE FROM", "", "archetype", "row_order"}, tables);
    return view;
}

/// Returns a view with no rows, and the columns of the view that an earlier save created by `sql`.
ViewDdl make_empty_view(const std::string& name, const std::string& sql) {
    // No name contains a line break, so the first line has the complete column list.
    const std::string header = sql.substr(0, sql.find('\n'));
    std::size_t column_count = 1;
    bool is_quoted = false;
    for (const char character : header) {
        is_quoted = is_quoted != (character == '"');
        column_count += character == ',' && !is_quoted ? 1 : 0;
    }
    return {name, header.ends_with(") AS") ? header + '\n' + make_empty_select(column_count) : sql};
}

} // namespace cairn::sqlite
