// Opening a database for one consistent read.
module;

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include <sqlite3.h>

module cairn.sqlite:read_transaction;

import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

/// A connection with a read lock, which it takes after this process's earlier saves to the file.
class ReadTransaction {
public:
    ReadTransaction(const fs::path& path, std::chrono::milliseconds busy_timeout,
                    bool should_check_integrity)
        : path_lock_{path} {
        path_lock_.wait();
        connection_ = std::make_unique<Connection>(path_lock_.get_path(),
                                                   Connection::OpenMode::existing, busy_timeout);
        try {
            transaction_.emplace(*connection_, Transaction::Mode::read);
        } catch (const Error&) {
            if (!is_log_unavailable()) {
                throw;
            }
            begin_without_log();
        }
        if (should_check_integrity) {
            check_integrity(*connection_);
        }
    }

    [[nodiscard]] Connection& get_connection() const { return *connection_; }

    /// Ends the transaction, and returns its connection.
    std::unique_ptr<Connection> release_connection() {
        transaction_.reset();
        return std::move(connection_);
    }

    /// Throws `ErrorCode::busy` if the file was read without a lock, and changed meanwhile.
    void check_unmodified() const {
        if (initial_write_time_ &&
            *initial_write_time_ != fs::last_write_time(path_lock_.get_path())) {
            detail::fail(ErrorCode::busy, "another program wrote to it during the read; try again");
        }
    }

private:
    /// Whether the file is in WAL mode, and SQLite could not create its `-wal` or `-shm` file.
    [[nodiscard]] bool is_log_unavailable() const {
        constexpr int page_size_and_versions_offset = 16;
        constexpr unsigned wal_read_version = 2;
        const int code = connection_->get_last_error_code();
        return (code == SQLITE_READONLY || code == SQLITE_CANTOPEN) &&
               (connection_->read_header_field(page_size_and_versions_offset) & 0xFFU) ==
                   wal_read_version;
    }

    void begin_without_log() {
        initial_write_time_ = fs::last_write_time(path_lock_.get_path());
        if (get_file_size(fs::path{path_lock_.get_path()} += "-wal") != 0) {
            detail::fail(ErrorCode::io,
                         "part of it is in its write-ahead log, which SQLite cannot open, as in a "
                         "read-only directory; copy it with its -wal file to a writable directory");
        }
        connection_ =
            std::make_unique<Connection>(path_lock_.get_path(), Connection::OpenMode::immutable);
        transaction_.emplace(*connection_, Transaction::Mode::read);
    }

    stored::PathLock path_lock_;
    std::unique_ptr<Connection> connection_;
    std::optional<Transaction> transaction_;
    std::optional<fs::file_time_type> initial_write_time_; // Of a file that is read without a lock.
};

} // namespace cairn::sqlite
