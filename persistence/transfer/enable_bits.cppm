// Converts between a world's enable masks, which are indexed by row, and the `DisabledSet`s of a
// save, which are indexed by entity.
module;

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

module cairn.schema:enable_bits;

import cairn;
import :serialized_world;

namespace cairn::stored {

constexpr std::size_t block_bit_count = BitBlock::bit_count;

/// Returns up to 64 of `entities`, from `offset`.
std::span<const Entity> get_word_entities(std::span<const Entity> entities, std::size_t offset) {
    return entities.subspan(offset, std::min(block_bit_count, entities.size() - offset));
}

/// Whether `entities` are 64 with consecutive ids, whose bits are then copied as one word.
inline bool is_consecutive_word(std::span<const Entity> entities) noexcept {
    const std::uint64_t first_id = entities.front().id();
    if (entities.size() != block_bit_count ||
        entities.back().id() != first_id + block_bit_count - 1) {
        return false;
    }
    std::uint64_t differences = 0;
    for (std::size_t offset = 0; offset < block_bit_count; ++offset) {
        differences |= entities[offset].id() ^ (first_id + offset);
    }
    return differences == 0;
}

/// Collects the disabled entities of a capture.
class DisabledSetBuilder {
public:
    /// Records that `mask` holds the bits of `type` for `views`, which must outlive the builder.
    void add_rows(TypeId type, const detail::EnableMask& mask,
                  std::span<const detail::ChunkView> views) {
        sources_[type].emplace_back(&mask, views);
    }

    /// Returns the sets that are not empty. No entity has an index above `slot_count`.
    [[nodiscard]] std::vector<DisabledSet> build_sets(std::uint32_t slot_count) {
        std::vector<DisabledSet> sets;
        for (const auto& [type, sources] : sources_) {
            for (const auto& [mask, views] : sources) {
                for (const detail::ChunkView& view : views) {
                    add_disabled_rows(*mask, view, slot_count);
                }
            }
            if (!used_blocks_.empty()) {
                sets.push_back({type, take_blocks()});
            }
        }
        return sets;
    }

private:
    using MaskedRows = std::pair<const detail::EnableMask*, std::span<const detail::ChunkView>>;

    void add_disabled_rows(const detail::EnableMask& mask, const detail::ChunkView& view,
                           std::uint32_t slot_count) {
        for (std::size_t offset = 0; offset < view.row_count; offset += block_bit_count) {
            std::uint64_t bits = mask.get_disabled_bits(view, offset);
            if (bits == 0) {
                continue;
            }
            words_.resize(slot_count / block_bit_count + 1);
            const std::span<const Entity> entities = get_word_entities(view.get_entities(), offset);
            if (is_consecutive_word(entities)) {
                const std::size_t first = entities.front().index();
                const std::size_t shift = first % block_bit_count;
                add_bits(first / block_bit_count, bits << shift);
                add_bits(first / block_bit_count + 1, bits >> 1U >> (block_bit_count - 1 - shift));
                continue;
            }
            for (; bits != 0; bits &= bits - 1) {
                const std::size_t index =
                    entities[static_cast<std::size_t>(std::countr_zero(bits))].index();
                add_bits(index / block_bit_count, std::uint64_t{1} << index % block_bit_count);
            }
        }
    }

    inline void add_bits(std::size_t block, std::uint64_t bits) {
        if (bits != 0 && std::exchange(words_[block], words_[block] | bits) == 0) {
            used_blocks_.push_back(block);
        }
    }

    /// Returns the blocks that have bits, and clears them for the next type.
    std::vector<BitBlock> take_blocks() {
        if (!std::ranges::is_sorted(used_blocks_)) {
            std::sort(used_blocks_.begin(), used_blocks_.end());
        }
        std::vector<BitBlock> blocks;
        blocks.reserve(used_blocks_.size());
        for (const std::size_t block : used_blocks_) {
            blocks.push_back({block, std::exchange(words_[block], 0)});
        }
        used_blocks_.clear();
        return blocks;
    }

    std::map<TypeId, std::vector<MaskedRows>> sources_;
    std::vector<std::uint64_t> words_; // By block.
    std::vector<std::size_t> used_blocks_;
};

/// Disables the components of the rows that a builder has loaded. Only `load_bits` changes them.
class EnableBitLoader {
public:
    /// `catalog` and `sets` must be valid, and must outlive the loader.
    EnableBitLoader(const Catalog& catalog, std::span<const DisabledSet> sets) : catalog_{catalog} {
        for (const DisabledSet& set : sets) {
            sets_.emplace_hint(sets_.end(), set.type, PendingSet{&set});
        }
    }

    /// Records that `row_count` rows of the table `table_index` start at `first_row` of their
    /// archetype. `stored_ids` has their ids in the save, and is null if they keep those ids.
    void add_rows(std::size_t table_index, std::size_t first_row, std::size_t row_count,
                  const Entity* stored_ids = nullptr) {
        if (sets_.empty()) {
            return;
        }
        total_row_count_ += row_count;
        for (const TypeId type : catalog_.tables[table_index].components) {
            if (const auto set = sets_.find(type); set != sets_.end()) {
                set->second.ranges.push_back({table_index, first_row, row_count, stored_ids});
            }
        }
    }

    /// Does all that can fail. `get_type(id)` returns what a stored type loads as, or null.
    template <std::invocable<TypeId> GetType>
    void prepare_masks(detail::WorldBuilder& builder, GetType get_type) {
        std::uint64_t word_count = 0;
        for (auto& [id, pending] : sets_) {
            const detail::ComponentType* type = get_type(id);
            pending.is_dropped = type == nullptr;
            if (type != nullptr && !pending.ranges.empty()) {
                pending.mask = &builder.prepare_enable_mask(*type);
                // The indexes are untrusted, so the row count limits the memory.
                word_count = std::max(
                    word_count, std::min(pending.set->blocks.back().index, total_row_count_) + 1);
            }
        }
        words_.resize(static_cast<std::size_t>(word_count));
    }

    /// Sets the bits of the committed rows. `get_archetype(table_index)` returns their archetype.
    /// Returns the first set that names an entity without its component, or null.
    template <std::invocable<std::size_t> GetArchetype>
    const DisabledSet* load_bits(GetArchetype get_archetype) noexcept {
        const DisabledSet* invalid_set = nullptr;
        for (const auto& [id, pending] : sets_) {
            if (pending.is_dropped) {
                continue;
            }
            blocks_ = pending.set->blocks;
            fill_words(~std::uint64_t{0});
            std::uint64_t disabled_count = 0;
            for (const LoadedRange& range : pending.ranges) {
                disabled_count += disable_rows(*pending.mask, get_archetype(range.table), range);
            }
            fill_words(0);
            if (invalid_set == nullptr && disabled_count != count_entities(*pending.set)) {
                invalid_set = pending.set;
            }
        }
        return invalid_set;
    }

private:
    struct LoadedRange {
        std::size_t table;
        std::size_t first_row;
        std::size_t row_count;
        const Entity* stored_ids;
    };

    struct PendingSet {
        const DisabledSet* set = nullptr;
        std::vector<LoadedRange> ranges = {};
        detail::EnableMask* mask = nullptr;
        bool is_dropped = false;
    };

    /// Writes to `words_` those bits of `blocks_` that are set in `filter`.
    void fill_words(std::uint64_t filter) noexcept {
        for (const BitBlock& block : blocks_) {
            if (block.index < words_.size()) {
                words_[block.index] = block.bits & filter;
            }
        }
    }

    [[nodiscard]] inline std::uint64_t get_block_bits(std::size_t block) const noexcept {
        if (block < words_.size()) [[likely]] {
            return words_[block];
        }
        return block > blocks_.back().index ? 0 : find_block_bits(blocks_, block);
    }

    /// Returns a bit for each of at most 64 `entities`, which is set if `blocks_` has it.
    [[nodiscard]] inline std::uint64_t
    gather_bits(std::span<const Entity> entities) const noexcept {
        if (is_consecutive_word(entities)) {
            const std::size_t first = entities.front().index();
            const std::size_t shift = first % block_bit_count;
            return get_block_bits(first / block_bit_count) >> shift |
                   get_block_bits(first / block_bit_count + 1)
                       << 1U << (block_bit_count - 1 - shift);
        }
        std::uint64_t bits = 0;
        for (std::size_t offset = 0; offset < entities.size(); ++offset) {
            const std::size_t index = entities[offset].index();
            bits |= (get_block_bits(index / block_bit_count) >> index % block_bit_count & 1U)
                    << offset;
        }
        return bits;
    }

    /// Returns the number of rows of `range` that it disabled.
    std::uint64_t disable_rows(detail::EnableMask& mask, const detail::ArchetypeData& archetype,
                               const LoadedRange& range) const noexcept {
        std::uint64_t disabled_count = 0;
        for (std::size_t row = 0; row < range.row_count;) {
            detail::ChunkView view =
                detail::ChunkView::get_rows_from(archetype, range.first_row + row);
            view.row_count = std::min(view.row_count, range.row_count - row);
            const std::span<const Entity> entities{
                range.stored_ids != nullptr ? range.stored_ids + row : view.get_entities().data(),
                view.row_count};
            for (std::size_t offset = 0; offset < view.row_count; offset += block_bit_count) {
                if (const std::uint64_t bits = gather_bits(get_word_entities(entities, offset))) {
                    mask.add_disabled_bits(view, offset, bits);
                    disabled_count += static_cast<std::uint64_t>(std::popcount(bits));
                }
            }
            row += view.row_count;
        }
        return disabled_count;
    }

    const Catalog& catalog_;
    std::map<TypeId, PendingSet> sets_;
    std::uint64_t total_row_count_ = 0;
    std::span<const BitBlock> blocks_; // Of the current set.
    std::vector<std::uint64_t> words_; // The first of `blocks_`, by index.
};

} // namespace cairn::stored
