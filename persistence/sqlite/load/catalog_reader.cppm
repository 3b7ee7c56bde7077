// Decoding the system tables into the catalog, the metadata and the column mapping.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

module cairn.sqlite:catalog_reader;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :system_tables;
import :table_spec;

namespace cairn::sqlite {

/// Returns the stored values of all rows of a system table.
using SystemTableReader = std::function<Bytes(SystemTable)>;

/// Calls `read_row` with a reader at the start of each row in `rows`. It must consume that row.
template <std::invocable<ByteReader&> ReadRow>
void for_each_row(const Bytes& rows, ReadRow read_row) {
    for (ByteReader in{rows}; in.get_remaining_bytes() > 0;) {
        read_row(in);
    }
}

/// Returns the type called `name`. If there is none, throws an error about `table_name`.
TypeId get_type_id(const stored::Catalog& catalog, std::string_view name,
                   std::string_view table_name) {
    const auto type =
        std::ranges::lower_bound(catalog.types, name, std::less{}, &stored::StoredType::name);
    if (type == catalog.types.end() || type->name != name) {
        throw_invalid_table(table_name, "names the type {}, which cairn_types lacks",
                            quote_for_message(name));
    }
    return static_cast<TypeId>(type - catalog.types.begin());
}

namespace {

void parse_shape_kind(std::string_view text, stored::Shape& shape) {
    shape.hashed = text.starts_with(hashed_prefix);
    text.remove_prefix(shape.hashed ? hashed_prefix.size() : 0);
    shape.text = text.starts_with(text_prefix);
    text.remove_prefix(shape.text ? text_prefix.size() : 0);
    for (auto kind = std::uint8_t{0}; ShapeKind{kind} <= ShapeKind::tree; ++kind) {
        if (stored::get_kind_name(ShapeKind{kind}) == text) {
            shape.kind = ShapeKind{kind};
            return;
        }
    }
    throw_invalid_table("cairn_shapes", "has the unknown kind {}", quote_for_message(text));
}

/// Reads the first column of a row of `table`, and returns the element of `owners` that it indexes.
template <stored::CatalogRecord Owner>
Owner& read_owner(ByteReader& in, SystemTable table, std::vector<Owner>& owners) {
    const auto index = in.read_scalar<std::uint32_t>();
    if (index >= owners.size()) {
        const TableSpec spec = make_system_table_spec(table);
        throw_invalid_table(spec.name, "has a row whose {} is {}, which must be below {}",
                            spec.list_columns()[0]->name, index, owners.size());
    }
    return owners[index];
}

/// Decodes the rows that `SystemRowBuilder::add_record` encodes.
struct CatalogRecordReader {
    const stored::Catalog& catalog; ///< Its types must be read before an archetype.
    JsonParser& parser;

    template <stored::CatalogRecord Record>
    void read_record(ByteReader& in, Record& record) const {
        stored::for_each_catalog_field<Record, stored::FieldLocation::column>(
            [&](const char*, auto member) { this->read_field(in, record, member); });
    }

    template <stored::CatalogRecord Record, class Value>
    void read_field(ByteReader& in, Record& record, Value Record::* member) const {
        if constexpr (std::same_as<Value, ShapeKind>) {
            parse_shape_kind(in.read_string(), record);
        } else if constexpr (std::same_as<Value, std::vector<TypeId>>) {
            parse_component_list(in.read_string(), record.*member);
        } else if constexpr (std::same_as<Value, Bytes>) {
            (record.*member).assign_range(as_byte_view(in.read_string()));
        } else if constexpr (std::same_as<Value, std::string>) {
            record.*member = in.read_string();
        } else {
            record.*member = in.read_scalar<Value>();
        }
    }

    void parse_component_list(std::string_view json, std::vector<TypeId>& components) const {
        using stored::json::JsonToken;
        const JsonToken& list = parser.parse(json);
        if (list.kind != JsonToken::Kind::array) {
            throw_invalid_table("cairn_archetypes", "has components that are not a JSON array");
        }
        for (const JsonToken* token = list.get_first_child(); token != list.get_next_sibling();
             token = token->get_next_sibling()) {
            const std::string_view name =
                token->kind == JsonToken::Kind::string ? parser.get_text(*token) : "";
            components.push_back(get_type_id(catalog, name, "cairn_archetypes"));
        }
    }
};

} // namespace

/// Returns the validated catalog, without row counts.
stored::Catalog read_catalog(const SystemTableReader& read_table) {
    stored::Catalog catalog;
    JsonParser parser;
    const CatalogRecordReader reader{catalog, parser};
    std::size_t world_row_count = 0;
    for_each_row(read_table(SystemTable::world), [&](ByteReader& in) {
        reader.read_record(in, catalog);
        ++world_row_count;
    });
    if (world_row_count != 1) {
        throw_invalid_table("cairn_world", "has {} rows, and must have one", world_row_count);
    }
    for_each_row(read_table(SystemTable::shapes), [&](ByteReader& in) {
        if (in.read_scalar<ShapeId>() != catalog.shapes.size()) {
            throw_invalid_table("cairn_shapes", "lacks the shape {}", catalog.shapes.size());
        }
        reader.read_record(in, catalog.shapes.emplace_back());
    });
    for_each_row(read_table(SystemTable::fields), [&](ByteReader& in) {
        stored::Shape& shape = read_owner(in, SystemTable::fields, catalog.shapes);
        reader.read_record(in, shape.fields.emplace_back());
    });
    for_each_row(read_table(SystemTable::enumerators), [&](ByteReader& in) {
        stored::Shape& shape = read_owner(in, SystemTable::enumerators, catalog.shapes);
        reader.read_record(in, shape.enumerators.emplace_back());
    });
    for_each_row(read_table(SystemTable::units), [&](ByteReader& in) {
        stored::Shape& shape = read_owner(in, SystemTable::units, catalog.shapes);
        shape.unit = in.read_string();
    });
    for_each_row(read_table(SystemTable::types),
                 [&](ByteReader& in) { reader.read_record(in, catalog.types.emplace_back()); });
    for_each_row(read_table(SystemTable::relation_traits), [&](ByteReader& in) {
        const TypeId type = get_type_id(catalog, in.read_string(), "cairn_relation_traits");
        for (std::size_t bit = 0; bit < stored::relation_trait_names.size(); ++bit) {
            catalog.types[type].relation_traits |=
                static_cast<std::uint8_t>(in.read_scalar<bool>() ? 1U << bit : 0U);
        }
    });
    for_each_row(read_table(SystemTable::archetypes),
                 [&](ByteReader& in) { reader.read_record(in, catalog.tables.emplace_back()); });
    for_each_row(read_table(SystemTable::unregistered), [&](ByteReader& in) {
        auto& archetype = read_owner(in, SystemTable::unregistered, catalog.tables);
        archetype.unregistered_components.emplace_back(in.read_string());
    });
    stored::validate_catalog(catalog);
    return catalog;
}

/// Decodes the `rows` of `cairn_metadata`.
Metadata decode_metadata(const Bytes& rows) {
    Metadata metadata;
    for_each_row(rows, [&](ByteReader& in) {
        const std::string_view key = in.read_string();
        if (!metadata.emplace(key, in.read_string()).second) {
            throw_invalid_table("cairn_metadata", "has the key {} twice; delete one of its rows",
                                quote_for_message(key));
        }
    });
    return metadata;
}

/// Returns the columns of each type, with the names that the `rows` of `cairn_columns` give them.
std::vector<ColumnGroup> decode_column_groups(const Bytes& rows, const stored::Catalog& catalog,
                                              const stored::Walker& walker, ResourceLimit& limit) {
    using ColumnNames = std::tuple<std::string_view, std::string_view, std::string_view>;
    std::vector<std::vector<ColumnNames>> names_by_type(catalog.types.size());
    for_each_row(rows, [&](ByteReader& in) {
        const TypeId type = get_type_id(catalog, in.read_string(), "cairn_columns");
        names_by_type[type].push_back({in.read_string(), in.read_string(), in.read_string()});
    });
    std::vector<ColumnGroup> groups;
    for (const stored::StoredType& type : catalog.types) {
        const std::vector<ColumnNames>& names = names_by_type[groups.size()];
        limit.consume(TypeFlattener::max_field_count);
        ColumnGroup& group = groups.emplace_back(
            TypeFlattener{walker, type}.make_group(TypeFlattener::Mode::column_per_field));
        if (group.columns.size() > 1 && names.size() == 1) {
            group = TypeFlattener{walker, type}.make_group(TypeFlattener::Mode::single_column);
        }
        if (group.columns.size() != names.size()) {
            throw_invalid_table("cairn_columns", "lists {} columns for {}, which has {}",
                                names.size(), quote_for_message(type.name), group.columns.size());
        }
        for (std::size_t index = 0; SqlColumn& column : group.columns) {
            std::tie(column.field_path, column.name, column.view_name) = names[index++];
        }
    }
    return groups;
}

/// Decodes the `rows` of `cairn_objects`.
std::vector<ObjectRecord> decode_object_records(const Bytes& rows) {
    std::vector<ObjectRecord> records;
    NameSet names = make_reserved_name_set();
    for_each_row(rows, [&](ByteReader& in) {
        const auto read_text = [&] { return std::string{in.read_string()}; };
        records.push_back({read_text(), read_text(), read_text()});
        check_section_is_known(records.back());
        if (!names.insert(records.back().name)) {
            throw_invalid_table("cairn_objects", "lists {} twice",
                                quote_for_message(records.back().name));
        }
    });
    return records;
}

} // namespace cairn::sqlite
