// Type-erased read access to a world.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :link_table;
import :world_impl;

namespace cairn::detail {
namespace {

// Returns the links from `sources`, oldest first.
std::vector<LinkId> find_links_from(const LinkTable& table, std::span<const Entity> sources) {
    std::vector<LinkId> links;
    for (const Entity source : sources) {
        table.for_each_link(source.index(), LinkEnd::source,
                            [&](AdjacentLink link) { links.push_back(link.id); });
    }
    std::ranges::sort(links, {}, [&](LinkId link) { return table.get_sequence(link); });
    links.erase(std::unique(links.begin(), links.end()), links.end()); // It may be symmetric.
    return links;
}

constinit std::atomic<TimelineId> last_timeline = 0;

} // namespace

EntityOrigins::EntityOrigins(std::size_t index_count)
    : timeline_{++last_timeline}, inherited_(index_count) {}

const EntityOrigins& get_origins(const World& world) noexcept {
    return WorldAccess::get_impl(world).origins;
}

std::span<const ArchetypeData* const> get_archetypes(const World& world) noexcept {
    return WorldAccess::get_impl(world).archetypes.get_all();
}

ChunkView find_entity_row(const World& world, Entity entity) noexcept {
    return WorldAccess::get_impl(world).find_row(entity).get_view();
}

std::uint32_t get_slot_count(const World& world) noexcept {
    return WorldAccess::get_impl(world).entity_index.get_slot_count();
}

std::vector<Entity> get_free_ids(const World& world) {
    const EntityIndex& index = WorldAccess::get_impl(world).entity_index;
    return index.peek_ids(index.get_free_count());
}

std::vector<ResourceView> get_resources(const World& world) {
    std::vector<ResourceView> views;
    for (const auto& [key, resource] : WorldAccess::get_impl(world).resources.get_entries()) {
        views.push_back({&resource->type, resource->memory.data()});
    }
    return views;
}

std::vector<RelationView> get_relations(const World& world) {
    const WorldImpl& impl = WorldAccess::get_impl(world);
    std::vector<RelationView> views;
    for (const LinkTable* const table : impl.relations.get_tables()) {
        if (table->size() != 0) {
            views.push_back(
                {&table->type, table->get_links(impl.entity_index), table->get_values()});
        }
    }
    return views;
}

std::vector<RelationView> get_relations(const World& world, std::span<const Entity> sources) {
    const RelationRegistry& relations = WorldAccess::get_impl(world).relations;
    std::vector<RelationView> views;
    for (LinkTable* const table : relations.get_tables()) {
        const std::vector<LinkId> links = find_links_from(*table, sources);
        if (links.empty()) {
            continue;
        }
        RelationView& view = views.emplace_back(RelationView{&table->type, {}});
        view.links.reserve(links.size());
        for (const LinkId link : links) {
            view.links.push_back(relations.get_link({table, link}));
            if (const void* const value = table->get_value(link)) {
                view.values.push_back(value);
            }
        }
    }
    return views;
}

} // namespace cairn::detail
