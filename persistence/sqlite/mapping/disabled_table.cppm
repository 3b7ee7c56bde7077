// The table `cairn_disabled`, which holds the enable bits, and the SQL by which views expose them.
//
// A row covers one component on 64 consecutive entity indexes. An archetype's table therefore has
// no column for the bits, and a bit follows a row that a user moves to another table.
module;

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

module cairn.sqlite:disabled_table;

import cairn.schema;
import cairn.sqlite.driver;

namespace cairn::sqlite {

inline constexpr std::string_view disabled_table_name = "cairn_disabled";

inline constexpr std::string_view disabled_table_ddl =
    "CREATE TABLE cairn_disabled (\n  component TEXT,\n  block INTEGER,\n  mask INTEGER,\n  "
    "PRIMARY KEY (component, block)\n) WITHOUT ROWID";

/// The non-zero masks of one component, by block. A negative block covers placeholder ids.
using DisabledMasks = std::map<std::int64_t, std::uint64_t>;

/// The rows of `cairn_disabled`, by the name of the component's view.
using DisabledRows = std::map<std::string, DisabledMasks>;

/// Returns the name of a view's column for the enable bit. `view_columns` has its other columns.
std::string allocate_enabled_column(NameSet& view_columns) {
    return view_columns.allocate_name(view_columns.contains("enabled") ? "cairn_enabled"
                                                                       : "enabled");
}

namespace {

/// The low 32 bits of an id are its index. A placeholder is negative, and is used as it is.
std::string make_block_sql(std::string_view entity) {
    return detail::format_text("min({0} + 0, {0} & 4294967295) >> 6", entity);
}

/// Calls `visit(component, block, mask)` for each row of `rows`, with the mask that `other` has for
/// it as a fourth argument.
void for_each_disabled_row(const DisabledRows& rows, const DisabledRows& other, auto visit) {
    const DisabledMasks no_masks;
    for (const auto& [component, masks] : rows) {
        const DisabledMasks& other_masks =
            other.contains(component) ? other.at(component) : no_masks;
        auto match = other_masks.begin();
        for (const auto& [block, mask] : masks) {
            while (match != other_masks.end() && match->first < block) {
                ++match;
            }
            visit(component, block, mask,
                  match != other_masks.end() && match->first == block ? match->second : 0);
        }
    }
}

} // namespace

/// Returns an SQL expression for the enable bit of `entity`, a column of the view `view_name`.
std::string make_enabled_sql(std::string_view view_name) {
    return detail::format_text("NOT EXISTS (SELECT 1 FROM cairn_disabled WHERE component = {} AND "
                               "block = {} AND mask >> (entity & 63) & 1)",
                               quote_string(view_name), make_block_sql("entity"));
}

/// Returns the trigger statements that store an assignment to the column `column_name` of the view
/// `view_name`. A mask has no representation for an invalid value, so they reject one.
std::string make_set_enabled_sql(std::string_view view_name, std::string_view column_name) {
    return detail::format_text(
        "SELECT CASE WHEN (NEW.{0} IN (0, 1, '0', '1')) IS NOT 1 THEN RAISE(ABORT, {1}) WHEN "
        "NEW.entity IS NULL AND NOT NEW.{0} THEN RAISE(ABORT, 'a new row needs a negative entity "
        "before it can be disabled') END;\n"
        "INSERT INTO cairn_disabled (component, block, mask) SELECT {2}, {3}, (NOT NEW.{0}) << "
        "(NEW.entity & 63) WHERE NEW.entity NOT NULL ON CONFLICT DO UPDATE SET mask = mask & "
        "~(1 << (NEW.entity & 63)) | excluded.mask;\n",
        column_name,
        quote_string(detail::format_text("{}.{} must be 0 or 1", view_name, column_name)),
        quote_string(view_name), make_block_sql("NEW.entity"));
}

/// Changes the table's content from `before` to `after`, and returns how many rows differ.
std::uint64_t update_disabled_rows(Connection& connection, const DisabledRows& before,
                                   const DisabledRows& after) {
    std::uint64_t changed_count = 0;
    const auto execute_for_row = [&](Statement& statement, const std::string& component,
                                     std::int64_t block) {
        statement.bind_value(1, make_text_value(component));
        statement.bind_value(2, make_integer_value(block));
        statement.step();
        ++changed_count;
    };
    Statement deletion{connection,
                       "DELETE FROM main.cairn_disabled WHERE component = ? AND block = ?"};
    for_each_disabled_row(before, after,
                          [&](const std::string& component, std::int64_t block, std::uint64_t,
                              std::uint64_t new_mask) {
                              if (new_mask == 0) {
                                  execute_for_row(deletion, component, block);
                              }
                          });
    Statement insertion{connection, "INSERT OR REPLACE INTO main.cairn_disabled (component, block, "
                                    "mask) VALUES (?, ?, ?)"};
    for_each_disabled_row(after, before,
                          [&](const std::string& component, std::int64_t block, std::uint64_t mask,
                              std::uint64_t old_mask) {
                              if (mask != old_mask) {
                                  insertion.bind_value(
                                      3, make_integer_value(static_cast<std::int64_t>(mask)));
                                  execute_for_row(insertion, component, block);
                              }
                          });
    return changed_count;
}

} // namespace cairn::sqlite
