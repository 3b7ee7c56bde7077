// Finds what changed between two encodings of a world, for undo, restore and incremental saves.
//
// It compares bytes, because a change version misses a write through a retained reference.
module;

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

export module cairn.schema:byte_diff;

import :byte_stream;
import :serialized_world;

export namespace cairn::stored {

/// The encoded values of one column in consecutive rows.
struct ColumnSegment {
    std::size_t row_count = 0;
    ByteView bytes = {};
};

/// The zero-based rows from `begin` up to, but excluding, `end`.
struct RowInterval {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

/// Adds `interval` to the ascending `intervals`, none of which starts after it.
void add_interval(std::vector<RowInterval>& intervals, RowInterval interval);

/// Returns the union of two ascending lists of intervals.
[[nodiscard]] std::vector<RowInterval> unite_intervals(std::span<const RowInterval> left,
                                                       std::span<const RowInterval> right);

/// Returns whether the next bytes of `in` are `expected`, and if so advances `in` past them.
[[nodiscard]] bool skip_equal_bytes(ByteReader& in, ByteView expected);

/// Returns the rows, among the first `row_count`, whose values differ between `current` and
/// `previous`. `stride` is the size of a value, if that is fixed. Otherwise `skip_value` reads one
/// value and returns its bytes; it is called only in the segments that differ.
[[nodiscard]] std::vector<RowInterval>
find_changed_rows(std::span<const ColumnSegment> current, ByteView previous,
                  std::uint64_t row_count, std::optional<std::size_t> stride,
                  const std::function<ByteView(ByteReader&)>& skip_value);

} // namespace cairn::stored
