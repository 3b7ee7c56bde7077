// A game's own module, whose types are components and whose interface mentions Cairn's.
export module movement;

export import cairn;

export struct Position {
    float x = 0;
    float y = 0;
};

export struct Velocity {
    float x = 0;
    float y = 0;
};

export struct Dwarf {};

/// Adds a thousand dwarves, and returns the one who walks fastest.
export cairn::Entity populate(cairn::World& world) {
    static_cast<void>(world.create_many(999, Dwarf{}, Position{}, Velocity{1, 0}));
    return world.create(Dwarf{}, Position{}, Velocity{2, 3});
}

export void tick(cairn::World& world) {
    world.query<Position, const Velocity>().each([](Position& p, const Velocity& v) {
        p.x += v.x;
        p.y += v.y;
    });
}
