// The basic operations on entities whose layout differs from that of the target rows.
#pragma once

#include "core/work.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace bench {

struct Byte {
    std::uint8_t value = 0;

    static Byte make(std::uint32_t n) { return {static_cast<std::uint8_t>(n)}; }
    [[nodiscard]] std::int64_t weight() const { return value; }
    bool operator==(const Byte&) const = default;
};

struct Large {
    std::array<std::uint32_t, 125> words = {};

    static Large make(std::uint32_t n) {
        Large component;
        component.words.fill(n);
        return component;
    }
    [[nodiscard]] std::int64_t weight() const { return words[60]; }
    bool operator==(const Large&) const = default;
};

template <std::uint32_t Index>
struct Trait {
    std::uint32_t level = 0, bonus = 0;

    static Trait make(std::uint32_t n) { return {n + Index, Index}; }
    [[nodiscard]] std::int64_t weight() const { return level; }
    bool operator==(const Trait&) const = default;
};

template <std::uint32_t... Index>
Shape<Trait<Index>...> traits_of(std::integer_sequence<std::uint32_t, Index...>);

using Twenty = decltype(traits_of(std::make_integer_sequence<std::uint32_t, 20>{}));

/// A population in which every twentieth slot has had 300 entities before.
struct Reused : Plain {
    template <Store S>
    static Ids<S> populate(S& store, std::size_t count) {
        const auto create_entity = store.template make_creator<Position, Velocity, Health>();
        Ids<S> ids(count);
        for (std::uint32_t n = 0; n < count; ++n) {
            for (int before = n % 20 == 0 ? 300 : 0; before > 0; --before) {
                store.destroy(create_entity({}, {}, {}));
            }
            ids[n] = create_entity(Position::make(n), Velocity::make(n), Health::make(n));
        }
        return ids;
    }
};

template <Store S, class Entity>
void sum(Trial& trial) {
    using T = Entity::Last;
    S store;
    Entity::populate(store, trial.size());
    time_sum(trial, sum_weights<T>(trial.size()),
             [query = store.template query<const T>()]() mutable {
                 std::int64_t total = 0;
                 query.each([&](const T& value) { total += value.weight(); });
                 return total;
             });
}

/// Calls `visit(name, shape)` for each shape.
template <class Visit>
void for_each_shape(Visit visit) {
    visit("byte", Shape<Byte>{});
    visit("bulky", Shape<Large>{});
    visit("rich", Rich{});
    visit("twenty", Twenty{});
    visit("scattered", Scattered<Plain, 10'000>{});
}

template <Store S>
void register_shapes(BenchmarkRegistry& benchmarks) {
    for_each_shape([&]<class Entity>(const std::string& shape, Entity) {
        benchmarks.add_variant(shape + "-create", S::name, create<S, Entity>);
        benchmarks.add_variant(shape + "-get", S::name, get<S, Entity>);
        benchmarks.add_variant(shape + "-loop", S::name, sum<S, Entity>);
        benchmarks.add_variant(shape + "-add-remove", S::name, add_remove<S, Entity>);
        benchmarks.add_variant(shape + "-destroy", S::name, destroy<S, Entity>);
    });
    benchmarks.add_variant("reused-get", S::name, get<S, Reused>);
}

} // namespace bench
