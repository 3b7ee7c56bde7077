// EnTT's variants of propagation, spawning, cloning and link queries. EnTT has no hierarchies,
// prefabs or relations, so these are built from its storages.
#include "stores/entt.hpp"

#include "game/links.hpp"
#include "game/prefabs.hpp"

#include <cstdint>
#include <ranges>
#include <span>
#include <utility>

namespace bench::game {
namespace {

using S = EnttStore;

struct Node {
    EnttId parent = entt::null;
    std::uint32_t depth = 0;
};

/// Walks three storages in step. They are in creation order, in which parents come first.
template <class T>
struct Scene : S {
    using Value = T;

    void set_root(Id id) { nodes.emplace(id); }
    void set_parent(Id id, Id parent) { nodes.emplace(id, parent, nodes.get(parent).depth + 1); }

    /// In reverse order, swap-and-pop moves the last tree into the gap without reordering it.
    void destroy_tree(std::span<const Id> ids) {
        for (const Id id : ids | std::views::reverse) {
            world.destroy(id);
        }
    }

    static void finish_building() {}

    void propagate() {
        auto local = locals.rbegin();
        auto global = globals.rbegin();
        for (auto node = nodes.rbegin(), end = nodes.rend(); node != end;
             ++node, ++local, ++global) {
            global->value = node->parent == entt::null
                                ? local->value
                                : combine(globals.get(node->parent).value, local->value);
        }
    }

    Registry::storage_for_type<Node>& nodes = world.storage<Node>();
    Registry::storage_for_type<Local<T>>& locals = world.storage<Local<T>>();
    Registry::storage_for_type<Global<T>>& globals = world.storage<Global<T>>();
};

/// Sorts the storages by depth, so that a node seldom depends on the one before it.
template <class T>
struct DepthSortedScene : Scene<T> {
    void finish_building() {
        // EnTT sorts for forward iteration, and `propagate` iterates in reverse.
        this->nodes.sort([this](EnttId left, EnttId right) {
            return std::pair{this->nodes.get(left).depth, left} >
                   std::pair{this->nodes.get(right).depth, right};
        });
        this->world.template sort<Local<T>, Node>();
        this->world.template sort<Global<T>, Node>();
    }
};

/// Stores the address of each parent's transform, which is valid until an entity is destroyed.
template <class T>
struct PointerScene : Scene<T> {
    struct ParentPointer {
        const Global<T>* global = nullptr;
    };

    void set_root(EnttId id) { parents.emplace(id); }
    void set_parent(EnttId id, EnttId parent) { parents.emplace(id, &this->globals.get(parent)); }

    void propagate() {
        auto local = this->locals.rbegin();
        auto global = this->globals.rbegin();
        for (auto parent = parents.rbegin(), end = parents.rend(); parent != end;
             ++parent, ++local, ++global) {
            global->value = parent->global == nullptr
                                ? local->value
                                : combine(parent->global->value, local->value);
        }
    }

    S::Registry::storage_for_type<ParentPointer>& parents =
        this->world.template storage<ParentPointer>();
};

/// The prefab is code that creates each node with its component types known at compile time.
auto make_spawner(Scene<Transform>& scene, const Forest& tree) {
    return make_repeating_spawner(
        [tree, ids = Ids<S>(tree.size()), create_nodes = make_node_creator(scene)]() mutable {
            create_nodes(tree, ids, 0, tree.size());
            return ids.front();
        });
}

/// The documented way to copy an entity whose components are not known in advance.
auto make_cloner(S& store) {
    return [&world = store.world](EnttId id) {
        const EnttId copy = world.create();
        for (auto [name, pool] : world.storage()) {
            if (pool.contains(id)) {
                pool.push(copy, pool.value(id));
            }
        }
        return copy;
    };
}

/// Keeps a storage of all sources, and a named storage of the sources of each target.
struct LinkStore : S {
    struct Source {};

    auto& get_sources(Id target) { return world.storage<Source>(entt::to_integral(target)); }

    void link(Id source, Id target) {
        world.emplace<Source>(source);
        get_sources(target).emplace(source);
    }

    template <LinkFilter Filter>
    auto make_link_query([[maybe_unused]] Id target) {
        if constexpr (Filter == LinkFilter::any_target) {
            return world.view<const Health, Source>();
        } else if constexpr (Filter == LinkFilter::one_target) {
            return entt::basic_view{std::as_const(world.storage<Health>()), get_sources(target)};
        } else {
            return world.view<const Health>(entt::exclude<Source>);
        }
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_peer_propagation<Scene>(benchmarks, S::name, "creation order");
    register_peer_propagation<DepthSortedScene>(benchmarks, S::name, "sorted by depth");
    register_propagation<PointerScene>(benchmarks, "EnTT with pointers");
    benchmarks.add_variant("propagate-churn", S::name,
                           time_propagation_with_churn<Scene<Transform>>);
    for (const char* row : {"instantiate", "instantiate-many"}) {
        benchmarks.add_variant(row, S::name, make_spawn_work<Scene<Transform>>(make_spawner));
    }
    register_clones<S>(benchmarks, make_cloner);
    register_link_queries<LinkStore>(benchmarks);
}};

} // namespace
} // namespace bench::game
