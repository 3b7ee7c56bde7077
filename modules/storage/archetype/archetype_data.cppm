// The representation of an archetype. Users see it through `Archetype`, and `Store` changes it.
module;

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

export module cairn:archetype_data;

import :change_versions;
import :chunk_layout;
import :column_index;
import :hash_map;
import :type_key;
import :type_list;
import :weak_ref;

export namespace cairn::detail {

struct ArchetypeData;
class EnableMask;

/// The archetype that a row moves to when a set of components is added or removed.
struct ArchetypeEdge {
    ArchetypeData* target = nullptr;
    /// For each column of the source, that of `target`, or null if its values are destroyed. An
    /// edge that creates an entity has one for each type of its list.
    std::unique_ptr<const ChunkColumn*[]> target_columns;
};

/// A chunk of the pool.
struct ChunkRef {
    std::byte* data = nullptr;
    std::uint32_t id = 0;
};

struct ArchetypeData {
    ArchetypeData(TypeSpan types, const WorldOptions& options) : layout{types, options} {
        tail_row_count = layout.capacity;
        is_plain = layout.is_compact;
    }

    /// Whether another row needs another chunk, or a larger one.
    [[nodiscard]] inline bool is_tail_full() const noexcept {
        return tail_row_count == layout.capacity;
    }

    /// Returns how many chunks `rows` rows occupy.
    [[nodiscard]] inline std::size_t count_chunks(std::size_t rows) const noexcept {
        return rows <= layout.full_capacity ? (rows != 0 ? 1 : 0)
                                            : (rows - 1) / layout.full_capacity + 1;
    }

    /// Returns null unless the archetype has the component with `key`, and that is watched.
    [[nodiscard]] inline ChangeVersions* find_versions(TypeKey key) const noexcept {
        for (ChangeVersions* versions : watched_versions) {
            if (versions->key == key) {
                return versions;
            }
        }
        return nullptr;
    }

    /// Records a write to every column of one chunk.
    inline void mark_changed(std::uint32_t chunk_id) const noexcept {
        for (ChangeVersions* versions : watched_versions) {
            versions->mark_changed(chunk_id);
        }
    }

    inline void start_tracking() noexcept {
        is_tracked = true;
        is_plain = false;
    }

    std::size_t row_count = 0;
    std::uint32_t used_chunk_count = 0;
    std::uint32_t tail_row_count = 0; ///< Rows in `tail`. The capacity if no chunk is used.
    ChunkRef tail;                    ///< The last used chunk.
    bool is_tracked = false;          ///< Whether it has versions or enable masks, or is logged.
    bool is_plain = false;            ///< Whether it is compact, and not tracked.
    bool is_logged = false;           ///< Whether the `EntityLog` records changes to its rows.
    ChunkLayout layout;
    HashMap<ArchetypeEdge> edges;
    std::vector<ChunkRef> chunks; ///< The used chunks, and then empty ones.
    std::vector<ChangeVersions*> watched_versions;
    std::vector<EnableMask*> enable_masks;
    std::vector<IndexedColumn> indexed_columns; ///< In the `ColumnIndex` of its chunks' pool.
    std::size_t reserved_chunk_count = 0;       ///< Retained even when they are empty.
    std::uint32_t size_class = 0;               ///< Of its current chunk size.
    std::uint32_t creation_index = 0;
    Lifetime lifetime;
};

} // namespace cairn::detail
