// Declarations that the snapshot tests share. Include this last, since it imports.
#pragma once

#include <cstddef>
#include <span>

#include "persistence/game_fixture.hpp"

import cairn.snapshot;

namespace snapshot = cairn::snapshot;
using cairn::stored::Bytes;

/// Loads the snapshot at `path`, and returns `game::format_world` of the world.
inline std::string format_saved_world(const std::filesystem::path& path) {
    cairn::World world;
    snapshot::load(world, game::make_schema(), path);
    return game::format_world(world);
}
