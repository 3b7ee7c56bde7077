// The type-erased state of one loop over a query.
module;

#include <cstddef>
#include <cstdint>
#include <vector>

export module cairn:query_iteration;

import :change_versions;
import :component_lookup;
import :entity;
import :matches;
import :query_base;
import :weak_ref;

export namespace cairn::detail {

struct RowSelection;

/// A loop takes this many chunks at a time. Finding them together overlaps their cache misses.
inline constexpr std::size_t chunk_batch_size = 16;

/// A loop lists the matching rows of a mixed chunk for this many rows at a time.
inline constexpr std::size_t rows_per_mixed_block = 1024;
using MixedRows = std::uint16_t[rows_per_mixed_block];

/// Consecutive rows of a chunk.
struct RowRun {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// One iteration over a query. While it is active, structural changes throw. It records writes,
/// applies the filters, and keeps the contents of a destroyed world alive. It yields the rows that
/// matched when it began, whatever enable bits and links change meanwhile.
class QueryIteration {
public:
    /// If `may_write`, each chunk that is entered counts as written through the mutable terms.
    QueryIteration(const QueryBase& query, bool may_write);
    QueryIteration(QueryIteration&& other) noexcept;
    QueryIteration& operator=(QueryIteration&& other) noexcept;
    ~QueryIteration();

    /// Returns an iteration that may write, in memory that the world reuses between loops.
    [[nodiscard]] static QueryIteration* acquire(const QueryBase& query);
    static void release(QueryIteration* iteration) noexcept;

    /// Writes up to `max_count` next chunks to `chunks`, and returns their count, which is zero
    /// after the last. Read a chunk's `columns` before calling the user's function on it.
    [[nodiscard]] std::size_t next_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept;

    /// As `next_chunks`, for one. Returns null after the last.
    [[nodiscard]] inline const MatchedChunk* next_chunk() noexcept {
        return next_chunks(&state_.chunk, 1) != 0 ? &state_.chunk : nullptr;
    }

    /// Returns which of the 64 rows from `first_row`, a multiple of 64, match in a mixed `chunk`.
    [[nodiscard]] std::uint64_t get_matching_bits(const MatchedChunk& chunk,
                                                  std::size_t first_row) const noexcept;

    /// Writes the matching rows of the block from `first_row` to `rows`, and returns their count.
    [[nodiscard]] std::size_t list_matching_rows(const MatchedChunk& chunk, std::size_t first_row,
                                                 MixedRows& rows) const noexcept;

    /// As `get_matching_bits`, for the rows in which the term at `index` is not disabled.
    [[nodiscard]] std::uint64_t get_enabled_bits(const MatchedChunk& chunk, std::size_t first_row,
                                                 std::size_t index) const noexcept;

    /// Returns the first run of matching rows from `first_row` of a mixed `chunk`, in which no
    /// optional term changes between enabled and disabled. It is empty if there is none.
    [[nodiscard]] RowRun find_run(const MatchedChunk& chunk, std::size_t first_row) const noexcept;

    /// Makes `next_block` yield the matching rows with parents first, in place of `next_chunks`.
    /// For several threads, the order may depend on history. That needs exclusive access.
    void start_hierarchy(std::size_t thread_count = 1);

    /// Makes `next_block` yield `entities`, whose chunks must have been entered.
    void start_list(std::vector<Entity> entities);

    /// Returns the next rows, which are valid until the next call, or none after the last.
    [[nodiscard]] AddressBlock next_block() noexcept;

    /// After `start_hierarchy`, returns the number of parts that threads may visit concurrently.
    /// They are of similar size, unless a tree is larger than that.
    [[nodiscard]] std::size_t get_part_count() const noexcept;

    /// Calls `visit(context, rows)` for the parts from `begin` to `end`, in place of `next_block`.
    void visit_parts(std::size_t begin, std::size_t end, const void* context,
                     void (*visit)(const void* context, const AddressBlock& rows));

    /// Whether `enter_chunk` has an effect.
    [[nodiscard]] inline bool is_tracked() const noexcept { return state_.is_tracked; }

    /// For callers that iterate the matches themselves: returns whether to visit `chunk`, and if so
    /// records the writes and sets its `bit_source`. Threads may enter different chunks
    /// concurrently.
    [[nodiscard]] bool enter_chunk(MatchedChunk& chunk) const noexcept;

    /// As `ArchetypeTable::get_occupied_bits`.
    [[nodiscard]] std::uint64_t get_occupied_bits(std::size_t word_index) const noexcept;

    /// Declares that later iterations enter each chunk only after this one has left it. Its writes
    /// then keep the version that they would have if it had ended first.
    inline void set_fused() noexcept { state_.is_fused = true; }

    /// Ends a complete iteration, so that `changed` does not report the same writes again.
    void finish() noexcept;

private:
    struct IterationState {
        QueryStore* store = nullptr; // Null unless it is active.
        CachedQuery* query = nullptr;
        const QueryMatches* matches = nullptr;
        RowSelection* selection = nullptr;      // Owned. Only for link filters and `next_block`.
        ChangeVersion* query_version = nullptr; // Null without a `changed` filter.
        ChangeVersion last_version = {};
        ChangeVersion version = {};
        std::size_t backup_count = 0; // Of the store, at the start.
        // `Commands::create` may add an archetype or a chunk meanwhile, so these are not iterators.
        std::size_t next_word = 0;
        std::uint64_t remaining_bits = 0; // Of the word before `next_word`.
        std::size_t match_index = 0;
        std::size_t next_chunk_index = 0; // Plus one, at `match_index`. Zero after its last chunk.
        std::size_t bare_row_count = 0;   // In the archetype without components, at the start.
        WeakRef<ComponentLookup> pool_owner = {}; // Ending the iteration may delete `store`.
        bool may_write = false;
        bool has_writes = false; // To watched components.
        bool has_changed_filter = false;
        bool has_bit_filter = false;         // Enable bits or links may exclude rows.
        bool has_only_target_filter = false; // The rows are exactly the linked rows of `selection`.
        bool is_tracked = false;
        bool is_fused = false;
        MatchedChunk chunk;
    };

    void start_tracking(const QueryBase& query);
    RowSelection& get_selection();
    void clear_unmatched_rows(const MatchedChunk& chunk, std::size_t first_row,
                              std::uint64_t* words, std::size_t word_count) const noexcept;
    [[nodiscard]] bool has_version_advanced() const noexcept;
    [[nodiscard]] std::uint64_t get_optional_edges(const MatchedChunk& chunk, std::size_t first_row,
                                                   std::size_t reference_row) const noexcept;
    std::size_t find_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept;
    std::size_t find_linked_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept;
    std::size_t next_tracked_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept;
    void deactivate() noexcept;

    IterationState state_;
};

} // namespace cairn::detail
