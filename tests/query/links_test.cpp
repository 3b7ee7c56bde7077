// Link filters and `Parent` terms.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <tuple>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;
using Entities = std::vector<Entity>;

namespace {

struct Likes {};
struct AlliedWith {
    static constexpr cairn::RelationTraits relation_traits{.symmetric = true};
};

using ParentPosition = cairn::Parent<const Position>;
using HierarchyQuery = cairn::Query<Health, const Position*, ParentPosition>;

// An entity, with the addresses of its `Health`, its `Position` and its parent's `Position`.
using Row = std::tuple<Entity, const Health*, const Position*, const Position*>;

std::vector<Row> collect_rows(const HierarchyQuery& query) {
    std::vector<Row> rows;
    query.each([&](Entity entity, Health& health, const Position* position, ParentPosition parent) {
        rows.emplace_back(entity, &health, position, parent.get());
    });
    return rows;
}

// Returns the rows of a `HierarchyQuery`, without using its cached order.
std::vector<Row> predict_rows(const World& world) {
    const auto find_position = [&](Entity entity) {
        return world.is_enabled<Position>(entity) ? &world.get<Position>(entity) : nullptr;
    };
    std::vector<Row> rows;
    const auto add_row = [&](Entity entity) {
        if (world.is_enabled<Health>(entity) && !world.has<cairn::Disabled>(entity)) {
            rows.emplace_back(entity, &world.get<Health>(entity), find_position(entity),
                              find_position(world.target<ChildOf>(entity)));
        }
    };
    std::vector<std::tuple<std::uint32_t, std::size_t, std::uint32_t, Entity>> keys;
    for (const Entity root : world.query<>().include_disabled().without_link<ChildOf>().select()) {
        keys.emplace_back(root.index() / 512, 0, root.index(), root);
    }
    for (std::size_t next = 0; next < keys.size(); ++next) {
        const auto [group, depth, index, parent] = keys[next];
        for (const Entity child : world.sources<ChildOf>(parent)) {
            keys.emplace_back(group, depth + 1, child.index(), child);
        }
    }
    std::ranges::sort(keys);
    for (const auto& key : keys) {
        add_row(std::get<Entity>(key));
    }
    return rows;
}

bool is_in_subtree(const World& world, Entity entity, Entity root) {
    while (entity && entity != root) {
        entity = world.target<ChildOf>(entity);
    }
    return entity == root;
}

// Makes one change that may move a row, or add it to or remove it from the cached views.
void change_at_random(World& world, Entities& entities, std::mt19937& generator) {
    const auto pick_entity = [&] {
        Entity& entity = entities[generator() % entities.size()];
        return world.alive(entity) ? entity : entity = world.create(Health{}, Position{});
    };
    const Entity entity = pick_entity();
    const Entity other = pick_entity();
    const bool adds = generator() % 4 != 0;
    const Entity parent = world.target<ChildOf>(entity);
    switch (generator() % 12) {
    case 0:
        return adds ? world.set(entity, Health{}) : world.remove<Health>(entity);
    case 1:
        return adds ? world.set(entity, Position{}) : world.remove<Position>(entity);
    case 2:
        return adds ? world.remove_recursive<cairn::Disabled>(entity)
                    : world.set_recursive(entity, cairn::Disabled{});
    case 3:
        return world.has<Health>(entity) ? world.set_enabled<Health>(entity, adds) : void();
    case 4:
        return world.has<Position>(entity) ? world.set_enabled<Position>(entity, adds) : void();
    case 5:
        return parent ? world.set_child_index(entity,
                                              generator() % world.source_count<ChildOf>(parent))
                      : void();
    case 6:
        adds ? world.unlink<ChildOf>(entity, parent) : world.destroy(entity);
        return;
    case 7:
        world.link<AlliedWith>(entity, other);
        return;
    default:
        if (!is_in_subtree(world, other, entity)) {
            world.link<ChildOf>(entity, other);
        }
    }
}

void inherit_health(Health& health, cairn::Parent<const Health> parent) {
    health.points = parent ? parent->points + 1 : 0;
}

struct LinksFixture {
    World world;
    Entities entities = world.create_many(6, Health{}, Position{});
    cairn::Query<Health> query = world.query<Health>();
    HierarchyQuery hierarchy = world.query<Health, const Position*, ParentPosition>();

    [[nodiscard]] Entities get_entities(std::initializer_list<std::size_t> indexes) const {
        Entities result;
        for (const std::size_t index : indexes) {
            result.push_back(entities[index]);
        }
        return result;
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(links, LinksFixture)

BOOST_AUTO_TEST_CASE(link_filters_select_rows_in_row_order) {
    BOOST_CHECK(query.with_link<Likes>().empty() && query.without_link<Likes>().count() == 6);
    world.link<Likes>(entities[4], entities[0]);
    world.link<Likes>(entities[1], entities[0]);
    world.link<Likes>(entities[1], entities[5]);
    world.link<Likes>(entities[2], entities[5]);
    world.link<ChildOf>(entities[4], entities[3]);
    const auto admirers = query.with_link<Likes>(entities[0]);
    BOOST_CHECK(query.with_link<Likes>().select() == get_entities({1, 2, 4}));
    BOOST_CHECK(query.without_link<Likes>().select() == get_entities({0, 3, 5}));
    BOOST_CHECK(admirers.select() == get_entities({1, 4}));
    BOOST_CHECK(admirers.contains(entities[4]) && !admirers.contains(entities[2]));
    BOOST_CHECK(admirers.with_link<Likes>(entities[5]).select() == get_entities({1}));
    BOOST_CHECK(admirers.without_link<Likes>(entities[5]).select() == get_entities({4}));
    BOOST_CHECK(admirers.without_link<ChildOf>().select() == get_entities({1}));
    BOOST_CHECK(query.without_link<Likes>(entities[0]).with_link<Likes>().select() ==
                get_entities({2}));

    std::vector<std::size_t> run_sizes;
    query.with_link<Likes>().each_chunk(
        [&](std::span<Health> healths) { run_sizes.push_back(healths.size()); });
    BOOST_CHECK((run_sizes == std::vector<std::size_t>{2, 1}));

    world.set_enabled<Health>(entities[1], false);
    admirers.set(Dwarf{});
    BOOST_CHECK(world.query<Dwarf>().select() == get_entities({4}));
}

BOOST_AUTO_TEST_CASE(no_entity_is_linked_to_a_dead_target) {
    const auto admirers = query.with_link<Likes>(entities[0]);
    world.destroy(entities[0]);
    world.link<Likes>(entities[1], world.create()); // It has the dead target's index.
    BOOST_CHECK(admirers.empty() && !admirers.contains(entities[1]));
    BOOST_CHECK(query.with_link<Likes>(Entity{}).empty());
    BOOST_CHECK(query.without_link<Likes>(entities[0]).count() == 5);
}

BOOST_AUTO_TEST_CASE(link_filters_report_their_limits) {
    for (const Entity target : get_entities({0, 1, 2, 3})) {
        query = query.without_link<Likes>(target);
    }
    check_error([&] { return query.with_link<Likes>(entities[4]); }, {"more than 4", "where"});
    check_error([&] { return query.archetypes(); }, {"archetypes()", "each_chunk"});
    BOOST_CHECK(query.without_link<ChildOf>().count() == 6);
}

BOOST_AUTO_TEST_CASE(a_loop_ignores_the_links_that_change_inside_it) {
    const auto unlinked = query.without_link<Likes>();
    Entities visited;
    unlinked.each([&](Entity entity) {
        world.link<Likes>(entities[5 - visited.size()], entity);
        visited.push_back(entity);
        BOOST_CHECK(unlinked.count() == 6 - visited.size());
    });
    BOOST_CHECK(visited == entities);
}

BOOST_AUTO_TEST_CASE(neighbouring_trees_are_visited_by_depth_and_then_by_index) {
    BOOST_CHECK(hierarchy.select() == entities);
    world.link<ChildOf>(entities[3], entities[4]);
    world.link<ChildOf>(entities[0], entities[4]);
    world.link<ChildOf>(entities[1], entities[3]);
    BOOST_CHECK(hierarchy.select() == get_entities({2, 4, 5, 0, 3, 1}));
    world.set_child_index(entities[0], 0);
    BOOST_CHECK(hierarchy.select() == get_entities({2, 4, 5, 0, 3, 1}));

    Entities children;
    for (const auto [entity, health, position, parent] : hierarchy) {
        if (parent) {
            children.push_back(entity);
        }
    }
    BOOST_CHECK(children == get_entities({0, 3, 1}));
    const auto with_parent =
        hierarchy.where([](ParentPosition parent) { return parent != nullptr; });
    BOOST_CHECK(with_parent.select() == children && with_parent.count() == 3);
    BOOST_CHECK(hierarchy.with_link<ChildOf>().select() == children);
    BOOST_CHECK(hierarchy.with_link<ChildOf>(entities[4]).select() == get_entities({0, 3}));
    world.query<Position>().set_enabled<Position>(false);
    BOOST_CHECK(with_parent.empty() && hierarchy.count() == 6);
}

BOOST_AUTO_TEST_CASE(a_parent_need_not_match_the_query) {
    const Entity parent = world.create(Position{7}, Dwarf{}, cairn::Disabled{});
    world.link<ChildOf>(entities[0], parent);
    BOOST_CHECK(std::get<3>(collect_rows(hierarchy).back())->x == 7);
    world.create_many(500, Position{}, Dwarf{}, cairn::Disabled{}); // This moves the parent's row.
    BOOST_CHECK(collect_rows(hierarchy) == predict_rows(world));

    const auto has_dwarf_parent = [](cairn::Parent<const Dwarf> tag) { return tag != nullptr; };
    BOOST_CHECK(world.query<cairn::Parent<const Dwarf>>().where(has_dwarf_parent).select() ==
                get_entities({0}));
    world.set_enabled<Position>(parent, false);
    BOOST_CHECK(std::get<3>(collect_rows(hierarchy).back()) == nullptr);
    BOOST_CHECK(std::get<3>(collect_rows(hierarchy.include_disabled()).back())->x == 7);
}

BOOST_AUTO_TEST_CASE(a_hierarchy_cannot_change_during_a_loop_over_it) {
    const auto check_in_loop = [&](const std::function<void()>& change) {
        check_error([&] { hierarchy.each([&](Health&) { change(); }); }, {"ChildOf", "Commands"});
    };
    check_in_loop([&] { world.link<ChildOf>(entities[1], entities[0]); });
    world.link<ChildOf>(entities[1], entities[0]);
    check_in_loop([&] { world.link<ChildOf>(entities[2], entities[0]); });
    check_in_loop([&] { world.unlink<ChildOf>(entities[1], entities[0]); });
    check_in_loop([&] { world.set_child_index(entities[1], 0); });

    const Entities expected = hierarchy.select();
    Entities visited;
    hierarchy.each([&](Entity entity) {
        world.link<Likes>(entity, entity);
        world.set_enabled<Health>(entities[5 - visited.size()], false);
        visited.push_back(entity);
        BOOST_CHECK(collect_rows(hierarchy) == predict_rows(world));
    });
    BOOST_CHECK(visited == expected && hierarchy.empty());
}

BOOST_AUTO_TEST_CASE(changed_works_with_a_parent_term) {
    const Entity parent = world.create(Position{});
    world.link<ChildOf>(entities[0], parent);
    const auto changed_health = world.query<const Health>().changed<Health>();
    const auto moved = hierarchy.changed<Position>();
    BOOST_CHECK(changed_health.select().size() == 6);
    BOOST_CHECK(collect_rows(moved) == predict_rows(world) && changed_health.select().size() == 6);
    world.get<Position>(parent).x = 1;
    BOOST_CHECK(collect_rows(moved).empty() && changed_health.empty());
    BOOST_CHECK(collect_rows(hierarchy).size() == 6 && changed_health.select().size() == 6);
}

// A page of the order has 128 rows, and the log 1,024 entries, which the largest batch exceeds.
BOOST_AUTO_TEST_CASE(cached_views_follow_random_changes) {
    for (const unsigned seed : {1U, 2U}) {
        std::mt19937 generator{seed};
        world = World{{.chunk_bytes = seed == 1 ? 16384U : 256U, .min_entities_per_chunk = 2}};
        entities = world.create_many(700, Health{}, Position{});
        query = world.query<Health>();
        hierarchy = world.query<Health, const Position*, ParentPosition>();
        for (std::size_t round = 1; round <= 100; ++round) {
            const std::size_t change_count = round % 40 == 0 ? 1500 : 1 + generator() % 60;
            for (std::size_t count = 0; count < change_count; ++count) {
                change_at_random(world, entities, generator);
            }
            if (round % 7 == 0) {
                round % 2 == 0 ? query.set(Dwarf{}) : query.remove<Dwarf>();
            }
            BOOST_REQUIRE(collect_rows(hierarchy) == predict_rows(world));

            Entities allied_roots = query.select();
            std::erase_if(allied_roots, [&](Entity entity) {
                return world.target<ChildOf>(entity) || !world.target<AlliedWith>(entity);
            });
            BOOST_REQUIRE(query.with_link<AlliedWith>().without_link<ChildOf>().select() ==
                          allied_roots);
        }
        world.validate();
    }
}

BOOST_AUTO_TEST_CASE(a_wide_tree_splits_and_merges_pages) {
    const Entities children = world.create_many(3000, Health{});
    const auto check_rows = [&] { BOOST_CHECK(collect_rows(hierarchy) == predict_rows(world)); };
    for (const Entity child : children) {
        world.link<ChildOf>(child, entities[2]);
    }
    check_rows();
    for (const bool is_enabled : {false, true}) {
        for (std::size_t first = 0; first < 10; ++first) {
            for (std::size_t index = first; index < children.size(); index += 10) {
                world.set_enabled<Health>(children[index], is_enabled);
            }
            check_rows();
        }
    }
    world.set(entities[2], Dwarf{});
    check_rows();
    world.link<ChildOf>(entities[2], entities[0]);
    check_rows();
    world.destroy(entities[0]);
    check_rows();
    query.destroy();
    BOOST_CHECK(collect_rows(hierarchy).empty());
}

BOOST_AUTO_TEST_CASE(a_chain_of_a_million_overflows_no_stack) {
    entities = world.create_many(1'000'000, Health{});
    for (std::size_t index = 1; index < entities.size(); ++index) {
        world.link<ChildOf>(entities[index - 1], entities[index]);
    }
    const auto depths = world.query<Health, cairn::Parent<const Health>>();
    depths.each(inherit_health);
    BOOST_CHECK_EQUAL(world.get<Health>(entities[0]).points, 999'999);
    world.unlink<ChildOf>(entities[200'000], entities[200'001]);
    depths.each(inherit_health);
    BOOST_CHECK_EQUAL(world.get<Health>(entities[0]).points, 200'000);
}

BOOST_AUTO_TEST_SUITE_END()
