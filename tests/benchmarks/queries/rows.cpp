#include "harness/rows.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title) {
        benchmarks.add({"queries", name, title, make_size_cases(make_peer_goal(1))});
    };
    add("range-for", "range-for");
    add("each-chunk", "each_chunk");
    add("inline", "a query written inline");
    add("optional", "an optional term");
    add("where", "where");
    add("order-by", "order_by, then select");
    add("changed", "write 1%, then visit the changed");
    add("try-get", "try_get, random order");
    add("has", "has, random order");
}};

} // namespace
} // namespace bench
