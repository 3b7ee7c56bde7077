// A small game whose saves hold every kind of value. It imports, so it must be the last include.
#pragma once

#include "cli/shell_fixture.hpp"

#include <cairn/cereal.hpp>
#include <cereal/types/string.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

import cairn.snapshot;
import cairn.sqlite;

struct Dwarf {};
struct Likes {};

struct Position {
    float x = 0, y = 0;
};

struct Health {
    std::int32_t points = 100;
};

struct Item {
    std::string name = {};
    std::uint8_t count = 1;
};

struct Pack {
    std::vector<Item> items = {};
    std::map<std::string, std::int32_t> coins = {};
    std::set<std::int32_t> keys = {};
    std::optional<Position> home = {};
    std::variant<std::int32_t, std::string> rank = {};
    std::array<bool, 2> hands = {};
    cairn::Entity owner = {};
};

struct Crest {
    std::string motto;

    void serialize(auto& archive) { archive(CEREAL_NVP(motto)); }
};

struct Banner {
    std::int32_t size = 1;
    std::shared_ptr<Crest> crest;

    void serialize(auto& archive) { archive(CEREAL_NVP(size), CEREAL_NVP(crest)); }
};

struct Clock {
    std::int64_t tick = 0;
};

struct Sprite {
    int handle = 0;
};

struct SavedGameFixture : ShellFixture {
    /// Creates entities 1 to 4, of which the last is dead.
    SavedGameFixture();

    /// Saves to a database if `file` ends in ".db", and otherwise to a snapshot.
    void save_world(const std::string& file) const;

    cairn::Schema schema;
    cairn::World world;
    cairn::Metadata metadata{{"level", "mines"}};
    cairn::Entity urist;
    cairn::Entity bomrek;
    cairn::Entity pack;
};
