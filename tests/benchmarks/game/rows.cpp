// The rows and targets of the suites `game` and `game-extra`.
#include "harness/rows.hpp"

#include <cstddef>
#include <utility>
#include <vector>

namespace bench {
namespace {

/// Returns `goals` at 2k, 20k and 200k entities, or `large_goals` at 200k if there are any.
std::vector<Case> make_cases(const std::vector<Goal>& goals,
                             const std::vector<Goal>& large_goals = {}) {
    return {{small_game, goals},
            {medium_game, goals},
            {large_game, large_goals.empty() ? goals : large_goals}};
}

void add_target_rows(BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, std::vector<Case> cases,
                         const char* unit = "ns") {
        benchmarks.add({"game", name, title, std::move(cases), unit});
    };
    const Goal no_target = make_peer_goal(0);
    const Goal twice_flecs{{"flecs"}, 2};
    const std::vector<Case> command_cases = make_cases({{{"direct"}, 0.67}, {{"flecs"}, 1}});

    add("fragmented", "fragmented frame", make_cases({make_peer_goal(1.6)}, {make_peer_goal(2)}));
    add("fragmented-queries", "fragmented frame, kept queries", make_cases({no_target}));
    add("status", "status effect", make_cases({make_peer_goal(4)}));
    add("propagate", "transform propagation",
        make_cases({make_peer_goal(2)}, {make_peer_goal(1.3)}));
    add("propagate-threads", "propagation, two threads",
        make_cases({no_target}, {make_peer_goal(2)}));
    add("propagate-churn", "propagation, 1% of trees change",
        make_cases({{{"static"}, 0.5}, no_target}));
    add("instantiate", "spawn from a prefab", make_cases({make_peer_goal(4)}));
    add("instantiate-many", "spawn from a prefab, in bulk", make_cases({make_peer_goal(4)}));
    add("clone-rich", "clone, strings and vectors", make_cases({no_target}));
    add("hierarchy-memory", "memory of ChildOf", make_cases({{.target = 24}}), "bytes per entity");
    add("set", "set a present component", make_cases({{{"EnTT"}, 0.9}}));
    add("get-changed", "writing get, followed by changed", make_cases({{{"plain"}}}));
    add("get-three", "get three components", make_cases({no_target}));
    add("select", "select", make_cases({no_target}));
    add("hooks", "add then remove, with hooks",
        make_cases({make_peer_goal(0.6), {{"no hooks"}, 1 / 1.2}}));
    add("commands-create", "Commands: create", command_cases);
    add("commands-three", "Commands: three per entity", command_cases);
    add("archetypes-memory", "10,000 archetypes: memory", {{small, {{.target = 16}}}}, "MB");
    add("archetypes-loop", "10,000 archetypes: one loop", {{small, {twice_flecs}}});
    add("archetypes-bulk", "1,000 archetypes: bulk add then remove", {{small, {twice_flecs}}});
}

/// Variations that have no target of their own, so each asks only for the speed of the best peer.
void add_extra_rows(BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, const char* unit = "ns") {
        benchmarks.add({"game-extra", name, title, make_cases({make_peer_goal(1)}), unit});
    };
    add("fragmented-32", "fragmented frame, 32 archetypes");
    add("fragmented-2000", "fragmented frame, 2,000 archetypes");
    add("fragmented-wide", "fragmented frame, 64-byte components");
    add("fragmented-empty", "fragmented frame, 90% empty archetypes");
    add("status-sparse", "status effect, 1% enabled");
    add("status-dense", "status effect, 99% enabled");
    add("status-wide", "status effect, 64-byte component");
    add("status-in-loop", "status effect, disabled inside the loop");
    add("propagate-wide", "propagation, 999 children per root");
    add("propagate-deep", "propagation, chains of 100");
    add("propagate-random", "propagation, random trees");
    add("propagate-matrices", "propagation, 4x4 matrices");
    add("clone", "clone");
    add("with-link", "with_link, 1% match", "ns per match");
    add("with-link-target", "with_link to one target, 1% match", "ns per match");
    add("without-link", "without_link, 1% match", "ns per match");
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    add_target_rows(benchmarks);
    add_extra_rows(benchmarks);
}};

} // namespace
} // namespace bench
