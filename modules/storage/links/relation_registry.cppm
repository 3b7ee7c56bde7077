// The link tables of a world. Every change to a link goes through it, so that it can enforce the
// relation's traits, reject changes during a walk, and record them in the entity log.
module;

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

module cairn:relation_registry;

import :compact_link_table;
import :component_type;
import :entity;
import :entity_index;
import :entity_log;
import :general_link_table;
import :hash_map;
import :link_table;
import :related;
import :type_key;
import :value_buffer;
import :weak_ref;

namespace cairn::detail {

/// Calls `visit` with `table` as its concrete class, whose functions can then be inlined.
template <class Visit>
inline decltype(auto) visit_link_table(LinkTable& table, Visit visit) {
    return LinkTable::uses_compact_table(table.type) ? visit(static_cast<CompactLinkTable&>(table))
                                                     : visit(static_cast<GeneralLinkTable&>(table));
}

/// A link and its table. It is null if there is no link.
struct LinkRef {
    LinkTable* table = nullptr;
    LinkId id = 0;

    inline explicit operator bool() const noexcept { return id != 0; }
};

/// Throws `ErrorCode::iterating`, because `relation` is being walked. `action` completes the
/// message "cannot ...".
[[noreturn]] void throw_relation_walked(std::string_view action, std::string_view relation);

class RelationRegistry {
public:
    RelationRegistry(const EntityIndex& entities, EntityLog& log) noexcept
        : entities_{entities}, log_{log} {}

    // Tables

    /// Returns null if the relation was never used.
    [[nodiscard]] inline LinkTable* find(TypeKey key) const noexcept { return tables_.find(key); }

    /// Also returns null if the table belongs to a different type with the key of `type`.
    [[nodiscard]] inline LinkTable* find_type(const ComponentType& type) const noexcept {
        LinkTable* const table = find(type.get_key());
        return table != nullptr && !table->type.conflicts_with(type) ? table : nullptr;
    }

    /// Throws `ErrorCode::iterating` if the table is missing and its relation is being walked.
    inline LinkTable& find_or_create(const ComponentType& type) {
        LinkTable* const table = find(type.get_key());
        if (table == nullptr) [[unlikely]] {
            return create_table(type);
        }
        table->type.check_same_type(type);
        if (table->type.unload_sequence != 0) [[unlikely]] {
            table->type.rebind_if_unloaded(type);
        }
        return *table;
    }

    /// Returns the table of `ChildOf`, or null if that was never used.
    [[nodiscard]] inline const CompactLinkTable* get_hierarchy() const noexcept {
        return hierarchy_;
    }

    /// Returns the tables in the order of their types' names. A load does not preserve the order of
    /// first use, so no result may depend on that.
    [[nodiscard]] inline std::span<LinkTable* const> get_tables() const noexcept {
        return sorted_tables_;
    }
    [[nodiscard]] inline bool empty() const noexcept { return sorted_tables_.empty(); }

    /// Destroys all tables.
    void clear() noexcept;
    /// Destroys all tables, and takes those of `source`.
    void replace_tables(RelationRegistry& source) noexcept;

    // Reading. Each `Entity` must be alive.

    /// Whether `entity` is the source or the target of any link.
    [[nodiscard]] inline bool has_links(Entity entity) const noexcept {
        return std::ranges::any_of(sorted_tables_, [&](LinkTable* table) {
            return visit_link_table(
                *table, [&](const auto& concrete) { return concrete.has_links(entity.index()); });
        });
    }

    /// Returns the entities at the ends of `link`.
    [[nodiscard]] inline Link get_link(LinkRef link) const noexcept {
        const auto [source, target] = link.table->get_ends(link.id);
        return {entities_.find_entity(source), entities_.find_entity(target)};
    }

    /// Returns the opposite ends of the links in `table`, if not null, that have `entity` at `end`.
    [[nodiscard]] Related make_related(LinkTable* table, Entity entity, LinkEnd end,
                                       const Lifetime& lifetime) const;

    // Changing. Each `Entity` must be alive, or reserved by a builder.

    /// Throws if `link`, which does not exist, cannot be added: `ErrorCode::iterating` during a
    /// walk, and `ErrorCode::invalid_argument` for a cycle in an acyclic relation.
    static void check_new_link(LinkTable& table, Link link);

    /// Returns a link that `link`, which does not exist, would replace in an exclusive relation.
    [[nodiscard]] static LinkRef find_replaced_link(LinkTable& table, Link link) noexcept;

    /// Adds `link`, which has passed `check_new_link`, and removes those that it replaces. Returns
    /// the address at which the caller must construct its value, or null for a tag.
    void* add_link(LinkTable& table, Link link);

    /// Appends `links`, and moves their values from `values`, which is ignored for a tag. Skips a
    /// repeated link of a directed tag relation. Throws `ErrorCode::invalid_argument` if a link
    /// breaks a trait, and then leaves some of them added.
    void add_links(LinkTable& table, std::span<const Link> links, ValueBuffer* values);

    /// Like `add_links`, for `links` that are known to be distinct and to keep the traits.
    void add_valid_links(LinkTable& table, std::span<const Link> links, ValueBuffer* values);

    /// Throws `ErrorCode::iterating` during a walk.
    void remove_link(LinkRef link);

    /// Removes every link to or from `entity`, without checking for walks.
    void remove_all_links(Entity entity) noexcept;

    /// Moves `child` among its `ChildOf` siblings, of which there must be more than `index`. Throws
    /// `ErrorCode::iterating` during a walk.
    void set_child_index(Entity child, std::size_t index);

    // Destruction. The dependents of an entity are the sources of its `destroy_with_target` links.

    /// Returns the first link from a dependent of `entity`.
    [[nodiscard]] inline LinkRef find_dependent_link(Entity entity) const noexcept {
        for (LinkTable* const table : cascading_tables_) {
            if (const AdjacentLink link = table->get_first_link(entity.index(), LinkEnd::target)) {
                return {table, link.id};
            }
        }
        return {};
    }

    /// Returns the table that holds all direct and indirect dependents of `root` as one tree, or
    /// null if there is no such table. `first` is the table of `find_dependent_link(root)`.
    [[nodiscard]] const CompactLinkTable*
    find_dependent_tree(Entity root, const LinkTable& first) const noexcept;

    /// Returns `roots` and their direct and indirect dependents, in depth-first postorder.
    [[nodiscard]] std::vector<Entity> collect_dependents(std::span<const Entity> roots) const;

    // Walks. These need exclusive access to the world.

    /// Whether any relation is being walked.
    [[nodiscard]] inline bool is_walked() const noexcept {
        return std::ranges::any_of(sorted_tables_, &LinkTable::is_walked) ||
               !walked_missing_keys_.empty();
    }

    /// Throws `ErrorCode::iterating` if `is_walked`. `action` completes the message "cannot ...".
    void check_not_walked(std::string_view action) const;

    /// Throws `ErrorCode::iterating` if destroying `entities` and their dependents would remove a
    /// link of a relation that is being walked.
    inline void check_destructible(std::span<const Entity> entities) const {
        if (is_walked()) [[unlikely]] {
            check_walked_dependents(entities);
        }
    }

    /// Throws `ErrorCode::broken_invariant`.
    void validate() const;

private:
    friend class RelationWalk;

    LinkTable& create_table(const ComponentType& type);
    void check_walked_dependents(std::span<const Entity> entities) const;

    template <std::derived_from<LinkTable> Table>
    void* insert_link(Table& table, LinkIndexes ends) noexcept;
    template <std::derived_from<LinkTable> Table>
    void erase_link(Table& table, LinkId link) noexcept;
    template <std::derived_from<LinkTable> Table, std::predicate<Table&, Link> Filter>
    void append_links(Table& table, std::span<const Link> links, ValueBuffer* values,
                      Filter should_add);
    void record_change(const LinkTable& table, LinkIndexes ends) noexcept;

    std::vector<LinkTable*> sorted_tables_;
    std::vector<LinkTable*> cascading_tables_; // Those with `destroy_with_target`, also sorted.
    HashMap<LinkTable> tables_;
    CompactLinkTable* hierarchy_ = nullptr;
    const EntityIndex& entities_;
    EntityLog& log_;
    mutable std::vector<TypeKey> walked_missing_keys_; // One for each walk without a table.
    mutable std::mutex walk_mutex_;
};

/// Marks one relation as being walked, so that any change to its links throws. Threads that share
/// a const world may each hold one. The relation need not have a table.
///
/// A world defers its deletion and that of discarded entities during a walk. So destroy this object
/// before the end of the query iteration that it belongs to, or run the deferred work after it.
class RelationWalk {
public:
    inline RelationWalk(const RelationRegistry& relations, TypeKey key)
        : relations_{relations}, table_{relations.find(key)}, key_{key} {
        if (table_ != nullptr) [[likely]] {
            table_->walk_count.fetch_add(1, std::memory_order_relaxed);
        } else {
            const std::scoped_lock lock{relations_.walk_mutex_};
            relations_.walked_missing_keys_.push_back(key_);
        }
    }
    RelationWalk(const RelationWalk&) = delete;
    RelationWalk& operator=(const RelationWalk&) = delete;
    inline ~RelationWalk() {
        if (table_ != nullptr) [[likely]] {
            table_->walk_count.fetch_sub(1, std::memory_order_relaxed);
        } else {
            const std::scoped_lock lock{relations_.walk_mutex_};
            std::vector<TypeKey>& keys = relations_.walked_missing_keys_;
            keys.erase(std::ranges::find(keys, key_));
        }
    }

private:
    const RelationRegistry& relations_;
    const LinkTable* table_;
    TypeKey key_;
};

} // namespace cairn::detail
