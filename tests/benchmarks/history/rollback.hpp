#pragma once

#include <cstddef>

namespace bench {

/// A rollback restores the last confirmed state, then simulates and records this many frames.
inline constexpr std::size_t rollback_frames = 8;

} // namespace bench
