// The values and traits of relations in every kind of save, and parts with descendants.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <cairn/cereal.hpp>

#include "persistence/saved_state_fixture.hpp"

import snapshot_builder;

using cairn::ChildOf;
using cairn::Entity;
using cairn::RelationTraits;
using cairn::World;
using support::check_error;
using namespace sqlite_test;
namespace snapshot = cairn::snapshot;

namespace links_test {

enum class Grip : std::uint8_t { loose, firm };

struct Holds {
    std::int32_t count = 1;
    float weight = 0;
    Grip grip = Grip::loose;
    std::string note = {};
    Entity target = {};
    std::unordered_set<std::int32_t> marks = {};
};
struct Pledge {
    std::shared_ptr<std::string> text;
    int cache = 0;

    void serialize(auto& archive) { archive(CEREAL_NVP(text)); }
};
struct Path {
    int handle = 0;
};
struct Likes {};
struct Amount {
    std::int32_t count = 5;
};
struct SmallAmount {
    std::int8_t total = 0;
};
struct Allied {
    std::int32_t count = 5;
    static constexpr RelationTraits relation_traits{.symmetric = true};
};
struct Targets {
    static constexpr RelationTraits relation_traits{.exclusive = true};
};
struct Needs {
    static constexpr RelationTraits relation_traits{.acyclic = true, .destroy_with_target = true};
};
struct Bonded {
    static constexpr RelationTraits relation_traits{
        .exclusive = true, .symmetric = true, .destroy_with_target = true};
};

/// Six entities with `Health`, whose ids are 1 to 6 and which `ids` holds at those indexes.
struct LinksFixture : SavedStateFixture {
    LinksFixture() {
        schema.add<Holds>("Holds");
        schema.add<Pledge>("Pledge");
        schema.transient<Path>("Path");
        schema.add<Likes>("Likes");
        schema.add<Amount>("Amount");
        schema.add<Allied>("Allied");
        schema.add<Targets>("Targets");
        schema.add<Needs>("Needs");
        schema.add<Bonded>("Bonded");
        for (int points = 1; points <= 6; ++points) {
            ids.push_back(world.create(Health{points}));
        }
    }

    /// Returns a schema that has only `Health`.
    static cairn::Schema make_new_schema() {
        cairn::Schema result;
        result.add<Health>("Health");
        return result;
    }

    void check_loads_fail(const cairn::Schema& new_schema,
                          std::initializer_list<std::string_view> fragments) {
        loaded_world.clear();
        loaded_world.create_many(10);
        const std::vector<std::byte> bytes = snapshot::encode(world, schema);
        save();
        check_error([&] { snapshot::decode(loaded_world, new_schema, bytes); }, fragments);
        check_error([&] { snapshot::merge(loaded_world, new_schema, bytes); }, fragments);
        check_error([&] { cairn::sqlite::load(loaded_world, new_schema, path); }, fragments);
        BOOST_TEST(loaded_world.size() == 10U);
        loaded_world.validate();
    }

    std::vector<Entity> ids{Entity{}};
};

BOOST_FIXTURE_TEST_SUITE(link_values, LinksFixture)

BOOST_AUTO_TEST_CASE(every_kind_of_save_has_the_values) {
    const auto text = std::make_shared<std::string>("forever");
    world.link(ids[2], ids[1], Holds{3, -0.0F, Grip::firm, "ore", ids[4], {1, 20, 300}});
    world.link(ids[1], ids[2], Holds{.weight = std::numeric_limits<float>::quiet_NaN()});
    world.link(ids[1], ids[2], Pledge{text});
    world.link(ids[3], ids[4], Pledge{text});
    world.link(ids[1], ids[5], Path{9});
    world.link(ids[6], ids[5], Allied{8});
    world.link<Targets>(ids[1], ids[3]);
    check_every_save([&](World& copy) {
        const Holds& holds = copy.get_link<Holds>(ids[2], ids[1]);
        BOOST_CHECK(holds.count == 3 && std::signbit(holds.weight) && holds.grip == Grip::firm);
        BOOST_CHECK(holds.note == "ore" && holds.target == ids[4] && holds.marks.size() == 3);
        BOOST_TEST(std::isnan(copy.get_link<Holds>(ids[1], ids[2]).weight));
        const auto& loaded_text = copy.get_link<Pledge>(ids[1], ids[2]).text;
        BOOST_CHECK(*loaded_text == "forever" &&
                    loaded_text == copy.get_link<Pledge>(ids[3], ids[4]).text);
        BOOST_TEST(copy.get_link<Path>(ids[1], ids[5]).handle == 0);
        BOOST_TEST(copy.get_link<Allied>(ids[5], ids[6]).count == 8);
    });
    BOOST_CHECK(snapshot::encode(world, schema) ==
                snapshot_builder::build_file(cairn::stored::capture_world(world, schema)));
}

BOOST_AUTO_TEST_CASE(the_hash_covers_values_but_not_their_buckets) {
    world.link(ids[1], ids[2], Holds{.marks = {1, 20, 300}});
    const std::uint64_t initial_hash = snapshot::hash(world, schema);
    world.get_link<Holds>(ids[1], ids[2]).marks.rehash(200);
    BOOST_TEST(snapshot::hash(world, schema) == initial_hash);
    world.get_link<Holds>(ids[1], ids[2]).count = 2;
    BOOST_TEST(snapshot::hash(world, schema) != initial_hash);
}

BOOST_AUTO_TEST_CASE(a_merged_part_remaps_the_entities_in_values) {
    world.link(ids[1], ids[5], Holds{.count = 7, .note = "outside"});
    world.link(ids[1], ids[2], Holds{.count = 8, .target = ids[2]});
    world.link(ids[2], ids[1], Holds{.count = 9, .target = ids[6]});
    world.link(ids[2], ids[1], Allied{4});
    const std::vector<Entity> added = snapshot::merge(
        world, schema, snapshot::encode(world, std::vector{ids[1], ids[2]}, schema));
    world.validate();
    BOOST_TEST(world.targets<Holds>(added.at(0)).size() == 1U);
    BOOST_TEST(world.get_link<Holds>(added[0], added[1]).count == 8);
    BOOST_CHECK(world.get_link<Holds>(added[0], added[1]).target == added[1]);
    BOOST_TEST(!world.alive(world.get_link<Holds>(added[1], added[0]).target));
    BOOST_TEST(world.get_link<Allied>(added[0], added[1]).count == 4);
}

BOOST_AUTO_TEST_CASE(a_part_takes_the_descendants_of_its_entities) {
    for (const std::size_t child : {4U, 3U}) {
        world.link<ChildOf>(ids[child], ids[2]);
    }
    world.link<ChildOf>(ids[2], ids[1]);
    world.link<ChildOf>(ids[5], ids[3]);
    const std::filesystem::path part_path = temp_directory / "part.cairn";
    snapshot::save(world, ids[2], schema, part_path);
    const std::vector<Entity> added = snapshot::merge(loaded_world, schema, part_path);
    BOOST_TEST(added.size() == 4U);
    BOOST_TEST(loaded_world.get<Health>(added[0]).points == 2);
    BOOST_TEST(!loaded_world.target<ChildOf>(added[0]));
    BOOST_TEST(loaded_world.get<Health>(*loaded_world.sources<ChildOf>(added[0]).begin()).points ==
               4);

    const std::vector<Entity> part{ids[3], ids[2], ids[6]};
    BOOST_TEST(snapshot::info(snapshot::encode(world, part, schema, {.include_descendants = true}))
                   .entities == 5U);
    world.destroy(ids[6]);
    check_error([&] { static_cast<void>(snapshot::encode(world, ids[6], schema)); }, {"not alive"});
}

BOOST_AUTO_TEST_CASE(a_restore_retains_transient_and_unchanged_values) {
    const auto text = std::make_shared<std::string>("forever");
    world.link(ids[1], ids[2], Pledge{text, 11});
    world.link(ids[3], ids[4], Pledge{std::make_shared<std::string>("old"), 12});
    world.link(ids[1], ids[2], Path{1});
    world.link(ids[1], ids[3], Path{2});
    const cairn::Checkpoint saved = cairn::checkpoint(world, schema);
    *world.get_link<Pledge>(ids[3], ids[4]).text = "new";
    world.get_link<Path>(ids[1], ids[3]).handle = 3;
    world.unlink<Path>(ids[1], ids[2]);
    cairn::restore(world, saved);
    world.validate();
    BOOST_CHECK(world.get_link<Pledge>(ids[1], ids[2]).text == text);
    BOOST_TEST(world.get_link<Pledge>(ids[1], ids[2]).cache == 11);
    BOOST_TEST(*world.get_link<Pledge>(ids[3], ids[4]).text == "old");
    BOOST_TEST(world.get_link<Pledge>(ids[3], ids[4]).cache == 0);
    BOOST_TEST(world.get_link<Path>(ids[1], ids[2]).handle == 0);
    BOOST_TEST(world.get_link<Path>(ids[1], ids[3]).handle == 3);
}

BOOST_AUTO_TEST_CASE(a_transient_value_does_not_pass_to_another_entity_with_the_same_id) {
    const cairn::Checkpoint start = cairn::checkpoint(world, schema);
    const Entity first = world.create();
    world.link(ids[1], first, Path{1});
    const cairn::Checkpoint first_branch = cairn::checkpoint(world, schema);
    cairn::restore(world, start);
    const Entity second = world.create();
    BOOST_REQUIRE(first == second);
    world.link(ids[1], second, Path{2});
    cairn::restore(world, first_branch);
    BOOST_TEST(world.get_link<Path>(ids[1], first).handle == 0);
}

BOOST_AUTO_TEST_CASE(undo_and_transactions_rewind_a_value_in_a_small_step) {
    for (int count = 0; count < 20'000; ++count) {
        ids.push_back(world.create());
        world.link(ids[1], ids.back(), Holds{.count = count, .note = std::to_string(count * 7919)});
    }
    cairn::History history{world, schema};
    const std::size_t initial_size = history.bytes();
    world.get_link<Holds>(ids[1], ids[7]).note = "longer";
    history.commit("edit");
    BOOST_TEST(history.bytes() - initial_size < initial_size / 10);
    check_error(
        [&] {
            cairn::transaction(world, schema, [&] {
                world.unlink<Holds>(ids[1], ids[7]);
                throw std::runtime_error{"rolled back"};
            });
        },
        {"rolled back"});
    BOOST_TEST(world.get_link<Holds>(ids[1], ids[7]).note == "longer");
    history.undo();
    BOOST_TEST(world.get_link<Holds>(ids[1], ids[7]).note == "0");
}

BOOST_AUTO_TEST_CASE(migration_rules_apply_to_values) {
    world.link<Likes>(ids[1], ids[2]);
    world.link(ids[3], ids[4], Amount{7});
    cairn::Schema swapped = make_new_schema();
    swapped.add<Amount>("Likes");
    swapped.add<Likes>("Amount").dropped("count");
    check_migration(swapped, [&] {
        BOOST_TEST(loaded_world.get_link<Amount>(ids[1], ids[2]).count == 5);
        BOOST_CHECK(loaded_world.target<Likes>(ids[3]) == ids[4]);
    });
    cairn::Schema upgraded = make_new_schema();
    upgraded.dropped("Likes");
    upgraded.add<SmallAmount>("Total").formerly("Amount").version(2).upgrade<Amount>(
        1, [](Amount old) { return SmallAmount{static_cast<std::int8_t>(2 * old.count)}; });
    check_migration(upgraded, [&] {
        BOOST_TEST(loaded_world.get_link<SmallAmount>(ids[3], ids[4]).total == 14);
    });
    world.link(ids[5], ids[6], Amount{300});
    cairn::Schema narrowed = make_new_schema();
    narrowed.dropped("Likes").add<SmallAmount>("Amount").renamed("count", "total");
    check_loads_fail(narrowed, {"\"Amount\" link from entity 5 to entity 6", "300"});
}

BOOST_AUTO_TEST_CASE(a_relation_that_became_symmetric_accepts_both_directions) {
    world.link(ids[2], ids[1], Amount{1});
    world.link(ids[1], ids[2], Amount{1});
    world.link(ids[3], ids[4], Amount{2});
    cairn::Schema new_schema = make_new_schema();
    new_schema.add<Allied>("Amount");
    check_migration(new_schema, [&] {
        BOOST_TEST(loaded_world.targets<Allied>(ids[1]).size() == 1U);
        BOOST_TEST(loaded_world.get_link<Allied>(ids[4], ids[3]).count == 2);
    });
    world.link(ids[4], ids[3], Amount{3});
    check_loads_fail(new_schema, {"\"Amount\" link from entity 4 to entity 3", "symmetric"});
}

BOOST_AUTO_TEST_CASE(a_save_that_breaks_a_new_trait_is_rejected) {
    world.link<Likes>(ids[1], ids[2]);
    world.link<Likes>(ids[1], ids[3]);
    world.link<Likes>(ids[3], ids[1]);
    cairn::Schema exclusive = make_new_schema();
    exclusive.add<Targets>("Likes");
    check_loads_fail(exclusive, {"\"Likes\"", "from entity 1 to entity 3", "exclusive"});
    cairn::Schema acyclic = make_new_schema();
    acyclic.add<Needs>("Likes");
    check_loads_fail(acyclic, {"\"Likes\"", "entity 1 ", "entity 3 ", "cycle"});
}

BOOST_AUTO_TEST_CASE(a_snapshot_with_malformed_values_is_rejected) {
    world.link(ids[1], ids[2], Amount{});
    for (const std::size_t size : {0U, 3U, 5U}) {
        cairn::stored::SerializedWorld serialized = cairn::stored::capture_world(world, schema);
        serialized.globals.relations.at(0).values.resize(size);
        const std::vector<std::byte> bytes = snapshot_builder::build_file(serialized);
        check_error([&] { snapshot::decode(loaded_world, schema, bytes); }, {"\"Amount\""});
    }
}

BOOST_AUTO_TEST_CASE(any_changed_byte_of_the_globals_gives_an_error_or_a_valid_world) {
    world.link(ids[1], ids[2], Holds{.note = "ore", .target = ids[3], .marks = {4}});
    world.link(ids[2], ids[3], Allied{});
    world.link(ids[3], ids[4], Allied{});
    world.link<Needs>(ids[1], ids[2]);
    world.link<Needs>(ids[2], ids[3]);
    world.set_enabled<Health>(ids[2], false);
    snapshot_builder::SnapshotParts parts =
        snapshot_builder::make_parts(cairn::stored::capture_world(world, schema));
    std::size_t error_count = 0;
    for (std::byte& byte : parts.globals) {
        for (const std::byte mask : {std::byte{1}, std::byte{2}, std::byte{0x80}}) {
            byte ^= mask;
            const std::vector<std::byte> bytes =
                snapshot_builder::build_file(snapshot_builder::make_blocks(parts));
            byte ^= mask;
            for (const bool is_merge : {false, true}) {
                World target;
                try {
                    is_merge ? static_cast<void>(snapshot::merge(target, schema, bytes))
                             : static_cast<void>(snapshot::decode(target, schema, bytes));
                } catch (const cairn::Error&) {
                    ++error_count;
                    BOOST_TEST(target.size() == 0U);
                }
                target.validate();
            }
        }
    }
    BOOST_TEST(error_count > parts.globals.size());
}

BOOST_AUTO_TEST_CASE(the_fields_of_a_value_are_columns) {
    world.link(ids[1], ids[2], Holds{3, -0.0F, Grip::firm, "ore", ids[4]});
    world.link(ids[1], ids[3], Holds{.weight = -0.0F});
    save();
    BOOST_TEST(execute_sql("SELECT source, target, count, weight, grip, note, Holds_target, marks "
                           "FROM relation_Holds LIMIT 1") == "1|2|3|0.0|1|ore|4|[]");
    execute_sql("UPDATE relation_Holds SET count = 9, grip = 'loose', weight = 0 WHERE target = 2;"
                "INSERT INTO archetype_Health (entity) VALUES (-1);"
                "INSERT INTO relation_Holds (source, target, Holds_target) VALUES (2, -1, -1)");
    world.get_link<Holds>(ids[1], ids[2]) = {9, 0, Grip::loose, "ore", ids[4]};
    const Entity added = world.create(Health{});
    world.link(ids[2], added, Holds{.target = added});
    load();
    BOOST_TEST(snapshot::hash(loaded_world, schema) == snapshot::hash(world, schema));

    check_edit_fails("UPDATE relation_Holds SET count = 1.5 WHERE target = 3",
                     {"table \"relation_Holds\", row 2, column \"count\""});
    check_edit_fails("UPDATE relation_Holds SET Holds_target = 99", {"Holds_target", "99"});
    check_edit_fails("INSERT INTO relation_Holds (source, target) VALUES (1, 2)",
                     {"\"Holds\"", "from entity 1 to entity 2", "twice"});

    save();
    execute_sql("ALTER TABLE relation_Holds DROP COLUMN count");
    BOOST_CHECK(load().defaulted == std::vector<std::string>{"Holds.count"});
}

BOOST_AUTO_TEST_CASE(an_incremental_save_writes_only_the_changed_links) {
    for (std::size_t index = 2; index <= 6; ++index) {
        world.link(ids[1], ids[index], Holds{.weight = -0.0F, .note = std::string(index, 'a')});
    }
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    execute_sql("ALTER TABLE relation_Holds ADD COLUMN remark; UPDATE relation_Holds SET remark = "
                "target");
    database.load(world, schema);
    world.unlink<Holds>(ids[1], ids[2]);
    world.get_link<Holds>(ids[1], ids[4]) = {.note = "changed"};
    BOOST_TEST(database.save(world, schema).rows_written == 1U);
    BOOST_TEST(database.save(world, schema).rows_written == 0U);
    BOOST_TEST(execute_sql("SELECT group_concat(remark) FROM relation_Holds") == "3,4,5,6");
    BOOST_TEST(loads_equal_world());

    execute_sql("UPDATE relation_Holds SET count = 2 WHERE target = 5");
    check_error([&] { database.save(world, schema); }, {"edited"});
    check_error([&] { cairn::sqlite::Database{path}.save(world, schema); }, {"edited"});
}

BOOST_AUTO_TEST_CASE(an_edit_that_breaks_a_trait_is_rejected) {
    world.link<Targets>(ids[1], ids[2]);
    world.link<Needs>(ids[1], ids[2]);
    world.link<Bonded>(ids[5], ids[6]);
    check_edit_fails("INSERT INTO relation_Targets (source, target) VALUES (1, 3)",
                     {"\"Targets\"", "from entity 1 to entity 3", "exclusive"});
    check_edit_fails("INSERT INTO relation_Needs (source, target) VALUES (2, 1)",
                     {"\"Needs\"", "entity 1 ", "entity 2 ", "cycle"});
    check_edit_fails("INSERT INTO relation_Bonded (source, target) VALUES (4, 5)",
                     {"\"Bonded\"", "from entity 4 to entity 5", "exclusive"});
    check_edit_fails("UPDATE cairn_relation_traits SET symmetric = 1 WHERE name = 'Needs'",
                     {"\"Needs\"", "symmetric and acyclic"});
}

BOOST_AUTO_TEST_CASE(a_deleted_target_destroys_its_dependents) {
    world.link<Needs>(ids[2], ids[1]);
    world.link<Needs>(ids[2], ids[6]);
    world.link<ChildOf>(ids[3], ids[2]);
    world.link<Bonded>(ids[1], ids[4]);
    world.link(ids[5], ids[1], Holds{.note = "removed"});
    world.link(ids[5], ids[6], Holds{.note = "retained"});
    save();
    execute_sql("DELETE FROM cairn_entities WHERE entity = 1");
    load();
    loaded_world.validate();
    BOOST_CHECK(loaded_world.size() == 2 && loaded_world.alive(ids[5]));
    BOOST_TEST(loaded_world.get_link<Holds>(ids[5], ids[6]).note == "retained");

    cairn::Schema opaque_schema;
    cairn::sqlite::load(loaded_world, opaque_schema.keep_unknown(), path);
    BOOST_TEST(loaded_world.size() == 2U);

    execute_sql("INSERT INTO relation_Bonded (source, target) VALUES (5, 4)");
    load();
    BOOST_CHECK(loaded_world.size() == 3 && loaded_world.alive(ids[4]));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace links_test
