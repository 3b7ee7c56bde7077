// Allocates chunks from slabs, which start small so that a small world stays small, and grow to a
// huge page. The stride of full chunks is one cache line more than their size: otherwise the first
// rows of all chunks would map to the same few cache sets.
//
// It also owns the tables that are indexed by chunk id.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

export module cairn:chunk_pool;

import :aligned_buffer;
import :archetype_data;
import :change_versions;
import :chunk_layout;
import :column_index;
import :enable_mask;
import :entity_index;
import :hash_map;
import :type_key;

export namespace cairn::detail {

/// What a lookup reads about a chunk, in half a cache line.
struct alignas(32) ChunkInfo {
    std::byte* data = nullptr;
    const ColumnEntry* entries = nullptr;
    ArchetypeData* archetype = nullptr; ///< Null while the chunk is free.
    std::uint32_t chunk_index = 0;      ///< In its archetype. While free, the next free chunk's id.
    std::uint32_t bucket_mask = 0;      ///< Of `entries`.
};

class ChunkPool {
public:
    /// Limited by the size of an entity's record.
    static constexpr std::size_t max_chunk_count = std::size_t{1} << chunk_id_bits;

    inline explicit ChunkPool(unsigned row_bits) noexcept
        : column_index{row_bits}, row_bits_{row_bits} {}

    /// Sets the size class, indexed columns, versions and enable masks of a new `archetype`.
    void register_archetype(ArchetypeData& archetype);

    /// Returns the size class for a chunk of `layout` that has `bytes`. Adds it if it is new.
    std::uint32_t get_size_class(const ChunkLayout& layout, std::size_t bytes);

    [[nodiscard]] inline std::size_t get_size_class_count() const noexcept {
        return size_classes_.size();
    }

    /// Ensures that the next `count` calls of `acquire_chunk` for `size_class` cannot fail.
    void reserve(std::uint32_t size_class, std::size_t count);

    /// Returns a free chunk for `chunk_index` of `archetype`. May move every `ChunkInfo`.
    inline ChunkRef acquire_chunk(ArchetypeData& archetype, std::size_t chunk_index) {
        if (size_classes_[archetype.size_class].free_count == 0) [[unlikely]] {
            reserve(archetype.size_class, 1);
        }
        const std::uint32_t id = pop_free_chunk(archetype.size_class);
        set_owner(id, archetype, chunk_index);
        return {chunks_[id].data, id};
    }

    /// Gives the used chunk `id` reserved memory of its archetype's new size class, and returns
    /// that. The old memory keeps its contents until a chunk is next acquired.
    std::byte* replace_memory(std::uint32_t id) noexcept;

    /// Starts to record writes to the component with `key`, in `archetypes` and in later ones.
    void watch_type(TypeKey key, const VersionCounter& counter,
                    std::span<ArchetypeData* const> archetypes);

    /// Returns null unless the component with `key` is watched.
    [[nodiscard]] inline const ChangeVersions* find_versions(TypeKey key) const noexcept {
        return versions_.find(key);
    }

    /// Watches the components that `other` does, with `counter`, and marks all chunks as changed.
    void copy_watch_list(const ChunkPool& other, const VersionCounter& counter,
                         std::span<ArchetypeData* const> archetypes);

    /// Returns the mask of the component with `key`, which `archetypes` and later ones then have.
    EnableMask& find_or_create_enable_mask(TypeKey key, std::span<ArchetypeData* const> archetypes);

    /// Adds `mask` to those of `archetypes` that have its component.
    static void attach_enable_mask(EnableMask& mask, std::span<ArchetypeData* const> archetypes);

    [[nodiscard]] inline const HashMap<EnableMask>& get_enable_masks() const noexcept {
        return enable_masks_;
    }

    /// Moves the used chunk `id` to `chunk_index` of `archetype`.
    inline void transfer_chunk(std::uint32_t id, ArchetypeData& archetype,
                               std::size_t chunk_index) noexcept {
        column_index.set_chunk_bases(id, chunks_[id].archetype->indexed_columns, nullptr);
        set_owner(id, archetype, chunk_index);
    }

    inline void release_chunk(std::uint32_t id) noexcept {
        column_index.set_chunk_bases(id, chunks_[id].archetype->indexed_columns, nullptr);
        chunks_[id].archetype = nullptr;
        push_free_chunk(id);
    }

    /// Returns the memory of free chunks to the system.
    void trim() noexcept;

    /// These exclude the memory that `trim` returned.
    [[nodiscard]] std::size_t get_allocated_bytes() const noexcept;
    [[nodiscard]] std::size_t get_chunk_count() const noexcept;

    /// Every chunk id is below this.
    [[nodiscard]] inline std::size_t get_id_count() const noexcept { return chunks_.size(); }

    [[nodiscard]] inline const ChunkInfo* get_info(std::size_t id) const noexcept {
        return chunks_.data() + id;
    }

    ColumnIndex column_index; ///< Covers the chunks that are in use.

private:
    struct SizeClass {
        std::size_t stride = 0;
        std::size_t alignment = 0;
        std::size_t free_count = 0;
        std::uint32_t first_free = 0;
    };
    struct ChunkAllocation {
        std::uint32_t slab_index = 0;
        std::uint32_t size_class = 0;
        bool is_discarded = false;
    };
    struct Slab {
        AlignedBuffer buffer;
        std::size_t used_bytes = 0;
        bool is_in_use = false; // Computed by `trim`.
    };

    inline void set_owner(std::uint32_t id, ArchetypeData& archetype, std::size_t index) noexcept {
        chunks_[id] = {chunks_[id].data, archetype.layout.entries.data(), &archetype,
                       static_cast<std::uint32_t>(index), archetype.layout.bucket_mask};
        column_index.set_chunk_bases(id, archetype.indexed_columns, chunks_[id].data);
    }

    inline std::uint32_t pop_free_chunk(std::uint32_t class_index) noexcept {
        SizeClass& size_class = size_classes_[class_index];
        const std::uint32_t id = size_class.first_free;
        size_class.first_free = chunks_[id].chunk_index;
        --size_class.free_count;
        allocations_[id].is_discarded = false;
        return id;
    }

    inline void push_free_chunk(std::uint32_t id) noexcept {
        SizeClass& size_class = size_classes_[allocations_[id].size_class];
        chunks_[id].chunk_index = size_class.first_free;
        size_class.first_free = id;
        ++size_class.free_count;
    }

    void reserve_ids(std::size_t count);
    void add_slab(const SizeClass& size_class, std::size_t chunk_count);
    std::uint32_t allocate_chunk(std::uint32_t class_index, std::size_t requested_count);

    std::vector<ChunkInfo> chunks_;
    std::vector<ChunkAllocation> allocations_;
    std::vector<SizeClass> size_classes_;
    std::vector<Slab> slabs_;
    std::size_t slab_bytes_ = 0;
    std::size_t next_id_ = 0;           // Every id below this has memory.
    std::size_t reserved_id_count_ = 0; // In the tables that are indexed by chunk id.
    HashMap<ChangeVersions> versions_;
    HashMap<EnableMask> enable_masks_;
    unsigned row_bits_;
};

} // namespace cairn::detail
