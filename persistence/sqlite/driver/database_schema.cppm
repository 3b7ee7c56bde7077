// A file's tables, views, indexes and triggers, and whether Cairn or the user owns each.
module;

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

export module cairn.sqlite.driver:database_schema;

import :connection;
import :sql_text;
import :statement;

export namespace cairn::sqlite {

/// The prefix of the names of Cairn's triggers.
inline constexpr std::string_view trigger_prefix = "cairn_through_";

/// A row of `sqlite_schema`.
struct SchemaObject {
    std::string type;
    std::string name;
    std::string table_name; ///< The table or view of an index or a trigger.
    std::string sql;
    bool is_managed = false; ///< Whether Cairn owns it.

    [[nodiscard]] bool is_ordinary_table() const {
        return type == "table" && to_lower_ascii(sql.substr(0, 14)) != "create virtual";
    }
};

/// A copy of `sqlite_schema`.
class DatabaseSchema {
public:
    enum class Owner { cairn, user };

    explicit DatabaseSchema(Connection& connection) {
        Statement row{connection, "SELECT type, name, tbl_name, sql FROM main.sqlite_schema"};
        while (row.step()) {
            SchemaObject object{row.get_text(0), row.get_text(1), row.get_text(2), row.get_text(3)};
            if (object.type == "table" || object.type == "view") {
                by_name_.emplace(to_lower_ascii(object.name), objects_.size());
            } else if (!object.sql.empty()) {
                object.is_managed =
                    object.type == "trigger" && object.name.starts_with(trigger_prefix);
                by_table_name_[to_lower_ascii(object.table_name)].push_back(objects_.size());
            }
            objects_.push_back(std::move(object));
        }
    }

    [[nodiscard]] std::span<const SchemaObject> get_objects() const { return objects_; }

    /// Returns the table or view called `name`, or null.
    [[nodiscard]] const SchemaObject* find_object(std::string_view name) const {
        const auto found = by_name_.find(to_lower_ascii(name));
        return found == by_name_.end() ? nullptr : &objects_[found->second];
    }

    /// Marks the table or view called `name`, if it exists, as Cairn's.
    void mark_managed(std::string_view name) {
        if (const auto found = by_name_.find(to_lower_ascii(name)); found != by_name_.end()) {
            objects_[found->second].is_managed = true;
        }
    }

    /// Returns the indexes and triggers of `owner` on the table or view called `name`.
    [[nodiscard]] std::vector<const SchemaObject*> list_attached_objects(std::string_view name,
                                                                         Owner owner) const {
        std::vector<const SchemaObject*> result;
        if (const auto found = by_table_name_.find(to_lower_ascii(name));
            found != by_table_name_.end()) {
            for (const std::size_t index : found->second) {
                if (objects_[index].is_managed == (owner == Owner::cairn)) {
                    result.push_back(&objects_[index]);
                }
            }
        }
        return result;
    }

    /// Returns the identifiers in the SQL of the user's objects.
    [[nodiscard]] SqlIdentifierSet collect_user_identifiers() const {
        SqlIdentifierSet identifiers;
        for (const SchemaObject& object : objects_) {
            if (!object.is_managed) {
                identifiers.add_sql(object.sql);
            }
        }
        return identifiers;
    }

    /// Returns a hash of the SQL of Cairn's objects, which is independent of their order.
    [[nodiscard]] std::size_t hash_managed_definitions() const {
        std::size_t sum = 0;
        for (const SchemaObject& object : objects_) {
            sum += object.is_managed ? std::hash<std::string>{}(object.sql) : 0;
        }
        return sum;
    }

private:
    std::vector<SchemaObject> objects_;
    // Indexes into `objects_`, by lower-case name.
    std::unordered_map<std::string, std::size_t> by_name_;
    std::unordered_map<std::string, std::vector<std::size_t>> by_table_name_;
};

/// A column of a table in the file.
struct DeclaredColumn {
    std::string name;
    std::string type;
    std::string default_sql;
    bool is_primary_key = false;
    bool is_generated = false;
    bool is_virtual = false; ///< It is generated on each read, and not stored.
};

std::vector<DeclaredColumn> read_declared_columns(Connection& connection, std::string_view table) {
    constexpr int generated_virtual = 2;
    std::vector<DeclaredColumn> columns;
    Statement row{connection,
                  detail::format_text("PRAGMA main.table_xinfo({})", quote_identifier(table))};
    while (row.step()) {
        columns.push_back({row.get_text(1), row.get_text(2), row.get_text(4),
                           row.get_integer(5) != 0, row.get_integer(6) != 0,
                           row.get_integer(6) == generated_virtual});
    }
    return columns;
}

/// Whether `table` has a unique index. If `origin` is given, such as "pk", the index must have it.
bool has_unique_index(Connection& connection, std::string_view table,
                      std::string_view origin = {}) {
    Statement row{connection,
                  detail::format_text("PRAGMA main.index_list({})", quote_identifier(table))};
    while (row.step()) {
        if (row.get_integer(2) != 0 && (origin.empty() || row.get_text(3) == origin)) {
            return true;
        }
    }
    return false;
}

} // namespace cairn::sqlite
