#pragma once

#include "frame/systems.hpp"
#include "harness/trial.hpp"
#include "stores/population.hpp"

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

namespace bench {

template <Store S, class... Ts>
auto make_query(S& store, Terms<Ts...>) {
    return store.template query<Ts...>();
}

/// Runs each system over the whole world, and then the next.
struct Sequential {
    template <Store S, class... Systems>
    static auto prepare(S& store, Frame<Systems...>) {
        return [... queries = make_query(store, TermsOf<Systems>{})]() mutable {
            (queries.each(Systems{}), ...);
        };
    }
};

/// Runs a system on one entity's components, if it has those that the system takes.
template <class System, class... Own, class... Ts>
void apply(std::tuple<Own...>& entity, Terms<Ts...>) {
    constexpr auto has = []<class T>(T*) { return (std::same_as<const T, const Own> || ...); };
    if constexpr ((has(static_cast<Ts*>(nullptr)) && ...)) {
        System{}(std::get<std::remove_const_t<Ts>>(entity)...);
    }
}

/// Returns whether the components of `ids` equal the result of `frames` frames, computed without a
/// store.
template <Store S, class... Ts, class... Systems>
bool matches_simulation(S& store, const Ids<S>& ids, std::size_t frames, Shape<Ts...>,
                        Frame<Systems...>) {
    const std::tuple access{store.template access<Ts>()...};
    for (std::uint32_t number = 0; number < ids.size(); ++number) {
        std::tuple<Ts...> expected{Ts::make(number)...};
        for (std::size_t frame = 0; frame < frames; ++frame) {
            (apply<Systems>(expected, TermsOf<Systems>{}), ...);
        }
        const auto stored = [&](auto... accessor) {
            return std::tuple<Ts...>{accessor.get(ids[number])...};
        };
        if (std::apply(stored, access) != expected) {
            return false;
        }
    }
    return true;
}

/// Times a frame over equal numbers of each of these entities.
template <Store S, class Runner, class Systems, class... Entities>
void time_frame(Trial& trial, const Trial::Action& before_checking = [] {}) {
    S store;
    auto run = Runner::prepare(store, Systems{});
    const std::array ids{Entities::populate(store, trial.size() / sizeof...(Entities))...};
    const std::size_t frames = trial.repeat([&] { run(); });
    before_checking();
    auto next = ids.begin();
    trial.expect((matches_simulation(store, *next++, frames, Entities{}, Systems{}) && ...),
                 "every system has run on its entities once per frame, in order");
}

template <Store S, class Runner, class Systems = LightFrame>
void frame(Trial& trial) {
    time_frame<S, Runner, Systems, Rock, Bird, Sheep, Knight>(trial);
}

/// Times the frame after a warm-up. The kernel may keep a new thread on the core of its parent
/// until both have been busy.
template <Store S, class Runner, class Systems = LightFrame>
void warmed_up_frame(Trial& trial) {
    trial.warm_up_for(std::chrono::milliseconds{50});
    frame<S, Runner, Systems>(trial);
}

/// The same entities, in a thousand archetypes.
template <Store S, class Runner>
void scattered_frame(Trial& trial) {
    time_frame<S, Runner, LightFrame, Scattered<Rock, 250>, Scattered<Bird, 250>,
               Scattered<Sheep, 250>, Scattered<Knight, 250>>(trial);
}

} // namespace bench
