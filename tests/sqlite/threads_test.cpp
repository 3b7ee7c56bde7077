// Background saves, and the second threads that large saves and loads use.
#include "support/errors.hpp"

#include <chrono>
#include <future>
#include <optional>

#include "database_fixture.hpp"

using namespace sqlite_test;

BOOST_FIXTURE_TEST_SUITE(threads, DatabaseFixture)

BOOST_AUTO_TEST_CASE(a_background_save_stores_the_world_as_of_the_call) {
    std::optional<cairn::World> temporary_world{std::in_place};
    temporary_world->create_many(5000, Name{"before"}, Health{});
    const std::string expected = encode_snapshot(*temporary_world, schema);
    auto pending = cairn::sqlite::Database{path}.save_async(*temporary_world, schema);
    temporary_world->query<Name>().each([](Name& name) { name.text = "after"; });
    temporary_world.reset();
    BOOST_TEST(pending.get().rows_written == 5000U);
    load();
    BOOST_CHECK(encode_snapshot(loaded_world, schema) == expected);
}

BOOST_AUTO_TEST_CASE(saves_and_loads_take_effect_in_the_order_of_the_calls) {
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    std::vector<cairn::Pending<cairn::sqlite::SaveReport>> saves;
    for (int tick = 0; tick < 8; ++tick) {
        world.resource<Clock>().tick = tick;
        saves.push_back(database.save_async(world, schema));
    }
    BOOST_TEST(loads_equal_world());
    for (auto& pending : saves) {
        BOOST_TEST(pending.get().rows_written == 1U);
    }
}

BOOST_AUTO_TEST_CASE(get_throws_the_error_of_a_background_save) {
    auto pending = cairn::sqlite::save_async(world, schema, temp_directory / "absent" / "world.db");
    support::check_error([&] { pending.get(); }, {"cannot save", "absent"});
}

BOOST_AUTO_TEST_CASE(a_reset_hook_may_save_to_the_file_being_loaded) {
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    execute_sql("UPDATE resource_Clock SET tick = 1");
    const auto hook = world.on_reset([&](cairn::World& new_world) {
        new_world.resource<Clock>().tick += 1;
        database.save(new_world, schema);
    });
    database.load(world, schema);
    BOOST_TEST(execute_sql("SELECT tick FROM resource_Clock") == "2");
}

BOOST_AUTO_TEST_CASE(two_threads_that_save_to_one_path_leave_one_complete_world) {
    cairn::World other_world;
    other_world.create_many(2000, Health{});
    auto concurrent_saves = std::async(std::launch::async, [&] {
        for (int iteration = 0; iteration < 5; ++iteration) {
            cairn::sqlite::save(other_world, schema, path);
        }
    });
    for (int iteration = 0; iteration < 5; ++iteration) {
        save();
        BOOST_CHECK(loads_equal_world() ||
                    encode_snapshot(loaded_world, schema) == encode_snapshot(other_world, schema));
    }
    concurrent_saves.get();
}

BOOST_AUTO_TEST_CASE(a_large_world_keeps_its_order_its_edits_and_its_errors) {
    const std::vector<cairn::Entity> entities =
        world.create_many(80'000, Position{}, Name{std::string(40, 'n')});
    world.query<Position>().each([](cairn::Entity entity, Position& position) {
        position.x = static_cast<float>(entity.index()) / 7;
    });
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    for (std::size_t row = 0; row < entities.size(); row += 100) {
        row % 200 == 0 ? void(world.get<Position>(entities[row]).y = 1)
                       : world.get<Name>(entities[row]).text.clear();
    }
    BOOST_TEST(database.save(world, schema).rows_written == 800U);

    // One row in the first range of each reader thread.
    execute_sql("INSERT INTO archetype_Name_Position (row_order) VALUES (80001), (100000)");
    world.create_many(2, Position{}, Name{});
    BOOST_TEST(loads_equal_world());
    execute_sql(
        "UPDATE archetype_Name_Position SET Position_x = 'x' WHERE row_order IN (20000, 40000)");
    support::check_error([&] { load(); }, {"row 20000", "Position_x"});
}

BOOST_AUTO_TEST_SUITE_END()
