// Adds the entities of a save to a running world, under new ids.
module;

#include <cstddef>
#include <memory>
#include <vector>

export module cairn.schema:merger;

import cairn;
import :schema;
import :serialized_world;

export namespace cairn::stored {

/// Buffers the rows of a save, because no id can be assigned until all are known, and then adds
/// them to a world. After an exception, a merger can only be destroyed.
class Merger {
public:
    /// Validates `catalog`. `world` and `schema` must outlive the merger.
    Merger(World& world, const Schema& schema, Catalog catalog, WorldGlobals globals);
    Merger(Merger&&) noexcept;
    Merger& operator=(Merger&&) noexcept;
    ~Merger();

    /// Returns the validated catalog.
    [[nodiscard]] const Catalog& get_catalog() const noexcept;

    /// Appends a copy of `batch` to the table at `table_index`.
    void add_rows(std::size_t table_index, const RowBatch& batch);

    /// Adds the entities and links to the world, and returns the new ids in row order. References
    /// among them are remapped; each other one becomes a distinct dead id. Resources are ignored.
    /// If it throws, the world is unchanged, unless an `on_add` hook threw.
    std::vector<Entity> merge();

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

/// Merges all of `serialized` with a `Merger`.
std::vector<Entity> merge_world(World& world, const Schema& schema,
                                const SerializedWorld& serialized);

} // namespace cairn::stored
