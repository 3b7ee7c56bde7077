#include "stores/flecs.hpp"

#include "arena/work.hpp"

const bench::Registration registration{bench::arena::register_arena<bench::FlecsStore>};
