// The store adapter for flecs. It goes through the C API with ids and tables
// that were looked up once, and through cached queries, which is faster than `flecs::entity`.
#pragma once

#include "harness/rows.hpp"

#include <flecs.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench {

/// Calls `visit` on each row of the table that `it` is at.
template <class... Ts, class Visit>
void for_each_row(const ecs_iter_t* it, Visit& visit) {
    [&]<std::int8_t... Indexes>(std::integer_sequence<std::int8_t, Indexes...>) {
        [&visit, count = it->count](Ts* __restrict... columns) {
            for (std::int32_t row = 0; row < count; ++row) {
                visit(columns[row]...);
            }
        }(static_cast<Ts*>(ecs_field_w_size(it, sizeof(Ts), Indexes))...);
    }(std::make_integer_sequence<std::int8_t, sizeof...(Ts)>{});
}

struct FlecsStore {
    using Id = ecs_entity_t;
    static constexpr const char* name = "flecs";

    template <class T>
    struct Access {
        ecs_world_t* world;
        ecs_id_t component;

        T& get(Id id) const { return *try_get(id); }
        T* try_get(Id id) const { return static_cast<T*>(ecs_get_mut_id(world, id, component)); }
        [[nodiscard]] bool has(Id id) const { return ecs_has_id(world, id, component); }
        void replace(Id id, T value) const { get(id) = std::move(value); }
        void remove(Id id) const { ecs_remove_id(world, id, component); }
        void add(Id id, [[maybe_unused]] T value) const {
            if constexpr (std::is_empty_v<T>) {
                ecs_add_id(world, id, component);
            } else {
                *static_cast<T*>(ecs_ensure_id(world, id, component, sizeof(T))) = std::move(value);
            }
        }
    };

    template <class... Ts>
    struct Query {
        flecs::query<Ts...> cached;

        template <class Visit>
        void each(Visit visit) const {
            ecs_iter_t it = ecs_query_iter(cached.c_ptr()->world, cached.c_ptr());
            while (ecs_query_next(&it)) {
                for_each_row<Ts...>(&it, visit);
            }
        }
    };

    template <class T>
    Access<T> access() {
        return {world.c_ptr(), world.id<T>()};
    }

    template <class... Ts>
    auto make_creator() {
        ecs_table_t* const table = find_table<Ts...>();
        return [raw = world.c_ptr(), table, ... columns = find_column<Ts>(table)](Ts... values) {
            const Id id = ecs_new_w_table(raw, table);
            const std::int32_t row = ECS_RECORD_TO_ROW(flecs_entities_get(raw, id)->row);
            ((*static_cast<Ts*>(ecs_table_get_column(table, columns, row)) = std::move(values)),
             ...);
            return id;
        };
    }

    template <class... Ts>
    std::vector<Id> create_many(std::size_t count, const Ts&... values) {
        ecs_bulk_desc_t bulk{};
        bulk.count = static_cast<std::int32_t>(count);
        bulk.table = find_table<Ts...>();
        const std::int32_t first = ecs_table_count(bulk.table);
        const Id* const ids = ecs_bulk_init(world, &bulk);
        (std::fill_n(
             static_cast<Ts*>(ecs_table_get_column(bulk.table, find_column<Ts>(bulk.table), first)),
             count, values),
         ...);
        return {ids, ids + count};
    }

    template <class... Ts>
    Query<Ts...> query() {
        return {world.query_builder<Ts...>().cached().build()};
    }

    template <class T>
    std::vector<Id> select_with() {
        std::vector<Id> ids;
        ecs_iter_t it = ecs_each_id(world, world.id<T>());
        while (ecs_each_next(&it)) {
            ids.insert(ids.end(), it.entities, it.entities + it.count);
        }
        return ids;
    }

    /// flecs has no bulk add. Reverse order avoids its swap-and-pop moves.
    template <class Required, class T>
    void add_to_all(const T& value) {
        const std::vector<Id> ids = select_with<Required>();
        std::for_each(ids.rbegin(), ids.rend(),
                      [&, to = access<T>()](Id id) { to.add(id, value); });
    }

    template <class T>
    void remove_from_all() {
        world.remove_all<T>();
    }

    [[nodiscard]] Id create_empty() const { return ecs_new(world.c_ptr()); }
    void trim() const { world.shrink(); }
    void destroy(Id id) const { ecs_delete(world.c_ptr(), id); }
    [[nodiscard]] bool alive(Id id) const { return ecs_is_alive(world.c_ptr(), id); }

    flecs::world world;

private:
    template <class... Ts>
    ecs_table_t* find_table() {
        ecs_table_t* table = nullptr;
        ((table = ecs_table_add_id(world, table, world.id<Ts>())), ...);
        return table;
    }

    template <class T>
    std::int32_t find_column(const ecs_table_t* table) {
        return ecs_table_get_column_index(world, table, world.id<T>());
    }
};

/// Sends every change through the command queue.
struct FlecsDeferred : FlecsStore {
    template <class T>
    struct Access : FlecsStore::Access<T> {
        ecs_world_t* const& destination;

        void remove(Id id) const { ecs_remove_id(destination, id, this->component); }
        void add(Id id, [[maybe_unused]] T value) const {
            if constexpr (std::is_empty_v<T>) {
                ecs_add_id(destination, id, this->component);
            } else {
                ecs_set_id(destination, id, this->component, sizeof(T), &value);
            }
        }
    };

    template <class T>
    Access<T> access() {
        return {FlecsStore::access<T>(), destination};
    }

    template <class... Ts>
    auto make_creator() {
        return [this, ... components = access<Ts>()](Ts... values) {
            const Id id = ecs_new(destination);
            (components.add(id, values), ...);
            return id;
        };
    }

    void destroy(Id id) const { ecs_delete(destination, id); }

    void run_deferred(auto changes) {
        destination = ecs_get_stage(world, 0);
        changes();
        ecs_merge(std::exchange(destination, world.c_ptr()));
    }

    /// The world, or during `run_deferred` a stage, which queues the changes.
    ecs_world_t* destination = world.c_ptr();
};

inline const Registration flecs_version_registration{
    [](BenchmarkRegistry& benchmarks) { benchmarks.versions["flecs"] = FLECS_VERSION; }};

} // namespace bench
