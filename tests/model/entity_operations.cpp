// Operations on entities, components and resources: direct, in bulk and through `Commands`.
#include <algorithm>

#include "model/driver.hpp"

namespace model_test {
namespace {

using cairn::ErrorCode;

// A change to one entity, in each of the ways in which a program can make it.
struct Change {
    std::function<void(Entity)> predict;
    std::function<bool(Entity)> is_structural;
    std::function<void(Entity)> apply;
    std::function<void(cairn::Commands&, Entity)> record;
    std::function<void(const cairn::Query<>&, bool filters_rows)> apply_to_query;
    /// Records the call if the `Commands` is not null. It is empty for `destroy`.
    std::function<void(cairn::Commands*, Entity root)> apply_to_subtree = {};
};

std::size_t count_present(const Model& model, Entity entity, const BundleAccess& bundle) {
    return static_cast<std::size_t>(std::ranges::count_if(
        bundle.ids, [&](ComponentId id) { return model.state.has_component(entity, id); }));
}

Change pick_set(Driver& driver) {
    driver.log("set");
    const BundleAccess& bundle = driver.pick_bundle();
    const Values values = driver.pick_values(bundle.ids);
    return {
        [&, values](Entity entity) { driver.model.set_components(entity, values); },
        [&](Entity entity) {
            return count_present(driver.model, entity, bundle) != bundle.ids.size();
        },
        [&, values](Entity entity) { bundle.set(driver.get_world(), entity, values); },
        [&, values](cairn::Commands& commands, Entity entity) {
            bundle.record_set(commands, entity, values);
        },
        [&, values](const cairn::Query<>& query, bool filters_rows) {
            bundle.set_all(query, filters_rows, values);
        },
        [&, values](cairn::Commands* commands, Entity root) {
            bundle.set_recursive(driver.get_world(), commands, root, values);
        },
    };
}

Change pick_remove(Driver& driver) {
    driver.log("remove");
    const BundleAccess& bundle = driver.pick_bundle();
    for (const ComponentId id : bundle.ids) {
        driver.log(get_access(id).name);
    }
    return {
        [&](Entity entity) { driver.model.remove_components(entity, bundle.ids); },
        [&](Entity entity) { return count_present(driver.model, entity, bundle) != 0; },
        [&](Entity entity) { bundle.remove(driver.get_world(), entity); },
        bundle.record_remove,
        bundle.remove_all,
        [&](cairn::Commands* commands, Entity root) {
            bundle.remove_recursive(driver.get_world(), commands, root);
        },
    };
}

Change pick_destroy(Driver& driver) {
    driver.log("destroy");
    return {
        [&](Entity entity) { driver.model.destroy_entity(entity); },
        [&](Entity entity) { return driver.model.is_alive(entity); },
        [&](Entity entity) {
            const bool expected =
                driver.model.is_alive(entity) && !driver.model.is_being_destroyed(entity);
            require(driver.get_world().destroy(entity) == expected, "destroy's result differs");
        },
        [](cairn::Commands& commands, Entity entity) { commands.destroy(entity); },
        [](const cairn::Query<>& query, bool filters_rows) {
            filters_rows ? query.where(has_even_index).destroy() : query.destroy();
        },
    };
}

enum class ChangeKind : std::uint8_t { set, remove, destroy };

template <ChangeKind Kind>
Change pick_change(Driver& driver) {
    return std::array{pick_set, pick_remove, pick_destroy}[std::to_underlying(Kind)](driver);
}

template <ChangeKind Kind>
void change_entity(Driver& driver) {
    const Entity entity = driver.pick_entity();
    const Change change = pick_change<Kind>(driver);
    driver.invoke(
        {{Kind != ChangeKind::destroy && !driver.model.is_alive(entity), ErrorCode::dead_entity},
         {driver.get_loop_error().applies && change.is_structural(entity), ErrorCode::iterating}},
        {[&] { change.predict(entity); }}, [&] { change.apply(entity); });
}

template <ChangeKind Kind>
void record_change(Driver& driver) {
    const std::size_t queue = driver.pick_queue();
    const Entity entity = driver.pick_entity();
    const Change change = pick_change<Kind>(driver);
    change.record(*driver.commands[queue], entity);
    driver.model.queues[queue].push_back({[predict = change.predict, entity] { predict(entity); }});
}

template <ChangeKind Kind>
void change_query(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    const bool filters_rows = driver.pick_chance(30);
    driver.log(filters_rows ? "even indexes" : "all rows");
    const Change change = pick_change<Kind>(driver);
    std::vector<Step> steps;
    for (const Entity entity : selection.entities) {
        if (!filters_rows || has_even_index(entity)) {
            steps.emplace_back([&, entity] { change.predict(entity); });
        }
    }
    driver.invoke({driver.get_loop_error()}, steps,
                  [&] { change.apply_to_query(selection.query, filters_rows); });
}

template <ChangeKind Kind>
void change_subtree(Driver& driver) {
    const Entity root = driver.pick_entity();
    const Change change = pick_change<Kind>(driver);
    const Step change_all = [&model = driver.model, predict = change.predict, root] {
        std::vector<Step> steps;
        for (const Entity entity : model.state.list_subtree(root)) {
            steps.emplace_back([predict, entity] { predict(entity); });
        }
        model.prepend_steps(std::move(steps));
    };
    if (driver.pick_chance(30)) {
        const std::size_t queue = driver.pick_queue();
        change.apply_to_subtree(driver.commands[queue], root);
        driver.model.queues[queue].push_back({change_all});
        return;
    }
    driver.invoke({driver.get_dead_entity_error(root), driver.get_loop_error()}, {change_all},
                  [&] { change.apply_to_subtree(nullptr, root); });
}

void create_entities(Driver& driver) {
    const std::size_t count = driver.is_full()         ? 0
                              : driver.pick_chance(60) ? 1
                                                       : driver.pick_index(9);
    driver.log(std::to_string(count));
    const BundleAccess& bundle = driver.pick_bundle();
    const Values values = driver.pick_values(bundle.ids);
    const std::vector<Values> rows(count, values);
    std::vector<Entity> expected;
    std::vector<Entity> actual;
    const Step insert = [&] {
        expected = driver.find_new_entities(rows);
        driver.model.insert_entities(expected, rows);
    };
    driver.invoke({driver.get_loop_error()}, {insert}, [&] {
        actual = count == 1 ? std::vector{bundle.create(driver.get_world(), values)}
                            : bundle.create_many(driver.get_world(), count, values);
    });
    require_equal("the result of create", format_entities(actual), format_entities(expected));
}

void record_create(Driver& driver) {
    const std::size_t queue = driver.pick_queue();
    const BundleAccess& bundle = driver.pick_bundle();
    const Values values = driver.pick_values(bundle.ids);
    const Entity entity = bundle.record_create(*driver.commands[queue], values);
    driver.log(std::format("returned {}", entity));
    require(driver.find_new_entities({Values{}}).front() == entity, "create's result differs");
    Model& model = driver.model;
    model.add_entity(entity, {});
    model.queues[queue].push_back(
        {[&model, entity, values] { model.set_components(entity, values); }, entity});
}

void apply_commands(Driver& driver) {
    const std::size_t queue = driver.pick_queue();
    driver.invoke({}, {[&] { driver.model.apply_commands(queue); }},
                  [&] { driver.commands[queue]->apply(); });
    require(driver.commands[queue]->empty() == driver.model.queues[queue].empty(),
            "Commands::empty differs after apply");
}

// Assignment destroys the old object, whose commands a rollback cannot restore.
void discard_commands(Driver& driver) {
    const std::size_t queue = driver.pick_queue();
    if (driver.transaction_depth == 0 && driver.pick_chance(30)) {
        driver.log("by assignment");
        *driver.commands[queue] = cairn::Commands{driver.get_world()};
    } else {
        driver.commands[queue]->discard();
    }
    driver.model.discard_commands(queue);
}

void move_commands(Driver& driver) {
    cairn::Commands& commands = *driver.commands[driver.pick_queue()];
    cairn::Commands temporary{std::move(commands)};
    commands = std::move(temporary);
}

ExpectedError get_missing_component_error(const Driver& driver, Entity entity, ComponentId id) {
    return {driver.model.is_alive(entity) && !driver.model.state.has_component(entity, id),
            ErrorCode::missing_component};
}

// Usually returns a component that `entity` has.
ComponentId pick_component_of(Driver& driver, Entity entity) {
    ComponentId id = driver.pick_component();
    for (int attempt = 0; attempt < 4 && !driver.model.state.has_component(entity, id); ++attempt) {
        id = driver.pick_component();
    }
    return id;
}

void write_component(Driver& driver) {
    const Entity entity = driver.pick_entity();
    const ComponentId id = pick_component_of(driver, entity);
    const Value value = driver.pick_values({id}).at(id);
    driver.invoke(
        {driver.get_dead_entity_error(entity), get_missing_component_error(driver, entity, id)},
        {[&] { driver.model.write_component(entity, id, value); }},
        [&] { get_access(id).write(driver.get_world(), entity, value); });
}

void copy_component(Driver& driver) {
    const Entity source = driver.pick_entity();
    const Entity destination = driver.pick_entity();
    const ComponentId id = pick_component_of(driver, source);
    Model& model = driver.model;
    const Step copy = [&] {
        model.set_components(destination, {{id, model.state.entities.at(source).values.at(id)}});
    };
    driver.invoke({driver.get_dead_entity_error(source),
                   driver.get_dead_entity_error(destination),
                   get_missing_component_error(driver, source, id),
                   {driver.get_loop_error().applies && !model.state.has_component(destination, id),
                    ErrorCode::iterating}},
                  {copy}, [&] { get_access(id).copy(driver.get_world(), source, destination); });
}

bool pick_enabled(Driver& driver) {
    const bool is_enabled = driver.pick_chance(60);
    driver.log(is_enabled ? "enable" : "disable");
    return is_enabled;
}

void toggle_component(Driver& driver) {
    const Entity entity = driver.pick_entity();
    const ComponentId id = pick_component_of(driver, entity);
    const bool is_enabled =
        driver.pick_chance(70) ? !driver.model.state.is_enabled(entity, id) : pick_enabled(driver);
    const Step toggle = [=, &model = driver.model] { model.set_enabled(entity, id, is_enabled); };
    if (driver.pick_chance(20)) {
        const std::size_t queue = driver.pick_queue();
        get_access(id).record_enabled(*driver.commands[queue], entity, is_enabled);
        driver.model.queues[queue].push_back({toggle});
        return;
    }
    driver.invoke(
        {driver.get_dead_entity_error(entity), get_missing_component_error(driver, entity, id)},
        {toggle}, [&] { get_access(id).set_enabled(driver.get_world(), entity, is_enabled); });
}

void toggle_query(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    const bool filters_rows = driver.pick_chance(50);
    driver.log(filters_rows ? "even indexes" : "all rows");
    const ComponentId id = driver.pick_component();
    const bool is_enabled = pick_enabled(driver);
    get_access(id).set_all_enabled(selection.query, filters_rows, is_enabled);
    for (const Entity entity : selection.entities) {
        if (!filters_rows || has_even_index(entity)) {
            driver.model.set_enabled(entity, id, is_enabled);
        }
    }
}

void change_resource(Driver& driver) {
    constexpr std::array ids{ComponentId::inventory, ComponentId::order, ComponentId::owner,
                             ComponentId::position, ComponentId::sprite};
    const ComponentId id = ids[driver.pick_index(ids.size())];
    std::optional<Value> value;
    if (driver.pick_chance(75)) {
        value = driver.pick_values({id}).at(id);
        driver.model.state.resources[id] = *value;
    } else {
        driver.log(std::format("remove {}", get_access(id).name));
        driver.model.state.resources.erase(id);
    }
    get_access(id).set_resource(driver.get_world(), value);
}

void read_changed(Driver& driver) {
    // An entity that matches again must be reported again.
    std::erase_if(driver.reported_positions, [&](const auto& entry) {
        return !driver.model.state.matches_term(entry.first, ComponentId::position);
    });
    driver.changed_positions.each([&](Entity entity, const Position& position) {
        driver.reported_positions[entity] = position.x;
    });
    for (const auto& [entity, state] : driver.model.state.entities) {
        if (driver.model.state.matches_term(entity, ComponentId::position)) {
            require(driver.reported_positions.contains(entity) &&
                        driver.reported_positions.at(entity) ==
                            state.values.at(ComponentId::position).number,
                    std::format("changed<Position> did not report entity {}", entity));
        }
    }
    require(driver.changed_positions.empty(), "changed<Position> reports a chunk twice");
}

// Only the toggle itself can make `changed` report the row the second time.
void toggle_between_reads(Driver& driver) {
    const Entity entity = driver.pick_entity();
    if (!driver.model.state.has_component(entity, ComponentId::position)) {
        return;
    }
    for (const bool is_enabled : {false, true}) {
        driver.get_world().set_enabled<Position>(entity, is_enabled);
        driver.model.set_enabled(entity, ComponentId::position, is_enabled);
        read_changed(driver);
    }
}

void clear_world(Driver& driver) {
    driver.invoke({driver.get_loop_error()}, {[&] { driver.model.clear_entities(); }},
                  [&] { driver.get_world().clear(); });
}

void reserve_rows(Driver& driver) {
    const BundleAccess& bundle = driver.pick_bundle();
    const std::size_t count = 1 + driver.pick_index(30);
    driver.log(std::format("{} rows with {}", count, get_access(bundle.ids.front()).name));
    driver.invoke({driver.get_loop_error()}, {},
                  [&] { bundle.reserve(driver.get_world(), count); });
}

void trim_world(Driver& driver) {
    driver.get_world().trim();
}

// The call that runs a hook is a member function of the `World` that would be moved from.
void move_world(Driver& driver) {
    if (!driver.is_in_hook()) {
        driver.move_world();
    }
}

void toggle_hook(Driver& driver) {
    if (driver.copy_depth != 0) {
        return;
    }
    const auto event = static_cast<Event>(driver.pick_index(5));
    driver.log(std::format("event {}", std::to_underlying(event)));
    event < Event::link ? driver.toggle_hook(event, driver.pick_component())
                        : driver.toggle_hook(event, driver.pick_relation());
}

} // namespace

std::span<const Operation> get_entity_operations() {
    static constexpr auto table = std::to_array<Operation>({
        {"create_entities", 40, create_entities},
        {"change_entity", 24, change_entity<ChangeKind::set>},
        {"change_entity", 12, change_entity<ChangeKind::remove>},
        {"change_entity", 10, change_entity<ChangeKind::destroy>},
        {"change_query", 7, change_query<ChangeKind::set>},
        {"change_query", 5, change_query<ChangeKind::remove>},
        {"change_query", 3, change_query<ChangeKind::destroy>},
        {"record_create", 8, record_create},
        {"record_change", 6, record_change<ChangeKind::set>},
        {"record_change", 3, record_change<ChangeKind::remove>},
        {"record_change", 3, record_change<ChangeKind::destroy>},
        {"change_subtree", 6, change_subtree<ChangeKind::set>},
        {"change_subtree", 5, change_subtree<ChangeKind::remove>},
        {"apply_commands", 20, apply_commands},
        {"discard_commands", 4, discard_commands},
        {"move_commands", 1, move_commands},
        {"write_component", 12, write_component},
        {"copy_component", 8, copy_component},
        {"toggle_component", 28, toggle_component},
        {"toggle_query", 10, toggle_query},
        {"change_resource", 4, change_resource},
        {"read_changed", 12, read_changed},
        {"toggle_between_reads", 8, toggle_between_reads},
        {"clear_world", 1, clear_world},
        {"reserve_rows", 2, reserve_rows},
        {"trim_world", 2, trim_world},
        {"move_world", 2, move_world},
        {"toggle_hook", 6, toggle_hook},
    });
    return table;
}

} // namespace model_test
