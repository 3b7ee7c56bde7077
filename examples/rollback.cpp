// Rollback netcode: guess the other player's input, and replay when the real one arrives late.
#include <array>
#include <cstddef>
#include <iostream>

import cairn.history;
import cairn.snapshot;

struct Arrow {
    int distance;
};

constexpr std::size_t frames = 12;
using Inputs = std::array<bool, frames>; // Whether the other player shoots in each frame.

void step(cairn::World& world, bool shoots) {
    world.query<Arrow>().each([](Arrow& arrow) { arrow.distance += 1; });
    if (shoots) {
        world.create(Arrow{});
    }
}

int main() {
    cairn::Schema schema;
    schema.add<Arrow>("Arrow");

    Inputs real{};
    real[2] = real[7] = true;
    cairn::World remote_world;
    for (const bool shoots : real) {
        step(remote_world, shoots);
    }

    cairn::World world;
    Inputs known = real;
    known[7] = false; // This input is still on its way.

    std::array<cairn::Checkpoint, 8> recent;
    const auto simulate_from = [&](std::size_t first) {
        for (std::size_t frame = first; frame < frames; ++frame) {
            recent[frame % recent.size()] = cairn::checkpoint(world, schema);
            step(world, known[frame]);
        }
    };
    const auto report = [&] {
        const bool same =
            cairn::snapshot::hash(world, schema) == cairn::snapshot::hash(remote_world, schema);
        std::cout << "arrows: " << world.size() << (same ? ", in sync\n" : ", out of sync\n");
    };
    simulate_from(0);
    report();

    known[7] = true;
    cairn::restore(world, recent[7 % recent.size()]);
    simulate_from(7);
    report();
}

// Output:
// arrows: 1, out of sync
// arrows: 2, in sync
