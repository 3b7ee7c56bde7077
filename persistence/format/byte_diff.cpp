// The comparison of encoded columns.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

/// Appends those of `rows` that differ. It recurses on eighths, so that a single change costs few
/// comparisons.
void find_changed_values(const std::byte* current, const std::byte* previous, std::size_t stride,
                         RowInterval rows, std::vector<RowInterval>& changed) {
    const std::size_t count = rows.end - rows.begin;
    if (std::memcmp(current, previous, count * stride) == 0) {
        return;
    }
    if (count == 1) {
        add_interval(changed, rows);
        return;
    }
    const std::size_t step = (count + 7) / 8;
    for (std::size_t first = 0; first < count; first += step) {
        find_changed_values(current + first * stride, previous + first * stride, stride,
                            {rows.begin + first, rows.begin + std::min(count, first + step)},
                            changed);
    }
}

} // namespace

void add_interval(std::vector<RowInterval>& intervals, RowInterval interval) {
    if (!intervals.empty() && intervals.back().end >= interval.begin) {
        intervals.back().end = std::max(intervals.back().end, interval.end);
    } else {
        intervals.push_back(interval);
    }
}

std::vector<RowInterval> unite_intervals(std::span<const RowInterval> left,
                                         std::span<const RowInterval> right) {
    std::vector<RowInterval> united;
    while (!left.empty() || !right.empty()) {
        auto& earlier =
            right.empty() || (!left.empty() && left[0].begin < right[0].begin) ? left : right;
        add_interval(united, earlier[0]);
        earlier = earlier.subspan(1);
    }
    return united;
}

bool skip_equal_bytes(ByteReader& in, ByteView expected) {
    const bool is_equal =
        as_text({in.get_position(), in.get_remaining_bytes()}).starts_with(as_text(expected));
    if (is_equal) {
        in.read_bytes(expected.size());
    }
    return is_equal;
}

std::vector<RowInterval> find_changed_rows(std::span<const ColumnSegment> current,
                                           ByteView previous, std::uint64_t row_count,
                                           std::optional<std::size_t> stride,
                                           const std::function<ByteView(ByteReader&)>& skip_value) {
    std::vector<RowInterval> changed;
    ByteReader previous_in{previous};
    RowInterval rows;
    for (auto segment = current.begin(); rows.end < row_count && stride != 0U; ++segment) {
        rows = {rows.end, std::min<std::uint64_t>(row_count, rows.end + segment->row_count)};
        if (rows.begin == rows.end) {
            continue;
        }
        if (stride) {
            const ByteView bytes = previous_in.read_bytes((rows.end - rows.begin) * *stride);
            find_changed_values(segment->bytes.data(), bytes.data(), *stride, rows, changed);
        } else if (!skip_equal_bytes(previous_in, segment->bytes)) { // Equal bytes, equal values.
            ByteReader current_in{segment->bytes};
            for (std::uint64_t row = rows.begin; row < rows.end; ++row) {
                if (as_text(skip_value(current_in)) != as_text(skip_value(previous_in))) {
                    add_interval(changed, {row, row + 1});
                }
            }
        }
    }
    return changed;
}

} // namespace cairn::stored
