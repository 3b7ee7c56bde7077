#include "harness/rows.hpp"
#include "sqlite/connection.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "stores/cairn_schema.hpp"

import cairn.sqlite;

namespace bench {
namespace {

template <Phase TimedPhase, class Entity = Plain>
void round_trip(Trial& trial) {
    Game<Entity> game{trial};
    const std::filesystem::path path = trial.file("world.db");
    CairnStore copy;
    trial.time(
        TimedPhase, [&] { cairn::sqlite::save(game.world, game.schema, path); },
        [&] { cairn::sqlite::load(copy.world, game.schema, path); });
    game.expect_copy(trial, copy);
}

/// Saves a world in which one entity in a hundred is wounded, heals those, and times the next save.
template <bool IsAdjacent>
void autosave(Trial& trial) {
    Game game{trial};
    const std::vector<std::uint32_t> order = make_permutation(trial.size());
    const std::size_t changed = trial.size() / 100;
    const auto add_points = [&](int points) {
        for (std::size_t i = 0; i < changed; ++i) {
            game.world.get<Health>(game.ids[IsAdjacent ? trial.size() / 2 + i : order[i]]).points +=
                points;
        }
    };
    const std::filesystem::path path = trial.file("world.db");
    cairn::sqlite::Database db{path};
    add_points(-1);
    db.save(game.world, game.schema);
    add_points(1);
    trial.time([&] { db.save(game.world, game.schema); });

    CairnStore copy;
    cairn::sqlite::load(copy.world, game.schema, path);
    game.expect_copy(trial, copy);
}

void overwrite_previous_save(Trial& trial) {
    Game game{trial};
    const std::filesystem::path path = trial.file("world.db");
    cairn::sqlite::save(game.world, game.schema, path);
    trial.time([&] { cairn::sqlite::save(game.world, game.schema, path); });
    cairn::sqlite::load(game.world, game.schema, path);
    game.expect_copy(trial, game);
}

Trial::Work make_update_work(const char* sql) {
    return [sql](Trial& trial) {
        Game game{trial};
        game.world.query<Health>().each([](Health& health) { health.max_points = 0; });
        const std::filesystem::path path = trial.file("world.db");
        cairn::sqlite::save(game.world, game.schema, path);
        trial.time([&] { Connection{path}.execute(sql); });
        cairn::sqlite::load(game.world, game.schema, path);
        game.expect_copy(trial, game);
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using enum Phase;
    for (const std::string suffix : {"", "-growth"}) {
        benchmarks.add_variant("sqlite-save" + suffix, cairn_library, round_trip<saving>);
        benchmarks.add_variant("sqlite-load" + suffix, cairn_library, round_trip<loading>);
    }
    benchmarks.add_variant("autosave-adjacent", cairn_library, autosave<true>);
    benchmarks.add_variant("autosave-adjacent", "full save", round_trip<saving>);
    benchmarks.add_variant("autosave-scattered", "over the last", overwrite_previous_save);
    benchmarks.add_variant("autosave-scattered", cairn_library, autosave<false>);
    benchmarks.add_variant("autosave-scattered", "full save", round_trip<saving>);
    benchmarks.add_variant("sqlite-save-rich", cairn_library, round_trip<saving, Rich>);
    benchmarks.add_variant("sqlite-load-rich", cairn_library, round_trip<loading, Rich>);
    benchmarks.add_variant("sqlite-save-1000", cairn_library,
                           round_trip<saving, Scattered<Plain, 1000>>);
    benchmarks.add_variant("sqlite-load-1000", cairn_library,
                           round_trip<loading, Scattered<Plain, 1000>>);
    benchmarks.add_variant("sqlite-save-10000", cairn_library,
                           round_trip<saving, Scattered<Plain, 10'000>>);
    benchmarks.add_variant("sqlite-load-10000", cairn_library,
                           round_trip<loading, Scattered<Plain, 10'000>>);
    benchmarks.add_variant("sqlite-update-view", cairn_library,
                           make_update_work("UPDATE Health SET max_points = 1000"));
    benchmarks.add_variant(
        "sqlite-update-view", "on the table",
        make_update_work("UPDATE archetype_Health_Position_Velocity SET Health_max_points = 1000"));
}};

} // namespace
} // namespace bench
