// Filters, loops and bulk changes of queries.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;

namespace {

using Mover = cairn::Kind<Position, Velocity>;
using Living = cairn::Kind<Position, Health>;
struct Miner : cairn::Kind<Mover, Living, Dwarf> {};

struct QueryFixture {
    QueryFixture() {
        world.create(Position{1}, Velocity{1}, Dwarf{}, Health{30});
        world.create(Position{2}, Velocity{1}, Elf{}, Health{10});
        world.create(Position{3}, Velocity{1});
        world.create(Position{4}, Health{10}, Frozen{});
        world.create(Position{5}, Velocity{1}, Dwarf{}, Health{20});
    }
    cairn::World world;
};

bool has_ids(const std::vector<Entity>& entities, std::initializer_list<std::uint64_t> ids) {
    return std::ranges::equal(entities, ids, {}, &Entity::id);
}

void reset_velocity(Velocity& velocity) {
    velocity.x = 0;
}

} // namespace

static_assert(std::ranges::input_range<cairn::Query<Position>>);
static_assert(std::ranges::forward_range<cairn::Related>);
static_assert(std::ranges::forward_range<cairn::Archetypes<>>);

BOOST_FIXTURE_TEST_SUITE(queries, QueryFixture)

BOOST_AUTO_TEST_CASE(filters_match_archetypes_in_creation_order) {
    const auto positioned = world.query<Position>();
    BOOST_CHECK(has_ids(positioned.select(), {1, 5, 2, 3, 4}));
    BOOST_CHECK(has_ids(positioned.with<Dwarf, Health>().select(), {1, 5}));
    BOOST_CHECK(has_ids(positioned.without<Dwarf, Frozen>().select(), {2, 3}));
    BOOST_CHECK(has_ids(positioned.any_of<Elf, Frozen>().select(), {2, 4}));
    BOOST_CHECK(has_ids(positioned.any_of<Elf, Frozen>().any_of<Velocity, Dwarf>().select(), {2}));
    BOOST_CHECK(has_ids(world.query<Position, Velocity>().exactly().select(), {3}));
    BOOST_CHECK(has_ids(world.query<Position>().exactly().with<Velocity>().select(), {3}));
    BOOST_CHECK(world.query<>().count() == 5 && positioned.exactly().empty());
    BOOST_CHECK(positioned.with<Elf>().contains(Entity::from_id(2)));
    BOOST_CHECK(!positioned.with<Elf>().contains(Entity::from_id(1)) &&
                !positioned.contains(Entity{}));
}

BOOST_AUTO_TEST_CASE(a_stored_query_matches_later_archetypes_and_survives_clear_and_trim) {
    const cairn::Query<const Health> healthy = world.query<const Health>().without<Frozen>();
    BOOST_CHECK(healthy.count() == 3);
    world.create(Health{}, Name{});
    BOOST_CHECK(healthy.count() == 4);
    world.clear();
    world.trim();
    world.create(Health{}, Name{});
    BOOST_CHECK(healthy.count() == 1);
}

BOOST_AUTO_TEST_CASE(queries_with_equal_conditions_share_their_matches) {
    const auto query = world.query<Position>();
    const auto first = query.with<Health, Velocity>().without<Elf>().any_of<Dwarf, Frozen>();
    const auto second = query.any_of<Frozen, Dwarf>().without<Elf>().with<Velocity, Living>();
    BOOST_CHECK(&first.get_matches() == &second.get_matches() && has_ids(second.select(), {1, 5}));
    // The groups differ: one excludes either component, and the other only both together.
    BOOST_CHECK((query.without<Position, Velocity>().empty()));
    BOOST_CHECK(has_ids(query.without<Mover>().select(), {4}));
}

BOOST_AUTO_TEST_CASE(every_kind_of_loop_visits_every_row) {
    world.create_many(2500, Position{}, Velocity{1});
    const auto movers = world.query<Position, const Velocity>();
    std::vector<Entity> visited;
    movers.each([](Position& position, const Velocity& velocity) { position.y += velocity.x; });
    movers.each([](auto& position, auto& velocity) { position.y += velocity.x; });
    movers.each([&](auto entity, auto&, auto&) { visited.push_back(entity); });
    movers.each_chunk([](std::span<const Entity> ids, std::span<Position> position, auto velocity) {
        for (std::size_t i = 0; i < ids.size(); ++i) {
            position[i].y += velocity[i].x;
        }
    });
    for (auto [entity, position, velocity] : movers) {
        position.y += velocity.x;
    }
    BOOST_CHECK(visited == movers.select() && visited.size() == 2504);
    BOOST_CHECK(movers.where([](const Position& position) { return position.y == 4; }).count() ==
                2504);
}

BOOST_AUTO_TEST_CASE(a_function_takes_what_it_names_and_no_tags) {
    float sum = 0;
    world.query<Position, Dwarf, Health>().each(
        [&](const Health& health, Entity, Position position) {
            sum += position.x * float(health.points);
        });
    BOOST_CHECK(sum == 130);
    world.query<Mover>().each(reset_velocity);
    BOOST_CHECK(world.get<Velocity>(Entity::from_id(3)).x == 0);
}

BOOST_AUTO_TEST_CASE(an_optional_term_is_null_where_it_is_absent) {
    const auto query = world.query<const Position, Health*, const Dwarf*>();
    const auto format_row = [](const Health* health, const Dwarf* dwarf) {
        return std::to_string(health != nullptr ? health->points : 0) + (dwarf ? "d " : " ");
    };
    std::string by_each;
    std::string by_for;
    std::string by_order;
    query.each([&](const Position&, Health* health, const Dwarf* dwarf) {
        by_each += format_row(health, dwarf);
    });
    for (auto [entity, position, health, dwarf] : query) {
        by_for += format_row(health, dwarf);
    }
    for (auto [entity, position, health, dwarf] : query.order_by([](Entity id) { return id; })) {
        by_order += format_row(health, dwarf);
    }
    BOOST_CHECK(by_each == "30d 20d 10 0 10 " && by_for == by_each);
    BOOST_CHECK(by_order == "30d 10 0 10 20d ");
    std::size_t row_count = 0;
    query.each_chunk([&](std::span<Health> health) { row_count += health.size(); });
    BOOST_CHECK(row_count == 4);
}

BOOST_AUTO_TEST_CASE(where_and_a_stable_order_by) {
    const auto get_points = [](const Health& health) { return health.points; };
    const auto query = world.query<Position, const Health>();
    BOOST_CHECK(has_ids(query.order_by(get_points).select(), {2, 4, 5, 1}));
    const auto weak = query.where([](const Health& health) { return health.points < 30; });
    BOOST_CHECK(has_ids(weak.order_by(get_points).without<Elf>().select(), {4, 5}));
    BOOST_CHECK(weak.where([](const Position& position) { return position.x > 2; }).count() == 2);
    float rank = 0;
    weak.order_by(get_points).each([&](Position& position) { position.y = ++rank; });
    BOOST_CHECK(world.get<Position>(Entity::from_id(5)).y == 3);

    world.get<Position>(Entity::from_id(1)).x = std::nanf("");
    BOOST_CHECK(
        has_ids(query.order_by([](const Position& position) { return position.x; }).select(),
                {2, 4, 5, 1}));
    world.set(Entity::from_id(1), Name{"b"});
    world.set(Entity::from_id(2), Name{"a"});
    const auto get_text = [](const Name& name) -> const std::string& { return name.text; };
    BOOST_CHECK(has_ids(world.query<Name>().order_by(get_text).select(), {2, 1}));
}

BOOST_AUTO_TEST_CASE(empty_stops_at_the_first_matching_row) {
    int call_count = 0;
    const auto make_query = [&](int points) {
        return world.query<const Health>().where(
            [&call_count, points](Health health) { return ++call_count, health.points == points; });
    };
    BOOST_CHECK(!make_query(30).empty() && call_count == 1);
    BOOST_CHECK(!make_query(10).empty() && make_query(11).empty());
}

BOOST_AUTO_TEST_CASE(where_tests_each_row_once_for_every_row_count) {
    cairn::World growing_world;
    const auto odd = growing_world.query<const Health>().where(
        [](Health health) { return health.points % 2 != 0; });
    std::vector<Entity> expected;
    for (int points = 0; points < 1400; ++points) {
        BOOST_REQUIRE(odd.select() == expected);
        const Entity entity = growing_world.create(Health{points});
        if (points % 2 != 0) {
            expected.push_back(entity);
        }
    }
}

BOOST_AUTO_TEST_CASE(kinds_expand_to_their_components) {
    const Entity miner = world.create(Health{7}, Miner{}, Name{"Urist"});
    BOOST_CHECK((world.has<Miner, Name>(miner) && world.get<Health>(miner).points == 7));
    BOOST_CHECK(world.archetype_of(miner).component_names().size() == 5);
    BOOST_CHECK(world.query<Living>().count() == 5 && world.query<const Miner>().count() == 3);
    BOOST_CHECK(has_ids(world.query<Position>().without<Mover>().select(), {4}));
    BOOST_CHECK(has_ids(world.query<>().any_of<Miner, Frozen>().select(), {1, 5, 4, 6}));

    // A kind's defaults replace nothing.
    const Entity mover = Entity::from_id(3);
    world.set(mover, Miner{}, Velocity{9});
    BOOST_CHECK(world.get<Position>(mover).x == 3 && world.get<Velocity>(mover).x == 9);
    BOOST_CHECK(world.get<Health>(mover).points == 100);
    world.query<Frozen>().set(Miner{});
    BOOST_CHECK(world.get<Health>(Entity::from_id(4)).points == 10);
    world.remove<Mover>(mover);
    BOOST_CHECK((world.has<Health, Dwarf>(mover) && !world.has<Position>(mover)));
    BOOST_CHECK(world.has<Miner>(world.create_many(2, Miner{}, Health{1})[1]));
}

BOOST_AUTO_TEST_CASE(structural_changes_throw_during_every_kind_of_loop) {
    const auto query = world.query<Position>();
    const Entity elf = Entity::from_id(2);
    const auto check_structural_changes_throw = [&] {
        check_error([&] { world.create(Position{}); }, {"Commands"});
        check_error([&] { world.create_many(2, Position{}); }, {"Commands"});
        check_error([&] { world.destroy(elf); }, {"Commands"});
        check_error([&] { world.set(elf, Health{1}, Name{}); }, {"Commands"});
        check_error([&] { world.remove<Elf>(elf); }, {"Commands"});
        check_error([&] { query.set(Frozen{}); }, {"Commands"});
        check_error([&] { world.clear(); }, {"Commands"});
        BOOST_CHECK(world.get<Health>(elf).points != 1);
        world.set(elf, Health{2});
        world.remove<Dwarf>(elf);
    };
    query.each([&] {
        query.each([] {});
        check_structural_changes_throw();
    });
    query.each_chunk(check_structural_changes_throw);
    for ([[maybe_unused]] auto row : query.order_by([](Entity entity) { return entity; })) {
        check_structural_changes_throw();
    }
    for ([[maybe_unused]] auto row : query) {
        check_structural_changes_throw();
        break;
    }
    BOOST_CHECK_THROW(query.each([] { throw std::logic_error{"stop"}; }), std::logic_error);
    BOOST_CHECK(world.get<Health>(elf).points == 2 && world.destroy(elf));
    world.validate();
}

BOOST_AUTO_TEST_CASE(a_const_world_cannot_be_changed_through_a_query) {
    check_error([&] { std::as_const(world).query<const Health>().destroy(); }, {"const World"});
}

BOOST_AUTO_TEST_CASE(tagging_an_archetype_moves_no_value) {
    const Entity entity = world.create_many(5000, Name{"x"}, Health{}).back();
    const Name* before = &world.get<Name>(entity);
    world.query<Name>().set(Frozen{});
    BOOST_CHECK(world.has<Frozen>(entity) && &world.get<Name>(entity) == before);
    world.validate();
}

BOOST_AUTO_TEST_SUITE_END()
