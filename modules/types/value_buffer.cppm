// Values of one type that are not yet in a world: a queue, or copies of one for many rows.
module;

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

export module cairn:value_buffer;

import :aligned_buffer;
import :component_type;
import :kind;

export namespace cairn::detail {

/// Holds values between their construction, which may throw, and their relocation into a world,
/// which cannot. The destructor destroys the values that were not moved out.
class ValueBuffer {
public:
    /// Allocates memory for `capacity` values, or none if that is zero. `type` must outlive it.
    inline ValueBuffer(const ComponentType& type, std::size_t capacity) : type_{&type} {
        if (capacity != 0) {
            memory_ = AlignedBuffer{std::max<std::size_t>(capacity * type.size, 1), type.alignment};
            begin_ = end_ = memory_.data();
        }
    }
    inline ValueBuffer(ValueBuffer&& other) noexcept
        : type_{other.type_}, memory_{std::move(other.memory_)}, begin_{other.begin_},
          end_{other.end_}, size_{std::exchange(other.size_, 0)} {}
    ValueBuffer& operator=(ValueBuffer&&) = delete;
    inline ~ValueBuffer() {
        if (size_ != 0) {
            type_->destroy(begin_, size_);
        }
    }

    [[nodiscard]] inline const ComponentType& get_type() const noexcept { return *type_; }

    /// Returns the uninitialized memory after the last value.
    [[nodiscard]] inline std::byte* get_end() const noexcept { return end_; }

    /// Takes ownership of `count` values that were constructed at `get_end()`.
    inline void commit(std::size_t count) noexcept {
        end_ += count * type_->size;
        size_ += count;
    }

    /// Appends `count` values by relocating them from `source`, which is left uninitialized.
    inline void move_from(void* source, std::size_t count) noexcept {
        type_->relocate(end_, source, count);
        commit(count);
    }

    /// Relocates the first `count` values to the uninitialized `destination`.
    inline void move_to(void* destination, std::size_t count) noexcept {
        type_->relocate(destination, begin_, count);
        begin_ += count * type_->size;
        size_ -= count;
    }

private:
    const ComponentType* type_;
    AlignedBuffer memory_;
    std::byte* begin_ = nullptr;
    std::byte* end_ = nullptr;
    std::size_t size_ = 0;
};

/// A type-erased value to copy into many rows.
struct FillValue {
    const ComponentType* type = nullptr;
    /// Constructs `count` values in uninitialized memory, or none if it throws. Null for a tag.
    void (*fill)(void* destination, std::size_t count, const void* value) = nullptr;
    const void* value = nullptr; ///< Null for a kind's default, which replaces no existing value.
    bool may_throw = false;
};

template <class T>
void fill_copies(void* destination, std::size_t count, const void* value) {
    const T& source = *static_cast<const T*>(value);
    if constexpr (std::is_trivially_copy_constructible_v<T> && sizeof(T) <= cache_line_size) {
        const T local(source); // Cannot alias `destination`, so the loop vectorizes.
        for (std::size_t i = 0; i < count; ++i) {
            ::new (static_cast<void*>(static_cast<T*>(destination) + i)) T(local);
        }
    } else {
        std::uninitialized_fill_n(static_cast<T*>(destination), count, source);
    }
}

template <class T>
void fill_defaults(void* destination, std::size_t count, const void* /*value*/) {
    std::uninitialized_value_construct_n(static_cast<T*>(destination), count);
}

/// Returns the `FillValue` of component `T` in a call with `arguments`, which must outlive it.
template <class T, class... Args>
FillValue make_fill_value([[maybe_unused]] const Args&... arguments) {
    FillValue result{.type = &component_type<T>};
    if constexpr (occurrence_count<T, Args...> != 0) {
        const T& value = detail::select_value<T>(arguments...);
        result.value = std::addressof(value);
        if constexpr (!std::is_empty_v<T>) {
            static_assert(std::is_copy_constructible_v<T>,
                          "one value for many entities is copied; set a move-only one on each");
            result.fill = fill_copies<T>;
            result.may_throw = !std::is_nothrow_copy_constructible_v<T>;
        }
    } else if constexpr (!std::is_empty_v<T>) {
        static_assert(std::is_default_constructible_v<T>,
                      "a component of this kind has no default; pass its value beside the kind");
        result.fill = fill_defaults<T>;
        result.may_throw = !std::is_nothrow_default_constructible_v<T>;
    }
    return result;
}

/// Supplies `count` copies without failing. Copies that may throw are constructed in advance.
class FillBuffer {
public:
    FillBuffer(const FillValue& value, std::size_t count)
        : source{value}, prebuilt_{*value.type, value.may_throw ? count : 0} {
        if (source.may_throw) {
            source.fill(prebuilt_.get_end(), count, source.value);
            prebuilt_.commit(count);
        }
    }

    /// Constructs the next `count` values in uninitialized memory.
    inline void construct_next(void* destination, std::size_t count) noexcept {
        source.may_throw ? prebuilt_.move_to(destination, count)
                         : source.fill(destination, count, source.value);
    }

    FillValue source;

private:
    ValueBuffer prebuilt_;
};

} // namespace cairn::detail
