// Copies an entity with its children. The copy's references point at the copied children.
#include <iostream>
#include <string>

import cairn.schema;

struct Name {
    std::string text;
};

struct Wields {
    cairn::Entity weapon;
};

int main() {
    cairn::Schema schema;
    schema.add<Name>("Name");
    schema.add<Wields>("Wields");

    cairn::World world;
    const cairn::Entity axe = world.create(Name{"axe"});
    const cairn::Entity dwarf = world.create(Name{"dwarf"}, Wields{axe});
    world.link<cairn::ChildOf>(axe, dwarf);

    const cairn::Entity twin = cairn::clone(world, schema, dwarf);
    world.get<Name>(world.get<Wields>(twin).weapon).text = "the twin's axe";

    for (const cairn::Entity owner : {dwarf, twin}) {
        std::cout << world.get<Name>(world.get<Wields>(owner).weapon).text << '\n';
    }
}

// Output:
// axe
// the twin's axe
