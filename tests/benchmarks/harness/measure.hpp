#pragma once

#include "harness/results.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace bench {

/// The rows to measure. An empty list selects everything.
struct Selection {
    std::vector<std::string> rows = {}; ///< Names, in which `*` stands for anything.
    std::vector<std::string> suites = {};
    std::vector<std::size_t> sizes = {};
    std::vector<std::string> libraries = {};
    int rounds = 5;
};

/// Runs the selected rows. Throws if there are none.
Results measure(const Selection& selection);

} // namespace bench
