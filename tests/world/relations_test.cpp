// Links between entities, their values and hooks, and the `ChildOf` hierarchy.
#include "support/components.hpp"
#include "support/errors.hpp"
#include "support/memory.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

struct Targets {};
struct Holds {
    int count = 1;
};
struct Owns {
    std::shared_ptr<int> token;
};

struct EntitiesFixture {
    cairn::World world;
    std::vector<Entity> ids = world.create_many(200'000, Dwarf{});
};

// Entity 0 has the children 1, 2 and 3. Entity 1 has the child 4. Entities 5 to 7 have no links.
struct TreeFixture {
    TreeFixture() {
        for (const std::size_t child : {1U, 2U, 3U, 4U}) {
            world.link<ChildOf>(ids[child], ids[child / 4]);
        }
    }

    [[nodiscard]] std::vector<Entity> get_descendants(Entity root) const {
        std::vector<Entity> descendants;
        world.for_each_descendant(root, [&](Entity entity) { descendants.push_back(entity); });
        return descendants;
    }

    World world;
    std::vector<Entity> ids = world.create_many(8, Dwarf{});
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(relations, EntitiesFixture)

BOOST_AUTO_TEST_CASE(links_keep_their_order_and_create_no_archetypes) {
    BOOST_CHECK(world.link<Targets>(ids[0], ids[2]) && world.link<Targets>(ids[0], ids[1]));
    BOOST_CHECK(world.link<Targets>(ids[1], ids[1]) && !world.link<Targets>(ids[0], ids[2]));
    BOOST_CHECK(std::ranges::equal(world.targets<Targets>(ids[0]), std::vector{ids[2], ids[1]}));
    BOOST_CHECK(std::ranges::equal(world.sources<Targets>(ids[1]), std::vector{ids[0], ids[1]}));
    BOOST_CHECK(world.targets<ChildOf>(ids[0]).empty() && world.archetypes().size() == 1);
    BOOST_CHECK(world.unlink<Targets>(ids[0], ids[2]) && !world.unlink<Targets>(ids[0], ids[2]));

    world.destroy(ids[1]);
    const Entity slot_successor = world.create();
    BOOST_CHECK(world.targets<Targets>(ids[0]).empty() &&
                world.sources<Targets>(slot_successor).empty());
    check_error([&] { world.link<Targets>(ids[0], ids[1]); }, {"entity 2", "dead"});
}

BOOST_AUTO_TEST_CASE(a_child_has_one_parent_and_no_cycle) {
    world.link<ChildOf>(ids[1], ids[0]);
    world.link<ChildOf>(ids[2], ids[0]);
    world.link<ChildOf>(ids[3], ids[2]);
    check_error([&] { world.link<ChildOf>(ids[0], ids[3]); }, {"entity 1", "entity 4", "cycle"});
    check_error([&] { world.link<ChildOf>(ids[2], ids[2]); }, {"cycle"});
    BOOST_CHECK(world.target<ChildOf>(ids[2]) == ids[0]);
    world.link<ChildOf>(ids[2], ids[4]);
    world.destroy(ids[0]);
    BOOST_CHECK(!world.alive(ids[1]) && world.alive(ids[3]) &&
                world.target<ChildOf>(ids[2]) == ids[4]);
}

BOOST_AUTO_TEST_CASE(a_deep_chain_is_built_from_either_end_and_destroyed_without_recursion) {
    const std::size_t half = ids.size() / 2;
    for (std::size_t i = 1; i < half; ++i) {
        world.link<ChildOf>(ids[i], ids[i - 1]);
        world.link<ChildOf>(ids[half + i - 1], ids[half + i]);
    }
    world.destroy(ids.front());
    std::size_t run_count = 0;
    const auto hook = world.on_remove<Dwarf>([&](cairn::World&, Entity) { ++run_count; });
    world.destroy(ids.back());
    BOOST_CHECK(world.size() == 0 && run_count == half);
}

BOOST_AUTO_TEST_CASE(entities_may_be_destroyed_during_iteration) {
    for (std::size_t i = 1; i <= 1000; ++i) {
        world.link<Targets>(ids[0], ids[i]);
    }
    std::size_t visited_count = 0;
    for (const Entity target : world.targets<Targets>(ids[0])) {
        ++visited_count;
        BOOST_CHECK(world.destroy(target));
        world.destroy(Entity::from_id(target.id() + 1));
    }
    BOOST_CHECK(visited_count == 500 && world.targets<Targets>(ids[0]).empty());
    world.validate();
}

BOOST_AUTO_TEST_CASE(links_are_counted_at_either_end) {
    world.link<Targets>(ids[0], ids[2]);
    world.link<Targets>(ids[1], ids[2]);
    BOOST_CHECK(world.source_count<Targets>(ids[2]) == 2 &&
                world.target_count<Targets>(ids[2]) == 0);
    BOOST_CHECK(world.target_count<Targets>(ids[0]) == 1 &&
                world.target_count<ChildOf>(ids[0]) == 0);
    world.destroy(ids[0]);
    world.link<Targets>(world.create(), ids[2]);
    BOOST_CHECK(world.target_count<Targets>(ids[0]) == 0 &&
                world.source_count<Targets>(ids[2]) == 2);
}

BOOST_AUTO_TEST_CASE(destroying_through_a_query_removes_links_and_children) {
    const Entity elf = world.create(Elf{});
    world.link<Targets>(elf, ids[7]);
    world.link<ChildOf>(ids[9], elf);
    world.query<Dwarf>().destroy();
    world.validate();
    BOOST_CHECK(world.target_count<Targets>(elf) == 0 && world.source_count<ChildOf>(elf) == 0);
    BOOST_CHECK(world.create(Dwarf{}).index() == ids.back().index());

    world.link<ChildOf>(elf, world.create(Dwarf{}));
    world.query<Dwarf>().destroy();
    BOOST_CHECK(world.size() == 0);
}

BOOST_AUTO_TEST_CASE(a_childs_hook_runs_when_its_parent_has_none) {
    world.link<ChildOf>(world.create(Elf{}), ids[0]);
    int run_count = 0;
    const auto hook = world.on_remove<Elf>([&](cairn::World&, Entity) { ++run_count; });
    world.destroy(ids[0]);
    BOOST_CHECK(run_count == 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(link_values_and_hooks, TreeFixture)

BOOST_AUTO_TEST_CASE(a_link_has_a_value) {
    BOOST_CHECK(world.link(ids[0], ids[1], Holds{3}) && world.link<Holds>(ids[0], ids[2]));
    world.get_link<Holds>(ids[0], ids[1]).count += 1;
    BOOST_CHECK(!world.link<Holds>(ids[0], ids[1]));
    world.for_each_target<Holds>(ids[0], [](Entity, Holds& holds) { holds.count *= 10; });
    const World& view = world;
    int total = 0;
    view.for_each_source<Holds>(ids[1], [&](Entity, const Holds& holds) { total += holds.count; });
    BOOST_CHECK(total == 40 && view.get_link<Holds>(ids[0], ids[2]).count == 10);
    BOOST_CHECK(world.try_get_link<Holds>(ids[1], ids[0]) == nullptr);
    check_error([&] { world.get_link<Holds>(ids[1], ids[0]); }, {"Holds", "entity 2 to entity 1"});
    world.destroy(ids[2]);
    check_error([&] { view.get_link<const Holds>(ids[0], ids[2]); }, {"entity 3", "dead"});
}

BOOST_AUTO_TEST_CASE(link_values_are_destroyed_before_resources) {
    long use_count = 0;
    const auto token = std::make_shared<int>();
    world.set_resource(
        std::shared_ptr<void>{nullptr, [&](void*) { use_count = token.use_count(); }});
    world.link(ids[0], ids[1], Owns{token});
    world = World{};
    BOOST_CHECK(use_count == 1);
}

BOOST_AUTO_TEST_CASE(on_unlink_runs_once_however_hooks_reenter) {
    int run_count = 0;
    const auto first = world.on_unlink<ChildOf>([&](World& w, Entity child, Entity parent) {
        ++run_count;
        w.unlink<ChildOf>(child, parent);
        w.destroy(child);
        w.destroy(parent);
    });
    const auto second = world.on_unlink<ChildOf>([&](World& w, Entity child, Entity parent) {
        run_count += w.linked<ChildOf>(child, parent) && w.has<Dwarf>(parent) ? 100 : 0;
    });
    BOOST_CHECK(!world.link<ChildOf>(ids[4], ids[5]));
    world.validate();
    BOOST_CHECK(run_count == 404 && world.size() == 3);
}

BOOST_AUTO_TEST_CASE(on_unlink_runs_for_bulk_destroys_and_discards_but_not_for_clear) {
    int total = 0;
    const auto hook = world.on_unlink<Holds>([&](World& w, Entity source, Entity target) {
        total += w.get_link<Holds>(source, target).count;
    });
    world.link(world.create(Elf{}), ids[0], Holds{1});
    world.query<Elf>().destroy();
    cairn::Commands commands{world};
    world.link(ids[0], commands.create(Elf{}), Holds{10});
    world.for_each_target<Holds>(ids[0], [&](Entity) { commands.discard(); });
    BOOST_CHECK(total == 11 && world.size() == ids.size());
    world.link(ids[0], ids[1], Holds{100});
    world.clear();
    BOOST_CHECK(total == 11);
}

BOOST_AUTO_TEST_CASE(a_failing_hook_keeps_the_link_unless_an_end_is_discarded) {
    const auto hook =
        world.on_unlink<ChildOf>([](World&, Entity, Entity) { throw std::runtime_error{"hook"}; });
    check_error([&] { world.link<ChildOf>(ids[4], ids[5]); }, {"hook"});
    BOOST_CHECK(world.target<ChildOf>(ids[4]) == ids[1]);
    {
        cairn::Commands commands{world};
        world.link<ChildOf>(ids[5], commands.create(Elf{}));
    }
    BOOST_CHECK(world.size() == ids.size() && !world.target<ChildOf>(ids[5]));
}

BOOST_AUTO_TEST_CASE(a_hook_may_clear_or_replace_the_world) {
    auto hook = world.on_unlink<ChildOf>([](World& w, Entity, Entity) { w.clear(); });
    BOOST_CHECK(world.destroy(ids[0]) && world.size() == 0);
    hook = world.on_link<ChildOf>([](World& w, Entity, Entity) { w = World{}; });
    check_error([&] { world.link<ChildOf>(world.create(), world.create()); }, {"destroyed"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(hierarchy, TreeFixture)

BOOST_AUTO_TEST_CASE(descendants_are_visited_parents_first) {
    BOOST_CHECK(get_descendants(ids[0]) == (std::vector{ids[1], ids[4], ids[2], ids[3]}));
    BOOST_CHECK(get_descendants(ids[1]) == std::vector{ids[4]} && get_descendants({}).empty());
}

BOOST_AUTO_TEST_CASE(siblings_are_reordered) {
    std::vector<Entity> expected{ids[1], ids[2], ids[3], ids[5], ids[6]};
    world.link<ChildOf>(ids[5], ids[0]);
    world.link<ChildOf>(ids[6], ids[0]);
    std::mt19937 random{1};
    for (int step = 0; step < 200; ++step) {
        const Entity child = expected[random() % 5];
        const std::size_t index = random() % 5;
        std::erase(expected, child);
        expected.insert(expected.begin() + static_cast<std::ptrdiff_t>(index), child);
        world.set_child_index(child, index);
        world.validate();
        BOOST_REQUIRE(std::ranges::equal(world.sources<ChildOf>(ids[0]), expected) &&
                      world.get_child_index(child) == index);
    }
    check_error([&] { world.set_child_index(ids[1], 5); }, {"entity 2", "index 5", "is 4"});
    check_error([&] { world.set_child_index(ids[0], 0); }, {"entity 1", "no parent"});
}

BOOST_AUTO_TEST_CASE(components_are_set_and_removed_recursively) {
    std::vector<Entity> added;
    const auto hook = world.on_add<Frozen>([&](World&, Entity entity) { added.push_back(entity); });
    world.set(ids[2], Health{1});
    world.set_recursive(ids[0], Frozen{}, Health{7});
    BOOST_CHECK(added == (std::vector{ids[0], ids[1], ids[4], ids[2], ids[3]}));
    world.remove_recursive<Frozen>(ids[1]);
    BOOST_CHECK(world.query<Frozen>().count() == 3 && world.get<Health>(ids[2]).points == 7);
    check_error([&] { world.remove_recursive<Frozen>({}); }, {"null"});
}

BOOST_AUTO_TEST_CASE(a_walk_forbids_only_changes_to_its_relation) {
    world.link<ChildOf>(ids[6], ids[5]);
    world.link<Targets>(ids[0], ids[6]);
    world.set(ids[7], Elf{});
    world.set(ids[5], Elf{});
    world.for_each_target<Targets>(ids[0], [&](Entity) {
        check_error([&] { world.link<Targets>(ids[1], ids[2]); }, {"Targets", "Commands"});
        check_error([&] { world.unlink<Targets>(ids[0], ids[6]); }, {"walking"});
        check_error([&] { world.destroy(ids[5]); }, {"entity 7", "walking"});
        check_error([&] { world.query<Elf>().destroy(); }, {"walking"});
        check_error([&] { world.clear(); }, {"walking"});
        check_error([&] { const cairn::detail::ReplaceBuilder load{world}; }, {"load", "walking"});
        BOOST_CHECK(world.size() == ids.size() && world.destroy(ids[1]));
    });
    world.for_each_descendant(ids[0], [&](Entity child) {
        check_error([&] { world.set_child_index(child, 0); }, {"ChildOf", "walking"});
        world.set(child, Frozen{});
        world.link<Targets>(child, world.create());
    });
    BOOST_CHECK(world.query<Frozen>().count() == 2 && world.unlink<Targets>(ids[0], ids[6]));
}

BOOST_AUTO_TEST_CASE(a_walk_stops_when_its_world_is_destroyed) {
    std::optional<World> owner{std::move(world)};
    int visited_count = 0;
    owner->for_each_source<ChildOf>(ids[0], [&](Entity) {
        ++visited_count;
        owner->for_each_descendant(ids[0], [&](Entity) {
            ++visited_count;
            owner.reset();
        });
    });
    BOOST_CHECK(visited_count == 2);
}

BOOST_AUTO_TEST_CASE(commands_record_every_change) {
    cairn::Commands commands{world};
    const auto token = std::make_shared<int>();
    world.for_each_source<ChildOf>(ids[0], [&](Entity child) {
        commands.set_child_index(child, 0);
        commands.link(ids[0], child, Owns{token});
    });
    commands.link<Holds>(ids[0], ids[1]);
    commands.unlink<Owns>(ids[0], ids[2]);
    commands.set_recursive(ids[0], Health{7});
    commands.remove_recursive<Health>(ids[1]);
    world.destroy(ids[3]);
    commands.apply();
    BOOST_CHECK(get_descendants(ids[0]) == (std::vector{ids[2], ids[1], ids[4]}));
    BOOST_CHECK(token.use_count() == 2 && world.get_link<Owns>(ids[0], ids[1]).token == token);
    BOOST_CHECK(world.query<Health>().count() == 2 && world.linked<Holds>(ids[0], ids[1]));
}

BOOST_AUTO_TEST_CASE(a_chain_of_a_million_is_compact_and_needs_no_recursion) {
    const std::vector<Entity> chain = world.create_many(1'000'000);
    [[maybe_unused]] const auto growth = measure_peak_memory_growth([&] {
        for (std::size_t i = 1; i < chain.size(); ++i) {
            world.link<ChildOf>(chain[i], chain[i - 1]);
        }
    });
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    BOOST_CHECK_LE(growth.value_or(0), 24 * chain.size());
#endif
    BOOST_CHECK(get_descendants(chain.front()).size() == chain.size() - 1);
    world.destroy(chain.front());
    BOOST_CHECK(world.size() == ids.size());
}

BOOST_AUTO_TEST_SUITE_END()
