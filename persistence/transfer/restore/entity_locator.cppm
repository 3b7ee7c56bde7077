// Finds the entities of a capture in the live world that is being restored.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn.schema:entity_locator;

import cairn;
import :restore;

namespace cairn::stored {

using LiveRows = std::vector<detail::ChunkView>; // Of one batch, from `locate_entities`.

/// Finds the entities of a capture's row batches, in order, in the live world. An id is not enough:
/// after a restore, `create` returns ids that other entities had. A capture therefore also records
/// the timeline in which each of its entities was created.
class EntityLocator {
public:
    /// With empty `origins`, entities are compared by id alone, and their origins are discarded.
    EntityLocator(const World& world, std::span<const OriginRange> origins, std::size_t slot_count)
        : world_{world}, live_origins_{detail::get_origins(world)}, origins_{origins},
          restored_origins_{origins.empty() ? 0 : slot_count + 1} {}

    /// Returns the live rows of the next batch's `entities`. Consecutive entities that the world
    /// lacks give a null view with their count.
    LiveRows locate_entities(std::span<const Entity> entities) {
        LiveRows views;
        for (const Entity entity : entities) {
            const bool is_same_entity = consume_origin(entity);
            if (is_same_entity && !views.empty() && views.back().try_append(entity)) {
                continue;
            }
            const detail::ChunkView row =
                is_same_entity ? detail::find_entity_row(world_, entity) : detail::ChunkView{};
            if (views.empty() || row.archetype != nullptr || views.back().archetype != nullptr) {
                views.push_back(row);
            }
            views.back().row_count += row.archetype == nullptr ? 1 : 0;
        }
        return views;
    }

    /// Advances past the next batch without looking up its `entities`.
    void skip_entities(std::span<const Entity> entities) noexcept {
        for (const Entity entity : origins_.empty() ? entities.first(0) : entities) {
            consume_origin(entity);
        }
    }

    /// Returns whether a live entity with the id of `entity`, which is in a row, is that entity.
    /// Every batch must have been passed.
    [[nodiscard]] bool has_same_origin(Entity entity) const noexcept {
        return origins_.empty() ||
               live_origins_.get_origin(entity) == restored_origins_.get_origin(entity);
    }

    /// Returns the origins that the world has after the restore. Every batch must have been passed.
    detail::EntityOrigins take_origins() noexcept { return std::move(restored_origins_); }

private:
    /// Advances past the next row, which holds `entity`. Returns whether a live entity with that id
    /// has the same origin.
    inline bool consume_origin(Entity entity) noexcept {
        if (origins_.empty()) {
            return true;
        }
        if (row_in_range_ == origins_.front().row_count) {
            origins_ = origins_.subspan(1);
            row_in_range_ = 0;
        }
        ++row_in_range_;
        restored_origins_.inherit(entity, origins_.front().origin);
        return live_origins_.get_origin(entity) == origins_.front().origin;
    }

    const World& world_;
    const detail::EntityOrigins& live_origins_;
    std::span<const OriginRange> origins_;
    std::uint64_t row_in_range_ = 0;
    detail::EntityOrigins restored_origins_;
};

} // namespace cairn::stored
