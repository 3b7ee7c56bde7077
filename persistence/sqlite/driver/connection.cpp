// Opening and hardening a connection, and translating SQLite's result codes.
module;

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite.driver;

import cairn.json;
import cairn.schema;

namespace cairn::sqlite {
namespace {

constexpr int min_sqlite_version = 3'040'000;
static_assert(SQLITE_VERSION_NUMBER >= min_sqlite_version, "Cairn needs SQLite 3.40 or newer");

/// A shared library can be older than the header that Cairn was compiled with.
void check_sqlite_version() {
    if (sqlite3_libversion_number() < min_sqlite_version) {
        detail::fail(ErrorCode::invalid_argument,
                     "this program has loaded SQLite {}, and Cairn needs 3.40 or newer",
                     sqlite3_libversion());
    }
}

void check_is_database(const fs::path& path) {
    stored::check_file_kind(stored::get_file_kind(path), stored::FileKind::database);
}

void check_can_open(const fs::path& path, Connection::OpenMode mode) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::not_found && mode == Connection::OpenMode::create) {
        return stored::check_parent_directory(path);
    }
    // SQLite treats a file of one byte as empty, and applies a stale journal to a file of any kind.
    // A database with a torn header does need its journal.
    if (!fs::is_regular_file(status) || get_file_size(path) == 1 ||
        (!stored::find_journal_files(path).empty() &&
         stored::get_file_kind(path) == stored::FileKind::snapshot)) {
        check_is_database(path);
    }
}

/// Throws if `path` is longer than the default VFS allows.
void check_path_length(const fs::path& path) {
    const sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
    const int max_length = vfs == nullptr ? 0 : vfs->mxPathname - int{sizeof "-journal" - 1};
    if (const std::size_t length = path.u8string().size();
        vfs != nullptr && std::cmp_greater(length, max_length)) {
        detail::fail(ErrorCode::io,
                     "its absolute path is too long for SQLite: {} bytes, and the limit is {} ({} "
                     "with the suffix -journal)",
                     length, max_length, vfs->mxPathname);
    }
}

std::u8string make_immutable_uri(const fs::path& file) {
    const std::u8string path = file.generic_u8string();
    std::u8string uri = path.starts_with(u8'/') ? u8"file://" : u8"file:///";
    for (const char8_t character : path) {
        uri += character == u8'%'   ? u8"%25"
               : character == u8'?' ? u8"%3F"
               : character == u8'#' ? u8"%23"
                                    : std::u8string{character};
    }
    return uri + u8"?immutable=1";
}

/// SQLite reports corruption and features that this connection lacks with the same result code.
[[noreturn]] void throw_invalid_content(const std::string& cause) {
    constexpr std::array missing_features{"no such collation sequence", "no such function",
                                          "unknown function", "no such module", "unsafe use of"};
    if (std::ranges::any_of(missing_features,
                            [&](const char* text) { return cause.contains(text); })) {
        detail::fail(ErrorCode::mismatch,
                     "an index, column or table that was added to the file needs a feature that "
                     "Cairn's connection to SQLite {} lacks ({}); drop it with the program that "
                     "created it",
                     sqlite3_libversion(), cause);
    }
    if (cause.starts_with("malformed database schema") || cause == "unsupported file format") {
        stored::throw_damaged("the database is damaged, or needs a newer SQLite than {}: {}",
                              sqlite3_libversion(), cause);
    }
    stored::throw_damaged("the database is damaged: {}", cause);
}

/// Versions before 3.42 do not mark the JSON functions as innocuous, so an untrusted schema with an
/// index on one is unreadable. This trusts the schema, and unregisters the program's own functions
/// that are not innocuous.
void allow_builtin_functions_in_schema(Connection& connection) {
    std::vector<std::tuple<std::string, std::string, int>> unsafe_functions;
    for (Statement row{connection, "PRAGMA function_list"}; row.step();) {
        if (row.get_integer(1) == 0 && (row.get_integer(5) & SQLITE_INNOCUOUS) == 0) {
            unsafe_functions.emplace_back(row.get_text(0), row.get_text(3),
                                          static_cast<int>(row.get_integer(4)));
        }
    }
    for (const auto& [name, encoding_name, argument_count] : unsafe_functions) {
        const int encoding = encoding_name == "utf8"      ? SQLITE_UTF8
                             : encoding_name == "utf16le" ? SQLITE_UTF16LE
                                                          : SQLITE_UTF16BE;
        connection.check_status(sqlite3_create_function(connection.get_handle(), name.c_str(),
                                                        argument_count, encoding, nullptr, nullptr,
                                                        nullptr, nullptr));
    }
    connection.set_option(SQLITE_DBCONFIG_TRUSTED_SCHEMA, true);
}

} // namespace

std::uint64_t get_file_size(const fs::path& path) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    return error ? 0 : size;
}

bool is_sqlite_thread_safe() {
    // No call reports single-thread mode, but in it a connection lacks the mutex that it requests.
    sqlite3* handle = nullptr;
    const int status =
        sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_FULLMUTEX, nullptr);
    const bool has_mutex = status == SQLITE_OK && sqlite3_db_mutex(handle) != nullptr;
    sqlite3_close_v2(handle);
    return has_mutex;
}

Connection::Connection(fs::path path, OpenMode mode, std::chrono::milliseconds busy_timeout)
    : path_{std::move(path)} {
    check_sqlite_version();
    check_can_open(path_, mode);
    check_path_length(path_);
    // Even a load opens the file for writing, so that a hot journal can be rolled back.
    const int flags =
        mode == OpenMode::immutable
            ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI
            : SQLITE_OPEN_READWRITE | (mode == OpenMode::create ? SQLITE_OPEN_CREATE : 0);
    const std::u8string name =
        mode == OpenMode::immutable ? make_immutable_uri(path_) : path_.u8string();
    sqlite3* handle = nullptr;
    const int status =
        sqlite3_open_v2(reinterpret_cast<const char*>(name.c_str()), &handle,
                        flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE, nullptr);
    handle_.reset(handle);
    check_status(status);
    set_busy_timeout(busy_timeout);
    apply_security_settings();
}

void Connection::apply_security_settings() {
    set_option(SQLITE_DBCONFIG_DEFENSIVE, true);
    for (const int option : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                             SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_FKEY,
                             SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_DQS_DDL}) {
        set_option(option, false);
    }
    check_status(sqlite3_drop_modules(get_handle(), nullptr));
    if (sqlite3_libversion_number() < 3'042'000) {
        allow_builtin_functions_in_schema(*this);
    }
    sqlite3_limit(get_handle(), SQLITE_LIMIT_LENGTH, static_cast<int>(stored::json::max_row_bytes));
    constexpr int step_count = 1 << 14;
    const auto on_progress = [](void* limit) {
        return static_cast<ResourceLimit*>(limit)->try_consume(step_count) ? 0 : 1;
    };
    sqlite3_progress_handler(get_handle(), step_count, on_progress, &resource_limit_);
    execute_sql(*this, "PRAGMA cell_size_check = ON");
}

void Connection::set_busy_timeout(std::chrono::milliseconds timeout) {
    const auto milliseconds = std::clamp<std::int64_t>(timeout.count(), 0, 0x7FFF'FFFF);
    check_status(sqlite3_busy_timeout(get_handle(), static_cast<int>(milliseconds)));
}

bool Connection::has_file_moved() const {
    int has_moved = 0;
    sqlite3_file_control(get_handle(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved != 0;
}

sqlite3_file* Connection::get_file() const {
    sqlite3_file* file = nullptr;
    check_status(sqlite3_file_control(get_handle(), "main", SQLITE_FCNTL_FILE_POINTER,
                                      static_cast<void*>(&file)));
    return file;
}

std::uint32_t Connection::read_header_field(int offset) const {
    std::uint32_t value = 0;
    sqlite3_file* const file = get_file();
    if (const int status = file->pMethods->xRead(file, &value, sizeof value, offset);
        status != SQLITE_OK && status != SQLITE_IOERR_SHORT_READ) {
        detail::fail(ErrorCode::io, sqlite3_errstr(status));
    }
    return std::byteswap(value);
}

void Connection::throw_error(int status) const {
    if ((status & 0xFF) == SQLITE_NOMEM ||
        sqlite3_extended_errcode(get_handle()) == SQLITE_IOERR_NOMEM) {
        throw std::bad_alloc{};
    }
    last_error_code_ = status & 0xFF;
    std::string cause = stored::json::truncate_for_message(sqlite3_errmsg(get_handle()), 1024);
    switch (last_error_code_) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        detail::fail(ErrorCode::busy, "another program holds a lock on the file; finish its "
                                      "transaction or close it, and try again");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (const int error_number = sqlite3_system_errno(get_handle()); error_number != 0) {
            cause += detail::format_text(" ({})", std::system_category().message(error_number));
        }
        [[fallthrough]];
    case SQLITE_FULL:
    case SQLITE_READONLY:
    case SQLITE_PERM:
        detail::fail(ErrorCode::io, cause);
    case SQLITE_TOOBIG:
        stored::json::throw_row_too_large();
    case SQLITE_INTERRUPT:
        resource_limit_.throw_exceeded();
    case SQLITE_CONSTRAINT:
        detail::fail(ErrorCode::mismatch,
                     "the world violates a constraint that was added to the file ({}); drop that "
                     "index or constraint",
                     cause);
    case SQLITE_NOTADB:
        check_is_database(path_);
        [[fallthrough]];
    default:
        throw_invalid_content(cause);
    }
}

} // namespace cairn::sqlite
