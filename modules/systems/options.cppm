// The threading options of a schedule.
module;

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

export module cairn.systems:options;

export namespace cairn {

/// One thread's part of a step. It is two pointers, and is valid until the `ParallelFor` call that
/// received it returns.
class Job {
public:
    using Function = void (*)(void* context, std::size_t index) noexcept;

    inline Job(Function function, void* context) noexcept
        : function_{function}, context_{context} {}

    /// Processes chunks until none remains. The schedule rethrows a system's exception later.
    inline void operator()(std::size_t index) const noexcept { function_(context_, index); }

private:
    Function function_;
    void* context_;
};

/// A function of `(count, job)` that calls `job(i)` once for each `i` below `count`, on any threads
/// and in any order, and returns when all those calls have returned. No call waits for another.
/// Copies share one function object.
class ParallelFor {
public:
    /// Selects the schedule's own threads.
    ParallelFor() = default;

    // GCC cannot construct a std::function in a file that has not included <typeinfo> itself.
    template <class F>
        requires(!std::same_as<F, ParallelFor> && std::invocable<F&, std::size_t, Job&>)
    ParallelFor(F function)
        : ParallelFor{new F(std::move(function)),
                      [](void* erased) { delete static_cast<F*>(erased); },
                      [](void* erased, std::size_t count, Job job) {
                          (*static_cast<F*>(erased))(count, job);
                      }} {}

    /// Whether it holds a function.
    inline explicit operator bool() const noexcept { return function_.get() != nullptr; }

    /// Calls the function, which it must hold.
    inline void operator()(std::size_t count, Job job) const {
        invoke_(function_.get(), count, job);
    }

private:
    using Invoker = void (*)(void* function, std::size_t count, Job job);

    ParallelFor(void* function, void (*destroy)(void*), Invoker invoke);

    std::shared_ptr<void> function_;
    Invoker invoke_ = nullptr;
};

/// How a schedule distributes its work. No option changes a result.
struct ScheduleOptions {
    /// The maximum number of threads, including the caller, up to 1,024. Zero is one per core.
    std::size_t threads = 0;
    /// The game's own job system. If it is set, the schedule starts no thread.
    ParallelFor parallel_for = {};
    /// The minimum work for each thread, as measured in earlier runs. Zero always uses all threads.
    double min_microseconds_per_thread = 20;
    /// If false, each system is a separate step, so that `Schedule::timings` measures each one.
    bool fuse = true;
};

} // namespace cairn
