// What a query requires of an archetype, and of the enable bits of a row.
module;

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn:query_conditions;

import :archetype_data;
import :builtin_tags;
import :change_versions;
import :chunk_layout;
import :component_type;
import :enable_mask;
import :entity_index;
import :query_base;
import :type_key;

namespace cairn::detail {

using TypeGroup = std::vector<TypeKey>;

struct TermCondition {
    TypeKey key = 0;
    std::uint32_t size = 0;
    bool is_optional = false;
    bool is_parent = false;

    /// Whether a function can take it.
    [[nodiscard]] inline bool has_argument() const noexcept { return size != 0 || is_optional; }
    auto operator<=>(const TermCondition&) const = default;
};

struct LinkFilter {
    TypeKey relation = 0;
    LinkFilterKind kind = LinkFilterKind::with_any;

    [[nodiscard]] inline bool has_target() const noexcept {
        return kind == LinkFilterKind::with_target || kind == LinkFilterKind::without_target;
    }
    [[nodiscard]] inline bool requires_link() const noexcept {
        return kind == LinkFilterKind::with_any || kind == LinkFilterKind::with_target;
    }
    auto operator<=>(const LinkFilter&) const = default;
};

/// The lists from `changed` on are sorted, so the order of filters does not matter.
struct QueryConditions {
    /// Sets `effective_exclusions`. Call it after changing another member.
    void update_exclusions() {
        effective_exclusions = excluded;
        for (const TypeKey tag : {get_type_key<Disabled>(), get_type_key<Prefab>()}) {
            if (!includes_disabled && !std::ranges::contains(named, tag)) {
                effective_exclusions.push_back({tag});
            }
        }
    }

    /// Whether `archetype` matches when its excluded components are ignored, as they are in a row
    /// where they are disabled.
    [[nodiscard]] bool may_match(const ArchetypeData& archetype) const noexcept {
        const auto has_any = [&](const std::vector<TypeGroup>& groups) {
            return has_any_group(archetype, groups);
        };
        const auto is_named = [&](const ComponentType* type) {
            return std::ranges::contains(named, type->get_key());
        };
        return has_group(archetype, required) && std::ranges::all_of(alternatives, has_any) &&
               (!is_exact || std::ranges::all_of(archetype.layout.types, is_named));
    }

    [[nodiscard]] bool is_excluded(const ArchetypeData& archetype) const noexcept {
        return has_any_group(archetype, effective_exclusions);
    }

    /// Clears in `words` the rows that had a required component disabled when the world had
    /// `backup_count` backups. The first is the word at `word_index`.
    inline void clear_disabled_rows(const ArchetypeData& archetype, std::size_t word_index,
                                    std::size_t backup_count,
                                    std::span<std::uint64_t> words) const noexcept {
        for (const EnableMask* mask : archetype.enable_masks) {
            for (const TypeKey key : required) {
                for (std::size_t i = 0, count = key == mask->key ? words.size() : 0; i < count;
                     ++i) {
                    words[i] &= ~mask->get_word(word_index + i, backup_count);
                }
            }
        }
    }

    /// Returns which rows of the word at `word_index` satisfied `without` and `any_of` then.
    [[nodiscard]] std::uint64_t get_group_bits(const ArchetypeData& archetype,
                                               std::size_t word_index,
                                               std::size_t backup_count) const noexcept {
        const auto get_any_bits = [&](const std::vector<TypeGroup>& groups) {
            std::uint64_t any_bits = 0;
            for (const TypeGroup& group : groups) {
                std::uint64_t all_bits = ~std::uint64_t{0};
                for (const TypeKey key : group) {
                    all_bits &= archetype.layout.find_column(key) != nullptr
                                    ? get_enabled_bits(archetype, key, word_index, backup_count)
                                    : 0;
                }
                any_bits |= all_bits;
            }
            return any_bits;
        };
        std::uint64_t bits = ~get_any_bits(effective_exclusions);
        for (const std::vector<TypeGroup>& groups : alternatives) {
            bits &= get_any_bits(groups);
        }
        return bits;
    }

    /// As `get_group_bits`, for the rows in which the component with `key` is not disabled.
    [[nodiscard]] inline std::uint64_t get_enabled_bits(const ArchetypeData& archetype, TypeKey key,
                                                        std::size_t word_index,
                                                        std::size_t backup_count) const noexcept {
        const EnableMask* mask = includes_disabled ? nullptr : find_enable_mask(archetype, key);
        return mask != nullptr ? ~mask->get_word(word_index, backup_count) : ~std::uint64_t{0};
    }

    /// Whether the enable bits let `row` of `archetype`, which `may_match`, match now.
    [[nodiscard]] bool matches_bits(const ArchetypeData& archetype, PackedRow row) const noexcept {
        if (includes_disabled || archetype.enable_masks.empty()) {
            return !is_excluded(archetype);
        }
        std::uint64_t bits = get_group_bits(archetype, row / rows_per_word, current_bits);
        clear_disabled_rows(archetype, row / rows_per_word, current_bits, {&bits, 1});
        return get_row_bit(&bits, row % rows_per_word);
    }

    /// Raises to `version` the versions of the watched columns that the query writes in a chunk.
    inline void mark_written(const ArchetypeData& archetype, std::uint32_t chunk_id,
                             ChangeVersion version) const noexcept {
        for (ChangeVersions* versions : archetype.watched_versions) {
            if (std::ranges::contains(written, versions->key)) {
                versions->by_chunk_id[chunk_id] =
                    std::max(versions->by_chunk_id[chunk_id], version);
            }
        }
    }

    auto operator<=>(const QueryConditions&) const = default;

    /// The `backup_count` for the enable bits as they are now.
    static constexpr std::size_t current_bits = ~std::size_t{0};

    std::vector<TermCondition> terms;
    std::vector<TypeKey> written;
    std::vector<LinkFilter> link_filters;
    TypeGroup changed;
    TypeGroup required;
    std::vector<TypeGroup> excluded;
    std::vector<TypeGroup> effective_exclusions;      ///< With `Disabled` and `Prefab`.
    std::vector<std::vector<TypeGroup>> alternatives; ///< One list for each `any_of`.
    TypeGroup named;                                  ///< All that an exact match may have.
    /// The keys that two types share, each with the `origin` of the type that the query names.
    std::vector<std::pair<TypeKey, const void*>> ambiguous_types;
    std::size_t row_bytes = 0; ///< Of the terms.
    bool is_exact = false;
    bool includes_disabled = false;

private:
    static bool has_group(const ArchetypeData& archetype, const TypeGroup& group) noexcept {
        return std::ranges::all_of(
            group, [&](TypeKey key) { return archetype.layout.find_column(key) != nullptr; });
    }
    static bool has_any_group(const ArchetypeData& archetype,
                              const std::vector<TypeGroup>& groups) noexcept {
        return std::ranges::any_of(
            groups, [&](const TypeGroup& group) { return has_group(archetype, group); });
    }
};

} // namespace cairn::detail
