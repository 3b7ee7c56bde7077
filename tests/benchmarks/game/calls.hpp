// Single calls, hooks, commands, and worlds of very small archetypes.
#pragma once

#include "core/work.hpp"
#include "queries/work.hpp"
#include "shapes/work.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bench::game {

/// The numbers of `Burning` components that hooks have reported as added and removed.
struct HookCounts {
    static inline std::size_t added = 0;
    static inline std::size_t removed = 0;
};

template <Store S>
void time_hooks(Trial& trial) {
    HookCounts::added = HookCounts::removed = 0;
    add_remove<S>(trial);
    trial.expect(HookCounts::added == trial.size() && HookCounts::removed == trial.size(),
                 "each hook runs once per entity");
}

/// A checksum that depends on three components of one entity.
inline std::int64_t sum_fields(const Position& position, const Velocity& velocity,
                               const Health& health) {
    return static_cast<std::int64_t>(position.x + velocity.y) + health.points;
}

/// Returns a reader that looks each of the three components up separately.
template <Store S>
auto make_separate_reader(S& store) {
    return [positions = store.template access<Position>(),
            velocities = store.template access<Velocity>(),
            healths = store.template access<Health>()](S::Id id) {
        return sum_fields(positions.get(id), velocities.get(id), healths.get(id));
    };
}

/// `make_reader(store)` returns a function that calls `sum_fields` for an id.
template <Store S, class MakeReader>
Trial::Work make_get_three_work(MakeReader make_reader) {
    return [make_reader](Trial& trial) {
        S store;
        const Ids<S> ids = Plain::populate(store, trial.size());
        std::int64_t expected = 0;
        for (std::uint32_t number = 0; number < ids.size(); ++number) {
            expected +=
                sum_fields(Position::make(number), Velocity::make(number), Health::make(number));
        }
        time_reads(trial, ids, expected, make_reader(store));
    };
}

/// Adds a component and a tag to each entity, and removes another component.
template <Store S>
void time_three_changes(Trial& trial) {
    S store;
    const Ids<S> ids = Plain::populate(store, trial.size());
    const auto burning = store.template access<Burning>();
    const auto tags = store.template access<Tag<0>>();
    const auto velocities = store.template access<Velocity>();
    time_changes(trial, store, [&] {
        std::uint32_t number = 0;
        for (const auto id : ids) {
            burning.add(id, Burning::make(number++));
            tags.add(id, {});
            velocities.remove(id);
        }
    });
    Shape<Position, Health, Burning>::expect_intact(trial, store, ids);
    trial.expect(
        std::ranges::all_of(ids, [&](auto id) { return tags.has(id) && !velocities.has(id); }),
        "every entity has the tag and no velocity");
}

using OnePerArchetype = Scattered<Plain, 10'000>;

/// Reports the resident megabytes of a world that has 10,000 archetypes.
template <Store S>
void measure_archetype_memory(Trial& trial) {
    const double bytes_before = get_trimmed_resident_bytes();
    S store;
    const Ids<S> ids = OnePerArchetype::populate(store, trial.size());
    trial.report((get_trimmed_resident_bytes() - bytes_before) / 1e6);
    Plain::expect_intact(trial, store, ids);
}

/// Registers `S` for the rows whose code is the same for every store.
template <Store S>
void register_calls(BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("set", S::name, replace<S>);
    benchmarks.add_variant("archetypes-memory", S::name, measure_archetype_memory<S>);
    benchmarks.add_variant("archetypes-loop", S::name, sum<S, OnePerArchetype>);
    benchmarks.add_variant("archetypes-bulk", S::name, add_remove_bulk<S, Scattered<Plain, 1000>>);
}

} // namespace bench::game
