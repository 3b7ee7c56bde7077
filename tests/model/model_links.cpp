// The expected behaviour of links, their traits and their hooks.
#include <algorithm>
#include <iterator>
#include <ranges>
#include <tuple>

#include "model/model.hpp"

namespace model_test {
namespace {

HookCall make_hook_call(Event event, const Link& link) {
    return {event, {}, link.source, link.relation, link.target};
}

std::vector<Entity> collect_ends(const std::vector<Link>& links, RelationId relation, Entity entity,
                                 Entity (Link::*get_opposite)(Entity) const) {
    std::vector<Entity> ends;
    for (const Link& link : links) {
        if (link.relation == relation && (link.*get_opposite)(entity)) {
            ends.push_back((link.*get_opposite)(entity));
        }
    }
    return ends;
}

} // namespace

bool Link::has_same_ends(const Link& other) const {
    return relation == other.relation && other.target &&
           get_target_of(other.source) == other.target;
}

Entity Link::get_target_of(Entity entity) const {
    if (entity == source) {
        return target;
    }
    return entity == target && get_access(relation).traits.symmetric ? source : Entity{};
}

Entity Link::get_source_of(Entity entity) const {
    return Link{relation, target, source}.get_target_of(entity);
}

const Link* WorldState::find_link(const Link& link) const {
    const auto found =
        std::ranges::find_if(links, [&](const Link& other) { return other.has_same_ends(link); });
    return found != links.end() ? &*found : nullptr;
}

Link* WorldState::find_link(const Link& link) {
    return const_cast<Link*>(std::as_const(*this).find_link(link));
}

std::vector<Entity> WorldState::get_targets(RelationId relation, Entity source) const {
    return collect_ends(links, relation, source, &Link::get_target_of);
}

std::vector<Entity> WorldState::get_sources(RelationId relation, Entity target) const {
    return collect_ends(links, relation, target, &Link::get_source_of);
}

Entity WorldState::get_parent(Entity child) const {
    const std::vector<Entity> parents = get_targets(RelationId::child_of, child);
    return parents.empty() ? Entity{} : parents.front();
}

std::vector<Entity> WorldState::list_subtree(Entity root) const {
    std::vector<Entity> subtree{root};
    for (const Entity child : get_sources(RelationId::child_of, root)) {
        subtree.append_range(list_subtree(child));
    }
    return subtree;
}

std::vector<Entity> WorldState::list_parents_first() const {
    std::map<std::tuple<std::uint32_t, std::size_t, std::uint32_t>, Entity> sorted;
    for (const auto& [entity, state] : entities) {
        Entity root = entity;
        std::size_t depth = 0;
        for (; get_parent(root); root = get_parent(root)) {
            ++depth;
        }
        sorted.emplace(std::tuple{root.index() / 512, depth, entity.index()}, entity);
    }
    return std::views::values(sorted) | std::ranges::to<std::vector>();
}

bool Model::creates_cycle(const Link& link) const {
    std::vector<Entity> reached{link.target};
    for (std::size_t index = 0; index < reached.size(); ++index) {
        for (const Entity next : state.get_targets(link.relation, reached[index])) {
            if (!std::ranges::contains(reached, next)) {
                reached.push_back(next);
            }
        }
    }
    return std::ranges::contains(reached, link.source);
}

const Link* Model::find_first_link(RelationId relation, Entity entity, bool is_source) const {
    const auto found = std::ranges::find_if(state.links, [&](const Link& link) {
        return link.relation == relation &&
               (is_source ? link.get_target_of(entity) : link.get_source_of(entity));
    });
    return found != state.links.end() ? &*found : nullptr;
}

bool Model::expect_walk_error(RelationId relation) {
    const bool is_walked = relation == RelationId::child_of && std::ranges::contains(loops_, true);
    if (is_walked) {
        calls_.back().outcome.error = cairn::ErrorCode::iterating;
    }
    return is_walked;
}

void Model::add_link(const Link& link, bool replaces_value, bool* is_added) {
    if (!is_alive(link.source) || !is_alive(link.target)) {
        return;
    }
    if (Link* const existing = state.find_link(link)) {
        existing->value = replaces_value ? link.value : existing->value;
        return;
    }
    const cairn::RelationTraits traits = get_access(link.relation).traits;
    if (expect_walk_error(link.relation)) {
        return;
    }
    if (traits.acyclic && creates_cycle(link)) {
        calls_.back().outcome.error = cairn::ErrorCode::invalid_argument;
        return;
    }
    const Link* replaced = find_first_link(link.relation, link.source, true);
    if (replaced == nullptr && traits.symmetric) {
        replaced = find_first_link(link.relation, link.target, true);
    }
    if (traits.exclusive && replaced != nullptr) {
        prepend_steps({[this, old_link = *replaced] { remove_link(old_link); },
                       [=, this] { add_link(link, replaces_value, is_added); }});
        return;
    }
    if (is_added != nullptr) {
        *is_added = true;
    }
    insert_links({link});
}

void Model::insert_links(std::vector<Link> links) {
    for (Link& link : links) {
        link.identity = ++last_identity_;
    }
    state.links.append_range(links);
    std::erase_if(links, [&](const Link& link) {
        return !link_hooks_.contains({Event::link, link.relation});
    });
    prepend_steps({[this, links] { expect_link_hooks(links); }});
}

// A link that a hook removed and added again may or may not have had its turn meanwhile.
void Model::expect_link_hooks(std::vector<Link> pending) {
    auto next = std::ranges::find_if(pending, [&](const Link& link) {
        return make_hook_call(Event::link, link) == observed_hook_ &&
               state.find_link(link) != nullptr;
    });
    if (next == pending.end()) {
        next = std::ranges::find_if(pending, [&](const Link& link) {
            return std::ranges::contains(state.links, link.identity, &Link::identity);
        });
    }
    if (next != pending.end()) {
        calls_.back().outcome.hook = make_hook_call(Event::link, *next);
        pending.erase(next);
        prepend_steps({[this, pending] { expect_link_hooks(pending); }});
    }
}

// Expects the `on_unlink` hook of `link` unless it has run, and returns whether that is an outcome.
bool Model::notify_unlink(const Link& link) {
    if (!link_hooks_.contains({Event::unlink, link.relation})) {
        return false;
    }
    const auto removal = std::ranges::find(link_removals_, link.identity, &LinkRemoval::identity);
    if (removal != link_removals_.end() && std::exchange(removal->is_notified, true)) {
        return false;
    }
    if (is_bare(link.source) || is_bare(link.target)) {
        bare_unlink_calls.push_back(make_hook_call(Event::unlink, link));
        return false;
    }
    calls_.back().outcome.hook = make_hook_call(Event::unlink, link);
    return true;
}

void Model::remove_link(const Link& link) {
    const Link* const existing = state.find_link(link);
    if (existing == nullptr || (link.identity != 0 && link.identity != existing->identity) ||
        expect_walk_error(link.relation)) {
        return;
    }
    prepend_steps({[this, count = link_removals_.size()] { link_removals_.resize(count); }});
    link_removals_.push_back({existing->identity, link.relation});
    if (notify_unlink(*existing)) {
        prepend_steps({[this, removed = *existing] { remove_link(removed); }});
    } else {
        state.links.erase(state.links.begin() + (existing - state.links.data()));
    }
}

// Destroys the first dependent of `entity`, or else removes its first link that may have a hook.
// Returns false if there is neither.
bool Model::remove_next_link(Entity entity) {
    for (const RelationId relation : relation_ids) {
        const Link* const link = find_first_link(relation, entity, false);
        if (link != nullptr && get_access(relation).traits.destroy_with_target) {
            const Entity dependent = link->get_source_of(entity);
            prepend_steps({[this, dependent, removed = *link] {
                is_being_destroyed(dependent) ? remove_link(removed) : destroy_entity(dependent);
            }});
            return true;
        }
    }
    for (const RelationId relation : relation_ids) {
        for (const bool is_source : {true, false}) {
            const Link* const link = find_first_link(relation, entity, is_source);
            if (link != nullptr &&
                (link_hooks_.contains({Event::unlink, relation}) || !link_removals_.empty())) {
                remove_link(*link);
                return true;
            }
        }
    }
    return false;
}

void Model::set_child_index(Entity child, std::size_t index) {
    if (!is_alive(child)) {
        return;
    }
    const Entity parent = state.get_parent(child);
    std::vector<Link*> siblings;
    for (Link& link : state.links) {
        if (link.relation == RelationId::child_of && link.target == parent) {
            siblings.push_back(&link);
        }
    }
    if (index >= siblings.size()) {
        calls_.back().outcome.error = cairn::ErrorCode::invalid_argument;
        return;
    }
    if (expect_walk_error(RelationId::child_of)) {
        return;
    }
    auto current = std::ranges::find(siblings, child, &Link::source);
    const auto destination = siblings.begin() + static_cast<std::ptrdiff_t>(index);
    while (current != destination) {
        const auto next = std::next(current, current < destination ? 1 : -1);
        std::swap(**current, **next);
        current = next;
    }
}

void Model::set_hook_registered(Event event, RelationId relation, bool is_registered) {
    if (is_registered) {
        link_hooks_.emplace(event, relation);
        return;
    }
    link_hooks_.erase({event, relation});
    for (LinkRemoval& removal : link_removals_) {
        if (event == Event::unlink && removal.relation == relation) {
            removal.is_notified = false; // The next one to be registered has not run yet.
        }
    }
}

} // namespace model_test
