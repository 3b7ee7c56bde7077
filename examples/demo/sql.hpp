#pragma once

#include <filesystem>

/// Runs one query on the saved world with plain SQLite, and prints its rows. Then prints more
/// statements for the reader to try.
void print_sql(const std::filesystem::path& database);
