#include "harness/results.hpp"
#include "harness/rows.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <set>
#include <utility>

namespace bench {
namespace {

using Line = std::vector<std::string>;

std::size_t get_display_width(const std::string& text) {
    const auto starts_code_point = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
    return static_cast<std::size_t>(std::ranges::count_if(text, starts_code_point));
}

/// Lines up the columns, so that the same text reads well in a terminal.
std::string format_markdown(std::vector<Line> lines) {
    std::vector<std::size_t> widths(lines.front().size(), 3);
    for (const Line& line : lines) {
        for (std::size_t column = 0; column < line.size(); ++column) {
            widths[column] = std::max(widths[column], get_display_width(line[column]));
        }
    }
    Line rule;
    for (const std::size_t column_width : widths) {
        rule.emplace_back(column_width, '-');
    }
    lines.insert(lines.begin() + 1, rule);

    std::string text;
    for (Line& line : lines) {
        line.resize(widths.size());
        for (std::size_t column = 0; column < line.size(); ++column) {
            text += "| " + line[column] +
                    std::string(widths[column] - get_display_width(line[column]), ' ');
            text += ' ';
        }
        text += "|\n";
    }
    return text;
}

std::string format_figure(const Result& result, const std::string& library) {
    const auto found = result.measurements.find(library);
    return found == result.measurements.end() ? "" : format_number(found->second.median);
}

std::string format_other_figures(const Result& result) {
    std::string text;
    for (const auto& [name, measurement] : result.measurements) {
        if (name != cairn_library && name != "EnTT" && name != "flecs") {
            text += std::format("{}{} {}", text.empty() ? "" : ", ", name,
                                format_number(measurement.median));
        }
    }
    return text;
}

std::string format_target(const GoalResult& goal_result) {
    if (goal_result.target == 0) {
        return "";
    }
    return goal_result.baseline.empty() ? std::format("≤ {:g}", goal_result.target)
                                        : std::format("{:.3g}×", goal_result.target);
}

std::string format_title(const Result& result) {
    return result.unit == "ns" ? result.title : std::format("{} ({})", result.title, result.unit);
}

void add_lines(const Result& result, std::vector<Line>& lines) {
    Line line{format_title(result),
              format_size(result.size),
              format_figure(result, cairn_library),
              format_figure(result, "EnTT"),
              format_figure(result, "flecs"),
              format_other_figures(result)};
    if (result.goal_results.empty()) {
        lines.push_back(line);
    }
    for (const GoalResult& goal_result : result.goal_results) {
        Line full = std::exchange(line, Line(line.size()));
        full.push_back(goal_result.baseline.empty()
                           ? ""
                           : format_number(goal_result.ratio) + "× " + goal_result.baseline);
        full.push_back(format_target(goal_result));
        if (goal_result.met) {
            full.emplace_back(*goal_result.met ? "yes" : "**no**");
        }
        lines.push_back(std::move(full));
    }
}

std::vector<Line> make_full_table(const std::vector<Result>& rows) {
    std::vector<Line> lines{
        {"Work", "Size", cairn_library, "EnTT", "flecs", "Others", "Ratio", "Target", "Met"}};
    for (const Result& result : rows) {
        add_lines(result, lines);
    }
    return lines;
}

/// Cairn's figure, and its ratio to the baseline, in bold if it missed.
std::string format_summary(const Result& result) {
    std::string text = format_figure(result, cairn_library);
    for (const GoalResult& goal_result : result.goal_results) {
        text += std::format(" {0}({1}× {2}){0}", goal_result.met.value_or(true) ? "" : "**",
                            format_number(goal_result.ratio), goal_result.baseline);
    }
    return text;
}

/// A line for each kind of work, and a column for each size.
std::vector<Line> make_summary_table(const std::vector<Result>& rows) {
    std::set<std::size_t> sizes;
    for (const Result& result : rows) {
        sizes.insert(result.size);
    }
    std::vector<Line> lines{{"Work"}};
    std::ranges::transform(sizes, std::back_inserter(lines.front()), format_size);
    for (const Result& result : rows) {
        if (lines.back().front() != format_title(result)) {
            lines.emplace_back(sizes.size() + 1).front() = format_title(result);
        }
        const auto column = std::distance(sizes.begin(), sizes.find(result.size));
        lines.back()[static_cast<std::size_t>(column) + 1] = format_summary(result);
    }
    return lines;
}

std::string format_suite(const Results& results, const std::string& suite, Detail detail) {
    std::vector<Result> rows = results.rows;
    std::erase_if(rows, [&](const Result& result) { return result.suite != suite; });
    if (detail == Detail::page && suite != "game" && suite != "targets") {
        return format_markdown(make_summary_table(rows));
    }
    std::size_t targets = 0;
    std::size_t met = 0;
    for (const Result& result : rows) {
        for (const GoalResult& goal_result : result.goal_results) {
            targets += goal_result.met ? 1U : 0U;
            met += goal_result.met.value_or(false) ? 1U : 0U;
        }
    }
    return std::format("{}.\nNanoseconds per entity unless a unit is given; median of {}. "
                       "Targets met: {} of {}.\n\n{}",
                       format_environment(results), results.rounds, met, targets,
                       format_markdown(make_full_table(rows)));
}

/// The ratio that another build measured for one goal, in bold if it missed.
std::string format_ratio(const Results& build, const Result& reference_row, std::size_t goal) {
    const auto same = std::ranges::find_if(build.rows, [&](const Result& result) {
        return result.row == reference_row.row && result.size == reference_row.size;
    });
    if (same == build.rows.end() || goal >= same->goal_results.size()) {
        return "";
    }
    const GoalResult& goal_result = same->goal_results[goal];
    return std::format("{0}{1}×{0}", goal_result.met.value_or(true) ? "" : "**",
                       format_number(goal_result.ratio));
}

} // namespace

std::string format_number(double value) {
    if (value < 10) {
        return value < 0.1 ? std::format("{:.2g}", value) : std::format("{:.2f}", value);
    }
    return std::format("{:.{}f}", value, value < 100 ? 1 : 0);
}

std::string format_size(std::size_t size) {
    if (size % 1'000'000 == 0) {
        return std::format("{}M", size / 1'000'000);
    }
    return size % 1000 == 0 ? std::format("{}k", size / 1000) : std::to_string(size);
}

std::string format_environment(const Results& results) {
    std::string text = results.machine + "; " + results.build;
    for (const auto& [name, version] : results.versions) {
        text += std::format("; {} {}", name, version);
    }
    return text;
}

std::map<std::string, std::string> format_tables(const Results& results, Detail detail) {
    std::map<std::string, std::string> by_suite;
    for (const Result& result : results.rows) {
        if (!by_suite.contains(result.suite)) {
            by_suite[result.suite] = format_suite(results, result.suite, detail);
        }
    }
    return by_suite;
}

std::string format_comparison(std::span<const Results> builds) {
    std::vector<Line> lines{{"Work", "Size", "Against", "Target"}};
    for (const Results& build : builds) {
        lines.front().push_back(build.build);
    }
    for (const Result& result : builds.front().rows) {
        for (std::size_t goal = 0; goal < result.goal_results.size(); ++goal) {
            const auto measured = [&](const Results& build) {
                return !format_ratio(build, result, goal).empty();
            };
            if (const GoalResult& goal_result = result.goal_results[goal];
                !goal_result.baseline.empty() && std::ranges::all_of(builds, measured)) {
                lines.push_back({format_title(result), format_size(result.size),
                                 goal_result.baseline, format_target(goal_result)});
                for (const Results& build : builds) {
                    lines.back().push_back(format_ratio(build, result, goal));
                }
            }
        }
    }
    return format_markdown(std::move(lines));
}

} // namespace bench
