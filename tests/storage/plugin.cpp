// Uses a world from a shared library that has its own copy of Cairn.
#include "support/components.hpp"

#include <vector>

import cairn;

#include "storage/plugin.hpp"

namespace {
struct Hidden {
    int value = 0;
};
} // namespace

void heal_in_plugin(cairn::World& world) {
    world.query<support::Health>().each([](support::Health& health) { ++health.points; });
    for (const cairn::Entity entity : world.query<support::Health>().select()) {
        world.set(entity, support::Position{}, Hidden{9});
    }
    // These must compile without a warning about hidden types.
    using Mover = cairn::Kind<support::Position, support::Velocity>;
    world.create_many(2, support::Velocity{});
    world.set(world.create(Mover{}, support::Name{}), Mover{}, support::Name{});
    world.query<>().with<support::Velocity>().set(support::Position{});
    cairn::Commands commands{world};
    commands.create(support::Position{});
    commands.apply();
}
