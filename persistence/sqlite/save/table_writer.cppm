// Updates one table or view, and preserves the user-defined columns, indexes and triggers on it.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:table_writer;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :ddl_builder;
import :disabled_table;
import :patches;
import :row_source_vtab;
import :table_plan;
import :table_spec;
import :user_columns;
import :user_values;

namespace cairn::sqlite {

class TableWriter {
public:
    /// The patches of the rows that are written are added to `patches`.
    TableWriter(Connection& connection, const DatabaseSchema& schema, DdlExecutor& ddl_executor,
                const stored::Walker& walker, UserValues& user_values,
                const PatchTable& patch_table, PatchSet& patches)
        : connection_{connection}, schema_{schema}, ddl_executor_{ddl_executor}, walker_{walker},
          user_values_{user_values}, patch_table_{patch_table}, patches_{patches} {}

    /// Executes `plan`, and retains `extension`. Returns the columns that have a patch trigger.
    ColumnSet write_table(const TablePlan& plan, TableExtension extension) {
        if (plan.changes.empty()) {
            return update_patch_triggers(plan, {});
        }
        const TableData& table = plan.table;
        ddl_executor_.select_object(table.name);
        const std::vector<ColumnDefinition> incoming_columns =
            user_values_.find_incoming_columns(plan, extension);
        extension.columns.append_range(incoming_columns);
        InsertOptions options;
        if (plan.reuses_table) {
            // REPLACE would also delete any other row that conflicts in a unique index.
            options.replaces_rows = !plan.changes.rewrites_table && extension.columns.empty() &&
                                    !has_unique_index(connection_, table.name);
            delete_rows(plan, options.replaces_rows ? plan.changes.deleted : plan.changes.outdated);
            for (const ColumnDefinition& column : incoming_columns) {
                execute_user_ddl(detail::format_text("ALTER TABLE {} ADD COLUMN {}",
                                                     qualify_name(table.name), column.sql));
            }
        } else {
            recreate_table(plan, extension);
        }
        for (const ColumnDefinition& column : extension.columns) {
            if (!column.declared.is_generated) {
                options.extra_columns.emplace_back(column.declared.name,
                                                   user_values_.make_value_sql(table, column));
            }
        }
        const ColumnSet masked_columns = insert_rows(connection_, walker_, plan, options, patches_);
        if (!plan.reuses_table) {
            recreate_user_objects(table.name);
        }
        return update_patch_triggers(plan, masked_columns);
    }

    void write_view(const ViewDdl& view) {
        const SchemaObject* const existing = schema_.find_object(view.name);
        if (existing != nullptr && existing->sql == view.sql &&
            std::ranges::is_permutation(list_managed_triggers(view.name), view.triggers, {},
                                        &SchemaObject::sql)) {
            return;
        }
        ddl_executor_.select_object(view.name);
        recreate_object(existing, view.sql);
        for (const std::string& trigger : view.triggers) {
            ddl_executor_.execute_ddl(trigger);
        }
        recreate_user_objects(view.name);
    }

    /// Writes `cairn_patches`. `cached` is its content in the file, or null if that is unknown.
    void write_patches(const PatchSet* cached) {
        write_keyed_table(patch_table_.get_name(), patch_table_.make_ddl(), cached, patches_,
                          [&](const PatchSet& before) {
                              patch_table_.update_rows(connection_, before, patches_);
                          });
    }

    /// Writes `rows` to `cairn_disabled`, and returns how many rows differ. `cached` is its content
    /// in the file, or null if that is unknown.
    std::uint64_t write_disabled_rows(const DisabledRows* cached, const DisabledRows& rows) {
        std::uint64_t changed_count = 0;
        write_keyed_table(disabled_table_name, std::string{disabled_table_ddl}, cached, rows,
                          [&](const DisabledRows& before) {
                              changed_count = update_disabled_rows(connection_, before, rows);
                          });
        return changed_count;
    }

    void drop_object(const SchemaObject& object) {
        ddl_executor_.select_object(object.name);
        ddl_executor_.drop_object(object);
    }

    /// Empties a table or view that must remain because user-defined objects depend on it.
    void retire_object(const SchemaObject& object) {
        if (object.type != "table") {
            return write_view(make_empty_view(object.name, object.sql));
        }
        ddl_executor_.select_object(object.name);
        drop_triggers(list_managed_triggers(object.name));
        // DELETE on an empty table would still write to the file.
        if (has_rows(connection_, object.name)) {
            execute_sql(connection_, "DELETE FROM " + qualify_name(object.name));
        }
    }

private:
    /// Brings a table without `row_order` from `cached`, which may be null, to `content`.
    /// `update_rows` receives the rows that the table then has, and must write the difference.
    template <class Content, std::invocable<const Content&> UpdateRows>
    void write_keyed_table(std::string_view name, const std::string& ddl, const Content* cached,
                           const Content& content, UpdateRows update_rows) {
        const SchemaObject* const existing = schema_.find_object(name);
        const bool reuses_table = existing != nullptr && existing->sql == ddl;
        if (reuses_table && cached != nullptr && *cached == content) {
            return;
        }
        ddl_executor_.select_object(name);
        if (!reuses_table) {
            recreate_object(existing, ddl);
        } else if (cached != nullptr) {
            return update_rows(*cached);
        } else {
            execute_sql(connection_, "DELETE FROM " + qualify_name(name));
        }
        if (!content.empty()) {
            update_rows(Content{});
        }
    }

    [[nodiscard]] std::vector<const SchemaObject*>
    list_managed_triggers(std::string_view name) const {
        return schema_.list_attached_objects(name, DatabaseSchema::Owner::cairn);
    }

    void delete_rows(const TablePlan& plan, std::span<const RowInterval> old_rows) {
        const std::string sql = "DELETE FROM " + qualify_name(plan.table.name);
        if (plan.changes.rewrites_table) {
            return execute_sql(connection_, sql);
        }
        for (const std::string& condition : plan.make_conditions(old_rows)) {
            execute_sql(connection_, detail::format_text("{} WHERE {}", sql, condition));
        }
    }

    /// Drops `existing` unless it is null, and executes `ddl`.
    void recreate_object(const SchemaObject* existing, const std::string& ddl,
                         bool has_user_sql = false) {
        if (existing != nullptr) {
            ddl_executor_.drop_object(*existing);
        }
        has_user_sql ? execute_user_ddl(ddl) : ddl_executor_.execute_ddl(ddl);
    }

    void recreate_table(const TablePlan& plan, const TableExtension& extension) {
        std::string ddl = plan.ddl.substr(0, plan.ddl.size() - 1);
        for (const ColumnDefinition& column : extension.columns) {
            append_list_item(ddl, column.sql);
        }
        for (const std::string& constraint : extension.constraints) {
            append_list_item(ddl, constraint);
        }
        ddl += ')';
        recreate_object(plan.existing, ddl, ddl != plan.ddl);
    }

    /// Executes user-defined DDL. The user's tool may have accepted double-quoted string literals.
    void execute_user_ddl(const std::string& ddl) {
        connection_.set_option(SQLITE_DBCONFIG_DQS_DDL, true);
        ddl_executor_.execute_ddl(ddl);
        connection_.set_option(SQLITE_DBCONFIG_DQS_DDL, false);
    }

    /// Recreates the user-defined indexes and triggers that were dropped with the object `name`.
    void recreate_user_objects(std::string_view name) {
        for (const SchemaObject* object :
             schema_.list_attached_objects(name, DatabaseSchema::Owner::user)) {
            execute_user_ddl(object->sql);
        }
    }

    void drop_triggers(std::span<const SchemaObject* const> triggers) {
        for (const SchemaObject* trigger : triggers) {
            ddl_executor_.execute_ddl("DROP TRIGGER " + qualify_name(trigger->name));
        }
    }

    /// Gives each of `masked_columns` a patch trigger, and returns all columns that have one.
    /// Existing triggers stay, so that an intermittent -0 changes the schema only once.
    ColumnSet update_patch_triggers(const TablePlan& plan, ColumnSet masked_columns) {
        std::vector<const SchemaObject*> obsolete_triggers;
        if (plan.reuses_table) {
            obsolete_triggers = list_managed_triggers(plan.table.name);
        }
        if (obsolete_triggers.empty() && masked_columns.empty()) {
            return {};
        }
        std::vector<std::string> new_ddl;
        for (std::size_t number = 0; const SqlColumn* column : plan.table.list_columns()) {
            ++number;
            if (!is_float(column->kind)) {
                continue;
            }
            const std::string ddl = patch_table_.make_trigger(plan.table, *column, number);
            const auto has_ddl = [&](const SchemaObject* trigger) { return trigger->sql == ddl; };
            if (std::erase_if(obsolete_triggers, has_ddl) != 0) {
                masked_columns.insert(column);
            } else if (masked_columns.contains(column)) {
                new_ddl.push_back(ddl);
            }
        }
        if (!plan.changes.empty()) { // `ddl_executor_` may be hiding an unchanged table.
            drop_triggers(obsolete_triggers);
        }
        for (const std::string& ddl : new_ddl) {
            ddl_executor_.execute_ddl(ddl);
        }
        return masked_columns;
    }

    Connection& connection_;
    const DatabaseSchema& schema_;
    DdlExecutor& ddl_executor_;
    const stored::Walker& walker_;
    UserValues& user_values_;
    const PatchTable& patch_table_;
    PatchSet& patches_;
};

} // namespace cairn::sqlite
