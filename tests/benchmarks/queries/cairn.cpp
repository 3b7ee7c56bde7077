#include "queries/work.hpp"

#include <span>

#include "stores/cairn.hpp"

namespace bench {
namespace {

using S = CairnStore;

auto range_for(S& store) {
    return [movers = store.query<Position, const Velocity>()]() mutable {
        for (auto [entity, position, velocity] : movers) {
            advance(position, velocity);
        }
    };
}

auto by_chunk(S& store) {
    return [movers = store.query<Position, const Velocity>()]() mutable {
        movers.each_chunk([](std::span<Position> positions, std::span<const Velocity> velocities) {
            for (std::size_t row = 0; row < positions.size(); ++row) {
                advance(positions[row], velocities[row]);
            }
        });
    };
}

auto written_inline(S& store) {
    return [&store] { store.world.query<Position, const Velocity>().each(advance); };
}

auto optional_term(S& store) {
    return [query = store.query<const Health, const Burning*>()]() mutable {
        std::int64_t sum = 0;
        query.each([&](const Health& h, const Burning* b) { sum += sum_points_and_heat(h, b); });
        return sum;
    };
}

auto where(S& store) {
    return [weak = store.query<const Health>().where(is_weak)]() mutable {
        std::int64_t sum = 0;
        weak.each([&](const Health& health) { sum += health.points; });
        return sum;
    };
}

auto order_by(S& store) {
    const auto points = [](const Health& health) { return health.points; };
    return
        [query = store.query<const Health>().order_by(points)]() mutable { return query.select(); };
}

auto changed(S& store) {
    return [&store, query = store.query<const Health>().changed<Health>()](auto ids,
                                                                           int mark) mutable {
        for (const cairn::Entity id : ids) {
            store.world.get<Health>(id).max_points = mark;
        }
        std::int64_t marked = 0;
        query.each([&](const Health& health) { marked += health.max_points == mark ? 1 : 0; });
        return marked;
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_lookups<S>(benchmarks);
    benchmarks.add_variant("range-for", S::name, make_move_work<S>(range_for));
    benchmarks.add_variant("each-chunk", S::name, make_move_work<S>(by_chunk));
    benchmarks.add_variant("inline", S::name, make_move_work<S>(written_inline));
    benchmarks.add_variant("optional", S::name, make_optional_work<S>(optional_term));
    benchmarks.add_variant("where", S::name, make_filter_work<S>(where));
    benchmarks.add_variant("order-by", S::name, make_select_work<S, true>(order_by));
    benchmarks.add_variant("changed", S::name, make_changed_work<S>(changed));
}};

} // namespace
} // namespace bench
