#include "harness/rows.hpp"

#include <cstdint>
#include <filesystem>
#include <vector>

#include "stores/cairn_schema.hpp"

import cairn.snapshot;

namespace bench {
namespace {

namespace snapshot = cairn::snapshot;

template <Phase TimedPhase, bool Compress = false>
void round_trip(Trial& trial) {
    const Game game{trial};
    const std::filesystem::path path = trial.file("world.cairn");
    CairnStore copy;
    trial.time(
        TimedPhase, [&] { snapshot::save(game.world, game.schema, path, {.compress = Compress}); },
        [&] { snapshot::load(copy.world, game.schema, path); });
    game.expect_copy(trial, copy);
}

void load_unknown(Trial& trial) {
    const Game game{trial};
    const std::filesystem::path path = trial.file("world.cairn");
    snapshot::save(game.world, game.schema, path);
    cairn::Schema without_mod;
    without_mod.add<Position>("Position");
    without_mod.keep_unknown();
    CairnStore copy;
    trial.time([&] { snapshot::load(copy.world, without_mod, path); });
    snapshot::decode(copy.world, game.schema, snapshot::encode(copy.world, without_mod));
    game.expect_copy(trial, copy);
}

void merge(Trial& trial) {
    Game game{trial};
    const std::filesystem::path path = trial.file("world.cairn");
    snapshot::save(game.world, game.schema, path);
    std::vector<cairn::Entity> added;
    trial.time([&] { added = snapshot::merge(game.world, game.schema, path); });
    trial.expect(game.world.size() == 2 * trial.size(), "the entities are new");
    Plain::expect_intact<CairnStore>(trial, game, added);
}

template <auto Digest>
void time_digest(Trial& trial) {
    Game game{trial};
    auto last_digest = Digest(game);
    trial.repeat([&] { last_digest = Digest(game); });
    trial.expect(last_digest == Digest(Game{trial}), "equal worlds agree");
    ++game.world.get<Health>(game.ids.back()).points;
    trial.expect(last_digest != Digest(game), "a change shows");
}

std::uint64_t hash(const Game<>& game) {
    return snapshot::hash(game.world, game.schema);
}

std::vector<std::byte> encode(const Game<>& game) {
    return snapshot::encode(game.world, game.schema);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using enum Phase;
    benchmarks.add_variant("file-save", cairn_library, round_trip<saving>);
    benchmarks.add_variant("file-load", cairn_library, round_trip<loading>);
    benchmarks.add_variant("compressed-save", cairn_library, round_trip<saving, true>);
    benchmarks.add_variant("compressed-save", "plain", round_trip<saving>);
    benchmarks.add_variant("compressed-load", cairn_library, round_trip<loading, true>);
    benchmarks.add_variant("compressed-load", "plain", round_trip<loading>);
    benchmarks.add_variant("unknown-load", cairn_library, load_unknown);
    benchmarks.add_variant("unknown-load", "known", round_trip<loading>);
    benchmarks.add_variant("merge", cairn_library, merge);
    benchmarks.add_variant("merge", "load", round_trip<loading>);
    benchmarks.add_variant("hash", cairn_library, time_digest<hash>);
    benchmarks.add_variant("hash", "encode", time_digest<encode>);
}};

} // namespace
} // namespace bench
