// The entities that changed recently, from which cached views of a world update themselves.
//
// It is a ring, so that recording never allocates. A reader that falls further behind than its
// capacity rebuilds its view, which then costs no more than the changes did.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn:entity_log;

import :entity;

namespace cairn::detail {

enum class EntityChange : std::uint32_t {
    row,    ///< Its row was added, moved or removed, or an enable bit or one of its links changed.
    parent, ///< Its `ChildOf` parent, or its index among its siblings, changed.
};

struct EntityLogEntry {
    std::uint32_t entity_index;
    EntityChange change;
};

class EntityLog {
public:
    /// False until the first `reserve`. An inactive log records nothing.
    [[nodiscard]] inline bool is_active() const noexcept { return !entries_.empty(); }

    inline void record(Entity entity, EntityChange change) noexcept {
        if (is_active()) [[unlikely]] {
            entries_[end_++ & mask_] = {entity.index(), change};
        }
    }

    /// Returns the position after the last entry. It only increases.
    [[nodiscard]] inline std::uint64_t get_end() const noexcept { return end_; }

    /// Whether all entries from `position` on are still in the log.
    [[nodiscard]] inline bool has_entries_from(std::uint64_t position) const noexcept {
        return position >= begin_ && end_ - position <= entries_.size();
    }

    [[nodiscard]] inline EntityLogEntry get_entry(std::uint64_t position) const noexcept {
        return entries_[position & mask_];
    }

    /// Activates the log, with a capacity that suits `entity_count`. Growing drops all entries.
    void reserve(std::size_t entity_count) {
        if (const auto capacity = std::bit_ceil(std::max<std::size_t>(entity_count / 4, 1024));
            capacity > entries_.size()) {
            entries_.resize(capacity);
            mask_ = capacity - 1;
            begin_ = end_;
        }
    }

private:
    std::vector<EntityLogEntry> entries_;
    std::uint64_t mask_ = 0;
    std::uint64_t begin_ = 0;
    std::uint64_t end_ = 0;
};

} // namespace cairn::detail
