// A plug-in that is built once for each `PLUGIN_VERSION`.
#include <array>
#include <string>

import cairn.systems;

#include "systems/reload_plugin.hpp"

namespace reload {

// The host does not define this type.
struct Inventory {
    std::string item;
};

} // namespace reload

using namespace reload;

namespace {

// Its size differs between the versions.
struct VersionedBuffer {
    std::array<int, 1 + 20 * PLUGIN_VERSION> values{};
};

cairn::Hook hook;

} // namespace

void start_plugin(cairn::World& world, cairn::Schedule& schedule) {
    hook = world.on_add<Title>([](cairn::World& current, cairn::Entity entity) {
        current.set(entity, Score{PLUGIN_VERSION}, Inventory{std::string(30, 'i')});
    });
    schedule.add_pure("plugin", [](Score& score, const Inventory& inventory) {
        score.points += PLUGIN_VERSION * static_cast<int>(inventory.item.size());
    });
    if (!world.has_resource<Inventory>()) {
        const cairn::Entity entity = world.create(Title{std::string(40, 'p')});
        world.link<Follows>(entity, entity);
        world.set_resource(Title{std::string(50, 'r')});
        world.set_resource(Inventory{std::string(60, 'r')});
    }
    cairn::Commands commands{world};
    commands.destroy(commands.create(VersionedBuffer{}));
    commands.apply();
}

void stop_plugin(cairn::Schedule& schedule) {
    schedule.remove("plugin");
    hook.reset();
}

void shrink_inventories(cairn::World& world) {
    world.query<Inventory>().set(Inventory{});
    world.set_resource(Inventory{});
}
