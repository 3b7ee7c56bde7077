// A batch of decoded rows, and the errors and cache updates that refer to its rows.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.sqlite:decoded_batch;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :entity_references;
import :patches;
import :table_read_plan;
import :table_spec;

namespace cairn::sqlite {

/// An entity in a cell, which cannot be validated before all rows are read.
struct EntityReference {
    Entity entity;
    const TableReadPlan* table;
    const SqlColumn* column;
    std::int64_t row_order;
};

/// A patch that was applied to its unchanged cell.
struct AppliedPatch {
    const ColumnReadPlan* column_plan;
    std::uint64_t key;
};

/// Consecutive decoded rows of one table.
struct DecodedBatch {
    const TableReadPlan* table = nullptr;
    std::vector<ByteWriter> group_bytes = {};  ///< The stored values of each column group.
    std::vector<std::int64_t> row_orders = {}; ///< Each row's `row_order`, or else its number.
    std::vector<RowInterval> dirty_rows = {};  ///< As `CachedTable::dirty_rows`.
    std::vector<EntityReference> references = {};
    std::vector<AppliedPatch> applied_patches = {};
};

/// Returns the location of a row, for an error message.
std::string format_row_location(const TableSpec& table, std::int64_t row_order) {
    return detail::format_text("table {}, row {}", quote_for_message(table.name), row_order);
}

/// Throws `error`, which is about a row of `batch`, with that row's location and columns.
[[noreturn]] void throw_row_error(const DecodedBatch& batch, const stored::RowError& error) {
    const TableSpec& spec = batch.table->spec;
    const std::size_t group_index = error.component_index ? *error.component_index + 1 : 0;
    std::string columns;
    for (const SqlColumn& column : spec.column_groups[group_index]->columns) {
        append_list_item(columns, quote_for_message(column.name), " or ");
    }
    detail::fail(error.code(), "{}, column {}: {}{}",
                 format_row_location(spec, batch.row_orders[error.row_index]), columns,
                 error.what(),
                 error.component_index ? "" : "; for a new entity, make it NULL or negative");
}

/// Throws unless each of `references` was issued, or is among the sorted `foreign_ids`.
void check_references(std::span<const EntityReference> references,
                      const GenerationTable& generations, std::span<const Entity> foreign_ids) {
    for (const auto& [entity, table, column, row_order] : references) {
        if (!generations.was_issued(entity) && !std::ranges::binary_search(foreign_ids, entity)) {
            throw_damaged("{}, column {}: it refers to {}, and no entity ever had that id; "
                          "check whether it was mistyped or rounded",
                          format_row_location(table->spec, row_order),
                          quote_for_message(column->name), detail::format_entity(entity));
        }
    }
}

/// Appends the rows of `batch`, and the patches that were applied to them, to `cache`.
void append_to_cache(const DecodedBatch& batch, CachedDatabase& cache) {
    const TableSpec& spec = batch.table->spec;
    CachedTable& table = cache.tables.at(spec.name);
    const std::uint64_t first_row = table.row_count;
    table.row_count += batch.row_orders.size();
    if (!table.row_orders.empty() || std::cmp_not_equal(batch.row_orders.front(), first_row + 1) ||
        std::cmp_not_equal(batch.row_orders.back(), table.row_count)) {
        while (table.row_orders.size() < first_row) {
            table.row_orders.push_back(std::ssize(table.row_orders) + 1);
        }
        table.row_orders.append_range(batch.row_orders);
    }
    // Format 1 represents some values differently, so an upgrade writes every row.
    const RowInterval all_rows{0, batch.row_orders.size()};
    for (const RowInterval& rows :
         batch.table->is_format_1 ? std::span{&all_rows, 1} : std::span{batch.dirty_rows}) {
        add_interval(table.dirty_rows, {first_row + rows.begin, first_row + rows.end});
    }
    for (std::size_t group = 0; group < table.group_bytes.size(); ++group) {
        const ByteView bytes = batch.group_bytes[group].view();
        table.group_bytes[group].insert(table.group_bytes[group].end(), bytes.begin(), bytes.end());
    }
    std::map<const ColumnReadPlan*, ColumnPatches*> destinations;
    for (const auto& [plan, key] : batch.applied_patches) {
        ColumnPatches*& destination = destinations[plan];
        if (destination == nullptr) {
            destination = &(*cache.applied_patches)[{get_patch_scope(spec.role, spec.name),
                                                     plan->column->name}];
        }
        add_patch(*destination, key, find_patch(*plan->patches, key));
    }
}

} // namespace cairn::sqlite
