// The base of the three builders, which fill a world so that a failure changes nothing.
module;

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

export module cairn:world_builder;

import :archetype_data;
import :chunk_view;
import :component_type;
import :enable_mask;
import :entity;
import :related;
import :type_key;
import :value_buffer;
import :world;
import :world_ref;

export namespace cairn::detail {

/// To add rows, call `reserve_rows`, construct all their values, and pass them to the derived
/// class's `commit_rows`. The caller must destroy the values of rows that are not committed.
class WorldBuilder {
public:
    /// These complete "cannot ..." in error messages.
    static constexpr const char* append_action = "merge";
    static constexpr const char* replace_action = "load or restore";

    WorldBuilder(const WorldBuilder&) = delete;
    WorldBuilder& operator=(const WorldBuilder&) = delete;

    /// Returns from 1 to `max_count` uninitialized rows at the end of `archetype`. They are valid
    /// until its next `reserve_rows` or `commit_rows`.
    [[nodiscard]] ChunkView reserve_rows(ArchetypeData& archetype, std::size_t max_count);

    /// Appends `links`, oldest first, without checking their ids. Unless `relation` is a tag, moves
    /// one value for each from `values`. It replaces no link, and skips only a repeated link of a
    /// directed tag relation. Throws `ErrorCode::invalid_argument`, naming the relation and the
    /// entities, if a link breaks a trait; the builder must then be destroyed. It takes at most
    /// n log n time. For an `AppendBuilder`, an end of each link must be one of its ids.
    void add_links(const ComponentType& relation, std::span<const Link> links,
                   ValueBuffer* values = nullptr);

    /// Returns the mask in which to disable the `type` of committed rows. For a restore, call this
    /// before `clear_target`.
    [[nodiscard]] EnableMask& prepare_enable_mask(const ComponentType& type);

    /// Moves the first value of `values` into the resource of its type, or throws and leaves it
    /// there. An `AppendBuilder` does not undo this.
    void add_resource(ValueBuffer& values);

protected:
    /// Rows go to `rows_target`, and links and resources to `globals_target`. Throws
    /// `ErrorCode::iterating` while a query iterates, and also inside a hook unless
    /// `globals_target` is `target`.
    WorldBuilder(World& target, World& rows_target, World& globals_target);
    ~WorldBuilder() = default;

    /// Writes the ids of the reserved `rows`, and adds the rows to their archetype.
    void append_rows(const ChunkView& rows, std::span<const Entity> entities) noexcept;

    WorldImpl& target_;
    WorldImpl& rows_target_;
    WorldImpl& globals_target_;
    std::vector<std::pair<TypeKey, Link>> hooked_links_; ///< Added ones with `on_link` hooks.
};

/// A builder's temporary world. It is a base class, so that it is constructed before
/// `WorldBuilder`.
struct TemporaryWorld {
    World temporary;
};

} // namespace cairn::detail
