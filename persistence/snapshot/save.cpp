// The public functions that write a snapshot to a file or to memory, or hash it.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.snapshot;

import :atomic_file_writer;
import :canonical;
import :writer;

namespace cairn::snapshot {

namespace fs = std::filesystem;
using stored::capture_world;
using stored::SerializedWorld;

namespace {

template <std::invocable Function>
auto call_with_path_in_errors(const fs::path& path, Function function) {
    try {
        return function();
    } catch (...) {
        stored::rethrow_with_path("save", path);
    }
}

void write_file(const SerializedWorld& world, const fs::path& path, const SaveOptions& options) {
    Disk default_disk;
    AtomicFileWriter file{options.disk != nullptr ? *options.disk : default_disk, path};
    SnapshotWriter{world, options.compress}.write_to_sink(
        [&](stored::ByteView bytes) { file.write(bytes); });
    file.commit(options.backups);
}

void lock_and_write_file(SerializedWorld world, const fs::path& path, const SaveOptions& options) {
    world.metadata = options.metadata;
    const stored::PathLock lock{path};
    lock.wait();
    write_file(world, lock.get_path(), options);
}

std::vector<std::byte> encode_world(SerializedWorld world, const SaveOptions& options) {
    world.metadata = options.metadata;
    return SnapshotWriter{world, options.compress}.write_to_memory();
}

SerializedWorld capture_part(const World& world, std::span<const Entity> part, const Schema& schema,
                             const SaveOptions& options) {
    if (!options.include_descendants) {
        return capture_world(world, schema, part);
    }
    std::vector<Entity> entities{part.begin(), part.end()};
    std::vector<Entity> listed = entities;
    std::sort(listed.begin(), listed.end());
    // A child has one parent, so only a listed one could be added twice.
    for (std::size_t index = 0; index < entities.size(); ++index) {
        for (const Entity child : world.sources<ChildOf>(entities[index])) {
            if (!std::ranges::binary_search(listed, child)) {
                entities.push_back(child);
            }
        }
    }
    return capture_world(world, schema, entities);
}

} // namespace

void save(const World& world, const Schema& schema, const fs::path& path,
          const SaveOptions& options) {
    call_with_path_in_errors(
        path, [&] { lock_and_write_file(capture_world(world, schema), path, options); });
}

void save(const World& world, std::span<const Entity> part, const Schema& schema,
          const fs::path& path, const SaveOptions& options) {
    call_with_path_in_errors(path, [&] {
        lock_and_write_file(capture_part(world, part, schema, options), path, options);
    });
}

Pending<> save_async(const World& world, const Schema& schema, const fs::path& path,
                     const SaveOptions& options) {
    return call_with_path_in_errors(path, [&] {
        SerializedWorld owned = stored::copy_to_owned_buffer(capture_world(world, schema));
        owned.metadata = options.metadata;
        auto task = [copy = std::move(owned), path, options](const fs::path& resolved) {
            call_with_path_in_errors(path, [&] { write_file(copy, resolved, options); });
        };
        return Pending<>{path, std::move(task)};
    });
}

std::vector<std::byte> encode(const World& world, const Schema& schema,
                              const SaveOptions& options) {
    return encode_world(capture_world(world, schema), options);
}

std::vector<std::byte> encode(const World& world, std::span<const Entity> part,
                              const Schema& schema, const SaveOptions& options) {
    return encode_world(capture_part(world, part, schema, options), options);
}

std::uint64_t hash(const World& world, const Schema& schema) {
    const SerializedWorld canonical = canonicalize_world(capture_world(world, schema));
    return SnapshotWriter{canonical, false}.write_to_sink([](stored::ByteView) {});
}

} // namespace cairn::snapshot
