// Decodes the rows, resources and relations of an untrusted save, for a load and for a merge.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema:save_decoder;

import cairn;
import :byte_stream;
import :catalog_validation;
import :codec_streams;
import :column_codec;
import :compiled_schema;
import :contexts;
import :enable_bits;
import :link_filter;
import :load_report;
import :loader;
import :planner;
import :row_loader;
import :serialized_world;
import :shared_key_table;
import :text_escape;
import :type_resolver;
import :walker;

namespace cairn::stored {
namespace {

bool has_duplicate_types(std::vector<const detail::ComponentType*> types) {
    std::sort(types.begin(), types.end(), std::less{});
    return std::ranges::adjacent_find(types) != types.end();
}

template <class Global>
bool has_ascending_type_ids(const std::vector<Global>& globals, const Catalog& catalog) {
    return std::ranges::adjacent_find(globals, std::greater_equal{}, &Global::type) ==
               globals.end() &&
           (globals.empty() || globals.back().type < catalog.types.size());
}

bool has_valid_blocks(const DisabledSet& set) {
    return !set.blocks.empty() && !std::ranges::contains(set.blocks, 0U, &BitBlock::bits) &&
           std::ranges::adjacent_find(set.blocks, std::greater_equal{}, &BitBlock::index) ==
               set.blocks.end();
}

[[noreturn]] void throw_duplicate_type(std::string_view subject) {
    detail::fail(ErrorCode::mismatch,
                 "{} have one type under both its name and a former one; add the old type under "
                 "its own name, and combine the two in schema.migrate",
                 subject);
}

const Catalog* get_validated_catalog(const Catalog* catalog, const Walker& walker) {
    validate_catalog(*catalog, walker);
    return catalog;
}

} // namespace

/// Throws if the save is from a newer game than `schema`, or unless the resources, the relations
/// and the disabled sets of `globals` name distinct types of `catalog` in ascending order.
void validate_save(const CompiledSchema& schema, const Catalog& catalog,
                   const WorldGlobals& globals) {
    if (catalog.game_version > schema.declarations.game_version) {
        detail::fail(ErrorCode::newer_version,
                     "the save is from game version {}, but this game has version {}; it needs a "
                     "newer game",
                     catalog.game_version, schema.declarations.game_version);
    }
    if (!has_ascending_type_ids(globals.resources, catalog) ||
        !has_ascending_type_ids(globals.relations, catalog)) {
        throw_damaged("the stored resources or relations are repeated, unknown or out of order");
    }
    if (!has_ascending_type_ids(globals.disabled_sets, catalog) ||
        !std::ranges::all_of(globals.disabled_sets, has_valid_blocks)) {
        throw_damaged("the stored enable bits are empty, repeated, unknown or out of order");
    }
}

/// Throws unless the table exists, and `batch` has a column for each of its components.
void validate_batch(const Catalog& catalog, std::size_t table_index, const RowBatch& batch) {
    if (table_index >= catalog.tables.size() ||
        batch.columns.size() != catalog.tables[table_index].components.size()) {
        detail::fail(ErrorCode::invalid_argument,
                     "a row batch with {} columns does not match table {} of {}",
                     batch.columns.size(), table_index, catalog.tables.size());
    }
}

/// Runs on `world` the migrations that apply to a save of `game_version`.
void run_migrations(World& world, const CompiledSchema& schema, std::uint32_t game_version) {
    for (const GameMigration& migration : schema.declarations.migrations) {
        if (migration.from_version >= game_version) {
            migration.function(world);
        }
    }
}

/// Passes every row batch of `serialized` to `sink`.
template <class Sink>
    requires requires(Sink& sink, const RowBatch& batch) { sink.add_rows(0, batch); }
void add_all_rows(Sink& sink, const SerializedWorld& serialized) {
    for (std::size_t index = 0; index < serialized.row_batches.size(); ++index) {
        for (const RowBatch& batch : serialized.row_batches[index]) {
            sink.add_rows(index, batch);
        }
    }
}

/// Converts stored values to the current types. All its values share one set of shared objects.
class SaveDecoder {
public:
    /// Validates `catalog`. It and `schema` must outlive the decoder. `world` supplies existing
    /// opaque types. The keys of shared objects are recorded in `shared_keys`, unless that is null.
    SaveDecoder(const CompiledSchema& schema, const Catalog& catalog, SharedTrees shared_objects,
                const World& world, SharedKeyTable* shared_keys = nullptr)
        : catalog_{catalog}, walker_{catalog.shapes},
          context_{schema, std::move(shared_objects), shared_keys},
          types_{schema, *get_validated_catalog(&catalog, walker_), world},
          plans_(catalog.types.size()) {}

    [[nodiscard]] const ResolvedType& get_type(TypeId id) const noexcept { return types_[id]; }

    /// Returns the types that `table` loads as, or nothing if one is rejected or repeated.
    std::optional<std::vector<const detail::ComponentType*>>
    try_resolve_components(const StoredArchetype& table) {
        std::vector<const detail::ComponentType*> types = types_.resolve_components(table);
        if (std::ranges::any_of(table.components,
                                [&](TypeId id) { return types_[id].is_rejected; }) ||
            has_duplicate_types(types)) {
            return std::nullopt;
        }
        return types;
    }

    /// Plans the conversions for the rows of `table`, and returns the types that it loads as.
    /// Throws if it cannot have rows.
    std::vector<const detail::ComponentType*> prepare_table(const StoredArchetype& table) {
        if (!table.unregistered_components.empty()) {
            throw_damaged("an archetype with the unregistered component {} has rows",
                          quote_name(table.unregistered_components.front()));
        }
        for (const TypeId id : table.components) {
            plan_type(id);
        }
        auto types = try_resolve_components(table);
        if (!types) {
            std::string names;
            for (const std::string& name : get_component_names(catalog_, table)) {
                names += (names.empty() ? "" : ", ") + quote_name(name);
            }
            throw_duplicate_type("the entities with " + names);
        }
        return *std::move(types);
    }

    /// Appends `batch` of the prepared `table` to `archetype`. Returns the row count, or the index
    /// of the first id that `builder` rejects. Throws `RowError` for an invalid value.
    template <RowBuilder Builder>
    std::size_t load_rows(Builder& builder, detail::ArchetypeData& archetype,
                          const StoredArchetype& table, const RowBatch& batch) {
        columns_.clear();
        column_types_.clear();
        for (std::size_t index = 0; index < batch.columns.size(); ++index) {
            columns_.emplace_back(batch.columns[index], context_);
            column_types_.push_back(types_[table.components[index]].type);
        }
        const std::size_t loaded_count = RowLoader{archetype, column_types_}.load_rows(
            builder, batch.entities,
            [&](std::size_t column, std::byte* values, std::size_t first_row, std::size_t count) {
                decode_column(table.components[column], column, values,
                              batch.entities.subspan(first_row, count), first_row);
            });
        if (loaded_count == batch.entities.size()) {
            check_columns_consumed(table, loaded_count - 1);
        }
        return loaded_count;
    }

    /// Sets the enable bits of the rows that `bits` has recorded. Unless `is_edited`, it throws for
    /// the bit of an entity that lacks the component.
    template <std::invocable<std::size_t> GetArchetype>
    void load_enable_bits(detail::WorldBuilder& builder, EnableBitLoader& bits, bool is_edited,
                          GetArchetype get_archetype) const {
        bits.prepare_masks(builder, [&](TypeId id) { return types_[id].type; });
        if (const DisabledSet* invalid = bits.load_bits(get_archetype);
            invalid != nullptr && !is_edited) {
            throw_damaged("the save disables {} on an entity that lacks that component",
                          quote_name(catalog_.types[invalid->type].name));
        }
    }

    void load_resources(detail::WorldBuilder& builder, std::span<const StoredResource> resources) {
        std::vector<const detail::ComponentType*> loaded_types;
        for (const auto& [id, bytes] : resources) {
            plan_type(id);
            const ResolvedType& resolved = types_[id];
            if (resolved.type == nullptr ||
                (!resolved.opaque && resolved.binding->stored.transient)) {
                continue;
            }
            const std::string& name = catalog_.types[id].name;
            detail::ValueBuffer value{*resolved.type, 1};
            Decoder in{bytes, context_};
            try {
                decode_values(id, in, value.get_end(), 1);
            } catch (const RowError& error) {
                detail::fail(error.code(), "in the resource {}, {}", quote_name(name),
                             error.what());
            }
            value.commit(1);
            if (in.get_remaining_bytes() != 0) {
                throw_damaged("the resource {} has {} more bytes than its value", quote_name(name),
                              in.get_remaining_bytes());
            }
            loaded_types.push_back(resolved.type);
            builder.add_resource(value);
        }
        if (has_duplicate_types(std::move(loaded_types))) {
            throw_duplicate_type("the save's resources");
        }
    }

    /// Returns the type that `relation` loads as, or null if it is dropped or has no links.
    const detail::ComponentType* resolve_relation(const StoredRelation& relation) {
        if (relation.links.empty()) {
            return nullptr;
        }
        plan_type(relation.type);
        return types_[relation.type].type;
    }

    [[nodiscard]] LinkFilter make_link_filter(StoredRelation& relation) const {
        return {catalog_, walker_, relation};
    }

    /// Adds the links of `relation`, which resolves to a type, and their values to `builder`. It
    /// first removes the duplicates that the type's current declaration causes. Throws if a value
    /// is invalid, or if the links break a trait.
    void load_links(detail::WorldBuilder& builder, StoredRelation& relation) {
        const detail::ComponentType& type = *types_[relation.type].type;
        const bool is_symmetric = type.relation_traits.symmetric;
        if (is_symmetric || (type.size != 0 && relation.values.empty())) {
            make_link_filter(relation).remove_duplicates(is_symmetric);
        }
        detail::ValueBuffer values = decode_link_values(relation);
        try {
            builder.add_links(type, relation.links, &values);
        } catch (const Error& error) {
            if (error.code() != ErrorCode::invalid_argument) {
                throw;
            }
            throw_damaged("in the relation {}, {}", quote_name(catalog_.types[relation.type].name),
                          error.what());
        }
    }

    /// Returns what has been converted so far.
    [[nodiscard]] LoadReport build_report() const {
        LoadReport report = context_.report.build();
        report.game_version = catalog_.game_version;
        return report;
    }

private:
    /// How the values of one stored type are read.
    struct TypePlan {
        bool is_planned = false;
        bool discards_values = true;
        const ConversionStep* conversion = nullptr; ///< Null if the encoding is the current one.
    };

    // Only types with values are planned, so a type without values is never an error.
    void plan_type(TypeId id) {
        TypePlan& plan = plans_[id];
        if (std::exchange(plan.is_planned, true)) {
            return;
        }
        const StoredType& stored = catalog_.types[id];
        const ResolvedType& resolved = types_[id];
        ReportBuilder& report = context_.report;
        if (resolved.is_rejected) {
            detail::fail(
                ErrorCode::unknown_type,
                "the save holds the type {0}, which the schema lacks; write "
                "schema.add<T>({0}), .formerly({0}) on its new name, schema.dropped({0}) or "
                "schema.keep_unknown()",
                quote_name(stored.name));
        }
        if (resolved.opaque) {
            report.unknown.insert(stored.name);
            plan.discards_values = false;
        } else if (resolved.binding == nullptr) {
            report.dropped.insert(stored.name);
        } else {
            const StoredType& current = resolved.binding->stored;
            if (current.name != stored.name) {
                report.renamed.insert(current.name);
            }
            if (current.transient != stored.transient) {
                (current.transient ? report.dropped : report.defaulted).insert(current.name);
            } else if (!current.transient) {
                const ConversionStep& step =
                    planner_.plan_conversion(stored.shape, *resolved.binding);
                plan.conversion =
                    step.operation != ConversionStep::Operation::copy ? &step : nullptr;
                plan.discards_values = false;
            }
        }
    }

    void decode_values(TypeId id, Decoder& in, void* values, std::size_t count) {
        const TypePlan& plan = plans_[id];
        const ResolvedType& resolved = types_[id];
        if (plan.discards_values) {
            read_with_row_errors(in, count, [&](ByteReader& source, std::size_t value_count) {
                walker_.skip_values(catalog_.types[id].shape, source, value_count);
            });
            if (resolved.type != nullptr) {
                ColumnCodec{*resolved.binding, *resolved.type}.construct_values(nullptr, values,
                                                                                count);
            }
        } else if (plan.conversion != nullptr) {
            converted_.truncate();
            read_with_row_errors(in, count, [&](ByteReader& source, std::size_t value_count) {
                convert_values(*plan.conversion, walker_, source, converted_, value_count,
                               context_);
            });
            Decoder converted_in{converted_.view(), context_};
            ColumnCodec{*resolved.binding, *resolved.type}.decode_values(converted_in, values,
                                                                         count);
        } else {
            ColumnCodec{*resolved.binding, *resolved.type}.decode_values(in, values, count);
        }
    }

    void decode_column(TypeId id, std::size_t column_index, std::byte* values,
                       std::span<const Entity> entities, std::size_t first_row) {
        try {
            decode_values(id, columns_[column_index], values, entities.size());
        } catch (const RowError& error) {
            throw RowError{
                error.code(),
                detail::format_text("in {} of {}, {}", quote_name(catalog_.types[id].name),
                                    detail::format_entity(entities[error.row_index]), error.what()),
                first_row + error.row_index, column_index};
        }
    }

    detail::ValueBuffer decode_link_values(StoredRelation& relation) {
        const detail::ComponentType& type = *types_[relation.type].type;
        const std::size_t count =
            type.size != 0 || !relation.values.empty() ? relation.links.size() : 0;
        detail::ValueBuffer values{type, count};
        Decoder in{relation.values, context_};
        if (count != 0) {
            try {
                decode_values(relation.type, in, values.get_end(), count);
            } catch (const RowError& error) {
                make_link_filter(relation).throw_invalid_link(
                    relation.links[error.row_index],
                    detail::format_text("has a value that cannot be loaded: {}", error.what()),
                    error.code());
            }
            values.commit(count);
        }
        if (in.get_remaining_bytes() != 0) {
            throw_damaged("the relation {} has {} more bytes than the values of its links",
                          quote_name(catalog_.types[relation.type].name), in.get_remaining_bytes());
        }
        return values;
    }

    void check_columns_consumed(const StoredArchetype& table, std::size_t last_row) const {
        for (std::size_t index = 0; index < columns_.size(); ++index) {
            if (const std::size_t excess = columns_[index].get_remaining_bytes(); excess != 0) {
                throw RowError{
                    ErrorCode::damaged,
                    detail::format_text("the column of {} has {} more bytes than its rows",
                                        quote_name(catalog_.types[table.components[index]].name),
                                        excess),
                    last_row, index};
            }
        }
    }

    const Catalog& catalog_;
    Walker walker_;
    LoadContext context_;
    ConversionPlanner planner_{walker_, context_};
    TypeResolver types_;
    std::vector<TypePlan> plans_;
    SaveContext upgrade_context_{context_.schema, &context_};
    Encoder converted_{upgrade_context_};
    std::vector<Decoder> columns_; // Of the current batch, as is `column_types_`.
    std::vector<const detail::ComponentType*> column_types_;
};

} // namespace cairn::stored
