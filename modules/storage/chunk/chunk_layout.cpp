// Chooses the capacity and the column offsets of an archetype's chunks.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

module cairn;

namespace cairn::detail {
namespace {

constexpr std::size_t max_chunk_rows = 65536;
constexpr std::size_t max_chunk_bytes = std::size_t{1} << 30U;
constexpr std::size_t max_component_count = 4096;

// Every offset is even, which `ColumnIndex` relies on.
constexpr std::size_t min_column_alignment = 2;

// Calls `visit(column, offset)` for a chunk of `row_count` rows, and returns the end of the last
// column.
std::size_t visit_offsets(auto& columns, std::size_t row_count, std::size_t min_alignment,
                          auto visit) noexcept {
    std::size_t end = row_count * sizeof(Entity);
    for (auto& column : columns) {
        end = round_up(end, std::max<std::size_t>(column.type->alignment, min_alignment));
        visit(column, end);
        end += row_count * column.size;
    }
    return end;
}

std::size_t measure_chunk(const ChunkLayout& layout, std::size_t row_count,
                          std::size_t min_alignment) noexcept {
    return visit_offsets(layout.columns, row_count, min_alignment, [](const auto&, std::size_t) {});
}

std::size_t count_fitting_rows(const ChunkLayout& layout, std::size_t bytes,
                               std::size_t min_alignment, std::size_t limit) noexcept {
    std::size_t row_count = std::min(bytes / layout.row_bytes, limit);
    while (measure_chunk(layout, row_count, min_alignment) > bytes) {
        --row_count;
    }
    return row_count;
}

// A small chunk aligns its columns to cache lines if that wastes at most an eighth of it.
std::size_t get_column_alignment(const ChunkLayout& layout, std::size_t bytes) noexcept {
    if (bytes == layout.full_bytes) {
        return layout.full_column_alignment;
    }
    return 8 * cache_line_size * layout.columns.size() <= bytes ? cache_line_size
                                                                : min_column_alignment;
}

// Loops run fastest on columns aligned to cache lines and on blocks of 16 rows. Up to 1/32 of the
// capacity is given up for those.
void choose_full_capacity(ChunkLayout& layout, const WorldOptions& options) {
    const auto max_rows = count_fitting_rows(layout, layout.full_bytes, min_column_alignment,
                                             std::size_t{1} << get_row_bits(options));
    const auto min_rows = std::max(options.min_entities_per_chunk, max_rows - max_rows / 32);
    std::size_t row_count =
        count_fitting_rows(layout, layout.full_bytes, cache_line_size, max_rows);
    layout.full_column_alignment = cache_line_size;
    if (row_count < min_rows) {
        layout.full_column_alignment = min_column_alignment;
        row_count = max_rows;
    } else if (row_count - row_count % 16 >= min_rows) {
        row_count -= row_count % 16;
    }
    layout.full_capacity = static_cast<std::uint32_t>(row_count);
}

void build_column_entries(ChunkLayout& layout) {
    const std::size_t bucket_count = std::bit_ceil(layout.types.size() * 5 / 4 + 1);
    layout.bucket_mask = static_cast<std::uint32_t>(bucket_count - 1);
    std::vector<ColumnEntry> entries(bucket_count + layout.types.size());
    std::size_t used_count = bucket_count;
    std::uint16_t column_count = 0;
    for (const ComponentType* type : layout.types) {
        std::size_t index = type->get_key() >> 8U & layout.bucket_mask;
        while (entries[index].key != 0) {
            ++index;
        }
        entries[index] = {.key = type->get_key(), .is_ambiguous = type->is_ambiguous};
        entries[index].column_index = type->size != 0 ? column_count++ : no_column_index;
        used_count = std::max(used_count, index + 2);
    }
    layout.entries.assign(entries.data(), entries.data() + used_count);
}

} // namespace

unsigned get_row_bits(const WorldOptions& options) {
    const auto [chunk_bytes, min_rows] = options;
    if (chunk_bytes < cache_line_size || chunk_bytes > max_chunk_bytes) {
        fail(ErrorCode::invalid_argument, "chunk_bytes is {}, and must be from 64 bytes to 1 GiB",
             chunk_bytes);
    }
    if (min_rows == 0 || min_rows > max_chunk_rows) {
        fail(ErrorCode::invalid_argument,
             "min_entities_per_chunk is {}, and must be from 1 to 65,536", min_rows);
    }
    // A chunk that was enlarged for `min_rows` holds fewer than twice as many.
    const auto row_count = std::max({chunk_bytes / sizeof(Entity), 2 * min_rows, rows_per_segment});
    return static_cast<unsigned>(std::bit_width(std::min(row_count, max_chunk_rows) - 1));
}

const ColumnEntry* ChunkLayout::find_typed_column(const ComponentType& type) const noexcept {
    const auto is_conflict = [&](const ComponentType* other) {
        return other->get_key() == type.get_key() && other->conflicts_with(type);
    };
    const ColumnEntry* entry = find_column(type.get_key());
    const bool is_ambiguous = entry != nullptr && entry->is_ambiguous;
    return is_ambiguous && std::ranges::any_of(types, is_conflict) ? nullptr : entry;
}

ColumnHandle ChunkLayout::find_handle(TypeKey key) const noexcept {
    const ColumnEntry* entry = find_column(key);
    return entry != nullptr ? ColumnHandle{entry->offset} : ColumnHandle::absent;
}

std::size_t ChunkLayout::get_required_bytes(std::size_t row_count) const noexcept {
    // `Commands::create` appends rows without components during a loop, so those must not move.
    if (!types.empty() && row_count <= full_capacity) {
        for (std::size_t bytes = std::bit_ceil(std::max(row_count * row_bytes, cache_line_size));
             bytes <= full_bytes / 2; bytes *= 2) {
            if (measure_chunk(*this, row_count, get_column_alignment(*this, bytes)) <= bytes) {
                return bytes;
            }
        }
    }
    return full_bytes;
}

void ChunkLayout::set_size(std::size_t bytes) noexcept {
    const std::size_t min_alignment = get_column_alignment(*this, bytes);
    current_bytes = bytes;
    capacity =
        static_cast<std::uint32_t>(count_fitting_rows(*this, bytes, min_alignment, full_capacity));
    visit_offsets(columns, capacity, min_alignment, [](ChunkColumn& column, std::size_t offset) {
        column.offset = static_cast<std::uint32_t>(offset);
    });
    for (ColumnEntry& entry : entries) {
        if (entry.column_index != no_column_index) {
            entry.offset = columns[entry.column_index].offset;
        }
    }
}

ChunkLayout::ChunkLayout(TypeSpan components, const WorldOptions& options)
    : types(components.begin(), components.end()), alignment{cache_line_size},
      row_bytes{sizeof(Entity)} {
    if (types.size() > max_component_count) {
        fail(ErrorCode::limit, "an entity cannot have more than 4096 components; {} were requested",
             types.size());
    }
    std::stable_sort(
        types.begin(), types.end(), [](const ComponentType* left, const ComponentType* right) {
            return std::tie(right->alignment, left->name) < std::tie(left->alignment, right->name);
        });
    columns.reserve(types.size());
    for (const ComponentType* type : types) {
        if (type->size != 0) {
            columns.push_back({.size = type->size, .type = type});
            row_bytes += type->size;
            alignment = std::max<std::size_t>(alignment, type->alignment);
            is_trivial = is_trivial && type->relocator == nullptr && type->destroyer == nullptr;
            is_compact = is_compact && is_trivial && type->size <= 2 * cache_line_size;
        }
    }

    const std::size_t min_rows = options.min_entities_per_chunk;
    full_bytes =
        round_up(measure_chunk(*this, min_rows, min_column_alignment), options.chunk_bytes);
    if (full_bytes > max_chunk_bytes) {
        fail(ErrorCode::limit,
             "{} rows of {} bytes need a chunk of more than 1 GiB; lower min_entities_per_chunk, "
             "or store large data behind a pointer",
             min_rows, row_bytes);
    }
    choose_full_capacity(*this, options);
    build_column_entries(*this);
    set_size(get_required_bytes(1));
}

} // namespace cairn::detail
