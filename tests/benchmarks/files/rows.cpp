#include "harness/rows.hpp"
#include "stores/population.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <memory>
#include <span>
#include <vector>

namespace bench {
namespace {

/// Writes and syncs as many bytes as the world has, and reads them back into new memory.
template <Phase TimedPhase>
void time_raw_file(Trial& trial) {
    const std::vector<std::uint32_t> words = make_permutation(
        trial.size() * (Plain::bytes + sizeof(std::uint64_t)) / sizeof(std::uint32_t));
    const auto size = std::ssize(std::as_bytes(std::span{words}));
    const std::filesystem::path path = trial.file("bytes");
    std::unique_ptr<std::uint32_t[]> copy;
    const auto save = [&] {
        const int file = creat(path.c_str(), 0600);
        trial.expect(write(file, words.data(), static_cast<std::size_t>(size)) == size &&
                         fsync(file) == 0 && close(file) == 0,
                     "the file is written");
    };
    const auto load = [&] {
        copy = std::make_unique_for_overwrite<std::uint32_t[]>(words.size());
        std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(copy.get()), size);
    };
    trial.time(TimedPhase, save, load);
    trial.expect(std::equal(words.begin(), words.end(), copy.get()), "the bytes come back");
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, const char* baseline) {
        benchmarks.add({"files", name, title, make_size_cases({{baseline}})});
    };
    add("file-save", "save to a file", "bare file");
    add("file-load", "load from a file", "bare file");
    benchmarks.add_variant("file-save", "bare file", time_raw_file<Phase::saving>);
    benchmarks.add_variant("file-load", "bare file", time_raw_file<Phase::loading>);
    add("compressed-save", "save to a file, compressed", "plain");
    add("compressed-load", "load from a file, compressed", "plain");
    add("unknown-load", "load with keep_unknown", "known");
    add("merge", "merge a file", "load");
    add("hash", "hash", "encode");

    const auto add_verb = [&](const std::string& name, const std::string& title) {
        benchmarks.add({"command",
                        "cairn-" + name,
                        "cairn " + title,
                        {{small}, {large}, make_scaling_case()}});
    };
    add_verb("info", "info, snapshot");
    add_verb("info-db", "info, database");
    add_verb("verify", "verify, snapshot");
    add_verb("verify-db", "verify, database");
    add_verb("convert", "convert, to a database");
    add_verb("convert-db", "convert, to a snapshot");
    add_verb("diff", "diff, one entity changed");
    add_verb("diff-all", "diff, every entity changed");
}};

} // namespace
} // namespace bench
