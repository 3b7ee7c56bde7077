#include <algorithm>
#include <iostream>
#include <iterator>

#include "model/driver.hpp"

namespace model_test {
namespace {

constexpr std::size_t max_depth = 4;
constexpr std::size_t max_operations_per_step = 30;

std::string format_outcome(const Model::Outcome& outcome) {
    if (outcome.error) {
        return std::format("error code {}", std::to_underlying(*outcome.error));
    }
    if (!outcome.hook) {
        return "return";
    }
    constexpr std::array names{"on_add", "on_set", "on_remove", "on_link", "on_unlink"};
    const auto [event, id, entity, relation, target] = *outcome.hook;
    if (event == Event::reset) {
        return "on_reset";
    }
    const char* const name = names[std::to_underlying(event)];
    return target ? std::format("{}<{}>({}, {})", name, get_access(relation).name, entity, target)
                  : std::format("{}<{}>({})", name, get_access(id).name, entity);
}

void remove_markers(Driver& driver) {
    std::vector<Step> steps;
    const auto query = driver.get_world().query<Marker>().include_disabled();
    for (const Entity entity : query.select()) {
        steps.emplace_back(
            [&driver, entity] { driver.model.remove_components(entity, {ComponentId::marker}); });
    }
    driver.invoke({}, steps, [&] { query.remove<Marker>(); });
}

} // namespace

Driver::Driver(std::uint64_t seed, const DriverOptions& options)
    : worlds_{World{options.world}, World{}}, directory{options.directory},
      own_commands{cairn::Commands{get_world()}, cairn::Commands{get_world()}},
      commands{&own_commands.front(), &own_commands.back(), nullptr},
      schedule{get_world(), {.threads = options.thread_count, .min_microseconds_per_thread = 0}},
      changed_positions{get_world().query<const Position>().changed<Position>()}, generator_{seed},
      prints_trace_{options.prints_trace} {
    add_systems(*this);
    reset_hook_ = get_world().on_reset([this](World& world) {
        reported_positions.clear();
        handle_hook(world, {});
    });
    // A seed with few hooks covers the paths that move complete archetypes.
    const std::size_t hook_percent = pick_index(4) * 20;
    for (std::size_t index = 0; index < component_count; ++index) {
        for (const Event event : {Event::add, Event::set, Event::remove}) {
            if (const auto id = static_cast<ComponentId>(index);
                id != ComponentId::mana && pick_chance(hook_percent)) {
                toggle_hook(event, id);
            }
        }
    }
    for (const RelationId relation : relation_ids) {
        for (const Event event : {Event::link, Event::unlink}) {
            if (pick_chance(hook_percent)) {
                toggle_hook(event, relation);
            }
        }
    }
}

void Driver::run_step() {
    remaining_operation_count_ = max_operations_per_step;
    run_operation(pick_operation());
    if (get_unknown_type_error().applies) {
        remaining_operation_count_ = 0;
        run_operation({"remove_markers", 0, remove_markers});
    }
    require(std::ranges::is_permutation(std::exchange(bare_unlink_calls_, {}),
                                        std::exchange(model.bare_unlink_calls, {})),
            "the on_unlink calls for entities without components differ");
    check_link_filters(get_world(), model.state);
    check_parent_order(get_world(), model.state);
}

void Driver::run_nested_operations(std::size_t throw_percent) {
    if (depth_ > max_depth || remaining_operation_count_ == 0) {
        return;
    }
    check_state(get_world(), model.state);
    for (std::size_t count = 1 + pick_index(3); count != 0 && remaining_operation_count_ != 0;
         --count) {
        --remaining_operation_count_;
        run_operation(pick_operation());
    }
    if (pick_chance(throw_percent)) {
        begin_trace_line("throw");
        throw InjectedError{};
    }
}

void Driver::run_operation(const Operation& operation) {
    begin_trace_line(operation.name);
    try {
        ++depth_;
        const boost::scope::scope_exit guard{[&] { --depth_; }};
        operation.run(*this);
    } catch (const InjectedError&) {
        if (depth_ != 0 && pick_chance(30)) {
            throw;
        }
        begin_trace_line("catch");
    }
    check_state(get_world(), model.state);
}

const Operation& Driver::pick_operation() {
    static const std::vector<const Operation*> weighted_operations = [] {
        std::vector<const Operation*> list;
        for (const std::span<const Operation> table :
             {get_copy_operations(), get_entity_operations(), get_link_operations(),
              get_nesting_operations(), get_persistence_operations()}) {
            for (const Operation& operation : table) {
                list.insert(list.end(), operation.weight, &operation);
            }
        }
        return list;
    }();
    return *weighted_operations[pick_index(weighted_operations.size())];
}

bool Driver::invoke(std::initializer_list<ExpectedError> errors, std::vector<Step> steps,
                    const std::function<void()>& action) {
    std::vector<cairn::ErrorCode> codes;
    for (const auto [applies, code] : errors) {
        if (applies) {
            codes.push_back(code);
        }
    }
    const std::string order_before = codes.empty() ? "" : describe_order(get_world());
    model.begin_call();
    const boost::scope::scope_exit guard{[&] { model.end_call(); }};
    if (codes.empty()) {
        model.prepend_steps(std::move(steps));
    }
    try {
        action();
    } catch (const cairn::Error& error) {
        check_error(error, codes);
        if (!codes.empty()) {
            require_equal("the order after an error", describe_order(get_world()), order_before);
        }
        return false;
    }
    if (!codes.empty()) {
        require_equal("the outcome", "return", format_outcome({{}, codes.front()}));
    }
    finish_steps();
    return true;
}

void Driver::check_error(const cairn::Error& error, const std::vector<cairn::ErrorCode>& codes) {
    const std::string actual = format_outcome({{}, error.code()});
    begin_trace_line(actual);
    if (!std::ranges::contains(codes, error.code())) {
        require_equal(
            std::format("the outcome ({})", error.what()), actual,
            format_outcome(codes.empty() ? model.advance() : Model::Outcome{{}, codes.front()}));
    }
}

void Driver::finish_steps() {
    require_equal("the outcome", "return", format_outcome(model.advance()));
}

void Driver::handle_hook(World& world, const HookCall& call) {
    if (has_failed) {
        return;
    }
    const std::string actual = format_outcome({call, {}});
    begin_trace_line(actual);
    const auto is_bare = [&](Entity entity) { return read_values(world, entity).empty(); };
    if (call.event == Event::unlink && (is_bare(call.entity) || is_bare(call.target))) {
        bare_unlink_calls_.push_back(call);
        return;
    }
    require_equal("the outcome", actual, format_outcome(model.advance(call)));
    require(&world == &get_world(), "a hook received a World that was moved from");
    if (!has_passive_hooks && pick_chance(30)) {
        if (call.entity) {
            recent_entities_.push_back(call.entity);
            recent_entities_.push_back(call.target ? call.target : call.entity);
        }
        ++hook_depth_;
        const boost::scope::scope_exit guard{[&] { --hook_depth_; }};
        run_nested_operations();
    }
}

void Driver::toggle_hook(Event event, ComponentId id) {
    const bool is_registered = hooks_.erase({event, id}) == 0;
    if (is_registered) {
        hooks_[{event, id}] =
            get_access(id).add_hook(get_world(), event, [=, this](World& world, Entity entity) {
                handle_hook(world, {event, id, entity});
            });
    }
    model.set_hook_registered(event, id, is_registered);
}

void Driver::toggle_hook(Event event, RelationId relation) {
    const bool is_registered = link_hooks_.erase({event, relation}) == 0;
    if (is_registered) {
        link_hooks_[{event, relation}] = get_access(relation).add_hook(
            get_world(), event, [=, this](World& world, Entity source, Entity target) {
                handle_hook(world, {event, {}, source, relation, target});
            });
    }
    model.set_hook_registered(event, relation, is_registered);
}

std::vector<Entity> Driver::find_new_entities(const std::vector<Values>& values) {
    std::vector<Entity> candidates = list_entities(get_world());
    std::erase_if(candidates, [&](Entity entity) { return model.is_alive(entity); });
    std::vector<Entity> entities;
    for (const Values& expected : values) {
        const auto found = std::ranges::find_if(candidates, [&](Entity entity) {
            return std::ranges::equal(read_values(get_world(), entity), expected, {},
                                      &Values::value_type::first, &Values::value_type::first);
        });
        require(found != candidates.end(), "no new entity has " + format_values(expected));
        require(!model.state.used_ids.contains(*found),
                std::format("the id {} was used before", *found));
        entities.push_back(*found);
        candidates.erase(found);
    }
    return entities;
}

void Driver::begin_trace_line(std::string_view text) {
    trace.push_back(std::string(2 * depth_, ' ') + std::string{text});
    if (prints_trace_) {
        std::cerr << '\n' << trace.back();
    }
}

void Driver::log(std::string_view text) {
    trace.back() += ' ' + std::string{text};
    if (prints_trace_) {
        std::cerr << ' ' << text;
    }
}

Entity Driver::pick_entity() {
    const auto& entities = model.state.entities;
    Entity entity;
    if (!entities.empty() && pick_chance(70)) {
        const auto index = static_cast<std::ptrdiff_t>(pick_index(entities.size()));
        entity = std::next(entities.begin(), index)->first;
        recent_entities_.push_back(entity);
    } else if (!recent_entities_.empty()) {
        const std::size_t age = pick_index(std::min<std::size_t>(recent_entities_.size(), 4));
        entity = recent_entities_[recent_entities_.size() - 1 - age];
    }
    log(std::to_string(entity.id()));
    return entity;
}

ComponentId Driver::pick_component() {
    const std::vector<ComponentId>& ids = pick_bundle().ids;
    const ComponentId id = ids[pick_index(ids.size())];
    log(get_access(id).name);
    return id;
}

RelationId Driver::pick_relation() {
    const RelationId relation =
        pick_chance(15) ? RelationId::child_of : relation_ids[pick_index(relation_ids.size())];
    log(get_access(relation).name);
    return relation;
}

const BundleAccess& Driver::pick_bundle() {
    constexpr std::size_t rare_count = 3;
    const std::span<const BundleAccess> bundles = get_bundles();
    return pick_chance(16) ? bundles.last(rare_count)[pick_index(rare_count)]
                           : bundles[pick_index(bundles.size() - rare_count)];
}

Values Driver::pick_values(const std::vector<ComponentId>& ids) {
    log("reference");
    const Value value{static_cast<int>(pick_index(1000)), pick_entity(), allocate_object_number()};
    Values values;
    for (const ComponentId id : ids) {
        values.emplace(id, get_access(id).normalize(value));
    }
    log(format_values(values));
    return values;
}

RandomQuery Driver::pick_query() {
    const WorldState& state = model.state;
    const bool includes_disabled = pick_chance(20);
    cairn::Query<> query = get_world().query<>();
    std::vector<Entity> expected = list_entities(get_world());
    std::set<ComponentId> hiding_tags{ComponentId::disabled, ComponentId::prefab};
    if (includes_disabled) {
        log("include_disabled");
        query = query.include_disabled();
        hiding_tags.clear();
    }
    for (std::size_t count = pick_chance(10) ? 0 : 1 + pick_index(2); count != 0; --count) {
        const bool is_required = pick_chance(60);
        log(is_required ? "with" : "without");
        if (pick_chance(25)) {
            const RelationId relation = pick_relation();
            const auto target = pick_chance(50) ? std::optional{pick_entity()} : std::nullopt;
            query = get_access(relation).filter(query, is_required, target);
            std::erase_if(expected, [&](Entity entity) {
                return (target ? state.find_link({relation, entity, *target}) != nullptr
                               : !state.get_targets(relation, entity).empty()) != is_required;
            });
            continue;
        }
        const ComponentId id = pick_component();
        query = get_access(id).filter(query, is_required);
        std::erase_if(expected, [&](Entity entity) {
            return (includes_disabled ? state.has_component(entity, id)
                                      : state.is_enabled(entity, id)) != is_required;
        });
        hiding_tags.erase(id);
    }
    for (const ComponentId tag : hiding_tags) {
        std::erase_if(expected, [&](Entity entity) { return state.is_enabled(entity, tag); });
    }
    log(format_entities(expected));
    require_equal("select()", format_entities(query.select()), format_entities(expected));
    require(query.count() == expected.size() && query.empty() == expected.empty(),
            "count() or empty() differs from select()");
    const Entity entity = pick_entity();
    require(query.contains(entity) == std::ranges::contains(expected, entity),
            "contains() differs from select()");
    return {query, expected};
}

std::size_t Driver::pick_queue() {
    const std::size_t queue = commands[schedule_queue] != nullptr && pick_chance(60)
                                  ? schedule_queue
                                  : pick_index(own_commands.size());
    log(std::format("queue {}", queue));
    return queue;
}

void Driver::move_world() {
    worlds_[1 - world_index_] = std::move(get_world());
    world_index_ = 1 - world_index_;
}

ExpectedError Driver::get_loop_error() const {
    return {model.get_loop_depth() != 0, cairn::ErrorCode::iterating};
}

ExpectedError Driver::get_loop_or_hook_error() const {
    return {get_loop_error().applies || is_in_hook(), cairn::ErrorCode::iterating};
}

ExpectedError Driver::get_dead_entity_error(Entity entity) const {
    return {!model.is_alive(entity), cairn::ErrorCode::dead_entity};
}

ExpectedError Driver::get_unknown_type_error() const {
    return {std::ranges::any_of(model.state.entities,
                                [](const auto& entry) {
                                    return entry.second.values.contains(ComponentId::marker);
                                }),
            cairn::ErrorCode::unknown_type};
}

} // namespace model_test
