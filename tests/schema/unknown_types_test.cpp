// `keep_unknown` retains the types of a missing mod as opaque types.
#include <array>
#include <string>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace {

struct Position {
    int x;
};
struct Burning {};

struct Mana {
    int points;
    bool cursed;
};
struct Spells {
    std::vector<std::string> names;
    Entity teacher;
};
struct Atlas {
    std::array<int, 100> cells;
};
struct Wizard {};
struct Teaches {};
struct Glow {
    int handle;
};

void add_mod_types(cairn::Schema& schema) {
    schema.add<Mana>("Mana").version(3);
    schema.add<Spells>("Spells");
    schema.add<Atlas>("Atlas");
    schema.add<Wizard>("Wizard");
    schema.add<Teaches>("Teaches");
    schema.transient<Glow>("Glow");
}

std::vector<Entity> set_up_worlds(RoundTripFixture& fixture) {
    fixture.add_unchanged<Position>("Position");
    fixture.add_unchanged<Burning>("Burning");
    add_mod_types(fixture.old_schema);
    fixture.schema.keep_unknown();
    std::vector<Entity> entities;
    for (int row = 0; row < 300; ++row) {
        const Entity teacher = entities.empty() ? Entity{} : entities.back();
        entities.push_back(
            fixture.before.create(Position{row}, Mana{row, true}, Wizard{}, Glow{}, Atlas{{row}},
                                  Spells{{std::string(30, 'a') + std::to_string(row)}, teacher}));
        if (teacher) {
            fixture.before.link<Teaches>(teacher, entities.back());
        }
    }
    fixture.before.set_resource(Spells{{"rain"}, entities[1]});
    return entities;
}

} // namespace

ROUND_TRIP_TEST_CASE(opaque_values_move_with_their_entities_and_are_saved_again) {
    const std::vector<Entity> entities = set_up_worlds(*this);
    BOOST_CHECK((run_round_trip().unknown_components ==
                 Names{"Atlas", "Glow", "Mana", "Spells", "Teaches", "Wizard"}));
    BOOST_CHECK(cairn::snapshot::encode(after, schema) ==
                cairn::snapshot::encode(before, old_schema));
    for (std::size_t row = 0; row < entities.size(); row += 3) {
        after.destroy(entities[row]);
        after.set(entities[row + 1], Burning{});
    }
    const Entity new_entity = after.create(Position{});
    back_end.save(after, schema, file);

    BOOST_CHECK(load(old_schema) == cairn::LoadReport{});
    BOOST_TEST(after.query<Mana>().count() == 200U);
    BOOST_CHECK(!after.has<Wizard>(new_entity));
    for (std::size_t row = 1; row < entities.size(); row += 3) {
        const Entity entity = entities[row];
        BOOST_CHECK((after.has<Wizard, Glow, Burning>(entity)));
        BOOST_CHECK(after.get<Mana>(entity).points == after.get<Position>(entity).x);
        BOOST_CHECK(after.get<Atlas>(entity).cells[0] == after.get<Position>(entity).x);
        BOOST_CHECK(after.get<Spells>(entity).names == before.get<Spells>(entity).names);
        BOOST_CHECK(after.linked<Teaches>(entity, entities[row + 1]) &&
                    after.sources<Teaches>(entity).empty());
    }
    BOOST_CHECK(after.resource<Spells>().teacher == entities[1]);
}

ROUND_TRIP_TEST_CASE(opaque_types_are_cloned_and_merged_into_their_existing_archetypes) {
    const std::vector<Entity> entities = set_up_worlds(*this);
    run_round_trip();
    after.link<cairn::ChildOf>(entities[1], entities[0]);
    const Entity copy = cairn::clone(after, schema, entities[0]);
    const std::vector<Entity> added =
        cairn::stored::merge_world(after, schema, cairn::stored::capture_world(before, old_schema));
    BOOST_TEST(after.archetypes().size() == 1U);

    back_end.save(after, schema, file);
    load(old_schema);
    BOOST_CHECK(after.get<Spells>(after.sources<cairn::ChildOf>(copy).front()).teacher == copy);
    BOOST_CHECK(after.get<Spells>(added[5]).teacher == added[4]);
}

ROUND_TRIP_TEST_CASE(two_opaque_types_with_one_name_are_rejected) {
    set_up_worlds(*this);
    run_round_trip();
    cairn::Schema other_mod;
    other_mod.add<Position>("Mana");
    cairn::World other;
    other.create(Position{});
    support::check_error(
        [&] {
            cairn::stored::merge_world(after, schema,
                                       cairn::stored::capture_world(other, other_mod));
        },
        {"\"Mana\"", "differ"});
    BOOST_TEST(after.size() == 300U);

    after.create(Mana{});
    support::check_error([&] { back_end.save(after, old_schema, file); },
                         {"\"Mana\"", "two types"});
}
