// An open-addressing hash map for keys that are already hashes.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

export module cairn:hash_map;

export namespace cairn::detail {

/// Owns values, which never move. Finds one by a nonzero key in one or two loads, and lists
/// them in insertion order.
template <class Value>
class HashMap {
public:
    struct KeyValue {
        std::uint64_t key;
        std::unique_ptr<Value> value;
    };

    /// Returns null if `key` is absent.
    [[nodiscard]] inline Value* find(std::uint64_t key) const noexcept {
        if (mask_ == 0) {
            return nullptr;
        }
        for (std::size_t i = key >> 8U;; ++i) {
            const Bucket& bucket = buckets_[i & mask_];
            if (bucket.key == key || bucket.key == 0) [[likely]] {
                return bucket.value;
            }
        }
    }

    /// Ensures that the next `count` insertions cannot fail.
    void reserve(std::size_t count) {
        const std::size_t bucket_count = std::bit_ceil(2 * (entries_.size() + count));
        if (bucket_count > buckets_.size()) {
            entries_.reserve(bucket_count / 2);
            buckets_.resize(bucket_count);
            mask_ = bucket_count - 1;
            rehash();
        }
    }

    /// `key` must be absent.
    Value& insert(std::uint64_t key, std::unique_ptr<Value> value) {
        reserve(1);
        entries_.push_back({key, std::move(value)});
        fill_bucket(entries_.back());
        return *entries_.back().value;
    }

    /// Erases the entries whose value satisfies `predicate`.
    template <class Predicate>
    void erase_if(Predicate predicate) noexcept {
        if (std::erase_if(entries_, [&](const auto& entry) { return predicate(*entry.value); })) {
            rehash();
        }
    }

    /// Returns all entries, and leaves the map empty.
    [[nodiscard]] std::vector<KeyValue> release_entries() noexcept {
        buckets_.clear();
        mask_ = 0;
        return std::exchange(entries_, {});
    }

    [[nodiscard]] inline const std::vector<KeyValue>& get_entries() const noexcept {
        return entries_;
    }

private:
    struct Bucket {
        std::uint64_t key = 0;
        Value* value = nullptr;
    };

    void fill_bucket(const KeyValue& entry) noexcept {
        std::size_t i = entry.key >> 8U;
        while (buckets_[i & mask_].key != 0) {
            ++i;
        }
        buckets_[i & mask_] = {entry.key, entry.value.get()};
    }

    void rehash() noexcept {
        std::fill(buckets_.begin(), buckets_.end(), Bucket{});
        for (const KeyValue& entry : entries_) {
            fill_bucket(entry);
        }
    }

    std::size_t mask_ = 0;
    std::vector<Bucket> buckets_;
    std::vector<KeyValue> entries_;
};

} // namespace cairn::detail
