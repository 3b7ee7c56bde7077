// A program that includes no header can use all of the core module.
import cairn;

struct Health {
    int points;
};
struct Likes {};

int main() {
    cairn::World world;
    int sum = 0;
    const auto hook = world.on_add<Health>([&](cairn::World&, cairn::Entity) { ++sum; });
    const cairn::Entity entity = world.create(cairn::Kind<Health>{});
    world.create_many(2, Health{1});
    world.set_resource(Health{10});
    cairn::Commands commands{world};
    commands.link<Likes>(entity, commands.create(Health{2}));
    commands.apply();

    const auto query = world.query<Health>();
    query.where([](const Health& health) { return health.points > 0; })
        .order_by([](const Health& health) { return health.points; })
        .each([&](Health& health) { sum += health.points; });
    query.each_chunk([&](auto healths) { sum += healths[0].points; });
    for (auto [row_entity, health] : query) {
        sum += health.points;
    }
    for (const cairn::Entity target : world.targets<Likes>(entity)) {
        sum += world.get<Health>(target).points;
    }
    for (cairn::Archetype& archetype : query.archetypes()) {
        for (const cairn::Chunk chunk : archetype.chunks()) {
            sum += chunk.column<Health>()[1].points;
        }
    }
    query.set(Likes{});
    return sum + world.resource<Health>().points == 25 ? 0 : 1;
}
