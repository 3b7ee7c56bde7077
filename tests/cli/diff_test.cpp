// The text and JSON output of `cairn diff`.
#include <boost/test/unit_test.hpp>

#include <cstdint>
#include <string>
#include <utility>

#include "cli/saved_game_fixture.hpp"

struct NewHealth {
    bool cursed = false;
    std::int64_t points = 0;
};

namespace {

struct DiffFixture : SavedGameFixture {
    DiffFixture() { save_world("old.cairn"); }

    /// The diff without its summary line, which must be the same for both formats.
    [[nodiscard]] std::string diff_with_initial_save() const {
        save_world("new.cairn");
        save_world("new.db");
        const ProcessResult diff = run_cairn({"diff", "old.cairn", "new.cairn"});
        BOOST_TEST(diff.err == "");
        BOOST_TEST(diff.status == (diff.out.empty() ? 0 : 1));
        BOOST_TEST(run_cairn({"diff", "old.cairn", "new.db"}).out == diff.out);
        return diff.out.substr(0, diff.out.rfind('\n', diff.out.size() - 2) + 1);
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(diff_command, DiffFixture)

BOOST_AUTO_TEST_CASE(equal_saves_print_nothing) {
    BOOST_TEST(diff_with_initial_save() == "");
    BOOST_TEST(run_cairn({"diff", "--json", "new.db", "old.cairn"}).out ==
               "{\"changes\":[\n],\"same\":true}\n");
}

BOOST_AUTO_TEST_CASE(fields_show_old_and_new_values) {
    world.get<Position>(urist).x = 0.3F;
    world.get<Health>(bomrek).points = -1;
    world.get<Pack>(pack).home->x = -0.0F;
    world.resource<Clock>().tick = 61;
    metadata = {{"level", "halls"}, {"player", "Ada"}};
    BOOST_TEST(diff_with_initial_save() == "~ metadata level: \"mines\" -> \"halls\"\n"
                                           "+ metadata player: \"Ada\"\n"
                                           "~ resource Clock.tick: 60 -> 61\n"
                                           "~ entity 1 Position.x: 0.1 -> 0.3\n"
                                           "~ entity 2 Health.points: 7 -> -1\n"
                                           "~ entity 3 Pack.home.x: 0.0 -> \"-Zero\"\n");
}

BOOST_AUTO_TEST_CASE(containers_show_the_parts_that_changed) {
    world.get<Pack>(pack) = {
        {{"axe", 2}}, {{"gold", 6}, {"copper", 1}}, {2, 3}, {}, "king", {false, true}, bomrek};
    world.get<Banner>(pack).size = 3;
    world.get<Banner>(pack).crest->motto = "Dig deeper";
    const std::string text = diff_with_initial_save();
    BOOST_TEST(text.substr(0, text.find("~ shared")) ==
               "~ entity 3 Banner.size: 2 -> 3\n"
               "~ entity 3 Pack.items[0].count: 1 -> 2\n"
               "- entity 3 Pack.items[1]: {\"name\":\"ale\",\"count\":3}\n"
               "~ entity 3 Pack.coins[\"gold\"]: 5 -> 6\n"
               "+ entity 3 Pack.coins[\"copper\"]: 1\n"
               "- entity 3 Pack.keys[1]: 1\n"
               "+ entity 3 Pack.keys[3]: 3\n"
               "~ entity 3 Pack.home: {\"x\":0.0,\"y\":0.0} -> null\n"
               "~ entity 3 Pack.rank: {\"index\":0,\"value\":4} -> "
               "{\"index\":1,\"value\":\"king\"}\n"
               "~ entity 3 Pack.hands[1]: false -> true\n"
               "~ entity 3 Pack.owner: 1 -> 2\n");
    check_contains(text, {"motto: \"Dig deep\" -> \"Dig deeper\"\n"});
}

BOOST_AUTO_TEST_CASE(entities_components_and_links_are_added_and_removed) {
    world.destroy(bomrek);
    const cairn::Entity created = world.create(Health{5});
    BOOST_TEST_REQUIRE((created.index() == 2 || created.index() == 4));
    world.remove<Dwarf>(urist);
    world.set(pack, Health{1});
    world.link<Likes>(pack, urist);
    const std::string removed_values =
        R"({"Dwarf":{},"Health":{"points":7},"Position":{"x":3.0,"y":4.0}})";
    check_contains(diff_with_initial_save(),
                   {"- entity 1 Dwarf: {}\n", "- entity 2: " + removed_values + "\n",
                    "+ entity " + std::to_string(created.id()) + ": {\"Health\":{\"points\":5}}\n",
                    "+ entity 3 Health: {\"points\":1}\n",
                    "- entity 1 link Likes: 2\n+ entity 3 link Likes: 1\n"});
    check_contains(run_cairn({"diff", "old.cairn", "new.db"}).out,
                   {"1 entity added, 1 removed, 4 other changes\n"});
}

BOOST_AUTO_TEST_CASE(saves_of_two_versions_are_compared_by_name) {
    cairn::Schema patched;
    patched.add<NewHealth>("Health").version(2);
    patched.game_version(4).keep_unknown();
    cairn::snapshot::load(world, patched, directory / "old.cairn");
    world.get<NewHealth>(bomrek).points = 8;
    schema = std::move(patched);
    BOOST_TEST(diff_with_initial_save() == "~ game_version: 3 -> 4\n"
                                           "~ type Health: \"{points: int32}, version 2\" -> "
                                           "\"{cursed: bool, points: int64}, version 2\"\n"
                                           "+ entity 1 Health.cursed: false\n"
                                           "~ entity 2 Health.points: 7 -> 8\n"
                                           "+ entity 2 Health.cursed: false\n");
}

BOOST_AUTO_TEST_CASE(entity_order_is_a_difference) {
    world.remove<Dwarf>(urist);
    world.set(urist, Dwarf{});
    check_contains(diff_with_initial_save(), {"every value is equal", "order of entities"});
}

BOOST_AUTO_TEST_CASE(link_order_is_a_difference) {
    world.unlink<Likes>(urist, bomrek);
    world.link<Likes>(urist, bomrek);
    check_contains(diff_with_initial_save(), {"order of links"});
}

BOOST_AUTO_TEST_CASE(the_free_ids_are_a_difference) {
    world.destroy(world.create(Position{}));
    check_contains(diff_with_initial_save(), {"ids that new entities will get"});
}

BOOST_AUTO_TEST_CASE(json_has_one_object_for_each_change) {
    world.get<Pack>(pack).items[1].name = "\"mead\"";
    world.remove<Health>(bomrek);
    save_world("new.db");
    const ProcessResult diff = run_cairn({"diff", "--json", "old.cairn", "new.db"});
    BOOST_TEST(diff.status == 1);
    BOOST_TEST(diff.out == R"({"changes":[
{"change":"removed","what":"component","entity":2,"name":"Health","old":{"points":7}},
{"change":"changed","what":"component","entity":3,"name":"Pack","field":"items[1].name","old":"ale","new":"\"mead\""}
],"same":false}
)");
}

BOOST_AUTO_TEST_SUITE_END()
