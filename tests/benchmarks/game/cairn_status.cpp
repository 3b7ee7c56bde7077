// Cairn's variant of the status effect.
#include "game/status.hpp"

#include "stores/cairn.hpp"

namespace bench::game {
namespace {

template <class T>
struct EnableBitEffect : CairnStore {
    void initialize(Id id, bool is_enabled) {
        world.set(id, T{});
        set_enabled(id, is_enabled);
    }

    void set_enabled(Id id, bool is_enabled) { world.set_enabled<T>(id, is_enabled); }
    void ensure_enabled(Id id) { set_enabled(id, true); }

    void apply() {
        poisoned.each([](Health& health, const T& poison) { apply_poison(health, poison); });
    }

    void apply_and_expire() {
        poisoned.each([this](Id id, Health& health, const T& poison) {
            if (apply_expiring_poison(health, poison)) {
                set_enabled(id, false);
            }
        });
    }

    cairn::Query<Health, const T> poisoned = world.query<Health, const T>();
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_status<EnableBitEffect>(benchmarks, "set_enabled");
}};

} // namespace
} // namespace bench::game
