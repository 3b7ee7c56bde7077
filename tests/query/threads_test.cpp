// Concurrent queries on a `const World`.
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <cstddef>
#include <thread>
#include <utility>
#include <vector>

import cairn;

using namespace support;

BOOST_AUTO_TEST_CASE(threads_read_one_world_and_create_queries_concurrently) {
    cairn::World world;
    const auto entities = world.create_many(3000, Health{1}, Position{});
    world.create_many(1000, Health{1}, Dwarf{});
    const auto stored_query = world.query<const Health>();

    std::array<int, 4> sums{};
    {
        std::vector<std::jthread> threads;
        threads.reserve(sums.size());
        for (int& sum : sums) {
            threads.emplace_back([&, &shared = std::as_const(world)] {
                const auto add_points = [&](const Health& health) { sum += health.points; };
                stored_query.each(add_points);
                shared.query<const Health>().without<Dwarf>().each(add_points);
                shared.query<const Health>().changed<Health>().each(add_points);
                shared.query<const Health>().changed<Position>().each(add_points);
                add_points(shared.get<Health>(entities[5]));

                cairn::World local_world;
                add_points(local_world.get<Health>(local_world.create(Health{1})));
            });
        }
    }
    for (const int sum : sums) {
        BOOST_CHECK(sum == 14'002);
    }
    BOOST_CHECK(world.destroy(entities[0]));
}

BOOST_AUTO_TEST_CASE(threads_update_cached_views_and_read_enable_bits_concurrently) {
    using ParentHealth = cairn::Parent<const Health>;
    cairn::World world;
    const auto entities = world.create_many(1000, Health{1});
    for (std::size_t round = 1; round <= 3; ++round) {
        // Each round adds 100 children, and disables 10 other entities.
        for (std::size_t index = 100 * round; index < 100 * (round + 1); ++index) {
            world.link<cairn::ChildOf>(entities[index], entities[0]);
            world.set_enabled<Health>(entities[500 + index / 10], false);
        }
        using Counts = std::array<std::size_t, 4>;
        std::array<Counts, 4> results{};
        {
            std::vector<std::jthread> threads;
            threads.reserve(results.size());
            for (Counts& counts : results) {
                threads.emplace_back([&, &shared = std::as_const(world)] {
                    const auto query = shared.query<const Health>();
                    shared.query<const Health, ParentHealth>().each(
                        [&](ParentHealth parent) { counts[0] += parent ? 1U : 0U; });
                    counts[1] = query.with_link<cairn::ChildOf>().select().size();
                    counts[2] = query.with_link<cairn::ChildOf>(entities[0]).count();
                    counts[3] = query.without_link<cairn::ChildOf>().count();
                });
            }
        }
        for (const Counts& counts : results) {
            BOOST_CHECK(
                (counts == Counts{100 * round, 100 * round, 100 * round, 1000 - 110 * round}));
        }
    }
}
