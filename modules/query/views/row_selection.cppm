// The part of an iteration's state that only link filters, sorting and hierarchies need.
module;

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

module cairn:row_selection;

import :archetype_data;
import :chunk_pool;
import :enable_mask;
import :entity;
import :entity_index;
import :hierarchy_order;
import :link_table;
import :link_view;
import :matches;
import :query_base;
import :query_conditions;
import :related;
import :relation_registry;
import :store;

namespace cairn::detail {

struct RowSelection {
    /// A chunk in which the link filters may match.
    struct LinkedChunk {
        std::uint32_t creation_index;
        std::uint32_t chunk_index;

        auto operator<=>(const LinkedChunk&) const = default;
    };

    /// Keeps the capacity of the lists.
    void clear() noexcept {
        hierarchy_walk.reset();
        link_view.reset();
        hierarchy_order.reset();
        linked_rows.clear();
        linked_chunks.clear();
        entities = {};
        next_index = 0;
        has_required_target = false;
    }

    /// Sets `linked_rows` for `filters` and their `targets`. That costs the links to those targets.
    void find_linked_rows(const Store& store, const std::vector<LinkFilter>& filters,
                          const LinkTargets& targets) {
        has_required_target =
            std::ranges::contains(filters, LinkFilterKind::with_target, &LinkFilter::kind);
        for (const Entity* next_target = targets.data(); const LinkFilter& filter : filters) {
            const Entity target = filter.has_target() ? *next_target++ : Entity{};
            if (!filter.has_target() || filter.requires_link() != has_required_target) {
                continue;
            }
            const LinkTable* table = store.relations.find(filter.relation);
            if (table != nullptr && store.entity_index.is_alive(target)) {
                table->for_each_link(target.index(), LinkEnd::target, [&](AdjacentLink link) {
                    const Entity source = store.entity_index.find_entity(link.opposite);
                    if (!has_required_target ||
                        matches_link_filters(store, filters, targets.data(), source)) {
                        linked_rows.push_back(store.entity_index.find_location(source));
                    }
                });
            }
            if (has_required_target) {
                break;
            }
        }
        if (!std::ranges::is_sorted(linked_rows)) {
            std::sort(linked_rows.begin(), linked_rows.end());
        }
    }

    /// Whether `linked_chunks` lists every chunk in which a row can match.
    [[nodiscard]] inline bool has_chunk_list() const noexcept {
        return has_required_target || link_view != nullptr;
    }

    /// Sets `linked_chunks`, in the order in which a query visits chunks.
    void list_chunks(const Store& store) {
        const auto add_chunk = [&](std::size_t id) {
            const ChunkInfo& chunk = *store.chunk_pool.get_info(id);
            if (chunk.archetype != nullptr &&
                chunk.chunk_index < chunk.archetype->used_chunk_count) {
                const LinkedChunk linked{chunk.archetype->creation_index, chunk.chunk_index};
                if (linked_chunks.empty() || linked_chunks.back() != linked) {
                    linked_chunks.push_back(linked);
                }
            }
        };
        if (has_required_target) {
            for (const PackedRow row : linked_rows) {
                add_chunk(store.entity_index.get_chunk_id(row));
            }
        } else if (link_view != nullptr) {
            for (std::size_t first_id = 0; std::uint64_t bits : link_view->get_chunk_words()) {
                while (bits != 0) {
                    add_chunk(first_id + pop_lowest_bit(bits));
                }
                first_id += rows_per_word;
            }
        }
        std::sort(linked_chunks.begin(), linked_chunks.end());
    }

    /// Returns those of `linked_rows` that are in `chunk`, from `first_row` on.
    [[nodiscard]] std::span<const PackedRow> get_linked_rows(const Store& store,
                                                             const MatchedChunk& chunk,
                                                             std::size_t first_row) const noexcept {
        const PackedRow chunk_row = store.entity_index.pack_row(chunk.chunk_id, 0);
        const auto first = std::ranges::lower_bound(linked_rows, chunk_row + first_row);
        return {first, std::find_if(first, linked_rows.end(), [&](PackedRow row) {
                    return row >= chunk_row + chunk.row_count;
                })};
    }

    /// Returns which rows of the word at `word_index` satisfy the link filters.
    [[nodiscard]] std::uint64_t get_link_bits(std::size_t word_index) const noexcept {
        std::uint64_t bits = 0;
        for (auto row = std::ranges::lower_bound(linked_rows, word_index * rows_per_word);
             row != linked_rows.end() && *row / rows_per_word == word_index; ++row) {
            bits |= std::uint64_t{1} << *row % rows_per_word;
        }
        if (has_required_target) {
            return bits;
        }
        return link_view != nullptr ? link_view->get_word(word_index) & ~bits : ~bits;
    }

    std::shared_ptr<const LinkView> link_view;
    /// Sorted. The only rows that match if `has_required_target`, and otherwise rows that do not.
    std::vector<PackedRow> linked_rows;
    std::vector<LinkedChunk> linked_chunks;
    bool has_required_target = false;

    std::optional<RelationWalk> hierarchy_walk;
    std::shared_ptr<const HierarchyOrder> hierarchy_order; ///< If null, the rows are `entities`.
    std::vector<Entity> entities;
    std::vector<void*> addresses; ///< Of the current block of `entities`.
    std::size_t next_index = 0;   ///< Into `linked_chunks`, the pages of the order, or `entities`.
};

} // namespace cairn::detail
