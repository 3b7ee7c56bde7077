// Propagating transforms through a hierarchy, in a query and in a system.
#include <cstdio>

import cairn.systems;

struct Local {
    float offset = 0;
    float scale = 1;
};
struct Global {
    float position = 0;
    float scale = 1;
};

int main() {
    cairn::World world;
    const cairn::Entity sword = world.create(Local{1, 1}, Global{});
    const cairn::Entity dwarf = world.create(Local{3, 0.5F}, Global{});
    const cairn::Entity cart = world.create(Local{100, 2}, Global{});
    world.link<cairn::ChildOf>(sword, dwarf);
    world.link<cairn::ChildOf>(dwarf, cart);

    const auto propagate = [](Global& global, const Local& local,
                              cairn::Parent<const Global> parent) {
        const Global base = parent ? *parent : Global{};
        global = {base.position + base.scale * local.offset, base.scale * local.scale};
    };
    world.query<Global, const Local, cairn::Parent<const Global>>().each(propagate);
    std::printf("the sword is at %g\n", static_cast<double>(world.get<Global>(sword).position));

    cairn::Schedule schedule{world};
    schedule.add_pure("drive", world.query<Local>().without_link<cairn::ChildOf>(),
                      [](Local& local) { local.offset += 10; });
    schedule.add_pure("propagate", propagate);
    schedule.run();
    std::printf("the sword is at %g\n", static_cast<double>(world.get<Global>(sword).position));

    const auto passengers = world.query<const Global>().with_link<cairn::ChildOf>(cart);
    std::printf("%zu in the cart\n", passengers.count());
}

// Output:
// the sword is at 107
// the sword is at 117
// 1 in the cart
