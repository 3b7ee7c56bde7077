// Replaces a file so that its path always holds the complete old or the complete new contents.
module;

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

module cairn.snapshot:atomic_file_writer;

import cairn.schema;
import :disk;
import :input;

namespace cairn::snapshot {

namespace fs = std::filesystem;

namespace {

fs::path get_backup_path(const fs::path& path, std::size_t number) {
    return fs::path{path} += detail::format_text(".{}", number);
}

bool has_regular_file(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

// A rename would replace anything, even a device, and would ignore a file's permissions.
void check_replaceable(const fs::path& path) {
    using enum stored::FileKind;
    const stored::FileKind kind = stored::get_file_kind(path);
    if (kind == directory || kind == special || kind == database) {
        detail::fail(ErrorCode::wrong_file, "it is {}; choose another path",
                     stored::describe_file_kind(kind));
    }
    if (kind == missing) {
        stored::check_parent_directory(path);
    } else if ((fs::status(path).permissions() & fs::perms::owner_write) == fs::perms::none) {
        detail::fail(ErrorCode::io, "the file is read-only");
    }
}

std::unique_ptr<Disk::File> lock_with_timeout(Disk& disk, const fs::path& path) {
    constexpr std::chrono::seconds lock_timeout{30};
    const auto deadline = std::chrono::steady_clock::now() + lock_timeout;
    for (;;) {
        if (auto file = disk.claim(path)) {
            return file;
        }
        if (std::chrono::steady_clock::now() > deadline) {
            detail::fail(ErrorCode::busy, "another program has been saving to it for {} seconds",
                         lock_timeout.count());
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
}

} // namespace

/// Writes to `PATH.saving`, and renames that to `PATH`. The temporary name is fixed, so the next
/// save reuses the file of a killed one, and its lock excludes other processes. Failures throw
/// `std::system_error` or `Error`.
class AtomicFileWriter {
public:
    /// Waits for other processes, up to a timeout. Throws if `path` is a directory, a device, a
    /// database or a read-only file.
    AtomicFileWriter(Disk& disk, fs::path path)
        : disk_{disk}, path_{std::move(path)}, temporary_path_{fs::path{path_} += ".saving"} {
        check_replaceable(path_);
        file_ = lock_with_timeout(disk_, temporary_path_);
        std::error_code error;
        if (const fs::file_status status = fs::status(path_, error); !error) {
            fs::permissions(temporary_path_, status.permissions(), error);
        }
    }

    AtomicFileWriter(const AtomicFileWriter&) = delete;
    AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
    /// Deletes the temporary file, unless it was committed.
    ~AtomicFileWriter() {
        if (file_) {
            disk_.remove(temporary_path_);
        }
    }

    void write(stored::ByteView bytes) { file_->write(bytes); }

    /// Durably replaces the file, and keeps up to `backup_count` of its earlier versions.
    void commit(std::size_t backup_count) {
        const fs::path directory = path_.parent_path(); // Nothing may allocate after the rename.
        file_->sync();
        // A database may have been created at the path while the snapshot was written.
        check_replaceable(path_);
        if (backup_count > 0 && has_regular_file(path_)) {
            rotate_backups(backup_count);
        }
        for (const fs::path& stale_journal : stored::find_journal_files(path_)) {
            disk_.remove(stale_journal);
        }
        disk_.rename(temporary_path_, path_);
        file_.reset();
        disk_.sync_folder(directory);
    }

private:
    // The newest backup is a hard link, so `path_` never disappears. A save that failed here left
    // either a gap in the numbers, which this one fills, or that link: repeated failures discard no
    // backup.
    void rotate_backups(std::size_t backup_count) {
        const fs::path newest = get_backup_path(path_, 1);
        if (std::error_code ignored; fs::equivalent(path_, newest, ignored)) {
            return;
        }
        std::size_t number = 1;
        while (number < backup_count && has_regular_file(get_backup_path(path_, number))) {
            ++number;
        }
        for (; number > 1; --number) {
            disk_.rename(get_backup_path(path_, number - 1), get_backup_path(path_, number));
        }
        if (has_regular_file(newest)) {
            disk_.remove(newest);
        }
        if (!disk_.link(path_, newest)) {
            copy_atomically(newest);
        }
    }

    void copy_atomically(const fs::path& destination) {
        constexpr std::uint64_t buffer_size = 1U << 20U;
        stored::InputFile file{path_};
        Input original{file};
        AtomicFileWriter copy{disk_, destination};
        while (original.get_remaining_bytes() > 0) {
            copy.write(original.read_bytes(std::min(buffer_size, original.get_remaining_bytes())));
        }
        copy.commit(0);
    }

    Disk& disk_;
    fs::path path_;
    fs::path temporary_path_;
    std::unique_ptr<Disk::File> file_;
};

/// The existing backups of `path`, newest first.
std::vector<fs::path> find_backups(const fs::path& path) {
    std::vector<fs::path> backups;
    // A failed save leaves at most one gap in the numbers.
    for (std::size_t number = 1; number <= backups.size() + 2; ++number) {
        if (fs::path backup = get_backup_path(path, number); has_regular_file(backup)) {
            backups.push_back(std::move(backup));
        }
    }
    return backups;
}

} // namespace cairn::snapshot
