// `Disk` on POSIX, where `flock` is the lock.
module;

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>

module cairn.snapshot;

namespace cairn::snapshot {

namespace {

[[noreturn]] void throw_errno() {
    throw std::system_error{errno, std::generic_category()};
}

// Repeats `system_call` on `EINTR`. Throws if it fails with any `errno` but `allowed_error`.
template <std::invocable Call>
auto retry_call(Call system_call, int allowed_error = 0) {
    for (;;) {
        const auto result = system_call();
        if (result >= 0 || errno == allowed_error) {
            return result;
        }
        if (errno != EINTR) {
            throw_errno();
        }
    }
}

// Without file locks, a file that was not modified for this long was left by a killed process.
constexpr std::chrono::seconds stale_file_timeout{10};

class PosixFile final : public Disk::File {
public:
    PosixFile(const std::filesystem::path& path, int flags)
        : path_{(flags & O_DIRECTORY) == 0 ? path : std::filesystem::path{}},
          descriptor_{retry_call([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); })} {}

    ~PosixFile() override {
        // A forked child shares the lock, so closing the descriptor might not release it.
        ::flock(descriptor_, LOCK_UN);
        ::close(descriptor_);
    }

    /// Returns whether the lock was acquired, or nothing if the file system has no locks.
    std::optional<bool> try_lock() {
        while (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
            if (errno == EWOULDBLOCK) {
                return false;
            }
            if (std::ranges::contains(std::array{ENOLCK, EOPNOTSUPP, ENOSYS, EINVAL}, errno)) {
                return std::nullopt;
            }
            if (errno != EINTR) {
                throw_errno();
            }
        }
        return true;
    }

    /// Whether the path still refers to this file.
    [[nodiscard]] bool is_at_path() const {
        struct stat open_status{};
        struct stat path_status{};
        return retry_call([&] { return ::fstat(descriptor_, &open_status); }) == 0 &&
               retry_call([&] { return ::lstat(path_.c_str(), &path_status); }, ENOENT) == 0 &&
               open_status.st_dev == path_status.st_dev && open_status.st_ino == path_status.st_ino;
    }

    void truncate() {
        retry_call([&] { return ::ftruncate(descriptor_, 0); });
    }

    void write(stored::ByteView bytes) override {
        while (!bytes.empty()) {
            const std::size_t size = std::min(bytes.size(), std::size_t{1} << 30U);
            const auto written =
                retry_call([&] { return ::write(descriptor_, bytes.data(), size); });
            bytes = bytes.subspan(static_cast<std::size_t>(written));
        }
    }

    void sync() override {
        sync_descriptor(0);
        if (!is_at_path()) {
            detail::fail(ErrorCode::busy, "another process removed or replaced {}",
                         stored::quote_path(path_));
        }
    }

    void sync_descriptor(int ignored_error) {
#ifdef F_FULLFSYNC
        // On Apple's systems fsync stops at the drive's cache.
        if (::fcntl(descriptor_, F_FULLFSYNC) == 0) {
            return;
        }
#endif
        retry_call([&] { return ::fsync(descriptor_); }, ignored_error);
    }

private:
    // Empty for a directory, whose sync follows the commit and so must not allocate.
    std::filesystem::path path_;
    int descriptor_;
};

/// Creates `path`, or returns null if it exists.
std::unique_ptr<PosixFile> create_exclusively(const std::filesystem::path& path) {
    try {
        return std::make_unique<PosixFile>(path, O_WRONLY | O_CREAT | O_EXCL);
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::file_exists) {
            throw;
        }
        return nullptr;
    }
}

bool is_stale(const std::filesystem::path& path) {
    std::error_code error;
    const auto modified = std::filesystem::last_write_time(path, error);
    return !error &&
           std::chrono::abs(std::chrono::file_clock::now() - modified) > stale_file_timeout;
}

} // namespace

std::unique_ptr<Disk::File> Disk::claim(const std::filesystem::path& path) {
    std::unique_ptr<PosixFile> file = create_exclusively(path);
    const bool is_new = file != nullptr;
    if (!is_new) {
        if (stored::get_file_kind(path) == stored::FileKind::database) {
            detail::fail(ErrorCode::wrong_file,
                         "its temporary path {} holds an SQLite database; move that file",
                         stored::quote_path(path));
        }
        file = std::make_unique<PosixFile>(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    }
    const std::optional<bool> is_locked = file->try_lock();
    if (!is_locked.has_value() && !is_new) {
        // Without locks, as on NFS with no lock daemon, the process that created a file owns it.
        if (!is_stale(path)) {
            return nullptr;
        }
        Disk::remove(path);
        return create_exclusively(path);
    }
    // The previous lock holder may have renamed the file between `open` and `flock`.
    if (!is_locked.value_or(true) || !file->is_at_path()) {
        return nullptr;
    }
    file->truncate();
    return file;
}

void Disk::rename(const std::filesystem::path& from, const std::filesystem::path& to) {
    retry_call([&] { return std::rename(from.c_str(), to.c_str()); });
}

void Disk::sync_folder(const std::filesystem::path& directory) {
    // Some file systems cannot sync a directory.
    PosixFile{directory, O_RDONLY | O_DIRECTORY}.sync_descriptor(EINVAL);
}

} // namespace cairn::snapshot
