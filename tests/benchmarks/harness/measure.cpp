// Google Benchmark interleaves the variants of a row and takes the medians. Each run has its own
// process, so that no variant inherits a warm heap or threads from another.
#include "harness/measure.hpp"

#include "harness/files.hpp"
#include "harness/process.hpp"
#include "harness/rows.hpp"

#include <benchmark/benchmark.h>

#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <format>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace bench {
namespace {

constexpr unsigned timeout_seconds = 120;
constexpr std::size_t estimated_bytes_per_entity = 200;

/// Runs `variant` in a child process, which writes its measurement or its error to a file.
/// `peak_bytes` is the peak memory of the previous run, and is updated.
void run_in_child_process(benchmark::State& state, const Variant& variant, std::size_t size,
                          std::size_t& peak_bytes) {
    const auto directory =
        std::filesystem::temp_directory_path() / std::format("cairn-bench-{}", getpid());
    std::filesystem::create_directory(directory);
    const auto result_path = directory / "result";
    for ([[maybe_unused]] const auto iteration : state) {
        write_text(result_path, "the process crashed or timed out");
        prefault_memory(peak_bytes);
        const pid_t child = fork();
        if (child == 0) {
            alarm(timeout_seconds);
            try {
                write_text(result_path,
                           std::format("{}", Trial::run(variant.work, size, directory / "files")));
                std::_Exit(EXIT_SUCCESS);
            } catch (const std::exception& error) {
                write_text(result_path, error.what());
                std::_Exit(EXIT_FAILURE);
            }
        }
        rusage usage{};
        if (int status = 0; child > 0 && wait4(child, &status, 0, &usage) == child && status == 0) {
            peak_bytes = static_cast<std::size_t>(usage.ru_maxrss) * 1024;
            state.counters["figure"] = std::stod(read_text(result_path));
        } else {
            state.SkipWithError(read_text(result_path));
        }
    }
    std::filesystem::remove_all(directory);
}

/// Collects the measurements of the variants of one row, in registration order.
class Collector : public benchmark::BenchmarkReporter {
public:
    Collector(std::size_t variants, std::vector<std::string>& failures)
        : measurements(variants), failures_{failures} {}

    bool ReportContext(const Context&) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs) {
            std::optional<Measurement>& measurement =
                measurements.at(static_cast<std::size_t>(run.family_index));
            if (!run.skip_message.empty()) {
                failures_.push_back(run.run_name.function_name + ": " + run.skip_message);
            } else if (run.run_type == Run::RT_Iteration || run.aggregate_name == "median") {
                measurement = Measurement{.median = run.counters.at("figure")};
            } else if (run.aggregate_name == "cv") {
                measurement->spread = run.counters.at("figure");
            }
        }
    }

    std::vector<std::optional<Measurement>> measurements;

private:
    std::vector<std::string>& failures_;
};

template <class T>
bool is_selected(const std::vector<T>& list, const T& value) {
    return list.empty() || std::ranges::contains(list, value);
}

bool is_selected(const Selection& selection, const Row& row) {
    const auto matches_row = [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), row.name.c_str(), 0) == 0;
    };
    return is_selected(selection.suites, row.suite) &&
           (selection.rows.empty() || std::ranges::any_of(selection.rows, matches_row));
}

std::map<std::string, Measurement> measure_case(const Row& row, const Case& size_case,
                                                const Selection& selection,
                                                std::vector<std::string>& failures) {
    std::vector<const Variant*> variants;
    benchmark::ClearRegisteredBenchmarks();
    for (const Variant& variant : get_registry().variants) {
        if (variant.row == row.name && is_selected(selection.libraries, variant.library) &&
            (!size_case.is_cairn_only || variant.library == cairn_library)) {
            variants.push_back(&variant);
            benchmark::RegisterBenchmark(
                std::format("{} at {}, {}", row.name, format_size(size_case.size), variant.library),
                [&, peak_bytes = std::make_shared<std::size_t>(
                        size_case.size * estimated_bytes_per_entity)](benchmark::State& state) {
                    run_in_child_process(state, variant, size_case.size, *peak_bytes);
                })
                ->Iterations(1)
                ->Repetitions(selection.rounds);
        }
    }
    Collector collector{variants.size(), failures};
    if (!variants.empty()) {
        benchmark::RunSpecifiedBenchmarks(&collector);
    }

    std::map<std::string, Measurement> best;
    for (std::size_t i = 0; i < variants.size(); ++i) {
        if (std::optional<Measurement>& measurement = collector.measurements[i]) {
            measurement->variant_name = variants[i]->variant_name;
            Measurement& best_figure =
                best.try_emplace(variants[i]->library, *measurement).first->second;
            best_figure = measurement->median < best_figure.median ? *measurement : best_figure;
        }
    }
    return best;
}

/// Returns no result if Cairn or every baseline is missing from `measurements`.
std::optional<GoalResult> evaluate_goal(const Goal& goal,
                                        const std::map<std::string, Measurement>& measurements) {
    if (!measurements.contains(cairn_library)) {
        return std::nullopt;
    }
    const double cairn_median = measurements.at(cairn_library).median;
    if (goal.baselines.empty()) {
        return GoalResult{.target = goal.target, .met = cairn_median <= goal.target};
    }
    std::optional<GoalResult> goal_result;
    for (const std::string& baseline : goal.baselines) {
        if (const auto found = measurements.find(baseline); found != measurements.end()) {
            if (const double ratio = found->second.median / cairn_median;
                !goal_result || ratio < goal_result->ratio) {
                goal_result = GoalResult{baseline, ratio, goal.target};
            }
        }
    }
    if (goal_result && goal.target > 0) {
        goal_result->met = goal_result->ratio >= goal.target;
    }
    return goal_result;
}

std::string describe_machine() {
    const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
    std::string text = std::format("{}, {} cores", CAIRN_BENCH_PROCESSOR, cpu.num_cpus);
    if (!cpu.caches.empty()) {
        text +=
            std::format(", {} MB of L{}", cpu.caches.back().size >> 20, cpu.caches.back().level);
    }
    return text;
}

void interleave_rounds() {
    std::string program = "cairn_bench";
    std::string flag = "--benchmark_enable_random_interleaving=true";
    std::array arguments{program.data(), flag.data()};
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, arguments.data());
}

} // namespace

Results measure(const Selection& selection) {
    interleave_rounds();
    Results results{CAIRN_BENCH_BUILD, describe_machine(), get_registry().versions,
                    selection.rounds};
    for (const Row& row : get_registry().rows) {
        std::optional<Measurement> cairn_at_million;
        for (const Case& size_case : row.cases) {
            if (!is_selected(selection, row) || !is_selected(selection.sizes, size_case.size)) {
                continue;
            }
            std::cerr << row.name << " at " << format_size(size_case.size) << '\n';
            Result result{row.suite, row.name, row.title, size_case.size, row.unit};
            result.measurements = measure_case(row, size_case, selection, results.failures);
            if (size_case.size == large && result.measurements.contains(cairn_library)) {
                cairn_at_million = result.measurements.at(cairn_library);
            } else if (size_case.is_cairn_only && cairn_at_million) {
                result.measurements[cairn_at_million_label] = *cairn_at_million;
            }
            for (const Goal& goal : size_case.goals) {
                if (const std::optional<GoalResult> goal_result =
                        evaluate_goal(goal, result.measurements)) {
                    result.goal_results.push_back(*goal_result);
                }
            }
            results.rows.push_back(std::move(result));
        }
    }
    if (results.rows.empty()) {
        throw std::runtime_error{"no row has that name, suite and size; --list shows them"};
    }
    return results;
}

} // namespace bench
