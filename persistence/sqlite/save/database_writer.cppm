// Writes a complete world: plans the tables and views that it needs, and drops or retires the rest.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:database_writer;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :content_hash;
import :ddl_builder;
import :disabled_table;
import :entity_references;
import :format_table;
import :patches;
import :save_cache;
import :system_tables;
import :table_plan;
import :table_spec;
import :table_writer;
import :unlisted_tables;
import :user_columns;
import :user_values;

namespace cairn::sqlite {

/// Writes one world to a database, inside the caller's transaction.
class DatabaseWriter {
public:
    DatabaseWriter(Connection& connection, DatabaseSchema schema,
                   const stored::SerializedWorld& world)
        : connection_{connection}, schema_{std::move(schema)}, world_{world},
          catalog_{world.catalog}, walker_{catalog_.shapes},
          column_groups_{make_column_groups(world, walker_)} {
        mark_managed_objects(schema_, previous_save_.get_records());
        user_identifiers_ = schema_.collect_user_identifiers();
        for (const SchemaObject& object : schema_.get_objects()) {
            if (!object.is_managed && object.type != "trigger") {
                names_.insert(object.name);
            }
        }
        patch_table_ =
            PatchTable{names_.allocate_name(get_system_table_name(SystemTable::patches))};
        add_archetype_tables();
        add_global_tables();
        allocate_view_names();
        add_disabled_rows();
        add_system_tables(world, column_groups_, find_foreign_ids(world, walker_), names_, records_,
                          tables_);
        find_obsolete_objects();
        records_.append_range(list_lookalike_tables(connection_, schema_));
    }

    /// Returns the number of the world's rows that it wrote. `cached` is the file's content, or
    /// null if that is unknown. `summary` is the world's, and is read last.
    std::uint64_t write_world(const CachedDatabase* cached,
                              const std::shared_future<ContentSummary>& summary) {
        const auto read_change_counters = [&] {
            return std::pair{query_integer(connection_, "PRAGMA main.schema_version"),
                             sqlite3_total_changes64(connection_.get_handle())};
        };
        const auto initial_counters = read_change_counters();
        resolve_placeholder_rows(connection_, schema_, previous_save_, user_columns_, cached);
        std::vector<TableExtension> extensions = plan_tables(cached);

        for (const SchemaObject* object : dropped_objects_) {
            table_writer_.drop_object(*object);
        }
        for (const SchemaObject* object : retired_objects_) {
            table_writer_.retire_object(*object);
        }
        std::uint64_t written_row_count = 0;
        ColumnSet masked_columns;
        for (std::size_t index = 0; const TablePlan& plan : plans_) {
            masked_columns.merge(table_writer_.write_table(plan, std::move(extensions[index++])));
            written_row_count += plan.table.role.empty() ? 0 : count_rows(plan.changes.written);
        }
        // A cache without tables could not be updated, so it does not describe the file.
        written_row_count += table_writer_.write_disabled_rows(
            cached != nullptr && !cached->tables.empty() ? &cached->disabled_rows : nullptr,
            disabled_rows_);
        write_patch_table(cached, masked_columns);
        write_objects_table(cached);
        write_views(masked_columns);
        user_values_.drop_backup_table();
        if (read_change_counters() != initial_counters || !has_save_record(connection_)) {
            ddl_executor_.select_object(format_table_name);
            write_format_table(connection_, schema_);
        }
        // After `restore_schema`, this would make SQLite parse a large schema again.
        update_save_record(connection_, summary.get());
        ddl_executor_.restore_schema();
        has_changed_schema_ = read_change_counters().first != initial_counters.first;
        return written_row_count;
    }

    /// Returns `DatabaseSchema::hash_managed_definitions` of the file after `write_world`.
    [[nodiscard]] std::size_t hash_ddl() const {
        if (!has_changed_schema_) {
            return schema_.hash_managed_definitions();
        }
        DatabaseSchema new_schema{connection_};
        mark_managed_objects(new_schema, records_);
        return new_schema.hash_managed_definitions();
    }

    /// Applies this save to `cached`, which is empty or has the tables passed to `write_world`.
    void update_cache(CachedDatabase& cached) const {
        std::map<std::string, CachedTable> tables;
        for (const TablePlan& plan : plans_) {
            CachedTable& table = tables[plan.table.name] =
                std::move(cached.tables[plan.table.name]);
            update_cached_table(table, walker_, plan);
        }
        cached.patches = patches_;
        cached.disabled_rows = disabled_rows_;
        cached.applied_patches.reset();
        cached.tables = std::move(tables);
        cached.catalog = catalog_;
    }

private:
    /// Whether Cairn's table or view `name` exists, and a user-defined object depends on it.
    [[nodiscard]] bool has_user_dependents(std::string_view name) {
        const SchemaObject* const object = schema_.find_object(name);
        return object != nullptr &&
               (user_identifiers_.contains(name) || user_columns_.has_user_columns(*object));
    }

    TableData& add_table(TableSpec spec, std::string name) {
        spec.name = std::move(name);
        records_.push_back({spec.name, std::string{spec.role}, spec.subject});
        return tables_.emplace_back(TableData{std::move(spec)});
    }

    void add_archetype_tables() {
        for (std::size_t index = 0; index < catalog_.tables.size(); ++index) {
            const stored::StoredArchetype& archetype = catalog_.tables[index];
            if (!archetype.unregistered_components.empty()) {
                continue;
            }
            std::string component_names;
            for (const TypeId type : archetype.components) {
                append_list_item(component_names, catalog_.types[type].name, "_");
                view_names_.try_emplace(type);
            }
            // An empty archetype allocates its name too, so that filling it renames no other table.
            std::string name =
                names_.allocate_name("archetype_" + (!archetype.kind.empty()   ? archetype.kind
                                                     : component_names.empty() ? "bare"
                                                                               : component_names));
            if (archetype.rows == 0 && !has_user_dependents(name)) {
                continue;
            }
            TableData& table = add_table(make_archetype_spec(catalog_, column_groups_, archetype),
                                         std::move(name));
            table.row_count = archetype.rows;
            table.column_data.resize(table.column_groups.size());
            for (const stored::RowBatch& batch : world_.row_batches[index]) {
                const std::size_t row_count = batch.entities.size();
                table.column_data[0].push_back({row_count, std::as_bytes(batch.entities)});
                for (std::size_t column = 0; column < batch.columns.size(); ++column) {
                    table.column_data[column + 1].push_back({row_count, batch.columns[column]});
                }
            }
        }
    }

    void add_global_tables() {
        for (const auto& [type, value] : world_.globals.resources) {
            add_table(make_resource_spec(catalog_, column_groups_, type),
                      names_.allocate_name("resource_" + catalog_.types[type].name))
                .set_rows(1, value);
        }
        for (const auto& [type, links, values] : world_.globals.relations) {
            TableData& table =
                add_table(make_relation_spec(catalog_, column_groups_, type),
                          names_.allocate_name("relation_" + catalog_.types[type].name));
            table.set_rows(links.size(), std::as_bytes(std::span{links}));
            if (table.holds_values) {
                table.column_data.push_back({{links.size(), values}});
            }
        }
    }

    void add_disabled_rows() {
        for (const auto& [type, blocks] : world_.globals.disabled_sets) {
            DisabledMasks& masks = disabled_rows_[view_names_.at(type)];
            for (const stored::BitBlock& block : blocks) {
                masks.emplace_hint(masks.end(), static_cast<std::int64_t>(block.index), block.bits);
            }
        }
    }

    void allocate_view_names() {
        for (auto& [type, view_name] : view_names_) {
            const std::string& type_name = catalog_.types[type].name;
            const std::string lowercase_name = to_lower_ascii(type_name) + '_';
            const bool is_reserved =
                lowercase_name.starts_with("sqlite_") || lowercase_name.starts_with("cairn_");
            view_name = names_.allocate_name(is_reserved ? "component_" + type_name : type_name);
            records_.push_back({view_name, std::string{role::view}, type_name});
        }
    }

    /// Finds Cairn's tables and views that this save does not write.
    void find_obsolete_objects() {
        NameSet current_names = make_reserved_name_set();
        current_names.insert(patch_table_.get_name());
        for (const ObjectRecord& record : records_) {
            current_names.insert(record.name);
        }
        for (const SchemaObject& object : schema_.get_objects()) {
            if (!object.is_managed || object.type == "trigger" ||
                !current_names.insert(object.name)) {
                continue;
            }
            if (has_user_dependents(object.name)) {
                retired_objects_.push_back(&object);
                records_.push_back({object.name, std::string{role::retired}, ""});
            } else {
                dropped_objects_.push_back(&object);
            }
        }
    }

    /// Plans `table`. It is compared with its rows in `cached` if those have the same meaning.
    const TablePlan& add_plan(const TableData& table, const CachedDatabase* cached,
                              const std::vector<bool>& is_type_unchanged) {
        const CachedTable* cached_rows = nullptr;
        if (cached != nullptr) {
            const auto match = cached->tables.find(table.name);
            if (match != cached->tables.end() && match->second.role == table.role &&
                match->second.subject == table.subject &&
                std::ranges::all_of(table.types,
                                    [&](TypeId type) { return is_type_unchanged[type]; })) {
                cached_rows = &match->second;
            }
        }
        return plans_.emplace_back(schema_, walker_, table, cached_rows);
    }

    /// Plans every table, backs up user values, and returns the extension of each plan's table. An
    /// entity may move to any table, so this precedes all writes.
    std::vector<TableExtension> plan_tables(const CachedDatabase* cached) {
        const std::vector<bool> is_type_unchanged =
            cached == nullptr ? std::vector<bool>{}
                              : find_unchanged_types(catalog_, cached->catalog);
        std::vector<TableExtension> extensions;
        std::map<std::string_view, const RowChanges*> incremental_changes;
        for (const TableData& table : tables_) {
            const TablePlan& plan = add_plan(table, cached, is_type_unchanged);
            extensions.push_back(user_values_.back_up_table(plan));
            if (!plan.changes.rewrites_table) {
                incremental_changes.emplace(table.name, &plan.changes);
            }
        }
        for (const SchemaObject* table : retired_objects_) {
            if (previous_save_.get_role(table->name) == role::archetype &&
                user_columns_.has_user_columns(*table)) {
                user_values_.back_up_retired_archetype(*table);
            }
        }
        user_values_.index_entities();
        if (cached != nullptr) {
            patches_ = find_retained_patches(*cached, incremental_changes);
        }
        return extensions;
    }

    /// `cairn_patches` exists only while a patch, a trigger or a user-defined object needs it.
    void write_patch_table(const CachedDatabase* cached, const ColumnSet& masked_columns) {
        const std::string& name = patch_table_.get_name();
        if (!patches_.empty() || !masked_columns.empty() || has_user_dependents(name)) {
            const ObjectRecord* const previous =
                find_section(previous_save_.get_records(), SystemTable::patches);
            const bool is_cached =
                cached != nullptr && previous != nullptr && previous->name == name;
            table_writer_.write_patches(is_cached ? &cached->patches : nullptr);
            records_.push_back(make_section_record(SystemTable::patches, name));
        } else if (const SchemaObject* table = schema_.find_object(name)) {
            table_writer_.drop_object(*table);
        }
    }

    /// Writes `cairn_objects`, whose rows are known only after every other table is written.
    void write_objects_table(const CachedDatabase* cached) {
        objects_table_ = make_objects_table(records_);
        const TablePlan& plan = add_plan(objects_table_, cached, {});
        if (!plan.changes.empty()) {
            ddl_executor_.select_object(objects_table_.name);
            table_writer_.write_table(plan, user_values_.back_up_table(plan));
        }
    }

    void write_views(const ColumnSet& masked_columns) {
        std::vector<const TableSpec*> archetype_tables;
        for (const TableData& table : tables_) {
            if (table.role == role::archetype) {
                archetype_tables.push_back(&table);
            }
        }
        std::sort(
            archetype_tables.begin(), archetype_tables.end(),
            [](const TableSpec* left, const TableSpec* right) { return left->name < right->name; });
        std::vector<std::vector<const TableSpec*>> tables_by_type(catalog_.types.size());
        for (const TableSpec* table : archetype_tables) {
            for (const TypeId type : table->types) {
                tables_by_type[type].push_back(table);
            }
        }
        const ObjectRecord* const enumerators = find_section(records_, SystemTable::enumerators);
        const ViewContext context{walker_,
                                  enumerators == nullptr ? std::string_view{} : enumerators->name,
                                  patch_table_, masked_columns};
        for (const auto& [type, name] : view_names_) {
            table_writer_.write_view(
                make_component_view(context, name, column_groups_[type], tables_by_type[type]));
        }
        table_writer_.write_view(make_entities_view(archetype_tables));
    }

    Connection& connection_;
    DatabaseSchema schema_;
    const stored::SerializedWorld& world_;
    const stored::Catalog& catalog_;
    stored::Walker walker_;
    std::vector<ColumnGroup> column_groups_; // By type.
    SqlIdentifierSet user_identifiers_;
    NameSet names_ = make_reserved_name_set();
    PreviousSave previous_save_{connection_, schema_};
    UserColumns user_columns_{connection_, schema_, previous_save_};
    UserValues user_values_{connection_, user_columns_, walker_};
    PatchTable patch_table_{""};
    PatchSet patches_;
    DisabledRows disabled_rows_;
    DdlExecutor ddl_executor_{connection_, schema_};
    TableWriter table_writer_{connection_,  schema_,      ddl_executor_, walker_,
                              user_values_, patch_table_, patches_};
    std::map<TypeId, std::string> view_names_;
    std::vector<TableData> tables_;
    TableData objects_table_;
    std::deque<TablePlan> plans_;
    std::vector<ObjectRecord> records_;
    std::vector<const SchemaObject*> dropped_objects_;
    std::vector<const SchemaObject*> retired_objects_;
    bool has_changed_schema_ = false;
};

} // namespace cairn::sqlite
