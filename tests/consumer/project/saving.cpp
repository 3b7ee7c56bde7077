// Uses every part of Cairn, and prints where one dwarf is after each.
#include <cstdio>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#ifdef WITH_CEREAL
#include <cairn/cereal.hpp>
#endif

import movement;
import cairn.history;
import cairn.snapshot;
import cairn.sqlite;
import cairn.systems;

#ifdef EXPECT_CXX20
static_assert(__cplusplus == 202002L, "linking Cairn must not raise the project's standard");
#endif

namespace {

enum class Task { idle, mining };

struct Orders {
    std::unordered_map<std::string, Task> tasks = {};
    std::vector<std::variant<int, cairn::Entity>> targets = {};
};

#ifdef WITH_CEREAL
class Purse {
public:
    explicit Purse(int coins = 0) : coins_{coins} {}
    [[nodiscard]] int coins() const { return coins_; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(cereal::make_nvp("coins", coins_), task_);
    }

private:
    int coins_;
    Task task_ = Task::mining;
};
#else
struct Purse {
    int held = 0;
    [[nodiscard]] int coins() const { return held; }
};
#endif

void print_state(const char* step, const cairn::World& world, cairn::Entity dwarf) {
    std::printf("%s %zu %d %d\n", step, world.size(),
                static_cast<int>(world.get<Position>(dwarf).y), world.get<Purse>(dwarf).coins());
}

} // namespace

int main() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Dwarf>("Dwarf");
    schema.add<Purse>("Purse");
    schema.add<Orders>("Orders");

    cairn::World world;
    const cairn::Entity runner = populate(world);
    const cairn::Hook hook = world.on_add<Purse>([](cairn::World& changed, cairn::Entity entity) {
        changed.set(entity, Orders{{{"first", Task::mining}}, {entity}});
    });
    cairn::transaction(world, schema, [&] {
        cairn::Commands commands{world};
        commands.set(runner, Purse{7});
        commands.apply();
    });
    cairn::History history{world, schema};
    world.link<cairn::ChildOf>(cairn::clone(world, schema, runner), runner);
    world.query<const Orders>().changed<Orders>().set(Velocity{});
    history.revert();
    tick(world);
    const cairn::Checkpoint early = cairn::checkpoint(world, schema);

    cairn::Schedule schedule{world, {.threads = 2}};
    schedule.add_pure("walk", [](Position& p, const Velocity& v) { p.y += v.y; });
    schedule.run();
    print_state("simulated", world, runner);

    cairn::snapshot::save_async(world, schema, "world.cairn", {.compress = true}).get();
    cairn::World from_snapshot;
    cairn::snapshot::load(from_snapshot, schema, "world.cairn");
    print_state("snapshot", from_snapshot, runner);

    cairn::sqlite::save(world, schema, "world.db");
    cairn::World from_database;
    cairn::sqlite::load(from_database, schema, "world.db");
    print_state("database", from_database, runner);

    cairn::restore(world, early);
    print_state("restored", world, runner);
}
