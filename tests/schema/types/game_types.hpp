// Types that are no simple aggregates, as games have them. Include this last, since it imports.
#pragma once

#include <cairn/glm.hpp>

#include <boost/describe/class.hpp>

#include <array>
#include <bit>
#include <bitset>
#include <chrono>
#include <complex>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <flat_map>
#include <flat_set>
#include <forward_list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <random>
#include <stack>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

import cairn.schema;

namespace game_types {

using cairn::Entity;

struct Timers {
    std::chrono::milliseconds remaining{};
    std::chrono::sys_seconds started{};
    std::chrono::duration<double, std::ratio<1, 60>> frames{};
    std::complex<float> phase;
    std::bitset<12> flags;
    std::bitset<96> abilities;
    bool operator==(const Timers&) const = default;
};

struct Dice {
    std::minstd_rand small;
    std::mt19937 twister;
    std::ranlux24 ranlux;
    std::knuth_b shuffled;
    bool operator==(const Dice&) const = default;
};

struct Node {
    Entity entity;
    std::unique_ptr<Node> next;
    bool operator==(const Node& other) const {
        return entity == other.entity && !next == !other.next && (!next || *next == *other.next);
    }
};

struct Collections {
    std::filesystem::path file;
    std::queue<Entity> orders;
    std::stack<std::string> states;
    std::forward_list<std::int16_t> trail;
    std::flat_map<Entity, std::int32_t> threats;
    std::flat_multiset<std::int32_t> rolls;
    std::expected<Entity, std::string> target;
    std::expected<void, std::int32_t> status;
    Node chain;
    bool operator==(const Collections&) const = default;
};

struct Position : glm::vec3 {
    using glm::vec3::vec3;
};

struct Marker {
    bool operator==(const Marker&) const = default;
};

struct Transform : Marker {
    Position position{0};
    glm::quat rotation{1, 0, 0, 0};
    glm::mat3x2 matrix{1};
    glm::ivec2 cell{0};
    bool operator==(const Transform&) const = default;
};

struct Stat {
    std::int32_t base = 1;
    bool operator==(const Stat&) const = default;
};

struct Strength : Stat {};

class Health : private Stat {
public:
    explicit Health(std::int32_t points = 100, Entity attacker = {}, std::string_view label = "")
        : Stat{-points}, current_{points}, last_attacker{attacker} {
        label.copy(label_, sizeof label_);
    }
    bool operator==(const Health&) const = default;

private:
    std::int32_t current_;

public:
    Entity last_attacker;

private:
    char label_[8] = {};

    BOOST_DESCRIBE_CLASS(Health, (Stat), (last_attacker), (), (label_, current_))
};

/// A strong id without a default constructor.
class ItemId {
public:
    explicit ItemId(std::uint32_t value) : value_{value} {}
    [[nodiscard]] std::uint32_t get_value() const { return value_; }
    auto operator<=>(const ItemId&) const = default;

private:
    std::uint32_t value_;
};

/// A handle whose memory differs from its stored value.
struct Asset {
    std::uint8_t index = 0;
    bool operator==(const Asset&) const = default;
};
inline constexpr std::array<std::string_view, 3> asset_names{"none", "granite", "oak"};

struct Nibbles {
    std::uint8_t low : 4 = 0, high : 4 = 0;
    bool operator==(const Nibbles&) const = default;
};

struct Slot {
    ItemId item;
    std::uint32_t count;
    bool operator==(const Slot&) const = default;
};

/// It has no default constructor, and so the schema is given a default.
struct Leash {
    explicit Leash(Entity entity) : holder{entity} {}
    Entity holder;
    std::string knot = "hitch";
    bool operator==(const Leash&) const = default;
};
BOOST_DESCRIBE_STRUCT(Leash, (), (holder, knot))

struct Bag {
    ItemId favorite;
    Asset texture;
    Nibbles nibbles;
    std::vector<Slot> slots;
    std::map<ItemId, Leash> leashes;
    std::optional<ItemId> held;
    std::variant<ItemId, Asset> icon;
    std::array<ItemId, 2> hands;
    bool operator==(const Bag&) const = default;
};

} // namespace game_types

template <>
struct cairn::StoredAs<game_types::ItemId> {
    static std::uint32_t to_stored(game_types::ItemId id) { return id.get_value(); }
    static game_types::ItemId from_stored(std::uint32_t stored) {
        return game_types::ItemId{stored};
    }
};

template <>
struct cairn::StoredAs<game_types::Asset> {
    static std::string_view to_stored(game_types::Asset asset) {
        return game_types::asset_names.at(asset.index);
    }
    static game_types::Asset from_stored(std::string_view name) {
        for (std::uint8_t index = 0; const std::string_view known : game_types::asset_names) {
            if (known == name) {
                return {index};
            }
            ++index;
        }
        throw std::runtime_error{"no asset is called " + std::string{name}};
    }
};

/// It swaps the nibbles, so it has the size of its memory, but other bytes.
template <>
struct cairn::StoredAs<game_types::Nibbles> {
    static std::uint8_t to_stored(game_types::Nibbles nibbles) {
        return std::rotl(std::bit_cast<std::uint8_t>(nibbles), 4);
    }
    static game_types::Nibbles from_stored(std::uint8_t stored) {
        return std::bit_cast<game_types::Nibbles>(std::rotl(stored, 4));
    }
};
