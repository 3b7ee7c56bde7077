// Fills any store with entities whose values follow from their numbers, and checks them.
#pragma once

#include "harness/trial.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace bench {

/// One of the adapters in this directory.
template <class S>
concept Store = requires(S store, typename S::Id id) {
    { S::name } -> std::convertible_to<const char*>;
    { store.alive(id) } -> std::same_as<bool>;
};

template <Store S>
using Ids = std::vector<typename S::Id>;

/// A component that has a value for the Nth entity.
template <class T>
concept Generated = std::equality_comparable<T> && requires(std::uint32_t number) {
    { T::make(number) } -> std::same_as<T>;
};

struct Position {
    float x = 0, y = 0, z = 0;

    static Position make(std::uint32_t n) { return {static_cast<float>(n) / 8, 2, 0.1F}; }
    bool operator==(const Position&) const = default;
};

struct Velocity {
    float x = 0, y = 0, z = 0;

    static Velocity make(std::uint32_t n) { return {1, static_cast<float>(n & 63U) * 0.3F, -3}; }
    bool operator==(const Velocity&) const = default;
};

struct Health {
    std::int32_t points = 100, max_points = 100;

    static Health make(std::uint32_t n) { return {static_cast<std::int32_t>(n & 1023U), 1000}; }
    [[nodiscard]] std::int64_t weight() const { return points; }
    bool operator==(const Health&) const = default;
};

/// The component that workloads add and remove.
struct Burning {
    float heat = 0;

    static Burning make(std::uint32_t n) { return {static_cast<float>(n)}; }
    bool operator==(const Burning&) const = default;
};

/// Too long to be stored inside the string.
struct Name {
    std::string text = {};

    static Name make(std::uint32_t n) { return {"Urist the " + std::to_string(n) + "th miner"}; }
    bool operator==(const Name&) const = default;
};

struct Bag {
    std::vector<std::uint32_t> items = {};

    static Bag make(std::uint32_t n) { return {std::vector<std::uint32_t>(n % 8, n)}; }
    [[nodiscard]] std::int64_t weight() const { return std::ssize(items); }
    bool operator==(const Bag&) const = default;
};

template <unsigned Bit>
struct Tag {};
using TagBits = std::make_integer_sequence<unsigned, 14>;

/// The components of an entity.
template <Generated... Ts>
struct Shape {
    static constexpr std::size_t bytes = (sizeof(Ts) + ...);

    /// The component that workloads read.
    using Last = std::tuple_element_t<sizeof...(Ts) - 1, std::tuple<Ts...>>;

    template <template <class...> class Template>
    using Apply = Template<Ts...>;

    /// Creates one entity for each element of `ids`, one by one.
    template <Store S>
    static void fill(S& store, Ids<S>& ids) {
        const auto create_entity = store.template make_creator<Ts...>();
        std::uint32_t number = 0;
        for (auto& id : ids) {
            id = create_entity(Ts::make(number)...);
            ++number;
        }
    }

    template <Store S>
    static Ids<S> populate(S& store, std::size_t count) {
        Ids<S> ids(count);
        fill(store, ids);
        return ids;
    }

    /// Creates entities that all have the values of entity `number`.
    template <Store S>
    static Ids<S> populate_identical(S& store, std::size_t count, std::uint32_t number) {
        return store.create_many(count, Ts::make(number)...);
    }

    /// Returns a predicate that tests whether an entity has the values generated for a number.
    template <Store S>
    static auto make_matcher(S& store) {
        return
            [&store, ... accessor = store.template access<Ts>()](S::Id id, std::uint32_t number) {
                return store.alive(id) &&
                       ((accessor.has(id) && accessor.get(id) == Ts::make(number)) && ...);
            };
    }

    /// Checks that the entities are as `fill` made them.
    template <Store S>
    static void expect_intact(Trial& trial, S& store, const Ids<S>& ids) {
        const auto matches = make_matcher(store);
        bool all = ids.size() == trial.size();
        for (std::uint32_t number = 0; number < ids.size(); ++number) {
            all = all && matches(ids[number], number);
        }
        trial.expect(all, "every entity has its own values");
    }
};

/// The entity that the targets are set on.
using Plain = Shape<Position, Velocity, Health>;

/// An entity that owns memory.
using Rich = Shape<Position, Name, Bag>;

/// Spreads the entities evenly over this many archetypes, by giving them tags.
template <Store S>
void scatter(S& store, const Ids<S>& ids, std::size_t archetypes) {
    [&]<unsigned... Bits>(std::integer_sequence<unsigned, Bits...>) {
        const auto tag = [&](auto access, unsigned bit) {
            for (std::size_t number = 0; number < ids.size(); ++number) {
                if ((number * archetypes / ids.size() >> bit & 1U) != 0) {
                    access.add(ids[number], {});
                }
            }
        };
        (tag(store.template access<Tag<Bits>>(), Bits), ...);
    }(TagBits{});
}

/// A shape whose populations are spread over this many archetypes.
template <class Entity, std::size_t ArchetypeCount>
struct Scattered : Entity {
    template <Store S>
    static Ids<S> populate(S& store, std::size_t count) {
        Ids<S> ids = Entity::populate(store, count);
        scatter(store, ids, ArchetypeCount);
        return ids;
    }
};

/// The ids in the order that `make_permutation` gives.
template <class Id>
std::vector<Id> shuffle_ids(const std::vector<Id>& ids) {
    std::vector<Id> result;
    result.reserve(ids.size());
    for (const std::uint32_t number : make_permutation(ids.size())) {
        result.push_back(ids[number]);
    }
    return result;
}

/// Returns whether `predicate` is true for every entity number below `count`.
template <std::predicate<std::uint32_t> Predicate>
bool is_true_for_all(std::size_t count, const Predicate& predicate) {
    for (std::uint32_t number = 0; number < count; ++number) {
        if (!predicate(number)) {
            return false;
        }
    }
    return true;
}

/// How many entities have a `T`.
template <class T, Store S>
std::size_t count_entities(S& store) {
    std::size_t count = 0;
    store.template query<const T>().each([&](const T&) { ++count; });
    return count;
}

} // namespace bench
