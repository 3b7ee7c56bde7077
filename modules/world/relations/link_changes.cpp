// The changes to links that run `on_link` and `on_unlink` hooks.
//
// A hook may change any link or clear the world, so a link is looked up again after each one.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

module cairn;

import :hook_registry;
import :link_table;
import :relation_registry;
import :world_impl;

namespace cairn::detail {
namespace {

// Whether removing a link of `table` must go through `remove_link_with_hooks`.
inline bool has_unlink_hooks(const WorldImpl& world, const LinkTable& table) noexcept {
    return world.may_run_unlink_hooks() &&
           (!world.link_removals.empty() ||
            world.hooks.has_hooks(HookEvent::unlink,
                                  std::array<const ComponentType*, 1>{&table.type}));
}

// A nested removal of the same link shares the outer one's record. It runs the remaining hooks and
// removes the link, so each hook runs once.
void remove_link_with_hooks(WorldImpl& world, LinkRef removed) {
    if (removed.table->is_walked()) {
        throw_relation_walked("remove a link", removed.table->type.name);
    }
    const TypeKey key = removed.table->type.get_key();
    const Link link = world.relations.get_link(removed);
    const WorldPin pin{world};
    auto& removals = world.link_removals;
    const std::size_t initial_size = removals.size();
    const ScopeExit unwind{[&] { removals.resize(initial_size); }};
    const auto is_same_link = [&](const LinkRemoval& removal) {
        return removal.key == key && removal.link == link;
    };
    const auto index =
        static_cast<std::size_t>(std::ranges::find_if(removals, is_same_link) - removals.begin());
    if (index == initial_size) {
        removals.push_back({key, link});
    }

    const HookList* const list = world.hooks.find_list(HookEvent::unlink, key);
    for (; removed; removed = world.find_link(world.relations.find(key), removals[index].link)) {
        const HookEntry* const hook =
            list != nullptr ? list->find_next(removals[index].last_hook_id) : nullptr;
        if (hook == nullptr) {
            world.relations.remove_link(removed);
            removals[index].link = {};
            return;
        }
        removals[index].last_hook_id = hook->id;
        run_hook(world, *hook, link.source, link.target);
    }
}

} // namespace

LinkTable& WorldImpl::prepare_relation(const ComponentType& type) {
    if (relations.find(type.get_key()) == nullptr) [[unlikely]] {
        const std::array types{&type};
        if (archetypes.find_type(type.get_key()) == nullptr &&
            (hooks.has_hooks(HookEvent::add, types) || hooks.has_hooks(HookEvent::set, types) ||
             hooks.has_hooks(HookEvent::remove, types))) {
            throw_relation_as_component(type);
        }
        LinkTable& table = relations.find_or_create(type);
        query_cache.invalidate();
        return table;
    }
    return relations.find_or_create(type);
}

bool WorldImpl::add_link(const ComponentType& type, Link link, const LinkValue& value) {
    do {
        LinkTable& table = prepare_relation(type);
        if (const LinkId existing = table.find_link({link.source.index(), link.target.index()})) {
            if (void* const address = table.get_value(existing);
                address != nullptr && value.replaces_existing) {
                table.type.destroy(address, 1);
                value.move(address, value.value, type);
            }
            return false;
        }
        RelationRegistry::check_new_link(table, link);
        const LinkRef replaced = has_unlink_hooks(*this, table)
                                     ? RelationRegistry::find_replaced_link(table, link)
                                     : LinkRef{};
        if (!replaced) {
            if (void* const address = relations.add_link(table, link)) {
                value.move(address, value.value, type);
            }
            if (hooks.has_hooks(HookEvent::link)) [[unlikely]] {
                run_link_hooks(type.get_key(), link);
            }
            return true;
        }
        remove_link_with_hooks(*this, replaced);
    } while (entity_index.is_alive(link.source) && entity_index.is_alive(link.target));
    return false;
}

void WorldImpl::remove_link(LinkRef link) {
    has_unlink_hooks(*this, *link.table) ? remove_link_with_hooks(*this, link)
                                         : relations.remove_link(link);
}

LinkRef WorldImpl::find_hooked_link(Entity entity) const noexcept {
    if (!may_run_unlink_hooks()) {
        return {};
    }
    for (LinkTable* const table : relations.get_tables()) {
        if (!has_unlink_hooks(*this, *table)) {
            continue;
        }
        for (const LinkEnd end : {LinkEnd::source, LinkEnd::target}) {
            if (const AdjacentLink link = table->get_first_link(entity.index(), end)) {
                return {table, link.id};
            }
        }
    }
    return {};
}

void WorldImpl::run_link_hooks(TypeKey key, Link link) {
    const HookList* const list = hooks.find_list(HookEvent::link, key);
    if (list == nullptr) {
        return;
    }
    const WorldPin pin{*this};
    const std::uint64_t last_id = hooks.get_last_id();
    for (const HookEntry* hook = list->find_next(0);
         hook != nullptr && hook->id <= last_id && find_link(relations.find(key), link);) {
        const std::uint64_t id = hook->id;
        run_hook(*this, *hook, link.source, link.target);
        hook = list->find_next(id);
    }
}

void WorldImpl::destroy_discarded_entity(Entity entity) noexcept {
    while (owner != nullptr && is_empty_entity(entity) && !removals.is_being_destroyed(entity)) {
        const LinkRef hooked = find_hooked_link(entity);
        if (!hooked) {
            destroy_row_and_links(entity);
            return;
        }
        const TypeKey key = hooked.table->type.get_key();
        const Link link = relations.get_link(hooked);
        try {
            remove_link(hooked);
        } catch (...) {
            // Destructors discard commands, so a hook's exception has no caller to go to.
            if (const LinkRef remaining = find_link(relations.find(key), link)) {
                relations.remove_link(remaining);
            }
        }
    }
}

} // namespace cairn::detail
