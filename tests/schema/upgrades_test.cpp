// Upgrades of one type, and migrations of an entire world.
#include <stdexcept>
#include <string>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace {

struct StatsV1 {
    int power;
};
struct StatsV2 {
    std::string power;
};
struct Stats {
    int strength, agility;
};

template <class T>
struct Party {
    int gold;
    T leader;
};
template <class T>
struct Army {
    std::vector<T> troops;
};

struct Mana {
    int points;
};

void add_upgrades(cairn::Rules<Stats> rules) {
    rules.upgrade<StatsV2>(2, [](const StatsV2& old) { return Stats{std::stoi(old.power), 1}; })
        .upgrade<StatsV1>(1, [](StatsV1 old) { return StatsV2{std::to_string(old.power) + "0"}; })
        .version(3);
}

} // namespace

ROUND_TRIP_TEST_CASE(upgrades_are_chained_at_every_nesting) {
    add_upgrades(add_changed<StatsV1, Stats>("Stats"));
    add_changed<Party<StatsV1>, Party<Stats>>("Party");
    add_changed<Army<StatsV1>, Army<Stats>>("Army");
    for (int row = 0; row < 500; ++row) {
        before.create(StatsV1{row}, Party<StatsV1>{-row, {row}}, Army<StatsV1>{{{1}, {row}}});
    }
    const cairn::LoadReport report = run_round_trip();
    int row = 0; // Advances for each row that has the expected values.
    after.query<Stats, Party<Stats>, Army<Stats>>().each([&](auto& stats, auto& party, auto& army) {
        row += stats.strength == 10 * row && stats.agility == 1 && party.gold == -row &&
               party.leader.strength == 10 * row && army.troops.at(1).strength == 10 * row;
    });
    BOOST_TEST(row == 500);
    BOOST_CHECK((report.upgraded == Names{"Army.troops", "Party.leader", "Stats"}));
}

ROUND_TRIP_TEST_CASE(a_save_enters_the_chain_at_its_own_version) {
    old_schema.add<StatsV2>("Stats").version(2);
    add_upgrades(schema.add<Stats>("Stats"));
    const Entity entity = before.create(StatsV2{"7"});
    run_round_trip();
    BOOST_TEST(after.get<Stats>(entity).strength == 7);
}

ROUND_TRIP_TEST_CASE(a_type_whose_meaning_changed_upgrades_from_itself) {
    const auto double_points = [](Mana old) { return Mana{2 * old.points}; };
    add_changed<StatsV1, Mana>("Mana")
        .renamed("power", "points")
        .version(3)
        .upgrade<Mana>(1, double_points)
        .upgrade<Mana>(2, double_points);
    const Entity entity = before.create(StatsV1{5});
    run_round_trip();
    BOOST_TEST(after.get<Mana>(entity).points == 20);

    back_end.save(after, schema, file);
    BOOST_CHECK(load(schema) == cairn::LoadReport{});
    BOOST_TEST(after.get<Mana>(entity).points == 20);
}

ROUND_TRIP_TEST_CASE(a_version_without_an_upgrade_is_an_error) {
    add_changed<Mana, Mana>("Mana").version(2);
    before.create(Mana{});
    check_load_fails({"\"Mana\"", "version 1", "version 2", "upgrade<Old>(1"});
}

ROUND_TRIP_TEST_CASE(a_newer_version_of_a_nested_type_reports_both_versions) {
    add_unchanged<Army<Mana>>("Army");
    old_schema.add<Mana>("Mana").version(5);
    schema.add<Mana>("Mana").version(4);
    before.create(Army<Mana>{});
    check_load_fails({"Army.troops", "version 5", "version 4", "newer"});
}

ROUND_TRIP_TEST_CASE(an_exception_from_an_upgrade_changes_nothing) {
    add_changed<StatsV1, Stats>("Stats").version(2).upgrade<StatsV1>(1, [](StatsV1 old) {
        return old.power < 0 ? throw std::runtime_error{"negative power"} : Stats{};
    });
    before.create_many(1000, StatsV1{1});
    before.create(StatsV1{-1});
    check_load_fails({"negative power"});
}

ROUND_TRIP_TEST_CASE(migrations_run_in_order_from_the_version_of_the_save) {
    add_unchanged<Mana>("Mana");
    old_schema.game_version(2);
    const Entity entity = before.create(Mana{});
    schema.game_version(5);
    for (const int from_version : {4, 1, 2}) {
        schema.migrate(static_cast<unsigned>(from_version), [=](cairn::World& loaded_world) {
            int& points = loaded_world.get<Mana>(entity).points;
            points = 10 * points + from_version;
            loaded_world.create(Mana{});
        });
    }
    int hook_call_count = 0;
    const auto hook_handle = after.on_add<Mana>([&](cairn::World&, Entity) { ++hook_call_count; });
    BOOST_TEST(run_round_trip().game_version == 2U);
    BOOST_TEST(after.get<Mana>(entity).points == 24);
    BOOST_TEST(after.size() == 3U);
    BOOST_TEST(hook_call_count == 0);
}

ROUND_TRIP_TEST_CASE(an_exception_from_a_migration_changes_nothing) {
    schema.game_version(2).migrate(1, [](cairn::World& loaded_world) {
        loaded_world.create();
        throw std::runtime_error{"no such level"};
    });
    check_load_fails({"no such level"});
}

ROUND_TRIP_TEST_CASE(a_newer_game_reports_both_versions) {
    old_schema.game_version(9);
    schema.game_version(8).keep_unknown();
    check_load_fails({"game version 9", "version 8"});
}
