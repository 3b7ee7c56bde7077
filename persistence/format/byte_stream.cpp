// The slow paths of the byte streams, and the checks of format limits.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {

Bytes ByteWriter::release_bytes() {
    buffer_.resize(std::exchange(size_, 0));
    return std::exchange(buffer_, {});
}

void ByteWriter::grow_buffer(std::size_t extra_size) {
    buffer_.resize(std::max({size_ + extra_size, 2 * buffer_.size(), std::size_t{64}}));
}

std::uint64_t ByteReader::read_multibyte_varint(std::uint8_t first_byte) {
    std::uint64_t value = first_byte & 0x7FU;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        const std::uint64_t byte = read_scalar<std::uint8_t>();
        if (byte == 0 || (shift == 63 && byte > 1)) {
            break;
        }
        value |= (byte & 0x7FU) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    throw_damaged("a stored count is malformed: it exceeds 64 bits or is not in its shortest form");
}

void ByteReader::throw_truncated(std::uint64_t size, std::size_t remaining_bytes) {
    throw_damaged("a stored value is truncated: it needs {} bytes, and {} remain", size,
                  remaining_bytes);
}

void throw_damaged(std::string_view message) {
    detail::fail(ErrorCode::damaged, message);
}

void throw_depth_exceeded() {
    detail::fail(ErrorCode::limit, "a value is nested more than {} levels deep", limits::depth);
}

void check_limit(std::size_t value, std::size_t limit, std::string_view unit) {
    if (value > limit) {
        detail::fail(ErrorCode::limit, "a save may have at most {} {}, not {}", limit, unit, value);
    }
}

void check_large_count(std::uint64_t count, std::size_t min_size, std::size_t remaining_bytes) {
    if (min_size == 0) {
        check_limit(count, limits::empty_parts, "empty values in a container");
    } else if (count > remaining_bytes / min_size) {
        throw_damaged("a stored value is truncated: it has {} elements of at least {} bytes, and "
                      "{} bytes remain",
                      count, min_size, remaining_bytes);
    }
}

} // namespace cairn::stored
