#include "game.hpp"

import cairn;

int main() {
    cairn::World world;
    return run_steps([&]<class A, class B>() {
        const cairn::Entity entity = world.create(A{1}, B{2});
        world.query<A, const B>().each([](A& a, const B& b) { a.value += b.value; });
        world.remove<B>(entity);
        return world.get<A>(entity).value;
    });
}
