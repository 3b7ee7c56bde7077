// Creating entities, and changing their components.
#include <cstdio>
#include <string>

import cairn;

struct Name {
    std::string text;
};
struct Health {
    int points = 100;
};
struct Dwarf {};

int main() {
    cairn::World world;
    const cairn::Entity urist = world.create(Dwarf{}, Name{"Urist"});
    world.set(urist, Health{80});
    world.get<Health>(urist).points -= 5;
    world.remove<Dwarf>(urist);

    const auto [name, health] = world.get<Name, Health>(urist);
    std::printf("%s has %d points\n", name.text.c_str(), health.points);

    world.destroy(urist);
    try {
        world.set(urist, Health{});
    } catch (const cairn::Error& error) {
        std::puts(error.what());
    }
}

// Output:
// Urist has 75 points
// entity 1 is dead or belongs to another world; check alive() before using a stored handle
