// Registration, growth and validation of the column index.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn;

namespace cairn::detail {

std::vector<IndexedColumn> ColumnIndex::register_layout(const ChunkLayout& layout) {
    std::vector<IndexedColumn> columns;
    columns.reserve(layout.types.size());
    for (const ComponentType* type : layout.types) {
        const TypeKey key = type->get_key();
        const std::size_t bucket_index = get_bucket_index(key);
        Bucket& bucket = buckets_[bucket_index];
        // The index compares only keys, so an ambiguous type uses the archetype lookup.
        if (bucket.key == 0 && tables_.size() < max_component_count && !type->is_ambiguous) {
            tables_.push_back({bucket_index, std::vector<ColumnBase>(segment_count_)});
            bucket = {key, key, tables_.back().bases.data()};
        }
        for (std::uint16_t i = 0; bucket.key == key && i * rows_per_segment < layout.full_capacity;
             ++i) {
            columns.push_back({static_cast<std::uint16_t>(bucket_index), i,
                               layout.find_column(key)->offset, type->size});
        }
    }
    return columns;
}

void ColumnIndex::update_offsets(const ChunkLayout& layout,
                                 std::vector<IndexedColumn>& columns) const noexcept {
    for (IndexedColumn& column : columns) {
        column.offset = layout.find_column(buckets_[column.bucket_index].key)->offset;
    }
}

void ColumnIndex::reserve_chunk_ids(std::size_t count) {
    for (BaseTable& table : tables_) {
        table.bases.resize(count * segments_per_chunk_);
        buckets_[table.bucket_index].bases = table.bases.data();
    }
    segment_count_ = count * segments_per_chunk_;
}

void ColumnIndex::set_versions(TypeKey key, ChangeVersion* versions) noexcept {
    if (Bucket& bucket = buckets_[get_bucket_index(key)]; bucket.key == key) {
        bucket.writable_key = 0;
        bucket.versions = versions;
    }
}

void ColumnIndex::set_disabled_words(TypeKey key, std::uint64_t* words) noexcept {
    if (Bucket& bucket = buckets_[get_bucket_index(key)]; bucket.key == key) {
        bucket.disabled_words = words;
    }
}

bool ColumnIndex::matches_layout(std::uint32_t chunk_id, const ChunkLayout& layout,
                                 const std::byte* data) const noexcept {
    return std::ranges::all_of(tables_, [&](const BaseTable& table) {
        const Bucket& bucket = buckets_[table.bucket_index];
        const ColumnEntry* entry = layout.find_column(bucket.key);
        const PackedRow first = chunk_id * segments_per_chunk_ * rows_per_segment;
        if (entry == nullptr) {
            return bucket.bases[first / rows_per_segment] == 0;
        }
        const std::size_t size = entry->offset != 0 ? layout.columns[entry->column_index].size : 0;
        const std::size_t last = layout.capacity - 1;
        const ValueAddress address{bucket.bases[(first + last) / rows_per_segment], first + last};
        return address.get_pointer(size) == data + entry->offset + last * size;
    });
}

} // namespace cairn::detail
