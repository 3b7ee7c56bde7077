// Runs the demo, and then the SQL statements that it prints.
#include "cli/shell_fixture.hpp"

#include <boost/test/unit_test.hpp>

#include <sstream>
#include <string>

BOOST_FIXTURE_TEST_CASE(the_statements_that_the_demo_suggests_work, ShellFixture) {
    const ProcessResult demo = run_program({CAIRN_DEMO, "my saves"});
    BOOST_TEST_REQUIRE(demo.status == 0);
    check_contains(demo.out, {"equal after loading", "equal ten ticks later", "gold"});

    std::string printed;
    std::istringstream lines{demo.out.substr(demo.out.find("sqlite3 -box"))};
    for (std::string line; std::getline(lines, line);) {
        if (line.ends_with(';')) {
            printed += run_sql("my saves/world.db", line);
        }
    }
    check_contains(printed, {"Elf_Health_Position_Velocity|40000\n", "Urist|lantern\n"});

    const ProcessResult diff = run_cairn({"diff", "my saves/world.cairn", "my saves/world.db"});
    check_contains(diff.out, {"+ entity 1 Hero.inventory[2]: \"sword\"\n",
                              "~ entity 2 Health.points: 100 -> 1\n", "+ entity 100003: ", "12.5",
                              "1 entity added, 0 removed, 2 other changes\n"});
}
