// The file system calls of a save, as an interface that tests can override.
module;

#include <filesystem>
#include <memory>

export module cairn.snapshot:disk;

import cairn.schema;

export namespace cairn::snapshot {

/// Every call by which a save modifies the file system. Derive from it to observe or to fail those
/// calls, such as to test what a game does when the disk is full. They throw `std::system_error`.
class Disk {
public:
    /// A file that is open for writing, and locked against `claim` until this is destroyed.
    class File {
    public:
        File() = default;
        File(const File&) = delete;
        File& operator=(const File&) = delete;
        virtual ~File();

        /// Appends all of `bytes`.
        virtual void write(stored::ByteView bytes) = 0;
        /// Returns when the written bytes would survive a power failure.
        virtual void sync() = 0;
    };

    Disk() = default;
    Disk(const Disk&) = delete;
    Disk& operator=(const Disk&) = delete;
    virtual ~Disk();

    /// Creates or truncates `path`, and locks it. Returns null, and changes nothing, if it is
    /// locked.
    [[nodiscard]] virtual std::unique_ptr<File> claim(const std::filesystem::path& path);

    /// Atomically renames `from`, which may be open, and replaces any file at `to`.
    virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to);

    /// Creates `name` as a hard link to `file`. Returns false if that fails, as it does on FAT.
    [[nodiscard]] virtual bool link(const std::filesystem::path& file,
                                    const std::filesystem::path& name);

    /// Deletes the file at `path`, and ignores errors.
    virtual void remove(const std::filesystem::path& path) noexcept;

    /// Returns when the entries of `directory` would survive a power failure.
    virtual void sync_folder(const std::filesystem::path& directory);
};

} // namespace cairn::snapshot
