// Spawns goblins from a prefab: one with overrides, many at once, and some from inside a loop.
#include <iostream>
#include <string>
#include <vector>

import cairn.schema;

struct Name {
    std::string text;
};

struct Position {
    float x = 0, y = 0;
};

struct Wields {
    cairn::Entity weapon;
};

struct Cave {};

int main() {
    cairn::Schema schema;
    schema.add<Name>("Name");
    schema.add<Position>("Position");
    schema.add<Wields>("Wields");

    cairn::World world;
    const cairn::Entity club = world.create(Name{"club"});
    const cairn::Entity goblin = world.create(Name{"goblin"}, Position{}, Wields{club});
    world.link<cairn::ChildOf>(club, goblin);
    world.set_recursive(goblin, cairn::Prefab{});

    const cairn::Entity chief = cairn::instantiate(world, schema, goblin, Position{4, 2});
    const std::vector<cairn::Entity> horde = cairn::instantiate_many(world, schema, goblin, 1000);

    world.get<Name>(world.get<Wields>(chief).weapon).text = "spiked club";
    for (const cairn::Entity owner : {chief, horde.back()}) {
        std::cout << world.get<Name>(world.get<Wields>(owner).weapon).text << " at "
                  << world.get<Position>(owner).x << '\n';
    }

    world.create(Cave{}, Position{9, 9});
    cairn::Commands commands{world};
    world.query<const Position>().with<Cave>().each([&](cairn::Entity cave, const Position& at) {
        const cairn::Entity guard = commands.instantiate(schema, goblin, at);
        commands.link<cairn::ChildOf>(guard, cave);
    });
    commands.apply();
    std::cout << world.query<const Wields>().count() << " goblins, without the prefab\n";

    cairn::World level;
    const cairn::Entity imported = cairn::clone(world, level, schema, goblin);
    cairn::instantiate(level, schema, imported);
    std::cout << level.query<const Wields>().count() << " in the other world\n";
}

// Output:
// spiked club at 4
// club at 0
// 1002 goblins, without the prefab
// 1 in the other world
