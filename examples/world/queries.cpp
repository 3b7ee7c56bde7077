// Selecting entities, and iterating over them.
#include <cstdio>
#include <span>

import cairn;

struct Name {
    const char* text;
};
struct Health {
    int points;
};
struct Shield {
    int strength;
};
struct Frozen {};

int main() {
    cairn::World world;
    world.create(Name{"Urist"}, Health{30}, Shield{5});
    world.create(Name{"Doren"}, Health{20});
    world.create(Name{"Kib"}, Health{90}, Frozen{});

    const auto exposed = world.query<Health, const Shield*>().without<Frozen>();
    exposed.each([](Health& health, const Shield* shield) {
        health.points -= 10 - (shield != nullptr ? shield->strength : 0);
    });
    exposed.each_chunk([](std::span<Health> healths) {
        for (Health& health : healths) {
            ++health.points;
        }
    });

    const auto wounded = world.query<const Name, const Health>()
                             .where([](const Health& health) { return health.points < 50; })
                             .order_by([](const Health& health) { return health.points; });
    for (auto [entity, name, health] : wounded) {
        std::printf("%s: %d\n", name.text, health.points);
    }
}

// Output:
// Doren: 11
// Urist: 26
