// The values in user-defined columns, which follow their entity or link when a save moves its row.
//
// The values of rows that are about to be replaced are copied to a temporary table, from which the
// INSERT of each new row reads them. Constraints therefore never see an intermediate default.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.sqlite:user_values;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :database_reader;
import :patches;
import :sql_tokenizer;
import :system_tables;
import :table_plan;
import :table_spec;
import :user_columns;

namespace cairn::sqlite {

namespace {

/// Returns the entity id columns that identify a row in a table with `table_role`.
std::vector<std::string> list_id_columns(std::string_view table_role) {
    if (table_role == role::relation) {
        return {"source", "target"};
    }
    return table_role == role::archetype ? std::vector<std::string>{"entity"}
                                         : std::vector<std::string>{};
}

bool has_placeholder_id(Connection& connection, const SchemaObject& table,
                        const std::string& column) {
    return std::ranges::contains(read_declared_columns(connection, table.name), column,
                                 &DeclaredColumn::name) &&
           query_integer(connection,
                         detail::format_text(
                             "SELECT 1 FROM main.{0} WHERE typeof({1}) <> 'integer' OR {1} < 0",
                             quote_identifier(table.name), column)) != 0;
}

/// Writes the resolved ids of the dirty rows in `cached` to the table.
void write_resolved_ids(Connection& connection, const std::string& table_name,
                        const CachedTable& cached) {
    const std::vector<std::string> columns = list_id_columns(cached.role);
    if (columns.empty() || !cached.has_rowid_order) {
        return;
    }
    for (const RowInterval& interval : cached.dirty_rows) {
        ByteReader ids{ByteView{cached.group_bytes[0]}.subspan(interval.begin * columns.size() *
                                                               sizeof(Entity))};
        for (std::uint64_t row = interval.begin; row < interval.end; ++row) {
            std::string assignments;
            for (const std::string& column : columns) {
                append_list_item(assignments, detail::format_text("{} = {}", column,
                                                                  ids.read_scalar<std::int64_t>()));
            }
            execute_sql(connection,
                        detail::format_text("UPDATE main.{} SET {} WHERE row_order = {}",
                                            quote_identifier(table_name), assignments,
                                            get_row_order(cached.row_orders, row)));
        }
    }
}

} // namespace

/// In tables with user-defined columns, replaces placeholder ids by the ids that a load assigns, so
/// that the values follow the entities. `cached` is the file's content, or null if that is unknown.
/// Changes nothing in a damaged file.
void resolve_placeholder_rows(Connection& connection, const DatabaseSchema& schema,
                              const PreviousSave& previous_save, UserColumns& user_columns,
                              const CachedDatabase* cached) {
    std::vector<std::string> table_names;
    for (const ObjectRecord& record : previous_save.get_records()) {
        const SchemaObject* const table = schema.find_object(record.name);
        if (table != nullptr && user_columns.has_user_columns(*table) &&
            (cached != nullptr ||
             std::ranges::any_of(list_id_columns(record.role), [&](const std::string& column) {
                 return has_placeholder_id(connection, *table, column);
             }))) {
            table_names.push_back(record.name);
        }
    }
    CachedDatabase file_content;
    if (cached == nullptr && !table_names.empty() && !evaluate_if_valid([&] {
            DatabaseReader{connection, &file_content}.read_entities();
            return true;
        })) {
        return;
    }
    const auto& tables = cached != nullptr ? cached->tables : file_content.tables;
    for (const std::string& name : table_names) {
        if (const auto table = tables.find(name); table != tables.end()) {
            write_resolved_ids(connection, name, table->second);
        }
    }
}

/// Backs up and restores the values. They are scoped like patches: all archetypes share the empty
/// scope, so that a value follows its entity between them.
class UserValues {
public:
    UserValues(Connection& connection, UserColumns& user_columns, const stored::Walker& walker)
        : connection_{connection}, user_columns_{user_columns}, walker_{walker} {}

    /// Returns the extension that the table of `plan` must retain, and backs up its values in the
    /// rows that `plan` replaces or deletes.
    TableExtension back_up_table(const TablePlan& plan) {
        TableExtension extension =
            plan.changes.empty() ? TableExtension{} : user_columns_.find_extension(plan);
        if (extension.columns.empty()) {
            return extension;
        }
        const TableSpec& table = plan.table;
        std::vector<std::string> key_columns(table.key_column_count);
        for (std::size_t index = 0; std::string& name : key_columns) {
            name = table.column_groups[0]->columns[index++].name;
        }
        if (key_columns.empty() && table.role != role::resource) {
            key_columns.emplace_back("row_order");
        }
        back_up_rows(*plan.existing, get_patch_scope(table.role, table.name), key_columns,
                     extension,
                     plan.changes.rewrites_table ? std::vector<std::string>{"1"}
                                                 : plan.make_conditions(plan.changes.outdated));
        return extension;
    }

    /// Backs up all user values of an archetype's `table`, which the save no longer needs.
    void back_up_retired_archetype(const SchemaObject& table) {
        back_up_rows(table, "", {"entity"}, user_columns_.list_user_columns(table), {"1"});
    }

    /// Must follow the last backup of an archetype, and precede `find_incoming_columns`.
    void index_entities() {
        if (origins_.empty()) {
            return;
        }
        for (Statement row{connection_, "SELECT first_key, origin FROM temp.cairn_user_values "
                                        "WHERE scope = '' AND origin IS NOT NULL"};
             row.step();) {
            origins_by_entity_.emplace(static_cast<std::uint64_t>(row.get_integer(0)),
                                       static_cast<std::size_t>(row.get_integer(1)));
        }
    }

    /// Returns the columns that the table of `plan` lacks, although an entity that moves into it
    /// has a value other than the default in them.
    std::vector<ColumnDefinition> find_incoming_columns(const TablePlan& plan,
                                                        const TableExtension& extension) const {
        if (origins_by_entity_.empty() || plan.table.role != role::archetype) {
            return {};
        }
        std::set<std::size_t> origin_indexes;
        ColumnCursor entities{walker_, get_entity_id_group(), plan.table.column_data[0]};
        for (const RowInterval& interval : plan.changes.written) {
            for (std::uint64_t row = interval.begin; row < interval.end; ++row) {
                const auto [first, last] = origins_by_entity_.equal_range(
                    entities.seek_row(row).read_scalar<std::uint64_t>());
                std::for_each(first, last,
                              [&](const auto& origin) { origin_indexes.insert(origin.second); });
            }
        }
        NameSet used_names = collect_column_names(plan.table, extension);
        std::vector<ColumnDefinition> incoming_columns;
        for (const std::size_t index : origin_indexes) {
            if (used_names.insert(origins_[index].declared.name)) {
                incoming_columns.push_back(origins_[index]);
            }
        }
        return incoming_columns;
    }

    /// Returns an expression for the value of `column` in a row of `table` that is being inserted.
    /// In it, `c0` is the row's `row_order`, and `c1` and `c2` are its first columns.
    std::string make_value_sql(const TableSpec& table, const ColumnDefinition& column) {
        create_backup_table();
        const std::string_view implicit_key = table.role == role::resource ? "0" : "c0";
        return detail::format_text(
            "(SELECT CASE count(*) WHEN 0 THEN {} ELSE max(value) END FROM temp.cairn_user_values "
            "WHERE scope = {} AND first_key = {} AND second_key = {} AND name = {})",
            make_default_expression(column.declared.default_sql),
            quote_string(get_patch_scope(table.role, table.name)),
            table.key_column_count == 0 ? implicit_key : "c1",
            table.key_column_count == 2 ? "c2" : "0", quote_string(column.declared.name));
    }

    void drop_backup_table() {
        if (has_backup_table_) {
            execute_sql(connection_, "DROP TABLE temp.cairn_user_values");
        }
    }

private:
    void create_backup_table() {
        if (!std::exchange(has_backup_table_, true)) {
            execute_sql(
                connection_,
                "CREATE TABLE temp.cairn_user_values (scope, first_key INTEGER, second_key "
                "INTEGER, name COLLATE NOCASE, value, origin, PRIMARY KEY (scope, first_key, "
                "second_key, name)) WITHOUT ROWID");
        }
    }

    void back_up_rows(const SchemaObject& table, const std::string& scope,
                      std::vector<std::string> key_columns, const TableExtension& extension,
                      const std::vector<std::string>& conditions) {
        NameSet existing_names;
        for (const DeclaredColumn& column : read_declared_columns(connection_, table.name)) {
            existing_names.insert(column.name);
        }
        for (std::string& key_column : key_columns) {
            if (!existing_names.contains(key_column)) {
                return;
            }
            key_column = quote_identifier(key_column);
        }
        key_columns.resize(2, "0");
        create_backup_table();
        for (const ColumnDefinition& column : extension.columns) {
            if (column.declared.is_generated) {
                continue;
            }
            const std::string value_sql = quote_identifier(
                column.original_name.empty() ? column.declared.name : column.original_name);
            std::string origin_sql = "NULL";
            if (scope.empty() && column.is_user_defined) {
                const ColumnDefinition portable = user_columns_.make_portable_column(table, column);
                origin_sql = detail::format_text(
                    "CASE WHEN {} IS NOT {} COLLATE BINARY THEN {} END", value_sql,
                    make_default_expression(portable.declared.default_sql), origins_.size());
                origins_.push_back(portable);
            }
            for (const std::string& condition : conditions) {
                execute_sql(connection_,
                            detail::format_text(
                                "INSERT OR IGNORE INTO temp.cairn_user_values SELECT {}, {}, "
                                "{}, {}, {}, {} FROM main.{} WHERE {}",
                                quote_string(scope), key_columns[0], key_columns[1],
                                quote_string(column.declared.name), value_sql, origin_sql,
                                quote_identifier(table.name), condition));
            }
        }
    }

    Connection& connection_;
    UserColumns& user_columns_;
    const stored::Walker& walker_;
    bool has_backup_table_ = false;
    std::vector<ColumnDefinition> origins_; // The columns that entities' values came from.
    std::unordered_multimap<std::uint64_t, std::size_t> origins_by_entity_;
};

} // namespace cairn::sqlite
