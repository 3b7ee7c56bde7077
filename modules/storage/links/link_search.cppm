// Traversals of a link table, and searches for cycles. None of them recurses.
module;

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

module cairn:link_search;

import :link_table;
import :related;

namespace cairn::detail {

/// Returns the entity index after `entity` in a preorder traversal of the subtree of `root`, or
/// zero. The links must form a child-to-parent forest.
template <std::derived_from<LinkTable> Table>
[[nodiscard]] inline std::uint32_t get_preorder_successor(const Table& table, std::uint32_t entity,
                                                          std::uint32_t root) noexcept {
    if (const AdjacentLink child = table.get_first_link(entity, LinkEnd::target)) {
        return child.opposite;
    }
    while (entity != root) {
        const AdjacentLink parent = table.get_first_link(entity, LinkEnd::source);
        entity = parent.opposite;
        if (const AdjacentLink sibling = table.get_next_link(entity, LinkEnd::target, parent.id)) {
            return sibling.opposite;
        }
    }
    return 0;
}

/// Whether `entity` is `root` or its descendant in a forest. The depth of `entity` below `root` is
/// at most the size of the subtree. Traversing that in step with the ancestors bounds the cost by
/// the smaller number, so a tree is built in n log n time in any order.
template <std::derived_from<LinkTable> Table>
[[nodiscard]] inline bool is_in_subtree(const Table& table, std::uint32_t entity,
                                        std::uint32_t root) noexcept {
    for (std::uint32_t cursor = root; entity != 0 && cursor != 0;
         cursor = get_preorder_successor(table, cursor, root)) {
        if (entity == root) {
            return true;
        }
        entity = table.get_first_link(entity, LinkEnd::source).opposite;
    }
    return false;
}

/// Whether `first` is `last`, or a path of links leads from it to `last`. It searches from both in
/// step, so the cost is bounded by the smaller of the two reachable subgraphs.
[[nodiscard]] bool has_path(const LinkTable& table, std::uint32_t first, std::uint32_t last) {
    struct Search {
        LinkEnd end;
        AdjacentLink link; // The next one to follow, of `queue[next]`.
        std::vector<std::uint32_t> queue;
        std::size_t next = 0;
    };
    const AdjacentLink forward = table.get_first_link(first, LinkEnd::source);
    const AdjacentLink backward = table.get_first_link(last, LinkEnd::target);
    if (first == last || !forward || !backward) {
        return first == last;
    }
    std::array searches{Search{LinkEnd::source, forward, {first}},
                        Search{LinkEnd::target, backward, {last}}};
    std::unordered_map<std::uint32_t, LinkEnd> reached_by{{first, LinkEnd::source},
                                                          {last, LinkEnd::target}};
    while (true) {
        for (auto& [end, link, queue, next] : searches) {
            if (link) {
                const auto [entry, is_new] = reached_by.emplace(link.opposite, end);
                if (entry->second != end) {
                    return true;
                }
                if (is_new) {
                    queue.push_back(link.opposite);
                }
                link = table.get_next_link(queue[next], end, link.id);
            } else if (++next < queue.size()) {
                link = table.get_first_link(queue[next], end);
            } else {
                return false;
            }
        }
    }
}

/// Returns a link of a cycle that contains a source of `links` or leads to one, if there is such a
/// cycle. The time is linear in the part of the graph that leads to those sources.
[[nodiscard]] std::optional<LinkIndexes> find_cycle(const LinkTable& table,
                                                    std::span<const Link> links) {
    struct Frame {
        std::uint32_t entity;
        AdjacentLink link; // The next one to follow.
    };
    std::unordered_map<std::uint32_t, bool> is_on_stack;
    std::vector<Frame> stack;
    // Returns false if `entity` is on the stack. An entity without sources is in no cycle.
    const auto enter = [&](std::uint32_t entity) {
        const AdjacentLink link = table.get_first_link(entity, LinkEnd::target);
        if (!link) {
            return true;
        }
        const auto [entry, is_new] = is_on_stack.emplace(entity, true);
        if (is_new) {
            stack.push_back({entity, link});
        }
        return is_new || !entry->second;
    };
    for (const Link& start : links) {
        enter(start.source.index());
        while (!stack.empty()) {
            const auto [entity, link] = stack.back();
            if (!link) {
                is_on_stack[entity] = false;
                stack.pop_back();
                continue;
            }
            stack.back().link = table.get_next_link(entity, LinkEnd::target, link.id);
            if (!enter(link.opposite)) {
                return LinkIndexes{link.opposite, entity};
            }
        }
    }
    return std::nullopt;
}

} // namespace cairn::detail
