// Each macro enables one misuse that must not compile.
import cairn.systems;

struct Position {
    float x;
};
struct Clock {
    float dt;
};

void compile_misuse([[maybe_unused]] cairn::World& world,
                    [[maybe_unused]] cairn::Schedule& schedule) {
#if defined(PURE_WORLD)
    schedule.add_pure("a", [](Position&, const cairn::World&) {});
#elif defined(PURE_COMMANDS)
    schedule.each(world.query<Position>(), [](cairn::Commands&) {});
#elif defined(PURE_MUTABLE_RESOURCE)
    schedule.add_pure("a", [](Position&, cairn::Res<Clock>) {});
#elif defined(PURE_MUTABLE_FUNCTION)
    schedule.add_pure("a", [count = 0](Position&) mutable { ++count; });
#elif defined(PURE_WITHOUT_ROWS)
    schedule.add_pure("a", [](cairn::Res<const Clock>) {});
#elif defined(PURE_TAKES_TWICE)
    schedule.add_pure("a", world.query<Position>(), [](Position&, const Position&) {});
#elif defined(GENERIC_WITHOUT_QUERY)
    schedule.add("a", [](auto&) {});
#elif defined(SYSTEM_OUTSIDE_QUERY)
    schedule.add_pure("a", world.query<const Position>(),
                      [](Position&, cairn::Res<const Clock>) {});
#elif defined(MUTABLE_PARENT)
    schedule.add_pure("a", [](const Position&, cairn::Parent<Position>) {});
#endif
}
