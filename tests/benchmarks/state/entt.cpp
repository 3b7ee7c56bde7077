#include "stores/entt.hpp"

#include "state/work.hpp"

namespace bench {
namespace {

using S = EnttStore;

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_clearing<S>(benchmarks, [](S& store) { store.world.clear(); });
}};

} // namespace
} // namespace bench
