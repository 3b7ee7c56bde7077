// Entity handles, and the allocation of their ids.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <cstddef>
#include <cstdint>
#include <format>
#include <unordered_set>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;

BOOST_AUTO_TEST_SUITE(entities)

BOOST_AUTO_TEST_CASE(a_handle_is_a_small_value) {
    static_assert(sizeof(Entity) == 8);
    cairn::World world;
    const Entity first = world.create();
    const Entity second = world.create(Dwarf{});
    BOOST_CHECK(first.id() == 1 && first < second && first != Entity{});
    BOOST_CHECK(Entity::from_id(second.id()) == second);
    BOOST_CHECK(std::format("{:>3}", second) == "  2");
    BOOST_CHECK((std::unordered_set{first, second, first}.size() == 2));
}

BOOST_AUTO_TEST_CASE(no_unallocated_id_is_alive) {
    cairn::World world;
    const Entity destroyed = world.create(Health{});
    world.create(Health{});
    world.destroy(destroyed);
    // Among them is the id that the freed slot will have next.
    for (const std::uint64_t id : {0ULL, 1ULL, 3ULL, 0x1'0000'0001ULL, 0x20'0001'0000'0001ULL,
                                   0xFFFF'FFFF'0000'0000ULL, 0xFFE0'0001'0000'0001ULL, ~0ULL}) {
        const Entity entity = Entity::from_id(id);
        BOOST_CHECK(!world.alive(entity) && !world.has<Health>(entity) && !world.destroy(entity));
        BOOST_CHECK(world.try_get<Health>(entity) == nullptr);
    }
    BOOST_CHECK(world.size() == 1);
}

BOOST_AUTO_TEST_CASE(a_slot_is_retired_after_its_last_generation) {
    cairn::World world;
    const Entity oldest = world.create();
    Entity last = oldest;
    std::uint32_t reuse_count = 0;
    for (; last.index() == oldest.index(); ++reuse_count) {
        world.destroy(last);
        last = world.create();
    }
    BOOST_CHECK(reuse_count == Entity::last_generation + 1);
    world.clear();
    BOOST_CHECK(world.create().index() == 2 && world.create().index() == 3);
    BOOST_CHECK(!world.alive(oldest));
    world.validate();
}

BOOST_AUTO_TEST_CASE(overflow_records_keep_their_entities_while_the_world_grows) {
    // With a chunk for each row, few entities make a world of many chunks.
    cairn::World world{{.chunk_bytes = 64, .min_entities_per_chunk = 1}};
    std::vector<Entity> living;
    std::vector<Entity> dead;
    for (const int reuse_count : {1, 15, 16, 255, 256, 1023, 1024, 4096, 32767, 32768, 40000}) {
        Entity entity = world.create(Health{reuse_count});
        for (int i = 0; i < reuse_count; ++i) {
            world.destroy(entity);
            entity = world.create(Health{reuse_count});
        }
        living.push_back(entity);
        for (const std::uint32_t generation : {0U, entity.generation() - 1, entity.generation() + 1,
                                               entity.generation() + (1U << 21U)}) {
            dead.push_back(Entity::from_parts(entity.index(), generation));
        }
    }
    for (const std::size_t added_count : {0U, 500U, 5000U, 100'000U}) {
        world.create_many(added_count, Position{}, Velocity{}, Health{});
        for (const Entity entity : living) {
            world.has<Dwarf>(entity) ? world.remove<Dwarf>(entity) : world.set(entity, Dwarf{});
            BOOST_CHECK(std::cmp_equal(world.get<Health>(entity).points, entity.generation()));
        }
        for (const Entity entity : dead) {
            BOOST_CHECK(!world.alive(entity) && world.try_get<Health>(entity) == nullptr);
        }
        world.validate();
    }
    world.clear();
    for (const Entity entity : living) {
        BOOST_CHECK(world.create() == Entity::from_parts(entity.index(), entity.generation() + 1));
    }
}

BOOST_AUTO_TEST_CASE(handles_stay_dead_after_clear) {
    cairn::World world;
    const std::vector<Entity> cleared = world.create_many(1000, make_long_name(1));
    world.set_resource(Health{7});
    world.clear();
    world.create_many(1000, make_long_name(2));
    for (const Entity entity : cleared) {
        BOOST_CHECK(!world.alive(entity));
    }
    BOOST_CHECK(world.size() == 1000 && world.resource<Health>().points == 7);
    world.validate();
}

BOOST_AUTO_TEST_CASE(errors_name_the_entity_and_the_component) {
    cairn::World world;
    const Entity entity = world.create(Position{});
    check_error([&] { return world.get<Health>(entity); }, {"entity 1", "Health", "try_get"});
    check_error([&] { return world.get<Health>(Entity{}); }, {"null"});
    world.destroy(entity);
    check_error([&] { return world.get<Position>(entity); }, {"entity 1", "dead"});
    check_error([&] { world.set(entity, Health{}); }, {"entity 1", "dead"});
    check_error([&] { world.remove<Position>(entity); }, {"entity 1", "dead"});
    check_error([&] { world.get<Health>(world.create()); }, {"(index 1, generation 1)"});
    BOOST_CHECK_EXCEPTION(
        static_cast<void>(world.archetype_of(entity)), cairn::Error,
        [](auto& error) { return error.code() == cairn::ErrorCode::dead_entity; });
}

BOOST_AUTO_TEST_CASE(a_count_above_the_limit_is_rejected_before_any_change) {
    cairn::World world;
    check_error([&] { world.create_many(SIZE_MAX, Health{}); }, {"more than"});
    check_error([&] { world.reserve<Health>(SIZE_MAX); }, {"more than"});
    BOOST_CHECK(world.archetypes().empty());
}

BOOST_AUTO_TEST_SUITE_END()
