// Tables that a user created under a name like Cairn's, whose rows a load would ignore.
//
// Such a table may be an edit or a backup. A save records those that exist, with their row counts,
// so the load of a file that was not edited afterwards never fails because of one.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

module cairn.sqlite:unlisted_tables;

import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;
import :placeholder_ids;
import :system_tables;
import :table_read_plan;
import :table_spec;

namespace cairn::sqlite {
namespace {

/// Returns the role that a table's name starts with, such as "archetype", or an empty string.
std::string_view get_role_prefix(const SchemaObject& table) {
    for (const std::string_view prefix : {role::archetype, role::relation, role::resource}) {
        if (to_lower_ascii(table.name).starts_with(detail::format_text("{}_", prefix))) {
            return prefix;
        }
    }
    return {};
}

} // namespace

/// Returns a row of `cairn_objects` for each non-empty user table that is named like Cairn's.
std::vector<ObjectRecord> list_lookalike_tables(Connection& connection,
                                                const DatabaseSchema& schema) {
    std::vector<ObjectRecord> records;
    for (const SchemaObject& table : schema.get_objects()) {
        if (table.is_managed || !table.is_ordinary_table() || get_role_prefix(table).empty()) {
            continue;
        }
        if (const std::int64_t row_count = query_integer(
                connection, "SELECT count(*) FROM " + qualify_name(table.name) + " NOT INDEXED");
            row_count != 0) {
            records.push_back(
                {table.name, std::string{role::user_table}, std::to_string(row_count)});
        }
    }
    return records;
}

/// Decides whether a lookalike table holds data that its author expects a load to read.
class UnlistedTableChecker {
public:
    /// `archetypes` are the listed archetype tables, and `groups` has the columns of each type.
    UnlistedTableChecker(Connection& connection, const stored::Catalog& catalog,
                         std::span<const ColumnGroup> groups,
                         std::span<const TableReadPlan> archetypes,
                         std::span<const Entity> free_ids)
        : connection_{connection} {
        type_names_.insert("ChildOf");
        type_names_.insert("bare");
        for (std::size_t type = 0; type < groups.size(); ++type) {
            type_names_.insert(catalog.types[type].name);
            for (const SqlColumn& column : groups[type].columns) {
                column_names_.insert(column.name);
            }
        }
        for (const stored::StoredArchetype& archetype : catalog.tables) {
            type_names_.insert(archetype.kind);
        }
        known_indexes_ = read_entity_indexes(connection_, archetypes, 1);
        for (const Entity entity : free_ids) {
            known_indexes_.push_back(entity.index());
        }
        std::ranges::sort(known_indexes_);
    }

    /// Throws `ErrorCode::damaged` if a load would ignore an edit in one of the lookalike `tables`.
    /// Format 1 has no record of user tables, so only those named after a stored type count in it.
    void check_tables(std::span<const ObjectRecord> tables, const DatabaseSchema& schema,
                      std::span<const ObjectRecord> records, bool is_format_1) {
        std::map<std::string_view, std::string_view> subjects_by_name;
        for (const ObjectRecord& record : records) {
            subjects_by_name.emplace(record.name, record.subject);
            listed_names_.insert(record.role == role::user_table ? "" : record.name);
        }
        for (const ObjectRecord& table : tables) {
            const SchemaObject& object = *schema.find_object(table.name);
            // A lookalike's subject is its row count.
            if (subjects_by_name[table.name] != table.subject &&
                holds_world_data(object, table.subject == "1", is_format_1)) {
                throw_invalid_table(
                    table.name,
                    "was not written by a save, so its rows cannot be loaded; move them "
                    "to a table that cairn_objects lists, or, if the table is your own, give it a "
                    "name that does not start with {}_",
                    get_role_prefix(object));
            }
        }
    }

private:
    bool holds_world_data(const SchemaObject& table, bool has_one_row, bool is_format_1) {
        const std::string_view prefix = get_role_prefix(table);
        const std::string_view suffix = std::string_view{table.name}.substr(prefix.size() + 1);
        NameSet columns;
        bool has_field_column = false;
        for (const DeclaredColumn& column : read_declared_columns(connection_, table.name)) {
            columns.insert(column.is_generated ? "" : column.name);
            has_field_column = has_field_column || column_names_.contains(column.name);
        }
        if (prefix == role::archetype) {
            return columns.contains("entity")
                       ? is_list_of_types(suffix) || has_unknown_entity(table)
                       : has_field_column && (!is_format_1 || is_list_of_types(suffix));
        }
        const bool has_layout = prefix == role::relation
                                    ? columns.contains("source") && columns.contains("target")
                                    : has_one_row;
        return has_layout &&
               (type_names_.contains(suffix) || (!is_format_1 && !is_backup_name(table.name)));
    }

    /// Whether `name` is that of a listed table, followed by an underscore and a suffix.
    [[nodiscard]] bool is_backup_name(std::string_view name) const {
        for (auto end = name.find('_'); end < stored::limits::name_bytes;
             end = name.find('_', end + 1)) {
            if (listed_names_.contains(name.substr(0, end))) {
                return true;
            }
        }
        return false;
    }

    /// Whether `text` consists of type names that are joined by underscores.
    [[nodiscard]] bool is_list_of_types(std::string_view text) const {
        text = text.substr(0, stored::limits::name_bytes);
        std::vector<std::size_t> starts{0};
        for (std::size_t end = 1; end <= text.size(); ++end) {
            if ((end == text.size() || text[end] == '_') &&
                std::ranges::any_of(starts, [&](std::size_t start) {
                    return start < end && type_names_.contains(text.substr(start, end - start));
                })) {
                starts.push_back(end + 1);
            }
        }
        return starts.back() == text.size() + 1;
    }

    /// Whether a row is new, or has an entity that was removed from the listed tables.
    bool has_unknown_entity(const SchemaObject& table) {
        for (Statement row{connection_,
                           "SELECT CAST(entity AS INTEGER) FROM " + qualify_name(table.name)};
             row.step();) {
            if (row.get_integer(0) <= 0 ||
                !std::ranges::binary_search(known_indexes_,
                                            static_cast<std::uint32_t>(row.get_integer(0)))) {
                return true;
            }
        }
        return false;
    }

    Connection& connection_;
    NameSet listed_names_;
    NameSet type_names_;
    NameSet column_names_;
    std::vector<std::uint32_t> known_indexes_; // Of the slots that are in a row or free.
};

} // namespace cairn::sqlite
