// Classes and enums that C++26 reflection describes. Only GCC builds this.
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

import cairn.snapshot;

namespace {

enum class Sound : std::int32_t { step = 1000, roar = 2000 };
enum class NewSound : std::int32_t { roar = 1000, step = 3000 };

struct Stat {
    std::int32_t base = 1;
    bool operator==(const Stat&) const = default;
};

class Creature : Stat {
public:
    Creature() = default;
    Creature(cairn::Entity enemy, std::string title)
        : Stat{5}, name_{"Urist"}, level_{9}, mood_{-3}, enemy_{enemy}, title_{std::move(title)} {}
    bool operator==(const Creature&) const = default;

private:
    char name_[8] = {};
    std::uint8_t level_ : 4 = 0;
    std::int8_t mood_ : 3 = 0;
    Sound sound_ = Sound::step;
    cairn::Entity enemy_;
    std::string title_;
};

/// An aggregate with the same fields.
template <class SoundType>
struct FlatCreature {
    std::int32_t base = 1;
    char name_[8] = {};
    std::uint8_t level_ = 0;
    std::int8_t mood_ = 0;
    SoundType sound_ = SoundType::step;
    cairn::Entity enemy_ = {};
    std::string title_ = {};
};

class Radius {
public:
    explicit Radius(float meters) : meters_{meters} {}
    bool operator==(const Radius&) const = default;

private:
    float meters_;
};

struct [[gnu::packed]] Packet {
    std::uint8_t kind;
    std::uint32_t size;
};

template <class T>
auto encode_resource(const T& value) {
    cairn::Schema schema;
    schema.add<T>("Value");
    cairn::World world;
    world.set_resource(value);
    return cairn::snapshot::encode(world, schema);
}

template <class New, class Old>
New convert(const Old& value) {
    cairn::Schema schema;
    schema.add<New>("Value");
    cairn::World world;
    cairn::snapshot::decode(world, schema, encode_resource(value));
    return world.resource<New>();
}

} // namespace

BOOST_AUTO_TEST_CASE(any_class_round_trips_without_code) {
    const Creature creature{cairn::Entity::from_id(1), "the Bold"};
    BOOST_CHECK(convert<Creature>(creature) == creature);
    BOOST_CHECK(convert<Radius>(Radius{2}) == Radius{2});
    BOOST_CHECK(convert<Packet>(Packet{1, 70000}).size == 70000);
}

BOOST_AUTO_TEST_CASE(a_class_gives_the_same_file_as_an_aggregate) {
    BOOST_CHECK(encode_resource(Creature{{}, "x"}) ==
                encode_resource(FlatCreature<Sound>{5, "Urist", 9, -3, Sound::step, {}, "x"}));
}

BOOST_AUTO_TEST_CASE(enumerators_of_any_value_are_mapped_by_name) {
    BOOST_CHECK(convert<FlatCreature<NewSound>>(Creature{}).sound_ == NewSound::step);
}

BOOST_AUTO_TEST_CASE(a_value_must_fit_its_bit_field) {
    support::check_error([] { convert<Creature>(FlatCreature<Sound>{.level_ = 16}); },
                         {"Value.level_", "bit-field"});
    support::check_error([] { convert<Creature>(FlatCreature<Sound>{.mood_ = -5}); },
                         {"Value.mood_", "bit-field"});
}
