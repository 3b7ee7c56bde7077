// Syncs a large save to the disk while it is being written, so that SQLite's own syncs are short.
// These additional syncs write only what the operating system may write at any time.
module;

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:background_sync;

import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

/// Additional handles of a database and its journal, which take no lock. They are opened through
/// SQLite, since closing any other descriptor of the database would release the save's lock.
class SyncHandles {
public:
    explicit SyncHandles(const fs::path& path) : connection_{path, Connection::OpenMode::existing} {
        connection_.check_status(sqlite3_file_control(
            connection_.get_handle(), "main", SQLITE_FCNTL_VFS_POINTER, static_cast<void*>(&vfs_)));
        journal_storage_.resize(static_cast<std::size_t>(vfs_->szOsFile));
    }
    SyncHandles(const SyncHandles&) = delete;
    SyncHandles& operator=(const SyncHandles&) = delete;
    ~SyncHandles() { close_journal(); }

    /// Returns false if a sync fails.
    bool sync_files() {
        // There is no journal before the first change, or in WAL mode.
        const char* const name =
            sqlite3_filename_journal(sqlite3_db_filename(connection_.get_handle(), "main"));
        if (int output_flags = 0;
            get_journal()->pMethods == nullptr &&
            vfs_->xOpen(vfs_, name, get_journal(), SQLITE_OPEN_READONLY | SQLITE_OPEN_MAIN_JOURNAL,
                        &output_flags) != SQLITE_OK) {
            close_journal();
            return true;
        }
        sqlite3_file* const database = connection_.get_file();
        // One of the two files grows with every page that is changed.
        const sqlite3_int64 size = query_size(get_journal()) + query_size(database);
        return std::exchange(synced_size_, size) == size ||
               (sync_file(get_journal()) && sync_file(database));
    }

private:
    static sqlite3_int64 query_size(sqlite3_file* file) {
        sqlite3_int64 size = 0;
        return file->pMethods->xFileSize(file, &size) == SQLITE_OK ? size : 0;
    }

    static bool sync_file(sqlite3_file* file) {
        return file->pMethods->xSync(file, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY) == SQLITE_OK;
    }

    sqlite3_file* get_journal() { return reinterpret_cast<sqlite3_file*>(journal_storage_.data()); }

    void close_journal() {
        if (get_journal()->pMethods != nullptr) {
            get_journal()->pMethods->xClose(get_journal());
            get_journal()->pMethods = nullptr;
        }
    }

    Connection connection_;
    sqlite3_vfs* vfs_ = nullptr;
    std::vector<std::byte> journal_storage_;
    sqlite3_int64 synced_size_ = 0; // The total size of both files at the last sync.
};

/// Syncs a database and its journal repeatedly, on another thread.
class BackgroundSync {
public:
#ifdef __linux__
    static constexpr bool is_supported = true;
#else // Elsewhere an open journal cannot be deleted, or only one handle reports a failed write.
    static constexpr bool is_supported = false;
#endif

    explicit BackgroundSync(const fs::path& path)
        : handles_{std::make_shared<SyncHandles>(path)},
          succeeded_{std::async([this, stop_requested = stop_signal_.get_future()] {
              while (stop_requested.wait_for(std::chrono::microseconds{500}) !=
                     std::future_status::ready) {
                  if (!handles_->sync_files()) {
                      return false;
                  }
              }
              return true;
          })} {}
    BackgroundSync(const BackgroundSync&) = delete;
    BackgroundSync& operator=(const BackgroundSync&) = delete;
    ~BackgroundSync() {
        if (succeeded_.valid()) {
            stop_signal_.set_value();
        }
    }

    /// Must precede the commit. Throws `ErrorCode::io` if a sync failed.
    void stop_thread() {
        stop_signal_.set_value();
        if (!succeeded_.get()) {
            detail::fail(ErrorCode::io, "disk I/O error while syncing it");
        }
    }

    /// Closes the journal that the commit deleted. The operating system then frees its disk space,
    /// which is slow, so this runs on another thread.
    [[nodiscard]] std::future<void> close_journal_async() {
        return std::async([handles = std::move(handles_)]() mutable { handles.reset(); });
    }

private:
    std::shared_ptr<SyncHandles> handles_;
    std::promise<void> stop_signal_;
    std::future<bool> succeeded_; // Declared last: it joins a thread that uses the other members.
};

} // namespace cairn::sqlite
