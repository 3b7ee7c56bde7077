// A schema rejects declarations that contradict each other.
#include <functional>
#include <string>

#include "schema/round_trip_fixture.hpp"

namespace {

struct Health {
    int points;
};
struct HealthV1 {
    int hp;
};
struct Mana {
    int points;
};
struct DuplicateNames {
    int a, b;
};

using cairn::Schema;

void check_bad_schema(void (*declare)(Schema&),
                      std::initializer_list<std::string_view> expected_fragments) {
    support::check_error(
        [&] {
            try {
                Schema schema;
                declare(schema);
                schema.validate();
            } catch (const cairn::Error& error) {
                BOOST_CHECK(error.code() == cairn::ErrorCode::bad_schema);
                throw;
            }
        },
        expected_fragments);
}

cairn::Rules<Health> add_health(Schema& schema) {
    return schema.add<Health>("Health");
}

Health upgrade_health(HealthV1 old) {
    return {old.hp};
}

} // namespace

template <>
struct cairn::Fields<DuplicateNames> {
    static void visit(auto& v, auto&& field) {
        field("a", v.a);
        field("a", v.b);
    }
};

BOOST_AUTO_TEST_CASE(control_characters_in_a_name_are_escaped_in_messages) {
    check_bad_schema(
        [](Schema& s) {
            constexpr const char* name = "Zo\u00eb\x1b\xc2\x9b\xff";
            s.add<Health>(name), s.add<Mana>(name);
        },
        {"Zo\u00eb\\u001b\\u009b\\ufffd"});
}

BOOST_AUTO_TEST_CASE(stored_names_must_be_unique) {
    check_bad_schema([](Schema& s) { add_health(s), s.add<Mana>("Health"); },
                     {"\"Health\"", "Mana"});
    check_bad_schema([](Schema& s) { add_health(s), s.add<Health>("Life"); },
                     {"\"Life\"", "formerly"});
    check_bad_schema([](Schema& s) { add_health(s), s.transient<Health>("Health"); },
                     {"transient"});
    check_bad_schema([](Schema& s) { add_health(s).formerly("Mana"), s.add<Mana>("Mana"); },
                     {"\"Mana\""});
    check_bad_schema([](Schema& s) { add_health(s).formerly("Health"); }, {"former name"});
    check_bad_schema([](Schema& s) { add_health(s), s.dropped("Health"); },
                     {"\"Health\"", "dropped"});
    check_bad_schema([](Schema& s) { add_health(s.dropped("Health")); }, {"\"Health\"", "dropped"});
    check_bad_schema([](Schema& s) { s.add<Mana>("ChildOf"); }, {"cairn::ChildOf"});
    check_bad_schema([](Schema& s) { s.add<cairn::ChildOf>("Parent"); }, {"cairn::ChildOf"});
    check_bad_schema([](Schema& s) { s.add<Mana>(""); }, {"1024 bytes"});
    check_bad_schema([](Schema& s) { s.add<DuplicateNames>("DuplicateNames"); },
                     {"DuplicateNames", "\"a\"", "repeated"});
    check_bad_schema([](Schema& s) { s.kind<Mana>("A").kind<Health>("A"); }, {"kinds", "\"A\""});
    check_bad_schema([](Schema& s) { s.kind<Mana>("A").kind<Mana>("B"); }, {"\"A\"", "\"B\""});
}

BOOST_AUTO_TEST_CASE(rules_must_agree_with_the_fields) {
    check_bad_schema([](Schema& s) { add_health(s).renamed("hp", "pionts"); },
                     {"no field \"pionts\""});
    check_bad_schema([](Schema& s) { add_health(s).renamed("points", "hp"); }, {"still has"});
    check_bad_schema([](Schema& s) { add_health(s).dropped("points"); },
                     {"\"points\"", "still has"});
    check_bad_schema([](Schema& s) { add_health(s).renamed("hp", "points").dropped("hp"); },
                     {"drops"});
    check_bad_schema([](Schema& s) { add_health(s).renamed("a", "b").renamed("b", "a"); },
                     {"cycle"});
    check_bad_schema([](Schema& s) { add_health(s).renamed("a", "points").renamed("a", "b"); },
                     {"also to"});
    check_bad_schema([](Schema& s) { s.transient<Mana>("Mana").version(2); }, {"transient"});
}

BOOST_AUTO_TEST_CASE(upgrades_must_lead_to_the_current_type) {
    check_bad_schema(
        [](Schema& s) { add_health(s).version(3).upgrade<HealthV1>(1, upgrade_health); },
        {"\"Health\"", "none from version 2"});
    check_bad_schema([](Schema& s) { add_health(s).upgrade<HealthV1>(1, upgrade_health); },
                     {"at version 1"});
    check_bad_schema(
        [](Schema& s) {
            add_health(s).upgrade<HealthV1>(1, upgrade_health).upgrade<HealthV1>(1, upgrade_health);
        },
        {"two upgrades"});
    check_bad_schema(
        [](Schema& s) {
            add_health(s).version(2).upgrade<HealthV1>(1, [](HealthV1) { return Mana{}; });
        },
        {"returns", "Mana"});
    check_bad_schema([](Schema& s) { add_health(s).version(0); }, {"start at 1"});
    check_bad_schema([](Schema& s) { s.migrate(1, [](cairn::World&) {}); }, {"game_version"});
}

ROUND_TRIP_TEST_CASE(a_save_and_a_load_reject_a_schema_that_became_invalid_after_use) {
    add_unchanged<Health>("Health");
    run_round_trip();
    add_health(schema).renamed("hp", "pionts");
    check_load_fails({"pionts"});
    support::check_error([&] { back_end.save(before, schema, file); }, {"pionts"});
}

BOOST_AUTO_TEST_CASE(a_copy_of_a_schema_is_independent) {
    Schema schema;
    add_health(schema);
    schema.validate();
    Schema copy = schema;
    copy.add<Mana>("Mana");
    cairn::World world;
    world.create(Health{}, Mana{});
    BOOST_TEST(cairn::stored::capture_world(world, copy).catalog.types.size() == 2U);
    support::check_error([&] { (void)cairn::stored::capture_world(world, schema); }, {"Mana"});
}
