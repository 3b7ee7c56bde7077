// Measures peak memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <fstream>
#include <optional>
#include <string>

namespace support {

/// Runs `action`, and returns the growth of the peak resident memory of this process, in bytes.
/// Returns nothing except on Linux.
template <std::invocable Action>
std::optional<std::size_t> measure_peak_memory_growth(Action&& action) {
    const auto read_peak_bytes = [] {
        std::ifstream status{"/proc/self/status"};
        std::string token;
        while (status >> token && token != "VmHWM:") {
        }
        std::size_t kilobytes = 0;
        status >> kilobytes;
        return kilobytes * 1024;
    };
    const bool is_reset =
        static_cast<bool>(std::ofstream{"/proc/self/clear_refs"} << 5 << std::flush);
    const std::size_t before = read_peak_bytes();
    action();
    const std::size_t after = read_peak_bytes();
    return is_reset ? std::optional{after > before ? after - before : 0} : std::nullopt;
}

} // namespace support
