// Decides how many threads a step uses, from the cost that it measured in earlier runs.
module;

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>

module cairn.systems:work_distributor;

import :worker_pool;

namespace cairn::detail {

/// A sequence of indivisible parts, each of some units of work. A part is identified by the work
/// before it. `find_part(offset)` returns the first one at or after `offset`, and
/// `run_parts(begin, end)` runs those that start in that range.
template <class T>
concept DivisibleWork = requires(T& work, std::uint64_t offset) {
    { work.get_total_work() } -> std::same_as<std::uint64_t>;
    { work.get_part_count() } -> std::same_as<std::size_t>;
    { work.find_part(offset) } -> std::same_as<std::uint64_t>;
    work.run_parts(offset, offset);
};

class WorkDistributor {
public:
    /// Runs all of `work`, and returns the number of threads that it requested.
    template <DivisibleWork Work>
    std::size_t run(Work& work, WorkerPool& workers) {
        const std::uint64_t total_work = work.get_total_work();
        if (total_work == 0 || workers.get_max_thread_count() == 1) {
            work.run_parts(0, total_work);
            return 1;
        }
        const auto choose_thread_count = [&](double unit_cost, std::uint64_t unit_count) {
            return std::min(
                work.get_part_count(),
                workers.choose_thread_count(unit_cost * static_cast<double>(unit_count)));
        };
        std::size_t thread_count = choose_thread_count(std::ranges::min(unit_costs_), total_work);
        const bool is_cost_uncertain =
            choose_thread_count(std::ranges::max(unit_costs_), total_work) > 1;

        // If the cost is uncertain, the caller starts alone, and measures it after each part.
        const double start_time = get_steady_microseconds();
        double microseconds = 0;
        std::uint64_t completed = 0;
        while (thread_count == 1 && completed < total_work) {
            const std::uint64_t end =
                is_cost_uncertain ? work.find_part(completed + 1) : total_work;
            work.run_parts(completed, end);
            completed = end;
            microseconds = get_steady_microseconds() - start_time;
            if (completed < total_work && workers.choose_thread_count(microseconds) > 1) {
                thread_count = choose_thread_count(microseconds / static_cast<double>(completed),
                                                   total_work - completed);
            }
        }
        if (thread_count > 1) {
            const std::uint64_t remaining = total_work - completed;
            const auto run_task = [&](std::size_t index, std::size_t count) {
                work.run_parts(completed + remaining * index / count,
                               completed + remaining * (index + 1) / count);
            };
            microseconds += workers.run_parallel(thread_count, std::cref(run_task));
        }
        unit_costs_ = {unit_costs_[1], microseconds / static_cast<double>(total_work)};
        return thread_count;
    }

private:
    /// Microseconds per unit of work in the last two runs. A run starts in parallel only if both
    /// justify it, so that one preemption does not make a small world look large. The initial
    /// values are those of a very slow system and of a very fast one.
    std::array<double, 2> unit_costs_ = {1000, 0.0005};
};

} // namespace cairn::detail
