// The program that docs/tutorial.md builds up.
#include <filesystem>
#include <iostream>
#include <string>

import cairn.history;
import cairn.snapshot;
import cairn.sqlite;
import cairn.systems;

struct Position {
    float x = 0, y = 0;
};
struct Velocity {
    float x = 0, y = 0;
};
struct Health {
    int points = 100;
};
struct Name {
    std::string text;
};
struct Burning {};

struct Clock {
    float dt = 0.5F;
};

int main() {
    cairn::World world;
    const cairn::Entity urist = world.create(Name{"Urist"}, Position{}, Velocity{2, 0}, Health{});
    world.create_many(999, Position{}, Velocity{0, 1}, Health{25});

    world.get<Health>(urist).points -= 10;
    world.set(urist, Burning{});

    auto movers = world.query<Position, const Velocity>();
    movers.each([](Position& p, const Velocity& v) { p.x += v.x; });
    std::cout << movers.count() << " move, " << movers.with<Burning>().count() << " burning\n";

    cairn::Commands commands{world};
    world.query<const Health>().each([&](cairn::Entity e, const Health& health) {
        if (health.points < 50) {
            commands.set(e, Burning{});
        }
    });
    commands.apply();

    world.set_resource(Clock{});

    cairn::Schedule schedule{world};
    schedule.add_pure("move", [](Position& p, const Velocity& v, cairn::Res<const Clock> clock) {
        p.x += v.x * clock->dt;
        p.y += v.y * clock->dt;
    });
    schedule.add_pure("burn", world.query<Health>().with<Burning>(),
                      [](Health& health) { health.points -= 10; });
    schedule.add("die", [](cairn::Entity e, const Health& health, cairn::Commands& deferred) {
        if (health.points <= 0) {
            deferred.destroy(e);
        }
    });
    schedule.run();

    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Health>("Health");
    schema.add<Name>("Name");
    schema.add<Burning>("Burning");
    schema.add<Clock>("Clock");

    cairn::snapshot::save(world, schema, "slot1.cairn");
    schedule.run();
    schedule.run();
    std::cout << world.size() << " left after the fire\n";

    cairn::snapshot::load(world, schema, "slot1.cairn");
    std::cout << world.size() << " after the load, and " << world.get<Name>(urist).text << " has "
              << world.get<Health>(urist).points << " points\n";

    try {
        cairn::snapshot::load(world, schema, "slot2.cairn");
    } catch (const cairn::Error& error) {
        std::cerr << error.what() << '\n';
    }

    const cairn::Checkpoint before = cairn::checkpoint(world, schema);
    world.destroy(urist);
    cairn::restore(world, before);
    std::cout << "Urist is " << (world.alive(urist) ? "back" : "gone") << '\n';

    if (!std::filesystem::exists("world.db")) {
        cairn::sqlite::save(world, schema, "world.db");
    }
    cairn::sqlite::load(world, schema, "world.db");
    std::cout << "The database gives him " << world.get<Health>(urist).points << " points\n";
}

// Output:
// 1000 move, 1 burning
// 1 left after the fire
// 1000 after the load, and Urist has 80 points
// Urist is back
// The database gives him 80 points
