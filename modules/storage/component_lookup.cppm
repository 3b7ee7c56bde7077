// Finds an entity's components. This is the part of a world that is inlined into users' code.
module;

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

export module cairn:component_lookup;

import :archetype_data;
import :change_versions;
import :chunk_layout;
import :chunk_pool;
import :chunk_view;
import :column_index;
import :component_type;
import :enable_mask;
import :entity;
import :entity_index;
import :type_key;
import :type_list;
import :value_operations;
import :weak_ref;

export namespace cairn::detail {

[[noreturn]] void throw_dead_entity(Entity entity);

/// One row of a chunk, small enough to return in registers. A structural change invalidates it.
struct RowRef {
    const ChunkInfo* chunk = nullptr;
    std::size_t row = 0;

    [[nodiscard]] inline Entity get_entity() const noexcept {
        return reinterpret_cast<const Entity*>(chunk->data)[row];
    }

    /// Returns a view of this row, or a null view if `chunk` is null.
    [[nodiscard]] inline ChunkView get_view() const noexcept {
        return chunk ? ChunkView{*chunk->archetype, chunk->chunk_index, chunk->data, row, 1}
                     : ChunkView{};
    }

    [[nodiscard]] inline const ColumnEntry* find_column(TypeKey key) const noexcept {
        return find_column_entry(chunk->entries, chunk->bucket_mask, key);
    }

    [[nodiscard]] inline void* get_value(const ColumnEntry& column,
                                         std::size_t size) const noexcept {
        return chunk->data + column.offset + row * size;
    }

    /// The row must have a `T`.
    template <class T>
    [[nodiscard]] inline T* get_value() const noexcept {
        return static_cast<T*>(get_value(*find_column(get_type_key<T>()), sizeof(T)));
    }

    /// Moves `value` into the row's uninitialized `T`.
    template <class T>
    inline void construct_value(T& value) const noexcept {
        if constexpr (!std::is_empty_v<T>) {
            detail::move_construct(get_value<T>(), value);
        }
    }
};

/// The last row of `edge->target`, which was just created along `edge`.
struct CreatedRow {
    [[nodiscard]] inline Entity get_entity() const noexcept {
        return reinterpret_cast<const Entity*>(edge->target->tail.data)[row];
    }

    /// Moves `values`, which are in the order of the edge's list, into the row.
    template <class... Ts>
    inline void construct_values(Ts&... values) const noexcept {
        [[maybe_unused]] std::byte* const data = edge->target->tail.data;
        [[maybe_unused]] const ChunkColumn* const* column = edge->target_columns.get();
        (((std::is_empty_v<Ts>
               ? void()
               : detail::move_construct(data + (*column)->offset + row * sizeof(Ts), values)),
          ++column),
         ...);
    }

    const ArchetypeEdge* edge;
    std::size_t row;
};

/// The bytes that a `T` occupies in a column.
template <class T>
inline constexpr std::size_t value_size = std::is_empty_v<T> ? 0 : sizeof(T);

struct ComponentLookup {
    inline explicit ComponentLookup(unsigned row_bits)
        : entity_index{row_bits}, chunk_pool{row_bits} {}

    [[nodiscard]] inline RowRef unpack_row(PackedRow row) const noexcept {
        return {chunk_pool.get_info(entity_index.get_chunk_id(row)),
                entity_index.get_row_in_chunk(row)};
    }

    /// The result's `chunk` is null if `entity` is dead.
    [[nodiscard, gnu::always_inline]] inline RowRef find_row(Entity entity) const noexcept {
        const PackedRow row = entity_index.find_location(entity);
        return row != invalid_row ? unpack_row(row) : RowRef{};
    }

    /// Throws if `entity` is dead.
    [[nodiscard, gnu::always_inline]] inline PackedRow get_packed_row(Entity entity) const {
        const PackedRow row = entity_index.find_location(entity);
        if (row == invalid_row) [[unlikely]] {
            throw_dead_entity(entity);
        }
        return row;
    }

    /// Throws if `entity` is dead.
    [[nodiscard]] inline RowRef get_row(Entity entity) const {
        return unpack_row(get_packed_row(entity));
    }

    template <class T>
    [[nodiscard, gnu::always_inline]] inline bool has_component(Entity entity) const noexcept {
        return find_address<const T>(entity).base != 0;
    }

    /// Returns the component of `entity`, or null. Records a write unless `T` is `const`. A tag has
    /// an address, but no storage.
    template <class T>
    [[nodiscard, gnu::always_inline]] inline T* try_get(Entity entity) const noexcept {
        const ValueAddress address = find_address<T>(entity);
        if (address.base == 0) {
            return nullptr;
        }
        T* const value = static_cast<T*>(address.get_pointer(value_size<T>));
        __attribute__((assume(value != nullptr)));
        return value;
    }

    template <class T>
    [[nodiscard, gnu::always_inline]] inline T& get(Entity entity) const {
        const ValueAddress address = find_address<T>(entity);
        if (address.base == 0) [[unlikely]] {
            throw_lookup_error(entity, component_type<std::remove_const_t<T>>);
        }
        return *static_cast<T*>(address.get_pointer(value_size<T>));
    }

    /// `get` for each of `Ts`, with one lookup of the entity's record.
    template <class... Ts>
    [[nodiscard, gnu::always_inline]] inline std::tuple<Ts&...> get_all(Entity entity) const {
        if (PackedRow row = 0; entity_index.get_compact_view().find(entity, row) &&
                               (has_untracked_base<Ts>(row) && ...)) [[likely]] {
            return {*static_cast<Ts*>(get_address<Ts>(row).get_pointer(value_size<Ts>))...};
        }
        return {get<Ts>(entity)...};
    }

    /// Whether `entity` is alive and has an enabled `T`.
    template <class T>
    [[nodiscard, gnu::always_inline]] inline bool is_enabled(Entity entity) const noexcept {
        const ColumnIndex::Bucket& bucket = get_bucket<T>();
        if (PackedRow row = 0; entity_index.get_compact_view().find(entity, row) &&
                               bucket.key == get_type_key<T>()) [[likely]] {
            return get_address<T>(row).base != 0 &&
                   (bucket.disabled_words == nullptr || !get_row_bit(bucket.disabled_words, row));
        }
        return is_type_enabled(entity, component_type<T>);
    }

    /// Throws `ErrorCode::dead_entity` or `ErrorCode::missing_component`.
    template <class T>
    [[gnu::always_inline]] inline void set_enabled(Entity entity, bool enabled) {
        const ColumnIndex::Bucket& bucket = get_bucket<T>();
        std::uint64_t* const words = bucket.disabled_words;
        if (PackedRow row = 0; entity_index.get_compact_view().find(entity, row) &&
                               bucket.key == get_type_key<T>() && words != nullptr &&
                               get_address<T>(row).base != 0 && !has_row_observers &&
                               iteration_count.load(std::memory_order_relaxed) == 0) [[likely]] {
            set_row_bit(words, row, !enabled);
        } else {
            set_type_enabled(entity, component_type<T>, enabled);
        }
    }

    EntityIndex entity_index;
    VersionCounter version_counter;
    std::atomic<std::size_t> iteration_count = 0; ///< Active iterations, on all threads.
    bool has_row_observers = false; ///< Whether a component is watched, or the log is active.
    ChunkPool chunk_pool;
    std::uint64_t reset_count = 0; ///< How often all entities were replaced or cleared.
    TypeFilter observed_types;     ///< The components that have `on_add` or `on_set` hooks.
    Lifetime lifetime;             ///< Expires when the world is destroyed or assigned to.

private:
    struct PendingWrite {
        ValueAddress address = {};
        ChangeVersion* version = nullptr; ///< Null unless the component is watched.
    };

    /// Throws because `entity` is dead, or else because it lacks `type`.
    [[noreturn]] void throw_lookup_error(Entity entity, const ComponentType& type) const;

    /// The slow paths, through the entity's archetype. They write no memory, so a loop that calls
    /// them can keep this object's fields in registers.
    [[nodiscard, gnu::pure, gnu::cold]] ValueAddress
    find_for_read(Entity entity, const ComponentType& type) const noexcept;
    [[nodiscard, gnu::pure, gnu::cold]] PendingWrite
    find_for_write(Entity entity, const ComponentType& type) const noexcept;

    [[nodiscard, gnu::pure]] bool is_type_enabled(Entity entity,
                                                  const ComponentType& type) const noexcept;
    void set_type_enabled(Entity entity, const ComponentType& type, bool enabled);

    template <class T>
    [[nodiscard, gnu::always_inline]] inline const ColumnIndex::Bucket&
    get_bucket() const noexcept {
        return chunk_pool.column_index.get_bucket(get_type_key<T>());
    }

    /// `T` must be indexed.
    template <class T>
    [[nodiscard, gnu::always_inline]] inline ValueAddress
    get_address(PackedRow row) const noexcept {
        return {get_bucket<T>().bases[row / rows_per_segment], row};
    }

    /// Whether `row` has an indexed `T`, whose access updates no change version.
    template <class T>
    [[nodiscard, gnu::always_inline]] inline bool has_untracked_base(PackedRow row) const noexcept {
        const ColumnIndex::Bucket& bucket = get_bucket<T>();
        return (std::is_const_v<T> ? bucket.key : bucket.writable_key) == get_type_key<T>() &&
               get_address<T>(row).base != 0;
    }

    template <class T>
    [[nodiscard, gnu::always_inline]] inline ValueAddress
    find_address(Entity entity) const noexcept {
        constexpr bool is_write = !std::is_const_v<T> && value_size<T> != 0;
        const TypeKey key = get_type_key<T>();
        const ColumnIndex::Bucket& bucket = chunk_pool.column_index.get_bucket(key);
        const ColumnBase* const bases = bucket.bases;
        const CompactRecordView records = entity_index.get_compact_view();
        PackedRow row = 0;
        if ((is_write ? bucket.writable_key : bucket.key) == key && records.find(entity, row))
            [[likely]] {
            return {bases[row / rows_per_segment], row};
        }
        if constexpr (is_write) {
            if (bucket.key == key && records.find(entity, row)) {
                // Later loads may stall on a store whose address is known late, so most are
                // skipped.
                ChangeVersion& version = bucket.versions[entity_index.get_chunk_id(row)];
                if (version != version_counter.get_exclusive()) [[unlikely]] {
                    version = version_counter.get_exclusive();
                }
                return {bases[row / rows_per_segment], row};
            }
            const PendingWrite write = find_for_write(entity, component_type<T>);
            if (write.version != nullptr) {
                *write.version = version_counter.get_exclusive();
            }
            return write.address;
        } else {
            return find_for_read(entity, component_type<std::remove_const_t<T>>);
        }
    }
};

} // namespace cairn::detail
