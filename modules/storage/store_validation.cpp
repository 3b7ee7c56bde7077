// Checks the invariants of a store.
module;

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn;

import :store;

namespace cairn::detail {
namespace {

// Checks that only rows with the component of `mask` have a set bit.
void validate_enable_mask(const Store& store, const EnableMask& mask) {
    std::size_t disabled_count = 0;
    for (const ArchetypeData* archetype : store.archetypes.get_all()) {
        const bool has_component = archetype->layout.find_column(mask.key) != nullptr;
        check_invariant(has_component == (find_enable_mask(*archetype, mask.key) == &mask),
                        "an archetype lists the enable masks of its components");
        for_each_chunk(
            *archetype, has_component ? 0 : archetype->row_count, [&](const ChunkView& rows) {
                for (std::size_t offset = 0; offset < rows.row_count; offset += rows_per_word) {
                    disabled_count += static_cast<std::size_t>(
                        std::popcount(mask.get_disabled_bits(rows, offset)));
                }
            });
    }
    check_invariant(disabled_count == mask.count_disabled(),
                    "only present components are disabled");
}

} // namespace

void Store::validate() const {
    std::size_t row_count = 0;
    for (const ArchetypeData* archetype : archetypes.get_all()) {
        const ChunkLayout& layout = archetype->layout;
        const std::size_t used_count = archetype->used_chunk_count;
        check_invariant(archetypes.get_all()[archetype->creation_index] == archetype,
                        "each archetype is at its creation index");
        check_invariant(used_count == archetype->count_chunks(archetype->row_count) &&
                            used_count <= archetype->chunks.size() &&
                            archetype->row_count + layout.capacity ==
                                used_count * layout.capacity + archetype->tail_row_count,
                        "all chunks but the last are full");
        check_invariant(layout.has_full_size() || archetype->chunks.size() <= 1,
                        "only an archetype's single chunk is small");
        const std::uint64_t occupied_bits =
            archetypes.get_occupied_bits(archetype->creation_index / 64);
        check_invariant(get_row_bit(&occupied_bits, archetype->creation_index % 64) ==
                            (used_count != 0),
                        "exactly the archetypes with rows are marked as occupied");
        check_invariant(used_count == 0 ||
                            archetype->tail.data == archetype->chunks[used_count - 1].data,
                        "the tail is the last used chunk");
        for (std::size_t index = 0; const auto [data, id] : archetype->chunks) {
            const ChunkInfo& info = *chunk_pool.get_info(id);
            check_invariant(info.archetype == archetype && info.chunk_index == index++ &&
                                info.data == data && info.entries == layout.entries.data(),
                            "each chunk refers to its archetype");
            check_invariant(chunk_pool.column_index.matches_layout(id, layout, data),
                            "the column index matches each chunk");
            check_invariant(reinterpret_cast<std::uintptr_t>(data) % layout.alignment == 0,
                            "chunks are aligned");
        }
        for_each_chunk(*archetype, 0, [&](const ChunkView& rows) {
            for (PackedRow row = get_first_location(rows); const Entity id : rows.get_entities()) {
                check_invariant(entity_index.find_location(id) == row++,
                                "each row's entity is alive and located at that row");
            }
        });
        row_count += archetype->row_count;
    }
    check_invariant(row_count == entity_count, "the entity count equals the row count");
    entity_index.validate(entity_count);
    for (const auto& [key, mask] : chunk_pool.get_enable_masks().get_entries()) {
        validate_enable_mask(*this, *mask);
    }
}

} // namespace cairn::detail
