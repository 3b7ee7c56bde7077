// The ways in which a loop reaches the arguments of one row, and the loops over selected rows.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

export module cairn:row_access;

import :aligned_buffer;
import :enable_mask;
import :entity;
import :kind;
import :matches;
import :parent;
import :query_iteration;
import :terms;

export namespace cairn::detail {

// A fold, because GCC deletes a loop that only prefetches.
template <std::size_t... Lines>
[[gnu::always_inline]] inline void
prefetch_lines(const char* first, std::index_sequence<Lines...> /*lines*/) noexcept {
    (__builtin_prefetch(first + Lines * cache_line_size), ...);
}

/// Prefetches `Count` values at `offset` bytes from `values`. Large values may be mostly unread,
/// and are skipped.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline void prefetch_values(const T* values,
                                                   std::ptrdiff_t offset) noexcept {
    if constexpr (!std::is_empty_v<T> && sizeof(T) <= 2 * cache_line_size) {
        constexpr auto line_count = (Count * sizeof(T) + cache_line_size - 1) / cache_line_size;
        const auto* first = reinterpret_cast<const char*>( // NOLINT(performance-no-int-to-ptr)
            reinterpret_cast<std::uintptr_t>(values) + static_cast<std::uintptr_t>(offset));
        prefetch_lines(first, std::make_index_sequence<line_count>{});
    }
}

/// The columns of `Args` in one chunk, and the enable bits of the optional ones for `WordCount`
/// words of rows. As a local variable, it stays in registers.
template <std::size_t WordCount, class... Args>
class ChunkColumns {
public:
    ChunkColumns() noexcept = default;
    [[gnu::always_inline]] inline explicit ChunkColumns(const MatchedChunk& chunk) noexcept {
        columns_[0] = chunk.data;
        ((columns_[Args::index] = chunk.get_column<Args>()), ...);
    }

    /// Reads the enable bits from `first_row` of a mixed `chunk`, a multiple of 64 * `WordCount`.
    [[gnu::always_inline]] inline void
    load_enabled_bits([[maybe_unused]] const MatchedChunk& chunk,
                      [[maybe_unused]] std::size_t first_row) noexcept {
        if constexpr (has_bits) {
            for (std::size_t word = 0, row = first_row; word < WordCount && row < chunk.row_count;
                 ++word, row += rows_per_word) {
                ((Args::is_optional
                      ? void(disabled_bits_[Args::index][word] =
                                 ~chunk.bit_source->get_enabled_bits(chunk, row, Args::index))
                      : void()),
                 ...);
            }
        }
    }

    /// Returns the column of `Arg`, or null if it is optional, and absent or disabled in `row`.
    template <class Arg>
    [[nodiscard, gnu::always_inline]] inline Arg::Element*
    get_column([[maybe_unused]] std::size_t row) const noexcept {
        if constexpr (has_bits && Arg::is_optional) {
            if (get_row_bit(disabled_bits_[Arg::index], row % (WordCount * rows_per_word))) {
                return nullptr;
            }
        }
        return static_cast<Arg::Element*>(const_cast<void*>(columns_[Arg::index]));
    }

    /// Prefetches `Count` values of each required column, at `offset` bytes from those of `row`.
    template <std::size_t Count>
    [[gnu::always_inline]] inline void
    prefetch_rows([[maybe_unused]] std::size_t row,
                  [[maybe_unused]] std::ptrdiff_t offset) const noexcept {
        ((Args::is_optional ? void() : prefetch_values<Count>(get_column<Args>(0) + row, offset)),
         ...);
    }

private:
    static constexpr bool has_bits = WordCount != 0 && (Args::is_optional || ...);
    static constexpr std::size_t column_count = [] {
        std::size_t count = 1;
        ((count = std::max(count, Args::index + 1)), ...);
        return count;
    }();

    const void* columns_[column_count] = {};
    std::uint64_t disabled_bits_[has_bits ? column_count : 1][has_bits ? WordCount : 1] = {};
};

/// Returns the columns of a `chunk` that is not mixed.
template <class... Args>
[[gnu::always_inline]] inline ChunkColumns<0, Args...>
make_chunk_columns(const MatchedChunk& chunk, TypePack<Args...> /*arguments*/) noexcept {
    return ChunkColumns<0, Args...>{chunk};
}

/// A row of a chunk.
template <class Columns>
struct ChunkRow {
    template <class Arg>
    [[nodiscard, gnu::always_inline]] inline decltype(auto) get_argument() const noexcept {
        return Arg::get_value(columns.template get_column<Arg>(row), row);
    }

    const Columns& columns;
    std::size_t row;
};

/// A row of an `AddressBlock`.
struct AddressRow {
    template <class Arg>
    [[nodiscard, gnu::always_inline]] inline decltype(auto) get_argument() const noexcept {
        if constexpr (Arg::index == 0) {
            return Arg::get_value(entity, 0);
        } else {
            return Arg::get_value(static_cast<Arg::Element*>(addresses[Arg::address_index]), 0);
        }
    }

    void* const* addresses;
    const Entity* entity;
};

/// Calls `function` with `Args` for `row`.
template <class F, class Row, class... Args>
[[gnu::always_inline]] inline decltype(auto)
invoke_for_row(F& function, [[maybe_unused]] const Row& row, TypePack<Args...> /*arguments*/) {
    return function(row.template get_argument<Args>()...);
}

/// Calls `visit(row)` for each matching row of a mixed `chunk`, with a `ChunkRow` that has `Args`.
template <class... Args, class Visit>
[[gnu::always_inline]] inline void
for_each_mixed_row(const MatchedChunk& chunk, TypePack<Args...> /*arguments*/, const Visit& visit) {
    using Columns = ChunkColumns<rows_per_mixed_block / rows_per_word, Args...>;
    Columns columns{chunk};
    const std::ptrdiff_t prefetch_offset = chunk.prefetch_offset;
    MixedRows rows;
    for (std::size_t first_row = 0; first_row < chunk.row_count;
         first_row += rows_per_mixed_block) {
        columns.load_enabled_bits(chunk, first_row);
        const std::size_t count = chunk.bit_source->list_matching_rows(chunk, first_row, rows);
        std::size_t first = 0;
        for (; first + 4 <= count; first += 4) {
            columns.template prefetch_rows<4>(rows[first], prefetch_offset);
#pragma GCC unroll 4
            for (std::size_t i = 0; i < 4; ++i) {
                visit(ChunkRow<Columns>{columns, rows[first + i]});
            }
        }
#pragma GCC unroll 1
        for (; first < count; ++first) {
            visit(ChunkRow<Columns>{columns, rows[first]});
        }
    }
}

/// Calls `visit(index)` for each matching row of `chunk`.
template <class Visit>
inline void for_each_matching_row(const MatchedChunk& chunk, const Visit& visit) {
    if (chunk.bit_source != nullptr) {
        detail::for_each_mixed_row(chunk, TypePack<>{}, [&](const auto& row) { visit(row.row); });
        return;
    }
    for (std::size_t row = 0; row < chunk.row_count; ++row) {
        visit(row);
    }
}

/// Prefetches the values that are too large to share a cache line with an earlier row.
template <class... Args>
[[gnu::always_inline]] inline void prefetch_addresses([[maybe_unused]] void* const* addresses,
                                                      TypePack<Args...> /*arguments*/) noexcept {
    ((sizeof(typename Args::Element) >= cache_line_size / 2 && !IsParentTerm<typename Args::Name>
          ? prefetch_values<1>(static_cast<Args::Element*>(addresses[Args::address_index]), 0)
          : void()),
     ...);
}

/// Calls `visit(row)` with an `AddressRow` for each of `rows`, whose query has `Arguments`.
template <class Arguments, class Visit>
[[gnu::always_inline]] inline void for_each_address_row(const AddressBlock& rows,
                                                        const Visit& visit) {
    const AddressBlock local = rows;
    for (std::size_t i = 0; i < local.row_count; ++i) {
        void* const* const addresses = local.addresses + i * count_types(Arguments{});
        detail::prefetch_addresses(addresses + address_prefetch_distance * count_types(Arguments{}),
                                   Arguments{});
        visit(AddressRow{addresses, local.entities + i});
    }
}

/// As `for_each_address_row`, for each remaining block of `iteration`.
template <class Arguments, class Visit>
[[gnu::always_inline]] inline void for_each_block_row(QueryIteration& iteration,
                                                      const Visit& visit) {
    for (AddressBlock rows = iteration.next_block(); rows.row_count != 0;
         rows = iteration.next_block()) {
        detail::for_each_address_row<Arguments>(rows, visit);
    }
}

} // namespace cairn::detail
