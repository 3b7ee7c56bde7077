// What a run measured, and the ways to show it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// The result of the fastest variant of one library.
struct Measurement {
    double median = 0;
    double spread = 0; ///< The rounds' standard deviation over their mean.
    std::string variant_name = {};
};

/// A goal and the ratio that Cairn achieved.
struct GoalResult {
    std::string baseline = {}; ///< Empty if the target is a limit on Cairn's own figure.
    double ratio = 0;          ///< The baseline's figure over Cairn's: above 1, Cairn is better.
    double target = 0;
    std::optional<bool> met = {};
};

/// One row at one size.
struct Result {
    std::string suite = {};
    std::string row = {};
    std::string title = {};
    std::size_t size = 0;
    std::string unit = {};
    std::map<std::string, Measurement> measurements = {};
    std::vector<GoalResult> goal_results = {};
};

/// The results of one invocation.
struct Results {
    std::string build = {};
    std::string machine = {};
    std::map<std::string, std::string> versions = {};
    int rounds = 0;
    std::vector<Result> rows = {};
    std::vector<std::string> failures = {};
};

void write_json(const Results& results, const std::filesystem::path& path);
Results read_json(const std::filesystem::path& path);

/// A number to two or three digits, as tables and charts show it.
std::string format_number(double value);

/// A size as "10k" or "1M".
std::string format_size(std::size_t size);

/// The machine, the compiler and the versions of the peers, on one line.
std::string format_environment(const Results& results);

/// The page leaves out the baselines' own figures, except in the suites `game` and `targets`.
enum class Detail { full, page };

/// Markdown tables by suite. Those in full have the machine and the count of targets met above
/// them.
std::map<std::string, std::string> format_tables(const Results& results, Detail detail);

/// A Markdown table of the ratios that several builds all have, side by side.
std::string format_comparison(std::span<const Results> builds);

/// An SVG chart of the headline rows of the game suite at 20k entities.
std::string format_chart(const Results& results);

} // namespace bench
