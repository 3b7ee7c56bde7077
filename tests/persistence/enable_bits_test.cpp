// Enable bits in every kind of save, and as a column in SQL.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "persistence/saved_state_fixture.hpp"

import snapshot_builder;

using cairn::Entity;
using cairn::World;
using support::check_error;
using namespace sqlite_test;
namespace snapshot = cairn::snapshot;

namespace {

struct Light {
    bool enabled = true;
};
struct Texture {
    int handle = 0;
};
struct WideHealth {
    std::int64_t points = 0;
};

struct EnableBitsFixture : SavedStateFixture {
    /// Returns the bits of `Health` and `Dwarf` on `ids`, as one digit for each.
    static std::string format_bits(const World& source, const std::vector<Entity>& ids) {
        std::string text;
        for (const Entity entity : ids) {
            text += static_cast<char>('0' + (source.is_enabled<Health>(entity) ? 1 : 0) +
                                      (source.is_enabled<Dwarf>(entity) ? 2 : 0));
        }
        return text;
    }

    /// Creates rows with consecutive ids, and rows of two more archetypes with scattered ids.
    void populate_world() {
        std::mt19937 random{7};
        for (int index = 0; index < 2000; ++index) {
            entities.push_back(world.create(Health{index}, Dwarf{}));
        }
        for (std::size_t index = 0; index < entities.size(); ++index) {
            if (index > 1000 && random() % 2 == 0) {
                world.destroy(entities[index]);
                entities[index] = random() % 2 == 0 ? world.create(Health{}, Dwarf{}, Name{"a"})
                                                    : world.create(Health{}, Dwarf{}, Position{});
            }
            world.set_enabled<Health>(entities[index], random() % 2 == 0);
            world.set_enabled<Dwarf>(entities[index], random() % 100 != 0);
        }
    }

    void create_dwarves(std::size_t count) {
        while (entities.size() < count) {
            entities.push_back(world.create(Health{}, Dwarf{}));
        }
    }

    std::vector<Entity> entities;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(enable_bits, EnableBitsFixture)

BOOST_AUTO_TEST_CASE(every_kind_of_save_has_the_bits) {
    populate_world();
    schema.transient<Texture>("Texture");
    const Entity textured = world.create(Texture{1});
    world.set_enabled<Texture>(textured, false);
    check_every_save([&](World& copy) {
        BOOST_TEST(format_bits(copy, entities) == format_bits(world, entities));
        BOOST_TEST(copy.query<Health>().count() == world.query<Health>().count());
        BOOST_TEST((copy.has<Texture>(textured) && !copy.is_enabled<Texture>(textured)));
    });
    BOOST_CHECK(snapshot::encode(world, schema) ==
                snapshot_builder::build_file(cairn::stored::capture_world(world, schema)));
}

BOOST_AUTO_TEST_CASE(a_save_depends_on_the_bits_and_not_on_their_history) {
    create_dwarves(3);
    const std::string initial_bytes = encode_snapshot(world, schema);
    const std::uint64_t initial_hash = snapshot::hash(world, schema);
    world.set_enabled<Dwarf>(entities[1], false);
    BOOST_TEST(snapshot::hash(world, schema) != initial_hash);
    world.set_enabled<Dwarf>(entities[1], true);
    BOOST_TEST(encode_snapshot(world, schema) == initial_bytes);
}

BOOST_AUTO_TEST_CASE(a_merged_part_has_the_bits_of_its_own_entities) {
    populate_world();
    const std::vector<Entity> part{entities.begin() + 700, entities.begin() + 1500};
    const std::vector<std::byte> bytes = snapshot::encode(world, part, schema);
    snapshot::decode(loaded_world, schema, bytes);
    BOOST_TEST(format_bits(loaded_world, part) == format_bits(world, part));
    const std::string expected =
        format_bits(loaded_world, loaded_world.query<>().include_disabled().select());
    const std::string existing_bits = format_bits(world, entities);
    BOOST_TEST(format_bits(world, snapshot::merge(world, schema, bytes)) == expected);
    BOOST_TEST(format_bits(world, entities) == existing_bits);
    world.validate();
}

BOOST_AUTO_TEST_CASE(a_part_may_have_indexes_far_above_its_row_count) {
    create_dwarves(1000);
    world.set_enabled<Health>(entities[998], false);
    const std::vector<Entity> part{entities[0], entities[998], entities[999]};
    BOOST_TEST(format_bits(loaded_world, snapshot::merge(loaded_world, schema,
                                                         snapshot::encode(world, part, schema))) ==
               "323");
}

BOOST_AUTO_TEST_CASE(undo_and_transactions_rewind_the_bits_in_small_steps) {
    create_dwarves(50'000);
    cairn::History history{world, schema};
    const std::size_t initial_size = history.bytes();
    world.set_enabled<Health>(entities[5], false);
    world.set_enabled<Dwarf>(entities[40'000], false);
    history.commit("disable");
    BOOST_TEST(history.bytes() - initial_size < 2000U);

    const std::vector<Entity> changed{entities[5], entities[6], entities[40'000]};
    check_error(
        [&] {
            cairn::transaction(world, schema, [&] {
                world.set_enabled<Health>(entities[5], true);
                world.set_enabled<Health>(entities[6], false);
                throw std::runtime_error{"rolled back"};
            });
        },
        {"rolled back"});
    BOOST_TEST(format_bits(world, changed) == "231");
    history.undo();
    BOOST_TEST(format_bits(world, changed) == "333");
    history.redo();
    BOOST_TEST(format_bits(world, changed) == "231");
}

BOOST_AUTO_TEST_CASE(the_bits_follow_a_type_through_a_migration) {
    create_dwarves(3);
    const Entity elf = world.create(Elf{}, Health{});
    const Entity named = world.create(Elf{}, Health{}, Name{});
    world.set_enabled<Health>(entities[0], false);
    world.set_enabled<Dwarf>(entities[1], false);
    world.set_enabled<Elf>(named, false);
    world.set_enabled<Name>(named, false);
    cairn::Schema new_schema;
    new_schema.add<WideHealth>("Vitality").formerly("Health");
    new_schema.add<Dwarf>("Citizen").formerly("Dwarf").formerly("Elf");
    new_schema.dropped("Name").game_version(2).migrate(
        1, [](World& staged) { BOOST_TEST(staged.query<WideHealth>().count() == 4U); });
    check_migration(new_schema, [&] {
        BOOST_TEST(!loaded_world.is_enabled<WideHealth>(entities[0]));
        BOOST_CHECK(
            (loaded_world.query<Dwarf>().select() == std::vector{entities[0], entities[2], elf}));
    });
    World merged;
    snapshot::merge(merged, new_schema, snapshot::encode(world, schema));
    BOOST_TEST(merged.query<Dwarf>().count() == 3U);
}

BOOST_AUTO_TEST_CASE(a_merge_with_a_migration_includes_disabled_entities) {
    schema.add<cairn::Disabled>("cairn.Disabled");
    world.create(Health{}, cairn::Disabled{});
    const std::vector<std::byte> bytes = snapshot::encode(world, schema);
    schema.game_version(2).migrate(1, [](World&) {});
    BOOST_TEST(snapshot::merge(loaded_world, schema, bytes).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_snapshot_with_invalid_bits_is_rejected) {
    create_dwarves(3);
    world.create(Elf{});
    world.set_enabled<Health>(entities[0], false);
    const auto check_blocks = [&](const std::vector<cairn::stored::BitBlock>& blocks,
                                  const char* expected) {
        cairn::stored::SerializedWorld serialized = cairn::stored::capture_world(world, schema);
        serialized.globals.disabled_sets.at(0).blocks = blocks;
        const std::vector<std::byte> bytes = snapshot_builder::build_file(serialized);
        check_error([&] { snapshot::decode(loaded_world, schema, bytes); }, {expected});
        check_error([&] { snapshot::merge(loaded_world, schema, bytes); }, {expected});
        BOOST_TEST(loaded_world.size() == 0U);
        loaded_world.validate();
    };
    check_blocks({{0, 0b10010}}, "\"Health\" on an entity that lacks");
    check_blocks({{0, 2}, {~std::uint64_t{0}, 1}}, "\"Health\" on an entity that lacks");
    check_blocks({{0, 2}, {0, 4}}, "enable bits");
    check_blocks({{0, 0}}, "enable bits");
    check_blocks({}, "enable bits");
}

BOOST_AUTO_TEST_CASE(an_update_disables_a_component_or_a_tag) {
    create_dwarves(130);
    save();
    execute_sql("UPDATE Dwarf SET enabled = 0 WHERE entity IN (2, 63, 64);"
                "UPDATE Health SET enabled = FALSE, points = 5 WHERE entity > 128;"
                "UPDATE Dwarf SET enabled = '1' WHERE entity = 2;"
                "UPDATE Health SET points = points + 1 WHERE NOT enabled");
    BOOST_TEST(execute_sql("SELECT entity FROM Dwarf WHERE NOT enabled") == "63\n64");
    BOOST_TEST(execute_sql("SELECT * FROM Health WHERE entity = 130") ==
               "130|6|archetype_Dwarf_Health|130|0");
    world.set_enabled<Dwarf>(entities[62], false);
    world.set_enabled<Dwarf>(entities[63], false);
    for (const Entity entity : {entities[128], entities[129]}) {
        world.get<Health>(entity).points = 6;
        world.set_enabled<Health>(entity, false);
    }
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_field_named_enabled_keeps_its_column) {
    schema.add<Light>("Light");
    world.destroy(world.create());
    const Entity lamp = world.create(Light{});
    save();
    execute_sql("UPDATE Light SET cairn_enabled = 0");
    BOOST_TEST(execute_sql("SELECT enabled, cairn_enabled FROM Light") == "1|0");
    world.set_enabled<Light>(lamp, false);
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_bit_follows_a_moved_row_and_ends_with_a_deleted_one) {
    create_dwarves(2);
    world.create(Health{});
    world.query<Health>().set_enabled<Health>(false);
    world.set_enabled<Dwarf>(entities[0], false);
    save();
    execute_sql("INSERT INTO archetype_Health VALUES (NULL, 1, 7), (NULL, NULL, 8);"
                "DELETE FROM archetype_Dwarf_Health");
    load();
    loaded_world.validate();
    BOOST_TEST(!loaded_world.is_enabled<Health>(entities[0]));
    BOOST_TEST(loaded_world.get<Health>(loaded_world.query<Health>().select().at(0)).points == 8);
}

BOOST_AUTO_TEST_CASE(a_new_row_is_disabled_through_its_placeholder) {
    create_dwarves(1);
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    execute_sql("INSERT INTO archetype_Dwarf_Health (entity, Health_points) VALUES (NULL, 1), "
                "(-1, 2), (-65, 3), (-2, 4); UPDATE Health SET enabled = 1");
    check_error([&] { execute_sql("UPDATE Health SET enabled = 0"); }, {"negative entity"});
    execute_sql("UPDATE Health SET enabled = 0 WHERE points IN (2, 3, 4);"
                "DELETE FROM cairn_entities WHERE entity = -2");
    database.load(world, schema);
    BOOST_TEST(world.size() == 4U);
    database.save(world, schema);
    BOOST_TEST(execute_sql("SELECT points FROM Health WHERE NOT enabled") == "2\n3");
    BOOST_TEST(execute_sql("SELECT block FROM cairn_disabled") == "0");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_invalid_bit_is_an_error) {
    create_dwarves(2);
    world.set_enabled<Health>(entities[0], false);
    save();
    for (const std::string value : {"2", "NULL", "'no'", "0.5"}) {
        check_error([&] { execute_sql("UPDATE Dwarf SET enabled = " + value); },
                    {"Dwarf.enabled must be 0 or 1"});
    }
    BOOST_TEST(loads_equal_world());
    check_edit_fails("UPDATE cairn_disabled SET mask = 'x'",
                     {"table \"cairn_disabled\", row 1, column \"mask\""});
    check_edit_fails("UPDATE cairn_disabled SET component = 'Mana'", {"cairn_disabled", "Mana"});
    check_edit_fails("UPDATE cairn_disabled SET block = 1 << 26", {"cairn_disabled", "67108864"});
    check_edit_fails("DROP TABLE cairn_disabled", {"cairn_disabled", "missing"});
}

BOOST_AUTO_TEST_CASE(an_incremental_save_writes_only_the_changed_blocks) {
    create_dwarves(1000);
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    const std::string schema_version = execute_sql("PRAGMA schema_version");
    for (const bool is_enabled : {false, true}) {
        world.set_enabled<Health>(entities[3], is_enabled);
        world.set_enabled<Dwarf>(entities[900], is_enabled);
        BOOST_TEST(database.save(world, schema).rows_written == 2U);
        BOOST_TEST(database.save(world, schema).rows_written == 0U);
        BOOST_TEST(loads_equal_world());
    }
    BOOST_TEST(execute_sql("PRAGMA schema_version") == schema_version);
}

BOOST_AUTO_TEST_CASE(a_changed_bit_counts_as_an_edit) {
    create_dwarves(2);
    cairn::sqlite::Database database{path};
    database.save(world, schema);
    execute_sql("UPDATE Dwarf SET enabled = 0");
    check_error([&] { database.save(world, schema); }, {"edited"});
    check_error([&] { cairn::sqlite::Database{path}.save(world, schema); }, {"edited"});
    execute_sql("UPDATE Dwarf SET enabled = 1");
    BOOST_TEST(database.save(world, schema).rows_written == 0U);
}

BOOST_AUTO_TEST_CASE(an_older_database_gains_the_column_with_its_next_save) {
    for (const char* name : {"gcc.db", "format2_gcc.db"}) {
        path = temp_directory / name;
        std::filesystem::copy_file(std::filesystem::path{REFERENCE_SAVES_DIRECTORY} / name, path);
        schema = cairn::stored::make_opaque_schema(cairn::sqlite::outline(path).catalog);
        cairn::sqlite::Database database{path};
        database.load(world, schema);
        database.save(world, schema);
        const std::string view = execute_sql(
            "SELECT name FROM cairn_objects WHERE role = 'view' AND EXISTS (SELECT 1 FROM "
            "cairn_objects AS t WHERE t.role = 'archetype' AND instr(t.subject, "
            "json_quote(cairn_objects.subject))) LIMIT 1");
        execute_sql("UPDATE \"" + view + "\" SET enabled = 0");
        database.load(world, schema);
        BOOST_TEST(cairn::stored::capture_world(world, schema).globals.disabled_sets.size() == 1U);
    }
}

BOOST_AUTO_TEST_SUITE_END()
