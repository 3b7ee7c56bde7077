// How `cairn convert` handles journals, locks, permissions and signals.
#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <format>
#include <string>

#include "cli/saved_game_fixture.hpp"

namespace fs = std::filesystem;

namespace {

struct ConvertFixture : SavedGameFixture {
    ConvertFixture() { save_world("in.cairn"); }

    /// Kills a shell after it has run `statements` on `file`.
    void kill_shell_after(const std::string& file, const std::string& statements) const {
        BOOST_TEST(
            run_program({SQLITE_SHELL, file, statements, ".system kill -KILL $PPID"}).status != 0);
    }

    /// The names that start with "out", sorted.
    [[nodiscard]] std::string list_output_files() const {
        return run_program({"sh", "-c", "ls | grep ^out | xargs"}).out;
    }

    void check_forced_conversion(const std::string& format) const {
        BOOST_TEST(run_cairn({"convert", "--force", "--to", format, "in.cairn", "out"}).err == "");
        BOOST_TEST(list_output_files() == "out\n");
        BOOST_TEST(run_cairn({"diff", "in.cairn", "out"}).status == 0);
    }
};

const std::string large_table = "CREATE TABLE mine AS SELECT zeroblob(300000) AS bytes;";

} // namespace

BOOST_FIXTURE_TEST_SUITE(convert, ConvertFixture)

BOOST_AUTO_TEST_CASE(no_journal_of_a_killed_writer_is_left_beside_the_output) {
    for (const std::string& statements :
         {"PRAGMA cache_size = 1; BEGIN;" + large_table,
          large_table + "PRAGMA cache_size = 1; BEGIN; UPDATE mine SET bytes = randomblob(300000)",
          "PRAGMA journal_mode = WAL;" + large_table}) {
        for (const std::string old_file : {"unchanged", "removed", "text"}) {
            for (const char* format : {"database", "snapshot"}) {
                BOOST_TEST_INFO_SCOPE(std::format("{}, {}, to {}", statements, old_file, format));
                fs::remove(directory / "out");
                kill_shell_after("out", statements);
                BOOST_TEST(list_output_files() != "out\n");
                if (old_file == "removed") {
                    fs::remove(directory / "out");
                } else if (old_file == "text") {
                    write_file("out", "my notes");
                }
                check_forced_conversion(format);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(force_keeps_the_permissions) {
    constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
    write_file("out", "my notes");
    fs::permissions(directory / "out", owner_only);
    write_file("out.converting", "left by a killed conversion");
    for (const char* format : {"database", "database", "snapshot", "snapshot", "database"}) {
        check_forced_conversion(format);
        BOOST_CHECK(fs::status(directory / "out").permissions() == owner_only);
    }
}

BOOST_AUTO_TEST_CASE(a_database_that_is_in_use_is_not_replaced) {
    const ProcessResult result = run_program(
        {SQLITE_SHELL, "out", "PRAGMA journal_mode = WAL; CREATE TABLE mine AS SELECT 7 AS id",
         std::format(".system {} convert --force --to snapshot in.cairn out", CAIRN_COMMAND)});
    check_contains(result.err, {"holds a lock"});
    BOOST_TEST(run_sql("out", "SELECT id FROM mine") == "7\n");
    BOOST_TEST(list_output_files() == "out\n");
}

BOOST_AUTO_TEST_CASE(a_signal_removes_the_unfinished_output) {
    world.create_many(200'000, Position{0.1F, 0.2F});
    save_world("in.cairn");
    const auto terminate_when_exists = [&](const char* file) {
        const char* script = "\"$0\" convert --force in.cairn out.db & "
                             "while [ ! -e $1 ] && kill -0 $!; do :; done; kill -TERM $!; wait $!";
        return run_program({"sh", "-c", script, CAIRN_COMMAND, file}).status;
    };
    constexpr int terminated_status = 128 + 15;
    BOOST_TEST(terminate_when_exists("out.db-journal") == terminated_status);
    BOOST_TEST(list_output_files() == "\n");
    write_file("out.db", "my notes");
    BOOST_TEST(terminate_when_exists("out.db.converting-journal") == terminated_status);
    BOOST_TEST(list_output_files() == "out.db\n");
    BOOST_TEST(read_file("out.db") == "my notes");
}

BOOST_AUTO_TEST_SUITE_END()
