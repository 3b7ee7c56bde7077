// The builder for a restore.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

export module cairn:restore_builder;

import :archetype_data;
import :chunk_view;
import :component_type;
import :entity;
import :entity_origins;
import :related;
import :type_key;
import :type_list;
import :value_buffer;
import :world;
import :world_builder;

export namespace cairn::detail {

struct ArchetypeSpec {
    TypeSpan types;
    std::size_t row_count = 0;
};

/// Refills a world in its own memory, from trusted input. Add resources and links, and do all else
/// that may fail. Then call `clear_target`, commit every row, and call `finish`.
class RestoreBuilder : TemporaryWorld, public WorldBuilder {
public:
    /// Reserves memory for the distinct archetypes `specs`, and for `slot_count` entity slots.
    RestoreBuilder(World& target, std::span<const ArchetypeSpec> specs, std::uint32_t slot_count);

    /// Sets the `links` of `relation`, oldest first. Unless it is a tag, moves one value for each
    /// from `values`. If the target has exactly these links of a tag relation, its table is reused.
    void set_links(const ComponentType& relation, std::span<const Link> links,
                   ValueBuffer* values = nullptr);

    /// Returns the addresses of the values that `set_links` stored for `relation`, in the order of
    /// its links. They stay valid through `finish`.
    [[nodiscard]] std::vector<const void*> get_link_values(const ComponentType& relation) const;

    /// Destroys the target's rows, except the values in `relocated`: sorted ranges of its columns
    /// that were moved out. `create` will return `free_ids` next. After this call nothing fails,
    /// including `reserve_rows`.
    void clear_target(std::span<const Entity> free_ids,
                      std::span<const std::span<std::byte>> relocated) noexcept;

    /// Returns the archetype of `specs[index]`. Call it only after `clear_target`.
    [[nodiscard]] ArchetypeData& get_archetype(std::size_t index) const noexcept;

    /// Assigns `entities` to the reserved `rows`, and returns their count.
    std::size_t commit_rows(const ChunkView& rows, std::span<const Entity> entities) noexcept;

    /// Replaces the links, the origins, and the resources except `retained_resources`, and runs
    /// `on_reset`.
    void finish(std::span<const TypeKey> retained_resources, EntityOrigins origins);

private:
    std::size_t archetype_count_;
    std::size_t row_count_ = 0;
    std::uint32_t slot_count_;
    bool reuses_archetypes_;
    std::vector<std::pair<ArchetypeData*, std::size_t>>
        grown_row_counts_; // Their chunks must grow.
    std::vector<TypeKey> unchanged_relations_;
    std::vector<Entity> discarded_entities_; // Restored without the commands that created them.
};

} // namespace cairn::detail
