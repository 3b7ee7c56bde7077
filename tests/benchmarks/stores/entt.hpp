// The store adapter for EnTT. It goes through storages that were looked up
// once, which is faster than going through the registry.
#pragma once

#include "harness/rows.hpp"

#include <entt/config/version.h>
#include <entt/entity/registry.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench {

/// As small as `entt::entity`, whose 20 bits of index stop short of ten million entities.
enum class EnttId : std::uint32_t {};

struct EnttIdTraits {
    using value_type = EnttId;
    using entity_type = std::uint32_t;
    using version_type = std::uint16_t;
    static constexpr entity_type entity_mask = 0xFFFFFF;
    static constexpr entity_type version_mask = 0xFF;
};

} // namespace bench

template <>
struct entt::entt_traits<bench::EnttId> : entt::basic_entt_traits<bench::EnttIdTraits> {
    static constexpr std::size_t page_size = ENTT_SPARSE_PAGE;
};

namespace bench {

struct EnttStore {
    using Id = EnttId;
    using Registry = entt::basic_registry<Id>;
    static constexpr const char* name = "EnTT";

    template <class T>
    struct Access {
        Registry::storage_for_type<T>& pool;

        T& get(Id id) const { return pool.get(id); }
        T* try_get(Id id) const { return has(id) ? &get(id) : nullptr; }
        [[nodiscard]] bool has(Id id) const { return pool.contains(id); }
        void replace(Id id, T value) const { get(id) = std::move(value); }
        void remove(Id id) const { pool.erase(id); }
        // NOLINTNEXTLINE(performance-unnecessary-value-param): `value` is moved unless it is a tag.
        void add(Id id, [[maybe_unused]] T value) const {
            if constexpr (std::is_empty_v<T>) {
                pool.emplace(id);
            } else {
                pool.emplace(id, std::move(value));
            }
        }
    };

    template <class T>
    Access<T> access() {
        return {world.storage<T>()};
    }

    template <class... Ts>
    auto make_creator() {
        return [this, ... pools = access<Ts>()](Ts... values) {
            const Id id = world.create();
            (pools.add(id, std::move(values)), ...);
            return id;
        };
    }

    template <class... Ts>
    std::vector<Id> create_many(std::size_t count, const Ts&... values) {
        std::vector<Id> ids(count);
        world.storage<Id>().reserve(count);
        world.create(ids.begin(), ids.end());
        (insert(ids, values), ...);
        return ids;
    }

    template <class... Ts>
    auto query() {
        return world.view<Ts...>();
    }

    template <class Required, class T>
    void add_to_all(const T& value) {
        insert<Registry::common_type>(world.storage<Required>(), value);
    }

    template <class T>
    void remove_from_all() {
        world.storage<T>().clear();
    }

    void trim() {
        for (auto [pool_id, pool] : world.storage()) {
            pool.shrink_to_fit();
        }
    }

    Id create_empty() { return world.create(); }
    void destroy(Id id) { world.destroy(id); }
    [[nodiscard]] bool alive(Id id) const { return world.valid(id); }

    Registry world;

private:
    template <class Ids, class T>
    void insert(const Ids& ids, const T& value) {
        auto& pool = world.storage<T>();
        pool.reserve(pool.size() + ids.size());
        pool.insert(ids.begin(), ids.end(), value);
    }
};

/// Iterates with owning groups, which beat views but let a component belong to only one query.
struct EnttGroups : EnttStore {
    template <class... Ts>
    auto query() {
        return world.group<Ts...>();
    }
};

inline const Registration entt_version_registration{
    [](BenchmarkRegistry& benchmarks) { benchmarks.versions["EnTT"] = ENTT_VERSION; }};

} // namespace bench
