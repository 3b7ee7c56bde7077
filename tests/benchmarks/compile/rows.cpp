// Has the build tool make each program in user/ again, so that scanning for modules is counted.
#include "harness/rows.hpp"
#include "harness/files.hpp"
#include "harness/process.hpp"

#include <chrono>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

namespace bench {
namespace {

struct Program {
    const char* library;
    const char* target;
    const char* file;
    const char* object;
};

const std::vector<Program> programs{
#include "user_programs.inc"
};

void build(Trial& trial, const Program& program) {
    const int status =
        run_program({CAIRN_CMAKE, "--build", CAIRN_BUILD_DIRECTORY, "--target", program.target},
                    trial.file("log"));
    trial.expect(status == 0, "the program builds");
}

void compile_time(Trial& trial, const Program& program) {
    build(trial, program);
    std::filesystem::remove(program.object);
    std::filesystem::remove(std::string{program.object} + ".ddi");
    const auto start = std::chrono::steady_clock::now();
    build(trial, program);
    trial.report(std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count());
    trial.expect(run_program({program.file}, trial.file("log")) == 0, "the program works");
}

void code_size(Trial& trial, const Program& program) {
    build(trial, program);
    trial.expect(run_program({"size", program.object}, trial.file("sizes")) == 0, "size runs");
    std::istringstream sizes{read_text(trial.file("sizes"))};
    std::string heading;
    double text = 0;
    trial.expect(std::getline(sizes, heading) && sizes >> text, "size prints the code's bytes");
    trial.report(text / 1024);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add({"compile",
                    "compile-time",
                    "build 50 components and 50 queries",
                    {{50, {make_peer_goal(2)}}},
                    "seconds"});
    benchmarks.add(
        {"compile", "code-size", "code in that file's object", {{50, {make_peer_goal(1)}}}, "KB"});
    for (const Program& program : programs) {
        benchmarks.add_variant("compile-time", program.library,
                               [&](Trial& trial) { compile_time(trial, program); });
        benchmarks.add_variant("code-size", program.library,
                               [&](Trial& trial) { code_size(trial, program); });
    }
}};

} // namespace
} // namespace bench
