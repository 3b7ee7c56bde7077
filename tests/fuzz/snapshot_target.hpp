// The function that the snapshot fuzzer and its corpus test share.
#pragma once

#include <cstddef>
#include <span>

/// Loads, merges and inspects `input` as a snapshot, and returns whether it loaded. If it has the
/// magic number, its checksums are recomputed. Otherwise it is parsed as
/// `snapshot_builder::SnapshotParts`, and its sizes are recomputed too.
bool try_load_snapshot(std::span<const std::byte> input);
