// The table `cairn_format`, which identifies a save and its format version, and records what the
// last save wrote.
module;

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

module cairn.sqlite:format_table;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :content_hash;

namespace cairn::sqlite {

/// The version that a save writes, and the newest that a load reads.
inline constexpr std::uint32_t current_format_version = 2;

/// Every version of the format has this table, and its column `version`.
inline constexpr std::string_view format_table_name = "cairn_format";

inline constexpr std::string_view format_table_definition =
    "CREATE TABLE cairn_format (version INTEGER, token INTEGER, content_hash INTEGER, "
    "row_count INTEGER, view_hash INTEGER, schema_version INTEGER, change_counter INTEGER)";

inline constexpr std::int64_t application_id = 0x4361726E; // "Carn"

/// Returns the file's format version. `check_format` must have passed.
std::int64_t read_format_version(Connection& connection) {
    return query_integer(connection, "SELECT version FROM main.cairn_format");
}

/// Throws unless the file is a save whose format version is supported.
void check_format(Connection& connection, const DatabaseSchema& schema) {
    if (connection.get_database_size() == 0) {
        stored::check_file_kind(stored::FileKind::empty, stored::FileKind::database);
    }
    const SchemaObject* const table = schema.find_object(format_table_name);
    if (table == nullptr) {
        detail::fail(ErrorCode::wrong_file,
                     schema.get_objects().empty()
                         ? "it is an empty SQLite database, not a Cairn save"
                         : "it is another program's SQLite database, not a Cairn save: it has no "
                           "table cairn_format");
    }
    if (!table->is_ordinary_table() ||
        std::ranges::any_of(read_declared_columns(connection, format_table_name),
                            &DeclaredColumn::is_generated)) {
        throw_damaged("cairn_format must be an ordinary table, with stored columns");
    }
    const std::int64_t version = read_format_version(connection);
    if (version < 1) {
        throw_damaged("table cairn_format has no version of 1 or more");
    }
    if (version > current_format_version) {
        detail::fail(ErrorCode::newer_version,
                     "it has database format {}, and this Cairn supports formats up to {}; update "
                     "the program",
                     version, current_format_version);
    }
}

/// As `check_format`, and also throws if the file is truncated.
void check_is_readable(Connection& connection, const DatabaseSchema& schema) {
    check_format(connection, schema);
    // SQLite would read the missing end of the last page as zeros.
    const auto page_size =
        static_cast<std::uint64_t>(query_integer(connection, "PRAGMA main.page_size"));
    if (const std::uint64_t size = get_file_size(connection.get_path()); size % page_size != 0) {
        throw_damaged("the database is damaged: its size of {} bytes is not a multiple of its page "
                      "size, {}",
                      size, page_size);
    }
}

/// Records the format version, and a random token that identifies this save.
void write_format_table(Connection& connection, const DatabaseSchema& schema) {
    const std::string definition{format_table_definition};
    if (const SchemaObject* table = schema.find_object(format_table_name);
        !table || table->sql != definition) {
        execute_sql(connection, "DROP TABLE IF EXISTS main.cairn_format");
        execute_sql(connection, definition);
    }
    execute_sql(connection, "DELETE FROM main.cairn_format");
    execute_sql(
        connection,
        detail::format_text("INSERT INTO main.cairn_format (version, token) VALUES ({}, random())",
                            current_format_version));
    execute_sql(connection, detail::format_text("PRAGMA main.application_id = {}", application_id));
    execute_sql(connection,
                detail::format_text("PRAGMA main.user_version = {}", current_format_version));
}

/// The state of the file after the last save.
struct SaveRecord {
    ContentSummary content = {};
    std::int64_t view_hash = 0;
    std::int64_t schema_version = 0;
    std::int64_t change_counter = 0; ///< Zero if the save was in WAL mode.

    bool operator==(const SaveRecord&) const = default;
};

/// Returns SQLite's count of the commits to the file. It is not maintained in WAL mode.
std::int64_t read_change_counter(Connection& connection) {
    constexpr int change_counter_offset = 24;
    return connection.read_header_field(change_counter_offset);
}

/// Returns a hash of the definitions of Cairn's triggers, and of the views that they are on.
std::int64_t hash_views(Connection& connection) {
    std::uint64_t sum = 0;
    std::map<std::string, std::uint64_t> view_hashes;
    std::set<std::string> triggered_views;
    for (Statement row{connection,
                       detail::format_text("SELECT type, name, tbl_name, sql FROM {} WHERE "
                                           "type IN ('view', 'trigger')",
                                           get_complete_schema_sql(connection))};
         row.step();) {
        const std::uint64_t hash = hash_bytes(as_byte_view(row.get_text(3)));
        if (row.get_text(0) == "view") {
            view_hashes[row.get_text(1)] = hash;
        } else if (row.get_text(1).starts_with(trigger_prefix)) {
            sum += hash;
            triggered_views.insert(row.get_text(2));
        }
    }
    for (const std::string& view : triggered_views) {
        sum += view_hashes[view];
    }
    return std::bit_cast<std::int64_t>(sum);
}

/// Whether `cairn_format` has the columns of a `SaveRecord`. The user may have added more.
bool has_save_record(Connection& connection) {
    Statement table{connection, "SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND "
                                "name = 'cairn_format'"};
    return table.step() && table.get_text(0).starts_with(format_table_definition.substr(
                               0, format_table_definition.size() - 1));
}

/// Returns the record, which is all zeros unless `has_save_record`, as in format 1.
SaveRecord read_save_record(Connection& connection) {
    if (!has_save_record(connection)) {
        return {};
    }
    Statement row{connection, "SELECT content_hash, row_count, view_hash, schema_version, "
                              "change_counter FROM main.cairn_format"};
    if (!row.step()) {
        return {};
    }
    const ContentSummary content{row.get_integer(0), row.get_integer(1)};
    return {content, row.get_integer(2), row.get_integer(3), row.get_integer(4)};
}

/// Whether the save that wrote `record` made the file's last commit. False if that is unknown.
bool is_last_commit(Connection& connection, const SaveRecord& record) {
    // A copy restarts its change counter. One from `.dump` has no application id, and
    // one from VACUUM INTO or the backup API has another schema version.
    return record.change_counter != 0 && !uses_wal(connection) &&
           record.change_counter == read_change_counter(connection) &&
           record.schema_version == query_integer(connection, "PRAGMA main.schema_version") &&
           query_integer(connection, "PRAGMA main.application_id") == application_id;
}

/// Records `content` as part of the open transaction, unless the record is already current.
/// Requires `has_save_record`, which `write_format_table` ensures.
void update_save_record(Connection& connection, ContentSummary content) {
    const bool is_wal = uses_wal(connection);
    const SaveRecord record{content, hash_views(connection),
                            query_integer(connection, "PRAGMA main.schema_version"),
                            is_wal ? 0 : read_change_counter(connection)};
    if (record != read_save_record(connection)) {
        // The commit increments the counter.
        execute_sql(
            connection,
            detail::format_text("UPDATE main.cairn_format SET content_hash = {}, row_count = {}, "
                                "view_hash = {}, schema_version = {}, change_counter = {}",
                                content.hash, content.row_count, record.view_hash,
                                record.schema_version, is_wal ? 0 : record.change_counter + 1));
    }
}

} // namespace cairn::sqlite
