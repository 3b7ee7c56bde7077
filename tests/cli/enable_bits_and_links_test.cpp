// Enable bits, link values and relation traits in each verb of the `cairn` command.
#include <boost/test/unit_test.hpp>

#include <cstdint>
#include <limits>
#include <string>

#include "cli/saved_game_fixture.hpp"

struct Carries {
    std::int32_t count = 1;
    float weight = 0;
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true};
};

namespace {

struct LinkedGameFixture : SavedGameFixture {
    LinkedGameFixture() {
        schema.add<Carries>("Carries");
        world.link(urist, pack, Carries{3, -std::numeric_limits<float>::infinity()});
        world.set_enabled<Health>(bomrek, false);
        save_world("old.cairn");
        save_world("world.db");
    }

    /// Imports `text` into `table` of the database, and retains the rows that it lacks.
    [[nodiscard]] ProcessResult import_text(const std::string& table,
                                            const std::string& text) const {
        write_file("rows.csv", text);
        return run_cairn({"import", "--missing-rows=keep", "world.db", table, "rows.csv"});
    }

    [[nodiscard]] std::string export_text(const std::string& table) const {
        BOOST_TEST(run_cairn({"export", "--force", "world.db", table, "rows.csv"}).status == 0);
        return read_file("rows.csv");
    }

    [[nodiscard]] std::string get_diff() const {
        return run_cairn({"diff", "old.cairn", "world.db"}).out;
    }

    const std::string dwarf_table = "archetype_Miner";
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(enable_bits_and_links, LinkedGameFixture)

BOOST_AUTO_TEST_CASE(info_shows_disabled_counts_fields_and_traits) {
    check_contains(run_cairn({"info", "old.cairn"}).out,
                   {"(1 disabled)", "count: int32, weight: float32 (exclusive)"});
    check_contains(run_cairn({"info", "--json", "world.db"}).out,
                   {R"("disabled":1)", R"("bytes":24,"traits":["exclusive"])"});
}

BOOST_AUTO_TEST_CASE(a_conversion_and_its_inverse_give_the_same_bytes) {
    BOOST_TEST(run_cairn({"convert", "old.cairn", "copy.db"}).status == 0);
    BOOST_TEST(run_cairn({"convert", "copy.db", "copy.cairn"}).status == 0);
    BOOST_CHECK(read_file("copy.cairn") == read_file("old.cairn"));
}

BOOST_AUTO_TEST_CASE(verify_checks_the_stored_traits) {
    BOOST_TEST(run_cairn({"verify", "world.db"}).status == 0);
    run_sql("world.db", "INSERT INTO relation_Carries (source, target) VALUES (1, 2)");
    check_failed(run_cairn({"verify", "world.db"}), 1,
                 {"Carries", "from entity 1 to entity 2", "exclusive"});
}

BOOST_AUTO_TEST_CASE(diff_shows_bits_and_link_values) {
    world.set_enabled<Health>(bomrek, true);
    world.set_enabled<Dwarf>(urist, false);
    world.get_link<Carries>(urist, pack).count = 4;
    world.link(bomrek, pack, Carries{});
    save_world("world.db");
    BOOST_TEST(get_diff() == "~ entity 1 Dwarf enabled: true -> false\n"
                             "~ entity 2 Health enabled: false -> true\n"
                             "~ entity 1 link Carries(3).count: 3 -> 4\n"
                             "+ entity 2 link Carries: 3\n"
                             "+ entity 2 link Carries(3): {\"count\":1,\"weight\":0.0}\n"
                             "0 entities added, 0 removed, 5 other changes\n");
    check_contains(
        run_cairn({"diff", "--json", "old.cairn", "world.db"}).out,
        {R"("what":"enabled","entity":1,"name":"Dwarf","old":true,"new":false})",
         R"("what":"link_value","entity":1,"name":"Carries","target":3,"field":"count")"});
}

BOOST_AUTO_TEST_CASE(diff_shows_a_change_of_sibling_order) {
    world.link<cairn::ChildOf>(bomrek, urist);
    save_world("old.cairn");
    world.set_child_index(bomrek, 0);
    save_world("world.db");
    check_contains(get_diff(), {"~ entity 1 children: [3,2] -> [2,3]\n", "1 other change"});
}

BOOST_AUTO_TEST_CASE(an_export_has_an_enable_column_only_if_a_row_is_disabled) {
    check_contains(export_text("Health"), {"entity,points,enabled,cairn_source", "2,7,0,Health"});
    check_contains(export_text("Dwarf"), {"entity,cairn_source"});
    const std::string text = export_text(dwarf_table);
    check_contains(text, {"Position_y,Health_enabled,cairn_source"});
    check_contains(import_text(dwarf_table, text).out, {"0 rows changed"});
}

BOOST_AUTO_TEST_CASE(an_import_changes_any_bit) {
    check_contains(import_text("Dwarf", "entity,enabled\n1,FALSE\n2,1\n").out, {"1 row changed"});
    check_contains(import_text(dwarf_table, "entity,Health_enabled\n2,1\n,0\n,\n,1\n").out,
                   {"1 row changed, 2 added"});
    cairn::sqlite::load(world, schema, directory / "world.db");
    BOOST_TEST((!world.is_enabled<Dwarf>(urist) && world.is_enabled<Health>(bomrek)));
    BOOST_TEST(world.query<Health>().count() + 1 ==
               world.query<Health>().include_disabled().count());
    check_failed(import_text("Dwarf", "entity,enabled\n1,2\n"), 1,
                 {"line 2, column \"enabled\"", "0 or 1"});
}

BOOST_AUTO_TEST_CASE(link_values_are_exported_and_imported) {
    const std::string text = export_text("relation_Carries");
    check_contains(text, {"source,target,count,weight", "1,3,3,'-inf"});
    check_contains(import_text("relation_Carries", text).out, {"0 rows changed"});
    BOOST_TEST(import_text("relation_Carries", "source,target,count\n1,3,8\n2,3,\n").status == 0);
    check_contains(get_diff(), {"Carries(3).count: 3 -> 8\n", "+ entity 2 link Carries: 3\n"});
    check_failed(import_text("relation_Carries", "source,target\n1,2\n"), 1,
                 {"line 2", "exclusive"});
}

BOOST_AUTO_TEST_SUITE_END()
