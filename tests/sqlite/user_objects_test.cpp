// A load ignores user-defined objects, and every save preserves them.
#include "support/errors.hpp"

#include <format>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

struct OldHealth {
    std::int32_t points = 100;
    std::int32_t regen = 1;
};

struct UserObjectsFixture : DatabaseFixture {
    [[nodiscard]] std::string list_user_objects() const {
        return execute_sql("SELECT name FROM sqlite_schema WHERE name LIKE 'my%' ORDER BY name");
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(user_objects, UserObjectsFixture)

BOOST_AUTO_TEST_CASE(user_tables_views_indexes_and_triggers_survive) {
    execute_sql(
        "CREATE TABLE my_log (what); INSERT INTO my_log VALUES ('kept');"
        "CREATE VIEW my_view AS SELECT text FROM Name JOIN Elf USING (entity);"
        "CREATE INDEX my_index ON " +
        elf_table +
        " (Health_points) WHERE Name_text <> \"nobody\";"
        "CREATE TRIGGER my_trigger AFTER INSERT ON " +
        elf_table +
        " BEGIN INSERT INTO my_log VALUES ('elf'); END;"
        "CREATE TRIGGER my_view_trigger INSTEAD OF INSERT ON Name BEGIN INSERT INTO my_log VALUES "
        "(NEW.text); END");
    const std::string expected_names = "my_index\nmy_log\nmy_trigger\nmy_view\nmy_view_trigger";
    BOOST_TEST(loads_equal_world());

    world.create(Name{"new archetype"});
    save();
    BOOST_TEST(list_user_objects() == expected_names);
    BOOST_TEST(execute_sql("SELECT * FROM my_view") == "Lirael");
    BOOST_TEST(execute_sql("SELECT * FROM my_log") == "kept"); // A save runs no triggers.

    world.destroy(elf);
    save();
    BOOST_TEST(list_user_objects() == expected_names);
    BOOST_TEST(execute_sql("SELECT count(*) FROM my_view") == "0");
    BOOST_TEST(loads_equal_world());
    execute_sql("INSERT INTO " + elf_table +
                " DEFAULT VALUES; INSERT INTO Name (text) VALUES ('name')");
    BOOST_TEST(execute_sql("SELECT * FROM my_log") == "kept\nelf\nname");
    load();
    BOOST_TEST(loaded_world.query<Elf>().count() == 1U);
}

BOOST_AUTO_TEST_CASE(user_objects_survive_a_world_that_lacks_their_dependencies) {
    execute_sql("CREATE VIEW my_view AS SELECT text FROM Name; CREATE INDEX my_index ON " +
                elf_table + " (entity)");
    cairn::World other_world;
    other_world.create(Health{});
    for (int iteration = 0; iteration < 2; ++iteration) {
        cairn::sqlite::save(other_world, schema, path);
        BOOST_TEST(list_user_objects() == "my_index\nmy_view");
        BOOST_TEST(execute_sql("SELECT count(*) FROM my_view") == "0");
        BOOST_TEST(execute_sql("SELECT count(*) FROM sqlite_schema WHERE name IN ('Sword', '" +
                               dwarf_table + "')") == "0");
        load();
        BOOST_TEST(loaded_world.size() == 1U);
    }
    execute_sql("INSERT INTO " + elf_table + " DEFAULT VALUES");
    support::check_error([&] { load(); }, {elf_table, "earlier save"});

    save();
    BOOST_TEST(execute_sql("SELECT count(*) FROM my_view") == "5");
    BOOST_TEST(execute_sql("SELECT tbl_name FROM sqlite_schema WHERE name = 'my_index'") ==
               elf_table);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_save_avoids_the_names_of_existing_user_objects) {
    execute_sql(
        "CREATE TABLE archetype_health (a); CREATE TABLE clock (b); INSERT INTO clock VALUES (1)");
    world.create(Health{1});
    world.create(Clock{2});
    for (int iteration = 0; iteration < 2; ++iteration) {
        save();
        BOOST_TEST(
            execute_sql("SELECT b, tick, Health_points FROM clock, Clock_2, archetype_Health_2") ==
            "1|2|1");
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(a_user_column_follows_its_entities) {
    execute_sql("ALTER TABLE " + dwarf_table +
                " ADD COLUMN note TEXT DEFAULT 'none';"
                "ALTER TABLE " +
                dwarf_table +
                " ADD COLUMN hurt AS (Health_points < 60);"
                "UPDATE " +
                dwarf_table + " SET note = 'of ' || Name_text");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    BOOST_TEST(database.save(world, schema).rows_written == 0U);
    world.destroy(urist);
    world.create(Dwarf{}, Name{"Nim"}, Position{}, Health{}, Inventory{});
    database.save(world, schema);
    BOOST_TEST(execute_sql("SELECT Name_text, note, hurt FROM " + dwarf_table) ==
               "Borin|of Borin|1\nDagna|of Dagna|1\nNim|none|0");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(user_indexes_and_columns_survive_a_change_to_the_games_types) {
    cairn::Schema old_schema;
    old_schema.add<OldHealth>("Health");
    cairn::World old_world;
    old_world.create(OldHealth{});
    cairn::sqlite::save(old_world, old_schema, path);
    execute_sql("CREATE INDEX my_index ON archetype_Health (Health_regen);"
                "ALTER TABLE archetype_Health ADD COLUMN note VARCHAR(9) DEFAULT 'none';"
                "UPDATE archetype_Health SET note = 'first'");
    cairn::World new_world;
    new_world.create_many(2, Health{});
    for (int iteration = 0; iteration < 2; ++iteration) {
        cairn::sqlite::save(new_world, schema, path);
        BOOST_TEST(list_user_objects() == "my_index");
        BOOST_TEST(execute_sql("SELECT note FROM archetype_Health ORDER BY entity") ==
                   "first\nnone");
        load();
        BOOST_CHECK(encode_snapshot(loaded_world, schema) == encode_snapshot(new_world, schema));
    }
}

BOOST_AUTO_TEST_CASE(a_unique_index_allows_rows_to_move_and_never_drops_one) {
    execute_sql("CREATE UNIQUE INDEX my_index ON " + dwarf_table + " (Name_text)");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    std::swap(world.get<Name>(urist), world.get<Name>(dagna));
    database.save(world, schema);
    BOOST_TEST(loads_equal_world());

    world.get<Name>(borin).text = "Urist";
    support::check_error([&] { database.save(world, schema); },
                         {"UNIQUE", "Name_text", "drop that index"});
    world.get<Name>(borin).text = "Borin";
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(user_objects_survive_saves_that_create_and_drop_many_tables) {
    execute_sql("CREATE TABLE my_log (id INTEGER PRIMARY KEY AUTOINCREMENT, what UNIQUE);"
                "CREATE VIEW my_view AS SELECT text FROM Name;"
                "CREATE TRIGGER my_view_trigger INSTEAD OF INSERT ON Name BEGIN INSERT INTO my_log "
                "(what) VALUES "
                "(NEW.text); END; CREATE INDEX my_index ON " +
                elf_table + " (entity); ALTER TABLE " + elf_table +
                " ADD COLUMN note DEFAULT 'none'; UPDATE " + elf_table + " SET note = 'kept'");
    cairn::World small_world;
    small_world.create(Health{});
    fill_every_archetype(world);
    const auto check_user_objects = [&] {
        BOOST_TEST(list_user_objects() == "my_index\nmy_log\nmy_view\nmy_view_trigger");
        BOOST_TEST(execute_sql("PRAGMA integrity_check") == "ok");
    };
    for (const std::string vacuum : {"NONE", "FULL"}) {
        BOOST_TEST_INFO_SCOPE(vacuum);
        execute_sql("PRAGMA auto_vacuum = " + vacuum + "; VACUUM; ANALYZE");
        cairn::sqlite::Database database{path};
        database.save(world, schema);
        check_user_objects();
        BOOST_TEST(execute_sql("SELECT note FROM " + elf_table) ==
                   (vacuum == "NONE" ? "kept\nnone" : "none\nnone"));
        BOOST_TEST(execute_sql("SELECT count(*) FROM my_view") == "133");
        world.get<Health>(urist).points += 1;
        BOOST_TEST(database.save(world, schema).rows_written == 1U);
        BOOST_TEST(loads_equal_world());

        execute_sql("DROP TABLE archetype_Sword;"
                    "CREATE TABLE ARCHETYPE_SWORD (row_order INTEGER PRIMARY KEY AUTOINCREMENT)");
        // With auto_vacuum, each of the newest tables and indexes moves when another is dropped.
        std::string create_tables_sql = "BEGIN;";
        for (int table = 0; table < 100; ++table) {
            create_tables_sql += std::format("CREATE TABLE late_{0}_{1} (a UNIQUE);"
                                             "INSERT INTO late_{0}_{1} VALUES ({1});",
                                             vacuum, table);
        }
        execute_sql(create_tables_sql + "COMMIT");
        database.save(small_world, schema, {.overwrite = true});
        check_user_objects();
        BOOST_TEST(execute_sql(std::format("SELECT * FROM late_{0}_0, late_{0}_50, late_{0}_99",
                                           vacuum)) == "0|50|99");
        BOOST_TEST(
            execute_sql("SELECT name FROM sqlite_schema WHERE name LIKE 'archetype%' ORDER BY 1") ==
            elf_table + "\narchetype_Health");
        load();
        BOOST_CHECK(encode_snapshot(loaded_world, schema) == encode_snapshot(small_world, schema));
    }
}

BOOST_AUTO_TEST_CASE(a_save_of_many_tables_never_gives_two_objects_one_name) {
    execute_sql(
        "CREATE TABLE my_log (a); CREATE TRIGGER CAIRN_THROUGH_HEALTH_2 AFTER INSERT ON my_log "
        "BEGIN SELECT 0; END");
    const std::string original = read_file(path);
    fill_every_archetype(world);
    BOOST_CHECK_THROW(save(), cairn::Error);
    BOOST_CHECK(read_file(path) == original);
}

BOOST_AUTO_TEST_CASE(a_save_repairs_cairns_own_views_and_triggers) {
    execute_sql("DROP TRIGGER cairn_through_Health_1; DROP VIEW Name; DROP TABLE cairn_fields");
    save();
    execute_sql(
        "UPDATE Health SET points = 1 WHERE entity IN (SELECT entity FROM Name WHERE text = "
        "'Borin')");
    world.get<Health>(borin).points = 1;
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_SUITE_END()
