// Queries that filter by a link, and match 1% of the entities.
#pragma once

#include "core/work.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench::game {

enum class LinkFilter { any_target, one_target, no_target };

/// `S` has `link(source, target)`, and `make_link_query<Filter>(target)`, which returns a query of
/// `const Health`. A pass runs it 100 times, so the figure is the time per match.
template <Store S, LinkFilter Filter>
void time_link_query(Trial& trial) {
    constexpr std::size_t target_count = 100;
    S store;
    const Ids<S> targets = Shape<Position>::populate(store, target_count);
    const Ids<S> ids = Plain::populate(store, trial.size());
    const std::vector<std::uint32_t> order = make_permutation(ids.size());
    std::int64_t expected = 0;
    for (std::size_t index = 0; index < order.size(); ++index) {
        const bool is_match = index % target_count == 0;
        expected += is_match ? Health::make(order[index]).points : 0;
        if (Filter == LinkFilter::one_target || is_match == (Filter == LinkFilter::any_target)) {
            const std::size_t target =
                Filter == LinkFilter::any_target ? index / target_count : index;
            store.link(ids[order[index]], targets[target % target_count]);
        }
    }
    auto query = store.template make_link_query<Filter>(targets.front());
    time_sum(trial, expected * std::int64_t{target_count}, [&] {
        std::int64_t total = 0;
        for (std::size_t run = 0; run < target_count; ++run) {
            query.each([&](const Health& health) { total += health.points; });
        }
        return total;
    });
}

template <Store S>
void register_link_queries(BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("with-link", S::name, time_link_query<S, LinkFilter::any_target>);
    benchmarks.add_variant("with-link-target", S::name, time_link_query<S, LinkFilter::one_target>);
    benchmarks.add_variant("without-link", S::name, time_link_query<S, LinkFilter::no_target>);
}

} // namespace bench::game
