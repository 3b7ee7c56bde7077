// The declarations that a plug-in and its host share.
// Include this after `import cairn.systems;`.
#pragma once

namespace reload {

struct Title {
    std::string text;
};
struct Score {
    int points = 0;
};
struct Follows {};

} // namespace reload

extern "C" {
/// Adds the plug-in's hook and system. The first call for `world` also creates its values.
[[gnu::visibility("default")]] void start_plugin(cairn::World& world, cairn::Schedule& schedule);
/// Removes the plug-in's hook and system.
[[gnu::visibility("default")]] void stop_plugin(cairn::Schedule& schedule);
/// Frees the heap memory of the values whose type only the plug-in defines.
[[gnu::visibility("default")]] void shrink_inventories(cairn::World& world);
}
