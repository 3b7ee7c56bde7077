#include "stores/flecs.hpp"

#include "queries/work.hpp"

namespace bench {
namespace {

using S = FlecsStore;

auto written_inline(S& store) {
    return [&store] { store.world.each(advance); };
}

auto optional_term(S& store) {
    return [query = store.query<const Health, const Burning*>().cached] {
        std::int64_t sum = 0;
        query.each([&](const Health& h, const Burning* b) { sum += sum_points_and_heat(h, b); });
        return sum;
    };
}

/// flecs notices changes by table.
auto changed(S& store) {
    return [&store, healths = store.access<Health>(),
            query = store.world.query_builder<const Health>().detect_changes().build()](auto ids,
                                                                                        int mark) {
        for (const S::Id id : ids) {
            healths.get(id).max_points = mark;
            ecs_modified_id(store.world, id, healths.component);
        }
        std::int64_t marked = 0;
        const auto count = [&](const Health& health) {
            marked += health.max_points == mark ? 1 : 0;
        };
        query.run([&](flecs::iter& it) {
            while (it.next()) {
                if (it.changed()) {
                    for_each_row<const Health>(it.c_ptr(), count);
                }
            }
        });
        return marked;
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_lookups<S>(benchmarks);
    benchmarks.add_variant("each-chunk", S::name, loop<S>);
    benchmarks.add_variant("inline", S::name, make_move_work<S>(written_inline));
    benchmarks.add_variant("optional", S::name, make_optional_work<S>(optional_term));
    benchmarks.add_variant("where", S::name, make_filter_work<S>(filter_by_hand));
    benchmarks.add_variant("changed", S::name, make_changed_work<S>(changed));
}};

} // namespace
} // namespace bench
