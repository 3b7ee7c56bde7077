// Weak references to a world and to its archetypes.
//
// A reference compares a generation number with a counter that is never freed. Unlike
// `std::weak_ptr` it is trivially copyable, so constructing a query writes no shared memory.
module;

#include <atomic>
#include <cstdint>

export module cairn:weak_ref;

export namespace cairn::detail {

/// A counter that is incremented when its object is destroyed, and then reused for another object.
struct GenerationCounter {
    std::atomic<std::uint64_t> value = 0;
    GenerationCounter* next_free = nullptr;
};

/// A member of an object that `WeakRef`s refer to. Destroying it expires them.
class Lifetime {
public:
    Lifetime();
    Lifetime(const Lifetime&) = delete;
    Lifetime& operator=(const Lifetime&) = delete;
    ~Lifetime();

    /// Expires every reference that exists now.
    inline void expire() noexcept { counter_->value.fetch_add(1, std::memory_order_relaxed); }

    [[nodiscard]] inline const GenerationCounter& get_counter() const noexcept { return *counter_; }

private:
    GenerationCounter* counter_;
};

/// Throws `ErrorCode::expired`.
[[noreturn]] void throw_expired();

/// A pointer that detects the destruction of its object.
template <class T>
class WeakRef {
public:
    /// An expired reference.
    WeakRef() noexcept = default;

    /// Refers to `object` until `lifetime` expires.
    inline WeakRef(T& object, const Lifetime& lifetime) noexcept
        : object_{&object}, counter_{&lifetime.get_counter()},
          generation_{counter_->value.load(std::memory_order_relaxed)} {}

    [[nodiscard]] inline bool is_expired() const noexcept {
        return counter_ == nullptr ||
               counter_->value.load(std::memory_order_relaxed) != generation_;
    }

    /// Returns the object, or null if the reference has expired.
    [[nodiscard]] inline T* try_get() const noexcept { return is_expired() ? nullptr : object_; }

    /// Returns the object. Throws `ErrorCode::expired`.
    inline T& get() const {
        if (is_expired()) [[unlikely]] {
            throw_expired();
        }
        return *object_;
    }

private:
    T* object_ = nullptr;
    const GenerationCounter* counter_ = nullptr;
    std::uint64_t generation_ = 0;
};

} // namespace cairn::detail
