#include "stores/entt.hpp"

#include "arena/work.hpp"

const bench::Registration registration{bench::arena::register_arena<bench::EnttStore>};
