#include <cstdio>

import cairn.sqlite;

struct Position {
    float x, y;
};
struct Velocity {
    float x, y;
};

int main() {
    cairn::World world;
    const cairn::Entity dwarf = world.create(Position{0, 0}, Velocity{1, 2});
    world.query<Position, const Velocity>().each(
        [](Position& p, const Velocity& v) { p = {p.x + v.x, p.y + v.y}; });

    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    cairn::sqlite::save(world, schema, "world.db"); // SELECT entity, x, y FROM Position

    cairn::World loaded;
    cairn::sqlite::load(loaded, schema, "world.db");
    std::printf("y = %g\n", loaded.get<Position>(dwarf).y);
}

// Output:
// y = 2
