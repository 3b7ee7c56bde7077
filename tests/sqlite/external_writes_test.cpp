// The effects of other programs on a file: edits, corrupt pages and deleted content.
#include "support/errors.hpp"

#include <format>
#include <limits>
#include <optional>
#include <random>
#include <unordered_map>
#include <variant>

#include "database_fixture.hpp"

using namespace sqlite_test;
using support::check_error;
namespace fs = std::filesystem;

namespace {

enum class Job { idle, mining };

/// Values whose form in SQL differs most from their stored bytes.
struct UnusualValues {
    Job job = Job{7};
    float negative_zero = -0.0F;
    double not_a_number = -std::numeric_limits<double>::signaling_NaN();
    std::vector<float> infinities{-std::numeric_limits<float>::infinity()};
    std::uint64_t max_value = std::numeric_limits<std::uint64_t>::max();
    std::string binary = std::string(2, '\0');
    std::optional<cairn::Entity> null_entity = cairn::Entity{};
    std::variant<int, Job> alternative = Job::mining;
    std::unordered_map<int, Job> jobs{{3, Job::idle}, {90, Job::mining}};
};

struct ExternalWritesFixture : DatabaseFixture {
    void save_with_new_database() { cairn::sqlite::Database{path}.save(world, schema); }

    void check_save_rejected() {
        const std::string original = read_file(path);
        BOOST_CHECK_EXCEPTION(
            save_with_new_database(), cairn::Error,
            [](const cairn::Error& error) { return error.code() == cairn::ErrorCode::edited; });
        BOOST_CHECK(read_file(path) == original);
    }

    void copy_format_1_file() const { write_file(path, read_file(FORMAT_1_DATABASE)); }

    [[nodiscard]] bool contains_secret() const { return read_file(path).contains("SECRET"); }

    /// Creates entities whose names fill partial pages, full pages and overflow pages.
    std::vector<cairn::Entity> create_secrets() {
        std::vector<cairn::Entity> entities;
        for (const std::size_t length : {0U, 300U, 20'000U}) {
            entities.append_range(
                world.create_many(40, Name{std::format("SECRET{0:{1}}SECRET", "", length + 1)}));
        }
        return entities;
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(external_writes, ExternalWritesFixture)

BOOST_AUTO_TEST_CASE(a_new_database_detects_every_kind_of_edit) {
    for (const std::string& edit : std::vector<std::string>{
             "UPDATE Health SET points = 1 WHERE entity = 2", "UPDATE resource_Clock SET tick = 0",
             "UPDATE Sword SET damage = 'broken'", "DELETE FROM " + elf_table,
             "INSERT INTO " + elf_table + " DEFAULT VALUES", "DROP TABLE " + elf_table,
             "UPDATE " + dwarf_table + " SET row_order = 9 WHERE entity = 1",
             "DELETE FROM relation_ChildOf", "DROP VIEW Health",
             "UPDATE cairn_world SET game_version = 9",
             "INSERT INTO cairn_metadata (key, value) VALUES ('a', 'b')",
             "PRAGMA journal_mode = WAL; UPDATE Name SET text = 'x'"}) {
        BOOST_TEST_INFO_SCOPE(edit);
        execute_sql(edit);
        check_save_rejected();
        cairn::sqlite::Database{path}.save(world, schema, {.overwrite = true});
        save_with_new_database();
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(a_new_database_saves_over_an_unedited_file) {
    schema.add<UnusualValues>("UnusualValues");
    world.create(UnusualValues{});
    world.set_resource(UnusualValues{});
    fill_every_archetype(world);
    for (const std::string& statement : std::vector<std::string>{
             "", "VACUUM", "ANALYZE", "CREATE TABLE notes AS SELECT 1 AS id",
             "CREATE VIEW user_view AS SELECT * FROM Health",
             "CREATE INDEX by_id ON " + elf_table + " (entity)",
             "ALTER TABLE " + elf_table + " ADD COLUMN note",
             "UPDATE " + elf_table + " SET note = 'mine'", "ALTER TABLE notes RENAME TO journal",
             "PRAGMA journal_mode = WAL"}) {
        BOOST_TEST_INFO_SCOPE(statement);
        execute_sql(statement);
        world.get<Health>(urist).points += 1;
        BOOST_CHECK_NO_THROW(save_with_new_database());
    }
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(edits_that_were_loaded_and_saved_no_longer_block_a_new_database) {
    execute_sql("UPDATE Health SET points = 1");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    check_save_rejected();
    BOOST_TEST(database.save(world, schema).rows_written == 0U);
    BOOST_CHECK_NO_THROW(save_with_new_database());
}

BOOST_AUTO_TEST_CASE(a_new_database_detects_inserts_and_deletes_in_format_1) {
    copy_format_1_file();
    BOOST_TEST(cairn::sqlite::outline(path).format_version == 1U);
    const std::string table =
        execute_sql("SELECT name FROM cairn_objects WHERE role = 'archetype' LIMIT 1");
    for (const std::string& edit : {std::format("DELETE FROM \"{}\"", table),
                                    std::format("INSERT INTO \"{}\" DEFAULT VALUES", table),
                                    std::format("UPDATE \"{}\" SET entity = 'x'", table)}) {
        BOOST_TEST_INFO_SCOPE(edit);
        copy_format_1_file();
        execute_sql(edit);
        check_save_rejected();
    }
    copy_format_1_file();
    execute_sql("CREATE TABLE notes (text); VACUUM");
    save_with_new_database();
    BOOST_TEST(cairn::sqlite::info(path).format_version == 2U);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_default_load_rejects_pages_from_an_earlier_save) {
    constexpr std::size_t page_size = 4096;
    const std::vector<cairn::Entity> entities = world.create_many(1500, Name{std::string(40, 'n')});
    save();
    const std::string earlier = read_file(path);
    for (const cairn::Entity entity : entities) {
        world.get<Name>(entity).text = "short";
    }
    save();
    const std::string later = read_file(path);
    int damaged_count = 0;
    for (std::size_t offset = page_size; offset < earlier.size(); offset += page_size) {
        BOOST_TEST_INFO_SCOPE("offset " << offset);
        write_file(path, std::string{later}.replace(offset, page_size, earlier, offset, page_size));
        try {
            load();
        } catch (const cairn::Error& error) {
            BOOST_CHECK(error.code() == cairn::ErrorCode::damaged);
            ++damaged_count;
            continue;
        }
        BOOST_TEST(loaded_world.size() == world.size());
    }
    BOOST_TEST(damaged_count > 2);
}

BOOST_AUTO_TEST_CASE(a_default_load_rejects_a_page_that_lost_rows) {
    world.create_many(1500, Name{"someone"});
    save();
    // With a virtual column in the file, the tables are checked one by one.
    for (const char* user_objects :
         {"", "CREATE TABLE notes (a)", "CREATE TABLE user_table (a, b AS (a + 1))"}) {
        save();
        execute_sql(user_objects);
        const std::string original = read_file(path);
        std::string bytes = original;
        constexpr std::size_t cell_count_offset = 4; // Its low byte.
        --bytes[bytes.rfind("someone") / 4096 * 4096 + cell_count_offset];
        write_file(path, bytes);
        check_error([&] { load(); }, {"damaged"});
        check_error([&] { (void)cairn::sqlite::info(path); }, {"damaged"});
        write_file(path, original);
    }
}

BOOST_AUTO_TEST_CASE(rows_deleted_from_a_copy_are_an_edit_although_its_commit_count_matches) {
    save();
    const std::string recorded = execute_sql("SELECT change_counter FROM cairn_format");
    BOOST_REQUIRE_EQUAL(recorded, "2");
    execute_sql(std::format("VACUUM INTO '{}'", (temp_directory / "copy.db").string()));
    path = temp_directory / "copy.db";
    execute_sql("DELETE FROM " + elf_table);
    constexpr std::size_t change_counter_low_byte = 27;
    BOOST_REQUIRE(read_file(path)[change_counter_low_byte] == 2);
    load();
    BOOST_TEST(loaded_world.size() == 4U);
}

BOOST_AUTO_TEST_CASE(the_page_check_ignores_the_users_constraints_and_virtual_tables) {
    execute_sql(
        "CREATE VIRTUAL TABLE search USING fts5(text); CREATE TABLE user_table (a CHECK (a > 0));"
        "PRAGMA ignore_check_constraints = ON; INSERT INTO user_table VALUES (0);"
        "UPDATE Health SET points = 1");
    load();
    BOOST_TEST(loaded_world.get<Health>(elf).points == 1);
}

BOOST_AUTO_TEST_CASE(a_save_overwrites_the_text_that_it_deletes) {
    cairn::sqlite::Database database{path};
    for (const bool is_incremental : {true, false}) {
        const std::vector<cairn::Entity> entities = create_secrets();
        database.save(world, schema, {.metadata = {{"note", "SECRET"}}});
        BOOST_TEST(contains_secret());
        for (std::size_t index = 0; index < entities.size(); ++index) {
            index % 2 == 0 ? void(world.destroy(entities[index]))
                           : world.get<Name>(entities[index]).text.clear();
        }
        is_incremental ? void(database.save(world, schema)) : save();
        BOOST_TEST(!contains_secret());
    }
}

// Rows of changing sizes make SQLite move their neighbours from page to page.
BOOST_AUTO_TEST_CASE(incremental_saves_leave_no_copy_of_replaced_text) {
    std::mt19937 random{7};
    const std::vector<cairn::Entity> entities = world.create_many(1000, Name{});
    save();
    execute_sql("CREATE INDEX by_text ON archetype_Name (Name_text)");
    cairn::sqlite::Database database{path};
    for (int round = 0; round < 8; ++round) {
        for (int change = 0; change < 500; ++change) {
            world.get<Name>(entities[random() % entities.size()]).text =
                "SECRET" + std::string(random() % 1500, 'n');
        }
        database.save(world, schema);
    }
    for (const cairn::Entity entity : entities) {
        std::string& text = world.get<Name>(entity).text;
        text = text.empty() ? "" : "public" + text.substr(6);
    }
    BOOST_TEST(database.save(world, schema).rows_written < entities.size());
    BOOST_TEST(!contains_secret());
    BOOST_TEST(execute_sql("PRAGMA integrity_check") == "ok");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_save_overwrites_the_text_that_another_program_deleted) {
    for (const char* journal_mode : {"DELETE", "WAL"}) {
        for (const bool is_incremental : {false, true}) {
            BOOST_TEST_INFO_SCOPE(journal_mode << ", incremental " << is_incremental);
            create_secrets();
            world.create(Name{"public"});
            save();
            const SqlClient client{path};
            client(
                std::format("PRAGMA journal_mode = {}; PRAGMA secure_delete = OFF;"
                            "CREATE TABLE user_table AS SELECT * FROM Name; DROP TABLE user_table;"
                            "DELETE FROM archetype_Name WHERE Name_text LIKE 'SECRET%';"
                            "PRAGMA wal_checkpoint",
                            journal_mode));
            BOOST_TEST(contains_secret());
            const auto initial_size = fs::file_size(path);
            cairn::sqlite::Database database{path};
            database.load(world, schema);
            is_incremental ? void(database.save(world, schema)) : save();
            BOOST_TEST(!contains_secret());
            BOOST_TEST(fs::file_size(path) <= initial_size);
            BOOST_TEST(client("PRAGMA integrity_check") == "ok");
            BOOST_TEST(loads_equal_world());
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
