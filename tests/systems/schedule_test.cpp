// Adding, running and inspecting systems, on one thread.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

import cairn.systems;

using namespace support;
using cairn::Entity;
using cairn::Res;

namespace {

struct Clock {
    float dt = 0.5F;
    int tick = 0;
};

void heal(Health& health) {
    ++health.points;
}

struct ScheduleFixture {
    cairn::World world;
    cairn::Schedule schedule{world, {.threads = 1}};

    int get_points(Entity entity) const { return world.get<Health>(entity).points; }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(schedules, ScheduleFixture)

BOOST_AUTO_TEST_CASE(the_query_is_deduced_from_the_parameters) {
    world.set_resource(Clock{});
    const auto without_health = world.create_many(40, Position{}, Velocity{2, 0, 0});
    const auto with_health = world.create_many(40, Position{}, Velocity{4, 0, 0}, Health{7});
    const Entity stationary = world.create(Position{});

    schedule.add_pure("move", [](Res<const Clock> clock, Velocity v, const Health* health,
                                 Position& p, Entity entity, const Dwarf* dwarf) noexcept {
        p = {p.x + v.x * clock->dt, health != nullptr ? static_cast<float>(health->points) : -1,
             dwarf == nullptr ? static_cast<float>(entity.id()) : -1};
    });
    std::vector<Entity> visited_entities;
    schedule.add("list", [&](const Entity& entity, const Res<Clock>& clock) {
        visited_entities.push_back(entity);
        ++clock->tick;
    });
    schedule.run();

    for (const auto& [entities, x, y] :
         {std::tuple{without_health, 1.F, -1.F}, {with_health, 2.F, 7.F}}) {
        for (const Entity entity : entities) {
            const Position& p = world.get<Position>(entity);
            BOOST_CHECK(p.x == x && p.y == y && p.z == static_cast<float>(entity.id()));
        }
    }
    BOOST_CHECK(world.get<Position>(stationary).y == 0);
    BOOST_CHECK(visited_entities == world.query<>().select());
    BOOST_CHECK_EQUAL(world.resource<Clock>().tick, 81);
}

BOOST_AUTO_TEST_CASE(an_explicit_query_filters_and_orders) {
    const Entity strong = world.create(Health{30});
    const Entity weak = world.create(Health{10});
    const Entity frozen = world.create(Health{20}, Frozen{});
    const auto by_points = world.query<Health>().order_by([](Health h) { return h.points; });

    std::vector<Entity> visited_entities;
    schedule
        .add("list", by_points,
             [&](Entity entity, cairn::World&) { visited_entities.push_back(entity); })
        .add_pure("unfrozen", world.query<Health>().without<Frozen>(), [](auto& h) { ++h.points; })
        .add_pure("hurt", by_points.where([](Health h) { return h.points % 2 == 0; }), heal);
    schedule.run();

    BOOST_CHECK(visited_entities == (std::vector{weak, frozen, strong}));
    BOOST_CHECK(get_points(strong) == 31 && get_points(weak) == 11 && get_points(frozen) == 21);
}

BOOST_AUTO_TEST_CASE(a_system_without_rows_runs_once_and_may_change_the_structure) {
    schedule.add("spawn", [next = std::make_unique<int>(10)](cairn::World& current) mutable {
        current.create(Health{*next});
        next = std::make_unique<int>(*next + 10);
    });
    schedule.add_pure("heal", heal);
    schedule.run();
    schedule.run();

    const auto entities = world.query<Health>().select();
    BOOST_REQUIRE_EQUAL(entities.size(), 2U);
    BOOST_CHECK(get_points(entities[0]) == 12 && get_points(entities[1]) == 21);
}

BOOST_AUTO_TEST_CASE(commands_are_applied_when_their_system_ends) {
    const Entity dwarf = world.create(Dwarf{}, Position{});
    schedule.add("equip", [&](Entity entity, const Position&, cairn::Commands& commands) {
        commands.set(entity, Health{1});
        BOOST_CHECK(!world.has<Health>(entity));
    });
    schedule.add_pure("heal", heal);
    schedule.run();
    BOOST_CHECK_EQUAL(get_points(dwarf), 2);
}

BOOST_AUTO_TEST_CASE(a_structural_change_in_a_row_system_suggests_commands) {
    const Entity entity = world.create(Health{});
    schedule.add("kill", [](Entity visited, cairn::World& current) { current.destroy(visited); });
    check_error([&] { schedule.run(); }, {"Commands"});
    BOOST_CHECK(world.destroy(entity));
}

BOOST_AUTO_TEST_CASE(a_failed_system_leaves_no_commands_and_stops_the_run) {
    const Entity entity = world.create(Health{0});
    bool should_fail = true;
    schedule.add_pure("before", heal);
    schedule.add("fail", [&](cairn::Commands& commands) {
        if (should_fail) {
            commands.create(Position{});
            commands.destroy(entity);
            throw std::runtime_error{"system failed"};
        }
    });
    schedule.add_pure("after", heal);

    check_error([&] { schedule.run(); }, {"system failed"});
    BOOST_CHECK(get_points(entity) == 1 && world.size() == 1);
    BOOST_CHECK(schedule.timings().at(2).microseconds == 0);
    should_fail = false;
    schedule.run();
    BOOST_CHECK(get_points(entity) == 3 && world.size() == 1);
}

BOOST_AUTO_TEST_CASE(resources_are_looked_up_in_each_run) {
    const Entity entity = world.create(Health{0});
    schedule.add_pure("tick", [](Health& h, Res<const Clock> clock) { h.points = (*clock).tick; });
    check_error([&] { schedule.run(); }, {"Clock"});
    for (const int tick : {5, 6}) {
        world.set_resource(Clock{.tick = tick});
        schedule.run();
        BOOST_CHECK_EQUAL(get_points(entity), tick);
        world.remove_resource<Clock>();
    }
    check_error([&] { schedule.run(); }, {"Clock"});
    BOOST_CHECK(world.destroy(entity));
}

BOOST_AUTO_TEST_CASE(enable_and_disable_take_effect_from_the_next_run) {
    const Entity entity = world.create(Health{0});
    schedule.add("pause", [&] { schedule.disable("heal"); }).add_pure("heal", heal);
    schedule.run();
    schedule.run();
    BOOST_CHECK(get_points(entity) == 1 && !schedule.enabled("heal"));

    schedule.disable("pause");
    schedule.enable("heal");
    schedule.run();
    schedule.run();
    BOOST_CHECK(get_points(entity) == 3 && schedule.enabled("heal"));
}

BOOST_AUTO_TEST_CASE(stays_valid_when_its_world_is_moved_or_cleared) {
    schedule.add("spawn", [](cairn::World& current) { current.create(Health{0}); })
        .add_pure("heal", heal);
    schedule.run();
    cairn::World moved = std::move(world);
    cairn::Schedule moved_schedule = std::move(schedule);
    moved.clear();
    moved_schedule.run();
    BOOST_CHECK(&moved_schedule.world() == &moved);
    BOOST_CHECK_EQUAL(moved.get<Health>(moved.query<Health>().select().at(0)).points, 1);
}

BOOST_AUTO_TEST_CASE(the_plan_lists_fused_systems_and_why_each_step_ends) {
    world.create(Health{});
    world.create(Health{}, Elf{});
    world.create(Health{}, Dwarf{});
    schedule.add_pure("a", heal).add("skipped", [] {}).add_pure("b", world.query<Dwarf>(), [] {});
    schedule.add_pure("c", world.query<Frozen>(), [] {}).add("d\n", heal).add_pure("e", heal);
    schedule.disable("skipped");
    BOOST_CHECK_EQUAL(schedule.plan(), "1. a + b + c: fused; ends because d? is not pure\n"
                                       "   a on 2 entities (2 archetypes, 2 chunks)\n"
                                       "   a + b on 1 entity (1 archetype, 1 chunk)\n"
                                       "   c on no entity\n"
                                       "2. d?: row by row, on the calling thread\n"
                                       "3. e: pure; ends with the schedule\n"
                                       "   e on 3 entities (3 archetypes, 3 chunks)\n"
                                       "off: skipped\n");

    BOOST_CHECK(schedule.timings().empty());
    schedule.run();
    const auto timings = schedule.timings();
    BOOST_REQUIRE_EQUAL(timings.size(), 3U);
    BOOST_CHECK(timings[0].name == "a + b + c" && timings[0].microseconds > 0);

    cairn::Schedule unfused{world, {.fuse = false}};
    unfused.add_pure("a", heal).add_pure("b", heal).run();
    BOOST_CHECK(unfused.plan().starts_with("1. a: pure; ends because fusion is off\n"));
    BOOST_CHECK_EQUAL(unfused.timings().size(), 2U);
}

BOOST_AUTO_TEST_CASE(misuse_throws_an_error_that_names_the_cause) {
    cairn::World other;
    world.create(Health{});
    schedule.add_pure("heal", heal);
    check_error([&] { schedule.add("heal", heal); }, {"\"heal\"", "already"});
    check_error([&] { schedule.add("", heal); }, {"needs a name"});
    check_error([&] { schedule.disable("unknown"); }, {"\"unknown\"", "not in the schedule"});
    check_error([&] { schedule.add("foreign", other.query<Health>(), heal); }, {"another world"});
    check_error([&] { schedule.each(other.query<Health>(), heal); }, {"another world"});
    check_error([&] { cairn::Schedule{world, {.threads = 1025}}; }, {"1025", "1,024"});
    check_error([&] { cairn::Schedule{world, {.min_microseconds_per_thread = -1}}; }, {"zero"});
    check_error([&] { schedule.each(world.query<Health>(), [&] { schedule.run(); }); },
                {"pure function"});

    schedule.add("grow", [&] { schedule.add("late", heal); });
    check_error([&] { schedule.run(); }, {"\"late\"", "while the schedule runs"});
    schedule.disable("grow");
    schedule.add("recurse", [&] { schedule.run(); });
    check_error([&] { schedule.run(); }, {"running already"});
}

BOOST_AUTO_TEST_SUITE_END()
