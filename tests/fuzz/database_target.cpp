// The database fuzz target: it loads a file or an edited seed, and saves over it.
#include "fuzz/database_target.hpp"
#include "sqlite/vfs_shim.hpp"
#include "support/temporary_directory.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <string_view>

#include <sqlite3.h>

#include "fuzz/sample_types.hpp"

import cairn.snapshot;
import cairn.sqlite;

namespace {

namespace fs = std::filesystem;
using ConnectionHandle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

/// Returns the path of the fuzzed file, whose syncs are skipped.
const fs::path& get_input_path() {
    static const disk::VfsShim no_sync_vfs{nullptr};
    static const support::TemporaryDirectory directory;
    static const fs::path path = directory / "input.db";
    return path;
}

ConnectionHandle open_input_file() {
    sqlite3* db = nullptr;
    sqlite3_open(get_input_path().string().c_str(), &db);
    return {db, sqlite3_close};
}

void write_input_file(std::string_view bytes) {
    for (const char* suffix : {"", "-journal", "-wal", "-shm"}) {
        fs::remove(fs::path{get_input_path()} += suffix);
    }
    std::ofstream{get_input_path(), std::ios::binary} << bytes;
}

template <class... Values>
void execute_sql(const ConnectionHandle& db, const char* format, Values... values) {
    const std::unique_ptr<char, void (*)(void*)> sql{sqlite3_mprintf(format, values...),
                                                     sqlite3_free};
    sqlite3_exec(db.get(), sql.get(), nullptr, nullptr, nullptr);
}

std::string make_seed(bool uses_old_schema) {
    write_input_file({});
    cairn::World world;
    sample_types::populate_world(world, uses_old_schema);
    cairn::sqlite::save(world, sample_types::get_schema(uses_old_schema), get_input_path());
    // Special floats in a column and in JSON give the seed each kind of patch.
    execute_sql(
        open_input_file(),
        R"(UPDATE archetype_Miner SET Position_x = '-Zero', Position_y = 'NaN' WHERE row_order = 2;
           UPDATE %s SET prices = '{"ale": 0.5, "gem": "NaN"}', home = '{"x": "NaN"}')",
        uses_old_schema ? "Sack" : "Bag");
    cairn::sqlite::load(world, sample_types::get_schema(uses_old_schema), get_input_path());
    cairn::sqlite::save(world, sample_types::get_schema(uses_old_schema), get_input_path(),
                        {.metadata = {{"a", "b"}}});
    // Without the views, most of what a fuzzer can change matters to a load.
    const ConnectionHandle db = open_input_file();
    execute_sql(
        db, "%s",
        "PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE type IN ('view', 'trigger');"
        "PRAGMA writable_schema = RESET; UPDATE cairn_format SET token = 1;"
        "PRAGMA page_size = 512; VACUUM");
    std::ostringstream bytes;
    bytes << std::ifstream{get_input_path(), std::ios::binary}.rdbuf();
    return bytes.str();
}

void apply_edits(const std::string& edits) {
    write_input_file(get_database_seed(edits.starts_with("old\n")));
    const ConnectionHandle db = open_input_file();
    execute_sql(db, "%s", "PRAGMA journal_mode = OFF; BEGIN");
    std::istringstream lines{edits};
    std::string line;
    for (int edit_count = 0; edit_count < 32 && std::getline(lines, line); ++edit_count) {
        std::array<std::string, 4> cells;
        std::istringstream fields{line};
        for (std::string& cell : cells) {
            std::getline(fields, cell, &cell == &cells.back() ? '\n' : '|');
        }
        const auto& [table, column, row, value] = cells;
        if (column == "-") {
            execute_sql(db, R"(DELETE FROM "%w" WHERE row_order = %Q)", table.c_str(), row.c_str());
        } else if (table == "cairn_patches") { // Its rows are identified by their column's name.
            execute_sql(db, R"(UPDATE cairn_patches SET "%w" = %Q WHERE column_name = %Q)",
                        column.c_str(), value.c_str(), row.c_str());
        } else {
            execute_sql(db, R"(INSERT OR IGNORE INTO "%w" (row_order) VALUES (%Q);
                       UPDATE "%w" SET "%w" = %Q WHERE row_order = %Q)",
                        table.c_str(), row.c_str(), table.c_str(), column.c_str(),
                        value == "NULL" ? nullptr : value.c_str(), row.c_str());
        }
    }
    execute_sql(db, "%s", "COMMIT");
}

/// Saves a changed world over the input, and aborts unless the same world loads.
void check_next_save(cairn::sqlite::Database& db, cairn::World& world) {
    world.destroy(world.create());
    db.save(world, sample_types::get_schema());
    cairn::World reloaded;
    cairn::sqlite::load(reloaded, sample_types::get_schema(), get_input_path());
    if (cairn::snapshot::hash(reloaded, sample_types::get_schema()) !=
        cairn::snapshot::hash(world, sample_types::get_schema())) {
        std::abort();
    }
}

} // namespace

const std::string& get_database_seed(bool uses_old_schema) {
    static const std::array seeds{make_seed(false), make_seed(true)};
    return seeds.at(uses_old_schema ? 1 : 0);
}

bool try_load_database(std::span<const std::byte> input) {
    const std::string bytes{reinterpret_cast<const char*>(input.data()), input.size()};
    const bool is_database_file =
        cairn::stored::classify_file_prefix(input) == cairn::stored::FileKind::database;
    is_database_file ? write_input_file(bytes) : apply_edits(bytes);

    cairn::sqlite::Database db{get_input_path()};
    cairn::World copy;
    const bool is_loaded = sample_types::try_load([&](cairn::World& world) {
        db.load(world, sample_types::get_schema());
        cairn::snapshot::decode(copy, sample_types::get_schema(),
                                cairn::snapshot::encode(world, sample_types::get_schema()));
    });
    if (is_loaded && !is_database_file) {
        check_next_save(db, copy);
    } else if (is_loaded) {
        // A save into damaged pages may fail, but must not crash.
        try {
            db.save(copy, sample_types::get_schema());
        } catch (const cairn::Error&) {
            return true;
        }
    }
    return is_loaded;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try_load_database(std::as_bytes(std::span{data, size}));
    return 0;
}
