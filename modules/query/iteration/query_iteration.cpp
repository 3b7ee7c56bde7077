// Begins and ends an iteration, advances it from chunk to chunk, and records its writes.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

module cairn;

import :query_store;

namespace cairn::detail {
namespace {

// Returns the bytes from the chunk at `index` to the one to prefetch, for a loop that reads
// `row_bytes` of each row. Hiding memory latency takes several kilobytes in flight, and more would
// evict data from the L1 cache.
std::ptrdiff_t get_prefetch_offset(const ArchetypeData& archetype, std::size_t index,
                                   std::size_t row_bytes) noexcept {
    constexpr std::size_t bytes_in_flight = 8192;
    const auto bytes = static_cast<std::uint32_t>(
        std::clamp(archetype.layout.capacity * row_bytes, bytes_in_flight / 8, bytes_in_flight));
    const std::size_t later = std::min<std::size_t>(index + std::uint32_t{bytes_in_flight} / bytes,
                                                    archetype.used_chunk_count - 1);
    return static_cast<std::ptrdiff_t>(
        reinterpret_cast<std::uintptr_t>(archetype.chunks[later].data) -
        reinterpret_cast<std::uintptr_t>(archetype.chunks[index].data));
}

constexpr std::uint32_t max_prefetched_offset = 1U << 14U;

bool is_bare_archetype(const ArchetypeData* archetype) noexcept {
    return archetype->layout.types.empty();
}

} // namespace

QueryIteration::QueryIteration(const QueryBase& query, bool may_write) {
    QueryStore& store = get_store(query.lookup_);
    const CachedQuery& cached = *query.cached_;
    state_.matches = &store.get_matches(*query.cached_);
    state_.query = query.cached_;
    state_.store = &store;
    state_.may_write = may_write && !cached.conditions.written.empty();
    state_.version = store.version_counter.get_shared();
    state_.backup_count = store.get_backup_count();
    if (store.query_cache.has_changed_filter() || cached.has_masked_type ||
        !cached.conditions.link_filters.empty() || cached.conditions.required.empty())
        [[unlikely]] {
        start_tracking(query);
    }
    store.iteration_count.fetch_add(1, std::memory_order_relaxed);
}

// A `changed` query reports the versions after that of its last iteration, and increments the
// counter. Its own writes get the value before the increment, so it does not report them.
void QueryIteration::start_tracking(const QueryBase& query) {
    QueryStore& store = *state_.store;
    const QueryConditions& conditions = state_.query->conditions;
    if (!conditions.link_filters.empty()) {
        RowSelection& selection = get_selection();
        std::unique_ptr<RowSelection> owner{
            &selection}; // The destructor does not run if this throws.
        selection.find_linked_rows(store, conditions.link_filters, query.link_targets_);
        if (!selection.has_required_target && !conditions.link_filters.front().has_target()) {
            selection.link_view = store.get_view(state_.query->link_view, conditions);
        }
        selection.list_chunks(store);
        state_.has_only_target_filter =
            selection.has_required_target && !state_.query->has_masked_type;
        state_.selection = owner.release();
    }
    state_.has_bit_filter = state_.query->has_masked_type || !conditions.link_filters.empty();
    state_.has_writes =
        state_.may_write && std::ranges::any_of(conditions.written, [&](TypeKey key) {
            return store.chunk_pool.find_versions(key) != nullptr;
        });
    state_.has_changed_filter = !conditions.changed.empty();
    if (state_.has_changed_filter) {
        state_.query_version = &query.last_version_;
        state_.last_version = query.last_version_;
        state_.version = store.version_counter.increment();
    }
    // `Commands::create` appends rows to the archetype without components during an iteration.
    // Whether it reached them would depend on the chunk size, so `next_tracked_chunks` skips all.
    if (conditions.required.empty()) {
        const auto bare = std::ranges::find_if(state_.matches->archetypes, is_bare_archetype);
        state_.bare_row_count = bare != state_.matches->archetypes.end() ? (*bare)->row_count : 0;
    }
    state_.is_tracked = state_.has_bit_filter || state_.has_writes || state_.has_changed_filter ||
                        conditions.required.empty();
}

RowSelection& QueryIteration::get_selection() {
    if (state_.selection == nullptr) {
        RowSelection* const pooled = state_.query->pooled_selection.exchange(nullptr);
        state_.selection = pooled != nullptr ? pooled : new RowSelection;
    }
    return *state_.selection;
}

QueryIteration::QueryIteration(QueryIteration&& other) noexcept
    : state_{std::exchange(other.state_, {})} {}

QueryIteration& QueryIteration::operator=(QueryIteration&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
}

QueryIteration::~QueryIteration() {
    if (state_.store != nullptr) {
        deactivate();
    }
}

QueryIteration* QueryIteration::acquire(const QueryBase& query) {
    const auto deallocate = [](void* pointer) { ::operator delete(pointer); };
    std::unique_ptr<void, decltype(deallocate)> memory{
        get_store(query.lookup_).pooled_iteration.exchange(nullptr)};
    if (memory == nullptr) {
        memory.reset(::operator new(sizeof(QueryIteration)));
    }
    (::new (memory.get()) QueryIteration{query, true})->state_.pool_owner = query.lookup_;
    return static_cast<QueryIteration*>(memory.release());
}

void QueryIteration::release(QueryIteration* iteration) noexcept {
    const WeakRef<ComponentLookup> owner = iteration->state_.pool_owner;
    iteration->~QueryIteration();
    auto* const store = static_cast<QueryStore*>(owner.try_get());
    ::operator delete(store != nullptr ? store->pooled_iteration.exchange(iteration) : iteration);
}

std::uint64_t QueryIteration::get_occupied_bits(std::size_t word_index) const noexcept {
    return state_.store->archetypes.get_occupied_bits(word_index);
}

[[gnu::always_inline]] inline std::size_t
QueryIteration::find_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept {
    const QueryMatches& matches = *state_.matches;
    const QueryConditions& conditions = state_.query->conditions;
    ArchetypeData* const* const archetypes = matches.archetypes.data();
    const ColumnHandle* const columns = matches.columns.data();
    const std::size_t column_count = conditions.terms.size() + 1;
    const std::size_t last_match = matches.archetypes.size() - 1;
    MatchedChunk* next = chunks;
    MatchedChunk* const end = chunks + max_count;
    std::uint64_t bits = state_.remaining_bits;
    while (next != end) {
        if (state_.next_chunk_index != 0) {
            const ArchetypeData& archetype = *archetypes[state_.match_index];
            const std::size_t index = state_.next_chunk_index++ - 1;
            *next =
                get_matched_chunk(archetype, index, columns + state_.match_index * column_count);
            next++->prefetch_offset = get_prefetch_offset(archetype, index, conditions.row_bytes);
            if (index + 1 == archetype.used_chunk_count) {
                state_.next_chunk_index = 0;
            }
        } else if (bits != 0) {
            const MatchWord& word = matches.words[state_.next_word - 1];
            do {
                const std::size_t match_index = word.get_match_index(pop_lowest_bit(bits));
                __builtin_prefetch(
                    archetypes[std::min(match_index + chunk_batch_size, last_match)]);
                const ArchetypeData& archetype = *archetypes[match_index];
                if (archetype.used_chunk_count != 1) {
                    state_.match_index = match_index;
                    state_.next_chunk_index = 1;
                    break;
                }
                *next = get_last_chunk(archetype, columns + match_index * column_count);
                __builtin_prefetch(next->data +
                                   std::to_underlying(next->columns[column_count - 1]) %
                                       max_prefetched_offset);
                ++next;
            } while (bits != 0 && next != end);
        } else if (state_.next_word != matches.words.size()) {
            const MatchWord& word = matches.words[state_.next_word++];
            bits = word.bits & state_.store->archetypes.get_occupied_bits(word.word_index);
        } else {
            break;
        }
    }
    state_.remaining_bits = bits;
    return static_cast<std::size_t>(next - chunks);
}

std::size_t QueryIteration::find_linked_chunks(MatchedChunk* chunks,
                                               std::size_t max_count) noexcept {
    RowSelection& selection = *state_.selection;
    const QueryMatches& matches = *state_.matches;
    const std::size_t column_count = state_.query->conditions.terms.size() + 1;
    std::size_t count = 0;
    while (count != max_count && selection.next_index != selection.linked_chunks.size()) {
        const auto [creation_index, chunk_index] = selection.linked_chunks[selection.next_index++];
        const auto word = std::ranges::lower_bound(matches.words, creation_index / 64, {},
                                                   &MatchWord::word_index);
        if (word != matches.words.end() && word->word_index == creation_index / 64 &&
            get_row_bit(&word->bits, creation_index % 64)) {
            const std::size_t index = word->get_match_index(creation_index % 64);
            chunks[count++] = get_matched_chunk(*matches.archetypes[index], chunk_index,
                                                &matches.columns[index * column_count]);
        }
    }
    return count;
}

std::size_t QueryIteration::next_chunks(MatchedChunk* chunks, std::size_t max_count) noexcept {
    return state_.is_tracked ? next_tracked_chunks(chunks, max_count)
                             : find_chunks(chunks, max_count);
}

[[gnu::noinline]] std::size_t QueryIteration::next_tracked_chunks(MatchedChunk* chunks,
                                                                  std::size_t max_count) noexcept {
    // A new archetype without components would move the `columns` of the other chunks.
    const bool may_be_bare = state_.query->conditions.required.empty();
    max_count = may_be_bare ? 1 : max_count;
    const bool has_chunk_list = state_.selection != nullptr && state_.selection->has_chunk_list();
    while (const std::size_t found_count = has_chunk_list ? find_linked_chunks(chunks, max_count)
                                                          : find_chunks(chunks, max_count)) {
        if (MatchedChunk& chunk = chunks[0]; may_be_bare && is_bare_archetype(chunk.archetype)) {
            const std::size_t first_row =
                std::size_t{chunk.archetype->layout.capacity} *
                state_.store->chunk_pool.get_info(chunk.chunk_id)->chunk_index;
            if (first_row >= state_.bare_row_count) {
                continue;
            }
            chunk.row_count = static_cast<std::uint32_t>(
                std::min<std::size_t>(chunk.row_count, state_.bare_row_count - first_row));
        }
        std::size_t count = 0;
        for (std::size_t i = 0; i < found_count; ++i) {
            if (enter_chunk(chunks[i]) && count++ != i) {
                chunks[count - 1] = chunks[i];
            }
        }
        if (count != 0) {
            return count;
        }
    }
    return 0;
}

// Whether another `changed` query has incremented the counter since this iteration began.
bool QueryIteration::has_version_advanced() const noexcept {
    const ChangeVersion expected{std::to_underlying(state_.version) +
                                 (state_.has_changed_filter ? 1U : 0U)};
    return !state_.is_fused && state_.store->version_counter.get_shared() != expected;
}

bool QueryIteration::enter_chunk(MatchedChunk& chunk) const noexcept {
    const QueryConditions& conditions = state_.query->conditions;
    if (state_.has_changed_filter &&
        !state_.query->has_changed(chunk.chunk_id, state_.last_version)) {
        return false;
    }
    if (state_.has_only_target_filter) {
        if (state_.selection->get_linked_rows(*state_.store, chunk, 0).empty()) {
            return false;
        }
        chunk.bit_source = this;
    } else if (state_.has_bit_filter) {
        bool has_match = false;
        bool is_mixed = false;
        for (std::size_t row = 0; row < chunk.row_count && !(has_match && is_mixed);
             row += rows_per_word) {
            const std::uint64_t bits = get_matching_bits(chunk, row);
            has_match = has_match || bits != 0;
            is_mixed = is_mixed || bits != get_low_bits(chunk.row_count - row) ||
                       (get_optional_edges(chunk, row, chunk.row_count) & bits) != 0;
        }
        if (!has_match) {
            return false;
        }
        chunk.bit_source = is_mixed ? this : nullptr;
    }
    if (state_.has_writes && !chunk.archetype->watched_versions.empty()) {
        conditions.mark_written(*chunk.archetype, chunk.chunk_id,
                                has_version_advanced() ? state_.store->version_counter.get_shared()
                                                       : state_.version);
    }
    return true;
}

void QueryIteration::finish() noexcept {
    if (state_.query_version != nullptr) {
        *state_.query_version = std::max(*state_.query_version, state_.version);
    }
    deactivate();
}

void QueryIteration::deactivate() noexcept {
    QueryStore& store = *state_.store;
    // A nested `changed` query advanced the version counter. Mark the written columns again, so
    // that it reports later writes.
    if (state_.may_write && has_version_advanced()) [[unlikely]] {
        for (const ArchetypeData* archetype : state_.matches->archetypes) {
            for_each_chunk(*archetype, 0, [&](const ChunkView& chunk) {
                state_.query->conditions.mark_written(*archetype, chunk.get_chunk_id(),
                                                      store.version_counter.get_shared());
            });
        }
    }
    if (state_.selection != nullptr) [[unlikely]] {
        state_.selection->clear();
        delete state_.query->pooled_selection.exchange(state_.selection);
    }
    state_.store = nullptr;
    if (store.iteration_count.fetch_sub(1, std::memory_order_relaxed) == 1) {
        if (store.backup_count != 0) [[unlikely]] {
            store.clear_backups();
        }
        if (store.has_deferred_work) [[unlikely]] {
            store.on_idle(store);
        }
    }
}

} // namespace cairn::detail
