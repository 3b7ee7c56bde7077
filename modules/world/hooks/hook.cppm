// The public types of hooks.
module;

#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>

export module cairn:hook;

import :entity;
import :query_base;
import :type_key;
import :world_ref;

export namespace cairn {

/// A function for `on_add`, `on_set` or `on_remove`.
template <class F>
concept EntityHook = std::move_constructible<F> && std::invocable<F&, World&, Entity>;

/// A function for `on_link` or `on_unlink`.
template <class F>
concept LinkHook = std::move_constructible<F> && std::invocable<F&, World&, Entity, Entity>;

/// A function for `on_reset`.
template <class F>
concept WorldHook = std::move_constructible<F> && std::invocable<F&, World&>;

namespace detail {

enum class HookEvent : std::uint8_t { add, set, remove, reset, link, unlink };

/// A type-erased, move-only function. `std::move_only_function` is not in C++20.
struct HookCallback {
    std::unique_ptr<void, void (*)(void*)> function;
    void (*invoke)(void* function, World& world, Entity entity, Entity target);
};

template <HookEvent Event, class F>
HookCallback make_hook_callback(F function) {
    return {{static_cast<void*>(new F(std::move(function))),
             [](void* erased) { delete static_cast<F*>(erased); }},
            [](void* erased, World& world, [[maybe_unused]] Entity entity,
               [[maybe_unused]] Entity target) {
                if constexpr (Event == HookEvent::reset) {
                    (*static_cast<F*>(erased))(world);
                } else if constexpr (Event == HookEvent::link || Event == HookEvent::unlink) {
                    (*static_cast<F*>(erased))(world, entity, target);
                } else {
                    (*static_cast<F*>(erased))(world, entity);
                }
            }};
}

/// Identifies a registered hook.
struct HookRegistration {
    WorldRef world = {};
    TypeKey key = 0;
    std::uint64_t id = 0;
    HookEvent event = HookEvent::add;
};

} // namespace detail

/// Owns the registration of a hook. Destroying, resetting or assigning to it unregisters the hook,
/// which is allowed inside the hook itself. It may outlive its world.
class [[nodiscard]] Hook {
public:
    /// Owns no hook.
    Hook() noexcept;
    Hook(Hook&& other) noexcept;
    Hook& operator=(Hook&& other) noexcept;
    ~Hook();

    /// Unregisters the hook.
    void reset() noexcept;

    /// Whether the hook is registered.
    explicit operator bool() const noexcept;

private:
    friend class World;

    detail::HookRegistration registration_;
};

} // namespace cairn
