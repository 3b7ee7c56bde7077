#include "shapes/work.hpp"

#include "stores/cairn.hpp"

const bench::Registration registration{bench::register_shapes<bench::CairnStore>};
