// Detecting mistyped ids in `Entity` fields.
//
// A reference must name an entity that exists or once existed. A game can still store any other
// handle, such as one from another world. A save lists those as foreign ids, which a load allows.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn.sqlite:entity_references;

import cairn.schema;
import :column_mapping;

namespace cairn::sqlite {

/// Whether `entity` can be mistyped. The first generation of every slot has existed, and an id of
/// 2^63 or more is stored as a blob, which no typing error produces.
inline bool needs_validation(Entity entity, std::uint64_t slot_count) {
    return entity.id() > slot_count && std::in_range<std::int64_t>(entity.id());
}

/// Records how many generations each entity slot has issued.
class GenerationTable {
public:
    /// `free_ids` holds the next id of each free slot. Slots above `max_index` are not recorded.
    GenerationTable(std::uint32_t slot_count, std::span<const Entity> free_ids,
                    std::uint64_t max_index)
        : slot_count_{slot_count}, max_index_{max_index} {
        for (const Entity entity : free_ids) {
            set_issued_count(entity.index(), entity.generation());
        }
    }

    void add_rows(std::span<const Entity> entities) {
        for (const Entity entity : entities) {
            set_issued_count(entity.index(), entity.generation() + 1);
        }
    }

    /// Whether an entity has or had this id. A slot that is neither in a row nor free may have had
    /// any generation.
    [[nodiscard]] bool was_issued(Entity entity) const {
        const std::uint32_t index = entity.index();
        if (index < issued_counts_.size() && issued_counts_[index] != unknown) {
            return entity.generation() < issued_counts_[index];
        }
        return index != 0 && index <= slot_count_ && entity.generation() <= Entity::last_generation;
    }

private:
    static constexpr std::uint32_t unknown = ~std::uint32_t{0};

    void set_issued_count(std::uint32_t index, std::uint32_t count) {
        if (index > max_index_) {
            return;
        }
        if (index >= issued_counts_.size()) {
            issued_counts_.resize(std::max<std::size_t>(index + 1ULL, 2 * issued_counts_.size()),
                                  unknown);
        }
        issued_counts_[index] = count;
    }

    std::uint32_t slot_count_;
    std::uint64_t max_index_;
    std::vector<std::uint32_t> issued_counts_;
};

namespace {

/// Collects the entities that need validation.
struct ReferenceCollector final : stored::ReferenceVisitor {
    void visit_entity(Entity entity, const std::byte*) override {
        if (needs_validation(entity, slot_count)) {
            references.push_back(entity);
        }
    }

    std::uint32_t slot_count = 0;
    std::vector<Entity> references;
};

} // namespace

/// Returns the distinct ids in the values of `world` that none of its entities ever had, sorted.
std::vector<Entity> find_foreign_ids(const stored::SerializedWorld& world,
                                     const stored::Walker& walker) {
    ReferenceCollector collector;
    collector.slot_count = world.catalog.slots;
    const auto visit_values = [&](TypeId type, ByteView values, std::size_t count) {
        if (const ShapeId shape = world.catalog.types[type].shape; walker.has_entities(shape)) {
            ByteReader in{values};
            walker.visit_references(shape, in, count, collector);
        }
    };
    for (std::size_t archetype = 0; archetype < world.row_batches.size(); ++archetype) {
        const std::vector<TypeId>& types = world.catalog.tables[archetype].components;
        for (const stored::RowBatch& batch : world.row_batches[archetype]) {
            for (std::size_t column = 0; column < batch.columns.size(); ++column) {
                visit_values(types[column], batch.columns[column], batch.entities.size());
            }
        }
    }
    for (const stored::StoredResource& resource : world.globals.resources) {
        visit_values(resource.type, resource.value, 1);
    }
    for (const stored::StoredRelation& relation : world.globals.relations) {
        visit_values(relation.type, relation.values, relation.links.size());
    }
    for (const auto& [key, tree] : world.globals.shared_objects) {
        ByteReader in{tree};
        stored::skip_tree(in, &collector);
    }
    std::vector<Entity> ids = std::move(collector.references);
    if (ids.empty()) {
        return ids;
    }
    GenerationTable generations{world.catalog.slots, world.globals.free_ids, world.catalog.slots};
    for (const stored::RowBatch& batch : world.row_batches | std::views::join) {
        generations.add_rows(batch.entities);
    }
    std::erase_if(ids, [&](Entity entity) { return generations.was_issued(entity); });
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
}

} // namespace cairn::sqlite
