// Operations that use a schema: checkpoints, History, saves and loads.
#include <algorithm>

#include "model/driver.hpp"

import cairn.snapshot;

namespace model_test {
namespace {

using cairn::ErrorCode;
namespace snapshot = cairn::snapshot;

constexpr std::size_t history_limit = 4;

const cairn::Schema& get_current_schema() {
    return get_schema(SchemaId::current);
}

SavedState predict_save(Driver& driver, SchemaId schema = SchemaId::current) {
    SavedState saved = predict_partial_save(driver.model, list_entities(driver.get_world()));
    saved.schema = schema;
    if (saved.row_order.size() == driver.get_world().size() && schema != SchemaId::previous) {
        saved.order_description = describe_order(driver.get_world());
    }
    return saved;
}

// Checks a restore if `keeps_identities`, and otherwise a load.
void replace_world(
    Driver& driver, const SavedState& saved, bool keeps_identities,
    const std::function<void()>& action, const Step& on_success = [] {}) {
    const Step replace = [&] {
        if (saved.order_description) {
            require_equal("the order after a load or restore", describe_order(driver.get_world()),
                          *saved.order_description);
        }
        on_success();
        driver.model.replace_state(predict_migration(saved), keeps_identities);
    };
    driver.invoke({driver.get_loop_or_hook_error()}, {replace}, action);
}

void take_checkpoint(Driver& driver) {
    driver.invoke({driver.get_unknown_type_error()}, {}, [&] {
        store_save(
            driver, driver.checkpoints,
            {cairn::checkpoint(driver.get_world(), get_current_schema()), predict_save(driver)});
    });
}

void restore_checkpoint(Driver& driver) {
    if (const auto save = pick_save(driver, driver.checkpoints)) {
        replace_world(driver, save->expected, true,
                      [&] { cairn::restore(driver.get_world(), save->storage); });
    }
}

void commit_history(Driver& driver) {
    driver.invoke({driver.get_unknown_type_error()}, {}, [&] {
        std::vector<SavedState>& states = driver.history_states;
        if (driver.history) {
            driver.history->commit();
            states.resize(driver.history_position + 1);
        } else {
            driver.history.emplace(driver.get_world(), get_current_schema(),
                                   cairn::HistoryOptions{.limit = history_limit});
        }
        states.push_back(predict_save(driver));
        if (states.size() > history_limit + 1) {
            states.erase(states.begin());
        }
        driver.history_position = states.size() - 1;
    });
}

void navigate_history(Driver& driver) {
    if (!driver.history) {
        return;
    }
    const std::size_t current = driver.history_position;
    require(driver.history->position() == current &&
                driver.history->labels().size() + 1 == driver.history_states.size(),
            "History's position or step count differs");
    const std::size_t position = driver.pick_index(driver.history_states.size());
    driver.log(std::format("from {} to {}", current, position));
    const SavedState saved = driver.history_states[position];
    const auto navigate = [&] {
        if (position + 1 == current) {
            require(driver.history->undo(), "undo returned false");
        } else if (position == current + 1) {
            require(driver.history->redo(), "redo returned false");
        } else if (position == current) {
            driver.history->revert();
        } else {
            driver.history->go_to(position);
        }
    };
    replace_world(driver, saved, true, navigate, [&] { driver.history_position = position; });
}

void encode_snapshot(Driver& driver) {
    const SchemaId schema = pick_schema(driver);
    const bool compress = driver.pick_chance(20);
    driver.invoke({driver.get_unknown_type_error()}, {}, [&] {
        store_save(
            driver, driver.snapshots,
            {snapshot::encode(driver.get_world(), get_schema(schema), {.compress = compress}),
             predict_save(driver, schema)});
    });
}

void decode_snapshot(Driver& driver) {
    if (const auto save = pick_save(driver, driver.snapshots)) {
        replace_world(driver, save->expected, false, [&] {
            snapshot::decode(driver.get_world(), get_current_schema(), save->storage);
        });
    }
}

void save_database(Driver& driver) {
    const SchemaId schema = pick_schema(driver);
    driver.invoke({driver.get_unknown_type_error()}, {}, [&] {
        if (driver.database) {
            driver.database->storage.save(driver.get_world(), get_schema(schema));
        } else {
            cairn::sqlite::Database database{driver.directory / "save.db"};
            database.save(driver.get_world(), get_schema(schema));
            driver.database.emplace(std::move(database), SavedState{});
        }
        driver.database->expected = predict_save(driver, schema);
    });
}

void load_database(Driver& driver) {
    if (driver.database) {
        const SavedState saved = driver.database->expected;
        replace_world(driver, saved, false, [&] {
            driver.database->storage.load(driver.get_world(), get_current_schema());
        });
    }
}

// Loads the world with the mod's schema, which makes its unknown values readable, and checks them.
// Returns what the mod's schema saves.
std::vector<std::byte> encode_through_mod(Driver& driver, const SavedState& saved) {
    World world;
    snapshot::decode(world, get_schema(SchemaId::mod),
                     snapshot::encode(driver.get_world(), get_current_schema()));
    Model model;
    model.begin_call();
    model.replace_state(saved.state, false);
    check_state(world, model.state);
    return snapshot::encode(world, get_schema(SchemaId::mod));
}

} // namespace

SavedState predict_partial_save(const Model& model, std::vector<Entity> entities) {
    std::erase_if(entities, [&](Entity entity) { return model.is_pending(entity); });
    SavedState saved{model.state, entities};
    for (const auto& [entity, state] : model.state.entities) {
        if (!std::ranges::contains(entities, entity)) {
            saved.state.erase_entity(entity);
        }
    }
    return saved;
}

WorldState predict_migration(const SavedState& saved) {
    WorldState state = saved.state;
    if (saved.schema != SchemaId::previous) {
        return state;
    }
    for (auto& [entity, entity_state] : state.entities) {
        if (const auto found = entity_state.values.find(ComponentId::position);
            found != entity_state.values.end()) {
            found->second.number = migrate_position(upgrade_position(found->second.number));
        }
    }
    if (const auto found = state.resources.find(ComponentId::position);
        found != state.resources.end()) {
        found->second.number = upgrade_position(found->second.number);
    }
    return state;
}

SchemaId pick_schema(Driver& driver) {
    const bool is_previous = driver.pick_chance(30);
    driver.log(is_previous ? "previous schema" : "current schema");
    return is_previous ? SchemaId::previous : SchemaId::current;
}

void reload_world(Driver& driver, std::size_t method_index,
                  cairn::sqlite::Database& twin_database) {
    World& world = driver.get_world();
    const cairn::Schema& schema = get_current_schema();
    const SavedState saved = predict_save(driver);
    const std::filesystem::path path = driver.directory / "twin.cairn";
    driver.begin_trace_line(std::format("reload_world method {}", method_index % 8));
    driver.has_passive_hooks = true;
    const boost::scope::scope_exit guard{[&] { driver.has_passive_hooks = false; }};
    replace_world(driver, saved, false, [&] {
        switch (method_index % 8) {
        case 0:
            snapshot::save_async(world, schema, path, {.compress = true}).get();
            snapshot::load(world, schema, path);
            break;
        case 1:
            twin_database.save(world, schema);
            cairn::sqlite::load(world, schema, twin_database.path());
            break;
        case 2:
            twin_database.save_async(world, schema).get();
            twin_database.load(world, schema);
            break;
        case 3:
        case 4:
            snapshot::decode(world, schema, encode_through_mod(driver, saved));
            break;
        default:
            snapshot::decode(world, schema, snapshot::encode(world, schema));
        }
    });
    check_state(world, driver.model.state);
}

std::span<const Operation> get_persistence_operations() {
    static constexpr auto table = std::to_array<Operation>({
        {"take_checkpoint", 6, take_checkpoint},
        {"restore_checkpoint", 5, restore_checkpoint},
        {"commit_history", 8, commit_history},
        {"navigate_history", 6, navigate_history},
        {"encode_snapshot", 4, encode_snapshot},
        {"decode_snapshot", 3, decode_snapshot},
        {"save_database", 2, save_database},
        {"load_database", 2, load_database},
    });
    return table;
}

} // namespace model_test
