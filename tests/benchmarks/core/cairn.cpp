#include "core/work.hpp"

#include "stores/cairn.hpp"

const bench::Registration registration{bench::register_core<bench::CairnStore>};
