// A game does these again and again, so they are timed once their buffers are warm.
#include "core/work.hpp"
#include "history/rollback.hpp"

#include <filesystem>
#include <optional>
#include <vector>

#include "stores/cairn_schema.hpp"

import cairn.history;
import cairn.snapshot;

namespace bench {
namespace {

/// Changes a value in every chunk.
void modify_positions(cairn::World& world) {
    world.query<Position>().each([](Position& position) { position.y += 1; });
}

template <class Entity>
void time_save_async(Trial& trial) {
    Game<Entity> game{trial};
    const std::filesystem::path path = trial.file("auto.cairn");
    const auto start = [&] { return cairn::snapshot::save_async(game.world, game.schema, path); };
    start().get();
    std::optional<decltype(start())> pending;
    trial.time([&] { pending.emplace(start()); });
    modify_positions(game.world);
    pending->get();

    CairnStore copy;
    cairn::snapshot::load(copy.world, game.schema, path);
    game.expect_copy(trial, copy);
}

template <class Entity>
void checkpoint(Trial& trial) {
    Game<Entity> game{trial};
    std::optional<cairn::Checkpoint> saved;
    trial.repeat([&] {
        saved.reset();
        saved.emplace(cairn::checkpoint(game.world, game.schema));
    });
    modify_positions(game.world);
    cairn::restore(game.world, *saved);
    game.expect_copy(trial, game);
}

template <class Entity>
void restore(Trial& trial) {
    Game<Entity> game{trial};
    const cairn::Checkpoint saved = cairn::checkpoint(game.world, game.schema);
    trial.repeat([&] { modify_positions(game.world); }, [&] { cairn::restore(game.world, saved); });
    game.expect_copy(trial, game);
}

void restore_tree(Trial& trial) {
    Game game{trial};
    for (std::size_t child = 1; child < game.ids.size(); ++child) {
        game.world.link<cairn::ChildOf>(game.ids[child], game.ids[(child - 1) / 8]);
    }
    const cairn::Checkpoint saved = cairn::checkpoint(game.world, game.schema);
    trial.repeat([&] { modify_positions(game.world); }, [&] { cairn::restore(game.world, saved); });
    game.expect_copy(trial, game);
    game.world.destroy(game.ids.front());
    trial.expect(game.world.size() == 0, "every entity is still in the tree");
}

void rollback(Trial& trial) {
    Game game{trial};
    auto movers = game.query<Position, const Velocity>();
    const cairn::Checkpoint confirmed = cairn::checkpoint(game.world, game.schema);
    std::vector<cairn::Checkpoint> frames;
    trial.repeat([&] {
        cairn::restore(game.world, confirmed);
        frames.clear();
        while (frames.size() < rollback_frames) {
            movers.each(advance);
            frames.push_back(cairn::checkpoint(game.world, game.schema));
        }
    });
    modify_positions(game.world);
    cairn::restore(game.world, frames.back());
    expect_advanced<CairnStore>(trial, game, game.ids, rollback_frames);
}

template <bool TimesUndo>
void time_history(Trial& trial) {
    Game game{trial};
    cairn::History history{game.world, game.schema, {.limit = 100}};
    const auto apply_damage = [&] { --game.world.get<Health>(game.ids[trial.size() / 2]).points; };
    const auto commit = [&] { history.commit("wound"); };
    const auto undo = [&] { history.undo(); };
    if constexpr (TimesUndo) {
        trial.repeat([&] { apply_damage(), commit(); }, undo);
    } else {
        for (std::size_t commits = trial.repeat(apply_damage, commit); commits > 0; --commits) {
            undo();
        }
    }
    game.expect_copy(trial, game);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("pause", cairn_library, time_save_async<Plain>);
    benchmarks.add_variant("pause-rich", cairn_library, time_save_async<Rich>);
    benchmarks.add_variant("checkpoint", cairn_library, checkpoint<Plain>);
    benchmarks.add_variant("checkpoint-rich", cairn_library, checkpoint<Rich>);
    benchmarks.add_variant("restore", cairn_library, restore<Plain>);
    benchmarks.add_variant("restore-rich", cairn_library, restore<Rich>);
    benchmarks.add_variant("restore-tree", cairn_library, restore_tree);
    benchmarks.add_variant("restore-tree", "no links", restore<Plain>);
    benchmarks.add_variant("rollback", cairn_library, rollback);
    benchmarks.add_variant("commit", cairn_library, time_history<false>);
    benchmarks.add_variant("undo", cairn_library, time_history<true>);
}};

} // namespace
} // namespace bench
