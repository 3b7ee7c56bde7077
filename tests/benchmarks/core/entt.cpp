#include "stores/entt.hpp"

#include "core/work.hpp"

namespace bench {
namespace {

/// Looks the storage up in each call, as `registry.get` does.
struct RegistryStore : EnttStore {
    template <class T>
    struct Access {
        Registry& world;

        T& get(Id id) const { return world.get<T>(id); }
    };

    template <class T>
    Access<T> access() {
        return {world};
    }
};

/// Erases from the three storages of `Plain`, where `registry.destroy` tests every storage.
struct KnownStorages : EnttStore {
    void destroy(Id id) {
        positions.remove(id);
        velocities.remove(id);
        healths.remove(id);
        entities.erase(id);
    }

    Access<Position> positions = access<Position>();
    Access<Velocity> velocities = access<Velocity>();
    Access<Health> healths = access<Health>();
    Registry::storage_for_type<Id>& entities = world.storage<Id>();
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    register_core<EnttStore>(benchmarks);
    benchmarks.add_variant("get", "EnTT's registry", get<RegistryStore>);
    benchmarks.add_variant("destroy", "EnTT", destroy<KnownStorages>, "known storages");
    benchmarks.add_variant("loop", "EnTT", loop<EnttGroups>, "owning group");
    benchmarks.add_variant("loop-archetypes", "EnTT", loop<EnttGroups, Scattered<Plain, 1000>>,
                           "owning group");
}};

} // namespace
} // namespace bench
