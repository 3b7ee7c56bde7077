// Creates, moves, lists and destroys many rows, a column at a time.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

module cairn;

import :store;

namespace cairn::detail {
namespace {

// Whether `archetype` is larger than the L2 cache, so that reading it gains from prefetching.
bool exceeds_prefetch_threshold(const ArchetypeData& archetype) noexcept {
    return archetype.row_count * archetype.layout.row_bytes > (std::size_t{2} << 20U);
}

// Whether the chunks of `source` can become the last chunks of `target` unchanged.
bool can_transfer_chunks(const ArchetypeData& source, const ArchetypeData& target) noexcept {
    return source.layout.columns == target.layout.columns && source.reserved_chunk_count == 0 &&
           source.layout.capacity == target.layout.capacity &&
           source.size_class == target.size_class && target.is_tail_full() &&
           target.used_chunk_count == target.chunks.size();
}

// Setting locations leaves the memory bus idle, so this also prefetches `row_bytes` for each of
// `entities`, starting at `next_chunk`.
void set_locations_and_prefetch(EntityIndex& index, std::span<const Entity> entities,
                                PackedRow first, const std::byte* next_chunk,
                                std::size_t row_bytes) noexcept {
    constexpr std::size_t batch_size = 16;
    for (std::size_t row = 0, offset = 0; row < entities.size();) {
        const std::size_t count = std::min(batch_size, entities.size() - row);
        for (; offset < (row + count) * row_bytes; offset += cache_line_size) {
            __builtin_prefetch(next_chunk + offset);
        }
        index.set_location(entities.subspan(row, count), first + row);
        row += count;
    }
}

// The free chunks of one size class that some moves need. A source chunk is released as soon as it
// is empty, so that the target reuses it while it is cached, and peak memory does not double.
struct ChunkDemand {
    std::size_t net_count = 0;
    std::size_t transient_count = 0;

    void add_move(const ArchetypeData& source, const ArchetypeData& target) {
        const std::size_t needed = target.count_chunks(source.row_count);
        const bool is_reused =
            source.size_class == target.size_class && source.reserved_chunk_count == 0;
        net_count +=
            needed - std::min<std::size_t>(needed, is_reused ? source.used_chunk_count : 0);
        transient_count = std::max(
            transient_count, std::min(needed, target.count_chunks(source.layout.capacity) + 2));
    }
};

// Destroys the `values` that lie outside the sorted ranges `skipped`.
void destroy_values_except(const ComponentType& type, std::span<std::byte> values,
                           std::span<const std::span<std::byte>> skipped) noexcept {
    std::byte* first = values.data();
    std::byte* const end = first + values.size();
    const auto destroy_until = [&](const std::byte* last) {
        type.destroy(first, static_cast<std::size_t>(last - first) / type.size);
    };
    for (auto range = std::ranges::lower_bound(skipped, first, {}, std::ranges::data);
         range != skipped.end() && std::less{}(range->data(), end); ++range) {
        destroy_until(range->data());
        first = range->data() + range->size();
    }
    destroy_until(end);
}

} // namespace

std::vector<Entity> reserve_entity_list(std::size_t count) {
    std::vector<Entity> entities;
    entities.reserve(count);
    // The allocator usually has resident memory for a shorter list.
    if (count * sizeof(Entity) >= 2 * huge_page_size) {
        prefault_pages(entities.data(), count * sizeof(Entity));
    }
    return entities;
}

std::vector<Entity> collect_entities(std::span<ArchetypeData* const> archetypes) {
    std::size_t row_count = 0;
    for (const ArchetypeData* archetype : archetypes) {
        row_count += archetype->row_count;
    }
    std::vector<Entity> entities = reserve_entity_list(row_count);
    for (const ArchetypeData* archetype : archetypes) {
        const bool should_prefetch = exceeds_prefetch_threshold(*archetype);
        const std::size_t column_bytes = archetype->layout.capacity * sizeof(Entity);
        for (std::size_t index = 0; index < archetype->used_chunk_count; ++index) {
            if (should_prefetch && index + 2 < archetype->used_chunk_count) {
                for (std::size_t offset = 0; offset < column_bytes; offset += cache_line_size) {
                    __builtin_prefetch(archetype->chunks[index + 2].data + offset);
                }
            }
            entities.append_range(ChunkView{*archetype, index}.get_entities());
        }
    }
    return entities;
}

void Store::fill_rows(const ArchetypeData* source, const ChunkView& rows,
                      std::span<FillBuffer> values) noexcept {
    for (FillBuffer& buffer : values) {
        const ComponentType& type = *buffer.source.type;
        const bool is_replaced = source != nullptr && source->layout.find_column(type.get_key());
        if (type.size == 0 || (is_replaced && buffer.source.value == nullptr)) {
            continue;
        }
        const ColumnEntry& column = *rows.archetype->layout.find_column(type.get_key());
        std::byte* const destination = rows.get_values({column.offset, type.size});
        if (is_replaced) {
            type.destroy(destination, rows.row_count);
        }
        buffer.construct_next(destination, rows.row_count);
        if (ChangeVersions* versions = rows.archetype->find_versions(column.key)) {
            versions->mark_changed(rows.get_chunk_id());
        }
    }
}

void Store::resize_first_chunk(ArchetypeData& archetype, std::size_t bytes) {
    const std::uint32_t size_class = chunk_pool.get_size_class(archetype.layout, bytes);
    if (archetype.chunks.empty()) {
        archetypes.set_chunk_size(archetype, bytes, size_class, chunk_pool);
        return;
    }
    chunk_pool.reserve(size_class, 1);
    const std::vector<ChunkColumn> old_columns = archetype.layout.columns;
    ChunkRef& chunk = archetype.chunks.front();
    const ChunkView old_rows{archetype, 0, chunk.data, 0, archetype.row_count};
    archetypes.set_chunk_size(archetype, bytes, size_class, chunk_pool);
    chunk.data = chunk_pool.replace_memory(chunk.id);
    if (archetype.row_count != 0) {
        archetype.tail = chunk;
        const ChunkView rows{archetype, 0};
        std::ranges::copy(old_rows.get_entities(), rows.get_entities().begin());
        for (std::size_t i = 0; i < old_columns.size(); ++i) {
            old_columns[i].type->relocate(rows.get_values(archetype.layout.columns[i]),
                                          old_rows.get_values(old_columns[i]), rows.row_count);
        }
        log_rows(rows);
    }
}

void Store::create_rows(ArchetypeData& archetype, std::size_t count, std::span<FillBuffer> values,
                        std::vector<Entity>& ids) noexcept {
    while (count != 0) {
        const ChunkView rows = reserve_rows(archetype, count);
        entity_index.allocate_ids(rows.get_entities(), get_first_location(rows));
        ids.append_range(rows.get_entities());
        fill_rows(nullptr, rows, values);
        commit_rows(rows);
        count -= rows.row_count;
    }
}

void Store::migrate_archetypes(std::span<ArchetypeData* const> sources, const TypeList& list,
                               StructuralChange change, std::span<FillBuffer> values) {
    RollbackGuard guard{*this};
    std::vector<const ArchetypeEdge*> edges;
    edges.reserve(sources.size());
    for (ArchetypeData* source : sources) {
        edges.push_back(&archetypes.find_or_create_edge(source, list, change, chunk_pool));
    }
    std::vector<std::size_t> added_row_counts(archetypes.get_all().size());
    for (std::size_t i = 0; i < sources.size(); ++i) {
        if (ArchetypeData& target = *edges[i]->target; &target != sources[i]) {
            std::size_t& added_row_count = added_row_counts[target.creation_index];
            added_row_count += sources[i]->row_count;
            reserve_first_chunk(target, target.row_count + added_row_count);
            reserve_chunk_list(target, target.row_count + added_row_count);
        }
    }
    std::vector<ChunkDemand> demands(chunk_pool.get_size_class_count());
    for (std::size_t i = 0; i < sources.size(); ++i) {
        if (const ArchetypeData& target = *edges[i]->target; &target != sources[i]) {
            demands[target.size_class].add_move(*sources[i], target);
        }
    }
    for (std::uint32_t size_class = 0; const ChunkDemand& demand : demands) {
        chunk_pool.reserve(size_class++, demand.net_count + demand.transient_count);
    }
    guard.commit();

    // Rows that do not move are filled first, before other rows arrive in their archetypes.
    for (std::size_t i = 0; i < sources.size(); ++i) {
        if (const ArchetypeData* source = sources[i]; edges[i]->target == source) {
            for_each_chunk(*source, 0, [&](const auto& rows) { fill_rows(source, rows, values); });
        }
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
        if (ArchetypeData& target = *edges[i]->target; &target != sources[i]) {
            can_transfer_chunks(*sources[i], target) ? transfer_chunks(*sources[i], target, values)
                                                     : move_rows(*sources[i], *edges[i], values);
        }
    }
}

void Store::transfer_chunks(ArchetypeData& source, ArchetypeData& target,
                            std::span<FillBuffer> values) noexcept {
    for (std::size_t index = 0; index < source.used_chunk_count; ++index) {
        const ChunkRef chunk = target.chunks.emplace_back(source.chunks[index]);
        track_removed_rows(ChunkView{source, index}, &target);
        chunk_pool.transfer_chunk(chunk.id, target, target.used_chunk_count);
        const ChunkView rows = reserve_rows(target, ChunkView{source, index}.row_count);
        fill_rows(&source, rows, values);
        commit_rows(rows);
    }
    source.chunks.erase(source.chunks.begin(), source.chunks.begin() + source.used_chunk_count);
    set_row_count(source, 0);
}

void Store::move_rows(ArchetypeData& source, const ArchetypeEdge& edge,
                      std::span<FillBuffer> values) noexcept {
    const bool releases_chunks = source.reserved_chunk_count == 0;
    const bool should_prefetch = source.layout.is_compact && exceeds_prefetch_threshold(source);
    const std::size_t row_bytes = source.layout.row_bytes;
    for (std::size_t index = 0; index < source.used_chunk_count; ++index) {
        for (ChunkView old_rows{source, index}; old_rows.row_count != 0;) {
            const ChunkView rows = reserve_rows(*edge.target, old_rows.row_count);
            const std::size_t count = rows.row_count;
            std::ranges::copy(old_rows.get_entities().first(count), rows.get_entities().begin());
            if (should_prefetch && index + 1 < source.used_chunk_count) {
                set_locations_and_prefetch(
                    entity_index, rows.get_entities(), get_first_location(rows),
                    source.chunks[index + 1].data + old_rows.first_row * row_bytes, row_bytes);
            } else {
                set_locations(rows);
            }
            const ChunkColumn* const* next_target = edge.target_columns.get();
            for (const ChunkColumn& column : source.layout.columns) {
                std::byte* const old_values = old_rows.get_values(column);
                if (const ChunkColumn* const target_column = *next_target++) {
                    column.type->relocate(rows.get_values(*target_column), old_values, count);
                } else {
                    column.type->destroy(old_values, count);
                }
            }
            fill_rows(&source, rows, values);
            commit_rows(rows);
            if (source.is_tracked) {
                copy_enable_bits(old_rows, rows);
                track_removed_rows(old_rows.get_subrange(0, count));
            }
            old_rows = old_rows.get_subrange(count, old_rows.row_count - count);
        }
        if (releases_chunks) {
            chunk_pool.release_chunk(source.chunks[index].id);
        }
    }
    if (releases_chunks) {
        source.chunks.erase(source.chunks.begin(), source.chunks.begin() + source.used_chunk_count);
    }
    set_row_count(source, 0);
}

void Store::destroy_all_rows(ArchetypeData& archetype) noexcept {
    for_each_chunk(archetype, 0, [&](const ChunkView& rows) {
        for (const Entity entity : rows.get_entities()) {
            entity_index.free_id(entity);
        }
    });
    truncate_rows(archetype);
}

void Store::truncate_rows(ArchetypeData& archetype, std::size_t first,
                          std::span<const std::span<std::byte>> relocated) noexcept {
    if (!archetype.layout.is_trivial) {
        for_each_chunk(archetype, first, [&](const ChunkView& rows) {
            for (const ChunkColumn& column : archetype.layout.columns) {
                destroy_values_except(*column.type, rows.get_bytes(column), relocated);
            }
        });
    }
    if (archetype.is_tracked) {
        for_each_chunk(archetype, first, [&](const ChunkView& rows) { track_removed_rows(rows); });
    }
    set_row_count(archetype, first);
}

void Store::truncate_all_archetypes() noexcept {
    for (ArchetypeData* archetype : archetypes.get_all()) {
        truncate_rows(*archetype);
    }
}

} // namespace cairn::detail
