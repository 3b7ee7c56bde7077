#include "stores/flecs.hpp"

#include "shapes/work.hpp"

const bench::Registration registration{bench::register_shapes<bench::FlecsStore>};
