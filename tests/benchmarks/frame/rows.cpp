#include "harness/rows.hpp"
#include "frame/arrays.hpp"
#include "frame/work.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, std::vector<Case> cases) {
        benchmarks.add({"targets", name, title, std::move(cases)});
    };
    const Goal two_threads{{"flecs on two"}, 1};
    // With few entities the schedule stays on one thread, so the two runs differ by noise alone.
    const Goal no_slower{{"Cairn on one"}, 0.95};

    add("frame", "frame, one thread",
        {{small, {{{"flecs"}, 1.1}}}, {large, {{{"flecs"}, 1.3}}}, make_scaling_case()});
    add("frame-conditional", "frame of conditional assignments",
        {{small, {{{"flecs"}, 1.1}}}, {large, {{{"flecs"}, 1.3}}}});
    add("frame-threads", "frame, two threads",
        {{small, {no_slower, two_threads}}, {large, {{{"flecs on one"}, 2.5}, two_threads}}});
    add("frame-heavy", "frame of heavy arithmetic, two threads",
        {{small, {two_threads}}, {large, {two_threads}}});
    add("frame-archetypes", "frame, 1,000 archetypes",
        {{small, {make_peer_goal(1)}}, {large, {make_peer_goal(1)}}});

    benchmarks.add_variant("frame", FrameArrays::name, frame<FrameArrays, Sequential>);
}};

} // namespace
} // namespace bench
