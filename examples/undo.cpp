// An editor's undo and redo, with no code for any one kind of edit.
#include <iostream>
#include <stdexcept>
#include <string>

import cairn.history;

struct Name {
    std::string text;
};
struct Position {
    int x, y;
};

void print_scene(cairn::World& world) {
    std::cout << "scene:";
    world.query<const Name, const Position>().each([](const Name& name, const Position& position) {
        std::cout << ' ' << name.text << '@' << position.x;
    });
    std::cout << '\n';
}

int main() {
    cairn::Schema schema;
    schema.add<Name>("Name");
    schema.add<Position>("Position");
    cairn::World world;

    cairn::History history{world, schema, {.limit = 100}};

    const cairn::Entity dwarf = world.create(Name{"Urist"}, Position{0, 0});
    history.commit("add dwarf");
    world.get<Position>(dwarf).x = 5;
    history.commit("move dwarf");
    world.destroy(dwarf);
    history.commit("delete dwarf");

    std::cout << "Undo " << history.undo_label() << '\n';
    history.undo(); // The handle is alive again.
    print_scene(world);
    history.undo();
    print_scene(world);
    history.redo();
    print_scene(world);

    try {
        cairn::transaction(world, schema, [&] {
            world.create(Name{"wall"}, Position{1, 0});
            world.get<Position>(dwarf).x = 1;
            throw std::runtime_error{"the dwarf would be inside the wall"};
        });
    } catch (const std::runtime_error& error) {
        std::cout << error.what() << '\n'; // Neither change happened.
    }
    print_scene(world);
}

// Output:
// Undo delete dwarf
// scene: Urist@5
// scene: Urist@0
// scene: Urist@5
// the dwarf would be inside the wall
// scene: Urist@5
