// Distributes numbered tasks among threads.
module;

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

module cairn.systems:worker_pool;

import cairn;
import :options;

namespace cairn::detail {

/// Returns a parallel-for that owns `thread_count - 1` threads, and also uses the calling thread.
ParallelFor make_default_parallel_for(std::size_t thread_count);

namespace {

constexpr std::size_t max_thread_count = 1024;
constexpr std::size_t tasks_per_queue = 32;

std::size_t resolve_thread_count(std::size_t requested) {
    if (requested > max_thread_count) {
        fail(ErrorCode::invalid_argument,
             "ScheduleOptions::threads is {}; the limit is 1,024, and 0 uses every core",
             requested);
    }
    return std::clamp<std::size_t>(requested != 0 ? requested : std::thread::hardware_concurrency(),
                                   1, max_thread_count);
}

} // namespace

double get_steady_microseconds() noexcept {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::micro>{now}.count();
}

/// Captures the calling thread's rounding mode and denormal flushing, which affect results.
class ThreadFloatMode {
public:
    ThreadFloatMode() noexcept { std::fegetenv(&environment_); }

    void apply() const noexcept {
        std::fesetenv(&environment_);
#ifdef __x86_64__
        __builtin_ia32_ldmxcsr(mxcsr_);
#endif
    }

private:
    std::fenv_t environment_{};
#ifdef __x86_64__
    unsigned mxcsr_ = __builtin_ia32_stmxcsr(); // MinGW's fesetenv does not restore it.
#endif
};

class WorkerPool {
public:
    /// Runs task `index` of `count`.
    using TaskFunction = std::function<void(std::size_t index, std::size_t count)>;

    explicit WorkerPool(const ScheduleOptions& options)
        : queues_(resolve_thread_count(options.threads)), parallel_for_{options.parallel_for},
          min_microseconds_per_thread_{options.min_microseconds_per_thread} {
        if (!(min_microseconds_per_thread_ >= 0)) {
            fail(ErrorCode::invalid_argument,
                 "ScheduleOptions::min_microseconds_per_thread is {}; it must be zero or more",
                 min_microseconds_per_thread_);
        }
    }

    [[nodiscard]] std::size_t get_max_thread_count() const noexcept { return queues_.size(); }

    /// Returns how many threads to use for work that takes `microseconds` on one thread.
    [[nodiscard]] std::size_t choose_thread_count(double microseconds) const noexcept {
        if (microseconds >= min_microseconds_per_thread_ * static_cast<double>(queues_.size())) {
            return queues_.size();
        }
        return static_cast<std::size_t>(std::max(microseconds / min_microseconds_per_thread_, 1.0));
    }

    /// Runs all tasks, and returns the sum of the threads' times in microseconds. No task starts
    /// after an exception, and the first exception is rethrown when all threads have returned.
    double run_parallel(std::size_t thread_count, const TaskFunction& function) {
        if (!parallel_for_) {
            parallel_for_ = make_default_parallel_for(queues_.size());
        }
        ParallelRun run{std::span{queues_}.first(thread_count), function};
        for (WorkQueue& queue : run.queues) {
            queue.next_task.store(0, std::memory_order_relaxed);
            queue.microseconds = 0;
        }
        parallel_for_(thread_count, Job{ParallelRun::run_worker, &run});
        if (run.error) {
            std::rethrow_exception(run.error);
        }
        double microseconds = 0;
        for (const WorkQueue& queue : run.queues) {
            if (queue.next_task.load(std::memory_order_relaxed) < tasks_per_queue) {
                fail(ErrorCode::invalid_argument,
                     "the schedule's parallel_for returned with work left; it must call the job "
                     "for each index below {}, and wait for those calls",
                     thread_count);
            }
            microseconds += queue.microseconds;
        }
        return microseconds;
    }

private:
    /// The tasks that one thread starts with. They are the same in every run, so their data is
    /// still in its cache. After them, the thread steals from the other queues.
    struct alignas(128) WorkQueue {
        std::atomic<std::size_t> next_task = 0;
        double microseconds = 0;
    };

    /// The shared state of one call of `run_parallel`.
    struct ParallelRun {
        static void run_worker(void* context, std::size_t worker_index) noexcept {
            ParallelRun& run = *static_cast<ParallelRun*>(context);
            const ThreadFloatMode worker_mode;
            run.caller_mode.apply();
            const double start_time = get_steady_microseconds();
            try {
                for (std::size_t i = 0; i < run.queues.size(); ++i) {
                    run.drain_queue((worker_index + i) % run.queues.size());
                }
            } catch (...) {
                if (!run.has_failed.exchange(true)) {
                    run.error = std::current_exception();
                }
            }
            run.queues[worker_index % run.queues.size()].microseconds =
                get_steady_microseconds() - start_time;
            worker_mode.apply();
        }

        void drain_queue(std::size_t index) {
            while (!has_failed.load(std::memory_order_relaxed)) {
                const std::size_t task =
                    queues[index].next_task.fetch_add(1, std::memory_order_relaxed);
                if (task >= tasks_per_queue) {
                    return;
                }
                function(index * tasks_per_queue + task, queues.size() * tasks_per_queue);
            }
        }

        std::span<WorkQueue> queues;
        const TaskFunction& function;
        ThreadFloatMode caller_mode = {};
        std::atomic<bool> has_failed = false;
        std::exception_ptr error = {};
    };

    std::vector<WorkQueue> queues_;
    ParallelFor parallel_for_;
    double min_microseconds_per_thread_;
};

} // namespace cairn::detail
