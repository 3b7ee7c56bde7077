// Combines the archetypes of a step that have one chunk into tiles, on which each system makes one
// call. Switching systems for each small archetype would mispredict every call and every loop.
//
// The lists of chunks are kept between runs, and patched where a row count changed. An archetype
// that becomes empty or large keeps its entries, without rows, since it may well come back.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn.systems:tile_plan;

import cairn;
import :step_plan;

namespace cairn::detail {

/// The chunks of one system in one tile.
struct TileCall {
    std::size_t system_index = 0;
    std::span<const MatchedChunk> chunks = {};
};

struct Tile {
    std::span<const TileCall> calls = {};
    std::size_t archetype_count = 0;
    std::uint64_t work = 0; ///< As of the last update.
    std::size_t bytes = 0;  ///< That the systems access.
};

class TilePlan {
public:
    /// Call it after the archetypes of `plan` changed. Later updates then allocate nothing.
    void reset(const StepPlan& plan) {
        member_words_.assign(plan.words.size(), 0);
        positions_.resize(plan.get_call_count());
        cursors_.resize(plan.systems.size());
        chunks_.reserve(plan.get_call_count());
        calls_.reserve(plan.get_call_count());
        tiles.reserve(plan.archetypes.size());
        large_archetypes.reserve(plan.archetypes.size());
        members_.reserve(plan.archetypes.size());
        rebuild(plan, 1);
    }

    /// Brings `tiles` and `large_archetypes` up to date. Each of `thread_count` threads gets
    /// several tiles. `iteration` is any one of the step's.
    void update(const StepPlan& plan, const QueryIteration& iteration, std::size_t thread_count) {
        const auto get_occupied_bits = [&](const WordPlan& word) {
            return word.bits & iteration.get_occupied_bits(word.word_index);
        };
        bool is_valid = true;
        for (std::size_t i = 0; i < plan.words.size(); ++i) {
            const std::uint64_t bits = member_words_[i] | get_occupied_bits(plan.words[i]);
            is_valid &= std::exchange(member_words_[i], bits) == bits;
        }
        for (Member& member : members_) {
            const ArchetypeData& archetype = *member.archetype;
            if (archetype.row_count != member.row_count ||
                archetype.tail.data != member.tail.data || archetype.tail.id != member.tail.id)
                [[unlikely]] {
                is_valid &= update_member(plan, member);
            }
        }
        // A tile is split only at twice a limit, so that a small change does not rebuild them all.
        is_valid = is_valid && std::ranges::none_of(tiles, [&](const Tile& tile) {
                       return tile.archetype_count > 1 && tile.work != 0 &&
                              exceeds_limits(tile, thread_count, 2);
                   });
        if (2 * empty_count_ > members_.size() + 16) {
            std::ranges::transform(plan.words, member_words_.begin(), get_occupied_bits);
            is_valid = false;
        }
        if (!is_valid) {
            rebuild(plan, thread_count);
        }
    }

    std::vector<Tile> tiles;
    std::vector<const ArchetypePlan*> large_archetypes; ///< Those with several chunks.

private:
    static constexpr std::size_t max_tile_bytes = 64 << 10; // Stays in the L2 cache.
    static constexpr std::uint32_t no_tile = ~std::uint32_t{0};

    /// An archetype that had rows recently, as of the last update.
    struct Member {
        const ArchetypeData* archetype = nullptr;
        std::size_t row_count = 0;
        ChunkRef tail = {};
        const ArchetypePlan* plan = nullptr;
        std::uint32_t tile_index = no_tile;
        bool is_large = false;
    };

    [[nodiscard]] bool exceeds_limits(const Tile& tile, std::size_t thread_count,
                                      std::size_t factor) const noexcept {
        return tile.bytes >= factor * max_tile_bytes ||
               (thread_count > 1 && tile.work * 4 * thread_count >= factor * total_work_);
    }

    /// Returns false if the archetype needs a tile, and has none.
    bool update_member(const StepPlan& plan, Member& member) noexcept {
        const ArchetypeData& archetype = *member.archetype;
        const Member old = member;
        member.row_count = archetype.row_count;
        member.tail = archetype.tail;
        member.is_large = archetype.used_chunk_count > 1;
        empty_count_ += std::size_t{member.row_count == 0} - std::size_t{old.row_count == 0};
        total_work_ += (member.row_count - old.row_count) * member.plan->calls.size();
        if (member.is_large && !old.is_large) {
            large_archetypes.insert(std::ranges::lower_bound(large_archetypes, member.plan),
                                    member.plan);
        } else if (old.is_large && !member.is_large) {
            std::erase(large_archetypes, member.plan);
        }
        if (member.tile_index == no_tile) {
            return member.is_large;
        }
        const std::size_t row_count = member.is_large ? 0 : member.row_count;
        const std::size_t added_count =
            row_count - (old.is_large ? 0 : old.row_count); // May wrap around.
        tiles[member.tile_index].work += added_count * member.plan->calls.size();
        tiles[member.tile_index].bytes += added_count * member.plan->prefetched_row_bytes;
        for (const KernelCall& call : member.plan->calls) {
            MatchedChunk& chunk = chunks_[positions_[plan.get_call_index(call)]];
            chunk = get_last_chunk(archetype, call.columns);
            chunk.row_count = static_cast<std::uint32_t>(row_count);
        }
        return true;
    }

    void rebuild(const StepPlan& plan, std::size_t thread_count) {
        tiles.clear();
        large_archetypes.clear();
        calls_.clear();
        chunks_.clear();
        members_.clear();
        total_work_ = 0;
        for (std::size_t i = 0; i < plan.words.size(); ++i) {
            for (std::uint64_t bits = member_words_[i]; bits != 0;) {
                const ArchetypePlan& next =
                    plan.archetypes[plan.words[i].get_match_index(pop_lowest_bit(bits))];
                members_.push_back({.archetype = next.archetype, .plan = &next});
                total_work_ += next.archetype->row_count * next.calls.size();
            }
        }
        for (std::span<Member> remaining = members_; !remaining.empty();) {
            remaining = remaining.subspan(add_tile(remaining, plan, thread_count));
        }
        total_work_ = 0;
        empty_count_ = members_.size();
        for (Member& member : members_) {
            update_member(plan, member);
        }
    }

    /// Adds a tile, whose chunks have no rows yet, for a prefix of `members`. Returns its length.
    std::size_t add_tile(std::span<Member> members, const StepPlan& plan,
                         std::size_t thread_count) {
        Tile tile;
        std::size_t length = 0;
        for (; length < members.size(); ++length) {
            const ArchetypePlan& next = *members[length].plan;
            if (next.archetype->used_chunk_count > 1) {
                continue;
            }
            tile.work += next.archetype->row_count * next.calls.size();
            tile.bytes += next.archetype->row_count * next.prefetched_row_bytes;
            if (tile.archetype_count != 0 && exceeds_limits(tile, thread_count, 1)) {
                break;
            }
            ++tile.archetype_count;
            members[length].tile_index = static_cast<std::uint32_t>(tiles.size());
        }

        // A counting sort of the calls by system.
        const auto for_each_call = [&](auto visit) {
            for (const Member& member : members.first(length)) {
                if (member.tile_index != no_tile) {
                    std::ranges::for_each(member.plan->calls, visit);
                }
            }
        };
        std::ranges::fill(cursors_, 0);
        for_each_call([&](const KernelCall& call) { ++cursors_[call.system_index]; });
        const std::size_t first_call = calls_.size();
        for (std::size_t system_index = 0; system_index < cursors_.size(); ++system_index) {
            if (const std::size_t count = std::exchange(cursors_[system_index], chunks_.size());
                count != 0) {
                chunks_.resize(chunks_.size() + count);
                calls_.push_back({system_index, std::span{chunks_}.last(count)});
            }
        }
        for_each_call([&](const KernelCall& call) {
            positions_[plan.get_call_index(call)] = cursors_[call.system_index]++;
        });
        tiles.push_back({std::span{calls_}.subspan(first_call), tile.archetype_count});
        return length;
    }

    std::vector<Member> members_;             // In creation order.
    std::vector<std::uint64_t> member_words_; // By word of the plan: the bits of the members.
    std::vector<std::size_t> positions_;      // In `chunks_`, by index of a `KernelCall`.
    std::vector<MatchedChunk> chunks_;        // By tile, and then by system. It never reallocates.
    std::vector<TileCall> calls_;             // Nor does this.
    std::vector<std::size_t> cursors_;        // By system.
    std::uint64_t total_work_ = 0;
    std::size_t empty_count_ = 0; // Of the members.
};

} // namespace cairn::detail
