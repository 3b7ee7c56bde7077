#include "harness/files.hpp"
#include "harness/measure.hpp"
#include "harness/rows.hpp"

#include <CLI/CLI.hpp>

#include <iomanip>
#include <iostream>

namespace {

using namespace bench;

struct Options {
    Selection selection;
    bool list = false;
    std::vector<std::string> from;
    std::string json;
    std::string chart;
    std::string page;
};

void add_options(CLI::App& app, Options& options) {
    Selection& selection = options.selection;
    const CLI::AsNumberWithUnit counts{
        std::map<std::string, std::size_t>{{"k", 1000}, {"m", 1'000'000}}};
    app.add_option("rows", selection.rows, "Rows to run, in any suite; * stands for anything");
    app.add_option("--suite", selection.suites,
                   "Suites to run; game and targets, unless rows are named");
    app.add_option("--size", selection.sizes, "Sizes to run: 2k, 20k, 200k; 100, 10k, 1M, 10M")
        ->transform(counts);
    app.add_option("--only", selection.libraries, "Libraries to run, such as Cairn");
    app.add_option("--rounds", selection.rounds, "Runs per library")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    app.add_flag("--list", options.list, "List the rows");
    app.add_option("--from", options.from, "Show earlier results; several, side by side")
        ->check(CLI::ExistingFile);
    app.add_option("--json", options.json, "Write the results to this file");
    app.add_option("--chart", options.chart, "Draw the headline rows in this SVG file");
    app.add_option("--update", options.page, "Replace the tables in this Markdown page")
        ->check(CLI::ExistingFile);
    app.footer("Examples:\n"
               "  cairn_bench create get --size 1M --rounds 3\n"
               "  cairn_bench 'sqlite-*' --only Cairn\n"
               "  cairn_bench --chart docs/performance.svg --update docs/performance.md");
}

/// Replaces what stands between `<!-- name -->` and the next `<!-- end -->`.
void replace_table(const std::string& path, const std::string& name, const std::string& table) {
    std::string page = read_text(path);
    const std::string opening = "<!-- " + name + " -->\n";
    const std::size_t start = page.find(opening);
    const std::size_t end = page.find("<!-- end -->", start);
    if (end == std::string::npos) {
        throw std::runtime_error{path + " has no marker for the table \"" + name + '"'};
    }
    write_text(path, page.replace(start, end - start, opening + table));
}

int run(Options options) {
    if (options.selection.rows.empty() && options.selection.suites.empty()) {
        options.selection.suites = {"game", "targets"};
    }
    std::vector<Results> runs;
    std::ranges::transform(options.from, std::back_inserter(runs), read_json);
    if (runs.empty()) {
        runs.push_back(measure(options.selection));
    }
    const Results& results = runs.front();
    const auto format_output = [&](Detail detail) {
        return runs.size() == 1
                   ? format_tables(results, detail)
                   : std::map<std::string, std::string>{{"builds", format_comparison(runs)}};
    };
    for (const auto& [name, table] : format_output(Detail::full)) {
        std::cout << '\n' << table;
    }
    if (!options.json.empty()) {
        write_json(results, options.json);
    }
    for (const std::string& failure : std::set(results.failures.begin(), results.failures.end())) {
        std::cerr << "FAILED " << failure << '\n';
    }
    if (!options.chart.empty()) {
        write_text(options.chart, format_chart(results));
    }
    if (!options.page.empty()) {
        for (const auto& [name, table] : format_output(Detail::page)) {
            replace_table(options.page, name, table);
        }
    }
    return results.failures.empty() ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) {
    CLI::App app{"Times Cairn beside its peers, and checks every result."};
    Options options;
    add_options(app, options);
    CLI11_PARSE(app, argc, argv)

    if (options.list) {
        for (const Row& row : get_registry().rows) {
            std::cout << std::left << std::setw(12) << row.suite << std::setw(28) << row.name
                      << row.title << '\n';
        }
        return 0;
    }
    try {
        return run(std::move(options));
    } catch (const std::exception& error) {
        std::cerr << "cairn_bench: " << error.what() << '\n';
        return 1;
    }
}
