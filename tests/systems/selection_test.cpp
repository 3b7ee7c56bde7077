// Systems whose rows are selected by enable bits or links, or ordered by a `Parent` term.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <atomic>
#include <cstddef>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

import cairn.systems;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

using ParentHealth = cairn::Parent<const Health>;

// Each of these changes the result if it is skipped, repeated or reordered.
constexpr auto scale_health = [](Health& health, const Position* position) {
    health.points = (health.points * 3 + (position != nullptr ? 1 : 2)) % 10'007;
};
constexpr auto inherit_health = [](Health& health, ParentHealth parent) {
    health.points = (health.points * 5 + (parent ? parent->points : 1)) % 10'007;
};

struct Scene {
    // It has large and small archetypes, and trees from one entity to several hundred.
    explicit Scene(const cairn::WorldOptions& options = {}) : world{options} {
        entities = world.create_many(1500, Health{}, Position{}, Frozen{});
        entities.append_range(world.create_many(5, Health{}, Frozen{}));
        entities.append_range(world.create_many(7, Health{}, Position{}));
        entities.append_range(world.create_many(3, Health{}, cairn::Prefab{}));
        for (std::size_t index = 1; index < entities.size(); ++index) {
            if (index < 400 || generator() % 10 != 0) {
                const std::size_t distance = index < 400 ? 1 : 1 + generator() % 2;
                world.link<ChildOf>(entities[index], entities[index - distance]);
            }
        }
    }

    void change_at_random() {
        cairn::Commands commands{world};
        const auto pick_entity = [&] { return entities[generator() % entities.size()]; };
        for (const Entity entity : {pick_entity(), pick_entity(), entities[1502], entities[1506]}) {
            commands.set_enabled<Health>(entity, generator() % 4 != 0);
            commands.set_enabled<Position>(entity, generator() % 2 == 0);
            commands.set_enabled<Frozen>(entity, generator() % 2 == 0);
        }
        commands.link<ChildOf>(commands.create(Health{}, Dwarf{}), pick_entity());
        commands.apply();
    }

    [[nodiscard]] std::vector<int> get_points() const {
        std::vector<int> points;
        world.query<const Health>().include_disabled().each(
            [&](const Health& health) { points.push_back(health.points); });
        return points;
    }

    /// Calls `run(query, function)` for each system.
    void for_each_system(const auto& run) {
        const auto query = world.query<Health, const Position*>();
        run(query, scale_health);
        run(query.without<Frozen>(), scale_health);
        run(query.without_link<ChildOf>(), scale_health);
        run(world.query<Health, ParentHealth>(), inherit_health);
        run(query.with_link<ChildOf>(entities[0]), scale_health);
        run(query.where([](const Position* position) { return position == nullptr; }),
            scale_health);
        run(world.query<Health, ParentHealth>().with_link<ChildOf>(), inherit_health);
    }

    std::mt19937 generator{1};
    World world;
    std::vector<Entity> entities;
};

} // namespace

BOOST_AUTO_TEST_SUITE(selection)

BOOST_AUTO_TEST_CASE(pure_systems_equal_loops_at_any_thread_count_and_chunk_size) {
    for (const std::size_t thread_count : {1U, 2U, 5U}) {
        Scene expected;
        Scene actual{{.chunk_bytes = 16384U / thread_count, .min_entities_per_chunk = 1}};
        cairn::Schedule schedule{actual.world,
                                 {.threads = thread_count, .min_microseconds_per_thread = 0}};
        std::string name;
        actual.for_each_system([&](const auto& query, const auto& function) {
            schedule.add_pure(name += 'a', query, function);
        });
        for (int frame = 0; frame < 20; ++frame) {
            schedule.run();
            expected.for_each_system(
                [](const auto& query, const auto& function) { query.each(function); });
            BOOST_REQUIRE(actual.get_points() == expected.get_points());
            actual.change_at_random();
            expected.change_at_random();
        }
    }
}

BOOST_AUTO_TEST_CASE(separate_trees_run_on_separate_threads) {
    Scene scene;
    cairn::Schedule schedule{scene.world, {.threads = 2, .min_microseconds_per_thread = 0}};
    std::vector<std::thread::id> thread_ids(scene.entities.size() + 1);
    const std::thread::id caller_id = std::this_thread::get_id();
    std::atomic<unsigned> arrived_bits = 0;
    schedule.add_pure("record", [&](Entity entity, ParentHealth) {
        thread_ids[entity.index()] = std::this_thread::get_id();
        arrived_bits |= std::this_thread::get_id() == caller_id ? 1U : 2U;
        while (arrived_bits != 3) {
            std::this_thread::yield();
        }
    });
    schedule.run();
    BOOST_CHECK_EQUAL(schedule.timings().front().threads, 2U);

    std::size_t split_link_count = 0;
    scene.world.query<>().with_link<ChildOf>().each([&](Entity child) {
        const Entity parent = scene.world.target<ChildOf>(child);
        split_link_count += thread_ids[child.index()] != thread_ids[parent.index()] ? 1U : 0U;
    });
    BOOST_CHECK_EQUAL(split_link_count, 0U);
}

BOOST_AUTO_TEST_CASE(a_parent_system_is_a_step_by_itself) {
    World world;
    const auto entities = world.create_many(3, Health{});
    cairn::Schedule schedule{world};
    schedule.add_pure("before", scale_health);
    schedule.add_pure("inherit", inherit_health);
    schedule.add_pure("after", scale_health);
    BOOST_CHECK_EQUAL(schedule.plan(),
                      "1. before: pure; ends because inherit visits parents first\n"
                      "   before on 3 entities (1 archetype, 1 chunk)\n"
                      "2. inherit: pure; ends because inherit visits parents first\n"
                      "   inherit on 3 entities (1 archetype, 1 chunk)\n"
                      "3. after: pure; ends with the schedule\n"
                      "   after on 3 entities (1 archetype, 1 chunk)\n");

    // The commands of a system are applied after its loop has released the hierarchy.
    schedule.add("adopt", [&](Entity entity, ParentHealth parent, cairn::Commands& commands) {
        if (!parent && entity != entities[2]) {
            commands.link<ChildOf>(entity, entities[2]);
        }
    });
    schedule.run();
    BOOST_CHECK_EQUAL(world.source_count<ChildOf>(entities[2]), 2U);

    const auto throw_error = [](ParentHealth) { throw std::runtime_error{"the system failed"}; };
    check_error([&] { schedule.each(world.query<ParentHealth>(), throw_error); }, {"failed"});
    BOOST_CHECK(world.destroy(entities[2]) && world.size() == 0);
    schedule.run();
}

BOOST_AUTO_TEST_SUITE_END()
