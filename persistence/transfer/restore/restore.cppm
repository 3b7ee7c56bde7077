// Refills a world, in its own memory, from a capture that this process made.
module;

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

export module cairn.schema:restore;

import cairn;
import :capture;
import :schema;
import :serialized_world;

export namespace cairn::stored {

/// Consecutive rows of a capture whose entities were created in one timeline.
struct OriginRange {
    std::uint64_t row_count = 0;
    detail::TimelineId origin = 0;
};

/// Returns the origins of all rows of `serialized`, which was just captured from `world`.
[[nodiscard]] std::vector<OriginRange> capture_origins(const World& world,
                                                       const SerializedWorld& serialized);

/// `serialized` must come from `capture_for_restore` with `schema` and `options`, and `origins`
/// from `capture_origins`. `on_commit` is called when only the `on_reset` hooks can still fail, and
/// before those. An earlier failure changes nothing.
void restore_world(World& world, const CompiledSchemaPtr& schema, const CaptureOptions& options,
                   const SerializedWorld& serialized, std::span<const OriginRange> origins,
                   const std::function<void()>& on_commit = {});

} // namespace cairn::stored
