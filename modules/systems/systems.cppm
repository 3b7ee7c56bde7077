// The primary interface of `cairn.systems`.
module;

// Without this, GCC cannot read the module back.
#include <memory>

export module cairn.systems;

export import cairn;
export import :kernel;
export import :options;
export import :parameters;
export import :schedule;
export import :system;
