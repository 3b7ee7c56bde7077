// `instantiate` and `instantiate_many`, directly and through `Commands`.
#include <cstddef>
#include <limits>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/allocations.hpp"

#include "transfer/prefab_fixture.hpp"

import cairn.history;

using namespace prefabs;

namespace {

using Mover = cairn::Kind<Position, Velocity, Health>;

constexpr cairn::WorldOptions tiny_chunks{.chunk_bytes = 64, .min_entities_per_chunk = 3};

std::size_t count_prefab_tags(const cairn::World& world, Entity root) {
    std::size_t count = world.has<Prefab>(root) ? 1 : 0;
    world.for_each_descendant(root,
                              [&](Entity entity) { count += world.has<Prefab>(entity) ? 1U : 0U; });
    return count;
}

/// Makes one random change to the tree of `root`.
void edit_tree(cairn::World& world, Entity root, std::mt19937& random) {
    std::vector<Entity> tree{root};
    world.for_each_descendant(root, [&](Entity entity) { tree.push_back(entity); });
    const Entity entity = tree[random() % tree.size()];
    const Entity other = tree[random() % tree.size()];
    const auto number = static_cast<int>(random() % 100);
    switch (random() % 12) {
    case 0:
    case 1:
        world.link<ChildOf>(world.create(Health{number}, Prefab{}), entity);
        break;
    case 2:
        static_cast<void>(entity != root && world.destroy(entity));
        break;
    case 3:
        world.set(entity, Health{number});
        break;
    case 4:
        world.remove<Health>(entity);
        break;
    case 5:
        static_cast<void>(entity != root && world.link<ChildOf>(entity, root));
        break;
    case 6:
        if (entity != root) {
            world.set_child_index(entity, 0);
        }
        break;
    case 7:
        world.link(entity, other, Holds{number});
        break;
    case 8:
        world.set_enabled<Name>(root, number % 2 == 0);
        break;
    case 9:
        world.set(entity, Wields{other});
        break;
    case 10:
        world.remove<Prefab>(entity);
        break;
    default:
        static_cast<void>(entity != root && world.unlink<ChildOf>(entity, root));
    }
}

} // namespace

BOOST_FIXTURE_TEST_CASE(an_instance_is_a_copy_without_the_tag_and_the_parent, PrefabFixture) {
    const Entity root = cairn::instantiate(world, schema, goblin);
    check_copy(world, root);
    BOOST_TEST(count_prefab_tags(world, root) == 0U);
    BOOST_TEST(count_prefab_tags(world, goblin) == 4U);
    BOOST_CHECK(!world.target<ChildOf>(root) && !world.is_enabled<Position>(root));
    BOOST_CHECK(world.target<Targets>(root) == king && world.linked<Knows>(root, king));
    BOOST_CHECK(world.target<Married>(king) == goblin);
    BOOST_TEST(world.get_link<Holds>(root, king).count == 4);
    BOOST_TEST(world.get<Opinions>(root).by_entity.at(king) == 3);
    BOOST_TEST(world.query<const Name>().count() == 5U);
}

BOOST_FIXTURE_TEST_CASE(overrides_are_in_place_before_hooks_run, PrefabFixture) {
    std::vector<std::string> events;
    const auto on_add = world.on_add<Health>([&](cairn::World& current, Entity entity) {
        check_copy(current, entity);
        BOOST_TEST(current.get<Velocity>(entity).x == 0.F);
        events.push_back("add " + current.get<Name>(entity).text);
    });
    const auto on_set = world.on_set<Position>([&](cairn::World& current, Entity entity) {
        events.push_back("set " + std::to_string(int(current.get<Position>(entity).x)));
    });
    const auto on_child = world.on_link<ChildOf>([&](cairn::World& current, Entity child, Entity) {
        events.push_back("link " + current.get<Name>(child).text.substr(0, 2));
    });
    const auto on_guard =
        world.on_link<Guards>([&](cairn::World&, Entity, Entity) { events.emplace_back("guard"); });
    const std::size_t archetype_count = world.archetypes().size();
    const Entity root =
        cairn::instantiate(world, schema, goblin, Mover{}, Position{8, 0, 0}, Name{"boss"});
    BOOST_TEST(events == (Names{"add boss", "set 8", "set 3", "set 2", "link sh", "link sw",
                                "link gg", "guard"}),
               boost::test_tools::per_element());
    BOOST_TEST(world.get<Health>(root).points == 5);
    BOOST_TEST(!world.is_enabled<Position>(root));
    BOOST_TEST(world.archetypes().size() == archetype_count + 1);
}

BOOST_FIXTURE_TEST_CASE(an_override_may_be_move_only_and_absent_from_the_schema, PrefabFixture) {
    const Entity root =
        cairn::instantiate(world, schema, goblin, std::make_unique<int>(6), cairn::Disabled{});
    BOOST_TEST(*world.get<std::unique_ptr<int>>(root) == 6);
    BOOST_TEST(world.has<cairn::Disabled>(root));
    const Entity other = cairn::instantiate(world, schema, goblin, Opinions{{{gem, 1}}});
    BOOST_TEST(world.get<Opinions>(other).by_entity.at(gem) == 1);
}

BOOST_AUTO_TEST_CASE(many_instances_equal_repeated_calls_for_any_chunk_size) {
    PrefabFixture bulk{tiny_chunks};
    PrefabFixture single;
    for (PrefabFixture* fixture : {&bulk, &single}) {
        for (const Entity entity : fixture->world.create_many(30, Health{})) {
            fixture->world.destroy(entity);
        }
    }
    const Name name{std::string(40, 'n')};
    const auto roots = cairn::instantiate_many(bulk.world, bulk.schema, bulk.goblin, 200, name);
    BOOST_REQUIRE(roots.size() == 200U);
    for (const Entity root : roots) {
        BOOST_CHECK(cairn::instantiate(single.world, single.schema, single.goblin, name) == root);
    }
    PrefabFixture::check_copy(bulk.world, roots.back());
    BOOST_CHECK(bulk.encode() == single.encode());
}

// The second world frees its plans before each call, and is often reloaded.
BOOST_AUTO_TEST_CASE(an_edited_prefab_gives_the_same_instances_as_in_a_reloaded_world) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        PrefabFixture cached{seed % 2 == 0 ? tiny_chunks : cairn::WorldOptions{}};
        PrefabFixture fresh;
        for (PrefabFixture* fixture : {&cached, &fresh}) {
            cairn::World& world = fixture->world;
            std::mt19937 random{seed};
            for (int step = 0; step < 60; ++step) {
                edit_tree(world, fixture->goblin, random);
                if (fixture == &fresh && step % 10 == 0) {
                    cairn::snapshot::decode(world, fresh.schema, fresh.encode());
                } else if (fixture == &fresh) {
                    world.trim();
                }
                const Entity copy = step % 20 < 15
                                        ? cairn::instantiate(world, fresh.schema, fixture->goblin)
                                        : cairn::clone(world, fresh.schema, fixture->goblin);
                if (random() % 2 == 0) {
                    world.destroy(copy);
                }
            }
            world.validate();
        }
        BOOST_CHECK_MESSAGE(cached.encode() == fresh.encode(), "seed " << seed);
    }
}

BOOST_FIXTURE_TEST_CASE(an_instance_follows_retained_references_restores_and_schema_changes,
                        PrefabFixture) {
    const cairn::Checkpoint start = cairn::checkpoint(world, schema);
    cairn::instantiate_many(world, schema, goblin, 2);
    cairn::instantiate(world, schema, goblin);
    auto [health, name] = world.get<Health, Name>(goblin);
    health.points = 77;
    name.text = "edited";
    const Entity root = cairn::instantiate(world, schema, goblin);
    BOOST_CHECK(world.get<Health>(root).points == 77 && world.get<Name>(root).text == "edited");

    cairn::restore(world, start);
    check_copy(world, cairn::instantiate(world, schema, goblin));
    schema = cairn::Schema{};
    support::check_error([&] { cairn::instantiate(world, schema, goblin); }, {"schema lacks"});
}

BOOST_FIXTURE_TEST_CASE(a_repeated_instance_of_plain_data_allocates_nothing, PrefabFixture) {
    const Entity root = world.create(Position{}, Prefab{});
    world.link<ChildOf>(world.create(Health{}, Prefab{}), root);
    world.reserve<Position>(10);
    world.reserve<Health>(10);
    cairn::instantiate(world, schema, root, Position{});
    const std::size_t allocation_count = support::get_allocation_count();
    cairn::instantiate(world, schema, root, Position{});
    BOOST_TEST(support::get_allocation_count() == allocation_count);
}

BOOST_FIXTURE_TEST_CASE(cached_queries_see_new_instances, PrefabFixture) {
    auto held = world.query<const Position, cairn::Parent<const Health>>();
    auto changed = world.query<const Name>().changed<Name>();
    const auto count_held = [&] {
        int count = 0;
        held.each(
            [&](const Position&, cairn::Parent<const Health> parent) { count += parent ? 1 : 0; });
        return count;
    };
    for (int round = 0; round < 3; ++round) {
        BOOST_TEST(count_held() == 4 * round);
        changed.each([](const Name&) {});
        cairn::instantiate_many(world, schema, goblin, 2);
        BOOST_TEST(changed.count() >= 8U);
    }
}

BOOST_FIXTURE_TEST_CASE(a_failed_call_changes_nothing, PrefabFixture) {
    const auto bytes = encode();
    const auto check_unchanged = [&] {
        world.validate();
        BOOST_CHECK(encode() == bytes);
    };
    const auto instantiate = [&] { cairn::instantiate(world, schema, goblin, Velocity{}); };
    support::check_error([&] { cairn::instantiate(world, schema, Entity{}); }, {"not alive"});
    support::check_error([&] { world.query<Name>().each([&](Name&) { instantiate(); }); },
                         {"instantiate", "Commands"});
    support::check_error([&] { world.for_each_descendant(sword, [&](Entity) { instantiate(); }); },
                         {"walking", "ChildOf"});
    support::check_error(
        [&] {
            cairn::instantiate_many(world, schema, goblin, std::numeric_limits<std::size_t>::max());
        },
        {"copies of 4 entities"});
    BOOST_TEST(cairn::instantiate_many(world, schema, goblin, 0).empty());
    support::SelfReferential::copies_until_failure = 3;
    support::check_error(
        [&] { cairn::instantiate_many(world, schema, goblin, 5, support::SelfReferential{1}); },
        {"the copy failed"});
    BOOST_TEST(support::SelfReferential::instance_count == 0);
    check_unchanged();

    const auto hook = world.on_link<ChildOf>([](cairn::World&, Entity, Entity) {});
    BOOST_TEST(support::fail_each_allocation(
                   [&] { cairn::instantiate_many(world, schema, goblin, 3, Velocity{}); },
                   check_unchanged) > 20U);
    BOOST_TEST(world.size() == 18U);
}

BOOST_FIXTURE_TEST_CASE(a_hook_may_instantiate_the_same_prefab, PrefabFixture) {
    std::vector<Entity> roots;
    const auto hook = world.on_add<Health>([&](cairn::World& current, Entity entity) {
        roots.push_back(entity);
        if (roots.size() < 4) {
            cairn::instantiate(current, schema, goblin);
        }
    });
    cairn::instantiate_many(world, schema, goblin, 2);
    BOOST_TEST(roots.size() == 5U);
    for (const Entity root : roots) {
        check_copy(world, root);
    }
}

BOOST_AUTO_TEST_CASE(a_very_deep_prefab_is_instantiated) {
    cairn::World world;
    const std::vector<Entity> chain = world.create_many(20'000, Prefab{});
    for (std::size_t i = 1; i < chain.size(); ++i) {
        world.link<ChildOf>(chain[i - 1], chain[i]);
    }
    const Entity root = cairn::instantiate(world, cairn::Schema{}, chain.back());
    std::size_t depth = 0;
    for (Entity entity = root; world.source_count<ChildOf>(entity) == 1; ++depth) {
        entity = world.sources<ChildOf>(entity).front();
    }
    BOOST_TEST(depth + 1 == chain.size());
    world.validate();
}

BOOST_FIXTURE_TEST_CASE(commands_instantiate_and_clone_from_a_loop, PrefabFixture) {
    cairn::Commands commands{world};
    std::vector<Entity> roots;
    Entity copy;
    world.query<const Name>().each([&](const Name&) {
        roots = commands.instantiate_many(schema, goblin, 2, Name{std::string(40, 'm')});
        roots.push_back(cairn::instantiate(commands, make_schema(), goblin, Mover{}));
        roots.push_back(commands.instantiate(schema, goblin));
        commands.link<ChildOf>(roots.back(), king);
        copy = commands.clone(schema, goblin);
    });
    BOOST_CHECK(world.alive(roots[0]) && !world.has<Name>(roots[0]));
    support::check_error([&] { cairn::instantiate(world, schema, copy); }, {"apply the commands"});
    world.get<Health>(goblin).points = 6;
    commands.apply();
    for (const Entity root : roots) {
        check_copy(world, root);
        BOOST_CHECK(count_prefab_tags(world, root) == 0U && world.get<Health>(root).points == 6);
    }
    check_copy(world, copy);
    BOOST_TEST(world.get<Name>(roots[1]).text == std::string(40, 'm'));
    BOOST_CHECK(world.has<Velocity>(roots[2]) && world.target<ChildOf>(roots[3]) == king);
    BOOST_CHECK(world.target<ChildOf>(copy) == library && world.has<Prefab>(copy));
    BOOST_TEST(world.size() == 26U);
}

BOOST_FIXTURE_TEST_CASE(a_pending_root_keeps_what_it_gets_before_apply, PrefabFixture) {
    cairn::Commands commands{world};
    const Entity root = commands.instantiate(schema, goblin, Health{1});
    const Entity hat = world.create(Name{"hat"});
    world.set(root, Health{2}, Velocity{4, 0, 0});
    world.link<Targets>(root, library);
    world.link<ChildOf>(hat, root);
    int health_count = 0;
    int name_count = 0;
    const auto on_health = world.on_set<Health>([&](cairn::World&, Entity) { ++health_count; });
    const auto on_name = world.on_add<Name>([&](cairn::World&, Entity) { ++name_count; });
    commands.apply();
    BOOST_CHECK(world.get<Health>(root).points == 2 && world.get<Velocity>(root).x == 4.F);
    BOOST_CHECK(world.target<Targets>(root) == library && !world.target<ChildOf>(root));
    BOOST_CHECK(world.sources<ChildOf>(root).front() == hat);
    BOOST_CHECK(health_count == 0 && name_count == 4);
    world.destroy(hat);
    check_copy(world, root);
}

BOOST_FIXTURE_TEST_CASE(a_recorded_instance_that_cannot_be_made_leaves_no_entity, PrefabFixture) {
    cairn::Commands commands{world};
    commands.instantiate(schema, goblin, Name{std::string(40, 'd')});
    commands.discard();
    world.destroy(commands.instantiate(schema, goblin));
    commands.instantiate(schema, Entity{});
    commands.apply();
    commands.instantiate(cairn::Schema{}, goblin);
    support::check_error([&] { commands.apply(); }, {"schema lacks"});
    BOOST_TEST(world.size() == 6U);
    world.validate();
}

BOOST_FIXTURE_TEST_CASE(a_rollback_restores_a_recorded_instance, PrefabFixture) {
    cairn::Commands commands{world};
    const Entity root = commands.instantiate(schema, goblin, Name{std::string(40, 't')});
    const auto apply_and_fail = [&] {
        commands.apply();
        throw std::runtime_error{"rolled back"};
    };
    support::check_error([&] { cairn::transaction(world, schema, apply_and_fail); },
                         {"rolled back"});
    BOOST_TEST(world.size() == 7U);
    commands.apply();
    check_copy(world, root);
    BOOST_TEST(world.get<Name>(root).text == std::string(40, 't'));
}
