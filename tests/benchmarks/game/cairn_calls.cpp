// Cairn's variants of the single calls, hooks, commands and small archetypes.
#include "game/calls.hpp"

#include <cstddef>
#include <cstdint>

#include "stores/cairn_deferred.hpp"

namespace bench::game {
namespace {

using S = CairnStore;

struct HookedStore : S {
    cairn::Hook add_hook = world.on_add<Burning>([](cairn::World&, Id) { ++HookCounts::added; });
    cairn::Hook remove_hook =
        world.on_remove<Burning>([](cairn::World&, Id) { ++HookCounts::removed; });
};

/// Increments each `Health` through `get`, in random order. If `IsTracked`, a `changed` query
/// follows `Health`.
template <bool IsTracked>
void time_writing_get(Trial& trial) {
    S store;
    const Ids<S> ids = Plain::populate(store, trial.size());
    const auto query = [&] {
        if constexpr (IsTracked) {
            return store.query<const Health>().changed<Health>();
        } else {
            return store.query<const Health>();
        }
    }();
    query.each([](const Health&) {});
    const std::size_t pass_count = trial.repeat([&world = store.world, order = shuffle_ids(ids)] {
        for (const cairn::Entity id : order) {
            ++world.get<Health>(id).points;
        }
    });
    std::int64_t total = 0;
    query.each([&](const Health& health) { total += health.points; });
    trial.expect(total == sum_weights<Health>(ids.size()) +
                              static_cast<std::int64_t>(pass_count * ids.size()),
                 "the query visits every entity, and each was incremented once per pass");
}

auto make_reader(S& store) {
    return [&world = store.world](cairn::Entity id) {
        const auto [position, velocity, health] =
            world.get<const Position, const Velocity, const Health>(id);
        return sum_fields(position, velocity, health);
    };
}

auto make_selector(S& store) {
    return [query = store.query<const Health>()] { return query.select(); };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_calls<S>(benchmarks);
    benchmarks.add_variant("get-changed", S::name, time_writing_get<true>);
    benchmarks.add_variant("get-changed", "plain", time_writing_get<false>);
    benchmarks.add_variant("get-three", S::name, make_get_three_work<S>(make_reader));
    benchmarks.add_variant("select", S::name, make_select_work<S, false>(make_selector));
    benchmarks.add_variant("hooks", S::name, time_hooks<HookedStore>);
    benchmarks.add_variant("hooks", "no hooks", add_remove<S>);
    benchmarks.add_variant("commands-create", S::name, create<CairnDeferred>);
    benchmarks.add_variant("commands-create", "direct", create<S>);
    benchmarks.add_variant("commands-three", S::name, time_three_changes<CairnDeferred>);
    benchmarks.add_variant("commands-three", "direct", time_three_changes<S>);
}};

} // namespace
} // namespace bench::game
