// Edits made by a real sqlite3 shell. Another shell can be named after "--".
#include "support/errors.hpp"

#include <cstdlib>
#include <limits>
#include <optional>
#include <sstream>

#include "database_fixture.hpp"

using namespace sqlite_test;
namespace fs = std::filesystem;

namespace {

struct EdgeValues {
    float real = 0;
    std::optional<std::int32_t> maybe = {};
    cairn::Entity target = {};
    std::uint64_t large = 0;
};

struct Doubles {
    double value = -std::numeric_limits<double>::infinity();
    std::optional<double> maybe = {};
    std::vector<double> list = {};
};

struct ShellFixture : DatabaseFixture {
    ShellFixture() {
        schema.add<EdgeValues>("EdgeValues");
        fs::current_path(temp_directory.path());
    }
    ShellFixture(const ShellFixture&) = delete;
    ShellFixture& operator=(const ShellFixture&) = delete;
    ~ShellFixture() { fs::current_path(initial_directory); }

    /// Runs `script` on `file` in the shell, and returns its output.
    static std::string run_shell(const std::string& script, const std::string& file = "world.db") {
        const auto& arguments = boost::unit_test::framework::master_test_suite();
        const std::string program = arguments.argc > 1 ? arguments.argv[1] : SHELL_PATH;
        write_file("script.sql", script + '\n');
        write_file("no-settings", "");
        const std::string command = '"' + program + "\" -batch -bail -init no-settings " + file +
                                    " < script.sql > output.txt";
        const int status = std::system(command.c_str()); // NOLINT(*-command-processor)
        BOOST_REQUIRE_MESSAGE(status == 0, script);
        return read_file("output.txt");
    }

    void add_edge_values() {
        using Limits = std::numeric_limits<float>;
        for (const float real : {0.1F, -0.0F, Limits::infinity(), Limits::quiet_NaN(),
                                 Limits::max(), Limits::denorm_min(), 1.0F / 3}) {
            world.create(EdgeValues{real}, Name{"007"});
        }
        world.create(EdgeValues{1, 0, urist, ~0ULL}, Name{"a \"b\", c\r\nd's ⛏"});
        world.create(EdgeValues{}, Name{""});
        world.destroy(world.create(Elf{}));
        save();
    }

    fs::path initial_directory = fs::current_path();
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(shell, ShellFixture)

BOOST_AUTO_TEST_CASE(the_manuals_recipes_have_their_documented_results) {
    std::istringstream manual{read_file(MANUAL_PATH)};
    int recipe_count = 0;
    for (std::string line; std::getline(manual, line);) {
        if (line != "```sql") {
            continue;
        }
        std::string script;
        std::string expected;
        while (std::getline(manual, line) && line != "```") {
            line.starts_with("--> ") ? expected += line.substr(4) + '\n' : script += line + '\n';
        }
        BOOST_TEST_INFO_SCOPE(script);
        BOOST_TEST(run_shell(script) == expected);
        BOOST_CHECK_NO_THROW(load());
        ++recipe_count;
    }
    BOOST_TEST(recipe_count >= 12);

    BOOST_TEST(loaded_world.size() == 5U);
    BOOST_TEST(loaded_world.get<Health>(elf).points == 100);
    BOOST_TEST(loaded_world.resource<Clock>().tick == 0);
    const Inventory& inventory = loaded_world.get<Inventory>(dagna);
    BOOST_CHECK((inventory.goods == std::map<std::string, std::int32_t>{{"gold", 500}}));
    BOOST_TEST(loaded_world.get<Sword>(inventory.items.at(0)).cursed);
    BOOST_TEST(loaded_world.has<Elf>(borin));
    BOOST_TEST(loaded_world.query<Elf>().count() == 3U);
    BOOST_TEST(!loaded_world.alive(urist));
    BOOST_TEST(!loaded_world.alive(sword));
}

BOOST_AUTO_TEST_CASE(a_dump_read_into_a_new_file_is_the_same_world) {
    world.create(Name{std::string{"\xFF\0", 2}},
                 EdgeValues{std::numeric_limits<float>::signaling_NaN()});
    schema.add<Doubles>("Doubles");
    using Limits = std::numeric_limits<double>;
    for (const double value :
         {-0.0, Limits::infinity(), -Limits::infinity(), Limits::max(), -Limits::quiet_NaN()}) {
        world.create(Doubles{value, value, {value}});
        world.set_resource(Doubles{value, value});
    }
    add_edge_values();
    run_shell(run_shell(".dump"), "copy.db");
    path = temp_directory / "copy.db";
    BOOST_TEST(run_shell("PRAGMA user_version;", "copy.db") == "0\n");
    BOOST_TEST(loads_equal_world());

    cairn::sqlite::Database database{path};
    database.load(world, schema);
    world.get<Health>(elf).points = 4;
    BOOST_TEST(database.save(world, schema).rows_written == 1U);
    BOOST_TEST(run_shell("PRAGMA user_version;", "copy.db") == "2\n");
}

BOOST_AUTO_TEST_CASE(vacuum_and_wal_leave_the_same_world) {
    add_edge_values();
    for (const char* script :
         {"VACUUM;", "PRAGMA journal_mode = WAL;", "PRAGMA journal_mode = DELETE;"}) {
        run_shell(script);
        BOOST_TEST(loads_equal_world(), script);
        save();
    }
    BOOST_TEST(run_shell("PRAGMA integrity_check;") == "ok\n");
}

BOOST_AUTO_TEST_CASE(every_table_round_trips_through_csv) {
    add_edge_values();
    world.create_many(12, Elf{}, Name{}, Position{},
                      Health{}); // As text, row 10 sorts before row 2.
    for (const bool is_rebuilt : {false, true}) {
        save();
        std::istringstream tables{
            execute_sql("SELECT name FROM cairn_objects WHERE role <> 'view'")};
        std::ostringstream script;
        for (std::string table; std::getline(tables, table);) {
            script << ".headers on\n.mode csv\n.once rows.csv\nSELECT * FROM " << table << ";\n"
                   << (is_rebuilt ? "DROP TABLE " : "DELETE FROM ") << table << ";\n.import --csv "
                   << (is_rebuilt ? "" : "--skip 1 ") << "rows.csv " << table << '\n';
        }
        run_shell(script.str());
        BOOST_TEST(loads_equal_world());
    }
    save();
    BOOST_TEST(execute_sql("SELECT DISTINCT typeof(points) FROM Health") == "integer");
}

BOOST_AUTO_TEST_CASE(a_table_imported_from_a_spreadsheet_loads) {
    write_file("swords.csv", "\xEF\xBB\xBF"
                             "row_order,Entity, sword_damage ,Sword_cursed,Name_text,Comment\r\n"
                             ",,1.20E+01,TRUE,Sting,new\r\n"
                             ",,,,,\r\n"
                             "1,5,\"12.00\",FALSE,Biter,\r\n"
                             ",,,,,\r\n");
    run_shell("DROP TABLE archetype_Name_Sword;\n.import --csv swords.csv archetype_Name_Sword");
    world.create(Name{"Sting"}, Sword{12, true});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_autosave_fails_after_an_edit_by_another_process) {
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    run_shell("UPDATE Health SET points = 1 WHERE entity = 4;");
    support::check_error([&] { database.save(world, schema); }, {"edited"});
    BOOST_TEST(run_shell("SELECT points FROM Health WHERE entity = 4;") == "1\n");
}

BOOST_AUTO_TEST_SUITE_END()
