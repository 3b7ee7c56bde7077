// `cairn convert`: writes a save in either format, and leaves no partial output behind.
module;

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

module cairn.cli;

import cairn.snapshot;
import cairn.sqlite;
import :save_file;
import :text;

namespace cairn::cli {
namespace {

namespace fs = std::filesystem;
using stored::FileKind;

fs::path append_suffix(fs::path path, const char* suffix) {
    return path += suffix;
}

/// While it exists, a signal that ends the process deletes `output`, the files that a save writes
/// beside it, and `lock_path`. A process creates at most one.
class SignalCleanupGuard {
public:
    explicit SignalCleanupGuard(const fs::path& output, const fs::path& lock_path = {}) {
        // Never destroyed, because the handler may be running on another thread.
        static auto& paths = *new std::vector<std::string>;
        paths = {output, append_suffix(output, "-journal"), append_suffix(output, ".saving"),
                 lock_path};
        active_paths = &paths;
        for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
            if (std::signal(signal_number, handle_signal) == SIG_IGN) {
                std::signal(signal_number, SIG_IGN);
            }
        }
    }
    SignalCleanupGuard(const SignalCleanupGuard&) = delete;
    SignalCleanupGuard& operator=(const SignalCleanupGuard&) = delete;
    ~SignalCleanupGuard() { active_paths = nullptr; }

private:
    static void handle_signal(int signal_number) {
        if (const std::vector<std::string>* const paths = active_paths) {
            for (const std::string& path : *paths) {
                ::unlink(path.c_str());
            }
        }
        std::signal(signal_number, SIG_DFL);
        std::raise(signal_number);
    }

    static inline std::atomic<const std::vector<std::string>*> active_paths = nullptr;
};

void remove_journal_files(const fs::path& path) {
    for (const fs::path& journal : stored::find_journal_files(path)) {
        fs::remove(journal);
    }
}

void write_save(const SaveFile& save, const fs::path& path, const ConvertOptions& options) {
    if (options.format == SaveFormat::database) {
        sqlite::save(save.world, save.schema, path, {.overwrite = true, .metadata = save.metadata});
    } else {
        snapshot::save(
            save.world, save.schema, path,
            {.compress = options.compress.value_or(save.is_compressed), .metadata = save.metadata});
    }
}

/// The library does not save over a file of another kind, so this saves beside it and renames.
void write_over_another_kind(const SaveFile& save, const fs::path& path,
                             const ConvertOptions& options) {
    const fs::path resolved = stored::resolve_path(path);
    // The name is fixed, so that a later conversion reuses what a killed one left.
    const fs::path temporary = append_suffix(resolved, ".converting");
    const fs::path lock_path = append_suffix(resolved, ".saving");
    snapshot::Disk disk;
    std::unique_ptr<snapshot::Disk::File> lock;
    try {
        if (lock = disk.claim(lock_path); !lock) {
            detail::fail(ErrorCode::busy, "another program is writing it");
        }
        const SignalCleanupGuard guard{temporary, lock_path};
        disk.remove(temporary);
        remove_journal_files(temporary);
        // The permissions apply before any content is written.
        const fs::perms permissions = fs::status(resolved).permissions();
        disk.claim(temporary).reset();
        fs::permissions(temporary, permissions | fs::perms::owner_read | fs::perms::owner_write);
        write_save(save, temporary, options);
        fs::permissions(temporary, permissions);
        sqlite::replace_file(resolved, temporary);
        disk.remove(lock_path);
        lock.reset();
        disk.sync_folder(resolved.parent_path());
    } catch (...) {
        if (lock) {
            disk.remove(temporary);
            disk.remove(lock_path);
        }
        stored::rethrow_with_path("write", path);
    }
}

} // namespace

void convert_save(const fs::path& input_path, const fs::path& output_path,
                  const ConvertOptions& options) {
    const std::string name = stored::quote_path(output_path);
    const FileKind old_kind = stored::get_file_kind(output_path);
    if (old_kind == FileKind::directory || old_kind == FileKind::special) {
        detail::fail(ErrorCode::wrong_file, "cannot write {}: it is {}", name,
                     stored::describe_file_kind(old_kind));
    }
    if (old_kind != FileKind::missing && !options.force) {
        detail::fail(ErrorCode::io, "{} already exists; pass --force to replace it", name);
    }
    const SaveFile save{input_path};
    const FileKind new_kind =
        options.format == SaveFormat::database ? FileKind::database : FileKind::snapshot;
    run_with_progress("Writing " + name, [&] {
        if (old_kind == FileKind::missing) {
            const fs::path resolved = stored::resolve_path(output_path);
            remove_journal_files(resolved);
            const SignalCleanupGuard guard{resolved};
            write_save(save, output_path, options);
        } else if (old_kind == new_kind) {
            write_save(save, output_path, options);
        } else {
            write_over_another_kind(save, output_path, options);
        }
    });
    print_line(detail::format_text(
        "Wrote {}: {} of {}, {}", name, stored::describe_file_kind(new_kind),
        format_entity_count(save.world.size()), format_byte_size(fs::file_size(output_path))));
}

} // namespace cairn::cli
