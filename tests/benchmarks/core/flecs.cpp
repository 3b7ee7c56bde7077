#include "stores/flecs.hpp"

#include "core/work.hpp"

namespace bench {
namespace {

/// Keeps the component outside the tables, as EnTT does, at a cost to every loop that reads it.
struct SparseFlecs : FlecsStore {
    SparseFlecs() { world.component<Burning>().add(flecs::DontFragment); }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_core<FlecsStore>(benchmarks);
    benchmarks.add_variant("add-remove", "sparse flecs", add_remove<SparseFlecs>);
}};

} // namespace
} // namespace bench
