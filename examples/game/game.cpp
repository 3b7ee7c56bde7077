module;

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

module colony.game;

import cairn.snapshot;

namespace colony {
namespace {

constexpr std::uint32_t rewind_period = 20;
constexpr std::uint32_t autosave_period = 200;

template <class Resource>
void ensure_resource(cairn::World& world) {
    if (!world.has_resource<Resource>()) {
        world.set_resource(Resource{});
    }
}

} // namespace

Game::Game(const std::filesystem::path& save_directory)
    : save_directory_{save_directory}, database_{save_directory / "colony.db"} {
    std::filesystem::create_directories(save_directory);
    create_colony(world_);
    add_systems(schedule_);
    history_.clear();
    // The player may have deleted one of these from the database.
    reset_hook_ = world_.on_reset([](cairn::World& world) {
        ensure_resource<Clock>(world);
        ensure_resource<Stock>(world);
        ensure_resource<News>(world);
        ensure_resource<Dice>(world);
    });
}

void Game::tick() {
    schedule_.run();
    is_at_rewind_point_ = false;
    const std::uint32_t now = world_.resource<Clock>().tick;
    if (now % rewind_period == 0) {
        record_rewind_point();
    }
    if (autosave_.valid() && autosave_.ready()) {
        finish_autosave();
    }
    if (now % autosave_period == 0) {
        finish_autosave();
        autosave_ = cairn::snapshot::save_async(world_, schema_, get_slot_path(manual_slots),
                                                {.backups = 2, .metadata = make_metadata()});
    }
}

bool Game::rewind() {
    if (is_at_rewind_point_) {
        return history_.undo();
    }
    history_.revert();
    is_at_rewind_point_ = true;
    return true;
}

void Game::finish_autosave() {
    if (autosave_.valid()) {
        autosave_.get();
    }
}

std::vector<std::string> Game::describe_slots() const {
    std::vector<std::string> lines;
    for (std::size_t slot = 0; slot <= manual_slots; ++slot) {
        const std::filesystem::path path = get_slot_path(slot);
        std::string description = "empty";
        try {
            if (std::filesystem::exists(path)) {
                description = cairn::snapshot::info(path).metadata["summary"];
            }
        } catch (const cairn::Error&) {
            description = "unreadable"; // Loading it will say why.
        }
        lines.push_back(path.stem().string() + ": " + description);
    }
    return lines;
}

void Game::save(std::size_t slot) {
    cairn::snapshot::save(world_, schema_, get_slot_path(slot), {.metadata = make_metadata()});
}

void Game::load(std::size_t slot) {
    cairn::snapshot::load(world_, schema_, get_slot_path(slot));
    record_rewind_point();
}

std::size_t Game::write_database(bool overwrite) {
    return database_.save(world_, schema_, {.overwrite = overwrite}).rows_written;
}

void Game::read_database() {
    database_.load(world_, schema_);
    record_rewind_point();
}

std::filesystem::path Game::get_slot_path(std::size_t slot) const {
    const std::string name = slot == manual_slots ? "auto" : "slot" + std::to_string(slot + 1);
    return save_directory_ / (name + ".cairn");
}

cairn::Metadata Game::make_metadata() const {
    return {{"summary", "tick " + std::to_string(world_.resource<Clock>().tick) + ", " +
                            std::to_string(world_.query<const Hunger>().count()) + " colonists, " +
                            std::to_string(world_.resource<Stock>().gold) + " gold"}};
}

void Game::record_rewind_point() {
    history_.commit();
    is_at_rewind_point_ = true;
}

} // namespace colony
