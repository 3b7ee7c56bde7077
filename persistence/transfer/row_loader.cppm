// The loop by which a load, a merge, a clone and a restore put rows into a world.
module;

#include <concepts>
#include <cstddef>
#include <span>

module cairn.schema:row_loader;

import cairn;

namespace cairn::stored {

template <class Builder>
concept RowBuilder =
    std::derived_from<Builder, detail::WorldBuilder> &&
    requires(Builder& builder, const detail::ChunkView& rows, std::span<const Entity> entities) {
        { builder.commit_rows(rows, entities) } noexcept -> std::same_as<std::size_t>;
    };

/// Appends rows to one archetype, a chunk at a time. The destructor destroys the values of the rows
/// that were not committed, because of an exception or an invalid id.
class RowLoader {
public:
    /// `column_types` has the type of each source column, or null if the column is dropped.
    RowLoader(detail::ArchetypeData& archetype, detail::TypeSpan column_types) noexcept
        : archetype_{archetype}, column_types_{column_types} {}
    RowLoader(const RowLoader&) = delete;
    RowLoader& operator=(const RowLoader&) = delete;

    ~RowLoader() {
        for (const detail::ComponentType* type : column_types_.first(constructed_column_count_)) {
            if (type != nullptr) {
                type->destroy(rows_.get_values(*type), rows_.row_count);
            }
        }
    }

    /// Appends a row for each of `entities`, and returns their count, or the index of the first id
    /// that `builder` rejects. `construct(column_index, values, first_row, row_count)` must
    /// construct that range of a source column in `values`, or throw and construct none of it.
    /// `values` is null for a dropped column.
    template <RowBuilder Builder,
              std::invocable<std::size_t, std::byte*, std::size_t, std::size_t> Construct>
    std::size_t load_rows(Builder& builder, std::span<const Entity> entities,
                          Construct construct) && {
        for (std::size_t first_row = 0; first_row < entities.size(); first_row += rows_.row_count) {
            rows_ = builder.reserve_rows(archetype_, entities.size() - first_row);
            for (const detail::ComponentType* type : column_types_) {
                construct(constructed_column_count_,
                          type != nullptr ? rows_.get_values(*type) : nullptr, first_row,
                          rows_.row_count);
                ++constructed_column_count_;
            }
            const std::size_t committed_count =
                builder.commit_rows(rows_, entities.subspan(first_row, rows_.row_count));
            if (committed_count < rows_.row_count) {
                rows_ = rows_.get_subrange(committed_count, rows_.row_count - committed_count);
                return first_row + committed_count;
            }
            constructed_column_count_ = 0;
        }
        return entities.size();
    }

private:
    detail::ArchetypeData& archetype_;
    detail::TypeSpan column_types_;
    detail::ChunkView rows_;
    std::size_t constructed_column_count_ = 0; // In `rows_`, while those are not committed.
};

} // namespace cairn::stored
