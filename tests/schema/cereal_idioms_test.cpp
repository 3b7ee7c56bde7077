// Idioms that Cereal's JSON archive accepts, and state that a save could omit.
#include <cairn/cereal.hpp>

#include <cereal/types/base_class.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "schema/round_trip_fixture.hpp"

import cairn.history;

namespace cereal_idioms {

struct NamedOnSave {
    int first = 0, second = 0, third = 0;
    void save(auto& archive) const { archive(CEREAL_NVP(first), second, CEREAL_NVP(third)); }
    void load(auto& archive) { archive(first, second, third); }
};

struct HealthV1 {
    int points = 0;
    void serialize(auto& archive) { archive(CEREAL_NVP(points)); }
};

struct Health {
    int points = 0, maximum = 0, armor = 3, bonus = 0, extra = 0;
    std::vector<int> load_log;

    void save(auto& archive) const { archive(CEREAL_NVP(points)); }
    void load(auto& archive) {
        archive(CEREAL_NVP(points), CEREAL_NVP(armor));
        load_log.push_back(points);
        try {
            archive(CEREAL_NVP(maximum));
        } catch (const cereal::Exception&) {
            maximum = points;
        }
        try {
            int local = 0;
            archive(CEREAL_NVP(local));
        } catch (const cereal::Exception&) {
            bonus = 1;
        }
        try {
            archive(extra);
        } catch (const cereal::Exception&) {
            extra = 2;
        }
    }
};

struct NoexceptHealth {
    int points = 0, armor = 3;
    void serialize(auto& archive) noexcept { archive(CEREAL_NVP(points), CEREAL_NVP(armor)); }
};

/// Its exception handler covers its own missing member, but not those of nested objects.
template <class T>
struct Party {
    std::vector<T> members;
    std::shared_ptr<T> leader;
    void serialize(auto& archive) {
        try {
            archive(CEREAL_NVP(members));
        } catch (const cereal::Exception&) {
            members.clear();
        }
        archive(CEREAL_NVP(leader));
    }
};

struct CallTracer {
    static inline std::string calls;
    char letter = '?';
    void serialize(auto& archive) {
        archive(letter);
        calls += letter;
    }
};

struct Deferring {
    CallTracer late, early, last;
    std::map<int, std::shared_ptr<Deferring>> children;
    void serialize(auto& archive) {
        archive(cereal::defer(CEREAL_NVP(late)), early);
        archive.serializeDeferments();
        archive(cereal::defer(last), children);
    }
};

struct DeferringValue {
    std::string text;
    void serialize(auto& archive) { archive(cereal::defer(text)); }
};
struct DeferringMap {
    std::map<int, DeferringValue> values;
    void serialize(auto& archive) { archive(values); }
};

struct Node {
    std::weak_ptr<Node> next;
    int distance = 0; // To the end of the chain. The load function computes it.
    void save(auto& archive) const { archive(next); }
    void load(auto& archive) {
        archive(next);
        distance = next.expired() ? 0 : next.lock()->distance + 1;
    }
};

struct IdGenerator {
    static inline int next_id = 0;
    void serialize(auto& archive) { archive(next_id); }
};
struct Settings {
    IdGenerator ids;
    int turn = 0;
};
struct OldIdGenerator {};
struct OldSettings {
    OldIdGenerator ids;
    int turn = 0;
};
struct Marker {
    void serialize(auto&) {}
};

class Item {
public:
    std::int64_t id = 0;
    int weight = 0;

private:
    friend cereal::access;
    void serialize(auto& archive) { archive(id, weight); }
};
struct Tool : Item {};
struct Weapon : Item {
    int damage = 0; // It is in the padding of `Item`.
};
struct SavedWeapon : Item {
    int damage = 0;
    void serialize(auto& archive) { archive(cereal::base_class<Item>(this), damage); }
};
struct Point {
    int x = 0;
};
void serialize(auto& archive, Point& point) {
    archive(point.x);
}
struct Origin : Point {};
struct Point2 : Point {
    int y = 0;
};
struct SavedPoint2 : Point {
    int y = 0;
};
void serialize(auto& archive, SavedPoint2& point) {
    archive(point.x, point.y);
}
struct Path : std::vector<int> {};
struct Bag : std::vector<int> {
    int gold = 0;
};

template <class T>
void check_rejected(std::string_view type_name) {
    cairn::Schema schema;
    schema.add<T>("Type");
    support::check_error([&] { schema.validate(); }, {type_name, "inherits", "cereal::base_class"});
}

int generate_id() {
    static int next_id = 0;
    return ++next_id;
}

struct Level {
    int level = 0;
};
struct Actor {
    int level = 0;
    int id = generate_id();
    int same_id = id;
};
struct Leveled {
    int level = 0;
    int id = 0;
};
struct OldSquad {
    Level leader;
    std::vector<Level> members;
    std::array<Level, 1> guards;
};
struct Squad {
    Leveled leader{0, generate_id()};
    std::vector<Actor> members;
    std::array<Actor, 2> guards;
};

struct Samples {
    std::vector<float> values;
    void serialize(auto& archive) { archive(values); }
};
struct Wide {
    double value = 0;
};
struct Narrow {
    float value = 0;
};

} // namespace cereal_idioms

using namespace cereal_idioms;

ROUND_TRIP_TEST_CASE(members_that_are_saved_by_name_load_by_position) {
    add_unchanged<NamedOnSave>("Named");
    const Entity entity = before.create(NamedOnSave{1, 2, 3});
    run_round_trip();
    const NamedOnSave& loaded = after.get<NamedOnSave>(entity);
    BOOST_CHECK(loaded.first == 1 && loaded.second == 2 && loaded.third == 3);
}

ROUND_TRIP_TEST_CASE(a_missing_member_throws_if_its_load_function_catches_that) {
    add_changed<HealthV1, Health>("Health");
    add_changed<Party<HealthV1>, Party<Health>>("Party");
    const Entity entity = before.create(Party<HealthV1>{{{80}}, std::make_shared<HealthV1>(80)});
    before.set_resource(HealthV1{80});
    run_round_trip();
    const Party<Health>& party = after.get<Party<Health>>(entity);
    for (const Health& health : {party.members.at(0), *party.leader, after.resource<Health>()}) {
        BOOST_CHECK(health.maximum == 80 && health.armor == 3 && health.bonus == 1 &&
                    health.extra == 2);
        BOOST_CHECK(health.load_log == std::vector{80});
    }
}

ROUND_TRIP_TEST_CASE(a_noexcept_function_gets_the_default_of_a_missing_member) {
    add_changed<HealthV1, NoexceptHealth>("Health");
    const Entity entity = before.create(HealthV1{80});
    run_round_trip();
    BOOST_TEST(after.get<NoexceptHealth>(entity).armor == 3);
}

ROUND_TRIP_TEST_CASE(deferred_members_load_at_serialize_deferments_or_the_end_of_the_value) {
    add_unchanged<Deferring>("Deferring");
    add_unchanged<DeferringMap>("Map");
    const auto child = std::make_shared<Deferring>(Deferring{{'e'}, {'d'}, {'f'}, {}});
    const Entity entity = before.create(Deferring{{'b'}, {'a'}, {'c'}, {}},
                                        DeferringMap{{{1, {"a text that needs the heap"}}}});
    schema.validate();
    old_schema.validate();
    CallTracer::calls.clear();
    run_round_trip();
    BOOST_TEST(CallTracer::calls == "abcabc");
    BOOST_TEST(after.get<DeferringMap>(entity).values.at(1).text == "a text that needs the heap");

    before.get<Deferring>(entity).children[1] = child;
    save();
    CallTracer::calls.clear();
    load(schema);
    BOOST_TEST(CallTracer::calls == "abdcef");
    BOOST_TEST(after.get<Deferring>(entity).children.at(1)->last.letter == 'f');
}

ROUND_TRIP_TEST_CASE(a_load_function_can_dereference_all_of_its_pointers) {
    using Nodes = std::vector<std::shared_ptr<Node>>;
    add_unchanged<Nodes>("Nodes");
    Nodes nodes(20'000);
    for (std::size_t index = nodes.size(); index-- > 0;) {
        nodes[index] =
            std::make_shared<Node>(index + 1 < nodes.size() ? nodes[index + 1] : nullptr);
    }
    before.set_resource(nodes);
    run_round_trip();
    BOOST_TEST(after.resource<Nodes>().front()->distance == 19'999);
}

ROUND_TRIP_TEST_CASE(the_functions_of_an_empty_class_run_in_a_field) {
    add_unchanged<Settings>("Settings");
    before.set_resource(Settings{});
    IdGenerator::next_id = 42;
    save();
    IdGenerator::next_id = 0;
    load(schema);
    BOOST_TEST(IdGenerator::next_id == 42);
}

ROUND_TRIP_TEST_CASE(the_functions_of_an_empty_class_run_in_a_resource_and_in_a_component) {
    add_unchanged<IdGenerator>("Ids");
    for (const bool is_resource : {true, false}) {
        before = cairn::World{};
        if (is_resource) {
            before.set_resource(IdGenerator{});
        } else {
            before.create_many(3, IdGenerator{});
        }
        IdGenerator::next_id = 42;
        save();
        const cairn::Checkpoint checkpoint = cairn::checkpoint(before, schema);
        IdGenerator::next_id = 0;
        load(schema);
        BOOST_TEST(IdGenerator::next_id == 42);
        IdGenerator::next_id = 0;
        cairn::restore(after, checkpoint);
        BOOST_TEST(IdGenerator::next_id == 42);
    }
}

ROUND_TRIP_TEST_CASE(an_empty_class_that_was_stored_as_a_tag_still_loads) {
    add_changed<OldSettings, Settings>("Settings");
    add_unchanged<Marker>("Marker");
    const Entity entity = before.create(OldSettings{{}, 5}, Marker{});
    IdGenerator::next_id = 9;
    run_round_trip();
    BOOST_CHECK(after.get<Settings>(entity).turn == 5 && after.has<Marker>(entity) &&
                IdGenerator::next_id == 9);
    BOOST_TEST(
        cairn::stored::capture_world(after, schema).row_batches.at(0).at(0).columns.at(0).empty());
}

ROUND_TRIP_TEST_CASE(a_derived_class_may_inherit_its_function_if_it_adds_no_member) {
    add_unchanged<Tool>("Tool");
    add_unchanged<SavedWeapon>("Weapon");
    add_unchanged<Origin>("Origin");
    add_unchanged<SavedPoint2>("Point2");
    add_unchanged<Path>("Path");
    const Entity entity =
        before.create(Tool{}, SavedWeapon{}, Origin{{1}}, SavedPoint2{{2}, 3}, Path{{4, 5}});
    before.get<Tool>(entity).weight = 4;
    before.get<SavedWeapon>(entity).damage = 12;
    run_round_trip();
    BOOST_CHECK(after.get<Tool>(entity).weight == 4 && after.get<SavedWeapon>(entity).damage == 12);
    BOOST_CHECK(after.get<Origin>(entity).x == 1 && after.get<SavedPoint2>(entity).y == 3);
    BOOST_TEST(after.get<Path>(entity).at(1) == 5);
}

ROUND_TRIP_TEST_CASE(a_derived_class_that_inherits_its_function_and_adds_a_member_is_rejected) {
    check_rejected<Weapon>("Weapon");
    check_rejected<Point2>("Point2");
    check_rejected<Bag>("Bag");
    add_unchanged<Party<Weapon>>("Party");
    before.create(Party<Weapon>{{}, std::make_shared<Weapon>()});
    support::check_error([&] { save(); }, {"Weapon", "inherits"});
}

ROUND_TRIP_TEST_CASE(a_generated_default_is_evaluated_for_each_value) {
    add_changed<Level, Actor>("Actor");
    add_changed<OldSquad, Squad>("Squad");
    before.create_many(3, Level{5}, OldSquad{{1}, {{2}, {3}}, {{{4}}}});
    run_round_trip();
    std::set<int> ids;
    after.query<const Actor, const Squad>().each([&](const Actor& actor, const Squad& squad) {
        BOOST_CHECK(actor.level == 5 && actor.same_id == actor.id && squad.guards[0].level == 4);
        ids.insert({actor.id, squad.leader.id, squad.members.at(0).id, squad.members.at(1).id,
                    squad.guards[0].id, squad.guards[1].id});
    });
    BOOST_TEST(ids.size() == 18U);
}

BOOST_AUTO_TEST_CASE(the_hash_does_not_depend_on_generated_defaults) {
    const auto get_hash = [] {
        cairn::Schema schema;
        schema.add<Actor>("Actor");
        cairn::World world;
        world.create(Actor{1, 2, 3});
        return cairn::snapshot::hash(world, schema);
    };
    const std::uint64_t first = get_hash();
    BOOST_TEST(get_hash() == first);
}

ROUND_TRIP_TEST_CASE(floats_in_trees_and_conversions_do_not_depend_on_the_rounding_mode) {
    add_unchanged<Samples>("Samples");
    add_changed<Wide, Narrow>("Value");
    Samples samples{{std::bit_cast<float>(0x12345U)}};
    for (int index = 1; index < 200; ++index) {
        samples.values.push_back(1.0F / static_cast<float>(index));
    }
    const Entity entity = before.create(samples, Wide{0.1});
    const std::uint64_t hash = cairn::snapshot::hash(before, old_schema);
    for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
        std::fesetround(mode);
        run_round_trip();
        const Entity copy = cairn::clone(after, schema, entity);
        const std::uint64_t hash_in_mode = cairn::snapshot::hash(before, old_schema);
        const int mode_afterwards = std::fegetround();
        std::fesetround(FE_TONEAREST);
        BOOST_TEST(mode_afterwards == mode);
        BOOST_TEST(hash_in_mode == hash);
        BOOST_CHECK(after.get<Samples>(copy).values == samples.values);
        BOOST_TEST(after.get<Narrow>(copy).value == 0.1F);
    }
}
