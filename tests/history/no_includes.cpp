// Transactions and migrations must work in a file that includes no standard header.
import cairn.history;

struct OldHealth {
    int points = 0;
};
struct Health {
    float points = 0;
};

int main() {
    cairn::Schema schema;
    schema.add<Health>("Health").version(2).upgrade<OldHealth>(
        1, [](OldHealth old) { return Health{static_cast<float>(old.points)}; });
    schema.game_version(2).migrate(1, [](cairn::World& staged) { staged.clear(); });

    cairn::World world;
    cairn::History history{world, schema};
    const auto entity = cairn::transaction(world, schema, [&] { return world.create(Health{}); });
    cairn::transaction(world, schema, [&] { cairn::clone(world, schema, entity); });
    history.commit("clone");
    const cairn::Checkpoint checkpoint = cairn::checkpoint(world, schema);
    history.undo();
    cairn::restore(world, checkpoint);
    return world.size() == 2 ? 0 : 1;
}
