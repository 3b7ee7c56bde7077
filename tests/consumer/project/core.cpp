// Uses the core alone.
#include <cstdio>

import movement;

int main() {
    cairn::World world;
    const cairn::Entity runner = populate(world);
    tick(world);
    tick(world);
    std::printf("simulated %zu %d\n", world.size(),
                static_cast<int>(world.get<Position>(runner).y));
}
