// The peak memory use of a save and of a load.
#include "support/memory.hpp"

#include "snapshot/fixture.hpp"

namespace {
#ifdef NDEBUG
constexpr std::size_t entity_count = 10'000'000;
#else
constexpr std::size_t entity_count = 1'000'000;
#endif
} // namespace

BOOST_AUTO_TEST_CASE(save_and_load_need_little_memory_beyond_the_world) {
    const support::TemporaryDirectory directory;
    const cairn::Schema schema = game::make_schema();
    cairn::World world;
    const cairn::Entity last =
        world.create_many(entity_count, game::Position{}, game::Health{}).back();
    world.get<game::Health>(last).points = 7;
    const std::size_t world_size =
        world.stats().bytes_reserved + entity_count * 8; // Chunks and index.

    for (const bool compress : {false, true}) {
        cairn::World loaded;
        const auto save_growth = support::measure_peak_memory_growth(
            [&] { snapshot::save(world, schema, directory / "slot", {.compress = compress}); });
        const auto load_growth = support::measure_peak_memory_growth(
            [&] { snapshot::load(loaded, schema, directory / "slot"); });
        BOOST_TEST(loaded.size() == entity_count);
        BOOST_TEST(loaded.get<game::Health>(last).points == 7);
        if (save_growth && load_growth) {
            constexpr std::size_t max_overhead = 12U << 20U;
            BOOST_TEST(*save_growth < max_overhead);
            BOOST_TEST(*load_growth < world_size + max_overhead);
            BOOST_TEST_MESSAGE("a world of " << world_size << " bytes took " << *save_growth
                                             << " to save and " << *load_growth << " to load");
        }
    }
}
