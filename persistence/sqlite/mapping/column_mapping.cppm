// The mapping of stored types to SQL columns, and the names of those columns.
module;

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:column_mapping;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

using stored::as_byte_view;
using stored::as_text;
using stored::ByteReader;
using stored::Bytes;
using stored::ByteView;
using stored::ByteWriter;
using stored::is_float;
using stored::ShapeId;
using stored::ShapeKind;
using stored::throw_damaged;
using stored::TypeId;
using stored::json::JsonOutput;
using stored::json::JsonParser;

/// An SQL column, which holds one field of a stored value.
struct SqlColumn {
    enum class Usage {
        value,
        entity_id,  ///< The row's own entity.
        blob,       ///< A string that is never stored as text.
        text_array, ///< A `char[N]`, whose `kind` is `string`.
    };

    std::string name = {};
    ShapeKind kind = ShapeKind::string; ///< Every kind after `string` is stored as JSON.
    Usage usage = Usage::value;
    ShapeId shape = 0;
    bool is_nullable = false;    ///< It holds an optional of `kind` and `shape`.
    ByteView default_value = {}; ///< Empty if the type has no default.
    std::string field_path = {}; ///< Such as "scale.x".
    std::string view_name = {};  ///< Its name in the type's view, resource or relation table.

    [[nodiscard]] inline bool is_json() const { return kind > ShapeKind::string; }

    /// Whether NULL means the default, which is too large to repeat in each table's definition.
    [[nodiscard]] bool uses_null_for_default() const {
        return !is_nullable && default_value.size() > 1024;
    }
};

/// The columns of one type. A value's encoding is the concatenation of its columns' encodings.
struct ColumnGroup {
    std::vector<SqlColumn> columns = {};
    std::optional<std::size_t> stride = {}; ///< The size of each value, if it is fixed.
};

/// Reads the stored bytes of `column` from `in`. The result may point into them or into `json`.
inline ScalarValue read_column_value(const stored::Walker& walker, const SqlColumn& column,
                                     ByteReader& in, JsonOutput& json) {
    if (column.is_nullable && !in.read_scalar<bool>()) {
        return {};
    }
    if (column.is_json()) {
        json.clear();
        column.kind == ShapeKind::tree ? stored::json::write_json_tree(in, json)
                                       : stored::json::write_json(walker, column.shape, in, json);
        return make_text_value(json.text);
    }
    if (column.usage == SqlColumn::Usage::blob) {
        return stored::json::make_blob_value(in.read_string());
    }
    if (column.usage == SqlColumn::Usage::text_array) {
        return stored::json::read_text_array(walker.get_shape(column.shape).length, in);
    }
    const ScalarValue value = stored::json::read_scalar_value(column.kind, in);
    const bool is_null_entity = column.kind == ShapeKind::entity && !column.is_nullable &&
                                value.type == ScalarValue::Type::integer && value.integer == 0;
    return is_null_entity ? ScalarValue{} : value;
}

/// Advances `in` past one stored value of `group`, and returns its bytes.
ByteView skip_group_value(const stored::Walker& walker, const ColumnGroup& group, ByteReader& in) {
    if (group.stride) {
        return in.read_bytes(*group.stride);
    }
    const std::byte* const start = in.get_position();
    for (const SqlColumn& column : group.columns) {
        if (column.is_nullable && !in.read_scalar<bool>()) {
            continue;
        }
        if (column.kind == ShapeKind::tree) {
            stored::skip_tree(in);
        } else if (column.is_json() || column.usage == SqlColumn::Usage::text_array) {
            walker.skip_values(column.shape, in);
        } else {
            in.read_bytes(column.kind == ShapeKind::string ? in.read_varint()
                                                           : stored::get_scalar_size(column.kind));
        }
    }
    return {start, in.get_position()};
}

/// Maps one type to columns that have no names yet.
class TypeFlattener {
public:
    enum class Mode { column_per_field, single_column };

    /// A type with more fields and elements, at all depths, is a single column in either mode.
    static constexpr std::size_t max_field_count = 1000;

    TypeFlattener(const stored::Walker& walker, const stored::StoredType& type)
        : walker_{walker}, type_{type} {}

    ColumnGroup make_group(Mode mode) {
        if (mode == Mode::single_column || !try_add_columns(type_.shape, "")) {
            columns_.clear();
            add_column(type_.shape, "");
        }
        if (!type_.defaults.empty()) {
            ByteReader in{type_.defaults};
            for (SqlColumn& column : columns_) {
                const std::byte* const start = in.get_position();
                if (!column.is_nullable || in.read_scalar<bool>()) {
                    walker_.skip_values(column.shape, in);
                }
                column.default_value = {start, in.get_position()};
            }
        }
        return {std::move(columns_), walker_.get_fixed_size(type_.shape)};
    }

private:
    static constexpr std::size_t max_array_length = 16;

    /// Returns false if `max_field_count` is exceeded.
    bool try_add_columns(ShapeId shape_id, const std::string& path) {
        const stored::Shape& shape = walker_.get_shape(shape_id);
        const auto try_add_child = [&](ShapeId child_shape, std::string_view name) {
            std::string child_path = path;
            append_list_item(child_path, name, ".");
            child_path.resize(std::min(child_path.size(), stored::limits::name_bytes));
            return try_add_columns(child_shape, child_path);
        };
        if (++field_count_ > max_field_count) {
            return false;
        }
        if (walker_.get_min_size(shape_id) == 0) {
            return true;
        }
        if (shape.kind == ShapeKind::record) {
            return std::ranges::all_of(shape.fields, [&](const stored::ShapeField& field) {
                return try_add_child(field.shape, field.name);
            });
        }
        if (shape.kind != ShapeKind::array || shape.text || shape.length > max_array_length) {
            add_column(shape_id, path);
            return true;
        }
        for (std::size_t index = 0; index < shape.length; ++index) {
            if (!try_add_child(shape.fields[0].shape, std::to_string(index))) {
                return false;
            }
        }
        return true;
    }

    void add_column(ShapeId shape_id, const std::string& path) {
        const stored::Shape& shape = walker_.get_shape(shape_id);
        const bool is_nullable = shape.kind == ShapeKind::optional;
        const ShapeId value_shape = is_nullable ? shape.fields[0].shape : shape_id;
        const stored::Shape& value = walker_.get_shape(value_shape);
        columns_.push_back(
            {.kind = value.text ? ShapeKind::string : value.kind,
             .usage = value.text ? SqlColumn::Usage::text_array : SqlColumn::Usage::value,
             .shape = value_shape,
             .is_nullable = is_nullable,
             .field_path = path});
    }

    const stored::Walker& walker_;
    const stored::StoredType& type_;
    std::vector<SqlColumn> columns_;
    std::size_t field_count_ = 0;
};

namespace {

/// Collapses the widest components of `archetype` to one JSON column each, until its table fits.
void enforce_column_limit(const stored::Catalog& catalog, const stored::Walker& walker,
                          const stored::StoredArchetype& archetype,
                          std::vector<ColumnGroup>& groups) {
    constexpr std::size_t max_column_count = 1998; // SQLite's 2000, less row_order and entity.
    const auto count_columns = [&](TypeId type) { return groups[type].columns.size(); };
    std::size_t column_count = 0;
    for (const TypeId type : archetype.components) {
        column_count += count_columns(type);
    }
    while (column_count > max_column_count) {
        const TypeId widest = std::ranges::max(archetype.components, {}, count_columns);
        if (count_columns(widest) == 1) {
            detail::fail(ErrorCode::limit,
                         "an archetype has {} components that are not tags, and the limit in a "
                         "database is {}",
                         column_count, max_column_count);
        }
        column_count -= count_columns(widest) - 1;
        groups[widest] = TypeFlattener{walker, catalog.types[widest]}.make_group(
            TypeFlattener::Mode::single_column);
    }
}

void assign_column_names(const std::string& type_name, bool is_relation, ColumnGroup& group,
                         NameSet& table_columns) {
    NameSet view_columns;
    std::vector<std::string_view> reserved{"entity", "row_order", "cairn_table", "cairn_row"};
    for (const std::string_view name : reserved) {
        table_columns.insert(name);
    }
    if (is_relation) {
        reserved.insert(reserved.end(), {"source", "target"});
    }
    for (const std::string_view name : reserved) {
        view_columns.insert(name);
    }
    for (SqlColumn& column : group.columns) {
        std::string field = column.field_path;
        std::ranges::replace(field, '.', '_');
        column.name =
            table_columns.allocate_name(field.empty() ? type_name : type_name + '_' + field);
        if (std::ranges::contains(reserved, to_lower_ascii(field))) {
            field = column.name;
        }
        column.view_name = view_columns.allocate_name(field.empty() ? "value" : field);
    }
}

} // namespace

/// Returns the columns of each type in `world`. A column has the same name in every table, so
/// that a user can move a row between tables by name.
std::vector<ColumnGroup> make_column_groups(const stored::SerializedWorld& world,
                                            const stored::Walker& walker) {
    const stored::Catalog& catalog = world.catalog;
    std::vector<ColumnGroup> groups;
    groups.reserve(catalog.types.size());
    for (const stored::StoredType& type : catalog.types) {
        groups.push_back(
            TypeFlattener{walker, type}.make_group(TypeFlattener::Mode::column_per_field));
    }
    for (const stored::StoredArchetype& archetype : catalog.tables) {
        enforce_column_limit(catalog, walker, archetype, groups);
    }
    NameSet table_columns;
    for (TypeId type = 0; type < groups.size(); ++type) {
        const bool is_relation = std::ranges::binary_search(world.globals.relations, type, {},
                                                            &stored::StoredRelation::type);
        assign_column_names(catalog.types[type].name, is_relation, groups[type], table_columns);
    }
    return groups;
}

} // namespace cairn::sqlite
