// Enable bits, and the tags `Disabled` and `Prefab`, in queries.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <random>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;
using cairn::World;
using Entities = std::vector<Entity>;

namespace {

using HealthQuery = cairn::Query<const Health, const Position*>;

// The entities that a loop visited, each with the address of its optional term.
using Rows = std::vector<std::pair<Entity, const Position*>>;
using Visitor = std::function<void(Entity, const Position*)>;
using Loop = void (*)(const HealthQuery&, const Visitor&);

constexpr std::array<Loop, 5> loops{
    [](const HealthQuery& query, const Visitor& visit) { query.each(visit); },
    [](const HealthQuery& query, const Visitor& visit) {
        for (const auto [entity, health, position] : query) {
            visit(entity, position);
        }
    },
    [](const HealthQuery& query, const Visitor& visit) {
        query.each_chunk([&](std::span<const Entity> ids, std::span<const Position> positions) {
            for (std::size_t row = 0; row < ids.size(); ++row) {
                visit(ids[row], positions.empty() ? nullptr : &positions[row]);
            }
        });
    },
    [](const HealthQuery& query, const Visitor& visit) {
        query.where([](const Health& health) { return health.points != 0; }).each(visit);
    },
    [](const HealthQuery& query, const Visitor& visit) {
        query.order_by([](const Health& health) { return health.points; }).each(visit);
    },
};

Rows collect_rows(Loop loop, const HealthQuery& query, const std::function<void()>& body = {}) {
    Rows rows;
    loop(query, [&](Entity entity, const Position* position) {
        rows.emplace_back(entity, position);
        if (body) {
            body();
        }
    });
    return rows;
}

// Returns the rows with an enabled `Health` that satisfy `is_match`, without using a query.
Rows predict_rows(const World& world, const std::function<bool(Entity)>& is_match = {}) {
    Rows rows;
    for (const cairn::Archetype& archetype : world.archetypes()) {
        for (std::size_t row = 0; row < archetype.size(); ++row) {
            const Entity entity = archetype.entity(row);
            if (world.is_enabled<Health>(entity) && (!is_match || is_match(entity))) {
                rows.emplace_back(entity, world.is_enabled<Position>(entity)
                                              ? &world.get<Position>(entity)
                                              : nullptr);
            }
        }
    }
    return rows;
}

void check_query(const HealthQuery& query, const Rows& expected, const Entities& candidates) {
    for (const Loop loop : loops) {
        BOOST_CHECK(collect_rows(loop, query) == expected);
    }
    Entities entities = std::views::keys(expected) | std::ranges::to<std::vector>();
    BOOST_CHECK(query.select() == entities && query.count() == entities.size());
    BOOST_CHECK(query.empty() == entities.empty());
    std::ranges::sort(entities);
    BOOST_CHECK(std::ranges::all_of(candidates, [&](Entity entity) {
        return query.contains(entity) == std::ranges::binary_search(entities, entity);
    }));
}

template <class T>
void disable_at_random(World& world, std::mt19937& generator, unsigned percent) {
    for (const Entity entity : world.query<T>().include_disabled().select()) {
        world.set_enabled<T>(entity, generator() % 100 >= percent);
    }
}

struct EnableFixture {
    World world;
    Entities entities = world.create_many(200, Health{}, Position{});
    HealthQuery query = world.query<const Health, const Position*>();
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(enable_bits, EnableFixture)

BOOST_AUTO_TEST_CASE(other_calls_ignore_the_bit_and_keep_it) {
    const Entity entity = entities[70];
    std::size_t hook_count = 0;
    const cairn::Hook hook = world.on_remove<Health>([&](World&, Entity) { ++hook_count; });
    world.set_enabled<Health>(entity, false);
    world.set(entity, Health{5});
    BOOST_CHECK(world.has<Health>(entity) && world.get<Health>(entity).points == 5);
    BOOST_CHECK(!world.is_enabled<Health>(entity) && world.is_enabled<const Position>(entity));
    BOOST_CHECK(hook_count == 0 && world.stats().rows_shifted == 0);

    const cairn::Chunk chunk = world.archetype_of(entity).chunks()[0];
    BOOST_CHECK(chunk.has<Health>() && !chunk.has<Dwarf>() && !chunk.is_enabled<Dwarf>(0));
    BOOST_CHECK(!chunk.is_enabled<Health>(70) && chunk.is_enabled<Health>(71));
    check_error([&] { return chunk.is_enabled<Health>(200); }, {"row 200"});

    BOOST_CHECK(!world.is_enabled<Dwarf>(entity));
    check_error([&] { world.set_enabled<Dwarf>(entity, true); }, {"has no", "Dwarf"});
    world.destroy(entity);
    BOOST_CHECK(hook_count == 1 && !world.is_enabled<Position>(entity));
    check_error([&] { world.set_enabled<Health>(entity, true); }, {"dead"});
}

BOOST_AUTO_TEST_CASE(every_form_of_query_treats_a_disabled_component_as_absent) {
    using DwarvenElf = cairn::Kind<Dwarf, Elf>;
    std::mt19937 generator{1};
    for (const cairn::WorldOptions options :
         {cairn::WorldOptions{}, {.chunk_bytes = 64, .min_entities_per_chunk = 3}}) {
        world = World{options};
        entities = world.create_many(700, Health{}, Position{}, Dwarf{}, Elf{});
        entities.append_range(world.create_many(64, Health{}, Dwarf{}, Frozen{}));
        entities.append_range(world.create_many(3, Health{}, Position{}));
        query = world.query<const Health, const Position*>();
        const auto is_dwarf = [&](Entity entity) { return world.is_enabled<Dwarf>(entity); };
        const auto is_of_kind = [&](Entity entity) {
            return is_dwarf(entity) && world.is_enabled<Elf>(entity);
        };
        const auto is_of_kind_or_frozen = [&](Entity entity) {
            return is_of_kind(entity) || world.is_enabled<Frozen>(entity);
        };
        for (const unsigned percent : {0U, 2U, 50U, 100U}) {
            disable_at_random<Health>(world, generator, percent % 100);
            disable_at_random<Position>(world, generator, percent);
            disable_at_random<Dwarf>(world, generator, percent);
            disable_at_random<Elf>(world, generator, percent / 2);
            check_query(query, predict_rows(world), entities);
            check_query(query.with<Dwarf>(), predict_rows(world, is_dwarf), entities);
            check_query(query.without<DwarvenElf>(), predict_rows(world, std::not_fn(is_of_kind)),
                        entities);
            check_query(query.any_of<DwarvenElf, Frozen>(),
                        predict_rows(world, is_of_kind_or_frozen), entities);
        }
        world.validate();
    }
}

BOOST_AUTO_TEST_CASE(include_disabled_exactly_and_archetypes_ignore_bits) {
    const Rows all_rows = predict_rows(world);
    world.set_enabled<Health>(entities[0], false);
    world.set_enabled<Position>(entities[1], false);
    check_query(query.include_disabled(), all_rows, entities);
    BOOST_CHECK(world.query<>().without<Position>().select() == Entities{entities[1]});
    BOOST_CHECK(world.query<>().without<Position>().include_disabled().empty());
    BOOST_CHECK(world.query<>().without<Position>().archetypes().empty());
    BOOST_CHECK(world.query<Health>().exactly().empty());
    query.set_enabled<Health>(false);
    BOOST_CHECK(query.empty() && query.archetypes()[0].size() == 200);
}

BOOST_AUTO_TEST_CASE(each_chunk_yields_maximal_runs_of_a_large_chunk) {
    world = World{{.chunk_bytes = 1U << 20U}};
    entities = world.create_many(10'000, Health{}, Position{});
    for (const std::size_t row : {0U, 63U, 64U, 2048U, 9999U}) {
        world.set_enabled<Health>(entities[row], false);
    }
    for (std::size_t row = 2000; row < 4096; ++row) {
        world.set_enabled<Position>(entities[row], false);
    }
    using Run = std::array<std::size_t, 3>; // The first row, the row count and the position count.
    std::vector<Run> runs;
    world.query<const Health, const Position*>().each_chunk(
        [&](std::span<const Entity> ids, std::span<const Position> positions) {
            runs.push_back({ids.front().index() - 1U, ids.size(), positions.size()});
        });
    BOOST_CHECK(
        (runs ==
         std::vector<Run>{
             {1, 62, 62}, {65, 1935, 1935}, {2000, 48, 0}, {2049, 2047, 0}, {4096, 5903, 5903}}));
}

BOOST_AUTO_TEST_CASE(a_loop_visits_the_rows_that_matched_when_it_began) {
    std::mt19937 generator{2};
    for (const Loop loop : loops) {
        world = World{{.chunk_bytes = 2048, .min_entities_per_chunk = 1}};
        entities = world.create_many(200, Health{}, Position{}, Frozen{});
        query = world.query<const Health, const Position*>();
        const auto toggle_bits = [&] {
            world.set_enabled<Health>(entities[generator() % 200], generator() % 2 == 0);
            world.set_enabled<Position>(entities[generator() % 200], generator() % 2 == 0);
        };
        const std::function<void(int)> check_loop = [&](int depth) {
            const Rows expected = predict_rows(world);
            const Rows actual = collect_rows(loop, query, [&] {
                toggle_bits();
                if (depth != 0 && generator() % 50 == 0) {
                    check_loop(depth - 1);
                }
            });
            BOOST_CHECK(actual == expected);
        };
        check_loop(2); // No mask exists when this one begins.
        check_loop(2);

        const HealthQuery thawed = query.include_disabled().without<Frozen>();
        BOOST_CHECK(collect_rows(loop, thawed).empty());
        world.set_enabled<Frozen>(entities[199], false);
        world.set_enabled<Health>(entities[199], true);
        const auto thaw_all = [&] { query.include_disabled().set_enabled<Frozen>(false); };
        BOOST_CHECK(collect_rows(loop, query.without<Frozen>(), thaw_all).size() == 1);
        BOOST_CHECK(collect_rows(loop, query.without<Frozen>()) == predict_rows(world));
    }
}

BOOST_AUTO_TEST_CASE(bulk_changes_act_on_the_enabled_rows) {
    const auto is_even = [](Entity entity) { return entity.index() % 2 == 0; };
    const Entity without_position = world.create(Health{});
    query.where(is_even).set_enabled<Position>(false);
    BOOST_CHECK(world.query<Position>().count() == 100 && !world.has<Position>(without_position));

    world.query<Position>().set(Dwarf{});
    BOOST_CHECK(world.query<Dwarf>().count() == 100 && !world.has<Dwarf>(entities[1]));
    world.query<Position>().destroy();
    BOOST_CHECK(world.size() == 101 && world.alive(entities[1]));
    query.set_enabled<Position>(true);
    BOOST_CHECK(world.query<Position>().count() == 100);
    check_error([&] { std::as_const(world).query<const Health>().set_enabled<Health>(false); },
                {"const World"});
    world.validate();
}

BOOST_AUTO_TEST_CASE(commands_toggle_in_order_and_skip_what_is_absent) {
    cairn::Commands commands{world};
    const Entity created = commands.create(Health{});
    commands.set_enabled<Health>(created, false);
    commands.set_enabled<Dwarf>(entities[0], false);
    commands.set(entities[0], Dwarf{});
    commands.destroy(entities[1]);
    commands.set_enabled<Health>(entities[1], false);
    commands.set_enabled<Health>(entities[2], false);
    commands.set_enabled<Health>(entities[2], true);
    commands.apply();
    BOOST_CHECK(world.has<Health>(created) && !world.is_enabled<Health>(created));
    BOOST_CHECK(world.is_enabled<Dwarf>(entities[0]) && query.count() == 199);
}

BOOST_AUTO_TEST_CASE(changed_reports_a_row_that_a_toggle_makes_match) {
    world.create_many(3000, Health{}, Position{});
    world.set_enabled<Health>(entities[5], false);
    const auto changed = world.query<const Position>().with<Health>().changed<Position>();
    BOOST_CHECK(changed.select().size() == 3199);
    world.set_enabled<Health>(entities[5], false);
    BOOST_CHECK(changed.empty());
    world.set_enabled<Health>(entities[5], true);
    BOOST_CHECK(changed.contains(entities[5]));
    BOOST_CHECK(changed.select().size() == world.archetype_of(entities[5]).entities_per_chunk());
    BOOST_CHECK(changed.empty());
}

BOOST_AUTO_TEST_CASE(a_query_skips_disabled_and_prefab_unless_it_names_them) {
    using cairn::Disabled;
    using cairn::Prefab;
    world.clear();
    const Entity plain = world.create(Health{});
    const Entity disabled = world.create(Health{}, Disabled{});
    const Entity prefab = world.create(Health{}, Prefab{});
    const Entity both = world.create(Health{}, Disabled{}, Prefab{});
    BOOST_CHECK(query.select() == Entities{plain} && world.query<>().count() == 1);
    BOOST_CHECK(query.with<Disabled>().select() == Entities{disabled});
    BOOST_CHECK(world.query<Prefab>().select() == Entities{prefab});
    BOOST_CHECK((world.query<const Prefab*>().select() == Entities{plain, prefab}));
    BOOST_CHECK((query.any_of<Disabled, Prefab>().select() == Entities{disabled, prefab, both}));
    BOOST_CHECK((query.without<Prefab>().include_disabled().select() == Entities{plain, disabled}));
    BOOST_CHECK(query.include_disabled().count() == 4 && !query.contains(both));

    world.set_enabled<Disabled>(disabled, false);
    BOOST_CHECK((query.select() == Entities{plain, disabled}));
    query.destroy();
    BOOST_CHECK(world.size() == 2 && world.alive(prefab) && world.alive(both));
}

BOOST_AUTO_TEST_SUITE_END()
