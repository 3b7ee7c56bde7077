// System calls on the process's address space. Each platform defines them in its own file.
// The system may ignore the advice on pages.
module;

#include <cstddef>
#include <span>

export module cairn:address_space;

export namespace cairn::detail {

/// Whether `request_huge_pages` has an effect.
extern const bool supports_huge_pages;

/// Returns the pages of `page_size` bytes that lie completely within `size` bytes at `data`.
std::span<std::byte> get_contained_pages(std::size_t page_size, void* data,
                                         std::size_t size) noexcept;

/// `pages` starts at a multiple of `huge_page_size`.
void request_huge_pages(std::span<std::byte> pages) noexcept;

/// Maps the contained pages now, unless the last one is already mapped.
void populate_pages(void* data, std::size_t size) noexcept;

/// Returns the contained pages to the system. They stay usable, and lose their contents.
void discard_pages(void* data, std::size_t size) noexcept;

/// Whether `address` is in the program or in a loaded shared library. False if statically linked.
bool is_in_loaded_binary(const void* address) noexcept;

/// Returns the range that the calling thread's stack may grow to, or an empty one if it is unknown.
[[nodiscard]] std::span<const std::byte> get_thread_stack() noexcept;

} // namespace cairn::detail
