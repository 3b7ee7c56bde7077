// A `Disk` that reports its calls. Include this last, since it imports.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "snapshot/fixture.hpp"

/// One call by which a save modifies the file system.
struct DiskCall {
    enum Kind { claim, write, sync, rename, link, remove, sync_folder };

    Kind kind;
    std::filesystem::path path;
    std::filesystem::path new_path = {}; ///< The new name, for `rename` and `link`.
    Bytes bytes = {};
};

/// The actual disk, with an observer that runs before each call and may throw to fail it.
class ObservedDisk final : public snapshot::Disk {
public:
    std::function<void(const DiskCall&)> observer;
    bool supports_links = true;

    std::unique_ptr<File> claim(const std::filesystem::path& path) override {
        observer({DiskCall::claim, path});
        return std::make_unique<ObservedFile>(*this, path, Disk::claim(path));
    }

    void rename(const std::filesystem::path& from, const std::filesystem::path& to) override {
        observer({DiskCall::rename, from, to});
        Disk::rename(from, to);
    }

    bool link(const std::filesystem::path& file, const std::filesystem::path& name) override {
        if (supports_links) {
            observer({DiskCall::link, file, name});
        }
        return supports_links && Disk::link(file, name);
    }

    void remove(const std::filesystem::path& path) noexcept override {
        observer({DiskCall::remove, path});
        Disk::remove(path);
    }

    void sync_folder(const std::filesystem::path& directory) override {
        observer({DiskCall::sync_folder, directory});
    }

private:
    // Syncs are only reported, since no test can detect their effect and they are slow.
    struct ObservedFile final : File {
        ObservedFile(ObservedDisk& owner, std::filesystem::path name, std::unique_ptr<File> file)
            : disk{owner}, path{std::move(name)}, real_file{std::move(file)} {}

        void write(cairn::stored::ByteView bytes) override {
            disk.observer({DiskCall::write, path, {}, {bytes.begin(), bytes.end()}});
            real_file->write(bytes);
        }

        void sync() override { disk.observer({DiskCall::sync, path}); }

        ObservedDisk& disk;
        std::filesystem::path path;
        std::unique_ptr<File> real_file;
    };
};
