// Dwarves dig for gold until they are worn out, and rest; elves wander over the mountain.
module;

#include <cstdint>
#include <memory> // Without it, GCC 16 writes a module that it cannot read.

export module simulation;

import cairn.schema;

/// The names under which the components are saved.
export cairn::Schema make_schema();

/// Fills an empty world with this many dwarves and elves, and two heroes.
export void populate(cairn::World& world, std::uint32_t dwarves, std::uint32_t elves);

/// Runs the systems this many times.
export void simulate(cairn::World& world, int ticks);
