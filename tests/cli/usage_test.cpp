// Help, usage errors, and the errors for files that are not saves.
#include "cli/shell_fixture.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <string>
#include <vector>

BOOST_FIXTURE_TEST_SUITE(usage, ShellFixture)

BOOST_AUTO_TEST_CASE(help_has_examples) {
    check_contains(run_cairn({"--help"}).out, {"info", "verify", "convert", "diff", "Examples:"});
    for (const std::string subcommand : {"info", "verify", "convert", "diff"}) {
        const ProcessResult help = run_cairn({subcommand, "--help"});
        BOOST_TEST(help.status == 0);
        check_contains(help.out, {"Example", "\ncairn " + subcommand + ' '});
    }
}

BOOST_AUTO_TEST_CASE(version_prints_the_project_version) {
    const ProcessResult version = run_cairn({"--version"});
    BOOST_TEST(version.status == 0);
    BOOST_TEST(version.out == "cairn " CAIRN_VERSION "\n");
}

BOOST_AUTO_TEST_CASE(a_usage_error_exits_with_status_two) {
    check_failed(run_cairn({}), 2, {"info"});
    check_failed(run_cairn({"inspect", "a.cairn"}), 2, {"inspect", "--help"});
    check_failed(run_cairn({"info"}), 2, {"FILE"});
    check_failed(run_cairn({"info", "a", "b"}), 2, {"b"});
    check_failed(run_cairn({"verify", "--json", "a"}), 2, {"--json"});
    check_failed(run_cairn({"diff", "a"}), 2, {"B"});
    check_failed(run_cairn({"convert", "a.cairn", "b.txt"}), 2, {".db", "--to"});
    check_failed(run_cairn({"convert", "a.cairn", "b", "--to", "xml"}), 2, {"snapshot"});
    check_failed(run_cairn({"convert", "a.cairn", "b.db", "--compress"}), 2, {"--compress"});
}

BOOST_AUTO_TEST_CASE(every_subcommand_names_the_kind_of_a_wrong_file) {
    write_file("empty", "");
    write_file("notes", "Dear diary, today I dug.");
    std::filesystem::create_directory(directory / "saves");
    run_sql("other.db", "CREATE TABLE recipes (name)");
    for (const auto& [file, cause] : {std::pair{"missing", "does not exist"},
                                      {"empty", "an empty file"},
                                      {"notes", "other kind of file"},
                                      {"saves", "a directory"},
                                      {"other.db", "Cairn"}}) {
        check_failed(run_cairn({"info", file}), 1, {file, cause});
        check_failed(run_cairn({"verify", file}), 1, {file, cause});
        check_failed(run_cairn({"convert", file, "new.cairn"}), 1, {file, cause});
        check_failed(run_cairn({"diff", file, file}), 2, {file, cause});
    }
    BOOST_TEST(!std::filesystem::exists(directory / "new.cairn"));
    BOOST_TEST(!std::filesystem::exists(directory / "missing"));
}

BOOST_AUTO_TEST_SUITE_END()
