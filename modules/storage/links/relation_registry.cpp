// Changes links under the rules of their traits, and finds the dependents of an entity.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

module cairn;

import :compact_link_table;
import :entity_log;
import :general_link_table;
import :link_search;
import :link_table;
import :owned_type;
import :relation_registry;

namespace cairn::detail {
namespace {

inline LinkIndexes to_indexes(Link link) noexcept {
    return {link.source.index(), link.target.index()};
}

[[noreturn]] void throw_invalid_link(const LinkTable& table, Link link, std::string_view problem) {
    fail(ErrorCode::invalid_argument, "the {} link from {} to {} {}", table.type.name,
         format_entity(link.source), format_entity(link.target), problem);
}

[[noreturn]] void throw_link_cycle(const LinkTable& table, Link link) {
    throw_invalid_link(table, link,
                       "would make it its own ancestor, in a cycle, but the relation is acyclic");
}

template <std::derived_from<LinkTable> Table>
inline void check_no_cycle(const Table& table, Link link) {
    const auto [source, target] = to_indexes(link);
    if (table.get_traits().acyclic &&
        (table.get_traits().exclusive ? is_in_subtree(table, target, source)
                                      : has_path(table, target, source))) {
        throw_link_cycle(table, link);
    }
}

template <std::derived_from<LinkTable> Table>
inline LinkId find_conflicting_link(const Table& table, LinkIndexes ends) noexcept {
    if (!table.get_traits().exclusive) {
        return 0;
    }
    const LinkId link = table.get_first_link(ends.source, LinkEnd::source).id;
    return link == 0 && table.get_traits().symmetric
               ? table.get_first_link(ends.target, LinkEnd::source).id
               : link;
}

// A builder's entities are not alive yet, so their generations come from its `links`.
Link find_link_entities(LinkIndexes ends, std::span<const Link> links,
                        const EntityIndex& entities) noexcept {
    const auto find_entity = [&](std::uint32_t index) {
        for (const auto& [source, target] : links) {
            if (source.index() == index || target.index() == index) {
                return source.index() == index ? source : target;
            }
        }
        return entities.find_entity(index);
    };
    return {find_entity(ends.source), find_entity(ends.target)};
}

void insert_by_name(std::vector<LinkTable*>& tables, LinkTable& table) {
    const auto get_name = [](const LinkTable* other) { return get_portable_name(other->type); };
    tables.insert(std::ranges::upper_bound(tables, get_name(&table), {}, get_name), &table);
}

} // namespace

void throw_relation_walked(std::string_view action, std::string_view relation) {
    fail(ErrorCode::iterating,
         "cannot {} while a loop is walking the links of {}; record the change with "
         "cairn::Commands or make it after the loop, or loop over the copy that sources or targets "
         "returns",
         action, relation);
}

LinkTable& RelationRegistry::create_table(const ComponentType& type) {
    if (std::ranges::contains(walked_missing_keys_, type.get_key())) {
        throw_relation_walked("add a link", strip_module_names(type.name));
    }
    std::unique_ptr<LinkTable> table;
    if (LinkTable::uses_compact_table(type)) {
        table = std::make_unique<CompactLinkTable>(type);
    } else {
        table = std::make_unique<GeneralLinkTable>(type);
    }
    std::vector<LinkTable*> sorted_tables = sorted_tables_;
    std::vector<LinkTable*> cascading_tables = cascading_tables_;
    insert_by_name(sorted_tables, *table);
    if (type.relation_traits.destroy_with_target) {
        insert_by_name(cascading_tables, *table);
    }
    LinkTable& inserted = tables_.insert(type.get_key(), std::move(table));
    sorted_tables_ = std::move(sorted_tables);
    cascading_tables_ = std::move(cascading_tables);
    hierarchy_ = static_cast<CompactLinkTable*>(find(get_type_key<ChildOf>()));
    return inserted;
}

void RelationRegistry::clear() noexcept {
    sorted_tables_.clear();
    cascading_tables_.clear();
    hierarchy_ = nullptr;
    static_cast<void>(tables_.release_entries());
}

void RelationRegistry::replace_tables(RelationRegistry& source) noexcept {
    clear();
    std::swap(sorted_tables_, source.sorted_tables_);
    std::swap(cascading_tables_, source.cascading_tables_);
    std::swap(hierarchy_, source.hierarchy_);
    std::swap(tables_, source.tables_);
}

Related RelationRegistry::make_related(LinkTable* table, Entity entity, LinkEnd end,
                                       const Lifetime& lifetime) const {
    Related related{{entities_, lifetime},
                    table != nullptr ? table->count_links(entity.index(), end) : 0};
    if (!related.empty()) {
        visit_link_table(*table, [&, output = related.data()](const auto& concrete) mutable {
            for (AdjacentLink link = concrete.get_first_link(entity.index(), end); link;
                 link = concrete.get_next_link(entity.index(), end, link.id)) {
                *output++ = entities_.find_entity(link.opposite);
            }
        });
    }
    return related;
}

void RelationRegistry::record_change(const LinkTable& table, LinkIndexes ends) noexcept {
    log_.record(Entity::from_id(ends.source),
                &table == hierarchy_ ? EntityChange::parent : EntityChange::row);
    if (table.get_traits().symmetric) {
        log_.record(Entity::from_id(ends.target), EntityChange::row);
    }
}

template <std::derived_from<LinkTable> Table>
inline void* RelationRegistry::insert_link(Table& table, LinkIndexes ends) noexcept {
    if (log_.is_active()) [[unlikely]] {
        record_change(table, ends);
    }
    return table.get_value(table.insert_link(ends));
}

template <std::derived_from<LinkTable> Table>
inline void RelationRegistry::erase_link(Table& table, LinkId link) noexcept {
    if (log_.is_active()) [[unlikely]] {
        record_change(table, table.get_ends(link));
    }
    table.erase_link(link);
}

template <std::derived_from<LinkTable> Table, std::predicate<Table&, Link> Filter>
inline void RelationRegistry::append_links(Table& table, std::span<const Link> links,
                                           ValueBuffer* values, Filter should_add) {
    if (links.empty()) {
        return;
    }
    if (table.is_walked()) {
        throw_relation_walked("add a link", table.type.name);
    }
    if (table.type.size != 0 && values == nullptr) {
        throw_invalid_link(table, links.front(), "has no value, but the relation is not a tag");
    }
    table.reserve_links(links.size());
    for (const Link link : links) {
        if (should_add(table, link)) {
            table.reserve_link(to_indexes(link));
            if (void* const value = insert_link(table, to_indexes(link))) {
                values->move_to(value, 1);
            }
        }
    }
}

void RelationRegistry::check_new_link(LinkTable& table, Link link) {
    if (table.is_walked()) [[unlikely]] {
        throw_relation_walked("add a link", table.type.name);
    }
    visit_link_table(table, [&](const auto& concrete) { check_no_cycle(concrete, link); });
}

LinkRef RelationRegistry::find_replaced_link(LinkTable& table, Link link) noexcept {
    return {&table, find_conflicting_link(table, to_indexes(link))};
}

void* RelationRegistry::add_link(LinkTable& table, Link link) {
    return visit_link_table(table, [this, ends = to_indexes(link)](auto& concrete) {
        concrete.reserve_link(ends);
        while (const LinkId replaced = find_conflicting_link(concrete, ends)) {
            this->erase_link(concrete, replaced);
        }
        return this->insert_link(concrete, ends);
    });
}

void RelationRegistry::add_links(LinkTable& table, std::span<const Link> links,
                                 ValueBuffer* values) {
    const RelationTraits traits = table.get_traits();
    const auto check_link = [&](const auto& concrete, Link link) {
        if (concrete.find_link(to_indexes(link)) != 0) {
            if (traits.symmetric) {
                throw_invalid_link(table, link,
                                   "occurs twice, but a symmetric link is stored only once, in "
                                   "either direction");
            }
            if (table.type.size != 0) {
                throw_invalid_link(table, link, "occurs twice, but a link has only one value");
            }
            return false;
        }
        if (const LinkId conflict = find_conflicting_link(concrete, to_indexes(link))) {
            const Link other = find_link_entities(table.get_ends(conflict), links, entities_);
            throw_invalid_link(
                table, link,
                format_text("gives an entity a second {}, besides the link from {} to {}, but the "
                            "relation is exclusive",
                            &table == hierarchy_ ? "parent" : "target", format_entity(other.source),
                            format_entity(other.target)));
        }
        if (traits.exclusive) {
            check_no_cycle(concrete, link);
        }
        return true;
    };
    visit_link_table(
        table, [&](auto& concrete) { this->append_links(concrete, links, values, check_link); });
    // Outside a forest, a search for each link could take quadratic time.
    if (traits.acyclic && !traits.exclusive) {
        if (const std::optional<LinkIndexes> link = find_cycle(table, links)) {
            throw_link_cycle(table, find_link_entities(*link, links, entities_));
        }
    }
}

void RelationRegistry::add_valid_links(LinkTable& table, std::span<const Link> links,
                                       ValueBuffer* values) {
    visit_link_table(table, [&](auto& concrete) {
        this->append_links(concrete, links, values, [](const LinkTable&, Link) { return true; });
    });
}

void RelationRegistry::remove_link(LinkRef link) {
    if (link.table->is_walked()) [[unlikely]] {
        throw_relation_walked("remove a link", link.table->type.name);
    }
    erase_link(*link.table, link.id);
}

void RelationRegistry::remove_all_links(Entity entity) noexcept {
    for (LinkTable* const table : sorted_tables_) {
        visit_link_table(*table, [&](auto& concrete) {
            for (const LinkEnd end : {LinkEnd::source, LinkEnd::target}) {
                while (const AdjacentLink link = concrete.get_first_link(entity.index(), end)) {
                    this->erase_link(concrete, link.id);
                }
            }
        });
    }
}

void RelationRegistry::set_child_index(Entity child, std::size_t index) {
    if (hierarchy_->is_walked()) {
        throw_relation_walked("reorder children", hierarchy_->type.name);
    }
    hierarchy_->set_child_index(child.index(), index);
    log_.record(child, EntityChange::parent);
}

const CompactLinkTable*
RelationRegistry::find_dependent_tree(Entity root, const LinkTable& first) const noexcept {
    if (!LinkTable::uses_compact_table(first.type) || !first.get_traits().acyclic) {
        return nullptr;
    }
    const auto& tree = static_cast<const CompactLinkTable&>(first);
    for (const LinkTable* const other : cascading_tables_) {
        if (other == &first || other->size() == 0) {
            continue;
        }
        for (std::uint32_t entity = root.index(); entity != 0;
             entity = get_preorder_successor(tree, entity, root.index())) {
            if (other->get_first_link(entity, LinkEnd::target)) {
                return nullptr;
            }
        }
    }
    return &tree;
}

std::vector<Entity> RelationRegistry::collect_dependents(std::span<const Entity> roots) const {
    struct Frame {
        std::uint32_t entity;
        std::size_t table_index = 0;
        LinkId last_link = 0; // The last one followed in that table.
    };
    std::vector<Entity> result;
    std::vector<Frame> stack;
    std::unordered_set<std::uint32_t> visited;
    const auto enter = [&](std::uint32_t entity) {
        if (visited.insert(entity).second) {
            stack.push_back({entity});
        }
    };
    for (const Entity root : roots) {
        enter(root.index());
        while (!stack.empty()) {
            auto& [entity, table_index, last_link] = stack.back();
            if (table_index == cascading_tables_.size()) {
                result.push_back(entities_.find_entity(entity));
                stack.pop_back();
                continue;
            }
            const LinkTable& table = *cascading_tables_[table_index];
            const AdjacentLink link = last_link == 0
                                          ? table.get_first_link(entity, LinkEnd::target)
                                          : table.get_next_link(entity, LinkEnd::target, last_link);
            last_link = link.id;
            if (link) {
                enter(link.opposite);
            } else {
                ++table_index;
            }
        }
    }
    return result;
}

void RelationRegistry::check_not_walked(std::string_view action) const {
    if (is_walked()) {
        const auto table = std::ranges::find_if(sorted_tables_, &LinkTable::is_walked);
        throw_relation_walked(action,
                              table != sorted_tables_.end() ? (*table)->type.name : "a relation");
    }
}

void RelationRegistry::check_walked_dependents(std::span<const Entity> entities) const {
    for (const Entity entity : collect_dependents(entities)) {
        for (const LinkTable* const table : sorted_tables_) {
            if (table->is_walked() && table->has_links(entity.index())) {
                throw_relation_walked(
                    format_text("destroy {}, which has a link,", format_entity(entity)),
                    table->type.name);
            }
        }
    }
}

void RelationRegistry::validate() const {
    for (const LinkTable* const table : sorted_tables_) {
        table->validate();
        const RelationTraits traits = table->get_traits();
        const std::vector<Link> links = table->get_links(entities_);
        check_invariant(links.size() == table->size(), "an end of every link is alive");
        for (const auto& [source, target] : links) {
            check_invariant(source && target, "both ends of a link are alive");
            check_invariant(!traits.exclusive ||
                                (table->count_links(source.index(), LinkEnd::source) == 1 &&
                                 (!traits.symmetric ||
                                  table->count_links(target.index(), LinkEnd::source) == 1)),
                            "an entity has one target in an exclusive relation");
        }
        check_invariant(!traits.acyclic || !find_cycle(*table, links),
                        "an acyclic relation has no cycle");
    }
}

} // namespace cairn::detail
