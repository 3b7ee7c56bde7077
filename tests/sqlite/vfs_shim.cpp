// The VFS shim, the power failure simulation and the failing allocator.
#include "vfs_shim.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <sqlite3.h>

namespace disk {
namespace {

using Kind = VfsCall::Kind;

/// Stored after the real VFS's data in each file, so that a shim without a callback never
/// allocates.
struct ShimFile {
    const char* name;
    const sqlite3_io_methods* real_methods;
    sqlite3_io_methods shim_methods;
};

std::function<int(const VfsCall&)> active_callback;
sqlite3_vfs* real_vfs = nullptr;
sqlite3_vfs shim_vfs;

ShimFile& get_shim_file(sqlite3_file* file) {
    return *reinterpret_cast<ShimFile*>(reinterpret_cast<char*>(file) + real_vfs->szOsFile);
}

int invoke_callback(Kind kind, const char* name, sqlite3_int64 offset = 0,
                    std::string_view bytes = {}) {
    return active_callback
               ? active_callback({kind, name, static_cast<std::size_t>(offset), std::string{bytes}})
               : SQLITE_OK;
}

sqlite3_io_methods wrap_methods(sqlite3_io_methods methods) {
    methods.xRead = [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
        const int error = invoke_callback(Kind::read, get_shim_file(file).name);
        return error != 0 ? error
                          : get_shim_file(file).real_methods->xRead(file, bytes, size, offset);
    };
    methods.xWrite = [](sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
        const int error =
            invoke_callback(Kind::write, get_shim_file(file).name, offset,
                            {static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
        return error != 0 ? error
                          : get_shim_file(file).real_methods->xWrite(file, bytes, size, offset);
    };
    methods.xTruncate = [](sqlite3_file* file, sqlite3_int64 size) {
        const int error = invoke_callback(Kind::truncate, get_shim_file(file).name, size);
        return error != 0 ? error : get_shim_file(file).real_methods->xTruncate(file, size);
    };
    methods.xSync = [](sqlite3_file* file, int) {
        return invoke_callback(Kind::sync, get_shim_file(file).name);
    };
    methods.xLock = [](sqlite3_file* file, int level) {
        const int error = invoke_callback(Kind::lock, get_shim_file(file).name);
        return error != 0 ? error : get_shim_file(file).real_methods->xLock(file, level);
    };
    return methods;
}

int open_file(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* output_flags) {
    file->pMethods = nullptr;
    const char* const path = name == nullptr ? "temporary" : name;
    int status = invoke_callback(Kind::open, path);
    status = status != 0 ? status : real_vfs->xOpen(real_vfs, name, file, flags, output_flags);
    if (status == SQLITE_OK) {
        get_shim_file(file) = {path, file->pMethods, wrap_methods(*file->pMethods)};
        file->pMethods = &get_shim_file(file).shim_methods;
    }
    return status;
}

int remove_file(sqlite3_vfs*, const char* name, int syncs_directory) {
    int status = invoke_callback(Kind::remove, name);
    status = status != 0 ? status : real_vfs->xDelete(real_vfs, name, 0);
    // The directory sync can fail separately, after the file is deleted.
    return status != 0 || syncs_directory == 0 ? status : invoke_callback(Kind::sync, "");
}

void write_sectors(std::string& file, const VfsCall& write,
                   const std::function<bool()>& is_persisted) {
    constexpr std::size_t sector_size = 512;
    const std::size_t end = write.offset + write.bytes.size();
    for (std::size_t offset = write.offset; offset < end;) {
        const std::size_t size = std::min(end - offset, sector_size - offset % sector_size);
        if (is_persisted()) {
            file.resize(std::max(file.size(), offset + size), '\xA5');
            file.replace(offset, size, write.bytes, offset - write.offset, size);
        }
        offset += size;
    }
}

sqlite3_mem_methods real_allocator;
std::size_t allocations_until_failure = 0;

bool should_fail_allocation() {
    if (allocations_until_failure == 0) {
        return false;
    }
    return --allocations_until_failure == 0;
}

} // namespace

VfsShim::VfsShim(std::function<int(const VfsCall&)> callback) {
    active_callback = std::move(callback);
    real_vfs = sqlite3_vfs_find(nullptr);
    shim_vfs = *real_vfs;
    shim_vfs.szOsFile += sizeof(ShimFile);
    shim_vfs.zName = "shim";
    shim_vfs.xOpen = open_file;
    shim_vfs.xDelete = remove_file;
    sqlite3_vfs_register(&shim_vfs, 1);
}

VfsShim::~VfsShim() {
    sqlite3_vfs_unregister(&shim_vfs);
    sqlite3_vfs_register(real_vfs, 1);
    active_callback = nullptr;
}

FileContents simulate_power_failure(FileContents files, std::span<const VfsCall> calls,
                                    std::mt19937& random) {
    std::bernoulli_distribution persists_unsynced{random() % 2 == 0 ? 0.9 : 0.3};
    for (std::size_t index = 0; index < calls.size(); ++index) {
        const VfsCall& call = calls[index];
        const bool is_synced = std::ranges::any_of(calls.subspan(index), [&](const VfsCall& later) {
            return later.kind == Kind::sync &&
                   later.file == (call.kind == Kind::remove ? "" : call.file);
        });
        const auto is_persisted = [&] { return is_synced || persists_unsynced(random); };
        if (call.kind == Kind::open && is_persisted()) {
            files.try_emplace(call.file);
        } else if (call.kind == Kind::remove && is_persisted()) {
            files.erase(call.file);
        } else if (call.kind == Kind::truncate && files.contains(call.file) && is_persisted()) {
            files[call.file].resize(call.offset);
        } else if (call.kind == Kind::write && files.contains(call.file)) {
            write_sectors(files[call.file], call, is_persisted);
        }
    }
    return files;
}

bool fail_sqlite_allocation(std::size_t ordinal) {
    if (real_allocator.xMalloc == nullptr) {
        sqlite3_shutdown();
        sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_allocator);
        sqlite3_mem_methods failing_methods = real_allocator;
        failing_methods.xMalloc = [](int size) {
            return should_fail_allocation() ? nullptr : real_allocator.xMalloc(size);
        };
        failing_methods.xRealloc = [](void* pointer, int size) {
            return should_fail_allocation() ? nullptr : real_allocator.xRealloc(pointer, size);
        };
        sqlite3_config(SQLITE_CONFIG_MALLOC, &failing_methods);
        sqlite3_initialize();
    }
    return std::exchange(allocations_until_failure, ordinal) == 0;
}

} // namespace disk
