// The type-erased members of `WorldRelations`.
module;

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :compact_link_table;
import :link_search;
import :link_table;
import :owned_type;
import :relation_registry;
import :world_impl;

namespace cairn::detail {
namespace {

// Returns null if `entity` is dead, or if the relation `type` was never used.
inline LinkTable* find_link_table(const WorldImpl& world, const ComponentType& type,
                                  Entity entity) noexcept {
    return world.entity_index.is_alive(entity) ? world.relations.find_type(type) : nullptr;
}

inline void check_alive(const WorldImpl& world, Entity entity) {
    if (!world.entity_index.is_alive(entity)) [[unlikely]] {
        throw_dead_entity(entity);
    }
}

// Calls `walk` during a `RelationWalk`. The world may be deleted when this returns.
template <std::invocable Walk>
inline void run_walk(WorldImpl& world, const LinkTable& table, Walk walk) {
    const ScopeExit finish{[&world] {
        if (world.has_deferred_work) [[unlikely]] {
            world.run_deferred_work();
        }
    }};
    const RelationWalk guard{world.relations, table.type.get_key()};
    walk();
}

// Returns the index of the parent of `child`. Throws if it has none.
std::uint32_t get_parent_index(const WorldImpl& world, Entity child) {
    check_alive(world, child);
    const CompactLinkTable* const hierarchy = world.relations.get_hierarchy();
    const std::uint32_t parent = hierarchy != nullptr ? hierarchy->get_parent(child.index()) : 0;
    if (parent == 0) {
        fail(ErrorCode::invalid_argument,
             "{} has no child index, because it has no parent; link it with ChildOf first",
             format_entity(child));
    }
    return parent;
}

void change_subtree(WorldImpl& world, Entity root, const TypeList& list, StructuralChange change,
                    std::span<const FillValue> values) {
    check_alive(world, root);
    world.check_not_iterating("set or remove components recursively");
    std::vector<Entity> entities{root};
    world.owner->for_each_descendant(root, [&](Entity entity) { entities.push_back(entity); });
    change_entities(world, entities, list, change, values);
}

} // namespace
} // namespace cairn::detail

namespace cairn {

detail::WorldImpl& WorldRelations::get_impl() const noexcept {
    return detail::WorldAccess::get_impl(static_cast<const World&>(*this));
}

bool WorldRelations::add_link(const detail::ComponentType& type, Entity source, Entity target,
                              const detail::LinkValue& value) {
    detail::WorldImpl& world = get_impl();
    detail::check_alive(world, source);
    detail::check_alive(world, target);
    return world.add_link(type, {source, target}, value);
}

bool WorldRelations::remove_link(const detail::ComponentType& type, Entity source, Entity target) {
    detail::WorldImpl& world = get_impl();
    const detail::LinkRef link = world.find_link(world.relations.find_type(type), {source, target});
    if (link) {
        world.remove_link(link);
    }
    return static_cast<bool>(link);
}

bool WorldRelations::has_link(const detail::ComponentType& type, Entity source,
                              Entity target) const noexcept {
    const detail::WorldImpl& world = get_impl();
    return static_cast<bool>(world.find_link(world.relations.find_type(type), {source, target}));
}

void* WorldRelations::get_link_value(const detail::ComponentType& type, Entity source,
                                     Entity target) const {
    void* const value = find_link_value(type, source, target);
    if (value == nullptr) [[unlikely]] {
        detail::check_alive(get_impl(), source);
        detail::check_alive(get_impl(), target);
        detail::fail(ErrorCode::invalid_argument,
                     "there is no {} link from {} to {}; use try_get_link if it may be missing",
                     detail::strip_module_names(type.name), detail::format_entity(source),
                     detail::format_entity(target));
    }
    return value;
}

void* WorldRelations::find_link_value(const detail::ComponentType& type, Entity source,
                                      Entity target) const noexcept {
    const detail::WorldImpl& world = get_impl();
    const detail::LinkRef link = world.find_link(world.relations.find_type(type), {source, target});
    return link ? link.table->get_value(link.id) : nullptr;
}

Related WorldRelations::get_related(const detail::ComponentType& type, Entity entity,
                                    detail::LinkEnd end) const {
    const detail::WorldImpl& world = get_impl();
    return world.relations.make_related(detail::find_link_table(world, type, entity), entity, end,
                                        world.lifetime);
}

std::size_t WorldRelations::count_links(const detail::ComponentType& type, Entity entity,
                                        detail::LinkEnd end) const noexcept {
    const detail::LinkTable* table = detail::find_link_table(get_impl(), type, entity);
    return table != nullptr ? table->count_links(entity.index(), end) : 0;
}

Entity WorldRelations::get_first_target(const detail::ComponentType& type,
                                        Entity source) const noexcept {
    const detail::WorldImpl& world = get_impl();
    const detail::LinkTable* table = detail::find_link_table(world, type, source);
    return table != nullptr
               ? world.entity_index.find_entity(
                     table->get_first_link(source.index(), detail::LinkEnd::source).opposite)
               : Entity{};
}

void WorldRelations::walk_links(const detail::ComponentType& type, Entity entity,
                                detail::LinkEnd end, detail::LinkCallback callback) const {
    detail::WorldImpl& world = get_impl();
    detail::LinkTable* const table = detail::find_link_table(world, type, entity);
    if (table == nullptr) {
        return;
    }
    detail::visit_link_table(*table, [&](const auto& concrete) {
        detail::AdjacentLink link = concrete.get_first_link(entity.index(), end);
        if (!link) {
            return;
        }
        detail::run_walk(world, concrete, [&] {
            for (; link && world.owner != nullptr;
                 link = concrete.get_next_link(entity.index(), end, link.id)) {
                callback.invoke(callback.function, world.entity_index.find_entity(link.opposite),
                                concrete.get_value(link.id));
            }
        });
    });
}

void WorldRelations::walk_descendants(Entity root, detail::LinkCallback callback) const {
    detail::WorldImpl& world = get_impl();
    const detail::CompactLinkTable* const hierarchy = world.relations.get_hierarchy();
    if (hierarchy == nullptr || !world.entity_index.is_alive(root) ||
        hierarchy->get_first_child(root.index()) == 0) {
        return;
    }
    detail::run_walk(world, *hierarchy, [&] {
        for (std::uint32_t index = hierarchy->get_first_child(root.index());
             index != 0 && world.owner != nullptr;
             index = detail::get_preorder_successor(*hierarchy, index, root.index())) {
            callback.invoke(callback.function, world.entity_index.find_entity(index), nullptr);
        }
    });
}

Hook WorldRelations::add_link_hook(detail::HookEvent event, const detail::ComponentType& type,
                                   detail::HookCallback callback) {
    if (const detail::LinkTable* const table = get_impl().relations.find(type.get_key())) {
        table->type.check_same_type(type);
    }
    return static_cast<World&>(*this).add_hook(event, &type, std::move(callback));
}

std::size_t WorldRelations::get_child_index(Entity child) const {
    const detail::WorldImpl& world = get_impl();
    detail::get_parent_index(world, child);
    return world.relations.get_hierarchy()->get_child_index(child.index());
}

void WorldRelations::set_child_index(Entity child, std::size_t index) {
    detail::WorldImpl& world = get_impl();
    const std::uint32_t parent = detail::get_parent_index(world, child);
    const std::size_t child_count =
        world.relations.get_hierarchy()->count_links(parent, detail::LinkEnd::target);
    if (index >= child_count) {
        detail::fail(ErrorCode::invalid_argument,
                     "cannot move {} to child index {}; the last index among its siblings is {}",
                     detail::format_entity(child), index, child_count - 1);
    }
    world.relations.set_child_index(child, index);
}

void WorldRelations::set_subtree(Entity root, const detail::TypeList& list,
                                 std::initializer_list<detail::FillValue> values) {
    detail::change_subtree(get_impl(), root, list, detail::StructuralChange::add, values);
}

void WorldRelations::remove_from_subtree(Entity root, const detail::TypeList& list) {
    detail::change_subtree(get_impl(), root, list, detail::StructuralChange::remove, {});
}

} // namespace cairn
