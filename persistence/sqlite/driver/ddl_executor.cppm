// Creates and drops many schema objects in linear time.
//
// For each CREATE or DROP, SQLite scans sqlite_schema and iterates over every table that it has
// parsed. After many such statements, the rows of sqlite_schema are therefore stashed in a
// temporary table, and SQLite sees only the objects being changed. SQLite still generates every row
// itself, and all rows are restored before the transaction commits.
module;

#include <cstddef>
#include <string>
#include <string_view>

#include <sqlite3.h>

export module cairn.sqlite.driver:ddl_executor;

import :connection;
import :database_schema;
import :sql_text;
import :statement;

export namespace cairn::sqlite {

/// Returns a table or subquery with all rows of `sqlite_schema`, including the stashed ones.
std::string_view get_complete_schema_sql(Connection& connection) {
    return query_integer(connection,
                         "SELECT 1 FROM temp.sqlite_schema WHERE name = 'cairn_stash'") != 0
               ? "(SELECT * FROM main.sqlite_schema UNION ALL SELECT * FROM temp.cairn_stash)"
               : "main.sqlite_schema";
}

/// Executes a save's DDL statements. After an exception, roll back and close the connection.
class DdlExecutor {
public:
    DdlExecutor(Connection& connection, const DatabaseSchema& schema)
        : connection_{connection}, schema_{schema} {}

    /// Must precede any SQL on the table or view `name`. It may hide all other objects.
    void select_object(std::string_view name) {
        // Stashing makes SQLite parse the schema again, which costs about 128 scans.
        if (scan_count_ >= 128 && !has_stash_) {
            create_stash();
        }
        const SchemaObject* const existing = schema_.find_object(name);
        const bool is_existing_table = existing != nullptr && existing->type == "table";
        if (!has_stash_ || (!is_existing_table && scan_count_ < 32)) {
            return;
        }
        stash_schema_rows();
        if (is_existing_table) {
            // Dropping a table to which a user added AUTOINCREMENT needs sqlite_sequence.
            unstash_schema_rows(
                detail::format_text("tbl_name IN ({}, 'sqlite_sequence')", quote_string(name)));
        }
        reset_parsed_schema();
    }

    void execute_ddl(const std::string& sql) {
        ++scan_count_;
        execute_sql(connection_, sql);
    }

    /// Drops a table or view, with its indexes and triggers.
    void drop_object(const SchemaObject& object) {
        const bool is_view = object.type == "view";
        if (is_view && has_stash_) { // A view has no pages to free.
            return delete_stashed_rows("tbl_name = " + quote_string(object.name));
        }
        if (has_auto_vacuum_) {
            unstash_last_root_pages(object.name);
        }
        scan_count_ +=
            schema_.list_attached_objects(object.name, DatabaseSchema::Owner::cairn).size();
        execute_ddl((is_view ? "DROP VIEW " : "DROP TABLE ") + qualify_name(object.name));
    }

    /// Moves all stashed rows back to sqlite_schema.
    void restore_schema() {
        if (has_stash_) {
            stash_schema_rows();
            modify_schema_table(
                "INSERT INTO main.sqlite_schema SELECT * FROM temp.cairn_stash ORDER BY rowid");
            execute_sql(connection_, "DROP TABLE temp.cairn_stash");
            reset_parsed_schema();
        }
    }

private:
    void create_stash() {
        // An index on sqlite_schema, which only a crafted file has, would evaluate its expressions
        // while the connection is not DEFENSIVE.
        if (Statement{connection_, "PRAGMA main.index_list(sqlite_master)"}.step()) {
            return;
        }
        execute_sql(connection_, "CREATE TABLE temp.cairn_stash (type, name COLLATE NOCASE, "
                                 "tbl_name COLLATE NOCASE, rootpage INT, sql)");
        execute_sql(connection_, "CREATE INDEX temp.cairn_owners ON cairn_stash (tbl_name)");
        // SQLite cannot detect that a new object has the name of a stashed one.
        execute_sql(connection_,
                    "CREATE UNIQUE INDEX temp.cairn_names ON cairn_stash (name, type = 'trigger')");
        has_stash_ = true;
        has_auto_vacuum_ = query_integer(connection_, "PRAGMA main.auto_vacuum") != 0;
        if (has_auto_vacuum_) {
            execute_sql(connection_, "CREATE INDEX temp.cairn_roots ON cairn_stash (rootpage)");
        }
    }

    /// With auto_vacuum, the file's last root pages move into those that a DROP frees. SQLite must
    /// see the objects that own them, in order to update their `rootpage`.
    void unstash_last_root_pages(std::string_view dropped_name) {
        const auto freed_page_count = query_integer(
            connection_,
            detail::format_text(
                "SELECT count(*) FROM main.sqlite_schema WHERE tbl_name = {} COLLATE NOCASE",
                quote_string(dropped_name)));
        unstash_schema_rows(
            detail::format_text("tbl_name IN (SELECT tbl_name FROM temp.cairn_stash WHERE "
                                "rootpage > 0 ORDER BY rootpage DESC LIMIT {})",
                                freed_page_count));
        reset_parsed_schema();
    }

    void stash_schema_rows() {
        execute_sql(connection_,
                    "INSERT OR ROLLBACK INTO temp.cairn_stash SELECT * FROM main.sqlite_schema");
        modify_schema_table("DELETE FROM main.sqlite_schema");
        scan_count_ = 0;
    }

    void unstash_schema_rows(const std::string& condition) {
        modify_schema_table(detail::format_text(
            "INSERT INTO main.sqlite_schema SELECT * FROM temp.cairn_stash WHERE {} ORDER BY rowid",
            condition));
        delete_stashed_rows(condition);
    }

    void delete_stashed_rows(const std::string& condition) {
        execute_sql(connection_, "DELETE FROM temp.cairn_stash WHERE " + condition);
    }

    void reset_parsed_schema() { execute_sql(connection_, "PRAGMA writable_schema = RESET"); }

    /// The previous statement must have loaded the schema, so that none is parsed while writable.
    void modify_schema_table(const std::string& sql) {
        const auto set_writable = [this](bool is_writable) {
            connection_.set_option(SQLITE_DBCONFIG_DEFENSIVE, !is_writable);
            connection_.set_option(SQLITE_DBCONFIG_WRITABLE_SCHEMA, is_writable);
        };
        set_writable(true);
        execute_sql(connection_, sql);
        set_writable(false);
    }

    Connection& connection_;
    const DatabaseSchema& schema_;
    std::size_t scan_count_ = 0; // Since sqlite_schema was last emptied.
    bool has_stash_ = false;
    bool has_auto_vacuum_ = false; // Set only once there is a stash.
};

} // namespace cairn::sqlite
