#include "state/work.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add_commands = [&](const char* name, const char* title) {
        const std::vector<Goal> goals{{{"direct"}, 1 / 1.5}, {{"flecs"}, 1}};
        benchmarks.add({"targets", name, title, {{small, goals}, {large, goals}}});
    };
    add_commands("commands", "Commands: add then remove");
    add_commands("commands-destroy", "Commands: destroy, random order");

    const auto add = [&](const std::string& name, const std::string& title, std::size_t max_size) {
        benchmarks.add({"state", name, title, make_size_cases(make_peer_goal(1), max_size)});
    };
    add("clear", "clear", huge);
    benchmarks.add({"state", "trim", "trim, after clear", make_size_cases(make_peer_goal(0))});
    for (const std::string graph : {star.name, chain.name, web.name}) {
        add("link-" + graph, "link, in a " + graph, large);
        add("unlink-" + graph, "unlink, in a " + graph, large);
        add("destroy-" + graph, "destroy, random order, in a " + graph, large);
    }
    for (const std::string graph : {tree.name, chain.name}) {
        add("children-" + graph, "link ChildOf, in a " + graph, large);
        add("cascade-" + graph, "destroy the root of a " + graph, large);
    }
}};

} // namespace
} // namespace bench
