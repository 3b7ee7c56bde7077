// `cairn export` and `cairn import`: the values that CSV or a spreadsheet could alter.
#include <boost/algorithm/string/replace.hpp>
#include <boost/test/unit_test.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/shell_fixture.hpp"

import cairn.snapshot;
import cairn.sqlite;

namespace {

enum class Task : std::uint8_t { idle, mining, fishing, hauling };
enum class Colors : std::uint8_t { red = 1, green = 2, blue = 4 };

struct Sample {
    std::string text = {};
    std::optional<std::string> label = {};
    double real = 0;
    std::optional<float> weight = {};
    std::int64_t integer = 0;
    std::uint64_t seed = 0;
    cairn::Entity owner = {};
    std::vector<std::string> list = {};
    Task task = Task::idle;
    Colors colors = Colors::red;
    bool flag = false;
};

struct Grid {
    std::string name = {};
    std::array<double, 2> cells = {};
};

using Limits = std::numeric_limits<double>;

struct ValuesFixture : ShellFixture {
    ValuesFixture() { schema.add<Sample>("Sample"); }

    void save_database() const { cairn::sqlite::save(world, schema, directory / "world.db"); }

    std::string export_csv(const std::string& option = "-f") const {
        BOOST_TEST(
            run_cairn({"export", "--force", option, "world.db", "archetype_Sample", "out.csv"})
                .err == "");
        return read_file("out.csv");
    }

    ProcessResult import_csv(const std::string& text, const std::string& table = "Sample") const {
        write_file("in.csv", text);
        return run_cairn({"import", "world.db", table, "in.csv"});
    }

    void check_loads_as_world() const {
        cairn::World loaded;
        cairn::sqlite::load(loaded, schema, directory / "world.db");
        BOOST_CHECK(cairn::snapshot::hash(loaded, schema) == cairn::snapshot::hash(world, schema));
    }

    void add_edge_cases() {
        for (const std::string& text : std::vector<std::string>{
                 "", " ", "'", "''a", "=1+1", "007", "x'00'", "NULL", "a,\"b\";c", "\"",
                 "a\nb\r\nc\r", "\\n", "a ", "⛏", "\xEF\xBB\xBF", "\xFF", std::string{"a\0b", 3}}) {
            world.create(Sample{.text = text, .label = text, .list = {text}});
        }
        for (const double real :
             {0.1 + 0.2, 1.234, 1e22, -0.0, Limits::max(), Limits::denorm_min(), Limits::infinity(),
              -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN(),
              std::bit_cast<double>(0x7FF8'0000'0000'0123ULL)}) {
            const float weight = real == Limits::max() ? 1.0F / 3 : static_cast<float>(real);
            world.create(Sample{.real = real, .weight = weight});
        }
        world.create(Sample{.integer = INT64_MIN,
                            .seed = UINT64_MAX,
                            .owner = cairn::Entity::from_id(1),
                            .task = Task::fishing,
                            .colors = Colors{5},
                            .flag = true});
        world.create(Sample{.integer = 1'000'000'000'000'000'000,
                            .seed = 1ULL << 63U,
                            .owner = cairn::Entity::from_id(UINT64_MAX)});
    }

    cairn::Schema schema;
    cairn::World world;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(csv_values, ValuesFixture)

BOOST_AUTO_TEST_CASE(an_unedited_export_imports_without_a_write) {
    add_edge_cases();
    save_database();
    const std::string before = read_file("world.db");
    const std::string text = export_csv();
    for (const std::string& form :
         {text, export_csv("--decimal-comma"), boost::replace_all_copy(text, "\r\n", "\n")}) {
        check_contains(import_csv(form, "archetype_Sample").out, {"0 rows changed, 0 added"});
        BOOST_CHECK(read_file("world.db") == before);
    }
}

BOOST_AUTO_TEST_CASE(an_export_restores_every_bit_after_the_values_changed) {
    add_edge_cases();
    cairn::World changed;
    changed.create_many(world.size(),
                        Sample{"a", "b", 5, 6, 7, 8, {}, {"c"}, Task::mining, Colors::blue});
    for (const std::string option : {"-f", "--decimal-comma"}) {
        save_database();
        const std::string text = export_csv(option);
        cairn::sqlite::save(changed, schema, directory / "world.db");
        BOOST_TEST(import_csv(text, "archetype_Sample").err == "");
        check_loads_as_world();
    }
}

BOOST_AUTO_TEST_CASE(an_edit_leaves_the_other_cells_of_its_row_exact) {
    add_edge_cases();
    save_database();
    world.query<Sample>().each([](Sample& sample) { sample.flag = true; });
    const std::string text =
        boost::replace_all_copy(export_csv(), ",0,archetype_Sample", ",TRUE,archetype_Sample");
    BOOST_TEST(import_csv(text, "archetype_Sample").err == "");
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(special_reals_are_shown_and_can_be_replaced) {
    schema.add<Grid>("Grid");
    const cairn::Entity entity = world.create(Sample{.real = -0.0, .weight = std::nanf("")});
    world.set_resource(Grid{"map", {{1, -Limits::infinity()}}});
    save_database();
    check_contains(export_csv(), {",'-0,'nan,"});
    BOOST_TEST(run_cairn({"export", "world.db", "resource_Grid", "grid.csv"}).err == "");
    check_contains(read_file("grid.csv"), {"1,map,1,'-inf,"});

    world.get<Sample>(entity) = {};
    world.resource<Grid>().cells = {-0.0, 2};
    BOOST_TEST(import_csv("entity,real,weight\n1,0,").err == "");
    BOOST_TEST(import_csv("cells_0,cells_1\n-0,2", "resource_Grid").err == "");
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(an_import_repairs_a_save_that_does_not_load) {
    world.create(Sample{.real = 2});
    save_database();
    run_sql("world.db", "UPDATE Sample SET real = 'two'");
    BOOST_TEST(
        import_csv(boost::replace_first_copy(export_csv(), "two", "2"), "archetype_Sample").err ==
        "");
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(text_that_a_spreadsheet_would_convert_has_a_prefix) {
    const std::vector<std::string> texts{"=1+1", "+1",  "-2",   "@SUM(A1)",   "＝1",    " =1",
                                         "007",  "1e5", "1/2",  "2024-01-02", "MARCH1", "Jan 5",
                                         "true", "$5",  "#N/A", "'a"};
    for (const std::string& text : texts) {
        world.create(Sample{.text = text});
    }
    world.create(
        Sample{.text = "Urist", .label = "a;=1", .integer = 100'000'000'000, .task = Task::mining});
    world.create(Sample{.text = "\t=1"});
    save_database();
    const std::string exported = export_csv();
    for (const std::string& text : texts) {
        check_contains(exported, {",'" + text + ','});
    }
    check_contains(exported,
                   {",Urist,\"'a;=1\",0,,'100000000000,0,,[],mining,red,0,", ",\"'\t=1\","});

    // Some spreadsheets consume the prefix.
    check_contains(import_csv(boost::replace_all_copy(exported, ",'", ","), "archetype_Sample").out,
                   {"0 rows changed"});
}

BOOST_AUTO_TEST_CASE(a_rounded_integer_is_rejected) {
    const cairn::Entity entity = world.create(
        Sample{.integer = 1'234'567'890'123'456'789, .seed = 1'234'567'890'123'456'789});
    save_database();
    for (const std::string column : {"integer", "seed", "owner"}) {
        for (const std::string field :
             {"1.23457E+18", "\"1,23457E+18\"", "1.23456789012346E+018", "1234567890123450000",
              "1.2345678901234568e+18", "1234567890123456768.0", "1.28849E+12"}) {
            check_failed(import_csv("entity," + column + "\n1," + field), 1,
                         {"line 2, column \"" + column + '"', "rounded"});
        }
    }
    check_failed(import_csv("entity,integer\n1,1234567890123456768"), 1, {"rounded"});
    check_failed(import_csv("entity,integer\n1,9223372036854775808"), 1, {"2^63"});
    check_failed(import_csv("entity,owner\n1,1288490000000"), 1, {"line 2, column \"owner\""});
    check_failed(import_csv("entity,seed\n1,-1"), 1, {"from 0 to"});
    check_loads_as_world();

    world.get<Sample>(entity).integer = 1'234'567'890'123'450'000;
    world.get<Sample>(entity).seed = UINT64_MAX;
    BOOST_TEST(import_csv("entity,integer,seed\n1,'1234567890123450000,18446744073709551615").err ==
               "");
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(a_rounded_real_keeps_its_exact_value) {
    const cairn::Entity entity = world.create(Sample{.real = 1.0 / 3, .weight = 1.234567e-7F});
    save_database();
    check_contains(export_csv(), {",0.3333333333333333,'1.234567e-07,"});
    for (const std::string fields : {"0.333333333333333,1.234567E-07", "0.333333333,1.23457E-07"}) {
        check_contains(import_csv("entity,real,weight\n1," + fields).out, {"0 rows changed"});
    }
    for (const auto& [field, value] : {std::pair{"'0.333333333", 0.333333333}, {"0.333", 0.333}}) {
        world.get<Sample>(entity).real = value;
        BOOST_TEST(import_csv(std::string{"entity,real\n1,"} + field).err == "");
        check_loads_as_world();
    }
}

BOOST_AUTO_TEST_CASE(spaces_are_text_unless_the_header_is_padded_too) {
    const cairn::Entity entity = world.create(Sample{});
    save_database();
    world.get<Sample>(entity) = {.text = "a", .label = " b", .real = -2};
    BOOST_TEST(import_csv("entity, text, label, real\n1, a, \" b\", −2").err == "");
    check_loads_as_world();
    world.get<Sample>(entity).text = " a ";
    BOOST_TEST(import_csv("entity,text\n1, a ").err == "");
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(damaged_text_is_rejected) {
    world.create(Sample{.text = "Pick ⛏", .label = std::string(40'000, 'a')});
    save_database();
    check_failed(import_csv("entity,text\n1,Pick ?"), 1, {"line 2, column \"text\"", "UTF-8"});
    check_failed(import_csv("entity,label\n1," + std::string(32'767, 'a')), 1, {"truncated"});
    check_failed(import_csv("entity,text,list\n1,\"a\nb\",[]\n2,,[]"), 1, {"line 4"});
    check_failed(import_csv("entity,list\n1,[1"), 1, {"line 2, column \"list\""});
    check_failed(import_csv("entity,text\n1,x'0'"), 1, {"line 2, column \"text\"", "hexadecimal"});
    check_loads_as_world();
}

BOOST_AUTO_TEST_CASE(an_enum_takes_names_and_numbers) {
    world.create(Sample{});
    world.create(Sample{});
    save_database();
    BOOST_TEST(import_csv("entity,task,colors\n1,fishing,red | blue\n2,1,green").err == "");
    BOOST_TEST(run_sql("world.db", "SELECT task, colors FROM Sample") == "2|5\n1|2\n");
    for (const std::string field : {"sleeping", "mining|fishing"}) {
        check_failed(import_csv("entity,task\n1," + field), 1,
                     {"line 2, column \"task\"", "idle, mining, fishing"});
    }
}

BOOST_AUTO_TEST_SUITE_END()
