// The byte format of a snapshot, its hash and its header.
#include <algorithm>
#include <cstdint>

#include "snapshot/fixture.hpp"

import snapshot_builder;

using cairn::World;
using support::check_error;

BOOST_FIXTURE_TEST_SUITE(format, GameFixture)

BOOST_AUTO_TEST_CASE(a_writer_that_follows_the_manual_produces_the_same_bytes) {
    cairn::stored::SerializedWorld serialized = cairn::stored::capture_world(world, schema);
    serialized.metadata = {{"level", "mines"}, {"", std::string(200, '\0')}};
    BOOST_CHECK(snapshot::encode(world, schema, {.metadata = serialized.metadata}) ==
                snapshot_builder::build_file(serialized));
}

BOOST_AUTO_TEST_CASE(the_layout_of_globals_matches_the_manual) {
    const auto id = cairn::Entity::from_id;
    const Bytes encoded =
        cairn::stored::encode_globals({.free_ids = {id(7)},
                                       .resources = {{4, Bytes(3, std::byte{1})}},
                                       .relations = {{2, {{id(5), id(6)}}}},
                                       .shared_objects = {{9, Bytes(1, std::byte{2})}}});
    const std::vector<std::uint64_t> words{1, 7, 1, 2, 1, 5, 6, 1, 4, 3, 0x010101, 1, 9, 1, 2};
    BOOST_CHECK(std::ranges::equal(encoded, std::as_bytes(std::span{words})));
}

BOOST_AUTO_TEST_CASE(the_sections_of_globals_match_the_manual) {
    const auto id = cairn::Entity::from_id;
    const cairn::stored::WorldGlobals globals{
        .relations = {{2, {{id(5), id(6)}}, Bytes(2, std::byte{3})}},
        .disabled_sets = {{4, {{0, 0b110}, {7, 1}}}}};
    const Bytes encoded = cairn::stored::encode_globals(globals);
    const std::vector<std::uint64_t> words{0, 1, 2, 1, 5, 6, 0, 0, 1, 1,     4,
                                           2, 0, 6, 7, 1, 2, 1, 2, 2, 0x0303};
    BOOST_CHECK(std::ranges::equal(encoded, std::as_bytes(std::span{words})));
    const cairn::stored::WorldGlobals decoded = cairn::stored::decode_globals(encoded);
    BOOST_CHECK(decoded.relations == globals.relations);
    BOOST_CHECK(decoded.disabled_sets == globals.disabled_sets);
}

BOOST_AUTO_TEST_CASE(equal_worlds_encode_equally_for_any_chunk_size) {
    const auto encode_world = [](std::size_t chunk_bytes, bool is_reversed, bool compress) {
        World large{{.chunk_bytes = chunk_bytes, .min_entities_per_chunk = 3}};
        game::populate_world(large, 6000);
        game::simulate_ticks(large, 1);
        return snapshot::encode(large, game::make_schema(is_reversed), {.compress = compress});
    };
    for (const bool compress : {false, true}) {
        const Bytes expected = encode_world(16384, false, compress);
        BOOST_CHECK(encode_world(1024, true, compress) == expected);
        BOOST_CHECK(encode_world(1U << 20U, false, compress) == expected);
        snapshot::decode(world, schema, expected);
        BOOST_CHECK(snapshot::encode(world, schema, {.compress = compress}) == expected);
    }
}

BOOST_AUTO_TEST_CASE(save_and_encode_produce_the_same_bytes) {
    game::populate_world(world, 5000);
    snapshot::save(world, schema, save_path);
    BOOST_CHECK(support::read_file(save_path) == snapshot::encode(world, schema));
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
}

BOOST_AUTO_TEST_CASE(bytes_decode_from_any_address) {
    Bytes shifted = snapshot::encode(world, schema);
    shifted.insert(shifted.begin(), std::byte{});
    World loaded;
    snapshot::decode(loaded, schema, std::span{shifted}.subspan(1));
    CHECK_WORLD(loaded, game::format_world(world));
}

BOOST_AUTO_TEST_CASE(the_hash_depends_only_on_the_saved_state) {
    const std::uint64_t initial_hash = snapshot::hash(world, schema);
    const cairn::Entity elf = world.query<game::Elf>().select().at(0);
    world.get<game::Sprite>(elf).handle = 99;
    BOOST_TEST(snapshot::hash(world, game::make_schema(true)) == initial_hash);

    world.get<game::Health>(elf).armor ^= 1;
    BOOST_TEST(snapshot::hash(world, schema) != initial_hash);
    world.get<game::Health>(elf).armor ^= 1;
    BOOST_TEST(snapshot::hash(world, schema) == initial_hash);

    world.resource<game::Clock>().tick ^= 1U;
    BOOST_TEST(snapshot::hash(world, schema) != initial_hash);
    world.resource<game::Clock>().tick ^= 1U;

    world.destroy(world.create(game::Name{})); // Only the free ids differ.
    BOOST_TEST(snapshot::hash(world, schema) != initial_hash);
}

BOOST_AUTO_TEST_CASE(compression_is_lossless_and_shrinks_the_file) {
    world.create(game::Name{std::string(8U << 20U, 'a')}); // It needs padding.
    snapshot::save(world, schema, save_path, {.compress = true});
    BOOST_TEST(std::filesystem::file_size(save_path) < (8U << 20U) / 50);
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
    BOOST_TEST(snapshot::info(save_path).layout.compressed);
}

BOOST_AUTO_TEST_CASE(info_reads_only_the_header) {
    World small_world;
    small_world.create_many(1000, game::Position{}, game::Name{"Urist"}, game::Dwarf{});
    schema.game_version(4);
    const cairn::Metadata metadata{{"level", "mines"}, {"thumbnail", std::string{"\0\xFF", 2}}};
    snapshot::save(small_world, schema, save_path, {.metadata = metadata});
    BOOST_CHECK(snapshot::load(world, schema, save_path).metadata == metadata);

    std::filesystem::resize_file(save_path, 1000);
    const snapshot::Info info = snapshot::info(save_path);
    BOOST_CHECK(info.metadata == metadata);
    BOOST_TEST(info.format_version == 2U);
    BOOST_TEST(info.game_version == 4U);
    BOOST_TEST(info.entities == 1000U);
    BOOST_TEST(info.file_bytes == 1000U);
    BOOST_TEST(!info.layout.compressed);
    BOOST_TEST(info.catalog.types.at(1).name == "Name");
    BOOST_CHECK((info.layout.column_bytes.back() == std::vector<std::uint64_t>{0, 6000, 12000}));
    BOOST_CHECK(snapshot::info(support::read_file(save_path)).catalog == info.catalog);
    check_error([&] { snapshot::load(world, schema, save_path); }, {"slot", "truncated"});
}

BOOST_AUTO_TEST_CASE(an_oversized_header_is_not_saved) {
    snapshot::SaveOptions options;
    options.metadata["film"].resize(256U << 20U);
    check_error([&] { snapshot::save(world, schema, save_path, options); }, {"metadata", "limit"});
    BOOST_TEST(support::list_directory(directory.path()).empty());
}

BOOST_AUTO_TEST_CASE(the_error_for_a_newer_format_names_both_versions) {
    Bytes bytes = snapshot::encode(world, schema);
    bytes[8] = std::byte{7};
    check_error([&] { snapshot::decode(world, schema, bytes); }, {"damaged"});
    bytes[12] = ~std::byte{7};
    check_error([&] { snapshot::decode(world, schema, bytes); }, {"format 7", "format 2"});
}

BOOST_AUTO_TEST_SUITE_END()
