// The system tables, which hold the catalog and all other data that is in no entity's row.
module;

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:system_tables;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :ddl_builder;
import :format_table;
import :table_spec;

namespace cairn::sqlite {

enum class SystemTable {
    world,
    metadata,
    shapes,
    fields,
    types,
    archetypes,
    columns,
    objects,
    free_ids,
    disabled,
    shared_objects,
    // The rest are sections: system tables that exist only while they have rows. `cairn_objects`
    // lists each under its section name, since a user's table may have its default name.
    enumerators,
    units,
    unregistered,
    relation_traits,
    foreign_ids,
    patches
};

/// Every section that this version reads and writes.
inline constexpr std::array section_tables{SystemTable::enumerators,  SystemTable::units,
                                           SystemTable::unregistered, SystemTable::relation_traits,
                                           SystemTable::foreign_ids,  SystemTable::patches};

/// The prefixes of `cairn_shapes.kind` for an unordered container, and for a `char[N]`.
inline constexpr std::string_view hashed_prefix = "hashed ";
inline constexpr std::string_view text_prefix = "text ";

/// Returns the columns for the fields of `Record`, after a uint32 `index_column` if that is given.
template <stored::CatalogRecord Record>
ColumnGroup make_catalog_group(const char* index_column = nullptr) {
    ColumnGroup group;
    if (index_column != nullptr) {
        group.columns.push_back({index_column, ShapeKind::uint32});
    }
    stored::for_each_catalog_field<Record, stored::FieldLocation::column>(
        [&]<class Value>(const char* name, Value Record::*) {
            group.columns.push_back(
                {name,
                 std::same_as<Value, bool>            ? ShapeKind::boolean
                 : std::same_as<Value, std::uint32_t> ? ShapeKind::uint32
                 : std::same_as<Value, std::uint64_t> ? ShapeKind::uint64
                 : std::same_as<Value, std::int64_t>  ? ShapeKind::int64
                                                      : ShapeKind::string,
                 std::same_as<Value, Bytes> ? SqlColumn::Usage::blob : SqlColumn::Usage::value});
        });
    return group;
}

/// Returns a column for a relation's name, and one for each trait.
ColumnGroup make_relation_traits_group() {
    ColumnGroup group{{{"name"}}};
    for (const std::string_view name : stored::relation_trait_names) {
        group.columns.push_back({std::string{name}, ShapeKind::boolean});
    }
    return group;
}

/// Returns the definition of `table`. A section has its default name.
TableSpec make_system_table_spec(SystemTable table) {
    using enum ShapeKind;
    struct Definition {
        std::string name;
        ColumnGroup group;
    };
    static const auto& definitions = *new std::array<Definition, 17>{{
        {"cairn_world", make_catalog_group<stored::Catalog>()},
        {"cairn_metadata", {{{"key"}, {"value"}}}},
        {"cairn_shapes", make_catalog_group<stored::Shape>("id")},
        {"cairn_fields", make_catalog_group<stored::ShapeField>("owner")},
        {"cairn_types", make_catalog_group<stored::StoredType>()},
        {"cairn_archetypes", make_catalog_group<stored::StoredArchetype>()},
        {"cairn_columns", {{{"type"}, {"field"}, {"table_column"}, {"view_column"}}}},
        {"cairn_objects", {{{"name"}, {"role"}, {"subject"}}}},
        {"cairn_free", {{{"entity", entity}}, sizeof(Entity)}},
        {"cairn_disabled", {{{"component"}, {"block", int64}, {"mask", uint64}}}},
        {"cairn_shared", {{{"key", uint64}, {"value", tree}}}},
        {"cairn_enumerators", make_catalog_group<stored::Enumerator>("shape")},
        {"cairn_units", {{{"shape", uint32}, {"unit"}}}},
        {"cairn_unregistered", {{{"archetype", uint32}, {"name"}}}},
        {"cairn_relation_traits", make_relation_traits_group()},
        {"cairn_foreign_ids", {{{"id", int64}}}},
        {"cairn_patches",
         {{{"table_name"}, {"column_name"}, {"block", uint64}, {"mask", uint64}, {"data"}}}},
    }};
    const Definition& definition = definitions.at(static_cast<std::size_t>(table));
    const bool is_free_ids = table == SystemTable::free_ids;
    const bool is_shared = table == SystemTable::shared_objects;
    return {.name = definition.name,
            .column_groups = {&definition.group},
            .key_column_count = table == SystemTable::metadata || is_shared ? 1U : 0U,
            .may_be_large = is_free_ids || is_shared,
            .holds_values = is_shared,
            .row_matching = is_free_ids ? RowMatching::sequence
                            : is_shared ? RowMatching::key
                                        : RowMatching::index};
}

std::string get_system_table_name(SystemTable table) {
    return make_system_table_spec(table).name;
}

/// Returns the name of `section`, which is the `subject` of its row in `cairn_objects`.
std::string get_section_name(SystemTable section) {
    return get_system_table_name(section).substr(std::string_view{"cairn_"}.size());
}

/// Returns the names of the tables and views that every save has.
std::vector<std::string> list_reserved_names() {
    std::vector<std::string> names{std::string{format_table_name}, std::string{entities_view_name}};
    for (int table = 0; table <= static_cast<int>(SystemTable::shared_objects); ++table) {
        names.push_back(get_system_table_name(static_cast<SystemTable>(table)));
    }
    return names;
}

NameSet make_reserved_name_set() {
    NameSet names;
    for (const std::string& name : list_reserved_names()) {
        names.insert(name);
    }
    return names;
}

/// A row of `cairn_objects`: a table or view whose name depends on the world.
struct ObjectRecord {
    std::string name;
    std::string role;
    std::string subject;
};

/// Marks the system tables, and Cairn's tables and views among `records`, as managed in `schema`.
void mark_managed_objects(DatabaseSchema& schema, std::span<const ObjectRecord> records) {
    for (const std::string& name : list_reserved_names()) {
        schema.mark_managed(name);
    }
    for (const ObjectRecord& record : records) {
        if (record.role != role::user_table) {
            schema.mark_managed(record.name);
        }
    }
}

/// Returns the row of `cairn_objects` for `section`, whose table is called `table_name`.
ObjectRecord make_section_record(SystemTable section, std::string table_name) {
    const std::string_view section_role =
        section == SystemTable::foreign_ids || section == SystemTable::relation_traits
            ? role::optional_section
            : role::required_section;
    return {std::move(table_name), std::string{section_role}, get_section_name(section)};
}

/// Returns the row of `section` among `records`, or null if the save lacks that section.
const ObjectRecord* find_section(std::span<const ObjectRecord> records, SystemTable section) {
    const std::string name = get_section_name(section);
    const auto found = std::ranges::find_if(records, [&](const ObjectRecord& record) {
        return role::is_section(record.role) && record.subject == name;
    });
    return found == records.end() ? nullptr : &*found;
}

/// Throws `ErrorCode::newer_version` if `record` is a required section that this version lacks.
void check_section_is_known(const ObjectRecord& record) {
    if (record.role == role::required_section &&
        !std::ranges::contains(section_tables, record.subject, get_section_name)) {
        detail::fail(ErrorCode::newer_version,
                     "table {} holds the required section {}, which this version of Cairn does not "
                     "support; update the program",
                     quote_for_message(record.name), quote_for_message(record.subject));
    }
}

namespace {

/// Encodes the rows of one system table at a time.
class SystemRowBuilder {
public:
    template <class... Values>
    void add_row(const Values&... values) {
        (append_value(values), ...);
        ++row_count_;
    }

    /// Adds a row with the optional `index`, followed by the fields of `record`.
    template <stored::CatalogRecord Record, std::same_as<std::uint32_t>... Index>
    void add_record(const stored::Catalog& catalog, const Record& record, Index... index) {
        add_row(index...);
        stored::for_each_catalog_field<Record, stored::FieldLocation::column>(
            [&](const char*, auto member) { append_field(catalog, record, member); });
    }

    /// Adds the row of `type` in `cairn_relation_traits`.
    void add_relation_traits(const stored::StoredType& type) {
        add_row(type.name);
        for (std::size_t bit = 0; bit < stored::relation_trait_names.size(); ++bit) {
            append_value((type.relation_traits >> bit & 1) != 0);
        }
    }

    /// Returns `table` with the rows that were added, and clears the builder.
    TableData finish_table(SystemTable table) {
        TableData data{make_system_table_spec(table)};
        data.owned_bytes = std::make_shared<const Bytes>(out_.release_bytes());
        data.set_rows(std::exchange(row_count_, 0), *data.owned_bytes);
        return data;
    }

private:
    template <stored::Scalar Value>
    void append_value(Value value) {
        out_.write_scalar(value);
    }
    void append_value(std::string_view text) { out_.write_string(text); }
    void append_value(ByteView encoded_value) { out_.write_bytes(encoded_value); }
    void append_value(const Bytes& bytes) { out_.write_string(as_text(bytes)); }

    template <stored::CatalogRecord Record, class Value>
    void append_field(const stored::Catalog& catalog, const Record& record,
                      Value Record::* member) {
        if constexpr (std::same_as<Value, ShapeKind>) {
            append_value(detail::format_text("{}{}{}", record.hashed ? hashed_prefix : "",
                                             record.text ? text_prefix : "",
                                             stored::get_kind_name(record.kind)));
        } else if constexpr (std::same_as<Value, std::vector<TypeId>>) {
            append_value(format_archetype_subject(catalog, record));
        } else {
            append_value(record.*member);
        }
    }

    ByteWriter out_;
    std::size_t row_count_ = 0;
};

} // namespace

/// Returns `cairn_objects` with one row for each of `records`.
TableData make_objects_table(std::span<const ObjectRecord> records) {
    SystemRowBuilder rows;
    for (const ObjectRecord& record : records) {
        rows.add_row(record.name, record.role, record.subject);
    }
    return rows.finish_table(SystemTable::objects);
}

/// Adds the system tables of `world` to `tables`, except `cairn_objects`, `cairn_disabled` and
/// `cairn_patches`. Each section allocates its table's name from `names`, and is added to
/// `records`.
void add_system_tables(const stored::SerializedWorld& world, std::span<const ColumnGroup> groups,
                       std::span<const Entity> foreign_ids, NameSet& names,
                       std::vector<ObjectRecord>& records, std::vector<TableData>& tables) {
    const auto add_table = [&](SystemRowBuilder& builder, SystemTable table) {
        TableData data = builder.finish_table(table);
        if (std::ranges::contains(section_tables, table)) {
            if (data.row_count == 0) {
                return;
            }
            data.name = names.allocate_name(data.name);
            records.push_back(make_section_record(table, data.name));
        }
        tables.push_back(std::move(data));
    };
    const stored::Catalog& catalog = world.catalog;
    SystemRowBuilder rows;
    rows.add_record(catalog, catalog);
    add_table(rows, SystemTable::world);

    SystemRowBuilder fields;
    SystemRowBuilder enumerators;
    SystemRowBuilder units;
    for (ShapeId id = 0; id < catalog.shapes.size(); ++id) {
        rows.add_record(catalog, catalog.shapes[id], id);
        for (const stored::ShapeField& field : catalog.shapes[id].fields) {
            fields.add_record(catalog, field, id);
        }
        for (const stored::Enumerator& enumerator : catalog.shapes[id].enumerators) {
            enumerators.add_record(catalog, enumerator, id);
        }
        if (!catalog.shapes[id].unit.empty()) {
            units.add_row(id, catalog.shapes[id].unit);
        }
    }
    add_table(rows, SystemTable::shapes);
    add_table(fields, SystemTable::fields);

    SystemRowBuilder relation_traits;
    for (const stored::StoredType& type : catalog.types) {
        rows.add_record(catalog, type);
        if (type.relation_traits != 0) {
            relation_traits.add_relation_traits(type);
        }
    }
    add_table(rows, SystemTable::types);
    add_table(relation_traits, SystemTable::relation_traits);

    SystemRowBuilder unregistered;
    for (std::uint32_t index = 0; index < catalog.tables.size(); ++index) {
        rows.add_record(catalog, catalog.tables[index]);
        for (const std::string& name : catalog.tables[index].unregistered_components) {
            unregistered.add_row(index, name);
        }
    }
    add_table(rows, SystemTable::archetypes);
    add_table(enumerators, SystemTable::enumerators);
    add_table(units, SystemTable::units);
    add_table(unregistered, SystemTable::unregistered);

    for (const Entity entity : foreign_ids) {
        rows.add_row(entity);
    }
    add_table(rows, SystemTable::foreign_ids);

    for (const auto& [key, value] : world.metadata) {
        rows.add_row(key, value);
    }
    add_table(rows, SystemTable::metadata);

    for (std::size_t type = 0; type < groups.size(); ++type) {
        for (const SqlColumn& column : groups[type].columns) {
            rows.add_row(catalog.types[type].name, column.field_path, column.name,
                         column.view_name);
        }
    }
    add_table(rows, SystemTable::columns);

    // Reversed, so that creating and destroying entities changes only the end of the table.
    for (const Entity entity : world.globals.free_ids | std::views::reverse) {
        rows.add_row(entity);
    }
    add_table(rows, SystemTable::free_ids);

    for (const auto& [key, tree] : world.globals.shared_objects) {
        rows.add_row(key, ByteView{tree});
    }
    add_table(rows, SystemTable::shared_objects);
}

} // namespace cairn::sqlite
