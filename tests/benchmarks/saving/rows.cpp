#include "harness/rows.hpp"
#include "stores/arrays.hpp"
#include "stores/population.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace bench {
namespace {

/// Copies the columns into new memory, with no ids, header or checksum.
void copy_columns(Trial& trial) {
    using S = Plain::Apply<Arrays>;
    S store;
    const Ids<S> ids = Plain::populate(store, trial.size());
    S copy;
    trial.time([&] { copy = store; });
    Plain::expect_intact(trial, copy, ids);
}

/// The floor for a save with checksums: one copy of as many bytes, each part hashed while cached.
void copy_and_hash(Trial& trial) {
    constexpr std::size_t part = std::size_t{16} << 10U;
    const std::vector<std::uint32_t> words = make_permutation(
        trial.size() * (Plain::bytes + sizeof(std::uint64_t)) / sizeof(std::uint32_t));
    const auto hash_parts = [&](auto part_at) {
        std::uint64_t hash = 0;
        for (std::size_t first = 0; first < words.size(); first += part) {
            const std::size_t bytes = std::min(part, words.size() - first) * sizeof words[0];
            hash = XXH3_64bits_withSeed(part_at(first, bytes), bytes, hash);
        }
        return hash;
    };
    const std::uint64_t expected =
        hash_parts([&](std::size_t first, std::size_t) { return &words[first]; });
    std::unique_ptr<std::uint32_t[]> copy;
    std::uint64_t hash = 0;
    trial.time([&] {
        copy = std::make_unique_for_overwrite<std::uint32_t[]>(words.size());
        hash = hash_parts([&](std::size_t first, std::size_t bytes) {
            return std::memcpy(&copy[first], &words[first], bytes);
        });
    });
    trial.expect(hash == expected, "the copy has the same checksum");
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    const auto add = [&](const char* name, const char* title, const std::vector<Goal>& goals) {
        benchmarks.add({"targets", name, title, {{small, goals}, {large, goals}}});
    };
    const auto add_plain = [&](const char* name, const char* title, double ratio) {
        add(name, title, {{{"EnTT"}, ratio}, {{"EnTT by memcpy"}}});
        benchmarks.rows.back().cases.push_back(make_scaling_case());
        benchmarks.add_variant(name, "arrays", copy_columns);
    };
    add_plain("save", "save to memory", 15);
    benchmarks.rows.back().cases[0].goals.push_back({{"copy and checksum"}, 0.6});
    benchmarks.rows.back().cases[1].goals.push_back({{"copy and checksum"}, 1});
    benchmarks.add_variant("save", "copy and checksum", copy_and_hash);
    add_plain("load", "load from memory", 10);
    add("save-rich", "save strings and vectors", {{{"EnTT"}, 2}});
    add("load-rich", "load strings and vectors", {{{"EnTT"}, 2}});
    add("load-migrating", "load, migrating a component", {{{"unchanged"}, 1.0 / 3}});
    benchmarks.add({"files", "save-cereal", "save to memory, Cereal functions",
                    make_size_cases(make_peer_goal(1), large)});
    benchmarks.add({"files", "load-cereal", "load from memory, Cereal functions",
                    make_size_cases(make_peer_goal(1), large)});
}};

} // namespace
} // namespace bench
