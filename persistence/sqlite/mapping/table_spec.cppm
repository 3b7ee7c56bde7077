// The definition and rows of a table that Cairn manages: an archetype, a resource, a relation or a
// system table. The same code creates, compares, writes and reads all of them.
module;

#include <cstddef>
#include <cstdint>
#include <format>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:table_spec;

import cairn.json;
import cairn.schema;
import cairn.sqlite.driver;
import :column_mapping;

namespace cairn::sqlite {

/// The values of `cairn_objects.role`.
namespace role {
inline constexpr std::string_view archetype = "archetype";
inline constexpr std::string_view relation = "relation";
inline constexpr std::string_view resource = "resource";
inline constexpr std::string_view view = "view";
/// No longer part of the save, but retained without rows because a user's object depends on it.
inline constexpr std::string_view retired = "retired";
/// A system table that is needed to load the save correctly. A reader that lacks it must fail.
inline constexpr std::string_view required_section = "required section";
/// A system table that a reader may ignore, and a writer may drop.
inline constexpr std::string_view optional_section = "optional section";
/// A user's table that is named like one of the world's. Its subject is its row count.
inline constexpr std::string_view user_table = "user table";

bool is_section(std::string_view name) {
    return name == required_section || name == optional_section;
}
} // namespace role

/// How an incremental save pairs the new rows with the rows in the file.
enum class RowMatching : std::uint8_t {
    index,    ///< By index, as an archetype's rows, which are removed by swapping.
    sequence, ///< By content, in order. It compares the first column group, of a fixed size.
    key,      ///< By the first column, which ascends and is used as `row_order`.
};

struct TableSpec {
    std::string name = {};
    std::string_view role = {};     ///< Empty for a system table.
    std::string subject = {};       ///< The type's name, or an archetype's list of type names.
    std::vector<TypeId> types = {}; ///< The types whose shapes describe its values.
    std::vector<const ColumnGroup*> column_groups = {};
    std::size_t key_column_count = 0; ///< The number of leading columns that identify a row.
    bool may_be_large = true;         ///< Whether a load splits it into `row_order` ranges.
    bool holds_values = false;        ///< Its cells hold the game's values, which may need patches.
    RowMatching row_matching = RowMatching::index;
    std::shared_ptr<const ColumnGroup> owned_group = {}; ///< A group that only this table uses.

    [[nodiscard]] std::size_t count_columns() const {
        std::size_t column_count = 0;
        for (const ColumnGroup* group : column_groups) {
            column_count += group->columns.size();
        }
        return column_count;
    }

    [[nodiscard]] std::vector<const SqlColumn*> list_columns() const {
        std::vector<const SqlColumn*> columns;
        for (const ColumnGroup* group : column_groups) {
            for (const SqlColumn& column : group->columns) {
                columns.push_back(&column);
            }
        }
        return columns;
    }
};

/// Throws `ErrorCode::damaged`, with the formatted `reason` after `table_name`.
template <class... Arguments>
[[noreturn]] void throw_invalid_table(std::string_view table_name,
                                      std::format_string<const Arguments&...> reason,
                                      const Arguments&... arguments) {
    throw_damaged("table {} {}", quote_for_message(table_name),
                  detail::format_text(reason, arguments...));
}

/// Returns the group that precedes an archetype's components.
const ColumnGroup& get_entity_id_group() {
    // Never destroyed, like the other static groups: a background save may be running at exit.
    static const ColumnGroup& group = *new ColumnGroup{
        {{"entity", ShapeKind::entity, SqlColumn::Usage::entity_id}}, sizeof(Entity)};
    return group;
}

/// Returns the JSON list of the component names, which identifies `archetype` across saves.
std::string format_archetype_subject(const stored::Catalog& catalog,
                                     const stored::StoredArchetype& archetype) {
    std::string list = "[";
    for (const TypeId type : archetype.components) {
        list += list.size() > 1 ? "," : "";
        stored::json::write_json_string(catalog.types[type].name, list);
    }
    return list + ']';
}

TableSpec make_archetype_spec(const stored::Catalog& catalog,
                              const std::vector<ColumnGroup>& groups,
                              const stored::StoredArchetype& archetype) {
    TableSpec spec{.role = role::archetype,
                   .subject = format_archetype_subject(catalog, archetype),
                   .types = archetype.components,
                   .column_groups = {&get_entity_id_group()},
                   .key_column_count = 1,
                   .holds_values = true};
    for (const TypeId type : archetype.components) {
        spec.column_groups.push_back(&groups[type]);
    }
    return spec;
}

/// Returns a copy of `group` whose columns are named after their fields alone.
std::shared_ptr<const ColumnGroup> make_unprefixed_group(const ColumnGroup& group) {
    auto copy = std::make_shared<ColumnGroup>(group);
    for (SqlColumn& column : copy->columns) {
        column.name = column.view_name;
    }
    return copy;
}

TableSpec make_resource_spec(const stored::Catalog& catalog, const std::vector<ColumnGroup>& groups,
                             TypeId type) {
    const auto group = make_unprefixed_group(groups[type]);
    return {.role = role::resource,
            .subject = catalog.types[type].name,
            .types = {type},
            .column_groups = {group.get()},
            .holds_values = true,
            .owned_group = group};
}

/// The table has a column group for the links, and one for their values unless `type` is a tag.
TableSpec make_relation_spec(const stored::Catalog& catalog, const std::vector<ColumnGroup>& groups,
                             TypeId type) {
    static const ColumnGroup& link_group = *new ColumnGroup{
        {{"source", ShapeKind::entity}, {"target", ShapeKind::entity}}, sizeof(stored::Link)};
    TableSpec spec{.role = role::relation,
                   .subject = catalog.types[type].name,
                   .types = {type},
                   .column_groups = {&link_group},
                   .key_column_count = 2,
                   .holds_values = !groups[type].columns.empty(),
                   .row_matching = RowMatching::sequence};
    if (spec.holds_values) {
        spec.owned_group = make_unprefixed_group(groups[type]);
        spec.column_groups.push_back(spec.owned_group.get());
    }
    return spec;
}

using stored::add_interval;
using stored::ColumnSegment;
using stored::RowInterval;

std::uint64_t count_rows(std::span<const RowInterval> intervals) {
    std::uint64_t row_count = 0;
    for (const RowInterval& interval : intervals) {
        row_count += interval.end - interval.begin;
    }
    return row_count;
}

/// The stored values of one column group in all rows.
using ColumnData = std::vector<ColumnSegment>;

std::size_t count_bytes(const ColumnData& data) {
    std::size_t byte_count = 0;
    for (const ColumnSegment& segment : data) {
        byte_count += segment.bytes.size();
    }
    return byte_count;
}

/// A table with the rows that a save writes to it.
struct TableData : TableSpec {
    std::uint64_t row_count = 0;
    std::vector<ColumnData> column_data = {};      ///< One for each column group.
    std::shared_ptr<const Bytes> owned_bytes = {}; ///< Values that exist nowhere else.

    /// Sets the row count, and the values of the first column group.
    void set_rows(std::size_t count, ByteView bytes) {
        row_count = count;
        column_data = {{{count, bytes}}};
    }

    /// Returns the total size of the stored values.
    [[nodiscard]] std::uint64_t get_byte_count() const {
        std::uint64_t byte_count = 0;
        for (const ColumnData& data : column_data) {
            byte_count += count_bytes(data);
        }
        return byte_count;
    }
};

/// A forward cursor over the rows of a `ColumnData`.
class ColumnCursor {
public:
    ColumnCursor(const stored::Walker& walker, const ColumnGroup& group, const ColumnData& data)
        : walker_{&walker}, group_{&group}, next_segment_{data.data()} {}

    /// Returns a reader at `row`, which must follow all earlier ones. Read exactly that row.
    inline ByteReader& seek_row(std::uint64_t row) {
        if (row != next_row_ || row >= segment_end_) {
            skip_to_row(row);
        }
        ++next_row_;
        return in_;
    }

private:
    void skip_to_row(std::uint64_t row) {
        for (; row >= segment_end_; ++next_segment_) {
            next_row_ = std::exchange(segment_end_, segment_end_ + next_segment_->row_count);
            in_ = ByteReader{next_segment_->bytes};
        }
        if (group_->stride) {
            in_.read_bytes((row - std::exchange(next_row_, row)) * *group_->stride);
        }
        for (; next_row_ < row; ++next_row_) {
            skip_group_value(*walker_, *group_, in_);
        }
    }

    const stored::Walker* walker_;
    const ColumnGroup* group_;
    const ColumnSegment* next_segment_;
    ByteReader in_{{}};
    std::uint64_t next_row_ = 0;
    std::uint64_t segment_end_ = 0;
};

} // namespace cairn::sqlite
