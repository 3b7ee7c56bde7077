// One distinct query of a world: its conditions, and what it currently matches.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

module cairn:cached_query;

import :archetype_data;
import :archetype_table;
import :change_versions;
import :chunk_layout;
import :hierarchy_order;
import :link_view;
import :matches;
import :query_conditions;
import :row_selection;
import :store;
import :type_key;

namespace cairn::detail {

/// Matches that follow a world's archetypes. They only grow until `clear` is called or a
/// placeholder archetype is replaced.
class MatchList : public QueryMatches {
public:
    void update(const QueryConditions& conditions, const ArchetypeTable& table,
                bool applies_exclusions) {
        if (replacement_count_ != table.get_replacement_count()) {
            clear();
            replacement_count_ = table.get_replacement_count();
        }
        if (resize_count_ != table.get_resize_count()) {
            for (std::size_t i = 0; i < archetypes.size(); ++i) {
                if (chunk_bytes_[i] != archetypes[i]->layout.current_bytes) {
                    write_columns(conditions, *archetypes[i], i);
                }
            }
            resize_count_ = table.get_resize_count();
        }
        for (; tested_count_ < table.get_all().size(); ++tested_count_) {
            ArchetypeData& archetype = *table.get_all()[tested_count_];
            if (conditions.may_match(archetype) &&
                !(applies_exclusions && conditions.is_excluded(archetype))) {
                add_match(conditions, archetype);
            }
        }
    }

    void clear() noexcept {
        archetypes.clear();
        words.clear();
        tested_count_ = 0;
    }

private:
    void add_match(const QueryConditions& conditions, ArchetypeData& archetype) {
        const std::size_t index = archetypes.size();
        columns.resize((index + 1) * (conditions.terms.size() + 1), ColumnHandle::entities);
        chunk_bytes_.resize(index + 1);
        write_columns(conditions, archetype, index);
        if (words.empty() || words.back().word_index != archetype.creation_index / 64) {
            words.push_back({.word_index = archetype.creation_index / 64,
                             .first_match = static_cast<std::uint32_t>(index)});
        }
        archetypes.push_back(&archetype);
        MatchWord& word = words.back();
        word.bits |= std::uint64_t{1} << archetype.creation_index % 64;
        word.ranks[archetype.creation_index % 64] =
            static_cast<std::uint8_t>(index - word.first_match);
    }

    void write_columns(const QueryConditions& conditions, const ArchetypeData& archetype,
                       std::size_t index) noexcept {
        ColumnHandle* next = &columns[index * (conditions.terms.size() + 1)];
        for (const TermCondition& term : conditions.terms) {
            *++next =
                term.is_parent ? ColumnHandle::absent : archetype.layout.find_handle(term.key);
        }
        chunk_bytes_[index] = archetype.layout.current_bytes;
    }

    std::vector<std::size_t> chunk_bytes_; // For which each archetype's columns were written.
    std::size_t tested_count_ = 0;
    std::uint64_t replacement_count_ = 0;
    std::uint64_t resize_count_ = 0;
};

struct CachedQuery {
    static constexpr std::uint64_t invalid_revision = ~std::uint64_t{0};

    CachedQuery() = default;
    CachedQuery(const CachedQuery&) = delete;
    CachedQuery& operator=(const CachedQuery&) = delete;
    ~CachedQuery() { delete pooled_selection.load(); }

    /// Whether it needs no `update`.
    [[nodiscard]] inline bool is_current(const ArchetypeTable& archetypes) const noexcept {
        return revision.load(std::memory_order_acquire) == archetypes.get_revision();
    }

    /// Returns the archetypes in which it may match rows.
    [[nodiscard]] inline const QueryMatches& get_matches() const noexcept {
        return has_masked_exclusion ? unexcluded_matches : matches;
    }

    /// Whether a matched chunk was written after `version`. True without a `changed` filter.
    [[nodiscard]] bool has_changed(std::uint32_t chunk_id, ChangeVersion version) const noexcept {
        return changed_versions.empty() ||
               std::ranges::any_of(changed_versions, [&](const ChangeVersions* versions) {
                   return versions->by_chunk_id[chunk_id] > version;
               });
    }

    /// The caller holds the lock of the query cache.
    void update(const Store& store) {
        if (is_current(store.archetypes)) { // Another thread may be iterating already.
            return;
        }
        const auto is_masked = [&](TypeKey type_key) {
            return !conditions.includes_disabled &&
                   store.chunk_pool.get_enable_masks().find(type_key) != nullptr;
        };
        const auto has_masked = [&](const std::vector<TypeGroup>& groups) {
            return std::ranges::any_of(groups, [&](const TypeGroup& group) {
                return std::ranges::any_of(group, is_masked);
            });
        };
        has_masked_exclusion = has_masked(conditions.effective_exclusions);
        has_masked_group =
            has_masked_exclusion || std::ranges::any_of(conditions.alternatives, has_masked);
        has_masked_optional = std::ranges::any_of(conditions.terms, [&](const TermCondition& term) {
            return term.is_optional && !term.is_parent && is_masked(term.key);
        });
        has_masked_type = has_masked_group || has_masked_optional ||
                          std::ranges::any_of(conditions.required, is_masked);
        changed_versions.resize(conditions.changed.size());
        std::ranges::transform(conditions.changed, changed_versions.begin(), [&](TypeKey type_key) {
            return store.chunk_pool.find_versions(type_key);
        });
        matches.update(conditions, store.archetypes, true);
        if (has_masked_exclusion) {
            unexcluded_matches.update(conditions, store.archetypes, false);
        }
        revision.store(store.archetypes.get_revision(), std::memory_order_release);
    }

    /// Makes `is_current` false, and retains the matches.
    inline void invalidate() noexcept {
        revision.store(invalid_revision, std::memory_order_relaxed);
    }

    /// Call it after replacing the archetypes.
    void clear_matches() noexcept {
        matches.clear();
        unexcluded_matches.clear();
        invalidate();
    }

    TypeKey key = 0; ///< Its first cache key.
    std::atomic<std::uint64_t> revision =
        invalid_revision; ///< Of the archetypes, at the last update.
    // Whether a component that it names in these ways has an enable mask.
    bool has_masked_type = false;
    bool has_masked_group = false; ///< In `without` or `any_of`.
    bool has_masked_exclusion = false;
    bool has_masked_optional = false;
    MatchList matches;
    QueryConditions conditions;
    MatchList unexcluded_matches; ///< Used while an excluded component may be disabled.
    /// Of `conditions.changed`. An archetype's own list grows when another thread creates a query.
    std::vector<const ChangeVersions*> changed_versions;

    // An iteration shares these, so an update during an outer loop first makes a copy.
    std::shared_ptr<LinkView> link_view;
    std::shared_ptr<HierarchyOrder> hierarchy_order;
    std::shared_ptr<HierarchyOrder> single_tree_order;     ///< Each of its groups is one tree.
    std::atomic<RowSelection*> pooled_selection = nullptr; ///< Owned, and reused between loops.
};

} // namespace cairn::detail
