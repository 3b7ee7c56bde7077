// The SQL layout of a save: its tables, views and names.
#include "support/errors.hpp"

#include <array>
#include <set>
#include <utility>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

struct Transform {
    Position scale{1, 1, 1};
    std::array<std::int16_t, 2> cell{};
};
struct ReservedNames {
    int order = 1, rowid = 2, entity = 3, row_order = 4, select = 5, cairn_row = 6;
};
struct HasBc {
    int b_c = 1;
};
struct HasC {
    int c = 2;
};
struct Terrain {
    std::array<std::int32_t, 3000> heights{};
};
template <int N>
struct Wide {
    std::array<std::array<std::array<std::uint8_t, 16>, 16>, 3> cells{};
};
template <int N>
struct Tag {};

} // namespace

BOOST_AUTO_TEST_SUITE(layout)

BOOST_FIXTURE_TEST_CASE(an_archetype_is_a_table_with_real_columns_and_defaults,
                        EmptyDatabaseFixture) {
    world.create(Position{1, 2, 3}, Health{40}, Dwarf{});
    save();
    const std::string table = "archetype_Dwarf_Health_Position";
    BOOST_TEST(
        execute_sql("SELECT name, type, dflt_value, pk FROM pragma_table_info('" + table + "')") ==
        "row_order|INTEGER||1\nentity|INTEGER||0\nHealth_points|INTEGER|100|0\n"
        "Position_x|REAL|0|0\nPosition_y|REAL|0|0\nPosition_z|REAL|0|0");
    BOOST_TEST(execute_sql("SELECT * FROM " + table) == "1|1|40|1.0|2.0|3.0");
    BOOST_TEST(execute_sql("SELECT count(*) FROM pragma_table_list WHERE strict") == "0");
}

BOOST_FIXTURE_TEST_CASE(views_combine_a_component_from_every_archetype, DatabaseFixture) {
    BOOST_TEST(execute_sql("SELECT entity, x, y FROM Position JOIN Health USING (entity) "
                           "WHERE points < 10 ORDER BY entity") == "2|4.0|5.0\n4|-1.0|0.0");
    BOOST_TEST(execute_sql("SELECT entity FROM Dwarf") == "1\n2\n3");
    BOOST_TEST(execute_sql("SELECT entity, archetype FROM cairn_entities WHERE entity > 3") ==
               "4|" + elf_table + "\n5|archetype_Name_Sword");
    BOOST_TEST(execute_sql("SELECT tick FROM resource_Clock") == "1200");
    BOOST_TEST(execute_sql("SELECT source, target FROM relation_ChildOf") == "5|1");
}

BOOST_FIXTURE_TEST_CASE(ids_free_slots_and_empty_archetypes_round_trip, DatabaseFixture) {
    world.destroy(elf);
    world.destroy(dagna);
    world.create();
    save();
    BOOST_TEST(execute_sql("SELECT count(*) FROM sqlite_schema WHERE name = '" + elf_table + "'") ==
               "0");
    BOOST_TEST(execute_sql("SELECT count(*) FROM Elf") == "0");
    BOOST_TEST(loads_equal_world());
    BOOST_TEST(!loaded_world.alive(elf));
    BOOST_TEST(loaded_world.create() == world.create());
}

BOOST_FIXTURE_TEST_CASE(an_empty_world_round_trips, EmptyDatabaseFixture) {
    loaded_world.create(Dwarf{});
    save();
    BOOST_TEST(loads_equal_world());
    BOOST_TEST(execute_sql("SELECT count(*) FROM cairn_entities") == "0");
}

BOOST_FIXTURE_TEST_CASE(nested_fields_flatten_and_a_kind_names_its_table, EmptyDatabaseFixture) {
    schema.add<Transform>("Transform");
    schema.kind<cairn::Kind<Transform, Dwarf>>("Miner");
    world.create(Transform{.cell = {4, -5}}, Dwarf{});
    save();
    BOOST_TEST(execute_sql("SELECT Transform_scale_x, Transform_cell_1 FROM archetype_Miner") ==
               "1.0|-5");
    BOOST_TEST(execute_sql("SELECT scale_x, cell_0 FROM Transform") == "1.0|4");
    BOOST_TEST(loads_equal_world());
}

BOOST_FIXTURE_TEST_CASE(colliding_names_are_made_unique_and_recorded, EmptyDatabaseFixture) {
    schema.add<HasBc>("A");
    schema.add<HasC>("A_B");
    schema.add<ReservedNames>("health");
    schema.add<Tag<0>>("A_A_B");
    schema.add<Tag<1>>("sqlite_master");
    schema.add<Tag<2>>("cairn_types");
    world.create(HasBc{10}, HasC{20});
    world.create(Tag<0>{});
    world.create(ReservedNames{}, Health{}, Tag<1>{}, Tag<2>{});
    save();
    BOOST_TEST(execute_sql("SELECT type, table_column FROM cairn_columns WHERE type LIKE 'A%'") ==
               "A|A_b_c\nA_B|A_B_c_2");
    BOOST_TEST(
        execute_sql("SELECT subject FROM cairn_objects WHERE name LIKE 'archetype_A_A_B%'") ==
        "[\"A\",\"A_B\"]\n[\"A_A_B\"]");
    BOOST_TEST(execute_sql(
                   "SELECT name FROM cairn_objects WHERE subject IN ('health', 'sqlite_master')") ==
               "health_2\ncomponent_sqlite_master");
    BOOST_TEST(loads_equal_world());

    execute_sql(
        R"(UPDATE health_2 SET "order" = 9, rowid = 8, health_entity = 7, health_row_order = 6)");
    load();
    const ReservedNames& edited = loaded_world.get<ReservedNames>(cairn::Entity::from_id(3));
    BOOST_TEST(edited.order * 1000 + edited.rowid * 100 + edited.entity * 10 + edited.row_order ==
               9876);
}

BOOST_AUTO_TEST_CASE(any_type_name_is_quoted_safely) {
    for (const std::string& name : std::vector<std::string>{
             "x\"); DROP TABLE cairn_types; --", "it's", "two words", " padded ", "SELECT",
             "Zwergenhöhle 山", "[a]`b`", "line\nbreak", "\xFF\xFE", std::string{"nul\0byte", 8},
             std::string(1000, 'n')}) {
        BOOST_TEST_INFO_SCOPE(name);
        EmptyDatabaseFixture fixture;
        fixture.schema.add<HasC>(name);
        fixture.world.set_resource(HasC{4});
        const cairn::Entity entity = fixture.world.create(HasC{});
        fixture.save();
        BOOST_TEST(fixture.loads_equal_world());
        const std::string view = fixture.execute_sql(
            "SELECT printf('\"%w\"', name) FROM cairn_objects WHERE role = 'view'");
        fixture.execute_sql("UPDATE " + view + " SET c = 33");
        fixture.load();
        BOOST_TEST(fixture.loaded_world.get<HasC>(entity).c == 33);
    }
}

BOOST_FIXTURE_TEST_CASE(components_that_exceed_the_column_limit_become_json, EmptyDatabaseFixture) {
    schema.add<Terrain>("Terrain");
    schema.add<Wide<0>>("W0");
    schema.add<Wide<1>>("W1");
    schema.add<Wide<2>>("W2");
    const cairn::Entity entity = world.create(Terrain{}, Wide<0>{}, Wide<1>{}, Wide<2>{});
    world.get<Terrain>(entity).heights[2999] = 7;
    world.get<Wide<0>>(entity).cells[2][15][15] = 8;
    world.get<Wide<2>>(entity).cells[2][15][15] = 9;
    save();
    BOOST_TEST(execute_sql("SELECT heights ->> 2999 FROM Terrain") == "7");
    BOOST_TEST(execute_sql("SELECT value ->> '$.cells[2][15][15]' FROM W0") == "8");
    BOOST_TEST(execute_sql("SELECT cells_2_15_15 FROM W2") == "9");
    BOOST_TEST(loads_equal_world());

    execute_sql("INSERT INTO archetype_Terrain_W0_W1_W2 DEFAULT VALUES");
    load();
    BOOST_TEST(loaded_world.query<Terrain>().count() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_view_spans_more_tables_than_one_compound_select_can,
                        EmptyDatabaseFixture) {
    constexpr int count = 512;
    [&]<int... Bit>(std::integer_sequence<int, Bit...>) {
        (schema.add<Tag<Bit>>("M" + std::to_string(Bit)), ...);
        for (int bits = 0; bits < count; ++bits) {
            const cairn::Entity entity = world.create(Health{bits});
            (((bits >> Bit & 1) != 0 ? (void)world.set(entity, Tag<Bit>{}) : void()), ...);
        }
    }(std::make_integer_sequence<int, 9>{});
    save();
    BOOST_TEST(execute_sql("SELECT count(DISTINCT cairn_table) FROM Health") == "512");
    execute_sql("UPDATE Health SET points = points + 1000");
    load();
    int matching_count = 0;
    loaded_world.query<const Health>().each([&](cairn::Entity entity, const Health& health) {
        matching_count += health.points == world.get<Health>(entity).points + 1000 ? 1 : 0;
    });
    BOOST_TEST(matching_count == count);
}

BOOST_AUTO_TEST_CASE(an_update_through_a_view_takes_steps_linear_in_its_rows) {
    const auto count_steps = [](std::size_t row_count) {
        EmptyDatabaseFixture fixture;
        fixture.world.create_many(row_count, Health{}, Dwarf{});
        fixture.world.create_many(row_count, Health{}, Elf{});
        fixture.save();
        const SqlClient client{fixture.path};
        long callback_count = 0;
        sqlite3_progress_handler(
            client.get_handle(), 100, [](void* count) { return ++*static_cast<long*>(count), 0; },
            &callback_count);
        client("UPDATE Health SET points = 1");
        return callback_count;
    };
    BOOST_TEST(count_steps(4000) < 5 * count_steps(1000));
}

BOOST_FIXTURE_TEST_CASE(the_cost_of_creating_a_table_is_independent_of_the_table_count,
                        EmptyDatabaseFixture) {
    // SQLite walks all of its parsed schema for each table that it creates.
    static std::vector<int> schema_bytes;
    static std::set<std::string> non_defensive_statements;
    static constexpr auto trace = [](unsigned, void* handle, void*, void* text) {
        auto* const connection = static_cast<sqlite3*>(handle);
        const std::string statement = static_cast<const char*>(text);
        int value = 0;
        sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, -1, &value);
        if (value == 0) {
            non_defensive_statements.insert(statement.substr(0, 30));
        }
        if (statement.starts_with("CREATE TABLE \"")) {
            sqlite3_db_status(connection, SQLITE_DBSTATUS_SCHEMA_USED, &schema_bytes.emplace_back(),
                              &value, 0);
        }
        return 0;
    };
    const auto on_open = +[](sqlite3* connection, char**, const sqlite3_api_routines*) {
        return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT, trace, connection);
    };
    fill_every_archetype(world);
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
    save();
    sqlite3_reset_auto_extension();
    BOOST_REQUIRE(schema_bytes.size() > 128U);
    BOOST_TEST(schema_bytes.back() < schema_bytes[40]);
    BOOST_CHECK(
        (non_defensive_statements == std::set<std::string>{"DELETE FROM main.sqlite_schema",
                                                           "INSERT INTO main.sqlite_schema"}));
}

BOOST_FIXTURE_TEST_CASE(metadata_and_sizes_are_read_without_a_schema, DatabaseFixture) {
    const cairn::Metadata metadata{{"level", "mines"}, {"thumbnail", std::string{"\x89PNG\0", 5}}};
    cairn::sqlite::save(world, schema, path, {.metadata = metadata});
    BOOST_TEST(execute_sql("SELECT value FROM cairn_metadata WHERE key = 'level'") == "mines");
    BOOST_CHECK(cairn::sqlite::metadata(path) == metadata);
    BOOST_CHECK(load().metadata == metadata);

    const cairn::sqlite::Info info = cairn::sqlite::info(path, {.check_integrity = true});
    BOOST_CHECK(info.catalog == cairn::stored::capture_world(world, schema).catalog);
    BOOST_CHECK(info.metadata == metadata);
    BOOST_TEST(info.entities == 5U);
    BOOST_TEST(info.file_bytes == std::filesystem::file_size(path));
    const auto table = std::ranges::find(info.tables, elf_table, &cairn::sqlite::TableInfo::name);
    BOOST_REQUIRE(table != info.tables.end());
    BOOST_TEST(table->column_bytes == (std::vector<std::uint64_t>{0, 4, 7, 12}));

    const cairn::sqlite::Info outline = cairn::sqlite::outline(path);
    BOOST_CHECK(outline.catalog.types == info.catalog.types);
    BOOST_TEST(outline.entities == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
