// Inspecting an archetype's chunks.
#include <cstdio>
#include <span>
#include <vector>

import cairn;

struct Position {
    float x, y, z;
};
struct Velocity {
    float x, y, z;
};

int main() {
    cairn::World world;
    const std::vector<cairn::Entity> entities = world.create_many(1200, Position{}, Velocity{});
    const cairn::Archetype& archetype = world.archetype_of(entities[0]);
    for (const cairn::Chunk chunk : archetype.chunks()) {
        const std::span<const Position> positions = chunk.column<const Position>();
        std::printf("%zu rows in %zu bytes\n", positions.size(), archetype.chunk_bytes());
    }
}

// Output:
// 512 rows in 16384 bytes
// 512 rows in 16384 bytes
// 176 rows in 16384 bytes
