// For each component, the address of its column in each segment of each chunk.
//
// A lookup through a chunk's layout takes three dependent loads after the entity's record, and
// through this index one. It costs a pointer per component and chunk, so only the first components
// that a world uses are indexed. The table is direct-mapped by a compile-time hash. On a collision,
// the later component uses the archetype lookup.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:column_index;

import :change_versions;
import :chunk_layout;
import :entity_index;
import :type_key;

export namespace cairn::detail {

/// One segment of a layout's column, and the bucket of its component in a `ColumnIndex`.
struct IndexedColumn {
    std::uint16_t bucket_index;
    std::uint16_t segment;
    std::uint32_t offset;
    std::uint32_t size;
};

/// One more than the address that the value of packed row zero would have, so that a lookup need
/// not extract the row. It is odd, or zero if the chunk lacks the column.
using ColumnBase = std::uintptr_t;

/// The address of a value, in two parts that the processor adds as part of a load.
struct ValueAddress {
    [[nodiscard, gnu::always_inline]] inline void* get_pointer(std::size_t size) const noexcept {
        return reinterpret_cast<void*>(base + row * size - 1); // NOLINT(*-int-to-ptr)
    }

    ColumnBase base = 0;
    PackedRow row = 0;
};

class ColumnIndex {
public:
    static constexpr std::size_t max_component_count = 192;

    struct Bucket {
        TypeKey key = 0;
        TypeKey writable_key = 0;    ///< `key`, or zero if writes must update change versions.
        ColumnBase* bases = nullptr; ///< By segment.
        ChangeVersion* versions = nullptr; ///< By chunk id. Null unless the component is watched.
        std::uint64_t* disabled_words = nullptr; ///< Null unless it has an `EnableMask`.
    };

    /// Each chunk gets the segments for 2^`row_bits` rows.
    inline explicit ColumnIndex(unsigned row_bits) noexcept
        : segments_per_chunk_{(std::size_t{1} << row_bits) / rows_per_segment} {}

    /// Returns the only bucket that can hold `key`.
    [[nodiscard, gnu::always_inline]] inline const Bucket& get_bucket(TypeKey key) const noexcept {
        return buckets_[get_bucket_index(key)];
    }

    /// Indexes the components of `layout` that have a free bucket. Returns its indexed columns.
    [[nodiscard]] std::vector<IndexedColumn> register_layout(const ChunkLayout& layout);

    /// Copies the offsets of `layout` to its indexed `columns`.
    void update_offsets(const ChunkLayout& layout,
                        std::vector<IndexedColumn>& columns) const noexcept;

    /// Allocates bases for the chunk ids below `count`.
    void reserve_chunk_ids(std::size_t count);

    /// Records that the `columns` of a chunk are in `data`, or clears them if that is null.
    inline void set_chunk_bases(std::uint32_t chunk_id, const std::vector<IndexedColumn>& columns,
                                std::byte* data) noexcept {
        const std::size_t first = chunk_id * segments_per_chunk_;
        for (const auto [bucket_index, segment, offset, size] : columns) {
            const ColumnBase base =
                reinterpret_cast<ColumnBase>(data) + offset - first * rows_per_segment * size;
            buckets_[bucket_index].bases[first + segment] = data != nullptr ? base + 1 : 0;
        }
    }

    /// These do nothing unless the component with `key` is indexed.
    void set_versions(TypeKey key, ChangeVersion* versions) noexcept;
    void set_disabled_words(TypeKey key, std::uint64_t* words) noexcept;

    /// Whether the bases of a chunk are exactly those of `layout` at `data`.
    [[nodiscard]] bool matches_layout(std::uint32_t chunk_id, const ChunkLayout& layout,
                                      const std::byte* data) const noexcept;

private:
    static constexpr std::size_t bucket_count = 1024;

    static constexpr std::size_t get_bucket_index(TypeKey key) noexcept {
        return (key >> 8U) % bucket_count;
    }

    struct BaseTable {
        std::size_t bucket_index;
        std::vector<ColumnBase> bases;
    };

    std::array<Bucket, bucket_count> buckets_{};
    std::vector<BaseTable> tables_;
    std::size_t segments_per_chunk_;
    std::size_t segment_count_ = 0;
};

} // namespace cairn::detail
