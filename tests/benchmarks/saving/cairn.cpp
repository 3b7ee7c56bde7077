#include <cairn/cereal.hpp>

#include "harness/rows.hpp"
#include "saving/encapsulated.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stores/cairn_schema.hpp"

import cairn.snapshot;

namespace bench {
namespace {

template <class Entity, Phase TimedPhase>
void round_trip(Trial& trial) {
    Game<Entity> game{trial};
    if constexpr (std::same_as<Entity, WithCereal>) {
        game.schema.template add<Encapsulated>("Sealed");
    }
    // A game has used its schema before, so compiling that is not timed.
    std::vector<std::byte> bytes = cairn::snapshot::encode(cairn::World{}, game.schema);
    CairnStore copy;
    trial.time(
        TimedPhase, [&] { bytes = cairn::snapshot::encode(game.world, game.schema); },
        [&] { cairn::snapshot::decode(copy.world, game.schema, bytes); });
    game.expect_copy(trial, copy);
}

/// `Health` after a patch that reordered, widened and added fields.
struct PatchedHealth {
    std::int32_t max_points = 0;
    float regrowth = 0.5F;
    std::int64_t points = 0;

    static PatchedHealth make(std::uint32_t n) {
        return {.max_points = Health::make(n).max_points, .points = Health::make(n).points};
    }
    bool operator==(const PatchedHealth&) const = default;
};

void load_migrating(Trial& trial) {
    const Game game{trial};
    const std::vector<std::byte> bytes = cairn::snapshot::encode(game.world, game.schema);
    cairn::Schema patched;
    patched.add<Position>("Position");
    patched.add<Velocity>("Velocity");
    patched.add<PatchedHealth>("Health");
    CairnStore copy;
    trial.time([&] { cairn::snapshot::decode(copy.world, patched, bytes); });
    Shape<Position, Velocity, PatchedHealth>::expect_intact(trial, copy, game.ids);
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    using enum Phase;
    benchmarks.add_variant("save", cairn_library, round_trip<Plain, saving>);
    benchmarks.add_variant("load", cairn_library, round_trip<Plain, loading>);
    benchmarks.add_variant("save-rich", cairn_library, round_trip<Rich, saving>);
    benchmarks.add_variant("load-rich", cairn_library, round_trip<Rich, loading>);
    benchmarks.add_variant("save-cereal", cairn_library, round_trip<WithCereal, saving>);
    benchmarks.add_variant("load-cereal", cairn_library, round_trip<WithCereal, loading>);
    benchmarks.add_variant("load-migrating", cairn_library, load_migrating);
    benchmarks.add_variant("load-migrating", "unchanged", round_trip<Plain, loading>);
}};

} // namespace
} // namespace bench
