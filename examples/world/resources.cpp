// Resources: one value of a type for each world.
#include <cstdio>

import cairn;

struct Clock {
    int tick = 0;
};

int main() {
    cairn::World world;
    world.set_resource(Clock{});
    world.resource<Clock>().tick += 1;
    std::printf("tick %d\n", world.resource<const Clock>().tick);
}

// Output:
// tick 1
