// Resolves and locks paths, and puts them into error messages.
module;

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

export module cairn.schema:paths;

export namespace cairn::stored {

/// Returns the absolute form of `path`, with every symbolic link resolved. The file need not exist.
/// Throws `ErrorCode::io` if the path cannot be resolved.
[[nodiscard]] std::filesystem::path resolve_path(const std::filesystem::path& path);

/// Throws `ErrorCode::io` unless the parent directory of the absolute `path` exists.
void check_parent_directory(const std::filesystem::path& path);

/// Returns `path` in UTF-8, quoted as by `quote_name`.
[[nodiscard]] std::string quote_path(const std::filesystem::path& path);

/// Rethrows the current exception. An `Error` or a `std::system_error` becomes an `Error` whose
/// message is "cannot VERB PATH: CAUSE", followed by `advice`.
[[noreturn]] void rethrow_with_path(std::string_view verb, const std::filesystem::path& path,
                                    std::string_view advice = {});

/// A FIFO ticket lock on one file, within this process and under any path that resolves to it. The
/// constructor takes a ticket, `wait` acquires the lock, and the destructor releases both.
class PathLock {
public:
    explicit PathLock(const std::filesystem::path& path);
    PathLock(const PathLock&) = delete;
    PathLock& operator=(const PathLock&) = delete;
    ~PathLock();

    /// Blocks until every earlier ticket for the file has been released.
    void wait() const;

    /// The resolved path, which a later change of the working directory does not affect.
    [[nodiscard]] const std::filesystem::path& get_path() const noexcept { return path_; }

private:
    std::filesystem::path path_;
    std::uint64_t ticket_ = 0;
};

} // namespace cairn::stored

namespace cairn::stored {

/// Throws `ErrorCode::io`, with the message "cannot open PATH: CAUSE".
[[noreturn]] void throw_open_error(const std::filesystem::path& path, std::error_code cause);

} // namespace cairn::stored
