// Enumerator names, the sections that hold them, and edits that a load must not misread.
#include "support/errors.hpp"

#include <algorithm>
#include <format>
#include <optional>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

enum class Activity : std::uint8_t { idle, mining, fishing, hauling };
enum class Access : std::uint8_t { none = 0, read = 1, write = 2, execute = 4 };

struct Task {
    Activity activity = Activity::idle;
    Access access = Access::none;
    std::optional<Activity> next = {};
    std::map<Activity, Access> permissions = {};
};

struct Target {
    cairn::Entity entity = {};
};

struct Unregistered {};

struct TaskFixture : EmptyDatabaseFixture {
    TaskFixture() {
        schema.add<Task>("Task");
        miner =
            world.create(Task{Activity::mining, Access{3}, {}, {{Activity::fishing, Access{5}}}});
        world.create(Task{Activity{77}, Access{66}, Activity::hauling}, Elf{});
        world.set_resource(Task{});
        save();
    }

    cairn::Entity miner;
};

struct EditFixture : DatabaseFixture {
    EditFixture() { schema.add<Target>("Target"); }

    void check_rejected(const std::string& edit,
                        std::initializer_list<std::string_view> expected_fragments) {
        BOOST_TEST_INFO_SCOPE(edit);
        std::filesystem::remove(path);
        save();
        execute_sql(edit);
        support::check_error([&] { load(); }, expected_fragments);
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(enums, TaskFixture)

BOOST_AUTO_TEST_CASE(a_view_shows_numbers_and_names) {
    BOOST_TEST(
        execute_sql("SELECT activity, activity_name, access, access_name, next_name, permissions "
                    "FROM Task ORDER BY entity") ==
        "1|mining|3|read|write||[[2,5]]\n77||66|write|64|hauling|[]");
    BOOST_TEST(loads_equal_world());
    BOOST_CHECK(cairn::sqlite::info(path).catalog ==
                cairn::stored::capture_world(world, schema).catalog);
}

BOOST_AUTO_TEST_CASE(a_view_converts_a_name_to_its_number) {
    execute_sql(
        "UPDATE Task SET activity = 'fishing', access_name = 'execute|read', next_name = 'idle' "
        "WHERE activity_name = 'mining'");
    BOOST_TEST(execute_sql("SELECT Task_activity, Task_access, Task_next FROM archetype_Task") ==
               "2|5|0");
    execute_sql("UPDATE Task SET activity = 3, next_name = NULL WHERE entity = 1");
    Task& task = world.get<Task>(miner);
    task.activity = Activity::hauling;
    task.access = Access{5};
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_name_loads_from_a_cell_and_from_json_and_is_saved_as_a_number) {
    execute_sql(R"(UPDATE archetype_Task SET Task_access = ' write | execute ',
               Task_permissions = '{"idle": "read|write", "3": 1}';
           UPDATE resource_Task SET activity = 'hauling')");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    BOOST_TEST(database.save(world, schema).rows_written == 2U);
    BOOST_TEST(execute_sql("SELECT Task_access, Task_permissions, activity FROM archetype_Task, "
                           "resource_Task") == "6|[[0,3],[3,1]]|3");
}

BOOST_AUTO_TEST_CASE(an_unknown_name_is_an_error_that_lists_the_valid_names) {
    for (const char* edit :
         {"UPDATE Task SET activity_name = 'minig'", "UPDATE resource_Task SET next = 'minig'",
          "UPDATE Task SET activity = 'hauling|minig'",
          R"(UPDATE Task SET permissions = '[["minig", 0]]')"}) {
        save();
        execute_sql(edit);
        support::check_error([&] { load(); }, {"minig", "idle, mining, fishing, hauling"});
    }
}

BOOST_AUTO_TEST_CASE(json_of_prints_names) {
    const cairn::stored::SerializedWorld saved = cairn::stored::capture_world(world, schema);
    const auto type =
        std::ranges::find(saved.catalog.types, "Task", &cairn::stored::StoredType::name);
    const auto table = std::ranges::find_if(
        saved.catalog.tables, [](const cairn::stored::StoredArchetype& candidate) {
            return candidate.rows == 1 && candidate.components.size() == 1;
        });
    const auto& batches =
        saved.row_batches[static_cast<std::size_t>(table - saved.catalog.tables.begin())];
    BOOST_TEST(cairn::sqlite::json_of(saved.catalog.shapes,
                                      cairn::stored::Walker{saved.catalog.shapes}, type->shape,
                                      batches[0].columns[0]) ==
               R"({"activity":"mining","access":"read|write","next":null,)"
               R"("permissions":[["fishing","read|execute"]]})");
}

BOOST_AUTO_TEST_CASE(a_section_is_renamed_if_a_user_table_has_its_name) {
    path = temp_directory / "other.db";
    execute_sql("CREATE TABLE cairn_enumerators (note)");
    cairn::sqlite::save(world, schema, path, {.overwrite = true});
    execute_sql("UPDATE Task SET activity = 'idle' WHERE entity = 1");
    BOOST_TEST(execute_sql("SELECT activity FROM Task WHERE entity = 1") == "0");
    world.get<Task>(miner).activity = Activity::idle;
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(sections, EditFixture)

BOOST_AUTO_TEST_CASE(an_unknown_section_is_ignored_only_if_it_is_optional) {
    BOOST_TEST(execute_sql("SELECT count(*) FROM cairn_objects WHERE role LIKE '% section'") ==
               "0");
    execute_sql(
        "CREATE TABLE cairn_events (a); INSERT INTO cairn_objects (name, role, subject) VALUES "
        "('cairn_events', 'required section', 'events')");
    const auto is_newer = [](const cairn::Error& error) {
        return error.code() == cairn::ErrorCode::newer_version &&
               std::string_view{error.what()}.contains("events");
    };
    BOOST_CHECK_EXCEPTION(load(), cairn::Error, is_newer);
    BOOST_CHECK_EXCEPTION(save(), cairn::Error, is_newer);

    execute_sql("UPDATE cairn_objects SET role = 'optional section' WHERE subject = 'events'");
    BOOST_TEST(loads_equal_world());
    save();
    BOOST_TEST(execute_sql("SELECT count(*) FROM sqlite_schema WHERE name = 'cairn_events'") ==
               "0");
}

BOOST_AUTO_TEST_CASE(an_unregistered_archetype_has_no_table_and_keeps_its_position) {
    world.destroy(world.create(Health{}, Unregistered{}));
    world.create(Health{});
    save();
    BOOST_TEST(execute_sql("SELECT Health_points FROM archetype_Health") == "100");
    BOOST_TEST(execute_sql("SELECT name LIKE '%Unregistered' FROM cairn_unregistered") == "1");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(format_1_upgrades_in_place_with_its_user_objects) {
    for (const char* name : {"gcc.db", "clang.db"}) {
        path = temp_directory / name;
        std::filesystem::copy_file(std::filesystem::path{FORMAT_1_DIRECTORY} / name, path);
        const std::string table =
            execute_sql("SELECT name FROM cairn_objects WHERE role = 'archetype' LIMIT 1");
        execute_sql(std::format(
            "ALTER TABLE {0} ADD COLUMN note TEXT COLLATE NOCASE; UPDATE {0} SET note = "
            "entity; CREATE INDEX my_index ON {0} (note); CREATE TABLE my_log (a);"
            "CREATE VIEW my_view AS SELECT count(*) FROM {0} WHERE note = entity;"
            "CREATE TRIGGER my_trigger AFTER DELETE ON {0} BEGIN INSERT INTO my_log VALUES (1); "
            "END",
            table));
        const std::string note_count = execute_sql("SELECT * FROM my_view");
        schema = cairn::stored::make_opaque_schema(cairn::sqlite::outline(path).catalog);
        cairn::sqlite::Database database{path};
        database.load(world, schema);
        database.save(world, schema);
        BOOST_TEST(execute_sql("SELECT version FROM cairn_format") == "2");
        BOOST_TEST(execute_sql("SELECT count(*) FROM sqlite_schema WHERE name LIKE 'my%'") == "4");
        BOOST_TEST(execute_sql("SELECT * FROM my_view") == note_count);
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(ambiguous_edits, EditFixture)

BOOST_AUTO_TEST_CASE(a_user_created_table_of_world_data_is_an_error_that_names_it) {
    for (const std::string table : {"archetype_Elf_Sword", "ARCHETYPE_moved"}) {
        check_rejected(
            std::format("CREATE TABLE {0} AS SELECT * FROM {1}; DELETE FROM {1}", table, elf_table),
            {table});
    }
    check_rejected("CREATE TABLE archetype_Name AS SELECT entity, Name_text FROM " + elf_table,
                   {"archetype_Name"});
    check_rejected("CREATE TABLE archetype_new AS SELECT 1 AS Health_points", {"archetype_new"});
    check_rejected("CREATE TABLE relation_Likes AS SELECT 1 AS source, 2 AS target",
                   {"relation_Likes"});
    check_rejected("CREATE TABLE resource_Health AS SELECT 1 AS points", {"resource_Health"});
    check_rejected("DELETE FROM cairn_objects WHERE name = '" + elf_table + '\'', {elf_table});
    world.destroy(sword);
    check_rejected("CREATE TABLE relation_ChildOf AS SELECT 2 AS source, 1 AS target",
                   {"relation_ChildOf"});
}

BOOST_AUTO_TEST_CASE(a_backup_table_is_not_an_edit_and_outlives_its_entities) {
    for (const std::string& table :
         {elf_table, std::string{"relation_ChildOf"}, std::string{"resource_Clock"}}) {
        execute_sql(std::format("CREATE TABLE {0}_backup AS SELECT * FROM {0}", table));
    }
    BOOST_TEST(loads_equal_world());
    world = {};
    for (int repetition = 0; repetition < 2; ++repetition) {
        save();
        BOOST_TEST(loads_equal_world());
    }
    BOOST_TEST(execute_sql("SELECT Name_text FROM " + elf_table + "_backup") == "Lirael");
}

BOOST_AUTO_TEST_CASE(an_id_that_no_entity_had_is_an_error) {
    world.create(Target{urist});
    world.set_resource(Target{});
    world.destroy(borin);
    const std::string unissued_id =
        std::to_string(cairn::Entity::from_parts(urist.index(), 1).id());
    const std::string next_id = std::to_string(cairn::Entity::from_parts(borin.index(), 1).id());
    check_rejected("UPDATE relation_ChildOf SET target = " + unissued_id, {"ChildOf", unissued_id});
    check_rejected("UPDATE relation_ChildOf SET source = " + unissued_id, {"ChildOf", unissued_id});
    for (const std::string& id :
         {unissued_id, next_id, std::string{"99"}, std::string{"1.28849E+12"}}) {
        check_rejected("UPDATE archetype_Target SET Target_entity = " + id,
                       {"archetype_Target", "row 1", "Target_entity", "no entity ever had"});
        check_rejected("UPDATE resource_Target SET Target_entity = " + id,
                       {"resource_Target", "no entity ever had"});
        check_rejected("UPDATE Inventory SET items = '[" + id + "]'",
                       {"Inventory_items", "no entity ever had"});
    }
}

BOOST_AUTO_TEST_CASE(a_destroyed_id_loads_and_so_does_any_id_that_the_game_saved) {
    world.destroy(borin);
    const cairn::Entity successor = world.create(Target{cairn::Entity::from_parts(900, 7)});
    world.get<Inventory>(dagna).items = {successor, cairn::Entity::from_parts(urist.index(), 3)};
    world.set_resource(Target{});
    save();
    execute_sql(std::format("UPDATE resource_Target SET Target_entity = {}", borin));
    world.set_resource(Target{borin});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(the_relinked_child_of_a_deleted_parent_stays_alive) {
    execute_sql("DELETE FROM cairn_entities WHERE entity = 1;"
                "INSERT INTO relation_ChildOf (source, target) VALUES (5, 2)");
    load();
    BOOST_TEST(loaded_world.target<cairn::ChildOf>(sword) == dagna);
}

BOOST_AUTO_TEST_CASE(a_view_shows_the_default_of_a_dropped_column) {
    world.get<Position>(elf).y = -0.0F;
    save();
    execute_sql(std::format(
        "ALTER TABLE {0} DROP COLUMN Health_points; ALTER TABLE {0} DROP COLUMN Position_y",
        elf_table));
    BOOST_TEST(
        execute_sql(
            "SELECT points, y = 0 FROM Health JOIN Position USING (entity) WHERE entity = 4") ==
        "100|1");
    world.set(elf, Health{});
    world.get<Position>(elf).y = 0;
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_query_of_a_view_uses_an_index_of_its_table) {
    execute_sql("CREATE INDEX my_index ON " + elf_table + " (Health_points)");
    BOOST_TEST(execute_sql("EXPLAIN QUERY PLAN SELECT * FROM Health WHERE points = 3")
                   .contains("my_index"));
}

BOOST_AUTO_TEST_CASE(names_that_differ_only_in_white_space_load) {
    for (const char* name : {" Health", "Health\t", " entity", "row_order ", " "}) {
        EmptyDatabaseFixture fixture;
        fixture.schema.add<int>(name);
        fixture.schema.add<Target>(std::string{"  "} + name);
        fixture.schema.add<Task>(name + std::string{"_"});
        fixture.world.create(Health{1}, 2, Target{}, Task{});
        fixture.world.set_resource(3);
        fixture.save();
        BOOST_TEST(fixture.loads_equal_world(), name);
    }
    EmptyDatabaseFixture fixture;
    struct OtherHealth {
        int points = 0;
    };
    fixture.schema.add<OtherHealth>(" Health");
    fixture.world.create(Health{1}, OtherHealth{2});
    fixture.save();
    BOOST_TEST(fixture.loads_equal_world());
}

BOOST_AUTO_TEST_SUITE_END()
