// Selects the rows and links of a capture, and encodes them.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.schema;

import :byte_arena;
import :catalog_builder;
import :column_codec;
import :contexts;
import :enable_bits;

namespace cairn::stored {
namespace {

using detail::ArchetypeData;
using detail::ChunkColumn;
using detail::ChunkView;
using detail::ComponentType;
using detail::RelationView;
using detail::ResourceView;

/// The rows of one archetype that are captured.
struct CapturedRows {
    void add_row(const ChunkView& row) {
        if (views.empty() || !views.back().try_append(row)) {
            views.push_back(row);
        }
    }

    const ArchetypeData* archetype = nullptr;
    std::vector<ChunkView> views = {};
    std::vector<const ComponentType*> unregistered_types = {}; ///< Only if it has no rows.
};

/// Returns the names of `types`, sorted and without duplicates.
std::vector<std::string> get_portable_names(detail::TypeSpan types) {
    std::set<std::string> names;
    for (const ComponentType* type : types) {
        names.insert(detail::get_portable_name(*type));
    }
    return {names.begin(), names.end()};
}

/// Groups `views` into row batches: each is a chunk, or enough scattered rows to fill one.
std::vector<std::span<const ChunkView>> group_into_batches(std::span<const ChunkView> views) {
    std::vector<std::span<const ChunkView>> batches;
    batches.reserve(std::min<std::size_t>(views.size(), 4096));
    while (!views.empty()) {
        const std::size_t capacity = views.front().get_capacity();
        std::size_t view_count = 0;
        for (std::size_t row_count = 0; view_count < views.size() && row_count < capacity;) {
            row_count += views[view_count++].row_count;
        }
        batches.push_back(views.first(view_count));
        views = views.subspan(view_count);
    }
    return batches;
}

class WorldEncoder {
public:
    WorldEncoder(const World& world, CompiledSchemaPtr schema, bool is_for_restore,
                 const CaptureOptions& options)
        : schema_{std::move(schema)}, includes_padding_{options.includes_padding},
          types_{schema_.get_compiled(), is_for_restore} {
        result_.catalog.game_version = schema_.get_compiled().declarations.game_version;
        result_.catalog.slots = detail::get_slot_count(world);
        if (options.shared_keys != nullptr) {
            context_.use_key_table(*options.shared_keys);
        }
    }

    SerializedWorld encode_world(std::vector<CapturedRows> tables,
                                 std::vector<ResourceView> resources,
                                 std::vector<RelationView> relations) && {
        std::erase_if(resources,
                      [&](const auto& view) { return schema_.is_transient(*view.type); });
        add_used_types(tables, resources, relations);
        add_empty_archetype_types(tables);
        check_limit(tables.size(), limits::tables, "archetypes");
        types_.write_types(result_.catalog);
        result_.catalog.tables.reserve(tables.size());
        result_.row_batches.reserve(tables.size());
        for (const CapturedRows& rows : tables) {
            encode_table(rows);
        }
        encode_globals(std::move(resources), std::move(relations));
        result_.globals.shared_objects = context_.finish();
        result_.globals.disabled_sets = disabled_sets_.build_sets(result_.catalog.slots);
        return std::move(result_);
    }

private:
    void add_used_types(std::span<const CapturedRows> tables,
                        std::span<const ResourceView> resources,
                        std::span<const RelationView> relations) {
        for (const CapturedRows& rows : tables) {
            if (!rows.views.empty()) {
                row_count_hint_ += rows.views.size() * rows.views.front().row_count;
                for (const ComponentType* type : rows.archetype->layout.types) {
                    types_.add_type(*type, "component");
                }
            }
        }
        for (const ResourceView& resource : resources) {
            types_.add_type(*resource.type, "resource");
        }
        for (const RelationView& relation : relations) {
            types_.add_type(*relation.type, "relation");
        }
    }

    /// An empty archetype is recorded only for its order, so an unknown type in it is no error.
    /// Types that share a name could give two equal tables, of which only the first remains.
    void add_empty_archetype_types(std::vector<CapturedRows>& tables) {
        std::set<std::pair<std::vector<detail::TypeKey>, std::vector<std::string>>> signatures;
        for (CapturedRows& rows : tables) {
            if (!rows.views.empty()) {
                continue;
            }
            std::vector<detail::TypeKey> keys;
            for (const ComponentType* type : rows.archetype->layout.types) {
                if (types_.can_add_type(*type)) {
                    types_.add_type(*type, "component");
                    keys.push_back(type->get_key());
                } else {
                    rows.unregistered_types.push_back(type);
                }
            }
            if (!rows.unregistered_types.empty() &&
                !signatures.emplace(std::move(keys), get_portable_names(rows.unregistered_types))
                     .second) {
                rows.archetype = nullptr;
            }
        }
        std::erase_if(tables, [](const CapturedRows& rows) { return rows.archetype == nullptr; });
    }

    /// Moves the contents of `out_` to memory that the result owns.
    ByteView flush_output() {
        if (!arena_) {
            arena_ = std::make_shared<ByteArena>(row_count_hint_);
            result_.buffer_owners.push_back(arena_);
        }
        const ByteView copy = arena_->copy_bytes(out_.view());
        out_.truncate();
        return copy;
    }

    /// Returns the memory of `column` in `views`, which is copied only if it is not contiguous.
    ByteView gather_memory(const ChunkColumn& column, std::span<const ChunkView> views) {
        if (views.size() == 1) {
            return views.front().get_bytes(column);
        }
        for (const ChunkView& view : views) {
            out_.write_bytes(view.get_bytes(column));
        }
        return flush_output();
    }

    void encode_table(const CapturedRows& rows) {
        std::vector<std::pair<ChunkColumn, CatalogType>> columns;
        columns.reserve(rows.archetype->layout.types.size());
        detail::for_each_column(*rows.archetype, [&](const ChunkColumn& column) {
            if (!std::ranges::contains(rows.unregistered_types, column.type)) {
                columns.emplace_back(column, types_.get_type(*column.type));
            }
        });
        std::sort(columns.begin(), columns.end(), [](const auto& left, const auto& right) {
            return left.second.id < right.second.id;
        });

        if (detail::has_enable_masks(*rows.archetype)) {
            for (const auto& [column, type] : columns) {
                if (const auto* mask = detail::find_enable_mask(*rows.archetype, *column.type)) {
                    disabled_sets_.add_rows(type.id, *mask, rows.views);
                }
            }
        }

        const std::vector<std::span<const ChunkView>> sources = group_into_batches(rows.views);
        StoredArchetype& table = result_.catalog.tables.emplace_back();
        table.components.reserve(columns.size());
        std::vector<RowBatch>& batches = result_.row_batches.emplace_back(sources.size());
        for (std::size_t index = 0; index < batches.size(); ++index) {
            batches[index].entities =
                as_entities(gather_memory(detail::entity_column, sources[index]));
            batches[index].columns.resize(columns.size());
            table.rows += batches[index].entities.size();
        }
        // Column by column, so that the keys of shared objects do not depend on the chunk size.
        for (const auto& [column, type] : columns) {
            const std::size_t column_index = table.components.size();
            table.components.push_back(type.id);
            if (!type.binding->has_encoding || batches.empty()) {
                continue;
            }
            const ColumnCodec codec{*type.binding, *column.type};
            for (std::size_t index = 0; index < batches.size(); ++index) {
                ByteView& bytes = batches[index].columns[column_index];
                if (is_captured_as_memory(codec.binding, includes_padding_) ||
                    codec.is_own_encoding(column, sources[index])) {
                    bytes = gather_memory(column, sources[index]);
                } else {
                    codec.encode_column(out_, column, sources[index]);
                    bytes = flush_output();
                }
            }
        }
        table.unregistered_components = get_portable_names(rows.unregistered_types);
        if (const auto& kind_names = schema_.get_compiled().kind_names;
            !kind_names.empty() && rows.unregistered_types.empty()) {
            const auto kind = kind_names.find(get_component_names(result_.catalog, table));
            table.kind = kind != kind_names.end() ? kind->second : "";
        }
    }

    void encode_globals(std::vector<ResourceView> resources, std::vector<RelationView> relations) {
        WorldGlobals& globals = result_.globals;
        const auto has_lower_type_id = [&](const auto& left, const auto& right) {
            return types_.get_type(*left.type).id < types_.get_type(*right.type).id;
        };
        std::sort(resources.begin(), resources.end(), has_lower_type_id);
        std::sort(relations.begin(), relations.end(), has_lower_type_id);
        for (const auto& [type, value] : resources) {
            const auto& [binding, id] = types_.get_type(*type);
            Encoder out{context_};
            ColumnCodec{*binding, *type}.encode_values(out, value, 1);
            globals.resources.push_back({id, out.release_bytes()});
        }
        for (RelationView& relation : relations) {
            const auto& [binding, id] = types_.get_type(*relation.type);
            Encoder out{context_};
            ColumnCodec{*binding, *relation.type}.encode_link_values(out, relation);
            globals.relations.push_back({id, std::move(relation.links), out.release_bytes()});
        }
    }

    CompiledSchemaPtr schema_;
    bool includes_padding_;
    CatalogBuilder types_;
    SerializedWorld result_;
    DisabledSetBuilder disabled_sets_;
    std::uint64_t row_count_hint_ = 0;
    std::shared_ptr<ByteArena> arena_; // A world of plain data needs none.
    SaveContext context_{schema_.get_compiled()};
    Encoder out_{context_};
};

/// Removes the rows of the sorted entities `omitted` from `rows`.
void omit_rows(CapturedRows& rows, std::span<const Entity> omitted) {
    for (const ChunkView& view : std::exchange(rows.views, {})) {
        for (std::size_t row = 0; row < view.row_count; ++row) {
            if (!std::ranges::binary_search(omitted, view.get_entities()[row])) {
                rows.add_row(view.get_subrange(row, 1));
            }
        }
    }
}

/// Removes the links with an end that fails `is_saved`, and the relations that then have none.
void filter_links(std::vector<RelationView>& relations, std::predicate<Entity> auto is_saved) {
    for (RelationView& relation : relations) {
        std::size_t saved_count = 0;
        for (std::size_t index = 0; index < relation.links.size(); ++index) {
            if (const Link link = relation.links[index];
                is_saved(link.source) && is_saved(link.target)) {
                if (!relation.values.empty()) {
                    relation.values[saved_count] = relation.values[index];
                }
                relation.links[saved_count++] = link;
            }
        }
        relation.links.resize(saved_count);
        relation.values.resize(std::min(saved_count, relation.values.size()));
    }
    std::erase_if(relations, [](const RelationView& relation) { return relation.links.empty(); });
}

/// Returns the rows of `entities`, by archetype in creation order.
std::vector<CapturedRows> collect_rows(const World& world, std::span<const Entity> entities) {
    std::map<std::uint32_t, CapturedRows> by_creation_index;
    for (const Entity entity : entities) {
        const ChunkView row = get_row_to_copy(world, entity);
        by_creation_index.try_emplace(row.archetype->creation_index, row.archetype)
            .first->second.add_row(row);
    }
    std::vector<CapturedRows> tables;
    tables.reserve(by_creation_index.size());
    for (auto& [creation_index, rows] : by_creation_index) {
        tables.push_back(std::move(rows));
    }
    return tables;
}

SerializedWorld capture_all_rows(const World& world, CompiledSchemaPtr schema, bool is_for_restore,
                                 const CaptureOptions& options) {
    std::vector<CapturedRows> tables;
    for (const ArchetypeData* archetype : detail::get_archetypes(world)) {
        std::vector<ChunkView>& views = tables.emplace_back(archetype).views;
        views.reserve(archetype->used_chunk_count);
        detail::for_each_chunk(*archetype, 0,
                               [&](const ChunkView& view) { views.push_back(view); });
    }
    std::vector<RelationView> relations = detail::get_relations(world);
    std::vector<Entity> free_ids = detail::get_free_ids(world);
    if (const std::vector<Entity> pending = detail::get_pending_entities(world);
        !pending.empty() && !options.includes_pending_entities) {
        // Pending entities have no components, so they share one archetype.
        omit_rows(tables[detail::find_entity_row(world, pending[0]).archetype->creation_index],
                  pending);
        filter_links(relations,
                     [&](Entity entity) { return !std::ranges::binary_search(pending, entity); });
        for (const Entity entity : pending) {
            if (entity.generation() != Entity::last_generation) {
                free_ids.push_back(Entity::from_parts(entity.index(), entity.generation() + 1));
            }
        }
    }
    SerializedWorld result =
        WorldEncoder{world, std::move(schema), is_for_restore, options}.encode_world(
            std::move(tables), detail::get_resources(world), std::move(relations));
    result.globals.free_ids = std::move(free_ids);
    return result;
}

} // namespace

SerializedWorld capture_world(const World& world, const Schema& schema,
                              SharedKeyTable* shared_keys) {
    return capture_all_rows(world, CompiledSchemaPtr{schema}, false,
                            {.includes_padding = false, .shared_keys = shared_keys});
}

SerializedWorld capture_for_restore(const World& world, const CompiledSchemaPtr& schema,
                                    const CaptureOptions& options) {
    return capture_all_rows(world, schema, true, options);
}

SerializedWorld capture_world(const World& world, const Schema& schema,
                              std::span<const Entity> entities) {
    std::vector<Entity> not_pending;
    if (const std::vector<Entity> pending = detail::get_pending_entities(world); !pending.empty()) {
        std::ranges::remove_copy_if(entities, std::back_inserter(not_pending), [&](Entity entity) {
            return std::ranges::binary_search(pending, entity);
        });
        entities = not_pending;
    }
    std::vector<CapturedRows> tables = collect_rows(world, entities);
    std::vector<Entity> sorted{entities.begin(), entities.end()};
    if (!std::ranges::is_sorted(sorted)) {
        std::sort(sorted.begin(), sorted.end());
    }
    if (const auto duplicate = std::ranges::adjacent_find(sorted); duplicate != sorted.end()) {
        detail::fail(ErrorCode::invalid_argument, "{} is listed twice",
                     detail::format_entity(*duplicate));
    }
    std::vector<RelationView> relations = detail::get_relations(world, entities);
    filter_links(relations,
                 [&](Entity entity) { return std::ranges::binary_search(sorted, entity); });
    return WorldEncoder{world, CompiledSchemaPtr{schema}, false, {.includes_padding = false}}
        .encode_world(std::move(tables), {}, std::move(relations));
}

} // namespace cairn::stored
