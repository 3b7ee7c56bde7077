// The byte source of a snapshot. A file is read one block at a time, so that a load needs little
// more memory than the world.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <format>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>

module cairn.snapshot:input;

import cairn.schema;

namespace cairn::snapshot {

/// Throws `ErrorCode::damaged`, with the message "the snapshot is damaged: REASON".
template <class... Arguments>
[[noreturn]] void throw_corrupt_file(std::format_string<const Arguments&...> reason,
                                     const Arguments&... arguments) {
    detail::fail(ErrorCode::damaged, "the snapshot is damaged: {}",
                 detail::format_text(reason, arguments...));
}

void check_not_truncated(std::uint64_t required_size, std::uint64_t available_size) {
    if (required_size > available_size) {
        throw_corrupt_file("it is truncated ({} bytes required, {} available)", required_size,
                           available_size);
    }
}

/// A reusable buffer for one block, aligned for entity ids.
class BlockBuffer {
public:
    /// Returns `size` uninitialized bytes, and invalidates the previous result.
    std::span<std::byte> allocate(std::uint64_t size) {
        if (!std::in_range<std::ptrdiff_t>(size)) {
            throw std::bad_alloc{};
        }
        const auto byte_count = static_cast<std::size_t>(size);
        if (byte_count > capacity_) {
            capacity_ = 0;
            bytes_.reset();
            bytes_ = std::make_unique_for_overwrite<std::byte[]>(byte_count);
            capacity_ = byte_count;
        }
        return {bytes_.get(), byte_count};
    }

private:
    std::unique_ptr<std::byte[]> bytes_;
    std::size_t capacity_ = 0;
};

/// Reads memory or an open file sequentially. Either must outlive it.
class Input {
public:
    explicit Input(stored::ByteView bytes) : memory_{bytes.data()}, size_{bytes.size()} {}
    explicit Input(stored::InputFile& file) : file_{&file}, size_{file.size()} {}

    /// Returns the next `size` bytes, aligned for entity ids and valid until the next call. Throws
    /// `ErrorCode::damaged`, before it allocates anything, if fewer remain, and `std::system_error`
    /// if the file cannot be read.
    stored::ByteView read_bytes(std::uint64_t size) {
        check_not_truncated(size, get_remaining_bytes());
        const std::uint64_t offset = std::exchange(offset_, offset_ + size);
        if (file_ == nullptr &&
            reinterpret_cast<std::uintptr_t>(memory_ + offset) % alignof(Entity) == 0) {
            return {memory_ + offset, static_cast<std::size_t>(size)};
        }
        const std::span<std::byte> bytes = buffer_.allocate(size);
        if (file_ == nullptr) {
            std::copy_n(memory_ + offset, bytes.size(), bytes.data());
        } else if (file_->read_at(offset, bytes) != size) {
            throw_corrupt_file("it was truncated while it was being read");
        }
        return bytes;
    }

    [[nodiscard]] std::uint64_t get_remaining_bytes() const noexcept { return size_ - offset_; }

private:
    const std::byte* memory_ = nullptr;
    stored::InputFile* file_ = nullptr;
    std::uint64_t size_;
    std::uint64_t offset_ = 0;
    BlockBuffer buffer_;
};

} // namespace cairn::snapshot
