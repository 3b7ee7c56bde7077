// Keeps change versions, enable bits and the entity log in step with the rows.
module;

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn;

import :store;

namespace cairn::detail {

// The row is appended to the tail chunk, which has capacity for it.
void Store::track_added_row(const ArchetypeData& archetype, Entity entity) noexcept {
    archetype.mark_changed(archetype.tail.id);
    if (archetype.is_logged) {
        entity_log.record(entity, EntityChange::row);
    }
}

// The row is appended to `target`, unless that is null, and the last row replaces it.
void Store::track_removed_row(const ArchetypeData& archetype, Entity entity, PackedRow location,
                              const ArchetypeData* target) noexcept {
    const PackedRow last = entity_index.pack_row(archetype.tail.id, archetype.tail_row_count - 1);
    for (EnableMask* mask : archetype.enable_masks) {
        if (target != nullptr && find_enable_mask(*target, mask->key) != nullptr) {
            mask->set_disabled(entity_index.pack_row(target->tail.id, target->tail_row_count),
                               mask->is_disabled(location));
        }
        mask->set_disabled(location, mask->is_disabled(last));
        mask->set_disabled(last, false);
    }
    if (location != last) {
        archetype.mark_changed(static_cast<std::uint32_t>(entity_index.get_chunk_id(location)));
    }
    if (archetype.is_logged) {
        entity_log.record(entity, EntityChange::row);
        entity_log.record(unpack_row(last).get_entity(), EntityChange::row);
    }
}

void Store::track_removed_rows(const ChunkView& rows, const ArchetypeData* keeper) noexcept {
    for (EnableMask* mask : rows.archetype->enable_masks) {
        if (keeper == nullptr || find_enable_mask(*keeper, mask->key) == nullptr) {
            mask->clear_rows(rows);
        }
    }
    log_rows(rows);
}

void Store::log_rows(const ChunkView& rows) noexcept {
    if (rows.archetype->is_logged) {
        for (const Entity entity : rows.get_entities()) {
            entity_log.record(entity, EntityChange::row);
        }
    }
}

void Store::start_logging(ArchetypeData& archetype) noexcept {
    has_row_observers = archetype.is_logged = true;
    archetype.start_tracking();
}

EnableMask& Store::prepare_enable_mask(TypeKey key) {
    if (chunk_pool.get_enable_masks().find(key) == nullptr) {
        archetypes.advance_revision();
    }
    return chunk_pool.find_or_create_enable_mask(key, archetypes.get_all());
}

// A toggle can make a row match a `changed` query, so it counts as a write to every column.
void Store::set_rows_enabled(TypeKey key, std::size_t word_index, std::uint64_t bits,
                             bool enabled) {
    const PackedRow first_row = word_index * rows_per_word;
    const auto [chunk, first_row_in_chunk] = unpack_row(first_row);
    const ArchetypeData& archetype = *chunk->archetype;
    EnableMask* mask = find_enable_mask(archetype, key);
    if (mask == nullptr) [[unlikely]] {
        if (enabled) {
            return;
        }
        mask = &prepare_enable_mask(key);
    }
    std::uint64_t& word = mask->get_words()[word_index];
    std::uint64_t toggled_bits = bits & (enabled ? word : ~word);
    if (iteration_count.load(std::memory_order_relaxed) != 0 &&
        mask->back_up_word(word_index, backup_count,
                           newest_iteration_backup_count.load(std::memory_order_relaxed))) {
        ++backup_count;
    }
    word ^= toggled_bits;
    if (has_row_observers && toggled_bits != 0) {
        archetype.mark_changed(static_cast<std::uint32_t>(entity_index.get_chunk_id(first_row)));
        for (; archetype.is_logged && toggled_bits != 0; toggled_bits &= toggled_bits - 1) {
            const auto offset = static_cast<std::size_t>(std::countr_zero(toggled_bits));
            entity_log.record(RowRef{chunk, first_row_in_chunk + offset}.get_entity(),
                              EntityChange::row);
        }
    }
}

void Store::clear_backups() noexcept {
    for (const auto& [key, mask] : chunk_pool.get_enable_masks().get_entries()) {
        mask->clear_backups();
    }
    backup_count = 0;
    newest_iteration_backup_count.store(0, std::memory_order_relaxed);
}

} // namespace cairn::detail
