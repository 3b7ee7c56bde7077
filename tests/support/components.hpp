// Components that the tests of the core share, including non-trivial ones.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

struct Position {
    float x = 0, y = 0, z = 0;
};
struct Velocity {
    float x = 0, y = 0, z = 0;
};
struct Health {
    int points = 100;
};
struct Name {
    std::string text;
};
struct Dwarf {};
struct Elf {};
struct Frozen {};

/// A different type for each number.
template <int N>
struct Numbered {
    int value = N;
};

/// Has a default argument, which one file writes explicitly and another omits.
template <class T, int Count = 4>
struct Several {
    std::array<T, Count> values{};
};

/// Move-only, although `std::is_copy_constructible` is true for it.
struct Bag {
    std::vector<std::unique_ptr<int>> items;
};

/// Points into itself, has no default, cannot be assigned, and counts its instances.
class SelfReferential {
public:
    explicit SelfReferential(int value) noexcept : value_{value} { ++instance_count; }
    SelfReferential(const SelfReferential& other) : value_{other.value()} {
        const bool fails = copies_until_failure == 1;
        copies_until_failure -= copies_until_failure > 0 ? 1 : 0;
        if (fails) {
            throw std::runtime_error{"the copy failed"};
        }
        ++instance_count;
    }
    SelfReferential(SelfReferential&& other) noexcept : SelfReferential{other.value()} {}
    SelfReferential& operator=(const SelfReferential&) = delete;
    ~SelfReferential() { --instance_count; }

    /// The value, or -1 if the object was moved as bytes.
    [[nodiscard]] int value() const noexcept { return self_ == this ? value_ : -1; }

    static inline std::ptrdiff_t instance_count = 0;
    /// Makes the Nth copy from now throw. Zero fails none.
    static inline std::size_t copies_until_failure = 0;

private:
    const SelfReferential* self_ = this;
    int value_;
};

/// Returns a name that is too long for the small-string optimization.
inline Name make_long_name(int number) {
    return {"a name that lives on the heap, number " + std::to_string(number)};
}

} // namespace support
