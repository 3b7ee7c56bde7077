// Saving a part of a world, and merging a save into a running one.
#include "support/allocations.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "snapshot/fixture.hpp"

using cairn::Entity;
using cairn::World;
using support::check_error;

namespace {

/// Saves a chest and a guard, which refers to a saved, an unsaved and a dead entity.
struct PartialSaveFixture : GameFixture {
    PartialSaveFixture() {
        const Entity unsaved = world.query<game::Elf>().select().at(0);
        const Entity destroyed = world.create(game::Name{});
        world.destroy(destroyed);
        const Entity chest = world.create(game::Name{"chest"}, game::Mood{.kind = 255});
        const Entity guard =
            world.create(game::Name{"guard"}, game::Mood{.kind = 255}, game::Target{chest},
                         game::Inventory{{chest, unsaved, destroyed, destroyed, Entity{}}, {}});
        world.link<cairn::ChildOf>(chest, guard);
        world.link<game::Follows>(guard, unsaved);
        snapshot::save(world.query<const game::Mood>().where(
                           [](const game::Mood& mood) { return mood.kind == 255; }),
                       schema, save_path);
    }

    /// Checks one merged copy, and returns its dead references.
    std::vector<Entity> check_copy(const std::vector<Entity>& added) {
        BOOST_REQUIRE(added.size() == 2U);
        const auto find_by_name = [&](const char* name) {
            return *std::ranges::find(
                added, name, [&](Entity entity) { return world.get<game::Name>(entity).text; });
        };
        const Entity chest = find_by_name("chest");
        const Entity guard = find_by_name("guard");
        BOOST_CHECK(world.get<game::Target>(guard).who == chest);
        BOOST_CHECK(std::ranges::equal(world.sources<cairn::ChildOf>(guard), std::vector{chest}));
        BOOST_CHECK(std::ranges::empty(world.targets<game::Follows>(guard)));
        const std::vector<Entity>& items = world.get<game::Inventory>(guard).items;
        BOOST_CHECK(items.at(0) == chest);
        BOOST_CHECK(items.at(2) == items.at(3));
        BOOST_CHECK(items.at(4) == Entity{});
        return {items.at(1), items.at(2)};
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(partial_save, PartialSaveFixture)

BOOST_AUTO_TEST_CASE(a_partial_save_holds_only_the_selected_entities) {
    BOOST_TEST(snapshot::info(save_path).entities == 2U);
    World loaded;
    snapshot::load(loaded, schema, save_path);
    loaded.validate();
    BOOST_TEST(loaded.size() == 2U);
    BOOST_TEST(!loaded.try_resource<game::Clock>());
}

BOOST_AUTO_TEST_CASE(each_merge_creates_an_independent_copy) {
    const std::size_t size = world.size();
    const std::vector<Entity> first = snapshot::merge(world, schema, save_path);
    const std::vector<Entity> second =
        snapshot::merge(world, schema, support::read_file(save_path));
    world.validate();
    BOOST_TEST(world.size() == size + 4);

    std::vector<Entity> dead = check_copy(first);
    BOOST_CHECK(dead[0] != dead[1]);
    std::ranges::copy(check_copy(second), std::back_inserter(dead));
    BOOST_CHECK(dead[2] != dead[3]);
    game::create_entities(world, 2000);
    for (const Entity handle : dead) {
        BOOST_CHECK(handle != Entity{} && !world.alive(handle));
    }
}

BOOST_AUTO_TEST_CASE(merging_a_full_save_leaves_resources_unchanged) {
    const Bytes full_save = snapshot::encode(world, schema);
    const std::size_t size = world.size();
    const std::vector<Entity> before = world.query<const game::Name>().select();
    world.resource<game::Clock>().tick = 77;
    const std::vector<Entity> added = snapshot::merge(world, schema, full_save);
    world.validate();
    BOOST_TEST(world.size() == 2 * size);
    BOOST_TEST(world.resource<game::Clock>().tick == 77U);

    const std::set<Entity> copies{added.begin(), added.end()};
    BOOST_TEST(copies.size() == size);
    BOOST_CHECK(std::ranges::none_of(before, [&](Entity old) { return copies.contains(old); }));
    for (const Entity copy : added) {
        if (const auto* target = world.try_get<game::Target>(copy)) {
            BOOST_CHECK(world.alive(target->who) == copies.contains(target->who));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_save_of_many_megabytes_merges_exactly) {
    World large;
    for (std::size_t number = 0; number < 3000; ++number) {
        large.create(game::Name{std::string(number == 7 ? 5'000'000 : number, 'n')});
    }
    const std::vector<Entity> added =
        snapshot::merge(world, schema, snapshot::encode(large, schema));
    BOOST_CHECK(std::ranges::equal(added, large.query<>().select(), [&](Entity copy, Entity old) {
        return world.get<game::Name>(copy).text == large.get<game::Name>(old).text;
    }));
}

BOOST_AUTO_TEST_CASE(a_merge_that_fails_adds_nothing) {
    const std::string before = game::format_world(world);
    const Bytes bytes = support::read_file(save_path);
    std::filesystem::resize_file(save_path, bytes.size() - 1);
    check_error([&] { snapshot::merge(world, schema, save_path); }, {"merge", "slot", "truncated"});
    CHECK_WORLD(world, before);

    const std::uint64_t hash = snapshot::hash(world, schema);
    const std::size_t fault_count =
        support::fail_each_allocation([&] { snapshot::merge(world, schema, bytes); },
                                      [&] { BOOST_TEST(snapshot::hash(world, schema) == hash); });
    world.validate();
    BOOST_TEST_MESSAGE("failed " << fault_count << " allocations of a merge");
}

BOOST_AUTO_TEST_CASE(an_entity_list_is_saved_only_if_all_are_alive) {
    const std::vector<Entity> elves = world.query<game::Elf>().select();
    BOOST_CHECK(snapshot::encode(world, elves, schema) ==
                snapshot::encode(world.query<game::Elf>(), schema));
    world.destroy(elves.back());
    check_error([&] { snapshot::save(world, elves, schema, save_path); },
                {"slot", std::to_string(elves.back().id())});
}

BOOST_AUTO_TEST_SUITE_END()
