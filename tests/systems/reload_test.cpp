// Unloads a plug-in whose types are in a world, and loads another version of it.
#include <boost/test/unit_test.hpp>

#include <dlfcn.h>

#include <optional>
#include <string>

import cairn.systems;

#include "systems/reload_plugin.hpp"

using namespace reload;

namespace {

class Plugin {
public:
    Plugin(const char* path, cairn::World& world, cairn::Schedule& schedule)
        : path_{path}, handle_{::dlopen(path, RTLD_NOW)}, schedule_{&schedule} {
        BOOST_REQUIRE_MESSAGE(handle_ != nullptr, "cannot load " << path);
        reinterpret_cast<decltype(&start_plugin)>(::dlsym(handle_, "start_plugin"))(world,
                                                                                    schedule);
    }

    void call_function(const char* function, cairn::World& world) {
        reinterpret_cast<void (*)(cairn::World&)>(::dlsym(handle_, function))(world);
    }

    void unload() {
        reinterpret_cast<decltype(&stop_plugin)>(::dlsym(handle_, "stop_plugin"))(*schedule_);
        ::dlclose(handle_);
        BOOST_REQUIRE(::dlopen(path_, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    }

private:
    const char* path_;
    void* handle_;
    cairn::Schedule* schedule_;
};

} // namespace

BOOST_AUTO_TEST_CASE(values_links_and_schedules_survive_a_reload) {
    std::optional<cairn::World> world{std::in_place};
    cairn::Schedule schedule{*world};
    Plugin plugin{FIRST_PLUGIN, *world, schedule};
    schedule.add("host", [](Score& score) { score.points += 1000; });
    const cairn::Entity first = world->query<Title>().select().at(0);
    int expected_points = 1;

    for (const int version : {2, 1, 2, 2}) {
        plugin.unload();
        schedule.run();
        world->set_resource(Title{std::string(70, 'h')});
        world->destroy(world->create(Title{std::string(40, 'h')}));

        plugin = Plugin{version == 1 ? FIRST_PLUGIN : SECOND_PLUGIN, *world, schedule};
        const cairn::Entity second = world->create(Title{std::string(40, 'h')});
        BOOST_TEST(world->get<Score>(second).points == version);
        world->remove<Title>(first); // Moves values of the type that only the plug-in defines.
        world->destroy(second);
        schedule.run();
        expected_points += 2000 + 30 * version;
        BOOST_TEST(world->get<Score>(first).points == expected_points);
        BOOST_TEST(world->linked<Follows>(first, first));
        world->validate();
    }
    world.reset();
    plugin.unload();
}

BOOST_AUTO_TEST_CASE(a_world_may_outlive_the_only_plugin_that_defines_a_type) {
    cairn::World world;
    cairn::Schedule schedule{world};
    Plugin plugin{FIRST_PLUGIN, world, schedule};
    plugin.call_function("shrink_inventories", world); // Their destructors will not run.
    plugin.unload();
    BOOST_TEST(world.destroy(world.query<Title>().select().at(0)));
    BOOST_TEST(world.resource<Title>().text == std::string(50, 'r'));
    world.validate();
}
