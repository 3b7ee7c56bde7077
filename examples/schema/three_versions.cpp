// Loads the saves of three versions of one game in the current version.
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

import cairn.snapshot;

namespace first {

struct Health {
    std::int16_t hp;
    float regen;
};
struct Stats {
    int power;
};
struct Bag {
    std::vector<std::string> items;
};
struct Mana {
    int points;
};

void write_save() {
    cairn::Schema schema;
    schema.add<Health>("Health");
    schema.add<Stats>("Stats");
    schema.add<Bag>("Bag");
    schema.add<Mana>("Mana");

    cairn::World world;
    world.create(Health{80, 0.5F}, Stats{12}, Bag{{"pick"}}, Mana{3});
    cairn::snapshot::save(world, schema, "first.cairn");
}

} // namespace first

namespace second {

struct Health {
    int points;
};
struct Stats {
    int strength, agility;
};
struct Inventory {
    std::vector<std::string> items;
};

void write_save() {
    cairn::Schema schema;
    schema.add<Health>("Health");
    schema.add<Stats>("Stats").version(2);
    schema.add<Inventory>("Inventory");
    schema.game_version(2);

    cairn::World world;
    world.create(Health{90}, Stats{9, 4}, Inventory{{"pick", "rope"}});
    cairn::snapshot::save(world, schema, "second.cairn");
}

} // namespace second

struct Health {
    int points = 100;
    int armour = 1;
};
struct Stats {
    float strength, agility; // Now from 0 to 1, and no longer from 0 to 20.
};
struct Inventory {
    std::vector<std::string> items;
};

// The current version needs only these two old definitions, for its upgrades.
struct StatsV1 {
    int power;
};
struct StatsV2 {
    float strength, agility;
};

cairn::Schema make_current_schema() {
    cairn::Schema schema;
    schema.add<Health>("Health").renamed("hp", "points").dropped("regen");
    schema.add<Inventory>("Inventory").formerly("Bag");
    schema.dropped("Mana");

    schema.add<Stats>("Stats")
        .version(3)
        .upgrade<StatsV1>(1, [](StatsV1 old) { return StatsV2{static_cast<float>(old.power), 5}; })
        .upgrade<StatsV2>(2,
                          [](StatsV2 old) { return Stats{old.strength / 20, old.agility / 20}; });

    // The third version has dark caves.
    schema.game_version(3).migrate(2, [](cairn::World& staged) {
        staged.query<Inventory>().each([](Inventory& bag) { bag.items.emplace_back("torch"); });
    });
    return schema;
}

void print_names(const char* title, const std::vector<std::string>& names) {
    if (!names.empty()) {
        std::cout << "  " << title << ':';
        for (const std::string& name : names) {
            std::cout << ' ' << name;
        }
        std::cout << '\n';
    }
}

int main() {
    first::write_save();
    second::write_save();
    const cairn::Schema schema = make_current_schema();
    cairn::World world;
    world.create(Health{70, 3}, Stats{0.5F, 0.5F}, Inventory{{"lamp"}});
    cairn::snapshot::save(world, schema, "third.cairn");

    for (const char* path : {"first.cairn", "second.cairn", "third.cairn"}) {
        const cairn::LoadReport report = cairn::snapshot::load(world, schema, path);
        for (auto [entity, health, stats, inventory] : world.query<Health, Stats, Inventory>()) {
            std::cout << "version " << report.game_version << ": " << health.points << " points, "
                      << health.armour << " armour, strength " << stats.strength << '\n';
            print_names("items", inventory.items);
        }
        print_names("defaulted", report.defaulted);
        print_names("converted", report.converted);
        print_names("renamed", report.renamed);
        print_names("upgraded", report.upgraded);
        print_names("dropped", report.dropped);
    }
}

// Output:
// version 1: 80 points, 1 armour, strength 0.6
//   items: pick torch
//   defaulted: Health.armour
//   converted: Health.points
//   renamed: Health.points Inventory
//   upgraded: Stats
//   dropped: Health.regen Mana
// version 2: 90 points, 1 armour, strength 0.45
//   items: pick rope torch
//   defaulted: Health.armour
//   converted: Stats.agility Stats.strength
//   upgraded: Stats
// version 3: 70 points, 3 armour, strength 0.5
//   items: lamp
