// Operations that run other operations: loops, schedules and transactions.
#include <memory>

#include "model/driver.hpp"

namespace model_test {
namespace {

// Checks that a loop visits `expected` in order, and runs operations in one of its iterations.
class LoopBody {
public:
    LoopBody() = default;
    LoopBody(Driver& driver, std::vector<Entity> expected)
        : driver_{&driver}, expected_{std::move(expected)},
          nesting_row_{expected_.empty() ? 0 : driver.pick_index(expected_.size())} {}

    void visit_entity(Entity entity) {
        visited_.push_back(entity);
        if (visited_.size() == nesting_row_ + 1) {
            if (driver_->pick_chance(60)) {
                toggle_components(expected_.back());
            }
            driver_->run_nested_operations();
        }
    }

    void check_visited() const {
        require_equal("the loop's rows", format_entities(visited_), format_entities(expected_));
    }

private:
    // A random operation seldom toggles a row that the loop has yet to visit.
    void toggle_components(Entity entity) const {
        driver_->begin_trace_line(std::format("toggle all components of {}", entity));
        for (const auto& [id, value] : driver_->model.state.entities.at(entity).values) {
            if (id != ComponentId::mana) {
                get_access(id).set_enabled(driver_->get_world(), entity, value.is_disabled);
                driver_->model.set_enabled(entity, id, value.is_disabled);
            }
        }
    }

    Driver* driver_ = nullptr;
    std::vector<Entity> expected_;
    std::size_t nesting_row_ = 0;
    std::vector<Entity> visited_;
};

void run_loop(Driver& driver, std::vector<Entity> expected,
              const std::function<void(LoopBody&)>& loop, bool walks_hierarchy = false) {
    LoopBody body{driver, std::move(expected)};
    driver.model.begin_loop(walks_hierarchy);
    const boost::scope::scope_exit guard{[&] { driver.model.end_loop(); }};
    loop(body);
    body.check_visited();
}

void iterate_rows(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    run_loop(driver, selection.entities, [&](LoopBody& body) {
        selection.query.each([&](Entity entity) { body.visit_entity(entity); });
    });
}

void iterate_range(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    run_loop(driver, selection.entities, [&](LoopBody& body) {
        for (const auto [entity] : selection.query) {
            body.visit_entity(entity);
        }
    });
}

void iterate_chunks(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    run_loop(driver, selection.entities, [&](LoopBody& body) {
        selection.query.each_chunk([&](std::span<const Entity> entities) {
            for (const Entity entity : entities) {
                body.visit_entity(entity);
            }
        });
    });
}

void write_positions(Driver& driver, const auto& query) {
    run_loop(driver, query.select(), [&](LoopBody& body) {
        query.each([&](Entity entity, Position& position) {
            position.x = static_cast<int>(driver.pick_index(1000));
            driver.model.write_component(entity, ComponentId::position, {position.x});
            body.visit_entity(entity);
        });
    });
}

void write_rows(Driver& driver) {
    write_positions(driver, driver.get_world().query<Position>());
}

void write_sorted_rows(Driver& driver) {
    write_positions(driver, driver.get_world().query<Position>().order_by(
                                [](const Position& position) { return position.x; }));
}

constexpr int inherit_number(int number, int parent_number) {
    return (number + 3 * parent_number + 1) % 1000;
}

void propagate_positions(Driver& driver) {
    using ParentPosition = cairn::Parent<const Position>;
    const WorldState& state = driver.model.state;
    const auto plain = driver.get_world().query<Position, ParentPosition>();
    const std::size_t variant = driver.pick_index(4);
    driver.log(std::format("variant {}", variant));
    const auto query = std::array{plain, plain.include_disabled(), plain.without<Selected>(),
                                  plain.without_link<Likes>()}[variant];

    std::vector<Entity> expected;
    std::map<Entity, Entity> parents; // Only those whose `Position` the loop must give.
    for (const Entity entity : state.list_parents_first()) {
        const bool matches_term = state.matches_term(entity, ComponentId::position);
        if (std::array{matches_term, state.has_component(entity, ComponentId::position),
                       matches_term && !state.is_enabled(entity, ComponentId::selected),
                       matches_term &&
                           state.get_targets(RelationId::likes, entity).empty()}[variant]) {
            expected.push_back(entity);
        }
        if (const Entity parent = state.get_parent(entity);
            variant == 1 ? state.has_component(parent, ComponentId::position)
                         : state.is_enabled(parent, ComponentId::position)) {
            parents[entity] = parent;
        }
    }
    const auto get_number = [&](Entity entity) {
        return state.has_component(entity, ComponentId::position)
                   ? state.entities.at(entity).values.at(ComponentId::position).number
                   : 0;
    };
    const auto loop = [&](LoopBody& body) {
        query.each([&](Entity entity, Position& position, ParentPosition parent) {
            position.x = inherit_number(position.x, parent ? parent->x : 0);
            driver.model.write_component(
                entity, ComponentId::position,
                {inherit_number(get_number(entity), get_number(parents[entity]))});
            body.visit_entity(entity);
            require(query.select().size() == query.count(), "a nested loop has stale rows");
        });
    };
    run_loop(driver, expected, loop, true);
}

constexpr int move_position(int x) {
    return (x + 7) % 1000;
}

void predict_pure_systems(WorldState& state) {
    const auto get_number = [&](Entity entity, ComponentId id) -> int& {
        return state.entities.at(entity).values.at(id).number;
    };
    for (const Entity entity : state.list_parents_first()) {
        if (state.matches_term(entity, ComponentId::position)) {
            int& x = get_number(entity, ComponentId::position);
            x = state.is_enabled(entity, ComponentId::selected) ? move_position(x) : x;
            if (state.is_enabled(entity, ComponentId::order)) {
                get_number(entity, ComponentId::order) = x % 3;
            }
        }
        if (state.matches_term(entity, ComponentId::sprite)) {
            const Entity parent = state.get_parent(entity);
            int& handle = get_number(entity, ComponentId::sprite);
            if (!parent) {
                handle += state.is_enabled(entity, ComponentId::selected) ? 1 : 2;
            }
            handle = inherit_number(handle, state.is_enabled(parent, ComponentId::sprite)
                                                ? get_number(parent, ComponentId::sprite)
                                                : 0);
        }
    }
}

void run_schedule(Driver& driver) {
    const bool is_running = driver.commands[schedule_queue] != nullptr;
    const std::size_t loop_depth = driver.model.get_loop_depth();
    const boost::scope::scope_exit guard{[&] {
        if (driver.model.get_loop_depth() != loop_depth) {
            driver.model.end_loop(); // The system `visit_rows` threw.
        }
        if (!is_running) {
            driver.model.discard_commands(schedule_queue);
            driver.commands[schedule_queue] = nullptr;
        }
    }};
    driver.invoke({{is_running, cairn::ErrorCode::invalid_argument}}, {},
                  [&] { driver.schedule.run(); });
}

void run_transaction(Driver& driver) {
    Model& model = driver.model;
    const WorldState state_before = model.state;
    const CommandQueues queues_before = model.queues;
    const std::string order_before = describe_order(driver.get_world());
    const Step roll_back = [&] {
        require_equal("the order after a rollback", describe_order(driver.get_world()),
                      order_before);
        model.replace_state(state_before, true);
        model.queues = queues_before;
    };
    const auto body = [&] {
        try {
            driver.run_nested_operations(50);
        } catch (const InjectedError&) {
            model.prepend_steps({roll_back});
            throw;
        } catch (...) {
            driver.has_failed = true;
            throw;
        }
    };
    driver.invoke({driver.get_loop_or_hook_error(), driver.get_unknown_type_error()}, {}, [&] {
        ++driver.transaction_depth;
        const boost::scope::scope_exit guard{[&] { --driver.transaction_depth; }};
        cairn::transaction(driver.get_world(), get_schema(SchemaId::current), body);
    });
}

} // namespace

void add_systems(Driver& driver) {
    World& world = driver.get_world();
    Model& model = driver.model;
    const Step apply_commands = [&model] { model.apply_commands(schedule_queue); };
    const auto body = std::make_shared<LoopBody>();

    driver.schedule.add_pure("move", world.query<Position>().with<Selected>(),
                             [](Position& position) { position.x = move_position(position.x); });
    // It is idempotent, so skipping unchanged chunks must give the result of visiting every row.
    driver.schedule.add_pure("derive_order",
                             world.query<const Position, Order>().changed<Position, Order>(),
                             [](const Position& position, Order& order) {
                                 order.kind = static_cast<OrderKind>(position.x % 3);
                             });
    driver.schedule.add_pure("animate_roots",
                             world.query<Sprite, const Selected*>().without_link<cairn::ChildOf>(),
                             [](Sprite& sprite, const Selected* selected) {
                                 sprite.handle += selected != nullptr ? 1 : 2;
                             });
    driver.schedule.add_pure("inherit", [](Sprite& sprite, cairn::Parent<const Sprite> parent) {
        sprite.handle = inherit_number(sprite.handle, parent ? parent->handle : 0);
    });
    driver.schedule.add("begin_rows", [&driver, &model, apply_commands,
                                       body](World& current, cairn::Commands& commands) {
        predict_pure_systems(model.state);
        driver.commands[schedule_queue] = &commands;
        *body = {driver, current.query<Position>().select()};
        model.begin_loop();
        model.prepend_steps({[&model] { model.end_loop(); }, apply_commands});
    });
    driver.schedule.add("visit_rows",
                        [body](Entity entity, const Position&) { body->visit_entity(entity); });
    driver.schedule.add("run_once", [&driver, &model, apply_commands, body](World&) {
        body->check_visited();
        driver.finish_steps();
        driver.begin_trace_line("system run_once");
        driver.run_nested_operations();
        model.prepend_steps({apply_commands});
    });
}

std::span<const Operation> get_nesting_operations() {
    static constexpr auto table = std::to_array<Operation>({
        {"iterate_rows", 4, iterate_rows},
        {"iterate_range", 4, iterate_range},
        {"iterate_chunks", 3, iterate_chunks},
        {"write_rows", 4, write_rows},
        {"write_sorted_rows", 2, write_sorted_rows},
        {"propagate_positions", 12, propagate_positions},
        {"run_schedule", 12, run_schedule},
        {"run_transaction", 20, run_transaction},
    });
    return table;
}

} // namespace model_test
