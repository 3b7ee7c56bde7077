// What a restore does to transient values, unsaved members and shared objects.
#include <boost/test/unit_test.hpp>
#include <cairn/cereal.hpp>
#include <cereal/types/memory.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

import cairn.history;

using cairn::Checkpoint;
using cairn::Entity;
using cairn::History;
using cairn::World;

namespace {

struct Sprite {
    int texture = 0;
};
struct Counter {
    int saved = 0;
    int cached = 0;
};
struct Label {
    int saved = 0;
    std::string cached;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(saved));
    }
};
struct Order {
    int value = 0;
    std::shared_ptr<Order> next;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(value), CEREAL_NVP(next));
    }
};
struct Soldier {
    int rank = 0;
    std::shared_ptr<Order> order;
};
struct Mesh {
    std::vector<int> vertices;
};

// Appends its letter to a log when it is destroyed.
template <char Letter>
struct Tracer {
    std::unique_ptr<std::string, decltype([](std::string* log) { *log += Letter; })> log;
    int saved = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(saved));
    }
};

} // namespace

template <>
struct cairn::Fields<Counter> {
    static void visit(auto& counter, auto&& field) { field("saved", counter.saved); }
};

namespace {

struct UnsavedFixture {
    UnsavedFixture() {
        schema.transient<Sprite>("Sprite");
        schema.add<Counter>("Counter");
        schema.add<Label>("Label");
        schema.add<Soldier>("Soldier");
        schema.add<Mesh>("Mesh");
    }

    cairn::Schema schema;
    World world;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(unsaved_state, UnsavedFixture)

BOOST_AUTO_TEST_CASE(an_entity_keeps_its_identity_through_a_step_without_transient_types) {
    const Entity entity = world.create();
    History history{world, schema};
    world.set(entity, Sprite{1});
    history.commit();
    history.undo();
    world.set(entity, Sprite{2});
    history.redo();
    BOOST_TEST(world.get<Sprite>(entity).texture == 2);
}

BOOST_AUTO_TEST_CASE(a_value_never_comes_from_another_entity_with_the_same_id) {
    const Entity survivor = world.create(Sprite{9});
    History history{world, schema};
    const Entity first = world.create(Sprite{1}, Counter{0, 1});
    history.commit();
    const Checkpoint with_first = cairn::checkpoint(world, schema);
    history.undo();
    BOOST_CHECK(world.create(Sprite{2}, Counter{0, 2}) == first);
    cairn::restore(world, cairn::checkpoint(world, schema));
    BOOST_TEST(world.get<Sprite>(first).texture == 2);

    history.redo();
    BOOST_TEST((world.get<Sprite>(first).texture == 0 && world.get<Counter>(first).cached == 0));
    world.get<Sprite>(first).texture = 3;
    cairn::restore(world, with_first);
    BOOST_TEST(world.get<Sprite>(first).texture == 3);
    BOOST_TEST(world.get<Sprite>(survivor).texture == 9);

    World other;
    BOOST_CHECK(other.create(Sprite{4}) == survivor);
    cairn::restore(other, with_first);
    BOOST_TEST(other.get<Sprite>(survivor).texture == 0);
}

BOOST_AUTO_TEST_CASE(only_values_whose_saved_part_changed_are_rebuilt) {
    const std::vector<Entity> entities = world.create_many(700, Counter{}, Label{}, Mesh{{1, 2}});
    world.set_resource(Counter{});
    world.set_resource(Label{});
    History history{world, schema};
    const Checkpoint checkpoint = cairn::checkpoint(world, schema);
    for (const bool uses_history : {false, true}) {
        std::vector<const int*> buffers;
        for (std::size_t i = 0; i < entities.size(); ++i) {
            world.set(entities[i], Counter{i % 37 == 0 ? 1 : 0, 5},
                      Label{i % 41 == 0 ? 1 : 0, std::string(40, 'x')});
            buffers.push_back(world.get<Mesh>(entities[i]).vertices.data());
            if (i % 5 == 0) {
                world.set(entities[i], Sprite{}); // Moves this row and the last.
            }
        }
        world.set_resource(Counter{0, 6});
        world.set_resource(Label{1, "changed"});
        uses_history ? history.revert() : cairn::restore(world, checkpoint);

        for (std::size_t i = 0; i < entities.size(); ++i) {
            const auto [counter, label, mesh] = world.get<Counter, Label, Mesh>(entities[i]);
            BOOST_REQUIRE(counter.saved == 0 && counter.cached == (i % 37 == 0 ? 0 : 5));
            BOOST_REQUIRE(label.saved == 0 && label.cached.empty() == (i % 41 == 0));
            BOOST_REQUIRE(mesh.vertices.data() == buffers[i]);
        }
        BOOST_TEST(world.resource<Counter>().cached == 6);
        BOOST_TEST((world.resource<Label>().saved == 0 && world.resource<Label>().cached.empty()));
    }
}

BOOST_AUTO_TEST_CASE(unchanged_shared_objects_keep_their_identity) {
    const auto unchanged = std::make_shared<Order>(1, std::make_shared<Order>(2));
    const auto changed = std::make_shared<Order>(3, std::make_shared<Order>(4));
    const std::vector<Entity> first = world.create_many(3, Soldier{0, changed});
    const std::vector<Entity> second = world.create_many(3, Soldier{0, unchanged});
    const Checkpoint checkpoint = cairn::checkpoint(world, schema);
    changed->next->value = 5;
    world.destroy(second[0]);
    world.get<Soldier>(second[1]).rank = 1;
    cairn::restore(world, checkpoint);

    const std::shared_ptr<Order> rebuilt = world.get<Soldier>(first[0]).order;
    BOOST_TEST((rebuilt != changed && rebuilt->value == 3 && rebuilt->next->value == 4));
    for (std::size_t i = 0; i < 3; ++i) {
        BOOST_TEST(world.get<Soldier>(first[i]).order == rebuilt);
        BOOST_TEST(world.get<Soldier>(second[i]).order == unchanged);
        BOOST_TEST(world.get<Soldier>(second[i]).rank == 0);
    }
}

BOOST_AUTO_TEST_CASE(equal_shared_objects_are_neither_merged_nor_split) {
    const auto shared = std::make_shared<Order>();
    const std::vector<Entity> entities = world.create_many(3, Soldier{0, shared});
    const auto get_order = [&](std::size_t i) -> std::shared_ptr<Order>& {
        return world.get<Soldier>(entities[i]).order;
    };
    get_order(2) = std::make_shared<Order>();
    const Checkpoint checkpoint = cairn::checkpoint(world, schema);
    get_order(1) = std::make_shared<Order>();
    get_order(2) = shared;
    cairn::restore(world, checkpoint);
    BOOST_TEST((get_order(0) == get_order(1) && get_order(0) != get_order(2)));
}

BOOST_AUTO_TEST_CASE(old_values_are_destroyed_before_on_reset) {
    schema.add<Tracer<'c'>>("Component");
    schema.add<Tracer<'1'>>("Older");
    schema.add<Tracer<'2'>>("Newer");
    World source;
    source.set_resource(Tracer<'1'>{});
    std::string log;
    const cairn::Hook hook = world.on_reset([&](World&) { log += 'r'; });
    for (const bool is_load : {false, true}) {
        log.clear();
        world.set_resource(Tracer<'1'>{{}, 1}).log.reset(&log);
        world.set_resource(Tracer<'2'>{}).log.reset(&log);
        world.get<Tracer<'c'>>(world.create(Tracer<'c'>{})).log.reset(&log);
        if (is_load) {
            cairn::stored::load_world(world, schema, cairn::stored::capture_world(source, schema));
        } else {
            cairn::restore(world, cairn::checkpoint(source, schema));
        }
        BOOST_TEST(log == "c21r");
    }
}

BOOST_AUTO_TEST_CASE(a_step_holds_only_the_bytes_near_its_change) {
    const std::vector<Entity> entities =
        world.create_many(100, Counter{}, Mesh{std::vector<int>(5000)});
    std::vector<Entity> soldiers(5000);
    for (Entity& soldier : soldiers) {
        soldier = world.create(Soldier{0, std::make_shared<Order>()});
    }
    History history{world, schema};
    const std::size_t initial_size = history.bytes();
    for (std::size_t step = 0; step < 10; ++step) {
        ++world.get<Counter>(entities[0]).saved;
        world.get<Mesh>(entities[step * 9]).vertices.push_back(1);
        world.get<Soldier>(soldiers[step]).order.reset();
        history.commit();
    }
    BOOST_TEST(history.bytes() < 2 * initial_size);
    history.go_to(4);
    BOOST_TEST(world.get<Counter>(entities[0]).saved == 4);
    BOOST_TEST(world.get<Mesh>(entities[27]).vertices.size() == 5001U);
    BOOST_TEST(world.get<Mesh>(entities[36]).vertices.size() == 5000U);
    BOOST_TEST((!world.get<Soldier>(soldiers[3]).order && world.get<Soldier>(soldiers[4]).order));
}

BOOST_AUTO_TEST_SUITE_END()
