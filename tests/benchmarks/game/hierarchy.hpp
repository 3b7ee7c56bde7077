// Transform propagation. A scene is a store with a transform type `Value` and the members
// `set_root(id)`, `set_parent(child, parent)`, `destroy_tree(ids)`, `propagate()`, and
// `finish_building()`, which is called once before the first propagation.
#pragma once

#include "harness/rows.hpp"
#include "stores/population.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace bench::game {

/// A translation and a uniform scale.
struct Transform {
    float x = 0, y = 0, z = 0, scale = 0;

    static Transform make(std::uint32_t n) {
        return {static_cast<float>(n % 1021), static_cast<float>(n % 7), 1,
                n % 3 == 0 ? -1.F : 1.F};
    }
    auto operator<=>(const Transform&) const = default;
};

inline Transform combine(const Transform& parent, const Transform& local) {
    return {parent.x + parent.scale * local.x, parent.y + parent.scale * local.y,
            parent.z + parent.scale * local.z, parent.scale * local.scale};
}

/// A row-major 4x4 matrix.
struct Matrix {
    std::array<std::array<float, 4>, 4> rows = {};

    /// Returns a rotation by 90 degrees and a translation.
    static Matrix make(std::uint32_t n) {
        const Transform offset = Transform::make(n);
        return {{{{0, -1, 0, offset.x}, {1, 0, 0, offset.y}, {0, 0, 1, offset.z}, {0, 0, 0, 1}}}};
    }
    bool operator==(const Matrix&) const = default;
};

inline Matrix combine(const Matrix& parent, const Matrix& local) {
    Matrix product;
    for (std::size_t row = 0; row < 4; ++row) {
        const auto& factors = parent.rows[row];
        for (std::size_t column = 0; column < 4; ++column) {
            product.rows[row][column] =
                factors[0] * local.rows[0][column] + factors[1] * local.rows[1][column] +
                factors[2] * local.rows[2][column] + factors[3] * local.rows[3][column];
        }
    }
    return product;
}

template <class T>
struct Local {
    T value = {};
};

template <class T>
struct Global {
    T value = {};
};

/// The number of each node's parent, which is lower than its own, or `no_parent`.
using Forest = std::vector<std::uint32_t>;
inline constexpr std::uint32_t no_parent = ~std::uint32_t{0};

/// The number of nodes in a tree of `ForestShape::standard`.
inline constexpr std::uint32_t tree_size = 20;

enum class ForestShape {
    standard, ///< Trees of 20 nodes in 5 levels.
    wide,     ///< Roots with 999 children each.
    deep,     ///< Chains of 100 nodes. flecs allows at most 128 levels.
    random,   ///< 1% are roots, and each other node is a child of a random earlier node.
};

Forest make_forest(ForestShape shape, std::size_t node_count);

/// Returns a function that creates the nodes `first` to `first + count - 1` of a forest, which must
/// include their ancestors, and stores their ids. The nodes alternate between four archetypes.
template <Store Scene>
auto make_node_creator(Scene& scene) {
    using T = Scene::Value;
    using L = Local<T>;
    using G = Global<T>;
    return [&scene, create_plain = scene.template make_creator<L, G>(),
            create_moving = scene.template make_creator<L, G, Velocity>(),
            create_living = scene.template make_creator<L, G, Health>(),
            create_both = scene.template make_creator<L, G, Velocity, Health>()](
               const Forest& forest, Ids<Scene>& ids, std::uint32_t first, std::size_t count) {
        for (std::uint32_t number = first; number < first + count; ++number) {
            const L local{T::make(number)};
            switch (number % 4) {
            case 0:
                ids[number] = create_plain(local, {});
                break;
            case 1:
                ids[number] = create_moving(local, {}, {});
                break;
            case 2:
                ids[number] = create_living(local, {}, {});
                break;
            default:
                ids[number] = create_both(local, {}, {}, {});
                break;
            }
            if (forest[number] == no_parent) {
                scene.set_root(ids[number]);
            } else {
                scene.set_parent(ids[number], ids[forest[number]]);
            }
        }
    };
}

template <Store Scene>
Ids<Scene> create_forest(Scene& scene, const Forest& forest) {
    Ids<Scene> ids(forest.size());
    make_node_creator(scene)(forest, ids, 0, forest.size());
    return ids;
}

/// Returns the global transforms that follow from `locals`, computed without a store.
template <class T>
std::vector<T> compute_globals(const Forest& forest, std::vector<T> locals) {
    for (std::size_t number = 0; number < forest.size(); ++number) {
        if (forest[number] != no_parent) {
            locals[number] = combine(locals[forest[number]], locals[number]);
        }
    }
    return locals;
}

/// Checks the global transforms. Repeated passes converge in any order, so it then changes every
/// local transform and checks the result of a single pass.
template <Store Scene>
void expect_propagated(Trial& trial, Scene& scene, const Forest& forest, const Ids<Scene>& ids) {
    using T = Scene::Value;
    const auto locals = scene.template access<Local<T>>();
    const auto globals = scene.template access<Global<T>>();
    for (const std::uint32_t offset : {0U, 1U}) {
        std::vector<T> values(ids.size());
        for (std::uint32_t number = 0; number < ids.size(); ++number) {
            values[number] = T::make(number + offset);
            locals.get(ids[number]).value = values[number];
        }
        if (offset != 0) {
            scene.propagate();
        }
        const std::vector<T> expected = compute_globals(forest, std::move(values));
        const auto matches = [&](std::uint32_t number) {
            return globals.get(ids[number]).value == expected[number];
        };
        trial.expect(is_true_for_all(ids.size(), matches),
                     "each global transform combines those of its ancestors after one pass");
    }
}

template <Store Scene>
Trial::Work make_propagation_work(ForestShape shape = ForestShape::standard,
                                  std::chrono::milliseconds warm_up = {}) {
    return [shape, warm_up](Trial& trial) {
        const Forest forest = make_forest(shape, trial.size());
        Scene scene;
        const Ids<Scene> ids = create_forest(scene, forest);
        scene.finish_building();
        if (warm_up.count() != 0) {
            trial.warm_up_for(warm_up);
        }
        trial.repeat([&] { scene.propagate(); });
        expect_propagated(trial, scene, forest, ids);
    };
}

/// Each frame spawns or destroys 1% of the trees and then propagates. All of that is timed.
template <Store Scene>
void time_propagation_with_churn(Trial& trial) {
    const Forest forest = make_forest(ForestShape::standard, trial.size());
    const std::vector<std::uint32_t> trees = make_permutation(forest.size() / tree_size);
    Scene scene;
    Ids<Scene> ids = create_forest(scene, forest);
    scene.finish_building();

    // An even step destroys a random tree, and the next step spawns its replacement.
    std::size_t step = 0;
    const auto run_step = [&, create_nodes = make_node_creator(scene)] {
        const std::uint32_t first = trees[step / 2 % trees.size()] * tree_size;
        if (step++ % 2 == 0) {
            scene.destroy_tree(std::span{std::as_const(ids)}.subspan(first, tree_size));
        } else {
            create_nodes(forest, ids, first, tree_size);
        }
    };
    trial.repeat([&, steps_per_frame = std::max<std::size_t>(1, trees.size() / 100)] {
        for (std::size_t i = 0; i < steps_per_frame; ++i) {
            run_step();
        }
        scene.propagate();
    });
    if (step % 2 != 0) {
        run_step();
        scene.propagate();
    }
    trial.expect(count_entities<Local<typename Scene::Value>>(scene) == ids.size(),
                 "no node of a destroyed tree is left");
    expect_propagated(trial, scene, forest, ids);
}

/// Reports the resident bytes per entity that the parent links of standard trees add.
template <Store Scene>
void measure_hierarchy_memory(Trial& trial) {
    const Forest forest = make_forest(ForestShape::standard, trial.size());
    Scene scene;
    const Ids<Scene> ids = create_forest(scene, Forest(forest.size(), no_parent));
    const double bytes_before = get_trimmed_resident_bytes();
    for (std::size_t number = 0; number < ids.size(); ++number) {
        if (forest[number] != no_parent) {
            scene.set_parent(ids[number], ids[forest[number]]);
        }
    }
    trial.report((get_trimmed_resident_bytes() - bytes_before) / static_cast<double>(ids.size()));
    scene.finish_building();
    scene.propagate();
    expect_propagated(trial, scene, forest, ids);
}

/// Registers `Scene` for every row that propagates through a static forest on one thread.
template <template <class> class Scene>
void register_propagation(BenchmarkRegistry& benchmarks, const std::string& library,
                          const std::string& variant_name = {}) {
    const auto add = [&](const char* row, Trial::Work work) {
        benchmarks.add_variant(row, library, std::move(work), variant_name);
    };
    add("propagate", make_propagation_work<Scene<Transform>>());
    add("propagate-wide", make_propagation_work<Scene<Transform>>(ForestShape::wide));
    add("propagate-deep", make_propagation_work<Scene<Transform>>(ForestShape::deep));
    add("propagate-random", make_propagation_work<Scene<Transform>>(ForestShape::random));
    add("propagate-matrices", make_propagation_work<Scene<Matrix>>());
}

/// Also registers `Scene` as the single-threaded peer of Cairn's two threads.
template <template <class> class Scene>
void register_peer_propagation(BenchmarkRegistry& benchmarks, const std::string& library,
                               const std::string& variant_name) {
    register_propagation<Scene>(benchmarks, library, variant_name);
    benchmarks.add_variant("propagate-threads", library, make_propagation_work<Scene<Transform>>(),
                           variant_name);
}

} // namespace bench::game
