// Switching a status effect on and off without moving a row.
#include <cstdio>
#include <vector>

import cairn;

struct Health {
    int points = 100;
};
struct Burning {
    int ticks = 0;
};

int main() {
    cairn::World world;
    const std::vector<cairn::Entity> trees = world.create_many(1000, Health{}, Burning{});

    world.query<Burning>().set_enabled<Burning>(false);
    for (const cairn::Entity tree : {trees[3], trees[500]}) {
        world.set(tree, Burning{2});
        world.set_enabled<Burning>(tree, true);
    }

    const auto burning = world.query<Health, Burning>();
    while (!burning.empty()) {
        std::printf("%zu burning\n", burning.count());
        burning.each([&](cairn::Entity tree, Health& health, Burning& fire) {
            health.points -= 10;
            world.set_enabled<Burning>(tree, --fire.ticks > 0);
        });
    }
    std::printf("%d points left\n", world.get<Health>(trees[3]).points);
    std::printf("%zu can burn\n", burning.include_disabled().count());
}

// Output:
// 2 burning
// 2 burning
// 80 points left
// 1000 can burn
