// The `changed` filter.
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;

namespace {

struct ChangedFixture {
    ChangedFixture() {
        BOOST_CHECK(changed_positions.select().size() == 5000 && changed_positions.empty());
    }

    // Whether the next iteration reports `entity`.
    [[nodiscard]] bool is_reported(Entity entity) const {
        return std::ranges::count(changed_positions.select(), entity) == 1;
    }

    cairn::World world;
    std::vector<Entity> entities = world.create_many(5000, Position{}, Health{});
    Entity target = entities[1000];
    cairn::Query<const Position> changed_positions =
        world.query<const Position>().changed<Position>();
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(changed, ChangedFixture)

BOOST_AUTO_TEST_CASE(reports_every_write_path) {
    const auto writable = world.query<Position>();
    const std::vector<std::function<void()>> writes{
        [&] { world.get<Position>(target).x = 1; },
        [&] { world.try_get<Position>(target)->x = 1; },
        [&] { world.set(target, Position{}); },
        [&] { writable.each([](Position&) {}); },
        [&] { writable.each_chunk([](std::span<Position>) {}); },
        [&] { writable.order_by([](Entity entity) { return entity; }).each([](Position&) {}); },
        [&] { world.query<Position*>().each([](Position*) {}); },
        [&] { writable.set(Position{}); },
        [&] {
            for ([[maybe_unused]] auto row : writable) {
            }
        },
        [&] { world.archetype_of(target).chunks()[1].column<Position>()[0].x = 1; },
        [&] { world.set(target, Dwarf{}); },
        [&] { writable.set(Elf{}); },
        [&] { writable.set(Name{}); },
    };
    for (const auto& write : writes) {
        write();
        BOOST_CHECK(is_reported(target) && changed_positions.empty());
    }
}

BOOST_AUTO_TEST_CASE(reports_a_write_to_an_entity_with_an_overflow_record) {
    Entity last = world.create(Position{});
    while (last.generation() < 40'000) {
        world.destroy(last);
        last = world.create(Position{});
    }
    BOOST_CHECK(is_reported(last) && world.get<const Position>(last).x == 0 &&
                changed_positions.empty());
    world.get<Position>(last).x = 1;
    BOOST_CHECK(is_reported(last) && changed_positions.empty());
}

BOOST_AUTO_TEST_CASE(reports_a_written_row_after_a_swap_remove) {
    world.get<Position>(entities.back()).x = 1;
    world.destroy(target);
    BOOST_CHECK(is_reported(entities.back()));
    BOOST_CHECK(is_reported(world.create(Position{}, Name{})));
}

BOOST_AUTO_TEST_CASE(skips_reads_and_other_chunks_and_columns) {
    BOOST_CHECK(world.get<const Position>(target).x == 0);
    world.query<const Position, Health>().each([](const Position&, Health&) {});
    world.set(target, cairn::Kind<Position, Health>{}, Health{});
    BOOST_CHECK(world.query<Position>().select().size() == 5000 && changed_positions.empty());
    world.get<Position>(target).x = 1;
    BOOST_CHECK(changed_positions.count() == world.archetype_of(target).entities_per_chunk());
}

BOOST_AUTO_TEST_CASE(each_query_object_has_its_own_version) {
    const auto writer = world.query<Position>().changed<Position>();
    writer.each([](Position& position) { position.x = 1; });
    BOOST_CHECK(writer.empty() && changed_positions.count() == 5000);
}

BOOST_AUTO_TEST_CASE(an_unfinished_iteration_consumes_no_change) {
    world.get<Position>(entities.back()).x = 1;
    for ([[maybe_unused]] auto row : changed_positions) {
        break;
    }
    BOOST_CHECK(is_reported(entities.back()));
}

BOOST_AUTO_TEST_CASE(writes_around_a_nested_iteration_are_reported) {
    world.query<Position>().each([&](Entity entity, Position& position) {
        if (entity == target) {
            changed_positions.each([] {});
        }
        position.x = 1;
    });
    BOOST_CHECK(changed_positions.contains(target) && is_reported(entities.back()));

    world.get<Position>(entities.back()).x = 2;
    changed_positions.each([&] { world.get<Position>(target).x = 3; });
    BOOST_CHECK(is_reported(target));
}

BOOST_AUTO_TEST_CASE(a_query_created_inside_a_loop_reports_its_later_writes) {
    cairn::World unwatched;
    unwatched.create_many(3, Health{});
    auto kept = unwatched.query<const Health>();
    bool is_first_row = true;
    unwatched.query<Health>().each([&](Health& health) {
        ++health.points;
        if (std::exchange(is_first_row, false)) {
            kept = kept.changed<Health>();
            BOOST_CHECK(kept.select().size() == 3);
        }
    });
    BOOST_CHECK(kept.count() == 3);
}

BOOST_AUTO_TEST_SUITE_END()
