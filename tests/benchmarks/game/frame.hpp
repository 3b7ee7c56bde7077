// The fragmented frame: 30 small systems over 16 components, in archetypes of Zipf-distributed
// size.
#pragma once

#include "frame/work.hpp"
#include "harness/rows.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench::game {

inline constexpr std::size_t component_count = 16;
inline constexpr std::size_t system_count = 30;

/// Bit N is set if an entity has the component with index N.
using ComponentMask = std::uint32_t;

/// A component of 64 bytes if `IsWide`, and otherwise of 8, 12 or 16.
template <std::size_t Index, bool IsWide>
struct Attribute {
    static constexpr ComponentMask bit = 1U << Index;
    static constexpr std::size_t length = IsWide ? 16 : 2 + Index % 3;

    std::array<float, length> values = {};

    static Attribute make(std::uint32_t number) {
        Attribute attribute;
        for (std::size_t i = 0; i < length; ++i) {
            attribute.values[i] = static_cast<float>(1 + (number + Index + i) % 61);
        }
        return attribute;
    }
    bool operator==(const Attribute&) const = default;
};

/// A system that adds a fraction of `Sources`, or a constant if there are none, to `Target`.
template <class Target, class... Sources>
struct Accumulate {
    static constexpr ComponentMask mask = (Target::bit | ... | Sources::bit);

    void operator()(Target& target, const Sources&... sources) const {
        constexpr float step = 1.0F / 1024;
        Target result = target;
        [&]<std::size_t... Indexes>(std::index_sequence<Indexes...>) {
            const auto add = [&](std::size_t i) {
                result.values[i] += (1.0F + ... + sources.values[i % Sources::length]) * step;
            };
            (add(Indexes), ...);
        }(std::make_index_sequence<Target::length>{});
        target = result;
    }
};

/// Of every five systems, one has one term, three have two, and one has three.
template <std::size_t Index, bool IsWide>
auto make_system() {
    using Target = Attribute<Index % component_count, IsWide>;
    using First = Attribute<(Index + 1 + Index * 7 % 15) % component_count, IsWide>;
    using Second = Attribute<(Index + 1 + (Index * 7 + 4) % 15) % component_count, IsWide>;
    if constexpr (Index % 5 == 0) {
        return Accumulate<Target>{};
    } else if constexpr (Index % 5 == 4) {
        return Accumulate<Target, First, Second>{};
    } else {
        return Accumulate<Target, First>{};
    }
}

template <bool IsWide, std::size_t... Indexes>
Frame<decltype(make_system<Indexes, IsWide>())...> make_systems(std::index_sequence<Indexes...>);

template <bool IsWide, std::size_t... Indexes>
Terms<Attribute<Indexes, IsWide>...> make_attributes(std::index_sequence<Indexes...>);

/// How many archetypes have entities, and how many more had one that was destroyed.
struct Fragmentation {
    std::size_t archetype_count = 256;
    std::size_t empty_archetype_count = 0;
};

/// Returns `count` distinct, non-empty masks. Each bit is set with a probability of 35%.
std::vector<ComponentMask> make_archetype_masks(std::size_t count);

/// Returns an archetype index for each entity, in random order. Each archetype has one entity, and
/// the other entities follow Zipf's law.
std::vector<std::size_t> assign_archetypes(std::size_t entity_count, std::size_t archetype_count);

template <class System, class... Ts>
void run_on_tuple(std::tuple<Ts...>& entity) {
    [&]<class... Used>(Terms<Used...>) {
        System{}(std::get<std::remove_const_t<Used>>(entity)...);
    }(TermsOf<System>{});
}

/// Returns the components of entity `number` after `frame_count` frames, computed without a store.
template <class... Ts, class... Systems>
std::tuple<Ts...> simulate_entity(std::uint32_t number, ComponentMask mask, std::size_t frame_count,
                                  Terms<Ts...>, Frame<Systems...>) {
    using Function = void (*)(std::tuple<Ts...>&);
    std::array<Function, sizeof...(Systems)> matching{};
    std::size_t match_count = 0;
    ((matching[match_count] = run_on_tuple<Systems, Ts...>,
      match_count += (mask & Systems::mask) == Systems::mask ? 1U : 0U),
     ...);
    std::tuple<Ts...> entity{Ts::make(number)...};
    for (std::size_t frame_index = 0; frame_index < frame_count; ++frame_index) {
        for (std::size_t i = 0; i < match_count; ++i) {
            matching[i](entity);
        }
    }
    return entity;
}

template <Store S, class Runner, class Systems, class... Ts>
void time_fragmented_frame(Trial& trial, Fragmentation fragmentation, Terms<Ts...> attributes) {
    const auto [archetype_count, empty_count] = fragmentation;
    const std::vector<ComponentMask> masks = make_archetype_masks(archetype_count + empty_count);
    const std::vector<std::size_t> archetypes = assign_archetypes(trial.size(), archetype_count);
    S store;
    const auto create_entity = [&store, ... accessors = store.template access<Ts>()](
                                   ComponentMask mask, std::uint32_t number) {
        const auto id = store.create_empty();
        (((mask & Ts::bit) != 0 ? accessors.add(id, Ts::make(number)) : void()), ...);
        return id;
    };
    Ids<S> ids(trial.size());
    for (std::uint32_t number = 0; number < ids.size(); ++number) {
        ids[number] = create_entity(masks[archetypes[number]], number);
    }
    store.trim(); // Adding components one by one has left intermediate archetypes.
    for (std::size_t index = archetype_count; index < masks.size(); ++index) {
        store.destroy(create_entity(masks[index], 0));
    }

    auto run_frame = Runner::prepare(store, Systems{});
    const std::size_t frame_count = trial.repeat([&] { run_frame(); });

    const auto matches = [&, ... accessors = store.template access<Ts>()](std::uint32_t number) {
        const ComponentMask mask = masks[archetypes[number]];
        const auto expected = simulate_entity(number, mask, frame_count, attributes, Systems{});
        return (((mask & Ts::bit) == 0 || accessors.get(ids[number]) == std::get<Ts>(expected)) &&
                ...);
    };
    trial.expect(is_true_for_all(ids.size(), matches),
                 "every system has run on its entities once per frame, in order");
}

template <Store S, class Runner, bool IsWide = false>
Trial::Work make_frame_work(Fragmentation fragmentation = {}) {
    using Systems = decltype(make_systems<IsWide>(std::make_index_sequence<system_count>{}));
    using Attributes =
        decltype(make_attributes<IsWide>(std::make_index_sequence<component_count>{}));
    return [fragmentation](Trial& trial) {
        time_fragmented_frame<S, Runner, Systems>(trial, fragmentation, Attributes{});
    };
}

/// Registers `Runner` for the fragmented frame and its variations.
template <Store S, class Runner>
void register_frames(BenchmarkRegistry& benchmarks, const std::string& variant_name) {
    const auto add = [&](const char* row, Trial::Work work) {
        benchmarks.add_variant(row, S::name, std::move(work), variant_name);
    };
    add("fragmented", make_frame_work<S, Runner>());
    add("fragmented-32", make_frame_work<S, Runner>({.archetype_count = 32}));
    add("fragmented-2000", make_frame_work<S, Runner>({.archetype_count = 2000}));
    add("fragmented-empty", make_frame_work<S, Runner>({.empty_archetype_count = 2304}));
    add("fragmented-wide", make_frame_work<S, Runner, true>());
}

/// Registers `Runner` as a peer of both Cairn's schedule and its kept queries.
template <Store S, class Runner>
void register_peer_frames(BenchmarkRegistry& benchmarks, const std::string& variant_name) {
    register_frames<S, Runner>(benchmarks, variant_name);
    benchmarks.add_variant("fragmented-queries", S::name, make_frame_work<S, Runner>(),
                           variant_name);
}

} // namespace bench::game
