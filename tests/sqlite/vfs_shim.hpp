// An SQLite VFS shim that reports each file operation to a test, which can make it fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <span>
#include <string>

namespace disk {

/// A call that SQLite is about to make.
struct VfsCall {
    enum class Kind { open, read, write, truncate, sync, remove, lock };

    Kind kind;
    std::string file;       ///< Empty for a sync of the directory.
    std::size_t offset = 0; ///< The offset of a write, or the new size of a truncation.
    std::string bytes = {};
};

/// SQLite's default VFS during its lifetime. It does not forward syncs, so that tests are fast.
class VfsShim {
public:
    /// `callback` returns `SQLITE_OK` to forward a call, or else the error code of that call.
    explicit VfsShim(std::function<int(const VfsCall&)> callback);
    VfsShim(const VfsShim&) = delete;
    VfsShim& operator=(const VfsShim&) = delete;
    ~VfsShim();
};

/// The contents of files, by path.
using FileContents = std::map<std::string, std::string>;

/// Returns a state of `files` that a power failure after `calls` may leave. Each written sector,
/// truncation, creation and removal that was not synced is kept or lost at random.
FileContents simulate_power_failure(FileContents files, std::span<const VfsCall> calls,
                                    std::mt19937& random);

/// Makes SQLite's allocation number `ordinal` from now fail, counting from 1. Zero fails none.
/// Returns whether the previously requested failure has occurred. No connection may be open at the
/// first call.
bool fail_sqlite_allocation(std::size_t ordinal);

} // namespace disk
