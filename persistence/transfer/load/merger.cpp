// Remaps the entity ids in a copy of a save's bytes, and decodes those into the target world.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.schema;

import :byte_arena;
import :compiled_schema;
import :enable_bits;
import :link_filter;
import :opaque_type;
import :save_decoder;

namespace cairn::stored {
namespace {

/// Gives each entity of a save the next ordinal when it first occurs, and then maps it to that
/// element of `new_ids`. As a visitor, it adds the entities that values refer to.
class EntityRemap final : public ReferenceVisitor, public EntityMapper {
public:
    EntityRemap(std::size_t row_count, std::size_t slot_count) : row_count_{row_count} {
        const std::size_t dense_size = std::min(slot_count, 8 * row_count) + 1;
        dense_.reserve(dense_size);
        detail::prefault_pages(dense_.data(), dense_size * sizeof(DenseOrdinal));
        dense_.resize(dense_size);
    }

    /// Adds the entities of rows. All rows must be added before any reference.
    void add_rows(std::span<const Entity> entities) {
        check_limit(size_ + entities.size(), no_ordinal - 1, "entities");
        for (const Entity entity : entities) {
            if (!entity || !add_entity(entity)) {
                throw_damaged("{} is null, or in two rows", detail::format_entity(entity));
            }
        }
    }

    void visit_entity(Entity entity, const std::byte* /*location*/) override {
        if (entity) {
            check_limit(size_ + 1, no_ordinal - 1, "entities");
            add_entity(entity);
        }
    }

    Entity operator()(Entity entity) override {
        const std::uint32_t ordinal = find_ordinal(entity);
        return ordinal != no_ordinal ? new_ids[ordinal] : entity;
    }

    [[nodiscard]] bool has_row(Entity entity) const { return find_ordinal(entity) < row_count_; }
    [[nodiscard]] std::size_t size() const { return size_; }

    std::span<const Entity> new_ids;

private:
    static constexpr std::uint32_t no_ordinal = 0xFFFF'FFFF;

    struct DenseOrdinal {
        std::uint32_t generation = 0;
        std::uint32_t ordinal = no_ordinal;
    };

    /// Returns false if `entity` already has an ordinal.
    inline bool add_entity(Entity entity) {
        const auto ordinal = static_cast<std::uint32_t>(size_);
        if (entity.index() < dense_.size() && dense_[entity.index()].ordinal == no_ordinal) {
            dense_[entity.index()] = {entity.generation(), ordinal};
        } else if (!add_sparse_entity(entity, ordinal)) {
            return false;
        }
        ++size_;
        return true;
    }

    bool add_sparse_entity(Entity entity, std::uint32_t ordinal) {
        return !is_dense(entity) && sparse_.emplace(entity.id(), ordinal).second;
    }

    [[nodiscard]] inline bool is_dense(Entity entity) const {
        return entity.index() < dense_.size() &&
               dense_[entity.index()].generation == entity.generation();
    }

    [[nodiscard]] inline std::uint32_t find_ordinal(Entity entity) const {
        if (is_dense(entity)) {
            return dense_[entity.index()].ordinal;
        }
        const auto found = sparse_.find(entity.id());
        return found != sparse_.end() ? found->second : no_ordinal;
    }

    std::size_t row_count_;
    std::size_t size_ = 0;
    std::vector<DenseOrdinal> dense_;               // By entity index. It covers most entities.
    std::map<std::uint64_t, std::uint32_t> sparse_; // The others, by id.
};

} // namespace

class Merger::Impl {
public:
    Impl(World& world, const Schema& schema, Catalog catalog, WorldGlobals globals)
        : world_{world}, schema_{schema}, catalog_{std::move(catalog)},
          globals_{std::move(globals)}, walker_{catalog_.shapes}, tables_(catalog_.tables.size()),
          arena_{std::transform_reduce(catalog_.tables.begin(), catalog_.tables.end(),
                                       std::uint64_t{0}, std::plus{},
                                       std::mem_fn(&StoredArchetype::rows))} {
        validate_catalog(catalog_, walker_);
    }

    [[nodiscard]] const Catalog& get_catalog() const noexcept { return catalog_; }

    void add_rows(std::size_t table_index, const RowBatch& batch) {
        BufferedBatch& copy = tables_[table_index].emplace_back(
            as_entities(arena_.copy_bytes(std::as_bytes(batch.entities))));
        copy.columns.reserve(batch.columns.size());
        for (const ByteView column : batch.columns) {
            copy.columns.push_back(arena_.copy_bytes(column));
        }
        row_count_ += batch.entities.size();
    }

    std::vector<Entity> merge() {
        const CompiledSchemaPtr schema_ptr{schema_};
        const CompiledSchema& compiled = schema_ptr.get_compiled();
        if (const auto& migrations = compiled.declarations.migrations;
            migrations.empty() || migrations.back().from_version < catalog_.game_version) {
            globals_.resources.clear();
            return append_to(world_, compiled);
        }
        // A migration must see only the save, and not the world that it is merged into.
        World temporary{world_.options()};
        append_to(temporary, compiled);
        run_migrations(temporary, compiled, catalog_.game_version);
        return merge_world(
            world_, schema_,
            capture_world(temporary, schema_, temporary.query<>().include_disabled().select()));
    }

private:
    struct BufferedBatch {
        std::span<const Entity> entities;
        std::vector<std::span<std::byte>> columns = {};
    };

    /// Calls `visit(shape, bytes, value_count)` for each column, resource and relation.
    void for_each_encoding(std::invocable<ShapeId, std::span<std::byte>, std::size_t> auto visit) {
        for (std::size_t index = 0; index < tables_.size(); ++index) {
            for (const BufferedBatch& batch : tables_[index]) {
                for (std::size_t column = 0; column < batch.columns.size(); ++column) {
                    visit(catalog_.types[catalog_.tables[index].components[column]].shape,
                          batch.columns[column], batch.entities.size());
                }
            }
        }
        for (StoredResource& resource : globals_.resources) {
            visit(catalog_.types[resource.type].shape, resource.value, 1);
        }
        for (StoredRelation& relation : globals_.relations) {
            if (!relation.values.empty()) {
                visit(catalog_.types[relation.type].shape, relation.values, relation.links.size());
            }
        }
    }

    void collect_entities(EntityRemap& remap) {
        for (const BufferedBatch& batch : tables_ | std::views::join) {
            remap.add_rows(batch.entities);
        }
        for_each_encoding([&](ShapeId shape, ByteView bytes, std::size_t count) {
            if (ByteReader in{bytes}; walker_.has_entities(shape)) {
                walker_.visit_references(shape, in, count, remap);
            }
        });
        for (const auto& [key, tree] : globals_.shared_objects) {
            ByteReader in{tree};
            skip_tree(in, &remap);
        }
    }

    /// Adds the rows and links to `target`, and returns the rows' new ids. It also adds the
    /// resources, and never undoes that.
    std::vector<Entity> append_to(World& target, const CompiledSchema& schema) {
        EntityRemap remap{row_count_, catalog_.slots};
        collect_entities(remap);
        detail::AppendBuilder builder{target, remap.size()};
        remap.new_ids = builder.get_ids();
        for_each_encoding([&](ShapeId shape, std::span<std::byte> bytes, std::size_t count) {
            walker_.remap_entities(shape, bytes, count, remap);
        });
        for (auto& [key, tree] : globals_.shared_objects) {
            remap_tree(tree, remap);
        }

        SaveDecoder decoder{schema, catalog_, std::move(globals_.shared_objects), target};
        EnableBitLoader enable_bits{catalog_, globals_.disabled_sets};
        std::vector<const detail::ArchetypeData*> archetypes(tables_.size());
        std::size_t first_row = 0;
        for (std::size_t index = 0; index < tables_.size(); ++index) {
            if (tables_[index].empty()) {
                continue;
            }
            const StoredArchetype& table = catalog_.tables[index];
            auto& archetype = builder.find_or_create_archetype(decoder.prepare_table(table));
            archetypes[index] = &archetype;
            for (const auto& [entities, columns] : tables_[index]) {
                enable_bits.add_rows(index, archetype.row_count, entities.size(), entities.data());
                const RowBatch batch{remap.new_ids.subspan(first_row, entities.size()),
                                     {columns.begin(), columns.end()}};
                first_row += decoder.load_rows(builder, archetype, table, batch);
            }
        }
        decoder.load_enable_bits(
            builder, enable_bits, false,
            [&](std::size_t table) -> const detail::ArchetypeData& { return *archetypes[table]; });
        for (StoredRelation& relation : globals_.relations) {
            if (decoder.resolve_relation(relation) != nullptr) {
                append_links(builder, decoder, relation, remap);
            }
        }
        decoder.load_resources(builder, globals_.resources);
        check_opaque_types(target, decoder);
        const std::span<const Entity> row_ids = remap.new_ids.first(row_count_);
        std::vector<Entity> added{row_ids.begin(), row_ids.end()};
        builder.commit();
        return added;
    }

    static void append_links(detail::AppendBuilder& builder, SaveDecoder& decoder,
                             StoredRelation& relation, EntityRemap& remap) {
        StoredRelation remapped = relation;
        for (Link& link : remapped.links) {
            if (!remap.has_row(link.source) || !remap.has_row(link.target)) {
                decoder.make_link_filter(relation).throw_invalid_link(
                    link, "refers to an entity that has no row");
            }
            link = {remap(link.source), remap(link.target)};
        }
        try {
            decoder.load_links(builder, remapped);
        } catch (const Error& error) {
            // The message names new ids, which are never issued. This throws it with stored ones.
            if (error.code() == ErrorCode::damaged || error.code() == ErrorCode::mismatch) {
                World unused;
                detail::ReplaceBuilder temporary{unused};
                decoder.load_links(temporary, relation);
            }
            throw;
        }
    }

    /// A world can save only one type under each name, so it may not gain a second opaque one.
    void check_opaque_types(const World& target, const SaveDecoder& decoder) const {
        const std::vector<std::string> names = decoder.build_report().unknown_components;
        if (names.empty()) {
            return;
        }
        for (const detail::ComponentType* existing : collect_opaque_types(target)) {
            const std::string name{existing->name};
            if (!std::ranges::binary_search(names, name)) {
                continue;
            }
            const auto id = std::ranges::lower_bound(catalog_.types, name, {}, &StoredType::name) -
                            catalog_.types.begin();
            if (decoder.get_type(static_cast<TypeId>(id)).type->get_key() != existing->get_key()) {
                detail::fail(ErrorCode::mismatch,
                             "the world keeps an unknown type {} whose fields differ from the "
                             "save's; add the type to the schema",
                             quote_name(name));
            }
        }
    }

    World& world_;
    const Schema& schema_;
    Catalog catalog_;
    WorldGlobals globals_;
    Walker walker_;
    std::vector<std::vector<BufferedBatch>> tables_; // No batch is empty.
    ByteArena arena_;
    std::size_t row_count_ = 0;
};

Merger::Merger(World& world, const Schema& schema, Catalog catalog, WorldGlobals globals) {
    validate_save(CompiledSchemaPtr{schema}.get_compiled(), catalog, globals);
    impl_ = std::make_unique<Impl>(world, schema, std::move(catalog), std::move(globals));
}

Merger::Merger(Merger&&) noexcept = default;
Merger& Merger::operator=(Merger&&) noexcept = default;
Merger::~Merger() = default;

const Catalog& Merger::get_catalog() const noexcept {
    return impl_->get_catalog();
}

void Merger::add_rows(std::size_t table_index, const RowBatch& batch) {
    validate_batch(get_catalog(), table_index, batch);
    if (!batch.entities.empty()) {
        impl_->add_rows(table_index, batch);
    }
}

std::vector<Entity> Merger::merge() {
    return impl_->merge();
}

std::vector<Entity> merge_world(World& world, const Schema& schema,
                                const SerializedWorld& serialized) {
    Merger merger{world, schema, serialized.catalog, serialized.globals};
    add_all_rows(merger, serialized);
    return merger.merge();
}

} // namespace cairn::stored
