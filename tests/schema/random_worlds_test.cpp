// Round trips of random worlds with every field type, and the reference saves in saves/.
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "schema/round_trip_fixture.hpp"

#include "schema/sample_world.hpp"

ROUND_TRIP_TEST_CASE(random_worlds_of_every_field_type_round_trip_exactly) {
    old_schema = schema = sample_world::make_schema();
    for (std::uint64_t seed = 1; seed <= 25; ++seed) {
        BOOST_TEST_CONTEXT("seed " << seed) {
            before = cairn::World{{.chunk_bytes = 512, .min_entities_per_chunk = 1 + seed % 3}};
            sample_world::populate(before, seed, 4 * seed);
            BOOST_CHECK(run_round_trip() == cairn::LoadReport{});
            BOOST_CHECK(sample_world::are_equal(before, after));
            BOOST_CHECK(cairn::snapshot::encode(before, schema) ==
                        cairn::snapshot::encode(after, schema));
            BOOST_CHECK(before.create() == after.create());
        }
    }
}

BOOST_AUTO_TEST_CASE(the_comparison_distinguishes_random_worlds) {
    cairn::World first;
    cairn::World second;
    sample_world::populate(first, 1, 0);
    sample_world::populate(second, 2, 0);
    BOOST_CHECK(!sample_world::are_equal(first, second));
}

ROUND_TRIP_TEST_CASE(an_opaque_schema_saves_a_loaded_world_unchanged) {
    old_schema = sample_world::make_schema();
    sample_world::populate(before, 7, 200);
    schema =
        cairn::stored::make_opaque_schema(cairn::stored::capture_world(before, old_schema).catalog);
    run_round_trip();
    BOOST_CHECK(cairn::snapshot::encode(after, schema) ==
                cairn::snapshot::encode(before, old_schema));
}

ROUND_TRIP_TEST_CASE(saves_written_by_each_compiler_still_load) {
    sample_world::populate(before, sample_world::reference_seed,
                           sample_world::reference_step_count);
    for (const std::string compiler : {"gcc", "clang", "format2_gcc", "format2_clang"}) {
        const std::string name = compiler + (back_end.name == "sqlite" ? ".db" : ".cairn");
        std::filesystem::copy_file(std::filesystem::path{REFERENCE_SAVES_DIRECTORY} / name, file,
                                   std::filesystem::copy_options::overwrite_existing);
        BOOST_CHECK(load(sample_world::make_schema()) == cairn::LoadReport{});
        BOOST_CHECK(sample_world::are_equal(before, after));
    }
}
