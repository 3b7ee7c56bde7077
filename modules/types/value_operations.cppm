// Moves and destroys values of a C++ type, directly or through `void` pointers.
module;

#include <cstddef>
#include <new>
#include <type_traits>

export module cairn:value_operations;

export namespace cairn::detail {

struct ComponentType;

/// Moves `source` into the uninitialized memory at `destination`.
template <class T>
inline void move_construct(void* destination, T& source) noexcept {
    ::new (destination) T(static_cast<T&&>(source));
}

/// Destroys `*destination`, and moves `source` there. `T` need not be assignable.
template <class T>
inline void replace_value(T* destination, T& source) noexcept {
    if constexpr (!std::is_empty_v<T>) {
        destination->~T();
        detail::move_construct(destination, source);
    }
}

/// A type-erased `move_construct`.
using MoveFunction = void (*)(void* destination, void* source, const ComponentType& type) noexcept;

template <class T>
void move_value([[maybe_unused]] void* destination, [[maybe_unused]] void* source,
                const ComponentType& /*type*/) noexcept {
    if constexpr (!std::is_empty_v<T>) {
        detail::move_construct(destination, *static_cast<T*>(source));
    }
}

template <class T>
void relocate_array(void* destination, void* source, std::size_t count,
                    const ComponentType& /*type*/) noexcept {
    for (std::size_t i = 0; i < count; ++i) {
        detail::move_construct(static_cast<T*>(destination) + i, static_cast<T*>(source)[i]);
        static_cast<T*>(source)[i].~T();
    }
}

template <class T>
void destroy_array(void* values, std::size_t count, const ComponentType& /*type*/) noexcept {
    for (std::size_t i = 0; i < count; ++i) {
        static_cast<T*>(values)[i].~T();
    }
}

} // namespace cairn::detail
