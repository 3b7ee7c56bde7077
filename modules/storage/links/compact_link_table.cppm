// The links of an exclusive, directed tag relation such as `ChildOf`, in 20 bytes for each entity.
//
// An entity has at most one target, its parent, so its node is also its link, and its index is the
// `LinkId`. Sequence numbers give the order of all links. Removal leaves gaps in them, which
// `reserve_link` closes.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn:compact_link_table;

import :aligned_buffer;
import :component_type;
import :entity_index;
import :error;
import :link_table;
import :paged_array;
import :related;

namespace cairn::detail {

class CompactLinkTable final : public LinkTable {
public:
    explicit CompactLinkTable(const ComponentType& relation) : LinkTable{relation} {}

    /// These take any entity index, and return zero if there is no such entity.
    [[nodiscard]] inline std::uint32_t get_parent(std::uint32_t entity) const noexcept {
        return nodes_.read(entity).parent;
    }
    [[nodiscard]] inline std::uint32_t get_first_child(std::uint32_t entity) const noexcept {
        return nodes_.read(entity).first_child;
    }
    [[nodiscard]] inline std::uint32_t get_last_child(std::uint32_t entity) const noexcept {
        const std::uint32_t first = get_first_child(entity);
        return first != 0 ? nodes_[first].previous : 0;
    }
    [[nodiscard]] inline std::uint32_t get_next_sibling(std::uint32_t entity) const noexcept {
        const Node node = nodes_.read(entity);
        return node.is_last() ? 0 : node.next;
    }
    [[nodiscard]] inline std::uint32_t get_previous_sibling(std::uint32_t entity) const noexcept {
        const std::uint32_t previous = nodes_.read(entity).previous;
        return previous != 0 && !nodes_[previous].is_last() ? previous : 0;
    }

    /// Returns the number of siblings before `child`.
    [[nodiscard]] std::size_t get_child_index(std::uint32_t child) const noexcept {
        std::size_t index = 0;
        while ((child = get_previous_sibling(child)) != 0) {
            ++index;
        }
        return index;
    }

    /// Moves `child` to `index`, which must be below the child count of its parent. The siblings
    /// exchange their sequence numbers, so that those still ascend.
    void set_child_index(std::uint32_t child, std::size_t index) noexcept {
        const std::size_t old_index = get_child_index(child);
        if (index == old_index) {
            return;
        }
        const bool moves_forward = index > old_index;
        std::uint32_t sibling = child;
        for (std::size_t i = std::min(index, old_index); i < std::max(index, old_index); ++i) {
            sibling = moves_forward ? nodes_[sibling].next : nodes_[sibling].previous;
            const std::uint32_t sequence = nodes_[sibling].get_sequence();
            nodes_[sibling].set_sequence(nodes_[child].get_sequence());
            nodes_[child].set_sequence(sequence);
        }
        const std::uint32_t successor = moves_forward ? get_next_sibling(sibling) : sibling;
        detach_child(child);
        successor != 0 ? attach_child_before(child, successor) : attach_last_child(child);
    }

    [[nodiscard]] inline bool has_links(std::uint32_t entity) const noexcept override {
        const Node node = nodes_.read(entity);
        return (node.parent | node.first_child) != 0;
    }

    [[nodiscard]] inline std::size_t count_links(std::uint32_t entity,
                                                 LinkEnd end) const noexcept override {
        if (end == LinkEnd::source) {
            return get_parent(entity) != 0 ? 1 : 0;
        }
        const std::uint32_t last = get_last_child(entity);
        return last != 0 ? nodes_[last].next : 0;
    }

    [[nodiscard]] inline AdjacentLink get_first_link(std::uint32_t entity,
                                                     LinkEnd end) const noexcept override {
        const Node node = nodes_.read(entity);
        return end == LinkEnd::source ? AdjacentLink{node.parent != 0 ? entity : 0, node.parent}
                                      : AdjacentLink{node.first_child, node.first_child};
    }

    [[nodiscard]] inline AdjacentLink get_next_link(std::uint32_t /*entity*/, LinkEnd end,
                                                    LinkId link) const noexcept override {
        const std::uint32_t next = end == LinkEnd::source ? 0 : get_next_sibling(link);
        return {next, next};
    }

    [[nodiscard]] inline LinkId find_link(LinkIndexes ends) const noexcept override {
        return get_parent(ends.source) == ends.target ? ends.source : 0;
    }
    [[nodiscard]] inline LinkIndexes get_ends(LinkId link) const noexcept override {
        return {link, nodes_[link].parent};
    }
    [[nodiscard]] inline std::uint32_t get_sequence(LinkId link) const noexcept override {
        return nodes_[link].get_sequence();
    }
    [[nodiscard]] inline void* get_value(LinkId /*link*/) const noexcept override {
        return nullptr;
    }

    [[nodiscard]] std::vector<Link> get_links(const EntityIndex& entities) const override {
        std::vector<Link> links;
        if (link_count_ == 0) {
            return links;
        }
        links.reserve(sequence_end_);
        prefault_pages(links.data(), sequence_end_ * sizeof(Link));
        links.resize(sequence_end_);
        nodes_.for_each([&](std::uint32_t entity, const Node& node) {
            if (node.parent != 0) {
                links[node.get_sequence()] = {entities.find_entity(entity),
                                              entities.find_entity(node.parent)};
            }
        });
        if (sequence_end_ != link_count_) {
            std::erase(links, Link{});
        }
        if (sequence_end_ / 2 > link_count_) {
            links.shrink_to_fit(); // A checkpoint retains the list.
        }
        return links;
    }

    [[nodiscard]] std::vector<const void*> get_values() const override { return {}; }

    [[nodiscard]] bool equals_links(std::span<const Link> links) const noexcept override {
        std::uint32_t min_sequence = 0;
        return links.size() == link_count_ && std::ranges::all_of(links, [&](const Link& link) {
                   const Node node = nodes_.read(link.source.index());
                   return node.parent == link.target.index() &&
                          node.get_sequence() >=
                              std::exchange(min_sequence, node.get_sequence() + 1);
               });
    }

    inline void reserve_links(std::size_t /*count*/) override {}

    inline void reserve_link(LinkIndexes ends) override {
        if (sequence_end_ >= next_sequence_check_) [[unlikely]] {
            check_sequences();
        }
        nodes_.reserve(ends.source);
        nodes_.reserve(ends.target);
    }

    inline LinkId insert_link(LinkIndexes ends) noexcept override {
        Node& node = nodes_[ends.source];
        node.parent = ends.target;
        node.set_sequence(sequence_end_++);
        attach_last_child(ends.source);
        ++link_count_;
        return ends.source;
    }

    inline void erase_link(LinkId link) noexcept override {
        detach_child(link);
        nodes_[link] = {.first_child = nodes_[link].first_child};
        if (--link_count_ == 0) {
            sequence_end_ = next_sequence_check_ = 0;
        }
    }

    void swap_links(LinkTable& other_table) noexcept override {
        auto& other = static_cast<CompactLinkTable&>(other_table);
        std::swap(nodes_, other.nodes_);
        std::swap(link_count_, other.link_count_);
        std::swap(sequence_end_, other.sequence_end_);
        std::swap(next_sequence_check_, other.next_sequence_check_);
    }

    void validate() const override {
        std::vector<bool> is_sequence_used(sequence_end_);
        std::size_t child_count = 0;
        std::size_t listed_count = 0;
        nodes_.for_each([&](std::uint32_t entity, const Node& node) {
            if (node.parent != 0) {
                ++child_count;
                check_invariant(node.get_sequence() < sequence_end_ &&
                                    !is_sequence_used[node.get_sequence()],
                                "every link has its own sequence number");
                is_sequence_used[node.get_sequence()] = true;
            }
            std::uint32_t previous = 0;
            std::size_t count = 0;
            for (std::uint32_t child = node.first_child; child != 0;
                 child = get_next_sibling(child), ++count) {
                check_invariant(get_parent(child) == entity &&
                                    get_previous_sibling(child) == previous &&
                                    (previous == 0 || get_sequence(previous) < get_sequence(child)),
                                "an entity's links are listed oldest first");
                previous = child;
            }
            check_invariant(previous == get_last_child(entity) &&
                                count == count_links(entity, LinkEnd::target),
                            "an entity's last link has the link count");
            listed_count += count;
        });
        check_invariant(child_count == link_count_ && listed_count == link_count_,
                        "every link is counted at both ends");
    }

private:
    friend class TreeTemplate;

    static constexpr std::uint32_t last_flag = 1U << 31U;

    struct Node {
        std::uint32_t parent = 0;
        std::uint32_t first_child = 0;
        std::uint32_t next = 0;     // For the last sibling, the number of siblings.
        std::uint32_t previous = 0; // For the first sibling, the last.
        std::uint32_t order = 0;    // The sequence number, and `last_flag` for the last sibling.

        [[nodiscard]] inline bool is_last() const noexcept { return (order & last_flag) != 0; }
        [[nodiscard]] inline std::uint32_t get_sequence() const noexcept {
            return order & ~last_flag;
        }
        inline void set_sequence(std::uint32_t sequence) noexcept {
            order = (order & last_flag) | sequence;
        }
    };

    // These change the list of the parent that the node of `child` names.

    inline void attach_last_child(std::uint32_t child) noexcept {
        Node& node = nodes_[child];
        Node& parent = nodes_[node.parent];
        node.order |= last_flag;
        if (parent.first_child == 0) {
            parent.first_child = node.previous = child;
            node.next = 1;
            return;
        }
        node.previous = std::exchange(nodes_[parent.first_child].previous, child);
        Node& old_last = nodes_[node.previous];
        node.next = std::exchange(old_last.next, child) + 1;
        old_last.order &= ~last_flag;
    }

    void attach_child_before(std::uint32_t child, std::uint32_t successor) noexcept {
        Node& node = nodes_[child];
        Node& parent = nodes_[node.parent];
        ++nodes_[get_last_child(node.parent)].next;
        node.order &= ~last_flag;
        node.next = successor;
        node.previous = std::exchange(nodes_[successor].previous, child);
        (parent.first_child == successor ? parent.first_child : nodes_[node.previous].next) = child;
    }

    inline void detach_child(std::uint32_t child) noexcept {
        const Node node = nodes_[child];
        Node& parent = nodes_[node.parent];
        Node& first = nodes_[parent.first_child];
        if (!node.is_last()) {
            --nodes_[first.previous].next;
            nodes_[node.next].previous = node.previous;
            (parent.first_child == child ? parent.first_child : nodes_[node.previous].next) =
                node.next;
        } else if (parent.first_child == child) {
            parent.first_child = 0;
        } else {
            first.previous = node.previous;
            nodes_[node.previous].next = node.next - 1;
            nodes_[node.previous].order |= last_flag;
        }
    }

    // Renumbering reads every page, so it waits until the gaps amortize that. With at most 2^30
    // links, sequence numbers stay below `last_flag`.
    void check_sequences() {
        constexpr std::size_t check_interval = 256;
        check_link_limit(check_interval);
        const std::size_t max_gap_count = link_count_ / 4 + nodes_.get_index_limit() / 16;
        if (sequence_end_ - link_count_ > max_gap_count) {
            std::vector<std::uint32_t> children(sequence_end_);
            nodes_.for_each([&](std::uint32_t entity, const Node& node) {
                if (node.parent != 0) {
                    children[node.get_sequence()] = entity;
                }
            });
            sequence_end_ = 0;
            for (const std::uint32_t child : children) {
                if (child != 0) {
                    nodes_[child].set_sequence(sequence_end_++);
                }
            }
        }
        next_sequence_check_ = sequence_end_ + std::uint32_t{check_interval};
    }

    PagedArray<Node> nodes_;
    std::uint32_t sequence_end_ = 0;
    std::uint32_t next_sequence_check_ = 0;
};

} // namespace cairn::detail
