#include "stores/flecs.hpp"

#include "frame/work.hpp"
#include "harness/rows.hpp"

namespace bench {
namespace {

/// flecs' own pipeline, on two threads.
struct Pipeline {
    template <class System, class... Ts>
    static void add(flecs::world& world, Terms<Ts...>) {
        world.system<Ts...>().multi_threaded().run([](flecs::iter& it) {
            const System system;
            while (it.next()) {
                for_each_row<Ts...>(it.c_ptr(), system);
            }
        });
    }

    template <class... Systems>
    static auto prepare(FlecsStore& store, Frame<Systems...>) {
        (add<Systems>(store.world, TermsOf<Systems>{}), ...);
        store.world.set_threads(2);
        return [&store] { store.world.progress(frame_seconds); };
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using S = FlecsStore;
    benchmarks.add_variant("frame", "flecs", frame<S, Sequential>);
    benchmarks.add_variant("frame-conditional", "flecs", frame<S, Sequential, ConditionalFrame>);
    benchmarks.add_variant("frame-threads", "flecs on one", warmed_up_frame<S, Sequential>);
    benchmarks.add_variant("frame-threads", "flecs on two", warmed_up_frame<S, Pipeline>);
    benchmarks.add_variant("frame-heavy", "flecs on two", warmed_up_frame<S, Pipeline, HeavyFrame>);
    benchmarks.add_variant("frame-archetypes", "flecs", scattered_frame<S, Sequential>);
}};

} // namespace
} // namespace bench
