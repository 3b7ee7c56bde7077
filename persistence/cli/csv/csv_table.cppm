// The columns and rows of the table or component view that a CSV file stands for.
module;

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

module cairn.cli:csv_table;

import cairn.json;
import cairn.sqlite;
import cairn.sqlite.driver;
import :csv_records;
import :edit_transaction;

namespace cairn::cli::csv {

/// The last column of an export. It names the table, because two tables can have equal columns.
inline constexpr std::string_view source_column_name = "cairn_source";

enum class ColumnType {
    integer,
    unsigned_integer, ///< A `uint64_t`, which SQLite holds as the signed integer of equal bits.
    entity,
    real,
    text,
    json,
    dynamic, ///< Of a user-defined column without text affinity.
};

struct TableColumn {
    std::string name = {};     ///< In the CSV header.
    std::string sql_name = {}; ///< In the SQL table. It differs for a component view.
    ColumnType type = ColumnType::dynamic;
    bool is_nullable = false;
    bool is_user_defined = false;
    std::vector<stored::Enumerator> enumerators = {}; ///< Of an enum.
    std::string type_name = {};                       ///< Of the component or resource.
    std::vector<std::size_t> field_indexes = {};      ///< The path from that type to the field.
    /// For an enable bit, the component's view, which has it as the column `sql_name`.
    std::string enable_view = {};
};

struct TableRow {
    std::size_t sql_table_index = 0;
    std::int64_t row_order = 0;
    SqlRow values = {}; ///< One for each of `TableContents::columns`.
};

enum class TableKind { archetype, resource, relation, view };

struct TableContents {
    std::string name = {};
    TableKind kind = TableKind::archetype;
    std::vector<std::string> type_names = {}; ///< Of the types whose values it holds.
    /// The SQL tables that hold the rows: `name` itself, or a view's archetype tables.
    std::vector<std::string> sql_tables = {};
    /// The first `key_column_count` of them identify a row. `row_order` is not among them.
    std::vector<TableColumn> columns = {};
    std::size_t key_column_count = 0;
    std::vector<TableRow> rows = {};
    std::set<SqlValue> entity_ids = {}; ///< For a relation, those of every archetype table.
};

/// The form in which names are compared, which ignores letter case and surrounding whitespace.
std::string normalize_name(std::string_view name) {
    return stored::json::to_lower_ascii(trim_whitespace(name));
}

namespace {

using sqlite::quote_identifier;
using stored::Shape;
using stored::ShapeKind;

/// The shape of the field at `path`, such as "scale.x", inside the shape `id`. Appends the index
/// of each field or element on that path to `indexes`.
stored::ShapeId find_field_shape(std::span<const Shape> shapes, stored::ShapeId id,
                                 std::string_view path, std::vector<std::size_t>& indexes) {
    const Shape& shape = shapes[id];
    const bool is_array = shape.kind == ShapeKind::array;
    if (path.empty() || (!is_array && shape.kind != ShapeKind::record)) {
        return id;
    }
    constexpr std::size_t max_element_count = 16; // A longer array is one JSON column.
    const std::size_t count =
        is_array ? std::min<std::size_t>(shape.length, max_element_count) : shape.fields.size();
    for (std::size_t index = 0; index < count; ++index) {
        const stored::ShapeField& field = shape.fields[is_array ? 0 : index];
        const std::string name = is_array ? std::to_string(index) : field.name;
        if (path == name || path.starts_with(name + '.')) {
            indexes.push_back(index);
            return find_field_shape(shapes, field.shape,
                                    path.substr(std::min(name.size() + 1, path.size())), indexes);
        }
    }
    return id;
}

ColumnType get_column_type(ShapeKind kind) {
    switch (kind) {
    case ShapeKind::uint64:
        return ColumnType::unsigned_integer;
    case ShapeKind::entity:
        return ColumnType::entity;
    case ShapeKind::float32:
    case ShapeKind::float64:
        return ColumnType::real;
    case ShapeKind::string:
        return ColumnType::text;
    default:
        return kind < ShapeKind::string ? ColumnType::integer : ColumnType::json;
    }
}

class TableContentsReader {
public:
    TableContentsReader(EditTransaction& transaction, const std::filesystem::path& path)
        : transaction_{transaction}, outline_{sqlite::outline(path)} {}

    TableContents read_table(const std::string& name) {
        add_cairn_columns(find_table(name));
        if (table_.kind != TableKind::view) {
            match_declared_columns();
        }
        for (std::size_t index = 0; index < table_.sql_tables.size(); ++index) {
            read_rows(index);
        }
        if (table_.kind == TableKind::relation) {
            read_entity_ids();
        }
        return std::move(table_);
    }

private:
    /// Sets the table's name and kind, and returns its subject in `cairn_objects`.
    std::string find_table(const std::string& name) {
        static const std::map<std::string, TableKind> kinds{{"archetype", TableKind::archetype},
                                                            {"resource", TableKind::resource},
                                                            {"relation", TableKind::relation},
                                                            {"view", TableKind::view}};
        std::vector<std::string> names;
        for (const SqlRow& object :
             transaction_.execute_sql("SELECT name, role, subject FROM main.cairn_objects")) {
            const auto kind = kinds.find(get_text(object[1]));
            if (kind == kinds.end()) {
                continue;
            }
            names.push_back(get_text(object[0]));
            if (boost::iequals(names.back(), name)) {
                table_ = {.name = names.back(), .kind = kind->second};
                return get_text(object[2]);
            }
        }
        constexpr std::size_t max_name_count = 40;
        if (names.size() > max_name_count) {
            names.resize(max_name_count);
            names.emplace_back("and others that cairn_objects lists");
        }
        throw_input_error(detail::format_text(
            "the save has no archetype, resource, relation or component table {}; it "
            "has: {}",
            stored::quote_name(name), boost::join(names, ", ")));
    }

    void add_key_column(const std::string& name) {
        table_.columns.push_back({name, name, ColumnType::entity, true});
        ++table_.key_column_count;
    }

    void add_cairn_columns(const std::string& subject) {
        if (table_.kind != TableKind::view) {
            table_.sql_tables = {table_.name};
        }
        if (table_.kind == TableKind::relation) {
            add_key_column("source");
            add_key_column("target");
            add_field_columns(subject);
            return;
        }
        if (table_.kind != TableKind::resource) {
            add_key_column("entity");
        }
        if (table_.kind != TableKind::archetype) {
            add_field_columns(subject);
        }
        for (const auto& [archetype, info] :
             std::views::zip(outline_.catalog.tables, outline_.tables)) {
            for (const stored::TypeId type : archetype.components) {
                const std::string& type_name = outline_.catalog.types[type].name;
                if (info.name == table_.name) {
                    add_field_columns(type_name);
                } else if (table_.kind == TableKind::view && type_name == subject &&
                           !info.name.empty()) {
                    table_.sql_tables.push_back(info.name);
                }
            }
        }
    }

    void add_field_columns(const std::string& type_name) {
        const stored::Catalog& catalog = outline_.catalog;
        const auto type = std::ranges::find(catalog.types, type_name, &stored::StoredType::name);
        if (type == catalog.types.end()) {
            detail::fail(ErrorCode::damaged, "cairn_types lacks {}", stored::quote_name(type_name));
        }
        table_.type_names.push_back(type_name);
        const bool has_prefixes =
            table_.kind == TableKind::archetype || table_.kind == TableKind::view;
        for (const SqlRow& row : transaction_.execute_sql(
                 "SELECT field, table_column, view_column FROM main.cairn_columns "
                 "WHERE CAST(type AS TEXT) = ? ORDER BY row_order",
                 std::array{SqlValue{type_name}})) {
            std::vector<std::size_t> field_indexes;
            const Shape& outer = catalog.shapes[find_field_shape(catalog.shapes, type->shape,
                                                                 get_text(row[0]), field_indexes)];
            const bool is_optional = outer.kind == ShapeKind::optional;
            const Shape& shape = is_optional ? catalog.shapes[outer.fields[0].shape] : outer;
            table_.columns.push_back(
                {.name = get_text(row[table_.kind == TableKind::archetype ? 1 : 2]),
                 .sql_name = get_text(row[has_prefixes ? 1 : 2]),
                 .type = shape.text ? ColumnType::text : get_column_type(shape.kind),
                 .is_nullable = is_optional || shape.kind == ShapeKind::entity,
                 .enumerators = shape.enumerators,
                 .type_name = type_name,
                 .field_indexes = std::move(field_indexes)});
        }
    }

    /// Removes the fields whose columns the user dropped, and adds the user's stored columns.
    void match_declared_columns() {
        auto declared_columns = sqlite::read_declared_columns(transaction_.connection, table_.name);
        std::erase_if(declared_columns, [](const auto& declared) { return declared.is_generated; });
        std::map<std::string, std::string> declared_names;
        for (const sqlite::DeclaredColumn& declared : declared_columns) {
            declared_names[normalize_name(declared.name)] = declared.name;
        }
        declared_names.erase("row_order");
        for (TableColumn& column : table_.columns) {
            const auto node = declared_names.extract(normalize_name(column.sql_name));
            column.sql_name = node ? node.mapped() : "";
        }
        std::erase_if(table_.columns,
                      [](const TableColumn& column) { return column.sql_name.empty(); });
        for (const sqlite::DeclaredColumn& declared : declared_columns) {
            const std::string& name = declared.name;
            const std::string type = normalize_name(declared.type);
            const bool is_text =
                type.contains("char") || type.contains("clob") || type.contains("text");
            if (declared_names.contains(normalize_name(name))) {
                table_.columns.push_back(
                    {name, name, is_text ? ColumnType::text : ColumnType::dynamic, true, true});
            }
        }
    }

    void read_rows(std::size_t sql_table_index) {
        const std::string& name = table_.sql_tables[sql_table_index];
        const std::string table = "main." + quote_identifier(name);
        if (!std::ranges::any_of(
                transaction_.execute_sql("PRAGMA main.table_info(" + quote_identifier(name) + ')'),
                [](const SqlRow& declared) {
                    return boost::iequals(get_text(declared[1]), "row_order") &&
                           boost::iequals(get_text(declared[2]), "INTEGER") &&
                           declared[5] == SqlValue{1};
                })) {
            throw_input_error(detail::format_text(
                "table {} lacks its row_order INTEGER PRIMARY KEY; restore it by loading and "
                "saving the game, or with cairn convert",
                stored::quote_name(name)));
        }
        std::string sql = "SELECT ";
        for (const TableColumn& column : table_.columns) {
            // Qualified, so that an unknown name is an error and not a string literal.
            sql += "t." + quote_identifier(column.sql_name) + ", ";
        }
        for (SqlRow& values :
             transaction_.execute_sql(sql + "row_order FROM " + table + " t ORDER BY row_order")) {
            const auto row_order = std::get<std::int64_t>(values.back());
            values.pop_back();
            // A view has no `row_order` by which to identify a new entity that has no id yet.
            if (table_.kind != TableKind::view || values[0] != SqlValue{}) {
                table_.rows.push_back({sql_table_index, row_order, std::move(values)});
            }
        }
    }

    void read_entity_ids() {
        for (const sqlite::TableInfo& info : outline_.tables) {
            if (info.name.empty()) {
                continue;
            }
            for (SqlRow& row : transaction_.execute_sql(
                     "SELECT CAST(entity AS INTEGER) FROM main." + quote_identifier(info.name))) {
                table_.entity_ids.insert(std::move(row[0]));
            }
        }
    }

    EditTransaction& transaction_;
    sqlite::Info outline_;
    TableContents table_;
};

} // namespace

/// Reads the table or component view `name` of the save at `path`, on which `transaction` is open.
TableContents read_table(EditTransaction& transaction, const std::filesystem::path& path,
                         const std::string& name) {
    return TableContentsReader{transaction, path}.read_table(name);
}

} // namespace cairn::cli::csv
