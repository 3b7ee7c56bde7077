// The enable bits of one component, for every row of a world.
//
// The bits are indexed by packed row, so a toggle needs no archetype, and they stay in place when a
// chunk grows or is transferred. A set bit means disabled. The bit of a row that is unused, or that
// lacks the component, is zero.
//
// A loop visits the rows that matched when it began, since anything else would depend on where its
// chunks end. So a toggle during a loop first makes a backup of its word.
module;

#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:enable_mask;

import :archetype_data;
import :chunk_view;
import :component_type;
import :entity_index;
import :type_key;

export namespace cairn::detail {

inline constexpr std::size_t rows_per_word = 64;

/// Returns a word whose lowest `count` bits are set, or all of them if `count` is larger.
constexpr std::uint64_t get_low_bits(std::size_t count) noexcept {
    return count >= rows_per_word ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

[[nodiscard, gnu::always_inline]] inline bool get_row_bit(const std::uint64_t* words,
                                                          PackedRow row) noexcept {
    return (words[row / rows_per_word] >> row % rows_per_word & 1U) != 0;
}

/// Sets the bit of `row` in `words` to `value`, without a branch.
[[gnu::always_inline]] inline void set_row_bit(std::uint64_t* words, PackedRow row,
                                               bool value) noexcept {
    const std::uint64_t bit = std::uint64_t{1} << row % rows_per_word;
    words[row / rows_per_word] =
        (words[row / rows_per_word] & ~bit) | (-std::uint64_t{value} & bit);
}

class EnableMask {
public:
    /// Each chunk gets the bits for 2^`row_bits` rows.
    inline EnableMask(TypeKey type_key, unsigned row_bits) noexcept
        : key{type_key}, row_bits_{row_bits} {}

    /// Allocates bits for the chunk ids below `count`.
    void reserve_chunk_ids(std::size_t count);

    [[nodiscard]] inline std::uint64_t* get_words() noexcept { return words_.data(); }

    [[nodiscard]] inline bool is_disabled(PackedRow row) const noexcept {
        return get_row_bit(words_.data(), row);
    }
    inline void set_disabled(PackedRow row, bool value) noexcept {
        set_row_bit(words_.data(), row, value);
    }

    /// Returns the bits of up to 64 of `rows`, from `offset`. Those beyond the view are zero.
    [[nodiscard]] std::uint64_t get_disabled_bits(const ChunkView& rows,
                                                  std::size_t offset) const noexcept;

    /// Disables those of `rows` whose bit is set in `bits`, where bit zero is the row at `offset`.
    /// The rows must be committed, and have the component.
    void add_disabled_bits(const ChunkView& rows, std::size_t offset, std::uint64_t bits) noexcept;

    /// Enables all of `rows`.
    void clear_rows(const ChunkView& rows) noexcept;

    /// Returns the word at `word_index`, as it was when the world had made `backup_count` backups.
    [[nodiscard]] inline std::uint64_t get_word(std::size_t word_index,
                                                std::size_t backup_count) const noexcept {
        return backups_.empty() ? words_[word_index] : find_old_word(word_index, backup_count);
    }

    /// Makes the backup number `sequence` of the word at `word_index`, and returns true, unless it
    /// has one whose number is at least `min_sequence`.
    bool back_up_word(std::size_t word_index, std::size_t sequence, std::size_t min_sequence);

    void clear_backups() noexcept;

    /// Returns the number of set bits.
    [[nodiscard]] std::size_t count_disabled() const noexcept;

    TypeKey key;

private:
    struct WordBackup {
        std::uint64_t bits;
        std::size_t word_index;
        std::size_t sequence;
        std::size_t previous; // The word's older backup, as an index plus one, or zero.
    };

    [[nodiscard]] inline PackedRow pack_row(const ChunkView& rows,
                                            std::size_t offset) const noexcept {
        return PackedRow{rows.get_chunk_id()} << row_bits_ | (rows.first_row + offset);
    }
    [[nodiscard]] std::uint64_t find_old_word(std::size_t word_index,
                                              std::size_t backup_count) const noexcept;

    std::vector<std::uint64_t> words_;
    unsigned row_bits_;
    std::vector<WordBackup> backups_;
    std::vector<std::size_t> newest_backups_; // By word, as `WordBackup::previous`.
};

/// False unless a component of `archetype` was ever disabled in its world.
[[nodiscard]] inline bool has_enable_masks(const ArchetypeData& archetype) noexcept {
    return !archetype.enable_masks.empty();
}

/// Returns null unless `archetype` has the component, and that was ever disabled in its world.
[[nodiscard]] inline EnableMask* find_enable_mask(const ArchetypeData& archetype,
                                                  TypeKey key) noexcept {
    for (EnableMask* mask : archetype.enable_masks) {
        if (mask->key == key) {
            return mask;
        }
    }
    return nullptr;
}
[[nodiscard]] inline const EnableMask* find_enable_mask(const ArchetypeData& archetype,
                                                        const ComponentType& type) noexcept {
    return find_enable_mask(archetype, type.get_key());
}

/// Disables in the committed `destination` rows the components that are disabled in as many
/// `source` rows of the same world.
void copy_enable_bits(const ChunkView& source, const ChunkView& destination) noexcept;

} // namespace cairn::detail
