// The type-erased part of a query.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

export module cairn:query_base;

import :archetype_data;
import :change_versions;
import :component_lookup;
import :component_type;
import :entity;
import :matches;
import :terms;
import :type_list;
import :value_buffer;
import :weak_ref;

export namespace cairn {
class World;
}

export namespace cairn::detail {

struct CachedQuery;
struct QueryStore;

enum class FilterKind : std::uint8_t { with, without, any_of, exactly, changed, include_disabled };

/// What a query requires of an entity's links of one relation.
enum class LinkFilterKind : std::uint8_t { with_any, without_any, with_target, without_target };

/// The targets of a query's link filters, in the order of those filters.
using LinkTargets = std::array<Entity, 4>;

/// A change to all of a query's entities.
struct BulkChange {
    enum class Operation : std::uint8_t { set, remove, destroy, enable, disable };

    Operation operation;
    const TypeList* list = nullptr;
    std::initializer_list<FillValue> values = {};
};

class QueryBase {
public:
    /// `lookup` is the base of a `QueryStore`.
    inline QueryBase(ComponentLookup& lookup, QuerySpec spec, bool is_writable)
        : lookup_{lookup, lookup.lifetime}, cached_{&find_or_create(lookup, spec)},
          is_writable_{is_writable} {}

    /// Returns the world that it queries.
    [[nodiscard]] const World& world() const;

    /// Returns the archetypes in which it may match rows. The lists may move whenever archetypes
    /// are added.
    [[nodiscard]] const QueryMatches& get_matches() const;

    /// Changes when its world is reset or replaces a placeholder archetype. Until then, its matches
    /// only grow.
    [[nodiscard]] std::uint64_t get_reset_count() const;

protected:
    /// Returns a copy with one more filter. An archetype has a group if it has all of its types.
    [[nodiscard]] inline QueryBase add_filter(FilterKind kind,
                                              std::initializer_list<const TypeList*> groups) const {
        QueryBase query = *this;
        query.cached_ = &find_or_create(lookup_.get(), *cached_, kind, groups);
        query.last_version_ = {};
        return query;
    }

    /// Returns a copy with a filter on the links of `relation`. Throws `ErrorCode::limit`.
    [[nodiscard]] QueryBase add_link_filter(LinkFilterKind kind, const ComponentType& relation,
                                            Entity target) const;

    /// Returns the archetypes that it matches by their components alone. Throws
    /// `ErrorCode::invalid_argument` if it has a link filter.
    [[nodiscard]] const std::vector<ArchetypeData*>& get_archetypes() const;

    [[nodiscard]] inline bool is_writable() const noexcept { return is_writable_; }
    [[nodiscard]] std::size_t count_rows() const;
    [[nodiscard]] bool has_rows() const;
    [[nodiscard]] bool contains_entity(Entity entity) const;
    [[nodiscard]] std::vector<Entity> select_rows() const;

    /// Applies `change` to the result of `select(*this)`, or to all rows if `select` is null.
    void apply_change(const BulkChange& change,
                      std::vector<Entity> (*select)(const QueryBase&)) const;

private:
    friend class ChangeGuard;
    friend class QueryIteration;

    /// Whether it matches every row of each archetype in `get_matches`.
    [[nodiscard]] bool matches_whole_archetypes() const;
    void set_all_enabled(const ComponentType& type, bool enabled,
                         std::vector<Entity> (*select)(const QueryBase&)) const;

    // These are static, so that a temporary query is built in registers.
    static CachedQuery& find_or_create(ComponentLookup& lookup, QuerySpec spec);
    static CachedQuery& find_or_create(ComponentLookup& lookup, CachedQuery& parent,
                                       FilterKind kind,
                                       std::initializer_list<const TypeList*> groups);

    WeakRef<ComponentLookup> lookup_;
    CachedQuery* cached_;
    mutable ChangeVersion last_version_ = {}; // Of its last complete iteration.
    LinkTargets link_targets_ = {};
    bool is_writable_;
};

/// Unless it is committed, its destructor makes a `changed` query report again the changes that
/// the query consumed during its lifetime.
class ChangeGuard {
public:
    /// Does nothing if `query` is null.
    inline explicit ChangeGuard(const QueryBase* query) noexcept
        : query_{query}, version_{query != nullptr ? query->last_version_ : ChangeVersion{}} {}
    ChangeGuard(const ChangeGuard&) = delete;
    ChangeGuard& operator=(const ChangeGuard&) = delete;
    inline ~ChangeGuard() {
        // Threads may share a query without `changed`, so that one is never written.
        if (query_ != nullptr && query_->last_version_ != version_) {
            query_->last_version_ = version_;
        }
    }

    inline void commit() noexcept { query_ = nullptr; }

private:
    const QueryBase* query_;
    ChangeVersion version_;
};

} // namespace cairn::detail
