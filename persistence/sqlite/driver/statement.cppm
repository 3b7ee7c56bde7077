// Prepared statements, the values that they take and return, and transactions.
module;

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include <sqlite3.h>

export module cairn.sqlite.driver:statement;

import cairn.json;
import :connection;
import :sql_text;

export namespace cairn::sqlite {

using stored::json::is_blank;
using stored::json::make_integer_value;
using stored::json::make_real_value;
using stored::json::make_text_value;
using stored::json::ScalarValue;

/// Converts `value`, and charges its text to `limit`. The text is valid until the next step.
inline ScalarValue read_sql_value(sqlite3_value* value, ResourceLimit& limit) {
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) {
        return make_integer_value(sqlite3_value_int64(value));
    }
    if (type == SQLITE_FLOAT) {
        return make_real_value(sqlite3_value_double(value));
    }
    if (type == SQLITE_NULL) {
        return {};
    }
    const void* data = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    const auto size = static_cast<std::size_t>(sqlite3_value_bytes(value));
    if (data == nullptr && (type == SQLITE_TEXT || size != 0)) {
        throw std::bad_alloc{};
    }
    limit.consume(size);
    return make_text_value({static_cast<const char*>(data), size},
                           type == SQLITE_TEXT ? ScalarValue::Type::text : ScalarValue::Type::blob);
}

/// A prepared statement.
class Statement {
public:
    /// Prepares the first statement in `sql`, and ignores any others.
    Statement(Connection& connection, const std::string& sql) : connection_{connection} {
        sqlite3_stmt* handle = nullptr;
        connection.check_status(
            sqlite3_prepare_v2(connection.get_handle(), sql.c_str(), -1, &handle, nullptr));
        handle_.reset(handle);
    }

    [[nodiscard]] inline sqlite3_stmt* get_handle() const noexcept { return handle_.get(); }

    /// Sets the parameter `index`, counted from 1. The text of `value` must outlive the next step.
    void bind_value(int index, const ScalarValue& value) {
        using enum ScalarValue::Type;
        sqlite3_stmt* const handle = get_handle();
        connection_.check_status(
            value.type == integer ? sqlite3_bind_int64(handle, index, value.integer)
            : value.type == real  ? sqlite3_bind_double(handle, index, value.real)
            : value.type == blob
                ? sqlite3_bind_blob64(handle, index, value.data, value.size, nullptr)
            : value.type == text
                ? sqlite3_bind_text64(handle, index, value.data, value.size, nullptr, SQLITE_UTF8)
                : sqlite3_bind_null(handle, index));
    }

    /// Advances to the next row. After the last one, it resets the statement and returns false.
    inline bool step() {
        const int status = sqlite3_step(get_handle());
        if (status == SQLITE_ROW) {
            return true;
        }
        if (status != SQLITE_DONE) {
            connection_.throw_error(status);
        }
        sqlite3_reset(get_handle());
        return false;
    }

    [[nodiscard]] int get_column_count() const { return sqlite3_column_count(get_handle()); }

    [[nodiscard]] inline sqlite3_value* get_raw_value(int column) const {
        return sqlite3_column_value(get_handle(), column);
    }

    [[nodiscard]] ScalarValue get_value(int column) const {
        return read_sql_value(get_raw_value(column), connection_.get_resource_limit());
    }

    [[nodiscard]] inline std::int64_t get_integer(int column) const {
        return sqlite3_column_int64(get_handle(), column);
    }

    /// Returns the text or blob in `column`, or an empty string if it holds neither.
    [[nodiscard]] std::string get_text(int column) const {
        const ScalarValue value = get_value(column);
        return std::string{value.type >= ScalarValue::Type::text ? value.get_text() : ""};
    }

private:
    Connection& connection_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_{nullptr, sqlite3_finalize};
};

/// Runs the first statement in `sql` to completion.
void execute_sql(Connection& connection, const std::string& sql) {
    for (Statement statement{connection, sql}; statement.step();) {
    }
}

/// Returns the first value of the query `sql`, or zero if it has no rows.
std::int64_t query_integer(Connection& connection, const std::string& sql) {
    Statement statement{connection, sql};
    return statement.step() ? statement.get_integer(0) : 0;
}

bool has_rows(Connection& connection, std::string_view table) {
    return query_integer(connection, "SELECT 1 FROM " + qualify_name(table)) != 0;
}

/// Whether the file is in write-ahead log mode, which only a user enables.
bool uses_wal(Connection& connection) {
    Statement mode{connection, "PRAGMA main.journal_mode"};
    return mode.step() && mode.get_text(0) == "wal";
}

bool uses_utf16(Connection& connection) {
    Statement encoding{connection, "PRAGMA main.encoding"};
    return encoding.step() && encoding.get_text(0) != "UTF-8";
}

/// Holds the file's lock, and rolls back on destruction unless COMMIT was executed.
class Transaction {
public:
    enum class Mode { read, write };

    /// Also resets the resource limit of `connection`.
    Transaction(Connection& connection, Mode mode) : handle_{connection.get_handle(), &finish} {
        // A writer excludes readers immediately, or it would wait for each page that it spills.
        execute_sql(connection, mode == Mode::write ? "BEGIN EXCLUSIVE" : "BEGIN");
        execute_sql(connection, "PRAGMA schema_version"); // Acquires the read lock.
        connection.reset_resource_limit();
    }

private:
    /// Also drops the page cache, which a file that is copied over this one would not invalidate.
    static void finish(sqlite3* handle) noexcept {
        if (sqlite3_get_autocommit(handle) == 0) {
            sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
        }
        sqlite3_db_release_memory(handle);
    }

    std::unique_ptr<sqlite3, void (*)(sqlite3*)> handle_;
};

} // namespace cairn::sqlite
