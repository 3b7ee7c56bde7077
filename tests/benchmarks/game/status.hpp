// The status effect: toggle a component on random entities, then run a system on those that have
// it.
#pragma once

#include "harness/rows.hpp"
#include "stores/population.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace bench::game {

template <std::size_t Bytes>
struct Poison {
    std::array<std::int32_t, Bytes / sizeof(std::int32_t)> damage = {3};
};

template <class Id>
struct Toggle {
    Id id = {};
    bool is_enabled = false;
};

/// The toggles of a cycle of frames, which ends in the initial state.
struct ToggleScript {
    std::vector<std::uint8_t> initial_states = {};
    std::vector<std::vector<Toggle<std::uint32_t>>> frames = {};
};

/// Returns a script that keeps `percent` of the entities enabled. Each frame toggles a random 10%
/// of them, or fewer if the enabled or the disabled ones are less than 5%.
ToggleScript make_toggle_script(std::size_t entity_count, std::size_t percent);

inline constexpr auto apply_poison = [](Health& health, const auto& poison) {
    health.points -= poison.damage[0];
};

/// Applies `poison`, and returns whether it has expired, which is true on every eighth call.
inline constexpr auto apply_expiring_poison = [](Health& health, const auto& poison) {
    apply_poison(health, poison);
    return (health.points & 7) == 0;
};

/// Runs one frame. If `IsExpiring`, every toggle enables, and the system disables in its loop.
template <bool IsExpiring, class Effect, class Id>
void run_status_frame(Effect& effect, const std::vector<Toggle<Id>>& toggles) {
    for (const auto& [id, is_enabled] : toggles) {
        if constexpr (IsExpiring) {
            effect.ensure_enabled(id);
        } else {
            effect.set_enabled(id, is_enabled);
        }
    }
    if constexpr (IsExpiring) {
        effect.apply_and_expire();
    } else {
        effect.apply();
    }
}

/// The reference implementation of an effect, on plain arrays.
struct EffectModel {
    void set_enabled(std::uint32_t number, bool is_enabled) { states[number] = is_enabled ? 1 : 0; }
    void ensure_enabled(std::uint32_t number) { states[number] = 1; }

    void apply() {
        for (std::size_t number = 0; number < states.size(); ++number) {
            if (states[number] != 0) {
                apply_poison(healths[number], Poison<4>{});
            }
        }
    }

    void apply_and_expire() {
        for (std::size_t number = 0; number < states.size(); ++number) {
            if (states[number] != 0 && apply_expiring_poison(healths[number], Poison<4>{})) {
                states[number] = 0;
            }
        }
    }

    std::vector<std::uint8_t> states = {};
    std::vector<Health> healths = {};
};

/// `Effect` is a store with the members of `EffectModel`, and with `initialize(id, is_enabled)`.
/// Its `set_enabled` is called only to change the state.
template <Store Effect, bool IsExpiring = false>
Trial::Work make_status_work(std::size_t percent) {
    return [percent](Trial& trial) {
        const ToggleScript script = make_toggle_script(trial.size(), percent);
        Effect effect;
        const Ids<Effect> ids = Plain::populate(effect, trial.size());
        EffectModel model{.states = script.initial_states};
        for (std::uint32_t number = 0; number < ids.size(); ++number) {
            effect.initialize(ids[number], model.states[number] != 0);
            model.healths.push_back(Health::make(number));
        }
        std::vector<std::vector<Toggle<typename Effect::Id>>> frames;
        for (const auto& toggles : script.frames) {
            auto& resolved = frames.emplace_back();
            for (const auto& [number, is_enabled] : toggles) {
                resolved.push_back({ids[number], is_enabled});
            }
        }

        std::size_t frame_count = 0;
        trial.repeat(
            [&] { run_status_frame<IsExpiring>(effect, frames[frame_count++ % frames.size()]); });

        for (std::size_t index = 0; index < frame_count; ++index) {
            run_status_frame<IsExpiring>(model, script.frames[index % frames.size()]);
        }
        const auto healths = effect.template access<Health>();
        const auto matches = [&](std::uint32_t number) {
            return healths.get(ids[number]) == model.healths[number];
        };
        trial.expect(is_true_for_all(ids.size(), matches),
                     "each entity has lost points in exactly the frames in which it was enabled");
    };
}

/// Registers `Effect<Poison<N>>` for the status effect and its variations.
template <template <class> class Effect>
void register_status(BenchmarkRegistry& benchmarks, const std::string& variant_name) {
    using Narrow = Effect<Poison<4>>;
    const auto add = [&](const char* row, Trial::Work work) {
        benchmarks.add_variant(row, Narrow::name, std::move(work), variant_name);
    };
    add("status", make_status_work<Narrow>(50));
    add("status-sparse", make_status_work<Narrow>(1));
    add("status-dense", make_status_work<Narrow>(99));
    add("status-wide", make_status_work<Effect<Poison<64>>>(50));
    add("status-in-loop", make_status_work<Narrow, true>(50));
}

/// The toggling members of an effect that adds and removes `T`.
template <Store S, class T>
struct AddRemoveEffect : S {
    void initialize(S::Id id, bool is_enabled) {
        if (is_enabled) {
            poisons.add(id, {});
        }
    }

    void set_enabled(S::Id id, bool is_enabled) {
        is_enabled ? poisons.add(id, {}) : poisons.remove(id);
    }

    void ensure_enabled(S::Id id) { initialize(id, !poisons.has(id)); }

    S::template Access<T> poisons = this->template access<T>();
};

} // namespace bench::game
