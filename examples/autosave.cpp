// An autosave that does not stall the game, and a load that falls back to a backup if the save is
// damaged.
#include <filesystem>
#include <iostream>
#include <string>

import cairn.snapshot;

struct Position {
    float x, y;
};
struct Clock {
    int tick;
};

int main() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Clock>("Clock");

    cairn::World world;
    world.set_resource(Clock{});
    world.create_many(10'000, Position{});

    cairn::Pending<> saving;
    for (int tick = 1; tick <= 300; ++tick) {
        world.resource<Clock>().tick = tick;
        world.query<Position>().each([](Position& position) { position.x += 1; });

        if (tick % 100 == 0) {
            if (saving.valid()) {
                saving.get(); // Throws if the last autosave failed.
            }
            saving = cairn::snapshot::save_async(
                world, schema, "auto.cairn",
                {.compress = true, .backups = 2, .metadata = {{"tick", std::to_string(tick)}}});
        }
    }
    saving.get();

    for (const char* slot : {"auto.cairn", "auto.cairn.1", "auto.cairn.2"}) {
        std::cout << slot << ": tick " << cairn::snapshot::info(slot).metadata.at("tick") << '\n';
    }

    std::filesystem::resize_file("auto.cairn", 500); // Something outside the game damages it.
    try {
        cairn::snapshot::load(world, schema, "auto.cairn");
    } catch (const cairn::Error& error) {
        if (error.code() == cairn::ErrorCode::damaged) {
            cairn::snapshot::load(world, schema, "auto.cairn.1"); // After asking the player.
        }
    }
    std::cout << "resumed at tick " << world.resource<Clock>().tick << '\n';
}

// Output:
// auto.cairn: tick 300
// auto.cairn.1: tick 200
// auto.cairn.2: tick 100
// resumed at tick 200
