// The changes that a save makes to one table. All tables are planned before any is written.
// New rows are matched with the cached rows, so that a save writes only those that differ.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <future>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:table_plan;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :ddl_builder;
import :table_spec;

namespace cairn::sqlite {

/// The difference between the rows of a `CachedTable` (old) and those of a `TableData` (new).
struct RowChanges {
    bool rewrites_table = true;             ///< Every old row is deleted first.
    std::vector<RowInterval> written = {};  ///< The new rows that are inserted or replaced.
    std::vector<RowInterval> outdated = {}; ///< The old rows that are replaced or deleted.
    std::vector<RowInterval> deleted = {};  ///< The `outdated` rows that no written row replaces.
    RowOrders row_orders = {};              ///< For all new rows.

    [[nodiscard]] bool empty() const {
        return !rewrites_table && written.empty() && outdated.empty();
    }
};

namespace {

/// A larger `row_order` leaves too few values for appended rows.
constexpr std::int64_t max_row_order = std::int64_t{1} << 62U;

/// Returns the first column of each row of `table`, which has one column group. The result is
/// empty if a key exceeds `max_row_order`.
RowOrders list_row_keys(const stored::Walker& walker, const TableData& table) {
    RowOrders keys;
    keys.reserve(table.row_count);
    for (ByteReader reader{table.column_data[0][0].bytes}; keys.size() < table.row_count;) {
        const auto key = ByteReader{skip_group_value(walker, *table.column_groups[0], reader)}
                             .read_scalar<std::uint64_t>();
        if (std::cmp_greater(key, max_row_order)) {
            return {};
        }
        keys.push_back(static_cast<std::int64_t>(key));
    }
    return keys;
}

/// Numbers the rows of a sequence in linear time, so that most keep their `row_order`. Rows that
/// are inserted in the middle use the gaps that deleted rows left.
class SequenceAligner {
public:
    SequenceAligner(const TableData& table, const CachedTable& cached)
        : cached_{cached}, new_bytes_{table.column_data[0][0].bytes.data()},
          new_row_count_{table.row_count}, stride_{table.column_groups[0]->stride.value_or(0)},
          comparison_budget_{4 * (table.row_count + cached.row_count)},
          previous_order_{std::min<std::int64_t>(0, get_row_order(cached.row_orders, 0) - 1)} {}

    RowOrders assign_orders() {
        orders_.reserve(new_row_count_);
        while (orders_.size() < new_row_count_) {
            if (old_row_ == cached_.row_count) {
                orders_.push_back(++previous_order_);
            } else if (are_rows_equal(orders_.size(), old_row_) || !try_resynchronize()) {
                previous_order_ = get_row_order(cached_.row_orders, old_row_++);
                orders_.push_back(previous_order_);
            }
        }
        return std::move(orders_);
    }

private:
    [[nodiscard]] bool are_rows_equal(std::uint64_t new_row, std::uint64_t old_row) const {
        return new_row < new_row_count_ && old_row < cached_.row_count &&
               std::memcmp(new_bytes_ + new_row * stride_,
                           &cached_.group_bytes[0][old_row * stride_], stride_) == 0;
    }

    /// Skips the shortest run of deleted or inserted rows that makes the next rows equal.
    bool try_resynchronize() {
        const std::uint64_t new_row = orders_.size();
        const std::uint64_t gap =
            static_cast<std::uint64_t>(get_row_order(cached_.row_orders, old_row_)) -
            static_cast<std::uint64_t>(previous_order_) - 1;
        const std::uint64_t max_distance =
            std::min(comparison_budget_, std::max(cached_.row_count - old_row_,
                                                  std::min(gap, new_row_count_ - new_row)));
        for (std::uint64_t distance = 1; distance <= max_distance; ++distance) {
            if (are_rows_equal(new_row, old_row_ + distance)) {
                old_row_ += distance;
                return true;
            }
            if (distance <= gap && are_rows_equal(new_row + distance, old_row_)) {
                while (orders_.size() < new_row + distance) {
                    orders_.push_back(++previous_order_);
                }
                return true;
            }
        }
        comparison_budget_ -= max_distance;
        return false;
    }

    const CachedTable& cached_;
    const std::byte* new_bytes_;
    std::uint64_t new_row_count_;
    std::size_t stride_;
    std::uint64_t comparison_budget_; // Only failed searches consume it.
    std::int64_t previous_order_;
    std::uint64_t old_row_ = 0;
    RowOrders orders_;
};

/// Compares the rows with equal `row_order`. Those of `table` are numbered by `orders`.
RowChanges compare_by_order(const stored::Walker& walker, const TableData& table,
                            const CachedTable& cached, RowOrders orders) {
    RowChanges changes{.rewrites_table = false};
    std::vector<ByteReader> new_values; // For each column group, as is `old_values`.
    std::vector<ByteReader> old_values;
    for (std::size_t group = 0; group < table.column_groups.size(); ++group) {
        new_values.emplace_back(table.column_data[group][0].bytes);
        old_values.emplace_back(cached.group_bytes[group]);
    }
    std::span<const RowInterval> dirty = cached.dirty_rows;
    for (std::uint64_t row = 0, old_row = 0; row < table.row_count || old_row < cached.row_count;) {
        const bool has_new =
            old_row == cached.row_count ||
            (row < table.row_count &&
             get_row_order(orders, row) <= get_row_order(cached.row_orders, old_row));
        const bool has_old =
            !has_new || (old_row < cached.row_count &&
                         get_row_order(orders, row) == get_row_order(cached.row_orders, old_row));
        if (!dirty.empty() && dirty[0].end <= old_row) {
            dirty = dirty.subspan(1);
        }
        bool differs = !dirty.empty() && dirty[0].begin <= old_row;
        for (std::size_t group = 0; group < new_values.size(); ++group) {
            const auto read_value = [&](ByteReader& reader) {
                return as_text(skip_group_value(walker, *table.column_groups[group], reader));
            };
            const std::string_view new_value = has_new ? read_value(new_values[group]) : "";
            const std::string_view old_value = has_old ? read_value(old_values[group]) : "";
            differs = differs || new_value != old_value;
        }
        if (has_new && differs) {
            add_interval(changes.written, {row, row + 1});
        }
        if (has_old && differs) {
            add_interval(changes.outdated, {old_row, old_row + 1});
        }
        if (!has_new) {
            add_interval(changes.deleted, {old_row, old_row + 1});
        }
        row += has_new ? 1 : 0;
        old_row += has_old ? 1 : 0;
    }
    changes.row_orders = std::move(orders);
    return changes;
}

/// Returns the row indexes in both `table` and `cached` at which they differ, or `cached` is dirty.
std::vector<RowInterval> find_replaced_rows(const stored::Walker& walker, const TableData& table,
                                            const CachedTable& cached) {
    const std::uint64_t common_row_count = std::min(table.row_count, cached.row_count);
    const auto compare_alternate_groups = [&](std::size_t first_index) {
        std::vector<RowInterval> changed;
        for (std::size_t index = first_index; index < table.column_groups.size(); index += 2) {
            const ColumnGroup& group = *table.column_groups[index];
            changed = stored::unite_intervals(
                changed,
                stored::find_changed_rows(table.column_data[index], cached.group_bytes[index],
                                          common_row_count, group.stride, [&](ByteReader& reader) {
                                              return skip_group_value(walker, group, reader);
                                          }));
        }
        return changed;
    };
    // One core cannot saturate the memory bandwidth.
    const bool is_large = table.get_byte_count() > (std::uint64_t{4} << 20U);
    auto odd_changes =
        std::async(is_large ? std::launch::async | std::launch::deferred : std::launch::deferred,
                   compare_alternate_groups, 1);
    const std::vector<RowInterval> even_changes = compare_alternate_groups(0);
    std::vector<RowInterval> dirty;
    for (const RowInterval& interval : cached.dirty_rows) {
        if (interval.begin < common_row_count) {
            dirty.push_back({interval.begin, std::min(interval.end, common_row_count)});
        }
    }
    return stored::unite_intervals(even_changes, stored::unite_intervals(dirty, odd_changes.get()));
}

RowChanges compare_by_index(const stored::Walker& walker, const TableData& table,
                            const CachedTable& cached) {
    RowChanges changes{.rewrites_table = false,
                       .written = find_replaced_rows(walker, table, cached),
                       .row_orders = cached.row_orders};
    changes.outdated = changes.written;
    if (table.row_count > cached.row_count) {
        add_interval(changes.written, {cached.row_count, table.row_count});
    } else if (table.row_count < cached.row_count) {
        changes.deleted = {{table.row_count, cached.row_count}};
        add_interval(changes.outdated, changes.deleted[0]);
    }
    if (!changes.row_orders.empty()) {
        changes.row_orders.resize(table.row_count);
        for (std::uint64_t row = cached.row_count; row < table.row_count; ++row) {
            changes.row_orders[row] = changes.row_orders[row - 1] + 1;
        }
    }
    return changes;
}

RowChanges compare_rows(const stored::Walker& walker, const TableData& table,
                        const CachedTable& cached) {
    if (table.row_matching == RowMatching::index) {
        return compare_by_index(walker, table, cached);
    }
    if (cached.dirty_rows.empty() &&
        std::ranges::equal(table.column_data, cached.group_bytes,
                           [](const ColumnData& data, const Bytes& bytes) {
                               return as_text(data[0].bytes) == as_text(bytes);
                           })) {
        return {.rewrites_table = false, .row_orders = cached.row_orders};
    }
    return compare_by_order(walker, table, cached,
                            table.row_matching == RowMatching::key
                                ? list_row_keys(walker, table)
                                : SequenceAligner{table, cached}.assign_orders());
}

RowChanges find_row_changes(const stored::Walker& walker, const TableData& table,
                            const CachedTable* cached) {
    if (cached != nullptr && cached->has_rowid_order &&
        (cached->row_orders.empty() || (cached->row_orders.front() > -max_row_order &&
                                        cached->row_orders.back() <= max_row_order))) {
        RowChanges changes = compare_rows(walker, table, *cached);
        if (changes.written.size() != 1 || count_rows(changes.written) != table.row_count) {
            return changes;
        }
    }
    return {.written = {{0, table.row_count}},
            .row_orders = table.row_matching == RowMatching::key ? list_row_keys(walker, table)
                                                                 : RowOrders{}};
}

} // namespace

struct TablePlan {
    /// `cached_rows` is the content of the table in the file, or null if that is unknown.
    TablePlan(const DatabaseSchema& schema, const stored::Walker& walker,
              const TableData& table_data, const CachedTable* cached_rows)
        : table{table_data}, existing{schema.find_object(table.name)},
          ddl{make_table_ddl(walker, table)},
          reuses_table{existing != nullptr && is_extension_of(existing->sql, ddl)},
          cached{reuses_table ? cached_rows : nullptr},
          changes{find_row_changes(walker, table, cached)} {}

    /// Returns SQL conditions that together select `old_rows`, which are indexes into `cached`.
    [[nodiscard]] std::vector<std::string>
    make_conditions(std::span<const RowInterval> old_rows) const {
        constexpr std::uint64_t min_between_row_count = 32;
        constexpr std::size_t max_list_bytes = std::size_t{1} << 16U;
        std::vector<std::string> conditions;
        std::string order_list;
        for (const RowInterval& interval : old_rows) {
            if (interval.end - interval.begin >= min_between_row_count) {
                conditions.push_back(
                    detail::format_text("row_order BETWEEN {} AND {}",
                                        get_row_order(cached->row_orders, interval.begin),
                                        get_row_order(cached->row_orders, interval.end - 1)));
            } else {
                for (std::uint64_t row = interval.begin; row < interval.end; ++row) {
                    append_list_item(order_list,
                                     std::to_string(get_row_order(cached->row_orders, row)));
                }
            }
            if (order_list.size() > (&interval == &old_rows.back() ? 0 : max_list_bytes)) {
                conditions.push_back(
                    detail::format_text("row_order IN ({})", std::exchange(order_list, {})));
            }
        }
        return conditions;
    }

    const TableData& table;
    const SchemaObject* existing; ///< The table or view in the file with the same name, or null.
    std::string ddl;
    bool reuses_table; ///< `existing` was created by `ddl`, apart from user columns.
    const CachedTable* cached;
    RowChanges changes;
};

} // namespace cairn::sqlite
