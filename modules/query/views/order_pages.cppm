// A sorted sequence of rows with the addresses of their arguments, in pages of a fixed capacity, so
// that inserting or erasing a row costs at most a page. Which rows share a page depends on history,
// and the order of the rows does not.
module;

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

module cairn:order_pages;

import :entity;
import :error;
import :matches;

namespace cairn::detail {

/// Rows are sorted by group, then by depth, and then by entity index.
struct OrderKey {
    [[nodiscard]] inline std::uint32_t get_group() const noexcept {
        return static_cast<std::uint32_t>(level >> 32U);
    }
    auto operator<=>(const OrderKey&) const = default;

    std::uint64_t level = 0; ///< The group in the high half, and the depth in the low half.
    std::uint32_t entity_index = 0;
};

class OrderPages {
public:
    static constexpr std::uint32_t page_capacity = 128;
    /// A slot is a page's id times `page_capacity`, plus an offset in the page.
    static constexpr std::uint32_t no_slot = std::numeric_limits<std::uint32_t>::max();

    /// The position of an entity. Only that of an entity without a row may be changed.
    struct Node {
        std::uint32_t group = 0;
        std::uint32_t depth = 0;
        std::uint32_t slot = no_slot;
    };

    /// A position before a row, or after the last row of a page.
    struct Cursor {
        std::size_t page_index = 0;
        std::size_t offset = 0;
    };

    explicit OrderPages(std::size_t addresses_per_row) noexcept
        : address_count{addresses_per_row} {}

    void clear() noexcept {
        nodes.clear();
        page_ids_.clear();
        pages_.clear();
        free_page_ids_.clear();
        dirty_page_ids_.clear();
    }

    [[nodiscard]] inline OrderKey get_key(std::uint32_t entity_index) const noexcept {
        return {std::uint64_t{nodes[entity_index].group} << 32U | nodes[entity_index].depth,
                entity_index};
    }
    [[nodiscard]] inline void** get_addresses(std::size_t slot) noexcept {
        return rows_.addresses.data() + slot * address_count;
    }
    inline void set_entity(std::uint32_t slot, Entity entity) noexcept {
        rows_.entities[slot] = entity;
    }

    /// Erases the row of an entity, if it has one. Call `compact` before reading or inserting.
    inline void erase_row(std::uint32_t entity_index) {
        if (const std::uint32_t slot = nodes[entity_index].slot; slot != no_slot) {
            Page& page = pages_[slot / page_capacity];
            if (page.first_erased == page_capacity) {
                dirty_page_ids_.push_back(slot / page_capacity);
            }
            page.first_erased = std::min(page.first_erased, slot % page_capacity);
            rows_.entities[slot] = {};
            nodes[entity_index].slot = no_slot;
        }
    }

    /// Closes the gaps that `erase_row` left, and merges small pages.
    void compact() {
        bool has_small_page = false;
        for (const std::uint32_t id : dirty_page_ids_) {
            std::uint32_t size = pages_[id].first_erased;
            const std::size_t first = get_first_slot(id);
            for (std::size_t slot = first + size, end = first + pages_[id].size; slot < end;
                 ++slot) {
                if (rows_.entities[slot]) {
                    move_row(rows_, slot, first + size++);
                }
            }
            pages_[id] = {.size = size};
            has_small_page = has_small_page || size < page_capacity / 2;
        }
        dirty_page_ids_.clear();
        if (has_small_page) {
            merge_small_pages();
        }
    }

    /// Inserts a row for each of the sorted `keys`. `write_row(entity_index, addresses)` writes its
    /// addresses, and returns its entity.
    template <std::invocable<std::uint32_t, void**> WriteRow>
    void insert_rows(std::span<const OrderKey> keys, WriteRow write_row) {
        if (page_ids_.empty() && !keys.empty()) {
            page_ids_.push_back(add_page());
        }
        while (!keys.empty()) {
            const auto [page_index, offset] = find_key(keys.front());
            const std::size_t key_count =
                page_index + 1 == page_ids_.size()
                    ? keys.size()
                    : static_cast<std::size_t>(
                          std::ranges::lower_bound(
                              keys, get_row_key(get_first_slot(page_ids_[page_index + 1]))) -
                          keys.begin());
            merge_rows(page_index, offset, keys.first(key_count), write_row);
            keys = keys.subspan(key_count);
        }
    }

    [[nodiscard]] inline std::size_t get_page_count() const noexcept { return page_ids_.size(); }

    [[nodiscard]] inline AddressBlock get_block(std::size_t page_index) const noexcept {
        const std::uint32_t id = page_ids_[page_index];
        return {rows_.addresses.data() + get_first_slot(id) * address_count,
                rows_.entities.data() + get_first_slot(id), pages_[id].size};
    }

    /// Returns the first position between two groups, from the start of the page at `page_index`.
    [[nodiscard]] Cursor find_group_boundary(std::size_t page_index) const noexcept {
        if (page_index == 0) {
            return {};
        }
        const std::uint32_t id = page_ids_[page_index - 1];
        const OrderKey last = get_row_key(get_first_slot(id) + pages_[id].size - 1);
        return find_key({last.level | std::numeric_limits<std::uint32_t>::max(), 0});
    }

    /// Whether a group has about one in `part_count` of the pages, or more.
    [[nodiscard]] bool has_dominant_group(std::size_t part_count) const noexcept {
        const std::size_t distance = page_ids_.size() / part_count;
        const auto get_group = [&](std::size_t page_index) {
            return get_row_key(get_first_slot(page_ids_[page_index])).get_group();
        };
        for (std::size_t first = 0; first + distance < page_ids_.size();
             first += distance / 4 + 1) {
            if (get_group(first) == get_group(first + distance)) {
                return true;
            }
        }
        return false;
    }

    std::vector<Node> nodes;   ///< By entity index.
    std::size_t address_count; ///< For each row.

private:
    struct Page {
        std::uint32_t size = 0;
        std::uint32_t first_erased = page_capacity;
    };

    /// Parallel arrays of rows.
    struct Rows {
        std::vector<Entity> entities; // Null for an erased row.
        std::vector<void*> addresses;
    };

    static inline std::size_t get_first_slot(std::uint32_t page_id) noexcept {
        return std::size_t{page_id} * page_capacity;
    }

    [[nodiscard]] inline OrderKey get_row_key(std::size_t slot) const noexcept {
        return get_key(rows_.entities[slot].index());
    }

    /// Returns the position before the rows from `key` on, in the earlier of two pages. There must
    /// be a page.
    [[nodiscard]] Cursor find_key(OrderKey key) const noexcept {
        const auto next =
            std::partition_point(page_ids_.begin() + 1, page_ids_.end(), [&](std::uint32_t id) {
                return get_row_key(get_first_slot(id)) < key;
            });
        const Entity* const first = rows_.entities.data() + get_first_slot(next[-1]);
        const Entity* const found =
            std::partition_point(first, first + pages_[next[-1]].size,
                                 [&](Entity entity) { return get_key(entity.index()) < key; });
        return {static_cast<std::size_t>(next - page_ids_.begin()) - 1,
                static_cast<std::size_t>(found - first)};
    }

    /// Copies the row at `index` of `source` to `slot`, and records that it is there.
    [[gnu::always_inline]] inline void move_row(const Rows& source, std::size_t index,
                                                std::size_t slot) noexcept {
        const Entity entity = source.entities[index];
        void* const* const from = source.addresses.data() + index * address_count;
        void** const to = get_addresses(slot);
        for (std::size_t i = 0, count = address_count; i < count; ++i) {
            to[i] = from[i];
            asm(""); // A few addresses cost less than a call of `memmove`, or a vector loop's
                     // checks.
        }
        rows_.entities[slot] = entity;
        nodes[entity.index()].slot = static_cast<std::uint32_t>(slot);
    }

    std::uint32_t add_page() {
        if (!free_page_ids_.empty()) {
            const std::uint32_t id = free_page_ids_.back();
            free_page_ids_.pop_back();
            return id;
        }
        if (pages_.size() == no_slot / page_capacity) {
            fail(ErrorCode::limit,
                 "a query with a Parent term has too many entities; the limit is 2^30");
        }
        if (const std::size_t slot_count = (pages_.size() + 1) * page_capacity;
            slot_count > rows_.entities.size()) {
            rows_.addresses.resize((slot_count + address_prefetch_distance) * address_count);
            rows_.entities.resize(slot_count);
        }
        pages_.emplace_back();
        return static_cast<std::uint32_t>(pages_.size() - 1);
    }

    /// Merges `keys` with the rows from `offset` of the page at `page_index`, and adds pages after
    /// it as needed. Only the last page of all is filled; elsewhere the rows are spread evenly, so
    /// that later ones fit.
    template <class WriteRow>
    void merge_rows(std::size_t page_index, std::size_t offset, std::span<const OrderKey> keys,
                    WriteRow& write_row) {
        const AddressBlock old = get_block(page_index);
        tail_.entities.assign(old.entities + offset, old.entities + old.row_count);
        tail_.addresses.assign(old.addresses + offset * address_count,
                               old.addresses + old.row_count * address_count);
        const std::size_t total_count = old.row_count + keys.size();
        const std::size_t page_count = (total_count + page_capacity - 1) / page_capacity;
        const std::size_t size_limit = page_index + 1 == page_ids_.size()
                                           ? page_capacity
                                           : (total_count + page_count - 1) / page_count;
        page_ids_.insert(page_ids_.begin() + static_cast<std::ptrdiff_t>(page_index) + 1,
                         page_count - 1, 0);
        std::size_t tail_index = 0;
        std::size_t remaining_count = total_count - offset;
        for (std::size_t i = 0; i < page_count; ++i, offset = 0) {
            const std::uint32_t id = i == 0 ? page_ids_[page_index] : add_page();
            page_ids_[page_index + i] = id;
            // Each later page keeps at least one row.
            const std::size_t size = std::max(
                offset, std::min(size_limit, offset + remaining_count - (page_count - 1 - i)));
            for (std::size_t slot = get_first_slot(id) + offset; slot < get_first_slot(id) + size;
                 ++slot) {
                if (keys.empty() || (tail_index != tail_.entities.size() &&
                                     get_key(tail_.entities[tail_index].index()) < keys.front())) {
                    move_row(tail_, tail_index++, slot);
                } else {
                    rows_.entities[slot] =
                        write_row(keys.front().entity_index, get_addresses(slot));
                    nodes[keys.front().entity_index].slot = static_cast<std::uint32_t>(slot);
                    keys = keys.subspan(1);
                }
            }
            pages_[id].size = static_cast<std::uint32_t>(size);
            remaining_count -= size - offset;
        }
    }

    void merge_small_pages() {
        std::size_t kept_count = 0;
        for (const std::uint32_t id : page_ids_) {
            const std::uint32_t size = pages_[id].size;
            if (size != 0 && (kept_count == 0 || pages_[page_ids_[kept_count - 1]].size + size >
                                                     page_capacity * 3 / 4)) {
                page_ids_[kept_count++] = id;
                continue;
            }
            for (std::size_t offset = 0; offset < size; ++offset) {
                const std::uint32_t previous = page_ids_[kept_count - 1];
                move_row(rows_, get_first_slot(id) + offset,
                         get_first_slot(previous) + pages_[previous].size++);
            }
            pages_[id] = {};
            free_page_ids_.push_back(id);
        }
        page_ids_.resize(kept_count);
    }

    Rows rows_;                           // By slot.
    Rows tail_;                           // The old rows that `merge_rows` is moving.
    std::vector<Page> pages_;             // By id.
    std::vector<std::uint32_t> page_ids_; // In order. Outside `insert_rows`, none is empty.
    std::vector<std::uint32_t> free_page_ids_;
    std::vector<std::uint32_t> dirty_page_ids_;
};

} // namespace cairn::detail
