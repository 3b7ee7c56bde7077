// The subcommands that read one save: info, verify and convert.
#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <string>

#include "cli/saved_game_fixture.hpp"

struct Marker {};

namespace {

struct CommandsFixture : SavedGameFixture {
    CommandsFixture() {
        save_world("a.cairn");
        save_world("a.db");
    }

    /// Returns the value at `path` in the output of `info --json`, using SQLite's JSON parser.
    [[nodiscard]] std::string query_info(const std::string& file, const std::string& path) const {
        write_file("info.json", run_cairn({"info", "--json", file}).out);
        const std::string text =
            run_sql(":memory:", "SELECT CAST(readfile('info.json') AS TEXT) ->> '$." + path + "'");
        return text.substr(0, text.size() - 1);
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(commands, CommandsFixture)

BOOST_AUTO_TEST_CASE(info_describes_both_formats) {
    for (const char* file : {"a.cairn", "a.db"}) {
        const ProcessResult info = run_cairn({"info", file});
        BOOST_TEST(info.status == 0);
        BOOST_TEST(info.err == "");
        check_contains(info.out, {"level = mines", "Miner: Dwarf Health Position", "(transient)",
                                  "points: int32 (version 2)", "ChildOf",
                                  "items: list<{name: string, count: uint8}>"});

        BOOST_TEST(query_info(file, "entities") == "3");
        BOOST_TEST(query_info(file, "game_version") == "3");
        BOOST_TEST(query_info(file, "file_bytes") == std::to_string(read_file(file).size()));
        BOOST_TEST(query_info(file, "components[4]") ==
                   R"({"name":"Position","version":1,"transient":false,"fields":[)"
                   R"({"name":"x","type":"float32"},{"name":"y","type":"float32"}],)"
                   R"("count":2,"bytes":16})");
        BOOST_TEST(query_info(file, "relations[1].count") == "2");
        BOOST_TEST(query_info(file, "resources[0].name") == "Clock");
        BOOST_TEST(query_info(file, "archetypes[0].bytes") == "40");
        BOOST_TEST(query_info(file, "archetypes[0].capacity") ==
                   std::to_string(world.archetype_of(urist).entities_per_chunk()));
    }
    BOOST_TEST(query_info("a.cairn", "format") == "snapshot");
    BOOST_TEST(run_sql("a.db", "SELECT count(*) FROM " +
                                   query_info("a.db", "archetypes[0].table")) == "2\n");
}

BOOST_AUTO_TEST_CASE(control_characters_from_a_file_are_escaped) {
    const std::string name = "Zo\u00eb\x1b[2J\xc2\x9b\n";
    const std::string escaped = "Zo\u00eb\\u001b[2J\\u009b\\u000a";
    schema.add<Marker>(name);
    world.set(urist, Marker{});
    metadata = {{"note", name}, {"raw", "\xff!"}};
    save_world("b\x1b.cairn");

    const ProcessResult info = run_cairn({"info", "b\x1b.cairn"});
    check_contains(info.out, {"note = " + escaped, "Position " + escaped, "raw = \\ufffd!"});
    const ProcessResult diff = run_cairn({"diff", "a.cairn", "b\x1b.cairn"});
    check_contains(diff.out, {"+ entity 1 " + escaped});
    const std::string all =
        info.out + diff.out + run_cairn({"info", "c\x1b"}).err + run_cairn({"\x1b"}).err;
    BOOST_TEST(all.find_first_of("\x1b\x9b\xff") == std::string::npos);
    // The shell would escape the text itself, so it is compared as hexadecimal.
    write_file("info.json", run_cairn({"info", "--json", "b\x1b.cairn"}).out);
    BOOST_TEST(run_sql(":memory:", "SELECT hex(CAST(readfile('info.json') AS TEXT) ->> "
                                   "'$.metadata.note')") == "5A6FC3AB1B5B324AC29B0A\n");
}

BOOST_AUTO_TEST_CASE(verify_accepts_valid_saves_and_reports_corruption) {
    for (const char* file : {"a.cairn", "a.db"}) {
        const ProcessResult result = run_cairn({"verify", file});
        BOOST_TEST(result.status == 0);
        check_contains(result.out, {file, "is valid", "3 entities"});

        write_file("truncated", read_file(file).substr(0, read_file(file).size() / 2));
        check_failed(run_cairn({"verify", "truncated"}), 1, {"truncated"});
    }

    std::string bytes = read_file("a.cairn");
    bytes.at(bytes.rfind("axe")) = 'e';
    write_file("a.cairn", bytes);
    check_failed(run_cairn({"verify", "a.cairn"}), 1, {"a.cairn", "checksum"});

    run_sql("a.db", "UPDATE Health SET points = 'lots' WHERE entity = 2");
    check_failed(run_cairn({"verify", "a.db"}), 1, {"a.db", "Miner", "Health_points"});
}

BOOST_AUTO_TEST_CASE(verify_detects_corruption_in_a_user_table) {
    run_sql("a.db", "CREATE TABLE notes (text); CREATE INDEX by_text ON notes (text);"
                    "INSERT INTO notes VALUES ('remember the ale')");
    BOOST_TEST(run_cairn({"verify", "a.db"}).status == 0);
    std::string bytes = read_file("a.db");
    bytes.at(bytes.find("remember")) = 'D';
    write_file("a.db", bytes);
    check_failed(run_cairn({"verify", "a.db"}), 1, {"by_text"});
}

BOOST_AUTO_TEST_CASE(a_round_trip_conversion_produces_the_same_bytes) {
    BOOST_TEST(run_cairn({"convert", "a.cairn", "file:it's b.db"}).status == 0);
    BOOST_TEST(run_cairn({"convert", "file:it's b.db", "b.cairn"}).status == 0);
    BOOST_TEST((read_file("b.cairn") == read_file("a.cairn")));
    BOOST_TEST(run_sql("./file:it's b.db", ".dump Position archetype%") ==
               run_sql("a.db", ".dump Position archetype%"));

    BOOST_TEST(run_cairn({"convert", "a.db", "c", "--to", "snapshot"}).status == 0);
    BOOST_TEST((read_file("c") == read_file("a.cairn")));
}

BOOST_AUTO_TEST_CASE(an_edited_database_converts_to_a_snapshot_that_the_game_loads) {
    run_sql("a.db", "UPDATE Health SET points = 55 WHERE entity = 2");
    BOOST_TEST(run_cairn({"convert", "a.db", "b.CAIRN"}).status == 0);
    cairn::snapshot::load(world, schema, directory / "b.CAIRN");
    BOOST_TEST(world.get<Health>(bomrek).points == 55);
}

BOOST_AUTO_TEST_CASE(compression_follows_the_input_by_default) {
    BOOST_TEST(run_cairn({"convert", "--compress", "a.db", "b.cairn"}).status == 0);
    BOOST_TEST(run_cairn({"convert", "b.cairn", "c.cairn"}).status == 0);
    BOOST_TEST(cairn::snapshot::info(directory / "c.cairn").layout.compressed);
    BOOST_TEST(run_cairn({"convert", "--no-compress", "--force", "c.cairn", "c.cairn"}).status ==
               0);
    BOOST_TEST((read_file("c.cairn") == read_file("a.cairn")));
}

BOOST_AUTO_TEST_CASE(only_force_overwrites) {
    for (const std::string& old :
         {read_file("a.cairn"), read_file("a.db"), std::string{"my notes"}, std::string{}}) {
        for (const char* out : {"out.db", "out.cairn"}) {
            write_file(out, old);
            check_failed(run_cairn({"convert", "a.cairn", out}), 1, {out, "--force"});
            check_failed(run_cairn({"convert", "--force", "missing", out}), 1, {"missing"});
            BOOST_TEST((read_file(out) == old));
            BOOST_TEST(run_cairn({"convert", "--force", "a.cairn", out}).status == 0);
            BOOST_TEST(run_cairn({"diff", "a.cairn", out}).status == 0);
        }
    }
    std::filesystem::create_directory(directory / "saves.db");
    check_failed(run_cairn({"convert", "--force", "a.cairn", "saves.db"}), 1, {"a directory"});
    check_failed(run_cairn({"convert", "a.cairn", "nowhere/b.db"}), 1, {"nowhere/b.db"});
}

BOOST_AUTO_TEST_CASE(force_keeps_user_tables) {
    run_sql("a.db", "CREATE TABLE notes AS SELECT 'dig here' AS text");
    BOOST_TEST(run_cairn({"convert", "-f", "a.cairn", "a.db"}).status == 0);
    BOOST_TEST(run_sql("a.db", "SELECT text FROM notes") == "dig here\n");
}

BOOST_AUTO_TEST_CASE(output_that_cannot_be_written_is_a_failure) {
    check_failed(run_program({"sh", "-c", "\"$0\" info a.cairn >/dev/full", CAIRN_COMMAND}), 1,
                 {"standard output"});
}

BOOST_AUTO_TEST_SUITE_END()
