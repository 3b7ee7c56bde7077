#include "core/work.hpp"
#include "history/rollback.hpp"
#include "stores/arrays.hpp"

#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace bench {
namespace {

/// Copies the ids and components, as one block, into memory that was used before.
void copy_data(Trial& trial) {
    std::vector<std::uint64_t> data(trial.size() * (1 + Plain::bytes / sizeof(std::uint64_t)));
    std::ranges::iota(data, 0U);
    std::vector<std::uint64_t> copy(data.size());
    trial.repeat([&] { std::memcpy(copy.data(), data.data(), data.size() * sizeof data[0]); });
    trial.expect(copy == data, "the copy is equal");
}

/// Assigns the columns to a copy that already has the capacity.
void copy_rich(Trial& trial) {
    using S = Rich::Apply<Arrays>;
    S store;
    const Ids<S> ids = Rich::populate(store, trial.size());
    S copy;
    trial.repeat([&] { copy = store; });
    Rich::expect_intact(trial, copy, ids);
}

/// The rollback of history/cairn.cpp, for a game whose whole state is a few arrays.
void rollback(Trial& trial) {
    using S = Plain::Apply<Arrays>;
    S store;
    const Ids<S> ids = Plain::populate(store, trial.size());
    const S confirmed = store;
    std::vector<S> frames(rollback_frames);
    trial.repeat([&] {
        store = confirmed;
        for (S& frame : frames) {
            store.query<Position, const Velocity>().each(advance);
            frame = store;
        }
    });
    expect_advanced(trial, frames.back(), ids, rollback_frames);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    for (const auto& [name, title] : {std::pair{"pause", "pause for save_async"},
                                      {"checkpoint", "checkpoint"},
                                      {"restore", "restore"}}) {
        benchmarks.add(
            {"targets", name, title, {{large, {{{"memcpy"}, 1 / 1.5}}}, make_scaling_case()}});
        benchmarks.add_variant(name, "memcpy", copy_data);
        const std::string rich = std::string{name} + "-rich";
        benchmarks.add({"files", rich, title + std::string{", strings and vectors"},
                        make_size_cases({{"arrays"}}, large)});
        benchmarks.add_variant(rich, "arrays", copy_rich);
    }
    benchmarks.add(
        {"targets", "rollback", "roll back and replay eight frames", {{small, {{{"arrays"}}}}}});
    benchmarks.add_variant("rollback", "arrays", rollback);
    benchmarks.add({"files", "restore-tree", "restore, with a tree of links",
                    make_size_cases({{"no links"}}, large)});
    benchmarks.add(
        {"files", "commit", "History::commit of one edit", make_size_cases({{"memcpy"}})});
    benchmarks.add({"files", "undo", "History::undo of one edit", make_size_cases({{"memcpy"}})});
    benchmarks.add_variant("commit", "memcpy", copy_data);
    benchmarks.add_variant("undo", "memcpy", copy_data);
}};

} // namespace
} // namespace bench
