// Simulates a world, saves it both ways, loads each save, and reads one of them with SQL.
#include "sql.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

import cairn.snapshot;
import cairn.sqlite;
import simulation;

namespace {

namespace fs = std::filesystem;

void run_timed(std::string_view description, std::invocable auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    std::cout << std::fixed << std::setprecision(1) << std::setw(9) << elapsed.count() << " ms  "
              << description << '\n';
}

void print_archetypes(cairn::World& world) {
    std::cout << "\n   entities  chunks  per chunk  archetype\n";
    for (const cairn::Archetype& archetype : world.archetypes()) {
        if (!archetype.empty()) {
            std::cout << std::setw(11) << archetype.size() << std::setw(8)
                      << archetype.chunk_count() << std::setw(11) << archetype.entities_per_chunk()
                      << ' ';
            std::vector<std::string_view> names = archetype.component_names();
            std::ranges::sort(names);
            for (const std::string_view name : names) {
                std::cout << ' ' << name;
            }
            std::cout << '\n';
        }
    }
    std::cout << '\n';
}

void check_equal(std::string_view when, const cairn::Schema& schema,
                 const std::vector<cairn::World*>& worlds) {
    const std::uint64_t original = cairn::snapshot::hash(*worlds.front(), schema);
    for (const cairn::World* world : worlds) {
        if (cairn::snapshot::hash(*world, schema) != original) {
            throw std::runtime_error{"the worlds differ " + std::string{when}};
        }
    }
    std::cout << "All three worlds are equal " << when << ": hash " << std::hex << original
              << std::dec << '\n';
}

void run(const fs::path& output_directory) {
    const cairn::Schema schema = make_schema();
    const fs::path snapshot = output_directory / "world.cairn";
    const fs::path database = output_directory / "world.db";
    fs::create_directories(output_directory);

    cairn::World world;
    run_timed("create 60,000 dwarves, 40,000 elves and two heroes",
              [&] { populate(world, 60'000, 40'000); });
    run_timed("simulate 60 ticks", [&] { simulate(world, 60); });
    print_archetypes(world);

    cairn::World from_snapshot;
    cairn::World from_database;
    run_timed("save the snapshot", [&] { cairn::snapshot::save(world, schema, snapshot); });
    run_timed("load it into a new world",
              [&] { cairn::snapshot::load(from_snapshot, schema, snapshot); });
    run_timed("save the database", [&] { cairn::sqlite::save(world, schema, database); });
    run_timed("load it into a new world",
              [&] { cairn::sqlite::load(from_database, schema, database); });
    std::cout << '\n';
    for (const fs::path& path : {snapshot, database}) {
        std::cout << std::setw(9) << fs::file_size(path) / 1024 << " KB  " << path.string() << '\n';
    }

    std::cout << '\n';
    const std::vector worlds{&world, &from_snapshot, &from_database};
    check_equal("after loading", schema, worlds);
    for (cairn::World* simulated : worlds) {
        simulate(*simulated, 10);
    }
    check_equal("ten ticks later", schema, worlds);
    print_sql(database);
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2 || argv[1][0] == '-') {
        std::cerr
            << "usage: cairn_demo DIRECTORY\nWrites world.cairn and world.db in that directory.\n";
        return 2;
    }
    try {
        run(fs::absolute(argv[1]));
    } catch (const std::exception& error) {
        std::cerr << "cairn_demo: " << error.what() << '\n';
        return 1;
    }
}
