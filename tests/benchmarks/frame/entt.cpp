#include "stores/entt.hpp"

#include "frame/work.hpp"
#include "harness/rows.hpp"

namespace bench {
namespace {

/// Gives each component to the owning group that gains most from it.
struct Grouped {
    static auto prepare(EnttStore& store, LightFrame) {
        EnttStore::Registry& world = store.world;
        return [&world, moving = world.group<Position, Velocity>(),
                steering = world.group<Mind>(entt::get<Velocity>),
                hurting = world.group<Damage>(entt::get<Health>),
                sprite_group = world.group<Sprite, Health>()] {
            moving.each(Move{});
            world.view<Velocity>().each(Fall{});
            world.view<Mind>().each(Think{});
            steering.each([](const Mind& mind, Velocity& v) { Steer{}(v, mind); });
            hurting.each([](const Damage& damage, Health& health) { Hurt{}(health, damage); });
            world.view<Health>().each(Heal{});
            sprite_group.each(SelectSprite{});
        };
    }
};

const Registration registration{[](BenchmarkRegistry& benchmarks) {
    benchmarks.add_variant("frame", "EnTT", frame<EnttStore, Sequential>, "views");
    benchmarks.add_variant("frame", "EnTT", frame<EnttStore, Grouped>, "owning groups");
    benchmarks.add_variant("frame-conditional", "EnTT",
                           frame<EnttStore, Sequential, ConditionalFrame>, "views");
    benchmarks.add_variant("frame-archetypes", "EnTT", scattered_frame<EnttStore, Grouped>);
}};

} // namespace
} // namespace bench
