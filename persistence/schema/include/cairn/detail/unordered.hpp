// Rebuilds a standard unordered container with the iteration order that it was saved with.
#pragma once

#include <cairn/bridge.hpp>

#include <cstddef>
#include <utility>

namespace cairn::bridge {

template <class T>
concept UnorderedContainer = requires { typename T::hasher; };

/// An element of a set or a map, with a non-const key that can be loaded.
template <class Container>
struct MutableElement {
    typename Container::key_type key = typename Container::key_type();

    auto move_into(Container& container, typename Container::const_iterator hint) {
        return container.emplace_hint(hint, std::move(key));
    }
};

template <class Container>
    requires requires { typename Container::mapped_type; }
struct MutableElement<Container> {
    typename Container::key_type key = typename Container::key_type();
    typename Container::mapped_type value = typename Container::mapped_type();

    auto move_into(Container& container, typename Container::const_iterator hint) {
        return container.emplace_hint(hint, std::move(key), std::move(value));
    }
};

template <UnorderedContainer Container>
Buckets get_buckets(const Container& container) {
    return {container.bucket_count(), container.max_load_factor()};
}

/// Replaces the contents of `container` with `count` `elements`, which it moves from. Given the
/// `buckets` of the saved container, it has the same iteration order, also after later changes.
template <UnorderedContainer Container>
void rebuild_unordered(Container& container, Buckets buckets, MutableElement<Container>* elements,
                       std::size_t count) {
    if (container.bucket_count() > 1 || container.max_load_factor() != 1) {
        Container{0, container.hash_function(), container.key_eq(), container.get_allocator()}.swap(
            container);
    }
    container.clear();
    if (buckets.max_load_factor != 1) {
        container.max_load_factor(buckets.max_load_factor);
    }
    if (buckets.count > 1) {
        container.rehash(buckets.count);
    }
    // A new key goes to the front of its bucket, and a new bucket to the front of the container.
    // A repeated key goes directly after its hint.
    constexpr bool has_unique_keys = requires { typename Container::insert_return_type; };
    for (std::size_t end = count; end > 0;) {
        std::size_t first = end - 1;
        while (!has_unique_keys && first > 0 &&
               container.key_eq()(elements[first - 1].key, elements[first].key)) {
            --first;
        }
        typename Container::const_iterator hint = container.cend();
        for (std::size_t index = first; index < end; ++index) {
            hint = elements[index].move_into(container, hint);
        }
        end = first;
    }
}

} // namespace cairn::bridge
