// The size, layout and reuse of chunks.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;

namespace {

template <std::size_t Size>
struct Bytes {
    std::array<std::uint8_t, Size> bytes{};
};

struct alignas(256) Aligned {
    int value = 0;
};

template <std::size_t RowBytes>
std::size_t get_chunk_bytes(const cairn::WorldOptions& options = {}) {
    cairn::World world{options};
    const auto& archetype = world.archetype_of(world.create(Bytes<RowBytes - sizeof(Entity)>{}));
    BOOST_CHECK(archetype.entities_per_chunk() >= options.min_entities_per_chunk);
    BOOST_CHECK(archetype.entities_per_chunk() * RowBytes <= archetype.chunk_bytes());
    return archetype.chunk_bytes();
}

} // namespace

BOOST_AUTO_TEST_SUITE(chunks)

BOOST_AUTO_TEST_CASE(size_is_the_smallest_multiple_that_fits_the_minimum_rows) {
    BOOST_CHECK(get_chunk_bytes<36>() == 16384);
    BOOST_CHECK(get_chunk_bytes<163>() == 16384);
    BOOST_CHECK(get_chunk_bytes<164>() == 32768);
    BOOST_CHECK(get_chunk_bytes<212>() == 32768);
    BOOST_CHECK(get_chunk_bytes<20488>() == std::size_t{126} * 16384);
    BOOST_CHECK(get_chunk_bytes<212>({.min_entities_per_chunk = 50}) == 16384);
    BOOST_CHECK(get_chunk_bytes<36>({.chunk_bytes = 100, .min_entities_per_chunk = 3}) == 200);
}

BOOST_AUTO_TEST_CASE(options_out_of_range_are_rejected) {
    check_error([] { return cairn::World{{.chunk_bytes = 0}}; }, {"chunk_bytes"});
    check_error([] { return cairn::World{{.min_entities_per_chunk = 0}}; }, {"min_entities"});
    cairn::World world{{.min_entities_per_chunk = 65536}};
    check_error([&] { world.create(Bytes<20000>{}); }, {"1 GiB", "min_entities_per_chunk"});
    BOOST_CHECK(world.size() == 0);
}

BOOST_AUTO_TEST_CASE(get_finds_every_row_of_a_multi_segment_chunk) {
    for (const cairn::WorldOptions options : {cairn::WorldOptions{.chunk_bytes = 101'001},
                                              {.chunk_bytes = 1U << 20U},
                                              {.min_entities_per_chunk = 4097}}) {
        cairn::World world{options};
        world.create_many(70'000, Bytes<1>{}, Bytes<3>{}, Dwarf{});
        std::size_t found_count = 0;
        world.query<Bytes<1>, Bytes<3>>().each([&](Entity entity, Bytes<1>& one, Bytes<3>& three) {
            const bool is_same = &world.get<Bytes<1>>(entity) == &one &&
                                 &world.get<Bytes<3>>(entity) == &three && world.has<Dwarf>(entity);
            found_count += is_same ? 1 : 0;
        });
        BOOST_CHECK(found_count == world.size());
        world.validate();
    }
}

BOOST_AUTO_TEST_CASE(all_but_the_last_are_full_and_columns_are_aligned) {
    cairn::World world;
    const auto entities = world.create_many(1000, Bytes<1>{}, Aligned{5}, Dwarf{});
    const cairn::Archetype& archetype = world.archetype_of(entities[0]);
    std::size_t row = 0;
    for (const cairn::Chunk chunk : archetype.chunks()) {
        const std::span<Aligned> column = chunk.column<Aligned>();
        BOOST_CHECK(reinterpret_cast<std::uintptr_t>(column.data()) % 256 == 0);
        BOOST_CHECK(column.back().value == 5 && chunk.entities().front() == entities[row]);
        row += chunk.size();
        BOOST_CHECK(chunk.size() == archetype.entities_per_chunk() || row == 1000);
    }
    BOOST_CHECK(row == 1000 && archetype.entity(999) == entities[999]);
    BOOST_CHECK((archetype.has<Dwarf, Aligned>() && !archetype.has<Elf>()));
    check_error([&] { return archetype.entity(1000); }, {"row 1000"});
    check_error([&] { return archetype.chunks()[0].column<Health>(); }, {"Health"});
}

BOOST_AUTO_TEST_CASE(tags_and_argument_order_do_not_change_the_layout) {
    cairn::World world;
    const auto& untagged = world.archetype_of(world.create(Position{}, Health{}));
    BOOST_CHECK(&untagged == &world.archetype_of(world.create(Health{}, Position{})));
    const auto& tagged = world.archetype_of(world.create(Health{}, Dwarf{}, Position{}));
    BOOST_CHECK(tagged.entities_per_chunk() == untagged.entities_per_chunk());
    BOOST_CHECK(world.stats().bytes_used == 3 * (8 + sizeof(Position) + sizeof(Health)));
}

BOOST_AUTO_TEST_CASE(the_last_row_replaces_a_removed_row) {
    cairn::World world;
    const auto entities = world.create_many(1000, Position{});
    const cairn::Archetype& archetype = world.archetype_of(entities[0]);
    world.destroy(entities[3]);
    BOOST_CHECK(archetype.entity(3) == entities[999] && world.stats().rows_shifted == 1);

    for (cairn::Archetype& source : world.query<Position>().without<Health>().archetypes()) {
        for (std::size_t row = source.size(); row-- > 0;) {
            world.set(source.entity(row), Health{});
        }
    }
    BOOST_CHECK(world.query<Health>().count() == 999 && world.stats().rows_shifted == 1);
}

BOOST_AUTO_TEST_CASE(reserved_chunks_stay_until_trim) {
    cairn::World world;
    world.reserve<Position, Velocity>(100'000);
    const cairn::WorldStats reserved = world.stats();
    world.create_many(100'000, Velocity{}, Position{});
    BOOST_CHECK(world.stats().bytes_reserved == reserved.bytes_reserved);
    world.clear();
    BOOST_CHECK(world.stats().chunks == reserved.chunks);
    world.trim();
    BOOST_CHECK(world.stats().chunks == 0 && world.stats().bytes_reserved == 0);
    world.create_many(1000, Position{});
    world.validate();
}

BOOST_AUTO_TEST_CASE(emptied_chunks_are_reused) {
    cairn::World world;
    BOOST_CHECK(world.stats().bytes_reserved == 0);
    const Entity entity = world.create();
    [&]<int... Ns>(std::integer_sequence<int, Ns...>) {
        (world.set(entity, Numbered<Ns>{}), ...);
    }(std::make_integer_sequence<int, 10>{});
    BOOST_CHECK(world.stats().chunks == 3 && world.stats().empty_chunks == 2);
    BOOST_CHECK(world.stats().bytes_reserved < 40'000);
}

BOOST_AUTO_TEST_CASE(ten_thousand_archetypes_take_a_small_chunk_each) {
    cairn::World world;
    std::vector<Entity> entities;
    for (unsigned bits = 0; bits < 10'000; ++bits) {
        entities.push_back(world.create());
        [&]<int... Ns>(std::integer_sequence<int, Ns...>) {
            (((bits >> Ns & 1U) != 0 ? world.set(entities.back(), Numbered<Ns>{}) : void()), ...);
        }(std::make_integer_sequence<int, 14>{});
    }
    BOOST_CHECK(world.stats().archetypes == 10'000 && world.stats().chunks <= 10'002);
    BOOST_CHECK(world.stats().bytes_reserved < std::size_t{10'000} * 256);
    BOOST_CHECK((world.query<Numbered<0>, Numbered<1>>().count() == 2500));
    // The remaining entities keep every slab in use.
    for (std::size_t i = 0; i < entities.size(); ++i) {
        if (i % 100 != 1) {
            world.destroy(entities[i]);
        }
    }
    world.trim();
    BOOST_CHECK(world.stats().chunks == 100 && world.stats().bytes_reserved < 2'000'000);
    BOOST_CHECK(world.get<Numbered<13>>(entities[9901]).value == 13);
    world.validate();
}

BOOST_AUTO_TEST_CASE(views_address_row_ranges_within_one_chunk) {
    using cairn::detail::ChunkView;
    cairn::World world{{.chunk_bytes = 256, .min_entities_per_chunk = 2}};
    const auto entities = world.create_many(50, Health{});
    const auto& archetype = *world.query<Health>().get_matches().archetypes.at(0);
    const auto& health = cairn::detail::component_type<Health>;
    std::size_t row = 3;
    cairn::detail::for_each_chunk(archetype, row, [&](const ChunkView& rows) {
        BOOST_CHECK(rows.get_archetype_row() == row && rows.get_entities()[0] == entities[row]);
        BOOST_CHECK(static_cast<void*>(rows.get_values(health)) ==
                    &world.get<Health>(entities[row]));
        row += rows.row_count;
    });
    BOOST_CHECK(row == 50);

    const ChunkView first{archetype, 0};
    const std::size_t capacity = first.get_capacity();
    ChunkView range = first.get_subrange(capacity - 3, 1);
    BOOST_CHECK(!range.try_append(entities[0]) && !range.try_append(first.get_subrange(0, 1)));
    BOOST_CHECK(range.try_append(first.get_subrange(capacity - 2, 1)));
    BOOST_CHECK(range.try_append(entities[capacity - 1]) && range.row_count == 3);
    BOOST_CHECK(!range.try_append(entities[capacity]) && !range.try_append({archetype, 1}));
    BOOST_CHECK(first.find_values(cairn::detail::component_type<Position>) == nullptr);
    BOOST_CHECK(ChunkView{}.find_values(health) == nullptr);
}

BOOST_AUTO_TEST_SUITE_END()
