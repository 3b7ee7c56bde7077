// The exact values of the cells that hold only an approximation: -0, the infinities and NaN.
module;

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

module cairn.cli:csv_special_reals;

import cairn.schema;
import :csv_table;
import :edit_transaction;
import :indexed_world;
import :save_file;

namespace cairn::cli::csv {
namespace {

/// The value in `bytes` if it is special: -0, an infinity or NaN. A NaN with a payload is a blob of
/// those bytes.
template <std::floating_point Real>
std::optional<SqlValue> decode_special_real(stored::ByteView bytes) {
    const Real value = stored::ByteReader{bytes}.read_scalar<Real>();
    if (std::isfinite(value) && (value != 0 || !std::signbit(value))) {
        return std::nullopt;
    }
    const Real plain_nan = std::copysign(std::numeric_limits<Real>::quiet_NaN(), value);
    if (std::isnan(value) && !std::ranges::equal(bytes, std::as_bytes(std::span{&plain_nan, 1}))) {
        return Blob{std::string{stored::as_text(bytes)}};
    }
    return static_cast<double>(value);
}

/// The field of `value` that `column` holds, if it is special.
std::optional<SqlValue> find_special_real(const stored::StoredValue& value,
                                          const TableColumn& column) {
    const stored::Walker& walker = *value.walker;
    const std::span<const stored::Shape> shapes = walker.get_shapes();
    stored::ByteReader reader{value.bytes};
    stored::ShapeId shape = value.shape;
    for (const std::size_t index : column.field_indexes) {
        const bool is_array = shapes[shape].kind == stored::ShapeKind::array;
        for (std::size_t skipped = 0; skipped < index; ++skipped) {
            walker.skip_values(shapes[shape].fields[is_array ? 0 : skipped].shape, reader);
        }
        shape = shapes[shape].fields[is_array ? 0 : index].shape;
    }
    if (column.is_nullable) {
        if (!reader.read_scalar<bool>()) {
            return std::nullopt;
        }
        shape = shapes[shape].fields[0].shape;
    }
    const stored::ByteView bytes = walker.skip_values(shape, reader);
    return bytes.size() == sizeof(float) ? decode_special_real<float>(bytes)
                                         : decode_special_real<double>(bytes);
}

/// The entity that `cell` names, or null if it has no id yet.
Entity parse_entity_cell(const SqlValue& cell) {
    const auto* const id = std::get_if<std::int64_t>(&cell);
    return id != nullptr && *id > 0 ? Entity::from_id(static_cast<std::uint64_t>(*id)) : Entity{};
}

/// The loaded components of the entity in `row`. Empty if it has no id yet, or was destroyed.
std::vector<TypedValue> get_components(const IndexedWorld& world, const TableRow& row) {
    std::vector<TypedValue> components;
    if (const Entity entity = parse_entity_cell(row.values[0]);
        entity && world.find_entity(entity.index()) == entity) {
        world.read_components(entity, components);
    }
    return components;
}

/// Replaces the cells of `row` that hold special fields of `value`, whose type is `type_name`.
void replace_special_reals(TableRow& row, std::span<const TableColumn> columns,
                           const std::string& type_name, const stored::StoredValue& value) {
    for (auto&& [cell, column] : std::views::zip(row.values, columns)) {
        if (column.type == ColumnType::real && column.type_name == type_name) {
            cell = find_special_real(value, column).value_or(cell);
        }
    }
}

void read_special_link_reals(TableContents& table, const IndexedWorld& world) {
    const std::string& type_name = table.type_names.front();
    const stored::StoredRelation* const relation = world.find_relation(type_name);
    if (relation == nullptr) {
        return;
    }
    const std::vector<LinkValue> links = world.list_links(*relation);
    for (TableRow& row : table.rows) {
        const std::pair ends{parse_entity_cell(row.values[0]), parse_entity_cell(row.values[1])};
        if (const auto link = std::ranges::lower_bound(links, ends, {}, &LinkValue::ends);
            link != links.end() && link->ends == ends) {
            replace_special_reals(row, table.columns, type_name, link->value);
        }
    }
}

} // namespace

/// Replaces each cell of `table` that loads as -0, an infinity or NaN by that value. The cell
/// itself holds only an approximation.
void read_special_reals(TableContents& table, const std::filesystem::path& path) {
    if (!std::ranges::contains(table.columns, ColumnType::real, &TableColumn::type)) {
        return;
    }
    std::optional<SaveFile> save;
    try {
        save.emplace(path);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::damaged) {
            throw;
        }
        return; // An export and an import can still repair the invalid cell.
    }
    const IndexedWorld world{*save};
    if (table.kind == TableKind::relation) {
        return read_special_link_reals(table, world);
    }
    for (TableRow& row : table.rows) {
        for (const TypedValue& typed : table.kind == TableKind::resource
                                           ? world.list_resources()
                                           : get_components(world, row)) {
            replace_special_reals(row, table.columns, world.get_type_name(typed.type), typed.value);
        }
    }
}

} // namespace cairn::cli::csv
