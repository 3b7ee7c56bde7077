#include "game.hpp"

#include <entt/entity/registry.hpp>

int main() {
    entt::registry world;
    return run_steps([&]<class A, class B>() {
        const entt::entity entity = world.create();
        world.emplace<A>(entity, 1);
        world.emplace<B>(entity, 2);
        world.view<A, const B>().each([](A& a, const B& b) { a.value += b.value; });
        world.remove<B>(entity);
        return world.get<A>(entity).value;
    });
}
