// Transactions, loads and saves in combination with commands, loops, hooks and schedules.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>
#include <cairn/cereal.hpp>
#include <cereal/types/memory.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

import cairn.history;
import cairn.snapshot;
import cairn.systems;

using namespace support;
using cairn::ChildOf;
using cairn::Commands;
using cairn::Entity;
using cairn::World;

namespace {

struct Unregistered {
    std::string text;
};

struct CommandFixture {
    CommandFixture() {
        schema.add<Health>("Health");
        schema.add<Name>("Name");
        schema.add<std::unique_ptr<int>>("Owned");
    }

    // Runs `work` in a transaction that then fails.
    void roll_back(const std::function<void()>& work) {
        const auto run_and_throw = [&] {
            work();
            throw std::logic_error{"roll back"};
        };
        BOOST_CHECK_THROW(cairn::transaction(world, schema, run_and_throw), std::logic_error);
        world.validate();
    }

    cairn::Schema schema;
    World world;
    Entity existing = world.create(Health{1});
    Commands commands{world};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(combinations, CommandFixture)

BOOST_AUTO_TEST_CASE(a_rollback_restores_earlier_commands_and_discards_later_ones) {
    const std::vector<std::function<void()>> actions{
        [] {},
        [&] { commands.apply(); },
        [&] { commands.discard(); },
        [&] { world.clear(); },
        [&] { cairn::restore(world, cairn::checkpoint(world, schema)); },
        [&] { commands = Commands{std::move(commands)}; },
        [&] { cairn::transaction(world, schema, [&] { commands.apply(); }); },
        [&] { roll_back([&] { commands.apply(); }); }};
    for (const auto& action : actions) {
        std::vector<Entity> created;
        for (int i = 0; i < 100; ++i) {
            created.push_back(
                commands.create(make_long_name(i), Health{i}, std::make_unique<int>(i)));
            commands.link<ChildOf>(created.back(), existing);
        }
        Commands other{world};
        roll_back([&] {
            other.create(Health{});
            for (int i = 0; i < 100; ++i) {
                commands.create(make_long_name(-1));
            }
            action();
            commands.destroy(existing);
        });
        BOOST_TEST((other.empty() && !world.has<Name>(created[0])));
        commands.apply();
        BOOST_TEST((world.size() == 101U && world.source_count<ChildOf>(existing) == 100U));
        for (int i = 0; const Entity entity : created) {
            BOOST_TEST(world.get<Name>(entity).text == make_long_name(i).text);
            BOOST_TEST(*world.get<std::unique_ptr<int>>(entity) == i++);
            world.destroy(entity);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_rollback_leaves_no_entity_whose_commands_were_destroyed) {
    std::optional<Commands> temporary{world};
    world.link<ChildOf>(existing, temporary->create(Health{}));
    roll_back([&] { temporary.reset(); });
    BOOST_TEST((world.size() == 1U && world.alive(existing)));
}

BOOST_AUTO_TEST_CASE(a_command_that_a_rollback_could_not_restore_stays_recorded) {
    commands.set(existing, Name{"first"}, Unregistered{"second"});
    check_error([&] { cairn::transaction(world, schema, [&] { commands.apply(); }); },
                {"Unregistered", "schema"});
    commands.apply();
    BOOST_TEST(world.get<Unregistered>(existing).text == "second");
}

BOOST_AUTO_TEST_CASE(a_loop_or_a_hook_cannot_replace_the_world) {
    const std::vector<std::byte> bytes = cairn::snapshot::encode(world, schema);
    const cairn::Checkpoint checkpoint = cairn::checkpoint(world, schema);
    cairn::History history{world, schema};
    int call_count = 0;
    const auto check_replacement_fails = [&](const char* context) {
        check_error([&] { cairn::transaction(world, schema, [] { BOOST_ERROR("it ran"); }); },
                    {"transaction", context});
        check_error([&] { cairn::snapshot::decode(world, schema, bytes); }, {context});
        check_error([&] { cairn::restore(world, checkpoint); }, {context});
        check_error([&] { history.revert(); }, {context});
        ++call_count;
    };
    world.query<Health>().each([&] {
        check_replacement_fails("after the loop");
        check_error([&] { cairn::clone(world, schema, existing); }, {"select()"});
    });
    const auto hook = [&](auto&&...) { check_replacement_fails("inside a hook"); };
    const auto removed = world.on_remove<Health>(hook);
    const auto added = world.on_add<Health>(hook);
    const auto reset = world.on_reset(hook);
    world.create(Health{});
    world.query<Health>().destroy();
    BOOST_TEST(world.size() == 0U);
    world.clear();
    BOOST_TEST(call_count == 5);
}

BOOST_AUTO_TEST_CASE(copies_omit_pending_entities) {
    const Entity empty_entity = world.create();
    const Entity pending = commands.create(Health{2});
    world.link<ChildOf>(pending, existing);
    world.link<ChildOf>(empty_entity, pending);

    World loaded;
    cairn::snapshot::decode(loaded, schema, cairn::snapshot::encode(world, schema));
    World restored;
    cairn::restore(restored, cairn::checkpoint(world, schema));
    for (World* copy : {&loaded, &restored}) {
        copy->validate();
        BOOST_TEST((copy->size() == 2U && copy->alive(empty_entity) &&
                    !copy->target<ChildOf>(empty_entity)));
        BOOST_CHECK(copy->create() != pending);
    }
    const auto partial_save = cairn::snapshot::encode(world.query<>(), schema);
    cairn::snapshot::decode(loaded, schema, partial_save);
    BOOST_TEST(loaded.size() == 2U);
    BOOST_TEST(world.source_count<ChildOf>(cairn::clone(world, schema, existing)) == 0U);
    check_error([&] { cairn::clone(world, schema, pending); }, {"apply the commands"});
    commands.apply();
    BOOST_TEST(world.get<Health>(pending).points == 2);
}

BOOST_AUTO_TEST_CASE(a_migration_may_retain_commands_or_replace_the_temporary_world) {
    const std::vector<std::byte> bytes = cairn::snapshot::encode(world, schema);
    schema.game_version(2).migrate(1, [&](World& staged) {
        staged = World{};
        staged.create(Health{5});
        commands = Commands{staged};
        commands.create(Health{6});
    });
    cairn::snapshot::decode(world, schema, bytes);
    BOOST_TEST((world.size() == 1U && world.query<Health>().count() == 1U));
    check_error([&] { commands.apply(); }, {"destroyed"});
}

BOOST_AUTO_TEST_CASE(a_failure_does_not_consume_changes) {
    const auto changed = world.query<const Health>().changed<Health>();
    check_error([&] { cairn::snapshot::save(changed, schema, "missing_directory/part.cairn"); },
                {"missing_directory"});
    check_error([&] { std::ignore = cairn::snapshot::encode(changed, cairn::Schema{}); },
                {"lacks"});
    BOOST_TEST(changed.count() == 1U);

    int call_count = 0;
    cairn::Schedule schedule{world};
    schedule.add("cycle", changed, [&](Entity entity, Commands& deferred) {
        if (++call_count == 1) {
            deferred.link<ChildOf>(entity, entity);
        }
    });
    check_error([&] { schedule.run(); }, {"cycle"});
    schedule.run();
    schedule.run();
    BOOST_TEST(call_count == 2);

    std::ignore = cairn::snapshot::encode(changed, schema);
    BOOST_TEST(changed.count() == 0U);
}

BOOST_AUTO_TEST_CASE(a_schedule_and_a_history_follow_a_move_and_expire_with_their_world) {
    cairn::History history{world, schema};
    cairn::Schedule schedule{world};
    schedule.add_pure("heal", [](Health& health) { ++health.points; });
    World moved = std::move(world);
    schedule.run();
    history.commit();
    BOOST_TEST(moved.get<Health>(existing).points == 2);
    history.undo();
    BOOST_TEST(moved.get<Health>(existing).points == 1);

    moved = World{};
    check_error([&] { schedule.run(); }, {"assigned to"});
    check_error([&] { std::ignore = schedule.plan(); }, {"assigned to"});
    check_error([&] { schedule.add_pure("late", [](Health&) {}); }, {"assigned to"});
    check_error([&] { history.redo(); }, {"assigned to"});
    check_error([&] { history.commit(); }, {"assigned to"});
}

BOOST_AUTO_TEST_CASE(a_system_may_destroy_the_world_that_owns_its_schedule) {
    cairn::Schedule& schedule = world.set_resource(cairn::Schedule{world});
    schedule.add("new game", [](World& current) { current = World{}; });
    schedule.add("next", [] { BOOST_ERROR("it ran"); });
    check_error([&] { schedule.run(); }, {"assigned to"});
    BOOST_TEST(world.size() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
