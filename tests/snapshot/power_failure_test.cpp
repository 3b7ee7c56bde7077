// Records the calls of a save, and enumerates every state that a power failure between two of them
// could leave, on a disk that may drop or reorder anything that was not synced.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "snapshot/observed_disk.hpp"

namespace {

/// The files in a directory, by name.
using FileMap = std::map<std::string, Bytes>;

/// A model of the page cache and the directory entries.
class FileSystemModel {
public:
    explicit FileSystemModel(const FileMap& files) {
        for (const auto& [name, bytes] : files) {
            names_[name] = contents_.size();
            contents_.push_back({bytes, true});
        }
        synced_names_ = names_;
    }

    void apply(const DiskCall& call) {
        const std::string name = call.path.filename().string();
        const std::string new_name = call.new_path.filename().string();
        switch (call.kind) {
        case DiskCall::claim:
            record_change({.added = name, .file_index = contents_.size()});
            contents_.emplace_back();
            break;
        case DiskCall::write: {
            FileContents& file = contents_[names_.at(name)];
            file.bytes.insert(file.bytes.end(), call.bytes.begin(), call.bytes.end());
            file.is_synced = false;
            break;
        }
        case DiskCall::sync:
            contents_[names_.at(name)].is_synced = true;
            break;
        case DiskCall::rename:
            record_change({.removed = name, .added = new_name, .file_index = names_.at(name)});
            break;
        case DiskCall::link:
            record_change({.added = new_name, .file_index = names_.at(name)});
            break;
        case DiskCall::remove:
            record_change({.removed = name});
            break;
        case DiskCall::sync_folder:
            synced_names_ = names_;
            changes_.clear();
        }
    }

    /// Any subset of the changes to the directory, with each kind of loss in the unsynced files.
    [[nodiscard]] std::set<FileMap> list_crash_states() const {
        std::set<FileMap> states;
        for (std::size_t subset = 0; subset < std::size_t{1} << changes_.size(); ++subset) {
            DirectoryEntries names = synced_names_;
            for (std::size_t bit = 0; bit < changes_.size(); ++bit) {
                if ((subset >> bit & 1U) != 0) {
                    changes_[bit].apply_to(names);
                }
            }
            for (const Loss loss : {Loss::nothing, Loss::all, Loss::tail, Loss::head}) {
                FileMap files;
                for (const auto& [name, file] : names) {
                    files[name] = contents_[file].apply_loss(loss);
                }
                states.insert(files);
            }
        }
        return states;
    }

private:
    using DirectoryEntries = std::map<std::string, std::size_t>;
    enum class Loss { nothing, all, tail, head };

    struct FileContents {
        Bytes bytes;
        bool is_synced = false;

        [[nodiscard]] Bytes apply_loss(Loss loss) const {
            Bytes remaining = bytes;
            if (!is_synced && loss == Loss::head) {
                std::fill_n(remaining.begin(), remaining.size() / 2, std::byte{});
            } else if (!is_synced && loss != Loss::nothing) {
                remaining.resize(loss == Loss::tail ? remaining.size() / 2 : 0);
            }
            return remaining;
        }
    };

    struct DirectoryChange {
        std::string removed = {};
        std::string added = {};
        std::size_t file_index = 0;

        void apply_to(DirectoryEntries& names) const {
            names.erase(removed);
            if (!added.empty()) {
                names[added] = file_index;
            }
        }
    };

    void record_change(const DirectoryChange& next) {
        next.apply_to(names_);
        changes_.push_back(next);
    }

    std::vector<FileContents> contents_;
    DirectoryEntries names_;
    DirectoryEntries synced_names_;
    std::vector<DirectoryChange> changes_;
};

struct PowerFailureFixture : GameFixture {
    PowerFailureFixture() : GameFixture{20} {
        for (const char* name : {"slot.3", "slot.2", "slot.1", "slot"}) {
            initial_files[name] = snapshot::encode(world, schema);
            game::simulate_ticks(world, 1);
        }
        newest = snapshot::encode(world, schema);
    }

    void write_files(const FileMap& files) const {
        std::filesystem::remove_all(directory.path());
        std::filesystem::create_directory(directory.path());
        for (const auto& [name, bytes] : files) {
            support::write_file(directory / name, bytes);
        }
    }

    /// Saves on a disk that ignores calls of `ignored_kind`. Returns the states that a power
    /// failure could leave during that save, and those after it.
    std::array<std::set<FileMap>, 2> simulate_save(bool supports_links, int ignored_kind = -1) {
        write_files(initial_files);
        FileSystemModel model{initial_files};
        std::set<FileMap> during;
        ObservedDisk disk;
        disk.supports_links = supports_links;
        disk.observer = [&](const DiskCall& call) {
            if (call.kind != ignored_kind) {
                model.apply(call);
            }
            during.merge(model.list_crash_states());
        };
        snapshot::save(world, schema, save_path, {.backups = 3, .disk = &disk});
        return {during, model.list_crash_states()};
    }

    [[nodiscard]] bool has_newest(const FileMap& files) const { return files.at("slot") == newest; }
    [[nodiscard]] bool has_valid_save(const FileMap& files) const {
        return has_newest(files) || files.at("slot") == initial_files.at("slot");
    }

    FileMap initial_files;
    Bytes newest;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(power_failure, PowerFailureFixture)

BOOST_AUTO_TEST_CASE(a_power_failure_leaves_the_old_save_or_the_new_one) {
    std::size_t state_count = 0;
    for (const bool supports_links : {true, false}) {
        const auto [during, after] = simulate_save(supports_links);
        for (const FileMap& files : during) {
            BOOST_REQUIRE(has_valid_save(files));
            for (const char* backup : {"slot.1", "slot.2", "slot.3"}) {
                BOOST_CHECK(!files.contains(backup) ||
                            std::ranges::any_of(initial_files, [&](const auto& old) {
                                return old.second == files.at(backup);
                            }));
            }
            // The next save removes any temporary file.
            write_files(files);
            ObservedDisk disk;
            disk.supports_links = supports_links;
            disk.observer = [](const DiskCall&) {};
            snapshot::save(world, schema, save_path, {.backups = 3, .disk = &disk});
            BOOST_CHECK(support::read_file(save_path) == newest);
            BOOST_TEST(!support::list_directory(directory.path()).contains("saving"));
        }
        const FileMap expected{{"slot", newest},
                               {"slot.1", initial_files.at("slot")},
                               {"slot.2", initial_files.at("slot.1")},
                               {"slot.3", initial_files.at("slot.2")}};
        BOOST_CHECK(after == std::set{expected});
        state_count += during.size();
    }
    BOOST_TEST_MESSAGE("checked " << state_count << " states after a power failure");
}

BOOST_AUTO_TEST_CASE(the_simulation_detects_a_missing_sync) {
    BOOST_CHECK(!std::ranges::all_of(simulate_save(true, DiskCall::sync)[0],
                                     [&](const FileMap& files) { return has_valid_save(files); }));
    BOOST_CHECK(!std::ranges::all_of(simulate_save(true, DiskCall::sync_folder)[1],
                                     [&](const FileMap& files) { return has_newest(files); }));
}

BOOST_AUTO_TEST_SUITE_END()
