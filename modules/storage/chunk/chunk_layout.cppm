// The position of each column in the chunks of one archetype.
module;

#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:chunk_layout;

import :component_type;
import :entity;
import :type_key;
import :type_list;

export namespace cairn {

/// How a world sizes its chunks. Neither setting changes a result, an id or an order.
struct WorldOptions {
    /// The size of a full chunk, from 64 bytes to 1 GiB.
    std::size_t chunk_bytes = 16384;
    /// From 1 to 65,536. Where fewer rows fit, chunks grow by multiples of `chunk_bytes`.
    std::size_t min_entities_per_chunk = 100;
};

} // namespace cairn

export namespace cairn::detail {

/// `ColumnIndex` divides chunks into segments. With the default options, a chunk is one segment.
inline constexpr std::size_t rows_per_segment = 2048;

/// Returns the bits that number the rows of any chunk, and at least those of a segment.
/// Throws `ErrorCode::invalid_argument` if an option is out of range.
unsigned get_row_bits(const WorldOptions& options);

/// Identifies a column in the chunks of one archetype. Only storage interprets its value.
enum class ColumnHandle : std::uint32_t { entities = 0, absent = 0xFFFF'FFFF };

/// The `column_index` of a tag.
inline constexpr std::uint16_t no_column_index = 0xFFFF;

/// An entry in an archetype's hash table of components.
struct ColumnEntry {
    TypeKey key = 0;
    std::uint32_t offset = 0; ///< Of the column in a chunk. Zero for a tag, which has none.
    std::uint16_t column_index = no_column_index;
    bool is_ambiguous = false; ///< Whether another type has the same key.
};

/// Returns the entry for `key` in `table`, or null. The table has `bucket_mask + 1` buckets.
/// Probing never wraps around: the table continues past them to an empty entry.
inline const ColumnEntry* find_column_entry(const ColumnEntry* table, std::uint32_t bucket_mask,
                                            TypeKey key) noexcept {
    const ColumnEntry* entry = table + (key >> 8U & bucket_mask);
    while (entry->key != key) [[unlikely]] {
        if (entry->key == 0) {
            return nullptr;
        }
        ++entry;
    }
    return entry;
}

/// The values of one component in a chunk.
struct ChunkColumn {
    std::uint32_t offset = 0;
    std::uint32_t size = 0; ///< Of one value.
    const ComponentType* type = nullptr;

    [[nodiscard]] inline ColumnHandle get_handle() const noexcept { return ColumnHandle{offset}; }
    bool operator==(const ChunkColumn&) const = default;
};

inline constexpr ChunkColumn entity_column{.size = sizeof(Entity)};

/// A chunk holds the entity column at offset zero, and then a column for each component with data.
///
/// An archetype's first chunk starts small, and doubles until it has the full size. The capacity
/// and the offsets are those of its current size. A second chunk is only added at the full size.
struct ChunkLayout {
    /// Throws `ErrorCode::limit` if the chunk would be too large. `components` must outlive it.
    ChunkLayout(TypeSpan components, const WorldOptions& options);

    [[nodiscard]] inline const ColumnEntry* find_column(TypeKey key) const noexcept {
        return find_column_entry(entries.data(), bucket_mask, key);
    }

    /// As `find_column`, but null if the column has a different type with the key of `type`.
    [[nodiscard]] const ColumnEntry* find_typed_column(const ComponentType& type) const noexcept;

    /// Returns `ColumnHandle::absent` if no component has `key`.
    [[nodiscard]] ColumnHandle find_handle(TypeKey key) const noexcept;

    [[nodiscard]] inline bool has_full_size() const noexcept { return current_bytes == full_bytes; }

    /// Returns the smallest size whose chunk holds `row_count` rows, or else the full size.
    [[nodiscard]] std::size_t get_required_bytes(std::size_t row_count) const noexcept;

    /// Sets the capacity and the offsets for `bytes`, which is a result of `get_required_bytes`.
    void set_size(std::size_t bytes) noexcept;

    std::uint32_t capacity = 0; ///< Rows in a chunk of the current size.
    std::uint32_t bucket_mask = 0;
    std::vector<ChunkColumn> columns;
    std::vector<ColumnEntry> entries;
    std::vector<const ComponentType*> types; ///< With tags; by descending alignment, then by name.
    std::uint32_t full_capacity = 0;
    std::uint32_t full_column_alignment = 0;
    std::size_t current_bytes = 0;
    std::size_t full_bytes = 0;
    std::size_t alignment = 0;
    std::size_t row_bytes = 0;
    bool is_trivial = true; ///< Whether copying bytes moves a row.
    bool is_compact = true; ///< Whether it is trivial, with values small enough to copy inline.
};

} // namespace cairn::detail
