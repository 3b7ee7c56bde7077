// Pure systems that run together: all of them on one chunk or tile, and then all on the next. A
// system with a `Parent` term is a step by itself.
//
// Work is measured in calls of one system's function for one row.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

module cairn.systems:fused_step;

import cairn;
import :kernel;
import :step_plan;
import :system;
import :tile_plan;
import :work_distributor;
import :worker_pool;

namespace cairn::detail {

/// The trees of a system with a `Parent` term.
struct HierarchyWork {
    static constexpr std::uint64_t work_per_part = 100; // About the rows in one.

    [[nodiscard]] std::size_t get_part_count() const noexcept { return iteration.get_part_count(); }
    [[nodiscard]] std::uint64_t get_total_work() const noexcept {
        return get_part_count() * work_per_part;
    }
    [[nodiscard]] static std::uint64_t find_part(std::uint64_t offset) noexcept {
        return round_up(offset, work_per_part);
    }
    void run_parts(std::uint64_t begin, std::uint64_t end) const {
        iteration.visit_parts(find_part(begin) / work_per_part, find_part(end) / work_per_part,
                              system.instance, system.hierarchy_kernel);
    }

    const ErasedSystem& system;
    QueryIteration& iteration;
};

class FusedStep {
public:
    /// Runs the systems, and returns the number of threads that it requested.
    /// The iterations begin in system order, so each reads the same change version as in a
    /// sequential run. The versions of a chunk then depend only on what earlier systems did to that
    /// chunk.
    std::size_t run(World& world, Commands& commands, WorkerPool& workers) {
        const ScopeExit end_iterations{[this] { iterations_.clear(); }};
        iterations_.reserve(plan.systems.size());
        for (const PlannedSystem& system : plan.systems) {
            system.start(system.instance, world, commands);
            iterations_.emplace_back(*system.query, true).set_fused();
        }

        std::size_t thread_count = 1;
        if (plan.systems.front().hierarchy_kernel != nullptr) {
            iterations_.front().start_hierarchy(workers.get_max_thread_count());
            const HierarchyWork work{plan.systems.front(), iterations_.front()};
            thread_count = distributor_.run(work, workers);
        } else {
            build_work_ranges(workers.get_max_thread_count());
            thread_count = distributor_.run(*this, workers);
        }
        std::ranges::for_each(iterations_, &QueryIteration::finish);
        return thread_count;
    }

    // For `DivisibleWork`, whose parts are the chunks and the tiles.

    [[nodiscard]] std::uint64_t get_total_work() const noexcept { return total_work_; }
    [[nodiscard]] std::size_t get_part_count() const noexcept { return chunk_count_; }

    [[nodiscard]] std::uint64_t find_part(std::uint64_t offset) const noexcept {
        const auto [range_index, chunk_index] = find_chunk(offset);
        return range_index == ranges_.size()
                   ? total_work_
                   : ranges_[range_index].work_offset +
                         chunk_index * ranges_[range_index].get_work_per_chunk();
    }

    void run_parts(std::uint64_t begin_offset, std::uint64_t end_offset) const {
        const ChunkCursor end = find_chunk(end_offset);
        const std::size_t range_end = end.range_index + (end.chunk_index != 0 ? 1 : 0);
        for (ChunkCursor cursor = find_chunk(begin_offset); cursor.range_index < range_end;
             cursor = {cursor.range_index + 1, 0}) {
            const WorkRange& range = ranges_[cursor.range_index];
            if (range.tile != nullptr) {
                run_tile(*range.tile);
                continue;
            }
            const std::size_t chunk_end =
                cursor.range_index == end.range_index ? end.chunk_index : range.chunk_count;
            for (; cursor.chunk_index < chunk_end; ++cursor.chunk_index) {
                run_chunk(*range.plan, cursor);
            }
        }
    }

    StepPlan plan;

private:
    /// During one run, the chunks of an archetype, or else a tile.
    struct WorkRange {
        [[nodiscard]] inline std::uint64_t get_work_per_chunk() const noexcept {
            return chunk_count == 1 ? work : plan->archetype->layout.capacity * plan->calls.size();
        }

        std::uint64_t work_offset = 0; ///< The work in all earlier ranges.
        std::uint64_t work = 0;
        std::size_t chunk_count = 1;
        const ArchetypePlan* plan = nullptr;
        const Tile* tile = nullptr;
    };

    struct ChunkCursor {
        std::size_t range_index = 0;
        std::size_t chunk_index = 0;
    };

    void build_work_ranges(std::size_t thread_count) {
        are_tiles_stale_ |= plan.update();
        if (are_tiles_stale_) {
            tiles_.reset(plan);
            ranges_.reserve(plan.archetypes.size());
            are_tiles_stale_ = false;
        }
        tiles_.update(plan, iterations_.front(), thread_count);
        ranges_.clear();
        total_work_ = 0;
        chunk_count_ = 0;
        is_tracked_ = std::ranges::any_of(iterations_, &QueryIteration::is_tracked);
        const auto add_range = [&](WorkRange range) {
            range.work_offset = total_work_;
            total_work_ += range.work;
            chunk_count_ += range.chunk_count;
            ranges_.push_back(range);
        };
        for (const ArchetypePlan* next : tiles_.large_archetypes) {
            add_range({.work = next->archetype->row_count * next->calls.size(),
                       .chunk_count = next->archetype->used_chunk_count,
                       .plan = next});
        }
        for (const Tile& tile : tiles_.tiles) {
            if (tile.work != 0) {
                add_range({.work = tile.work, .tile = &tile});
            }
        }
    }

    /// Prefetches the chunk after `cursor`, in any archetype, during `block_count` blocks.
    [[nodiscard]] inline ChunkPrefetcher
    make_prefetcher(ChunkCursor cursor, const std::size_t block_count) const noexcept {
        if (++cursor.chunk_index == ranges_[cursor.range_index].chunk_count) {
            cursor = {cursor.range_index + 1, 0};
        }
        if (cursor.range_index == ranges_.size() || ranges_[cursor.range_index].plan == nullptr) {
            return {};
        }
        const ArchetypePlan& next = *ranges_[cursor.range_index].plan;
        const MatchedChunk chunk = get_matched_chunk(*next.archetype, cursor.chunk_index, nullptr);
        const std::size_t line_count =
            chunk.row_count * next.prefetched_row_bytes / cache_line_size;
        return {.lines_per_block = line_count / block_count + 1,
                .next_column = next.prefetched_columns.data(),
                .columns_end = next.prefetched_columns.data() + next.prefetched_columns.size(),
                .chunk_address = reinterpret_cast<std::uintptr_t>(chunk.data),
                .row_count = chunk.row_count};
    }

    /// Returns the first chunk that starts at or after `work_offset`.
    [[nodiscard]] ChunkCursor find_chunk(std::uint64_t work_offset) const noexcept {
        if (work_offset >= total_work_) {
            return {ranges_.size(), 0};
        }
        const auto next =
            std::ranges::upper_bound(ranges_, work_offset, {}, &WorkRange::work_offset);
        const auto index = static_cast<std::size_t>(next - ranges_.begin()) - 1;
        const WorkRange& range = ranges_[index];
        const std::uint64_t chunk_work = range.get_work_per_chunk();
        const std::size_t chunk_index =
            (work_offset - range.work_offset + chunk_work - 1) / chunk_work;
        return chunk_index < range.chunk_count ? ChunkCursor{index, chunk_index}
                                               : ChunkCursor{index + 1, 0};
    }

    inline void run_chunk(const ArchetypePlan& archetype_plan, ChunkCursor cursor) const {
        MatchedChunk chunk =
            get_matched_chunk(*archetype_plan.archetype, cursor.chunk_index, nullptr);
        const std::size_t block_count =
            chunk.row_count / kernel_block_rows * archetype_plan.calls.size();
        auto prefetcher =
            block_count != 0 ? make_prefetcher(cursor, block_count) : ChunkPrefetcher{};
        if (prefetcher.chunk_address != 0 &&
            cursor.chunk_index + 1 != archetype_plan.archetype->used_chunk_count) {
            // A mixed chunk prefetches only the rows that it visits.
            chunk.prefetch_offset = static_cast<std::ptrdiff_t>(
                prefetcher.chunk_address - reinterpret_cast<std::uintptr_t>(chunk.data));
        }
        for (const KernelCall& call : archetype_plan.calls) {
            chunk.columns = call.columns;
            chunk.bit_source = nullptr;
            if (!is_tracked_ || iterations_[call.system_index].enter_chunk(chunk)) {
                call.kernel(call.instance, &chunk, 1, prefetcher);
            }
        }
    }

    void run_tile(const Tile& tile) const {
        ChunkPrefetcher prefetcher;
        for (const auto& [system_index, chunks] : tile.calls) {
            const PlannedSystem& system = plan.systems[system_index];
            const QueryIteration& iteration = iterations_[system_index];
            if (!iteration.is_tracked()) [[likely]] {
                system.kernel(system.instance, chunks.data(), chunks.size(), prefetcher);
                continue;
            }
            for (MatchedChunk chunk : chunks) {
                if (chunk.row_count != 0 && iteration.enter_chunk(chunk)) {
                    system.kernel(system.instance, &chunk, 1, prefetcher);
                }
            }
        }
    }

    TilePlan tiles_;
    bool are_tiles_stale_ = true;
    WorkDistributor distributor_;

    // These describe one run. They are members so that later runs reuse their capacity.
    std::vector<WorkRange> ranges_;
    std::vector<QueryIteration> iterations_;
    std::uint64_t total_work_ = 0;
    std::size_t chunk_count_ = 0;
    bool is_tracked_ = false;
};

} // namespace cairn::detail
