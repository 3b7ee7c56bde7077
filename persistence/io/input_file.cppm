// Reads a file that may be an SQLite database which this process has locked. On POSIX, closing any
// descriptor of a file releases all of the process's record locks on it, so Cairn reads files only
// through this class or through SQLite.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

export module cairn.schema:input_file;

export namespace cairn::stored {

/// A regular file, open for reading. It stays the same file if its path is renamed or replaced.
/// Neither opening nor destroying it affects SQLite's locks. Failures throw `std::system_error`.
class InputFile {
public:
    /// Opens `path`, and reads its size and prefix.
    explicit InputFile(const std::filesystem::path& path);
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile();

    /// The size in bytes when the file was opened.
    [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

    /// The first 16 bytes, or all bytes of a shorter file.
    [[nodiscard]] std::span<const std::byte> get_prefix() const noexcept {
        return {prefix_.data(), prefix_size_};
    }

    /// Fills `buffer` from `offset`. Returns the byte count, which is smaller only at end of file.
    /// Check the prefix first: on POSIX, reading a file that may be a database keeps one descriptor
    /// open until that file is deleted.
    std::size_t read_at(std::uint64_t offset, std::span<std::byte> buffer);

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
    std::uint64_t size_ = 0;
    std::array<std::byte, 16> prefix_{};
    std::size_t prefix_size_ = 0;
};

} // namespace cairn::stored
