// Reading a save: first its catalog, then its globals, then the rows of its archetypes.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.sqlite:database_reader;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :catalog_reader;
import :column_mapping;
import :content_hash;
import :decoded_batch;
import :disabled_reader;
import :disabled_table;
import :entity_references;
import :format_table;
import :patches;
import :placeholder_ids;
import :row_decoder;
import :system_tables;
import :table_read_plan;
import :table_scan;
import :table_spec;
import :unlisted_tables;

namespace cairn::sqlite {

/// Reads only `cairn_metadata`. A transaction must be open.
Metadata read_metadata(Connection& connection) {
    const DatabaseSchema schema{connection};
    check_is_readable(connection, schema);
    const stored::Walker walker;
    const TableSpec spec = make_system_table_spec(SystemTable::metadata);
    return decode_metadata(
        read_table_bytes({connection, walker}, make_read_plan(connection, schema, walker, spec)));
}

/// Receives the rows of each archetype in order. It may throw `stored::RowError`.
using RowBatchSink = std::function<void(std::size_t archetype_index, const stored::RowBatch&)>;

/// Reads a save within an open transaction.
class DatabaseReader {
public:
    /// Reads everything but the archetypes' rows. `cache`, unless null, receives all that is read.
    explicit DatabaseReader(Connection& connection, CachedDatabase* cache = nullptr)
        : connection_{connection}, schema_{connection}, cache_{cache} {
        check_is_readable(connection, schema_);
        is_format_1_ = read_format_version(connection) == 1;
        if (cache != nullptr) {
            cache->applied_patches.emplace();
        }
        // An unknown required section is reported first, since it may extend the catalog.
        records_ = decode_object_records(read_system_table(SystemTable::objects));
        mark_managed_objects(schema_, records_);
        catalog = read_catalog([this](SystemTable table) { return read_system_table(table); });
        metadata = decode_metadata(read_system_table(SystemTable::metadata));
        walker_ = stored::Walker{catalog.shapes};
        groups_ = decode_column_groups(read_system_table(SystemTable::columns), catalog, walker_,
                                       connection.get_resource_limit());
        patches_ = decode_patches(read_system_table(SystemTable::patches));
        plan_archetypes();
        globals.free_ids = read_entity_list(SystemTable::free_ids);
        std::ranges::reverse(globals.free_ids);
        placeholders_.emplace(connection, archetypes_, globals.free_ids, catalog.slots);
        if (const auto tables = list_lookalike_tables(connection, schema_); !tables.empty()) {
            UnlistedTableChecker{connection, catalog, groups_, archetypes_, globals.free_ids}
                .check_tables(tables, schema_, records_, is_format_1_);
        }
        prepare_reference_check();
        read_shared_objects();
        read_listed_tables();
        read_disabled_sets();
        hasher_.emplace(catalog, metadata, globals);
    }

    /// Passes the rows of all archetypes to `sink` unless it is empty, validates the entity
    /// references, and returns the summary of the complete save.
    ContentSummary read_entities(const RowBatchSink& sink = {}) {
        scan_tables(make_context(), archetypes_, [&](const DecodedBatch& batch) {
            // A writer's buffer comes from `new`, so it is aligned for ids.
            const auto* ids = reinterpret_cast<const Entity*>(batch.group_bytes[0].view().data());
            stored::RowBatch rows{std::span{ids, batch.row_orders.size()}};
            for (const ByteWriter& bytes : std::span{batch.group_bytes}.subspan(1)) {
                rows.columns.push_back(bytes.view());
            }
            const std::size_t archetype_index =
                archetype_indexes_[static_cast<std::size_t>(batch.table - archetypes_.data())];
            hasher_->add_batch(archetype_index, rows);
            try {
                if (sink) {
                    sink(archetype_index, rows);
                }
            } catch (const stored::RowError& error) {
                throw_row_error(batch, error);
            }
            if (generations_) {
                generations_->add_rows(rows.entities);
            }
            record_batch(batch);
        });
        placeholders_->check_all_defined();
        if (generations_) {
            check_references(references_, *generations_, foreign_ids_);
        }
        if (cache_ != nullptr) {
            cache_->patches = std::move(patches_);
            cache_->catalog = catalog;
            cache_->ddl_hash = schema_.hash_managed_definitions();
        }
        return hasher_->finish_summary();
    }

    stored::Catalog catalog; ///< Its row counts are only estimates.
    Metadata metadata;
    stored::WorldGlobals globals;
    std::vector<std::string> table_names; ///< For each archetype; empty if it has no table.
    /// The fields that take their defaults, because a user dropped their columns.
    std::vector<std::string> dropped_fields;

private:
    ReadContext make_context() { return {connection_, walker_, &*placeholders_}; }

    /// Plans the read of `spec`, and adds the table to the cache.
    TableReadPlan open_table(TableSpec spec) {
        TableReadPlan table = make_read_plan(connection_, schema_, walker_, std::move(spec));
        table.is_format_1 = is_format_1_;
        if (table.spec.holds_values && !is_format_1_) {
            prepare_value_columns(table, patches_, catalog.slots);
        }
        if (cache_ != nullptr) {
            cache_->tables[table.spec.name] = {
                .role = table.spec.role,
                .subject = table.spec.subject,
                .group_bytes = std::vector<Bytes>(table.spec.column_groups.size()),
                .has_rowid_order = table.has_rowid_order};
        }
        return table;
    }

    void record_batch(const DecodedBatch& batch) {
        references_.append_range(batch.references);
        if (cache_ != nullptr) {
            append_to_cache(batch, *cache_);
        }
    }

    /// The rows of a table that is no archetype's.
    struct TableValues {
        Bytes first_group = {};
        Bytes link_values = {}; ///< The second column group, which only a relation has.
        std::size_t row_count = 0;
    };

    TableValues read_table(const ReadContext& context, TableSpec spec) {
        TableValues values;
        const TableReadPlan& table = other_tables_.emplace_back(open_table(std::move(spec)));
        values.first_group = read_table_bytes(context, table, [&](const DecodedBatch& batch) {
            record_batch(batch);
            values.row_count += batch.row_orders.size();
            if (batch.group_bytes.size() > 1) {
                values.link_values.append_range(batch.group_bytes[1].view());
            }
        });
        return values;
    }

    /// Returns the stored values of `table`, in which a placeholder is an error. An absent section
    /// has none.
    Bytes read_system_table(SystemTable table) {
        TableSpec spec = make_system_table_spec(table);
        if (std::ranges::contains(section_tables, table)) {
            const ObjectRecord* const record = find_section(records_, table);
            if (record == nullptr) {
                return {};
            }
            spec.name = record->name;
        }
        const ReadContext context{connection_, walker_};
        // These two have no `row_order`, and the cache holds them in decoded form.
        return table == SystemTable::patches || table == SystemTable::disabled
                   ? read_table_bytes(context, make_read_plan(connection_, schema_, walker_, spec))
                   : read_table(context, std::move(spec)).first_group;
    }

    std::vector<Entity> read_entity_list(SystemTable table) {
        std::vector<Entity> entities;
        for_each_row(read_system_table(table),
                     [&](ByteReader& in) { entities.push_back(in.read_scalar<Entity>()); });
        return entities;
    }

    void prepare_reference_check() {
        foreign_ids_ = read_entity_list(SystemTable::foreign_ids);
        std::ranges::sort(foreign_ids_);
        if (!is_format_1_ &&
            std::ranges::any_of(catalog.types, [&](const stored::StoredType& type) {
                return walker_.has_entities(type.shape);
            })) {
            generations_.emplace(catalog.slots, globals.free_ids,
                                 connection_.get_max_row_count() + stored::limits::unused_slots);
        }
    }

    void read_shared_objects() {
        const TableSpec spec = make_system_table_spec(SystemTable::shared_objects);
        for_each_row(read_table(make_context(), spec).first_group, [&](ByteReader& in) {
            const auto key = in.read_scalar<std::uint64_t>();
            const ByteView tree = stored::skip_tree(in);
            if (!globals.shared_objects.try_emplace(key, tree.begin(), tree.end()).second) {
                throw_invalid_table(spec.name, "has the key {} twice", key);
            }
        });
    }

    void read_listed_tables() {
        for (const ObjectRecord& record : records_) {
            if (record.role == role::resource) {
                read_resource(record);
            } else if (record.role == role::relation) {
                read_relation(record);
            } else if (record.role == role::retired) {
                check_is_empty(record);
            } else if (record.role != role::view && record.role != role::archetype &&
                       record.role != role::user_table && !role::is_section(record.role)) {
                throw_invalid_table("cairn_objects", "has the unknown role {}",
                                    quote_for_message(record.role));
            }
        }
        std::ranges::sort(globals.resources, {}, &stored::StoredResource::type);
        std::ranges::sort(globals.relations, {}, &stored::StoredRelation::type);
    }

    void read_resource(const ObjectRecord& record) {
        const TypeId type = get_type_id(catalog, record.subject, "cairn_objects");
        TableSpec spec = make_resource_spec(catalog, groups_, type);
        spec.name = record.name;
        auto [value, link_values, row_count] = read_table(make_context(), std::move(spec));
        if (row_count > 1) {
            throw_invalid_table(record.name, "has {} rows, and a resource has one value",
                                row_count);
        }
        if (row_count == 1) {
            globals.resources.push_back({type, std::move(value)});
        }
    }

    void read_relation(const ObjectRecord& record) {
        stored::StoredRelation relation{get_type_id(catalog, record.subject, "cairn_objects")};
        TableSpec spec = make_relation_spec(catalog, groups_, relation.type);
        spec.name = record.name;
        TableValues values = read_table(make_context(), std::move(spec));
        record_dropped_fields(other_tables_.back());
        relation.values = std::move(values.link_values);
        for_each_row(values.first_group, [&](ByteReader& in) {
            relation.links.push_back({in.read_scalar<Entity>(), in.read_scalar<Entity>()});
        });
        if (!relation.links.empty()) {
            globals.relations.push_back(std::move(relation));
        }
    }

    void read_disabled_sets() {
        if (is_format_1_ || !expects_disabled_table(schema_)) {
            return;
        }
        DisabledRows rows = decode_disabled_rows(read_system_table(SystemTable::disabled));
        if (cache_ != nullptr) {
            cache_->disabled_rows = rows;
        }
        globals.disabled_sets =
            make_disabled_sets(std::move(rows), records_, catalog, *placeholders_);
    }

    void check_is_empty(const ObjectRecord& retired) {
        if (const SchemaObject* table = schema_.find_object(retired.name);
            table != nullptr && table->type == "table" && has_rows(connection_, retired.name)) {
            throw_invalid_table(retired.name, "remains from an earlier save, and its rows cannot "
                                              "be loaded; delete them");
        }
    }

    void plan_archetypes() {
        std::map<std::string, std::string> names_by_subject;
        for (const ObjectRecord& record : records_) {
            if (record.role == role::archetype &&
                !names_by_subject.emplace(record.subject, record.name).second) {
                throw_invalid_table("cairn_objects", "has two tables for {}",
                                    quote_for_message(record.subject));
            }
        }
        table_names.resize(catalog.tables.size());
        for (std::size_t index = 0; index < catalog.tables.size(); ++index) {
            if (!catalog.tables[index].unregistered_components.empty()) {
                continue;
            }
            TableSpec spec = make_archetype_spec(catalog, groups_, catalog.tables[index]);
            if (const auto name = names_by_subject.extract(spec.subject)) {
                table_names[index] = spec.name = name.mapped();
                archetypes_.push_back(open_table(std::move(spec)));
                archetype_indexes_.push_back(index);
                catalog.tables[index].rows = archetypes_.back().max_row_count;
                record_dropped_fields(archetypes_.back());
            }
        }
        if (!names_by_subject.empty()) {
            throw_invalid_table("cairn_archetypes", "lacks the archetype of table {}",
                                quote_for_message(names_by_subject.begin()->second));
        }
    }

    void record_dropped_fields(const TableReadPlan& table) {
        for (const ColumnReadPlan& plan : table.columns) {
            if (plan.select_index == 0) {
                const std::string& type =
                    catalog.types[table.spec.types[plan.group_index - 1]].name;
                const std::string& field = plan.column->field_path;
                dropped_fields.push_back(field.empty() ? type : type + '.' + field);
                connection_.get_resource_limit().consume(dropped_fields.back().size());
            }
        }
    }

    Connection& connection_;
    DatabaseSchema schema_;
    CachedDatabase* cache_;
    bool is_format_1_ = false;
    std::vector<ObjectRecord> records_;
    stored::Walker walker_;
    std::vector<ColumnGroup> groups_;
    PatchSet patches_;
    std::vector<TableReadPlan> archetypes_;
    std::vector<std::size_t> archetype_indexes_; // For each of `archetypes_`, in `catalog.tables`.
    std::deque<TableReadPlan> other_tables_;     // `references_` points at them.
    std::optional<PlaceholderResolver> placeholders_;
    std::optional<ContentHasher> hasher_;
    std::vector<EntityReference> references_;
    std::optional<GenerationTable> generations_; // Only if a value can refer to an entity.
    std::vector<Entity> foreign_ids_;
};

/// Returns `predicate()`, or false if that throws because the file is not a valid save.
template <std::predicate Predicate>
bool evaluate_if_valid(Predicate predicate) {
    try {
        return predicate();
    } catch (const Error& error) {
        if (error.code() == ErrorCode::io || error.code() == ErrorCode::busy) {
            throw;
        }
        return false;
    }
}

} // namespace cairn::sqlite
