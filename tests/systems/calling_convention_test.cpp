// The AVX2 clone of a loop must not change how the user's function passes 32-byte vectors.
#include "systems/vector_math.hpp"

#include <boost/test/unit_test.hpp>

#include <span>

import cairn.systems;

namespace {

struct Body {
    Vector4 position;
};
struct Distance {
    double meters = 1;
};

// The optimizer knows that this call has no side effects.
[[gnu::noinline]] Body double_body(Body body) {
    return {body.position * 2};
}

constexpr auto double_distance = [](Distance& distance) {
    distance.meters = double_vector(Vector4{0, 0, 0, distance.meters})[3];
};

} // namespace

BOOST_AUTO_TEST_CASE(vectors_are_passed_by_value_from_every_kind_of_loop) {
    cairn::World world;
    const auto entities = world.create_many(50, Body{{1, 2, 3, 4}}, Distance{});
    constexpr auto update_body = [](Body& body) { body = double_body(body); };
    world.query<Body>().each(update_body);
    world.query<Distance>().each(double_distance);
    world.query<Distance>().each_chunk([](std::span<Distance> distances) {
        for (Distance& distance : distances) {
            double_distance(distance);
        }
    });
    cairn::Schedule schedule{world};
    schedule.add_pure("body", update_body).add_pure("distance", double_distance).run();
    for (const cairn::Entity entity : entities) {
        BOOST_TEST(double{world.get<Body>(entity).position[3]} == 16);
        BOOST_TEST(world.get<Distance>(entity).meters == 8);
    }
}
