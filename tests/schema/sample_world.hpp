// Random worlds with every kind of field. Include this last, since it imports.
#pragma once

#include <cstddef>
#include <cstdint>

import cairn.schema;

namespace sample_world {

cairn::Schema make_schema();

/// Applies `step_count` random steps to `world`. The result depends only on `seed`, on every
/// compiler. The files in saves/ were written from it, so it must never change.
void populate(cairn::World& world, std::uint64_t seed, std::size_t step_count);

/// Compares with the types' own operators, independently of any schema.
bool are_equal(cairn::World& left, cairn::World& right);

inline constexpr std::uint64_t reference_seed = 2027;
inline constexpr std::size_t reference_step_count = 40;

} // namespace sample_world
