module;

#include "components.hpp"

#include <algorithm>
#include <cstdint>

module simulation;

import cairn.schema;
import cairn.systems;

namespace {

constexpr float edge = 500;
constexpr std::int32_t full_health = 100;

std::uint32_t next_random(std::uint32_t& state) {
    state = state * 1664525U + 1013904223U;
    return state >> 8U;
}

/// A multiple of a quarter, between `-limit` and `limit`.
float random_within(std::uint32_t& state, float limit) {
    return static_cast<float>(next_random(state) % static_cast<std::uint32_t>(8 * limit)) / 4 -
           limit;
}

void add_systems(cairn::Schedule& schedule, cairn::World& world) {
    // These four are fused: they all run on one chunk while it is in the cache.
    schedule.add_pure("walk", world.query<Position, const Velocity>().without<Resting>(),
                      [](Position& p, const Velocity& v, cairn::Res<const Clock> clock) {
                          p.x += v.x * clock->seconds_per_tick;
                          p.y += v.y * clock->seconds_per_tick;
                      });
    schedule.add_pure("turn back", [](const Position& p, Velocity& v) {
        v.x = p.x * v.x > 0 && p.x * p.x > edge * edge ? -v.x : v.x;
        v.y = p.y * v.y > 0 && p.y * p.y > edge * edge ? -v.y : v.y;
    });
    schedule.add_pure("dig", world.query<Pickaxe, Health>().without<Resting>(),
                      [](Pickaxe& pickaxe, Health& health) {
                          pickaxe.gold += next_random(pickaxe.random_state) % 16 == 0 ? 1 : 0;
                          health.points -= 1;
                      });
    schedule.add_pure("recover", world.query<Health>().with<Resting>(), [](Health& health) {
        health.points = std::min(health.points + 3, full_health);
    });

    // These move entities between archetypes, so they go through commands.
    schedule.add("lie down", world.query<const Health>().without<Resting>(),
                 [](cairn::Entity entity, const Health& health, cairn::Commands& commands) {
                     if (health.points < 10) {
                         commands.set(entity, Resting{});
                     }
                 });
    schedule.add("get up", world.query<const Health>().with<Resting>(),
                 [](cairn::Entity entity, const Health& health, cairn::Commands& commands) {
                     if (health.points == full_health) {
                         commands.remove<Resting>(entity);
                     }
                 });
    schedule.add("tick", [](cairn::World& all) { ++all.resource<Clock>().tick; });
}

} // namespace

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Dwarf>("Dwarf");
    schema.add<Elf>("Elf");
    schema.add<Resting>("Resting");
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Health>("Health");
    schema.add<Pickaxe>("Pickaxe");
    schema.add<Hero>("Hero");
    schema.add<Clock>("Clock");
    return schema;
}

void populate(cairn::World& world, std::uint32_t dwarves, std::uint32_t elves) {
    world.set_resource(Clock{});
    world.create(Dwarf{}, Position{}, Health{}, Hero{"Urist", {"lantern", "ale"}});
    world.create(Elf{}, Position{}, Health{}, Hero{"Nimue", {"bow", "harp"}});

    std::uint32_t random = 1;
    for (std::uint32_t number = 0; number < dwarves + elves; ++number) {
        const bool dwarf = number < dwarves;
        const Position position{random_within(random, edge), random_within(random, edge),
                                dwarf ? -40.0F : 0.0F};
        const Velocity velocity{random_within(random, 4), random_within(random, 4), 0};
        const Health health{static_cast<std::int32_t>(20 + next_random(random) % 81)};
        if (dwarf) {
            world.create(Dwarf{}, position, velocity, health, Pickaxe{.random_state = number});
        } else {
            world.create(Elf{}, position, velocity, health);
        }
    }
}

void simulate(cairn::World& world, int ticks) {
    cairn::Schedule schedule{world, {.threads = 2}};
    add_systems(schedule, world);
    for (int tick = 0; tick < ticks; ++tick) {
        schedule.run();
    }
}
