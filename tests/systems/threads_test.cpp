// Pure systems on several threads.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <thread>
#include <vector>

import cairn.systems;

using namespace support;

namespace {

void heal(Health& health) {
    ++health.points;
}

std::size_t count_with_points(const cairn::World& world, int points) {
    return world.query<const Health>().where([=](Health h) { return h.points == points; }).count();
}

/// Blocks until both its creating thread and a worker have called it, so that two threads run rows.
class ThreadBarrier {
public:
    /// Returns whether the current thread created this barrier.
    bool arrive_and_wait() const {
        const bool is_caller = std::this_thread::get_id() == caller_id_;
        (is_caller ? caller_arrived_ : worker_arrived_) = true;
        while (!caller_arrived_ || !worker_arrived_) {
            std::this_thread::yield();
        }
        return is_caller;
    }

private:
    std::thread::id caller_id_ = std::this_thread::get_id();
    mutable std::atomic<bool> caller_arrived_ = false;
    mutable std::atomic<bool> worker_arrived_ = false;
};

struct ThreadsFixture {
    static constexpr std::size_t initial_entity_count = 20'000;

    ThreadsFixture() { world.create_many(initial_entity_count, Health{0}, Position{1, 3, 0}); }

    cairn::World world;
    cairn::Schedule schedule{world, {.threads = 3, .min_microseconds_per_thread = 0}};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(threads, ThreadsFixture)

BOOST_AUTO_TEST_CASE(each_runs_in_parallel_and_changed_reports_its_writes) {
    const auto changed_health = world.query<const Health>().changed<Health>();
    BOOST_CHECK_EQUAL(changed_health.select().size(), initial_entity_count);
    schedule.each(world.query<const Health>(), [](const Health&) {});
    BOOST_CHECK(changed_health.empty());

    const ThreadBarrier barrier;
    schedule.each(world.query<Health>(), [&](Health& health) {
        barrier.arrive_and_wait();
        ++health.points;
    });
    BOOST_CHECK_EQUAL(count_with_points(world, 1), initial_entity_count);

    std::atomic<std::size_t> row_count = 0;
    for (int run_index = 0; run_index < 2; ++run_index) {
        schedule.each(changed_health, [&] { ++row_count; });
        BOOST_CHECK_EQUAL(row_count, initial_entity_count);
    }
}

BOOST_AUTO_TEST_CASE(an_exception_on_any_thread_is_rethrown_after_all_threads_stop) {
    for (const bool from_caller : {true, false}) {
        const ThreadBarrier barrier;
        std::atomic<int> active_call_count = 0;
        bool should_fail = true;
        cairn::Schedule failing{world, {.threads = 2, .min_microseconds_per_thread = 0}};
        failing.add_pure("fail", world.query<Health>().changed<Position>(), [&](Health& health) {
            if (barrier.arrive_and_wait() == from_caller && should_fail) {
                throw std::runtime_error{"system failed"};
            }
            ++active_call_count;
            health.points = should_fail ? -1 : 7;
            --active_call_count;
        });
        check_error([&] { failing.run(); }, {"system failed"});
        BOOST_CHECK_EQUAL(active_call_count, 0);
        BOOST_CHECK(count_with_points(world, -1) != 0);
        BOOST_CHECK(world.destroy(world.create(Dwarf{})));
        world.validate();

        // The rows that the failed run did not visit still count as changed.
        should_fail = false;
        failing.run();
        BOOST_CHECK_EQUAL(count_with_points(world, 7), initial_entity_count);
    }
}

BOOST_AUTO_TEST_CASE(every_thread_uses_the_callers_rounding_mode) {
    schedule.each(world.query<Health>(), heal); // The threads start before the mode changes.
    for (const int mode : {FE_DOWNWARD, FE_UPWARD}) {
        const ThreadBarrier barrier;
        std::fesetround(mode);
        schedule.each(world.query<Position>(), [&](Position& p) {
            barrier.arrive_and_wait();
            p.z = p.x / p.y;
        });
        std::fesetround(FE_TONEAREST);
        const float third = mode == FE_UPWARD ? 0x1.555556p-2F : 0x1.555554p-2F;
        const auto has_expected_rounding = [&](const Position& p) { return p.z == third; };
        BOOST_CHECK_EQUAL(world.query<Position>().where(has_expected_rounding).count(),
                          initial_entity_count);
    }
}

BOOST_AUTO_TEST_CASE(a_game_supplies_its_own_parallel_for) {
    std::vector<std::size_t> counts;
    const auto run_in_reverse = [&](std::size_t count, cairn::Job job) {
        counts.push_back(count);
        while (count-- > 0) {
            job(count);
        }
    };
    cairn::Schedule custom{
        world, {.threads = 5, .parallel_for = run_in_reverse, .min_microseconds_per_thread = 0}};
    custom.add_pure("heal", heal).add_pure("again", heal).run();
    BOOST_CHECK(counts == std::vector<std::size_t>{5});
    BOOST_CHECK_EQUAL(count_with_points(world, 2), initial_entity_count);

    cairn::Schedule incomplete{world,
                               {.threads = 2,
                                .parallel_for = [](std::size_t, cairn::Job) {},
                                .min_microseconds_per_thread = 0}};
    check_error([&] { incomplete.add_pure("heal", heal).run(); }, {"parallel_for", "work left"});
}

BOOST_AUTO_TEST_CASE(a_small_world_stays_on_the_calling_thread) {
    const auto measure_thread_count = [](std::size_t entity_count, double min_microseconds) {
        cairn::World sized_world;
        sized_world.create_many(entity_count, Health{});
        cairn::Schedule custom{sized_world,
                               {.threads = 2, .min_microseconds_per_thread = min_microseconds}};
        custom.add_pure("heal", heal).run();
        return custom.timings().at(0).threads;
    };
    BOOST_CHECK_EQUAL(measure_thread_count(5000, 1e9), 1U);
    BOOST_CHECK_EQUAL(
        measure_thread_count(200'000, cairn::ScheduleOptions{}.min_microseconds_per_thread), 2U);
    BOOST_CHECK_EQUAL(measure_thread_count(100, 0), 1U);
    BOOST_CHECK_EQUAL(measure_thread_count(0, 0), 1U);
}

BOOST_AUTO_TEST_CASE(a_slow_function_is_parallelized_in_its_first_run) {
    cairn::Schedule default_schedule{world, {.threads = 2}};
    const cairn::Entity first = world.query<Health>().select().front();
    default_schedule.add_pure("slow", [first](cairn::Entity entity, Health& health) {
        if (entity == first) {
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
        ++health.points;
    });
    default_schedule.run();
    BOOST_CHECK_EQUAL(default_schedule.timings().at(0).threads, 2U);
    BOOST_CHECK_EQUAL(count_with_points(world, 1), initial_entity_count);
}

BOOST_AUTO_TEST_SUITE_END()
