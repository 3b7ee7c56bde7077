#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {

inline std::string read_text(const std::filesystem::path& path) {
    const std::ifstream in{path, std::ios::binary};
    if (!in) {
        throw std::runtime_error{"cannot read " + path.string()};
    }
    std::ostringstream text;
    text << in.rdbuf();
    return std::move(text).str();
}

inline void write_text(const std::filesystem::path& path, std::string_view text) {
    if (!(std::ofstream{path, std::ios::binary} << text << std::flush)) {
        throw std::runtime_error{"cannot write " + path.string()};
    }
}

} // namespace bench
