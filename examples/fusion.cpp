// Pure systems are fused: all of them run on one chunk while it is in the cache.
#include <cstdio>
#include <string>

import cairn.systems;

struct Position {
    float x = 0, y = 0;
};
struct Velocity {
    float x = 0, y = 0;
};
struct Fuse {
    int ticks = 0;
};
struct Frozen {};
struct Clock {
    float dt = 0.25F;
    int tick = 0;
};

int main() {
    cairn::World world;
    world.set_resource(Clock{});
    world.create_many(5000, Position{}, Velocity{1, 0});
    world.create_many(2000, Position{}, Velocity{}, Frozen{});
    world.create_many(300, Position{}, Velocity{0, 9}, Fuse{2});

    cairn::Schedule schedule{world, {.threads = 2}};
    schedule.add("tick", [](cairn::Res<Clock> clock) { ++clock->tick; });
    schedule.add_pure("fall", world.query<Velocity>().without<Frozen>(),
                      [](Velocity& v) { v.y -= 1; });
    schedule.add_pure("move", [](Position& p, const Velocity& v, cairn::Res<const Clock> clock) {
        p.x += v.x * clock->dt;
        p.y += v.y * clock->dt;
    });
    schedule.add_pure("burn", [](Fuse& fuse) { --fuse.ticks; });
    schedule.add("explode", [](cairn::Entity e, const Fuse& fuse, cairn::Commands& commands) {
        if (fuse.ticks == 0) {
            commands.destroy(e);
        }
    });

    std::fputs(schedule.plan().c_str(), stdout);
    schedule.run();
    schedule.run();
    std::printf("%zu entities after %d ticks\n", world.size(), world.resource<Clock>().tick);
}

// Output:
// 1. tick: once, on the calling thread
// 2. fall + move + burn: fused; ends because explode is not pure
//    fall + move on 5000 entities (1 archetype, 8 chunks)
//    move on 2000 entities (1 archetype, 3 chunks)
//    fall + move + burn on 300 entities (1 archetype, 1 chunk)
// 3. explode: row by row, on the calling thread
// 7000 entities after 2 ticks
