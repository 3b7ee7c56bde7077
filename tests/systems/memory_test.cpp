// The allocations of a schedule, and their failure.
#include "support/allocations.hpp"
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

import cairn.schema;
import cairn.systems;

using namespace support;

namespace {

void heal(Health& health) {
    ++health.points;
}

using ParentHealth = cairn::Parent<const Health>;

void inherit_health(Health& health, ParentHealth parent) {
    health.points = parent ? parent->points + 1 : 0;
}

// Returns `count` entities, in chains of ten.
std::vector<cairn::Entity> create_chains(cairn::World& world, std::size_t count) {
    std::vector<cairn::Entity> entities = world.create_many(count, Health{}, Position{});
    for (std::size_t index = 0; index < count; ++index) {
        if (index % 10 != 0) {
            world.link<cairn::ChildOf>(entities[index], entities[index - 1]);
        }
    }
    return entities;
}

} // namespace

BOOST_AUTO_TEST_CASE(a_schedule_does_not_allocate_after_warm_up) {
    for (const std::size_t thread_count : {1U, 3U}) {
        cairn::World world;
        world.set_resource(Numbered<1>{});
        const auto entities = world.create_many(5000, Health{0}, Position{});
        world.create_many(5000, Health{0}, Dwarf{});

        cairn::Schedule schedule{world,
                                 {.threads = thread_count, .min_microseconds_per_thread = 0}};
        schedule.add_pure("heal", heal);
        schedule.add_pure("follow", world.query<Position>().changed<Health>(),
                          [](Position& p, cairn::Res<const Numbered<1>>) { ++p.x; });
        schedule.add("mark",
                     [&](cairn::Commands& commands) { commands.set(entities[0], Position{}); });
        schedule.add("again", [&] { schedule.each(world.query<Health>(), heal); });
        schedule.run();

        const std::size_t initial_count = get_allocation_count();
        for (int frame = 0; frame < 100; ++frame) {
            schedule.run();
        }
        BOOST_CHECK_EQUAL(get_allocation_count() - initial_count, 0U);
        BOOST_CHECK_EQUAL(world.get<Health>(entities[1]).points, 202);
        BOOST_CHECK_EQUAL(schedule.timings().front().threads, thread_count);
    }
}

BOOST_AUTO_TEST_CASE(a_schedule_survives_each_failed_allocation) {
    cairn::World world;
    const cairn::Entity first = world.create(Health{0});
    const cairn::Entity second = world.create(Health{0}, Dwarf{});
    cairn::Schedule schedule{world, {.threads = 1}};

    const auto check_unchanged = [&] {
        BOOST_CHECK_EQUAL(world.get<Health>(first).points, 0);
        BOOST_CHECK(world.destroy(world.create(Elf{})));
    };
    for (const char* name : {"a name too long for the inline buffer", "another"}) {
        BOOST_CHECK(fail_each_allocation([&] { schedule.add_pure(name, heal); }, check_unchanged) !=
                    0);
    }
    BOOST_CHECK(fail_each_allocation([&] { schedule.run(); }, check_unchanged) != 0);
    BOOST_CHECK_EQUAL(world.get<Health>(first).points, 2);
    BOOST_CHECK_EQUAL(world.get<Health>(second).points, 2);
}

BOOST_AUTO_TEST_CASE(parents_link_filters_and_toggles_do_not_allocate_after_warm_up) {
    cairn::World world;
    const auto entities = create_chains(world, 1000);
    cairn::Schedule schedule{world, {.threads = 2, .min_microseconds_per_thread = 0}};
    schedule.add_pure("inherit", inherit_health);
    schedule.add_pure("roots", world.query<Health>().without_link<cairn::ChildOf>(), heal);
    schedule.add_pure("children", world.query<Health>().with_link<cairn::ChildOf>(entities[0]),
                      heal);
    schedule.add("toggle", world.query<const Position>().include_disabled(),
                 [&](cairn::Entity entity) {
                     world.set_enabled<Position>(entity, !world.is_enabled<Position>(entity));
                 });
    const auto run_frames = [&](std::size_t count) {
        for (std::size_t frame = 0; frame < count; ++frame) {
            world.set_enabled<Health>(entities[25], frame % 2 == 0);
            schedule.run();
        }
    };
    run_frames(4);
    const std::size_t initial_count = get_allocation_count();
    run_frames(20);
    BOOST_CHECK_EQUAL(get_allocation_count() - initial_count, 0U);
    BOOST_CHECK_EQUAL(world.get<Health>(entities[19]).points, 9);
    BOOST_CHECK_EQUAL(world.get<Health>(entities[29]).points, 3);
    BOOST_CHECK_EQUAL(world.get<Health>(entities[1]).points, 2);
}

BOOST_AUTO_TEST_CASE(cached_views_survive_each_failed_allocation) {
    cairn::World world;
    const auto hierarchy = world.query<Health, ParentHealth>();
    const auto children = world.query<Health>().with_link<cairn::ChildOf>();
    std::vector<cairn::Entity> expected;
    for (std::size_t round = 1; round <= 3; ++round) {
        expected.append_range(create_chains(world, 200));
        std::size_t child_count = 0;
        const std::size_t failure_count = fail_each_allocation(
            [&] {
                hierarchy.each(inherit_health);
                child_count = children.count();
            },
            [&] { BOOST_CHECK(!world.unlink<cairn::ChildOf>(expected[0], expected[1])); });
        BOOST_CHECK(failure_count != 0 && child_count == 180 * round);
        BOOST_CHECK(std::ranges::is_permutation(hierarchy.select(), expected));
        BOOST_CHECK_EQUAL(world.get<Health>(expected.back()).points, 9);
    }
}

// A clone links its root to the parent before it can fail, under an id that does not exist yet.
BOOST_AUTO_TEST_CASE(a_failed_clone_leaves_the_parent_order_unchanged) {
    cairn::Schema schema;
    schema.add<Health>("Health");
    schema.add<Position>("Position");
    schema.add<Name>("Name");
    schema.validate();
    // Each attempt has a new world, since capacity from the last one would skip allocations.
    bool has_failed = true;
    for (std::size_t ordinal = 1; has_failed; ++ordinal) {
        cairn::World world;
        const auto entities = create_chains(world, 10);
        world.link(entities[1], entities[2], make_long_name(1));
        const auto hierarchy = world.query<Health, ParentHealth>();
        BOOST_CHECK(hierarchy.select() == entities);
        fail_allocation(ordinal);
        try {
            cairn::clone(world, schema, entities[1]);
            has_failed = false;
        } catch (const std::bad_alloc&) {
            has_failed = true;
        }
        fail_allocation(0);
        BOOST_CHECK(has_failed ? hierarchy.select() == entities : hierarchy.select().size() == 19);
    }
}
