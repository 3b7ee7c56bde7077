// The interface to the links of one relation. They are stored outside the archetypes, so linking
// moves no row.
//
// A table knows entities only by index, where zero is none, so a builder can link entities that are
// not alive yet. It checks no trait: `RelationRegistry` does.
module;

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

module cairn:link_table;

import :component_type;
import :entity_index;
import :error;
import :owned_type;
import :related;

namespace cairn::detail {

/// Identifies a link within its table, until the next reservation. Zero is none.
using LinkId = std::uint32_t;

/// The entity indexes of a link's ends.
struct LinkIndexes {
    std::uint32_t source = 0;
    std::uint32_t target = 0;
};

/// A link as seen from one of its ends.
struct AdjacentLink {
    LinkId id = 0;
    std::uint32_t opposite = 0; ///< The entity index of the other end.

    inline explicit operator bool() const noexcept { return id != 0; }
};

/// Every list of links is ordered oldest first. For a symmetric relation, both values of `LinkEnd`
/// select all links of an entity.
class LinkTable {
public:
    LinkTable(const LinkTable&) = delete;
    LinkTable& operator=(const LinkTable&) = delete;
    virtual ~LinkTable() = default;

    /// Whether the table of `relation` is a `CompactLinkTable`, and not a `GeneralLinkTable`.
    [[nodiscard]] static inline bool uses_compact_table(const ComponentType& relation) noexcept {
        return relation.relation_traits.exclusive && !relation.relation_traits.symmetric &&
               relation.size == 0;
    }

    [[nodiscard]] inline const RelationTraits& get_traits() const noexcept {
        return type.relation_traits;
    }
    /// Returns the number of links.
    [[nodiscard]] inline std::size_t size() const noexcept { return link_count_; }
    [[nodiscard]] inline bool is_walked() const noexcept {
        return walk_count.load(std::memory_order_relaxed) != 0;
    }

    /// Whether `entity` is the source or the target of any link.
    [[nodiscard]] virtual bool has_links(std::uint32_t entity) const noexcept = 0;
    /// Returns the number of links that have `entity` at `end`, in constant time.
    [[nodiscard]] virtual std::size_t count_links(std::uint32_t entity,
                                                  LinkEnd end) const noexcept = 0;
    /// These return the first of those links, and the one after `link`.
    [[nodiscard]] virtual AdjacentLink get_first_link(std::uint32_t entity,
                                                      LinkEnd end) const noexcept = 0;
    [[nodiscard]] virtual AdjacentLink get_next_link(std::uint32_t entity, LinkEnd end,
                                                     LinkId link) const noexcept = 0;

    /// Calls `visit(link)` for each link that has `entity` at `end`.
    template <std::invocable<AdjacentLink> Visit>
    void for_each_link(std::uint32_t entity, LinkEnd end, Visit visit) const {
        for (AdjacentLink link = get_first_link(entity, end); link;
             link = get_next_link(entity, end, link.id)) {
            visit(link);
        }
    }

    [[nodiscard]] virtual LinkId find_link(LinkIndexes ends) const noexcept = 0;
    /// Returns the ends of `link`, in the order in which they were inserted.
    [[nodiscard]] virtual LinkIndexes get_ends(LinkId link) const noexcept = 0;
    /// Returns a number that is lower for an older link.
    [[nodiscard]] virtual std::uint32_t get_sequence(LinkId link) const noexcept = 0;
    /// Returns null if the relation is a tag.
    [[nodiscard]] virtual void* get_value(LinkId link) const noexcept = 0;

    /// These return all links, and the addresses of their values unless the relation is a tag.
    [[nodiscard]] virtual std::vector<Link> get_links(const EntityIndex& entities) const = 0;
    [[nodiscard]] virtual std::vector<const void*> get_values() const = 0;
    /// Whether `get_links` equals `links`, apart from generations.
    [[nodiscard]] virtual bool equals_links(std::span<const Link> links) const noexcept = 0;

    /// Prepares for `count` insertions, each of which still needs `reserve_link`.
    virtual void reserve_links(std::size_t count) = 0;
    /// Ensures that `insert_link(ends)` cannot fail. Only erasures may come in between.
    virtual void reserve_link(LinkIndexes ends) = 0;
    /// Appends a link that does not exist yet. The caller must construct its value.
    virtual LinkId insert_link(LinkIndexes ends) noexcept = 0;
    /// Removes `link`, and destroys its value.
    virtual void erase_link(LinkId link) noexcept = 0;
    /// `other` must have the same relation and traits.
    virtual void swap_links(LinkTable& other) noexcept = 0;

    /// Throws `ErrorCode::broken_invariant` unless the lists agree with the links.
    virtual void validate() const = 0;

    OwnedType type;
    mutable std::atomic<std::size_t> walk_count = 0; ///< Of `RelationWalk`s, on all threads.

protected:
    explicit LinkTable(const ComponentType& relation) : type{relation} {}

    /// Throws `ErrorCode::limit` unless `count` more links are within the limit.
    void check_link_limit(std::size_t count) const {
        constexpr std::size_t max_link_count = std::size_t{1} << 30U;
        if (link_count_ + count > max_link_count) {
            fail(ErrorCode::limit, "relation {} would have {} links; the limit is 2^30", type.name,
                 link_count_ + count);
        }
    }

    std::size_t link_count_ = 0;
};

} // namespace cairn::detail
