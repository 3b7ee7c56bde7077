// Decoding the rows of a table into stored values, and validating every cell.
module;

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

module cairn.sqlite:row_decoder;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :decoded_batch;
import :entity_references;
import :patches;
import :placeholder_ids;
import :table_read_plan;
import :table_spec;

namespace cairn::sqlite {

/// The state that one thread reads rows with.
struct ReadContext {
    Connection& connection;
    const stored::Walker& walker;
    PlaceholderResolver* placeholders = nullptr; ///< If it is null, a new entity is an error.
};

class RowDecoder {
public:
    RowDecoder(const ReadContext& context, const TableReadPlan& table)
        : table_{table}, limit_{context.connection.get_resource_limit()},
          placeholders_{context.placeholders},
          json_context_{context.walker, parser_, cell_entities_,
                        [this](std::int64_t id) { return get_resolver().resolve_reference(id); },
                        [this](std::size_t byte_count) { limit_.consume(byte_count); }} {}

    /// Appends a row to `batch`. `values` correspond to `TableReadPlan::select_list`.
    inline void decode_row(sqlite3_value* const* values, DecodedBatch& batch) {
        if (table_.has_rowid_order) {
            row_order_ = sqlite3_value_int64(values[0]);
        } else if (!try_assign_row_order(values)) {
            return;
        }
        batch.row_orders.push_back(row_order_);
        row_offset_ = batch.group_bytes[0].size();
        is_new_row_ = false;
        for (const ColumnReadPlan& plan : table_.columns) {
            ByteWriter& out = batch.group_bytes[plan.group_index];
            if (!try_decode_fast(values[plan.select_index], plan, out)) {
                decode_checked(values, plan, batch);
            }
        }
    }

private:
    /// Decodes a number in the form that a save writes. Returns false for any other `value`.
    static inline bool try_decode_fast(sqlite3_value* value, const ColumnReadPlan& plan,
                                       ByteWriter& out) {
        const ShapeKind kind = plan.fast_path_kind;
        if (kind >= ShapeKind::string) {
            return false;
        }
        const int type = sqlite3_value_type(value);
        if (kind == ShapeKind::entity) {
            const std::int64_t id = type == SQLITE_INTEGER ? sqlite3_value_int64(value) : 0;
            return id > 0 && id <= plan.max_unchecked_id && (out.write_scalar(id), true);
        }
        return stored::visit_number_type(kind, [&]<class Number>(Number) {
            if (type != (std::integral<Number> ? SQLITE_INTEGER : SQLITE_FLOAT)) {
                return false;
            }
            if constexpr (std::integral<Number>) {
                const std::int64_t integer = sqlite3_value_int64(value);
                return stored::json::is_representable<Number>(integer) &&
                       (out.write_scalar(static_cast<Number>(integer)), true);
            } else {
                const double real = sqlite3_value_double(value);
                return std::fabs(real) < 1e38 && (real != 0 || !plan.may_hold_negative_zero) &&
                       (out.write_scalar(static_cast<Number>(real)), true);
            }
        });
    }

    void decode_checked(sqlite3_value* const* values, const ColumnReadPlan& plan,
                        DecodedBatch& batch) {
        const SqlColumn& column = *plan.column;
        const std::uint64_t resolved_count =
            placeholders_ == nullptr ? 0 : placeholders_->get_resolved_count();
        try {
            const bool is_missing = plan.select_index == 0;
            const ScalarValue value =
                is_missing ? ScalarValue{} : read_sql_value(values[plan.select_index], limit_);
            if (is_missing ||
                (value.type == ScalarValue::Type::null && column.uses_null_for_default())) {
                limit_.consume(column.default_value.size());
                batch.group_bytes[plan.group_index].write_bytes(column.default_value);
            } else {
                decode_value(value, plan, batch);
            }
        } catch (const Error& error) {
            detail::fail(error.code(), "{}: {}", format_cell_location(column, batch), error.what());
        }
        if (placeholders_ != nullptr && placeholders_->get_resolved_count() != resolved_count) {
            mark_row_dirty(batch);
            is_new_row_ = is_new_row_ || plan.is_key;
            if (placeholders_->has_unlocated_references()) {
                placeholders_->set_reference_location(format_cell_location(column, batch));
            }
        }
    }

    [[nodiscard]] std::string format_cell_location(const SqlColumn& column,
                                                   const DecodedBatch& batch) const {
        std::string location = format_row_location(table_.spec, row_order_);
        if (table_.spec.role == role::archetype && column.usage != SqlColumn::Usage::entity_id) {
            ByteReader id{batch.group_bytes[0].view().last(sizeof(Entity))};
            location +=
                detail::format_text(" ({})", detail::format_entity(id.read_scalar<Entity>()));
        }
        return detail::format_text("{}, column {}", location, quote_for_message(column.name));
    }

    static void mark_row_dirty(DecodedBatch& batch) {
        add_interval(batch.dirty_rows, {batch.row_orders.size() - 1, batch.row_orders.size()});
    }

    [[nodiscard]] PlaceholderResolver& get_resolver() const {
        if (placeholders_ == nullptr) {
            throw_damaged("a new entity is not allowed in this table");
        }
        return *placeholders_;
    }

    /// Returns the entity of the row whose `entity` column holds `value`.
    [[nodiscard]] Entity parse_row_entity(const ScalarValue& value) const {
        if (is_blank(value)) {
            return get_resolver().define_entity(std::nullopt);
        }
        const std::int64_t id = stored::json::to_exact_integer(value);
        return id < 0 ? get_resolver().define_entity(id)
                      : Entity::from_id(static_cast<std::uint64_t>(id));
    }

    [[nodiscard]] std::uint64_t get_row_key(const DecodedBatch& batch) const {
        ByteReader row{batch.group_bytes[0].view().subspan(row_offset_)};
        return read_patch_key(table_.spec.role, row);
    }

    [[nodiscard]] Patch get_patch(const ColumnReadPlan& plan, const DecodedBatch& batch) const {
        return plan.patches == nullptr || is_new_row_
                   ? Patch{}
                   : find_patch(*plan.patches, get_row_key(batch));
    }

    /// Returns `value`, or the special float that its patch or its column's default gives it.
    ScalarValue restore_float(const ScalarValue& value, const ColumnReadPlan& plan,
                              DecodedBatch& batch) const {
        if (const auto exact = apply_float_patch(value, *plan.column, get_patch(plan, batch))) {
            batch.applied_patches.push_back({&plan, get_row_key(batch)});
            return make_real_value(*exact);
        }
        const auto implied = apply_float_default(value, *plan.column, is_new_row_);
        return implied ? make_real_value(*implied) : value;
    }

    void decode_value(ScalarValue value, const ColumnReadPlan& plan, DecodedBatch& batch) {
        const SqlColumn& column = *plan.column;
        ByteWriter& out = batch.group_bytes[plan.group_index];
        if ((value.type == ScalarValue::Type::text && column.kind < ShapeKind::string) ||
            (value.type == ScalarValue::Type::real && std::isinf(value.real))) {
            mark_row_dirty(batch);
        }
        if (is_float(column.kind) && !table_.is_format_1) {
            value = restore_float(value, plan, batch);
        }
        const bool is_null = value.type == ScalarValue::Type::null;
        if (column.is_nullable) {
            const bool is_empty = column.kind == ShapeKind::string ? is_null : is_blank(value);
            out.write_scalar(!is_empty);
            if (is_empty) {
                return;
            }
        }
        cell_entities_.clear();
        if (column.usage == SqlColumn::Usage::entity_id) {
            out.write_scalar(parse_row_entity(value));
        } else if (column.kind == ShapeKind::entity) {
            out.write_scalar(cell_entities_.emplace_back(stored::json::parse_entity(
                value, [this](std::int64_t id) { return get_resolver().resolve_reference(id); })));
        } else if (is_null) {
            throw_damaged("it is NULL, and needs a value");
        } else if (column.is_json()) {
            decode_json(value, plan, batch);
        } else if (column.usage == SqlColumn::Usage::text_array) {
            const std::size_t length = json_context_.walker.get_shape(column.shape).length;
            limit_.consume(length);
            stored::json::write_text_array(value, length, out);
        } else if (!table_.spec.types.empty()) {
            stored::json::write_scalar_value(
                stored::json::resolve_enum_name(value,
                                                json_context_.walker.get_shape(column.shape)),
                column.kind, out);
        } else {
            stored::json::write_scalar_value(value, column.kind, out);
        }
        for (const Entity entity : cell_entities_) {
            if (needs_validation(entity, static_cast<std::uint64_t>(plan.max_unchecked_id))) {
                batch.references.push_back({entity, &table_, &column, row_order_});
            }
        }
    }

    void decode_json(const ScalarValue& value, const ColumnReadPlan& plan, DecodedBatch& batch) {
        const SqlColumn& column = *plan.column;
        if (value.type < ScalarValue::Type::text) {
            stored::json::throw_invalid_value(value, "is not JSON text");
        }
        stored::json::JsonInput json{value.get_text(), get_patch(plan, batch).data};
        const bool has_patch = !json.patch.empty();
        if (!has_patch && (is_new_row_ || json.text.contains("null"))) {
            json.patch = get_default_patch(column);
            json.uses_fallback_only = !is_new_row_;
        }
        limit_.consume(json.patch.size());
        const auto shape =
            column.kind == ShapeKind::tree ? std::nullopt : std::optional{column.shape};
        if (!stored::json::read_json(json_context_, shape, json,
                                     batch.group_bytes[plan.group_index])) {
            mark_row_dirty(batch);
        } else if (has_patch) {
            batch.applied_patches.push_back({&plan, get_row_key(batch)});
        }
    }

    /// Returns the patch for the declared default of a JSON column, which an inserted row may hold.
    const std::string& get_default_patch(const SqlColumn& column) {
        const auto [entry, is_new] = default_patches_.try_emplace(&column);
        if (is_new && !column.default_value.empty() && !column.uses_null_for_default()) {
            ByteReader in{column.default_value};
            JsonOutput json;
            read_column_value(json_context_.walker, column, in, json);
            entry->second = stored::json::encode_json_patch(json, parser_);
        }
        return entry->second;
    }

    /// Sets `row_order_` in a table that was rebuilt. Returns false for a spreadsheet's empty line.
    bool try_assign_row_order(sqlite3_value* const* values) {
        const auto is_blank_cell = [&](sqlite3_value* value) {
            return is_blank(read_sql_value(value, limit_));
        };
        const ScalarValue order = stored::json::coerce_to_number(read_sql_value(values[0], limit_));
        ++row_number_;
        row_order_ = order.type == ScalarValue::Type::integer ? order.integer : row_number_;
        return order.type != ScalarValue::Type::text ||
               !std::ranges::all_of(std::span{values, table_.select_count}, is_blank_cell);
    }

    const TableReadPlan& table_;
    ResourceLimit& limit_;
    PlaceholderResolver* placeholders_;
    JsonParser parser_;
    std::vector<Entity> cell_entities_; // The entities in the current cell.
    stored::json::JsonContext json_context_;
    std::int64_t row_order_ = 0;
    std::int64_t row_number_ = 0;
    std::size_t row_offset_ = 0; // Of the current row, in the bytes of the first column group.
    bool is_new_row_ = false;
    std::map<const SqlColumn*, std::string> default_patches_;
};

} // namespace cairn::sqlite
