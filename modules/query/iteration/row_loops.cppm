// The loops over chunks and rows. They are compiled, with the user's function, in the user's file.
//
// A column ends every few kilobytes, and there the hardware prefetcher loses its stream. So the
// loop processes a block of rows at a time, and prefetches the same rows of a later chunk.
module;

#include <cstddef>
#include <type_traits>

export module cairn:row_loops;

import :aligned_buffer;
import :cpu_dispatch;
import :enable_mask;
import :kind;
import :matches;
import :query_iteration;
import :row_access;
import :terms;

export namespace cairn::detail {

inline constexpr std::size_t rows_per_prefetch = 16;

template <class... Args, class F>
[[gnu::always_inline]] inline void run_block(F& function, typename Args::Element*... columns) {
#ifdef __clang__
    // Clang's loop vectorizer splits a struct of three floats and shuffles it back together. With
    // four unrolled rows, Clang vectorizes them in their memory order, three times as fast.
#pragma clang loop vectorize(disable)
    for (std::size_t first = 0; first < rows_per_prefetch; first += 4) {
        for (std::size_t row = 0; row < 4; ++row) {
            function(Args::get_value(columns, first + row)...);
        }
    }
#else
    // By default GCC unrolls this loop fully, and then vectorizes across blocks, which is slower.
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows_per_prefetch; ++row) {
        function(Args::get_value(columns, row)...);
    }
#endif
}

template <class... Args, class F>
[[gnu::always_inline]] inline void run_columns(F& function, std::size_t row_count,
                                               [[maybe_unused]] std::ptrdiff_t prefetch_offset,
                                               typename Args::Element*... columns) {
    for (; row_count >= rows_per_prefetch; row_count -= rows_per_prefetch) {
        ((Args::is_optional && columns == nullptr
              ? void()
              : prefetch_values<rows_per_prefetch>(columns, prefetch_offset)),
         ...);
        run_block<Args...>(function, columns...);
        ((columns = Args::advance_column(columns, rows_per_prefetch)), ...);
    }
#ifndef __clang__
#pragma GCC unroll 1 // Unrolling the remainder would only slow the user's build.
#endif
    for (std::size_t row = 0; row < row_count; ++row) {
        function(Args::get_value(columns, row)...);
    }
}

/// Calls `visit(chunk)` for each remaining chunk of `iteration`.
template <class Visit>
[[gnu::always_inline]] inline void for_each_matched_chunk(QueryIteration& iteration,
                                                          const Visit& visit) {
    MatchedChunk chunks[chunk_batch_size];
    while (const std::size_t count = iteration.next_chunks(chunks, chunk_batch_size)) {
        for (std::size_t i = 0; i < count; ++i) {
            visit(chunks[i]);
        }
    }
}

/// Calls a function with `Args` for each row of an iteration.
template <class... Args>
struct RowLoop {
    /// Calls `function` for one row.
    template <class F>
    [[gnu::always_inline]] static inline void call_once(F& function, std::size_t /*row_count*/,
                                                        typename Args::Element*... columns) {
#ifdef __clang__
        [[clang::always_inline]]
#endif
        function(Args::get_value(columns, 0)...);
    }

    template <class F>
    [[gnu::always_inline]] static inline void run(F& function, QueryIteration& iteration) {
        for_each_matched_chunk(iteration, [&] [[gnu::always_inline]] (const MatchedChunk& chunk) {
            if (chunk.bit_source == nullptr) [[likely]] {
                run_columns<Args...>(function, chunk.row_count, chunk.prefetch_offset,
                                     chunk.get_column<Args>()...);
            } else {
                for_each_mixed_row(chunk, TypePack<Args...>{},
                                   [&] [[gnu::always_inline]] (const auto& row) {
                                       invoke_for_row(function, row, TypePack<Args...>{});
                                   });
            }
        });
    }
};

/// Calls a function with `Args` as spans, for each run of an iteration. Prefetching more than the
/// start of a later chunk would stall the processor, which has no other work meanwhile.
template <class... Args>
struct ChunkLoop {
    /// Calls `function` for one chunk.
    template <class F>
    [[gnu::always_inline]] static inline void
    call_once(F& function, [[maybe_unused]] std::size_t count, typename Args::Element*... columns) {
#ifdef __clang__
        [[clang::always_inline]]
#endif
        function(Args::get_span(columns, count)...);
    }

    template <class F>
    [[gnu::always_inline]] static inline void run(F& function, QueryIteration& iteration) {
        for_each_matched_chunk(iteration, [&] [[gnu::always_inline]] (const MatchedChunk& chunk) {
            ((Args::is_optional ? void()
                                : prefetch_values<8 * cache_line_size>(
                                      reinterpret_cast<const std::byte*>(chunk.get_column<Args>()),
                                      chunk.prefetch_offset)),
             ...);
            ChunkColumns<1, Args...> columns{chunk};
            for (RowRun run{}; run.first + run.count != chunk.row_count;) {
                if (chunk.bit_source == nullptr) [[likely]] {
                    run.count = chunk.row_count;
                } else if (run = chunk.bit_source->find_run(chunk, run.first + run.count);
                           run.count == 0) {
                    break;
                } else {
                    columns.load_enabled_bits(chunk, run.first - run.first % rows_per_word);
                }
                function(Args::get_span(
                    Args::advance_column(columns.template get_column<Args>(run.first), run.first),
                    run.count)...);
            }
        });
    }
};

/// Runs `Loop`, with AVX2 if possible.
template <template <class...> class Loop, class F, class... Args>
[[gnu::always_inline]] inline void run_loop(F& function, QueryIteration& iteration,
                                            TypePack<Args...> /*arguments*/) {
    // The AVX2 loop is a call, across which captured variables could not stay in registers.
    if constexpr (has_avx2_dispatch && std::is_empty_v<F> &&
                  (std::is_trivially_copyable_v<typename Args::Element> && ...)) {
        if (can_run_avx2<Loop<Args...>, typename Args::Element...>(function)) [[likely]] {
            return run_avx2_with_alias_checks<Loop<Args...>, F&, QueryIteration&>(function,
                                                                                  iteration);
        }
    }
    Loop<Args...>::run(function, iteration);
}

} // namespace cairn::detail
