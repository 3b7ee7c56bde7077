// Writes a serialized world as blocks: the header, the globals, then each table's rows in groups.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

module cairn.snapshot:writer;

import cairn.schema;
import :blocks;
import :header;
import :load;

namespace cairn::snapshot {

using stored::Bytes;
using stored::ByteView;
using stored::SerializedWorld;

/// A group of this size is still in the CPU cache when its checksum is computed.
inline constexpr std::uint64_t target_group_size = 128U << 10U;

/// Splits a table's rows into groups, independently of the boundaries of its row batches.
class RowGrouper {
public:
    RowGrouper(const SerializedWorld& world, std::size_t table, const stored::Walker& walker)
        : walker_{walker}, next_batch_{world.row_batches[table].data()} {
        for (const stored::TypeId type : world.catalog.tables[table].components) {
            shapes_.push_back(world.catalog.types[type].shape);
        }
    }

    /// Returns the parts of the block for the next `row_count` rows, valid until the next call.
    std::span<const ByteView> take_group(std::uint64_t row_count) {
        slices_.clear();
        for (std::uint64_t remaining = row_count; remaining > 0;) {
            while (unread_.entities.empty()) {
                unread_ = *next_batch_++;
            }
            remaining -= slice_rows(std::min<std::uint64_t>(remaining, unread_.entities.size()));
        }
        const std::size_t column_count = shapes_.size() + 1; // The ids come first.
        sizes_.assign(column_count, 0);
        parts_.assign(1, std::as_bytes(std::span{sizes_}));
        for (std::size_t column = 0; column < column_count; ++column) {
            for (std::size_t index = column; index < slices_.size(); index += column_count) {
                sizes_[column] += slices_[index].size();
                parts_.push_back(slices_[index]);
            }
        }
        sizes_.front() = row_count;
        return parts_;
    }

private:
    // Values are walked only in a batch that spans two groups.
    std::size_t slice_rows(std::size_t row_count) {
        const bool ends_batch = row_count == unread_.entities.size();
        slices_.push_back(std::as_bytes(unread_.entities.first(row_count)));
        unread_.entities = unread_.entities.subspan(row_count);
        for (std::size_t column = 0; column < shapes_.size(); ++column) {
            ByteView& values = unread_.columns[column];
            stored::ByteReader reader{values};
            slices_.push_back(ends_batch ? values
                                         : walker_.skip_values(shapes_[column], reader, row_count));
            values = values.subspan(slices_.back().size());
        }
        return row_count;
    }

    const stored::Walker& walker_;
    std::vector<stored::ShapeId> shapes_;
    const stored::RowBatch* next_batch_;
    stored::RowBatch unread_;      // The rest of the current batch.
    std::vector<ByteView> slices_; // In batch-major order.
    std::vector<ByteView> parts_;  // In column-major order.
    std::vector<std::uint64_t> sizes_;
};

class SnapshotWriter {
public:
    /// `world` must outlive the writer. Throws `ErrorCode::limit` if the header is too large.
    SnapshotWriter(const SerializedWorld& world, bool compress)
        : world_{world}, globals_{stored::encode_globals(world.globals)},
          layout_{.compressed = compress, .globals_bytes = globals_.size()} {
        layout_.column_bytes.reserve(world.row_batches.size());
        for (std::size_t table = 0; table < world.row_batches.size(); ++table) {
            std::vector<std::uint64_t>& sizes =
                layout_.column_bytes.emplace_back(world.catalog.tables[table].components.size());
            for (const stored::RowBatch& batch : world.row_batches[table]) {
                for (std::size_t column = 0; column < sizes.size(); ++column) {
                    sizes[column] += batch.columns[column].size();
                }
            }
        }
        header_ = encode_header(world, layout_);
    }

    [[nodiscard]] Bytes write_to_memory() const {
        Bytes buffer;
        if (!layout_.compressed) {
            buffer.reserve(get_max_size());
            detail::prefault_pages(buffer.data(), buffer.capacity());
        }
        write_blocks(buffer, nullptr);
        return buffer;
    }

    /// Passes the snapshot to `sink` in pieces, and returns its last checksum.
    std::uint64_t write_to_sink(const ByteSink& sink) const {
        Bytes buffer;
        buffer.reserve(std::min<std::size_t>(get_max_size(), 2 * target_group_size));
        return write_blocks(buffer, sink);
    }

private:
    /// A close upper bound on the uncompressed size of the snapshot.
    [[nodiscard]] std::size_t get_max_size() const {
        std::uint64_t size = header_.size() + globals_.size() + 3 * max_block_overhead;
        for (std::size_t table = 0; table < layout_.column_bytes.size(); ++table) {
            const std::uint64_t group_count = get_row_count(table) / get_rows_per_group(table) + 1;
            const std::size_t sizes_bytes = (layout_.column_bytes[table].size() + 1) * sizeof size;
            size += get_byte_count(table) + group_count * (max_block_overhead + sizes_bytes);
        }
        return static_cast<std::size_t>(size);
    }

    std::uint64_t write_blocks(Bytes& buffer, const ByteSink& sink) const {
        BlockWriter blocks{buffer, sink};
        blocks.write_block(header_);
        if (layout_.compressed) {
            blocks.enable_compression();
        }
        blocks.write_block(globals_);
        const stored::Walker walker{world_.catalog.shapes};
        for (std::size_t table = 0; table < layout_.column_bytes.size(); ++table) {
            RowGrouper grouper{world_, table, walker};
            const std::uint64_t step = get_rows_per_group(table);
            for (std::uint64_t row = 0; row < get_row_count(table); row += step) {
                blocks.write_block(grouper.take_group(std::min(step, get_row_count(table) - row)));
            }
        }
        return blocks.finish();
    }

    [[nodiscard]] std::uint64_t get_row_count(std::size_t table) const {
        return world_.catalog.tables[table].rows;
    }

    [[nodiscard]] std::uint64_t get_byte_count(std::size_t table) const {
        const std::vector<std::uint64_t>& sizes = layout_.column_bytes[table];
        return std::accumulate(sizes.begin(), sizes.end(), get_row_count(table) * sizeof(Entity));
    }

    // Derived from the table's totals, so it needs no walk and does not depend on the chunk size.
    [[nodiscard]] std::uint64_t get_rows_per_group(std::size_t table) const {
        const std::uint64_t byte_count = std::max<std::uint64_t>(1, get_byte_count(table));
        return std::max<std::uint64_t>(1, target_group_size * get_row_count(table) / byte_count);
    }

    const SerializedWorld& world_;
    Bytes globals_;
    Layout layout_;
    Bytes header_;
};

} // namespace cairn::snapshot
