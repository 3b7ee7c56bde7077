// Saves a world to an SQLite database that users can query and edit, and loads it back.
module;

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

export module cairn.sqlite;

export import cairn.schema;

export namespace cairn::sqlite {

/// The version of the database layout that this library writes.
inline constexpr std::uint32_t format_version = 2;

/// How long a call waits for another program to unlock the file, by default.
inline constexpr std::chrono::milliseconds default_busy_timeout{3000};

/// The options of `save`.
struct SaveOptions {
    /// Lets a `Database` erase external edits, and lets any save add its tables to a database that
    /// Cairn did not write.
    bool overwrite = false;
    /// Replaces the metadata that the file had.
    Metadata metadata = {};
    /// If another program locks the file for longer, the save throws `ErrorCode::busy`.
    std::chrono::milliseconds busy_timeout = default_busy_timeout;
};

/// The options of the functions that read a database.
struct LoadOptions {
    /// Makes SQLite check every page and index of the file first, user-defined ones included.
    bool check_integrity = false;
    /// If another program locks the file for longer, the call throws `ErrorCode::busy`.
    std::chrono::milliseconds busy_timeout = default_busy_timeout;
};

/// What a save changed, counting the rows of entities, resources and links, and one row for each
/// block of 64 enable bits that differs.
struct SaveReport {
    std::uint64_t rows_written = 0; ///< Rows that were inserted or replaced.

    bool operator==(const SaveReport&) const = default;
};

/// Where one archetype is stored, and how large its values are.
struct TableInfo {
    std::string name = {}; ///< Its table's name. Empty if it has no entities, and so no table.
    /// For each of its components, the bytes of all values, as a snapshot would hold them.
    std::vector<std::uint64_t> column_bytes = {};
};

/// What a database holds.
struct Info {
    std::uint32_t format_version = 0; ///< The file's, which may be older than the library's.
    Metadata metadata = {};
    stored::Catalog catalog = {};       ///< Types, fields, and archetypes with their row counts.
    std::vector<TableInfo> tables = {}; ///< One for each of `catalog.tables`.
    std::uint64_t entities = 0;
    std::uint64_t file_bytes = 0;
};

/// Replaces the world in the database at `path`, in one transaction, creating the file if it is
/// missing. User-defined tables, views, indexes and triggers are kept; edits to the saved world are
/// not. Deleted content is overwritten. If it throws, the file holds either the previous save or
/// this one, complete; a first save that fails before its commit leaves no file.
SaveReport save(const World& world, const Schema& schema, const std::filesystem::path& path,
                const SaveOptions& options = {});

/// As `save`, on another thread. The world may change or be destroyed as soon as this returns. If
/// SQLite is single-threaded, the save runs within this call, and the result reports its outcome.
Pending<SaveReport> save_async(const World& world, const Schema& schema,
                               const std::filesystem::path& path, const SaveOptions& options = {});

/// Replaces the world's contents with the database's, edits included, or throws and changes
/// nothing. An error about a cell names its table, row and column. If the contents differ from the
/// last save's, SQLite also checks the file's page structure.
LoadReport load(World& world, const Schema& schema, const std::filesystem::path& path,
                const LoadOptions& options = {});

/// Reads only the metadata, and none of the world's rows. Throws as `load` does.
[[nodiscard]] Metadata metadata(const std::filesystem::path& path, const LoadOptions& options = {});

/// Describes a database without the game's types. Reads every row, and throws as `load` does.
[[nodiscard]] Info info(const std::filesystem::path& path, const LoadOptions& options = {});

/// As `info`, without reading the entities' rows. Every count of rows or of their bytes is zero.
[[nodiscard]] Info outline(const std::filesystem::path& path, const LoadOptions& options = {});

/// Returns `value` as the JSON that a database would hold. `walker` must be that of `shapes`.
/// Throws `ErrorCode::damaged` if `value` does not start with a value of `shape`.
[[nodiscard]] std::string json_of(std::span<const stored::Shape> shapes,
                                  const stored::Walker& walker, stored::ShapeId shape,
                                  stored::ByteView value);

/// Renames `replacement` to `path`, which may be a database with a journal or a write-ahead log.
/// Those are applied and removed first, so that SQLite cannot apply them to the new file. Throws
/// `ErrorCode::busy` if another connection is using the database, and `ErrorCode::io` if the rename
/// fails; `path` then keeps its contents.
void replace_file(const std::filesystem::path& path, const std::filesystem::path& replacement);

/// A database that is saved to repeatedly. It keeps a copy of what it last saved or loaded,
/// and compares the world with that, so a save writes only the rows that differ. It holds no lock
/// between calls. Calls take effect in the order in which they are made, from any threads.
class Database {
public:
    /// Does not open the file yet.
    explicit Database(const std::filesystem::path& path);
    /// A moved-from database can only be destroyed or assigned to.
    Database(Database&&) noexcept;
    Database& operator=(Database&&) noexcept;
    /// Does not wait for `save_async`, which continues without this object.
    ~Database();

    /// As `sqlite::save`. Throws `ErrorCode::edited`, unless `options.overwrite` is set, if Cairn's
    /// tables or views were edited since this object last saved or loaded them. If it has done
    /// neither, the file is compared with the last save that was written to it.
    SaveReport save(const World& world, const Schema& schema, const SaveOptions& options = {});

    /// As `save`, in the background like `sqlite::save_async`.
    Pending<SaveReport> save_async(const World& world, const Schema& schema,
                                   const SaveOptions& options = {});

    /// As `sqlite::load`. The edits that it loads no longer make a save throw.
    LoadReport load(World& world, const Schema& schema, const LoadOptions& options = {});

    /// The file's absolute path.
    [[nodiscard]] const std::filesystem::path& path() const noexcept;

private:
    struct Impl;
    std::shared_ptr<Impl> impl_;
};

} // namespace cairn::sqlite
