// Cairn's variants of spawning from a prefab and of cloning.
#include "game/prefabs.hpp"

#include <cstddef>
#include <string>
#include <utility>

#include "game/cairn_scene.hpp"
#include "stores/cairn_schema.hpp"

namespace bench::game {
namespace {

using Scene = CairnScene<Transform>;

cairn::Schema make_validated_schema() {
    cairn::Schema schema = make_schema();
    schema.add<Local<Transform>>("Local");
    schema.add<Global<Transform>>("Global");
    schema.validate(); // Its first use would otherwise do this inside the timer.
    return schema;
}

cairn::Entity create_prefab(Scene& scene, const Forest& tree) {
    const cairn::Entity root = create_forest(scene, tree).front();
    scene.world.set_recursive(root, cairn::Prefab{});
    return root;
}

auto make_spawner(Scene& scene, const Forest& tree) {
    return make_repeating_spawner(
        [&scene, schema = make_validated_schema(), prefab = create_prefab(scene, tree)] {
            return cairn::instantiate(scene.world, schema, prefab);
        });
}

auto make_bulk_spawner(Scene& scene, const Forest& tree) {
    return [&scene, schema = make_validated_schema(),
            prefab = create_prefab(scene, tree)](std::size_t count) {
        return cairn::instantiate_many(scene.world, schema, prefab, count);
    };
}

auto make_cloner(CairnStore& store) {
    return [&store, schema = make_validated_schema()](cairn::Entity id) {
        return cairn::clone(store.world, schema, id);
    };
}

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("instantiate", cairn_library, make_spawn_work<Scene>(make_spawner));
    benchmarks.add_variant("instantiate-many", cairn_library,
                           make_spawn_work<Scene>(make_bulk_spawner));
    register_clones<CairnStore>(benchmarks, make_cloner);
}};

} // namespace
} // namespace bench::game
