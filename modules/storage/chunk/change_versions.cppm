// Records when a component was last written in each chunk, for `changed` queries.
//
// Only watched components, those that a `changed` filter names, have versions. A version misses a
// write through a retained reference, so saves and undo compare bytes instead.
module;

#include <atomic>
#include <cstdint>
#include <vector>

export module cairn:change_versions;

import :type_key;

export namespace cairn::detail {

/// A value of a `VersionCounter`. As a distinct type, a store to it aliases nothing else.
enum class ChangeVersion : std::uint64_t {};

/// Each iteration of a `changed` query increments its world's counter, possibly on many threads.
class VersionCounter {
public:
    /// Requires exclusive access to the world. Unlike an atomic load, it can leave a loop.
    [[nodiscard]] inline ChangeVersion get_exclusive() const noexcept {
        return ChangeVersion{value_};
    }
    [[nodiscard]] inline ChangeVersion get_shared() const noexcept {
        return ChangeVersion{std::atomic_ref{value_}.load(std::memory_order_relaxed)};
    }

    /// Returns the previous value.
    inline ChangeVersion increment() noexcept {
        return ChangeVersion{std::atomic_ref{value_}.fetch_add(1, std::memory_order_relaxed)};
    }

private:
    alignas(std::atomic_ref<std::uint64_t>::required_alignment) mutable std::uint64_t value_ = 1;
};

/// The versions of one watched component.
struct ChangeVersions {
    /// Records a write in one chunk.
    inline void mark_changed(std::uint32_t chunk_id) noexcept {
        by_chunk_id[chunk_id] = counter->get_shared();
    }

    TypeKey key = 0;
    const VersionCounter* counter = nullptr;
    std::vector<ChangeVersion> by_chunk_id;
};

} // namespace cairn::detail
