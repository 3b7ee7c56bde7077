// The iterators of a range-for over a query. Each owns its iteration, so it is move-only, and any
// exit from the loop ends the iteration.
module;

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>

export module cairn:iterators;

import :enable_mask;
import :entity;
import :matches;
import :query_base;
import :query_iteration;
import :row_access;
import :terms;

export namespace cairn::detail {

template <class... Args>
using RowTuple = std::tuple<Entity, ByRow::Value<Args>...>;

/// Iterates the rows of a query in order.
template <class... Args>
class RowIterator {
public:
    using value_type = RowTuple<Args...>;
    using difference_type = std::ptrdiff_t;

    [[gnu::always_inline]] inline explicit RowIterator(const QueryBase& query)
        : iteration_{QueryIteration::acquire(query)} {
        load_next_rows();
    }

    [[gnu::always_inline]] inline value_type operator*() const noexcept {
        const ChunkRow<Columns> row{columns_, row_};
        return {row.template get_argument<EntityArgument>(), row.template get_argument<Args>()...};
    }

    [[gnu::always_inline]] inline RowIterator& operator++() noexcept {
        columns_.template prefetch_rows<1>(row_, offset_);
        if (++row_ == row_end_) [[unlikely]] {
            load_next_rows();
        }
        return *this;
    }
    inline void operator++(int) noexcept { ++*this; }

    inline bool operator==(std::default_sentinel_t) const noexcept { return row_ == row_end_; }

private:
    using Columns = ChunkColumns<1, Args...>;

    /// Advances to the next chunk, or in a mixed one to the next set bit.
    [[gnu::always_inline]] inline void load_next_rows() noexcept {
        while (remaining_bits_ == 0) {
            if (mixed_chunk_ != nullptr && first_row_ + rows_per_word < mixed_chunk_->row_count) {
                first_row_ += rows_per_word;
            } else if (const MatchedChunk* chunk = iteration_->next_chunk(); chunk == nullptr) {
                iteration_->finish();
                row_ = row_end_ = 0;
                return;
            } else {
                columns_ = Columns{*chunk};
                offset_ = chunk->prefetch_offset;
                mixed_chunk_ = chunk->bit_source != nullptr ? chunk : nullptr;
                row_ = first_row_ = 0;
                row_end_ = chunk->row_count;
                if (mixed_chunk_ == nullptr) {
                    return;
                }
            }
            columns_.load_enabled_bits(*mixed_chunk_, first_row_);
            remaining_bits_ = iteration_->get_matching_bits(*mixed_chunk_, first_row_);
        }
        row_ = first_row_ + pop_lowest_bit(remaining_bits_);
        row_end_ = row_ + 1;
    }

    struct IterationDeleter {
        [[gnu::always_inline]] inline void operator()(QueryIteration* iteration) const noexcept {
            QueryIteration::release(iteration);
        }
    };

    // Its address escapes to calls. As a direct member, it would keep the others out of registers.
    std::unique_ptr<QueryIteration, IterationDeleter> iteration_;
    std::size_t row_ = 0;
    std::size_t row_end_ = 0;
    Columns columns_;
    std::ptrdiff_t offset_ = 0; // `MatchedChunk::prefetch_offset`.
    const MatchedChunk* mixed_chunk_ = nullptr;
    std::size_t first_row_ = 0;        // Of the current word of a mixed chunk.
    std::uint64_t remaining_bits_ = 0; // Of that word.
};

/// Iterates the blocks of an iteration whose rows have an order of their own, and yields the rows
/// that satisfy a predicate.
template <class Predicate, class... Args>
class AddressIterator {
public:
    using value_type = RowTuple<Args...>;
    using difference_type = std::ptrdiff_t;

    inline AddressIterator(QueryIteration iteration, Predicate predicate)
        : iteration_{std::move(iteration)}, predicate_{std::move(predicate)} {
        skip_rejected_rows();
    }

    inline value_type operator*() const noexcept {
        return {rows_.entities[index_], get_row().template get_argument<Args>()...};
    }

    inline AddressIterator& operator++() {
        ++index_;
        skip_rejected_rows();
        return *this;
    }
    inline void operator++(int) { ++*this; }

    inline bool operator==(std::default_sentinel_t) const noexcept { return rows_.row_count == 0; }

private:
    [[nodiscard]] inline AddressRow get_row() const noexcept {
        return {rows_.addresses + index_ * sizeof...(Args), rows_.entities + index_};
    }

    inline void skip_rejected_rows() {
        for (;; ++index_) {
            if (index_ == rows_.row_count) {
                rows_ = iteration_.next_block();
                index_ = 0;
            }
            if (rows_.row_count == 0) {
                return iteration_.finish();
            }
            if (predicate_(get_row())) {
                return;
            }
        }
    }

    QueryIteration iteration_;
    [[no_unique_address]] Predicate predicate_;
    AddressBlock rows_;
    std::size_t index_ = 0;
};

} // namespace cairn::detail
