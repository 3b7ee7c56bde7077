// The rows of a query with a `Parent` term, in the order in which it visits them.
//
// Trees are grouped by the index of their root, and each group is sorted by depth. So a row seldom
// waits for the result of the one before it, which would take three times as long, and its parent
// is still in the cache. The order depends only on the world's state, and is patched locally.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

module cairn:hierarchy_order;

import :compact_link_table;
import :entity;
import :entity_index;
import :entity_log;
import :log_reader;
import :order_pages;
import :query_conditions;
import :radix_sort;
import :row_addresses;
import :store;

namespace cairn::detail {

/// Reads the `ChildOf` forest by entity index, where zero means none.
class ForestReader {
public:
    explicit ForestReader(const Store& store) noexcept : table_{store.relations.get_hierarchy()} {}

    [[nodiscard]] inline std::uint32_t get_parent(std::uint32_t node) const noexcept {
        return table_ != nullptr ? table_->get_parent(node) : 0;
    }
    [[nodiscard]] inline std::uint32_t get_first_child(std::uint32_t node) const noexcept {
        return table_ != nullptr ? table_->get_first_child(node) : 0;
    }
    /// `node` must have a parent.
    [[nodiscard]] inline std::uint32_t get_next_sibling(std::uint32_t node) const noexcept {
        return table_->get_next_sibling(node);
    }

    /// Returns the node that follows the subtree of `node` in a preorder of the subtree of `root`.
    [[nodiscard]] inline std::uint32_t skip_subtree(std::uint32_t node,
                                                    std::uint32_t root) const noexcept {
        for (; node != root; node = get_parent(node)) {
            if (const std::uint32_t sibling = get_next_sibling(node)) {
                return sibling;
            }
        }
        return 0;
    }

private:
    const CompactLinkTable* table_;
};

class HierarchyOrder : public LogReader {
public:
    /// The default group has the trees of 512 root indexes: a few dozen small ones.
    static constexpr unsigned default_group_bits = 9;

    /// A group has the trees of 2^`group_bits` consecutive root indexes.
    explicit HierarchyOrder(const QueryConditions& query_conditions,
                            unsigned group_bits = default_group_bits)
        : LogReader{query_conditions}, pages{count_addresses(query_conditions)},
          group_bits_{group_bits} {}

    void update(Store& store) {
        const ForestReader forest{store};
        changed_.clear();
        missing_keys_.clear();
        reserve_nodes(store);
        const bool is_patched = start_update(store, [&](EntityLogEntry entry) {
            if (entry.change == EntityChange::parent) {
                erase_subtree(forest, entry.entity_index);
            } else {
                set_flag(entry.entity_index, has_row_change);
            }
        });
        is_patched ? patch_rows(store, forest) : list_all_rows(store, forest);
        pages.insert_rows(missing_keys_, [&](std::uint32_t node, void** addresses) {
            return write_row(store, forest, node, addresses);
        });
        if (!is_patched) {
            missing_keys_ = std::vector<OrderKey>{};
        }
        finish_update(store);
    }

    OrderPages pages;

private:
    static constexpr std::uint8_t has_row_change = 1;
    static constexpr std::uint8_t has_new_position = 2; ///< Its group and depth are stale.

    inline void set_flag(std::uint32_t node, std::uint8_t flag) {
        if (flags_[node] == 0) {
            changed_.push_back(node);
        }
        flags_[node] |= flag;
    }

    /// Returns the row of the entity at the index `node`, or `invalid_row` if there is none.
    static inline PackedRow find_location(const Store& store, std::uint32_t node) noexcept {
        return node != 0 ? store.entity_index.find_location(store.entity_index.find_entity(node))
                         : invalid_row;
    }

    [[nodiscard]] inline bool is_match(const Store& store, PackedRow location) const noexcept {
        return location != invalid_row &&
               matches_row(*store.unpack_row(location).chunk->archetype, location);
    }

    /// A new index starts as a root.
    void reserve_nodes(const Store& store) {
        const std::size_t count = store.entity_index.get_slot_count() + std::size_t{1};
        flags_.resize(std::max(flags_.size(), count));
        while (pages.nodes.size() < count) {
            pages.nodes.push_back(
                {.group = static_cast<std::uint32_t>(pages.nodes.size() >> group_bits_)});
        }
    }

    inline Entity write_row(const Store& store, const ForestReader& forest, std::uint32_t node,
                            void** addresses) const noexcept {
        const Entity entity = store.entity_index.find_entity(node);
        write_addresses(store, *conditions, store.entity_index.find_location(entity),
                        find_location(store, forest.get_parent(node)),
                        QueryConditions::current_bits, addresses);
        return entity;
    }

    /// Computes the group and the depth of `node` and of its ancestors, where they are stale.
    inline void update_position(const ForestReader& forest, std::uint32_t node) {
        std::uint32_t depth = 0;
        std::uint32_t top = node;
        for (; (flags_[top] & has_new_position) != 0 && forest.get_parent(top) != 0; ++depth) {
            top = forest.get_parent(top);
        }
        if ((flags_[top] & has_new_position) != 0) {
            pages.nodes[top] = {.group = top >> group_bits_};
            flags_[top] = has_row_change;
        }
        const OrderPages::Node known = pages.nodes[top];
        for (; depth != 0; --depth, node = forest.get_parent(node)) {
            pages.nodes[node] = {.group = known.group, .depth = known.depth + depth};
            flags_[node] = has_row_change;
        }
    }

    void list_all_rows(const Store& store, const ForestReader& forest) {
        pages.clear();
        reserve_nodes(store);
        std::ranges::fill(flags_, has_new_position);
        std::vector<RadixSortItem> items;
        for (std::uint32_t node = 1; node < pages.nodes.size(); ++node) {
            update_position(forest, node);
            if (is_match(store, find_location(store, node))) {
                items.push_back({pages.get_key(node).level, Entity::from_id(node)});
            }
        }
        std::ranges::fill(flags_, 0);
        missing_keys_.reserve(items.size());
        for (const Entity entity : sort_entities(std::move(items))) {
            missing_keys_.push_back(pages.get_key(entity.index()));
        }
    }

    void patch_rows(const Store& store, const ForestReader& forest) {
        for (const std::uint32_t node : changed_) {
            update_position(forest, node);
            update_row(store, forest, node);
            flags_[node] = 0;
        }
        pages.compact();
        std::sort(missing_keys_.begin(), missing_keys_.end());
    }

    void erase_subtree(const ForestReader& forest, std::uint32_t root) {
        for (std::uint32_t node = root; node != 0;) {
            std::uint32_t child = 0;
            if ((flags_[node] & has_new_position) == 0) {
                set_flag(node, has_new_position);
                pages.erase_row(node);
                child = forest.get_first_child(node);
            }
            node = child != 0 ? child : forest.skip_subtree(node, root);
        }
    }

    /// Updates the row of `node`, or lists it as missing, and the parent terms of its children.
    void update_row(const Store& store, const ForestReader& forest, std::uint32_t node) {
        const PackedRow location = find_location(store, node);
        if (const std::uint32_t slot = pages.nodes[node].slot; !is_match(store, location)) {
            pages.erase_row(node);
        } else if (slot == OrderPages::no_slot) {
            missing_keys_.push_back(pages.get_key(node));
        } else {
            pages.set_entity(slot, write_row(store, forest, node, pages.get_addresses(slot)));
        }
        for (std::uint32_t child = forest.get_first_child(node); child != 0;
             child = forest.get_next_sibling(child)) {
            // A child with a flag writes its whole row later.
            if (const std::uint32_t slot = pages.nodes[child].slot;
                slot != OrderPages::no_slot && flags_[child] == 0) {
                void** address = pages.get_addresses(slot);
                for (const TermCondition& term : conditions->terms) {
                    if (term.is_parent) {
                        *address = find_term_address(store, *conditions, term, location,
                                                     QueryConditions::current_bits);
                    }
                    address += term.has_argument() ? 1 : 0;
                }
            }
        }
    }

    unsigned group_bits_;

    // These are members so that later updates reuse their capacity.
    std::vector<std::uint8_t> flags_;    // By entity index. Zero between updates.
    std::vector<std::uint32_t> changed_; // The indexes that have a flag.
    std::vector<OrderKey> missing_keys_; // Of the matching entities that have no row.
};

} // namespace cairn::detail
