// Allocates and trims the slabs of the chunk pool, and grows its tables.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

module cairn;

namespace cairn::detail {
namespace {

constexpr std::size_t min_slab_bytes = 4096;

// Adds `table` to the `list` of each of `archetypes` that has its component, or throws and adds it
// to none.
template <class Table>
void attach_table(Table& table, std::vector<Table*> ArchetypeData::* list,
                  std::span<ArchetypeData* const> archetypes) {
    const auto needs_table = [&](const ArchetypeData* archetype) {
        return archetype->layout.find_column(table.key) != nullptr &&
               !std::ranges::contains(archetype->*list, &table);
    };
    for (ArchetypeData* archetype : archetypes) {
        if (needs_table(archetype)) {
            (archetype->*list).reserve((archetype->*list).size() + 1);
        }
    }
    for (ArchetypeData* archetype : archetypes) {
        if (needs_table(archetype)) {
            (archetype->*list).push_back(&table);
            archetype->start_tracking();
        }
    }
}

} // namespace

void ChunkPool::register_archetype(ArchetypeData& archetype) {
    archetype.size_class = get_size_class(archetype.layout, archetype.layout.current_bytes);
    archetype.indexed_columns = column_index.register_layout(archetype.layout);
    ArchetypeData* const address = &archetype;
    for (const ComponentType* type : archetype.layout.types) {
        const TypeKey key = type->get_key();
        if (ChangeVersions* versions = versions_.find(key)) {
            column_index.set_versions(key, versions->by_chunk_id.data());
            attach_table(*versions, &ArchetypeData::watched_versions, {&address, 1});
        }
        if (EnableMask* mask = enable_masks_.find(key)) {
            column_index.set_disabled_words(key, mask->get_words());
            attach_enable_mask(*mask, {&address, 1});
        }
    }
}

std::uint32_t ChunkPool::get_size_class(const ChunkLayout& layout, std::size_t bytes) {
    const std::size_t padding = bytes == layout.full_bytes ? cache_line_size : 0;
    const std::size_t stride = round_up(bytes + padding, layout.alignment);
    auto found = std::ranges::find_if(size_classes_, [&](const SizeClass& size_class) {
        return size_class.stride == stride && size_class.alignment == layout.alignment;
    });
    if (found == size_classes_.end()) {
        found = size_classes_.insert(found, {.stride = stride, .alignment = layout.alignment});
    }
    return static_cast<std::uint32_t>(found - size_classes_.begin());
}

std::byte* ChunkPool::replace_memory(std::uint32_t id) noexcept {
    ArchetypeData& archetype = *chunks_[id].archetype;
    const std::uint32_t free_id = pop_free_chunk(archetype.size_class);
    std::swap(chunks_[id].data, chunks_[free_id].data);
    std::swap(allocations_[id], allocations_[free_id]);
    push_free_chunk(free_id);
    set_owner(id, archetype, 0);
    return chunks_[id].data;
}

void ChunkPool::watch_type(TypeKey key, const VersionCounter& counter,
                           std::span<ArchetypeData* const> archetypes) {
    if (versions_.find(key) == nullptr) {
        auto versions = std::make_unique<ChangeVersions>(
            key, &counter, std::vector(reserved_id_count_, counter.get_shared()));
        versions_.reserve(1);
        attach_table(*versions, &ArchetypeData::watched_versions, archetypes);
        column_index.set_versions(key, versions->by_chunk_id.data());
        versions_.insert(key, std::move(versions));
    }
}

void ChunkPool::copy_watch_list(const ChunkPool& other, const VersionCounter& counter,
                                std::span<ArchetypeData* const> archetypes) {
    for (const auto& [key, versions] : other.versions_.get_entries()) {
        watch_type(key, counter, archetypes);
    }
    for (const auto& [key, versions] : versions_.get_entries()) {
        versions->counter = &counter;
        std::ranges::fill(versions->by_chunk_id, counter.get_shared());
    }
}

EnableMask& ChunkPool::find_or_create_enable_mask(TypeKey key,
                                                  std::span<ArchetypeData* const> archetypes) {
    if (EnableMask* existing = enable_masks_.find(key)) {
        return *existing;
    }
    auto mask = std::make_unique<EnableMask>(key, row_bits_);
    mask->reserve_chunk_ids(reserved_id_count_);
    enable_masks_.reserve(1);
    attach_enable_mask(*mask, archetypes);
    column_index.set_disabled_words(key, mask->get_words());
    return enable_masks_.insert(key, std::move(mask));
}

void ChunkPool::attach_enable_mask(EnableMask& mask, std::span<ArchetypeData* const> archetypes) {
    attach_table(mask, &ArchetypeData::enable_masks, archetypes);
}

void ChunkPool::reserve_ids(std::size_t count) {
    column_index.reserve_chunk_ids(count);
    for (const auto& [key, versions] : versions_.get_entries()) {
        versions->by_chunk_id.resize(count);
        column_index.set_versions(key, versions->by_chunk_id.data());
    }
    for (const auto& [key, mask] : enable_masks_.get_entries()) {
        mask->reserve_chunk_ids(count);
        column_index.set_disabled_words(key, mask->get_words());
    }
    reserved_id_count_ = count;
}

void ChunkPool::reserve(std::uint32_t size_class, std::size_t count) {
    SizeClass& free_list = size_classes_[size_class];
    // Each new chunk is linked after the previous one, so they are acquired by ascending address.
    std::uint32_t previous = 0;
    for (bool is_first = true; free_list.free_count < count; is_first = false) {
        const std::uint32_t id = allocate_chunk(size_class, count - free_list.free_count);
        std::uint32_t& link = is_first ? free_list.first_free : chunks_[previous].chunk_index;
        chunks_[id].chunk_index = link;
        link = previous = id;
        ++free_list.free_count;
    }
}

void ChunkPool::add_slab(const SizeClass& size_class, std::size_t chunk_count) {
    const std::size_t stride = size_class.stride;
    std::size_t size =
        std::max(std::max(slab_bytes_, min_slab_bytes) / stride, chunk_count) * stride;
    if (stride > huge_page_size / 8) {
        size = stride;
    } else if (size > huge_page_size / 4 * 3) {
        size = huge_page_size;
    }
    slabs_.push_back({.buffer = AlignedBuffer{size, size_class.alignment}});
    slab_bytes_ += size;
    if (chunk_count > 1 && chunk_count * stride >= size && size < huge_page_size) {
        prefault_pages(slabs_.back().buffer.data(), size);
    }
}

// Allocates one chunk. A new slab is sized for `requested_count` of them.
std::uint32_t ChunkPool::allocate_chunk(std::uint32_t class_index, std::size_t requested_count) {
    while (next_id_ < chunks_.size() && chunks_[next_id_].data != nullptr) {
        ++next_id_;
    }
    if (next_id_ == chunks_.size()) {
        if (next_id_ == max_chunk_count) {
            fail(ErrorCode::limit, "a world cannot have more than {} chunks; raise chunk_bytes",
                 next_id_);
        }
        if (next_id_ >= reserved_id_count_) {
            reserve_ids(next_id_ + next_id_ / 8 + 16);
        }
        allocations_.resize(next_id_ + 1);
        chunks_.emplace_back();
    }

    const SizeClass& size_class = size_classes_[class_index];
    const auto get_next_offset = [&] {
        const auto base = reinterpret_cast<std::uintptr_t>(slabs_.back().buffer.data());
        return round_up(base + slabs_.back().used_bytes, size_class.alignment) - base;
    };
    if (slabs_.empty() || get_next_offset() + size_class.stride > slabs_.back().buffer.size()) {
        add_slab(size_class, requested_count);
    }
    const std::size_t offset = get_next_offset();
    slabs_.back().used_bytes = offset + size_class.stride;
    chunks_[next_id_] = {.data = slabs_.back().buffer.data() + offset};
    allocations_[next_id_] = {static_cast<std::uint32_t>(slabs_.size() - 1), class_index};
    return static_cast<std::uint32_t>(next_id_);
}

void ChunkPool::trim() noexcept {
    for (Slab& slab : slabs_) {
        slab.is_in_use = false;
    }
    for (std::size_t id = 0; id < chunks_.size(); ++id) {
        if (chunks_[id].archetype != nullptr) {
            slabs_[allocations_[id].slab_index].is_in_use = true;
        }
    }
    for (SizeClass& size_class : size_classes_) {
        size_class.free_count = 0;
    }
    for (auto id = static_cast<std::uint32_t>(chunks_.size()); id-- > 0;) {
        ChunkInfo& chunk = chunks_[id];
        ChunkAllocation& allocation = allocations_[id];
        if (chunk.data == nullptr || chunk.archetype != nullptr) {
            continue;
        }
        if (!slabs_[allocation.slab_index].is_in_use) {
            chunk = {};
            allocation = {};
            continue;
        }
        if (!allocation.is_discarded) {
            discard_pages(chunk.data, size_classes_[allocation.size_class].stride);
            allocation.is_discarded = true;
        }
        push_free_chunk(id);
    }
    next_id_ = 0;

    for (Slab& slab : slabs_) {
        if (!slab.is_in_use) {
            // The allocator may retain freed memory, so its pages are discarded first.
            discard_pages(slab.buffer.data(), slab.buffer.size());
            slab_bytes_ -= slab.buffer.size();
            slab = {};
        }
    }
    while (!slabs_.empty() && !slabs_.back().is_in_use) {
        slabs_.pop_back();
    }
}

std::size_t ChunkPool::get_allocated_bytes() const noexcept {
    std::size_t bytes = slab_bytes_;
    for (const ChunkAllocation& allocation : allocations_) {
        // A chunk that is smaller than a page cannot be returned without its slab.
        if (allocation.is_discarded &&
            size_classes_[allocation.size_class].stride > min_slab_bytes) {
            bytes -= size_classes_[allocation.size_class].stride;
        }
    }
    return bytes;
}

std::size_t ChunkPool::get_chunk_count() const noexcept {
    std::size_t count = 0;
    for (std::size_t id = 0; id < chunks_.size(); ++id) {
        count += chunks_[id].data != nullptr && !allocations_[id].is_discarded ? 1U : 0U;
    }
    return count;
}

} // namespace cairn::detail
