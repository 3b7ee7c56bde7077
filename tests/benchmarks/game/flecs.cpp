// flecs' variants of the fragmented frame, the status effect and the single calls.
#include "stores/flecs.hpp"

#include "game/calls.hpp"
#include "game/frame.hpp"
#include "game/status.hpp"

#include <cstdint>
#include <vector>

namespace bench::game {
namespace {

using S = FlecsStore;

/// Adds the trait `*Trait` to `T` before its first use.
template <class T, const ecs_entity_t* Trait>
struct TraitStore : S {
    TraitStore() { world.component<T>().add(*Trait); }
};

/// Gives `Base` the loops of an effect. flecs allows no change inside a loop, and a list of the
/// expired entities is cheaper than its command queue.
template <class Base, class T, bool IsSparse = false>
struct Effect : Base {
    template <class Visit>
    void for_each_poisoned(Visit visit) {
        if constexpr (IsSparse) {
            poisoned.each([&](flecs::entity entity, Health& health, const T& poison) {
                visit(entity.id(), health, poison);
            });
        } else {
            ecs_iter_t it = ecs_query_iter(this->world, poisoned.c_ptr());
            while (ecs_query_next(&it)) {
                auto visit_row = [&, id = it.entities](Health& health, const T& poison) mutable {
                    visit(*id++, health, poison);
                };
                for_each_row<Health, const T>(&it, visit_row);
            }
        }
    }

    void apply() {
        for_each_poisoned(
            [](S::Id, Health& health, const T& poison) { apply_poison(health, poison); });
    }

    void apply_and_expire() {
        expired.clear();
        for_each_poisoned([this](S::Id id, Health& health, const T& poison) {
            if (apply_expiring_poison(health, poison)) {
                expired.push_back(id);
            }
        });
        for (const S::Id id : expired) {
            this->set_enabled(id, false);
        }
    }

    flecs::query<Health, const T> poisoned = this->template query<Health, const T>().cached;
    std::vector<S::Id> expired;
};

template <class T>
struct ToggleStore : TraitStore<T, &EcsCanToggle> {
    void initialize(S::Id id, bool is_enabled) {
        poisons.add(id, {});
        set_enabled(id, is_enabled);
    }

    void set_enabled(S::Id id, bool is_enabled) {
        ecs_enable_id(poisons.world, id, poisons.component, is_enabled);
    }

    void ensure_enabled(S::Id id) { set_enabled(id, true); }

    S::Access<T> poisons = this->template access<T>();
};

template <class T>
using TableEffect = Effect<AddRemoveEffect<S, T>, T>;
template <class T>
using SparseEffect = Effect<AddRemoveEffect<TraitStore<T, &EcsDontFragment>, T>, T, true>;
template <class T>
using ToggleEffect = Effect<ToggleStore<T>, T>;

template <class Base>
struct HookedStore : Base {
    HookedStore() {
        this->world.template component<Burning>()
            .on_add([](Burning&) { ++HookCounts::added; })
            .on_remove([](Burning&) { ++HookCounts::removed; });
    }
};

/// Looks the record up once for the three components.
auto make_reader(S& store) {
    return [raw = store.world.c_ptr(), position = store.world.id<Position>().raw_id(),
            velocity = store.world.id<Velocity>().raw_id(),
            health = store.world.id<Health>().raw_id()](S::Id id) {
        const ecs_record_t* const record = flecs_entities_get(raw, id);
        const auto get_value = [&](ecs_id_t component) {
            return ecs_table_get_id(raw, record->table, component, ECS_RECORD_TO_ROW(record->row));
        };
        return sum_fields(*static_cast<const Position*>(get_value(position)),
                          *static_cast<const Velocity*>(get_value(velocity)),
                          *static_cast<const Health*>(get_value(health)));
    };
}

auto make_selector(S& store) {
    return [&store] { return store.select_with<Health>(); };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_peer_frames<S, Sequential>(benchmarks, "cached queries");
    register_status<TableEffect>(benchmarks, "add and remove");
    register_status<SparseEffect>(benchmarks, "DontFragment");
    register_status<ToggleEffect>(benchmarks, "CanToggle");
    register_calls<S>(benchmarks);
    benchmarks.add_variant("get-three", S::name, make_get_three_work<S>(make_reader), "one record");
    benchmarks.add_variant("get-three", S::name, make_get_three_work<S>(make_separate_reader<S>),
                           "three lookups");
    benchmarks.add_variant("select", S::name, make_select_work<S, false>(make_selector));
    benchmarks.add_variant("hooks", S::name, time_hooks<HookedStore<S>>, "tables");
    benchmarks.add_variant("hooks", S::name,
                           time_hooks<HookedStore<TraitStore<Burning, &EcsDontFragment>>>,
                           "DontFragment");
    benchmarks.add_variant("commands-create", S::name, create<FlecsDeferred>);
    benchmarks.add_variant("commands-three", S::name, time_three_changes<FlecsDeferred>);
}};

} // namespace
} // namespace bench::game
