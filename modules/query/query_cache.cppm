// The distinct queries of a world.
//
// A query is identified by the value of its conditions. In front of that is a hash table keyed by
// the addresses of its type lists, so a temporary query costs one lookup per builder. Threads that
// read a world may all create queries, so entries are only added, and are found without a lock.
module;

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

module cairn:query_cache;

import :archetype_table;
import :cached_query;
import :component_type;
import :owned_type;
import :query_base;
import :query_conditions;
import :store;
import :terms;
import :type_key;
import :type_list;

namespace cairn::detail {

namespace {

template <class T>
void insert_sorted(std::vector<T>& set, const T& value) {
    const auto next = std::lower_bound(set.begin(), set.end(), value);
    if (next == set.end() || *next != value) {
        set.insert(next, value);
    }
}

// Returns the key of `type`, and records which type it is if another has the same key.
TypeKey record_type(QueryConditions& conditions, const ComponentType& type,
                    const ArchetypeTable& archetypes) {
    archetypes.check_unambiguous(type);
    if (is_ambiguous_type(type)) {
        insert_sorted(conditions.ambiguous_types, {type.get_key(), type.origin});
    }
    return type.get_key();
}

void add_group(QueryConditions& conditions, FilterKind kind, const TypeGroup& group) {
    if (kind == FilterKind::without) {
        insert_sorted(conditions.excluded, group);
        return;
    }
    for (const TypeKey key : group) {
        insert_sorted(conditions.named, key);
        if (kind != FilterKind::any_of) {
            insert_sorted(conditions.required, key);
        }
        if (kind == FilterKind::changed) {
            insert_sorted(conditions.changed, key);
        }
    }
}

} // namespace

class QueryCache {
public:
    inline CachedQuery& find_or_create(QuerySpec spec, const ArchetypeTable& archetypes) {
        CachedQuery* query = find_query(spec.cache_key);
        return query != nullptr ? *query : add_terms(spec, archetypes);
    }

    /// Returns the query that has one more filter than `parent`.
    inline CachedQuery& find_or_create(const CachedQuery& parent, FilterKind kind,
                                       std::span<const TypeList* const> groups, Store& store) {
        TypeKey key = mix_hash(parent.key + 2 * static_cast<TypeKey>(kind));
        for (const TypeList* group : groups) {
            key = mix_hash(key + group->get_key());
        }
        CachedQuery* query = find_query(key);
        return query != nullptr ? *query : add_filter(key, parent, kind, groups, store);
    }

    /// Returns the query that has `filter` as well as the conditions of `parent`.
    CachedQuery& find_or_create(const CachedQuery& parent, LinkFilter filter) {
        const TypeKey key = mix_hash(
            mix_hash(parent.key + 2 * (16 + static_cast<TypeKey>(filter.kind))) + filter.relation);
        if (CachedQuery* query = find_query(key)) {
            return *query;
        }
        QueryConditions conditions = parent.conditions;
        if (filter.has_target()) {
            conditions.link_filters.push_back(filter);
        } else if (!std::ranges::contains(conditions.link_filters, filter)) {
            conditions.link_filters.insert(conditions.link_filters.begin(), filter);
        }
        const std::scoped_lock lock{mutex_};
        return intern_query(key, std::move(conditions));
    }

    /// Returns a lock on the mutex that guards the updates of every cached query.
    [[nodiscard]] std::unique_lock<std::mutex> lock_queries() { return std::unique_lock{mutex_}; }

    /// Makes `is_current` false for every query, and retains the matches.
    void invalidate() noexcept {
        for (const auto& [conditions, query] : queries_) {
            query->invalidate();
        }
    }

    /// Call it after replacing the archetypes.
    void clear_matches() noexcept {
        for (const auto& [conditions, query] : queries_) {
            query->clear_matches();
        }
    }

    [[nodiscard]] inline bool has_changed_filter() const noexcept {
        return has_changed_filter_.load(std::memory_order_relaxed);
    }

private:
    struct BucketNode {
        TypeKey key;
        CachedQuery* query;
        const BucketNode* next;
    };

    [[nodiscard]] inline CachedQuery* find_query(TypeKey key) const noexcept {
        const BucketNode* node = buckets_[key >> 56U].load(std::memory_order_acquire);
        while (node != nullptr && node->key != key) {
            node = node->next;
        }
        return node != nullptr ? node->query : nullptr;
    }

    CachedQuery& add_terms(QuerySpec spec, const ArchetypeTable& archetypes) {
        QueryConditions conditions;
        for (const TermSpec* term = spec.terms; term->type != nullptr; ++term) {
            const TypeKey key = record_type(conditions, *term->type, archetypes);
            conditions.terms.push_back({key, term->type->size, term->is_optional, term->is_parent});
            if (term->is_parent) {
                continue;
            }
            conditions.row_bytes += term->type->size;
            insert_sorted(conditions.named, key);
            if (!term->is_optional) {
                insert_sorted(conditions.required, key);
            }
            if (term->is_mutable) {
                conditions.written.push_back(key);
            }
        }
        const std::scoped_lock lock{mutex_};
        return intern_query(spec.cache_key, std::move(conditions));
    }

    CachedQuery& add_filter(TypeKey key, const CachedQuery& parent, FilterKind kind,
                            std::span<const TypeList* const> groups, Store& store) {
        QueryConditions conditions = parent.conditions;
        std::vector<TypeGroup> key_groups;
        for (const TypeList* list : groups) {
            TypeGroup group;
            for (const ComponentType* type : list->types) {
                insert_sorted(group, record_type(conditions, *type, store.archetypes));
            }
            add_group(conditions, kind, group);
            insert_sorted(key_groups, group);
        }
        if (kind == FilterKind::any_of) {
            insert_sorted(conditions.alternatives, key_groups);
        }
        conditions.is_exact = conditions.is_exact || kind == FilterKind::exactly;
        conditions.includes_disabled =
            conditions.includes_disabled || kind == FilterKind::include_disabled;

        const std::scoped_lock lock{mutex_};
        for (const TypeKey watched_key : conditions.changed) {
            has_changed_filter_.store(true, std::memory_order_relaxed);
            store.has_row_observers = true;
            store.chunk_pool.watch_type(watched_key, store.version_counter,
                                        store.archetypes.get_all());
        }
        return intern_query(key, std::move(conditions));
    }

    /// Returns the only query with `conditions`, and caches it under `key`. The mutex is held.
    CachedQuery& intern_query(TypeKey key, QueryConditions conditions) {
        conditions.update_exclusions();
        auto found = queries_.find(conditions);
        if (found == queries_.end()) {
            auto query = std::make_unique<CachedQuery>();
            query->key = key;
            query->conditions = std::move(conditions);
            const QueryConditions& stored = query->conditions;
            found = queries_.emplace(stored, std::move(query)).first;
        }
        if (find_query(key) == nullptr) { // Another thread may have added it.
            std::atomic<const BucketNode*>& bucket = buckets_[key >> 56U];
            nodes_.push_front({key, found->second.get(), bucket.load(std::memory_order_relaxed)});
            bucket.store(&nodes_.front(), std::memory_order_release);
        }
        return *found->second;
    }

    std::atomic<bool> has_changed_filter_ = false;
    std::array<std::atomic<const BucketNode*>, 256> buckets_{};
    std::forward_list<BucketNode> nodes_;
    std::map<std::reference_wrapper<const QueryConditions>, std::unique_ptr<CachedQuery>,
             std::less<QueryConditions>>
        queries_;
    std::mutex mutex_;
};

} // namespace cairn::detail
