// The rows that a save writes when rows move, and the values of user-defined columns in them.
#include "support/errors.hpp"

#include <format>
#include <random>
#include <tuple>

#include <cairn/cereal.hpp>
#include <cereal/types/memory.hpp>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

struct ExtendedHealth {
    std::int32_t points = 100;
    std::int32_t armor = 0;
};
struct RenamedClock {
    std::int64_t time = 0;
    std::int32_t note = 9;
};
struct Order {
    int value = 0;
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(value));
    }
};
struct Soldier {
    std::shared_ptr<Order> order;
};

/// The rows that this thread's connections changed, in system tables too.
std::int64_t changed_row_count = 0;

struct IncrementalFixture : DatabaseFixture {
    IncrementalFixture() {
        schema.add<Soldier>("Soldier");
        database.load(world, schema);
    }

    /// Saves, checks the result, and returns the rows that SQLite changed in all tables.
    std::int64_t count_changes() {
        static constexpr auto trace = [](unsigned, void* handle, void*, void*) {
            changed_row_count = sqlite3_total_changes64(static_cast<sqlite3*>(handle));
            return 0;
        };
        const auto on_open = +[](sqlite3* handle, char**, const sqlite3_api_routines*) {
            return sqlite3_trace_v2(handle, SQLITE_TRACE_STMT, trace, handle);
        };
        execute_sql("VACUUM"); // The save then opens a new connection, whose count starts at 0.
        sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
        database.save(world, schema);
        sqlite3_reset_auto_extension();
        const std::int64_t row_count = changed_row_count;
        BOOST_TEST(row_count > 0);
        BOOST_TEST(loads_equal_world());
        return row_count;
    }

    std::vector<cairn::Entity> create_children() {
        const std::vector<cairn::Entity> children = world.create_many(1000, Position{-0.0F});
        for (const cairn::Entity child : children) {
            world.link<cairn::ChildOf>(child, dagna);
        }
        database.save(world, schema);
        return children;
    }

    void add_column(const std::string& table, const std::string& definition) const {
        execute_sql(std::format("ALTER TABLE {} ADD COLUMN {}", table, definition));
    }

    [[nodiscard]] std::string select_note(cairn::Entity entity) const {
        return execute_sql(
            std::format("SELECT note FROM {} WHERE entity = {}",
                        execute_sql(std::format(
                            "SELECT archetype FROM cairn_entities WHERE entity = {}", entity)),
                        entity));
    }

    cairn::sqlite::Database database{path};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(row_changes, IncrementalFixture)

BOOST_AUTO_TEST_CASE(links_and_free_ids_are_written_individually) {
    const std::vector<cairn::Entity> children = create_children();
    world.destroy(children[3]);
    BOOST_TEST(count_changes() < 20);
    world.link<cairn::ChildOf>(children[0], borin);
    BOOST_TEST(count_changes() < 20);
    for (std::size_t index = 100; index < 900; ++index) {
        world.destroy(children[index]);
    }
    database.save(world, schema);
    world.create(Position{});
    world.destroy(children[1]);
    BOOST_TEST(count_changes() < 20);
}

BOOST_AUTO_TEST_CASE(a_restored_link_returns_to_its_gap) {
    const std::vector<cairn::Entity> children = create_children();
    cairn::sqlite::save(world, schema, temp_directory / "before.db");
    world.destroy(children[3]);
    database.save(world, schema);
    cairn::sqlite::load(world, schema, temp_directory / "before.db");
    BOOST_TEST(count_changes() < 20);
}

BOOST_AUTO_TEST_CASE(random_link_changes_are_never_missed) {
    std::mt19937 random{9};
    const std::vector<cairn::Entity> entities = world.create_many(12, Health{});
    for (int round = 0; round < 60; ++round) {
        for (auto changes = random() % 30; changes > 0; --changes) {
            const cairn::Entity source = entities[random() % entities.size()];
            const cairn::Entity target = entities[random() % 4];
            random() % 2 == 0 ? void(world.link<Dwarf>(source, target))
                              : void(world.unlink<Dwarf>(source, target));
        }
        if (round % 10 == 3) {
            cairn::sqlite::save(world, schema, temp_directory / "before.db");
        } else if (round % 10 == 6) {
            cairn::sqlite::load(world, schema, temp_directory / "before.db");
        }
        database.save(world, schema);
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(shared_objects_are_written_individually) {
    std::vector<cairn::Entity> soldiers(500);
    for (cairn::Entity& soldier : soldiers) {
        soldier = world.create(Soldier{std::make_shared<Order>()});
    }
    database.save(world, schema);
    world.get<Soldier>(soldiers[2]).order.reset();
    world.get<Soldier>(soldiers[5]).order = std::make_shared<Order>(Order{1});
    database.save(world, schema);
    world.get<Soldier>(soldiers[7]).order.reset();
    BOOST_TEST(count_changes() < 20);
}

BOOST_AUTO_TEST_CASE(gaps_and_new_rows_in_a_loaded_table_do_not_rewrite_it) {
    create_children();
    execute_sql("DELETE FROM cairn_entities WHERE entity IN (10, 500);"
                "INSERT INTO archetype_Position (row_order, entity) VALUES (-4, -1), (NULL, NULL);"
                "INSERT INTO relation_ChildOf (source, target) VALUES (-1, 1)");
    database.load(world, schema);
    world.create(Position{});
    BOOST_TEST(database.save(world, schema).rows_written == 4U);
    BOOST_TEST(execute_sql("SELECT count(*) FROM Position WHERE entity > 0") == "1005");
    world.destroy(cairn::Entity::from_id(20));
    BOOST_TEST(count_changes() < 20);
    BOOST_TEST(database.save(world, schema).rows_written == 0U);
}

BOOST_AUTO_TEST_CASE(a_user_column_or_unique_index_does_not_rewrite_its_table) {
    const std::vector<cairn::Entity> children = create_children();
    add_column("archetype_Position", "note");
    add_column("relation_ChildOf", "note");
    execute_sql(
        "UPDATE archetype_Position SET note = entity; UPDATE relation_ChildOf SET note = source;"
        "CREATE UNIQUE INDEX my_index ON archetype_Position (note)");
    database.load(world, schema);
    world.destroy(children[3]);
    world.unlink<cairn::ChildOf>(children[4], dagna);
    world.link<cairn::ChildOf>(children[4], dagna);
    BOOST_TEST(count_changes() < 30);
    BOOST_TEST(execute_sql("SELECT count(*) FROM archetype_Position WHERE note = entity") == "999");
    BOOST_TEST(execute_sql("SELECT count(*) FROM relation_ChildOf WHERE note = source") == "1000");
}

BOOST_AUTO_TEST_CASE(a_user_column_survives_an_empty_or_absent_table) {
    for (const std::string& table :
         {elf_table, std::string{"relation_ChildOf"}, std::string{"resource_Clock"}}) {
        add_column(table, "note TEXT DEFAULT 'none'");
    }
    cairn::sqlite::save(cairn::World{}, schema, path);
    world.destroy(elf);
    save();
    world.create(Elf{}, Name{}, Position{}, Health{});
    save();
    BOOST_TEST(execute_sql("SELECT a.note, b.note, c.note FROM " + elf_table +
                           " a, relation_ChildOf b, resource_Clock c") == "none|none|none");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(user_values_follow_their_entity_between_tables) {
    for (const bool is_incremental : {false, true}) {
        BOOST_TEST_INFO_SCOPE(is_incremental);
        IncrementalFixture fixture;
        fixture.add_column(dwarf_table, "note TEXT NOT NULL DEFAULT \"none\" CHECK (note <> '')");
        fixture.add_column(dwarf_table, "limit_points CHECK (limit_points > Health_points)");
        fixture.execute_sql("UPDATE " + dwarf_table +
                            " SET note = Name_text, limit_points = 500 WHERE entity < 3");
        fixture.database.load(fixture.world, fixture.schema);
        const auto save_world = [&] {
            is_incremental ? void(fixture.database.save(fixture.world, fixture.schema))
                           : fixture.save();
        };

        fixture.world.remove<Health>(urist);
        fixture.world.remove<Dwarf, Inventory>(dagna);
        fixture.world.set(dagna, Elf{});
        fixture.world.set(borin, Sword{});
        save_world();
        BOOST_TEST(fixture.select_note(urist) == "Urist");
        BOOST_TEST(fixture.select_note(dagna) == "Dagna");
        BOOST_TEST(fixture.select_note(elf) == "none");
        BOOST_CHECK_THROW(std::ignore = fixture.select_note(borin), std::runtime_error);

        fixture.world.set(urist, Health{});
        save_world();
        BOOST_TEST(fixture.execute_sql("SELECT note, limit_points FROM " + dwarf_table) ==
                   "Urist|500");
        BOOST_TEST(fixture.loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(user_values_and_patches_survive_a_save_that_changes_many_tables) {
    fill_every_archetype(world);
    database.save(world, schema);
    add_column("archetype_Health", "note");
    execute_sql("UPDATE archetype_Health SET note = 'mine'");
    database.load(world, schema);
    const auto entity =
        cairn::Entity::from_id(std::stoull(execute_sql("SELECT entity FROM archetype_Health")));
    world.set(entity, Position{}, Sword{}, Name{}, Clock{});
    world.query<Position>().each([](Position& position) { position = {-0.0F, -0.0F, -0.0F}; });
    database.save(world, schema);
    BOOST_TEST(select_note(entity) == "mine");
    BOOST_TEST(execute_sql("PRAGMA integrity_check") == "ok");

    execute_sql("UPDATE Position SET y = 0");
    world.query<Position>().each([](Position& position) { position.y = 0; });
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_inserted_row_keeps_its_user_values) {
    add_column(elf_table, "note");
    execute_sql("INSERT INTO " + elf_table + " (entity, note) VALUES (NULL, 'first')");
    cairn::sqlite::load(world, schema, path);
    save();
    execute_sql("INSERT INTO " + elf_table + " (entity, note) VALUES (-1, 'second')");
    database.load(world, schema);
    database.save(world, schema);
    BOOST_TEST(execute_sql("SELECT entity, note FROM " + elf_table) == "4|\n6|first\n7|second");
}

BOOST_AUTO_TEST_CASE(user_definitions_survive_a_new_field) {
    world = {};
    world.create(Health{7});
    save();
    for (const char* definition :
         {"hurt AS (Health_points < 60)", "rank INT NOT NULL DEFAULT -1 CHECK (rank IN (-1, 2))",
          "\"a, (b\" TEXT /* ,) */ COLLATE NOCASE DEFAULT \"none\"", "bare DEFAULT word"}) {
        add_column("archetype_Health", definition);
    }
    execute_sql("UPDATE archetype_Health SET rank = 2");
    schema = {};
    schema.add<ExtendedHealth>("Health");
    world = {};
    world.create(ExtendedHealth{7});
    world.create(ExtendedHealth{});
    save();
    BOOST_TEST(execute_sql(R"(SELECT hurt, rank, "a, (b" = 'NONE', bare FROM archetype_Health)") ==
               "1|2|1|word\n0|-1|1|word");
    support::check_error([&] { execute_sql("UPDATE archetype_Health SET rank = 3"); }, {"CHECK"});
    support::check_error([&] { execute_sql("UPDATE archetype_Health SET rank = NULL"); },
                         {"NOT NULL"});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(a_renamed_resource_field_is_dropped_and_a_user_column_is_kept) {
    add_column("resource_Clock", "note");
    execute_sql("UPDATE resource_Clock SET note = 'mine'");
    schema = {};
    schema.add<RenamedClock>("Clock");
    world = {};
    world.set_resource(RenamedClock{5});
    save();
    BOOST_TEST(execute_sql("SELECT group_concat(name) FROM pragma_table_info('resource_Clock')") ==
               "row_order,time,note,note_2");
    BOOST_TEST(execute_sql("SELECT * FROM resource_Clock") == "1|5|9|mine");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_SUITE_END()
