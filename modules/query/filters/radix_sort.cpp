// A least-significant-digit radix sort, over the bits in which the keys differ.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

module cairn;

namespace cairn::detail {
namespace {

void sort_by_radix(std::vector<RadixSortItem>& items) {
    constexpr int max_digit_bits = 11;
    const std::uint64_t min_key = std::min_element(items.begin(), items.end())->key;
    std::uint64_t used_bits = 0;
    for (RadixSortItem& item : items) {
        used_bits |= item.key -= min_key;
    }
    if (used_bits == 0) {
        return;
    }
    const int first_bit = std::countr_zero(used_bits);
    const int bit_count = static_cast<int>(std::bit_width(used_bits)) - first_bit;
    const int digit_count = (bit_count + max_digit_bits - 1) / max_digit_bits;
    const int digit_bits = (bit_count + digit_count - 1) / digit_count;

    std::vector<RadixSortItem> sorted(items.size());
    std::vector<std::uint32_t> offsets(std::size_t{1} << digit_bits);
    for (int shift = first_bit; shift < first_bit + bit_count; shift += digit_bits) {
        const auto get_digit = [shift, mask = offsets.size() - 1](const RadixSortItem& item) {
            return item.key >> shift & mask;
        };
        std::fill(offsets.begin(), offsets.end(), 0);
        for (const RadixSortItem& item : items) {
            ++offsets[get_digit(item)];
        }
        std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::uint32_t{0});
        for (const RadixSortItem& item : items) {
            sorted[offsets[get_digit(item)]++] = item;
        }
        std::swap(items, sorted);
    }
}

} // namespace

std::vector<Entity> sort_entities(std::vector<RadixSortItem> items) {
    constexpr std::size_t max_comparison_sort_size = 256;
    if (items.size() <= max_comparison_sort_size) {
        std::stable_sort(items.begin(), items.end());
    } else {
        sort_by_radix(items);
    }
    std::vector<Entity> entities(items.size());
    std::ranges::transform(items, entities.begin(), &RadixSortItem::entity);
    return entities;
}

} // namespace cairn::detail
