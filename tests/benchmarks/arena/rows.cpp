#include "harness/rows.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add = [&](const std::string& name, const char* title,
                         const Goal& goal = make_peer_goal(1)) {
        benchmarks.add({"arena", "arena-" + name, title, {{small, {goal}}, {large, {goal}}}});
    };
    add("create", "create");
    add("destroy", "destroy, in order");
    add("get-one", "get one component, in order");
    add("get-three", "get three components, in order");
    add("remove-add", "remove and add a component", {{"flecs"}, 1});
    add("two", "two systems");
    add("two-mixed", "two systems, mixed entities");
    add("seven", "seven systems");
    add("seven-mixed", "seven systems, mixed entities");
}};

} // namespace
} // namespace bench
