#include "frame/work.hpp"
#include "harness/rows.hpp"

#include "frame/scheduled.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using S = CairnStore;
    benchmarks.add_variant("frame", cairn_library, frame<S, Scheduled<1>>);
    benchmarks.add_variant("frame", "Cairn unfused", frame<S, Sequential>);
    benchmarks.add_variant("frame-conditional", cairn_library,
                           frame<S, Scheduled<1>, ConditionalFrame>);
    benchmarks.add_variant("frame-threads", cairn_library, warmed_up_frame<S, Scheduled<2>>);
    benchmarks.add_variant("frame-threads", "Cairn on one", warmed_up_frame<S, Scheduled<1>>);
    benchmarks.add_variant("frame-heavy", cairn_library,
                           warmed_up_frame<S, Scheduled<2>, HeavyFrame>);
    benchmarks.add_variant("frame-heavy", "Cairn on one",
                           warmed_up_frame<S, Scheduled<1>, HeavyFrame>);
    benchmarks.add_variant("frame-archetypes", cairn_library, scattered_frame<S, Scheduled<1>>);
}};

} // namespace
} // namespace bench
