// An inventory made of links: values count the goods, and traits keep the equipment consistent.
#include <cstdio>
#include <string>

import cairn;

struct Name {
    std::string text;
};

struct Holds {
    int count = 1;
};

struct Wields {
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true};
};

int main() {
    cairn::World world;
    const cairn::Entity dwarf = world.create(Name{"Urist"});
    const cairn::Entity ore = world.create(Name{"ore"});
    const cairn::Entity pick = world.create(Name{"pick"});
    const cairn::Entity axe = world.create(Name{"axe"});

    world.link(dwarf, ore, Holds{3});
    world.get_link<Holds>(dwarf, ore).count += 1;

    // A weapon that is no longer wielded goes into the inventory.
    const cairn::Hook stow_hook =
        world.on_unlink<Wields>([](cairn::World& w, cairn::Entity owner, cairn::Entity weapon) {
            w.link<Holds>(owner, weapon);
        });
    world.link<Wields>(dwarf, pick);
    world.link<Wields>(dwarf, axe);

    world.for_each_target<Holds>(dwarf, [&](cairn::Entity item, const Holds& holds) {
        std::printf("holds %d %s\n", holds.count, world.get<Name>(item).text.c_str());
    });
    std::printf("wields the %s\n", world.get<Name>(world.target<Wields>(dwarf)).text.c_str());

    world.destroy(ore);
    std::printf("%zu kind of item is left\n", world.target_count<Holds>(dwarf));
}

// Output:
// holds 4 ore
// holds 1 pick
// wields the axe
// 1 kind of item is left
