// Recognizes snapshots, SQLite databases and SQLite journals by their magic numbers.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {

namespace fs = std::filesystem;

namespace {

bool starts_with_magic(std::span<const std::byte> prefix, std::string_view magic) {
    return prefix.size() >= magic.size() &&
           std::memcmp(prefix.data(), magic.data(), magic.size()) == 0;
}

/// Whether `prefix` is empty or starts with the zeros of a header that SQLite has yet to write.
bool is_header_unwritten(std::span<const std::byte> prefix) {
    return std::ranges::all_of(prefix.first(std::min<std::size_t>(prefix.size(), 8)),
                               [](std::byte value) { return value == std::byte{0}; });
}

/// Whether `path` is a regular file whose header is unwritten or starts with `magic`.
bool is_journal_file(const fs::path& path, std::string_view magic) {
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
        return false;
    }
    try {
        const InputFile file{path};
        return is_header_unwritten(file.get_prefix()) ||
               starts_with_magic(file.get_prefix(), magic);
    } catch (const std::system_error& error) {
        // SQLite also treats an unreadable journal as a valid one.
        return error.code() != std::errc::no_such_file_or_directory;
    }
}

} // namespace

FileKind get_file_kind(const fs::path& path) {
    std::error_code status_error;
    switch (fs::status(path, status_error).type()) {
    case fs::file_type::not_found:
        return FileKind::missing;
    case fs::file_type::none:
        throw_open_error(path, status_error);
    case fs::file_type::directory:
        return FileKind::directory;
    case fs::file_type::regular:
        break;
    default:
        return FileKind::special;
    }
    try {
        const InputFile file{path};
        return is_header_unwritten(file.get_prefix()) &&
                       !find_journal_files(resolve_path(path)).empty()
                   ? FileKind::database
                   : classify_file_prefix(file.get_prefix());
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::no_such_file_or_directory) {
            return FileKind::missing;
        }
        throw_open_error(path, error.code());
    }
}

std::vector<fs::path> find_journal_files(const fs::path& path) {
    std::vector<fs::path> journal_files;
    for (const auto& [suffix, magic] : {std::pair{"-journal", "\xD9\xD5\x05\xF9"},
                                        {"-wal", "\x37\x7F\x06"},
                                        {"-shm", "\x18\xE2\x2D"}}) {
        if (fs::path candidate = fs::path{path} += suffix; is_journal_file(candidate, magic)) {
            journal_files.push_back(std::move(candidate));
        }
    }
    return journal_files;
}

FileKind classify_file_prefix(std::span<const std::byte> prefix) noexcept {
    if (prefix.empty()) {
        return FileKind::empty;
    }
    // A file that ends inside the magic number is a truncated snapshot.
    if (std::memcmp(prefix.data(), snapshot_magic.data(),
                    std::min(prefix.size(), snapshot_magic.size())) == 0) {
        return FileKind::snapshot;
    }
    constexpr std::string_view sqlite_magic{"SQLite format 3\0", 16};
    return starts_with_magic(prefix, sqlite_magic) ? FileKind::database : FileKind::other;
}

std::string describe_file_kind(FileKind kind) {
    switch (kind) {
    case FileKind::directory:
        return "a directory";
    case FileKind::special:
        return "a device or a pipe";
    case FileKind::empty:
        return "an empty file";
    case FileKind::snapshot:
        return "a Cairn snapshot";
    case FileKind::database:
        return "an SQLite database";
    default:
        return "some other kind of file";
    }
}

void check_file_kind(FileKind actual, FileKind expected) {
    if (actual == expected) {
        return;
    }
    if (actual == FileKind::missing) {
        detail::fail(ErrorCode::io,
                     "the file does not exist; check the path and the working directory");
    }
    detail::fail(ErrorCode::wrong_file, "it is {}, not {}{}", describe_file_kind(actual),
                 describe_file_kind(expected),
                 actual == FileKind::snapshot   ? "; use cairn::snapshot::load"
                 : actual == FileKind::database ? "; if Cairn wrote it, use cairn::sqlite::load"
                                                : "");
}

} // namespace cairn::stored
