// The default parallel-for. No other file depends on Taskflow.
module;

// With the task pool, runs after the first do not allocate. The pool changes the layout of
// Taskflow's types, so the namespace is renamed to avoid a clash with a game's own copy.
#define TF_ENABLE_TASK_POOL
#define tf cairn_taskflow // NOLINT(readability-identifier-naming)
#include <taskflow/taskflow.hpp>

#include <cstddef>
#include <memory>

module cairn.systems;

import :worker_pool;

namespace cairn::detail {

// The caller runs job 0 itself, so the work starts before any other thread wakes.
ParallelFor make_default_parallel_for(std::size_t thread_count) {
    return
        [executor = std::make_unique<tf::Executor>(thread_count - 1)](std::size_t count, Job job) {
            const ScopeExit join{[&] { executor->wait_for_all(); }};
            for (std::size_t index = 1; index < count; ++index) {
                executor->silent_async([&job, index] { job(index); });
            }
            job(0);
        };
}

} // namespace cairn::detail
