// The type-erased functions of a query that do not change the world.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

module cairn;

import :query_store;

namespace cairn::detail {

CachedQuery& QueryBase::find_or_create(ComponentLookup& lookup, QuerySpec spec) {
    auto& store = static_cast<QueryStore&>(lookup);
    return store.query_cache.find_or_create(spec, store.archetypes);
}

CachedQuery& QueryBase::find_or_create(ComponentLookup& lookup, CachedQuery& parent,
                                       FilterKind kind,
                                       std::initializer_list<const TypeList*> groups) {
    auto& store = static_cast<QueryStore&>(lookup);
    return store.query_cache.find_or_create(parent, kind, groups, store);
}

const QueryMatches& QueryBase::get_matches() const {
    return get_store(lookup_).get_matches(*cached_);
}

std::uint64_t QueryBase::get_reset_count() const {
    return get_store(lookup_).get_reset_count();
}

QueryBase QueryBase::add_link_filter(LinkFilterKind kind, const ComponentType& relation,
                                     Entity target) const {
    QueryStore& store = get_store(lookup_);
    if (const LinkTable* table = store.relations.find(relation.get_key())) {
        table->type.check_same_type(relation);
    }
    const LinkFilter filter{relation.get_key(), kind};
    QueryBase query = *this;
    if (filter.has_target()) {
        const auto index = static_cast<std::size_t>(
            std::ranges::count_if(cached_->conditions.link_filters, &LinkFilter::has_target));
        if (index == link_targets_.size()) {
            fail(ErrorCode::limit,
                 "a query cannot have more than {} link filters with a target; test the others "
                 "with where and linked",
                 index);
        }
        query.link_targets_[index] = target;
    }
    query.cached_ = &store.query_cache.find_or_create(*cached_, filter);
    query.last_version_ = {};
    return query;
}

const std::vector<ArchetypeData*>& QueryBase::get_archetypes() const {
    get_store(lookup_).get_matches(*cached_);
    if (!cached_->conditions.link_filters.empty()) {
        fail(ErrorCode::invalid_argument, "with_link and without_link select rows, so the query "
                                          "has no archetypes(); use each_chunk or select");
    }
    return cached_->matches.archetypes;
}

bool QueryBase::matches_whole_archetypes() const {
    get_store(lookup_).get_matches(*cached_);
    return !cached_->has_masked_type && cached_->conditions.changed.empty() &&
           cached_->conditions.link_filters.empty();
}

std::size_t QueryBase::count_rows() const {
    std::size_t count = 0;
    if (matches_whole_archetypes()) {
        const QueryMatches& matches = cached_->matches;
        for (const MatchWord& word : matches.words) {
            for (auto bits =
                     word.bits & get_store(lookup_).archetypes.get_occupied_bits(word.word_index);
                 bits != 0;) {
                count += matches.archetypes[word.get_match_index(pop_lowest_bit(bits))]->row_count;
            }
        }
        return count;
    }
    QueryIteration iteration{*this, false};
    for_each_matched_chunk(iteration, [&](const MatchedChunk& chunk) {
        count += chunk.bit_source == nullptr ? chunk.row_count : 0;
        for (std::size_t row = 0; chunk.bit_source != nullptr && row < chunk.row_count;
             row += rows_per_word) {
            count +=
                static_cast<std::size_t>(std::popcount(iteration.get_matching_bits(chunk, row)));
        }
    });
    return count;
}

bool QueryBase::has_rows() const {
    return QueryIteration{*this, false}.next_chunk() != nullptr;
}

bool QueryBase::contains_entity(Entity entity) const {
    QueryStore& store = get_store(lookup_);
    store.get_matches(*cached_); // Checks the query's types.
    const PackedRow row = store.entity_index.find_location(entity);
    if (row == invalid_row) {
        return false;
    }
    const QueryConditions& conditions = cached_->conditions;
    const ArchetypeData& archetype = *store.unpack_row(row).chunk->archetype;
    return conditions.may_match(archetype) && conditions.matches_bits(archetype, row) &&
           cached_->has_changed(static_cast<std::uint32_t>(store.entity_index.get_chunk_id(row)),
                                last_version_) &&
           matches_link_filters(store, conditions.link_filters, link_targets_.data(), entity);
}

std::vector<Entity> QueryBase::select_rows() const {
    if (matches_whole_archetypes()) {
        return collect_entities(cached_->matches.archetypes);
    }
    std::vector<Entity> entities = reserve_entity_list(count_rows());
    QueryIteration iteration{*this, false};
    for_each_matched_chunk(iteration, [&](const MatchedChunk& chunk) {
        const Entity* const ids = chunk.get_column<EntityArgument>();
        if (chunk.bit_source == nullptr) {
            entities.insert(entities.end(), ids, ids + chunk.row_count);
        } else {
            for_each_matching_row(chunk, [&](std::size_t row) { entities.push_back(ids[row]); });
        }
    });
    iteration.finish();
    return entities;
}

void QueryBase::set_all_enabled(const ComponentType& type, bool enabled,
                                std::vector<Entity> (*select)(const QueryBase&)) const {
    struct RowBits {
        std::size_t word_index;
        std::uint64_t bits;
    };
    std::vector<RowBits> words;
    ChangeGuard guard{this};
    if (select != nullptr) {
        for (const Entity entity : select(*this)) {
            const ComponentLookup& lookup = lookup_.get();
            const PackedRow row = lookup.get_packed_row(entity);
            if (lookup.unpack_row(row).chunk->archetype->layout.find_typed_column(type) !=
                nullptr) {
                words.push_back({row / rows_per_word, std::uint64_t{1} << row % rows_per_word});
            }
        }
    } else {
        const EntityIndex& index = lookup_.get().entity_index;
        QueryIteration iteration{*this, false};
        for_each_matched_chunk(iteration, [&](const MatchedChunk& chunk) {
            const bool has_type = chunk.archetype->layout.find_typed_column(type) != nullptr;
            for (std::size_t row = 0; has_type && row < chunk.row_count; row += rows_per_word) {
                words.push_back({index.pack_row(chunk.chunk_id, row) / rows_per_word,
                                 chunk.bit_source != nullptr
                                     ? iteration.get_matching_bits(chunk, row)
                                     : get_low_bits(chunk.row_count - row)});
            }
        });
        iteration.finish();
    }
    QueryStore& store = get_store(lookup_);
    // Toggling no bit makes the backups, so that a failure changes nothing.
    for (const auto& [word_index, bits] : words) {
        store.set_rows_enabled(type.get_key(), word_index, 0, enabled);
    }
    for (const auto& [word_index, bits] : words) {
        store.set_rows_enabled(type.get_key(), word_index, bits, enabled);
    }
    guard.commit();
}

} // namespace cairn::detail
