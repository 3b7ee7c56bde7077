// Checking a database file's page structure.
module;

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

export module cairn.sqlite.driver:integrity_check;

import cairn.json;
import cairn.schema;
import :connection;
import :database_schema;
import :sql_text;
import :statement;

namespace cairn::sqlite {

/// Runs the integrity `pragma`. Throws its first finding if that starts with `error_prefix`.
void run_integrity_pragma(Connection& connection, const std::string& pragma,
                          std::string_view error_prefix) {
    Statement findings{connection, pragma};
    std::string finding = findings.step() ? findings.get_text(0) : "ok";
    if (finding != "ok" && finding.starts_with(error_prefix)) {
        std::ranges::replace(finding, '\n', ' ');
        stored::throw_damaged("the database is damaged: {}",
                              stored::json::truncate_for_message(finding, 1024));
    }
}

/// Returns false if the check needs a collation, a function or a module that the connection lacks.
bool try_quick_check(Connection& connection, std::string_view argument) {
    try {
        // Findings about pages come first and have this prefix. The others concern constraints.
        run_integrity_pragma(connection,
                             detail::format_text("PRAGMA main.quick_check({})", argument), "***");
        return true;
    } catch (const Error& error) {
        if (error.code() != ErrorCode::mismatch) {
            throw;
        }
        return false;
    }
}

/// While it exists, the connection does not evaluate the file's CHECK constraints.
export class IgnoreCheckConstraintsGuard {
public:
    explicit IgnoreCheckConstraintsGuard(Connection& connection)
        : handle_{connection.get_handle(), &enable_constraints} {
        execute_sql(connection, "PRAGMA ignore_check_constraints = ON");
    }

private:
    static void enable_constraints(sqlite3* handle) noexcept {
        sqlite3_exec(handle, "PRAGMA ignore_check_constraints = OFF", nullptr, nullptr, nullptr);
    }

    std::unique_ptr<sqlite3, void (*)(sqlite3*)> handle_;
};

/// Throws SQLite's first finding, unless all pages, indexes and constraints are valid.
export void check_integrity(Connection& connection) {
    run_integrity_pragma(connection, "PRAGMA main.integrity_check(1)", "");
}

/// Throws if pages are malformed, out of order, used twice or lost. It evaluates none of the file's
/// SQL, so it skips a table for which SQLite would compute a column or need an extension.
export void check_page_structure(Connection& connection) {
    connection.reset_resource_limit();
    const DatabaseSchema schema{connection};
    std::vector<std::string_view> tables;
    bool can_check_file = true;
    for (const SchemaObject& object : schema.get_objects()) {
        if (!object.is_ordinary_table()) {
            continue;
        }
        if (std::ranges::any_of(read_declared_columns(connection, object.name),
                                &DeclaredColumn::is_virtual)) {
            can_check_file = false;
        } else {
            tables.emplace_back(object.name);
        }
    }
    const IgnoreCheckConstraintsGuard guard{connection};
    if (!can_check_file || !try_quick_check(connection, "1")) {
        for (const std::string_view table : tables) {
            try_quick_check(connection, quote_identifier(table));
        }
    }
}

} // namespace cairn::sqlite
