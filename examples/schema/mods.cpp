// Loads and saves a world while one of its mods is disabled, and preserves the mod's data.
#include <iostream>
#include <string>

import cairn.snapshot;

struct Health {
    int points = 100;
};

struct Mana {
    int points = 0;
};

int main() {
    cairn::Schema game;
    game.add<Health>("Health");
    game.keep_unknown();

    cairn::Schema with_mod = game;
    with_mod.add<Mana>("magic.Mana");

    cairn::World world;
    const cairn::Entity wizard = world.create(Health{}, Mana{30});
    cairn::snapshot::save(world, with_mod, "slot1.cairn");

    const cairn::LoadReport report = cairn::snapshot::load(world, game, "slot1.cairn");
    for (const std::string& name : report.unknown_components) {
        std::cout << "kept " << name << '\n';
    }
    world.get<Health>(wizard).points -= 25;
    cairn::snapshot::save(world, game, "slot1.cairn");

    cairn::snapshot::load(world, with_mod, "slot1.cairn");
    std::cout << "health " << world.get<Health>(wizard).points << ", mana "
              << world.get<Mana>(wizard).points << '\n';
}

// Output:
// kept magic.Mana
// health 75, mana 30
