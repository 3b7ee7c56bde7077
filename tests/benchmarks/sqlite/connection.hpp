// The least code that calls SQLite and notices its errors.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

namespace bench {

class Connection {
public:
    using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

    explicit Connection(const std::filesystem::path& path) {
        sqlite3* opened = nullptr;
        const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
        const int code = sqlite3_open_v2(path.c_str(), &opened, flags, nullptr);
        db_.reset(opened);
        check(code);
    }

    void execute(const char* sql) const {
        check(sqlite3_exec(db_.get(), sql, nullptr, nullptr, nullptr));
    }

    [[nodiscard]] Statement prepare(const char* sql) const {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v2(db_.get(), sql, -1, &statement, nullptr));
        return {statement, sqlite3_finalize};
    }

    void check(int code, int expected_code = SQLITE_OK) const {
        if (code != expected_code) {
            throw std::runtime_error{sqlite3_errmsg(db_.get())};
        }
    }

private:
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db_{nullptr, sqlite3_close};
};

} // namespace bench
