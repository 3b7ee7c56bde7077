// Links between entities, and children that are destroyed with their parent.
#include <cstdio>

import cairn;

struct Targets {};

int main() {
    cairn::World world;
    const cairn::Entity archer = world.create();
    const cairn::Entity orc = world.create();
    const cairn::Entity club = world.create();

    world.link<Targets>(archer, orc);
    world.link<cairn::ChildOf>(club, orc);
    for (const cairn::Entity target : world.targets<Targets>(archer)) {
        world.destroy(target);
    }
    std::printf("%zu targets, and the club is %s\n", world.targets<Targets>(archer).size(),
                world.alive(club) ? "alive" : "destroyed");
}

// Output:
// 0 targets, and the club is destroyed
