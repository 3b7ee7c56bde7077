// Saves glm's types through a header, and another library's type by listing its fields.
#include <cairn/glm.hpp>

#include <iostream>

import cairn.snapshot;

struct Bounds {
    Bounds() : min{0}, max{1} {}

    glm::vec3 min, max;
    float cached_volume = 1;
};

template <>
struct cairn::Fields<Bounds> {
    static void visit(auto& bounds, auto&& field) {
        field("min", bounds.min);
        field("max", bounds.max);
    }
};

struct Transform {
    glm::vec3 position{0};
    glm::quat rotation{1, 0, 0, 0};
    Bounds bounds = {};
};

int main() {
    cairn::Schema schema;
    schema.add<Transform>("Transform");

    cairn::World world;
    const cairn::Entity cart = world.create(Transform{.position = {1, 2, 3}});

    cairn::World loaded;
    cairn::snapshot::decode(loaded, schema, cairn::snapshot::encode(world, schema));
    const Transform& transform = loaded.get<Transform>(cart);
    std::cout << "z " << transform.position.z << ", w " << transform.rotation.w << '\n';
}

// Output:
// z 3, w 1
