// What copying a tree needs to know about its structure, and a world's cache of that.
//
// A plan holds no value, so it cannot miss a write. Each use checks the archetype and the children
// of every entity.
module;

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

module cairn:copy_plan;

import :aligned_buffer;
import :archetype_data;
import :chunk_layout;
import :component_lookup;
import :component_type;
import :enable_mask;
import :entity;
import :related;
import :store;
import :tree_copy;
import :tree_template;
import :type_key;
import :type_list;
import :value_buffer;

namespace cairn::detail {

struct SourceRow {
    [[nodiscard]] inline const std::byte* get_value(const ChunkColumn& column) const noexcept {
        return chunk + column.offset + row * column.size;
    }

    const std::byte* chunk;
    std::size_t row;
};

/// Copies the bytes of `column` in each of `rows` to consecutive values at `destination`.
using GatherFunction = void (*)(std::byte* destination, std::span<const SourceRow> rows,
                                const ChunkColumn& column) noexcept;

/// One column of a `NodeGroup`'s target.
struct CopiedColumn {
    const ChunkColumn* source; ///< Null for an override.
    const ChunkColumn* target;
    GatherFunction gather;    ///< Null if the values are staged.
    std::size_t staged_index; ///< Into `CopyPlan::staged_columns`.
};

/// Consecutive nodes that have one archetype, and whose copies have one archetype.
struct NodeGroup {
    const ArchetypeData* source = nullptr;
    ArchetypeData* target = nullptr;
    std::size_t first_node = 0;
    std::size_t node_count = 0;
    std::size_t first_column = 0; ///< Into `CopyPlan::columns`.
    std::size_t column_count = 0;
};

/// What a plan depends on, besides the tree and the overrides.
struct CopyPlanKey {
    bool operator==(const CopyPlanKey&) const = default;

    std::uint64_t cloner_id = 0;
    std::uint64_t reset_count = 0;
    CopyMode mode = CopyMode::clone;
    bool has_existing_root = false;
};

inline CopyPlanKey make_plan_key(const Store& world, const CopyRequest& request,
                                 const ValueCloner& cloner) noexcept {
    return {cloner.cloner_id, world.get_reset_count(), request.mode,
            static_cast<bool>(request.existing_root)};
}

struct OverrideKey {
    bool operator==(const OverrideKey&) const = default;

    const ComponentType* type;
    std::uint64_t layout_hash;
    bool has_value; ///< False for a kind's default.
};

/// A node is the index of an entity in `entities`.
struct CopyPlan {
    /// Plans `request`, and creates the archetypes of the copies in `target`. `existing_archetype`
    /// is that of the request's existing root, or null.
    void build(const Store& source, Store& target, const CopyRequest& request,
               const ValueCloner& cloner, const ArchetypeData* existing_archetype);

    /// Returns whether this plan suits `request` within `world`, and if so, updates `rows`.
    [[nodiscard]] bool try_reuse(const Store& world, const CopyRequest& request,
                                 const ValueCloner& cloner, bool is_leaf) noexcept;

    /// Updates `rows`. Returns false if an entity is dead, or is in another archetype.
    bool locate_rows(const Store& source) noexcept;

    [[nodiscard]] std::optional<std::size_t> find_node(Entity entity) const noexcept;

    [[nodiscard]] inline std::span<const CopiedColumn>
    get_columns(const NodeGroup& group) const noexcept {
        return {columns.data() + group.first_column, group.column_count};
    }

    std::optional<CopyPlanKey> key; ///< Empty if the plan cannot be reused.
    std::vector<OverrideKey> override_keys;
    std::vector<Entity> entities;
    std::vector<std::uint32_t> sorted_nodes; ///< By entity id.
    std::uint32_t root_node = 0;
    std::vector<SourceRow> rows;
    std::vector<NodeGroup> groups;
    std::vector<CopiedColumn> columns;
    /// The distinct target archetypes, and how many rows one copy adds to each.
    std::vector<std::pair<ArchetypeData*, std::size_t>> row_counts;
    /// The source and the target key of each type that the target world knows by another key.
    std::vector<std::pair<TypeKey, TypeKey>> replaced_keys;
    TreeTemplate tree; ///< Unused for a single entity.
    /// One for each override, and then those of `columns`. A copy appends those of link values.
    std::vector<StagedColumn> staged_columns;
    std::size_t planned_staged_count = 0;
    std::size_t staged_source_count = 0; ///< Of the planned columns.

    // The buffers of one call. They are members so that a repeated call does not allocate.
    std::vector<Entity> ids;
    std::vector<const void*> staged_sources;
    AlignedBuffer staging_memory;
    std::vector<std::pair<TypeKey, Link>> added_links;
    std::vector<std::pair<std::size_t, EnableMask*>> disabled_nodes;
};

/// A direct-mapped cache. No result depends on its contents.
class CopyPlanCache {
public:
    /// Larger plans and buffers are freed after their call.
    static constexpr std::size_t max_node_count = 4096;
    static constexpr std::size_t max_staging_bytes = 65536;

    /// Returns the slot for `hash`. It is valid until `clear`.
    [[nodiscard]] inline std::unique_ptr<CopyPlan>& get_slot(std::uint64_t hash) {
        if (slots_.empty()) [[unlikely]] {
            slots_.resize(slot_count);
        }
        return slots_[(mix_hash(hash) >> 8U) % slot_count];
    }

    void clear() noexcept { std::exchange(slots_, {}); }

private:
    static constexpr std::size_t slot_count = 256;

    std::vector<std::unique_ptr<CopyPlan>> slots_;
};

} // namespace cairn::detail
