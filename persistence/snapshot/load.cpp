// The public functions that read a snapshot from a file or from memory.
module;

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

module cairn.snapshot;

import :atomic_file_writer;
import :input;
import :reader;

namespace cairn::snapshot {

namespace fs = std::filesystem;

namespace {

std::string format_backup_advice(const fs::path& path) {
    std::string advice;
    for (const fs::path& backup : find_backups(path)) {
        advice += advice.empty() ? "; its backups, newest first, are " : ", ";
        advice += stored::quote_path(backup);
    }
    return advice;
}

/// Returns `apply(read(reader))`, and adds `verb`, `path` and its backups to any error. The file is
/// closed before `apply`: hooks may save to it, and Windows cannot replace a file that is open.
template <std::invocable<SnapshotReader&&> Read, class Apply>
auto read_file(const fs::path& path, std::string_view verb, Read read, Apply apply) {
    fs::path resolved;
    try {
        resolved = stored::resolve_path(path);
        stored::check_file_kind(stored::get_file_kind(resolved), stored::FileKind::snapshot);
        return apply([&] {
            stored::InputFile file{resolved};
            // Another file may have been renamed to the path since the check above.
            stored::check_file_kind(stored::classify_file_prefix(file.get_prefix()),
                                    stored::FileKind::snapshot);
            Input input{file};
            return read(SnapshotReader{input});
        }());
    } catch (...) {
        stored::rethrow_with_path(verb, path,
                                  resolved.empty() ? "" : format_backup_advice(resolved));
    }
}

// The lock is released immediately, because a hook that the load runs may save to the same file.
void wait_for_saves(const fs::path& path) {
    stored::PathLock{path}.wait();
}

} // namespace

LoadReport load(World& world, const Schema& schema, const fs::path& path) {
    wait_for_saves(path);
    return read_file(
        path, "load", [&](SnapshotReader&& reader) { return reader.stage_load(world, schema); },
        [](StagedLoad staged) { return staged.install(); });
}

LoadReport decode(World& world, const Schema& schema, std::span<const std::byte> bytes) {
    Input input{bytes};
    return SnapshotReader{input}.stage_load(world, schema).install();
}

std::vector<Entity> merge(World& world, const Schema& schema, const fs::path& path) {
    wait_for_saves(path);
    return read_file(
        path, "merge", [&](SnapshotReader&& reader) { return reader.stage_merge(world, schema); },
        [](stored::Merger merger) { return merger.merge(); });
}

std::vector<Entity> merge(World& world, const Schema& schema, std::span<const std::byte> bytes) {
    Input input{bytes};
    return SnapshotReader{input}.stage_merge(world, schema).merge();
}

Info info(const fs::path& path) {
    return read_file(
        path, "read", [](SnapshotReader&& reader) { return reader.read_info(); },
        [](Info result) { return result; });
}

Info info(std::span<const std::byte> bytes) {
    Input input{bytes};
    return SnapshotReader{input}.read_info();
}

} // namespace cairn::snapshot
