// A `Database` keeps the key of each shared object from one save to the next.
#include <boost/test/unit_test.hpp>

#include <cairn/cereal.hpp>
#include <cereal/types/memory.hpp>

#include "database_fixture.hpp"

namespace {

struct Order {
    int value = 0;

    void serialize(auto& archive) { archive(CEREAL_NVP(value)); }
};

struct Soldier {
    std::shared_ptr<Order> order;
};

} // namespace

BOOST_FIXTURE_TEST_CASE(resetting_one_shared_pointer_writes_one_row,
                        sqlite_test::EmptyDatabaseFixture) {
    schema.add<Soldier>("Soldier");
    std::vector<cairn::Entity> soldiers(300);
    for (int value = 0; cairn::Entity& soldier : soldiers) {
        soldier = world.create(Soldier{std::make_shared<Order>(++value)});
    }
    cairn::sqlite::Database first{path};
    first.save(world, schema);
    world.get<Soldier>(soldiers[0]).order.reset();
    BOOST_TEST(first.save(world, schema).rows_written == 1U);
    world.get<Soldier>(soldiers[1]).order.reset();
    BOOST_TEST(first.save_async(world, schema).get().rows_written == 1U);

    cairn::sqlite::Database second{path};
    second.load(world, schema);
    world.get<Soldier>(soldiers[2]).order.reset();
    BOOST_TEST(second.save(world, schema).rows_written == 1U);
    BOOST_CHECK_NO_THROW(cairn::sqlite::Database{path}.save(world, schema));
    load();
    BOOST_TEST(loaded_world.get<Soldier>(soldiers[3]).order->value == 4);
}
