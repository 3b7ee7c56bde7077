// Files that are of the wrong type, locked, corrupt or malicious.
#include "support/errors.hpp"

#include <chrono>
#include <random>

#include "database_fixture.hpp"

import cairn.snapshot;

using namespace sqlite_test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

struct Unregistered {};

struct InvalidFileFixture : DatabaseFixture {
    /// Returns whether the file loads. If not, checks that the world is unchanged.
    bool try_load() {
        const std::string original = encode_snapshot(loaded_world, schema);
        try {
            load();
            return true;
        } catch (const cairn::Error& error) {
            BOOST_CHECK(error.code() != cairn::ErrorCode::broken_invariant);
            BOOST_CHECK(encode_snapshot(loaded_world, schema) == original);
            return false;
        }
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(invalid_files, InvalidFileFixture)

BOOST_AUTO_TEST_CASE(a_file_of_the_wrong_type_is_identified_and_not_modified) {
    cairn::snapshot::save(world, schema, temp_directory / "snapshot");
    SqlClient{temp_directory / "foreign"}("CREATE TABLE songs (title)");
    write_file(temp_directory / "text", std::string(200, 't'));
    write_file(temp_directory / "byte", "1");
    for (const auto& [name, expected_message] : {std::pair{"snapshot", "Cairn snapshot"},
                                                 {"foreign", "another program's"},
                                                 {"text", "other kind of file"},
                                                 {"byte", "other kind of file"}}) {
        path = temp_directory / name;
        const std::string original = read_file(path);
        support::check_error([&] { load(); }, {name, expected_message});
        support::check_error([&] { save(); }, {name, expected_message});
        BOOST_CHECK(read_file(path) == original);
    }
    write_file(path, "");
    support::check_error([&] { load(); }, {"empty file"});
    path = temp_directory.path();
    support::check_error([&] { load(); }, {"a directory"});
    support::check_error([&] { save(); }, {"a directory"});
    path = temp_directory / "absent" / "world.db";
    support::check_error([&] { load(); }, {"absent", "does not exist"});
    support::check_error([&] { save(); }, {"absent", "directory does not exist"});
    support::check_error(
        [&] { cairn::snapshot::load(loaded_world, schema, temp_directory / "world.db"); },
        {"SQLite database"});
}

BOOST_AUTO_TEST_CASE(overwrite_adds_a_save_to_another_programs_database) {
    path = temp_directory / "foreign";
    execute_sql("CREATE TABLE songs (title); INSERT INTO songs VALUES ('Dig')");
    cairn::sqlite::save(world, schema, path, {.overwrite = true});
    BOOST_TEST(execute_sql("SELECT * FROM songs") == "Dig");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_newer_format_is_rejected_with_both_versions) {
    execute_sql("UPDATE cairn_format SET version = 7");
    support::check_error([&] { load(); }, {"format 7", "up to 2"});
    support::check_error([&] { save(); }, {"format 7", "up to 2"});
}

BOOST_AUTO_TEST_CASE(a_type_that_the_schema_lacks_leaves_the_file_unchanged) {
    const std::string original = read_file(path);
    world.set(urist, Unregistered{});
    support::check_error([&] { save(); }, {"Unregistered"});
    BOOST_CHECK(read_file(path) == original);
}

BOOST_AUTO_TEST_CASE(a_path_is_never_parsed_as_a_uri) {
    const fs::path initial_directory = fs::current_path();
    fs::current_path(temp_directory.path());
#ifdef _WIN32
    const auto names = {u8"it's höhle %41 #石.db"};
#else
    const auto names = {u8"file:a.db?mode=memory", u8":memory:", u8"it's \"höhle\" %41.db"};
#endif
    for (const fs::path name : names) {
        path = name;
        save();
        BOOST_TEST(fs::file_size(temp_directory / name) > 0U);
        BOOST_TEST(loads_equal_world());
    }
    fs::current_path(initial_directory);
}

BOOST_AUTO_TEST_CASE(another_connection_may_be_open_but_not_in_a_transaction) {
    cairn::sqlite::Database database{path};
    const SqlClient client{path};
    const std::string query = "SELECT points FROM Health WHERE entity = 1";
    BOOST_TEST(client(query) == "100");
    world.get<Health>(urist).points = 1;
    database.save(world, schema);
    BOOST_TEST(client("BEGIN;" + query) == "1");

    world.get<Health>(urist).points = 2;
    support::check_error([&] { database.save(world, schema, {.busy_timeout = 20ms}); },
                         {"world.db", "another program holds"});
    load();
    BOOST_TEST(loaded_world.get<Health>(urist).points == 1);
    client("COMMIT; BEGIN EXCLUSIVE");
    support::check_error([&] { database.load(loaded_world, schema, {.busy_timeout = 20ms}); },
                         {"another program holds"});
    client("COMMIT");
    BOOST_TEST(database.save(world, schema).rows_written == 1U);
    BOOST_TEST(client(query) == "2");
}

BOOST_AUTO_TEST_CASE(a_file_that_another_connection_switched_to_wal_is_saved_in_place) {
    const SqlClient client{path};
    client("PRAGMA journal_mode = WAL; UPDATE Health SET points = 9");
    load();
    BOOST_TEST(loaded_world.get<Health>(elf).points == 9);
    client("BEGIN; SELECT * FROM Health");
    world.create_many(60'000, Health{});
    save();
    BOOST_TEST(loads_equal_world());
    BOOST_TEST(client("COMMIT; SELECT count(*) FROM Health") == "60004");
}

BOOST_AUTO_TEST_CASE(a_truncated_file_is_rejected) {
    const std::string original = read_file(path);
    load();
    // Every length in the header, and around each page's end and middle.
    for (std::size_t size = 0; size < original.size(); ++size) {
        if (size < 128 || (size + 1) % 2048 < 3) {
            write_file(path, original.substr(0, size));
            BOOST_CHECK_MESSAGE(!try_load(), "size " << size);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_changed_byte_is_rejected_or_gives_a_valid_world) {
    execute_sql("PRAGMA page_size = 512; VACUUM");
    const std::string original = read_file(path);
    std::mt19937 random{3};
    int rejected_count = 0;
    for (std::size_t offset = 0; offset < original.size();
         offset += offset < 100 ? 1 : 1 + random() % 24) {
        std::string damaged = original;
        damaged[offset] = static_cast<char>(damaged[offset] ^ 1 << random() % 8);
        write_file(path, damaged);
        rejected_count += try_load() ? 0 : 1;
    }
    BOOST_TEST(rejected_count > 100);
}

BOOST_AUTO_TEST_CASE(an_integrity_check_finds_damage_in_pages_that_a_load_skips) {
    execute_sql("CREATE TABLE user_table (a); CREATE INDEX by_a ON user_table (a); INSERT INTO "
                "user_table VALUES ('needle')");
    std::string bytes = read_file(path);
    bytes[bytes.find("needle")] = 'N';
    write_file(path, bytes);
    BOOST_TEST(try_load());
    support::check_error([&] { (void)cairn::sqlite::info(path, {.check_integrity = true}); },
                         {"damaged", "by_a"});
}

BOOST_AUTO_TEST_CASE(sql_stored_in_the_file_is_never_executed) {
    const std::string infinite_query =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) ";
    const std::string original = read_file(path);
    const auto check_rejected = [&](const std::string& table, const std::string& replacement_sql,
                                    const char* expected_message) {
        write_file(path, original);
        execute_sql("DROP TABLE " + table + ';' + replacement_sql);
        support::check_error([&] { load(); }, {table, expected_message});
    };
    check_rejected("resource_Clock",
                   "CREATE VIEW resource_Clock AS " + infinite_query + "SELECT i AS tick FROM n",
                   "ordinary table");
    check_rejected("resource_Clock", "CREATE VIRTUAL TABLE resource_Clock USING fts5(tick)",
                   "ordinary table");
    check_rejected("resource_Clock",
                   "CREATE TABLE resource_Clock (a, tick AS (zeroblob(900000000)))", "computes");
    check_rejected("cairn_format",
                   "CREATE VIEW cairn_format AS " + infinite_query +
                       "SELECT max(i) AS version FROM n",
                   "ordinary table");

    write_file(path, original);
    execute_sql("CREATE TRIGGER trap BEFORE DELETE ON " + elf_table +
                " BEGIN SELECT RAISE(ABORT, 'ran'); END");
    save();
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_user_table_cannot_shadow_the_row_source) {
    execute_sql("CREATE TABLE cairn_feed (a, b, c, d, e, f, g, h)");
    BOOST_CHECK_THROW(save(), cairn::Error);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_missing_column_is_not_read_as_a_string) {
    execute_sql("ALTER TABLE cairn_types RENAME COLUMN name TO other");
    support::check_error([&] { load(); }, {"cairn_types", "lacks the column \"name\""});
}

BOOST_AUTO_TEST_CASE(excessive_declared_sizes_are_rejected) {
    execute_sql("UPDATE cairn_world SET slots = 4000000000");
    BOOST_TEST(!try_load());
    save();
    // Each "{}" expands to another copy of a 1 MiB default value.
    execute_sql(
        "INSERT INTO cairn_shapes (id, kind, length, version, defaults) "
        "  SELECT count(*), 'array', 1048576, 1, '' FROM cairn_shapes;"
        "INSERT INTO cairn_shapes (id, kind, length, version, defaults) "
        "  SELECT count(*), 'record', 0, 1, zeroblob(1048576) FROM cairn_shapes;"
        "INSERT INTO cairn_fields (owner, name, shape) SELECT max(id) - 1, '', "
        "  (SELECT id FROM cairn_shapes WHERE kind = 'uint8') FROM cairn_shapes;"
        "INSERT INTO cairn_fields (owner, name, shape) SELECT max(id), 'a', max(id) - 1 FROM "
        "cairn_shapes;"
        "UPDATE cairn_fields SET shape = (SELECT max(id) FROM cairn_shapes) "
        "  WHERE owner = (SELECT id FROM cairn_shapes WHERE kind = 'list');"
        "UPDATE Inventory SET items = '[' || replace(hex(zeroblob(5000)), '00', '{},') || '{}]' "
        "WHERE entity = 1");
    support::check_error([&] { (void)cairn::sqlite::info(path); }, {"64 times the file size"});
}

BOOST_AUTO_TEST_SUITE_END()
