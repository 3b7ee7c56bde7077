// The builder for a merge.
module;

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

export module cairn:append_builder;

import :archetype_data;
import :chunk_view;
import :entity;
import :type_list;
import :world;
import :world_builder;

export namespace cairn::detail {

/// Adds entities to a world under new ids. The destructor undoes that, unless `commit` was called.
/// The world must not be used in between.
class AppendBuilder : public WorldBuilder {
public:
    /// Reserves the next `id_count` ids.
    AppendBuilder(World& target, std::size_t id_count);
    ~AppendBuilder();

    [[nodiscard]] inline std::span<const Entity> get_ids() const noexcept { return ids_; }

    /// Returns the archetype with exactly these `types`. If missing, it is created.
    ArchetypeData& find_or_create_archetype(TypeSpan types);

    /// Assigns `entities`, which are distinct elements of `get_ids()`, to the reserved `rows`, and
    /// returns their count.
    std::size_t commit_rows(const ChunkView& rows, std::span<const Entity> entities) noexcept;

    /// Makes the entities alive, and runs their `on_add` and `on_set` hooks, and then `on_link`. An
    /// id without a row is permanently dead. Only a hook's exception leaves the world changed.
    void commit();

private:
    std::vector<Entity> ids_;
    std::vector<std::pair<ArchetypeData*, std::size_t>> initial_row_counts_; // Of open archetypes.
    std::vector<bool> is_open_;                                              // By creation index.
    std::size_t initial_archetype_count_;
    bool is_committed_ = false;
};

} // namespace cairn::detail
