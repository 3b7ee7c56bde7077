// A second workload, with the scenarios of the public ecs_benchmark suite: flat components of mixed
// sizes, ids visited in the order of creation, and systems that branch and draw.
#pragma once

#include "core/work.hpp"
#include "frame/work.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace bench::arena {

struct Location {
    float x = 0, y = 0;

    static Location make(std::uint32_t n) {
        return {static_cast<float>(n % 300), static_cast<float>(n % 199)};
    }
    [[nodiscard]] std::int64_t weight() const { return static_cast<std::int64_t>(x); }
    bool operator==(const Location&) const = default;
};

struct Heading {
    float x = 0, y = 0;

    static Heading make(std::uint32_t n) { return {static_cast<float>(n % 3), -1}; }
    [[nodiscard]] std::int64_t weight() const { return static_cast<std::int64_t>(x); }
    bool operator==(const Heading&) const = default;
};

struct Counters {
    std::int32_t ticks = 0;
    double seconds = 0;
    bool awake = false;
    std::uint64_t random_state = 1;

    static Counters make(std::uint32_t n) {
        return {static_cast<std::int32_t>(n % 97), 0, false, n + 1ULL};
    }
    [[nodiscard]] std::int64_t weight() const { return ticks; }
    bool operator==(const Counters&) const = default;
};

struct Life {
    enum class State : std::uint8_t { spawning, alive, dead };
    std::int32_t points = 0, max_points = 0;
    State state = State::spawning;

    static Life make(std::uint32_t n) { return {0, static_cast<std::int32_t>(5 + n % 11)}; }
    bool operator==(const Life&) const = default;
};

struct Glyph {
    char letter = ' ';

    static Glyph make(std::uint32_t) { return {}; }
    bool operator==(const Glyph&) const = default;
};

using Walker = Shape<Location, Heading>;
using Thinker = Shape<Location, Heading, Counters>;
using Statue = Shape<Location, Counters, Life, Damage, Glyph>;
using Fighter = Shape<Location, Heading, Counters, Life, Damage, Glyph>;

struct Walk {
    void operator()(Location& location, const Heading& heading) const {
        location = {location.x + heading.x * frame_seconds, location.y + heading.y * frame_seconds};
    }
};

struct Count {
    void operator()(Counters& counters) const {
        counters.ticks = (counters.ticks + 1) % 1'000'000;
        counters.seconds += 1.0 / 64;
        counters.awake = !counters.awake;
        counters.random_state = counters.random_state * 6364136223846793005ULL + 1;
    }
};

struct Turn {
    void operator()(const Location& location, Heading& heading, const Counters& counters) const {
        if (counters.ticks % 10 == 0) {
            const auto speed = static_cast<float>(counters.random_state >> 60U);
            heading = location.x > location.y ? Heading{-speed, 1} : Heading{1, -speed};
        }
    }
};

struct Revive {
    void operator()(Life& life) const {
        if (life.state != Life::State::alive) {
            life = {life.max_points, life.max_points, Life::State::alive};
        } else if (life.points <= 0) {
            life.state = Life::State::dead;
        }
    }
};

struct Strike {
    void operator()(Life& life, const Damage& damage) const {
        if (life.points > 0 && damage.attack > damage.defence) {
            life.points = std::max(life.points - damage.attack + damage.defence, 0);
        }
    }
};

struct Choose {
    void operator()(Glyph& glyph, const Life& life) const {
        glyph.letter = life.state == Life::State::dead ? '+' : life.max_points > 9 ? '@' : 'k';
    }
};

/// Adds glyphs up in each cell, so that the picture does not depend on the order of entities.
struct Draw {
    using Impure = void;
    static constexpr std::size_t width = 320;
    static constexpr std::size_t height = 240;
    static inline std::array<std::uint8_t, width * height> screen{};

    void operator()(const Location& location, const Glyph& glyph) const {
        const auto x = static_cast<std::uint32_t>(static_cast<std::int32_t>(location.x));
        const auto y = static_cast<std::uint32_t>(static_cast<std::int32_t>(location.y));
        if (x < width && y < height) {
            screen[y * width + x] += static_cast<std::uint8_t>(glyph.letter);
        }
    }
};

using TwoSystems = Frame<Walk, Count>;
using SevenSystems = Frame<Walk, Count, Turn, Revive, Strike, Choose, Draw>;

template <Store S, class Runner, class Systems, class... Entities>
void update(Trial& trial) {
    decltype(Draw::screen) drawn{};
    time_frame<S, Runner, Systems, Entities...>(trial,
                                                [&] { drawn = std::exchange(Draw::screen, {}); });
    trial.expect(drawn == Draw::screen, "the picture is right");
}

template <Store S>
void destroy_in_order(Trial& trial) {
    S store;
    const Ids<S> ids = Thinker::populate(store, trial.size());
    trial.time([&] { std::ranges::for_each(ids, [&](auto id) { store.destroy(id); }); });
    trial.expect(std::ranges::none_of(ids, [&](auto id) { return store.alive(id); }),
                 "every entity is dead");
}

template <Store S, class... Ts>
void get_in_order(Trial& trial) {
    S store;
    const Ids<S> ids = Thinker::populate(store, trial.size());
    time_sum(trial, (sum_weights<Ts>(ids.size()) + ...),
             [&ids, ... accessor = store.template access<Ts>()] {
                 std::int64_t total = 0;
                 for (const auto id : ids) {
                     total += (accessor.get(id).weight() + ...);
                 }
                 return total;
             });
}

template <Store S>
void remove_add(Trial& trial) {
    S store;
    const Ids<S> ids = Thinker::populate(store, trial.size());
    trial.repeat([&ids, locations = store.template access<Location>()] {
        std::uint32_t number = 0;
        for (const auto id : ids) {
            locations.remove(id);
            locations.add(id, Location::make(number++));
        }
    });
    Thinker::expect_intact(trial, store, ids);
}

template <Store S, class Runner = Sequential>
void register_arena(BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("arena-create", S::name, create<S, Thinker>);
    benchmarks.add_variant("arena-destroy", S::name, destroy_in_order<S>);
    benchmarks.add_variant("arena-get-one", S::name, get_in_order<S, Location>);
    benchmarks.add_variant("arena-get-three", S::name,
                           get_in_order<S, Location, Heading, Counters>);
    benchmarks.add_variant("arena-remove-add", S::name, remove_add<S>);
    benchmarks.add_variant("arena-two", S::name, update<S, Runner, TwoSystems, Thinker>);
    benchmarks.add_variant("arena-two-mixed", S::name,
                           update<S, Runner, TwoSystems, Thinker, Walker>);
    benchmarks.add_variant("arena-seven", S::name, update<S, Runner, SevenSystems, Fighter>);
    benchmarks.add_variant("arena-seven-mixed", S::name,
                           update<S, Runner, SevenSystems, Fighter, Statue, Thinker, Walker>);
}

} // namespace bench::arena
