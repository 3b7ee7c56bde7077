// Partitions the systems of a schedule into steps, runs them, and describes them.
module;

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.systems;

import :fused_step;
import :step_plan;
import :worker_pool;

namespace cairn {
namespace detail {

struct NamedSystem : OwnedSystem {
    [[nodiscard]] inline bool is_pure() const noexcept {
        return kernel != nullptr || reads_parents();
    }
    [[nodiscard]] inline bool reads_parents() const noexcept { return hierarchy_kernel != nullptr; }

    std::string name;
    bool is_enabled = true;
};

/// Ascending indexes into `ScheduleImpl::systems`.
using SystemIndexes = std::vector<std::size_t>;

/// One system that is not pure, or consecutive pure ones.
struct ScheduleStep {
    SystemIndexes system_indexes = {};
    FusedStep fused = {}; ///< Has no systems unless they are pure.
    double microseconds = 0;
    std::size_t thread_count = 1;
};

struct ScheduleImpl {
    /// Returns new steps for the enabled systems.
    [[nodiscard]] std::vector<ScheduleStep> partition_into_steps() const {
        std::vector<ScheduleStep> result;
        bool can_fuse = false;
        for (std::size_t index = 0; index < systems.size(); ++index) {
            if (const NamedSystem& system = systems[index]; system.is_enabled) {
                ScheduleStep& step =
                    can_fuse && system.kernel != nullptr ? result.back() : result.emplace_back();
                step.system_indexes.push_back(index);
                if (system.is_pure()) {
                    step.fused.plan.add_system(system);
                }
                can_fuse = is_fusion_enabled && system.kernel != nullptr;
            }
        }
        return result;
    }

    WorldRef world_ref;
    Commands commands;
    WorkerPool workers;
    bool is_fusion_enabled;
    std::vector<NamedSystem> systems = {};
    std::map<std::string, std::size_t, std::less<>> indexes_by_name = {};
    std::vector<ScheduleStep> steps = {}; ///< Of the last run.
    /// One for each function that was passed to `each`, to retain its measured cost.
    std::map<decltype(ErasedSystem::start), FusedStep> immediate_steps = {};
    bool are_steps_stale = false;
    bool is_running = false;
    bool is_in_pure_function = false;
};

namespace {

// Sets `flag` until the result is destroyed. Throws `message` if it is already set.
[[nodiscard]] auto make_reentrancy_guard(bool& flag, std::string_view message) {
    if (std::exchange(flag, true)) {
        fail(ErrorCode::invalid_argument, message);
    }
    return ScopeExit{[&flag] { flag = false; }};
}

[[nodiscard]] auto enter_pure_function(ScheduleImpl& schedule) {
    return make_reentrancy_guard(schedule.is_in_pure_function,
                                 "a pure function cannot use its schedule; use add");
}

[[noreturn]] void throw_system_error(std::string_view name, std::string_view reason) {
    fail(ErrorCode::invalid_argument, "system \"{}\" {}", name, reason);
}

std::size_t get_system_index(const ScheduleImpl& schedule, std::string_view name) {
    const auto found = schedule.indexes_by_name.find(name);
    if (found == schedule.indexes_by_name.end()) {
        throw_system_error(name, "is not in the schedule; plan() lists the systems");
    }
    return found->second;
}

// An unchanged step retains its plans and its measured cost.
void rebuild_steps(ScheduleImpl& schedule) {
    std::vector<ScheduleStep> steps = schedule.partition_into_steps();
    auto old_step = schedule.steps.begin();
    for (ScheduleStep& step : steps) {
        old_step = std::find_if(old_step, schedule.steps.end(), [&](const ScheduleStep& other) {
            return other.system_indexes >= step.system_indexes;
        });
        if (old_step != schedule.steps.end() && old_step->system_indexes == step.system_indexes) {
            step.fused = std::move(old_step->fused);
        }
    }
    schedule.steps = std::move(steps);
    schedule.are_steps_stale = false;
}

void run_step(ScheduleImpl& schedule, ScheduleStep& step) {
    const NamedSystem& system = schedule.systems[step.system_indexes.front()];
    if (system.is_pure()) {
        const auto guard = enter_pure_function(schedule);
        step.thread_count =
            step.fused.run(get_world(schedule.world_ref), schedule.commands, schedule.workers);
        return;
    }
    try {
        // If the commands are discarded, the system must see the same changes again.
        ChangeGuard guard{system.query};
        system.start(system.instance, get_world(schedule.world_ref), schedule.commands);
        schedule.commands.apply();
        guard.commit();
    } catch (...) {
        schedule.commands.discard();
        throw;
    }
}

std::string join_names(const ScheduleImpl& schedule, const SystemIndexes& indexes,
                       std::string_view separator = " + ") {
    std::string text;
    for (const std::size_t index : indexes) {
        text += text.empty() ? "" : separator;
        text += to_printable(schedule.systems[index].name, "?");
    }
    return text;
}

// Writes one line for each set of systems, not for each archetype, of which there may be thousands.
std::string format_archetype_groups(const ScheduleImpl& schedule, ScheduleStep& step) {
    struct Group {
        SystemIndexes systems;
        std::size_t archetype_count = 0, chunk_count = 0, row_count = 0;
    };
    std::vector<Group> groups;
    std::map<SystemIndexes, std::size_t> group_indexes;
    SystemIndexes unmatched = step.system_indexes;
    step.fused.plan.update(); // `step` is a temporary one, which never runs.
    for (const ArchetypePlan& plan : step.fused.plan.archetypes) {
        if (plan.archetype->row_count == 0) {
            continue;
        }
        SystemIndexes matched(plan.calls.size());
        std::ranges::transform(plan.calls, matched.begin(),
                               [&](auto call) { return step.system_indexes[call.system_index]; });
        const auto [entry, is_new] = group_indexes.emplace(matched, groups.size());
        if (is_new) {
            groups.push_back({matched});
            std::erase_if(unmatched,
                          [&](auto i) { return std::ranges::binary_search(matched, i); });
        }
        Group& group = groups[entry->second];
        ++group.archetype_count;
        group.chunk_count += plan.archetype->used_chunk_count;
        group.row_count += plan.archetype->row_count;
    }

    std::string text;
    for (const Group& group : groups) {
        text += detail::format_text("   {} on {} ({}, {})\n", join_names(schedule, group.systems),
                                    format_count(group.row_count, "entity", "entities"),
                                    format_count(group.archetype_count, "archetype", "archetypes"),
                                    format_count(group.chunk_count, "chunk", "chunks"));
    }
    if (!unmatched.empty()) {
        text += detail::format_text("   {} on no entity\n", join_names(schedule, unmatched, ", "));
    }
    return text;
}

// Returns why the pure step at `index` ends.
std::string format_end_reason(const ScheduleImpl& schedule, const std::vector<ScheduleStep>& steps,
                              std::size_t index) {
    if (index + 1 == steps.size()) {
        return "with the schedule";
    }
    const SystemIndexes& next = steps[index + 1].system_indexes;
    for (const SystemIndexes* indexes : {&steps[index].system_indexes, &next}) {
        if (schedule.systems[indexes->front()].reads_parents()) {
            return detail::format_text("because {} visits parents first",
                                       join_names(schedule, *indexes));
        }
    }
    return schedule.systems[next.front()].is_pure()
               ? "because fusion is off"
               : detail::format_text("because {} is not pure", join_names(schedule, next));
}

} // namespace

} // namespace detail

ParallelFor::ParallelFor(void* function, void (*destroy)(void*), Invoker invoke)
    : function_{function, destroy}, invoke_{invoke} {}

Schedule::Schedule(World& world, const ScheduleOptions& options)
    : impl_{new detail::ScheduleImpl{detail::get_world_ref(world), Commands{world},
                                     detail::WorkerPool{options}, options.fuse}} {}

Schedule::Schedule(Schedule&& other) noexcept = default;
Schedule& Schedule::operator=(Schedule&& other) noexcept = default;
Schedule::~Schedule() = default;

World& Schedule::world() const {
    return detail::get_world(impl_->world_ref);
}

Schedule& Schedule::add_system(std::string_view name, detail::OwnedSystem system) {
    using detail::throw_system_error;
    if (impl_->is_running) {
        throw_system_error(name, "cannot be added while the schedule runs; add it first, and "
                                 "enable it later");
    }
    if (name.empty()) {
        throw_system_error(name, "needs a name");
    }
    if (impl_->indexes_by_name.contains(name)) {
        throw_system_error(name, "is already in the schedule; give each system a unique name");
    }
    if (system.query != nullptr && &system.query->world() != &world()) {
        throw_system_error(name, "has a query of another world; query the schedule's world");
    }
    impl_->systems.push_back({std::move(system), std::string{name}});
    try {
        impl_->indexes_by_name.emplace(name, impl_->systems.size() - 1);
    } catch (...) {
        impl_->systems.pop_back();
        throw;
    }
    impl_->are_steps_stale = true;
    return *this;
}

void Schedule::remove(std::string_view name) {
    const std::size_t index = detail::get_system_index(*impl_, name);
    if (impl_->is_running) {
        detail::throw_system_error(
            name, "cannot be removed while the schedule runs; disable it, and remove it later");
    }
    impl_->indexes_by_name.erase(impl_->indexes_by_name.find(name));
    for (auto& [other_name, other_index] : impl_->indexes_by_name) {
        other_index -= other_index > index ? 1U : 0U;
    }
    impl_->steps.clear();
    impl_->are_steps_stale = true;
    impl_->systems.erase(impl_->systems.begin() + static_cast<std::ptrdiff_t>(index));
}

void Schedule::enable(std::string_view name, bool on) {
    bool& is_enabled = impl_->systems[detail::get_system_index(*impl_, name)].is_enabled;
    impl_->are_steps_stale |= std::exchange(is_enabled, on) != on;
}

bool Schedule::enabled(std::string_view name) const {
    return impl_->systems[detail::get_system_index(*impl_, name)].is_enabled;
}

void Schedule::run() {
    detail::ScheduleImpl& schedule = *impl_;
    const detail::WorldPin pin{schedule.world_ref.get()}; // A resource may own this schedule.
    const auto guard = detail::make_reentrancy_guard(
        schedule.is_running, "the schedule is running already; a system cannot run it");
    if (schedule.are_steps_stale) {
        detail::rebuild_steps(schedule);
    }
    double start_time = detail::get_steady_microseconds();
    auto step = schedule.steps.begin();
    const detail::ScopeExit reset_unfinished_steps{[&] {
        std::for_each(step, schedule.steps.end(), [](auto& other) { other.microseconds = 0; });
    }};
    for (; step != schedule.steps.end(); ++step) {
        detail::run_step(schedule, *step);
        const double end_time = detail::get_steady_microseconds();
        step->microseconds = end_time - std::exchange(start_time, end_time);
    }
}

void Schedule::run_immediately(const detail::ErasedSystem& system) {
    if (&system.query->world() != &world()) {
        detail::fail(ErrorCode::invalid_argument,
                     "Schedule::each has a query of another world; query the schedule's world");
    }
    const auto guard = detail::enter_pure_function(*impl_);
    detail::FusedStep& step = impl_->immediate_steps[system.start];
    step.plan.clear_systems();
    step.plan.add_system(system);
    step.run(world(), impl_->commands, impl_->workers);
}

std::string Schedule::plan() const {
    std::vector<detail::ScheduleStep> steps = impl_->partition_into_steps();
    std::string text;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const detail::SystemIndexes& indexes = steps[i].system_indexes;
        text += detail::format_text("{}. {}: ", i + 1, detail::join_names(*impl_, indexes));
        if (const detail::NamedSystem& system = impl_->systems[indexes.front()]; system.is_pure()) {
            text += detail::format_text("{}; ends {}\n{}", indexes.size() > 1 ? "fused" : "pure",
                                        detail::format_end_reason(*impl_, steps, i),
                                        detail::format_archetype_groups(*impl_, steps[i]));
        } else {
            text += detail::format_text("{}, on the calling thread\n",
                                        system.query != nullptr ? "row by row" : "once");
        }
    }

    detail::SystemIndexes disabled;
    for (std::size_t index = 0; index < impl_->systems.size(); ++index) {
        if (!impl_->systems[index].is_enabled) {
            disabled.push_back(index);
        }
    }
    return disabled.empty() ? text
                            : detail::format_text("{}off: {}\n", text,
                                                  detail::join_names(*impl_, disabled, ", "));
}

std::vector<StepTiming> Schedule::timings() const {
    std::vector<StepTiming> result;
    result.reserve(impl_->steps.size());
    for (const detail::ScheduleStep& step : impl_->steps) {
        result.push_back({detail::join_names(*impl_, step.system_indexes), step.microseconds,
                          step.thread_count});
    }
    return result;
}

} // namespace cairn
