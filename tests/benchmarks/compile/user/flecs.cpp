#include "game.hpp"

#include <flecs.h>

int main() {
    const flecs::world world;
    return run_steps([&]<class A, class B>() {
        const flecs::entity entity = world.entity().set(A{1}).set(B{2});
        world.query<A, const B>().each([](A& a, const B& b) { a.value += b.value; });
        entity.remove<B>();
        return entity.get<A>().value;
    });
}
