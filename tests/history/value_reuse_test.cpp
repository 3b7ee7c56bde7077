// A restore retains the values and links that have not changed.
#include "support/allocations.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

import cairn.history;

using cairn::Checkpoint;
using cairn::Entity;

namespace {

struct Name {
    std::string text;
};
struct Route {
    std::vector<int> stops;
    int cached_length = 0; // `Fields<Route>` omits this member.
};
struct Traveller {
    std::vector<Route> routes;
};
struct Visited {
    std::unordered_set<int> cells;
};
struct Nest {
    std::vector<Nest> inner;
};
struct Likes {};

} // namespace

template <>
struct cairn::Fields<Route> {
    static void visit(auto& route, auto&& field) { field("stops", route.stops); }
};

namespace {

std::string make_name(Entity entity) {
    return "a name too long for the small string buffer, " + std::to_string(entity.id());
}

struct NamedEntitiesFixture {
    NamedEntitiesFixture() {
        schema.add<Name>("Name");
        schema.add<Traveller>("Traveller");
        schema.add<Visited>("Visited");
        schema.add<Nest>("Nest");
        schema.add<Likes>("Likes");
        for (const Entity entity : entities) {
            world.set(entity, Name{make_name(entity)});
        }
    }

    [[nodiscard]] bool has_all_names() const {
        world.validate();
        return std::ranges::all_of(entities, [&](Entity entity) {
            return world.get<Name>(entity).text == make_name(entity);
        });
    }

    cairn::Schema schema;
    cairn::World world;
    std::vector<Entity> entities = world.create_many(3000, Name{});
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(value_reuse, NamedEntitiesFixture)

BOOST_AUTO_TEST_CASE(only_changed_values_are_decoded) {
    const Checkpoint before = cairn::checkpoint(world, schema);
    const std::size_t chunk_capacity = world.archetype_of(entities[0]).entities_per_chunk();
    for (const std::size_t changed_index :
         {std::size_t{0}, chunk_capacity - 1, chunk_capacity + 40, entities.size() - 1}) {
        world.get<Name>(entities[changed_index]).text.back() = '!';
        const std::size_t start = support::get_allocation_count();
        cairn::restore(world, before);
        BOOST_TEST(support::get_allocation_count() - start < 2 * chunk_capacity);
        BOOST_TEST(has_all_names());
    }
    world.destroy(entities[5]);
    cairn::restore(world, before);
    BOOST_TEST(has_all_names());
}

BOOST_AUTO_TEST_CASE(a_failed_restore_relocates_no_value) {
    entities.resize(400);
    const Checkpoint before = cairn::checkpoint(world, schema);
    world.link<Likes>(entities[0], entities[1]);
    const auto check_unchanged = [&] {
        BOOST_TEST((has_all_names() && world.linked<Likes>(entities[0], entities[1])));
    };
    BOOST_TEST(support::fail_each_allocation([&] { cairn::restore(world, before); },
                                             check_unchanged) > 5U);
    BOOST_TEST((has_all_names() && !world.linked<Likes>(entities[0], entities[1])));
}

BOOST_AUTO_TEST_CASE(unsaved_members_survive_only_if_the_saved_part_is_unchanged) {
    const Entity entity = world.create(Traveller{{Route{{1, 2}}}}, Visited{{1, 20, 300, 4000}});
    const Checkpoint before = cairn::checkpoint(world, schema);
    world.get<Traveller>(entity).routes[0].cached_length = 7;
    world.get<Visited>(entity).cells.rehash(1000);
    cairn::restore(world, before);

    cairn::World fresh;
    cairn::restore(fresh, before);
    BOOST_TEST(world.get<Traveller>(entity).routes[0].cached_length == 7);
    BOOST_TEST(fresh.get<Traveller>(entity).routes[0].cached_length == 0);
    BOOST_TEST(world.get<Visited>(entity).cells.bucket_count() ==
               fresh.get<Visited>(entity).cells.bucket_count());

    world.get<Traveller>(entity).routes[0].stops.push_back(3);
    cairn::restore(world, before);
    BOOST_TEST(world.get<Traveller>(entity).routes[0].cached_length == 0);
}

BOOST_AUTO_TEST_CASE(a_value_that_could_not_be_saved_is_replaced) {
    const Entity entity = world.create(Nest{{Nest{}}});
    const Checkpoint before = cairn::checkpoint(world, schema);
    Nest* deepest = &world.get<Nest>(entity);
    for (int depth = 0; depth < 600; ++depth) {
        deepest->inner.resize(1);
        deepest = deepest->inner.data();
    }
    BOOST_CHECK_THROW(static_cast<void>(cairn::checkpoint(world, schema)), cairn::Error);
    cairn::restore(world, before);
    BOOST_TEST(world.get<Nest>(entity).inner.at(0).inner.empty());
}

BOOST_AUTO_TEST_CASE(links_are_restored_in_order_whether_or_not_they_changed) {
    const std::vector<Entity> targets{entities.begin() + 1, entities.begin() + 20};
    for (const Entity other : targets) {
        world.link<Likes>(entities[0], other);
        world.link<cairn::ChildOf>(other, entities[0]);
    }
    const Checkpoint before = cairn::checkpoint(world, schema);
    for (const bool relinks : {false, true, false}) {
        if (relinks) {
            world.unlink<Likes>(entities[0], targets[0]);
            world.link<Likes>(entities[0], targets[0]);
        }
        cairn::restore(world, before);
        world.validate();
        BOOST_CHECK(std::ranges::equal(world.targets<Likes>(entities[0]), targets));
        BOOST_CHECK(world.linked<Likes>(entities[0], targets.back()));
    }
    world.destroy(entities[0]);
    BOOST_TEST(world.size() == entities.size() - 20);
}

BOOST_AUTO_TEST_SUITE_END()
