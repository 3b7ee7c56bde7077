// The position of a cached view in its world's `EntityLog`, and the archetypes that it follows.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn:log_reader;

import :archetype_data;
import :chunk_view;
import :entity;
import :entity_index;
import :entity_log;
import :query_conditions;
import :store;

namespace cairn::detail {

class LogReader {
public:
    /// `query_conditions` must outlive it.
    explicit LogReader(const QueryConditions& query_conditions) noexcept
        : conditions{&query_conditions} {}

    /// Whether nothing changed since the last `finish_update`.
    [[nodiscard]] bool is_current(const Store& store) const noexcept {
        return can_patch(store) && position_ == store.entity_log.get_end() &&
               archetype_matches_.size() == store.archetypes.get_all().size();
    }

    const QueryConditions* conditions;

protected:
    /// Returns false if the view must be rebuilt. Otherwise, first calls `visit(entry)` for each
    /// change since the last update. Until `finish_update`, the view counts as invalid.
    template <std::invocable<EntityLogEntry> Visit>
    bool start_update(Store& store, Visit visit) {
        const bool is_patch = can_patch(store);
        is_valid_ = false;
        if (!is_patch) {
            archetype_matches_.clear();
        }
        const std::size_t old_count = archetype_matches_.size();
        const std::vector<ArchetypeData*>& archetypes = store.archetypes.get_all();
        for (std::size_t i = old_count; i < archetypes.size(); ++i) {
            add_archetype(store, *archetypes[i]);
        }
        if (!is_patch) {
            return false;
        }
        for (; position_ != store.entity_log.get_end(); ++position_) {
            // A failed clone or merge logs indexes that it never allocates.
            if (const EntityLogEntry entry = store.entity_log.get_entry(position_);
                entry.entity_index <= store.entity_index.get_slot_count()) {
                visit(entry);
            }
        }
        // The rows of a new archetype were added before it was logged.
        for (std::size_t i = old_count; i < archetypes.size(); ++i) {
            for_each_chunk(*archetypes[i], archetypes[i]->is_logged ? 0 : archetypes[i]->row_count,
                           [&](const ChunkView& rows) {
                               for (const Entity entity : rows.get_entities()) {
                                   visit(EntityLogEntry{entity.index(), EntityChange::row});
                               }
                           });
        }
        return true;
    }

    void finish_update(Store& store) {
        store.entity_log.reserve(store.entity_count);
        position_ = store.entity_log.get_end();
        reset_count_ = store.get_reset_count();
        is_valid_ = true;
    }

    /// As `QueryConditions::may_match`.
    [[nodiscard]] inline bool may_match(const ArchetypeData& archetype) const noexcept {
        return archetype_matches_[archetype.creation_index] != ArchetypeMatch::none;
    }

    /// Whether the components and the enable bits of `row` in `archetype` match.
    [[nodiscard]] inline bool matches_row(const ArchetypeData& archetype,
                                          PackedRow row) const noexcept {
        if (archetype.enable_masks.empty()) [[likely]] {
            return archetype_matches_[archetype.creation_index] == ArchetypeMatch::all;
        }
        return may_match(archetype) && conditions->matches_bits(archetype, row);
    }

private:
    enum class ArchetypeMatch : std::uint8_t { none, excluded, all };

    [[nodiscard]] bool can_patch(const Store& store) const noexcept {
        return is_valid_ && reset_count_ == store.get_reset_count() &&
               store.entity_log.has_entries_from(position_);
    }

    void add_archetype(Store& store, ArchetypeData& archetype) {
        const auto is_read_as_parent = [&](const TermCondition& term) {
            return term.is_parent && archetype.layout.find_column(term.key) != nullptr;
        };
        ArchetypeMatch match = ArchetypeMatch::none;
        if (conditions->may_match(archetype)) {
            match =
                conditions->is_excluded(archetype) ? ArchetypeMatch::excluded : ArchetypeMatch::all;
        }
        archetype_matches_.push_back(match);
        if (match != ArchetypeMatch::none ||
            std::ranges::any_of(conditions->terms, is_read_as_parent)) {
            store.start_logging(archetype);
        }
    }

    std::vector<ArchetypeMatch> archetype_matches_; // By creation index.
    std::uint64_t position_ = 0;
    std::uint64_t reset_count_ = 0;
    bool is_valid_ = false;
};

} // namespace cairn::detail
