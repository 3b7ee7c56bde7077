// The expected behaviour of a world, on standard containers. It does not predict ids or the order
// of rows; the comparison with the twin world checks those.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <utility>

#include "model/components.hpp"

namespace model_test {

/// Stands for the unspecified dead handle that `merge` gives to a reference outside the save.
inline constexpr Entity any_dead_entity = Entity::from_parts(~std::uint32_t{0}, 0);

struct EntityState {
    Values values;
    std::uint64_t identity = 0; ///< Distinguishes entities that have had the same id.
};

struct Link {
    RelationId relation = {};
    Entity source = {};
    Entity target = {};
    Value value = {};
    std::uint64_t identity = 0; ///< Distinguishes links that have had the same ends.

    /// Whether `other` has its relation and its ends, in either order if that is symmetric.
    [[nodiscard]] bool has_same_ends(const Link& other) const;
    /// These return the opposite end if `entity` is a source, or a target, and otherwise null.
    [[nodiscard]] Entity get_target_of(Entity entity) const;
    [[nodiscard]] Entity get_source_of(Entity entity) const;
};

struct WorldState {
    std::map<Entity, EntityState> entities;
    std::vector<Link> links; ///< Oldest first.
    Values resources;
    std::set<Entity> used_ids; ///< No new entity may have one of these.

    [[nodiscard]] bool has_component(Entity entity, ComponentId id) const;
    [[nodiscard]] bool is_enabled(Entity entity, ComponentId id) const;
    /// Whether `entity` has an enabled `id`, and no enabled `Disabled` or `Prefab`.
    [[nodiscard]] bool matches_term(Entity entity, ComponentId id) const;
    /// Removes `entity` and its links, and not its dependents.
    void erase_entity(Entity entity);

    /// Returns the element of `links` with the ends of `link`, or null.
    [[nodiscard]] const Link* find_link(const Link& link) const;
    [[nodiscard]] Link* find_link(const Link& link);
    [[nodiscard]] std::vector<Entity> get_targets(RelationId relation, Entity source) const;
    [[nodiscard]] std::vector<Entity> get_sources(RelationId relation, Entity target) const;
    /// Returns null for a root.
    [[nodiscard]] Entity get_parent(Entity child) const;
    /// Returns `root` and its descendants, in preorder.
    [[nodiscard]] std::vector<Entity> list_subtree(Entity root) const;
    /// Returns all entities, in the order of a query with a `Parent` term.
    [[nodiscard]] std::vector<Entity> list_parents_first() const;
};

struct HookCall {
    Event event = Event::reset;
    ComponentId id = {};
    Entity entity = {};
    RelationId relation = {};
    Entity target = {};

    bool operator==(const HookCall&) const = default;
};

/// A part of a library call that ends at or before the call's next hook.
using Step = std::function<void()>;

struct Command {
    Step step;
    Entity created = {}; ///< Null unless the command is a `create`.
};

/// Two queues for `Commands` objects of the test, and one for that of the schedule.
inline constexpr std::size_t queue_count = 3;
inline constexpr std::size_t schedule_queue = 2;
using CommandQueues = std::array<std::deque<Command>, queue_count>;

/// A hook can read and change the world in the middle of a library call, so the model runs each
/// call in steps: `advance` runs them until the call must run a hook, throw or return.
class Model {
public:
    /// What the innermost call must do next. If both members are empty, it must return.
    struct Outcome {
        std::optional<HookCall> hook;
        std::optional<cairn::ErrorCode> error;
    };

    WorldState state;
    CommandQueues queues;
    /// The expected `on_unlink` calls for links with an end that has no component. Discarding
    /// commands runs those outside any call, so they are not outcomes, and run no operations.
    std::vector<HookCall> bare_unlink_calls;

    void begin_call();
    /// Inserts `steps` before the remaining steps of the innermost call.
    void prepend_steps(std::vector<Step> steps);
    /// Where the order of hooks is unspecified, it prefers `observed`.
    Outcome advance(const HookCall& observed = {});
    /// Drops the remaining steps, which exist only if the call threw.
    void end_call();

    // These are steps, so they need a call. Those that take an entity skip a dead one.

    void set_components(Entity entity, const Values& values);
    void remove_components(Entity entity, const std::vector<ComponentId>& ids);
    void destroy_entity(Entity entity);
    /// Sets `*is_added`, unless that is null, if it adds a link.
    void add_link(const Link& link, bool replaces_value, bool* is_added = nullptr);
    void remove_link(const Link& link);
    void set_child_index(Entity child, std::size_t index);
    /// Adds `links`, which keep the traits, and then runs their hooks in any order.
    void insert_links(std::vector<Link> links);
    /// Adds `entities` with the corresponding `values`, and then runs their hooks.
    void insert_entities(const std::vector<Entity>& entities, const std::vector<Values>& values);
    void apply_commands(std::size_t queue);
    void clear_entities();
    /// A restore if `keeps_identities`, and otherwise a load.
    void replace_state(WorldState saved, bool keeps_identities);

    // These run no hook.

    void add_entity(Entity entity, const Values& values);
    /// Writes in place, so every holder of a shared object changes.
    void write_component(Entity entity, ComponentId id, const Value& value);
    /// Does nothing unless `entity` has the component.
    void set_enabled(Entity entity, ComponentId id, bool is_enabled);
    void discard_commands(std::size_t queue);
    void set_hook_registered(Event event, ComponentId id, bool is_registered);
    void set_hook_registered(Event event, RelationId relation, bool is_registered);
    void begin_loop(bool walks_hierarchy = false) { loops_.push_back(walks_hierarchy); }
    void end_loop();

    [[nodiscard]] bool is_alive(Entity entity) const { return state.entities.contains(entity); }
    [[nodiscard]] bool is_being_destroyed(Entity entity) const;
    /// Whether `entity` comes from `Commands::create` and has no components yet.
    [[nodiscard]] bool is_pending(Entity entity) const;
    [[nodiscard]] std::size_t get_loop_depth() const { return loops_.size(); }

private:
    struct Call {
        std::vector<Step> steps; // The last runs first.
        Outcome outcome;
        std::size_t removal_count = 0;
        std::size_t link_removal_count = 0;
        Entity created; // By the command that is being applied.
    };

    // A `remove` or a `destroy` whose hooks are running.
    struct Removal {
        Entity entity;
        bool destroys_entity = false;
        std::set<ComponentId> notified_ids = {};
    };

    // A link whose `on_unlink` hook is running.
    struct LinkRemoval {
        std::uint64_t identity = 0;
        RelationId relation = {};
        bool is_notified = false;
    };

    void schedule_hooks(Entity entity, const Values& added, const Values& assigned);
    bool expect_remove_hook(const std::vector<ComponentId>& ids);
    void continue_remove(const std::vector<ComponentId>& ids);
    void continue_destroy();
    void expect_reset_hook();
    void erase_if_bare(Entity entity);
    void erase_discarded_entities();
    [[nodiscard]] bool is_bare(Entity entity) const;

    // Defined in model_links.cpp, as the public functions for links are.
    [[nodiscard]] bool creates_cycle(const Link& link) const;
    [[nodiscard]] const Link* find_first_link(RelationId relation, Entity entity,
                                              bool is_source) const;
    bool expect_walk_error(RelationId relation);
    void expect_link_hooks(std::vector<Link> pending);
    bool notify_unlink(const Link& link);
    bool remove_next_link(Entity entity);

    std::vector<Call> calls_;
    std::vector<Removal> removals_;
    std::vector<LinkRemoval> link_removals_;
    std::set<std::pair<Event, ComponentId>> hooks_;
    std::set<std::pair<Event, RelationId>> link_hooks_;
    HookCall observed_hook_;
    std::vector<Entity> discarded_entities_; // Alive until the outermost loop ends.
    // A hook may write to a shared object that a bulk `set` has yet to give to other entities.
    std::map<std::uintptr_t, Value> written_objects_;
    std::vector<bool> loops_; // For each active loop, whether it has a `Parent` term.
    std::uint64_t last_identity_ = 0;
};

} // namespace model_test
