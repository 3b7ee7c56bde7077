// The parts of an iteration below a chunk: the bits of a mixed one, and rows in their own order.
module;

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

module cairn;

import :query_store;
import :row_addresses;

namespace cairn::detail {
namespace {

constexpr std::size_t rows_per_address_block = 128;

using ByteRows [[gnu::vector_size(16)]] = std::uint16_t;

// The indexes of the set bits of each byte, and their count.
struct ByteTable {
    std::array<std::array<std::uint16_t, 8>, 256> indexes = {};
    std::array<std::uint8_t, 256> counts = {};
};

alignas(cache_line_size) constexpr ByteTable byte_table = [] {
    ByteTable table;
    for (std::size_t byte = 0; byte < table.counts.size(); ++byte) {
        for (std::uint16_t bit = 0; bit < 8; ++bit) {
            if ((byte >> bit & 1U) != 0) {
                table.indexes[byte][table.counts[byte]++] = bit;
            }
        }
    }
    return table;
}();

inline std::size_t get_word_index(const Store& store, const MatchedChunk& chunk,
                                  std::size_t row) noexcept {
    return store.entity_index.pack_row(chunk.chunk_id, row) / rows_per_word;
}

} // namespace

// Clears the rows that do not match in `word_count` words, which start at `first_row`.
[[gnu::always_inline]] inline void
QueryIteration::clear_unmatched_rows(const MatchedChunk& chunk, std::size_t first_row,
                                     std::uint64_t* words, std::size_t word_count) const noexcept {
    const CachedQuery& query = *state_.query;
    const std::size_t word_index = get_word_index(*state_.store, chunk, first_row);
    words[word_count - 1] &=
        get_low_bits(chunk.row_count - first_row - (word_count - 1) * rows_per_word);
    if (query.has_masked_type) {
        query.conditions.clear_disabled_rows(*chunk.archetype, word_index, state_.backup_count,
                                             {words, word_count});
    }
    for (std::size_t i = 0; query.has_masked_group && i < word_count; ++i) {
        words[i] &=
            query.conditions.get_group_bits(*chunk.archetype, word_index + i, state_.backup_count);
    }
    for (std::size_t i = 0; state_.selection != nullptr && i < word_count; ++i) {
        words[i] &= state_.selection->get_link_bits(word_index + i);
    }
}

std::uint64_t QueryIteration::get_matching_bits(const MatchedChunk& chunk,
                                                std::size_t first_row) const noexcept {
    std::uint64_t bits = ~std::uint64_t{0};
    clear_unmatched_rows(chunk, first_row, &bits, 1);
    return bits;
}

// A table lookup for each byte has no branch, where a loop over the bits of each word would
// mispredict its end.
std::size_t QueryIteration::list_matching_rows(const MatchedChunk& chunk, std::size_t first_row,
                                               MixedRows& rows) const noexcept {
    std::uint16_t* next = rows;
    if (state_.has_only_target_filter) [[unlikely]] {
        for (const PackedRow location :
             state_.selection->get_linked_rows(*state_.store, chunk, first_row)) {
            const std::size_t row = state_.store->entity_index.get_row_in_chunk(location);
            if (row < first_row + rows_per_mixed_block) {
                *next++ = static_cast<std::uint16_t>(row);
            }
        }
        return static_cast<std::size_t>(next - rows);
    }
    std::array<std::uint64_t, rows_per_mixed_block / rows_per_word> words;
    words.fill(~std::uint64_t{0});
    const std::size_t word_count =
        std::min(words.size(), (chunk.row_count - first_row + rows_per_word - 1) / rows_per_word);
    clear_unmatched_rows(chunk, first_row, words.data(), word_count);
    for (std::size_t i = 0; i < word_count; ++i, first_row += rows_per_word) {
        const std::uint64_t bits = words[i];
        const std::uint64_t second = bits & (bits - 1);
        if (const std::uint64_t third = second & (second - 1); (third & (third - 1)) == 0) {
            for (const std::uint64_t remaining : {bits, second, third}) {
                *next = static_cast<std::uint16_t>(
                    first_row + static_cast<std::size_t>(
                                    std::countr_zero(remaining | std::uint64_t{1} << 63U)));
                next += remaining != 0 ? 1 : 0;
            }
            continue;
        }
        ByteRows base = ByteRows{} + static_cast<std::uint16_t>(first_row);
#pragma GCC unroll 8
        for (std::size_t shift = 0; shift < rows_per_word; shift += 8, base += 8) {
            const std::size_t byte = bits >> shift & 0xFFU;
            ByteRows indexes;
            std::memcpy(&indexes, byte_table.indexes[byte].data(), sizeof indexes);
            indexes += base;
            std::memcpy(next, &indexes, sizeof indexes);
            next += byte_table.counts[byte];
        }
    }
    return static_cast<std::size_t>(next - rows);
}

std::uint64_t QueryIteration::get_enabled_bits(const MatchedChunk& chunk, std::size_t first_row,
                                               std::size_t index) const noexcept {
    const QueryConditions& conditions = state_.query->conditions;
    return conditions.get_enabled_bits(*chunk.archetype, conditions.terms[index - 1].key,
                                       get_word_index(*state_.store, chunk, first_row),
                                       state_.backup_count);
}

// Returns the rows from `first_row` in which the enable bit of an optional term differs from that
// in `reference_row`. A reference past the last row stands for one in which all are enabled.
std::uint64_t QueryIteration::get_optional_edges(const MatchedChunk& chunk, std::size_t first_row,
                                                 std::size_t reference_row) const noexcept {
    const std::vector<TermCondition>& terms = state_.query->conditions.terms;
    std::uint64_t edges = 0;
    for (std::size_t index = 1; state_.query->has_masked_optional && index <= terms.size();
         ++index) {
        if (terms[index - 1].is_optional && !terms[index - 1].is_parent) {
            const std::size_t offset = reference_row % rows_per_word;
            const bool is_enabled =
                reference_row >= chunk.row_count ||
                (get_enabled_bits(chunk, reference_row - offset, index) >> offset & 1U) != 0;
            const std::uint64_t bits = get_enabled_bits(chunk, first_row, index);
            edges |= is_enabled ? ~bits : bits;
        }
    }
    return edges;
}

RowRun QueryIteration::find_run(const MatchedChunk& chunk, std::size_t first_row) const noexcept {
    // Returns the first row from `row` whose bit is set in `get_bits`, or else the row count.
    const auto find_row = [&](std::size_t row, auto get_bits) -> std::size_t {
        for (; row < chunk.row_count; row += rows_per_word - row % rows_per_word) {
            if (const std::uint64_t bits =
                    get_bits(row - row % rows_per_word) >> row % rows_per_word) {
                return row + static_cast<std::size_t>(std::countr_zero(bits));
            }
        }
        return chunk.row_count;
    };
    const std::size_t first =
        find_row(first_row, [&](std::size_t row) { return get_matching_bits(chunk, row); });
    const std::size_t end = find_row(first, [&](std::size_t row) {
        return ~get_matching_bits(chunk, row) | get_optional_edges(chunk, row, first);
    });
    return {first, end - first};
}

void QueryIteration::start_hierarchy(std::size_t thread_count) {
    QueryStore& store = *state_.store;
    const QueryConditions& conditions = state_.query->conditions;
    RowSelection& selection = get_selection();
    selection.hierarchy_walk.emplace(store.relations, get_type_key<ChildOf>());
    // Threads take whole groups, so trees that are too large to share a group get their own.
    CachedQuery& query = *state_.query;
    if (thread_count == 1 || query.single_tree_order == nullptr) {
        selection.hierarchy_order = store.get_view(query.hierarchy_order, conditions);
    }
    if (thread_count != 1 && (selection.hierarchy_order == nullptr ||
                              selection.hierarchy_order->pages.has_dominant_group(thread_count))) {
        selection.hierarchy_order = store.get_view(query.single_tree_order, conditions, 0U);
    }
    if (!state_.has_changed_filter && conditions.link_filters.empty()) {
        while (state_.has_writes && next_chunk() != nullptr) {
        }
        return;
    }

    // The order does not apply these filters, so its rows are intersected with those of the chunks.
    std::vector<bool> is_selected(store.entity_index.get_slot_count() + std::size_t{1});
    while (const MatchedChunk* chunk = next_chunk()) {
        for_each_matching_row(*chunk, [&](std::size_t row) {
            is_selected[chunk->get_column<EntityArgument>()[row].index()] = true;
        });
    }
    std::vector<Entity> entities;
    const OrderPages& pages = selection.hierarchy_order->pages;
    for (std::size_t page_index = 0; page_index < pages.get_page_count(); ++page_index) {
        const AddressBlock rows = pages.get_block(page_index);
        std::copy_if(rows.entities, rows.entities + rows.row_count, std::back_inserter(entities),
                     [&](Entity entity) { return is_selected[entity.index()]; });
    }
    start_list(std::move(entities));
}

void QueryIteration::start_list(std::vector<Entity> entities) {
    RowSelection& selection = get_selection();
    selection.addresses.resize((rows_per_address_block + address_prefetch_distance) *
                               count_addresses(state_.query->conditions));
    selection.hierarchy_order.reset();
    selection.entities = std::move(entities);
    selection.next_index = 0;
}

AddressBlock QueryIteration::next_block() noexcept {
    RowSelection& selection = *state_.selection;
    if (selection.hierarchy_order != nullptr) {
        const OrderPages& pages = selection.hierarchy_order->pages;
        return selection.next_index != pages.get_page_count()
                   ? pages.get_block(selection.next_index++)
                   : AddressBlock{};
    }
    const Store& store = *state_.store;
    const AddressBlock rows{
        selection.addresses.data(), selection.entities.data() + selection.next_index,
        std::min(rows_per_address_block, selection.entities.size() - selection.next_index)};
    const std::size_t address_count = count_addresses(state_.query->conditions);
    for (std::size_t i = 0; i < rows.row_count; ++i) {
        const Entity entity = rows.entities[i];
        const Entity parent =
            selection.hierarchy_walk
                ? store.entity_index.find_entity(ForestReader{store}.get_parent(entity.index()))
                : Entity{};
        write_addresses(store, state_.query->conditions, store.entity_index.find_location(entity),
                        store.entity_index.find_location(parent), state_.backup_count,
                        selection.addresses.data() + i * address_count);
    }
    selection.next_index += rows.row_count;
    return rows;
}

std::size_t QueryIteration::get_part_count() const noexcept {
    const RowSelection& selection = *state_.selection;
    return selection.hierarchy_order != nullptr ? selection.hierarchy_order->pages.get_page_count()
                                                : 1;
}

// A part is the groups of trees that start in one page.
void QueryIteration::visit_parts(std::size_t begin, std::size_t end, const void* context,
                                 void (*visit)(const void* context, const AddressBlock& rows)) {
    if (begin == end) {
        return;
    }
    if (state_.selection->hierarchy_order == nullptr) {
        for (AddressBlock rows = next_block(); rows.row_count != 0; rows = next_block()) {
            visit(context, rows);
        }
        return;
    }
    const OrderPages& pages = state_.selection->hierarchy_order->pages;
    const OrderPages::Cursor last = pages.find_group_boundary(end);
    for (auto [page_index, offset] = pages.find_group_boundary(begin);
         page_index <= last.page_index; ++page_index, offset = 0) {
        const AddressBlock rows = pages.get_block(page_index);
        visit(context, {rows.addresses + offset * pages.address_count, rows.entities + offset,
                        (page_index == last.page_index ? last.offset : rows.row_count) - offset});
    }
}

} // namespace cairn::detail
