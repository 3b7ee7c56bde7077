// Allocates aligned buffers, and requests huge pages for large ones.
module;

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <span>

module cairn;

namespace cairn::detail {
namespace {

// Returns false if the range contains no complete huge page.
bool try_request_huge_pages(void* data, std::size_t size) noexcept {
    const std::span<std::byte> pages = get_contained_pages(huge_page_size, data, size);
    if (!pages.empty()) {
        request_huge_pages(pages);
    }
    return !pages.empty();
}

} // namespace

std::span<std::byte> get_contained_pages(std::size_t page_size, void* data,
                                         std::size_t size) noexcept {
    if (std::align(page_size, page_size, data, size) == nullptr) {
        return {};
    }
    return {static_cast<std::byte*>(data), size - size % page_size};
}

void prefault_pages(void* data, std::size_t size) noexcept {
    constexpr std::size_t min_size = std::size_t{128} << 10U; // Amortizes the system call.
    if (size >= min_size && !try_request_huge_pages(data, size)) {
        populate_pages(data, size);
    }
}

AlignedBuffer::AlignedBuffer(std::size_t size, std::size_t alignment) : size_{size} {
    const bool is_huge = size >= huge_page_size && supports_huge_pages;
    alignment_ = std::max(alignment, is_huge ? huge_page_size : cache_line_size);
    data_ = static_cast<std::byte*>(::operator new(size, std::align_val_t{alignment_}));
    try_request_huge_pages(data_, size);
}

AlignedBuffer::~AlignedBuffer() {
    ::operator delete(data_, std::align_val_t{alignment_});
}

} // namespace cairn::detail
