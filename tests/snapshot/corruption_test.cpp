// Loading rejects corrupt and malformed snapshots, and leaves the world unchanged.
#include "support/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include "snapshot/fixture.hpp"

import snapshot_builder;

using cairn::Entity;
using cairn::stored::ByteView;
using cairn::stored::SerializedWorld;
using cairn::stored::ShapeKind;

namespace {

constexpr std::uint64_t huge_count = std::uint64_t{1} << 40U;

struct CorruptionFixture : GameFixture {
    CorruptionFixture() : GameFixture{6} { schema.keep_unknown(); }

    /// Requires that decoding `bytes` throws, and returns the message.
    std::string get_decode_error(ByteView bytes) {
        try {
            snapshot::decode(world, schema, bytes);
        } catch (const cairn::Error& error) {
            return error.what();
        }
        BOOST_FAIL("an invalid snapshot was loaded");
        return {};
    }

    /// Checks that `bytes` are rejected with `reason` in the message, using less than 32 MiB.
    void check_rejected(ByteView bytes, const std::string& reason) {
        std::string message;
        if (const auto growth =
                support::measure_peak_memory_growth([&] { message = get_decode_error(bytes); })) {
            BOOST_TEST(*growth < 32U << 20U);
        }
        BOOST_CHECK_MESSAGE(message.contains(reason), message);
        CHECK_WORLD(world, initial_state);
    }

    /// A save of one entity with one component, whose shape is the first of `shapes`.
    static Bytes build_single_value_file(std::vector<cairn::stored::Shape> shapes, ByteView value,
                                         Bytes defaults) {
        const Entity entity = Entity::from_id(1);
        return snapshot_builder::build_file(
            SerializedWorld{.catalog = {.shapes = std::move(shapes),
                                        .types = {{.name = "Mod", .defaults = std::move(defaults)}},
                                        .tables = {{.components = {0}, .rows = 1}},
                                        .slots = 1},
                            .row_batches = {{{{&entity, 1}, {value}}}}});
    }

    const std::string initial_state = game::format_world(world);
    SerializedWorld serialized = cairn::stored::capture_world(world, schema);
};

/// A Zstandard frame, in which each four bytes repeat a zero 128 KiB times.
Bytes compress_zeros(std::uint64_t size) {
    constexpr std::uint32_t repeat_count = 128U << 10U;
    cairn::stored::ByteWriter frame;
    frame.write_scalar(std::uint32_t{0xFD2FB528});
    frame.write_scalar(std::uint16_t{0x3800});
    for (; size > 0; size -= repeat_count) {
        frame.write_scalar(repeat_count << 3U | 2U | (size == repeat_count ? 1U : 0U));
    }
    return frame.release_bytes();
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(corruption, CorruptionFixture)

BOOST_AUTO_TEST_CASE(every_truncation_and_every_modified_byte_is_rejected) {
    const GameFixture other{8};
    std::size_t fault_count = 0;
    for (const bool compress : {false, true}) {
        Bytes bytes = snapshot::encode(other.world, schema,
                                       {.compress = compress, .metadata = {{"level", "mines"}}});
        for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
            get_decode_error(ByteView{bytes}.first(offset));
            for (const std::byte mask :
                 {static_cast<std::byte>(1U << offset % 8), std::byte{0xFF}}) {
                bytes[offset] ^= mask;
                get_decode_error(bytes);
                bytes[offset] ^= mask;
            }
            fault_count += 3;
        }
        bytes.emplace_back();
        check_rejected(bytes, "trailing bytes");
    }
    BOOST_TEST_MESSAGE("rejected " << fault_count << " truncated or modified snapshots");
}

BOOST_AUTO_TEST_CASE(a_splice_of_two_saves_is_rejected) {
    Bytes spliced = snapshot::encode(world, schema);
    cairn::World later;
    snapshot::decode(later, schema, spliced);
    later.resource<game::Clock>().tick += 1;
    const Bytes next = snapshot::encode(later, schema);

    const auto blocks = snapshot_builder::make_blocks(snapshot_builder::make_parts(serialized));
    const std::size_t splice_offset =
        snapshot_builder::build_file(std::span{blocks}.first(2)).size();
    std::copy_n(next.begin(), splice_offset, spliced.begin());
    check_rejected(spliced, "checksum");
}

BOOST_AUTO_TEST_CASE(an_oversized_row_count_is_rejected) {
    serialized.catalog.tables.back().rows = huge_count;
    check_rejected(snapshot_builder::build_file(serialized), "more entities");
    serialized.catalog.slots = 4'000'000'000;
    serialized.catalog.tables.back().rows = 3'000'000'000;
    check_rejected(snapshot_builder::build_file(serialized), "truncated");
}

BOOST_AUTO_TEST_CASE(an_oversized_slot_count_is_rejected) {
    serialized.catalog.slots = 4'000'000'000;
    check_rejected(snapshot_builder::build_file(serialized), "");
    serialized.globals.free_ids.push_back(Entity::from_id(serialized.catalog.slots));
    check_rejected(snapshot_builder::build_file(serialized), "");
}

BOOST_AUTO_TEST_CASE(an_oversized_list_length_is_rejected_in_every_block) {
    cairn::stored::ByteWriter length;
    length.write_varint(huge_count);
    check_rejected(build_single_value_file({{ShapeKind::list, {{"", 1}}}, {ShapeKind::int32}},
                                           length.view(), Bytes(1)),
                   "Mod");
    check_rejected(build_single_value_file({{ShapeKind::list, {{"", 1}}}, {ShapeKind::record}},
                                           length.view(), Bytes(1)),
                   "Mod");

    snapshot_builder::SnapshotParts parts = snapshot_builder::make_parts(serialized);
    std::memcpy(parts.globals.data(), &huge_count, sizeof huge_count);
    check_rejected(snapshot_builder::build_file(snapshot_builder::make_blocks(parts)), "malformed");

    for (const std::uint64_t shape_count : {huge_count, std::uint64_t{4'000'000}}) {
        cairn::stored::ByteWriter header;
        header.write_bytes(Bytes(9));
        header.write_varint(shape_count);
        check_rejected(snapshot_builder::build_file(
                           std::vector<snapshot_builder::Block>{{header.release_bytes()}}),
                       "");
    }
}

BOOST_AUTO_TEST_CASE(unbounded_nesting_is_rejected) {
    Bytes nested(1'000'000, std::byte{1});
    nested.back() = std::byte{0};
    check_rejected(build_single_value_file({{ShapeKind::list, {{"", 0}}}}, nested, Bytes(1)),
                   "deep");

    std::ranges::fill(nested, static_cast<std::byte>(cairn::stored::NodeKind::array));
    check_rejected(build_single_value_file({{ShapeKind::tree}}, nested, Bytes(1)), "deep");

    check_rejected(build_single_value_file({{ShapeKind::record, {{"itself", 0}}}}, {}, {}), "");
}

BOOST_AUTO_TEST_CASE(an_oversized_decompressed_size_is_rejected) {
    constexpr std::uint64_t size = std::uint64_t{8} << 30U;
    std::vector<snapshot_builder::Block> blocks =
        snapshot_builder::make_blocks(snapshot_builder::make_parts(serialized), true);
    blocks[1] = {compress_zeros(1U << 20U), 1U << 20U}; // Such a frame does decompress.
    check_rejected(snapshot_builder::build_file(blocks), "resources disagree");

    blocks[1] = {compress_zeros(size), size};
    check_rejected(snapshot_builder::build_file(blocks, false), "truncated");

    blocks[1].uncompressed_size = 10 * blocks[1].stored.size();
    check_rejected(snapshot_builder::build_file(blocks), "decompress");

    blocks[1].uncompressed_size = ~std::uint64_t{0};
    check_rejected(snapshot_builder::build_file(blocks, false), "truncated");
}

BOOST_AUTO_TEST_CASE(rows_that_disagree_with_the_header_are_rejected) {
    const std::vector<snapshot_builder::Block> valid_blocks =
        snapshot_builder::make_blocks(snapshot_builder::make_parts(serialized));
    const auto check_group_rejected = [&](const std::function<void(Bytes&)>& modify_group) {
        std::vector<snapshot_builder::Block> blocks = valid_blocks;
        modify_group(blocks.back().stored);
        blocks.back().uncompressed_size = blocks.back().stored.size();
        check_rejected(snapshot_builder::build_file(blocks), "disagree");
    };
    check_group_rejected([](Bytes& group) { group[0] = std::byte{0}; });
    check_group_rejected([](Bytes& group) { group[7] = std::byte{0x20}; });
    check_group_rejected([](Bytes& group) { group[15] = std::byte{0x80}; });
    check_group_rejected([](Bytes& group) { group.emplace_back(); });
}

BOOST_AUTO_TEST_SUITE_END()
