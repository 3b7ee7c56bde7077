// The entities, rows and links of a world, without hooks or queries.
//
// Every change first does all that can fail, such as creating an archetype or acquiring a chunk,
// and only then writes a row. So a failure leaves only unused archetypes and chunks to release.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn:store;

import :archetype_data;
import :archetype_table;
import :chunk_layout;
import :chunk_pool;
import :chunk_view;
import :component_lookup;
import :component_type;
import :enable_mask;
import :entity;
import :entity_index;
import :entity_log;
import :error;
import :link_table;
import :relation_registry;
import :type_key;
import :type_list;
import :value_buffer;

namespace cairn::detail {

/// Throws `ErrorCode::invalid_argument`, because a query or a hook names the relation `type`.
[[noreturn]] void throw_relation_as_component(const ComponentType& type) {
    fail(ErrorCode::invalid_argument,
         "{0} is used as a relation, and a query or a hook names it as a component, which ignores "
         "links; use with_link<{0}>, on_link<{0}>, targets<{0}> or sources<{0}>, or use a "
         "separate type for the component",
         type.name);
}

class Store : public ComponentLookup {
public:
    explicit Store(const WorldOptions& options)
        : ComponentLookup{get_row_bits(options)}, archetypes{options} {}
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    ~Store() { truncate_all_archetypes(); }

    /// Unless committed, releases the archetypes and empty chunks added during its lifetime.
    class RollbackGuard {
    public:
        inline explicit RollbackGuard(Store& store) noexcept
            : store_{&store}, archetype_count_{store.archetypes.get_all().size()} {}
        RollbackGuard(const RollbackGuard&) = delete;
        RollbackGuard& operator=(const RollbackGuard&) = delete;
        inline ~RollbackGuard() {
            if (store_ != nullptr) {
                store_->release_all_empty_chunks();
                store_->archetypes.truncate(archetype_count_);
            }
        }
        inline void commit() noexcept { store_ = nullptr; }

    private:
        Store* store_;
        std::size_t archetype_count_;
    };

    // Defined in row_operations.cpp. `entity` must be alive, and at `location`.

    /// Creates an entity whose values are uninitialized.
    CreatedRow create_row(const TypeList& list);
    /// Moves a row along an edge. The values of added components are uninitialized.
    RowRef migrate_row(Entity entity, PackedRow location, const TypeList& list,
                       StructuralChange change);
    /// As `migrate_row`, along an `edge` between different archetypes. `reserve_chunks` must have
    /// reserved a row in the target, unless its tail chunk has a free one.
    RowRef migrate_row(Entity entity, PackedRow location, const ArchetypeEdge& edge) noexcept;
    void destroy_row(Entity entity, PackedRow location) noexcept;
    /// Creates an entity without components.
    Entity create_empty_row();
    /// Returns the uninitialized rows at the end of the archetype that `source` has with the
    /// components `list`, which it lacks. The caller must commit at least one.
    ChunkView reserve_target_rows(ArchetypeData& source, const TypeList& list);
    /// Appends an uninitialized row for `entity` to the archetype that `source` has with the
    /// components `list`, which it lacks. Its old row stays, and is counted.
    RowRef push_moved_row(ArchetypeData& source, const TypeList& list, Entity entity);
    /// `commit_rows`, for rows that the `entities` move to. Their old rows stay, and are counted.
    void commit_moved_rows(const ChunkView& rows, const Entity* entities) noexcept;
    /// Removes `count` rows from `location` in the untracked archetype without components, whose
    /// entities already have other rows. The row order is that of removing them one by one.
    void remove_vacated_rows(PackedRow location, std::size_t count) noexcept;

    // Defined in row_tracking.cpp.

    /// Returns the mask of the component with `key`, and creates it if it is missing.
    EnableMask& prepare_enable_mask(TypeKey key);
    /// Sets the enable bit of the component with `key`, which they must have, for the rows in
    /// `bits`. Bit zero is the packed row 64 * `word_index`.
    void set_rows_enabled(TypeKey key, std::size_t word_index, std::uint64_t bits, bool enabled);
    /// Returns `backup_count` for an iteration that begins. Later toggles make new backups.
    inline std::size_t get_backup_count() noexcept {
        if (backup_count != 0) [[unlikely]] {
            newest_iteration_backup_count.store(backup_count, std::memory_order_relaxed);
        }
        return backup_count;
    }
    /// Discards the backups of enable bits. No iteration may be active.
    void clear_backups() noexcept;
    /// Makes `entity_log` record the changes to the rows of `archetype`.
    void start_logging(ArchetypeData& archetype) noexcept;

    // Defined in bulk_operations.cpp.

    /// Creates `count` entities, and appends them to `ids`. All capacity must be reserved.
    void create_rows(ArchetypeData& archetype, std::size_t count, std::span<FillBuffer> values,
                     std::vector<Entity>& ids) noexcept;
    /// Moves all rows of each source to the end of its target, or throws and moves none.
    void migrate_archetypes(std::span<ArchetypeData* const> sources, const TypeList& list,
                            StructuralChange change, std::span<FillBuffer> values);
    void destroy_all_rows(ArchetypeData& archetype) noexcept;
    /// Removes the rows from `first` on, and destroys their values, except those in the `relocated`
    /// ranges, which are sorted and each lie in one column of one chunk. Changes no entity record.
    void truncate_rows(ArchetypeData& archetype, std::size_t first = 0,
                       std::span<const std::span<std::byte>> relocated = {}) noexcept;
    void truncate_all_archetypes() noexcept;
    /// Writes `values` to `rows`, which came from `source`, or are new if that is null.
    static void fill_rows(const ArchetypeData* source, const ChunkView& rows,
                          std::span<FillBuffer> values) noexcept;

    [[nodiscard]] inline PackedRow get_first_location(const ChunkView& rows) const noexcept {
        return entity_index.pack_row(rows.archetype->chunks[rows.chunk_index].id, rows.first_row);
    }

    /// Records the location of the entities in `rows`.
    inline void set_locations(const ChunkView& rows) noexcept {
        entity_index.set_location(rows.get_entities(), get_first_location(rows));
    }

    /// Grows the first chunk of `archetype`, unless it has the full size or holds `row_count` rows.
    /// That moves its values, and keeps its packed rows.
    inline void reserve_first_chunk(ArchetypeData& archetype, std::size_t row_count) {
        if (row_count > archetype.layout.capacity && !archetype.layout.has_full_size()) {
            resize_first_chunk(archetype, archetype.layout.get_required_bytes(row_count));
        }
    }

    /// Releases the chunks of the empty `archetype`, and sizes its next one for `row_count` rows.
    /// The size class must exist.
    void resize_empty_archetype(ArchetypeData& archetype, std::size_t row_count) noexcept {
        for (; !archetype.chunks.empty(); archetype.chunks.pop_back()) {
            chunk_pool.release_chunk(archetype.chunks.back().id);
        }
        if (const std::size_t bytes = archetype.layout.get_required_bytes(row_count);
            bytes != archetype.layout.current_bytes) {
            resize_first_chunk(archetype, bytes);
        }
    }

    /// Acquires chunks until `row_count` rows fit.
    void reserve_chunks(ArchetypeData& archetype, std::size_t row_count) {
        reserve_first_chunk(archetype, row_count);
        const std::size_t chunk_count = reserve_chunk_list(archetype, row_count);
        if (chunk_count > archetype.chunks.size()) {
            chunk_pool.reserve(archetype.size_class, chunk_count - archetype.chunks.size());
            while (archetype.chunks.size() < chunk_count) {
                add_chunk(archetype);
            }
        }
    }

    /// Reserves the chunk list for `row_count` rows, and returns their chunk count.
    static std::size_t reserve_chunk_list(ArchetypeData& archetype, std::size_t row_count) {
        const std::size_t chunk_count = archetype.count_chunks(row_count);
        if (chunk_count > archetype.chunks.capacity()) {
            archetype.chunks.reserve(std::max(chunk_count, 2 * archetype.chunks.capacity()));
        }
        return chunk_count;
    }

    /// Returns up to `max_count` uninitialized rows after the last row. May acquire or grow a
    /// chunk.
    ChunkView reserve_rows(ArchetypeData& archetype, std::size_t max_count) {
        reserve_first_chunk(archetype, archetype.row_count + max_count);
        const bool is_full = archetype.is_tail_full();
        const std::size_t index = archetype.used_chunk_count - (is_full ? 0U : 1U);
        if (index == archetype.chunks.size()) {
            reserve_chunks(archetype, archetype.row_count + 1);
        }
        const std::size_t first = is_full ? 0 : archetype.tail_row_count;
        return {archetype, index, archetype.chunks[index].data, first,
                std::min(max_count, archetype.layout.capacity - first)};
    }

    /// Adds `rows`, a non-empty prefix of the last result of `reserve_rows`, to their archetype.
    void commit_rows(const ChunkView& rows) noexcept {
        auto& archetype = const_cast<ArchetypeData&>(*rows.archetype); // This store owns it.
        archetype.row_count += rows.row_count;
        archetype.used_chunk_count = static_cast<std::uint32_t>(rows.chunk_index + 1);
        archetype.tail = archetype.chunks[rows.chunk_index];
        archetype.tail_row_count = static_cast<std::uint32_t>(rows.first_row + rows.row_count);
        archetypes.update_occupied_bit(archetype);
        entity_count += rows.row_count;
        if (archetype.is_tracked) {
            archetype.mark_changed(archetype.tail.id);
            log_rows(rows);
        }
    }

    /// Retains chunks for `row_count` rows with exactly the components `list`, until `trim`.
    void reserve_archetype(const TypeList& list, std::size_t row_count) {
        RollbackGuard guard{*this};
        ArchetypeData& archetype =
            *archetypes.find_or_create_edge(nullptr, list, StructuralChange::add, chunk_pool)
                 .target;
        entity_index.reserve(row_count - std::min(row_count, archetype.row_count));
        reserve_chunks(archetype, row_count);
        archetype.reserved_chunk_count =
            std::max(archetype.reserved_chunk_count, archetype.count_chunks(row_count));
        guard.commit();
    }

    /// Throws if the type with `key` has been used as a relation, and never as a component.
    void check_not_relation(TypeKey key) const {
        if (const LinkTable* relation = relations.find(key);
            relation != nullptr && archetypes.find_type(key) == nullptr) {
            throw_relation_as_component(relation->type);
        }
    }

    /// Changes when the entities are replaced or cleared, or a placeholder archetype is replaced.
    [[nodiscard]] inline std::uint64_t get_reset_count() const noexcept {
        return reset_count << 32U | archetypes.get_replacement_count();
    }

    void clear() noexcept {
        for (std::size_t i = archetypes.get_all().size(); i-- > 0;) {
            truncate_rows(*archetypes.get_all()[i]);
        }
        entity_index.free_all_ids();
    }

    void trim() noexcept {
        for (ArchetypeData* archetype : archetypes.get_all()) {
            archetype->reserved_chunk_count = 0;
            release_empty_chunks(*archetype);
            if (archetype->row_count == 0) {
                resize_empty_archetype(*archetype, 1);
            }
        }
        chunk_pool.trim();
    }

    void swap_entities(Store& other) noexcept {
        std::swap(entity_index, other.entity_index);
        std::swap(chunk_pool, other.chunk_pool);
        std::swap(archetypes, other.archetypes);
        std::swap(entity_count, other.entity_count);
    }

    /// Defined in store_validation.cpp. Throws `ErrorCode::broken_invariant`.
    void validate() const;

    ArchetypeTable archetypes;
    std::size_t entity_count = 0;
    std::uint64_t shifted_row_count = 0;
    EntityLog entity_log;
    RelationRegistry relations{entity_index, entity_log};
    std::size_t backup_count = 0; ///< Of words of enable bits, since no iteration was last active.
    /// The `backup_count` when the newest iteration began. Concurrent readers store equal values.
    std::atomic<std::size_t> newest_iteration_backup_count = 0;

private:
    /// The archetype's lists must have capacity for another chunk.
    inline void add_chunk(ArchetypeData& archetype) {
        archetype.chunks.push_back(chunk_pool.acquire_chunk(archetype, archetype.chunks.size()));
        entity_index.reserve_chunk_ids(chunk_pool.get_id_count());
    }

    /// Removes the rows from `row_count` on, whose values are already destroyed or relocated.
    void set_row_count(ArchetypeData& archetype, std::size_t row_count) noexcept {
        const std::size_t chunk_count = archetype.count_chunks(row_count);
        entity_count -= archetype.row_count - row_count;
        archetype.row_count = row_count;
        archetype.used_chunk_count = static_cast<std::uint32_t>(chunk_count);
        archetype.tail = chunk_count != 0 ? archetype.chunks[chunk_count - 1] : ChunkRef{};
        archetype.tail_row_count =
            static_cast<std::uint32_t>(row_count + (1 - chunk_count) * archetype.layout.capacity);
        archetypes.update_occupied_bit(archetype);
        release_empty_chunks(archetype);
    }

    /// Returns the empty chunks that are not reserved to the pool.
    void release_empty_chunks(ArchetypeData& archetype) noexcept {
        const std::size_t retained_count =
            std::max<std::size_t>(archetype.used_chunk_count, archetype.reserved_chunk_count);
        for (; archetype.chunks.size() > retained_count; archetype.chunks.pop_back()) {
            chunk_pool.release_chunk(archetype.chunks.back().id);
        }
    }

    void release_all_empty_chunks() noexcept {
        for (ArchetypeData* archetype : archetypes.get_all()) {
            release_empty_chunks(*archetype);
        }
    }

    void resize_first_chunk(ArchetypeData& archetype, std::size_t bytes);

    // These update the change versions, the enable bits and the log, before a row moves.
    void track_added_row(const ArchetypeData& archetype, Entity entity) noexcept;
    void track_removed_row(const ArchetypeData& archetype, Entity entity, PackedRow location,
                           const ArchetypeData* target) noexcept;
    /// For `rows` that leave their archetype. Keeps the bits of the components that `keeper` has.
    void track_removed_rows(const ChunkView& rows, const ArchetypeData* keeper = nullptr) noexcept;
    void log_rows(const ChunkView& rows) noexcept;

    const ArchetypeEdge& prepare_edge(ArchetypeData* source, const TypeList& list,
                                      StructuralChange change);
    ArchetypeData& prepare_target(ArchetypeData& source, const TypeList& list);
    void push_chunk(ArchetypeData& archetype) noexcept;
    void pop_chunk(ArchetypeData& archetype) noexcept;
    ArchetypeData& predict_archetype(const ChunkInfo& chunk) noexcept;
    RowRef push_row(ArchetypeData& archetype, Entity entity) noexcept;
    template <bool IsCompact>
    void swap_remove_row(ArchetypeData& archetype, PackedRow location, RowRef row) noexcept;
    template <bool IsCompact>
    RowRef move_row(Entity entity, PackedRow location, RowRef row, ArchetypeData& source,
                    const ArchetypeEdge& edge) noexcept;
    RowRef move_general_row(Entity entity, PackedRow location, const ArchetypeEdge& edge) noexcept;
    void destroy_general_row(ArchetypeData& archetype, Entity entity, PackedRow location) noexcept;
    void move_rows(ArchetypeData& source, const ArchetypeEdge& edge,
                   std::span<FillBuffer> values) noexcept;
    void transfer_chunks(ArchetypeData& source, ArchetypeData& target,
                         std::span<FillBuffer> values) noexcept;

    std::atomic<ArchetypeData*> last_archetype_ = nullptr; // Atomic only to force a reload.
};

/// Returns an empty list with capacity for `count` entities. A long one is prefaulted.
std::vector<Entity> reserve_entity_list(std::size_t count);

/// Returns the entities of `archetypes`, in order.
std::vector<Entity> collect_entities(std::span<ArchetypeData* const> archetypes);

} // namespace cairn::detail
