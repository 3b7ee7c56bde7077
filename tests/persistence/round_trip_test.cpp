// A load restores exactly the world that was saved, in any process.
#include <cstdlib>
#include <ranges>

#include "persistence/back_end_fixture.hpp"

using cairn::Entity;
using cairn::World;

BOOST_AUTO_TEST_SUITE(round_trip)

FOR_EACH_BACK_END(a_game_resumed_in_another_process_equals_an_uninterrupted_one) {
    const auto quote_path = [](const std::filesystem::path& path) {
        return '"' + path.string() + '"';
    };
    const std::filesystem::path result_path = directory / "result";
    for (int round = 0; round < 2; ++round) {
        save();
        std::string command = quote_path(RESUME_PROGRAM) + ' ' + std::string{back_end.name} + ' ' +
                              quote_path(save_path) + " 20 " + quote_path(result_path);
#ifdef _WIN32
        command = '"' + command + '"'; // cmd.exe strips the outer quotes.
#endif
        BOOST_REQUIRE(std::system(command.c_str()) == 0); // NOLINT(bugprone-command-processor)
        game::simulate_ticks(world, 20);
        const std::vector<std::byte> text = support::read_file(result_path);
        CHECK_WORLD(world, std::string(reinterpret_cast<const char*>(text.data()), text.size()));
    }
    BOOST_TEST(world.size() > 100U);
}

FOR_EACH_BACK_END(retained_handles_are_alive_or_dead_as_before) {
    const std::vector<Entity> handles = world.query<const game::Health>().select();
    game::simulate_ticks(world, 10);
    save();
    World loaded_world;
    game::populate_world(loaded_world, 1000);
    load(loaded_world);
    std::size_t dead_count = 0;
    for (const Entity handle : handles) {
        BOOST_REQUIRE(loaded_world.alive(handle) == world.alive(handle));
        dead_count += world.alive(handle) ? 0U : 1U;
    }
    BOOST_TEST(dead_count > 10U);
    BOOST_TEST(dead_count < handles.size() - 10);
}

FOR_EACH_BACK_END(create_returns_the_same_ids_after_a_load) {
    world.query<game::Elf>().destroy();
    save();
    World loaded_world;
    load(loaded_world);
    BOOST_CHECK(game::create_entities(loaded_world, 1000) == game::create_entities(world, 1000));
}

FOR_EACH_BACK_END(an_empty_archetype_keeps_its_position) {
    world.query<game::Elf>().destroy();
    save();
    World loaded_world;
    load(loaded_world);
    for (World* target : {&world, &loaded_world}) {
        game::populate_world(*target, 20);
    }
    CHECK_WORLD(loaded_world, game::format_world(world));
}

FOR_EACH_BACK_END(an_empty_world_replaces_a_full_one) {
    World empty;
    back_end.save(empty, schema, save_path);
    load(world);
    CHECK_WORLD(world, game::format_world(empty));
    BOOST_CHECK(game::create_entities(world, 3) == game::create_entities(empty, 3));
}

FOR_EACH_BACK_END(a_query_from_before_a_load_matches_each_entity_once) {
    save();
    World loaded_world;
    loaded_world.create(game::Position{});
    auto position_query = loaded_world.query<const game::Position>();
    BOOST_TEST(position_query.count() == 1U);
    load(loaded_world);
    BOOST_CHECK(position_query.select() == world.query<const game::Position>().select());

    const auto archetype_count = std::ranges::distance(loaded_world.archetypes());
    loaded_world.create(game::Sprite{}, game::Target{}, game::Health{}, game::Position{},
                        game::Elf{});
    BOOST_TEST(std::ranges::distance(loaded_world.archetypes()) == archetype_count);
    BOOST_TEST(position_query.count() == world.query<const game::Position>().count() + 1);
}

FOR_EACH_BACK_END(repeated_loads_give_the_same_state_without_memory_growth) {
    save();
    const std::string expected = game::format_world(world);
    std::size_t reserved_bytes = 0;
    for (int round = 0; round < 10; ++round) {
        game::simulate_ticks(world, 2);
        load(world);
        CHECK_WORLD(world, expected);
        if (round == 2) {
            reserved_bytes = world.stats().bytes_reserved;
        }
    }
    BOOST_TEST(world.stats().bytes_reserved <= reserved_bytes);
}

FOR_EACH_BACK_END(a_load_runs_on_reset_once_and_no_other_hook) {
    save();
    World loaded_world;
    game::populate_world(loaded_world, 10, 2);
    int other_hook_count = 0;
    std::vector<std::string> reset_states;
    const auto count_call = [&](World&, Entity) { ++other_hook_count; };
    const auto add_hook = loaded_world.on_add<game::Health>(count_call);
    const auto set_hook = loaded_world.on_set<game::Health>(count_call);
    const auto remove_hook = loaded_world.on_remove<game::Health>(count_call);
    const auto reset_hook = loaded_world.on_reset(
        [&](World& current) { reset_states.push_back(game::format_world(current)); });
    load(loaded_world);
    BOOST_CHECK(reset_states == std::vector{game::format_world(world)});
    BOOST_TEST(other_hook_count == 0);

    loaded_world.create(game::Health{});
    BOOST_TEST(other_hook_count > 0);
}

FOR_EACH_BACK_END(transient_values_are_not_saved_and_resources_keep_their_address) {
    world.set_resource(game::Window{640});
    save();
    world.resource<game::Window>().width = 800;
    const game::Clock* clock = &world.resource<game::Clock>();
    game::simulate_ticks(world, 1);
    load(world);
    BOOST_TEST(world.resource<game::Window>().width == 800);
    BOOST_TEST(&world.resource<game::Clock>() == clock);
    BOOST_TEST(clock->tick == 5U);
    const Entity elf = world.query<game::Elf>().select().at(0);
    BOOST_TEST(world.get<game::Sprite>(elf).handle == game::Sprite{}.handle);
}

BOOST_AUTO_TEST_SUITE_END()
