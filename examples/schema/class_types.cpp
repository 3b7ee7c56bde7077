// Saves classes with constructors, a base and private members.
#include <boost/describe/class.hpp>

#include <chrono>
#include <cstdint>
#include <iostream>

import cairn.snapshot;

struct Stat {
    int level = 1;
};

class Health : public Stat {
public:
    explicit Health(int points) : current_{points}, maximum_{points} {}
    [[nodiscard]] int get_current() const { return current_; }

private:
    int current_;
    int maximum_;

    BOOST_DESCRIBE_CLASS(Health, (Stat), (), (), (current_, maximum_))
};

class ItemId {
public:
    explicit ItemId(std::uint32_t value) : value_{value} {}
    [[nodiscard]] std::uint32_t get_value() const { return value_; }

private:
    std::uint32_t value_;
};

template <>
struct cairn::StoredAs<ItemId> {
    static std::uint32_t to_stored(const ItemId& id) { return id.get_value(); }
    static ItemId from_stored(std::uint32_t stored) { return ItemId{stored}; }
};

struct Weapon {
    ItemId item;
    std::chrono::milliseconds cooldown;
};

int main() {
    cairn::Schema schema;
    schema.add<Health>("Health", Health{100});
    schema.add<Weapon>("Weapon");

    cairn::World world;
    const cairn::Entity dwarf =
        world.create(Health{80}, Weapon{ItemId{7}, std::chrono::seconds{2}});

    cairn::World loaded;
    cairn::snapshot::decode(loaded, schema, cairn::snapshot::encode(world, schema));
    const Weapon& weapon = loaded.get<Weapon>(dwarf);
    std::cout << "health " << loaded.get<Health>(dwarf).get_current() << ", item "
              << weapon.item.get_value() << ", cooldown " << weapon.cooldown.count() << " ms\n";
}

// Output:
// health 80, item 7, cooldown 2000 ms
