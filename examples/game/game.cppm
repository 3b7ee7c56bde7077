// The state of a running game: its world, save slots and history. It does not depend on the screen.
module;

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

export module colony.game;

export import colony.rules;

import cairn.history;
import cairn.sqlite;

export namespace colony {

/// The slots that the player saves to. One more, after these, holds the autosave.
inline constexpr std::size_t manual_slots = 3;

/// A call that throws `cairn::Error` has left the colony and its saves as they were.
class Game {
public:
    /// Creates a colony whose saves are in `save_directory`.
    explicit Game(const std::filesystem::path& save_directory);

    [[nodiscard]] cairn::World& world() { return world_; }

    /// Simulates one tick, and periodically records a rewind point or starts an autosave.
    void tick();

    /// Restores the previous rewind point. Returns false if there is none.
    bool rewind();

    /// Waits for the autosave, and throws if that failed.
    void finish_autosave();

    /// A line about each slot, read from the files' headers alone.
    [[nodiscard]] std::vector<std::string> describe_slots() const;
    void save(std::size_t slot);
    void load(std::size_t slot);

    /// Returns the number of rows written. Throws if that would erase edits, unless `overwrite`.
    std::size_t write_database(bool overwrite);
    void read_database();
    [[nodiscard]] const std::filesystem::path& database() const { return database_.path(); }

private:
    [[nodiscard]] std::filesystem::path get_slot_path(std::size_t slot) const;
    [[nodiscard]] cairn::Metadata make_metadata() const;
    void record_rewind_point();

    std::filesystem::path save_directory_;
    cairn::Schema schema_ = make_schema();
    // Small chunks, so that even this little world fills several.
    cairn::World world_{{.chunk_bytes = 4096, .min_entities_per_chunk = 32}};
    cairn::Schedule schedule_{world_};
    cairn::History history_{world_, schema_, {.limit = 200}};
    bool is_at_rewind_point_ = true; // Whether no tick was played since the history's current step.
    cairn::Hook reset_hook_;
    cairn::sqlite::Database database_;
    cairn::Pending<> autosave_;
};

} // namespace colony
