// Changes to fields, which are matched by name.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace {

namespace v1 {
struct Health {
    std::int16_t hp;
    float regen;
    float x, y;
};
struct Item {
    std::string name;
    int weight;
    std::vector<Item> inside;
};
struct Bag {
    std::map<std::string, Item> items;
    std::optional<Health> health;
};
struct Size {
    float width;
};
struct Box {
    Size scale;
    std::array<Size, 2> sides;
};
} // namespace v1

struct Health {
    float y, x;
    int armour = 5;
    std::int64_t points;
};
struct Item {
    double weight;
    std::vector<Item> inside;
    std::string label;
    std::string maker = "unknown";
};
struct Bag {
    std::optional<Health> health;
    std::map<std::string, Item> items;
};
struct Size {
    float width = 0, height = 0;
};
struct Box {
    Size scale{1, 1};
    std::array<Size, 3> sides{{{}, {}, {8, 9}}};
};

template <class T>
struct Holder {
    T value;
};

struct Tag {};

/// Saves `value` and loads it as a `To`, without a file.
template <class To, class From>
To convert_value(From value) {
    cairn::Schema old_schema;
    old_schema.add<Holder<From>>("Holder");
    cairn::Schema schema;
    schema.add<Holder<To>>("Holder");
    cairn::World world;
    const Entity entity = world.create(Holder<From>{std::move(value)});
    cairn::stored::load_world(world, schema, cairn::stored::capture_world(world, old_schema));
    return world.get<Holder<To>>(entity).value;
}

template <class To, class From>
void check_conversion_fails(From value, std::string_view expected_fragment) {
    support::check_error([&] { convert_value<To>(value); },
                         {"Holder.value", expected_fragment, "upgrade"});
}

} // namespace

ROUND_TRIP_TEST_CASE(fields_are_added_swapped_widened_renamed_and_dropped) {
    add_changed<v1::Health, Health>("Health").renamed("hp", "points").dropped("regen");
    for (std::int16_t row = 0; row < 2000; ++row) {
        before.create(v1::Health{row, 0.5F, static_cast<float>(row), -1});
    }
    const cairn::LoadReport report = run_round_trip();
    std::int64_t row = 0; // Advances for each row that has the expected values.
    after.query<const Health>().each([&](const Health& health) {
        row += health.points == row && health.x == static_cast<float>(row) && health.y == -1 &&
               health.armour == 5;
    });
    BOOST_TEST(row == 2000);
    BOOST_CHECK((report == cairn::LoadReport{.defaulted = {"Health.armour"},
                                             .converted = {"Health.points"},
                                             .renamed = {"Health.points"},
                                             .dropped = {"Health.regen"}}));
}

ROUND_TRIP_TEST_CASE(a_stored_field_that_the_type_lacks_names_the_rules_that_resolve_it) {
    add_changed<v1::Health, Health>("Health").renamed("hp", "points");
    before.create(v1::Health{});
    check_load_fails({"\"Health\"", ".dropped(\"regen\")", ".renamed(\"regen\""});
}

ROUND_TRIP_TEST_CASE(rules_apply_wherever_a_type_is_nested) {
    add_changed<v1::Bag, Bag>("Bag");
    const v1::Item sack{"sack", 2, {{"gem", 3, {{"flaw", 0, {}}}}}};
    const Entity entity = before.create(v1::Bag{{{"left", sack}}, v1::Health{9, 0, 1, 2}});
    before.set_resource(v1::Bag{{{"right", sack}}, {}});
    check_load_fails({"Bag.items", "\"name\"", "Item>"});

    schema.add<Item>("Item").renamed("name", "title").renamed("title", "label");
    schema.add<Health>("Health").renamed("hp", "points").dropped("regen");
    const cairn::LoadReport report = run_round_trip();
    const Bag& bag = after.get<Bag>(entity);
    const Item& gem = bag.items.at("left").inside.at(0);
    BOOST_CHECK(gem.label == "gem" && gem.weight == 3 && gem.maker == "unknown");
    BOOST_TEST(gem.inside.at(0).label == "flaw");
    BOOST_CHECK(bag.health->points == 9 && bag.health->x == 1 && bag.health->y == 2);
    BOOST_TEST(after.resource<Bag>().items.at("right").label == "sack");
    BOOST_CHECK((report.defaulted == Names{"Bag.health.armour", "Bag.items.maker"}));
}

ROUND_TRIP_TEST_CASE(a_new_field_takes_the_default_of_the_enclosing_struct) {
    add_changed<v1::Box, Box>("Box");
    const std::vector<Entity> entities = before.create_many(9, v1::Box{{2}, {{{3}, {4}}}});
    run_round_trip();
    const Box& box = after.get<Box>(entities.back());
    BOOST_CHECK(box.scale.width == 2 && box.scale.height == 1);
    BOOST_CHECK(box.sides[1].width == 4 && box.sides[1].height == 0 && box.sides[2].height == 9);
}

ROUND_TRIP_TEST_CASE(a_value_that_does_not_fit_in_the_last_row_changes_nothing) {
    add_changed<Holder<int>, Holder<std::uint8_t>>("Level");
    add_unchanged<std::string>("Biography");
    before.create_many(3000, Holder<int>{255}, std::string(40, 'x'));
    const Entity last = before.create(Holder<int>{300}, std::string(40, 'x'));
    check_load_fails({"Level.value", "300", "uint8", "entity " + std::to_string(last.id())});
}

BOOST_AUTO_TEST_CASE(a_number_converts_only_if_its_value_fits) {
    BOOST_TEST(convert_value<std::int64_t>(std::uint64_t{INT64_MAX}) == INT64_MAX);
    check_conversion_fails<std::int64_t>(std::uint64_t{INT64_MAX} + 1, "9223372036854775808");
    check_conversion_fails<std::uint64_t>(std::int64_t{-1}, "-1");
    BOOST_TEST(convert_value<std::int64_t>(-0x1p63) == INT64_MIN);
    check_conversion_fails<std::int64_t>(0x1p63, "int64");
    check_conversion_fails<std::int64_t>(2.5, "2.5");
    check_conversion_fails<std::int64_t>(std::numeric_limits<double>::quiet_NaN(), "nan");
    BOOST_TEST(convert_value<float>(std::int64_t{1} << 40) == 0x1p40F);
    check_conversion_fails<float>(std::int64_t{16'777'217}, "16777217");
    check_conversion_fails<double>(UINT64_MAX, "18446744073709551615");
    BOOST_TEST(convert_value<float>(0.1) == 0.1F);
    BOOST_TEST(std::isinf(convert_value<float>(std::numeric_limits<double>::infinity())));
    check_conversion_fails<float>(1e300, "1e+300");
    BOOST_TEST(convert_value<bool>(std::int64_t{1}));
    check_conversion_fails<bool>(std::int64_t{2}, "bool");
    check_conversion_fails<std::int64_t>(std::string{"12"}, "string");
}

BOOST_AUTO_TEST_CASE(containers_convert_only_if_nothing_is_lost) {
    using List = std::vector<int>;
    using Pair = std::array<double, 2>;
    BOOST_CHECK((convert_value<Pair>(List{1}) == Pair{1, 0}));
    check_conversion_fails<Pair>(List{1, 2, 3}, "3 elements");
    BOOST_CHECK((convert_value<List>(Pair{4, 5}) == List{4, 5}));
    BOOST_CHECK((convert_value<std::set<int>>(List{2, 1}) == std::set{1, 2}));
    support::check_error([] { convert_value<std::set<int>>(List{1, 1}); },
                         {"Holder.value", "twice"});
    BOOST_CHECK(convert_value<std::optional<int>>(3.0) == 3);
    BOOST_TEST(convert_value<double>(std::optional{3}) == 3);
    check_conversion_fails<double>(std::optional<int>{}, "no value");

    using IntOrString = std::variant<int, std::string>;
    using OnlyDouble = std::variant<double>;
    BOOST_CHECK(convert_value<IntOrString>(OnlyDouble{2.0}) == IntOrString{2});
    BOOST_CHECK(convert_value<OnlyDouble>(IntOrString{2}) == OnlyDouble{2.0});
    check_conversion_fails<OnlyDouble>(IntOrString{"axe"}, "alternative 1");
}

ROUND_TRIP_TEST_CASE(a_tag_may_gain_fields_and_a_type_may_become_a_tag) {
    add_changed<Tag, Health>("Alive");
    add_changed<v1::Size, Tag>("Sized").dropped("width");
    const Entity entity = before.create(Tag{}, v1::Size{3});
    run_round_trip();
    BOOST_CHECK(after.get<Health>(entity).armour == 5 && after.has<Tag>(entity));
}

ROUND_TRIP_TEST_CASE(a_type_may_become_transient_and_back) {
    old_schema.add<Size>("Size");
    old_schema.transient<Health>("Health");
    schema.transient<Size>("Size");
    schema.add<Health>("Health");
    const Entity entity = before.create(Size{3, 4}, Health{1, 2, 3, 4});
    before.set_resource(Size{5, 6});
    after.set_resource(Size{7, 8});
    const cairn::LoadReport report = run_round_trip();
    BOOST_CHECK(after.get<Size>(entity).width == 0 && after.get<Health>(entity).armour == 5);
    BOOST_TEST(after.resource<Size>().width == 7);
    BOOST_CHECK((report == cairn::LoadReport{.defaulted = {"Health"}, .dropped = {"Size"}}));
}

ROUND_TRIP_TEST_CASE(types_are_renamed_and_dropped_in_every_role) {
    old_schema.add<Size>("Extent");
    old_schema.add<Health>("Mana");
    old_schema.add<Tag>("Likes");
    const Entity commoner = before.create(Size{1, 2});
    const Entity wizard = before.create(Size{3, 4}, Health{});
    before.set_resource(Health{});
    before.link<Tag>(commoner, wizard);
    schema.add<Size>("Size").formerly("Extent");
    check_load_fails({"\"Mana\"", "schema.dropped(\"Mana\")", "keep_unknown"});
    schema.dropped("Mana");
    check_load_fails({"\"Likes\""});
    schema.dropped("Likes");

    const cairn::LoadReport report = run_round_trip();
    BOOST_CHECK(&after.archetype_of(commoner) == &after.archetype_of(wizard));
    BOOST_CHECK(after.get<Size>(wizard).width == 3 && !after.has_resource<Health>());
    BOOST_CHECK((report == cairn::LoadReport{.renamed = {"Size"}, .dropped = {"Likes", "Mana"}}));
}

ROUND_TRIP_TEST_CASE(an_entity_with_a_type_under_two_names_is_an_error) {
    old_schema.add<Size>("Extent");
    old_schema.add<v1::Size>("Size");
    schema.add<Size>("Size").formerly("Extent");
    before.create(Size{}, v1::Size{});
    check_load_fails({"\"Extent\", \"Size\"", "migrate"});
}

ROUND_TRIP_TEST_CASE(types_that_only_empty_archetypes_have_need_no_rule) {
    add_unchanged<Size>("Size");
    old_schema.add<Tag>("Gone");
    old_schema.add<v1::Size>("Dropped");
    add_changed<v1::Health, Health>("Health");
    schema.dropped("Dropped");
    before.destroy(before.create(Tag{}, Size{}));
    before.destroy(before.create(v1::Size{}));
    before.destroy(before.create(v1::Health{}));
    const Entity entity = before.create(Size{1, 2});
    BOOST_CHECK(run_round_trip() == cairn::LoadReport{});
    BOOST_TEST(after.get<Size>(entity).height == 2);
}
