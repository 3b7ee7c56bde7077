// A module with private types whose names and sizes `name_collision_test.cpp` also uses.
module;

#include <type_traits>

export module name_collision;

import cairn;

struct Charge {
    float coulombs = 0;
};
struct Marked {};

/// Creates an entity with both types, and uses them as a resource and a relation too.
export cairn::Entity add_private_types(cairn::World& world) {
    const cairn::Entity entity = world.create(Charge{1.5F}, Marked{});
    world.set_resource(Charge{2.5F});
    world.link<Marked>(entity, entity);
    return entity;
}

/// Returns the sum of the entity's and the resource's values.
export float sum_private_values(const cairn::World& world, cairn::Entity entity) {
    return world.get<Charge>(entity).coulombs + world.resource<Charge>().coulombs;
}
