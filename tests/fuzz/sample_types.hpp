// The game that the fuzzers load saves of: every kind of field, and every rule of migration.
// Include this last, since it imports.
#pragma once

#include <functional>

import cairn.schema;

namespace sample_types {

/// The current schema, which retains unknown types, or that of the first version.
const cairn::Schema& get_schema(bool is_old_version = false);

/// Adds a few entities with every type in that schema.
void populate_world(cairn::World& world, bool is_old_version = false);

/// Calls `load` on a non-empty world, and returns whether that succeeded. Aborts if it throws
/// anything but a `cairn::Error`, if a failure changes the world, or if a success leaves a world
/// that is invalid or does not survive a snapshot round trip unchanged.
bool try_load(const std::function<void(cairn::World&)>& load);

} // namespace sample_types
