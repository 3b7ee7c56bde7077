// Standard types, glm, Boost.Describe, `StoredAs` and types without a default constructor.
#include <sqlite3.h>

#include "support/errors.hpp"
#include "support/temporary_directory.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "schema/types/game_types.hpp"

#include "schema/round_trip_fixture.hpp"

import cairn.history;

using namespace game_types;
using namespace std::chrono_literals;

namespace {

cairn::Schema make_game_schema() {
    cairn::Schema schema;
    schema.add<Timers>("Timers");
    schema.add<Dice>("Dice");
    schema.add<Collections>("Collections");
    schema.add<Transform>("Transform");
    schema.add<Strength>("Strength");
    schema.add<Health>("Health");
    schema.add<Slot>("Slot");
    schema.add<Nibbles>("Nibbles");
    schema.add<Bag>("Bag", Leash{Entity{}});
    return schema;
}

class RandomGame {
public:
    explicit RandomGame(std::uint64_t seed) : engine_{seed} {}

    void add_entity(cairn::World& world) {
        const Entity entity = entities_.emplace_back(world.create());
        const auto maybe_set = [&](auto value) {
            if (draw_below(2) == 0) {
                world.set(entity, std::move(value));
            }
        };
        maybe_set(Timers{std::chrono::milliseconds{draw<std::int64_t>()},
                         std::chrono::sys_seconds{std::chrono::seconds{draw<std::int64_t>()}},
                         decltype(Timers::frames){draw_real()},
                         {draw_real(), draw_real()},
                         engine_(),
                         std::bitset<96>{engine_()} << draw_below(33)});
        maybe_set(make_dice());
        maybe_set(make_collections());
        maybe_set(Transform{{},
                            {draw_real(), draw_real(), draw_real()},
                            {draw_real(), draw_real(), draw_real(), draw_real()},
                            glm::mat3x2{draw_real()},
                            {draw<int>(), draw<int>()}});
        maybe_set(Strength{{draw<std::int32_t>()}});
        maybe_set(Health{draw<std::int16_t>(), draw_entity(), draw_text()});
        maybe_set(Slot{draw_item(), draw<std::uint32_t>()});
        maybe_set(std::bit_cast<Nibbles>(draw<std::uint8_t>()));
        maybe_set(make_bag());
    }

private:
    template <class Integer>
    Integer draw() {
        return static_cast<Integer>(engine_());
    }
    std::size_t draw_below(std::size_t end) { return engine_() % end; }
    float draw_real() { return static_cast<float>(draw<std::int16_t>()) / 7; }
    ItemId draw_item() { return ItemId{draw<std::uint32_t>()}; }
    Entity draw_entity() { return entities_[draw_below(entities_.size())]; }

    std::string draw_text() {
        using namespace std::string_literals;
        return std::array{""s, "axe"s, "a\0b"s, "12"s, "\xFF"s, "12345678"s}[draw_below(6)];
    }

    Dice make_dice() {
        Dice dice;
        dice.small.discard(draw_below(9));
        dice.twister.discard(draw_below(700));
        dice.ranlux.discard(draw_below(50));
        dice.shuffled.discard(draw_below(9));
        return dice;
    }

    Collections make_collections() {
        Collections result;
        result.file = std::filesystem::path{u8"größe"} / std::to_string(draw_below(9));
        Node* last = &result.chain;
        for (std::size_t count = draw_below(4); count > 0; --count) {
            result.orders.push(draw_entity());
            result.states.push(draw_text());
            result.trail.push_front(draw<std::int16_t>());
            result.threats[draw_entity()] = draw<std::int32_t>();
            result.rolls.insert(draw<std::uint8_t>() % 3);
            last = (last->next = std::make_unique<Node>(draw_entity())).get();
        }
        if (draw_below(2) == 0) {
            result.target = draw_entity();
            result.status = std::unexpected{draw<std::int32_t>()};
        } else {
            result.target = std::unexpected{draw_text()};
        }
        return result;
    }

    Bag make_bag() {
        const Asset asset{static_cast<std::uint8_t>(draw_below(3))};
        Bag bag{draw_item(), asset, {1, 2}, {}, {}, {}, asset, {draw_item(), draw_item()}};
        for (std::size_t count = draw_below(3); count > 0; --count) {
            bag.slots.push_back({draw_item(), draw<std::uint32_t>()});
            bag.leashes.emplace(ItemId{static_cast<std::uint32_t>(count)}, draw_entity())
                .first->second.knot = draw_text();
            bag.icon = bag.held.emplace(draw_item());
        }
        return bag;
    }

    std::mt19937_64 engine_;
    std::vector<Entity> entities_;
};

void populate(cairn::World& world, std::uint64_t seed) {
    RandomGame random{seed};
    for (int count = 0; count < 12; ++count) {
        random.add_entity(world);
    }
}

/// Compares with the types' own operators, independently of any schema.
bool are_equal(cairn::World& left, cairn::World& right) {
    const std::vector<Entity> entities = left.query<>().select();
    const auto has_equal = [&]<class... Types>(Entity entity) {
        return (
            (left.has<Types>(entity) == right.has<Types>(entity) &&
             (!left.has<Types>(entity) || left.get<Types>(entity) == right.get<Types>(entity))) &&
            ...);
    };
    return entities == right.query<>().select() &&
           std::ranges::all_of(entities, [&](Entity entity) {
               return has_equal.operator()<Timers, Dice, Collections, Transform, Strength, Health,
                                           Slot, Nibbles, Bag>(entity);
           });
}

template <class T>
struct Holder {
    T field;
};

/// Saves `old_value` as a field, and loads it as a `New`.
template <class New, class Old>
New convert(const BackEnd& back_end, Old old_value) {
    RoundTripFixture fixture{back_end};
    fixture.add_changed<Holder<Old>, Holder<New>>("Holder");
    const Entity entity = fixture.before.create(Holder<Old>{std::move(old_value)});
    fixture.run_round_trip();
    return std::move(fixture.after.get<Holder<New>>(entity).field);
}

/// A database of one world, and a user's SQL on it.
struct SqlFixture {
    /// Returns the cells of all result rows, each followed by '|'.
    [[nodiscard]] std::string query(const std::string& sql) const {
        sqlite3* connection = nullptr;
        sqlite3_open(file.string().c_str(), &connection);
        std::string cells;
        const auto append_row = [](void* text, int count, char** row, char**) {
            for (int index = 0; index < count; ++index) {
                static_cast<std::string*>(text)->append(row[index] ? row[index] : "NULL") += '|';
            }
            return 0;
        };
        const int status = sqlite3_exec(connection, sql.c_str(), append_row, &cells, nullptr);
        BOOST_TEST(status == SQLITE_OK, sqlite3_errmsg(connection));
        sqlite3_close(connection);
        return cells;
    }

    void check_edit_fails(const std::string& sql,
                          std::initializer_list<std::string_view> fragments) {
        std::filesystem::remove(file);
        cairn::sqlite::save(world, schema, file);
        BOOST_TEST(query(sql).empty());
        support::check_error([&] { cairn::sqlite::load(loaded, schema, file); }, fragments);
    }

    support::TemporaryDirectory directory;
    std::filesystem::path file = directory / "world.db";
    cairn::Schema schema = make_game_schema();
    cairn::World world;
    cairn::World loaded;
};

struct FlatHealth {
    std::int32_t base = -100;
    std::int32_t current_ = 100; // NOLINT(readability-identifier-naming)
    Entity last_attacker;
    char label_[8] = {}; // NOLINT(readability-identifier-naming)
};

struct RenamedStat {
    std::int64_t points = 0;
};
struct Agility : RenamedStat {};

struct WrappedId {
    std::uint32_t value = 0;
};

struct Columns {
    glm::vec2 right, up;
};

struct LongLeash {
    explicit LongLeash(Entity entity, std::int32_t meters) : holder{entity}, length{meters} {}
    Entity holder;
    std::string knot;
    std::int32_t length;
};
BOOST_DESCRIBE_STRUCT(LongLeash, (), (holder, knot, length))

struct LargerSlot {
    ItemId item;
    std::uint32_t count, weight;
};

struct Left : virtual Stat {
    std::int32_t left = 0;
};
struct Right : virtual Stat {};
struct Diamond : Left, Right, std::string {};
BOOST_DESCRIBE_STRUCT(Left, (Stat), (left))
BOOST_DESCRIBE_STRUCT(Right, (Stat), ())
BOOST_DESCRIBE_STRUCT(Diamond, (Left, Right, std::string), ())

} // namespace

BOOST_AUTO_TEST_SUITE(game_type_support)

ROUND_TRIP_TEST_CASE(random_worlds_round_trip_exactly) {
    old_schema = schema = make_game_schema();
    for (std::uint64_t seed = 1; seed <= 6; ++seed) {
        BOOST_TEST_CONTEXT("seed " << seed) {
            before = cairn::World{};
            populate(before, seed);
            BOOST_CHECK(!are_equal(before, after));
            BOOST_CHECK(run_round_trip() == cairn::LoadReport{});
            BOOST_CHECK(are_equal(before, after));
            BOOST_CHECK(cairn::snapshot::encode(before, schema) ==
                        cairn::snapshot::encode(after, schema));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_restores_them) {
    cairn::World world;
    cairn::World expected;
    populate(world, 7);
    populate(expected, 7);
    const cairn::Schema schema = make_game_schema();
    const cairn::Checkpoint checkpoint = cairn::checkpoint(world, schema);
    world.query<Dice>().each([](Dice& dice) { dice.twister.discard(1); });
    world.query<Slot>().each([](Slot& slot) { slot.item = ItemId{0}; });
    world.query<Bag>().each([](Bag& bag) { bag.favorite = ItemId{0}; });
    BOOST_CHECK(!are_equal(world, expected));
    cairn::restore(world, checkpoint);
    BOOST_CHECK(are_equal(world, expected));
}

BOOST_AUTO_TEST_CASE(a_clone_remaps_their_entities) {
    cairn::World world;
    const Entity root = world.create();
    const Entity outsider = world.create();
    Collections collections;
    collections.orders.push(root);
    collections.threats = {{root, 1}, {outsider, 2}};
    collections.target = root;
    collections.chain.next = std::make_unique<Node>(root);
    Bag bag{ItemId{1}, {}, {}, {}, {}, {}, Asset{}, {ItemId{2}, ItemId{3}}};
    bag.leashes.emplace(ItemId{4}, root);
    world.set(root, std::move(collections), bag, Health{5, root});

    const Entity copy = cairn::clone(world, make_game_schema(), root);
    const Collections& cloned = world.get<Collections>(copy);
    BOOST_CHECK(cloned.orders.front() == copy && cloned.target == copy &&
                cloned.chain.next->entity == copy);
    BOOST_CHECK((cloned.threats == std::flat_map<Entity, std::int32_t>{{outsider, 2}, {copy, 1}}));
    BOOST_CHECK(world.get<Bag>(copy).leashes.at(ItemId{4}).holder == copy);
    BOOST_CHECK(world.get<Health>(copy).last_attacker == copy);
}

BOOST_AUTO_TEST_CASE(a_capture_points_at_the_memory_of_plain_types) {
    const cairn::Schema schema = make_game_schema();
    const auto is_plain = [&]<class T>(const T& value) {
        cairn::World world;
        const void* const memory = &world.get<T>(world.create(value));
        return cairn::stored::capture_world(world, schema)
                   .row_batches.back()
                   .at(0)
                   .columns.at(0)
                   .data() == memory;
    };
    BOOST_TEST(is_plain(Timers{}));
    BOOST_TEST(is_plain(Dice{}));
    BOOST_TEST(is_plain(Transform{}));
    BOOST_TEST(is_plain(Strength{}));
    BOOST_TEST(is_plain(Health{}));
    BOOST_TEST(is_plain(Slot{ItemId{1}, 2}));
    BOOST_TEST(!is_plain(Nibbles{1, 2}));
}

BOOST_AUTO_TEST_CASE(a_described_class_gives_the_same_file_as_an_aggregate) {
    cairn::World described;
    cairn::World flat;
    described.create(Health{7, {}, "Urist"});
    flat.create(FlatHealth{-7, 7, {}, "Urist"});
    cairn::Schema flat_schema;
    flat_schema.add<FlatHealth>("Health");
    BOOST_CHECK(cairn::snapshot::encode(described, make_game_schema()) ==
                cairn::snapshot::encode(flat, flat_schema));
}

ROUND_TRIP_TEST_CASE(a_virtual_base_is_stored_once) {
    Diamond diamond;
    diamond.base = 3;
    diamond.left = 4;
    diamond.assign("gem");
    const auto loaded = convert<Diamond>(back_end, diamond);
    BOOST_CHECK(loaded.base == 3 && loaded.left == 4 && std::string_view{loaded} == "gem");
}

BOOST_FIXTURE_TEST_CASE(they_flatten_into_sql_columns_and_accept_edits, SqlFixture) {
    const Entity entity =
        world.create(Timers{.remaining = 1500ms, .phase = {1, 2}, .flags = 5, .abilities = {}},
                     Transform{{}, {1, 2, 3}}, Health{7, {}, "Urist"}, Nibbles{1, 2},
                     Slot{ItemId{9}, 2}, Strength{{4}});
    cairn::sqlite::save(world, schema, file);
    BOOST_TEST(query("SELECT remaining, phase_imag, flags, abilities_1 FROM Timers") ==
               "1500|2.0|5|0|");
    BOOST_TEST(query("SELECT position_z, rotation_w, matrix_1_y FROM Transform") == "3.0|1.0|1.0|");
    BOOST_TEST(query("SELECT base, current_, label_, typeof(label_) FROM Health") ==
               "-7|7|Urist|text|");
    BOOST_TEST(query("SELECT item, value, base FROM Slot, Nibbles, Strength") == "9|18|4|");
    BOOST_TEST(query("SELECT unit FROM cairn_units") ==
               "1/1000 s|1/1 s since system_clock|1/60 s|");

    BOOST_TEST(query("UPDATE Health SET label_ = 'Bo'; UPDATE Slot SET item = 10").empty());
    cairn::sqlite::load(loaded, schema, file);
    BOOST_CHECK(loaded.get<Health>(entity) == Health(7, {}, "Bo"));
    BOOST_TEST(loaded.get<Slot>(entity).item.get_value() == 10U);
}

BOOST_FIXTURE_TEST_CASE(invalid_values_are_rejected_by_field_name, SqlFixture) {
    Collections collections;
    collections.threats[world.create()] = 1;
    world.create(Timers{}, Dice{}, Health{}, std::move(collections),
                 Bag{ItemId{1}, {}, {}, {}, {}, {}, Asset{}, {ItemId{2}, ItemId{3}}});
    check_edit_fails("UPDATE Dice SET small = 0", {"Dice.small", "it is zero"});
    check_edit_fails("UPDATE Dice SET twister_index = 625", {"Dice.twister", "out of range"});
    check_edit_fails("UPDATE Dice SET ranlux_base_carry = 2", {"Dice.ranlux", "range"});
    check_edit_fails("UPDATE Dice SET shuffled_last = 0", {"Dice.shuffled", "range"});
    check_edit_fails("UPDATE Timers SET flags = 4096", {"Timers.flags", "beyond the size"});
    check_edit_fails("UPDATE Health SET label_ = '123456789'", {"Health_label_", "char[8]"});
    check_edit_fails("UPDATE Collections SET threats = '[[1, 1], [1, 2]]'",
                     {"Collections.threats", "one key twice"});
    check_edit_fails("UPDATE Bag SET texture = 'tin'", {"no asset is called tin"});
}

ROUND_TRIP_TEST_CASE(a_change_of_unit_converts_exactly_or_fails) {
    using std::chrono::milliseconds;
    using std::chrono::seconds;
    using std::chrono::sys_seconds;
    BOOST_CHECK(convert<milliseconds>(back_end, -90s) == -90s);
    BOOST_CHECK(convert<seconds>(back_end, 2000ms) == 2s);
    BOOST_CHECK(convert<std::chrono::duration<float>>(back_end, 1500ms).count() == 1.5F);
    BOOST_CHECK(convert<milliseconds>(back_end, std::chrono::duration<float>{0.1F}) == 100ms);
    support::check_error([&] { convert<seconds>(back_end, 1500ms); }, {"Holder.field", "1500"});
    support::check_error([&] { convert<milliseconds>(back_end, seconds::max()); },
                         {"Holder.field", "does not fit"});
    support::check_error([&] { convert<seconds>(back_end, sys_seconds{}); },
                         {"Holder.field", "system_clock"});
}

ROUND_TRIP_TEST_CASE(related_types_convert_without_a_rule) {
    BOOST_TEST(convert<ItemId>(back_end, std::uint32_t{7}).get_value() == 7U);
    BOOST_TEST(convert<ItemId>(back_end, WrappedId{7}).get_value() == 7U);
    BOOST_CHECK(convert<std::bitset<96>>(back_end, std::bitset<12>{5}) == 5);
    BOOST_CHECK(convert<std::bitset<12>>(back_end, std::bitset<96>{5}) == 5);
    support::check_error([&] { convert<std::bitset<12>>(back_end, std::bitset<96>{}.set(70)); },
                         {"Holder.field", "bitset"});
    BOOST_CHECK(convert<glm::mat2>(back_end, Columns{{1, 2}, {3, 4}}) == glm::mat2(1, 2, 3, 4));
    using Name = Holder<char[4]>;
    BOOST_TEST(convert<Holder<std::string>>(back_end, Name{"ab"}).field == "ab");
    BOOST_TEST(std::string{convert<Name>(back_end, Holder<std::string>{"abc"}).field} == "abc");
    support::check_error([&] { convert<Name>(back_end, Holder<std::string>{"abcd"}); },
                         {"Holder.field.field", "char[4]"});
    // The vector is no heap, so the load builds one.
    BOOST_TEST(convert<std::priority_queue<int>>(back_end, std::vector{1, 3, 2}).top() == 3);
}

ROUND_TRIP_TEST_CASE(a_derived_struct_follows_the_rules_of_its_base) {
    add_changed<Strength, Agility>("Skill");
    schema.add<RenamedStat>("Stat").renamed("base", "points");
    const Entity entity = before.create(Strength{{4}});
    BOOST_CHECK(run_round_trip().renamed == Names{"Skill.points"});
    BOOST_TEST(after.get<Agility>(entity).points == 4);
}

ROUND_TRIP_TEST_CASE(a_given_default_supplies_new_fields_and_transient_values) {
    old_schema.add<Leash>("Leash", Leash{Entity{}});
    old_schema.transient<ItemId>("Item", ItemId{1});
    schema.add<LongLeash>("Leash", [] { return LongLeash{{}, 30}; });
    schema.transient<ItemId>("Item", ItemId{2});
    const Entity entity = before.create(ItemId{3});
    before.set(entity, Leash{entity});
    BOOST_CHECK(run_round_trip().defaulted == Names{"Leash.length"});
    const LongLeash& leash = after.get<LongLeash>(entity);
    BOOST_CHECK(leash.holder == entity && leash.knot == "hitch" && leash.length == 30);
    BOOST_TEST(after.get<ItemId>(entity).get_value() == 2U);
}

ROUND_TRIP_TEST_CASE(a_new_field_without_any_default_is_an_error) {
    add_changed<Slot, LargerSlot>("Slot");
    before.create(Slot{ItemId{1}, 2});
    check_load_fails({"\"Slot\" was saved with fewer fields", "pass a default value"});
}

BOOST_AUTO_TEST_SUITE_END()
