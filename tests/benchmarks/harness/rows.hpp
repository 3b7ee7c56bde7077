// The registry of benchmarks. Each file registers its rows and variants before `main` starts, so a
// program has the rows of the files that it links.
#pragma once

#include "harness/trial.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace bench {

inline constexpr std::size_t tiny = 100;
inline constexpr std::size_t small = 10'000;
inline constexpr std::size_t large = 1'000'000;
inline constexpr std::size_t huge = 10'000'000;

/// The sizes of the game suite.
inline constexpr std::size_t small_game = 2'000;
inline constexpr std::size_t medium_game = 20'000;
inline constexpr std::size_t large_game = 200'000;

/// The library in the denominator of every ratio.
inline constexpr const char* cairn_library = "Cairn";

/// The baseline that denotes the measurement of Cairn in the same row at a million entities.
inline constexpr const char* cairn_at_million_label = "Cairn at 1M";

/// The target for a measurement of Cairn.
struct Goal {
    std::vector<std::string> baselines = {}; ///< The best of them counts.
    /// The minimum ratio of the baseline to Cairn or, without baselines, the maximum measurement.
    /// Zero reports the ratio without a target.
    double target = 0;
};

/// Asks for a ratio over the better of EnTT and flecs.
inline Goal make_peer_goal(double ratio) {
    return {{"EnTT", "flecs"}, ratio};
}

/// A row at one size.
struct Case {
    std::size_t size = 0;
    std::vector<Goal> goals = {};
    bool is_cairn_only = false; ///< Only Cairn runs.
};

/// The case that checks that the cost per entity does not grow with the world.
inline Case make_scaling_case(double ratio = 0.5) {
    return {.size = huge, .goals = {{{cairn_at_million_label}, ratio}}, .is_cairn_only = true};
}

/// Returns `goal` at every size from 100 entities to `max_size`. At larger sizes only Cairn runs.
std::vector<Case> make_size_cases(const Goal& goal, std::size_t max_size = huge);

/// One kind of work. Lower figures are better.
struct Row {
    std::string suite = {};
    std::string name = {};
    std::string title = {};
    std::vector<Case> cases = {};
    std::string unit = "ns";
};

/// One implementation of a row by one library. The fastest variant of a library is reported.
struct Variant {
    std::string row = {};
    std::string library = {};
    Trial::Work work = {};
    std::string variant_name = {};
};

/// Everything that this program can measure.
struct BenchmarkRegistry {
    std::vector<Row> rows;
    std::vector<Variant> variants;
    std::map<std::string, std::string> versions; ///< By library name.

    void add(Row row);
    void add_variant(std::string row, std::string library, Trial::Work work,
                     std::string variant_name = {});
};

BenchmarkRegistry& get_registry();

/// Calls `add` during static initialization.
struct Registration {
    explicit Registration(void (*add)(BenchmarkRegistry&)) { add(get_registry()); }
};

} // namespace bench
