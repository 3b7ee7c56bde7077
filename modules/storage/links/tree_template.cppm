// The shape of one tree of a `CompactLinkTable`, from which copies are linked without any search.
//
// A node is an index into the list of the tree's entities. Each field of a prepared table node is
// an index into `operands_`, which holds the entity indexes of one copy, and then the numbers from
// zero. So writing a node takes no branch.
module;

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

module cairn:tree_template;

import :compact_link_table;
import :entity;
import :paged_array;

namespace cairn::detail {

class TreeTemplate {
public:
    /// Starts a template of `entities`, which form a tree of `table` below the node `root`.
    void reset(const CompactLinkTable& table, std::span<const Entity> entities,
               std::uint32_t root) {
        const auto node_count = static_cast<std::uint32_t>(entities.size());
        root_ = root;
        children_.clear();
        nodes_.assign(node_count, Node{.first_child = node_count});
        operands_.resize(2 * entities.size());
        std::iota(operands_.begin() + node_count, operands_.end(), 0U);
        originals_.clear();
        for (const Entity entity : entities) {
            const Node node = table.nodes_.read(entity.index());
            originals_.push_back({entity.index(), node.first_child, node.previous});
        }
    }

    /// Gives `parent` its `children`, in their order. There must be at least one.
    void set_children(std::uint32_t parent, std::span<const std::uint32_t> children) {
        nodes_[parent].first_child = children.front();
        for (std::size_t i = 0; i < children.size(); ++i) {
            const bool is_last = i + 1 == children.size();
            Node& node = nodes_[children[i]];
            node.parent = parent;
            node.next = is_last ? static_cast<std::uint32_t>(nodes_.size() + children.size())
                                : children[i + 1];
            node.previous = i != 0 ? children[i - 1] : children.back();
            node.order = static_cast<std::uint32_t>(children_.size()) |
                         (is_last ? CompactLinkTable::last_flag : 0);
            children_.push_back(children[i]);
        }
    }

    /// Returns every node but the root, in the order of their links.
    [[nodiscard]] inline std::span<const std::uint32_t> get_children() const noexcept {
        return children_;
    }
    [[nodiscard]] inline std::uint32_t get_parent(std::uint32_t child) const noexcept {
        return nodes_[child].parent;
    }

    /// Whether the entities still have the children that they had at `reset`, in the same order.
    /// The first child and the circular list of previous siblings determine that. `table`
    /// must still have its pages, so the world must not have been reset since.
    [[nodiscard]] inline bool matches_table(const CompactLinkTable& table) noexcept {
        originals_[root_].previous = table.nodes_[originals_[root_].index].previous;
        for (const Original& original : originals_) {
            const Node& node = table.nodes_[original.index];
            if (node.first_child != original.first_child || node.previous != original.previous) {
                return false;
            }
        }
        return true;
    }

    /// Ensures that `insert_copy` cannot fail for `link_count` links between reserved entities.
    static inline void reserve_links(CompactLinkTable& table, std::size_t link_count) {
        table.check_link_limit(link_count);
        if (table.sequence_end_ >= table.next_sequence_check_) [[unlikely]] {
            table.check_sequences();
        }
    }

    /// Reserves `entity`, and the others on its page of `page_size` consecutive indexes.
    static inline void reserve_entity(CompactLinkTable& table, Entity entity) {
        table.nodes_.reserve(entity.index());
    }
    static constexpr std::size_t page_size = PagedArray<CompactLinkTable::Node>::page_size;

    /// Links `copies`, which has an entity for each node. Only the root may have a link already,
    /// to its parent.
    inline void insert_copy(CompactLinkTable& table, std::span<const Entity> copies) noexcept {
        std::uint32_t* const operands = operands_.data();
        for (std::size_t node = 0; node < copies.size(); ++node) {
            operands[node] = copies[node].index();
        }
        const std::uint32_t first_sequence = table.sequence_end_;
        Node& root = table.nodes_[operands[root_]];
        Node linked_root = root;
        linked_root.first_child = operands[nodes_[root_].first_child];
        const std::uint32_t* index = operands;
        for (const Node& node : nodes_) {
            table.nodes_[*index++] = {operands[node.parent], operands[node.first_child],
                                      operands[node.next], operands[node.previous],
                                      node.order + first_sequence};
        }
        root = linked_root;
        table.sequence_end_ += static_cast<std::uint32_t>(children_.size());
        table.link_count_ += children_.size();
    }

private:
    using Node = CompactLinkTable::Node;

    struct Original {
        std::uint32_t index;
        std::uint32_t first_child;
        std::uint32_t previous;
    };

    std::vector<Node> nodes_;
    std::vector<std::uint32_t> operands_;
    std::vector<std::uint32_t> children_;
    std::vector<Original> originals_;
    std::uint32_t root_ = 0;
};

} // namespace cairn::detail
