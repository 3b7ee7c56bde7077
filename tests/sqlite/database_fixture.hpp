// Sample components, a database that holds them, and a user's connection to it. Include this last.
#pragma once

#include "support/temporary_directory.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sqlite3.h>

import cairn.sqlite;

namespace sqlite_test {

struct Dwarf {};
struct Elf {};
struct Position {
    float x = 0, y = 0, z = 0;
};
struct Health {
    std::int32_t points = 100;
};
struct Name {
    std::string text;
};
struct Inventory {
    std::vector<cairn::Entity> items;
    std::map<std::string, std::int32_t> goods;
};
struct Sword {
    std::uint8_t damage = 5;
    bool cursed = false;
};
struct Clock {
    std::int64_t tick = 0;
};

/// Returns the schema of all the types above.
cairn::Schema make_schema();

/// Adds an entity to `world` for each of the 256 subsets of those types.
void fill_every_archetype(cairn::World& world);

/// Returns the snapshot of `world`. Two snapshots are equal only if their worlds are identical.
std::string encode_snapshot(const cairn::World& world, const cairn::Schema& schema);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& bytes);

/// An ordinary SQLite connection, as another program would open.
class SqlClient {
public:
    explicit SqlClient(const std::filesystem::path& path);

    /// Runs `sql`, and returns its rows as the shell prints them. Throws if a statement fails.
    std::string operator()(const std::string& sql) const;

    [[nodiscard]] sqlite3* get_handle() const { return handle_.get(); }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

/// An empty world, and a path at which no file exists yet.
struct EmptyDatabaseFixture {
    support::TemporaryDirectory temp_directory;
    std::filesystem::path path = temp_directory / "world.db";
    cairn::Schema schema = make_schema();
    cairn::World world;
    cairn::World loaded_world;

    void save();
    cairn::LoadReport load();
    std::string execute_sql(const std::string& statements) const;

    /// Loads the file into `loaded_world`, and returns whether that equals `world`.
    bool loads_equal_world();
};

/// Three dwarves, an elf and a sword, already saved.
struct DatabaseFixture : EmptyDatabaseFixture {
    DatabaseFixture();

    cairn::Entity urist, dagna, borin, elf, sword;
};

inline const std::string dwarf_table = "archetype_Dwarf_Health_Inventory_Name_Position";
inline const std::string elf_table = "archetype_Elf_Health_Name_Position";

} // namespace sqlite_test
