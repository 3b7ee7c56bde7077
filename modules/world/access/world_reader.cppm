// Type-erased read access to a world, for the modules that save it.
module;

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

export module cairn:world_reader;

import :archetype_data;
import :chunk_layout;
import :chunk_view;
import :component_type;
import :entity;
import :entity_origins;
import :related;
import :world;

export namespace cairn::detail {

struct ResourceView {
    const ComponentType* type;
    const void* value;
};

struct RelationView {
    const ComponentType* type;
    std::vector<Link> links; ///< Oldest first.
    /// The address of each link's value, or empty for a tag. Adding a link invalidates them.
    std::vector<const void*> values = {};
};

/// Returns the archetypes in creation order.
[[nodiscard]] std::span<const ArchetypeData* const> get_archetypes(const World& world) noexcept;
/// Returns a view of the row of `entity`, or a null view if it is not alive.
[[nodiscard]] ChunkView find_entity_row(const World& world, Entity entity) noexcept;
/// Returns the highest entity index ever used.
[[nodiscard]] std::uint32_t get_slot_count(const World& world) noexcept;
/// Returns the ids that the next calls of `create` return, until they need a new slot.
[[nodiscard]] std::vector<Entity> get_free_ids(const World& world);
[[nodiscard]] const EntityOrigins& get_origins(const World& world) noexcept;
[[nodiscard]] std::vector<ResourceView> get_resources(const World& world);
/// Returns the relations that have links, in the order of their C++ names.
[[nodiscard]] std::vector<RelationView> get_relations(const World& world);
/// Returns only the links from `sources`, which must be distinct and alive, in time proportional to
/// the result. A symmetric link is listed once, as first linked, if either end is in `sources`.
[[nodiscard]] std::vector<RelationView> get_relations(const World& world,
                                                      std::span<const Entity> sources);

/// Calls `visit` with the column of each component of `archetype`. A tag's column has size zero.
template <std::invocable<const ChunkColumn&> Visit>
void for_each_column(const ArchetypeData& archetype, Visit visit) {
    const ChunkColumn* next_column = archetype.layout.columns.data();
    for (const ComponentType* type : archetype.layout.types) {
        visit(type->size != 0 ? *next_column++ : ChunkColumn{.type = type});
    }
}

} // namespace cairn::detail
