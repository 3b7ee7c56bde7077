// The first block of a snapshot: its metadata, its catalog and the sizes of the other blocks.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

module cairn.snapshot:header;

import cairn.schema;
import :input;
import :load;

namespace cairn::snapshot {
namespace {

constexpr std::size_t max_header_size = std::size_t{256} << 20U;

template <class Value>
void write_header_value(stored::ByteWriter& out, const Value& value) {
    if constexpr (stored::Scalar<Value>) {
        out.write_scalar(value);
    } else if constexpr (std::same_as<Value, std::string>) {
        out.write_string(value);
    } else if constexpr (std::same_as<Value, stored::Bytes>) {
        out.write_string(stored::as_text(value));
    } else if constexpr (std::same_as<Value, Metadata::value_type>) {
        out.write_string(value.first);
        out.write_string(value.second);
    } else if constexpr (stored::CatalogRecord<Value>) {
        stored::for_each_catalog_field<Value, stored::FieldLocation::header>(
            [&](const char*, auto member) { write_header_value(out, value.*member); });
    } else {
        out.write_varint(value.size());
        for (const auto& element : value) {
            write_header_value(out, element);
        }
    }
}

template <class Value>
void read_header_value(stored::ByteReader& in, Value& value) {
    if constexpr (stored::Scalar<Value>) {
        value = in.read_scalar<Value>();
    } else if constexpr (std::same_as<Value, std::string>) {
        value = in.read_string();
    } else if constexpr (std::same_as<Value, stored::Bytes>) {
        value.assign_range(in.read_bytes(in.read_varint()));
    } else if constexpr (stored::CatalogRecord<Value>) {
        stored::for_each_catalog_field<Value, stored::FieldLocation::header>(
            [&](const char*, auto member) { read_header_value(in, value.*member); });
    } else {
        const std::uint64_t count = in.read_varint();
        if (count > stored::limits::tables) { // The highest limit on any list.
            throw_corrupt_file("its header has a list of {} elements, and the limit is {}", count,
                               stored::limits::tables);
        }
        // `count` is untrusted, so a long list grows only as its elements are decoded.
        value.reserve(static_cast<std::size_t>(std::min<std::uint64_t>(count, 16)));
        while (value.size() < count) {
            read_header_value(in, value.emplace_back());
        }
    }
}

/// Reads the metadata or the sections.
Metadata read_string_map(stored::ByteReader& in) {
    Metadata map;
    for (std::uint64_t remaining = in.read_varint(); remaining > 0; --remaining) {
        const std::string_view key = in.read_string();
        const std::string_view value = in.read_string();
        if (!map.empty() && key <= map.rbegin()->first) {
            throw_corrupt_file("the keys of its metadata or sections are out of order");
        }
        map.emplace_hint(map.end(), key, value);
    }
    return map;
}

/// Adds the non-empty sections of `records` to `sections`. A section holds the index and one field
/// of each record in which that field is not the default.
template <stored::CatalogRecord Record>
void encode_sections(const std::vector<Record>& records, Metadata& sections) {
    stored::for_each_catalog_field<Record, stored::FieldLocation::section>(
        [&]<class Value>(const char* name, Value Record::* member) {
            stored::ByteWriter out;
            for (std::uint32_t index = 0; index < records.size(); ++index) {
                if (records[index].*member != Value{}) {
                    out.write_scalar(index);
                    write_header_value(out, records[index].*member);
                }
            }
            if (out.size() != 0) {
                sections.emplace(name, stored::as_text(out.view()));
            }
        });
}

/// Removes the sections of `records` from `sections`, and decodes them.
template <stored::CatalogRecord Record>
void decode_sections(Metadata& sections, std::vector<Record>& records) {
    stored::for_each_catalog_field<Record, stored::FieldLocation::section>([&](const char* name,
                                                                               auto member) {
        const auto section = sections.extract(name);
        stored::ByteReader in{section ? stored::as_byte_view(section.mapped())
                                      : stored::ByteView{}};
        for (std::size_t min_index = 0; in.get_remaining_bytes() != 0;) {
            const auto index = in.read_scalar<std::uint32_t>();
            if (index < min_index || index >= records.size()) {
                throw_corrupt_file(
                    "its section \"{}\" has the index {}, which is out of order or not below {}",
                    name, index, records.size());
            }
            read_header_value(in, records[index].*member);
            min_index = std::size_t{index} + 1;
        }
    });
}

void check_header_size(std::size_t size) {
    if (size > max_header_size) {
        detail::fail(ErrorCode::limit,
                     "the metadata and the catalog of types take {} bytes, and the limit is {}",
                     size, max_header_size);
    }
}

} // namespace

/// Encodes the header for `world`. Throws `ErrorCode::limit` if it exceeds `max_header_size`.
stored::Bytes encode_header(const stored::SerializedWorld& world, const Layout& layout) {
    Metadata sections;
    encode_sections(world.catalog.shapes, sections);
    encode_sections(world.catalog.types, sections);
    encode_sections(world.catalog.tables, sections);
    stored::ByteWriter out;
    write_header_value(out, world.metadata);
    write_header_value(out, world.catalog);
    write_header_value(out, layout.compressed);
    write_header_value(out, layout.globals_bytes);
    write_header_value(out, layout.column_bytes);
    write_header_value(out, sections);
    check_header_size(out.size());
    return out.release_bytes();
}

/// Decodes an untrusted header, in memory proportional to its size. The catalog is not validated.
Info decode_header(stored::ByteView bytes, std::uint32_t version) {
    check_header_size(bytes.size());
    stored::ByteReader in{bytes};
    Info info{.format_version = version, .metadata = read_string_map(in)};
    read_header_value(in, info.catalog);
    read_header_value(in, info.layout.compressed);
    read_header_value(in, info.layout.globals_bytes);
    read_header_value(in, info.layout.column_bytes);
    Metadata sections = version >= 2 ? read_string_map(in) : Metadata{};
    decode_sections(sections, info.catalog.shapes);
    decode_sections(sections, info.catalog.types);
    decode_sections(sections, info.catalog.tables);
    if (!sections.empty()) {
        detail::fail(ErrorCode::newer_version,
                     "it has the section {}, which this Cairn does not know; use a newer version "
                     "of the game",
                     stored::quote_name(sections.begin()->first));
    }
    if (in.get_remaining_bytes() != 0) {
        throw_corrupt_file("its header has {} trailing bytes", in.get_remaining_bytes());
    }
    return info;
}

} // namespace cairn::snapshot
