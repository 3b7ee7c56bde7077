// `cairn export` and `cairn import`: the forms of a file, its rows, and the database around them.
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "support/errors.hpp"

#include "cli/saved_game_fixture.hpp"

namespace {

using Strings = std::vector<std::string>;

const std::string dwarf_table = "archetype_Dwarf_Health_Position";
const std::string header = "row_order,entity,Health_points,Position_x,Position_y\n";

/// Entities 1 and 2 are in the table `dwarf_table`, and entity 3 is a child of entity 1.
struct CsvFixture : ShellFixture {
    CsvFixture() {
        schema.add<Dwarf>("Dwarf");
        schema.add<Health>("Health");
        schema.add<Position>("Position");
        schema.add<Likes>("Likes");
        schema.add<Clock>("Clock");
        reset_world();
        cairn::sqlite::save(expected, schema, path);
        original_bytes = read_file("world.db");
    }

    void reset_world() {
        expected = cairn::World{};
        first = expected.create(Dwarf{}, Position{0.1F, 2}, Health{});
        second = expected.create(Dwarf{}, Position{3, 4}, Health{7});
        child = expected.create(Position{5, 6}, Health{1});
        expected.link<cairn::ChildOf>(child, first);
        expected.link<Likes>(first, second);
        expected.set_resource(Clock{60});
    }

    ProcessResult import_csv(const std::string& text, const std::string& table = dwarf_table,
                             const Strings& options = {}) const {
        write_file("in.csv", text);
        Strings arguments{"import", "world.db", table, "in.csv"};
        arguments.append_range(options);
        return run_cairn(arguments);
    }

    std::string export_csv(const std::string& table) const {
        BOOST_TEST(run_cairn({"export", "-f", "world.db", table, "out.csv"}).err == "");
        return read_file("out.csv");
    }

    /// Checks that the import succeeded, and that the database loads as `expected`.
    void check_imported(const ProcessResult& result) const {
        BOOST_TEST(result.err == "");
        BOOST_TEST(result.status == 0);
        cairn::World loaded;
        cairn::sqlite::load(loaded, schema, path);
        BOOST_CHECK(cairn::snapshot::hash(loaded, schema) ==
                    cairn::snapshot::hash(expected, schema));
    }

    void check_rejected(const std::string& text, const Strings& fragments,
                        const std::string& table = dwarf_table) const {
        BOOST_TEST_INFO_SCOPE(text);
        const std::string before = read_file("world.db");
        check_failed(import_csv(text, table), 1, fragments);
        BOOST_CHECK(read_file("world.db") == before);
        BOOST_TEST(!std::filesystem::exists(directory / "world.db-journal"));
    }

    std::filesystem::path path = directory / "world.db";
    std::string original_bytes;
    cairn::Schema schema;
    cairn::World expected;
    cairn::Entity first;
    cairn::Entity second;
    cairn::Entity child;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(csv, CsvFixture)

BOOST_AUTO_TEST_CASE(the_documented_commands_work) {
    std::istringstream manual{read_file(SPREADSHEETS_MANUAL)};
    int import_count = 0;
    for (std::string line; std::getline(manual, line);) {
        if (!line.starts_with("cairn ")) {
            continue;
        }
        BOOST_TEST_INFO_SCOPE(line);
        Strings arguments;
        boost::split(arguments, line.substr(6), boost::is_any_of(" "));
        if (arguments[0] == "import") {
            // The first import changes 7 to 8; the others find 8 in a new export.
            write_file(arguments.back(),
                       boost::replace_first_copy(read_file(arguments.back()), ",7,", ",8,"));
            expected.get<Health>(second).points = 8;
            ++import_count;
        }
        check_imported(run_cairn(arguments));
    }
    BOOST_TEST(import_count == 4);
}

BOOST_AUTO_TEST_CASE(an_export_has_one_record_for_each_row) {
    BOOST_TEST(export_csv("ARCHETYPE_dwarf_health_position") ==
               "\xEF\xBB\xBFrow_order,entity,Health_points,Position_x,Position_y,cairn_source\r\n"
               "1,1,100,0.1,2," +
                   dwarf_table + "\r\n2,2,7,3,4," + dwarf_table + "\r\n");
    BOOST_TEST(export_csv("Health") == "\xEF\xBB\xBF"
                                       "entity,points,cairn_source\r\n"
                                       "1,100,Health\r\n2,7,Health\r\n3,1,Health\r\n");
    BOOST_TEST(run_cairn({"export", "--decimal-comma", "world.db", "Position", "de.csv"}).status ==
               0);
    check_contains(read_file("de.csv"), {"\r\n1;\"0,1\";2;Position\r\n"});
}

BOOST_AUTO_TEST_CASE(an_export_never_replaces_a_save) {
    write_file("old.csv", "edits");
    check_failed(run_cairn({"export", "world.db", dwarf_table, "old.csv"}), 1, {"--force"});
    check_failed(run_cairn({"export", "-f", "world.db", dwarf_table, "world.db"}), 1, {"database"});
    check_failed(run_cairn({"export", "-f", "world.db", "Elf", "old.csv"}), 1,
                 {"Elf", dwarf_table});
    check_failed(run_cairn({"export", "world.db", dwarf_table, "absent/a.csv"}), 1,
                 {"absent/a.csv"});
    cairn::snapshot::save(expected, schema, directory / "world.cairn");
    check_failed(run_cairn({"export", "world.cairn", dwarf_table, "new.csv"}), 1, {"snapshot"});
    check_failed(run_cairn({"import", "world.db", dwarf_table, "absent.csv"}), 1, {"absent.csv"});
    check_failed(run_cairn({"import", "absent.db", dwarf_table, "old.csv"}), 1, {"absent.db"});
    BOOST_TEST(read_file("old.csv") == "edits");
    BOOST_CHECK(read_file("world.db") == original_bytes);
}

BOOST_AUTO_TEST_CASE(every_accepted_form_produces_the_same_world) {
    expected.get<Health>(second).points = 8;
    expected.get<Position>(second).x = 3.5F;
    const std::string rows = "1,1,100,0.1,2\n2,2,8,3.5,4\n";
    const std::string plain = header + rows;
    const std::string semicolons = boost::replace_all_copy(plain, ",", ";");
    for (const std::string& text : Strings{
             plain,
             plain.substr(0, plain.size() - 1),
             "\xEF\xBB\xBF" + plain,
             boost::replace_all_copy(plain, "\n", "\r\n"),
             boost::replace_all_copy(plain, "\n", "\r"),
             boost::replace_all_copy(plain, ",", "\t"),
             boost::replace_all_copy(plain, ",", ", "),
             boost::replace_all_copy(plain, "\n", ",,\n"),
             semicolons,
             "entity,Health_points,# Remarks,Position_x\n1,100,,0.1\n2,8,buffed,3.5\n",
             "sep=;\n" + boost::replace_all_copy(semicolons, ".", ","),
             header + "1,1,100,\"0,1\",2\n2,2,8,\"3,5\",4\n",
             "\n,,,,\n" + header + "\n,,,,\n" + rows + " \n,,,,\n\n",
             "Dwarves,,,,\n\"Entity list, 2 rows\"\n\n" + plain,
             "ROW_ORDER,Entity, health_points ,POSITION_X,position_y\n" + rows,
             "Position_y,Position_x,entity,Health_points\n2,0.1,1,100\n4,3.5,2,8\n",
             "entity,Position_x,Health_points\n2,3.5,8\n1,0.1,100\n",
             header + "\"1\",\"1\",\"100\",\"0.1\",\"2\"\n2.0,2.0,8.00E+00,+35e-1,'4\n",
         }) {
        BOOST_TEST_INFO_SCOPE(text);
        write_file("world.db", original_bytes);
        const ProcessResult result = import_csv(text);
        check_imported(result);
        check_contains(result.out, {"1 row changed, 0 added, 0 deleted"});
    }
}

BOOST_AUTO_TEST_CASE(an_invalid_file_changes_nothing) {
    const std::string start = header + "1,1,55,0.1,2\n"; // A valid change precedes each error.
    for (const auto& [text, fragments] : std::vector<std::pair<std::string, Strings>>{
             {"", {"line 1", "header"}},
             {"1,1,100,0.1,2\n", {"line 1", "header", "Health_points"}},
             {"entity,Health_point\n1,5\n2,5\n", {"line 1, column \"Health_point\"", "no such"}},
             {"Title\nentity,Position_x,position_X\n", {"line 2, column \"position_X\"", "twice"}},
             {"row_order,Health_points\n1,5\n2,5\n", {"line 1, column \"entity\"", "lacks"}},
             {"entity,\n1,\n2,note\n", {"line 3, column \"2\"", "without a name"}},
             {"2,2,7,3,4\n" + start, {"line 1", "above the header"}},
             {start + "2,2,7,3\n", {"line 3", "field count is 4"}},
             {start + "2,2,7,3,5,4\n", {"line 3", "field count is 6"}},
             {start + "2,2,7,\"3,4\n", {"line 3, column \"Position_x\"", "unmatched quote"}},
             {start + "2,2,7,3,4\xE9\n", {"line 3", "UTF-8"}},
             {std::string{"\xFF\xFE"
                          "e\0n\0",
                          6},
              {"line 1", "UTF-8"}},
             {start + "\r\n\r\n2,2,,3,4\n", {"line 5, column \"Health_points\"", "empty"}},
             {start + "2,2,7.5,3,4\n", {"line 3, column \"Health_points\"", "not an integer"}},
             {start + "2,2,\"1,000\",3,4\n", {"line 3, column \"Health_points\"", "ambiguous"}},
             {start + "2,2,7,\"1,234\",4\n", {"line 3, column \"Position_x\"", "ambiguous"}},
             {"entity;Position_x\n1;0,5\n2;1.234\n",
              {"line 3, column \"Position_x\"", "ambiguous"}},
             {start + "2,2,7,\"1,234.5\",4\n", {"line 3, column \"Position_x\"", "not a number"}},
             {start + "2,2,7,#REF!,4\n", {"line 3, column \"Position_x\"", "#REF!"}},
             {start + "2,2,3000000000,3,4\n", {"line 3, column \"Health_points\"", "int32"}},
             {start + "2,2,7,3,4\n,,1,1e39,4\n", {"line 4, column \"Position_x\"", "float32"}},
             {start + ",1,7,3,4\n", {"line 3, column \"entity\"", "line 2 has the same entity"}},
             {start + "2,3,7,3,4\n", {"line 3, column \"entity\"", "has no entity 3"}},
             {start + "2,1.28849E+12,7,3,4\n", {"line 3, column \"entity\"", "rounded"}},
             {start + "9,2,7,3,4\n", {"line 3, column \"row_order\"", "reorder"}},
             {start + "2,2,7,3,4\nTotal,,62,,\n", {"line 4, column \"row_order\"", "Total"}},
             {start, {"lacks 1 row", "entity 2", "--missing-rows=delete"}},
             {header, {"lacks 2 rows"}},
         }) {
        check_rejected(text, fragments);
    }
}

BOOST_AUTO_TEST_CASE(a_file_from_another_table_is_rejected) {
    const Strings fragments{"line 2, column \"cairn_source\"", "was exported from"};
    check_rejected(export_csv("archetype_Health_Position"), fragments);
    check_rejected(export_csv("resource_Clock"), fragments);
    check_rejected(export_csv("relation_Likes"), fragments, "relation_ChildOf");
}

BOOST_AUTO_TEST_CASE(new_rows_need_no_row_order_or_entity) {
    expected.create(Dwarf{}, Position{9, 0}, Health{});
    const cairn::Entity copy = expected.create(Dwarf{}, Position{3, 4}, Health{7});
    const ProcessResult result = import_csv(header + ",,,9,\n1,1,100,0.1,2\n2,,7,3,4\n2,2,7,3,4\n");
    check_imported(result);
    check_contains(result.out, {"0 rows changed, 2 added"});

    // Until the game saves, they have no ids, and can still be edited.
    expected.get<Health>(copy).points = 6;
    check_imported(
        import_csv(boost::replace_first_copy(export_csv(dwarf_table), "4,,7,", "4,,6,")));
    check_imported(import_csv(export_csv("Health"), "Health"));
}

BOOST_AUTO_TEST_CASE(a_negative_id_names_a_new_entity_in_another_table) {
    const cairn::Entity added = expected.create(Dwarf{}, Position{}, Health{5});
    check_imported(
        import_csv("entity,Health_points\n-1,5\n", dwarf_table, {"--missing-rows=keep"}));
    expected.link<Likes>(added, first);
    check_imported(import_csv("source,target\n1,2\n-1,1\n", "relation_Likes"));
    check_rejected("source,target\n1,2\n-1,1\n2,-2\n", {"line 4, column \"target\"", "-2"},
                   "relation_Likes");
}

BOOST_AUTO_TEST_CASE(missing_rows_are_kept_or_deleted_on_request) {
    check_imported(import_csv("entity\n2\n", dwarf_table, {"--missing-rows=keep"}));
    const ProcessResult result = import_csv("entity\n2\n", dwarf_table, {"--missing-rows=delete"});
    check_contains(result.out, {"1 deleted"});
    cairn::World loaded;
    cairn::sqlite::load(loaded, schema, path);
    BOOST_TEST(loaded.size() == 1U);
    BOOST_TEST(loaded.get<Health>(second).points == 7);
}

BOOST_AUTO_TEST_CASE(resources_links_and_views_are_imported) {
    expected.resource<Clock>().tick = 61;
    check_imported(import_csv("tick\n61\n", "resource_Clock"));
    check_rejected("tick\n1\n2\n", {"line 3", "one row"}, "resource_Clock");

    expected.link<cairn::ChildOf>(child, second);
    check_imported(import_csv("row_order,source,target\n1,3,2\n", "relation_ChildOf"));
    for (const auto& [row, fragments] : std::vector<std::pair<std::string, Strings>>{
             {"3,2", {"line 3", "same link"}},
             {"1,", {"line 3, column \"target\"", "empty"}},
             {"1,99", {"line 3, column \"target\"", "99"}},
             {"1,4294967298", {"line 3, column \"target\"", "4294967298"}},
             {"3,1", {"line 3", "second parent"}},
             {"2,3", {"line 3", "cycle"}},
         }) {
        check_rejected("source,target\n3,2\n" + row, fragments, "relation_ChildOf");
    }

    expected.get<Health>(first).points = 2;
    expected.get<Health>(child).points = 3;
    check_imported(import_csv("entity,points\n3,3\n1,2\n", "Health", {"--missing-rows=delete"}));
    check_rejected("entity,points\n,3\n", {"line 2, column \"entity\"", "archetype"}, "Health");
    check_rejected("entity,x\n1,1\n3,1e39\n", {"line 3, column \"x\"", "float32"}, "Position");
}

BOOST_AUTO_TEST_CASE(an_invalid_link_of_a_reused_id_is_reported_at_its_line) {
    expected.destroy(second);
    const cairn::Entity reused = expected.create(Position{}, Health{});
    BOOST_TEST_REQUIRE(reused.generation() > 0U);
    cairn::sqlite::save(expected, schema, path);
    check_rejected("source,target\n3,1\n3," + std::to_string(reused.id()),
                   {"line 3, column \"target\"", "second parent"}, "relation_ChildOf");
}

BOOST_AUTO_TEST_CASE(user_objects_and_columns_survive) {
    run_sql("world.db", "ALTER TABLE " + dwarf_table +
                            " ADD note TEXT CHECK (note <> 'bad');"
                            "ALTER TABLE " +
                            dwarf_table +
                            " ADD rank DEFAULT 5;"
                            "ALTER TABLE " +
                            dwarf_table +
                            " ADD twice AS (Health_points * 2);"
                            "UPDATE " +
                            dwarf_table +
                            " SET note = 'old', rank = iif(entity = 1, '007', 0.5);"
                            "CREATE INDEX by_note ON " +
                            dwarf_table +
                            " (note);"
                            "CREATE TABLE notes AS SELECT 'kept' AS text;");
    const std::string select = "SELECT note, quote(rank), twice FROM " + dwarf_table;
    const std::string definitions = run_sql("world.db", "SELECT sql FROM sqlite_schema");
    check_contains(import_csv(export_csv(dwarf_table)).out, {"0 rows changed"});
    BOOST_TEST(import_csv("entity,Health_points\n1,1\n2,2\n,3\n").err == "");
    BOOST_TEST(run_sql("world.db", select) == "old|'007'|2\nold|0.5|4\n|5|6\n");
    BOOST_TEST(
        import_csv("entity,note,rank\n1,12,12\n2,,'08\n", dwarf_table, {"--missing-rows=keep"})
            .err == "");
    BOOST_TEST(run_sql("world.db", select) == "12|12|2\n|'08'|4\n|5|6\n");
    check_rejected("row_order,entity,note\n1,1,new\n2,2,bad\n3,,\n", {"line 3", "CHECK", "note"});
    BOOST_TEST(run_sql("world.db", "SELECT sql FROM sqlite_schema") == definitions);
    BOOST_TEST(run_sql("world.db", "SELECT text FROM notes") == "kept\n");
}

BOOST_AUTO_TEST_CASE(a_failing_user_trigger_is_not_reported_as_corruption) {
    // SQLite finds the first error when it prepares the statement, and the second when it runs it.
    for (const auto& [body, cause] :
         {std::pair{"DELETE FROM missing_table", "no such table: main.missing_table"},
          std::pair{"SELECT json('{' || new.Health_points)", "malformed JSON"}}) {
        run_sql("world.db", "DROP TRIGGER IF EXISTS audit; CREATE TRIGGER audit AFTER UPDATE ON " +
                                dwarf_table + " BEGIN " + body + "; END");
        check_rejected("entity,points\n2,8\n", {std::string{"\"in.csv\": "} + cause}, "Health");
    }
}

BOOST_AUTO_TEST_CASE(an_import_is_an_edit_for_a_running_game) {
    for (const std::string journal_mode : {"DELETE", "WAL"}) {
        BOOST_TEST_INFO_SCOPE(journal_mode);
        reset_world();
        run_sql("world.db", "PRAGMA journal_mode = " + journal_mode);
        cairn::sqlite::Database database{path};
        database.save(expected, schema, {.overwrite = true});
        check_imported(import_csv(export_csv(dwarf_table)));
        BOOST_TEST(database.save(expected, schema).rows_written == 0U);

        check_rejected("entity,points\n2,3000000000\n", {"int32"}, "Health");
        BOOST_TEST(import_csv("entity,points\n2,8\n", "Health").err == "");
        support::check_error([&] { database.save(expected, schema); }, {"edited"});
        database.load(expected, schema);
        BOOST_TEST(expected.get<Health>(second).points == 8);
    }
}

BOOST_AUTO_TEST_SUITE_END()
