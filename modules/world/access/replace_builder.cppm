// The builder for a load.
module;

#include <cstddef>
#include <span>

export module cairn:replace_builder;

import :archetype_data;
import :chunk_view;
import :entity;
import :type_key;
import :type_list;
import :world;
import :world_builder;
import :world_ref;

export namespace cairn::detail {

/// Builds a temporary world from untrusted input, and then swaps it with the target.
class ReplaceBuilder : TemporaryWorld, public WorldBuilder {
public:
    explicit ReplaceBuilder(World& target);

    /// Returns the temporary world. It is valid, and may be changed, unless rows are reserved.
    [[nodiscard]] inline World& get_world() noexcept { return temporary; }

    /// Returns the archetype with exactly these `types`. If missing, it is appended.
    ArchetypeData& find_or_create_archetype(TypeSpan types);

    /// Grows the entity index to `slot_count` slots. A new slot is retired until a row or
    /// `set_free_ids` uses it.
    void extend_slots(std::size_t slot_count);

    /// Assigns `entities` to the reserved `rows`, and returns how many rows it committed. It stops
    /// at an id that is null, malformed, beyond `extend_slots`, or whose slot is in use.
    [[nodiscard]] std::size_t commit_rows(const ChunkView& rows,
                                          std::span<const Entity> entities) noexcept;

    /// Makes `create` return `ids` next. Returns false for an id that `commit_rows` would reject.
    [[nodiscard]] bool set_free_ids(std::span<const Entity> ids) noexcept;

    /// Replaces the target's entities, links and resources, except `retained_resources`, and runs
    /// `on_reset`. If it throws before that hook, the target is unchanged.
    void install(std::span<const TypeKey> retained_resources);

private:
    WorldRef target_ref_; // A migration may destroy the target.
};

} // namespace cairn::detail
