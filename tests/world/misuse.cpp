// Each macro enables one misuse that must not compile.
#include <memory>

import cairn;

struct Position {
    float x;
};
struct Dwarf {};
struct Sibling {
    static constexpr cairn::RelationTraits relation_traits{.symmetric = true, .acyclic = true};
};
struct Handle {
    explicit Handle(int number) : id{number} {}
    int id;
};

void compile_misuse([[maybe_unused]] cairn::World& world,
                    [[maybe_unused]] const cairn::World& const_world) {
#if defined(CREATE_TWICE)
    world.create(Position{}, Position{});
#elif defined(QUERY_TWICE)
    world.query<Position, const Position*>().count();
#elif defined(WRITE_CONST_TERM)
    world.query<const Position>().each([](Position&) {});
#elif defined(WRITE_CONST_WORLD)
    const_world.query<Position>().count();
#elif defined(TAKE_TAG)
    world.query<Position, Dwarf>().each([](auto&, auto&, Dwarf&) {});
#elif defined(CHUNKS_AFTER_WHERE)
    world.query<Position>().where([] { return true; }).each_chunk([] {});
#elif defined(ARCHETYPES_AFTER_ORDER_BY)
    world.query<Position>().order_by([] { return 1; }).archetypes();
#elif defined(KIND_WITHOUT_DEFAULT)
    world.create(cairn::Kind<Handle>{});
#elif defined(COPY_MOVE_ONLY)
    world.create_many(2, std::make_unique<int>());
#elif defined(CHANGED_TAG)
    world.query<Position>().changed<Dwarf>().count();
#elif defined(GET_KIND)
    world.get<cairn::Kind<Position>>(cairn::Entity{});
#elif defined(FILTER_CHILD_OF)
    world.query<Position>().without<cairn::ChildOf>().count();
#elif defined(HOOK_CHILD_OF)
    const auto hook = world.on_add<cairn::ChildOf>([](cairn::World&, cairn::Entity) {});
#elif defined(KIND_CHILD_OF)
    world.create(cairn::Kind<Position, cairn::ChildOf>{});
#elif defined(SYMMETRIC_ACYCLIC)
    world.link<Sibling>(cairn::Entity{}, cairn::Entity{});
#endif
}
