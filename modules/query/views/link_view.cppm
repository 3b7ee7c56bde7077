// The rows whose entities satisfy a query's `with_link` and `without_link` filters that have no
// target. It is a bit for each packed row, so a loop skips 64 other rows at a time, and it lists
// the chunks that have a set bit, so a loop skips the other chunks altogether.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

module cairn:link_view;

import :archetype_data;
import :chunk_view;
import :enable_mask;
import :entity;
import :entity_index;
import :entity_log;
import :link_table;
import :log_reader;
import :query_conditions;
import :related;
import :store;

namespace cairn::detail {

/// Whether the living `entity` satisfies `filters`. Those with a target take it from `targets`, or
/// are ignored if that is null.
bool matches_link_filters(const Store& store, std::span<const LinkFilter> filters,
                          const Entity* targets, Entity entity) noexcept {
    return std::ranges::all_of(filters, [&](const LinkFilter& filter) {
        if (filter.has_target() && targets == nullptr) {
            return true;
        }
        const LinkTable* table = store.relations.find(filter.relation);
        if (!filter.has_target()) {
            return (table != nullptr && table->count_links(entity.index(), LinkEnd::source) != 0) ==
                   filter.requires_link();
        }
        const Entity target = *targets++;
        return (table != nullptr && store.entity_index.is_alive(target) &&
                table->find_link({entity.index(), target.index()}) != 0) == filter.requires_link();
    });
}

/// The bits of unused rows, and of archetypes that the query cannot match, are unspecified.
class LinkView : public LogReader {
public:
    using LogReader::LogReader;

    void update(Store& store) {
        const std::size_t chunk_count = store.chunk_pool.get_id_count();
        words_.resize(
            std::max(words_.size(), store.entity_index.pack_row(chunk_count, 0) / rows_per_word));
        chunk_words_.resize(chunk_count / rows_per_word + 1);
        const bool is_patched = start_update(store, [&](EntityLogEntry entry) {
            if (const Entity entity = store.entity_index.find_entity(entry.entity_index)) {
                update_row(store, entity, store.entity_index.find_location(entity));
            }
        });
        if (!is_patched) {
            std::ranges::fill(words_, 0);
            std::ranges::fill(chunk_words_, 0);
            for (const ArchetypeData* archetype : store.archetypes.get_all()) {
                for_each_chunk(*archetype, may_match(*archetype) ? 0 : archetype->row_count,
                               [&](const ChunkView& rows) {
                                   for (PackedRow row = store.get_first_location(rows);
                                        const Entity entity : rows.get_entities()) {
                                       update_row(store, entity, row++);
                                   }
                               });
            }
        }
        finish_update(store);
    }

    [[nodiscard]] inline std::uint64_t get_word(std::size_t word_index) const noexcept {
        return word_index < words_.size() ? words_[word_index] : 0;
    }

    /// Returns a bit for each chunk id, which is set if a bit of that chunk is.
    [[nodiscard]] inline std::span<const std::uint64_t> get_chunk_words() const noexcept {
        return chunk_words_;
    }

private:
    void update_row(const Store& store, Entity entity, PackedRow row) noexcept {
        const bool is_match =
            matches_link_filters(store, conditions->link_filters, nullptr, entity);
        if (is_match == get_row_bit(words_.data(), row)) {
            return;
        }
        set_row_bit(words_.data(), row, is_match);
        const std::size_t chunk_id = store.entity_index.get_chunk_id(row);
        const auto get_first_word = [&](std::size_t id) {
            return words_.data() + store.entity_index.pack_row(id, 0) / rows_per_word;
        };
        set_row_bit(chunk_words_.data(), chunk_id,
                    is_match || std::any_of(get_first_word(chunk_id), get_first_word(chunk_id + 1),
                                            [](std::uint64_t word) { return word != 0; }));
    }

    std::vector<std::uint64_t> words_;
    std::vector<std::uint64_t> chunk_words_;
};

} // namespace cairn::detail
