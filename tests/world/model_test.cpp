// Applies random operations to two worlds and to a map. One world has small chunks and hooks, so it
// takes the row-by-row paths. Both worlds must still produce the same ids and row order.
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

struct Likes {};

struct ExpectedEntity {
    std::optional<int> health = {};
    std::optional<int> self_referential = {};
    bool is_dwarf = false;
    Entity parent = {};
    std::vector<Entity> likes = {};
};

class Model {
public:
    explicit Model(unsigned seed) : random_{seed} {
        hooks_.push_back(worlds_[1].on_add<Health>([this](World&, Entity) { ++health_count_; }));
        hooks_.push_back(worlds_[1].on_remove<Health>([this](World&, Entity) { --health_count_; }));
        hooks_.push_back(worlds_[1].on_reset([this](World&) { health_count_ = 0; }));
    }

    void run_step() {
        const int value = static_cast<int>(random_below(1000));
        const std::size_t operation = random_below(expected_.empty() ? 10 : 100);
        if (operation < 20) {
            create_entities(operation, value);
        } else if (operation < 55) {
            change_entity(operation, pick_entity(), value);
        } else if (operation < 88) {
            change_links(operation, random_below(2) == 0 ? expected_.begin()->first : pick_entity(),
                         pick_entity());
        } else {
            change_query(operation, value);
        }
    }

    void check_worlds() {
        BOOST_REQUIRE(worlds_[0].query<>().select() == worlds_[1].query<>().select());
        BOOST_REQUIRE(worlds_[1].query<Health>().count() == health_count_);
        for (const World& world : worlds_) {
            world.validate();
            BOOST_REQUIRE(world.size() == expected_.size());
            BOOST_REQUIRE(std::ranges::all_of(expected_, [&](const auto& entry) {
                return matches_expected(world, entry.first, entry.second);
            }));
            BOOST_REQUIRE(dead_entities_.empty() ||
                          !world.alive(dead_entities_[random_below(dead_entities_.size())]));
        }
        // The rows that `changed` reports are enough to keep a replica current.
        changed_query_.each(
            [&](Entity entity, const Health& health) { replica_[entity] = health.points; });
        BOOST_REQUIRE(std::ranges::all_of(expected_, [&](const auto& entry) {
            return !entry.second.health || replica_.at(entry.first) == entry.second.health;
        }));
    }

private:
    static bool matches_expected(const World& world, Entity entity,
                                 const ExpectedEntity& expected) {
        const auto* health = world.try_get<Health>(entity);
        const auto* self_referential = world.try_get<SelfReferential>(entity);
        return world.alive(entity) && world.has<Dwarf>(entity) == expected.is_dwarf &&
               (health != nullptr ? health->points : -2) == expected.health.value_or(-2) &&
               (self_referential != nullptr ? self_referential->value() : -2) ==
                   expected.self_referential.value_or(-2) &&
               world.target<ChildOf>(entity) == expected.parent &&
               std::ranges::equal(world.targets<Likes>(entity), expected.likes);
    }

    std::size_t random_below(std::size_t limit) { return random_() % limit; }
    Entity pick_entity() {
        return std::next(expected_.begin(), std::ptrdiff_t(random_below(expected_.size())))->first;
    }

    template <class F>
    void for_each_world(F action) {
        action(worlds_[0]);
        action(worlds_[1]);
    }

    void create_entities(std::size_t operation, int value) {
        for_each_world([&](World& world) {
            if (operation < 8) {
                expected_[world.create(Health{value})] = {.health = value};
            } else if (operation < 14) {
                cairn::Commands commands{world};
                const Entity entity = commands.create(Dwarf{});
                commands.set(entity, SelfReferential{value});
                commands.apply();
                expected_[entity] = {.self_referential = value, .is_dwarf = true};
            } else {
                for (Entity entity :
                     world.create_many(operation - 5, SelfReferential{value}, Health{value})) {
                    expected_[entity] = {.health = value, .self_referential = value};
                }
            }
        });
    }

    void change_entity(std::size_t operation, Entity entity, int value) {
        ExpectedEntity& expected = expected_[entity];
        if (operation < 27) {
            for_each_world([&](World& world) { world.set(entity, Health{value}); });
            expected.health = value;
        } else if (operation < 34) {
            for_each_world(
                [&](World& world) { world.set(entity, Dwarf{}, SelfReferential{value}); });
            expected.self_referential = value;
            expected.is_dwarf = true;
        } else if (operation < 39) {
            for_each_world([&](World& world) { world.remove<SelfReferential, Health>(entity); });
            expected.self_referential = expected.health = std::nullopt;
        } else if (operation < 45 && expected.health) {
            for_each_world([&](World& world) { world.get<Health>(entity).points = value; });
            expected.health = value;
        } else {
            for_each_world([&](World& world) { world.destroy(entity); });
            erase_expected(entity);
        }
    }

    void change_links(std::size_t operation, Entity source, Entity target) {
        std::vector<Entity>& likes = expected_[source].likes;
        if (operation < 74) {
            for_each_world([&](World& world) { world.link<Likes>(source, target); });
            if (!std::ranges::contains(likes, target)) {
                likes.push_back(target);
            }
        } else if (operation < 78) {
            target = likes.empty() ? target : likes[random_below(likes.size())];
            for_each_world([&](World& world) { world.unlink<Likes>(source, target); });
            std::erase(likes, target);
        } else {
            Entity ancestor = source;
            while (ancestor && ancestor != target) {
                ancestor = expected_[ancestor].parent;
            }
            if (ancestor) {
                BOOST_CHECK_THROW(worlds_[0].link<ChildOf>(target, source), cairn::Error);
            } else {
                for_each_world([&](World& world) { world.link<ChildOf>(target, source); });
                expected_[target].parent = source;
            }
        }
    }

    void change_query(std::size_t operation, int value) {
        const auto has_low_health = [=](const Health& health) { return health.points < value / 4; };
        const auto apply_change = [&](auto make_query, auto change, auto update_expected) {
            const std::vector<Entity> selected = make_query(worlds_[0]).select();
            for_each_world([&](World& world) { change(make_query(world)); });
            std::ranges::for_each(selected, update_expected);
        };
        const auto query_dwarves = [](World& world) { return world.query<Dwarf>(); };
        const auto query_self_referential = [](World& world) {
            return world.query<SelfReferential>();
        };
        const auto query_low_health = [&](World& world) {
            return world.query<Health>().where(has_low_health);
        };
        if (operation < 90) {
            apply_change(
                query_dwarves, [&](auto query) { query.set(Health{value}); },
                [&](Entity entity) { expected_[entity].health = value; });
        } else if (operation < 92) {
            apply_change(
                query_self_referential, [](auto query) { query.set(Dwarf{}); },
                [&](Entity entity) { expected_[entity].is_dwarf = true; });
        } else if (operation < 94) {
            apply_change(
                query_dwarves, [](auto query) { query.template remove<Dwarf, Health>(); },
                [&](Entity entity) {
                    expected_[entity].is_dwarf = false;
                    expected_[entity].health.reset();
                });
        } else if (operation < 96) {
            apply_change(
                query_low_health, [&](auto query) { query.set(SelfReferential{value}); },
                [&](Entity entity) { expected_[entity].self_referential = value; });
        } else if (operation < 97) {
            apply_change(
                query_low_health, [](auto query) { query.destroy(); },
                [&](Entity entity) { erase_expected(entity); });
        } else if (value % 8 == 0) {
            apply_change(
                query_dwarves, [](auto query) { query.destroy(); },
                [&](Entity entity) { erase_expected(entity); });
        } else if (value % 64 == 1) {
            for_each_world([](World& world) { world.clear(); });
            expected_.clear();
        } else if (value % 2 == 0) {
            for_each_world([](World& world) { world.trim(); });
        } else {
            for_each_world([&](World& world) {
                world.reserve<SelfReferential, Health>(std::size_t(value) / 8);
            });
        }
    }

    void erase_expected(Entity entity) {
        expected_.erase(entity);
        dead_entities_.push_back(entity);
        std::vector<Entity> children;
        for (auto& [other, expected] : expected_) {
            std::erase(expected.likes, entity);
            if (expected.parent == entity) {
                children.push_back(other);
            }
        }
        std::ranges::for_each(children, [&](Entity child) { erase_expected(child); });
    }

    std::mt19937 random_;
    std::array<World, 2> worlds_{World{{.chunk_bytes = 512, .min_entities_per_chunk = 4}},
                                 World{{.chunk_bytes = 64, .min_entities_per_chunk = 3}}};
    cairn::Query<const Health> changed_query_ = worlds_[0].query<const Health>().changed<Health>();
    std::vector<cairn::Hook> hooks_;
    std::size_t health_count_ = 0;
    std::map<Entity, ExpectedEntity> expected_;
    std::map<Entity, int> replica_;
    std::vector<Entity> dead_entities_;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_world_matches_a_reference_map) {
    for (unsigned seed = 1; seed <= 8; ++seed) {
        BOOST_TEST_CONTEXT("seed " << seed) {
            Model model{seed};
            for (int step = 0; step < 600; ++step) {
                model.run_step();
                model.check_worlds();
            }
        }
        BOOST_CHECK(SelfReferential::instance_count == 0);
    }
}
