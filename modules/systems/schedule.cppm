// `Schedule`, the public API of systems.
module;

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

export module cairn.systems:schedule;

import cairn;
import :options;
import :parameters;
import :system;

namespace cairn::detail {
struct ScheduleImpl;
}

export namespace cairn {

/// Any result of `World::query` and its builders.
template <class Q>
concept AnyQuery = std::derived_from<Q, detail::QueryBase> && requires { typename Q::Arguments; };

/// The cost of one step of a schedule in its last run.
struct StepTiming {
    std::string name = {};   ///< The names of its systems, joined by " + ".
    double microseconds = 0; ///< Wall-clock time, including its commands.
    std::size_t threads = 1; ///< The number of threads that it requested.
};

/// Systems, which run in the order in which they were added.
///
/// A system is a function. It takes, in any order: `T&`, `const T&` or `T` for a component, a
/// pointer for an optional one, `Parent<const T>`, `Entity`, `Res<T>`, `World&` and `Commands&`.
/// Consecutive pure systems are fused into one step: all of them run on one chunk, then on the
/// next, and the chunks are distributed among threads. The result equals that of running them
/// sequentially. A pure system with a `Parent` is a step by itself, and its trees are distributed
/// among threads.
///
/// It stays valid through a move, a `clear`, a load and a restore of its world, and throws
/// `ErrorCode::expired` once that is destroyed or assigned to. One thread at a time may use it.
class Schedule {
public:
    /// Throws `ErrorCode::invalid_argument` for an option out of range.
    explicit Schedule(World& world, const ScheduleOptions& options = {});
    /// `other` can then only be assigned to.
    Schedule(Schedule&& other) noexcept;
    Schedule& operator=(Schedule&& other) noexcept;
    ~Schedule();

    /// Adds a system that runs alone on the calling thread: for each entity that has the components
    /// it takes, or once if it takes neither components nor `Entity`. Its commands are applied when
    /// it returns. Throws `ErrorCode::invalid_argument` if `name` is empty or used, or during
    /// `run`.
    template <std::move_constructible F>
    Schedule& add(std::string_view name, F function) {
        if constexpr (detail::HasSignature<F> && !detail::SignatureOf<F>::takes_rows) {
            return add_system(name,
                              detail::make_owned_system<detail::SingleCallSystem<F>>(function));
        } else {
            return add(name, detail::deduce_query<F>(world()), std::move(function));
        }
    }

    /// Calls `function` for each row of `query`, which must be of this world, and is copied.
    template <AnyQuery Q, std::move_constructible F>
    Schedule& add(std::string_view name, Q query, F function) {
        return add_system(name,
                          detail::make_owned_system<detail::SerialSystem<Q, F>>(query, function));
    }

    /// Like `add`, but `function` must write only the row that it is given, and read nothing else
    /// that a pure system writes. It is called on any thread, for rows in any order.
    template <std::move_constructible F>
    Schedule& add_pure(std::string_view name, F function) {
        using Signature = detail::SignatureOf<F>;
        static_assert(
            !detail::HasSignature<F> || Signature::takes_rows || !Signature::is_pure,
            "a pure system needs a component, an Entity or a query; to run once, use add");
        return add_pure(name, detail::deduce_query<F>(world()), std::move(function));
    }

    /// The same for each row of `query`, whose `where` must be pure too. `order_by` has no effect.
    template <AnyQuery Q, std::move_constructible F>
    Schedule& add_pure(std::string_view name, Q query, F function) {
        return add_system(name,
                          detail::make_owned_system<detail::PureSystem<Q, F>>(query, function));
    }

    /// Removes the system `name` and destroys its function, which is required before the plug-in
    /// that added it is unloaded. Throws `ErrorCode::invalid_argument` for an unknown `name`, or
    /// during `run`.
    void remove(std::string_view name);

    /// Runs each enabled system. After warm-up, the schedule itself does not allocate.
    ///
    /// A system's exception is rethrown after every thread has stopped. Later steps do not run,
    /// unapplied commands are discarded, and the schedule can run again. Throws
    /// `ErrorCode::invalid_argument` if it is already running.
    void run();

    /// Calls the pure `function` for each row of `query`, immediately, on the schedule's threads.
    /// A system that is not pure may call this. Exceptions are rethrown as by `run`.
    template <AnyQuery Q, class F>
    void each(const Q& query, const F& function) {
        detail::PureSystem<const Q&, const F&> system{query, function};
        run_immediately(system.erase_type());
    }

    /// Enables or disables the system `name`, from the next `run`. These three throw
    /// `ErrorCode::invalid_argument` for an unknown `name`.
    void enable(std::string_view name, bool on = true);
    inline void disable(std::string_view name) { enable(name, false); }
    [[nodiscard]] bool enabled(std::string_view name) const;

    /// Returns a human-readable description of each step: its systems, why it ends, and which of
    /// the systems run together on which archetypes.
    [[nodiscard]] std::string plan() const;

    /// Returns the steps of the last `run`, in order. A step that did not finish has zero time.
    [[nodiscard]] std::vector<StepTiming> timings() const;

    /// Returns the world that the systems run on.
    [[nodiscard]] World& world() const;

private:
    Schedule& add_system(std::string_view name, detail::OwnedSystem system);
    void run_immediately(const detail::ErasedSystem& system);

    std::unique_ptr<detail::ScheduleImpl> impl_;
};

} // namespace cairn
