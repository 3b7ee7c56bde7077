// An SQL edit of rows or columns either loads as intended, or fails with its location.
#include "support/errors.hpp"

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

struct EditsFixture : DatabaseFixture {
    /// Checks that a load after `edit` fails, and leaves the loaded world unchanged.
    void check_rejected(const std::string& edit,
                        std::initializer_list<std::string_view> expected_fragments) {
        BOOST_TEST_INFO_SCOPE(edit);
        save();
        load();
        execute_sql(edit);
        support::check_error([&] { load(); }, expected_fragments);
        BOOST_CHECK(encode_snapshot(loaded_world, schema) == encode_snapshot(world, schema));
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(edits, EditsFixture)

BOOST_AUTO_TEST_CASE(an_update_of_a_table_or_a_view_gives_the_new_value) {
    execute_sql(
        "UPDATE Health SET points = 100 WHERE points < 10; UPDATE resource_Clock SET tick = 5;"
        "UPDATE " +
        elf_table + " SET Position_x = 0.3; UPDATE Dwarf SET entity = entity");
    world.get<Health>(dagna).points = world.get<Health>(elf).points = 100;
    world.get<Position>(elf).x = 0.3F;
    world.resource<Clock>().tick = 5;
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_insert_of_some_columns_is_a_new_entity_with_defaults) {
    world.destroy(borin);
    save();
    execute_sql("INSERT INTO " + elf_table + " (Name_text) VALUES ('Ael'), ('Bel')");
    world.create(Elf{}, Name{"Ael"}, Position{}, Health{});
    world.create(Elf{}, Name{"Bel"}, Position{}, Health{});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_inserted_row_may_specify_an_unused_id) {
    execute_sql("INSERT INTO " + dwarf_table +
                " (Name_text) VALUES ('automatic');"
                "INSERT INTO " +
                elf_table +
                " (entity, Name_text) SELECT max(entity) + 1, 'explicit' FROM cairn_entities");
    load();
    BOOST_TEST(loaded_world.get<Name>(cairn::Entity::from_id(6)).text == "explicit");
    BOOST_TEST(loaded_world.get<Name>(cairn::Entity::from_id(7)).text == "automatic");
    BOOST_TEST(loaded_world.create().id() == 8U);
}

BOOST_AUTO_TEST_CASE(a_deleted_row_destroys_its_children_and_its_id_stays_invalid) {
    execute_sql("DELETE FROM " + dwarf_table +
                " WHERE entity = 1; DELETE FROM cairn_entities WHERE entity = 4;"
                "INSERT INTO " +
                elf_table + " DEFAULT VALUES");
    load();
    BOOST_TEST(loaded_world.size() == 3U);
    loaded_world.create_many(10, Dwarf{});
    for (const cairn::Entity entity : {urist, sword, elf}) {
        BOOST_TEST(!loaded_world.alive(entity));
    }
    BOOST_TEST(loaded_world.get<Name>(borin).text == "Borin");
}

BOOST_AUTO_TEST_CASE(a_row_moved_to_another_table_has_that_tables_components) {
    execute_sql("INSERT INTO " + elf_table + " (entity, Name_text) SELECT entity, Name_text FROM " +
                dwarf_table + " WHERE entity = 1; DELETE FROM " + dwarf_table +
                " WHERE entity = 1");
    load();
    BOOST_TEST(loaded_world.has<Elf>(urist));
    BOOST_TEST(!loaded_world.has<Inventory>(urist));
    BOOST_TEST(loaded_world.get<Name>(urist).text == "Urist");
    BOOST_TEST(loaded_world.alive(sword));
}

BOOST_AUTO_TEST_CASE(a_placeholder_becomes_the_new_entity_wherever_it_appears) {
    execute_sql(
        "INSERT INTO archetype_Name_Sword (entity, Name_text) VALUES (-1, 'Sting'), (-2, 'Nail');"
        "UPDATE Inventory SET items = json_insert(items, '$[#]', -2, '$[#]', -1) WHERE entity = 2;"
        "INSERT INTO relation_ChildOf (source, target) VALUES (-1, 2)");
    load();
    const std::vector<cairn::Entity> items = loaded_world.get<Inventory>(dagna).items;
    BOOST_REQUIRE(items.size() == 2U);
    BOOST_TEST(loaded_world.get<Name>(items[0]).text == "Nail");
    BOOST_TEST(loaded_world.get<Name>(items[1]).text == "Sting");
    loaded_world.destroy(dagna);
    BOOST_TEST(loaded_world.alive(items[0]));
    BOOST_TEST(!loaded_world.alive(items[1]));
}

BOOST_AUTO_TEST_CASE(exact_representations_of_a_number_are_accepted) {
    // A table without declared types keeps each cell as it was typed.
    execute_sql(
        "DROP TABLE archetype_Name_Sword;"
        "CREATE TABLE archetype_Name_Sword (entity, Name_text, Sword_damage, Sword_cursed);"
        "INSERT INTO archetype_Name_Sword VALUES ('5', 'Biter', '12', 'FALSE'), ('', 7, 12.0, "
        "TRUE),"
        "(NULL, 7, ' +12 ', 'true'), (NULL, 7, '1.2e1', 1.0), (NULL, 7, '12.00', '1')");
    for (int count = 0; count < 4; ++count) {
        world.create(Name{"7"}, Sword{12, true});
    }
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_invalid_cell_is_rejected_with_its_table_row_and_column) {
    check_rejected("UPDATE Health SET points = 'lots' WHERE entity = 3",
                   {"world.db", dwarf_table, "row 3 (entity 3)", "Health_points",
                    "\"lots\" is not an integer"});
    check_rejected("UPDATE Sword SET damage = 300",
                   {"archetype_Name_Sword", "row 1", "Sword_damage", "300", "0 to 255"});
    check_rejected("UPDATE Inventory SET items = '[5' WHERE entity = 2",
                   {dwarf_table, "row 2", "Inventory_items", "not valid JSON"});
    check_rejected("UPDATE Elf SET entity = 2", {elf_table, "row 1", "column \"entity\""});
    check_rejected("UPDATE Elf SET entity = 4000000000",
                   {elf_table, "row 1", "column \"entity\"", "NULL or negative"});
    check_rejected("UPDATE Elf SET entity = 0", {elf_table, "row 1", "column \"entity\""});
    check_rejected("UPDATE Sword SET damage = -1", {"Sword_damage", "0 to 255"});
    check_rejected("UPDATE Sword SET damage = 1.5", {"Sword_damage", "1.5 is not an integer"});
    check_rejected("UPDATE Sword SET cursed = 2", {"Sword_cursed", "0 to 1"});
    check_rejected("UPDATE Position SET x = '1,5'", {"Position_x", "\"1,5\" is not a number"});
    check_rejected("UPDATE Position SET y = 1e39", {"Position_y", "float32"});
    check_rejected("UPDATE Position SET z = 1 / 0", {"Position_z", "NULL"});
    check_rejected("UPDATE Position SET z = x'01020304'", {"Position_z", "blob"});
    check_rejected("UPDATE resource_Clock SET tick = 1e19",
                   {"resource_Clock", "tick", "too large"});
    check_rejected("UPDATE Health SET points = char(27) || '[2J'", {R"("\u001b[2J")"});
}

BOOST_AUTO_TEST_CASE(an_ambiguous_edit_is_rejected) {
    check_rejected("UPDATE Inventory SET items = '[-7]' WHERE entity = 3",
                   {dwarf_table, "row 3", "Inventory_items", "no row has the placeholder -7"});
    check_rejected("INSERT INTO " + elf_table + " (entity) VALUES (-1), (-1)",
                   {elf_table, "row 3", "two rows"});
    check_rejected("INSERT INTO resource_Clock (tick) VALUES (1)", {"resource_Clock", "2 rows"});
    check_rejected("INSERT INTO cairn_metadata (key, value) VALUES ('a', '1'), ('a', '2')",
                   {"\"a\" twice"});
    check_rejected("DROP TABLE " + elf_table, {elf_table, "is missing", "DELETE"});
    check_rejected("ALTER TABLE " + elf_table + " RENAME COLUMN Health_points TO hp",
                   {elf_table, "\"Health_points\"", "\"hp\"", "rename it back"});
}

BOOST_AUTO_TEST_CASE(columns_are_matched_by_name) {
    execute_sql(
        "CREATE TABLE copy AS SELECT Position_z, Name_text AS NAME_TEXT, entity, Position_x, 1 AS "
        "mine,"
        " Position_y, row_order, Inventory_goods, Health_points, Inventory_items FROM " +
        dwarf_table + " ORDER BY entity DESC; DROP TABLE " + dwarf_table +
        "; PRAGMA legacy_alter_table = ON;"
        "ALTER TABLE copy RENAME TO " +
        dwarf_table);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_dropped_column_loads_as_its_default_and_is_reported) {
    execute_sql("DROP VIEW Health; ALTER TABLE " + elf_table +
                " DROP COLUMN Health_points;"
                "ALTER TABLE " +
                elf_table + " ADD COLUMN note TEXT");
    BOOST_TEST(load().defaulted == std::vector<std::string>{"Health.points"});
    world.get<Health>(elf) = {};
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_sparse_row_order_determines_the_iteration_order) {
    execute_sql("UPDATE " + dwarf_table +
                " SET row_order = 9223372036854775807 WHERE entity = 1;"
                "UPDATE " +
                dwarf_table + " SET row_order = -9223372036854775808 WHERE entity = 3");
    load();
    BOOST_TEST(loaded_world.query<Dwarf>().select() == (std::vector{borin, dagna, urist}));
}

BOOST_AUTO_TEST_SUITE_END()
