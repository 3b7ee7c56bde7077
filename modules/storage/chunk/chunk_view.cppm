// The interface through which queries, systems, the world and persistence access rows.
module;

#include <cstddef>
#include <cstdint>
#include <span>

export module cairn:chunk_view;

import :archetype_data;
import :chunk_layout;
import :component_type;
import :entity;

export namespace cairn::detail {

/// A range of rows in one chunk. A structural change invalidates it.
class ChunkView {
public:
    /// A null view, which has no archetype and no rows.
    ChunkView() noexcept = default;

    /// All rows of the chunk at `index`, which is below `used_chunk_count`. The last chunk is found
    /// without reading the archetype's chunk list.
    inline ChunkView(const ArchetypeData& owner, std::size_t index) noexcept
        : archetype{&owner}, chunk_index{index} {
        const bool is_last = index + 1 == owner.used_chunk_count;
        row_count = is_last ? owner.tail_row_count : owner.layout.capacity;
        data_ = is_last ? owner.tail.data : owner.chunks[index].data;
    }

    /// `count` rows from `first` of the chunk at `index`, whose memory is `data`. For storage only.
    inline ChunkView(const ArchetypeData& owner, std::size_t index, std::byte* data,
                     std::size_t first, std::size_t count) noexcept
        : archetype{&owner}, chunk_index{index}, first_row{first}, row_count{count}, data_{data} {}

    /// Returns the rows from `row` of `owner` to the end of that row's chunk.
    [[nodiscard]] static inline ChunkView get_rows_from(const ArchetypeData& owner,
                                                        std::size_t row) noexcept {
        const ChunkView chunk{owner, row / owner.layout.capacity};
        const std::size_t first = row % owner.layout.capacity;
        return chunk.get_subrange(first, chunk.row_count - first);
    }

    /// Returns how many rows fit in a full chunk of the archetype.
    [[nodiscard]] inline std::size_t get_capacity() const noexcept {
        return archetype->layout.full_capacity;
    }

    [[nodiscard]] inline std::uint32_t get_chunk_id() const noexcept {
        return archetype->chunks[chunk_index].id;
    }

    /// Returns the index of its first row among all rows of the archetype.
    [[nodiscard]] inline std::size_t get_archetype_row() const noexcept {
        return chunk_index * get_capacity() + first_row;
    }

    [[nodiscard]] inline std::span<Entity> get_entities() const noexcept {
        return {reinterpret_cast<Entity*>(data_) + first_row, row_count};
    }

    /// Returns the first row's value in `column`.
    [[nodiscard]] inline std::byte* get_values(const ChunkColumn& column) const noexcept {
        return data_ + column.offset + first_row * column.size;
    }

    /// Returns the first row's value of `type`, which the archetype must have.
    [[nodiscard]] inline std::byte* get_values(const ComponentType& type) const noexcept {
        return get_values({archetype->layout.find_column(type.get_key())->offset, type.size});
    }

    /// As `get_values`, but null if the view is null or the archetype lacks `type`.
    [[nodiscard]] inline std::byte* find_values(const ComponentType& type) const noexcept {
        const auto* entry = archetype ? archetype->layout.find_typed_column(type) : nullptr;
        return entry != nullptr ? get_values({entry->offset, type.size}) : nullptr;
    }

    /// Returns the memory of all its values in `column`.
    [[nodiscard]] inline std::span<std::byte> get_bytes(const ChunkColumn& column) const noexcept {
        return {get_values(column), row_count * column.size};
    }

    /// Returns `count` rows, from `offset` rows after its first.
    [[nodiscard]] inline ChunkView get_subrange(std::size_t offset,
                                                std::size_t count) const noexcept {
        return {*archetype, chunk_index, data_, first_row + offset, count};
    }

    /// Appends the rows of `next`, if they directly follow its own.
    inline bool try_append(const ChunkView& next) noexcept {
        const bool is_adjacent = next.data_ == data_ && next.first_row == first_row + row_count;
        row_count += is_adjacent ? next.row_count : 0;
        return is_adjacent;
    }

    /// Appends the next row of the chunk, if that holds `entity`.
    inline bool try_append(Entity entity) noexcept {
        if (archetype == nullptr ||
            first_row + row_count >= ChunkView{*archetype, chunk_index}.row_count ||
            get_entities().data()[row_count] != entity) {
            return false;
        }
        ++row_count;
        return true;
    }

    const ArchetypeData* archetype = nullptr;
    std::size_t chunk_index = 0;
    std::size_t first_row = 0; ///< In the chunk.
    std::size_t row_count = 0;

private:
    std::byte* data_ = nullptr;
};

/// Calls `function` with a view for each chunk, over the rows of `archetype` from `first_row`.
template <class Function>
void for_each_chunk(const ArchetypeData& archetype, std::size_t first_row, Function function) {
    if (first_row < archetype.row_count) {
        const ChunkView first = ChunkView::get_rows_from(archetype, first_row);
        function(first);
        for (std::size_t i = first.chunk_index + 1; i < archetype.used_chunk_count; ++i) {
            function(ChunkView{archetype, i});
        }
    }
}

} // namespace cairn::detail
