// Cairn's variants of the fragmented frame.
#include "game/frame.hpp"

#include "frame/scheduled.hpp"

namespace bench::game {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_frames<CairnStore, Scheduled<1>>(benchmarks, "schedule");
    benchmarks.add_variant("fragmented-queries", cairn_library,
                           make_frame_work<CairnStore, Sequential>());
}};

} // namespace
} // namespace bench::game
