// Saves structs without serialization code: reflection finds their fields and field names.
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

import cairn.snapshot;

enum class Metal { iron, mithril };

struct Item {
    std::string name;
    std::variant<int, Metal> quality;
    std::vector<Item> contents;
};

struct Inventory {
    std::vector<Item> items;
    std::map<std::string, int> coins;
    std::optional<cairn::Entity> owed_to;
};

struct Dwarf {};

struct Clock {
    int tick = 0;
};

struct SpriteHandle {
    const void* texture = nullptr;
};

using Miner = cairn::Kind<Dwarf, Inventory, SpriteHandle>;

int main() {
    cairn::Schema schema;
    schema.add<Inventory>("Inventory");
    schema.add<Dwarf>("Dwarf");
    schema.add<Clock>("Clock");
    schema.transient<SpriteHandle>("SpriteHandle");
    schema.kind<Miner>("Miner");

    cairn::World world;
    world.set_resource(Clock{42});
    const cairn::Entity banker = world.create(Dwarf{});
    const Item sack{"sack", 1, {{"ingot", Metal::mithril, {}}}};
    const cairn::Entity miner =
        world.create(Miner{}, Inventory{{sack}, {{"gold", 7}}, banker}, SpriteHandle{&world});
    cairn::snapshot::save(world, schema, "slot1.cairn");

    cairn::World loaded;
    cairn::snapshot::load(loaded, schema, "slot1.cairn");
    const Inventory& inventory = loaded.get<Inventory>(miner);
    std::cout << std::boolalpha << "tick " << loaded.resource<Clock>().tick << '\n'
              << "in the sack: " << inventory.items[0].contents[0].name << '\n'
              << "owes " << inventory.coins.at("gold")
              << " to the banker: " << (inventory.owed_to == banker) << '\n'
              << "has a texture: " << (loaded.get<SpriteHandle>(miner).texture != nullptr) << '\n';
}

// Output:
// tick 42
// in the sack: ingot
// owes 7 to the banker: true
// has a texture: false
