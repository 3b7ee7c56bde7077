// `Database`: saves that write only what differs, and never erase an edit.
#include "support/errors.hpp"

#include <random>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

struct AutosaveFixture : DatabaseFixture {
    AutosaveFixture() { database.save(world, schema); }

    std::uint64_t count_written_rows() {
        const std::uint64_t row_count = database.save(world, schema).rows_written;
        BOOST_TEST(loads_equal_world());
        return row_count;
    }

    void check_save_rejected() {
        const std::string original = read_file(path);
        for (int iteration = 0; iteration < 2; ++iteration) {
            BOOST_CHECK_EXCEPTION(
                database.save(world, schema), cairn::Error,
                [](const cairn::Error& error) { return error.code() == cairn::ErrorCode::edited; });
        }
        BOOST_CHECK(read_file(path) == original);
    }

    cairn::sqlite::Database database{path};
};

struct Signed {
    std::vector<std::int8_t> values{-1};
};
struct Unsigned {
    std::vector<std::uint8_t> values{255};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(autosave, AutosaveFixture)

BOOST_AUTO_TEST_CASE(the_first_save_writes_every_row_and_an_unchanged_one_none) {
    BOOST_TEST(
        cairn::sqlite::Database{temp_directory / "new.db"}.save(world, schema).rows_written == 7U);
    const std::string original = read_file(path);
    BOOST_TEST(count_written_rows() == 0U);
    BOOST_CHECK(read_file(path) == original);
}

BOOST_AUTO_TEST_CASE(only_the_rows_that_differ_are_written) {
    const std::vector<cairn::Entity> entities =
        world.create_many(3000, Position{}, Name{"someone"});
    Position* const retained = &world.get<Position>(entities[1500]);
    BOOST_TEST(count_written_rows() == 3000U);
    retained->y = -0.0F; // The world is not notified of this write, and -0 compares equal to 0.
    BOOST_TEST(count_written_rows() == 1U);
    world.get<Name>(entities[7]).text = "someone with a longer name";
    world.get<Position>(entities[7]).x = 1;
    world.get<Name>(entities[2999]).text.clear();
    world.resource<Clock>().tick += 1;
    BOOST_TEST(count_written_rows() == 3U);
    world.destroy(entities[0]);
    BOOST_TEST(count_written_rows() == 1U);
    world.set(entities[1], Clock{}); // Using a new component type rewrites no other row.
    BOOST_TEST(count_written_rows() == 2U);
}

BOOST_AUTO_TEST_CASE(a_save_after_a_load_is_incremental_too) {
    execute_sql("UPDATE Health SET points = 1 WHERE entity = 2");
    cairn::sqlite::Database new_database{path};
    new_database.load(world, schema);
    world.get<Health>(borin).points = 2;
    BOOST_TEST(new_database.save(world, schema).rows_written == 1U);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_save_after_a_load_resolves_placeholder_ids_and_gaps) {
    execute_sql("INSERT INTO " + elf_table + " (entity) VALUES (-1), (NULL); DELETE FROM " +
                dwarf_table +
                " WHERE entity = 2; INSERT INTO relation_ChildOf (source, target) VALUES (-1, 3)");
    database.load(world, schema);
    execute_sql("VACUUM");
    world.get<Health>(borin).points = 2;
    count_written_rows();
    BOOST_TEST(execute_sql("SELECT entity FROM Elf") == "4\n6\n7");
    BOOST_TEST(execute_sql("SELECT source FROM relation_ChildOf") == "5\n6");
    BOOST_TEST(count_written_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(equal_bytes_of_another_type_are_a_change) {
    cairn::Schema signed_schema;
    cairn::Schema unsigned_schema;
    signed_schema.add<Signed>("Bytes");
    unsigned_schema.add<Unsigned>("Bytes");
    cairn::World signed_world;
    cairn::World unsigned_world;
    signed_world.create(Signed{});
    unsigned_world.create(Unsigned{});
    database.save(signed_world, signed_schema);
    database.save(unsigned_world, unsigned_schema);
    BOOST_TEST(execute_sql("SELECT * FROM Bytes").starts_with("1|[255]"));
}

BOOST_AUTO_TEST_CASE(random_changes_are_never_missed) {
    std::mt19937 random{5};
    std::vector<cairn::Entity> entities = world.create_many(1500, Position{}, Name{"a"});
    for (int round = 0; round < 60; ++round) {
        for (auto change_count = random() % 12; change_count > 0; --change_count) {
            cairn::Entity& entity = entities[random() % entities.size()];
            if (!world.alive(entity)) {
                entity = world.create(Position{});
            }
            switch (random() % 7) {
            case 0:
                world.destroy(entity);
                break;
            case 1:
                world.set(entity, Name{std::string(random() % 200, 'n')});
                break;
            case 2:
                world.set(entity, Inventory{{entities[random() % entities.size()]}, {}}, Elf{});
                break;
            case 3:
                world.remove<Name>(entity);
                break;
            case 4:
                world.link<Dwarf>(entity, borin);
                break;
            default:
                world.get<Position>(entity).z += 0.1F;
            }
        }
        if (round % 20 == 19) {
            database.load(world, schema);
        }
        BOOST_TEST(count_written_rows() < (round == 0 ? 1600U : 120U));
    }
}

BOOST_AUTO_TEST_CASE(an_edit_between_two_saves_blocks_the_second) {
    execute_sql("UPDATE Health SET points = 1");
    world.get<Name>(urist).text = "changed";
    check_save_rejected();
    support::check_error([&] { database.save(world, schema); },
                         {"world.db", "edited", "overwrite"});
    database.save(world, schema, {.overwrite = true});
    BOOST_TEST(loads_equal_world());
    BOOST_TEST(count_written_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(every_kind_of_edit_is_detected) {
    for (const std::string& edit : std::vector<std::string>{
             "DROP TRIGGER cairn_through_Health_1", "DROP TABLE " + elf_table,
             "DELETE FROM relation_ChildOf", "UPDATE Sword SET damage = 'broken'",
             "INSERT INTO " + elf_table + " DEFAULT VALUES",
             "INSERT INTO cairn_metadata (key, value) VALUES ('a', 'b')",
             "PRAGMA journal_mode = WAL; UPDATE resource_Clock SET tick = 0"}) {
        BOOST_TEST_INFO_SCOPE(edit);
        execute_sql(edit);
        check_save_rejected();
        database.save(world, schema, {.overwrite = true});
    }
}

BOOST_AUTO_TEST_CASE(a_replacement_by_another_save_is_detected) {
    cairn::World other_world;
    other_world.create(Health{});
    cairn::sqlite::save(other_world, schema, path);
    check_save_rejected();

#ifndef _WIN32 // On Windows, an open file can be neither replaced nor deleted.
    database.save(world, schema, {.overwrite = true});
    cairn::sqlite::save(other_world, schema, temp_directory / "other.db");
    std::filesystem::rename(temp_directory / "other.db", path);
    check_save_rejected();
#endif

    // A copy that diverged has the same counters, and only its token differs.
    database.save(world, schema, {.overwrite = true});
    std::filesystem::copy_file(path, temp_directory / "copy.db");
    SqlClient{temp_directory / "copy.db"}("UPDATE resource_Clock SET tick = 1");
    world.resource<Clock>().tick = 2;
    count_written_rows();
    write_file(path, read_file(temp_directory / "copy.db"));
    check_save_rejected();
}

BOOST_AUTO_TEST_CASE(changes_that_a_save_preserves_do_not_block_it) {
    for (const char* statement :
         {"VACUUM", "ANALYZE", "CREATE TABLE notes (a)", "PRAGMA journal_mode = WAL",
          "CREATE INDEX user_index ON archetype_Name_Sword (entity)"}) {
        execute_sql(statement);
        world.get<Health>(urist).points += 1;
        BOOST_TEST(count_written_rows() == 1U, statement);
    }
}

BOOST_AUTO_TEST_CASE(a_save_in_wal_mode_leaves_no_log_open) {
    execute_sql("PRAGMA journal_mode = WAL");
    world.get<Health>(urist).points = 1;
    database.save(world, schema);
    BOOST_TEST(!std::filesystem::exists(temp_directory / "world.db-wal"));
    BOOST_TEST(execute_sql("PRAGMA journal_mode = DELETE") == "delete");
}

#ifndef _WIN32
BOOST_AUTO_TEST_CASE(a_deleted_file_is_recreated) {
    std::filesystem::remove(path);
    BOOST_TEST(count_written_rows() == 7U);
}
#endif

BOOST_AUTO_TEST_CASE(a_failed_load_does_not_accept_the_edits) {
    execute_sql("UPDATE Health SET points = 1");
    cairn::Schema newer_schema = make_schema();
    newer_schema.game_version(2).migrate(1, [](cairn::World&) { throw std::runtime_error{"no"}; });
    BOOST_CHECK_THROW(database.load(loaded_world, newer_schema), std::runtime_error);
    check_save_rejected();
    database.load(world, schema);
    BOOST_TEST(count_written_rows() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
