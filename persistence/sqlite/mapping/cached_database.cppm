// An in-memory copy of a database's stored values. A load or a save fills it, and the next
// incremental save compares the world with it byte for byte.
module;

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

module cairn.sqlite:cached_database;

import cairn.schema;
import :disabled_table;
import :patches;

namespace cairn::sqlite {

/// The `row_order` of each row, ascending. If it is empty, the row with index N has N + 1.
using RowOrders = std::vector<std::int64_t>;

inline std::int64_t get_row_order(const RowOrders& row_orders, std::uint64_t row_index) {
    return row_orders.empty() ? static_cast<std::int64_t>(row_index + 1) : row_orders[row_index];
}

/// The rows of one table.
struct CachedTable {
    std::string_view role = {};
    std::string subject = {};
    std::uint64_t row_count = 0;
    std::vector<stored::Bytes> group_bytes = {}; ///< The stored values of each column group.
    bool has_rowid_order = true; ///< Whether `row_order` is the rowid, by which a row is replaced.
    RowOrders row_orders = {};
    /// The rows with a cell that a save encodes differently, such as a placeholder id.
    std::vector<stored::RowInterval> dirty_rows = {};

    bool operator==(const CachedTable& other) const {
        return row_count == other.row_count && group_bytes == other.group_bytes;
    }
};

struct CachedDatabase {
    stored::Catalog catalog = {};
    std::map<std::string, CachedTable> tables = {}; ///< By table name.
    std::size_t ddl_hash = 0;                       ///< `DatabaseSchema::hash_managed_definitions`.
    PatchSet patches = {};                          ///< The content of `cairn_patches`.
    /// After a load, the subset of `patches` that it applied. Edits made the others stale.
    std::optional<PatchSet> applied_patches = {};
    DisabledRows disabled_rows = {}; ///< The content of `cairn_disabled`.

    bool operator==(const CachedDatabase& other) const {
        return ddl_hash == other.ddl_hash && tables == other.tables &&
               disabled_rows == other.disabled_rows;
    }
};

} // namespace cairn::sqlite
