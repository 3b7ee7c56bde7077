// EnTT's variants of the fragmented frame, the status effect and the single calls.
#include "stores/entt.hpp"

#include "game/calls.hpp"
#include "game/frame.hpp"
#include "game/status.hpp"

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace bench::game {
namespace {

using S = EnttStore;

/// Runs each system of several terms on a group. A storage can have only one owner, so the first
/// system that writes a component owns it, and the later ones use non-owning groups.
struct GroupRunner {
    template <std::size_t Index, class Target, class... Sources>
    static auto make_group(S& store, Accumulate<Target, Sources...>) {
        if constexpr (sizeof...(Sources) == 0) {
            return store.world.view<Target>();
        } else if constexpr (Index < component_count || Index % component_count % 5 == 0) {
            return store.world.group<Target>(entt::get<const Sources...>);
        } else {
            return store.world.group<>(entt::get<Target, const Sources...>);
        }
    }

    // GCC 16 does not finish compiling this as a lambda nested in `prepare`.
    template <std::size_t... Indexes, class... Systems>
    static auto make_frame(S& store, std::index_sequence<Indexes...>, Frame<Systems...>) {
        return [groups = std::tuple{make_group<Indexes>(store, Systems{})...}] {
            (std::get<Indexes>(groups).each(Systems{}), ...);
        };
    }

    template <class... Systems>
    static auto prepare(S& store, Frame<Systems...> systems) {
        return make_frame(store, std::index_sequence_for<Systems...>{}, systems);
    }
};

/// `Base::query` returns a view or an owning group. Both allow removing from the current entity.
template <class Base, class T>
struct Effect : AddRemoveEffect<Base, T> {
    void apply() {
        poisoned.each([](Health& health, const T& poison) { apply_poison(health, poison); });
    }

    void apply_and_expire() {
        poisoned.each([this](EnttId id, Health& health, const T& poison) {
            if (apply_expiring_poison(health, poison)) {
                this->poisons.remove(id);
            }
        });
    }

    decltype(std::declval<Base&>().template query<Health, const T>()) poisoned =
        this->template query<Health, const T>();
};

/// Walks the storage of the effect, and looks each `Health` up without a test for its presence.
struct StorageWalker : S {
    template <class Other, class T>
    struct Query {
        Registry::storage_for_type<Other>& others;
        Registry::storage_for_type<std::remove_const_t<T>>& poisons;

        template <class Visit>
        void each(Visit visit) const {
            for (auto [id, poison] : poisons.each()) {
                if constexpr (std::invocable<Visit, Id, Other&, T&>) {
                    visit(id, others.get(id), poison);
                } else {
                    visit(others.get(id), poison);
                }
            }
        }
    };

    template <class Other, class T>
    Query<Other, T> query() {
        return {world.storage<Other>(), world.storage<std::remove_const_t<T>>()};
    }
};

template <class T>
using ViewEffect = Effect<S, T>;
template <class T>
using GroupEffect = Effect<EnttGroups, T>;
template <class T>
using StorageEffect = Effect<StorageWalker, T>;

template <std::size_t& Counter>
void increment_counter() {
    ++Counter;
}

struct HookedStore : S {
    HookedStore() {
        world.on_construct<Burning>().connect<increment_counter<HookCounts::added>>();
        world.on_destroy<Burning>().connect<increment_counter<HookCounts::removed>>();
    }
};

auto make_selector(S& store) {
    return [&pool = store.world.storage<Health>()] {
        return Ids<S>(pool.data(), pool.data() + pool.size());
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    // A group visits only its matches, so the variations, which compile slowly, leave views out.
    benchmarks.add_variant("fragmented", S::name, make_frame_work<S, Sequential>(), "views");
    register_peer_frames<S, GroupRunner>(benchmarks, "groups");
    register_status<ViewEffect>(benchmarks, "view");
    register_status<GroupEffect>(benchmarks, "owning group");
    register_status<StorageEffect>(benchmarks, "storages");
    register_calls<S>(benchmarks);
    benchmarks.add_variant("get-three", S::name, make_get_three_work<S>(make_separate_reader<S>));
    benchmarks.add_variant("select", S::name, make_select_work<S, false>(make_selector));
    benchmarks.add_variant("hooks", S::name, time_hooks<HookedStore>);
}};

} // namespace
} // namespace bench::game
