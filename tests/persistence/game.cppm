// A small game for the persistence tests. Its simulation depends on everything that a save must
// preserve: values, ids, the next ids, and the order of rows, archetypes and links.
module;

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

export module game;

import cairn.schema;

export namespace game {

struct Position {
    float x = 0, y = 0, z = 0;
};
struct Health {
    int points = 100;
    int armor = 0;
};
/// Has padding, so it is saved field by field.
struct Mood {
    std::uint8_t kind = 0;
    double level = 0;
    bool awake = true;
};
struct Name {
    std::string text;
};
struct Target {
    cairn::Entity who;
};
struct Inventory {
    std::vector<cairn::Entity> items;
    std::map<std::string, int> coins;
};
struct Dwarf {};
struct Elf {};
/// A transient component.
struct Sprite {
    int handle = -1;
};
/// A relation.
struct Follows {};
/// A resource.
struct Clock {
    std::uint64_t tick = 0;
    std::uint64_t seed = 0;
};
/// A transient resource.
struct Window {
    int width = 0;
};

/// Returns a schema of every type above. `is_reversed` adds them in reverse order, to no effect.
cairn::Schema make_schema(bool is_reversed = false);

/// Adds `creature_count` creatures with their items, and sets the clock.
void populate_world(cairn::World& world, std::size_t creature_count, std::uint64_t seed = 1);

/// Modifies, creates, destroys and links creatures for `tick_count` ticks.
void simulate_ticks(cairn::World& world, int tick_count);

/// Returns all state that a save must preserve, as text. It uses no persistence code.
std::string format_world(cairn::World& world);

/// Creates `count` entities, and returns their ids.
std::vector<cairn::Entity> create_entities(cairn::World& world, std::size_t count);

} // namespace game
