// The public query type.
module;

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn:query;

import :archetype;
import :component_type;
import :entity;
import :iterators;
import :kind;
import :query_base;
import :query_iteration;
import :row_access;
import :row_filter;
import :row_loops;
import :terms;
import :type_list;
import :value_buffer;

export namespace cairn {

/// A query without `where`, `order_by` or `Parent`. Those visit single rows, and so have no chunks
/// or archetypes.
template <class Q>
concept WholeChunks = !Q::by_row;

/// The entities that have some components. `World::query` returns one; name its type as `Query`.
///
/// It is a few pointers, and cheap to create and to copy. It follows its world through a move, and
/// throws `ErrorCode::expired` once that is destroyed or assigned to. Iterations may be nested. It
/// visits archetypes in the order of their creation, and rows in order. A function that it calls
/// takes the entity and the terms, other than tags: any of them in any order if it declares their
/// types, or else all the terms, with or without the entity first. While it iterates, structural
/// changes throw `ErrorCode::iterating`. Enable bits and links may change, and the loop still
/// visits the rows that matched when it began.
///
/// It treats a disabled component as absent, and skips the entities that have `Disabled` or
/// `Prefab` unless it names that tag. With a `Parent` term, it visits parents before their
/// children, and a change to a `ChildOf` link meanwhile throws `ErrorCode::iterating`.
template <class Predicate, class Order, Term... Ts>
class BasicQuery : public detail::QueryBase {
    static constexpr bool has_predicate = !std::is_same_v<Predicate, detail::NoFunction>;
    static constexpr bool has_order = !std::is_same_v<Order, detail::NoFunction>;

public:
    /// The terms, with kinds expanded, and the arguments that a function may take for them.
    using Terms = detail::Flatten<Ts...>;
    using Arguments = detail::Arguments<Terms>;
    static constexpr std::size_t term_count = detail::count_types(Terms{});
    static constexpr bool has_parent_term = detail::has_parent_term(Terms{});
    /// Whether it has a `where`, an `order_by` or a `Parent` term.
    static constexpr bool by_row = has_predicate || has_order || has_parent_term;

    explicit BasicQuery(const QueryBase& base, Predicate predicate = {}, Order order = {})
        : QueryBase{base}, predicate_{std::move(predicate)}, order_{std::move(order)} {}

    /// Only the entities that also have all of these components.
    template <MaybeConstComponent... Us>
    [[nodiscard]] BasicQuery with() const {
        return make_filtered<detail::FilterKind::with, Us...>();
    }

    /// Only the entities that have none of these components, and are of none of these kinds.
    template <MaybeConstComponent... Us>
    [[nodiscard]] BasicQuery without() const {
        return make_filtered<detail::FilterKind::without, Us...>();
    }

    /// Only the entities that have one of these components, or are of one of these kinds.
    template <MaybeConstComponent... Us>
    [[nodiscard]] BasicQuery any_of() const {
        return make_filtered<detail::FilterKind::any_of, Us...>();
    }

    /// Only the entities that have no component, enabled or not, which the query does not name.
    [[nodiscard]] BasicQuery exactly() const {
        return make_filtered<detail::FilterKind::exactly>();
    }

    /// Only the chunks in which one of these components may have been written, or a row was added,
    /// since this query object was last iterated to its end. At first, and after a reset, that is
    /// all of them. It does not report its own writes. One thread at a time may use the object.
    template <MaybeConstComponent... Us>
    [[nodiscard]] BasicQuery changed() const {
        static_assert(sizeof...(Us) != 0 && (!std::is_empty_v<Us> && ...),
                      "changed needs components with values; a tag or a kind has none");
        return make_filtered<detail::FilterKind::changed, Us...>();
    }

    /// Ignores enable bits, and no longer skips the entities that have `Disabled` or `Prefab`.
    [[nodiscard]] BasicQuery include_disabled() const {
        return make_filtered<detail::FilterKind::include_disabled>();
    }

    /// Only the entities that have a link of the relation `R` to any target.
    template <Component R>
    [[nodiscard]] BasicQuery with_link() const {
        return make_link_filtered<R>(detail::LinkFilterKind::with_any, {});
    }

    /// Only the entities that have a link of `R` to `target`. Throws `ErrorCode::limit` for a fifth
    /// filter with a target.
    template <Component R>
    [[nodiscard]] BasicQuery with_link(Entity target) const {
        return make_link_filtered<R>(detail::LinkFilterKind::with_target, target);
    }

    /// These two keep the entities that the same `with_link` would not.
    template <Component R>
    [[nodiscard]] BasicQuery without_link() const {
        return make_link_filtered<R>(detail::LinkFilterKind::without_any, {});
    }
    template <Component R>
    [[nodiscard]] BasicQuery without_link(Entity target) const {
        return make_link_filtered<R>(detail::LinkFilterKind::without_target, target);
    }

    /// Only the rows for which `predicate` is true. It is given `const` components.
    template <std::copy_constructible F>
    [[nodiscard]] auto where(F predicate) const {
        using And = detail::AndPredicate<Predicate, ConstRowFunction<F>>;
        return BasicQuery<And, Order, Ts...>{*this, {predicate_, {std::move(predicate)}}, order_};
    }

    /// The rows by ascending `key`, which is given `const` components. The sort is stable.
    template <std::copy_constructible F>
    [[nodiscard]] auto order_by(F key) const {
        static_assert(std::is_same_v<Order, detail::NoFunction>,
                      "a query has one order_by; return a std::tuple to sort by several keys");
        static_assert(!has_parent_term, "a query with a Parent term visits parents first, and so "
                                        "has no order_by; sort its select() instead");
        using SortKey = ConstRowFunction<F>;
        return BasicQuery<Predicate, SortKey, Ts...>{*this, predicate_, {std::move(key)}};
    }

    /// Calls `function` for each row: with `T&` for a term, and a pointer for an optional one.
    template <class F>
    [[gnu::always_inline]] inline void each(F&& function) const {
        using Deduced = ArgumentsOf<detail::ByRow, F>;
        detail::QueryIteration iteration{*this, true};
        if constexpr (!by_row) {
            detail::run_loop<detail::RowLoop>(function, iteration, Deduced{});
        } else {
            const auto visit = [&] [[gnu::always_inline]] (const auto& row) {
                detail::invoke_for_row(function, row, Deduced{});
            };
            if constexpr (has_order) {
                iteration.start_list(select_entities(iteration));
                detail::for_each_block_row<Arguments>(iteration, visit);
            } else {
                detail::for_each_filtered<BasicQuery, Deduced>(iteration, predicate_, visit);
            }
        }
        iteration.finish();
    }

    /// Calls `function` for each run of matching rows in a chunk, with a `std::span` for each term
    /// and for the entities. That of an optional term is empty where it is absent or disabled.
    template <class F>
    void each_chunk(F&& function) const
        requires WholeChunks<BasicQuery>
    {
        detail::QueryIteration iteration{*this, true};
        detail::run_loop<detail::ChunkLoop>(function, iteration, ArgumentsOf<detail::ByChunk, F>{});
        iteration.finish();
    }

    /// For `for (auto [entity, terms...] : query)`.
    [[nodiscard, gnu::always_inline]] inline auto begin() const {
        return make_iterator(Arguments{});
    }
    [[nodiscard]] std::default_sentinel_t end() const noexcept { return {}; }

    /// Returns the number of its entities. Without `where`, this reads no row.
    [[nodiscard]] std::size_t count() const {
        if constexpr (has_predicate) {
            std::size_t row_count = 0;
            detail::QueryIteration iteration{*this, false};
            detail::for_each_filtered<BasicQuery, detail::TypePack<>>(
                iteration, predicate_, [&](const auto& /*row*/) { ++row_count; });
            return row_count;
        } else {
            return count_rows();
        }
    }

    /// Whether it has no entity. With `where`, this stops at the first row that satisfies it.
    [[nodiscard]] bool empty() const {
        if constexpr (has_predicate) {
            return detail::is_selection_empty<BasicQuery>(*this, predicate_);
        } else {
            return !has_rows();
        }
    }

    /// Whether it matches `entity`.
    [[nodiscard]] bool contains(Entity entity) const
        requires std::is_same_v<Predicate, detail::NoFunction>
    {
        return contains_entity(entity);
    }

    /// Returns its entities, in the order in which `each` visits them.
    [[nodiscard]] std::vector<Entity> select() const {
        if constexpr (by_row) {
            detail::QueryIteration iteration{*this, false};
            std::vector<Entity> entities = select_entities(iteration);
            iteration.finish();
            return entities;
        } else {
            return select_rows();
        }
    }

    /// Returns the archetypes that it matches now, empty ones too, whatever their enable bits.
    /// Iterating them blocks no change. Throws `ErrorCode::invalid_argument` after a link filter.
    [[nodiscard]] Archetypes<> archetypes() const
        requires WholeChunks<BasicQuery>
    {
        return Archetypes<>{get_archetypes(), is_writable()};
    }

    /// `World::set` with copies of `values`, for each entity of `select()`.
    template <Component... Us>
    void set(Us... values) const {
        [this]<class... All>(detail::TypePack<All...> types, Us&... arguments) {
            this->change_all({Operation::set,
                              &detail::get_type_list(types),
                              {detail::make_fill_value<All>(arguments...)...}});
        }(detail::Flatten<Us...>{}, values...);
    }

    /// `World::remove` for each entity of `select()`.
    template <Component... Us>
    void remove() const {
        change_all({Operation::remove, &detail::get_type_list(detail::Flatten<Us...>{})});
    }

    /// `World::set_enabled` for each entity of `select()` that has a `T`. It is allowed in a loop.
    template <Component T>
    void set_enabled(bool enabled) const {
        change_all({enabled ? Operation::enable : Operation::disable,
                    &detail::type_list<detail::SingleComponent<T>>});
    }

    /// `World::destroy` for each entity of `select()`.
    void destroy() const { change_all({Operation::destroy}); }

    /// Returns the conjunction of its `where` predicates. A schedule tests rows with it.
    [[nodiscard]] const Predicate& predicate() const noexcept { return predicate_; }

private:
    using Operation = detail::BulkChange::Operation;

    template <class Mode, class F, class Available = Arguments>
    using ArgumentsOf =
        detail::CheckedArguments<Mode, detail::DeducedArguments<Mode, F, Available>>::type;

    template <class F>
    using ConstRowFunction = detail::RowFunction<
        F, ArgumentsOf<detail::ByRow, F, decltype(detail::make_const_arguments(Arguments{}))>>;

    template <detail::FilterKind Filter, class... Us>
    [[nodiscard]] BasicQuery make_filtered() const {
        static_cast<void>(detail::Flatten<Us...>{}); // Rejects a duplicate.
        return BasicQuery{add_filter(Filter, {&detail::get_type_list(detail::Flatten<Us>{})...}),
                          predicate_, order_};
    }

    template <class R>
    [[nodiscard]] BasicQuery make_link_filtered(detail::LinkFilterKind kind, Entity target) const {
        return BasicQuery{add_link_filter(kind, detail::component_type<R>, target), predicate_,
                          order_};
    }

    template <class... Args>
    [[gnu::always_inline]] inline auto make_iterator(detail::TypePack<Args...>) const {
        if constexpr (has_parent_term) {
            detail::QueryIteration iteration{*this, true};
            iteration.start_hierarchy();
            return detail::AddressIterator<Predicate, Args...>{std::move(iteration), predicate_};
        } else if constexpr (by_row) {
            detail::QueryIteration iteration{*this, true};
            iteration.start_list(select_entities(iteration));
            return detail::AddressIterator<detail::NoFunction, Args...>{std::move(iteration), {}};
        } else {
            return detail::RowIterator<Args...>{*this};
        }
    }

    [[nodiscard]] std::vector<Entity> select_entities(detail::QueryIteration& iteration) const {
        return detail::select_entities<BasicQuery>(iteration, predicate_, order_);
    }

    void change_all(const detail::BulkChange& change) const {
        if constexpr (by_row) {
            apply_change(change, [](const QueryBase& query) {
                return static_cast<const BasicQuery&>(query).select();
            });
        } else {
            apply_change(change, nullptr);
        }
    }

    [[no_unique_address]] Predicate predicate_;
    [[no_unique_address]] Order order_;
};

/// The type of `world.query<Ts...>()`. Builders other than `where` and `order_by` keep it.
template <Term... Ts>
using Query = BasicQuery<detail::NoFunction, detail::NoFunction, Ts...>;

} // namespace cairn
