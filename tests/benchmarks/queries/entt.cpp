#include "stores/entt.hpp"

#include "queries/work.hpp"

#include <entt/entity/mixin.hpp>

namespace bench {
namespace {

using S = EnttStore;

auto range_for(EnttGroups& store) {
    return [movers = store.query<Position, const Velocity>()] {
        for (auto [entity, position, velocity] : movers.each()) {
            advance(position, velocity);
        }
    };
}

auto written_inline(S& store) {
    return [&store] { store.world.view<Position, const Velocity>().each(advance); };
}

auto optional_term(S& store) {
    return [healths = store.query<const Health>(), burning = store.access<Burning>()] {
        std::int64_t sum = 0;
        healths.each([&](EnttId id, const Health& h) {
            sum += sum_points_and_heat(h, burning.try_get(id));
        });
        return sum;
    };
}

/// Sorting the storage itself would be quick only because it stays sorted between passes.
auto sort_by_hand(S& store) {
    return [healths = store.query<const Health>()] {
        std::vector<std::pair<std::int32_t, EnttId>> keyed;
        keyed.reserve(healths.size());
        healths.each(
            [&](EnttId id, const Health& health) { keyed.emplace_back(health.points, id); });
        std::ranges::stable_sort(keyed, {}, [](const auto& pair) { return pair.first; });
        Ids<S> ids(keyed.size());
        std::ranges::transform(keyed, ids.begin(), [](const auto& pair) { return pair.second; });
        return ids;
    };
}

auto reactive(S& store) {
    using Reactive =
        entt::basic_reactive_mixin<entt::basic_storage<entt::reactive, EnttId>, S::Registry>;
    auto updated = std::make_shared<Reactive>();
    updated->bind(store.world);
    updated->on_update<Health>();
    return [updated, &pool = store.world.storage<Health>()](auto ids, int mark) {
        for (const EnttId id : ids) {
            pool.patch(id, [mark](Health& health) { health.max_points = mark; });
        }
        std::int64_t marked = 0;
        for (const EnttId id : *updated) {
            marked += pool.get(id).max_points == mark ? 1 : 0;
        }
        updated->clear();
        return marked;
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_lookups<S>(benchmarks);
    benchmarks.add_variant("range-for", S::name, make_move_work<EnttGroups>(range_for),
                           "owning group");
    benchmarks.add_variant("inline", S::name, make_move_work<S>(written_inline));
    benchmarks.add_variant("optional", S::name, make_optional_work<S>(optional_term));
    benchmarks.add_variant("where", S::name, make_filter_work<S>(filter_by_hand));
    benchmarks.add_variant("order-by", S::name, make_select_work<S, true>(sort_by_hand),
                           "stable_sort");
    benchmarks.add_variant("changed", S::name, make_changed_work<S>(reactive), "reactive storage");
}};

} // namespace
} // namespace bench
