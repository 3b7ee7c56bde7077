// Values that a cell cannot hold exactly: special floats, and the hash states of containers.
#include "support/errors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include <cairn/cereal.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_map.hpp>

#include "database_fixture.hpp"

using namespace sqlite_test;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double quiet_nan = std::numeric_limits<double>::quiet_NaN();
constexpr double max_double = std::numeric_limits<double>::max();

struct Reals {
    float narrow = 0;
    double wide = 0;
    std::optional<double> maybe = {};
};

struct SpecialDefaults {
    double negative_zero = -0.0;
    double high = infinity;
    float low = -std::numeric_limits<float>::infinity();
    double largest = max_double;
    double unset = quiet_nan;
    std::optional<double> maybe = quiet_nan;
    std::vector<double> list = {1, quiet_nan, -0.0};
};

struct Series {
    std::vector<Reals> samples = {};
};

struct Lookup {
    std::unordered_map<std::string, int> counts = {};
    std::vector<std::unordered_set<int>> groups = {};
};

struct Sensor {
    double reading = 0;
    std::unordered_map<int, int> history = {};
    template <class Archive>
    void serialize(Archive& archive) {
        archive(CEREAL_NVP(reading), CEREAL_NVP(history));
    }
};

struct SensorOwner {
    std::shared_ptr<Sensor> sensor = {};
};

Reals make_reals(double value) {
    return {static_cast<float>(value), value, value};
}

struct PatchFixture : EmptyDatabaseFixture {
    PatchFixture() {
        schema.add<Reals>("Reals");
        schema.add<SpecialDefaults>("SpecialDefaults");
        schema.add<Series>("Series");
        schema.add<Lookup>("Lookup");
        schema.add<Sensor>("Sensor");
        schema.add<SensorOwner>("SensorOwner");
    }

    /// Entities 1 to 6, and a series of the same values.
    void create_special_values() {
        Series series;
        for (const double value : {-0.0, infinity, -infinity, quiet_nan, -quiet_nan, 5.0}) {
            world.create(series.samples.emplace_back(make_reals(value)));
        }
        world.create(series);
        save();
    }

    [[nodiscard]] std::string select_entities(const std::string& condition) const {
        return execute_sql("SELECT group_concat(entity) FROM Reals WHERE " + condition);
    }

    /// Shared objects are only counted, since their keys depend on earlier saves.
    static std::string dump_patches(const std::filesystem::path& file) {
        return SqlClient{file}("SELECT * FROM cairn_patches WHERE table_name <> 'cairn_shared';"
                               "SELECT sum(length(data)) FROM cairn_patches");
    }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(patches, PatchFixture)

BOOST_AUTO_TEST_CASE(special_floats_compare_as_numbers_in_columns) {
    create_special_values();
    for (const std::string column : {"narrow", "wide", "maybe"}) {
        BOOST_TEST_INFO_SCOPE(column);
        BOOST_TEST(select_entities(column + " > 1000") == "2");
        BOOST_TEST(select_entities(column + " < -1e308") == "3");
        BOOST_TEST(select_entities(column + " = 0") == "1");
        BOOST_TEST(select_entities(column + " + 1 = 1") == "1");
        BOOST_TEST(select_entities(column + " <> 5") == "1,2,3");
        BOOST_TEST(execute_sql(std::format("SELECT min({0}) < -1e308, max({0}) > 1e308 FROM Reals",
                                           column)) == "1|1");
    }
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(special_floats_compare_as_numbers_in_json) {
    create_special_values();
    const auto select_indexes = [&](const std::string& condition) {
        return execute_sql(
            "SELECT group_concat(key) FROM Series, json_each(samples) AS sample WHERE "
            "json_extract(sample.value, '$.narrow') " +
            condition);
    };
    BOOST_TEST(select_indexes("> 1000") == "1");
    BOOST_TEST(select_indexes("= -9e999") == "2");
    BOOST_TEST(select_indexes("= 0") == "0");
    BOOST_TEST(select_indexes("<> 5") == "0,1,2");
}

BOOST_AUTO_TEST_CASE(every_location_loads_bit_for_bit) {
    const auto signaling_nan = std::bit_cast<double>(0x7FF0'0000'0000'0002ULL);
    for (const double value :
         {-0.0, 0.0, infinity, -infinity, quiet_nan, signaling_nan, max_double}) {
        const Reals reals{std::bit_cast<float>(0xFF80'0001U), value, value};
        world.create(reals, Series{{reals, {}, reals}}, Sensor{value},
                     SensorOwner{std::make_shared<Sensor>(Sensor{value})},
                     SpecialDefaults{value, value, 0, value, value, std::nullopt, {value}});
        world.set_resource(reals);
        save();
        BOOST_TEST(loads_equal_world(), value);
    }
}

BOOST_AUTO_TEST_CASE(an_inserted_row_takes_special_defaults) {
    world.create(SpecialDefaults{});
    save();
    execute_sql("INSERT INTO archetype_SpecialDefaults DEFAULT VALUES");
    BOOST_TEST(
        execute_sql("SELECT count(*) FROM SpecialDefaults WHERE negative_zero = 0 AND high > 1e308 "
                    "AND low < -1e308 AND unset IS NULL") == "2");
    world.create(SpecialDefaults{});
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(an_assignment_replaces_the_value_even_if_the_cell_is_equal) {
    for (const char* update :
         {"UPDATE Reals SET wide = 0, maybe = NULL",
          "UPDATE archetype_Reals SET Reals_wide = 0, Reals_maybe = NULL",
          "UPDATE Reals SET wide = 1, maybe = 1; UPDATE Reals SET wide = 0, maybe = NULL"}) {
        BOOST_TEST_INFO_SCOPE(update);
        world = {};
        const cairn::Entity entity = world.create(Reals{-0.0F, -0.0, quiet_nan});
        world.set_resource(Reals{-0.0F, -0.0, quiet_nan});
        save();
        execute_sql(update);
        execute_sql("UPDATE resource_Reals SET narrow = 0");
        world.set(entity, Reals{-0.0F, 0, std::nullopt});
        world.resource<Reals>().narrow = 0;
        BOOST_TEST(loads_equal_world());
    }
}

BOOST_AUTO_TEST_CASE(arithmetic_preserves_nan_and_infinity) {
    create_special_values();
    execute_sql(
        "UPDATE Reals SET narrow = narrow / -2, wide = -(wide + 1) WHERE entity BETWEEN 2 AND 4");
    load();
    const Reals& negated = loaded_world.get<Reals>(cairn::Entity::from_id(2));
    BOOST_TEST((negated.narrow == -infinity && negated.wide == -infinity));
    BOOST_TEST(std::isnan(loaded_world.get<Reals>(cairn::Entity::from_id(4)).wide));
}

BOOST_AUTO_TEST_CASE(patches_follow_a_row_to_another_table) {
    const cairn::Entity entity = world.create(Reals{-0.0F, infinity, quiet_nan}, Elf{});
    world.create(Reals{}, Dwarf{});
    save();
    execute_sql("INSERT INTO archetype_Dwarf_Reals SELECT NULL, entity, Reals_narrow, Reals_wide, "
                "Reals_maybe FROM archetype_Elf_Reals; DELETE FROM archetype_Elf_Reals");
    load();
    const Reals& moved = loaded_world.get<Reals>(entity);
    BOOST_TEST(loaded_world.has<Dwarf>(entity));
    BOOST_TEST(std::signbit(moved.narrow));
    BOOST_TEST(moved.wide == infinity);
    BOOST_TEST(std::isnan(moved.maybe.value_or(0)));
}

BOOST_AUTO_TEST_CASE(an_edit_of_json_preserves_the_special_floats_that_it_does_not_replace) {
    const cairn::Entity entity =
        world.create(Series{{make_reals(-quiet_nan), make_reals(-0.0), {}}}, Sensor{quiet_nan});
    save();
    execute_sql("UPDATE Series SET samples = json_set(samples, '$[0].narrow', 2, '$[2].maybe', 3);"
                "UPDATE Sensor SET value = ' ' || value");
    std::vector<Reals>& samples = world.get<Series>(entity).samples;
    samples[0].narrow = 2;
    samples[2].maybe = 3;
    load();
    BOOST_TEST(std::isnan(loaded_world.get<Sensor>(entity).reading));
    BOOST_TEST(std::bit_cast<std::uint64_t>(loaded_world.get<Series>(entity).samples[0].wide) ==
               std::bit_cast<std::uint64_t>(-quiet_nan));
    BOOST_TEST(std::signbit(loaded_world.get<Series>(entity).samples[1].wide));

    execute_sql(
        "UPDATE Series SET samples = json_array(json('{}'), json_extract(samples, '$[0]'))");
    load();
    BOOST_TEST(loaded_world.get<Series>(entity).samples[0].wide == 0);
    BOOST_TEST(!loaded_world.get<Series>(entity).samples[0].maybe);
    BOOST_TEST(std::isnan(loaded_world.get<Series>(entity).samples[1].wide));
}

BOOST_AUTO_TEST_CASE(null_is_an_error_for_a_float_that_was_not_nan) {
    world.create(Series{{Reals{}}});
    save();
    execute_sql("UPDATE Series SET samples = json_set(samples, '$[0].wide', NULL)");
    support::check_error([&] { load(); }, {"$[0].wide", "NULL is not a number"});
}

BOOST_AUTO_TEST_CASE(the_text_floats_of_format_1_load_and_become_numbers) {
    const cairn::Entity entity = world.create(Reals{}, Series{}, Sensor{});
    save();
    execute_sql(R"(UPDATE Reals SET narrow = '-Zero', wide = '-Inf', maybe = 'NaN';
           UPDATE Series SET samples = '[{"narrow": "-Zero", "wide": "-Inf", "maybe": "NaN"}]';
           UPDATE Sensor SET value = json_set(value, '$.reading', json('{"@real": "Inf"}')))");
    cairn::sqlite::Database database{path};
    database.load(world, schema);
    BOOST_TEST(std::signbit(world.get<Reals>(entity).narrow));
    BOOST_TEST(world.get<Sensor>(entity).reading == infinity);
    BOOST_TEST(database.save(world, schema).rows_written == 1U);
    BOOST_TEST(
        execute_sql("SELECT narrow = 0, wide < 0, maybe IS NULL, samples FROM Reals, Series") ==
        R"(1|1|1|[{"narrow":-0.0,"wide":-9e999,"maybe":null}])");
    BOOST_TEST(loads_equal_world());
}

BOOST_AUTO_TEST_CASE(patches_need_no_table_when_unused_and_one_bit_for_a_negative_zero) {
    const std::string query = "SELECT count(*) FROM sqlite_schema WHERE sql LIKE '%cairn_patches%'";
    world.create(Reals{});
    save();
    BOOST_TEST(execute_sql(query) == "0");
    world.create_many(639, Reals{-0.0F});
    save();
    BOOST_TEST(execute_sql("SELECT count(*), max(length(data)) FROM cairn_patches") == "11|0");
    world = {};
    save();
    BOOST_TEST(execute_sql(query) == "0");
}

BOOST_AUTO_TEST_CASE(incremental_saves_write_the_same_patches_as_a_full_save) {
    std::mt19937 random{3};
    const auto make_value = [&] {
        return std::array{-0.0, 0.0, 1.0, infinity, quiet_nan}[random() % 5];
    };
    std::vector<cairn::Entity> entities = world.create_many(200, make_reals(-0.0));
    cairn::sqlite::Database database{path};
    for (int round = 0; round < 25; ++round) {
        for (int change = 0; change < 8; ++change) {
            cairn::Entity& entity = entities[random() % entities.size()];
            switch (random() % 5) {
            case 0:
                world.destroy(entity);
                entity = world.create(Elf{});
                break;
            case 1:
                world.remove<Reals>(entity);
                break;
            case 2:
                world.set(entity, SensorOwner{std::make_shared<Sensor>(Sensor{make_value()})});
                break;
            default:
                world.set(entity, make_reals(make_value()));
            }
        }
        world.set_resource(make_reals(make_value()));
        database.save(world, schema);
        BOOST_TEST(loads_equal_world());
        cairn::sqlite::save(world, schema, temp_directory / "full.db");
        BOOST_TEST(dump_patches(path) == dump_patches(temp_directory / "full.db"));
        if (round % 5 == 4) {
            execute_sql("UPDATE Reals SET wide = 2 WHERE entity % 7 = 0");
            database.load(world, schema);
        }
    }
}

BOOST_AUTO_TEST_CASE(hashed_containers_preserve_their_order_and_are_plain_json) {
    Lookup lookup{.groups = {{}, {3, 1, 2}}};
    Sensor sensor;
    lookup.counts.rehash(500);
    sensor.history.rehash(300);
    for (int index = 0; index < 40; ++index) {
        lookup.counts[std::format("secret{}", index)] = index;
        sensor.history[index * 977] = index;
    }
    const cairn::Entity entity = world.create(lookup, sensor);
    world.set_resource(lookup);
    save();
    BOOST_TEST(
        execute_sql("SELECT json_extract(counts, '$.secret7'), json_array_length(groups, '$[1]') "
                    "FROM Lookup") == "7|3");
    BOOST_TEST(execute_sql("SELECT max(length(data)) < 64 FROM cairn_patches") == "1");
    BOOST_TEST(loads_equal_world());
    BOOST_TEST(loaded_world.get<Lookup>(entity).counts.bucket_count() ==
               world.get<Lookup>(entity).counts.bucket_count());
    BOOST_CHECK(std::ranges::equal(loaded_world.get<Sensor>(entity).history,
                                   world.get<Sensor>(entity).history));

    execute_sql("UPDATE Lookup SET counts = json_object('a', 1)");
    load();
    BOOST_TEST(loaded_world.get<Lookup>(entity).counts.at("a") == 1);
    BOOST_TEST(loaded_world.get<Lookup>(entity).counts.bucket_count() < 500U);
}

BOOST_AUTO_TEST_SUITE_END()
