// Looks up the values of a loaded save by entity. A serialized world stores them by column.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.cli:indexed_world;

import cairn.schema;
import :save_file;

namespace cairn::cli {

/// The value of a component or a resource.
struct TypedValue {
    stored::TypeId type = 0;
    stored::StoredValue value = {};
};

/// A link and its value, which has no bytes for a tag.
struct LinkValue {
    std::pair<Entity, Entity> ends = {}; ///< The source and the target.
    stored::StoredValue value = {};
};

class IndexedWorld {
public:
    /// `save` must outlive the index.
    explicit IndexedWorld(const SaveFile& save)
        : world{stored::capture_world(save.world, save.schema)},
          locations_(std::size_t{world.catalog.slots} + 1) {
        for (std::size_t table = 0; table < world.row_batches.size(); ++table) {
            for (const stored::RowBatch& batch : world.row_batches[table]) {
                index_batch(world.catalog.tables[table], batch);
            }
        }
    }
    IndexedWorld(const IndexedWorld&) = delete;
    IndexedWorld& operator=(const IndexedWorld&) = delete;

    [[nodiscard]] const std::string& get_type_name(stored::TypeId type) const {
        return world.catalog.types[type].name;
    }

    /// The live entity with this `index`, or the null entity.
    [[nodiscard]] Entity find_entity(std::uint32_t index) const {
        const auto [batch, row] = index < locations_.size() ? locations_[index] : RowLocation{};
        return batch < batches_.size() ? batches_[batch].batch->entities[row] : Entity{};
    }

    /// Fills `values` with the components of the live `entity`, sorted by name.
    void read_components(Entity entity, std::vector<TypedValue>& values) const {
        const auto [batch, row] = locations_[entity.index()];
        const IndexedBatch& indexed = batches_[batch];
        values.clear();
        for (std::size_t column = 0; column < indexed.offsets.size(); ++column) {
            const stored::TypeId type = indexed.table->components[column];
            const stored::ShapeId shape = world.catalog.types[type].shape;
            const std::vector<std::size_t>& offsets = indexed.offsets[column];
            const std::size_t size =
                offsets.empty() ? *walker.get_fixed_size(shape) : offsets[row + 1] - offsets[row];
            const std::size_t offset = offsets.empty() ? row * size : offsets[row];
            values.push_back(
                {type, {&walker, shape, indexed.batch->columns[column].subspan(offset, size)}});
        }
    }

    /// The resources, sorted by name.
    [[nodiscard]] std::vector<TypedValue> list_resources() const {
        std::vector<TypedValue> values;
        values.reserve(world.globals.resources.size());
        for (const auto& [type, bytes] : world.globals.resources) {
            values.push_back({type, {&walker, world.catalog.types[type].shape, bytes}});
        }
        return values;
    }

    /// The links of `relation`, sorted by their ends. With `is_undirected`, the lower end is first.
    [[nodiscard]] std::vector<LinkValue> list_links(const stored::StoredRelation& relation,
                                                    bool is_undirected = false) const {
        const stored::ShapeId shape = world.catalog.types[relation.type].shape;
        stored::ByteReader values{relation.values};
        std::vector<LinkValue> links;
        links.reserve(relation.links.size());
        for (const auto& [source, target] : relation.links) {
            links.push_back({is_undirected && target < source ? std::pair{target, source}
                                                              : std::pair{source, target},
                             {&walker, shape, walker.skip_values(shape, values)}});
        }
        std::ranges::sort(links, {}, &LinkValue::ends);
        return links;
    }

    /// The relation with the stored name `name`, or null if it has no links.
    [[nodiscard]] const stored::StoredRelation* find_relation(std::string_view name) const {
        for (const stored::StoredRelation& relation : world.globals.relations) {
            if (get_type_name(relation.type) == name) {
                return &relation;
            }
        }
        return nullptr;
    }

    /// Every entity, in query iteration order.
    [[nodiscard]] std::vector<Entity> list_entities() const {
        std::vector<Entity> entities;
        for (const IndexedBatch& indexed : batches_) {
            entities.append_range(indexed.batch->entities);
        }
        return entities;
    }

    const stored::SerializedWorld world;
    const stored::Walker walker{world.catalog.shapes};

private:
    struct IndexedBatch {
        const stored::StoredArchetype* table = nullptr;
        const stored::RowBatch* batch = nullptr;
        /// For each column, the offset of each row and of the end. Empty for a fixed-size shape.
        std::vector<std::vector<std::size_t>> offsets = {};
    };

    struct RowLocation {
        std::uint32_t batch_index = UINT32_MAX;
        std::uint32_t row_index = 0;
    };

    void index_batch(const stored::StoredArchetype& table, const stored::RowBatch& batch) {
        for (std::uint32_t row = 0; row < batch.entities.size(); ++row) {
            locations_[batch.entities[row].index()] = {static_cast<std::uint32_t>(batches_.size()),
                                                       row};
        }
        IndexedBatch& indexed = batches_.emplace_back(IndexedBatch{&table, &batch});
        for (std::size_t column = 0; column < batch.columns.size(); ++column) {
            std::vector<std::size_t>& offsets = indexed.offsets.emplace_back();
            const stored::ShapeId shape = world.catalog.types[table.components[column]].shape;
            if (!walker.get_fixed_size(shape)) {
                stored::ByteReader reader{batch.columns[column]};
                for (offsets.push_back(0); offsets.size() <= batch.entities.size();) {
                    offsets.push_back(offsets.back() + walker.skip_values(shape, reader).size());
                }
            }
        }
    }

    std::vector<IndexedBatch> batches_;
    std::vector<RowLocation> locations_; // By entity index.
};

} // namespace cairn::cli
