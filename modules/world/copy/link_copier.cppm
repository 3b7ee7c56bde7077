// Gives the copies of a tree their links.
//
// The tree's own `ChildOf` links come from the plan's template. All others are looked up by each
// call, and are added before any row, while a failure can still be undone.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

module cairn:link_copier;

import :compact_link_table;
import :component_type;
import :copy_context;
import :copy_plan;
import :entity;
import :entity_log;
import :hook;
import :link_table;
import :related;
import :relation_registry;
import :tree_copy;
import :tree_template;
import :type_key;
import :type_list;
import :value_buffer;
import :world_impl;
import :world_reader;

namespace cairn::detail {

class LinkCopier {
public:
    inline explicit LinkCopier(CopyContext& context) noexcept
        : context_{context}, plan_{context.plan}, target_{context.target} {}

    /// Finds the links to copy, and appends a staged column for each relation. Without
    /// `uses_template`, that includes `ChildOf`, and each link is checked against those of the
    /// existing root.
    inline void collect_links(bool uses_template) {
        uses_template_ = uses_template;
        if (!uses_template || has_other_links()) [[unlikely]] {
            collect_listed_links();
        }
    }

    /// Does all that can fail. The values must be staged. After an exception, call `remove_links`.
    inline void add_links() {
        const CompactLinkTable* const hierarchy = context_.source.relations.get_hierarchy();
        if (uses_template_ && hierarchy != nullptr) {
            if (keeps_parent()) {
                add_parent_link(hierarchy->get_parent(context_.request.root.index()));
            }
            if (plan_.entities.size() > 1) {
                reserve_template_links();
            }
        }
        for (std::size_t i = 0; i < relations_.size(); ++i) {
            add_listed_links(relations_[i], plan_.staged_columns[plan_.planned_staged_count + i]);
        }
    }

    void remove_links() noexcept {
        for (const auto& [key, link] : plan_.added_links) {
            LinkTable* const table = target_.relations.find(key);
            if (const LinkId id = table->find_link({link.source.index(), link.target.index()})) {
                target_.relations.remove_link({table, id});
            }
        }
    }

    /// Links the entities of one copy, which are in `CopyPlan::ids`, to their parents.
    inline void insert_template_links() noexcept {
        if (template_table_ == nullptr) {
            return;
        }
        plan_.tree.insert_copy(*template_table_, plan_.ids);
        if (target_.entity_log.is_active()) {
            for (const std::uint32_t child : plan_.tree.get_children()) {
                target_.entity_log.record(plan_.ids[child], EntityChange::parent);
            }
        }
    }

private:
    [[nodiscard]] inline bool keeps_parent() const noexcept {
        return context_.request.mode == CopyMode::clone && context_.is_same_world();
    }

    /// Whether an entity of the tree is the source of a link that is not `ChildOf`.
    [[nodiscard]] inline bool has_other_links() const noexcept {
        const RelationRegistry& relations = context_.source.relations;
        const auto has_source_in_tree = [&](const auto& table) {
            return std::ranges::any_of(plan_.entities, [&](Entity entity) {
                return table.count_links(entity.index(), LinkEnd::source) != 0;
            });
        };
        for (LinkTable* const table : relations.get_tables()) {
            if (table != relations.get_hierarchy() && table->size() != 0 &&
                visit_link_table(*table, has_source_in_tree)) {
                return true;
            }
        }
        return false;
    }

    /// Whether the existing root has the copy of `link` already, or a link that excludes it.
    [[nodiscard]] bool conflicts_with_root(const ComponentType& relation, Link link) const {
        LinkTable* const table = target_.relations.find(relation.get_key());
        const Link copy{context_.map_entity(link.source, 0), context_.map_entity(link.target, 0)};
        return table->find_link({copy.source.index(), copy.target.index()}) != 0 ||
               RelationRegistry::find_replaced_link(*table, copy);
    }

    [[nodiscard]] bool is_copied(const ComponentType& relation, Link link) const {
        if (!plan_.find_node(link.source) || !plan_.find_node(link.target)) {
            const RelationTraits traits = relation.relation_traits;
            if (!context_.is_same_world() || (traits.symmetric && traits.exclusive) ||
                (relation.get_key() == get_type_key<ChildOf>() && !keeps_parent())) {
                return false;
            }
        }
        return uses_template_ || !conflicts_with_root(relation, link);
    }

    void collect_listed_links() {
        for (const RelationView& all : get_relations(*context_.request.source, plan_.entities)) {
            if (uses_template_ && all.type->get_key() == get_type_key<ChildOf>()) {
                continue;
            }
            RelationView copied{all.type, {}};
            for (std::size_t i = 0; i < all.links.size(); ++i) {
                if (is_copied(*all.type, all.links[i])) {
                    copied.links.push_back(all.links[i]);
                    if (!all.values.empty()) {
                        copied.values.push_back(all.values[i]);
                    }
                }
            }
            if (!copied.links.empty()) {
                const CopyMethod method = context_.cloner.find_method(*all.type, "relation");
                const RelationView& relation = relations_.emplace_back(std::move(copied));
                plan_.staged_columns.push_back({.method = method});
                if (method.binding != nullptr) {
                    plan_.staged_columns.back().sources = relation.values;
                }
            }
        }
    }

    inline void add_parent_link(std::uint32_t parent) {
        if (parent != 0) {
            const Link link{context_.predict_id(plan_.root_node, 0),
                            target_.entity_index.find_entity(parent)};
            plan_.added_links.emplace_back(get_type_key<ChildOf>(), link);
            target_.relations.add_valid_links(*target_.relations.find(get_type_key<ChildOf>()),
                                              {&link, 1}, nullptr);
        }
    }

    inline void reserve_template_links() {
        auto& table =
            static_cast<CompactLinkTable&>(target_.prepare_relation(component_type<ChildOf>));
        if (table.is_walked()) [[unlikely]] {
            throw_relation_walked("add a link", table.type.name);
        }
        const std::size_t id_count = context_.get_new_entity_count();
        TreeTemplate::reserve_links(table, id_count);
        // After the free ids, the indexes are consecutive.
        const std::size_t free_count = target_.entity_index.get_free_count();
        for (std::size_t i = 0; i < id_count; i += i < free_count ? 1 : TreeTemplate::page_size) {
            TreeTemplate::reserve_entity(table, target_.entity_index.peek_id(i));
        }
        TreeTemplate::reserve_entity(table, target_.entity_index.peek_id(id_count - 1));
        if (context_.request.existing_root) {
            TreeTemplate::reserve_entity(table, context_.request.existing_root);
        }
        template_table_ = &table;
        if (target_.hooks.has_hooks(HookEvent::link, type_list<ChildOf>.types)) [[unlikely]] {
            list_template_links();
        }
    }

    void list_template_links() {
        for (std::size_t copy = 0; copy < context_.request.copy_count; ++copy) {
            for (const std::uint32_t child : plan_.tree.get_children()) {
                plan_.added_links.emplace_back(
                    get_type_key<ChildOf>(),
                    Link{context_.predict_id(child, copy),
                         context_.predict_id(plan_.tree.get_parent(child), copy)});
            }
        }
    }

    void add_listed_links(const RelationView& relation, StagedColumn& staged) {
        const ComponentType& type = *staged.method.type;
        const std::size_t copy_count = context_.request.copy_count;
        LinkTable& table = target_.prepare_relation(type);
        std::vector<Link> links;
        links.reserve(relation.links.size() * copy_count);
        ValueBuffer values{type, relation.values.size() * copy_count};
        for (std::size_t copy = 0; copy < copy_count; ++copy) {
            for (const auto& [source, target] : relation.links) {
                links.push_back(
                    {context_.map_entity(source, copy), context_.map_entity(target, copy)});
                plan_.added_links.emplace_back(type.get_key(), links.back());
            }
            for (std::size_t i = 0; staged.sources.empty() && i < relation.values.size(); ++i) {
                std::memcpy(values.get_end(), relation.values[i], type.size);
                values.commit(1);
            }
        }
        if (!staged.sources.empty()) {
            values.move_from(staged.values, std::exchange(staged.constructed_count, 0));
        }
        // No link leads from the rest of the world to a new entity, so those close no cycle.
        uses_template_ ? target_.relations.add_valid_links(table, links, &values)
                       : target_.relations.add_links(table, links, &values);
    }

    CopyContext& context_;
    CopyPlan& plan_;
    WorldImpl& target_;
    std::vector<RelationView> relations_;
    CompactLinkTable* template_table_ = nullptr;
    bool uses_template_ = true;
};

} // namespace cairn::detail
