// Concurrent use of one schema.
#include <boost/test/unit_test.hpp>

#include <array>
#include <barrier>
#include <thread>
#include <vector>

#include "schema/sample_world.hpp"

BOOST_AUTO_TEST_CASE(threads_share_a_const_schema_from_its_first_use) {
    constexpr std::size_t thread_count = 4;
    cairn::World world;
    sample_world::populate(world, 3, 100);
    const cairn::Schema schema = sample_world::make_schema();
    std::array<cairn::World, thread_count> copies;
    std::barrier start{thread_count};
    {
        std::vector<std::jthread> threads;
        threads.reserve(thread_count);
        for (cairn::World& copy : copies) {
            threads.emplace_back([&] {
                start.arrive_and_wait();
                cairn::stored::load_world(copy, schema,
                                          cairn::stored::capture_world(world, schema));
            });
        }
    }
    for (cairn::World& copy : copies) {
        BOOST_CHECK(sample_world::are_equal(world, copy));
    }
}
