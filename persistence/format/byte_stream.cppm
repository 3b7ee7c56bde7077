// Reads and writes the primitives of the encoding that serialized_world.cppm defines.
module;

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <format>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

export module cairn.schema:byte_stream;

import cairn;
import :serialized_world;

static_assert(std::endian::native == std::endian::little, "Cairn saves on little-endian machines");

export namespace cairn::stored {

/// A type whose encoding is its object representation.
template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Entity>;

inline std::string_view as_text(ByteView bytes) noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline ByteView as_byte_view(std::string_view text) noexcept {
    return std::as_bytes(std::span{text.data(), text.size()});
}

/// Throws `ErrorCode::damaged` with `message`.
[[noreturn]] void throw_damaged(std::string_view message);

/// Throws `ErrorCode::damaged` with a formatted message.
template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
[[noreturn]] void throw_damaged(std::format_string<const Arguments&...> format,
                                const Arguments&... arguments) {
    detail::fail(ErrorCode::damaged, format, arguments...);
}

/// A growable buffer of encoded values.
class ByteWriter {
public:
    /// Appends `size` bytes for the caller to fill. The next write invalidates the pointer.
    inline std::byte* append_uninitialized(std::size_t size) {
        if (size > buffer_.size() - size_) [[unlikely]] {
            grow_buffer(size);
        }
        size_ += size;
        return buffer_.data() + (size_ - size);
    }

    template <Scalar T>
    void write_scalar(T value) {
        std::memcpy(append_uninitialized(sizeof value), &value, sizeof value);
    }

    inline void write_varint(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7U) {
            write_scalar(static_cast<std::uint8_t>(value | 0x80U));
        }
        write_scalar(static_cast<std::uint8_t>(value));
    }

    /// Uses zigzag encoding, so that small negative values are short too.
    inline void write_signed_varint(std::int64_t value) {
        write_varint(static_cast<std::uint64_t>(value << 1 ^ value >> 63));
    }

    inline void write_bytes(ByteView bytes) {
        if (!bytes.empty()) {
            std::memcpy(append_uninitialized(bytes.size()), bytes.data(), bytes.size());
        }
    }

    inline void write_string(std::string_view text) {
        write_varint(text.size());
        write_bytes(as_byte_view(text));
    }

    [[nodiscard]] inline std::size_t size() const noexcept { return size_; }
    [[nodiscard]] inline ByteView view() const noexcept { return {buffer_.data(), size_}; }

    /// Discards all but the first `size` bytes, and retains the capacity.
    inline void truncate(std::size_t size = 0) noexcept { size_ = size; }

    /// Returns the written bytes, and leaves the writer empty.
    [[nodiscard]] Bytes release_bytes();

private:
    void grow_buffer(std::size_t extra_size);

    Bytes buffer_;
    std::size_t size_ = 0;
};

/// A cursor over untrusted bytes. Reading past their end throws `ErrorCode::damaged`.
class ByteReader {
public:
    inline explicit ByteReader(ByteView bytes) noexcept
        : next_{bytes.data()}, end_{bytes.data() + bytes.size()} {}

    inline ByteView read_bytes(std::uint64_t size) {
        if (size > get_remaining_bytes()) [[unlikely]] {
            throw_truncated(size, get_remaining_bytes());
        }
        next_ += size;
        return {next_ - size, static_cast<std::size_t>(size)};
    }

    template <Scalar T>
    T read_scalar() {
        if constexpr (std::is_same_v<T, bool>) {
            const auto byte = read_scalar<std::uint8_t>();
            if (byte > 1) [[unlikely]] {
                throw_damaged("a stored bool is neither 0 nor 1");
            }
            return byte != 0;
        } else {
            T value;
            std::memcpy(static_cast<void*>(&value), read_bytes(sizeof value).data(), sizeof value);
            return value;
        }
    }

    inline std::uint64_t read_varint() {
        const auto first_byte = read_scalar<std::uint8_t>();
        return first_byte < 0x80 ? first_byte : read_multibyte_varint(first_byte);
    }

    inline std::int64_t read_signed_varint() {
        const std::uint64_t zigzag = read_varint();
        return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
    }

    inline std::string_view read_string() { return as_text(read_bytes(read_varint())); }

    [[nodiscard]] inline std::size_t get_remaining_bytes() const noexcept {
        return static_cast<std::size_t>(end_ - next_);
    }
    [[nodiscard]] inline const std::byte* get_position() const noexcept { return next_; }

private:
    [[noreturn]] static void throw_truncated(std::uint64_t size, std::size_t remaining_bytes);
    std::uint64_t read_multibyte_varint(std::uint8_t first_byte);

    const std::byte* next_;
    const std::byte* end_;
};

} // namespace cairn::stored
