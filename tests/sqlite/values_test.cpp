// How values are represented in cells, and that each round-trips bit for bit.
#include "support/errors.hpp"

#include <bit>
#include <limits>
#include <optional>
#include <random>
#include <set>
#include <variant>

#include <cairn/cereal.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "database_fixture.hpp"

import cairn.snapshot;

using namespace sqlite_test;

namespace {

struct Numbers {
    float single = 0;
    double wide = 0;
    std::uint64_t large = 0;
    std::int64_t min_signed = 0;
};

struct Item {
    std::string name = "stone";
    std::uint8_t count = 1;
};

struct Bag {
    std::vector<Item> items = {};
    std::vector<Numbers> numbers = {};
    std::map<std::int32_t, std::string> labels = {};
    std::set<std::string> tags = {};
    std::optional<std::int32_t> limit = {};
    std::optional<std::string> note = {};
    std::optional<cairn::Entity> owner = {};
    std::vector<std::optional<std::optional<bool>>> maybes = {};
    std::variant<std::int32_t, Item> held = {};
    cairn::Entity maker = {};
};

struct RecursiveNode {
    std::vector<RecursiveNode> children;
};

struct Spell {
    std::string word;
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(word));
    }
};

struct Grimoire {
    cairn::Entity owner = {};
    double power = 0;
    std::int64_t debt = 0;
    std::uint64_t seed = 0;
    std::string text = {};
    std::shared_ptr<Spell> spell = {};
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(owner), CEREAL_NVP(power), CEREAL_NVP(debt), CEREAL_NVP(seed),
                CEREAL_NVP(text), CEREAL_NVP(spell));
    }
};

struct MarkerNamedField {
    std::int32_t number = 1;
    template <class Archive>
    void serialize(Archive& archive) {
        archive(cereal::make_nvp("@entity", number));
    }
};

struct ValuesFixture : EmptyDatabaseFixture {
    ValuesFixture() {
        schema.add<Numbers>("Numbers");
        schema.add<Bag>("Bag");
        schema.add<RecursiveNode>("RecursiveNode");
        schema.add<Grimoire>("Grimoire");
        schema.add<MarkerNamedField>("MarkerNamedField");
    }
};

template <class T>
using Limits = std::numeric_limits<T>;

} // namespace

BOOST_FIXTURE_TEST_SUITE(values, ValuesFixture)

BOOST_AUTO_TEST_CASE(a_float_cell_equals_its_shortest_decimal) {
    for (const float value :
         {0.1F, 7.038531e-26F, Limits<float>::denorm_min(), Limits<float>::max()}) {
        world.create(Numbers{value});
    }
    save();
    BOOST_TEST(execute_sql("SELECT entity FROM Numbers WHERE single = 0.1") == "1");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(any_bit_pattern_round_trips_in_columns_and_in_json) {
    std::mt19937_64 random{1};
    Bag bag;
    for (int row = 0; row < 5000; ++row) {
        const Numbers numbers{std::bit_cast<float>(static_cast<std::uint32_t>(random())),
                              std::bit_cast<double>(random()), random(),
                              static_cast<std::int64_t>(random())};
        world.create(numbers);
        bag.numbers.push_back(numbers);
    }
    bag.numbers.push_back({-0.0F, -Limits<double>::infinity()});
    bag.numbers.push_back({1e20F, 1e19});
    world.create(std::move(bag));
    save();
    BOOST_TEST(execute_sql("SELECT json_valid(numbers) FROM Bag") == "1");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_large_unsigned_number_is_negative_in_a_column_and_unchanged_in_json) {
    const Numbers extremes{.large = Limits<std::uint64_t>::max(),
                           .min_signed = Limits<std::int64_t>::min()};
    world.create(extremes, Bag{.numbers = {extremes}});
    save();
    BOOST_TEST(execute_sql("SELECT large, min_signed FROM Numbers") == "-1|-9223372036854775808");
    BOOST_TEST(execute_sql("SELECT numbers -> '$[0].large' FROM Bag") == "18446744073709551615");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(strings_with_nul_or_invalid_utf8_are_blobs) {
    for (const std::string& text : std::vector<std::string>{
             "", "12", "⛏ \"o'\\\r\n", std::string{"a\0b", 3}, "\xC3(", "\xED\xA0\x80"}) {
        world.create(Name{text}, Inventory{{}, {{text, 1}}}, Bag{.tags = {text}, .note = text},
                     Grimoire{.text = text});
    }
    save();
    BOOST_TEST(execute_sql("SELECT group_concat(typeof(text)) FROM Name") ==
               "text,text,text,blob,blob,blob");
    BOOST_TEST(execute_sql("SELECT goods FROM Inventory WHERE entity IN (2, 4)") ==
               "{\"12\":1}\n[[{\"@bytes\":\"610062\"},1]]");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(containers_are_json_and_optionals_are_null) {
    world.create(Bag{});
    world.create(Bag{.items = {{"axe", 2}},
                     .labels = {{-1, "a"}},
                     .tags = {"b"},
                     .limit = 0,
                     .note = "",
                     .owner = cairn::Entity{},
                     .maybes = {std::nullopt, std::make_optional(std::optional<bool>{}), true},
                     .held = Item{},
                     .maker = cairn::Entity::from_id(~0ULL)});
    save();
    BOOST_TEST(execute_sql(
                   R"(SELECT items, labels, tags, quote("limit"), quote(note), quote(owner), maybes,
                      held, quote(maker) FROM Bag)") ==
               R"([]|[]|[]|NULL|NULL|NULL|[]|{"index":0,"value":0}|NULL)"
               "\n"
               R"([{"name":"axe","count":2}]|[[-1,"a"]]|["b"]|0|''|0|[null,[null],[true]]|)"
               R"({"index":1,"value":{"name":"stone","count":1}}|X'FFFFFFFFFFFFFFFF')");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(json_may_have_comments_trailing_commas_and_omitted_fields) {
    const cairn::Entity entity = world.create(Bag{});
    save();
    execute_sql(
        "UPDATE Bag SET items = '\xEF\xBB\xBF [ {\"count\": 3.0, \"name\": \"\\u00e9\"},\r\n"
        "  {\"count\": \"4\"}, /* plain */ {}, ]', tags = '[\"z\", \"a\"]', labels = '{\"7\": "
        "\"x\"}'");
    load();
    world.set(entity,
              Bag{.items = {{"é", 3}, {"stone", 4}, {}}, .labels = {{7, "x"}}, .tags = {"a", "z"}});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(invalid_json_is_rejected_with_the_path_of_the_error) {
    world.create(Bag{});
    const auto check_rejected = [&](const std::string& column, const std::string& json,
                                    const char* expected_reason) {
        save();
        execute_sql("UPDATE Bag SET " + column + " = '" + json + "'");
        const std::string location = "row 1 (entity 1), column \"Bag_" + column + '"';
        support::check_error([&] { load(); }, {"archetype_Bag", location, expected_reason});
    };
    check_rejected("items", R"([{}, {"count": 300}])",
                   "at $[1].count, \"300\" does not fit in uint8");
    check_rejected("items", R"([{"cuont": 1}])", "at $[0], the type has no field named \"cuont\"");
    check_rejected("items", R"([{"count": 1, "count": 2}])", "\"count\" is given twice");
    check_rejected("items", R"(["{}"])", "wrap it in json()");
    check_rejected("items", R"([{"name": null}])", "NULL is not text");
    check_rejected("items", "[] []", "not valid JSON");
    check_rejected("items", "", "not valid JSON");
    check_rejected("items", std::string(100'000, '['), "too deep");
    check_rejected("labels", "[[1]]", "expected 2 elements");
    check_rejected("tags", R"([{"@bytes": "6"}])", "hexadecimal");
    check_rejected("held", R"({"index": 2, "value": 0})", "from 0 to 1");
    check_rejected("held", "3", "JSON object");
}

BOOST_AUTO_TEST_CASE(a_value_may_nest_as_deeply_as_in_a_snapshot) {
    RecursiveNode root;
    RecursiveNode* leaf = &root;
    for (int level = 0; level < 500; ++level) {
        leaf = &leaf->children.emplace_back();
    }
    world.create(std::move(root));
    save();
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_cereal_type_is_json_in_which_entities_and_sharing_are_marked) {
    const auto spell = std::make_shared<Spell>(Spell{"fire"});
    const cairn::Entity first =
        world.create(Grimoire{.power = 2, .debt = -3, .spell = spell}, MarkerNamedField{});
    const cairn::Entity second =
        world.create(Grimoire{first, -0.0, Limits<std::int64_t>::min(), ~0ULL, "", spell});
    save();
    BOOST_TEST(
        execute_sql("SELECT value -> 'owner', value -> 'power' FROM Grimoire ORDER BY entity") ==
        "{\"@entity\":0}|2.0\n{\"@entity\":1}|-0.0");
    BOOST_TEST(execute_sql("SELECT value FROM MarkerNamedField") == R"({"@object":["@entity",1]})");
    BOOST_TEST(loads_equal_world());

    execute_sql("UPDATE cairn_shared SET value = replace(value, 'fire', 'ice');"
                "INSERT INTO archetype_Grimoire (entity) VALUES (-1);"
                "UPDATE Grimoire SET value = json_set(value, '$.power', 9, '$.owner.@entity', -1) "
                "WHERE entity = 1");
    load();
    const Grimoire& edited = loaded_world.get<Grimoire>(first);
    BOOST_TEST(edited.power == 9);
    BOOST_TEST(edited.owner.id() == 3U);
    BOOST_TEST(edited.spell->word == "ice");
    BOOST_TEST(edited.spell == loaded_world.get<Grimoire>(second).spell);
}

BOOST_AUTO_TEST_CASE(a_snapshot_round_trips_through_a_database_with_an_opaque_schema) {
    schema.transient<Item>("Item");
    const cairn::Entity destroyed = world.create(Item{}, Elf{});
    const cairn::Entity owner = world.create(Bag{.items = {{}}, .maker = destroyed},
                                             Grimoire{.spell = std::make_shared<Spell>()}, Item{});
    world.link<Dwarf>(world.create(Numbers{0.1F, -0.0}), owner);
    world.set_resource(RecursiveNode{{{}, {}}});
    world.destroy(destroyed);
    cairn::snapshot::save(world, schema, temp_directory / "world.cairn");

    const cairn::Schema first = cairn::stored::make_opaque_schema(
        cairn::snapshot::info(temp_directory / "world.cairn").catalog);
    cairn::World intermediate_world;
    cairn::snapshot::load(intermediate_world, first, temp_directory / "world.cairn");
    cairn::sqlite::save(intermediate_world, first, path);
    const cairn::Schema second =
        cairn::stored::make_opaque_schema(cairn::sqlite::outline(path).catalog);
    cairn::sqlite::load(loaded_world, second, path);
    cairn::snapshot::save(loaded_world, second, temp_directory / "round_trip.cairn");
    BOOST_CHECK(read_file(temp_directory / "round_trip.cairn") ==
                read_file(temp_directory / "world.cairn"));
}

BOOST_AUTO_TEST_SUITE_END()
