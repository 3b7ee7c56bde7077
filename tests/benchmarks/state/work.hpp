// Relations and whole-world operations.
#pragma once

#include "core/work.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

/// A shape of graph, in which every entity but the first links to one with a lower number.
struct Graph {
    const char* name;
    std::uint32_t (*target)(std::uint32_t source);
};

inline constexpr Graph star{"star", [](std::uint32_t) { return 0U; }};
inline constexpr Graph chain{"chain", [](std::uint32_t n) { return n - 1; }};
inline constexpr Graph web{"web", [](std::uint32_t n) { return (n * 2654435761U >> 4U) % n; }};
inline constexpr Graph tree{"tree", [](std::uint32_t n) { return (n - 1) / 8; }};

/// What is timed. `cascade` destroys the first entity, and leaves the rest to the relation.
enum class LinkOperation { link, unlink, destroy, cascade };

/// `S` has `link`, `unlink` and `linked` for one relation.
template <Store S>
Trial::Work make_link_work(Graph graph, LinkOperation operation) {
    return [graph, operation](Trial& trial) {
        S store;
        const Ids<S> ids = Plain::populate(store, trial.size());
        const auto count_links = [&](auto test) {
            std::size_t count = 0;
            for (std::uint32_t source = 1; source < ids.size(); ++source) {
                count += test(ids[source], ids[graph.target(source)]) ? 1U : 0U;
            }
            return count;
        };
        const auto linked = [&](auto a, auto b) { return store.linked(a, b); };
        const auto link_all = [&] {
            count_links([&](auto a, auto b) { return store.link(a, b), true; });
        };

        operation == LinkOperation::link ? trial.time(link_all) : link_all();
        trial.expect(count_links(linked) == ids.size() - 1, "every link is there");
        if (operation == LinkOperation::unlink) {
            trial.time(
                [&] { count_links([&](auto a, auto b) { return store.unlink(a, b), true; }); });
            trial.expect(count_links(linked) == 0, "no link is left");
        } else if (operation != LinkOperation::link) {
            const Ids<S> targets =
                operation == LinkOperation::cascade ? Ids<S>{ids[0]} : shuffle_ids(ids);
            trial.time(
                [&] { std::ranges::for_each(targets, [&](auto id) { store.destroy(id); }); });
            trial.expect(count_entities<Health>(store) == 0, "every entity is dead");
        }
    };
}

template <Store S>
void register_links(BenchmarkRegistry& benchmarks, Graph graph) {
    const std::string name = graph.name;
    benchmarks.add_variant("link-" + name, S::name, make_link_work<S>(graph, LinkOperation::link));
    benchmarks.add_variant("unlink-" + name, S::name,
                           make_link_work<S>(graph, LinkOperation::unlink));
    benchmarks.add_variant("destroy-" + name, S::name,
                           make_link_work<S>(graph, LinkOperation::destroy));
}

template <Store S>
void register_children(BenchmarkRegistry& benchmarks, Graph graph) {
    const std::string name = graph.name;
    benchmarks.add_variant("children-" + name, S::name,
                           make_link_work<S>(graph, LinkOperation::link));
    benchmarks.add_variant("cascade-" + name, S::name,
                           make_link_work<S>(graph, LinkOperation::cascade));
}

/// Times `clear`, which takes the store, or the store's `trim` after it.
template <Store S, class Clear>
void register_clearing(BenchmarkRegistry& benchmarks, Clear clear) {
    for (const bool trimming : {false, true}) {
        benchmarks.add_variant(trimming ? "trim" : "clear", S::name, [=](Trial& trial) {
            S store;
            const Ids<S> ids = Plain::populate(store, trial.size());
            if (trimming) {
                clear(store);
            }
            trial.time([&] { trimming ? store.trim() : clear(store); });
            trial.expect(std::ranges::none_of(ids, [&](auto id) { return store.alive(id); }),
                         "every entity is dead");
            Plain::expect_intact(trial, store, Plain::populate(store, trial.size()));
        });
    }
}

} // namespace bench
