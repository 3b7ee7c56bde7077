// flecs' variants of propagation, spawning, cloning and link queries.
#include "stores/flecs.hpp"

#include "game/links.hpp"
#include "game/prefabs.hpp"

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench::game {
namespace {

using S = FlecsStore;

template <class T>
struct SceneBase : S {
    using Value = T;

    static void set_root(Id) {}
    void destroy_tree(std::span<const Id> ids) { destroy(ids.front()); }
    static void finish_building() {}
};

/// Uses `Parent` storage, whose tables are grouped by depth.
template <class T>
struct ParentScene : SceneBase<T> {
    void set_parent(S::Id child, S::Id parent) {
        const EcsParent value{parent};
        ecs_set_id(this->world, child, ecs_id(EcsParent), sizeof(value), &value);
    }

    void propagate() {
        roots.each([](Global<T>& global, const Local<T>& local) { global.value = local.value; });
        children.each([raw = globals.world, component = globals.component](
                          Global<T>& global, const Local<T>& local, const flecs::Parent& parent) {
            const void* const parent_global = ecs_get_id(raw, parent.value, component);
            global.value =
                combine(static_cast<const Global<T>*>(parent_global)->value, local.value);
        });
    }

    S::Access<Global<T>> globals = this->template access<Global<T>>();
    S::Query<Global<T>, const Local<T>> roots{
        this->world.template query_builder<Global<T>, const Local<T>>()
            .template without<flecs::Parent>()
            .cached()
            .build()};
    S::Query<Global<T>, const Local<T>, const flecs::Parent> children{
        this->world.template query_builder<Global<T>, const Local<T>, const flecs::Parent>()
            .group_by(flecs::ParentDepth)
            .query_flags(EcsQueryGroupByOrdered)
            .cached()
            .build()};
};

/// Uses `ChildOf` pairs, which make tables for each parent and so suit only wide trees.
struct CascadeScene : SceneBase<Transform> {
    using G = Global<Transform>;
    using L = Local<Transform>;

    void set_parent(Id child, Id parent) { ecs_add_pair(world, child, EcsChildOf, parent); }

    void propagate() {
        ecs_iter_t it = ecs_query_iter(world, nodes.c_ptr());
        while (ecs_query_next(&it)) {
            const auto* const parent = static_cast<const G*>(ecs_field_w_size(&it, sizeof(G), 2));
            if (parent == nullptr) {
                auto copy = [](G& global, const L& local) { global.value = local.value; };
                for_each_row<G, const L>(&it, copy);
            } else {
                auto apply_parent = [value = parent->value](G& global, const L& local) {
                    global.value = combine(value, local.value);
                };
                for_each_row<G, const L>(&it, apply_parent);
            }
        }
    }

    flecs::query<G, const L, const G*> nodes =
        world.query_builder<G, const L, const G*>().term_at(2).parent().cascade().cached().build();
};

using Scene = ParentScene<Transform>;

S::Id create_prefab(Scene& scene, const Forest& tree) {
    const Ids<S> ids = create_forest(scene, Forest(tree.size(), no_parent));
    for (std::size_t number = 0; number < ids.size(); ++number) {
        ecs_add_id(scene.world, ids[number], EcsPrefab);
        if (tree[number] != no_parent) {
            scene.set_parent(ids[number], ids[tree[number]]);
        }
    }
    return ids.front();
}

auto make_spawner(Scene& scene, const Forest& tree) {
    return make_repeating_spawner([raw = scene.world.c_ptr(), prefab = create_prefab(scene, tree)] {
        return ecs_new_w_pair(raw, EcsIsA, prefab);
    });
}

auto make_bulk_spawner(Scene& scene, const Forest& tree) {
    return [raw = scene.world.c_ptr(), prefab = create_prefab(scene, tree)](std::size_t count) {
        const S::Id* const roots =
            ecs_bulk_new_w_id(raw, ecs_pair(EcsIsA, prefab), static_cast<std::int32_t>(count));
        return Ids<S>(roots, roots + count);
    };
}

auto make_cloner(S& store) {
    return [raw = store.world.c_ptr()](S::Id id) { return ecs_clone(raw, 0, id, true); };
}

struct LinkStore : S {
    void link(Id source, Id target) { ecs_add_pair(world, source, relation, target); }

    template <LinkFilter Filter>
    Query<const Health> make_link_query(Id target) {
        auto builder = world.query_builder<const Health>();
        builder.with(relation, Filter == LinkFilter::one_target ? target : flecs::Wildcard);
        if (Filter == LinkFilter::no_target) {
            builder.not_();
        }
        return {builder.cached().build()};
    }

    Id relation = ecs_new(world);
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_peer_propagation<ParentScene>(benchmarks, S::name, "Parent");
    benchmarks.add_variant("propagate-wide", S::name,
                           make_propagation_work<CascadeScene>(ForestShape::wide), "ChildOf");
    benchmarks.add_variant("propagate-churn", S::name, time_propagation_with_churn<Scene>);
    benchmarks.add_variant("hierarchy-memory", S::name, measure_hierarchy_memory<Scene>);
    benchmarks.add_variant("instantiate", S::name, make_spawn_work<Scene>(make_spawner));
    benchmarks.add_variant("instantiate-many", S::name, make_spawn_work<Scene>(make_spawner),
                           "one by one");
    benchmarks.add_variant("instantiate-many", S::name, make_spawn_work<Scene>(make_bulk_spawner),
                           "bulk");
    register_clones<S>(benchmarks, make_cloner);
    register_link_queries<LinkStore>(benchmarks);
}};

} // namespace
} // namespace bench::game
