// Checkpoints, restores and transactions of the sample game.
#include "support/allocations.hpp"

#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "persistence/game_fixture.hpp"

import cairn.history;

using cairn::Checkpoint;
using cairn::Entity;
using cairn::World;
using support::check_error;

namespace {
struct Unregistered {};
struct Texture {
    std::unique_ptr<int> pixels;
};
} // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, GameFixture)

BOOST_AUTO_TEST_CASE(a_restored_game_replays_deterministically) {
    const std::string initial_state = game::format_world(world);
    const Checkpoint before = cairn::checkpoint(world, schema);
    game::simulate_ticks(world, 15);
    const std::vector<Entity> ids = game::create_entities(world, 200);
    const std::string future_state = game::format_world(world);
    for (int round = 0; round < 3; ++round) {
        cairn::restore(world, before);
        CHECK_WORLD(world, initial_state);
        game::simulate_ticks(world, 15);
        BOOST_CHECK(game::create_entities(world, 200) == ids);
        CHECK_WORLD(world, future_state);
    }
}

BOOST_AUTO_TEST_CASE(any_checkpoint_can_be_restored_after_any_change) {
    std::mt19937 random{5};
    std::vector<std::pair<Checkpoint, std::string>> recorded;
    for (int step = 0; step < 120; ++step) {
        recorded.emplace_back(cairn::checkpoint(world, schema), game::format_world(world));
        switch (random() % 8) {
        case 0:
            world.clear();
            break;
        case 1:
            world.query<game::Elf>().destroy();
            world.trim();
            break;
        case 2:
            world.query<game::Dwarf>().set(game::Sprite{});
            break;
        default:
            game::populate_world(world, random() % 200, random());
            game::simulate_ticks(world, 1);
        }
        if (random() % 2 == 0) {
            const auto& [checkpoint, expected] = recorded[random() % recorded.size()];
            cairn::restore(world, checkpoint);
            CHECK_WORLD(world, expected);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_restore_removes_later_archetypes_from_the_iteration_order) {
    World reference;
    const Checkpoint before = cairn::checkpoint(world, schema);
    cairn::restore(reference, before);
    auto targets = world.query<const game::Target>();
    world.create(game::Target{}, Unregistered{});
    world.create(game::Target{});
    BOOST_TEST(targets.count() > 2U);
    cairn::restore(world, before);
    for (World* target : {&world, &reference}) {
        target->create(game::Target{}, game::Name{});
        target->create(game::Target{});
    }
    CHECK_WORLD(world, game::format_world(reference));
    BOOST_CHECK(targets.select() == reference.query<const game::Target>().select());
}

BOOST_AUTO_TEST_CASE(a_checkpoint_outlives_its_world_and_schema_and_fits_any_chunk_size) {
    auto temporary = std::make_unique<GameFixture>(1000);
    const std::string expected = game::format_world(temporary->world);
    const Checkpoint checkpoint = cairn::checkpoint(temporary->world, temporary->schema);
    temporary.reset();
    cairn::trim_buffers();
    for (const std::size_t chunk_bytes : {1024U, 65536U}) {
        World other{{.chunk_bytes = chunk_bytes, .min_entities_per_chunk = 3}};
        game::populate_world(other, 50, 8);
        cairn::restore(other, checkpoint);
        CHECK_WORLD(other, expected);
    }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_ignores_later_changes_to_its_schema) {
    cairn::Schema changing;
    changing.add<game::Name>("Name");
    World named;
    const Entity entity = named.create(game::Name{"before"});
    const Checkpoint checkpoint = cairn::checkpoint(named, changing);
    changing = cairn::Schema{};
    changing.transient<game::Name>("Name");
    named.set(entity, game::Name{"after"});
    cairn::restore(named, checkpoint);
    BOOST_TEST(named.get<game::Name>(entity).text == "before");
}

BOOST_AUTO_TEST_CASE(transient_components_keep_their_current_values) {
    const std::vector<Entity> elves = world.query<game::Elf>().select();
    world.set_resource(game::Window{640});
    const Checkpoint before = cairn::checkpoint(world, schema);
    for (const Entity elf : elves) {
        world.get<game::Sprite>(elf).handle = static_cast<int>(elf.index());
    }
    world.resource<game::Window>().width = 800;
    world.destroy(elves[0]);
    world.create(game::Sprite{55}); // It reuses the destroyed elf's slot.
    world.remove<game::Sprite>(elves[1]);
    world.set(elves[2], game::Name{"moved"});

    cairn::restore(world, before);
    BOOST_TEST(world.resource<game::Window>().width == 800);
    for (std::size_t index = 0; index < elves.size(); ++index) {
        BOOST_TEST(world.get<game::Sprite>(elves[index]).handle ==
                   (index < 2 ? game::Sprite{}.handle : static_cast<int>(elves[index].index())));
    }
}

BOOST_AUTO_TEST_CASE(a_transient_value_that_cannot_be_copied_follows_its_entity) {
    schema.transient<Texture>("Texture");
    std::vector<Entity> textured(3000);
    for (Entity& entity : textured) {
        entity = world.create(Texture{});
    }
    const Checkpoint before = cairn::checkpoint(world, schema);
    for (const Entity entity : textured) {
        world.get<Texture>(entity).pixels = std::make_unique<int>(entity.index());
        if (entity.index() % 7 == 0) {
            world.set(entity, game::Health{});
        }
    }
    world.destroy(textured.front());
    cairn::restore(world, before);
    BOOST_TEST(!world.get<Texture>(textured.front()).pixels);
    for (const Entity entity : std::span{textured}.subspan(1)) {
        const std::unique_ptr<int>& pixels = world.get<Texture>(entity).pixels;
        BOOST_REQUIRE(pixels && std::cmp_equal(*pixels, entity.index()));
    }
}

BOOST_AUTO_TEST_CASE(opaque_types_are_restored) {
    cairn::Schema opaque_schema;
    opaque_schema.keep_unknown();
    World opaque_world;
    cairn::stored::load_world(opaque_world, opaque_schema,
                              cairn::stored::capture_world(world, schema));
    check_error([&] { std::ignore = cairn::checkpoint(opaque_world, schema); }, {"kept unknown"});

    const Checkpoint before = cairn::checkpoint(opaque_world, opaque_schema);
    opaque_world.clear();
    cairn::restore(opaque_world, before);
    World copy;
    cairn::stored::load_world(copy, schema,
                              cairn::stored::capture_world(opaque_world, opaque_schema));
    CHECK_WORLD(copy, game::format_world(world));
}

BOOST_AUTO_TEST_CASE(resources_are_assigned_in_place_and_later_ones_are_removed) {
    const Checkpoint empty = cairn::checkpoint(World{}, schema);
    const Checkpoint before = cairn::checkpoint(world, schema);
    game::Clock& clock = world.resource<game::Clock>();
    clock.tick = 99;
    cairn::restore(world, before);
    BOOST_TEST(&world.resource<game::Clock>() == &clock);
    BOOST_TEST(clock.tick == 5U);
    cairn::restore(world, empty);
    BOOST_TEST(!world.try_resource<game::Clock>());
    cairn::restore(world, before);
    BOOST_TEST(world.resource<game::Clock>().tick == 5U);
}

BOOST_AUTO_TEST_CASE(a_restore_runs_only_on_reset_and_counts_as_a_change) {
    const std::string initial_state = game::format_world(world);
    const Checkpoint before = cairn::checkpoint(world, schema);
    game::simulate_ticks(world, 5);
    auto changed_positions = world.query<const game::Position>().changed<game::Position>();
    changed_positions.each([](const game::Position&) {});

    int other_hook_count = 0;
    std::vector<std::string> observed_states;
    const auto added = world.on_add<game::Health>([&](World&, Entity) { ++other_hook_count; });
    const auto removed = world.on_remove<game::Health>([&](World&, Entity) { ++other_hook_count; });
    const auto reset = world.on_reset(
        [&](World& current) { observed_states.push_back(game::format_world(current)); });
    cairn::restore(world, before);
    BOOST_CHECK(observed_states == std::vector{initial_state});
    BOOST_TEST(other_hook_count == 0);
    BOOST_TEST(changed_positions.select().size() == world.query<const game::Position>().count());
}

BOOST_AUTO_TEST_CASE(a_restore_that_runs_out_of_memory_changes_nothing) {
    GameFixture other{12};
    const Checkpoint target = cairn::checkpoint(other.world, schema);
    World live_world;
    live_world.create(game::Name{std::string(100, 'x')}, game::Sprite{3});
    const std::string before = game::format_world(live_world);
    std::size_t fault_count = support::fail_each_allocation(
        [&] { cairn::restore(live_world, target); }, [&] { CHECK_WORLD(live_world, before); });
    CHECK_WORLD(live_world, game::format_world(other.world));

    Checkpoint copy;
    fault_count += support::fail_each_allocation(
        [&] { copy = cairn::checkpoint(live_world, schema); }, [&] { BOOST_TEST(!copy); });
    BOOST_TEST(fault_count > 50U);
    BOOST_TEST_MESSAGE("failed " << fault_count << " allocations of a checkpoint and a restore");
}

BOOST_AUTO_TEST_CASE(the_buffer_of_a_destroyed_checkpoint_is_reused) {
    const auto count_checkpoint_allocations = [&] {
        const std::size_t start = support::get_allocation_count();
        std::ignore = cairn::checkpoint(world, schema);
        return support::get_allocation_count() - start;
    };
    count_checkpoint_allocations();
    const std::size_t pooled_count = count_checkpoint_allocations();
    cairn::trim_buffers();
    BOOST_TEST(count_checkpoint_allocations() > pooled_count);
    BOOST_TEST(count_checkpoint_allocations() == pooled_count);
}

BOOST_AUTO_TEST_CASE(misuse_is_an_error_that_changes_nothing) {
    const Checkpoint before = cairn::checkpoint(world, schema);
    game::simulate_ticks(world, 1);
    const std::string current = game::format_world(world);
    check_error([&] { cairn::restore(world, Checkpoint{}); }, {"empty"});
    check_error(
        [&] {
            world.query<game::Health>().each([&](game::Health&) { cairn::restore(world, before); });
        },
        {"query"});
    CHECK_WORLD(world, current);
    world.create(Unregistered{});
    check_error([&] { std::ignore = cairn::checkpoint(world, schema); }, {"Unregistered"});
}

BOOST_AUTO_TEST_CASE(an_exception_rolls_back_a_transaction_and_its_nested_ones) {
    const std::string start = game::format_world(world);
    const auto run_failing_work = [&] {
        game::simulate_ticks(world, 2);
        world.create(Unregistered{});
        throw std::runtime_error{"inner failure"};
    };
    const auto run_outer_work = [&] {
        const auto result = cairn::transaction(world, schema, [&] {
            game::simulate_ticks(world, 1);
            return std::make_unique<int>(7);
        });
        BOOST_TEST(*result == 7);
        const std::string middle = game::format_world(world);
        BOOST_CHECK(middle != start);
        check_error([&] { cairn::transaction(world, schema, run_failing_work); },
                    {"inner failure"});
        CHECK_WORLD(world, middle);
        throw std::runtime_error{"outer failure"};
    };
    check_error([&] { cairn::transaction(world, schema, run_outer_work); }, {"outer failure"});
    CHECK_WORLD(world, start);
}

BOOST_AUTO_TEST_SUITE_END()
