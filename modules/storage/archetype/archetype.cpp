// The checked accessors of `Chunk` and `Archetype`.
module;

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

module cairn;

namespace cairn {

void* Chunk::get_values(const detail::ComponentType& type, bool is_write) const {
    const detail::ArchetypeData& archetype = archetype_.get();
    const detail::ColumnEntry* column = archetype.layout.find_typed_column(type);
    if (column == nullptr) {
        if (archetype.layout.find_column(type.get_key()) != nullptr) {
            detail::throw_ambiguous_type(type);
        }
        detail::fail(ErrorCode::missing_component,
                     "the chunk has no column of {}; check has() first", type.name);
    }
    if (is_write && !is_writable_) {
        detail::fail(ErrorCode::invalid_argument,
                     "a chunk of a const World is read-only; write column<const {}>(), or take the "
                     "chunk from a World&",
                     type.name);
    }
    const detail::ChunkView rows = get_rows();
    if (is_write && rows.row_count != 0) {
        if (detail::ChangeVersions* versions = archetype.find_versions(column->key)) {
            versions->mark_changed(rows.get_chunk_id());
        }
    }
    return rows.row_count != 0 ? rows.get_values({column->offset, type.size}) : nullptr;
}

bool Chunk::is_type_enabled(const detail::ComponentType& type, std::size_t row) const {
    const detail::ChunkView rows = get_rows();
    if (row >= rows.row_count) {
        detail::fail(ErrorCode::invalid_argument,
                     "row {} is past the end of a chunk of {} entities", row, rows.row_count);
    }
    const detail::EnableMask* mask = detail::find_enable_mask(*rows.archetype, type);
    return rows.archetype->layout.find_typed_column(type) != nullptr &&
           (mask == nullptr || (mask->get_disabled_bits(rows, row) & 1U) == 0);
}

Entity Archetype::entity(std::size_t row) const {
    if (row >= size()) {
        detail::fail(ErrorCode::invalid_argument,
                     "row {} is past the end of an archetype of {} entities", row, size());
    }
    return detail::ChunkView::get_rows_from(data_, row).get_entities().front();
}

std::vector<std::string_view> Archetype::component_names() const {
    std::vector<std::string_view> names(data_.layout.types.size());
    std::ranges::transform(data_.layout.types, names.begin(), &detail::ComponentType::name);
    std::sort(names.begin(), names.end());
    return names;
}

} // namespace cairn
