// The loop of a pure system over one chunk. It is instantiated in the user's translation unit.
//
// It is separate from a query's loop for two reasons. Fused systems share columns, so each one
// prefetches a part of the next chunk, not its own columns. And the compiler is told that rows are
// independent, which needs other pragmas and another block size.
module;

#include <cstddef>
#include <cstdint>
#include <type_traits>

export module cairn.systems:kernel;

import cairn;

export namespace cairn::detail {

/// The rows between prefetches. Clang vectorizes a loop of 32, but unrolls a shorter one first.
#ifdef __clang__
inline constexpr std::size_t kernel_block_rows = 32;
#else
inline constexpr std::size_t kernel_block_rows = 16;
#endif

/// Prefetches some columns of a chunk, a few cache lines for each block of rows. The constant rate
/// overlaps memory access with computation, and never fills the processor's cache miss queue.
struct ChunkPrefetcher {
    [[gnu::always_inline]] inline void prefetch_next() noexcept {
        std::uintptr_t line = next_line;
#pragma GCC unroll 1
        for (std::size_t count = lines_per_block; count != 0; --count, line += cache_line_size) {
            if (line >= column_end) [[unlikely]] {
                if (next_column == columns_end) {
                    lines_per_block = 0;
                    return;
                }
                line = chunk_address + (*next_column)->offset;
                column_end = line + row_count * (*next_column)->size;
                ++next_column;
            }
            __builtin_prefetch(reinterpret_cast<const void*>(line)); // NOLINT(*-int-to-ptr)
        }
        next_line = line;
    }

    std::uintptr_t next_line = 0;
    std::uintptr_t column_end = 0; ///< The end address of the column that contains `next_line`.
    std::size_t lines_per_block = 0;
    const ChunkColumn* const* next_column = nullptr;
    const ChunkColumn* const* columns_end = nullptr;
    std::uintptr_t chunk_address = 0;
    std::size_t row_count = 0;
};

/// The loop over the complete blocks of a chunk.
template <class... As>
struct PureLoop {
    static_assert(((occurrence_count<As, As...> == 1) && ...),
                  "a pure system takes a component twice; name each type once");

    template <class F>
    [[gnu::always_inline]] static inline void run(F& function, std::size_t row_count,
                                                  ChunkPrefetcher& prefetcher,
                                                  typename As::Element*... columns) {
        for (; row_count >= kernel_block_rows; row_count -= kernel_block_rows) {
            prefetcher.prefetch_next();
#ifndef __clang__
#pragma GCC ivdep
#endif
            for (std::size_t row = 0; row < kernel_block_rows; ++row) {
#ifdef __clang__
                // Clang does not otherwise inline a long function that has two call sites.
                [[clang::always_inline]]
#endif
                function(As::get_value(columns, row)...);
            }
            ((columns = As::advance_column(columns, kernel_block_rows)), ...);
        }
    }
};

/// Only a trivially copyable type is known to have no aliases: a string may point into itself.
template <class A>
using RestrictedColumn = std::conditional_t<std::is_trivially_copyable_v<typename A::Element>,
                                            typename A::Element* __restrict, typename A::Element*>;

// Clang uses `__restrict` only on a function that is not inlined early, so each loop is a function.
template <class... As, class F>
[[gnu::noinline]] void run_baseline_loop(F& function, std::size_t row_count,
                                         ChunkPrefetcher& prefetcher,
                                         RestrictedColumn<As>... columns) {
    PureLoop<As...>::run(function, row_count, prefetcher, columns...);
}

/// Runs the rows after the last complete block. They are too few to pay for a call, or for the
/// prologue of a vectorized loop.
template <class... As, class F>
[[gnu::always_inline]] inline void run_last_rows(F& function, std::size_t row_count,
                                                 RestrictedColumn<As>... columns) {
    for (std::size_t row = row_count - row_count % kernel_block_rows; row < row_count; ++row) {
        // This prevents vectorizing and unrolling the loop. A pragma would also make one row
        // scalar.
        asm("" : "+r"(row));
        function(As::get_value(columns, row)...);
    }
}

/// Whether `run_pure_loop` may use AVX2 for `function`.
template <class F, class... As>
bool can_run_pure_avx2(F& function, TypePack<As...> /*arguments*/) {
    return can_run_avx2<RowLoop<As...>, typename As::Element...>(function);
}

/// Calls the pure `function` with the arguments `As` for each row of `chunk`, which is not mixed.
template <class F, class... As>
[[gnu::always_inline]] inline void run_pure_loop(F& function, const MatchedChunk& chunk,
                                                 ChunkPrefetcher& prefetcher, bool uses_avx2,
                                                 TypePack<As...> /*arguments*/) {
    const std::size_t row_count = chunk.row_count;
    if (row_count >= kernel_block_rows) {
        if (uses_avx2) [[likely]] {
            if constexpr (has_avx2_dispatch) {
                run_avx2<PureLoop<As...>, F&, std::size_t, ChunkPrefetcher&,
                         RestrictedColumn<As>...>(function, row_count, prefetcher,
                                                  chunk.get_column<As>()...);
            }
        } else {
            run_baseline_loop<As...>(function, row_count, prefetcher, chunk.get_column<As>()...);
        }
    }
    run_last_rows<As...>(function, row_count, chunk.get_column<As>()...);
}

/// Runs the pure system `instance` on the rows of `count` chunks.
using Kernel = void (*)(const void* instance, const MatchedChunk* chunks, std::size_t count,
                        ChunkPrefetcher& prefetcher);

/// Runs the pure system `instance`, which has a `Parent` term, on `rows` in order.
using HierarchyKernel = void (*)(const void* instance, const AddressBlock& rows);

} // namespace cairn::detail
