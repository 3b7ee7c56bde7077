// A shared library that is built with hidden visibility. Include this after `import cairn;`.
#pragma once

#ifdef _WIN32
__declspec(dllexport)
#else
[[gnu::visibility("default")]]
#endif
void heal_in_plugin(cairn::World& world);
