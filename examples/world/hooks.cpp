// Keeping an index up to date.
#include <cstdio>
#include <map>
#include <string>

import cairn;

struct Name {
    std::string text;
};

int main() {
    cairn::World world;
    std::map<cairn::Entity, std::string> labels;
    const cairn::Hook set_hook = world.on_set<Name>(
        [&](cairn::World& w, cairn::Entity e) { labels[e] = w.get<Name>(e).text; });
    const cairn::Hook remove_hook =
        world.on_remove<Name>([&](cairn::World&, cairn::Entity e) { labels.erase(e); });
    const cairn::Hook reset_hook = world.on_reset([&](cairn::World& w) {
        labels.clear();
        w.query<const Name>().each([&](cairn::Entity e, const Name& n) { labels[e] = n.text; });
    });

    const cairn::Entity dwarf = world.create(Name{"Urist"});
    world.destroy(world.create(Name{"Kib"}));
    world.set(dwarf, Name{"Urist the Bold"});
    std::printf("%zu label: %s\n", labels.size(), labels.at(dwarf).c_str());
    world.clear();
    std::printf("%zu after clear\n", labels.size());
}

// Output:
// 1 label: Urist the Bold
// 0 after clear
