// Record locks belong to a descriptor table. On Linux, a file that may be a database is therefore
// identified on a thread that has a table of its own. Where that is not possible, its descriptor is
// retained and reused instead of closed.
module;

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <system_error>
#include <thread>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

namespace fs = std::filesystem;
using FileStatus = struct stat;

[[noreturn]] void throw_errno() {
    throw std::system_error{errno, std::generic_category()};
}

bool is_same_file(const FileStatus& left, const FileStatus& right) {
    return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

/// SQLite writes complete pages. The prefix alone does not identify a database, because it is
/// missing during the first transaction and unrecognizable in an encrypted file.
bool has_database_size(const FileStatus& status) {
    constexpr off_t min_page_size = 512;
    return status.st_size % min_page_size == 0;
}

class FileDescriptor {
public:
    FileDescriptor(const fs::path& path, int flags) {
        while ((number_ = ::open(path.c_str(), flags | O_CLOEXEC)) < 0) {
            if (errno != EINTR) {
                throw_errno();
            }
        }
    }
    FileDescriptor(const FileDescriptor&) = delete;
    FileDescriptor& operator=(const FileDescriptor&) = delete;
    ~FileDescriptor() { ::close(number_); }

    [[nodiscard]] int get_number() const { return number_; }

    [[nodiscard]] FileStatus get_status() const {
        FileStatus status{};
        if (::fstat(number_, &status) != 0) {
            throw_errno();
        }
        return status;
    }

    [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::byte> buffer) const {
        constexpr std::size_t max_read_size = std::size_t{1} << 30U;
        std::size_t total = 0;
        while (total < buffer.size()) {
            const ssize_t count =
                ::pread(number_, &buffer[total], std::min(buffer.size() - total, max_read_size),
                        static_cast<off_t>(offset + total));
            if (count == 0) {
                break;
            }
            if (count > 0) {
                total += static_cast<std::size_t>(count);
            } else if (errno != EINTR) {
                throw_errno();
            }
        }
        return total;
    }

private:
    int number_ = -1;
};

using SharedDescriptor = std::shared_ptr<const FileDescriptor>;

/// The descriptors that are unsafe to close: one for each file, until that file is deleted.
class RetainedDescriptors {
public:
    /// Returns the descriptor of the file at `path`, or null.
    SharedDescriptor find(const fs::path& path) {
        const std::scoped_lock lock{mutex_};
        std::erase_if(descriptors_, [](const SharedDescriptor& descriptor) {
            FileStatus status{};
            return ::fstat(descriptor->get_number(), &status) != 0 || status.st_nlink == 0;
        });
        FileStatus requested{};
        if (descriptors_.empty() || ::stat(path.c_str(), &requested) != 0) {
            return nullptr;
        }
        const auto match = std::ranges::find_if(descriptors_, [&](const SharedDescriptor& other) {
            return is_same_file(other->get_status(), requested);
        });
        return match == descriptors_.end() ? nullptr : *match;
    }

    void insert(const SharedDescriptor& descriptor) {
        const std::scoped_lock lock{mutex_};
        descriptors_.push_back(descriptor);
    }

private:
    std::mutex mutex_;
    std::vector<SharedDescriptor> descriptors_;
};

SharedDescriptor open_for_reading(const fs::path& path) {
    // Never destroyed, because a background save may hold a lock at exit.
    static RetainedDescriptors& retained = *new RetainedDescriptors;
    if (SharedDescriptor descriptor = retained.find(path)) {
        return descriptor;
    }
    auto descriptor = std::make_shared<const FileDescriptor>(path, O_RDONLY | O_NONBLOCK);
    std::array<std::byte, 16> prefix{};
    const FileKind kind = classify_file_prefix({prefix.data(), descriptor->read_at(0, prefix)});
    if (kind == FileKind::database ||
        (kind != FileKind::snapshot && has_database_size(descriptor->get_status()))) {
        retained.insert(descriptor);
    }
    return descriptor;
}

#ifdef __linux__
/// Gives the calling thread a descriptor table of its own. Returns false if that is not permitted.
bool unshare_descriptor_table() {
    // A signal handler on this thread would not find the process's descriptors.
    sigset_t signals{};
    sigfillset(&signals);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    // Containers forbid `unshare`, and kernels before 5.9 lack `close_range`, as do their headers.
    constexpr long close_range_syscall = SYS_pkey_free < 1000 ? 436 : -1; // MIPS numbers differ.
    constexpr unsigned close_range_unshare = 1U << 1U;
    return ::syscall(close_range_syscall, STDERR_FILENO + 1, ~0U, close_range_unshare) == 0 ||
           ::unshare(CLONE_FILES) == 0;
}

/// Reads the start of `path` into `prefix` without a descriptor in the process's table. Returns the
/// byte count, or nothing on any failure.
std::optional<std::size_t> read_prefix_isolated(const fs::path& path, std::span<std::byte> prefix) {
    long count = -1;
    try {
        // Raw system calls, because sanitizers assume one table. Thread exit closes the descriptor.
        std::thread{[&] {
            if (unshare_descriptor_table()) {
                const long descriptor =
                    ::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK);
                count = ::syscall(SYS_read, descriptor, prefix.data(), prefix.size());
            }
        }}.join();
    } catch (const std::system_error&) {
        return std::nullopt;
    }
    return count < 0 ? std::nullopt : std::optional{static_cast<std::size_t>(count)};
}
#endif

} // namespace

struct InputFile::Impl {
    fs::path path;
    std::optional<FileDescriptor> path_descriptor; // Keeps a `path` under /proc valid.
    SharedDescriptor descriptor;
};

InputFile::InputFile(const fs::path& path) : impl_{std::make_unique<Impl>()} {
    impl_->path = path;
#ifdef __linux__
    // Closing an O_PATH descriptor releases no lock, and its name under /proc survives a rename.
    const FileDescriptor& path_descriptor = impl_->path_descriptor.emplace(path, O_PATH);
    const FileStatus status = path_descriptor.get_status();
    const fs::path alias = detail::format_text("/proc/self/fd/{}", path_descriptor.get_number());
    if (FileStatus aliased{};
        ::stat(alias.c_str(), &aliased) == 0 && is_same_file(aliased, status)) {
        impl_->path = alias;
    }
    if (const auto count =
            has_database_size(status) ? read_prefix_isolated(impl_->path, prefix_) : std::nullopt) {
        size_ = static_cast<std::uint64_t>(status.st_size);
        prefix_size_ = *count;
        return;
    }
#endif
    prefix_size_ = read_at(0, prefix_);
    size_ = static_cast<std::uint64_t>(impl_->descriptor->get_status().st_size);
}

InputFile::~InputFile() = default;

std::size_t InputFile::read_at(std::uint64_t offset, std::span<std::byte> buffer) {
    if (!impl_->descriptor) {
        impl_->descriptor = open_for_reading(impl_->path);
    }
    return impl_->descriptor->read_at(offset, buffer);
}

} // namespace cairn::stored
