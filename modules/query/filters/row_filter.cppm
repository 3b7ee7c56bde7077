// `where` and `order_by`: the parts of a query that read rows.
module;

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn:row_filter;

import :entity;
import :kind;
import :matches;
import :query_iteration;
import :radix_sort;
import :row_access;
import :row_loops;
import :terms;

export namespace cairn::detail {

/// The predicate of a query without `where`, and the sort key of one without `order_by`.
struct NoFunction {
    using ReadArguments = TypePack<>;

    template <class Row>
    inline bool operator()(const Row& /*row*/) const noexcept {
        return true;
    }
};

/// A function of a row, with the arguments that it takes.
template <class F, class Arguments>
struct RowFunction {
    using ReadArguments = Arguments;

    template <class Row>
    inline decltype(auto) operator()(const Row& row) const {
        return invoke_for_row(function, row, Arguments{});
    }

    mutable F function;
};

template <class First, class Second>
struct AndPredicate {
    using ReadArguments =
        decltype(typename First::ReadArguments{} | typename Second::ReadArguments{});

    template <class Row>
    inline bool operator()(const Row& row) const {
        return static_cast<bool>(first(row)) && static_cast<bool>(second(row));
    }

    [[no_unique_address]] First first;
    Second second;
};

/// Calls `visit(row)` for each matching row of `chunk`, with a `ChunkRow` that has `Args`.
template <class... Args, class Visit>
[[gnu::always_inline]] inline void
for_each_chunk_row(const MatchedChunk& chunk, TypePack<Args...> arguments, const Visit& visit) {
    if (chunk.bit_source != nullptr) [[unlikely]] {
        return detail::for_each_mixed_row(chunk, arguments, visit);
    }
    using Columns = ChunkColumns<0, Args...>;
    const Columns columns{chunk};
    const std::size_t row_count = chunk.row_count;
    const std::ptrdiff_t prefetch_offset = chunk.prefetch_offset;
    std::size_t first = 0;
    for (; first + rows_per_prefetch <= row_count; first += rows_per_prefetch) {
        columns.template prefetch_rows<rows_per_prefetch>(first, prefetch_offset);
#pragma GCC unroll 4
        for (std::size_t row = 0; row < rows_per_prefetch; ++row) {
            visit(ChunkRow<Columns>{columns, first + row});
        }
    }
#pragma GCC unroll 1
    for (; first < row_count; ++first) {
        visit(ChunkRow<Columns>{columns, first});
    }
}

/// Calls `action(row)`, which reads `Arguments`, for each row of a `Query` that satisfies
/// `predicate`: by chunk, or with parents first if it has a `Parent` term.
template <class Query, class Arguments, class Predicate, class Action>
inline void for_each_filtered(QueryIteration& iteration, const Predicate& predicate,
                              const Action& action) {
    const auto test_row = [&] [[gnu::always_inline]] (const auto& row) {
        if (predicate(row)) {
            action(row);
        }
    };
    if constexpr (Query::has_parent_term) {
        iteration.start_hierarchy();
        detail::for_each_block_row<typename Query::Arguments>(iteration, test_row);
    } else {
        while (const MatchedChunk* chunk = iteration.next_chunk()) {
            detail::for_each_chunk_row(
                *chunk, decltype(typename Predicate::ReadArguments{} | Arguments{}){}, test_row);
        }
    }
}

/// Whether no row of `query` satisfies `predicate`. It is not called again after one does.
template <class Query, class Predicate>
bool is_selection_empty(const Query& query, const Predicate& predicate) {
    QueryIteration iteration{query, false};
    bool is_found = false;
    const auto test_row = [&](const auto& row) { is_found = is_found || predicate(row); };
    if constexpr (Query::has_parent_term) {
        iteration.start_hierarchy();
        for (AddressBlock rows; !is_found && (rows = iteration.next_block()).row_count != 0;) {
            detail::for_each_address_row<typename Query::Arguments>(rows, test_row);
        }
    } else {
        for (const MatchedChunk* chunk = nullptr;
             !is_found && (chunk = iteration.next_chunk()) != nullptr;) {
            detail::for_each_chunk_row(*chunk, typename Predicate::ReadArguments{}, test_row);
        }
    }
    return !is_found;
}

/// An entity with a key that is not `RadixSortable`. Rows do not move during an iteration, so a key
/// that is returned by reference is not copied.
template <class Result, class Key = std::remove_cvref_t<Result>>
struct ComparisonSortItem {
    std::conditional_t<std::is_lvalue_reference_v<Result> && !std::is_scalar_v<Key>,
                       std::reference_wrapper<const Key>, Key>
        key;
    Entity entity;

    /// Orders NaN last, because sorting needs a strict weak order.
    inline bool operator<(const ComparisonSortItem& other) const {
        const Key& left = key;
        const Key& right = other.key;
        if constexpr (std::is_floating_point_v<Key>) {
            return left < right || (__builtin_isnan(right) && !__builtin_isnan(left));
        } else {
            return left < right;
        }
    }
};

template <class Result>
std::vector<Entity> sort_entities(std::vector<ComparisonSortItem<Result>> items) {
    std::stable_sort(items.data(), items.data() + items.size());
    std::vector<Entity> entities(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
        entities[i] = items[i].entity;
    }
    return entities;
}

/// Returns the entities of `iteration` that satisfy `predicate`, stably sorted by `order`.
template <class Query, class Predicate, class Order>
std::vector<Entity> select_entities(QueryIteration& iteration, const Predicate& predicate,
                                    const Order& order) {
    if constexpr (std::is_same_v<Order, NoFunction>) {
        std::vector<Entity> entities;
        for_each_filtered<Query, TypePack<EntityArgument>>(
            iteration, predicate, [&](const auto& row) {
                entities.push_back(row.template get_argument<EntityArgument>());
            });
        return entities;
    } else {
        using Result = decltype(order(AddressRow{}));
        constexpr bool is_number = RadixSortable<std::remove_cvref_t<Result>>;
        std::vector<std::conditional_t<is_number, RadixSortItem, ComparisonSortItem<Result>>> items;
        for_each_filtered<Query, typename Order::ReadArguments>(
            iteration, predicate, [&](const auto& row) {
                const Entity entity = row.template get_argument<EntityArgument>();
                if constexpr (is_number) {
                    items.push_back({to_sort_key(order(row)), entity});
                } else {
                    items.push_back({order(row), entity});
                }
            });
        return detail::sort_entities(std::move(items));
    }
}

} // namespace cairn::detail
