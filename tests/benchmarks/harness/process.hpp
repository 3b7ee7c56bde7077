#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace bench {

/// Runs a program with its standard output sent to a file, and returns its exit status.
int run_program(std::vector<std::string> arguments, const std::filesystem::path& output);

/// Writes to slightly more than `bytes` of memory, and frees it. A virtual machine may return free
/// pages to its host, and the next access to them is then up to 60 times slower.
void prefault_memory(std::size_t bytes);

} // namespace bench
