#include "stores/flecs.hpp"

#include "state/work.hpp"

namespace bench {
namespace {

using S = FlecsStore;

/// A relation that makes a table for each target, or one that is kept beside the tables.
template <bool IsFragmenting>
struct LinkStore : S {
    LinkStore() {
        if (!IsFragmenting) {
            relation.add(flecs::Exclusive).add(flecs::DontFragment);
        }
    }

    void link(Id source, Id target) { ecs_add_pair(world, source, relation.id(), target); }
    void unlink(Id source, Id target) { ecs_remove_pair(world, source, relation.id(), target); }
    [[nodiscard]] bool linked(Id source, Id target) const {
        return ecs_has_pair(world, source, relation.id(), target);
    }

    flecs::entity relation = world.entity();
};

/// The hierarchy that makes no table for each parent. Its depth is limited, so it has no chain.
struct Parents : S {
    void link(Id child, Id parent) { world.entity(child).set(flecs::Parent{parent}); }
    void unlink(Id child, Id) { world.entity(child).remove<flecs::Parent>(); }
    [[nodiscard]] bool linked(Id child, Id parent) const {
        return ecs_get_parent(world, child) == parent;
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("commands", S::name, add_remove<FlecsDeferred>);
    benchmarks.add_variant("commands-destroy", S::name, destroy<FlecsDeferred>);
    register_clearing<S>(benchmarks, [](S& store) { store.world.delete_with<Position>(); });
    register_links<LinkStore<true>>(benchmarks, star);
    // With many targets, tables are slower to link and unlink. But without them, destroying a
    // target takes time in proportion to all links.
    for (const Graph graph : {chain, web}) {
        const std::string name = graph.name;
        benchmarks.add_variant("link-" + name, S::name,
                               make_link_work<LinkStore<false>>(graph, LinkOperation::link),
                               "DontFragment");
        benchmarks.add_variant("unlink-" + name, S::name,
                               make_link_work<LinkStore<false>>(graph, LinkOperation::unlink),
                               "DontFragment");
        benchmarks.add_variant("destroy-" + name, S::name,
                               make_link_work<LinkStore<true>>(graph, LinkOperation::destroy));
    }
    register_children<Parents>(benchmarks, tree);
}};

} // namespace
} // namespace bench
