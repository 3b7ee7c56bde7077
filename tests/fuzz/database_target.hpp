// The database fuzz target.
#pragma once

#include <cstddef>
#include <span>
#include <string>

/// Returns the bytes of a small database of the sample types.
const std::string& get_database_seed(bool uses_old_schema);

/// Loads `input` as a database, saves over it, and returns whether it loaded.
///
/// An input with SQLite's header is used as the file. Any other is lines of edits to the
/// seed, which gets a fuzzer past SQLite's own checks: "TABLE|COLUMN|ROW|VALUE" sets a cell,
/// inserting the row if missing, and "TABLE|-|ROW" deletes a row. The line "old" selects the older
/// seed.
bool try_load_database(std::span<const std::byte> input);
