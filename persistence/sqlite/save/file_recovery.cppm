// Removes or replaces a database file together with its journal, under SQLite's own locks.
module;

#include <chrono>
#include <exception>
#include <filesystem>
#include <optional>
#include <system_error>

#include <sqlite3.h>

module cairn.sqlite:file_recovery;

import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

/// The state of the file when a save started.
struct InitialFileState {
    bool was_missing = false;
    bool was_empty = false; ///< When the save acquired the lock.
};

namespace {

/// Opens `path`, rolls back a hot journal, and takes the exclusive lock until `connection` closes.
/// Returns false if another connection holds a lock, or the file is not a database. A database
/// that SQLite cannot read stays unlocked.
bool try_recover_and_lock(std::optional<Connection>& connection, const fs::path& path) {
    try {
        connection.emplace(path, Connection::OpenMode::existing);
        execute_sql(*connection, "PRAGMA main.schema_version");
        // BEGIN EXCLUSIVE would write a journal for an empty file, which a full disk prevents.
        sqlite3_file* const file = connection->get_file();
        for (const int level : {SQLITE_LOCK_SHARED, SQLITE_LOCK_RESERVED, SQLITE_LOCK_EXCLUSIVE}) {
            connection->check_status(file->pMethods->xLock(file, level));
        }
    } catch (const Error& error) {
        return error.code() != ErrorCode::busy && error.code() != ErrorCode::wrong_file;
    }
    return true;
}

} // namespace

/// Call this after a save has failed and closed its connections. It frees the disk space of the
/// unfinished transaction, and deletes the file if the save created it and nothing was committed.
void clean_up_failed_save(const fs::path& path, InitialFileState initial_state) noexcept try {
    const fs::path journal = fs::path{path} += "-journal";
    std::optional<Connection> connection;
    if ((!initial_state.was_missing && !fs::exists(journal)) ||
        !try_recover_and_lock(connection, path)) {
        return;
    }
    if (initial_state.was_empty && fs::exists(journal)) { // SQLite's rollback failed too.
        fs::resize_file(path, 0);
        fs::remove(journal);
    }
    if (std::error_code error; initial_state.was_missing && fs::is_empty(path)) {
        if (!fs::remove(path, error)) {
            connection.reset(); // Windows cannot delete an open file.
            fs::remove(path, error);
        }
    }
} catch (const std::exception&) {
    // The caller reports the save's own error, and the next open recovers the file.
    return;
}

/// Renames `replacement` to `path`, which may be a database, and leaves no journal beside it.
void rename_over_database(const fs::path& replacement, const fs::path& path,
                          std::chrono::milliseconds busy_timeout) {
    std::optional<Connection> connection;
    if (stored::get_file_kind(path) == stored::FileKind::database) {
        // The old database must be complete without its journal or log, in case the rename fails.
        try {
            connection.emplace(path, Connection::OpenMode::existing, busy_timeout);
            execute_sql(*connection, "PRAGMA main.journal_mode = DELETE");
            execute_sql(*connection, "BEGIN EXCLUSIVE");
        } catch (const Error& error) {
            if (error.code() == ErrorCode::busy) {
                throw;
            }
        }
    }
    for (const fs::path& journal : stored::find_journal_files(path)) {
        if (std::error_code error; !fs::remove(journal, error) && error) {
            connection.reset(); // Windows cannot delete or replace an open file.
            fs::remove(journal);
        }
    }
    if (std::error_code error; fs::rename(replacement, path, error), error) {
        connection.reset();
        fs::rename(replacement, path);
    }
}

} // namespace cairn::sqlite
