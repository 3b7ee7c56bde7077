#include "harness/rows.hpp"

namespace bench {
namespace {

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const std::vector<Case> insert_loop_cases{{small, {{{"EnTT"}, 1}}}, {large, {{{"EnTT"}, 2}}}};
    benchmarks.add({"targets", "sqlite-save", "SQLite save", insert_loop_cases});
    benchmarks.add({"targets", "sqlite-load", "SQLite load", insert_loop_cases});

    const auto make_full_save_cases = [](double ratio) {
        return std::vector<Case>{{large, {{{"full save"}, ratio}}}};
    };
    benchmarks.add({"targets", "autosave-adjacent", "SQLite save, 1% changed, adjacent",
                    make_full_save_cases(20)});
    benchmarks.add({"targets", "autosave-scattered", "SQLite save, 1% changed, scattered",
                    make_full_save_cases(2)});

    const auto add = [&](const char* name, const char* title, std::vector<Case> cases) {
        benchmarks.add({"files", name, title, std::move(cases)});
    };
    add("sqlite-save-growth", "SQLite save", {{large}, make_scaling_case()});
    add("sqlite-load-growth", "SQLite load", {{large}, make_scaling_case()});
    add("sqlite-save-rich", "SQLite save, strings and vectors", {{small}, {large}});
    add("sqlite-load-rich", "SQLite load, strings and vectors", {{small}, {large}});
    add("sqlite-save-1000", "SQLite save, 1,000 archetypes", {{large}});
    add("sqlite-load-1000", "SQLite load, 1,000 archetypes", {{large}});
    add("sqlite-save-10000", "SQLite save, 10,000 archetypes", {{large}});
    add("sqlite-load-10000", "SQLite load, 10,000 archetypes", {{large}});
    const Goal table{{"on the table"}};
    add("sqlite-update-view", "UPDATE through a view", {{small, {table}}, {large, {table}}});
}};

} // namespace
} // namespace bench
