// The forms of query. Each store has its own syntax, so these templates take `make_pass`, a
// function that returns one pass over the store.
#pragma once

#include "core/work.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace bench {

/// A population in which every other entity is burning.
template <Store S>
struct HalfBurning : S {
    explicit HalfBurning(const Trial& trial) : ids{Plain::populate<S>(*this, trial.size())} {
        const auto burning = this->template access<Burning>();
        for (std::size_t number = 0; number < ids.size(); number += 2) {
            burning.add(ids[number], {1});
        }
    }

    [[nodiscard]] std::int64_t burning() const { return std::ssize(ids) / 2; }

    Ids<S> ids;
};

/// `make_pass(store)` returns a pass that calls `advance` on every entity.
template <Store S, class MakePass>
Trial::Work make_move_work(MakePass make_pass) {
    return [make_pass](Trial& trial) {
        S store;
        const Ids<S> ids = Plain::populate(store, trial.size());
        expect_advanced(trial, store, ids, trial.repeat(make_pass(store)));
    };
}

/// The points of an entity, and one more if it burns.
inline std::int64_t sum_points_and_heat(const Health& health, const Burning* burning) {
    return health.points + (burning != nullptr ? static_cast<std::int32_t>(burning->heat) : 0);
}

/// `make_pass(store)` returns a pass that sums `sum_points_and_heat`.
template <Store S, class MakePass>
Trial::Work make_optional_work(MakePass make_pass) {
    return [make_pass](Trial& trial) {
        HalfBurning<S> store{trial};
        time_sum(trial, sum_weights<Health>(trial.size()) + store.burning(), make_pass(store));
    };
}

inline constexpr auto is_weak = [](const Health& health) { return health.points < 50; };

/// `make_pass(store)` returns a pass that sums the points of those for which `is_weak` holds.
template <Store S, class MakePass>
Trial::Work make_filter_work(MakePass make_pass) {
    return [make_pass](Trial& trial) {
        S store;
        Plain::populate(store, trial.size());
        std::int64_t expected = 0;
        for (std::uint32_t number = 0; number < trial.size(); ++number) {
            expected += is_weak(Health::make(number)) ? Health::make(number).points : 0;
        }
        time_sum(trial, expected, make_pass(store));
    };
}

/// How a store without `where` filters.
inline constexpr auto filter_by_hand = [](auto& store) {
    return [healths = store.template query<const Health>()] {
        std::int64_t sum = 0;
        healths.each([&](const Health& health) { sum += is_weak(health) ? health.points : 0; });
        return sum;
    };
};

/// `make_pass(store)` returns a pass that lists the ids, by rising points if `IsOrdered`.
template <Store S, bool IsOrdered, class MakePass>
Trial::Work make_select_work(MakePass make_pass) {
    return [make_pass](Trial& trial) {
        S store;
        Ids<S> ids = Plain::populate(store, trial.size());
        const auto healths = store.template access<Health>();
        const std::vector<std::uint32_t> points = make_permutation(ids.size());
        for (std::size_t number = 0; number < ids.size(); ++number) {
            healths.get(ids[number]).points = static_cast<std::int32_t>(points[number]);
        }
        Ids<S> listed;
        auto pass = make_pass(store);
        trial.repeat([&] { listed = pass(); });
        const auto points_of = [&](auto id) { return healths.get(id).points; };
        trial.expect(!IsOrdered || std::ranges::is_sorted(listed, {}, points_of),
                     "ids are in order");
        std::ranges::sort(listed);
        std::ranges::sort(ids);
        trial.expect(listed == ids, "every id is listed once");
    };
}

/// `make_pass(store)` returns a pass that takes ids and a marker value. It writes the marker to
/// their `Health::max_points`, and returns how many of the changed entities have it.
template <Store S, class MakePass>
Trial::Work make_changed_work(MakePass make_pass) {
    return [make_pass](Trial& trial) {
        S store;
        const Ids<S> ids = Plain::populate(store, trial.size());
        const auto written = std::span{ids}.subspan(ids.size() / 2, ids.size() / 100);
        time_sum(trial, std::ssize(written),
                 [written, pass = make_pass(store), mark = 0]() mutable {
                     return pass(written, --mark);
                 });
    };
}

template <Store S>
void try_get(Trial& trial) {
    HalfBurning<S> store{trial};
    time_reads(trial, store.ids, store.burning(),
               [accessor = store.template access<Burning>()](auto id) {
                   return sum_points_and_heat({0}, accessor.try_get(id));
               });
}

template <Store S>
void has(Trial& trial) {
    HalfBurning<S> store{trial};
    time_reads(trial, store.ids, store.burning(),
               [accessor = store.template access<Burning>()](auto id) {
                   return accessor.has(id) ? 1 : 0;
               });
}

template <Store S>
void replace(Trial& trial) {
    S store;
    const Ids<S> ids = Plain::populate(store, trial.size());
    const auto healths = store.template access<Health>();
    trial.repeat([healths, order = shuffle_ids(ids)] {
        for (const auto id : order) {
            healths.replace(id, {-1, -2});
        }
    });
    trial.expect(
        std::ranges::all_of(ids, [&](auto id) { return healths.get(id) == Health{-1, -2}; }),
        "every value is replaced");
}

template <Store S>
void register_lookups(BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("try-get", S::name, try_get<S>);
    benchmarks.add_variant("has", S::name, has<S>);
}

} // namespace bench
