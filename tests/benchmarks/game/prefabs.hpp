// Spawning trees from a prefab, and cloning single entities.
#pragma once

#include "game/hierarchy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace bench::game {

/// Gives each root its own transform, propagates, and checks every node of every instance.
template <Store Scene>
void expect_instances(Trial& trial, Scene& scene, const Ids<Scene>& roots) {
    trial.expect(roots.size() * tree_size == trial.size(), "every root is returned");
    const auto locals = scene.template access<Local<Transform>>();
    std::vector<Transform> values(trial.size());
    for (std::uint32_t number = 0; number < values.size(); ++number) {
        values[number] = Transform::make(number % tree_size);
        if (const std::uint32_t tree_index = number / tree_size; number % tree_size == 0) {
            values[number].z += static_cast<float>(tree_index);
            locals.get(roots[tree_index]).value.z += static_cast<float>(tree_index);
        }
    }
    std::vector<Transform> expected =
        compute_globals(make_forest(ForestShape::standard, trial.size()), std::move(values));

    scene.finish_building();
    scene.propagate();
    std::vector<Transform> actual;
    scene.template query<const Global<Transform>>().each(
        [&](const Global<Transform>& global) { actual.push_back(global.value); });
    std::ranges::sort(expected);
    std::ranges::sort(actual);
    trial.expect(actual == expected, "each instance has the prefab's nodes, under its own root");
    trial.expect(count_entities<Velocity>(scene) == trial.size() / 2 &&
                     count_entities<Health>(scene) == trial.size() / 2,
                 "each node has the components of its prefab node");
}

/// `make_spawner(scene, tree)` makes a prefab of `tree`, and returns a function that takes a number
/// of instances, spawns them and returns their roots.
template <Store Scene, class MakeSpawner>
Trial::Work make_spawn_work(MakeSpawner make_spawner) {
    return [make_spawner](Trial& trial) {
        Scene scene;
        auto spawn = make_spawner(scene, make_forest(ForestShape::standard, tree_size));
        Ids<Scene> roots;
        trial.time([&] { roots = spawn(trial.size() / tree_size); });
        expect_instances(trial, scene, roots);
    };
}

/// Returns a spawner that calls `spawn_one`, which returns a root, once per instance.
template <class SpawnOne>
auto make_repeating_spawner(SpawnOne spawn_one) {
    return [spawn_one = std::move(spawn_one)](std::size_t count) mutable {
        std::vector<decltype(spawn_one())> roots(count);
        for (auto& root : roots) {
            root = spawn_one();
        }
        return roots;
    };
}

/// `make_cloner(store)` returns a function that copies one entity.
template <Store S, class Entity, class MakeCloner>
Trial::Work make_clone_work(MakeCloner make_cloner) {
    return [make_cloner](Trial& trial) {
        S store;
        const Ids<S> ids = Entity::populate(store, trial.size());
        Ids<S> copies(ids.size());
        const auto clone = make_cloner(store);
        trial.time([&] {
            for (std::size_t number = 0; number < ids.size(); ++number) {
                copies[number] = clone(ids[number]);
            }
        });
        Entity::expect_intact(trial, store, copies);
        trial.expect(count_entities<Position>(store) == 2 * ids.size(),
                     "the originals are still there");
    };
}

template <Store S, class MakeCloner>
void register_clones(BenchmarkRegistry& benchmarks, MakeCloner make_cloner) {
    benchmarks.add_variant("clone", S::name, make_clone_work<S, Plain>(make_cloner));
    benchmarks.add_variant("clone-rich", S::name, make_clone_work<S, Rich>(make_cloner));
}

} // namespace bench::game
