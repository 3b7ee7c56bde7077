#include "state/work.hpp"

#include <algorithm>

#include "stores/cairn_deferred.hpp"

namespace bench {
namespace {

using S = CairnStore;

struct Follows {};

template <class Relation>
struct LinkStore : S {
    void link(Id source, Id target) { world.link<Relation>(source, target); }
    void unlink(Id source, Id target) { world.unlink<Relation>(source, target); }
    [[nodiscard]] bool linked(Id source, Id target) const {
        return std::ranges::count(world.targets<Relation>(source), target) == 1;
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("commands", S::name, add_remove<CairnDeferred>);
    benchmarks.add_variant("commands", "direct", add_remove<S>);
    benchmarks.add_variant("commands-destroy", S::name, destroy<CairnDeferred>);
    benchmarks.add_variant("commands-destroy", "direct", destroy<S>);
    register_clearing<S>(benchmarks, [](S& store) { store.world.clear(); });
    for (const Graph graph : {star, chain, web}) {
        register_links<LinkStore<Follows>>(benchmarks, graph);
    }
    for (const Graph graph : {tree, chain}) {
        register_children<LinkStore<cairn::ChildOf>>(benchmarks, graph);
    }
}};

} // namespace
} // namespace bench
