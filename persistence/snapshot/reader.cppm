// Validates a snapshot's blocks against its header, and passes its rows on one group at a time.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

module cairn.snapshot:reader;

import cairn.schema;
import :blocks;
import :header;
import :input;
import :load;

namespace cairn::snapshot {

/// A snapshot that has been read completely, and is not yet installed in the world.
struct StagedLoad {
    LoadReport install() {
        LoadReport report = loader.install();
        report.metadata = std::move(metadata);
        return report;
    }

    stored::Loader loader;
    Metadata metadata;
};

/// Reads one snapshot. Call one member function, once.
class SnapshotReader {
public:
    /// Reads the header.
    explicit SnapshotReader(Input& input) : input_{input}, blocks_{input} {
        info_ = decode_header(blocks_.read_block(), blocks_.get_format_version());
        const std::vector<stored::StoredArchetype>& tables = info_.catalog.tables;
        if (!std::ranges::equal(tables, info_.layout.column_bytes, [](auto& table, auto& sizes) {
                return table.components.size() == sizes.size();
            })) {
            throw_corrupt_file("the column sizes in its header do not match its archetypes");
        }
        for (const stored::StoredArchetype& table : tables) {
            if (table.rows > info_.catalog.slots - info_.entities) {
                throw_corrupt_file("its header declares more entities than its {} id slots",
                                   info_.catalog.slots);
            }
            info_.entities += table.rows;
        }
        info_.game_version = info_.catalog.game_version;
        info_.file_bytes = file_size_;
    }

    Info read_info() {
        stored::validate_catalog(info_.catalog);
        return std::move(info_);
    }

    StagedLoad stage_load(World& world, const Schema& schema) {
        stored::WorldGlobals globals = read_globals();
        stored::Loader loader{world,
                              schema,
                              std::move(info_.catalog),
                              std::move(globals),
                              {.max_row_count = info_.entities}};
        read_rows(loader);
        return {std::move(loader), std::move(info_.metadata)};
    }

    stored::Merger stage_merge(World& world, const Schema& schema) {
        stored::WorldGlobals globals = read_globals();
        stored::Merger merger{world, schema, std::move(info_.catalog), std::move(globals)};
        read_rows(merger);
        return merger;
    }

private:
    /// Subtracts a group's `count` of rows or bytes from what the header has left for its table.
    static void consume_declared(std::uint64_t& remaining, std::uint64_t count, const char* unit) {
        if (count > remaining) {
            throw_corrupt_file(
                "its rows disagree with its header: a group has {} {}, and at most {} are expected",
                count, unit, remaining);
        }
        remaining -= count;
    }

    /// Throws unless the rest of the file can hold the sizes that the header declares, so that
    /// nothing is allocated for sizes that are false.
    void check_declared_sizes() const {
        std::uint64_t capacity =
            input_.get_remaining_bytes() * (info_.layout.compressed ? max_compression_ratio : 1);
        const auto consume = [&](std::uint64_t size) {
            check_not_truncated(size, capacity);
            capacity -= size;
        };
        consume(info_.layout.globals_bytes);
        consume(info_.entities * sizeof(Entity));
        for (const std::vector<std::uint64_t>& sizes : info_.layout.column_bytes) {
            std::ranges::for_each(sizes, consume);
        }
    }

    stored::WorldGlobals read_globals() {
        check_declared_sizes();
        if (info_.layout.compressed) {
            blocks_.enable_decompression();
        }
        const stored::ByteView bytes = blocks_.read_block();
        if (bytes.size() != info_.layout.globals_bytes) {
            throw_corrupt_file("its resources disagree with its header: {} bytes instead of {}",
                               bytes.size(), info_.layout.globals_bytes);
        }
        return stored::decode_globals(bytes);
    }

    /// Points `batch` into the next group, and subtracts that group from its table's totals.
    void read_group(std::uint64_t& remaining_rows, std::span<std::uint64_t> remaining_bytes,
                    stored::RowBatch& batch) {
        stored::ByteReader values{blocks_.read_block()};
        stored::ByteReader sizes{
            values.read_bytes((remaining_bytes.size() + 1) * sizeof(std::uint64_t))};
        const auto row_count = sizes.read_scalar<std::uint64_t>();
        consume_declared(remaining_rows, row_count, "rows");
        batch.entities = stored::as_entities(values.read_bytes(row_count * sizeof(Entity)));
        batch.columns.clear();
        for (std::uint64_t& remaining : remaining_bytes) {
            const auto size = sizes.read_scalar<std::uint64_t>();
            consume_declared(remaining, size, "bytes in a column");
            batch.columns.push_back(values.read_bytes(size));
        }
        if (row_count == 0 || values.get_remaining_bytes() != 0) {
            throw_corrupt_file(
                "its rows disagree with its header: a group has {} rows and {} trailing bytes",
                row_count, values.get_remaining_bytes());
        }
    }

    template <class Target>
        requires std::same_as<Target, stored::Loader> || std::same_as<Target, stored::Merger>
    void read_rows(Target& target) {
        stored::RowBatch batch;
        for (std::size_t table = 0; table < info_.layout.column_bytes.size(); ++table) {
            const std::span remaining_bytes{info_.layout.column_bytes[table]};
            std::uint64_t remaining_rows = target.get_catalog().tables[table].rows;
            while (remaining_rows > 0) {
                read_group(remaining_rows, remaining_bytes, batch);
                target.add_rows(table, batch);
            }
            for (const std::uint64_t size : remaining_bytes) {
                if (size != 0) {
                    throw_corrupt_file("its rows disagree with its header: a column lacks {} bytes",
                                       size);
                }
            }
        }
        if (const std::uint64_t size = input_.get_remaining_bytes(); size != 0) {
            throw_corrupt_file("it has {} trailing bytes after its last block", size);
        }
    }

    Input& input_;
    std::uint64_t file_size_ = input_.get_remaining_bytes();
    BlockReader blocks_;
    Info info_;
};

} // namespace cairn::snapshot
