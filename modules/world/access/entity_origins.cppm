// Distinguishes entities that have had the same id.
//
// A load or a restore rewinds the ids, and so starts a new timeline. Within one timeline no id is
// used twice, so an entity is identified by its id and the timeline in which it was created.
module;

#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:entity_origins;

import :entity;

export namespace cairn::detail {

/// Identifies a timeline within the process. It is never zero.
using TimelineId = std::uint64_t;

/// The timeline in which each entity of a world was created. Creating an entity does not write it.
class EntityOrigins {
public:
    /// Starts a new timeline, which can inherit entities with indexes below `index_count`.
    explicit EntityOrigins(std::size_t index_count = 0);

    /// Whether every entity counts as created in the current timeline.
    [[nodiscard]] inline bool is_uniform() const noexcept { return inherited_.empty(); }

    /// Returns the timeline in which the living `entity` was created.
    [[nodiscard]] inline TimelineId get_origin(Entity entity) const noexcept {
        const std::uint64_t record =
            entity.index() < inherited_.size() ? inherited_[entity.index()] : 0;
        return record != 0 && record % generation_count == entity.generation()
                   ? record / generation_count
                   : timeline_;
    }

    /// Records that `entity` was created in the earlier timeline `origin`.
    inline void inherit(Entity entity, TimelineId origin) noexcept {
        inherited_[entity.index()] = origin * generation_count + entity.generation();
    }

private:
    static constexpr std::uint64_t generation_count = std::uint64_t{Entity::last_generation} + 1;

    TimelineId timeline_;
    std::vector<std::uint64_t> inherited_; // A timeline and a generation, by entity index.
};

} // namespace cairn::detail
