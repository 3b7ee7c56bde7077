// The verbs of the `cairn` command, from the start of its process to the end.
#include "harness/files.hpp"
#include "harness/process.hpp"
#include "harness/rows.hpp"

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "stores/cairn_schema.hpp"

import cairn.snapshot;
import cairn.sqlite;

namespace bench {
namespace {

std::string save(Trial& trial, const Game<>& game, const std::string& name) {
    const std::filesystem::path path = trial.file(name);
    if (name.ends_with(".db")) {
        cairn::sqlite::save(game.world, game.schema, path);
    } else {
        cairn::snapshot::save(game.world, game.schema, path);
    }
    return path;
}

/// Returns what the command printed.
std::string time_command(Trial& trial, std::vector<std::string> arguments,
                         int expected_status = 0) {
    arguments.insert(arguments.begin(), CAIRN_COMMAND);
    int status = -1;
    trial.time([&] { status = run_program(arguments, trial.file("output")); });
    trial.expect(status == expected_status, "the exit status is right");
    return read_text(trial.file("output"));
}

Trial::Work info(const char* name) {
    return [name](Trial& trial) {
        const std::string json =
            time_command(trial, {"info", "--json", save(trial, Game{trial}, name)});
        trial.expect(json.contains("\"entities\":" + std::to_string(trial.size())),
                     "it counts the entities");
    };
}

Trial::Work verify(const char* name) {
    return
        [name](Trial& trial) { time_command(trial, {"verify", save(trial, Game{trial}, name)}); };
}

Trial::Work convert(const char* from, const std::string& to) {
    return [from, to](Trial& trial) {
        const Game game{trial};
        time_command(trial, {"convert", save(trial, game, from), trial.file(to)});
        CairnStore copy;
        if (to.ends_with(".db")) {
            cairn::sqlite::load(copy.world, game.schema, trial.file(to));
        } else {
            cairn::snapshot::load(copy.world, game.schema, trial.file(to));
        }
        game.expect_copy(trial, copy);
    };
}

template <bool ChangesAll>
void diff(Trial& trial) {
    Game game{trial};
    const std::string before = save(trial, game, "before.cairn");
    const std::size_t changes = ChangesAll ? trial.size() : 1;
    for (std::size_t number = 0; number < changes; ++number) {
        --game.world.get<Health>(game.ids[number]).points;
    }
    const std::string text =
        time_command(trial, {"diff", before, save(trial, game, "after.cairn")}, 1);
    trial.expect(static_cast<std::size_t>(std::ranges::count(text, '~')) == changes,
                 "it lists every change");
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("cairn-info", cairn_library, info("world.cairn"));
    benchmarks.add_variant("cairn-info-db", cairn_library, info("world.db"));
    benchmarks.add_variant("cairn-verify", cairn_library, verify("world.cairn"));
    benchmarks.add_variant("cairn-verify-db", cairn_library, verify("world.db"));
    benchmarks.add_variant("cairn-convert", cairn_library, convert("world.cairn", "world.db"));
    benchmarks.add_variant("cairn-convert-db", cairn_library, convert("world.db", "world.cairn"));
    benchmarks.add_variant("cairn-diff", cairn_library, diff<false>);
    benchmarks.add_variant("cairn-diff-all", cairn_library, diff<true>);
}};

} // namespace
} // namespace bench
