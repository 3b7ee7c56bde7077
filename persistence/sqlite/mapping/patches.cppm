// Patches: the bits of a value that its cell cannot hold, such as the sign of a zero.
//
// A patch is keyed by column and entity, not by table, so it follows a row that a user moves. The
// patches of 64 consecutive keys share one row of `cairn_patches`, where -0 takes a single bit.
module;

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

module cairn.sqlite:patches;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :table_spec;

namespace cairn::sqlite {

/// The patch of one cell. It is empty if the cell has none.
struct Patch {
    /// The value is -0 or an optional NaN. Assigning 0 or NULL to such a cell would not change it,
    /// so a trigger clears this flag on every assignment.
    bool is_masked = false;
    std::string_view data = {};
};

/// The patches of `patch_block_size` consecutive keys in one column.
struct PatchBlock {
    std::uint64_t mask = 0;                        ///< `Patch::is_masked`, one bit for each key.
    std::map<std::uint8_t, std::string> data = {}; ///< `Patch::data`, by offset in the block.

    [[nodiscard]] bool empty() const { return mask == 0 && data.empty(); }
    bool operator==(const PatchBlock&) const = default;
};

inline constexpr std::uint64_t patch_block_size = 64;

/// The blocks of one column, by key divided by `patch_block_size`.
using ColumnPatches = std::map<std::uint64_t, PatchBlock>;

/// Patches by `get_patch_scope` and column name.
using PatchSet = std::map<std::pair<std::string, std::string>, ColumnPatches>;

/// Returns the table's name, or an empty string for every archetype.
std::string get_patch_scope(std::string_view table_role, const std::string& table_name) {
    return table_role == role::archetype ? "" : table_name;
}

/// Returns the key of a row whose key columns hold `first_value` and `second_value`: the entity's
/// index, the indexes of a link's source and target, the key of a shared object, or 0 for a
/// resource.
inline std::uint64_t get_patch_key(std::string_view table_role, std::uint64_t first_value,
                                   std::uint64_t second_value) {
    if (table_role == role::resource) {
        return 0;
    }
    const std::uint64_t first_index = Entity::from_id(first_value).index();
    if (table_role == role::relation) {
        return first_index << 32U | Entity::from_id(second_value).index();
    }
    return table_role == role::archetype ? first_index : first_value;
}

/// As `get_patch_key`, for the row at `in`, in the first column group. Consumes the key columns.
inline std::uint64_t read_patch_key(std::string_view table_role, ByteReader& in) {
    const auto first_value = table_role == role::resource ? 0 : in.read_scalar<std::uint64_t>();
    return get_patch_key(table_role, first_value,
                         table_role == role::relation ? in.read_scalar<std::uint64_t>() : 0);
}

/// Returns the patch of `key`, whose data points into `patches`.
Patch find_patch(const ColumnPatches& patches, std::uint64_t key) {
    const auto block = patches.find(key / patch_block_size);
    if (block == patches.end()) {
        return {};
    }
    const auto offset = static_cast<std::uint8_t>(key % patch_block_size);
    const auto data = block->second.data.find(offset);
    return {(block->second.mask >> offset & 1U) != 0,
            data == block->second.data.end() ? std::string_view{} : data->second};
}

/// Stores a copy of `patch` for `key`, which must have none.
void add_patch(ColumnPatches& patches, std::uint64_t key, const Patch& patch) {
    PatchBlock& block = patches.try_emplace(patches.end(), key / patch_block_size)->second;
    const auto offset = static_cast<std::uint8_t>(key % patch_block_size);
    block.mask |= std::uint64_t{patch.is_masked} << offset;
    if (!patch.data.empty()) {
        block.data[offset] = patch.data;
    }
}

/// Collects the keys of rows that are replaced or deleted, and removes their patches.
class PatchEraser {
public:
    void add_key(std::uint64_t key) {
        masks_[key / patch_block_size] |= std::uint64_t{1} << key % patch_block_size;
    }

    /// Removes the collected keys from every column of `scope`.
    void erase_from(PatchSet& patches, const std::string& scope) const {
        for (auto column = patches.lower_bound({scope, ""});
             column != patches.end() && column->first.first == scope; ++column) {
            for (auto& [block_index, block] : column->second) {
                if (const auto erased = masks_.find(block_index); erased != masks_.end()) {
                    block.mask &= ~erased->second;
                    std::erase_if(block.data, [&](const auto& entry) {
                        return (erased->second >> entry.first & 1U) != 0;
                    });
                }
            }
            std::erase_if(column->second, [](const auto& entry) { return entry.second.empty(); });
        }
    }

private:
    std::unordered_map<std::uint64_t, std::uint64_t> masks_;
};

/// Whether `value` is infinite, or is the largest double when rounded to 15 digits.
inline bool is_saturated(double value) {
    return std::fabs(value) >= 1.79769313486231e308;
}

inline bool is_negative_zero(double value) {
    return std::bit_cast<std::uint64_t>(value) == std::uint64_t{1} << 63U;
}

/// Returns the cell that a REAL column holds for `value`. SQLite turns -0 into 0 and NaN into NULL.
/// It stores an infinity, but the `.dump` of its 3.53 shell writes one as `Inf`, which no version
/// reads back, so the cell holds the largest double.
ScalarValue get_nearest_cell(double value) {
    if (std::isnan(value)) {
        return {};
    }
    if (std::isinf(value)) {
        return make_real_value(std::copysign(std::numeric_limits<double>::max(), value));
    }
    return make_real_value(is_negative_zero(value) ? 0.0 : value);
}

/// Returns the default of a floating-point column, or 0 if it has none.
double get_default_real(const SqlColumn& column) {
    ByteReader in{column.default_value};
    if (column.default_value.empty() || (column.is_nullable && !in.read_scalar<bool>())) {
        return 0;
    }
    return stored::json::read_scalar_value(column.kind, in).real;
}

/// Returns the patch that `value` needs in `column`, if any. Its data points at `value`.
std::optional<Patch> make_float_patch(const SqlColumn& column, const double& value) {
    if (is_negative_zero(value)) {
        return Patch{.is_masked = true};
    }
    const double default_value = get_default_real(column);
    const bool is_implied =
        std::isnan(value)
            ? !column.is_nullable &&
                  std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(default_value)
            : column.kind == ShapeKind::float32 || std::isinf(value) == std::isinf(default_value);
    if (is_implied) {
        return std::nullopt;
    }
    return Patch{std::isnan(value) && column.is_nullable,
                 as_text(std::as_bytes(std::span{&value, 1}))};
}

/// Returns the number in `cell`, or NaN if it holds none.
double get_real(const ScalarValue& cell) {
    const ScalarValue number = stored::json::coerce_to_number(cell);
    if (number.type == ScalarValue::Type::integer) {
        return static_cast<double>(number.integer);
    }
    return number.type == ScalarValue::Type::real ? number.real
                                                  : std::numeric_limits<double>::quiet_NaN();
}

/// Returns the exact value of `cell`, or nothing if `patch` is empty or the cell was edited.
std::optional<double> apply_float_patch(const ScalarValue& cell, const SqlColumn& column,
                                        const Patch& patch) {
    const double value = get_real(cell);
    if (patch.data.size() != sizeof(double)) {
        return patch.is_masked && value == 0 ? std::optional{-0.0} : std::nullopt;
    }
    const auto exact = ByteReader{as_byte_view(patch.data)}.read_scalar<double>();
    if (std::isnan(exact)) {
        return is_blank(cell) && (patch.is_masked || !column.is_nullable) ? std::optional{exact}
                                                                          : std::nullopt;
    }
    if (!is_saturated(value)) {
        return std::nullopt;
    }
    return std::isinf(exact) ? std::copysign(exact, value) : value;
}

/// Returns the special value that the column's default implies for an unpatched `cell`, if any.
/// 0, and NULL in an optional, are ordinary values, so they imply it only if `is_new_row`.
std::optional<double> apply_float_default(const ScalarValue& cell, const SqlColumn& column,
                                          bool is_new_row) {
    const double default_value = get_default_real(column);
    if (std::isinf(default_value) && is_saturated(get_real(cell))) {
        return std::copysign(default_value, get_real(cell));
    }
    const bool is_default =
        std::isnan(default_value)
            ? is_blank(cell) && (is_new_row || !column.is_nullable)
            : is_new_row && is_negative_zero(default_value) && get_real(cell) == 0;
    return is_default ? std::optional{default_value} : std::nullopt;
}

using ColumnSet = std::set<const SqlColumn*>;

/// Decodes `rows`, the stored values of all rows of `cairn_patches`.
PatchSet decode_patches(ByteView rows) {
    PatchSet patches;
    for (ByteReader reader{rows}; reader.get_remaining_bytes() > 0;) {
        const std::string scope{reader.read_string()};
        ColumnPatches& column = patches[{scope, std::string{reader.read_string()}}];
        PatchBlock& block = column[reader.read_scalar<std::uint64_t>()];
        block.mask = reader.read_scalar<std::uint64_t>();
        const std::string bytes = stored::json::parse_hex(reader.read_string());
        for (ByteReader data{as_byte_view(bytes)}; data.get_remaining_bytes() > 0;) {
            const auto offset = data.read_scalar<std::uint8_t>();
            if (offset >= patch_block_size) {
                detail::fail(ErrorCode::damaged,
                             "a row of cairn_patches has the offset {}, which must be below {}",
                             offset, patch_block_size);
            }
            block.data[offset] = data.read_string();
        }
    }
    return patches;
}

/// Generates the SQL of `cairn_patches` and of the triggers that discard an assigned cell's patch,
/// and writes the table's rows.
class PatchTable {
public:
    explicit PatchTable(std::string name)
        : name_{std::move(name)}, quoted_name_{quote_identifier(name_)} {}

    [[nodiscard]] const std::string& get_name() const { return name_; }

    [[nodiscard]] std::string make_ddl() const {
        return detail::format_text(
            "CREATE TABLE {} (\n  table_name TEXT,\n  column_name TEXT,\n  block "
            "INTEGER,\n  mask INTEGER,\n  data TEXT,\n  PRIMARY KEY (table_name, "
            "column_name, block)\n) WITHOUT ROWID",
            quoted_name_);
    }

    /// Returns the trigger statement that clears `Patch::is_masked` of `column` in the row `OLD`.
    /// `table` is the resource's or the relation's table, or any archetype's.
    [[nodiscard]] std::string make_unmask_statement(const TableSpec& table,
                                                    const SqlColumn& column) const {
        const bool is_relation = table.role == role::relation;
        const std::string_view index = is_relation                   ? "(OLD.target & 4294967295)"
                                       : table.key_column_count == 0 ? "0"
                                                                     : "(OLD.entity & 4294967295)";
        return detail::format_text(
            "UPDATE {0} SET mask = mask & ~(1 << ({1} % {2})) WHERE table_name = {3} AND "
            "column_name = {4} AND block = {1} / {2}{5};\n",
            quoted_name_, index, patch_block_size,
            quote_string(get_patch_scope(table.role, table.name)), quote_string(column.name),
            is_relation ? " + ((OLD.source & 4294967295) << 26)" : "");
    }

    /// Returns a trigger that unmasks each assigned cell of `column`, whose number in `table`
    /// counts from 1. It does not read the column, which can therefore be dropped.
    [[nodiscard]] std::string make_trigger(const TableSpec& table, const SqlColumn& column,
                                           std::size_t column_number) const {
        return detail::format_text(
            "CREATE TRIGGER {} AFTER UPDATE OF {} ON {}\nWHEN NOT EXISTS (SELECT 1 "
            "FROM {} WHERE {}) BEGIN\n{}END",
            quote_identifier(
                detail::format_text("{}{}_{}", trigger_prefix, table.name, column_number)),
            quote_identifier(column.name), quote_identifier(table.name), quoted_name_,
            guard_row_condition, make_unmask_statement(table, column));
    }

    /// Returns the statements that disable and enable those triggers. A view's trigger needs them,
    /// since it assigns every column, whichever ones the user assigned.
    [[nodiscard]] std::pair<std::string, std::string> make_guard_statements() const {
        return {
            detail::format_text("INSERT OR IGNORE INTO {} VALUES ('', '', -1, 0, '');\n",
                                quoted_name_),
            detail::format_text("DELETE FROM {} WHERE {};\n", quoted_name_, guard_row_condition)};
    }

    /// Changes the table's content from `before` to `after`, and writes only blocks that differ.
    void update_rows(Connection& connection, const PatchSet& before, const PatchSet& after) const {
        Statement deletion{connection,
                           detail::format_text("DELETE FROM main.{} WHERE table_name = ? AND "
                                               "column_name = ? AND block = ?",
                                               quoted_name_)};
        for (const auto& [column, blocks] : before) {
            const auto new_column = after.find(column);
            for (const auto& [index, block] : blocks) {
                if (new_column == after.end() || !new_column->second.contains(index)) {
                    bind_key(deletion, column, index);
                    deletion.step();
                }
            }
        }
        Statement insertion{
            connection,
            detail::format_text("INSERT OR REPLACE INTO main.{} (table_name, column_name, "
                                "block, mask, data) VALUES (?, ?, ?, ?, ?)",
                                quoted_name_)};
        const ColumnPatches no_blocks;
        for (const auto& [column, blocks] : after) {
            const ColumnPatches& old_blocks =
                before.contains(column) ? before.at(column) : no_blocks;
            for (const auto& [index, block] : blocks) {
                if (const auto old_block = old_blocks.find(index);
                    old_block == old_blocks.end() || old_block->second != block) {
                    bind_key(insertion, column, index);
                    insert_block(insertion, block);
                }
            }
        }
    }

private:
    static constexpr std::string_view guard_row_condition =
        "table_name = '' AND column_name = '' AND block = -1";

    static void bind_key(Statement& statement, const PatchSet::key_type& column,
                         std::uint64_t block_index) {
        statement.bind_value(1, make_text_value(column.first));
        statement.bind_value(2, make_text_value(column.second));
        statement.bind_value(3, make_integer_value(static_cast<std::int64_t>(block_index)));
    }

    static void insert_block(Statement& insertion, const PatchBlock& block) {
        ByteWriter data;
        for (const auto& [offset, bytes] : block.data) {
            data.write_scalar(offset);
            data.write_string(bytes);
        }
        std::string digits; // A blob would not survive an export to CSV.
        stored::json::write_hex(as_text(data.view()), digits);
        insertion.bind_value(4, make_integer_value(static_cast<std::int64_t>(block.mask)));
        insertion.bind_value(5, make_text_value(digits));
        insertion.step();
    }

    std::string name_;
    std::string quoted_name_;
};

} // namespace cairn::sqlite
