// The slow paths and the errors of component lookup.
module;

#include <cstdint>
#include <string>

module cairn;

import :store;

namespace cairn::detail {
namespace {

const ColumnEntry* find_typed_column(RowRef row, const ComponentType& type) noexcept {
    const ColumnEntry* column = row.chunk != nullptr ? row.find_column(type.get_key()) : nullptr;
    if (column != nullptr && column->is_ambiguous) [[unlikely]] {
        return row.chunk->archetype->layout.find_typed_column(type);
    }
    return column;
}

ValueAddress to_value_address(void* value) noexcept {
    return {reinterpret_cast<ColumnBase>(value) + 1, 0};
}

} // namespace

void throw_dead_entity(Entity entity) {
    if (!entity) {
        fail(ErrorCode::dead_entity, "the entity is null; use a handle that create returned");
    }
    fail(ErrorCode::dead_entity,
         "{} is dead or belongs to another world; check alive() before using a stored handle",
         format_entity(entity));
}

// Declared `gnu::cold` so that callers allocate registers for the fast path. `gnu::flatten` keeps
// the callees inlined despite that.
[[gnu::flatten]] ValueAddress
ComponentLookup::find_for_read(Entity entity, const ComponentType& type) const noexcept {
    const RowRef row = find_row(entity);
    const ColumnEntry* column = find_typed_column(row, type);
    return column != nullptr ? to_value_address(row.get_value(*column, type.size)) : ValueAddress{};
}

[[gnu::flatten]] ComponentLookup::PendingWrite
ComponentLookup::find_for_write(Entity entity, const ComponentType& type) const noexcept {
    const RowRef row = find_row(entity);
    const ColumnEntry* column = find_typed_column(row, type);
    if (column == nullptr) {
        return {};
    }
    PendingWrite write{to_value_address(row.get_value(*column, type.size))};
    const ArchetypeData& archetype = *row.chunk->archetype;
    if (ChangeVersions* versions = archetype.find_versions(column->key)) {
        write.version = &versions->by_chunk_id[archetype.chunks[row.chunk->chunk_index].id];
    }
    return write;
}

bool ComponentLookup::is_type_enabled(Entity entity, const ComponentType& type) const noexcept {
    const RowRef row = find_row(entity);
    if (find_typed_column(row, type) == nullptr) {
        return false;
    }
    const EnableMask* mask = find_enable_mask(*row.chunk->archetype, type);
    return mask == nullptr || !mask->is_disabled(entity_index.find_location(entity));
}

void ComponentLookup::set_type_enabled(Entity entity, const ComponentType& type, bool enabled) {
    const PackedRow row = get_packed_row(entity);
    if (find_typed_column(unpack_row(row), type) == nullptr) [[unlikely]] {
        throw_lookup_error(entity, type);
    }
    static_cast<Store&>(*this).set_rows_enabled(type.get_key(), row / rows_per_word,
                                                std::uint64_t{1} << row % rows_per_word, enabled);
}

void ComponentLookup::throw_lookup_error(Entity entity, const ComponentType& type) const {
    if (get_row(entity).find_column(type.get_key()) != nullptr) {
        throw_ambiguous_type(type);
    }
    fail(ErrorCode::missing_component,
         "{} has no {}; add it with set, apply the Commands that add it, or use try_get if it may "
         "be absent",
         format_entity(entity), type.name);
}

} // namespace cairn::detail
