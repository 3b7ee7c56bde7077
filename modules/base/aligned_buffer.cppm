// Aligned, uninitialized memory.
module;

#include <cstddef>
#include <utility>

export module cairn:aligned_buffer;

export namespace cairn::detail {

inline constexpr std::size_t cache_line_size = 64;
inline constexpr std::size_t huge_page_size = std::size_t{2} << 20U;

/// Returns the smallest multiple of `step` that is at least `value`.
constexpr std::size_t round_up(std::size_t value, std::size_t step) noexcept {
    return (value + step - 1) / step * step;
}

/// Owns uninitialized memory from `operator new`. A large buffer requests huge pages, because page
/// faults are most of the cost of filling it.
class AlignedBuffer {
public:
    AlignedBuffer() noexcept = default;
    explicit AlignedBuffer(std::size_t size, std::size_t alignment = cache_line_size);
    inline AlignedBuffer(AlignedBuffer&& other) noexcept { *this = std::move(other); }
    inline AlignedBuffer& operator=(AlignedBuffer&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(alignment_, other.alignment_);
        return *this;
    }
    ~AlignedBuffer();

    [[nodiscard]] inline std::byte* data() const noexcept { return data_; }
    [[nodiscard]] inline std::size_t size() const noexcept { return size_; }

private:
    std::byte* data_ = nullptr;
    std::size_t size_ = 0;
    std::size_t alignment_ = cache_line_size;
};

/// Advises the system that `size` bytes at `data` are about to be written, to avoid page faults.
void prefault_pages(void* data, std::size_t size) noexcept;

} // namespace cairn::detail
