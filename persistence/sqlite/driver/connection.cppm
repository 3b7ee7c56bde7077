// A connection that does not trust its file, and translates SQLite's result codes into errors.
module;

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>

#include <sqlite3.h>

export module cairn.sqlite.driver:connection;

import cairn;

export namespace cairn::sqlite {

/// Counts decoded bytes and SQLite's virtual machine steps. Without it, a small file could take any
/// time and memory, through pages that are linked twice or defaults that are used repeatedly.
class ResourceLimit {
public:
    /// Constructs a limit that is never reached.
    ResourceLimit() = default;
    explicit ResourceLimit(std::uint64_t file_size)
        : file_size_{file_size}, remaining_{get_total()} {}

    /// Subtracts `amount`, and returns whether that much remained.
    inline bool try_consume(std::uint64_t amount) noexcept {
        const bool is_available = amount <= remaining_;
        remaining_ -= std::min(amount, remaining_);
        return is_available;
    }

    /// Subtracts `amount`. Throws `ErrorCode::limit` if less remained.
    inline void consume(std::uint64_t amount) {
        if (!try_consume(amount)) {
            throw_exceeded();
        }
    }

    [[noreturn]] void throw_exceeded() const {
        detail::fail(ErrorCode::limit,
                     "its decoded size exceeds the limit of {} bytes (64 MiB + 64 times the file "
                     "size of {} bytes)",
                     get_total(), file_size_);
    }

private:
    [[nodiscard]] std::uint64_t get_total() const { return (64U << 20U) + 64 * file_size_; }

    std::uint64_t file_size_ = 0;
    std::uint64_t remaining_ = std::numeric_limits<std::uint64_t>::max();
};

namespace fs = std::filesystem;

/// Returns the size of the file at `path`, or zero if it does not exist.
std::uint64_t get_file_size(const fs::path& path);

/// Whether two threads may use separate connections at once. It is false for a library that was
/// built with SQLITE_THREADSAFE=0, or that the program set to SQLITE_CONFIG_SINGLETHREAD.
bool is_sqlite_thread_safe();

/// One thread's connection to a database file. Triggers, views and virtual tables are disabled.
class Connection {
public:
    /// An `immutable` connection only reads. It takes no lock and ignores any journal or log.
    enum class OpenMode { existing, create, immutable };

    /// `path` must be absolute, so that SQLite cannot interpret it as a URI or as ":memory:".
    Connection(fs::path path, OpenMode mode, std::chrono::milliseconds busy_timeout = {});
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() = default;

    [[nodiscard]] inline sqlite3* get_handle() const noexcept { return handle_.get(); }
    [[nodiscard]] const fs::path& get_path() const noexcept { return path_; }
    [[nodiscard]] bool is_autocommit() const { return sqlite3_get_autocommit(get_handle()) != 0; }
    [[nodiscard]] bool is_read_only() const {
        return sqlite3_db_readonly(get_handle(), "main") == 1;
    }

    [[nodiscard]] inline ResourceLimit& get_resource_limit() noexcept { return resource_limit_; }
    void reset_resource_limit() { resource_limit_ = ResourceLimit{get_database_size()}; }
    void remove_resource_limit() { resource_limit_ = {}; }

    void set_busy_timeout(std::chrono::milliseconds timeout);

    /// Sets a boolean SQLITE_DBCONFIG `option`.
    void set_option(int option, bool is_enabled) {
        check_status(sqlite3_db_config(get_handle(), option, is_enabled ? 1 : 0, nullptr));
    }

    /// Returns the total size of the file and its write-ahead log.
    [[nodiscard]] std::uint64_t get_database_size() const {
        return get_file_size(path_) + get_file_size(fs::path{path_} += "-wal");
    }

    /// A row takes at least six bytes of the file.
    [[nodiscard]] std::uint64_t get_max_row_count() const { return get_database_size() / 6; }

    /// Whether the path no longer refers to the open file.
    [[nodiscard]] bool has_file_moved() const;

    /// Returns SQLite's own handle of the database file.
    [[nodiscard]] sqlite3_file* get_file() const;

    /// Returns the big-endian integer at `offset` in the header on disk, or zero if it is absent.
    [[nodiscard]] std::uint32_t read_header_field(int offset) const;

    /// Returns the primary result code of the last `throw_error`.
    [[nodiscard]] int get_last_error_code() const noexcept { return last_error_code_; }

    inline void check_status(int status) const {
        if (status != SQLITE_OK) [[unlikely]] {
            throw_error(status);
        }
    }

    /// Throws the `Error`, or `std::bad_alloc`, that corresponds to the result code `status`.
    [[noreturn]] void throw_error(int status) const;

private:
    void apply_security_settings();

    fs::path path_;
    ResourceLimit resource_limit_;
    mutable int last_error_code_ = SQLITE_OK;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

} // namespace cairn::sqlite
