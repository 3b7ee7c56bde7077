// Identifies the kind of a file, so that a back end can name a file of the wrong kind.
module;

#include <array>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

export module cairn.schema:file_kind;

export namespace cairn::stored {

/// The first bytes of every snapshot.
inline constexpr std::array<unsigned char, 8> snapshot_magic{0x89, 'C', 'A',  'I',
                                                             'R',  'N', '\r', '\n'};

/// The kind of a file, determined by its first bytes and never by its name.
enum class FileKind {
    missing,
    directory,
    special, ///< A device, a pipe or a socket.
    empty,
    snapshot,
    database, ///< Any SQLite database, Cairn's or not.
    other,
};

/// Returns the kind of the file at `path`. A database whose first transaction is unfinished has no
/// header yet, and is recognized by its journal. SQLite's locks are not affected. Throws
/// `ErrorCode::io` if the file cannot be read.
[[nodiscard]] FileKind get_file_kind(const std::filesystem::path& path);

/// The `-journal`, `-wal` and `-shm` files of `path` that exist and hold SQLite's data. SQLite
/// applies them to whichever file has that path, so remove them before renaming a file to it.
[[nodiscard]] std::vector<std::filesystem::path>
find_journal_files(const std::filesystem::path& path);

/// Returns the kind of a file that starts with `prefix`, of which 16 bytes suffice.
[[nodiscard]] FileKind classify_file_prefix(std::span<const std::byte> prefix) noexcept;

/// Returns the text for `kind` in messages, such as "an empty file".
[[nodiscard]] std::string describe_file_kind(FileKind kind);

/// Throws unless `actual` is `expected`: `ErrorCode::io` for a missing file, and otherwise
/// `ErrorCode::wrong_file`. The message names both kinds; the caller adds the path.
void check_file_kind(FileKind actual, FileKind expected);

} // namespace cairn::stored
