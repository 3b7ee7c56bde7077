// A second implementation of the snapshot format, for tests.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

module snapshot_builder;

import cairn.schema;

namespace snapshot_builder {

using cairn::stored::as_byte_view;
using cairn::stored::ByteWriter;

namespace {

constexpr std::size_t preamble_bytes = 16;
constexpr std::size_t prefix_bytes = 24;
constexpr std::string_view table_separator = "|table|";
constexpr std::string_view part_separator = "|piece|";

void write_with_size(ByteWriter& out, ByteView bytes) {
    out.write_varint(bytes.size());
    out.write_bytes(bytes);
}

void write_catalog(ByteWriter& out, const cairn::stored::Catalog& catalog) {
    out.write_scalar(catalog.game_version);
    out.write_scalar(catalog.slots);
    out.write_varint(catalog.shapes.size());
    for (const cairn::stored::Shape& shape : catalog.shapes) {
        out.write_scalar(shape.kind);
        out.write_varint(shape.fields.size());
        for (const cairn::stored::ShapeField& field : shape.fields) {
            out.write_string(field.name);
            out.write_scalar(field.shape);
        }
        out.write_scalar(shape.length);
        out.write_scalar(shape.version);
        write_with_size(out, shape.defaults);
    }
    out.write_varint(catalog.types.size());
    for (const cairn::stored::StoredType& type : catalog.types) {
        out.write_string(type.name);
        out.write_scalar(type.shape);
        out.write_scalar(type.transient);
        write_with_size(out, type.defaults);
    }
    out.write_varint(catalog.tables.size());
    for (const cairn::stored::StoredArchetype& table : catalog.tables) {
        out.write_varint(table.components.size());
        out.write_bytes(std::as_bytes(std::span{table.components}));
        out.write_string(table.kind);
        out.write_scalar(table.rows);
    }
}

Bytes encode_sections(const cairn::stored::Catalog& catalog) {
    std::map<std::string, ByteWriter> sections;
    for (std::uint32_t index = 0; index < catalog.shapes.size(); ++index) {
        const cairn::stored::Shape& shape = catalog.shapes[index];
        if (!shape.enumerators.empty()) {
            ByteWriter& out = sections["enumerators"];
            out.write_scalar(index);
            out.write_varint(shape.enumerators.size());
            for (const auto& [name, value] : shape.enumerators) {
                out.write_string(name);
                out.write_scalar(value);
            }
        }
        if (shape.hashed) {
            sections["hashed"].write_scalar(index);
            sections["hashed"].write_scalar(true);
        }
        if (shape.text) {
            sections["text"].write_scalar(index);
            sections["text"].write_scalar(true);
        }
        if (!shape.unit.empty()) {
            sections["units"].write_scalar(index);
            sections["units"].write_string(shape.unit);
        }
    }
    for (std::uint32_t index = 0; index < catalog.types.size(); ++index) {
        if (const std::uint8_t traits = catalog.types[index].relation_traits; traits != 0) {
            sections["relation_traits"].write_scalar(index);
            sections["relation_traits"].write_scalar(traits);
        }
    }
    for (std::uint32_t index = 0; index < catalog.tables.size(); ++index) {
        if (const auto& names = catalog.tables[index].unregistered_components; !names.empty()) {
            ByteWriter& out = sections["unregistered"];
            out.write_scalar(index);
            out.write_varint(names.size());
            std::ranges::for_each(names, [&](const std::string& name) { out.write_string(name); });
        }
    }
    ByteWriter out;
    out.write_varint(sections.size());
    for (const auto& [name, contents] : sections) {
        out.write_string(name);
        write_with_size(out, contents.view());
    }
    return out.release_bytes();
}

/// The element count of an `array<T>`, and the bytes of its elements.
using ArrayView = std::pair<std::uint64_t, ByteView>;
using KeyedArrays = std::map<std::uint64_t, ArrayView>;

template <class T>
ArrayView view_array(const std::vector<T>& elements) {
    return {elements.size(), std::as_bytes(std::span{elements})};
}

void write_array(ByteWriter& out, const ArrayView& array) {
    out.write_scalar(array.first);
    out.write_bytes(array.second);
    out.write_bytes(Bytes((8 - array.second.size() % 8) % 8));
}

void write_keyed(ByteWriter& out, const KeyedArrays& arrays) {
    out.write_scalar<std::uint64_t>(arrays.size());
    for (const auto& [key, array] : arrays) {
        out.write_scalar(key);
        write_array(out, array);
    }
}

Bytes build_globals(const cairn::stored::WorldGlobals& globals) {
    KeyedArrays relations;
    KeyedArrays resources;
    KeyedArrays shared_objects;
    std::map<std::uint64_t, KeyedArrays> sections;
    for (const auto& [type, links, values] : globals.relations) {
        relations[type] = view_array(links);
        if (!values.empty()) {
            sections[2][type] = view_array(values);
        }
    }
    for (const auto& [type, value] : globals.resources) {
        resources[type] = view_array(value);
    }
    for (const auto& [key, tree] : globals.shared_objects) {
        shared_objects[key] = view_array(tree);
    }
    for (const auto& [type, blocks] : globals.disabled_sets) {
        sections[1][type] = view_array(blocks);
    }
    ByteWriter out;
    write_array(out, view_array(globals.free_ids));
    write_keyed(out, relations);
    write_keyed(out, resources);
    write_keyed(out, shared_objects);
    for (const auto& [number, arrays] : sections) {
        out.write_scalar(number);
        write_keyed(out, arrays);
    }
    return out.release_bytes();
}

std::uint64_t get_padded_size(std::uint64_t stored, std::uint64_t uncompressed_size) {
    return (std::max(stored, (uncompressed_size + 63) / 64) + 7) / 8 * 8;
}

std::vector<Bytes> split_at(std::string_view separator, ByteView bytes) {
    std::vector<Bytes> parts;
    for (;;) {
        const std::string_view text = cairn::stored::as_text(bytes);
        const std::size_t end = std::min(text.find(separator), text.size());
        parts.emplace_back().append_range(bytes.first(end));
        if (end == text.size()) {
            return parts;
        }
        bytes = bytes.subspan(end + separator.size());
    }
}

} // namespace

SnapshotParts make_parts(const cairn::stored::SerializedWorld& serialized) {
    ByteWriter header_start;
    header_start.write_varint(serialized.metadata.size());
    for (const auto& [key, value] : serialized.metadata) {
        header_start.write_string(key);
        header_start.write_string(value);
    }
    write_catalog(header_start, serialized.catalog);
    SnapshotParts parts{.header_start = header_start.release_bytes(),
                        .sections = encode_sections(serialized.catalog),
                        .globals = build_globals(serialized.globals)};
    for (std::size_t table = 0; table < serialized.row_batches.size(); ++table) {
        std::vector<Bytes>& columns =
            parts.tables.emplace_back(serialized.catalog.tables[table].components.size() + 1);
        for (const cairn::stored::RowBatch& batch : serialized.row_batches[table]) {
            columns[0].append_range(std::as_bytes(batch.entities));
            for (std::size_t column = 0; column < batch.columns.size(); ++column) {
                columns[column + 1].append_range(batch.columns[column]);
            }
        }
    }
    return parts;
}

std::vector<Block> make_blocks(const SnapshotParts& parts, bool is_compressed) {
    ByteWriter header;
    header.write_bytes(parts.header_start);
    header.write_scalar(is_compressed);
    header.write_scalar<std::uint64_t>(parts.globals.size());
    header.write_varint(parts.tables.size());
    std::vector<Block> blocks{{}, {parts.globals}};
    for (const std::vector<Bytes>& columns : parts.tables) {
        ByteWriter group;
        group.write_scalar<std::uint64_t>(columns[0].size() / 8);
        header.write_varint(columns.size() - 1);
        for (const Bytes& column : std::span{columns}.subspan(1)) {
            header.write_scalar<std::uint64_t>(column.size());
            group.write_scalar<std::uint64_t>(column.size());
        }
        for (const Bytes& column : columns) {
            group.write_bytes(column);
        }
        if (!columns[0].empty()) {
            blocks.push_back({group.release_bytes()});
        }
    }
    header.write_bytes(parts.sections);
    blocks[0] = {header.release_bytes()};
    return blocks;
}

Bytes build_file(std::span<const Block> blocks, bool is_padded, std::uint32_t version) {
    ByteWriter out;
    out.write_bytes(as_byte_view("\211CAIRN\r\n"));
    out.write_scalar(version);
    out.write_scalar(~version);
    for (const auto& [stored, uncompressed_size] : blocks) {
        out.write_scalar<std::uint64_t>(stored.size());
        out.write_scalar(uncompressed_size);
        out.write_scalar(std::uint64_t{0});
        out.write_bytes(stored);
        out.write_bytes(Bytes(get_padded_size(stored.size(), is_padded ? uncompressed_size : 0) -
                              stored.size()));
    }
    Bytes file = out.release_bytes();
    update_checksums(file);
    return file;
}

Bytes build_file(const cairn::stored::SerializedWorld& serialized) {
    return build_file(make_blocks(make_parts(serialized)));
}

void update_checksums(Bytes& file) {
    std::uint64_t checksum = 0;
    for (std::size_t offset = preamble_bytes; offset + prefix_bytes <= file.size();) {
        cairn::stored::ByteReader sizes{ByteView{file}.subspan(offset)};
        const auto stored = sizes.read_scalar<std::uint64_t>();
        const std::uint64_t padded_size =
            get_padded_size(stored, sizes.read_scalar<std::uint64_t>());
        if (padded_size > file.size() - offset - prefix_bytes) {
            return;
        }
        checksum = XXH3_64bits_withSeed(&file[offset], 16, checksum);
        checksum = XXH3_64bits_withSeed(file.data() + offset + prefix_bytes, padded_size, checksum);
        std::memcpy(&file[offset + 16], &checksum, sizeof checksum);
        offset += prefix_bytes + padded_size;
    }
}

Bytes join_parts(const SnapshotParts& parts) {
    Bytes joined = parts.header_start;
    joined.append_range(as_byte_view(part_separator));
    joined.append_range(parts.globals);
    joined.append_range(as_byte_view(part_separator));
    joined.append_range(parts.sections);
    for (const std::vector<Bytes>& columns : parts.tables) {
        for (const Bytes& column : columns) {
            joined.append_range(
                as_byte_view(&column == columns.data() ? table_separator : part_separator));
            joined.append_range(column);
        }
    }
    return joined;
}

SnapshotParts split_parts(ByteView joined) {
    const std::vector<Bytes> segments = split_at(table_separator, joined);
    std::vector<Bytes> start = split_at(part_separator, segments[0]);
    start.resize(3);
    SnapshotParts parts{.header_start = start[0], .sections = start[2], .globals = start[1]};
    for (const Bytes& table : std::span{segments}.subspan(1)) {
        parts.tables.push_back(split_at(part_separator, table));
    }
    return parts;
}

} // namespace snapshot_builder
