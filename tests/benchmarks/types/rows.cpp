// Each family of types is compared with the same data as integers and strings.
#include "harness/rows.hpp"

#include <string>

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    for (const std::string family :
         {"chrono", "bitset", "glm", "described", "strong-id", "engine", "containers", "path"}) {
        for (const char* operation : {"checkpoint", "restore", "save", "load"}) {
            const std::size_t size = family == "engine" ? small : large_game;
            benchmarks.add({"types",
                            family + '-' + operation,
                            family + ": " + operation,
                            {{size, {{{"primitives"}, 1 / 1.5}}}}});
        }
    }
}};

} // namespace
} // namespace bench
