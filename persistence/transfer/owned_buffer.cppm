// A serialized world that owns its bytes: what a background save writes and a checkpoint holds.
module;

#include <cstddef>
#include <span>

export module cairn.schema:owned_buffer;

import cairn;
import :serialized_world;

export namespace cairn::stored {

/// Copies the rows of `serialized` into one buffer, so that the result outlives the world. The
/// buffer returns to a pool when the last copy of the result is destroyed, on any thread.
[[nodiscard]] SerializedWorld copy_to_owned_buffer(SerializedWorld serialized);

/// Returns the size of the ids and columns of `batch`, rounded up to the alignment of an id.
[[nodiscard]] std::size_t get_byte_size(const RowBatch& batch) noexcept;

/// Views `bytes`, which must be aligned for them, as entity ids.
[[nodiscard]] inline std::span<const Entity> as_entities(ByteView bytes) noexcept {
    return {reinterpret_cast<const Entity*>(bytes.data()), bytes.size() / sizeof(Entity)};
}

} // namespace cairn::stored

export namespace cairn {

/// Frees the buffers that finished background saves and destroyed checkpoints left for reuse. Those
/// are the latest one, and up to 64 MiB of others.
void trim_buffers() noexcept;

} // namespace cairn
