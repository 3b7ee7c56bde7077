// The public API that loads, merges and inspects snapshots.
module;

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

export module cairn.snapshot:load;

import cairn.schema;

export namespace cairn::snapshot {

/// The format that this Cairn writes, and the newest that it reads.
inline constexpr std::uint32_t format_version = 2;

/// How a snapshot's values are stored. Sizes are in bytes, before compression.
struct Layout {
    bool compressed = false;
    /// The size of the free ids, relations, resources, shared objects and enable bits.
    std::uint64_t globals_bytes = 0;
    /// For each table of the catalog, the size of each of its components' columns.
    std::vector<std::vector<std::uint64_t>> column_bytes = {};
};

/// The contents of a snapshot's header.
struct Info {
    std::uint32_t format_version = 0;
    std::uint32_t game_version = 0;
    std::uint64_t entities = 0;
    std::uint64_t file_bytes = 0;
    Metadata metadata = {};
    stored::Catalog catalog = {}; ///< The stored types and archetypes, validated.
    Layout layout = {};
};

/// Replaces the contents of `world` with the snapshot at `path`, after this process's pending saves
/// to that file have ended. On failure it changes nothing, and throws an `Error` that names the
/// file, the cause and any backups. It never loads a backup automatically.
LoadReport load(World& world, const Schema& schema, const std::filesystem::path& path);

/// As `load`, from the bytes of a snapshot.
LoadReport decode(World& world, const Schema& schema, std::span<const std::byte> bytes);

/// Adds the entities and links at `path` to `world` under new ids, and returns those ids in stored
/// order. References among them are remapped, and each other referenced id becomes a distinct dead
/// handle. Resources are unchanged. Fails as `load` does.
std::vector<Entity> merge(World& world, const Schema& schema, const std::filesystem::path& path);

/// As `merge`, from the bytes of a snapshot.
std::vector<Entity> merge(World& world, const Schema& schema, std::span<const std::byte> bytes);

/// Reads only the header at `path`, so it does not detect corruption after that. It does not wait
/// for pending saves. Fails as `load` does.
[[nodiscard]] Info info(const std::filesystem::path& path);

/// As `info`, from the bytes of a snapshot.
[[nodiscard]] Info info(std::span<const std::byte> bytes);

} // namespace cairn::snapshot
