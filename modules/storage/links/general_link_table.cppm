// The links of any relation, with their values.
//
// Links are appended to one array, so its order is their creation order, which a save preserves.
// Each end of a link is also an element of a circular list of its entity, so that removal takes
// constant time in any graph. Removal leaves a tombstone, and a reservation compacts the array.
//
// An entity has one list for each `LinkEnd`. A symmetric relation puts both ends in the first.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn:general_link_table;

import :aligned_buffer;
import :component_type;
import :entity_index;
import :error;
import :link_table;
import :paged_array;
import :related;

namespace cairn::detail {

class GeneralLinkTable final : public LinkTable {
public:
    explicit GeneralLinkTable(const ComponentType& relation)
        : LinkTable{relation}, nodes_(1), side_mask_{get_traits().symmetric ? 0U : 1U} {}
    GeneralLinkTable(const GeneralLinkTable&) = delete;
    GeneralLinkTable& operator=(const GeneralLinkTable&) = delete;
    ~GeneralLinkTable() override {
        if (type.destroyer != nullptr) {
            for_each_id([&](LinkId link) { type.destroy(get_value(link), 1); });
        }
    }

    [[nodiscard]] inline bool has_links(std::uint32_t entity) const noexcept override {
        const ListHeads heads = heads_.read(entity);
        return (heads[0].count | heads[1].count) != 0;
    }

    [[nodiscard]] inline std::size_t count_links(std::uint32_t entity,
                                                 LinkEnd end) const noexcept override {
        return read_head(entity, std::to_underlying(end)).count;
    }

    [[nodiscard]] inline AdjacentLink get_first_link(std::uint32_t entity,
                                                     LinkEnd end) const noexcept override {
        return to_adjacent_link(read_head(entity, std::to_underlying(end)).first);
    }

    [[nodiscard]] inline AdjacentLink get_next_link(std::uint32_t entity, LinkEnd end,
                                                    LinkId link) const noexcept override {
        const Node& node = nodes_[link];
        const bool is_target = side_mask_ != 0 ? end == LinkEnd::target : node[0].entity != entity;
        const EndId next = node[is_target ? 1 : 0].next;
        return next / 2 > link ? to_adjacent_link(next) : AdjacentLink{};
    }

    [[nodiscard]] inline LinkId find_link(LinkIndexes ends) const noexcept override {
        auto [id, count] = read_head(ends.source, 0);
        for (std::uint32_t i = std::min(count, linear_search_limit); i > 0; --i) {
            if (get_element(id ^ 1U).entity == ends.target) {
                return id / 2;
            }
            id = get_element(id).next;
        }
        if (count <= linear_search_limit) {
            return 0;
        }
        const auto found = overflow_.find(make_key(ends));
        return found != overflow_.end() ? found->second : 0;
    }

    [[nodiscard]] inline LinkIndexes get_ends(LinkId link) const noexcept override {
        return {nodes_[link][0].entity, nodes_[link][1].entity};
    }
    [[nodiscard]] inline std::uint32_t get_sequence(LinkId link) const noexcept override {
        return link;
    }
    [[nodiscard]] inline void* get_value(LinkId link) const noexcept override {
        return values_.data() + std::size_t{link} * type.size;
    }

    [[nodiscard]] std::vector<Link> get_links(const EntityIndex& entities) const override {
        std::vector<Link> links;
        links.reserve(link_count_);
        prefault_pages(links.data(), link_count_ * sizeof(Link));
        for_each_id([&](LinkId link) {
            const auto [source, target] = get_ends(link);
            links.push_back({entities.find_entity(source), entities.find_entity(target)});
        });
        return links;
    }

    [[nodiscard]] std::vector<const void*> get_values() const override {
        std::vector<const void*> values;
        if (type.size != 0) {
            values.reserve(link_count_);
            for_each_id([&](LinkId link) { values.push_back(get_value(link)); });
        }
        return values;
    }

    [[nodiscard]] bool equals_links(std::span<const Link> links) const noexcept override {
        const Link* next = links.data();
        return links.size() == link_count_ && std::ranges::all_of(nodes_, [&](const Node& node) {
                   if (node[0].entity == 0) {
                       return true;
                   }
                   const Link& link = *next++;
                   return link.source.index() == node[0].entity &&
                          link.target.index() == node[1].entity;
               });
    }

    inline void reserve_links(std::size_t count) override {
        if (nodes_.size() + count > capacity_) [[unlikely]] {
            grow_or_compact(count);
        }
    }

    inline void reserve_link(LinkIndexes ends) override {
        reserve_links(1);
        heads_.reserve(ends.source);
        heads_.reserve(ends.target);
        const bool is_searched_linearly =
            get_head(ends.source, 0).count < linear_search_limit &&
            (side_mask_ != 0 || get_head(ends.target, 0).count < linear_search_limit);
        reserved_overflow_ = is_searched_linearly ? nullptr : &overflow_[make_key(ends)];
    }

    inline LinkId insert_link(LinkIndexes ends) noexcept override {
        const auto link = static_cast<LinkId>(nodes_.size());
        if (reserved_overflow_ != nullptr) {
            *reserved_overflow_ = link;
        }
        nodes_.push_back({ListElement{ends.source, 2 * link, 2 * link},
                          ListElement{ends.target, 2 * link + 1, 2 * link + 1}});
        for (EndId id = 2 * link; id < get_listed_end(link); ++id) {
            ListElement& element = get_element(id);
            if (ListHead& head = get_head(element.entity, id); head.count++ == 0) {
                head.first = id;
            } else {
                element.next = head.first;
                element.previous = std::exchange(get_element(head.first).previous, id);
                get_element(element.previous).next = id;
            }
        }
        ++link_count_;
        return link;
    }

    inline void erase_link(LinkId link) noexcept override {
        if (!overflow_.empty()) {
            overflow_.erase(make_key(get_ends(link)));
        }
        for (EndId id = 2 * link; id < get_listed_end(link); ++id) {
            const ListElement element = get_element(id);
            get_element(element.previous).next = element.next;
            get_element(element.next).previous = element.previous;
            if (ListHead& head = get_head(element.entity, id); --head.count == 0) {
                head.first = 0;
            } else if (head.first == id) {
                head.first = element.next;
            }
        }
        nodes_[link] = {};
        if (--link_count_ == 0) {
            nodes_.resize(1);
        }
        type.destroy(get_value(link), 1);
    }

    void swap_links(LinkTable& other_table) noexcept override {
        auto& other = static_cast<GeneralLinkTable&>(other_table);
        std::swap(nodes_, other.nodes_);
        std::swap(values_, other.values_);
        std::swap(capacity_, other.capacity_);
        std::swap(heads_, other.heads_);
        std::swap(overflow_, other.overflow_);
        std::swap(link_count_, other.link_count_);
    }

    void validate() const override {
        std::size_t counted_end_count = 0;
        heads_.for_each([&](std::uint32_t /*entity*/, const ListHeads& heads) {
            counted_end_count += std::size_t{heads[0].count} + heads[1].count;
        });
        std::size_t end_count = 0;
        std::size_t node_count = 0;
        for_each_id([&](LinkId link) {
            ++node_count;
            check_invariant(find_link(get_ends(link)) == link,
                            "every link is unique and can be found");
            for (EndId id = 2 * link; id < get_listed_end(link); ++id, ++end_count) {
                const ListElement& element = get_element(id);
                const ListElement& next = get_element(element.next);
                check_invariant(
                    next.previous == id && next.entity == element.entity &&
                        (element.next > id || element.next == read_head(element.entity, id).first),
                    "an entity's links are listed oldest first");
            }
        });
        check_invariant(node_count == link_count_ && end_count == counted_end_count,
                        "every link is counted at both ends");
    }

private:
    // This many links of each source are found by linear search, and the rest in `overflow_`.
    static constexpr std::uint32_t linear_search_limit = 8;

    // Twice a `LinkId`, plus a `LinkEnd`.
    using EndId = std::uint32_t;

    struct ListElement {
        std::uint32_t entity = 0;
        EndId next = 0;
        EndId previous = 0;
    };
    struct ListHead {
        EndId first = 0;
        std::uint32_t count = 0;
    };
    // Both are indexed by `LinkEnd`. Node 0 and tombstones have null entities.
    using Node = std::array<ListElement, 2>;
    using ListHeads = std::array<ListHead, 2>;

    [[nodiscard]] inline ListElement& get_element(EndId id) noexcept {
        return nodes_[id / 2][id % 2];
    }
    [[nodiscard]] inline const ListElement& get_element(EndId id) const noexcept {
        return nodes_[id / 2][id % 2];
    }

    // These use only the `LinkEnd` of `id`.
    [[nodiscard]] inline ListHead read_head(std::uint32_t entity, EndId id) const noexcept {
        return heads_.read(entity)[id & side_mask_];
    }
    [[nodiscard]] inline ListHead& get_head(std::uint32_t entity, EndId id) noexcept {
        return heads_[entity][id & side_mask_];
    }

    [[nodiscard]] inline AdjacentLink to_adjacent_link(EndId id) const noexcept {
        return {id / 2, get_element(id ^ 1U).entity};
    }

    // Returns the id after the last end of `link` that is in a list. A symmetric link from an
    // entity to itself is listed once.
    [[nodiscard]] inline EndId get_listed_end(LinkId link) const noexcept {
        const bool is_listed_once =
            side_mask_ == 0 && nodes_[link][0].entity == nodes_[link][1].entity;
        return 2 * link + (is_listed_once ? 1 : 2);
    }

    [[nodiscard]] inline std::uint64_t make_key(LinkIndexes ends) const noexcept {
        if (side_mask_ == 0 && ends.source > ends.target) {
            std::swap(ends.source, ends.target);
        }
        return std::uint64_t{ends.source} << 32U | ends.target;
    }

    template <class Visit>
    void for_each_id(Visit visit) const {
        for (LinkId link = 1; link < nodes_.size(); ++link) {
            if (nodes_[link][0].entity != 0) {
                visit(link);
            }
        }
    }

    void grow_or_compact(std::size_t count) {
        constexpr std::size_t max_capacity = (std::size_t{1} << 31U) - 1; // For an `EndId`.
        check_link_limit(count);
        if (link_count_ < nodes_.size() / 2 || nodes_.size() + count > max_capacity) {
            compact_nodes();
            if (nodes_.size() + count <= capacity_) {
                return;
            }
        }
        const std::size_t capacity =
            std::min(std::max(2 * capacity_ + 8, nodes_.size() + count), max_capacity);
        nodes_.reserve(capacity);
        if (type.size != 0) {
            AlignedBuffer values{capacity * type.size, type.alignment};
            for_each_id([&](LinkId link) {
                type.relocate(values.data() + std::size_t{link} * type.size, get_value(link), 1);
            });
            std::swap(values_, values);
        }
        capacity_ = capacity;
    }

    void compact_nodes() noexcept {
        LinkId new_link = 1;
        for_each_id([&](LinkId old_link) {
            if (old_link != new_link) {
                move_node(old_link, new_link);
            }
            ++new_link;
        });
        nodes_.resize(new_link);
    }

    void move_node(LinkId old_link, LinkId new_link) noexcept {
        for (EndId id = 2 * old_link; id < get_listed_end(old_link); ++id) {
            const EndId new_id = 2 * new_link + id % 2;
            const ListElement element = get_element(id);
            get_element(element.previous).next = new_id;
            get_element(element.next).previous = new_id;
            if (ListHead& head = get_head(element.entity, id); head.first == id) {
                head.first = new_id;
            }
        }
        if (const auto found = overflow_.find(make_key(get_ends(old_link)));
            found != overflow_.end()) {
            found->second = new_link;
        }
        nodes_[new_link] = nodes_[old_link];
        if (type.size != 0) {
            type.relocate(get_value(new_link), get_value(old_link), 1);
        }
    }

    std::vector<Node> nodes_;
    AlignedBuffer values_;     // By `LinkId`. Null for a tag.
    std::size_t capacity_ = 0; // Of both arrays.
    PagedArray<ListHeads> heads_;
    std::unordered_map<std::uint64_t, LinkId> overflow_;
    LinkId* reserved_overflow_ = nullptr; // The entry that `insert_link` fills.
    std::uint32_t side_mask_;             // Maps a `LinkEnd` to a list. Zero if symmetric.
};

} // namespace cairn::detail
