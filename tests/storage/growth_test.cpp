// The growth of an archetype's first chunk, and the enable bits of rows that move.
#include "support/allocations.hpp"
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;
using cairn::World;

namespace {

struct alignas(512) OverAligned {
    int value = 0;
};

// Its values and its enable bit are functions of its index.
Entity create_numbered_entity(World& world) {
    const int number = static_cast<int>(world.size()) + 1;
    const Entity entity = world.create(SelfReferential{number}, make_long_name(number),
                                       OverAligned{number}, Health{number});
    world.set_enabled<Health>(entity, number % 3 != 0);
    return entity;
}

// Returns how many rows are as `create_numbered_entity` made them, through a query and `get`.
std::size_t count_intact_rows(const World& world) {
    world.validate();
    std::size_t count = 0;
    world.query<const SelfReferential, const Name, const OverAligned>().each(
        [&](Entity entity, const SelfReferential& value, const Name& name,
            const OverAligned& aligned) {
            const auto number = static_cast<int>(entity.index());
            const bool is_intact = value.value() == number && aligned.value == number &&
                                   name.text == make_long_name(number).text &&
                                   reinterpret_cast<std::uintptr_t>(&aligned) % 512 == 0 &&
                                   &world.get<OverAligned>(entity) == &aligned &&
                                   world.is_enabled<Health>(entity) == (number % 3 != 0);
            count += is_intact ? 1 : 0;
        });
    return count;
}

} // namespace

BOOST_AUTO_TEST_SUITE(growth)

BOOST_AUTO_TEST_CASE(a_first_chunk_grows_with_its_values_and_bits) {
    {
        World world;
        const cairn::Archetype& archetype = world.archetype_of(create_numbered_entity(world));
        const std::size_t capacity = archetype.entities_per_chunk();
        BOOST_CHECK(world.stats().bytes_reserved <= 4096 && archetype.chunk_bytes() == 65536);
        while (world.size() <= capacity) {
            BOOST_CHECK(archetype.chunk_count() == 1 && count_intact_rows(world) == world.size());
            create_numbered_entity(world);
        }
        BOOST_CHECK(archetype.chunk_count() == 2 && archetype.chunks()[0].size() == capacity);
        BOOST_CHECK(archetype.entities_per_chunk() == capacity && world.stats().rows_shifted == 0);
        BOOST_CHECK(std::cmp_equal(SelfReferential::instance_count, count_intact_rows(world)));
    }
    BOOST_CHECK(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(each_allocation_of_a_growth_may_fail) {
    const auto is_selected = [](Entity entity) { return entity.index() % 4 != 0; };
    const std::vector<std::function<void(World&)>> operations{
        [](World& world) { world.remove<Dwarf>(Entity::from_id(9)); },
        [](World& world) { world.query<Dwarf>().remove<Dwarf>(); },
        [&](World& world) { world.query<Dwarf>().where(is_selected).remove<Dwarf>(); },
        [](World& world) { world.reserve<SelfReferential, Name, OverAligned, Health>(90); },
    };
    for (const auto& operation : operations) {
        World world;
        create_numbered_entity(world);
        while (world.size() < 40) {
            world.set(create_numbered_entity(world), Dwarf{});
        }
        const std::size_t failure_count = fail_each_allocation(
            [&] { operation(world); },
            [&] {
                BOOST_CHECK(count_intact_rows(world) == 40 && world.query<Dwarf>().count() == 39);
            });
        BOOST_CHECK(failure_count != 0 && count_intact_rows(world) == 40);
        BOOST_CHECK(SelfReferential::instance_count == 40);
    }
}

BOOST_AUTO_TEST_CASE(no_row_moves_up_to_a_reserved_count) {
    for (const std::size_t count : {5U, 300U, 5000U}) {
        World world;
        const Entity first = world.create(Health{7});
        world.reserve<Health>(count);
        const Health* const address = &world.get<Health>(first);
        const std::size_t reserved_bytes = world.stats().bytes_reserved;
        while (world.size() < count) {
            world.create(Health{});
        }
        BOOST_CHECK(&world.get<Health>(first) == address && address->points == 7);
        BOOST_CHECK(world.stats().bytes_reserved == reserved_bytes);
    }
}

BOOST_AUTO_TEST_CASE(trim_moves_no_row_and_makes_an_empty_archetype_small_again) {
    World world;
    const auto query = world.query<const Health, const Position>();
    world.create_many(5000, Health{1}, Position{});
    BOOST_CHECK(query.select().size() == 5000);
    query.destroy();
    world.trim();
    const Entity entity = world.create(Health{2}, Position{3});
    BOOST_CHECK(world.stats().bytes_reserved <= 4096);

    world.reserve<Health, Position>(200);
    const Health* const address = &world.get<Health>(entity);
    std::size_t row_count = 0;
    query.each([&](const Health& health, const Position& position) {
        world.trim();
        row_count += &health == address && health.points == 2 && position.x == 3 ? 1 : 0;
    });
    BOOST_CHECK(row_count == 1 && &world.get<Health>(entity) == address);
    world.validate();
}

BOOST_AUTO_TEST_CASE(a_chunk_view_and_an_argument_outlive_a_growth) {
    World world;
    const Entity first = world.create(make_long_name(1));
    const cairn::Chunk chunk = world.archetype_of(first).chunks()[0];
    for (int count = 0; count < 50; ++count) {
        world.set(world.create(), world.get<Name>(first));
    }
    const std::span<const Name> names = chunk.column<const Name>();
    BOOST_CHECK(names.size() == 51 && names.back().text == make_long_name(1).text);
}

BOOST_AUTO_TEST_CASE(a_bit_moves_with_its_row) {
    for (const cairn::WorldOptions options :
         {cairn::WorldOptions{}, {.chunk_bytes = 64, .min_entities_per_chunk = 3}}) {
        World world{options};
        while (world.size() < 300) {
            create_numbered_entity(world);
        }
        const auto all = world.query<Name>();
        const std::vector<std::function<void()>> moves{
            [&] { all.set(Dwarf{}); }, // This transfers chunks, and the next one copies columns.
            [&] { all.set(Position{}); },
            [&] { world.remove<Dwarf>(Entity::from_id(3)); },
            [&] { world.remove<Position>(Entity::from_id(4)); },
            [&] { all.remove<Dwarf, Position>(); },
            [&] { world.destroy(Entity::from_id(6)); },
            [&] { all.set(Health{}); },
        };
        for (const auto& move_rows : moves) {
            move_rows();
            BOOST_CHECK(count_intact_rows(world) == world.size());
        }
    }
}

BOOST_AUTO_TEST_CASE(a_new_component_is_enabled) {
    World world;
    const auto query = world.query<Health>();
    const auto all = world.query<Position>();
    const auto entities = world.create_many(2000, Health{}, Position{}, Dwarf{});
    query.set_enabled<Health>(false);
    all.set_enabled<Dwarf>(false);

    world.remove<Health>(entities[0]);
    world.set(entities[0], Health{});
    BOOST_CHECK(query.select() == std::vector{entities[0]});
    all.remove<Dwarf>();
    all.set(Dwarf{});
    BOOST_CHECK(world.query<Dwarf>().count() == 2000);
    all.destroy();
    world.create_many(2000, Health{}, Position{}, Dwarf{});
    BOOST_CHECK(query.count() == 2000);
    query.set_enabled<Health>(false);
    world.clear();
    world.create_many(2000, Health{});
    BOOST_CHECK(query.count() == 2000);
    world.validate();
}

BOOST_AUTO_TEST_CASE(each_allocation_of_a_toggle_may_fail) {
    World world;
    const auto entities = world.create_many(3000, Health{});
    world.create_many(10, Health{}, Dwarf{});
    const auto query = world.query<Health>();
    const auto loop = query.begin(); // A toggle during a loop also allocates backups.
    BOOST_CHECK(fail_each_allocation([&] { query.set_enabled<Health>(false); },
                                     [&] { BOOST_CHECK(query.count() == 3010); }) != 0);
    BOOST_CHECK(query.empty() && std::get<0>(*loop) == entities[0]);
    world.validate();
}

BOOST_AUTO_TEST_CASE(get_returns_several_components_and_records_their_writes) {
    World world;
    const Entity entity = world.create(Health{1}, Position{2}, Dwarf{});
    const auto [health, position] = world.get<Health, const Position>(entity);
    BOOST_CHECK(&health == &world.get<Health>(entity) && position.x == 2);
    check_error([&] { world.get<Health, Name>(entity); }, {"has no", "Name"});

    const auto changed = world.query<const Health>().changed<Health>();
    BOOST_CHECK(changed.select().size() == 1);
    world.get<const Health, Position>(entity);
    BOOST_CHECK(changed.empty());
    world.get<Position, Health>(entity);
    BOOST_CHECK(changed.select().size() == 1);
    world.destroy(entity);
    check_error([&] { std::as_const(world).get<Position, Dwarf>(entity); }, {"dead"});
}

BOOST_AUTO_TEST_SUITE_END()
