// Writes snapshots as docs/snapshot-format.md specifies, without the library's writer or any
// checks. It verifies the manual, and builds invalid files that have valid checksums.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

export module snapshot_builder;

import cairn.schema;

export namespace snapshot_builder {

using cairn::stored::Bytes;
using cairn::stored::ByteView;

/// A snapshot without the sizes and checksums that are derived from the rest.
struct SnapshotParts {
    Bytes header_start = {}; ///< The metadata and the catalog.
    Bytes sections = {};     ///< The header's list of sections. Format 1 has none.
    Bytes globals = {};
    std::vector<std::vector<Bytes>> tables = {}; ///< For each, its ids and then its columns.
};

/// A block as it is stored, and its declared uncompressed size.
struct Block {
    Bytes stored = {};
    std::uint64_t uncompressed_size = stored.size();
};

SnapshotParts make_parts(const cairn::stored::SerializedWorld& serialized);

/// The header, the globals, and one group for each table that has rows.
std::vector<Block> make_blocks(const SnapshotParts& parts, bool is_compressed = false);

/// A complete file. Unless `is_padded`, a block above the maximum compression ratio has no padding.
Bytes build_file(std::span<const Block> blocks, bool is_padded = true, std::uint32_t version = 2);

/// A complete file that holds `serialized`.
Bytes build_file(const cairn::stored::SerializedWorld& serialized);

/// Recomputes the checksum of each block that lies within `file`.
void update_checksums(Bytes& file);

/// The parts with separators between them, so that a fuzzer can change the size of any part.
Bytes join_parts(const SnapshotParts& parts);

/// The inverse of `join_parts`. Accepts any bytes.
SnapshotParts split_parts(ByteView joined);

} // namespace snapshot_builder
