// Finds the addresses of a query's arguments for one entity.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>

module cairn:row_addresses;

import :chunk_layout;
import :component_lookup;
import :enable_mask;
import :entity_index;
import :query_conditions;

namespace cairn::detail {

std::size_t count_addresses(const QueryConditions& conditions) noexcept {
    return static_cast<std::size_t>(
        std::ranges::count_if(conditions.terms, &TermCondition::has_argument));
}

/// Returns the address of `term` in the row at `location`. It is null if that is `invalid_row`, or
/// if the component is absent or was disabled when the world had `backup_count` backups.
[[gnu::always_inline]] inline void* find_term_address(const ComponentLookup& lookup,
                                                      const QueryConditions& conditions,
                                                      const TermCondition& term, PackedRow location,
                                                      std::size_t backup_count) noexcept {
    if (location == invalid_row) {
        return nullptr;
    }
    const RowRef row = lookup.unpack_row(location);
    const ColumnEntry* column = row.find_column(term.key);
    if (column == nullptr) {
        return nullptr;
    }
    if (term.is_optional) {
        const std::uint64_t bits = conditions.get_enabled_bits(
            *row.chunk->archetype, term.key, location / rows_per_word, backup_count);
        if (!get_row_bit(&bits, location % rows_per_word)) {
            return nullptr;
        }
    }
    return row.get_value(*column, term.size);
}

/// Writes `count_addresses` addresses for the matching row at `location`, whose entity's parent is
/// at `parent_location`.
inline void write_addresses(const ComponentLookup& lookup, const QueryConditions& conditions,
                            PackedRow location, PackedRow parent_location, std::size_t backup_count,
                            void** addresses) noexcept {
    for (const TermCondition& term : conditions.terms) {
        if (term.has_argument()) {
            *addresses++ =
                find_term_address(lookup, conditions, term,
                                  term.is_parent ? parent_location : location, backup_count);
        }
    }
}

} // namespace cairn::detail
