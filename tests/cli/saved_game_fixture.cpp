// The schema and the world of `SavedGameFixture`.
#include "cli/saved_game_fixture.hpp"

SavedGameFixture::SavedGameFixture() {
    schema.add<Dwarf>("Dwarf");
    schema.add<Likes>("Likes");
    schema.add<Position>("Position");
    schema.add<Health>("Health").version(2);
    schema.add<Pack>("Pack");
    schema.add<Banner>("Banner");
    schema.add<Clock>("Clock");
    schema.transient<Sprite>("Sprite");
    schema.kind<cairn::Kind<Dwarf, Position, Health>>("Miner");
    schema.game_version(3);

    urist = world.create(Dwarf{}, Position{0.1F, 2}, Health{});
    bomrek = world.create(Dwarf{}, Position{3, 4}, Health{7});
    pack =
        world.create(Pack{{{"axe"}, {"ale", 3}}, {{"gold", 5}}, {1, 2}, Position{}, 4, {}, urist},
                     Banner{2, std::make_shared<Crest>("Dig deep")}, Sprite{});
    world.destroy(world.create(Position{}));
    world.link<cairn::ChildOf>(pack, urist);
    world.link<Likes>(urist, bomrek);
    world.link<Likes>(urist, pack);
    world.set_resource(Clock{60});
}

void SavedGameFixture::save_world(const std::string& file) const {
    if (file.ends_with(".db")) {
        cairn::sqlite::save(world, schema, directory / file, {.metadata = metadata});
    } else {
        cairn::snapshot::save(world, schema, directory / file, {.metadata = metadata});
    }
}
