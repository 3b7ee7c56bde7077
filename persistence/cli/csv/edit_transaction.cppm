// The SQLite transaction in which an export reads cells and an import writes them.
module;

#include <compare>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <sqlite3.h>

module cairn.cli:edit_transaction;

import cairn.json;
import cairn.sqlite;
import cairn.sqlite.driver;
import :text;

namespace cairn::cli::csv {

struct Blob {
    std::string bytes;

    auto operator<=>(const Blob&) const = default;
};

using Null = std::monostate;

/// Unlike a `ScalarValue`, this owns its text.
using SqlValue = std::variant<Null, std::int64_t, double, std::string, Blob>;
using SqlRow = std::vector<SqlValue>;

/// The text in `value`. Empty if it has another type.
std::string get_text(const SqlValue& value) {
    const auto* const text = std::get_if<std::string>(&value);
    return text != nullptr ? *text : std::string{};
}

/// A connection to a save, in one transaction that is rolled back unless it is committed.
/// Triggers run, as for any SQL edit: Cairn's own discard the exact bits of an assigned cell.
class EditTransaction {
public:
    enum class Access { read, write };

    EditTransaction(const std::filesystem::path& path, Access access)
        : connection{resolve_save_path(path), sqlite::Connection::OpenMode::existing,
                     sqlite::default_busy_timeout} {
        for (const int option :
             {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
              SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_DQS_DDL}) {
            connection.set_option(option, true);
        }
        sqlite3_progress_handler(
            connection.get_handle(), max_step_count, [](void*) { return 1; }, nullptr);
        for (const char* setting :
             {"synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "cache_spill = OFF"}) {
            execute_sql(std::string{"PRAGMA "} + setting);
        }
        execute_sql(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
        execute_sql("PRAGMA schema_version"); // Takes the read lock.
    }

    /// Runs one statement and returns its rows.
    std::vector<SqlRow> execute_sql(const std::string& sql,
                                    std::span<const SqlValue> parameters = {}) {
        std::optional<sqlite::Statement> statement; // Its destructor could clear SQLite's message.
        try {
            return read_rows(statement.emplace(connection, sql), parameters);
        } catch (const Error&) {
            // The driver's messages for these codes assume that only Cairn's SQL runs.
            const int code = connection.get_last_error_code();
            if (code == SQLITE_CONSTRAINT || code == SQLITE_ERROR) {
                detail::fail(code == SQLITE_CONSTRAINT ? ErrorCode::mismatch : ErrorCode::io,
                             sqlite3_errmsg(connection.get_handle()));
            }
            if (code == SQLITE_INTERRUPT) {
                detail::fail(ErrorCode::limit,
                             "an SQL statement and its triggers exceeded {} steps", max_step_count);
            }
            throw;
        }
    }

    [[nodiscard]] std::int64_t get_last_row_id() const {
        return sqlite3_last_insert_rowid(connection.get_handle());
    }

    /// Writes the database, with this transaction's changes, to a new file.
    void write_copy(const std::filesystem::path& path) const {
        sqlite3_int64 size = 0;
        const std::unique_ptr<void, decltype(&sqlite3_free)> bytes{
            sqlite3_serialize(connection.get_handle(), "main", &size, 0), &sqlite3_free};
        if (!bytes) {
            throw std::bad_alloc{};
        }
        write_file(path, {static_cast<const char*>(bytes.get()), static_cast<std::size_t>(size)},
                   "the temporary copy ");
    }

    sqlite::Connection connection;

private:
    /// For one statement, so that a trigger in an untrusted file cannot run forever.
    static constexpr int max_step_count = 1 << 30;

    static std::filesystem::path resolve_save_path(const std::filesystem::path& path) {
        // If the file is not a save, the library's error names it and its kind.
        static_cast<void>(sqlite::metadata(path));
        return stored::resolve_path(path);
    }

    static std::vector<SqlRow> read_rows(sqlite::Statement& statement,
                                         std::span<const SqlValue> parameters) {
        for (int index = 0; const SqlValue& parameter : parameters) {
            statement.bind_value(++index, to_scalar_value(parameter));
        }
        std::vector<SqlRow> rows;
        while (statement.step()) {
            SqlRow& row = rows.emplace_back(static_cast<std::size_t>(statement.get_column_count()));
            for (int index = 0; SqlValue& value : row) {
                value = to_sql_value(statement.get_value(index++));
            }
        }
        return rows;
    }

    static stored::json::ScalarValue to_scalar_value(const SqlValue& value) {
        if (const auto* integer = std::get_if<std::int64_t>(&value)) {
            return stored::json::make_integer_value(*integer);
        }
        if (const auto* real = std::get_if<double>(&value)) {
            return stored::json::make_real_value(*real);
        }
        if (const auto* text = std::get_if<std::string>(&value)) {
            return stored::json::make_text_value(*text);
        }
        const auto* const blob = std::get_if<Blob>(&value);
        return blob != nullptr ? stored::json::make_blob_value(blob->bytes)
                               : stored::json::ScalarValue{};
    }

    static SqlValue to_sql_value(const stored::json::ScalarValue& value) {
        using Type = stored::json::ScalarValue::Type;
        switch (value.type) {
        case Type::integer:
            return value.integer;
        case Type::real:
            return value.real;
        case Type::text:
            return std::string{value.get_text()};
        case Type::blob:
            return Blob{std::string{value.get_text()}};
        default:
            return Null{};
        }
    }
};

} // namespace cairn::cli::csv
