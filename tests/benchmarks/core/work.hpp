// The basic operations of an entity store, written once for every store and shape.
#pragma once

#include "harness/rows.hpp"
#include "stores/population.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace bench {

/// Times `changes`. For a store that defers them, the time includes applying them.
template <Store S, std::invocable Changes>
void time_changes(Trial& trial, S& store, Changes changes) {
    if constexpr (requires { store.run_deferred(changes); }) {
        trial.time([&] { store.run_deferred(changes); });
    } else {
        trial.time(changes);
    }
}

template <Store S, class Entity = Plain>
void create(Trial& trial) {
    S store;
    Ids<S> ids(trial.size());
    time_changes(trial, store, [&] { Entity::fill(store, ids); });
    Entity::expect_intact(trial, store, ids);
}

template <Store S, class Entity = Plain>
void create_bulk(Trial& trial) {
    S store;
    Ids<S> ids;
    trial.time([&] { ids = Entity::populate_identical(store, trial.size(), 7); });
    const auto matches = Entity::make_matcher(store);
    trial.expect(std::ranges::all_of(ids, [&](auto id) { return matches(id, 7); }),
                 "every entity has the given values");
    std::ranges::sort(ids);
    trial.expect(ids.size() == trial.size() && std::ranges::adjacent_find(ids) == ids.end(),
                 "the ids are distinct");
}

/// The sum of the weights of a component over a whole population.
template <Generated T>
std::int64_t sum_weights(std::size_t count) {
    std::int64_t total = 0;
    for (std::uint32_t number = 0; number < count; ++number) {
        total += T::make(number).weight();
    }
    return total;
}

/// Times a pass that returns a sum, and checks the sum.
template <std::invocable Pass>
void time_sum(Trial& trial, std::int64_t expected, Pass pass) {
    std::int64_t total = 0;
    const std::size_t passes = trial.repeat([&] { total += pass(); });
    trial.expect(total == expected * static_cast<std::int64_t>(passes), "every pass sums up right");
}

/// Times `read` on each id in random order, and checks the sum of what it returns.
template <class Id, std::invocable<Id> Read>
void time_reads(Trial& trial, const std::vector<Id>& ids, std::int64_t expected, Read read) {
    time_sum(trial, expected, [read, order = shuffle_ids(ids)] {
        std::int64_t sum = 0;
        for (const Id id : order) {
            sum += read(id);
        }
        return sum;
    });
}

template <Store S, class Entity = Plain>
void get(Trial& trial) {
    S store;
    const Ids<S> ids = Entity::populate(store, trial.size());
    using T = Entity::Last;
    time_reads(trial, ids, sum_weights<T>(ids.size()),
               [access = store.template access<T>()](auto id) { return access.get(id).weight(); });
}

/// Destroys `trial.size()` entities without a pause, since a check in between would warm the cache.
/// The world has a few more, which show that the moved rows keep their values.
template <Store S, class Entity = Plain>
void destroy(Trial& trial) {
    S store;
    const Ids<S> ids = Entity::populate(store, trial.size() + trial.size() / 16);
    const Ids<S> order = shuffle_ids(ids);
    const auto targets = std::span{order}.first(trial.size());
    time_changes(trial, store, [&] {
        for (const auto id : targets) {
            store.destroy(id);
        }
    });

    trial.expect(std::ranges::none_of(targets, [&](auto id) { return store.alive(id); }),
                 "every destroyed entity is dead");
    const auto matches = Entity::make_matcher(store);
    std::size_t intact_count = 0;
    for (std::uint32_t number = 0; number < ids.size(); ++number) {
        intact_count += matches(ids[number], number) ? 1U : 0U;
    }
    trial.expect(intact_count == ids.size() - targets.size(), "the survivors keep their values");
}

template <Store S, class Entity = Plain>
void add_remove(Trial& trial) {
    S store;
    const Ids<S> ids = Entity::populate(store, trial.size());
    const auto burning = store.template access<Burning>();
    time_changes(trial, store, [&] {
        std::uint32_t number = 0;
        for (const auto id : ids) {
            burning.add(id, Burning::make(number++));
        }
    });
    Shape<Burning>::expect_intact(trial, store, ids);
    time_changes(trial, store, [&] {
        for (const auto id : ids) {
            burning.remove(id);
        }
    });
    trial.expect(std::ranges::none_of(ids, [&](auto id) { return burning.has(id); }),
                 "the component is gone");
    Entity::expect_intact(trial, store, ids);
}

/// Times the steady state. A first add would also time the allocation of a sparse set.
template <Store S, class Entity = Plain>
void add_remove_bulk(Trial& trial) {
    S store;
    const Ids<S> ids = Entity::populate(store, trial.size());
    std::uint32_t pass_count = 0;
    store.template add_to_all<Position>(Burning::make(pass_count));
    trial.repeat([&] {
        store.template remove_from_all<Burning>();
        store.template add_to_all<Position>(Burning::make(++pass_count));
    });
    const auto burns = Shape<Burning>::make_matcher(store);
    trial.expect(std::ranges::all_of(ids, [&](auto id) { return burns(id, pass_count); }),
                 "every entity has the value of the last pass");
    store.template remove_from_all<Burning>();
    trial.expect(count_entities<Burning>(store) == 0, "the component is gone");
    Plain::expect_intact(trial, store, ids);
}

inline constexpr auto advance = [](Position& position, const Velocity& velocity) {
    constexpr float step = 1.0F / 64;
    position.x += velocity.x * step;
    position.y += velocity.y * step;
    position.z += velocity.z * step;
};

/// Checks that every entity has been through `advance` this many times.
template <Store S>
void expect_advanced(Trial& trial, S& store, const Ids<S>& ids, std::size_t passes) {
    const auto positions = store.template access<Position>();
    bool all = true;
    for (std::uint32_t number = 0; number < ids.size(); ++number) {
        Position expected = Position::make(number);
        for (std::size_t pass = 0; pass < passes; ++pass) {
            advance(expected, Velocity::make(number));
        }
        all = all && positions.get(ids[number]) == expected;
    }
    trial.expect(all, "every entity has moved once per pass");
}

template <Store S, class Entity = Plain>
void loop(Trial& trial) {
    S store;
    const Ids<S> ids = Entity::populate(store, trial.size());
    auto movers = store.template query<Position, const Velocity>();
    expect_advanced(trial, store, ids, trial.repeat([&] { movers.each(advance); }));
}

/// Reports the bytes per entity that are not its components.
template <Store S>
void memory(Trial& trial) {
    Ids<S> ids(trial.size());
    const double before = get_resident_bytes();
    S store;
    Plain::fill(store, ids);
    trial.report((get_resident_bytes() - before) / static_cast<double>(ids.size()) - Plain::bytes);
    Plain::expect_intact(trial, store, ids);
}

/// Reports the kilobytes of one world, as the mean of many.
template <Store S, bool IsEmpty>
void memory_of_world(Trial& trial) {
    const double before = get_resident_bytes();
    std::vector<S> stores(32);
    const std::size_t each = IsEmpty ? 0 : trial.size();
    if constexpr (!IsEmpty) {
        for (S& store : stores) {
            Plain::populate(store, each);
        }
    }
    trial.report((get_resident_bytes() - before) / 1024 / static_cast<double>(stores.size()));
    trial.expect(count_entities<Health>(stores.back()) == each, "each world holds its entities");
}

/// Registers `S` for every row of this directory.
template <Store S>
void register_core(BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("create", S::name, create<S>);
    benchmarks.add_variant("create-bulk", S::name, create_bulk<S>);
    benchmarks.add_variant("get", S::name, get<S>);
    benchmarks.add_variant("destroy", S::name, destroy<S>);
    benchmarks.add_variant("add-remove", S::name, add_remove<S>);
    benchmarks.add_variant("add-remove-bulk", S::name, add_remove_bulk<S>);
    benchmarks.add_variant("loop", S::name, loop<S>);
    benchmarks.add_variant("loop-archetypes", S::name, loop<S, Scattered<Plain, 1000>>);
    benchmarks.add_variant("add-remove-bulk-archetypes", S::name,
                           add_remove_bulk<S, Scattered<Plain, 1000>>);
    benchmarks.add_variant("memory", S::name, memory<S>);
    benchmarks.add_variant("memory-empty", S::name, memory_of_world<S, true>);
    benchmarks.add_variant("memory-ten", S::name, memory_of_world<S, false>);
}

} // namespace bench
