// Types written for Cereal, in each style of function that it supports.
#include <cairn/cereal.hpp>

#include <cereal/types/base_class.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace cereal_styles {

class PrivateCode {
public:
    explicit PrivateCode(int code) : code_{code} {}
    [[nodiscard]] int code() const { return code_; }

private:
    friend cereal::access;
    PrivateCode() = default;
    void serialize(auto& archive) { archive & code_; }

    int code_ = 0;
};

/// An aggregate, whose Cereal functions take precedence: the cache is not saved.
struct Split {
    int value = 0;
    int cache = 0;
};
void save(auto& archive, const Split& split, std::uint32_t) {
    archive << split.value;
}
void load(auto& archive, Split& split, std::uint32_t version) {
    archive >> split.value;
    split.cache = static_cast<int>(version);
}

struct Minimal {
    std::string text;
    std::string save_minimal(const auto&) const { return text; }
    void load_minimal(const auto&, const std::string& stored) { text = stored; }
};

/// Sizes that are not the length of what follows, repeated names, and raw bytes.
struct ManualEncoding {
    std::vector<int> pairs;
    char bytes[3] = {};

    void serialize(auto& archive) {
        cereal::size_type count = pairs.size() / 2;
        archive(cereal::make_size_tag(count));
        pairs.resize(2 * count);
        for (int& number : pairs) {
            archive(cereal::make_nvp("number", number));
        }
        archive(cereal::binary_data(bytes, sizeof bytes));
    }
};

/// Any number of named members, each name twice.
struct Ledger {
    std::vector<int> sums;

    void serialize(auto& archive) {
        std::size_t count = sums.size();
        archive(CEREAL_NVP(count));
        sums.resize(count);
        for (std::size_t index = 0; index < count; ++index) {
            const std::string name = "account " + std::to_string(index % (count / 2));
            archive(cereal::make_nvp(name, sums[index]));
        }
    }
};

enum class Mood : std::int8_t { grim = -1, merry };

struct Mixed {
    std::optional<Mood> mood;
    std::variant<int, std::u16string> choice;
    std::vector<Split> splits;
    Minimal minimal;
    ManualEncoding manual;
    int first = 0, second = 0;

    void serialize(auto& archive) {
        archive(mood, choice, cereal::defer(splits), minimal, manual,
                cereal::make_nvp("value0", first), cereal::make_nvp("value0", second));
        archive.serializeDeferments();
    }
};

struct Being {
    virtual ~Being() = default;
    Entity home;
    void serialize(auto& archive) { archive(CEREAL_NVP(home)); }
};
struct Flier : virtual Being {
    void serialize(auto& archive) { archive(cereal::virtual_base_class<Being>(this)); }
};
struct Swimmer : virtual Being {
    void serialize(auto& archive) { archive(cereal::virtual_base_class<Being>(this)); }
};
struct Duck : Flier, Swimmer {
    int quacks = 0;
    void serialize(auto& archive) {
        archive(cereal::base_class<Flier>(this), cereal::base_class<Swimmer>(this), quacks);
    }
};
struct UnregisteredBeing : Being {};

/// An aggregate with fields that only Cereal can save.
struct Pets {
    std::unique_ptr<Being> own;
    std::vector<std::shared_ptr<Being>> shared;
    std::chrono::milliseconds fed{};
};

struct Guild : std::enable_shared_from_this<Guild> {
    explicit Guild(int founded) : year{founded} {}
    int year;
    std::weak_ptr<Guild> itself;

    void serialize(auto& archive) { archive(year, itself); }
    template <class Archive>
    static void load_and_construct(Archive& archive, cereal::construct<Guild>& construct) {
        int founded = 0;
        archive(founded);
        construct(founded);
        archive(construct->itself);
    }
};

struct Stop {
    int number = 0;
    std::weak_ptr<Stop> next;
    void serialize(auto& archive) { archive(number, next); }
};

struct Owner {
    std::shared_ptr<Stop> stop;
};
struct Passenger {
    std::shared_ptr<const Stop> stop;
};

struct Index {
    std::unordered_map<int, std::shared_ptr<Stop>> stops;
    void serialize(auto& archive) { archive(stops); }
};

struct AxeV1 {
    int dmg = 0;
    int rust = 0;
    std::shared_ptr<Stop> forge;
    void serialize(auto& archive) { archive(CEREAL_NVP(dmg), CEREAL_NVP(rust), CEREAL_NVP(forge)); }
};
struct Axe {
    std::uint8_t damage = 0;
    int weight = 4;
    std::shared_ptr<Stop> forge;
    void serialize(auto& archive) {
        archive(CEREAL_NVP(forge), CEREAL_NVP(weight), CEREAL_NVP(damage));
    }
};
template <class T>
struct Rack {
    std::vector<T> axes;
    void serialize(auto& archive) { archive(CEREAL_NVP(axes)); }
};

struct Unversioned {
    int value = 0;
    void serialize(auto& archive) { archive(value); }
};
struct LoadsThroughLocal {
    int value = 0;
    void serialize(auto& archive) {
        int added = 0;
        archive(value, CEREAL_NVP(added));
    }
};

struct Counter {
    int count = 0;
};
struct Station {
    int count = 0;
    std::shared_ptr<Stop> stop = std::make_shared<Stop>(8);
};

} // namespace cereal_styles

CEREAL_CLASS_VERSION(cereal_styles::Split, 6)
CEREAL_REGISTER_TYPE(cereal_styles::Duck)

using namespace cereal_styles;

ROUND_TRIP_TEST_CASE(every_style_of_cereal_function_works_unchanged) {
    add_unchanged<PrivateCode>("PrivateCode");
    add_unchanged<Split>("Split");
    add_unchanged<Minimal>("Minimal");
    add_unchanged<Mixed>("Mixed");
    const Entity entity = before.create(
        PrivateCode{42}, Split{1, 99}, Minimal{"top"},
        Mixed{
            Mood::grim, u"wide", {{2, 0}, {3, 0}}, {"inner"}, {{4, 5, 6, 7}, {'a', 0, 'c'}}, 8, 9});
    BOOST_CHECK(run_round_trip() == cairn::LoadReport{});
    BOOST_CHECK(after.get<PrivateCode>(entity).code() == 42 &&
                after.get<Minimal>(entity).text == "top");
    BOOST_CHECK(after.get<Split>(entity).value == 1 && after.get<Split>(entity).cache == 6);
    const Mixed& mixed = after.get<Mixed>(entity);
    BOOST_CHECK(mixed.mood == Mood::grim && std::get<1>(mixed.choice) == u"wide");
    BOOST_CHECK(mixed.splits.at(1).value == 3 && mixed.splits.at(1).cache == 6);
    BOOST_CHECK((mixed.manual.pairs == std::vector{4, 5, 6, 7}) && mixed.manual.bytes[2] == 'c');
    BOOST_CHECK(mixed.minimal.text == "inner" && mixed.first == 8 && mixed.second == 9);
}

ROUND_TRIP_TEST_CASE(member_names_are_unique_per_object_for_any_member_count) {
    add_unchanged<Ledger>("Ledger");
    std::vector<Entity> entities;
    for (const std::size_t count : {200U, 4U, 200U, 64U, 0U}) {
        Ledger ledger{std::vector<int>(count)};
        std::ranges::iota(ledger.sums, static_cast<int>(entities.size()));
        entities.push_back(before.create(std::move(ledger)));
    }
    run_round_trip();
    for (const Entity entity : entities) {
        BOOST_CHECK(after.get<Ledger>(entity).sums == before.get<Ledger>(entity).sums);
    }
    const auto single_row = cairn::stored::capture_world(before, schema, {&entities[2], 1});
    const auto all_rows = cairn::stored::capture_world(before, schema);
    BOOST_CHECK(cairn::stored::as_text(all_rows.row_batches[0][0].columns[0])
                    .contains(cairn::stored::as_text(single_row.row_batches[0][0].columns[0])));
}

ROUND_TRIP_TEST_CASE(polymorphic_objects_keep_their_type_their_sharing_and_their_entities) {
    add_unchanged<Pets>("Pets");
    const auto duck = std::make_shared<Duck>();
    const Entity first = before.create(
        Pets{std::make_unique<Duck>(), {duck, nullptr, duck}, std::chrono::seconds{2}});
    const Entity second = before.create(Pets{nullptr, {duck}, {}});
    duck->home = before.get<Pets>(first).own->home = first;
    duck->quacks = 3;
    run_round_trip();
    const Pets& pets = after.get<Pets>(first);
    BOOST_CHECK(dynamic_cast<Duck*>(pets.own.get()) != nullptr && pets.fed.count() == 2000);
    BOOST_CHECK(dynamic_cast<Duck&>(*pets.shared[0]).quacks == 3 && !pets.shared[1]);
    BOOST_CHECK(after.get<Pets>(second).shared[0] == pets.shared[2] &&
                pets.shared[0].use_count() == 3);

    const Entity copy = cairn::clone(after, schema, first);
    const Pets& copies = after.get<Pets>(copy);
    BOOST_CHECK(copies.own->home == copy && copies.shared[0]->home == copy);
    BOOST_CHECK(after.get<Pets>(first).shared[0]->home == first);

    before.get<Pets>(second).own = std::make_unique<UnregisteredBeing>();
    support::check_error([&] { save(); },
                         {"\"Pets\"", "UnregisteredBeing", "CEREAL_REGISTER_TYPE"});
}

ROUND_TRIP_TEST_CASE(an_object_with_load_and_construct_may_point_at_itself) {
    add_unchanged<std::shared_ptr<Guild>>("Guild");
    const auto guild = std::make_shared<Guild>(250);
    guild->itself = guild;
    const std::vector<Entity> members = before.create_many(2, guild);
    run_round_trip();
    const auto& loaded = after.get<std::shared_ptr<Guild>>(members[1]);
    BOOST_CHECK(loaded->year == 250 && loaded->itself.lock() == loaded);
    BOOST_CHECK(loaded->shared_from_this() == after.get<std::shared_ptr<Guild>>(members[0]));
}

ROUND_TRIP_TEST_CASE(a_cycle_of_shared_objects_may_be_longer_than_the_depth_limit) {
    add_unchanged<Owner>("Owner");
    add_unchanged<Passenger>("Passenger");
    const auto first = std::make_shared<Stop>();
    std::shared_ptr<Stop> last = first;
    const Entity entity = before.create(Owner{first});
    for (int number = 1; number < 3000; ++number) {
        last = std::make_shared<Stop>(number, last);
        before.create(Owner{last});
    }
    first->next = last;
    before.set_resource(Passenger{last});
    run_round_trip();
    std::shared_ptr<Stop> stop = after.get<Owner>(entity).stop->next.lock();
    BOOST_CHECK(stop == after.resource<Passenger>().stop);
    int expected = 2999;
    for (; stop->number == expected && expected > 0; --expected) {
        stop = stop->next.lock();
    }
    BOOST_CHECK(expected == 0 && stop == after.get<Owner>(entity).stop);
}

BOOST_AUTO_TEST_CASE(unordered_containers_of_shared_objects_give_equal_hashes) {
    cairn::Schema schema;
    schema.add<Index>("Index");
    const auto get_hash = [&](int first, int step) {
        Index index;
        for (int key = first; index.stops.size() < 40; key += step) {
            index.stops[key] = std::make_shared<Stop>(key);
        }
        cairn::World world;
        world.create(index);
        return cairn::snapshot::hash(world, schema);
    };
    BOOST_CHECK(get_hash(0, 1) == get_hash(39, -1));
}

ROUND_TRIP_TEST_CASE(named_members_follow_the_same_rules_as_fields) {
    add_changed<Rack<AxeV1>, Rack<Axe>>("Rack");
    const Entity entity = before.create(Rack<AxeV1>{{{9, 1, nullptr}}});
    schema.add<Axe>("Axe").renamed("dmg", "damage");
    check_load_fails({"Rack.axes", "\"rust\"", ".dropped("});
    schema.add<Axe>("Axe").dropped("rust");
    BOOST_CHECK((run_round_trip() == cairn::LoadReport{.defaulted = {"Rack.axes.weight"},
                                                       .renamed = {"Rack.axes.damage"},
                                                       .dropped = {"Rack.axes.rust"}}));
    const Axe& axe = after.get<Rack<Axe>>(entity).axes.at(0);
    BOOST_CHECK(axe.damage == 9 && axe.weight == 4);
    before.get<Rack<AxeV1>>(entity).axes[0].dmg = 300;
    check_load_fails({"Rack.axes.dmg", "300"});
}

ROUND_TRIP_TEST_CASE(an_upgrade_applies_inside_a_tree_and_preserves_sharing) {
    add_changed<Rack<AxeV1>, Rack<Axe>>("Rack");
    add_changed<AxeV1, Axe>("Axe").version(2).upgrade<AxeV1>(1, [](const AxeV1& old) {
        return Axe{static_cast<std::uint8_t>(old.dmg - old.rust), 0, old.forge};
    });
    const AxeV1 axe{9, 2, std::make_shared<Stop>(5)};
    const Entity entity = before.create(axe, Rack<AxeV1>{{axe, axe}});
    BOOST_CHECK((run_round_trip().upgraded == Names{"Axe", "Rack.axes"}));
    back_end.save(after, schema, file);
    BOOST_CHECK(load(schema) == cairn::LoadReport{});
    const Axe& nested_axe = after.get<Rack<Axe>>(entity).axes.at(1);
    BOOST_CHECK(nested_axe.damage == 7 && after.get<Axe>(entity).damage == 7);
    BOOST_CHECK(nested_axe.forge == after.get<Axe>(entity).forge && nested_axe.forge->number == 5);
}

ROUND_TRIP_TEST_CASE(a_class_that_had_no_version_loads_as_version_zero) {
    add_changed<Unversioned, Split>("Split");
    const Entity entity = before.create(Unversioned{4});
    run_round_trip();
    BOOST_CHECK(after.get<Split>(entity).value == 4 && after.get<Split>(entity).cache == 0);
}

ROUND_TRIP_TEST_CASE(a_missing_name_is_not_skipped_for_a_local_variable) {
    add_changed<Unversioned, LoadsThroughLocal>("Local");
    before.create(Unversioned{4});
    check_load_fails({"\"Local\"", "\"added\"", "CEREAL_CLASS_VERSION"});
}

ROUND_TRIP_TEST_CASE(a_struct_that_gains_cereal_functions_needs_an_upgrade) {
    const auto rules = add_changed<Counter, PrivateCode>("PrivateCode");
    const Entity entity = before.create(Counter{4});
    check_load_fails({"\"PrivateCode\"", "upgrade"});
    rules.version(2).upgrade<Counter>(1, [](Counter old) { return PrivateCode{old.count}; });
    run_round_trip();
    BOOST_TEST(after.get<PrivateCode>(entity).code() == 4);
}

ROUND_TRIP_TEST_CASE(a_new_field_whose_default_is_a_shared_object_gets_a_new_object) {
    add_changed<Counter, Station>("Station");
    const std::vector<Entity> entities = before.create_many(2, Counter{3});
    run_round_trip();
    const Station& station = after.get<Station>(entities[0]);
    BOOST_CHECK(station.count == 3 && station.stop->number == 8 && station.stop.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_shared_object_cannot_be_read_as_two_types) {
    cairn::Schema schema;
    schema.add<Owner>("Owner");
    schema.add<std::shared_ptr<Guild>>("Patron");
    cairn::World world;
    world.create(Owner{std::make_shared<Stop>()}, std::make_shared<Guild>(1));
    cairn::stored::SerializedWorld saved = cairn::stored::capture_world(world, schema);
    auto& columns = saved.row_batches.at(0).at(0).columns;
    columns[1] = columns[0];
    cairn::World loaded;
    support::check_error([&] { cairn::stored::load_world(loaded, schema, saved); },
                         {"Patron", "another type"});
    saved.globals.shared_objects.clear();
    support::check_error([&] { cairn::stored::load_world(loaded, schema, saved); },
                         {"lacks the shared object"});
}
