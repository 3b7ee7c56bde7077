// The hooks of a world, by event and component type.
//
// A hook may register and unregister hooks, so a caller holds no iterator: it looks up the hook
// after the id that it ran last.
//
// The only hook of an event and type, outside any other hook, runs as a direct call. That skips the
// reference counts of its function and its world until a change that needs them retains it.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

module cairn:hook_registry;

import :address_space;
import :component_type;
import :entity;
import :error;
import :hash_map;
import :hook;
import :query_base;
import :scope_exit;
import :type_key;
import :type_list;

namespace cairn::detail {

/// The key of `on_reset` hooks, which have no component type.
inline constexpr TypeKey reset_hook_key = 1;

/// If it is unregistered while it runs, its outermost call deletes it.
struct HookFunction {
    HookCallback callback;
    std::uint64_t id;
    std::size_t active_call_count = 0;
    bool is_unregistered = false;
};

struct HookEntry {
    std::uint64_t id;
    std::unique_ptr<HookFunction> function; ///< Null for a tombstone.
};

/// The hooks of one event and type. The list has a stable address, but its entries do not.
struct HookList {
    /// Returns the first hook with an id greater than `id`, or null.
    [[nodiscard]] inline const HookEntry* find_next(std::uint64_t id) const noexcept {
        if (entries.empty() || entries.back().id <= id) {
            return nullptr;
        }
        const HookEntry* next =
            id == 0 ? entries.data() : &*std::ranges::upper_bound(entries, id, {}, &HookEntry::id);
        while (next->function == nullptr) [[unlikely]] {
            ++next;
        }
        return next;
    }

    /// Returns null unless the list has exactly one hook.
    [[nodiscard]] inline HookFunction* find_sole_function() const noexcept {
        return entries.size() - tombstone_count == 1 ? entries.back().function.get() : nullptr;
    }

    std::vector<HookEntry> entries; ///< By ascending id. The last one is never a tombstone.
    std::size_t tombstone_count = 0;
};

class HookRegistry {
public:
    /// Returns the id of the new hook. Ids increase from 1.
    std::uint64_t add_hook(HookEvent event, TypeKey key, HookCallback callback) {
        if (find_list(event, key) == nullptr) {
            lists_[std::to_underlying(event)].insert(key, std::make_unique<HookList>());
        }
        HookList& list = *find_list(event, key);
        const std::uint64_t id = last_id_ + 1;
        list.entries.push_back({id, std::make_unique<HookFunction>(std::move(callback), id)});
        update_direct_hook(event, key, list);
        ++hook_counts_[std::to_underlying(event)];
        return ++last_id_;
    }

    void remove_hook(HookEvent event, TypeKey key, std::uint64_t id) noexcept {
        HookList& list = *find_list(event, key);
        auto& [entries, tombstone_count] = list;
        // The function may own other hooks, so it is destroyed only after the list is consistent.
        std::unique_ptr<HookFunction> function =
            std::move(std::ranges::lower_bound(entries, id, {}, &HookEntry::id)->function);
        if (function->active_call_count != 0) {
            function.release()->is_unregistered = true;
        }
        const auto is_tombstone = [](const HookEntry& entry) { return entry.function == nullptr; };
        for (++tombstone_count; !entries.empty() && is_tombstone(entries.back());
             --tombstone_count) {
            entries.pop_back();
        }
        if (2 * tombstone_count > entries.size()) {
            tombstone_count -= std::erase_if(entries, is_tombstone);
        }
        update_direct_hook(event, key, list);
        --hook_counts_[std::to_underlying(event)];
    }

    [[nodiscard]] inline bool has_hooks(HookEvent event) const noexcept {
        return hook_counts_[std::to_underlying(event)] != 0;
    }
    /// Whether any of `types` has a hook for `event`.
    [[nodiscard]] bool has_hooks(HookEvent event, TypeSpan types) const noexcept {
        return has_hooks(event) && std::ranges::any_of(types, [&](const ComponentType* type) {
                   const HookList* list = find_list(event, type->get_key());
                   return list != nullptr && !list->entries.empty();
               });
    }

    /// Inserts into `filter` the types that have hooks for `event`.
    void collect_types(HookEvent event, TypeFilter& filter) const noexcept {
        for (const auto& [key, list] : lists_[std::to_underlying(event)].get_entries()) {
            if (!list->entries.empty()) {
                filter.insert(key);
            }
        }
    }

    /// Returns null if no hook was ever registered for `event` and `key`.
    [[nodiscard]] inline HookList* find_list(HookEvent event, TypeKey key) const noexcept {
        return lists_[std::to_underlying(event)].find(key);
    }

    [[nodiscard]] inline bool is_running() const noexcept { return depth_ != 0; }
    [[nodiscard]] inline std::uint64_t get_last_id() const noexcept { return last_id_; }

    /// Throws `ErrorCode::limit` if hooks are nested too deeply. `target` is for a link's hook.
    inline void invoke_hook(const HookEntry& hook, World& world, Entity entity, Entity target) {
        if (depth_ >= max_unchecked_depth) [[unlikely]] {
            check_depth();
        }
        HookFunction* const function = hook.function.get();
        ++function->active_call_count;
        ++depth_;
        const ScopeExit end_call{[this, function] {
            release_function(function);
            --depth_;
        }};
        function->callback.invoke(function->callback.function.get(), world, entity, target);
    }

    /// Returns the hook for the component event `event` and `key` if it can run as a direct call,
    /// or else null.
    [[nodiscard, gnu::always_inline]] inline HookFunction*
    find_direct_hook(HookEvent event, TypeKey key) const noexcept {
        if (depth_ != 0) [[unlikely]] {
            return nullptr;
        }
        const DirectHook& cached = direct_hooks_[get_direct_index(event, key)];
        return cached.key == key ? cached.function : find_sole_function(event, key);
    }

    inline void begin_direct_call(HookFunction& function) noexcept {
        depth_ = 1;
        direct_function_ = &function;
    }

    /// Counts the running direct call in its function. Returns false if none is running, or if it
    /// is already retained.
    bool retain_direct_call() noexcept {
        if (direct_function_ == nullptr || is_direct_call_retained_) {
            return false;
        }
        ++direct_function_->active_call_count;
        is_direct_call_retained_ = true;
        return true;
    }

    [[nodiscard]] inline bool is_direct_call_retained() const noexcept {
        return is_direct_call_retained_;
    }

    /// Undoes `retain_direct_call`, which deletes the function if it was unregistered.
    void release_direct_call() noexcept {
        is_direct_call_retained_ = false;
        release_function(std::exchange(direct_function_, nullptr));
    }

    inline void end_direct_call() noexcept {
        depth_ = 0;
        direct_function_ = nullptr;
    }

private:
    struct DirectHook {
        TypeKey key = 0;
        HookFunction* function = nullptr; // A result of `HookList::find_sole_function`.
    };

    static constexpr std::size_t direct_bucket_count = 32;
    static constexpr std::size_t component_event_count = std::to_underlying(HookEvent::remove) + 1;

    static constexpr std::size_t get_direct_index(HookEvent event, TypeKey key) noexcept {
        return std::to_underlying(event) * direct_bucket_count + (key >> 4U) % direct_bucket_count;
    }

    void update_direct_hook(HookEvent event, TypeKey key, const HookList& list) noexcept {
        if (event <= HookEvent::remove) {
            direct_hooks_[get_direct_index(event, key)] = {key, list.find_sole_function()};
        }
    }

    [[nodiscard, gnu::noinline, gnu::pure, gnu::cold]] HookFunction*
    find_sole_function(HookEvent event, TypeKey key) const noexcept {
        const HookList* const list = find_list(event, key);
        return list != nullptr ? list->find_sole_function() : nullptr;
    }

    static inline void release_function(HookFunction* function) noexcept {
        if (--function->active_call_count == 0 && function->is_unregistered) [[unlikely]] {
            delete function;
        }
    }

    static constexpr std::size_t event_count = std::to_underlying(HookEvent::unlink) + 1;
    static constexpr std::size_t max_depth = 1000;
    static constexpr std::size_t max_unchecked_depth = 4;

    /// A fiber's stack is outside the thread's, so only `max_depth` applies there.
    void check_depth() const {
        const std::span<const std::byte> stack = get_thread_stack();
        const std::uintptr_t free_bytes =
            reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
            reinterpret_cast<std::uintptr_t>(stack.data());
        if (depth_ == max_depth || free_bytes < stack.size() / 8) {
            fail(ErrorCode::limit,
                 "hooks are nested {} deep; the limit is {} deep, or 7/8 of the thread's stack; "
                 "break "
                 "the cycle, or record the changes with cairn::Commands",
                 depth_, max_depth);
        }
    }

    std::array<std::size_t, event_count> hook_counts_{};
    std::array<HashMap<HookList>, event_count> lists_;
    std::uint64_t last_id_ = 0;
    std::size_t depth_ = 0;
    HookFunction* direct_function_ = nullptr;
    bool is_direct_call_retained_ = false;
    // Direct-mapped. On a collision, the earlier key uses `lists_`.
    std::array<DirectHook, component_event_count * direct_bucket_count> direct_hooks_{};
};

} // namespace cairn::detail
