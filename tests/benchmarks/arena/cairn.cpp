#include "arena/work.hpp"

#include "frame/scheduled.hpp"

const bench::Registration registration{
    bench::arena::register_arena<bench::CairnStore, bench::Scheduled<1>>};
