// Autosaves to a database that a designer edits with SQL while the game runs.
#include <iostream>
#include <vector>

#include <sqlite3.h>

import cairn.sqlite;

struct Dwarf {};
struct Health {
    int points = 100;
};

int main() {
    cairn::Schema schema;
    schema.add<Dwarf>("Dwarf");
    schema.add<Health>("Health");

    cairn::World world;
    const std::vector<cairn::Entity> dwarves = world.create_many(1000, Dwarf{}, Health{});

    cairn::sqlite::Database db{"world.db"};
    std::cout << "first save: " << db.save(world, schema).rows_written << " rows\n";
    world.get<Health>(dwarves[6]).points = 3;
    std::cout << "second save: " << db.save(world, schema).rows_written << " row\n";

    // What the designer types into any SQLite tool.
    sqlite3* tool = nullptr;
    sqlite3_open("world.db", &tool);
    sqlite3_exec(tool, "UPDATE Health SET points = 50 WHERE points < 10", nullptr, nullptr,
                 nullptr);
    sqlite3_close(tool);

    try {
        db.save(world, schema);
    } catch (const cairn::Error& error) {
        if (error.code() != cairn::ErrorCode::edited) {
            throw;
        }
        db.load(world, schema);
    }
    std::cout << "after the edit: " << world.get<Health>(dwarves[6]).points << " points\n";
}

// Output:
// first save: 1000 rows
// second save: 1 row
// after the edit: 50 points
