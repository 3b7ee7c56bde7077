#include "stores/entt.hpp"

#include "shapes/work.hpp"

const bench::Registration registration{bench::register_shapes<bench::EnttStore>};
