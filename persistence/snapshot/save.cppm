// The public API that writes and hashes snapshots.
module;

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

export module cairn.snapshot:save;

import cairn.schema;
import :disk;

export namespace cairn::snapshot {

/// How to write a snapshot. `encode` ignores `backups` and `disk`.
struct SaveOptions {
    /// Compresses the values with Zstandard.
    bool compress = false;
    /// The number of earlier saves to keep beside the file, as `NAME.1` (the newest) to `NAME.N`.
    std::size_t backups = 0;
    /// Key-value pairs that `info` returns without reading the world.
    Metadata metadata = {};
    /// Overrides the file system calls. It must outlive the save.
    Disk* disk = nullptr;
    /// Adds the `ChildOf` descendants of a part's entities to the part.
    bool include_descendants = false;
};

/// A type that selects entities from a world, as a query does.
template <class Query>
concept Selection = requires(Query& query) {
    { query.world() } -> std::convertible_to<const World&>;
    { query.select() } -> std::convertible_to<std::span<const Entity>>;
};

} // namespace cairn::snapshot

namespace cairn::detail {

/// Returns a guard that makes a `changed` query report its changes again if the save fails.
template <class Query>
ChangeGuard make_change_guard(const Query& query) noexcept {
    if constexpr (std::derived_from<Query, QueryBase>) {
        return ChangeGuard{&query};
    } else {
        return ChangeGuard{nullptr};
    }
}

} // namespace cairn::detail

export namespace cairn::snapshot {

/// Writes `world` to `path`, after any earlier save to it, and returns when the file is durable.
/// After any failure or crash, the file is the old save or the new one. Throws an `Error` that
/// names the file: `unknown_type` if `schema` lacks one of the world's types, `wrong_file` if
/// `path` is a directory, a device or a database, `busy` if another process locks it for 30
/// seconds, or `io`.
void save(const World& world, const Schema& schema, const std::filesystem::path& path,
          const SaveOptions& options = {});

/// Writes only the entities in `part` and the links among them, for `merge` to add to a world.
void save(const World& world, std::span<const Entity> part, const Schema& schema,
          const std::filesystem::path& path, const SaveOptions& options = {});

/// Writes the part that consists of `root` and its descendants, without the link to its parent.
template <std::same_as<Entity> Root>
void save(const World& world, Root root, const Schema& schema, const std::filesystem::path& path,
          SaveOptions options = {}) {
    options.include_descendants = true;
    snapshot::save(world, std::span<const Entity>{&root, 1}, schema, path, options);
}

/// Writes only the entities that `query` selects, with all of their components. If it throws, a
/// `changed` query reports the same changes again.
template <Selection Query>
void save(Query&& query, const Schema& schema, const std::filesystem::path& path,
          const SaveOptions& options = {}) {
    detail::ChangeGuard guard = detail::make_change_guard(query);
    snapshot::save(query.world(), query.select(), schema, path, options);
    guard.commit();
}

/// Copies `world`, and writes the copy on a new thread. `world` and `schema` may then change or be
/// destroyed. A world that cannot be serialized throws here; `get` throws every other error.
Pending<> save_async(const World& world, const Schema& schema, const std::filesystem::path& path,
                     const SaveOptions& options = {});

/// The bytes that `save` would write. Unlike `hash`, they depend on the order of unordered
/// containers, and on the values of `T{}`.
[[nodiscard]] std::vector<std::byte> encode(const World& world, const Schema& schema,
                                            const SaveOptions& options = {});

/// The bytes that `save` would write for the entities in `part`.
[[nodiscard]] std::vector<std::byte> encode(const World& world, std::span<const Entity> part,
                                            const Schema& schema, const SaveOptions& options = {});

/// The bytes that `save` would write for `root` and its descendants.
template <std::same_as<Entity> Root>
[[nodiscard]] std::vector<std::byte> encode(const World& world, Root root, const Schema& schema,
                                            SaveOptions options = {}) {
    options.include_descendants = true;
    return snapshot::encode(world, std::span<const Entity>{&root, 1}, schema, options);
}

/// The bytes that `save` would write for `query`.
template <Selection Query>
[[nodiscard]] std::vector<std::byte> encode(Query&& query, const Schema& schema,
                                            const SaveOptions& options = {}) {
    detail::ChangeGuard guard = detail::make_change_guard(query);
    std::vector<std::byte> bytes = snapshot::encode(query.world(), query.select(), schema, options);
    guard.commit();
    return bytes;
}

/// A hash of everything that a save would hold, including the row order and the free ids. It is the
/// same for equal worlds in any process. It is not cryptographic, so collisions can be constructed.
[[nodiscard]] std::uint64_t hash(const World& world, const Schema& schema);

} // namespace cairn::snapshot
