// Sorts entities by a number. Every numeric type maps to one key type, so users' files instantiate
// no sort, and a long list is sorted by radix rather than by comparison.
module;

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

export module cairn:radix_sort;

import :entity;

export namespace cairn::detail {

/// A number that `to_sort_key` maps without loss.
template <class T>
concept RadixSortable = (std::integral<T> && sizeof(T) <= sizeof(std::uint64_t)) ||
                        std::same_as<T, float> || std::same_as<T, double>;

/// Returns a key that orders as `number` does. Both zeros are equal, and every NaN is last.
template <RadixSortable T>
inline std::uint64_t to_sort_key(T number) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
        using Bits = std::conditional_t<std::same_as<T, float>, std::uint32_t, std::uint64_t>;
        constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
        constexpr Bits infinity = sign - (Bits{1} << (std::numeric_limits<T>::digits - 1));
        const auto bits = std::bit_cast<Bits>(number);
        const Bits magnitude = bits & ~sign;
        if (magnitude > infinity) {
            return ~Bits{0};
        }
        return bits >= sign ? sign - magnitude : sign + magnitude;
    } else {
        return static_cast<std::uint64_t>(number) -
               static_cast<std::uint64_t>(std::numeric_limits<T>::min());
    }
}

struct RadixSortItem {
    std::uint64_t key;
    Entity entity;

    inline bool operator<(const RadixSortItem& other) const noexcept { return key < other.key; }
};

/// Returns the entities of `items`, stably sorted by ascending key.
std::vector<Entity> sort_entities(std::vector<RadixSortItem> items);

} // namespace cairn::detail
