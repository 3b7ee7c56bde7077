// Memory for the encoded columns of a capture or a merge.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

module cairn.schema:byte_arena;

import cairn;
import :serialized_world;

namespace cairn::stored {

/// A standard arena over `AlignedBuffer` blocks, whose huge pages avoid most page faults.
class ByteArena final : std::pmr::memory_resource {
public:
    /// `row_count_hint` sizes the first block, up to one huge page. It need not be trusted.
    explicit ByteArena(std::uint64_t row_count_hint)
        : arena_{16 * std::clamp<std::uint64_t>(row_count_hint, 64, detail::huge_page_size / 16),
                 this} {}

    /// Returns a copy of `bytes` that is aligned for entity ids, and lives as long as the arena.
    std::span<std::byte> copy_bytes(ByteView bytes) {
        if (bytes.empty()) {
            return {};
        }
        auto* const copy = static_cast<std::byte*>(arena_.allocate(bytes.size(), alignof(Entity)));
        return {copy, std::ranges::copy(bytes, copy).out};
    }

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        return blocks_.emplace_back(size, alignment).data();
    }
    void do_deallocate(void* /*block*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }

    std::vector<detail::AlignedBuffer> blocks_;
    std::pmr::monotonic_buffer_resource arena_;
};

} // namespace cairn::stored
