// Clones and merges.
#include <map>
#include <new>
#include <set>
#include <string>
#include <vector>

#include "support/allocations.hpp"

#include "schema/round_trip_fixture.hpp"

namespace {

using cairn::ChildOf;

struct Name {
    std::string text;
};
struct Holds {
    Entity hand;
    std::map<Entity, int> opinions;
};
struct Sprite {
    int handle = -1;
};
struct Targets {};

struct HierarchyFixture {
    HierarchyFixture() {
        schema.add<Name>("Name");
        schema.add<Holds>("Holds");
        schema.add<Targets>("Targets");
        schema.transient<Sprite>("Sprite");
        world.destroy(dead);
        world.set(dwarf, Holds{sword, {{orc, -5}, {gem, 9}, {dead, 1}}}, Sprite{7});
        world.link<ChildOf>(dwarf, hall);
        world.link<ChildOf>(sword, dwarf);
        world.link<ChildOf>(gem, sword);
        world.link<Targets>(dwarf, orc);
        world.link<Targets>(gem, dwarf);
        world.link<Targets>(orc, dwarf);
    }

    cairn::Schema schema;
    cairn::World world;
    Entity gem = world.create(Name{std::string(40, 'g')});
    Entity hall = world.create();
    Entity orc = world.create(Name{"orc"});
    Entity dead = world.create();
    Entity sword = world.create(Name{"sword"});
    Entity dwarf = world.create(Name{"dwarf"});
};

} // namespace

BOOST_FIXTURE_TEST_CASE(a_clone_copies_descendants_and_keeps_external_references,
                        HierarchyFixture) {
    const Entity copy = cairn::clone(world, schema, dwarf);
    world.validate();
    BOOST_TEST(world.size() == 8U);
    const Entity new_sword = world.sources<ChildOf>(copy).front();
    const Entity new_gem = world.sources<ChildOf>(new_sword).front();
    BOOST_CHECK(copy != dwarf && new_sword != sword && new_gem != gem);
    // Replays rely on the order of ids: by archetype, and then parents first.
    BOOST_CHECK(new_sword.index() == dead.index() && copy.id() == new_gem.id() + 1);
    BOOST_TEST(world.get<Name>(copy).text == "dwarf");
    BOOST_TEST(world.get<Name>(new_gem).text == world.get<Name>(gem).text);
    BOOST_CHECK(world.get<Holds>(copy).hand == new_sword);
    BOOST_CHECK((world.get<Holds>(copy).opinions ==
                 std::map<Entity, int>{{orc, -5}, {new_gem, 9}, {dead, 1}}));
    BOOST_CHECK(world.target<ChildOf>(copy) == hall && world.get<Sprite>(copy).handle == -1);
    BOOST_CHECK(world.linked<Targets>(copy, orc) && world.linked<Targets>(new_gem, copy));
    BOOST_CHECK(!world.linked<Targets>(orc, copy) && world.get<Holds>(dwarf).hand == sword);
}

BOOST_FIXTURE_TEST_CASE(a_clone_of_plain_data_follows_the_same_rules, HierarchyFixture) {
    schema.add<int>("Score");
    world.create(1);
    const Entity coin = world.create(7, Targets{});
    world.create(2, Targets{});
    const Entity last = world.create(8, Targets{});
    world.link<ChildOf>(last, hall);
    world.link<Targets>(last, last);
    world.link<Targets>(last, coin);
    int hook_count = 0;
    const auto hook = world.on_add<int>([&](cairn::World&, Entity) { ++hook_count; });
    const Entity copy = cairn::clone(world, schema, last);
    world.validate();
    BOOST_CHECK(world.get<int>(copy) == 8 && world.has<Targets>(copy) && hook_count == 1);
    BOOST_CHECK(world.target<ChildOf>(copy) == hall && !world.linked<Targets>(copy, last));
    BOOST_CHECK(world.linked<Targets>(copy, copy) && world.linked<Targets>(copy, coin));
    world.set(coin, Sprite{3});
    BOOST_TEST(world.get<Sprite>(cairn::clone(world, schema, coin)).handle == -1);
}

BOOST_FIXTURE_TEST_CASE(hooks_run_after_a_clone_is_complete, HierarchyFixture) {
    std::vector<Entity> holders;
    const auto hook = world.on_add<Holds>([&](cairn::World& current, Entity entity) {
        holders.push_back(current.target<ChildOf>(current.get<Holds>(entity).hand));
    });
    const Entity copy = cairn::clone(world, schema, dwarf);
    BOOST_CHECK(holders == std::vector{copy});
}

BOOST_FIXTURE_TEST_CASE(a_clone_that_fails_changes_nothing, HierarchyFixture) {
    for (const Entity coin : world.create_many(10, Name{std::string(40, 'c')})) {
        world.link<ChildOf>(coin, dwarf);
    }
    const auto bytes = cairn::snapshot::encode(world, schema);
    const auto check_unchanged = [&] {
        world.validate();
        BOOST_CHECK(cairn::snapshot::encode(world, schema) == bytes);
    };
    support::check_error([&] { cairn::clone(world, schema, dead); }, {"not alive"});
    support::check_error([&] { cairn::clone(world, cairn::Schema{}, dwarf); }, {"schema lacks"});
    support::check_error(
        [&] { world.query<Holds>().each([&](Holds&) { cairn::clone(world, schema, dwarf); }); },
        {"select()"});
    check_unchanged();
    BOOST_TEST(support::fail_each_allocation([&] { cairn::clone(world, schema, dwarf); },
                                             check_unchanged) > 20U);
}

BOOST_FIXTURE_TEST_CASE(a_clone_whose_keys_would_collide_names_the_component, HierarchyFixture) {
    // The second key is the next id of a new world, which the copy of the root receives.
    cairn::World new_world;
    const Entity root = new_world.create(Name{std::string(40, 'r')});
    new_world.set(root, Holds{{}, {{root, 1}, {Entity::from_id(root.id() + 1), 2}}});
    support::check_error([&] { cairn::clone(new_world, schema, root); }, {"\"Holds\"", "opinions"});
    new_world.validate();
    BOOST_TEST(new_world.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(external_references_of_a_merge_are_dead_and_distinct, HierarchyFixture) {
    const std::vector selection{dwarf, gem};
    std::set<Entity> external_ids{orc, sword, dead};
    for (int copy = 0; copy < 2; ++copy) {
        const std::vector<Entity> added = cairn::stored::merge_world(
            world, schema, cairn::stored::capture_world(world, schema, selection));
        world.validate();
        BOOST_REQUIRE(added.size() == 2);
        const Holds holds = world.get<Holds>(added[1]);
        BOOST_CHECK(holds.opinions.at(added[0]) == 9 && world.linked<Targets>(added[0], added[1]));
        BOOST_CHECK(!world.target<ChildOf>(added[0]) && world.targets<Targets>(added[1]).empty());
        external_ids.insert(holds.hand);
        for (const auto& [other, opinion] : holds.opinions) {
            if (opinion != 9) {
                external_ids.insert(other);
            }
        }
    }
    BOOST_TEST(external_ids.size() == 9U);
    world.create_many(20);
    std::erase_if(external_ids, [&](Entity entity) { return !world.alive(entity); });
    BOOST_CHECK((external_ids == std::set{orc, sword}));
}

BOOST_FIXTURE_TEST_CASE(a_migration_receives_only_the_save_that_is_merged, HierarchyFixture) {
    world.set_resource(Name{"old "});
    const auto old_save = cairn::snapshot::encode(world, schema);
    schema.game_version(2).migrate(1, [](cairn::World& staged) {
        staged.query<Name>().each(
            [&](Name& name) { name.text.insert(0, staged.resource<Name>().text); });
    });
    world.set_resource(Name{"new "});
    const std::vector<Entity> added = cairn::snapshot::merge(world, schema, old_save);
    BOOST_TEST(added.size() == 5U);
    BOOST_TEST(world.get<Name>(world.get<Holds>(added.back()).hand).text == "old sword");
    BOOST_TEST(world.get<Name>(sword).text == "sword");
    BOOST_TEST(world.resource<Name>().text == "new ");
}
