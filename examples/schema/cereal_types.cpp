// Saves classes with their existing Cereal functions.
#include <cairn/cereal.hpp>

#include <cereal/types/base_class.hpp>

#include <iostream>
#include <memory>

import cairn.snapshot;

class Order {
public:
    virtual ~Order() = default;
    virtual void print() const = 0;
};

class Guard : public Order {
public:
    explicit Guard(cairn::Entity post = {}) : post_{post} {}
    void print() const override { std::cout << "guard entity " << post_ << '\n'; }

private:
    friend cereal::access;
    template <class Archive>
    void serialize(Archive& archive) {
        archive(cereal::make_nvp("post", post_));
    }

    cairn::Entity post_;
};

CEREAL_REGISTER_TYPE(Guard)
CEREAL_REGISTER_POLYMORPHIC_RELATION(Order, Guard)

struct Soldier {
    std::shared_ptr<Order> order;
};

int main() {
    cairn::Schema schema;
    schema.add<Soldier>("Soldier");

    cairn::World world;
    const auto order = std::make_shared<Guard>(world.create());
    const cairn::Entity first = world.create(Soldier{order});
    const cairn::Entity second = world.create(Soldier{order});

    cairn::World loaded;
    cairn::snapshot::decode(loaded, schema, cairn::snapshot::encode(world, schema));
    loaded.get<Soldier>(first).order->print();
    std::cout << std::boolalpha << "still one order: "
              << (loaded.get<Soldier>(first).order == loaded.get<Soldier>(second).order) << '\n';
}

// Output:
// guard entity 1
// still one order: true
