// The demo's components. They are plain structs: no macro, base class or registration.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Dwarf {};
struct Elf {};
struct Resting {};

struct Position {
    float x = 0, y = 0, z = 0;
};

struct Velocity {
    float x = 0, y = 0, z = 0;
};

struct Health {
    std::int32_t points = 100;
};

struct Pickaxe {
    std::uint32_t random_state = 1;
    std::int32_t gold = 0;
};

struct Hero {
    std::string name = "Nobody";
    std::vector<std::string> inventory = {};
};

/// A resource.
struct Clock {
    std::int64_t tick = 0;
    float seconds_per_tick = 0.125F;
};
