// The public types of relations.
module;

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

export module cairn:related;

import :component_type;
import :entity;
import :entity_index;
import :weak_ref;

namespace cairn::detail {
class RelationRegistry;
}

export namespace cairn {

/// The relation from a child to its parent. An entity has at most one parent, is never its own
/// ancestor, and is destroyed with its parent.
struct ChildOf {
    static constexpr RelationTraits relation_traits{
        .exclusive = true, .acyclic = true, .destroy_with_target = true};
};

namespace detail {

enum class LinkEnd : std::uint8_t { source, target };

struct Link {
    Entity source = {};
    Entity target = {};

    bool operator==(const Link&) const = default;
};

} // namespace detail

/// The entities that are linked to one entity, oldest link first. It is a copy, so the world may
/// change during iteration. Iteration skips the entities that have been destroyed since, and all of
/// them once the world is destroyed or assigned to.
class Related {
public:
    class Iterator {
    public:
        using value_type = Entity;
        using reference = const Entity&;
        using pointer = const Entity*;
        using difference_type = std::ptrdiff_t;
        using iterator_category = std::forward_iterator_tag;

        Iterator() = default;
        inline Iterator(const Related& list, std::size_t index) noexcept
            : next_{list.data() + index}, end_{list.data() + list.size()}, index_{list.index_} {
            skip_dead_entities();
        }

        inline const Entity& operator*() const noexcept { return *next_; }
        inline const Entity* operator->() const noexcept { return next_; }
        inline Iterator& operator++() noexcept {
            ++next_;
            skip_dead_entities();
            return *this;
        }
        inline Iterator operator++(int) noexcept {
            const Iterator previous = *this;
            ++*this;
            return previous;
        }
        inline bool operator==(const Iterator& other) const noexcept {
            return next_ == other.next_;
        }

    private:
        inline void skip_dead_entities() noexcept {
            while (next_ != end_ && (index_.is_expired() || !index_.get().is_alive(*next_))) {
                ++next_;
            }
        }

        const Entity* next_ = nullptr;
        const Entity* end_ = nullptr;
        detail::WeakRef<const detail::EntityIndex> index_;
    };

    using value_type = Entity;
    using const_iterator = Iterator;

    /// The number of entities when the copy was made.
    [[nodiscard]] inline std::size_t size() const noexcept { return size_; }
    [[nodiscard]] inline bool empty() const noexcept { return size_ == 0; }

    /// Returns the entity at `index` in the copy, or null if `index >= size()`.
    inline Entity operator[](std::size_t index) const noexcept {
        return index < size_ ? data()[index] : Entity{};
    }
    [[nodiscard]] inline Entity front() const noexcept { return (*this)[0]; }

    [[nodiscard]] inline Iterator begin() const noexcept { return {*this, 0}; }
    [[nodiscard]] inline Iterator end() const noexcept { return {*this, size_}; }

private:
    friend class detail::RelationRegistry;

    static constexpr std::size_t inline_capacity = 8;

    inline Related(detail::WeakRef<const detail::EntityIndex> index, std::size_t size)
        : heap_(size > inline_capacity ? size : 0), size_{size}, index_{index} {}

    [[nodiscard]] inline const Entity* data() const noexcept {
        return heap_.empty() ? inline_ : heap_.data();
    }
    [[nodiscard]] inline Entity* data() noexcept { return heap_.empty() ? inline_ : heap_.data(); }

    Entity inline_[inline_capacity];
    std::vector<Entity> heap_;
    std::size_t size_;
    detail::WeakRef<const detail::EntityIndex> index_;
};

} // namespace cairn
