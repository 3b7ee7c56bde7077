// Changing all of a query's entities at once.
#include <cstdio>
#include <vector>

import cairn;

struct Tree {};
struct Wet {};
struct Burning {
    int heat;
};

int main() {
    cairn::World world;
    world.create_many(900, Tree{});
    world.create_many(100, Tree{}, Wet{});

    world.query<Tree>().set(Burning{300});
    world.query<Wet>().remove<Burning, Wet>();
    world.query<Burning>().destroy();
    std::printf("%zu trees remain\n", world.size());
}

// Output:
// 100 trees remain
