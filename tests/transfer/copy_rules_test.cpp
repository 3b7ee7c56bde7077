// How values are copied, copies between worlds, and the stored names of the built-in tags.
#include <cairn/cereal.hpp>

#include <cereal/types/string.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/allocations.hpp"

#include "transfer/prefab_fixture.hpp"

import cairn.history;

using namespace prefabs;

namespace {

struct Shared {
    std::shared_ptr<int> value;
};
struct Cached {
    std::string text;
    int cache = 0;

    void serialize(auto& archive) { archive(CEREAL_NVP(text)); }
};
struct OwnDisabled {
    int reason = 0;
};
struct OwnPrefab {};

} // namespace

BOOST_FIXTURE_TEST_CASE(each_instance_has_its_own_shared_objects_and_no_unsaved_state,
                        PrefabFixture) {
    schema.add<Shared>("Shared");
    schema.add<Cached>("Cached");
    const auto original = std::make_shared<int>(4);
    world.set(goblin, Shared{original}, Cached{"text", 9});
    world.set(sword, Shared{original});
    const auto roots = cairn::instantiate_many(world, schema, goblin, 2);
    for (const Entity root : roots) {
        const std::shared_ptr<int>& value = world.get<Shared>(root).value;
        BOOST_CHECK(value != original && *value == 4 && value.use_count() == 2);
        BOOST_CHECK(world.get<Shared>(world.get<Wields>(root).weapon).value == value);
        BOOST_CHECK(world.get<Cached>(root).text == "text" && world.get<Cached>(root).cache == 0);
    }
}

BOOST_FIXTURE_TEST_CASE(a_clone_of_a_string_allocates_only_that_string, PrefabFixture) {
    world.reserve<Name>(10);
    const Entity first = world.create(Name{std::string(40, '1')});
    const Entity second = world.create(Name{std::string(40, '2')});
    cairn::clone(world, schema, first);
    const std::size_t allocation_count = support::get_allocation_count();
    const Entity copy = cairn::clone(world, schema, second);
    BOOST_TEST(support::get_allocation_count() == allocation_count + 1);
    BOOST_TEST(world.get<Name>(copy).text == std::string(40, '2'));
}

BOOST_FIXTURE_TEST_CASE(repeated_clones_of_unlinked_entities_follow_the_same_rules, PrefabFixture) {
    for (int number = 0; number < 20; ++number) {
        const Name name{std::string(40, 'n') + std::to_string(number)};
        const Entity original = world.create(name, Health{number}, Wields{}, Sprite{1});
        world.get<Wields>(original).weapon = original;
        const auto bytes = encode();
        Entity copy;
        support::fail_each_allocation([&] { copy = cairn::clone(world, schema, original); },
                                      [&] { BOOST_CHECK(encode() == bytes); });
        BOOST_TEST(world.get<Name>(copy).text == name.text);
        BOOST_TEST(world.get<Health>(copy).points == number);
        BOOST_CHECK(world.get<Wields>(copy).weapon == copy && world.get<Sprite>(copy).handle == -1);
    }
    world.validate();
}

BOOST_FIXTURE_TEST_CASE(a_clone_in_another_world_refers_to_nothing_outside_it, PrefabFixture) {
    world.set(shield, Wields{library});
    const auto source_bytes = encode();
    cairn::World target;
    target.create_many(10, Health{});
    const auto target_bytes = cairn::snapshot::encode(target, schema);
    Entity root;
    support::fail_each_allocation(
        [&] { root = cairn::clone(std::as_const(world), target, schema, goblin); },
        [&] { BOOST_CHECK(cairn::snapshot::encode(target, schema) == target_bytes); });
    check_copy(target, root);
    BOOST_CHECK(encode() == source_bytes && target.size() == 14U);
    BOOST_CHECK(target.has<Prefab>(root) && !target.is_enabled<Position>(root));
    BOOST_CHECK(!target.target<ChildOf>(root) && !target.target<Targets>(root));
    BOOST_CHECK(!target.target<Knows>(root) && target.target_count<Holds>(root) == 1U);
    check_copy(target, cairn::instantiate(target, schema, root));

    target.create_many(100, Health{});
    const Entity old_library = target.get<Wields>(target.sources<ChildOf>(root).front()).weapon;
    BOOST_CHECK(old_library && !target.alive(old_library));
    BOOST_TEST(target.get<Opinions>(root).by_entity.size() == 3U);
    for (const auto& [entity, opinion] : target.get<Opinions>(root).by_entity) {
        BOOST_CHECK(entity != old_library && target.alive(entity) == (opinion == 9));
    }
    BOOST_CHECK(world.target<ChildOf>(cairn::clone(world, world, schema, goblin)) == library);
}

BOOST_FIXTURE_TEST_CASE(opaque_types_are_cloned_between_worlds, PrefabFixture) {
    cairn::Schema keeping;
    keeping.keep_unknown();
    cairn::World target;
    cairn::snapshot::decode(target, keeping, encode());
    Entity root;
    {
        cairn::World source;
        cairn::snapshot::decode(source, keeping, encode());
        root = cairn::clone(source, target, keeping, goblin);
        support::check_error([&] { cairn::clone(source, world, schema, goblin); },
                             {"kept unknown"});
    }
    cairn::snapshot::decode(target, schema, cairn::snapshot::encode(target, keeping));
    check_copy(target, root);
}

ROUND_TRIP_TEST_CASE(the_builtin_tags_need_no_declaration) {
    add_unchanged<OwnDisabled>("Disabled");
    add_unchanged<OwnPrefab>("Prefab");
    const Entity builtin = before.create(cairn::Disabled{}, Prefab{});
    const Entity own = before.create(OwnDisabled{3}, OwnPrefab{});
    run_round_trip();
    const cairn::Checkpoint saved = cairn::checkpoint(after, schema);
    after.clear();
    cairn::restore(after, saved);
    BOOST_CHECK((after.has<cairn::Disabled, Prefab>(builtin) && !after.has<OwnPrefab>(builtin)));
    BOOST_CHECK(after.get<OwnDisabled>(own).reason == 3 && !after.has<Prefab>(own));
    Names names;
    for (const auto& type : cairn::stored::capture_world(after, schema).catalog.types) {
        names.push_back(type.name);
    }
    BOOST_CHECK(names == (Names{"Disabled", "Prefab", "cairn.Disabled", "cairn.Prefab"}));
}

ROUND_TRIP_TEST_CASE(a_game_keeps_the_stored_names_of_the_builtin_tags_for_its_own_types) {
    add_unchanged<OwnDisabled>("cairn.Disabled");
    old_schema.add<OwnPrefab>("cairn.Prefab");
    schema.add<OwnPrefab>("Template").formerly("cairn.Prefab");
    const Entity own = before.create(OwnDisabled{3}, OwnPrefab{});
    const Entity builtin = before.create(cairn::Disabled{}, Prefab{});
    const auto check_world = [&] {
        BOOST_CHECK(after.get<OwnDisabled>(own).reason == 3 && after.has<OwnPrefab>(own));
        BOOST_CHECK((after.has<cairn::Disabled, Prefab>(builtin) && !after.has<Prefab>(own)));
        BOOST_TEST(after.query<>().count() == 1U);
    };
    run_round_trip();
    check_world();

    // The command loads and saves every type as an opaque one.
    const cairn::Schema opaque =
        cairn::stored::make_opaque_schema(cairn::stored::capture_world(before, old_schema).catalog);
    load(opaque);
    back_end.save(after, opaque, file);
    load(schema);
    check_world();

    // After the game renames its types, the tags have their usual names again.
    back_end.save(after, schema, file);
    cairn::Schema later;
    later.add<OwnDisabled>("cairn.Disabled");
    later.add<OwnPrefab>("Template");
    load(later);
    check_world();
}

ROUND_TRIP_TEST_CASE(a_builtin_tag_may_be_declared_under_another_name) {
    schema.add<cairn::Disabled>("Hidden");
    const Entity entity = before.create(cairn::Disabled{});
    run_round_trip();
    BOOST_TEST(after.has<cairn::Disabled>(entity));
    BOOST_TEST(cairn::stored::capture_world(after, schema).catalog.types.at(0).name == "Hidden");
}
