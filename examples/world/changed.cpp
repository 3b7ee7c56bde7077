// Visiting only the chunks that were written.
#include <cstdio>
#include <vector>

import cairn;

struct Position {
    float x, y;
};

int main() {
    cairn::World world;
    const std::vector<cairn::Entity> entities = world.create_many(100'000, Position{});

    const auto moved = world.query<const Position>().changed<Position>();
    std::printf("%zu at first\n", moved.select().size());
    world.get<Position>(entities[5]).x = 1;
    std::printf("%zu after one write\n", moved.select().size());
    std::printf("%zu after none\n", moved.select().size());
}

// Output:
// 100000 at first
// 1024 after one write
// 0 after none
