// Changing a world during iteration.
#include <cstdio>

import cairn;

struct Health {
    int points;
};
struct Grave {
    cairn::Entity owner;
};

int main() {
    cairn::World world;
    world.create(Health{0});
    world.create(Health{7});

    cairn::Commands commands{world};
    world.query<const Health>().each([&](cairn::Entity entity, const Health& health) {
        if (health.points <= 0) {
            commands.create(Grave{entity});
            commands.destroy(entity);
        }
    });
    commands.apply();
    std::printf("%zu alive, %zu buried\n", world.query<Health>().count(),
                world.query<Grave>().count());
}

// Output:
// 1 alive, 1 buried
