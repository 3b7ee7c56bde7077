// The columns that users add to Cairn's tables: those that the previous save did not write.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:user_columns;

import cairn.sqlite.driver;
import :column_mapping;
import :ddl_builder;
import :sql_tokenizer;
import :system_tables;
import :table_plan;
import :table_spec;

namespace cairn::sqlite {

/// Returns three columns of each row of a system table, with empty text for a missing column.
std::vector<ObjectRecord> read_text_columns(Connection& connection, const DatabaseSchema& schema,
                                            SystemTable table,
                                            const std::array<std::string_view, 3>& column_names) {
    const std::string table_name = get_system_table_name(table);
    std::vector<ObjectRecord> rows;
    if (const SchemaObject* object = schema.find_object(table_name);
        object == nullptr || object->type != "table") {
        return rows;
    }
    const std::vector<DeclaredColumn> columns = read_declared_columns(connection, table_name);
    std::string select_list;
    for (const std::string_view name : column_names) {
        const auto column = std::ranges::find(columns, name, &DeclaredColumn::name);
        append_list_item(select_list,
                         column == columns.end() || column->is_generated ? "NULL" : name);
    }
    for (Statement row{connection, "SELECT " + select_list + " FROM main." + table_name};
         row.step();) {
        rows.push_back({row.get_text(0), row.get_text(1), row.get_text(2)});
    }
    return rows;
}

std::vector<ObjectRecord> read_unchecked_records(Connection& connection,
                                                 const DatabaseSchema& schema) {
    return read_text_columns(connection, schema, SystemTable::objects, {"name", "role", "subject"});
}

/// The previous save's records of its tables. A save repairs a damaged file, so this reads whatever
/// remains of those records, and validates nothing.
class PreviousSave {
public:
    PreviousSave(Connection& connection, const DatabaseSchema& schema)
        : records_{read_unchecked_records(connection, schema)} {
        for (const ObjectRecord& record : records_) {
            records_by_name_.emplace(to_lower_ascii(record.name), record);
        }
        for (const auto& [type_name, table_column, view_column] :
             read_text_columns(connection, schema, SystemTable::columns,
                               {"type", "table_column", "view_column"})) {
            table_columns_.insert(to_lower_ascii(table_column));
            view_columns_.emplace(type_name, to_lower_ascii(view_column));
        }
    }

    /// Returns the rows of `cairn_objects`. A table whose row was deleted counts as user-defined.
    [[nodiscard]] const std::vector<ObjectRecord>& get_records() const { return records_; }

    /// Returns the role of the table called `table_name`, or an empty string if it has no record.
    [[nodiscard]] std::string_view get_role(std::string_view table_name) const {
        const auto record = records_by_name_.find(to_lower_ascii(table_name));
        return record == records_by_name_.end() ? std::string_view{} : record->second.role;
    }

    /// Whether the save wrote the column. Returns `std::nullopt` unless the table stored an
    /// archetype, a relation or a resource.
    [[nodiscard]] std::optional<bool> has_written_column(std::string_view table_name,
                                                         std::string_view column_name) const {
        const std::string_view table_role = get_role(table_name);
        const std::string name = to_lower_ascii(column_name);
        if (table_role == role::archetype) {
            return name == "entity" || table_columns_.contains(name);
        }
        if (table_role == role::relation && (name == "source" || name == "target")) {
            return true;
        }
        if (table_role == role::relation || table_role == role::resource) {
            return view_columns_.contains(
                {records_by_name_.at(to_lower_ascii(table_name)).subject, name});
        }
        return std::nullopt;
    }

private:
    std::vector<ObjectRecord> records_;
    std::map<std::string, ObjectRecord> records_by_name_;
    std::set<std::string> table_columns_;
    std::set<std::pair<std::string, std::string>> view_columns_; // Type name and column name.
};

/// A column of a table in the file.
struct ColumnDefinition {
    DeclaredColumn declared;
    std::string sql;                ///< Its definition, which starts with its name.
    bool is_user_defined = false;   ///< Otherwise a save wrote it.
    bool was_never_saved = false;   ///< A field of the same name would be a different column.
    std::string original_name = {}; ///< Its name in the file, if `declared.name` replaces that.
};

/// The columns and constraints that a table has in addition to those of its `TableSpec`.
struct TableExtension {
    std::vector<ColumnDefinition> columns = {};
    std::vector<std::string> constraints = {};
};

/// Returns the column names of `table` and of `extension`.
NameSet collect_column_names(const TableSpec& table, const TableExtension& extension = {}) {
    NameSet names;
    for (const SqlColumn* column : table.list_columns()) {
        names.insert(column->name);
    }
    for (const ColumnDefinition& column : extension.columns) {
        names.insert(column.declared.name);
    }
    return names;
}

/// Parses the DDL of Cairn's tables, each at most once.
class UserColumns {
public:
    UserColumns(Connection& connection, const DatabaseSchema& schema,
                const PreviousSave& previous_save)
        : connection_{connection}, schema_{schema}, previous_save_{previous_save} {}

    /// Whether `table` stores part of the world, and has a user-defined column.
    bool has_user_columns(const SchemaObject& table) {
        const std::string_view table_role = previous_save_.get_role(table.name);
        return table.is_ordinary_table() && !table_role.empty() && !role::is_section(table_role) &&
               !has_generated_layout(table) &&
               std::ranges::any_of(parse_table(table).columns, &ColumnDefinition::is_user_defined);
    }

    TableExtension list_user_columns(const SchemaObject& table) {
        TableExtension extension = parse_table(table);
        std::erase_if(extension.columns,
                      [](const ColumnDefinition& column) { return !column.is_user_defined; });
        return extension;
    }

    /// Returns what the table of `plan` must retain: user-defined columns and constraints, and the
    /// columns of removed fields that those or a user-defined index refer to.
    TableExtension find_extension(const TablePlan& plan) {
        if (plan.existing == nullptr || !plan.existing->is_ordinary_table() ||
            plan.existing->sql == plan.ddl) {
            return {};
        }
        TableExtension extension = parse_table(*plan.existing);
        const SqlIdentifierSet references = collect_references(*plan.existing, extension);
        const NameSet spec_names = collect_column_names(plan.table);
        NameSet all_names = collect_column_names(plan.table, extension);
        for (ColumnDefinition& column : extension.columns) {
            // A user-defined column is renamed if a new field needs its name.
            if (column.was_never_saved && spec_names.contains(column.declared.name)) {
                rename_column(column, all_names);
            }
        }
        std::erase_if(extension.columns, [&](const ColumnDefinition& column) {
            const std::string& name = column.declared.name;
            return spec_names.contains(name) ||
                   (!plan.reuses_table && spec_names.contains(trim_whitespace(name)) &&
                    column.is_user_defined && !column.was_never_saved) ||
                   (!column.is_user_defined && !plan.reuses_table && !references.contains(name));
        });
        return extension;
    }

    /// Returns the definition that `column` of `table` gets in another table. It has only the type
    /// and a constant default if its constraints could fail there, or ALTER TABLE rejects them.
    ColumnDefinition make_portable_column(const SchemaObject& table, ColumnDefinition column) {
        SqlIdentifierSet references;
        references.add_sql(std::string_view{column.sql}.substr(get_first_token(column.sql).size()));
        const DeclaredColumn& declared = column.declared;
        const std::string default_expression = make_default_expression(declared.default_sql);
        const bool has_constant_default =
            !declared.default_sql.contains('(') &&
            !to_lower_ascii(default_expression).starts_with("current_");
        const auto is_referenced = [&](const ColumnDefinition& other) {
            return other.declared.name != declared.name && references.contains(other.declared.name);
        };
        if (has_constant_default && !contains_keyword(column.sql, "unique") &&
            (default_expression != "NULL" || !contains_keyword(column.sql, "not")) &&
            !references.contains(table.name) &&
            std::ranges::none_of(parse_table(table).columns, is_referenced)) {
            return column;
        }
        if (!has_constant_default) {
            column.declared.default_sql.clear();
        }
        column.sql = make_unconstrained_sql(column.declared);
        return column;
    }

private:
    /// Whether `table` has DDL as a save writes it. ALTER TABLE appends after the last newline.
    static bool has_generated_layout(const SchemaObject& table) {
        return table.sql.starts_with(make_table_ddl_prefix(table.name)) &&
               table.sql.ends_with("\n)") &&
               std::ranges::all_of(split_table_items(table.sql), is_generated_item);
    }

    static bool is_generated_item(std::string_view item) {
        return item.starts_with("\n  \"") || item.starts_with("\n  row_order ");
    }

    static std::string make_unconstrained_sql(const DeclaredColumn& column) {
        return detail::format_text("{} {}{}", quote_identifier(column.name),
                                   column.type.empty() ? "" : quote_identifier(column.type),
                                   column.default_sql.empty()
                                       ? ""
                                       : " DEFAULT " + make_default_expression(column.default_sql));
    }

    static void rename_column(ColumnDefinition& column, NameSet& used_names) {
        column.original_name = column.declared.name;
        column.declared.name = used_names.allocate_name(column.original_name);
        column.sql = column.declared.is_generated
                         ? quote_identifier(column.declared.name) +
                               column.sql.substr(get_first_token(column.sql).size())
                         : make_unconstrained_sql(column.declared);
    }

    [[nodiscard]] SqlIdentifierSet collect_references(const SchemaObject& table,
                                                      const TableExtension& extension) const {
        SqlIdentifierSet references;
        for (const SchemaObject* object :
             schema_.list_attached_objects(table.name, DatabaseSchema::Owner::user)) {
            references.add_sql(object->type == "index" ? object->sql : "");
        }
        for (const ColumnDefinition& column : extension.columns) {
            references.add_sql(column.is_user_defined ? column.sql : "");
        }
        for (const std::string& constraint : extension.constraints) {
            references.add_sql(constraint);
        }
        return references;
    }

    /// Returns every column but `row_order`, and every constraint but the primary key.
    const TableExtension& parse_table(const SchemaObject& table) {
        const auto [entry, is_new] = parsed_tables_.try_emplace(&table);
        if (!is_new) {
            return entry->second;
        }
        const std::vector<std::string> items = split_table_items(table.sql);
        const std::vector<DeclaredColumn> columns = read_declared_columns(connection_, table.name);
        const bool is_generated = table.sql.starts_with(make_table_ddl_prefix(table.name));
        for (std::size_t index = 0; index < std::min(items.size(), columns.size()); ++index) {
            const DeclaredColumn& declared = columns[index];
            if (to_lower_ascii(declared.name) == "row_order") {
                continue;
            }
            const std::optional<bool> was_written =
                previous_save_.has_written_column(table.name, declared.name);
            const bool is_appended = is_generated && !is_generated_item(items[index]);
            entry->second.columns.push_back(
                {.declared = declared,
                 .sql = declared.is_primary_key ? make_unconstrained_sql(declared)
                                                : std::string{trim_whitespace(items[index])},
                 .is_user_defined = is_appended || !was_written.value_or(is_generated),
                 .was_never_saved = is_appended && was_written == false});
        }
        for (std::size_t index = columns.size(); index < items.size(); ++index) {
            if (!contains_keyword(items[index], "primary")) {
                entry->second.constraints.emplace_back(trim_whitespace(items[index]));
            }
        }
        return entry->second;
    }

    Connection& connection_;
    const DatabaseSchema& schema_;
    const PreviousSave& previous_save_;
    std::map<const SchemaObject*, TableExtension> parsed_tables_;
};

} // namespace cairn::sqlite
