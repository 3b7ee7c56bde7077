// The types that are saved through reflection or `Fields`, and their edge cases.
#include <glm/gtc/quaternion.hpp>
#include <glm/mat4x4.hpp>
#include <glm/vec3.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "schema/round_trip_fixture.hpp"

template <glm::length_t Length>
struct cairn::Fields<glm::vec<Length, float>> {
    static void visit(auto& v, auto&& field) {
        for (glm::length_t index = 0; index < Length; ++index) {
            field(std::string(1, "xyzw"[index]), v[index]);
        }
    }
};

template <>
struct cairn::Fields<glm::quat> {
    static void visit(auto& q, auto&& field) {
        field("w", q.w);
        field("x", q.x);
        field("y", q.y);
        field("z", q.z);
    }
};

template <>
struct cairn::Fields<glm::mat4> {
    static void visit(auto& m, auto&& field) {
        field("right", m[0]);
        field("up", m[1]);
        field("forward", m[2]);
        field("origin", m[3]);
    }
};

namespace {

struct Transform {
    glm::vec3 position;
    glm::mat4 matrix;
};

struct Route {
    glm::quat facing;
    std::vector<glm::vec3> points;
};

struct Extremes {
    std::uint64_t max_unsigned;
    std::int64_t min_signed;
    std::array<double, 6> doubles;
    std::array<float, 6> floats;
};

struct Texts {
    std::string field;
    std::vector<std::string> list;
};

struct Padded {
    std::uint8_t small;
    std::uint64_t large;
    std::optional<std::uint16_t> optional;
};

struct HashTable {
    std::unordered_map<int, int> entries;
};

struct UnusualNames {
    int order, größe; // NOLINT(readability-identifier-naming)
};

struct Nested {
    std::vector<Nested> children;
};

struct Flag {
    bool on;
};

struct Unregistered {
    int value;
};

struct NoFields {
    bool operator==(const NoFields&) const = default;
};

struct EmptyValues {
    NoFields first;
    std::vector<NoFields> list;
    std::array<int, 0> array;
};

template <class Real>
std::array<Real, 6> make_extremes() {
    using Limits = std::numeric_limits<Real>;
    return {Limits::quiet_NaN(),  -Real{0},     Limits::infinity(), -Limits::infinity(),
            Limits::denorm_min(), Limits::max()};
}

Nested make_nested(std::size_t depth) {
    Nested outer;
    for (Nested* next = &outer; depth > 1; --depth) {
        next = &next->children.emplace_back();
    }
    return outer;
}

} // namespace

template <>
struct cairn::Fields<UnusualNames> {
    static void visit(auto& v, auto&& field) {
        field("order", v.order);
        field("a \"b\"; DROP TABLE 'größe'", v.größe);
    }
};

ROUND_TRIP_TEST_CASE(glm_vectors_quaternions_and_matrices_are_saved_by_their_fields) {
    add_unchanged<Transform>("Transform");
    add_unchanged<Route>("Route");
    glm::mat4 matrix{2.0F};
    matrix[3] = {4, 5, 6, 1};
    const glm::quat facing = glm::angleAxis(0.3F, glm::vec3{0, 1, 0});
    const Entity entity = before.create(Transform{{1, 2, 3}, matrix}, Route{facing, {{7, 8, 9}}});
    run_round_trip();
    BOOST_CHECK(after.get<Transform>(entity).position == glm::vec3(1, 2, 3));
    BOOST_CHECK(after.get<Transform>(entity).matrix == matrix);
    BOOST_CHECK(after.get<Route>(entity).facing == facing);
    BOOST_CHECK(after.get<Route>(entity).points.at(0) == glm::vec3(7, 8, 9));
}

BOOST_AUTO_TEST_CASE(a_plain_column_is_captured_without_a_copy) {
    cairn::Schema schema;
    schema.add<Transform>("Transform");
    schema.add<glm::quat>("Turn");
    cairn::World world;
    const Entity entity = world.create(Transform{}, glm::quat{1, 2, 3, 4});
    const cairn::stored::SerializedWorld captured = cairn::stored::capture_world(world, schema);
    const auto& columns = captured.row_batches.at(0).at(0).columns;
    BOOST_CHECK(columns.at(0).data() == static_cast<void*>(&world.get<Transform>(entity)));
    // Its Fields list w first, which its memory holds last.
    std::array<float, 4> stored{};
    std::memcpy(stored.data(), columns.at(1).data(), sizeof stored);
    BOOST_CHECK((stored == std::array<float, 4>{1, 2, 3, 4}));
}

ROUND_TRIP_TEST_CASE(extreme_numbers_and_unusual_strings_round_trip_bit_for_bit) {
    using namespace std::string_literals;
    add_unchanged<Extremes>("Extremes");
    add_unchanged<Texts>("Texts");
    const Extremes numbers{UINT64_MAX, INT64_MIN, make_extremes<double>(), make_extremes<float>()};
    const Entity entity = before.create(numbers);
    const Names texts{"", "a\0b"s, "\xFF\xFE", "\xF0\x9F\xAA\xA8", "12", "NULL"};
    for (const std::string& text : texts) {
        before.create(Texts{text, texts});
    }
    run_round_trip();
    using Bits = std::array<std::byte, sizeof(Extremes)>;
    BOOST_CHECK(std::bit_cast<Bits>(after.get<Extremes>(entity)) == std::bit_cast<Bits>(numbers));
    Names fields;
    after.query<const Texts>().each([&](const Texts& loaded) {
        fields.push_back(loaded.field);
        BOOST_CHECK(loaded.list == texts);
    });
    BOOST_CHECK(fields == texts);
}

ROUND_TRIP_TEST_CASE(stored_names_may_contain_sql_syntax) {
    add_unchanged<UnusualNames>("select \"x\" from 'Zwergé'; --");
    add_unchanged<Flag>("sqlite_master");
    add_unchanged<Unregistered>("entity");
    const Entity entity = before.create(UnusualNames{1, 2}, Flag{true}, Unregistered{3});
    run_round_trip();
    BOOST_CHECK(after.get<UnusualNames>(entity).order == 1 &&
                after.get<UnusualNames>(entity).größe == 2);
    BOOST_CHECK(after.get<Flag>(entity).on && after.get<Unregistered>(entity).value == 3);
}

BOOST_AUTO_TEST_CASE(padding_does_not_affect_a_file_nor_iteration_order_the_hash) {
    cairn::Schema schema;
    schema.add<Padded>("Padded");
    schema.add<HashTable>("HashTable");
    std::array<cairn::World, 2> worlds;
    for (int index = 0; cairn::World& world : worlds) {
        const Entity entity = world.create(Padded{}, HashTable{});
        Padded& padded = world.get<Padded>(entity);
        std::memset(static_cast<void*>(&padded), index * 0xAB, offsetof(Padded, optional));
        padded.small = 1;
        padded.large = 2;
        padded.optional = static_cast<std::uint16_t>(index);
        padded.optional.reset();
        for (int key = 0; key < 50; ++key) {
            world.get<HashTable>(entity).entries[index == 0 ? key : 49 - key] = 1;
        }
        ++index;
    }
    BOOST_CHECK(cairn::snapshot::hash(worlds[0], schema) ==
                cairn::snapshot::hash(worlds[1], schema));
    for (cairn::World& world : worlds) {
        world.query<HashTable>().each([](HashTable& table) { table.entries.clear(); });
    }
    BOOST_CHECK(cairn::snapshot::encode(worlds[0], schema) ==
                cairn::snapshot::encode(worlds[1], schema));
}

ROUND_TRIP_TEST_CASE(the_deepest_value_that_saves_also_loads) {
    add_unchanged<Nested>("Nested");
    const std::size_t max_depth = cairn::stored::limits::depth / 2;
    const Entity entity = before.create(make_nested(max_depth));
    run_round_trip();
    std::size_t depth = 1;
    for (const Nested* next = &after.get<Nested>(entity); !next->children.empty();
         next = next->children.data()) {
        ++depth;
    }
    BOOST_TEST(depth == max_depth);
    before.set(entity, make_nested(max_depth + 1));
    support::check_error([&] { save(); }, {"Nested", "1024 levels"});
}

ROUND_TRIP_TEST_CASE(values_that_take_no_bytes_keep_their_count) {
    add_unchanged<EmptyValues>("EmptyValues");
    const Entity entity = before.create(EmptyValues{{}, std::vector<NoFields>(5), {}});
    run_round_trip();
    BOOST_TEST(after.get<EmptyValues>(entity).list.size() == 5U);
    before.get<EmptyValues>(entity).list.resize(cairn::stored::limits::empty_parts + 1);
    support::check_error([&] { save(); }, {"EmptyValues", "empty values"});
}

ROUND_TRIP_TEST_CASE(numbers_strings_and_containers_may_be_components_themselves) {
    add_unchanged<int>("Score");
    add_unchanged<std::string>("Name");
    add_unchanged<std::vector<Entity>>("Friends");
    const Entity entity = before.create(7, std::string{"Urist"});
    before.set(entity, std::vector{entity});
    run_round_trip();
    BOOST_CHECK(after.get<int>(entity) == 7 && after.get<std::string>(entity) == "Urist");
    BOOST_CHECK(after.get<std::vector<Entity>>(entity) == std::vector{entity});
}

ROUND_TRIP_TEST_CASE(an_unregistered_component_resource_or_relation_is_named_in_the_error) {
    add_unchanged<Flag>("Flag");
    const Entity entity = before.create(Flag{true});
    save();
    before.set(entity, Unregistered{});
    support::check_error([&] { save(); }, {"component", "Unregistered", "schema.add"});
    before.remove<Unregistered>(entity);
    before.set_resource(Unregistered{});
    support::check_error([&] { save(); }, {"resource", "Unregistered"});
    before.remove_resource<Unregistered>();
    before.link<NoFields>(entity, entity);
    support::check_error([&] { save(); }, {"relation", "NoFields"});
    load(schema);
    BOOST_CHECK(after.get<Flag>(entity).on);

    // Its empty archetype still exists.
    before.unlink<NoFields>(entity, entity);
    run_round_trip();
    BOOST_TEST(after.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_kind_names_exactly_its_archetype) {
    cairn::Schema schema;
    schema.kind<cairn::Kind<Flag, NoFields>>("Switch");
    schema.add<Flag>("Flag");
    schema.add<NoFields>("Tag");
    cairn::World world;
    world.create(Flag{});
    world.create(NoFields{}, Flag{});
    const auto tables = cairn::stored::capture_world(world, schema).catalog.tables;
    BOOST_TEST(tables.at(0).kind.empty());
    BOOST_TEST(tables.at(1).kind == "Switch");
}
