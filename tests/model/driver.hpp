// Runs seeded random operations on one world and on its model.
#pragma once

#include <boost/scope/scope_exit.hpp>

#include <algorithm>
#include <filesystem>
#include <format>
#include <initializer_list>
#include <random>

#include "model/comparison.hpp"

import cairn.history;
import cairn.sqlite;
import cairn.systems;

namespace model_test {

class Driver;

/// To add an operation, write its function and list it in the table at the end of the same file.
/// The function chooses arguments with the driver's generator, logs them, and calls
/// `Driver::invoke`. It can be called at the top level, or in a hook, loop, system or transaction.
/// Its choices must not depend on the chunk size, the thread count or transient values.
struct Operation {
    std::string_view name;
    std::size_t weight; ///< The relative frequency.
    void (*run)(Driver&);
};

std::span<const Operation> get_copy_operations();
std::span<const Operation> get_entity_operations();
std::span<const Operation> get_link_operations();
std::span<const Operation> get_nesting_operations();
std::span<const Operation> get_persistence_operations();

/// Thrown by the test's hooks, loop bodies, systems and transactions.
struct InjectedError {};

/// If `applies`, the call must throw and change nothing. If several apply, any code is accepted.
struct ExpectedError {
    bool applies;
    cairn::ErrorCode code;
};

/// The expected contents of a save or a checkpoint.
struct SavedState {
    WorldState state;
    std::vector<Entity> row_order;
    std::optional<std::string> order_description =
        {}; ///< Empty if the save differs from its world.
    SchemaId schema = SchemaId::current;
};

template <class Storage>
struct Saved {
    Storage storage;
    SavedState expected;
};

/// A query with random filters, and its entities in iteration order.
struct RandomQuery {
    cairn::Query<> query;
    std::vector<Entity> entities;
};

struct DriverOptions {
    cairn::WorldOptions world;
    std::size_t thread_count = 1;
    std::filesystem::path directory; ///< For save files. It must exist.
    bool prints_trace = false;       ///< Writes the trace to standard error as it grows.
};

class Driver {
public:
    Driver(std::uint64_t seed, const DriverOptions& options);
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;

    /// Runs one top-level operation, and then removes every `Marker`.
    void run_step();

    /// The body of a hook, loop, system or transaction: runs up to three operations, and then
    /// throws `InjectedError` with a probability of `throw_percent`.
    void run_nested_operations(std::size_t throw_percent = 10);

    /// Calls `action`, and checks its hooks and its error against `errors` or, if none applies,
    /// against the model's `steps`. Returns false if it threw the expected `cairn::Error`.
    bool invoke(std::initializer_list<ExpectedError> errors, std::vector<Step> steps,
                const std::function<void()>& action);

    /// Checks that the innermost call has run all hooks that the model expects so far.
    void finish_steps();

    /// Returns the world's entities that the model lacks, one for each element of `values`. Those
    /// with the same component types are matched in row order.
    std::vector<Entity> find_new_entities(const std::vector<Values>& values);

    /// Registers the hook for `event` and `id`, or unregisters it if it exists.
    void toggle_hook(Event event, ComponentId id);
    void toggle_hook(Event event, RelationId relation);

    /// Adds a line to the trace, indented by the nesting depth.
    void begin_trace_line(std::string_view text);
    /// Appends `text` to the trace line of the current operation.
    void log(std::string_view text);

    std::size_t pick_index(std::size_t count) { return generator_() % count; }
    bool pick_chance(std::size_t percent) { return pick_index(100) < percent; }
    /// Logs and returns an entity, which is usually alive.
    Entity pick_entity();
    ComponentId pick_component();
    RelationId pick_relation();
    const BundleAccess& pick_bundle();
    Values pick_values(const std::vector<ComponentId>& ids);
    RandomQuery pick_query();
    /// Returns an index of `commands` whose object exists.
    std::size_t pick_queue();
    std::uintptr_t allocate_object_number() { return ++last_object_number_; }

    [[nodiscard]] World& get_world() { return worlds_[world_index_]; }
    /// Moves the contents to another `World` object.
    void move_world();
    /// Whether operations should add no more entities.
    [[nodiscard]] bool is_full() const { return model.state.entities.size() >= 40; }
    [[nodiscard]] bool is_in_hook() const { return hook_depth_ != 0; }

    [[nodiscard]] ExpectedError get_loop_error() const;
    [[nodiscard]] ExpectedError get_loop_or_hook_error() const;
    [[nodiscard]] ExpectedError get_dead_entity_error(Entity entity) const;
    /// Applies if an entity has a `Marker`.
    [[nodiscard]] ExpectedError get_unknown_type_error() const;

private:
    std::array<World, 2> worlds_;
    std::size_t world_index_ = 0;

public:
    Model model;
    std::vector<std::string> trace;
    std::filesystem::path directory;
    /// Whether hooks only check that they are expected, and run no operations.
    bool has_passive_hooks = false;
    /// Disables the hooks, so that a rollback does not replace the exception that ends the test.
    bool has_failed = false;

    std::array<cairn::Commands, 2> own_commands;
    /// The element `schedule_queue` is null unless the schedule is running.
    std::array<cairn::Commands*, queue_count> commands;
    cairn::Schedule schedule;
    std::size_t transaction_depth = 0;
    /// Whether a merge or a clone runs a hook that is registered meanwhile is unspecified.
    std::size_t copy_depth = 0;

    cairn::Query<const Position> changed_positions;
    std::map<Entity, int> reported_positions; ///< What `changed_positions` has reported.

    std::vector<Saved<cairn::Checkpoint>> checkpoints;
    std::vector<Saved<std::vector<std::byte>>> snapshots;
    std::vector<Saved<std::vector<std::byte>>> partial_snapshots;
    std::optional<Saved<cairn::sqlite::Database>> database;
    std::optional<cairn::History> history;
    std::vector<SavedState> history_states;
    std::size_t history_position = 0;

private:
    void run_operation(const Operation& operation);
    const Operation& pick_operation();
    void handle_hook(World& world, const HookCall& call);
    void check_error(const cairn::Error& error, const std::vector<cairn::ErrorCode>& codes);

    std::mt19937_64 generator_;
    bool prints_trace_;
    std::map<std::pair<Event, ComponentId>, cairn::Hook> hooks_;
    std::map<std::pair<Event, RelationId>, cairn::Hook> link_hooks_;
    std::vector<HookCall> bare_unlink_calls_; // See `Model::bare_unlink_calls`.
    cairn::Hook reset_hook_;
    std::vector<Entity> recent_entities_; // Also those of earlier timelines.
    std::size_t depth_ = 0;
    std::size_t hook_depth_ = 0;
    std::size_t remaining_operation_count_ = 0;
    std::uintptr_t last_object_number_ = 0;
};

/// Adds the systems that the operation `run_schedule` depends on.
void add_systems(Driver& driver);

/// Returns the expected contents of a save of `entities`, which are in the order of its rows.
SavedState predict_partial_save(const Model& model, std::vector<Entity> entities);

/// Returns the state that the current schema reads from `saved`.
WorldState predict_migration(const SavedState& saved);

SchemaId pick_schema(Driver& driver);

/// Stores `save` in a random one of three slots.
template <class Storage>
void store_save(Driver& driver, std::vector<Saved<Storage>>& saves, Saved<Storage> save) {
    const std::size_t index = std::min(driver.pick_index(3), saves.size());
    driver.log(std::format("slot {}", index));
    saves.resize(std::max(saves.size(), index + 1));
    saves[index] = std::move(save);
}

/// Returns a copy, because a hook may overwrite the element.
template <class Storage>
std::optional<Saved<Storage>> pick_save(Driver& driver, const std::vector<Saved<Storage>>& saves) {
    if (saves.empty()) {
        return std::nullopt;
    }
    const std::size_t index = driver.pick_index(saves.size());
    driver.log(std::format("slot {}", index));
    return saves[index];
}

/// Saves the world and loads it back by the method `method_index % 8`. It draws no random number.
/// `twin_database` is used only for these saves. The command queues must be empty.
void reload_world(Driver& driver, std::size_t method_index, cairn::sqlite::Database& twin_database);

} // namespace model_test
