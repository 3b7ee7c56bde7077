// Cairn's variants of transform propagation and of the link queries.
#include "game/hierarchy.hpp"
#include "game/links.hpp"

#include <chrono>

#include "game/cairn_scene.hpp"

import cairn.systems;

namespace bench::game {
namespace {

using Scene = CairnScene<Transform>;

struct TwoThreadScene : Scene {
    void finish_building() { schedule.add_pure("propagate", Propagate<Transform>{}); }
    void propagate() { schedule.run(); }

    cairn::Schedule schedule{world, {.threads = 2}};
};

struct Targets {};

struct LinkStore : CairnStore {
    void link(Id source, Id target) { world.link<Targets>(source, target); }

    template <LinkFilter Filter>
    auto make_link_query([[maybe_unused]] Id target) {
        if constexpr (Filter == LinkFilter::any_target) {
            return world.query<const Health>().with_link<Targets>();
        } else if constexpr (Filter == LinkFilter::one_target) {
            return world.query<const Health>().with_link<Targets>(target);
        } else {
            return world.query<const Health>().without_link<Targets>();
        }
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_propagation<CairnScene>(benchmarks, cairn_library);
    // The kernel may keep a new thread on the core of its parent until both have been busy.
    benchmarks.add_variant("propagate-threads", cairn_library,
                           make_propagation_work<TwoThreadScene>(ForestShape::standard,
                                                                 std::chrono::milliseconds{50}));
    benchmarks.add_variant("propagate-threads", "Cairn on one", make_propagation_work<Scene>());
    benchmarks.add_variant("propagate-churn", cairn_library, time_propagation_with_churn<Scene>);
    benchmarks.add_variant("propagate-churn", "static", make_propagation_work<Scene>());
    benchmarks.add_variant("hierarchy-memory", cairn_library, measure_hierarchy_memory<Scene>);
    register_link_queries<LinkStore>(benchmarks);
}};

} // namespace
} // namespace bench::game
