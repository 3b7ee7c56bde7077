// Undo and redo of the sample game.
#include "support/allocations.hpp"
#include "support/memory.hpp"

#include <random>
#include <stdexcept>

#include "persistence/game_fixture.hpp"

import cairn.history;

using cairn::Entity;
using cairn::History;
using cairn::World;
using Labels = std::vector<std::string>;

BOOST_FIXTURE_TEST_SUITE(undo, GameFixture)

BOOST_AUTO_TEST_CASE(steps_are_undone_and_redone_under_their_labels) {
    History history{world, schema};
    BOOST_TEST(!history.undo());
    BOOST_TEST(history.undo_label().empty());
    std::vector states{game::format_world(world)};
    for (const char* label : {"dig", "drink"}) {
        game::simulate_ticks(world, 1);
        history.commit(label);
        states.push_back(game::format_world(world));
    }
    BOOST_TEST(!history.redo());
    BOOST_TEST(history.undo_label() == "drink");

    BOOST_TEST(history.undo());
    CHECK_WORLD(world, states[1]);
    BOOST_TEST(history.undo_label() == "dig");
    BOOST_TEST(history.redo_label() == "drink");
    BOOST_TEST(history.undo());
    BOOST_TEST(!history.can_undo());
    CHECK_WORLD(world, states[0]);
    history.go_to(2);
    CHECK_WORLD(world, states[2]);
    support::check_error([&] { history.go_to(3); }, {"3", "2"});

    history.undo();
    history.commit("sleep");
    BOOST_TEST(!history.can_redo());
    BOOST_CHECK((history.labels() == Labels{"dig", "sleep"}));

    game::simulate_ticks(world, 1);
    history.revert();
    CHECK_WORLD(world, states[1]);
    history.clear();
    BOOST_TEST(history.labels().empty());
}

BOOST_AUTO_TEST_CASE(a_history_behaves_as_a_list_of_complete_copies) {
    constexpr std::size_t limit = 6;
    History history{world, schema, {.limit = limit}};
    std::vector states{game::format_world(world)};
    std::size_t position = 0;
    std::mt19937 random{3};
    for (int step = 0; step < 150; ++step) {
        if (const auto choice = random() % 5; choice < 2) {
            game::populate_world(world, random() % 40, random());
            game::simulate_ticks(world, static_cast<int>(choice));
            history.commit();
            states.resize(position + 1);
            states.push_back(game::format_world(world));
            if (states.size() > limit + 1) {
                states.erase(states.begin());
            }
            position = states.size() - 1;
        } else if (choice < 4) {
            BOOST_TEST(history.undo() == (position > 0));
            position -= position > 0 ? 1U : 0U;
        } else {
            BOOST_TEST(history.redo() == (position + 1 < states.size()));
            position = std::min(position + 1, states.size() - 1);
        }
        BOOST_TEST(history.position() == position);
        CHECK_WORLD(world, states[position]);
    }
}

BOOST_AUTO_TEST_CASE(a_hook_sees_the_new_position_which_stays_if_the_hook_throws) {
    History history{world, schema};
    const std::string initial_state = game::format_world(world);
    game::simulate_ticks(world, 1);
    history.commit("dig");
    const auto hook =
        world.on_reset([&](World&) { throw std::runtime_error{history.redo_label()}; });
    support::check_error([&] { history.undo(); }, {"dig"});
    BOOST_TEST(history.position() == 0U);
    CHECK_WORLD(world, initial_state);
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_loses_no_step) {
    GameFixture small{8};
    History history{small.world, schema, {.limit = 2}};
    for (const char* label : {"dig", "drink"}) {
        game::simulate_ticks(small.world, 1);
        history.commit(label);
    }
    const std::string last_state = game::format_world(small.world);
    std::size_t fault_count =
        support::fail_each_allocation([&] { history.undo(); },
                                      [&] {
                                          BOOST_TEST(history.position() == 2U);
                                          CHECK_WORLD(small.world, last_state);
                                      });
    game::simulate_ticks(small.world, 3);
    fault_count += support::fail_each_allocation(
        [&] { history.commit("sleep"); }, [&] { BOOST_TEST(history.redo_label() == "drink"); });
    BOOST_CHECK((history.labels() == Labels{"dig", "sleep"}));
    BOOST_TEST_MESSAGE("failed " << fault_count << " allocations of an undo and a commit");
}

BOOST_AUTO_TEST_CASE(a_hundred_small_edits_use_less_than_twice_the_memory_of_the_world) {
#ifdef NDEBUG
    constexpr std::size_t entity_count = 1'000'000;
    constexpr std::size_t edit_count = 100;
#else
    constexpr std::size_t entity_count = 100'000;
    constexpr std::size_t edit_count = 10;
#endif
    // Many free ids and many links, since each step holds those too.
    World large;
    const std::vector<Entity> entities =
        large.create_many(entity_count + entity_count / 10, game::Position{}, game::Health{});
    for (std::size_t index = 0; index < entity_count / 10; ++index) {
        large.destroy(entities[entity_count + index]);
        large.link<cairn::ChildOf>(entities[index + 1], entities[0]);
    }
    const std::size_t world_bytes = large.stats().bytes_used;
    History history{large, schema};
    const std::size_t initial_bytes = history.bytes();
    [[maybe_unused]] const auto growth = support::measure_peak_memory_growth([&] {
        for (std::size_t edit = 1; edit <= edit_count; ++edit) {
            const std::size_t index = edit * (entity_count / edit_count) - 1;
            large.get<game::Health>(entities[index]).points = 0;
            large.unlink<cairn::ChildOf>(entities[index / 10], entities[0]);
            large.link<cairn::ChildOf>(entities[index / 10], large.create(game::Position{}));
            history.commit();
        }
    });
    BOOST_TEST(initial_bytes > entity_count * 28);
    BOOST_TEST(history.bytes() > initial_bytes + edit_count * 16'000);
    BOOST_TEST(history.bytes() < 2 * world_bytes);
#ifdef NDEBUG
    BOOST_TEST(initial_bytes + growth.value_or(0) < 2 * world_bytes);
#endif
    BOOST_TEST_MESSAGE("world " << world_bytes << ", first step " << initial_bytes << ", all "
                                << history.bytes());

    history.go_to(0);
    large.validate();
    BOOST_TEST(large.size() == entity_count);
    BOOST_TEST(large.get<game::Health>(entities[entity_count - 1]).points == 100);
}

BOOST_AUTO_TEST_SUITE_END()
