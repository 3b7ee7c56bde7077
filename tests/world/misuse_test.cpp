// Misuses that compile, and must throw.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <tuple>
#include <utility>

import cairn;

using namespace support;
using cairn::Entity;
using cairn::World;

namespace {

struct Likes {};

struct LinkFixture {
    World world;
    Entity entity = world.create(Health{1});
};

void ignore_event(World& /*world*/, Entity /*entity*/) {}

} // namespace

BOOST_FIXTURE_TEST_SUITE(misuse, LinkFixture)

BOOST_AUTO_TEST_CASE(a_query_that_names_a_relation_throws) {
    const auto existing_query = world.query<Health>().without<Likes>();
    BOOST_TEST(existing_query.count() == 1U);
    world.link<Likes>(entity, entity);
    check_error([&] { std::ignore = existing_query.count(); }, {"Likes", "relation", "targets<"});
    check_error([&] { std::ignore = existing_query.contains(entity); }, {"Likes"});
    check_error([&] { world.query<Likes>().each([] {}); }, {"Likes"});
    check_error([&] { world.query<>().any_of<Elf, Likes>().destroy(); }, {"Likes"});

    world.set(entity, Likes{}); // It is a component too now.
    BOOST_TEST(existing_query.count() == 0U);
}

BOOST_AUTO_TEST_CASE(a_hook_that_names_a_relation_throws) {
    cairn::Hook hook = world.on_remove<Likes>(ignore_event);
    check_error([&] { world.link<Likes>(entity, entity); }, {"Likes", "hook"});
    hook.reset();
    BOOST_TEST(world.link<Likes>(entity, entity));
    check_error([&] { hook = world.on_add<Likes>(ignore_event); }, {"Likes", "relation"});
}

BOOST_AUTO_TEST_CASE(a_const_world_returns_only_read_only_columns) {
    const World& const_world = world;
    for (const cairn::Chunk chunk :
         {const_world.archetype_of(entity).chunks()[0], const_world.archetypes()[0].chunks()[0],
          const_world.query<const Health>().archetypes()[0].chunks()[0]}) {
        BOOST_TEST(chunk.column<const Health>()[0].points == 1);
        check_error([&] { chunk.column<Health>(); }, {"read-only", "column<const"});
    }
    world.query<const Health>().archetypes()[0].chunks()[0].column<Health>()[0].points = 2;
    BOOST_CHECK(const_world.archetype_of(entity) == world.archetype_of(entity));
    BOOST_TEST(const_world.get<Health>(entity).points == 2);
}

BOOST_AUTO_TEST_CASE(a_loop_recommends_commands_only_for_what_they_can_record) {
    world.query<Health>().each([&] {
        check_error([&] { world.destroy(entity); }, {"record the change"});
        check_error([&] { world.clear(); }, {"cannot record", "after the loop"});
        check_error([&] { world.reserve<Health>(9); }, {"cannot record", "after the loop"});
    });
}

BOOST_AUTO_TEST_SUITE_END()
