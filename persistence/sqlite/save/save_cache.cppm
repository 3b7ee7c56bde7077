// The state that a `Database` keeps between saves, and the functions that keep it current.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:save_cache;

import cairn.schema;
import cairn.sqlite.driver;
import :cached_database;
import :column_mapping;
import :patches;
import :table_plan;
import :table_spec;

namespace cairn::sqlite {

/// Changes whenever another connection commits, or another save replaces the file. Revisions that
/// were read through different connections cannot be compared.
struct FileRevision {
    std::int64_t data_version = 0;
    std::int64_t schema_version = 0;
    std::int64_t token = 0;
    bool is_wal = false;

    bool operator==(const FileRevision&) const = default;
};

FileRevision read_file_revision(Connection& connection) {
    return {query_integer(connection, "PRAGMA main.data_version"),
            query_integer(connection, "PRAGMA main.schema_version"),
            query_integer(connection, "SELECT token FROM main.cairn_format"), uses_wal(connection)};
}

/// The file's state at the last save or load.
struct SaveCache {
    std::unique_ptr<Connection> connection = {}; ///< The one that read `revision`, or null.
    FileRevision revision = {};
    std::optional<CachedDatabase> content = {};
    /// The content of a save whose COMMIT reported an error, but may have taken effect.
    std::optional<CachedDatabase> unconfirmed_content = {};
    /// Whether another program, or a save in format 1, last wrote the tables in `content`. Their
    /// pages may then contain deleted data.
    bool has_external_writes = false;
    std::future<void> journal_close = {}; ///< Closes the deleted journal of the last save.

    /// Keeps `candidate` open, unless that would lock the file. In WAL mode it always would, and
    /// would also leave the last save in the log instead of the database file.
    void retain_connection(std::unique_ptr<Connection> candidate) noexcept {
        connection = !revision.is_wal && candidate->is_autocommit() && !candidate->is_read_only()
                         ? std::move(candidate)
                         : nullptr;
    }
};

namespace {

/// Adds the keys of `rows` to `eraser`. `table` is one of the world's, or `cairn_shared`.
void add_patch_keys(const CachedTable& table, std::span<const RowInterval> rows,
                    PatchEraser& eraser) {
    if (rows.empty()) {
        return;
    }
    if (table.role == role::resource) {
        return eraser.add_key(0);
    }
    ByteReader reader{table.group_bytes[0]};
    std::uint64_t row = 0;
    for (const RowInterval& interval : rows) {
        if (table.role == role::archetype) {
            reader.read_bytes((interval.begin - row) * sizeof(Entity));
            row = interval.begin;
        }
        for (; row < interval.end; ++row) {
            const std::uint64_t key = read_patch_key(table.role, reader);
            if (table.role.empty()) {
                stored::skip_tree(reader);
            }
            if (row >= interval.begin) {
                eraser.add_key(key);
            }
        }
    }
}

} // namespace

/// Applies `plan`, which has been written to the file, to `cached`. An empty `cached` is filled.
void update_cached_table(CachedTable& cached, const stored::Walker& walker, const TablePlan& plan) {
    const TableData& table = plan.table;
    const bool is_unknown = plan.changes.rewrites_table || cached.group_bytes.empty();
    const bool is_current = !is_unknown && plan.changes.empty();
    const bool copies_all_rows = is_unknown || table.row_matching != RowMatching::index;
    cached.group_bytes.resize(table.column_groups.size());
    for (std::size_t index = 0; index < table.column_groups.size() && !is_current; ++index) {
        const ColumnGroup& group = *table.column_groups[index];
        const std::size_t stride = group.stride.value_or(0);
        Bytes& bytes = cached.group_bytes[index];
        if (copies_all_rows || stride == 0) {
            bytes.clear();
            bytes.reserve(count_bytes(table.column_data[index]));
            for (const ColumnSegment& segment : table.column_data[index]) {
                bytes.append_range(segment.bytes);
            }
            continue;
        }
        bytes.resize(table.row_count * stride);
        ColumnCursor cursor{walker, group, table.column_data[index]};
        for (const RowInterval& interval : plan.changes.written) {
            for (std::uint64_t row = interval.begin; row < interval.end; ++row) {
                std::memcpy(&bytes[row * stride], cursor.seek_row(row).read_bytes(stride).data(),
                            stride);
            }
        }
    }
    cached.role = table.role;
    cached.subject = table.subject;
    cached.row_count = table.row_count;
    cached.has_rowid_order = true;
    cached.row_orders = plan.changes.row_orders;
    cached.dirty_rows.clear();
}

/// Returns the patches in `cached` that stay valid. `incremental_changes` maps the name of each
/// table that is neither rewritten nor dropped to its changes.
PatchSet
find_retained_patches(const CachedDatabase& cached,
                      const std::map<std::string_view, const RowChanges*>& incremental_changes) {
    PatchSet patches = cached.applied_patches ? *cached.applied_patches : cached.patches;
    std::map<std::string, PatchEraser> erasers;
    for (const auto& [column, blocks] : patches) {
        erasers.try_emplace(column.first);
    }
    for (const auto& [name, table] : cached.tables) {
        if (const auto eraser = erasers.find(get_patch_scope(table.role, name));
            eraser != erasers.end()) {
            const auto changes = incremental_changes.find(name);
            const RowInterval all_rows{0, table.row_count};
            add_patch_keys(table,
                           changes == incremental_changes.end()
                               ? std::span{&all_rows, 1}
                               : std::span{changes->second->outdated},
                           eraser->second);
        }
    }
    for (const auto& [scope, eraser] : erasers) {
        eraser.erase_from(patches, scope);
    }
    std::erase_if(patches, [](const auto& column) { return column.second.empty(); });
    return patches;
}

/// For each type in `current`, whether `previous` has one with the same name, shape and defaults.
std::vector<bool> find_unchanged_types(const stored::Catalog& current,
                                       const stored::Catalog& previous) {
    std::vector<bool> is_unchanged;
    is_unchanged.reserve(current.types.size());
    for (const stored::StoredType& type : current.types) {
        const auto match =
            std::ranges::lower_bound(previous.types, type.name, {}, &stored::StoredType::name);
        is_unchanged.push_back(match != previous.types.end() && match->name == type.name &&
                               match->defaults == type.defaults &&
                               is_same_shape(current.shapes, type.shape, previous.shapes,
                                             match->shape, stored::DefaultsPolicy::compare));
    }
    return is_unchanged;
}

} // namespace cairn::sqlite
