// The components and resources of a colony, and their stored names.
module;

#include <cstdint>
#include <string>

export module colony.components;

export import cairn.schema;

export namespace colony {

inline constexpr int width = 48;
inline constexpr int height = 18;

struct Position {
    int x = 0;
    int y = 0;
    bool operator==(const Position&) const = default;
};

/// Where goods are brought to.
inline constexpr Position hall{14, 9};

struct Name {
    std::string text = "Stranger";
};
struct Health {
    int points = 20;
};
struct Hunger {
    int ticks = 0; ///< Since the last meal.
};
struct Rock {
    int hardness = 3; ///< The blows that it can still take.
};
struct Vein {
    int gold = 5;
};
struct Tree {
    int ripeness = 0;
};

/// What is being carried to the hall. It is a child of its carrier, and so is lost with them.
struct Sack {
    int gold = 0;
    int food = 0;
};
struct Hauling {
    cairn::Entity sack;
};

struct Dwarf {};
struct Elf {};
struct Goblin {};
struct Grave {};
struct Marked {}; ///< Rock that the player wants dug.

using Colonist = cairn::Kind<Position, Name, Health, Hunger>;

struct Clock {
    std::uint32_t tick = 0;
};
struct Stock {
    int gold = 10;
    int food = 12;
};
struct News {
    std::string text = "Strike the earth!";
};

/// The random generator is saved with the world, so a loaded or rewound game is deterministic.
struct Dice {
    std::uint32_t state = 1;
};

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Name>("Name");
    schema.add<Health>("Health");
    schema.add<Hunger>("Hunger");
    schema.add<Rock>("Rock");
    schema.add<Vein>("Vein");
    schema.add<Tree>("Tree");
    schema.add<Sack>("Sack");
    schema.add<Hauling>("Hauling");
    schema.add<Dwarf>("Dwarf");
    schema.add<Elf>("Elf");
    schema.add<Goblin>("Goblin");
    schema.add<Grave>("Grave");
    schema.add<Marked>("Marked");
    schema.add<Clock>("Clock");
    schema.add<Stock>("Stock");
    schema.add<News>("News");
    schema.add<Dice>("Dice");
    schema.kind<Colonist, Dwarf>("Dwarves");
    schema.kind<Colonist, Elf>("Elves");
    return schema;
}

} // namespace colony
