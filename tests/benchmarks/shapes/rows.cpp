#include "harness/rows.hpp"

#include <string>

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add_shape = [&](const std::string& shape, const std::string& title,
                               std::size_t max_size) {
        const auto add = [&](const std::string& name, const std::string& work, const Goal& goal) {
            std::vector<Case> cases = make_size_cases(goal, max_size);
            // With 100 entities there cannot be 10,000 archetypes.
            // The game suite has the loop at 10k.
            if (shape == "scattered") {
                cases.erase(cases.begin(), cases.begin() + (name == "loop" ? 2 : 1));
            }
            benchmarks.add({"shapes", shape + '-' + name, title + ": " + work, std::move(cases)});
        };
        if (shape != "scattered") {
            add("create", "create", make_peer_goal(1));
        }
        add("get", "get", make_peer_goal(1));
        add("loop", "one loop", make_peer_goal(1));
        // EnTT moves no row, so it leads by as much as the row is wide.
        add("add-remove", "add then remove", {{"flecs"}, 1});
        add("destroy", "destroy", make_peer_goal(1));
    };
    add_shape("byte", "one byte", huge);
    add_shape("bulky", "500 bytes", large);
    add_shape("rich", "strings and vectors", large);
    add_shape("twenty", "twenty components", large);
    add_shape("scattered", "10,000 archetypes", large);
    benchmarks.add({"shapes", "reused-get", "much-used slots: get",
                    make_size_cases(make_peer_goal(1), large)});
}};

} // namespace
} // namespace bench
