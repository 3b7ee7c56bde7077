// Type-erased sets of component types: an exact list, and an approximate filter.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

export module cairn:type_list;

import :component_type;
import :type_key;

export namespace cairn::detail {

/// Types in any order, without duplicates.
using TypeSpan = std::span<const ComponentType* const>;

/// The types that one call names.
struct TypeList {
    static constexpr std::size_t max_size = 256;

    TypeSpan types = {};
    std::uint64_t hash = 0; ///< Distinguishes lists that had one address, as in reloaded plug-ins.

    /// Returns a cache key, which depends on the address.
    [[nodiscard]] inline TypeKey get_key() const noexcept {
        return mix_hash(reinterpret_cast<std::uintptr_t>(this) ^ hash);
    }
};

template <class... Ts>
inline constexpr const ComponentType* type_array[] = {&component_type<Ts>..., nullptr};

/// The list of `Ts`.
template <class... Ts>
inline constexpr TypeList type_list{{type_array<Ts...>, sizeof...(Ts)},
                                    (std::uint64_t{0} + ... + component_type<Ts>.layout_hash)};

/// Tests membership with one load. It has false positives, and no false negatives.
class TypeFilter {
public:
    inline void insert(TypeKey key) noexcept { buckets_[get_bucket(key)] = has_any_ = true; }

    [[nodiscard]] inline bool has_any() const noexcept { return has_any_; }

    [[nodiscard, gnu::always_inline]] inline bool may_contain(TypeKey key) const noexcept {
        return buckets_[get_bucket(key)];
    }

    /// Whether it may contain any of these types.
    template <class... Ts>
    [[nodiscard, gnu::always_inline]] inline bool may_contain() const noexcept {
        return (sizeof...(Ts) == 1 || has_any_) && (may_contain(get_type_key<Ts>()) || ...);
    }
    [[nodiscard, gnu::always_inline]] inline bool may_contain(TypeSpan types) const noexcept {
        for (std::size_t i = 0; has_any_ && i < types.size(); ++i) {
            if (may_contain(types[i]->get_key())) {
                return true;
            }
        }
        return false;
    }

private:
    static constexpr std::size_t bucket_count = 1024;

    static constexpr std::size_t get_bucket(TypeKey key) { return (key >> 8U) % bucket_count; }

    bool has_any_ = false;
    std::array<bool, bucket_count> buckets_{};
};

} // namespace cairn::detail
