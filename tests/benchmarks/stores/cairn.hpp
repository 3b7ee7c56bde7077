// The store adapter for Cairn. It imports, so it must be the last include.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

import cairn;

namespace bench {

struct CairnStore {
    using Id = cairn::Entity;
    static constexpr const char* name = "Cairn";

    template <class T>
    struct Access {
        cairn::World& world;

        T& get(Id id) const { return world.get<T>(id); }
        T* try_get(Id id) const { return world.try_get<T>(id); }
        [[nodiscard]] bool has(Id id) const { return world.has<T>(id); }
        void replace(Id id, T value) const { world.set(id, std::move(value)); }
        void remove(Id id) const { world.remove<T>(id); }
        void add(Id id, T value) const { world.set(id, std::move(value)); }
    };

    template <class T>
    Access<T> access() {
        return {world};
    }

    template <class... Ts>
    auto make_creator() {
        return [this](Ts... values) { return world.create(std::move(values)...); };
    }

    template <class... Ts>
    std::vector<Id> create_many(std::size_t count, const Ts&... values) {
        return world.create_many(count, values...);
    }

    template <class... Ts>
    auto query() {
        return world.query<Ts...>();
    }

    template <class Required, class T>
    void add_to_all(const T& value) {
        world.query<Required>().set(value);
    }

    template <class T>
    void remove_from_all() {
        world.query<T>().template remove<T>();
    }

    Id create_empty() { return world.create(); }
    void trim() { world.trim(); }
    void destroy(Id id) { world.destroy(id); }
    [[nodiscard]] bool alive(Id id) const { return world.alive(id); }

    cairn::World world;
};

} // namespace bench
