// The archetypes, chunks and rows that a query matches, as its loops read them.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:matches;

import :archetype_data;
import :chunk_layout;
import :entity;

export namespace cairn::detail {

class QueryIteration;

/// Returns the index of the lowest set bit of `bits`, and clears that bit.
[[gnu::always_inline]] inline std::size_t pop_lowest_bit(std::uint64_t& bits) noexcept {
    const auto index = static_cast<unsigned>(__builtin_ctzll(bits));
    bits &= bits - 1;
    return index;
}

/// The matches among the 64 archetypes from the creation index 64 * `word_index`. A loop intersects
/// `bits` with those of the archetypes that have rows, and so never reads an empty one.
struct MatchWord {
    /// Returns the index in `QueryMatches::archetypes` of the archetype at `bit`.
    [[nodiscard]] inline std::size_t get_match_index(std::size_t bit) const noexcept {
        return std::size_t{first_match} + ranks[bit];
    }

    std::uint64_t bits = 0;
    std::uint32_t word_index = 0;
    std::uint32_t first_match = 0;
    std::array<std::uint8_t, 64> ranks = {};
};

/// The archetypes that a query matches, in the order of their creation.
struct QueryMatches {
    std::vector<ArchetypeData*> archetypes;
    std::vector<ColumnHandle> columns; ///< `MatchedChunk::columns` of each archetype, concatenated.
    std::vector<MatchWord> words;      ///< Those with a match.
};

/// A chunk in which a query matches rows, and the columns of its terms. It has no default values,
/// because a loop declares an array of them.
struct MatchedChunk {
    /// Returns the column of the argument `Arg`, or null for an optional term that is absent.
    template <class Arg>
    [[nodiscard, gnu::always_inline]] inline Arg::Element* get_column() const noexcept {
        const ColumnHandle column = Arg::index != 0 ? columns[Arg::index] : ColumnHandle::entities;
        if (Arg::is_optional && column == ColumnHandle::absent) {
            return nullptr;
        }
        return reinterpret_cast<Arg::Element*>(data + static_cast<std::uint32_t>(column));
    }

    std::byte* data;
    const ColumnHandle* columns; ///< The entity column, and then one for each term.
    const ArchetypeData* archetype;
    /// Null if every row matches, with all its optional components enabled. Otherwise the chunk is
    /// mixed, and this has its bits.
    const QueryIteration* bit_source;
    std::ptrdiff_t prefetch_offset; ///< Bytes from this chunk to one that is visited soon.
    std::uint32_t row_count;
    std::uint32_t chunk_id;
};

/// Returns the last chunk of the non-empty `archetype`. This reads one cache line of it.
[[gnu::always_inline]] inline MatchedChunk get_last_chunk(const ArchetypeData& archetype,
                                                          const ColumnHandle* columns) noexcept {
    return {archetype.tail.data,      columns,          &archetype, nullptr, 0,
            archetype.tail_row_count, archetype.tail.id};
}

[[gnu::always_inline]] inline MatchedChunk get_matched_chunk(const ArchetypeData& archetype,
                                                             std::size_t index,
                                                             const ColumnHandle* columns) noexcept {
    if (index + 1 == archetype.used_chunk_count) {
        return get_last_chunk(archetype, columns);
    }
    const auto [data, id] = archetype.chunks[index];
    return {data, columns, &archetype, nullptr, 0, archetype.layout.capacity, id};
}

/// The addresses of this many rows after the last of an `AddressBlock` can be read, for
/// prefetching.
inline constexpr std::size_t address_prefetch_distance = 16;

/// Rows in an order of their own: sorted, or parents first.
struct AddressBlock {
    void* const* addresses = nullptr; ///< For each row, those of the query's arguments.
    const Entity* entities = nullptr;
    std::size_t row_count = 0;
};

} // namespace cairn::detail
