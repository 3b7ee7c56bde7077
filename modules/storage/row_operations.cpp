// Creates, moves and destroys one row.
//
// These are the hottest paths that are not inline. Each keeps its rare cases out of line, and
// copies small trivial values without a call, so that it runs in registers.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

module cairn;

import :store;

namespace cairn::detail {
namespace {

// Copies the first and the last `Width` bytes, which may overlap. A load that followed a store to
// some of its bytes would stall, so both loads come first.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_ends(std::byte* destination, const std::byte* source,
                                             std::size_t size) noexcept {
    std::byte first[Width];
    std::byte last[Width];
    std::memcpy(first, source, Width);
    std::memcpy(last, source + size - Width, Width);
    std::memcpy(destination, first, Width);
    std::memcpy(destination + size - Width, last, Width);
}

// A row that is held in registers: after each copy of bytes, the compiler reloads all else.
struct RowAddress {
    std::byte* chunk;
    std::size_t row;

    [[nodiscard]] std::byte* get_value(std::size_t offset, std::size_t size) const noexcept {
        return chunk + (offset + row * size);
    }
    [[nodiscard]] Entity& get_entity() const noexcept {
        return reinterpret_cast<Entity*>(chunk)[row];
    }
    bool operator==(const RowAddress&) const = default;
};

// Relocates the value of `column` in `row` to the uninitialized `destination`.
template <bool IsCompact>
[[gnu::always_inline]] inline void relocate_value(const ChunkColumn& column, std::byte* destination,
                                                  RowAddress row) noexcept {
    const std::size_t size = column.size;
    std::byte* const source = row.get_value(column.offset, size);
    if constexpr (!IsCompact) {
        column.type->relocate(destination, source, 1);
    } else if (size - 8 <= 8) [[likely]] {
        copy_ends<8>(destination, source, size);
    } else if (size - 4 < 4) {
        copy_ends<4>(destination, source, size);
    } else if (size < 4) {
        destination[size / 2] = source[size / 2];
        copy_ends<1>(destination, source, size);
    } else {
        for (std::size_t offset = 16; offset + 16 < size; offset += 16) {
            std::memcpy(destination + offset, source + offset, 16);
        }
        copy_ends<16>(destination, source, size);
    }
}

} // namespace

// Does all that may fail. Afterwards the edge is cached, and a target that differs from `source`
// has a free row in its tail chunk.
[[gnu::noinline]] const ArchetypeEdge&
Store::prepare_edge(ArchetypeData* source, const TypeList& list, StructuralChange change) {
    if (source == nullptr) {
        entity_index.reserve(1);
    }
    const ArchetypeEdge* edge = archetypes.find_edge(source, list, change);
    if (edge == nullptr) [[unlikely]] {
        RollbackGuard guard{*this};
        edge = &archetypes.find_or_create_edge(source, list, change, chunk_pool);
        reserve_chunks(*edge->target, edge->target->row_count + (edge->target != source ? 1 : 0));
        guard.commit();
    }
    ArchetypeData& target = *edge->target;
    if (&target != source) {
        reserve_first_chunk(target, target.row_count + 1);
    }
    if (&target != source && target.is_tail_full()) {
        if (target.used_chunk_count == target.chunks.size()) {
            if (target.used_chunk_count == target.chunks.capacity()) [[unlikely]] {
                reserve_chunk_list(target, target.row_count + 1);
            }
            add_chunk(target);
        }
        push_chunk(target);
    }
    return *edge;
}

// Returns the archetype that `source` has with `list`, with a free row in its tail chunk.
[[gnu::always_inline]] inline ArchetypeData& Store::prepare_target(ArchetypeData& source,
                                                                   const TypeList& list) {
    const ArchetypeEdge* edge = archetypes.find_edge(&source, list, StructuralChange::add);
    if (edge == nullptr || edge->target->is_tail_full()) [[unlikely]] {
        edge = &prepare_edge(&source, list, StructuralChange::add);
    }
    return *edge->target;
}

// Makes the first unused chunk the tail.
inline void Store::push_chunk(ArchetypeData& archetype) noexcept {
    archetype.tail = archetype.chunks[archetype.used_chunk_count++];
    archetype.tail_row_count = 0;
    archetypes.update_occupied_bit(archetype);
}

[[gnu::noinline]] void Store::pop_chunk(ArchetypeData& archetype) noexcept {
    const std::uint32_t chunk_count = --archetype.used_chunk_count;
    archetype.tail = chunk_count != 0 ? archetype.chunks[chunk_count - 1] : ChunkRef{};
    archetype.tail_row_count = archetype.layout.capacity;
    archetypes.update_occupied_bit(archetype);
    release_empty_chunks(archetype);
}

// Reading `chunk` may miss the cache. This reloads the previous result behind a predicted branch,
// so that the work which needs only the archetype does not wait for that miss.
[[gnu::always_inline]] inline ArchetypeData&
Store::predict_archetype(const ChunkInfo& chunk) noexcept {
    ArchetypeData* const archetype = chunk.archetype;
    if (archetype != last_archetype_.load(std::memory_order_relaxed)) [[unlikely]] {
        last_archetype_.store(archetype, std::memory_order_relaxed);
    }
    return *last_archetype_.load(std::memory_order_relaxed);
}

[[gnu::always_inline]] inline RowRef Store::push_row(ArchetypeData& archetype,
                                                     Entity entity) noexcept {
    const std::uint32_t row = archetype.tail_row_count++;
    const ChunkRef tail = archetype.tail;
    ++archetype.row_count;
    RowAddress{tail.data, row}.get_entity() = entity;
    entity_index.set_location(entity, entity_index.pack_row(tail.id, row));
    return {chunk_pool.get_info(tail.id), row};
}

// Moves the last row into `row`, whose values are already destroyed or relocated.
template <bool IsCompact>
[[gnu::always_inline]] inline void Store::swap_remove_row(ArchetypeData& archetype,
                                                          PackedRow location, RowRef row) noexcept {
    const RowAddress removed{row.chunk->data, row.row};
    const RowAddress last{archetype.tail.data, archetype.tail_row_count - std::size_t{1}};
    --archetype.row_count;
    --archetype.tail_row_count;
    if (removed != last) {
        // Stores reach the cache in order, so without prefetches their misses would not overlap.
        const Entity moved = last.get_entity();
        __builtin_prefetch(&removed.get_entity(), 1);
        entity_index.prefetch_record(moved);
        ++shifted_row_count;
        entity_index.set_location(moved, location);
        removed.get_entity() = moved;
        for (const ChunkColumn& column : archetype.layout.columns) {
            std::byte* const value = removed.get_value(column.offset, column.size);
            __builtin_prefetch(value, 1);
            relocate_value<IsCompact>(column, value, last);
        }
    }
    if (last.row == 0) [[unlikely]] {
        pop_chunk(archetype);
    }
}

CreatedRow Store::create_row(const TypeList& list) {
    const ArchetypeEdge* edge = archetypes.find_edge(nullptr, list, StructuralChange::add);
    if (edge == nullptr || !entity_index.has_capacity() || edge->target->is_tail_full())
        [[unlikely]] {
        edge = &prepare_edge(nullptr, list, StructuralChange::add);
    }
    if (edge->target->is_tracked) [[unlikely]] {
        track_added_row(*edge->target, entity_index.peek_id());
    }
    ++entity_count;
    return {edge, push_row(*edge->target, entity_index.allocate_id()).row};
}

Entity Store::create_empty_row() {
    ArchetypeData* const archetype = archetypes.find_empty_archetype();
    if (archetype == nullptr || !entity_index.has_capacity() || archetype->is_tail_full() ||
        archetype->is_tracked) [[unlikely]] {
        return create_row(type_list<>).get_entity();
    }
    ++entity_count;
    const Entity entity = entity_index.allocate_id();
    push_row(*archetype, entity);
    return entity;
}

template <bool IsCompact>
[[gnu::always_inline]] inline RowRef Store::move_row(Entity entity, PackedRow location, RowRef row,
                                                     ArchetypeData& source,
                                                     const ArchetypeEdge& edge) noexcept {
    ArchetypeData& target = *edge.target;
    const RowAddress old_row{row.chunk->data, row.row};
    const RowAddress new_row{target.tail.data, target.tail_row_count};
    const ChunkColumn* const* next_target = edge.target_columns.get();
    for (const ChunkColumn& column : source.layout.columns) {
        if (const ChunkColumn* const target_column = *next_target++) {
            relocate_value<IsCompact>(column, new_row.get_value(target_column->offset, column.size),
                                      old_row);
        } else if (!IsCompact) {
            column.type->destroy(old_row.get_value(column.offset, column.size), 1);
        }
    }
    swap_remove_row<IsCompact>(source, location, row);
    return push_row(target, entity);
}

[[gnu::noinline]] RowRef Store::move_general_row(Entity entity, PackedRow location,
                                                 const ArchetypeEdge& edge) noexcept {
    const RowRef row = unpack_row(location);
    ArchetypeData& source = *row.chunk->archetype;
    if (source.is_tracked || edge.target->is_tracked) {
        track_removed_row(source, entity, location, edge.target);
        track_added_row(*edge.target, entity);
    }
    return source.layout.is_compact ? move_row<true>(entity, location, row, source, edge)
                                    : move_row<false>(entity, location, row, source, edge);
}

RowRef Store::migrate_row(Entity entity, PackedRow location, const TypeList& list,
                          StructuralChange change) {
    RowRef row = unpack_row(location);
    ArchetypeData* const source = &predict_archetype(*row.chunk);
    [[assume(source != nullptr)]];
    const ArchetypeEdge* edge = archetypes.find_edge(source, list, change);
    if (edge == nullptr || edge->target->is_tail_full()) [[unlikely]] {
        edge = &prepare_edge(source, list, change);
        row = unpack_row(location); // Acquiring a chunk may move every `ChunkInfo`.
    }
    if (edge->target == source) [[unlikely]] {
        return row;
    }
    return source->is_plain && !edge->target->is_tracked
               ? move_row<true>(entity, location, row, *source, *edge)
               : move_general_row(entity, location, *edge);
}

RowRef Store::migrate_row(Entity entity, PackedRow location, const ArchetypeEdge& edge) noexcept {
    if (edge.target->is_tail_full()) [[unlikely]] {
        push_chunk(*edge.target);
    }
    return move_general_row(entity, location, edge);
}

ChunkView Store::reserve_target_rows(ArchetypeData& source, const TypeList& list) {
    const ArchetypeData& target = prepare_target(source, list);
    return {target, target.used_chunk_count - std::size_t{1}, target.tail.data,
            target.tail_row_count, target.layout.capacity - target.tail_row_count};
}

RowRef Store::push_moved_row(ArchetypeData& source, const TypeList& list, Entity entity) {
    ArchetypeData& target = prepare_target(source, list);
    if (target.is_tracked) [[unlikely]] {
        track_added_row(target, entity);
    }
    ++entity_count;
    return push_row(target, entity);
}

void Store::commit_moved_rows(const ChunkView& rows, const Entity* entities) noexcept {
    PackedRow location = entity_index.pack_row(rows.archetype->tail.id, rows.first_row);
    for (Entity& entity : rows.get_entities()) {
        entity = *entities++;
        entity_index.set_location(entity, location++);
    }
    commit_rows(rows);
}

// Removed one by one, each row is replaced by the last. A vacated row that moves is removed later,
// so only the rows after the range remain, in reverse order from its start.
void Store::remove_vacated_rows(PackedRow location, std::size_t count) noexcept {
    ArchetypeData& archetype = *archetypes.find_empty_archetype();
    if (count == 1) {
        --entity_count;
        swap_remove_row<true>(archetype, location, unpack_row(location));
        return;
    }
    const std::size_t first = unpack_row(location).get_view().get_archetype_row();
    const std::size_t row_count = archetype.row_count - count;
    const std::size_t moved_count = std::min(count, row_count - first);
    for (std::size_t i = 0; i < moved_count;) {
        const ChunkView vacated = ChunkView::get_rows_from(archetype, first + i);
        const ChunkView last = ChunkView::get_rows_from(archetype, archetype.row_count - 1 - i);
        const ChunkView rows = vacated.get_subrange(
            0, std::min({moved_count - i, vacated.row_count, last.first_row + 1}));
        const Entity* const end = last.get_entities().data() + 1;
        std::reverse_copy(end - rows.row_count, end, rows.get_entities().data());
        set_locations(rows);
        i += rows.row_count;
    }
    shifted_row_count += moved_count;
    set_row_count(archetype, row_count);
}

[[gnu::noinline]] void Store::destroy_general_row(ArchetypeData& archetype, Entity entity,
                                                  PackedRow location) noexcept {
    const RowRef row = unpack_row(location);
    if (archetype.is_tracked) {
        track_removed_row(archetype, entity, location, nullptr);
    }
    if (archetype.layout.is_compact) {
        swap_remove_row<true>(archetype, location, row);
        return;
    }
    const RowAddress removed{row.chunk->data, row.row};
    for (const ChunkColumn& column : archetype.layout.columns) {
        column.type->destroy(removed.get_value(column.offset, column.size), 1);
    }
    swap_remove_row<false>(archetype, location, row);
}

void Store::destroy_row(Entity entity, PackedRow location) noexcept {
    const RowRef row = unpack_row(location);
    ArchetypeData& archetype = predict_archetype(*row.chunk);
    entity_index.free_id(entity);
    --entity_count;
    archetype.is_plain ? swap_remove_row<true>(archetype, location, row)
                       : destroy_general_row(archetype, entity, location);
}

} // namespace cairn::detail
