// The entry point of the snapshot fuzzer.
#include "fuzz/snapshot_target.hpp"

#include <cstdint>
#include <tuple>
#include <vector>

#include "fuzz/sample_types.hpp"

import cairn.snapshot;
import snapshot_builder;

bool try_load_snapshot(std::span<const std::byte> input) {
    using cairn::World;
    snapshot_builder::Bytes file{input.begin(), input.end()};
    if (cairn::stored::classify_file_prefix(input) == cairn::stored::FileKind::snapshot) {
        snapshot_builder::update_checksums(file);
    } else {
        const snapshot_builder::SnapshotParts parts = snapshot_builder::split_parts(input);
        file = snapshot_builder::build_file(snapshot_builder::make_blocks(parts), true,
                                            parts.sections.empty() ? 1 : 2);
    }
    const bool is_loaded = sample_types::try_load(
        [&](World& world) { cairn::snapshot::decode(world, sample_types::get_schema(), file); });
    if (is_loaded) {
        std::ignore = cairn::snapshot::info(file);
        sample_types::try_load(
            [&](World& world) { cairn::snapshot::merge(world, sample_types::get_schema(), file); });
    }
    return is_loaded;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try_load_snapshot(std::as_bytes(std::span{data, size}));
    return 0;
}
