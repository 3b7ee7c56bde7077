// The removals whose `on_remove` hooks are running. Each records the hooks that it has run, so that
// no hook runs twice if a hook removes the same component or destroys the same entity.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn:removal_stack;

import :entity;
import :type_key;

namespace cairn::detail {

class RemovalStack {
public:
    [[nodiscard]] inline std::size_t size() const noexcept { return removals_.size(); }
    [[nodiscard]] inline Entity top() const noexcept { return removals_.back().entity; }

    /// Records the removal whose hook runs as a direct call. It encloses all pushed removals.
    inline void begin_direct_removal(Entity entity, TypeKey key, std::uint64_t hook_id,
                                     bool destroys_entity) noexcept {
        direct_entity_ = entity;
        direct_run_ = {key, hook_id};
        is_direct_destruction_ = destroys_entity;
    }
    inline void end_direct_removal() noexcept { direct_entity_ = {}; }

    inline void push(Entity entity, bool destroys_entity) {
        if (entity.index() >= innermost_.size()) [[unlikely]] {
            innermost_.resize(std::size_t{entity.index()} + 1);
        }
        removals_.emplace_back(entity, innermost_[entity.index()], runs_.size(), destroys_entity);
        innermost_[entity.index()] = static_cast<std::uint32_t>(size());
    }

    inline void pop() noexcept {
        const Removal& removal = removals_.back();
        innermost_[removal.entity.index()] = static_cast<std::uint32_t>(removal.outer);
        runs_.erase(runs_.begin() + static_cast<std::ptrdiff_t>(removal.first_run), runs_.end());
        removals_.pop_back();
    }

    inline void truncate(std::size_t new_size) noexcept {
        while (size() > new_size) {
            pop();
        }
    }

    /// Whether an enclosing call is about to destroy the living `entity`.
    [[nodiscard]] inline bool is_being_destroyed(Entity entity) const noexcept {
        return (entity == direct_entity_ && is_direct_destruction_) ||
               (!removals_.empty() && has_destruction(entity));
    }

    /// Returns the id of the last hook for `key` that any removal of `top()` has run, or zero.
    [[nodiscard]] inline std::uint64_t get_last_hook_id(TypeKey key) const noexcept {
        std::uint64_t id =
            top() == direct_entity_ && key == direct_run_.key ? direct_run_.hook_id : 0;
        for (std::size_t depth = size(); depth != 0 && removals_[depth - 1].entity == top();
             depth = removals_[depth - 1].outer) {
            const std::size_t end = depth < size() ? removals_[depth].first_run : runs_.size();
            for (std::size_t i = removals_[depth - 1].first_run; i < end; ++i) {
                id = runs_[i].key == key ? std::max(id, runs_[i].hook_id) : id;
            }
        }
        return id;
    }

    /// Records that the hook `hook_id` for `key` has run on `top()`.
    inline void record_run(TypeKey key, std::uint64_t hook_id) {
        if (runs_.size() > removals_.back().first_run && runs_.back().key == key) {
            runs_.back().hook_id = hook_id;
        } else {
            runs_.push_back({key, hook_id});
        }
    }

private:
    // A depth is an index into `removals_` plus one, so that zero means none.
    struct Removal {
        Entity entity;
        std::size_t outer; // The depth of the enclosing removal with the same entity index.
        std::size_t first_run;
        bool destroys_entity;
    };
    struct LastHookRun {
        TypeKey key;
        std::uint64_t hook_id;
    };

    [[nodiscard]] bool has_destruction(Entity entity) const noexcept {
        for (std::size_t depth = entity.index() < innermost_.size() ? innermost_[entity.index()]
                                                                    : 0;
             depth != 0; depth = removals_[depth - 1].outer) {
            if (removals_[depth - 1].destroys_entity && removals_[depth - 1].entity == entity) {
                return true;
            }
        }
        return false;
    }

    Entity direct_entity_;
    LastHookRun direct_run_{};
    bool is_direct_destruction_ = false;
    std::vector<Removal> removals_;
    std::vector<LastHookRun> runs_;
    std::vector<std::uint32_t> innermost_; // The depth of the last removal, by entity index.
};

} // namespace cairn::detail
