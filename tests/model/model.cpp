#include <algorithm>
#include <ranges>

#include "model/model.hpp"

namespace model_test {

bool WorldState::has_component(Entity entity, ComponentId id) const {
    const auto found = entities.find(entity);
    return found != entities.end() && found->second.values.contains(id);
}

bool WorldState::is_enabled(Entity entity, ComponentId id) const {
    return has_component(entity, id) && !entities.at(entity).values.at(id).is_disabled;
}

bool WorldState::matches_term(Entity entity, ComponentId id) const {
    return is_enabled(entity, id) && !is_enabled(entity, ComponentId::disabled) &&
           !is_enabled(entity, ComponentId::prefab);
}

void WorldState::erase_entity(Entity entity) {
    entities.erase(entity);
    std::erase_if(links,
                  [&](const Link& link) { return link.source == entity || link.target == entity; });
}

void Model::begin_call() {
    calls_.emplace_back().removal_count = removals_.size();
    calls_.back().link_removal_count = link_removals_.size();
}

void Model::prepend_steps(std::vector<Step> steps) {
    calls_.back().steps.insert(calls_.back().steps.end(), steps.rbegin(), steps.rend());
}

Model::Outcome Model::advance(const HookCall& observed) {
    observed_hook_ = observed;
    Call& call = calls_.back();
    while (!call.steps.empty() && !call.outcome.hook && !call.outcome.error) {
        const Step step = std::move(call.steps.back());
        call.steps.pop_back();
        step();
    }
    return std::exchange(call.outcome, {});
}

void Model::end_call() {
    removals_.resize(calls_.back().removal_count);
    link_removals_.resize(calls_.back().link_removal_count);
    erase_if_bare(calls_.back().created);
    calls_.pop_back();
}

void Model::schedule_hooks(Entity entity, const Values& added, const Values& assigned) {
    std::vector<Step> steps;
    for (const Event event : {Event::add, Event::set}) {
        for (const auto& [id, value] : event == Event::add ? added : assigned) {
            steps.emplace_back([this, hook = HookCall{event, id, entity}] {
                if (hooks_.contains({hook.event, hook.id}) &&
                    state.has_component(hook.entity, hook.id)) {
                    calls_.back().outcome.hook = hook;
                }
            });
        }
    }
    prepend_steps(std::move(steps));
}

void Model::set_components(Entity entity, const Values& values) {
    if (!is_alive(entity)) {
        return;
    }
    Values added;
    for (const auto& [id, value] : values) {
        const auto written = written_objects_.find(value.object);
        Value current = written != written_objects_.end() ? written->second : value;
        current.is_disabled = state.has_component(entity, id) && !state.is_enabled(entity, id);
        if (state.entities.at(entity).values.insert_or_assign(id, current).second) {
            added.emplace(id, value);
        }
    }
    schedule_hooks(entity, added, values);
}

// Each `on_remove` hook runs once for an entity, however its removals nest.
bool Model::expect_remove_hook(const std::vector<ComponentId>& ids) {
    const Entity entity = removals_.back().entity;
    for (const ComponentId id : ids) {
        const auto has_notified = [&](const Removal& removal) {
            return removal.entity == entity && removal.notified_ids.contains(id);
        };
        if (hooks_.contains({Event::remove, id}) && state.has_component(entity, id) &&
            std::ranges::none_of(removals_, has_notified)) {
            removals_.back().notified_ids.insert(id);
            calls_.back().outcome.hook = {Event::remove, id, entity};
            return true;
        }
    }
    return false;
}

void Model::remove_components(Entity entity, const std::vector<ComponentId>& ids) {
    removals_.push_back({entity});
    continue_remove(ids);
}

void Model::continue_remove(const std::vector<ComponentId>& ids) {
    if (expect_remove_hook(ids)) {
        prepend_steps({[this, ids] { continue_remove(ids); }});
        return;
    }
    if (const Entity entity = removals_.back().entity; is_alive(entity)) {
        for (const ComponentId id : ids) {
            state.entities.at(entity).values.erase(id);
        }
    }
    removals_.pop_back();
}

void Model::destroy_entity(Entity entity) {
    if (is_alive(entity) && !is_being_destroyed(entity)) {
        removals_.push_back({entity, true});
        continue_destroy();
    }
}

// Its `on_remove` hooks run first, then its dependents are destroyed, and then it is unlinked.
void Model::continue_destroy() {
    const Entity entity = removals_.back().entity;
    prepend_steps({[this] { continue_destroy(); }});
    if (is_alive(entity) && (expect_remove_hook(std::views::keys(state.entities.at(entity).values) |
                                                std::ranges::to<std::vector>()) ||
                             remove_next_link(entity))) {
        return;
    }
    calls_.back().steps.pop_back();
    state.erase_entity(entity);
    removals_.pop_back();
}

void Model::insert_entities(const std::vector<Entity>& entities,
                            const std::vector<Values>& values) {
    for (std::size_t index = entities.size(); index-- > 0;) {
        add_entity(entities[index], values[index]);
        schedule_hooks(entities[index], values[index], values[index]);
    }
}

void Model::apply_commands(std::size_t queue) {
    calls_.back().created = {};
    if (queues[queue].empty()) {
        return;
    }
    if (!loops_.empty()) {
        calls_.back().outcome.error = cairn::ErrorCode::iterating;
        return;
    }
    const Command command = std::move(queues[queue].front());
    queues[queue].pop_front();
    calls_.back().created = command.created;
    prepend_steps({command.step, [this, queue] { apply_commands(queue); }});
}

void Model::expect_reset_hook() {
    queues = {};
    calls_.back().outcome.hook = HookCall{};
}

void Model::clear_entities() {
    state.entities.clear();
    state.links.clear();
    expect_reset_hook();
}

void Model::replace_state(WorldState saved, bool keeps_identities) {
    for (auto& [entity, restored] : saved.entities) {
        if (!keeps_identities) {
            restored.identity = ++last_identity_;
        }
        if (restored.values.contains(ComponentId::sprite)) {
            const bool keeps_value = state.has_component(entity, ComponentId::sprite) &&
                                     state.entities.at(entity).identity == restored.identity;
            restored.values[ComponentId::sprite].number =
                keeps_value ? state.entities.at(entity).values.at(ComponentId::sprite).number : 0;
        }
    }
    saved.resources.erase(ComponentId::sprite);
    saved.resources.insert(state.resources.extract(ComponentId::sprite));
    state = std::move(saved);
    written_objects_.clear();
    expect_reset_hook();
}

void Model::add_entity(Entity entity, const Values& values) {
    state.entities[entity] = {values, ++last_identity_};
    state.used_ids.insert(entity);
}

void Model::write_component(Entity entity, ComponentId id, const Value& value) {
    Value& target = state.entities.at(entity).values.at(id);
    const auto write = [&](Value& written) {
        written.number = value.number;
        written.reference = value.reference;
    };
    write(target);
    if (target.object == 0) {
        return;
    }
    written_objects_[target.object] = target;
    for (auto& [other_entity, other] : state.entities) {
        if (const auto found = other.values.find(id);
            found != other.values.end() && found->second.object == target.object) {
            write(found->second);
        }
    }
}

void Model::set_enabled(Entity entity, ComponentId id, bool is_enabled) {
    if (state.has_component(entity, id)) {
        state.entities.at(entity).values.at(id).is_disabled = !is_enabled;
    }
}

void Model::discard_commands(std::size_t queue) {
    for (const Command& command : std::exchange(queues[queue], {})) {
        discarded_entities_.push_back(command.created);
    }
    erase_discarded_entities();
}

void Model::end_loop() {
    loops_.pop_back();
    erase_discarded_entities();
}

void Model::erase_discarded_entities() {
    if (loops_.empty()) {
        for (const Entity entity : std::exchange(discarded_entities_, {})) {
            erase_if_bare(entity);
        }
    }
}

void Model::erase_if_bare(Entity entity) {
    if (is_bare(entity) && !is_being_destroyed(entity)) {
        for (const Link& link : state.links) {
            if (link.source == entity || link.target == entity) {
                notify_unlink(link);
            }
        }
        state.erase_entity(entity);
    }
}

void Model::set_hook_registered(Event event, ComponentId id, bool is_registered) {
    if (is_registered) {
        hooks_.emplace(event, id);
        return;
    }
    hooks_.erase({event, id});
    if (event == Event::remove) {
        for (Removal& removal : removals_) {
            removal.notified_ids.erase(id); // The next one to be registered has not run yet.
        }
    }
}

bool Model::is_being_destroyed(Entity entity) const {
    return std::ranges::any_of(removals_, [&](const Removal& removal) {
        return removal.entity == entity && removal.destroys_entity;
    });
}

bool Model::is_pending(Entity entity) const {
    return is_bare(entity) &&
           (std::ranges::contains(discarded_entities_, entity) ||
            std::ranges::contains(std::views::join(queues), entity, &Command::created));
}

bool Model::is_bare(Entity entity) const {
    return is_alive(entity) && state.entities.at(entity).values.empty();
}

} // namespace model_test
