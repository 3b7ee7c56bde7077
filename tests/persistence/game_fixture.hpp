// The fixture of tests that save the sample game. Include this last, since it imports.
#pragma once

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/temporary_directory.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <string>
#include <vector>

import cairn.schema;
import game;

/// A world after five ticks, and a temporary directory to save it in.
struct GameFixture {
    explicit GameFixture(std::size_t creature_count = 300) {
        game::populate_world(world, creature_count);
        game::simulate_ticks(world, 5);
    }

    support::TemporaryDirectory directory;
    std::filesystem::path save_path = directory / "slot";
    cairn::Schema schema = game::make_schema();
    cairn::World world;
};

/// Checks that `world` is valid, and that `game::format_world` returns `expected` for it.
#define CHECK_WORLD(world, expected)                                                               \
    do {                                                                                           \
        (world).validate();                                                                        \
        BOOST_CHECK(game::format_world(world) == (expected));                                      \
    } while (false)
