// A frame: seven small systems over six components, in four archetypes of equal size.
#pragma once

#include "stores/population.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>

namespace bench {

struct Mind {
    std::uint32_t random_state = 1;
    float age = 0;

    static Mind make(std::uint32_t n) { return {n * 2654435761U | 1U, 0}; }
    bool operator==(const Mind&) const = default;
};

struct Damage {
    std::int32_t attack = 0, defence = 0;

    static Damage make(std::uint32_t n) { return {static_cast<std::int32_t>(n % 11), 2}; }
    bool operator==(const Damage&) const = default;
};

struct Sprite {
    std::uint32_t image_index = 0;

    static Sprite make(std::uint32_t) { return {}; }
    bool operator==(const Sprite&) const = default;
};

using Rock = Shape<Position, Velocity>;
using Bird = Shape<Position, Velocity, Mind>;
using Sheep = Shape<Position, Velocity, Health, Sprite>;
using Knight = Shape<Position, Velocity, Mind, Health, Damage, Sprite>;

inline constexpr float frame_seconds = 1.0F / 64;

struct Move {
    void operator()(Position& p, const Velocity& v) const {
        p = {p.x + v.x * frame_seconds, p.y + v.y * frame_seconds, p.z + v.z * frame_seconds};
    }
};

struct Fall {
    void operator()(Velocity& v) const { v.y -= 9.8F * frame_seconds; }
};

struct Think {
    void operator()(Mind& mind) const {
        mind.random_state ^= mind.random_state << 13U;
        mind.random_state ^= mind.random_state >> 17U;
        mind.random_state ^= mind.random_state << 5U;
        mind.age += frame_seconds;
    }
};

struct Steer {
    void operator()(Velocity& v, const Mind& mind) const {
        v.x += static_cast<float>(static_cast<std::int32_t>(mind.random_state & 255U) - 128) / 1024;
    }
};

struct Hurt {
    void operator()(Health& health, const Damage& damage) const {
        health.points -= std::max(damage.attack - damage.defence, 0);
    }
};

struct Heal {
    void operator()(Health& health) const {
        health.points =
            health.points <= 0 ? health.max_points : std::min(health.points + 1, health.max_points);
    }
};

struct SelectSprite {
    void operator()(Sprite& sprite, const Health& health) const {
        sprite.image_index = health.points * 2 > health.max_points ? 1 : 2;
    }
};

/// A system that is bound by arithmetic: four steps around a planet.
struct Orbit {
    void operator()(Position& p, Velocity& v) const {
        for (int step = 0; step < 4; ++step) {
            const float square = p.x * p.x + p.y * p.y + p.z * p.z + 1;
            const float pull = frame_seconds / (square * std::sqrt(square));
            v = {v.x - p.x * pull, v.y - p.y * pull, v.z - p.z * pull};
            Move{}(p, v);
        }
    }
};

// Systems that assign conditionally, which a compiler may turn into a branch or a masked store.

struct Bounce {
    void operator()(Velocity& v, const Position& p) const { v.y = p.y < 0 ? 2 : v.y; }
};

struct Turn {
    void operator()(Velocity& v, const Mind& mind) const {
        v.x = (mind.random_state & 15U) == 0 ? -v.x : v.x;
    }
};

struct Revive {
    void operator()(Health& health) const {
        health.points = health.points <= 0 ? health.max_points : health.points;
    }
};

template <class... Systems>
struct Frame {};

using LightFrame = Frame<Move, Fall, Think, Steer, Hurt, Heal, SelectSprite>;
using ConditionalFrame = Frame<Move, Fall, Bounce, Think, Turn, Hurt, Revive>;
using HeavyFrame = Frame<Orbit, Fall, Think, Steer, Hurt, Heal, SelectSprite>;

/// The components that a system takes.
template <class... Ts>
struct Terms {};

template <class System, class... Ts>
Terms<Ts...> terms_of(void (System::*)(Ts&...) const);

template <class System>
using TermsOf = decltype(terms_of(&System::operator()));

} // namespace bench
