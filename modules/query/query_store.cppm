// A store with the state that its queries share.
module;

#include <algorithm>
#include <atomic>
#include <memory>
#include <new>

module cairn:query_store;

import :cached_query;
import :chunk_layout;
import :component_lookup;
import :component_type;
import :matches;
import :query_cache;
import :query_conditions;
import :store;
import :type_key;
import :weak_ref;

namespace cairn::detail {

struct QueryStore : Store {
    /// Called when the last iteration ends and `has_deferred_work` is set. It may delete the store.
    using IdleCallback = void (*)(QueryStore& store) noexcept;

    QueryStore(const WorldOptions& options, IdleCallback callback)
        : Store{options}, on_idle{callback} {}
    ~QueryStore() { ::operator delete(pooled_iteration.load()); }

    /// Returns the current matches of `query`. Throws if it misuses a type.
    inline const QueryMatches& get_matches(CachedQuery& query) {
        if (!query.is_current(archetypes)) [[unlikely]] {
            update_matches(query);
        }
        return query.get_matches();
    }

    /// The slow path of `get_matches`.
    void update_matches(CachedQuery& query) {
        const QueryConditions& conditions = query.conditions;
        for (const auto& [key, origin] : conditions.ambiguous_types) {
            if (const auto* type = archetypes.find_type(key); type && type->origin != origin) {
                throw_ambiguous_type(*type);
            }
        }
        const auto check_group = [&](const TypeGroup& group) {
            std::ranges::for_each(group, [&](TypeKey key) { check_not_relation(key); });
        };
        check_group(conditions.named);
        std::ranges::for_each(conditions.excluded, check_group);
        const auto lock = query_cache.lock_queries();
        query.update(*this);
    }

    /// Returns the current `view` of a query with `conditions`. A running loop keeps the old one.
    template <class View, class... Options>
    std::shared_ptr<const View> get_view(std::shared_ptr<View>& view,
                                         const QueryConditions& conditions, Options... options) {
        const auto lock = query_cache.lock_queries();
        if (view == nullptr) {
            view = std::make_shared<View>(conditions, options...);
        } else if (view->is_current(*this)) {
            return view;
        } else if (view.use_count() > 1) {
            view = std::make_shared<View>(*view);
        }
        view->update(*this);
        return view;
    }

    bool has_deferred_work = false;
    IdleCallback on_idle;
    std::atomic<void*> pooled_iteration = nullptr; ///< Memory for `QueryIteration::acquire`.
    QueryCache query_cache;
};

/// Throws `ErrorCode::expired`.
inline QueryStore& get_store(const WeakRef<ComponentLookup>& lookup) {
    return static_cast<QueryStore&>(lookup.get());
}

} // namespace cairn::detail
