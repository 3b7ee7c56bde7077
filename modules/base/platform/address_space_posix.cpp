// Page advice, shared library lookup and stack bounds on POSIX systems.
module;

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <span>

module cairn;

namespace cairn::detail {
namespace {

std::size_t get_page_size() noexcept {
    return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

} // namespace

#ifdef __linux__
const bool supports_huge_pages = true;

void request_huge_pages(std::span<std::byte> pages) noexcept {
    ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

// Populating takes half as long as a fault for each page, but longer than writing mapped pages.
void populate_pages(void* data, std::size_t size) noexcept {
    constexpr int populate_write = 23; // Older C libraries lack MADV_POPULATE_WRITE.
    const std::span<std::byte> pages = get_contained_pages(get_page_size(), data, size);
    unsigned char residency = 0;
    if (!pages.empty() && ::mincore(pages.last(get_page_size()).data(), 1, &residency) == 0 &&
        residency % 2 == 0) {
        ::madvise(pages.data(), pages.size(), populate_write);
    }
}
#else
const bool supports_huge_pages = false;
void request_huge_pages(std::span<std::byte> /*pages*/) noexcept {}
void populate_pages(void* /*data*/, std::size_t /*size*/) noexcept {}
#endif

void discard_pages(void* data, std::size_t size) noexcept {
    if (const auto pages = get_contained_pages(get_page_size(), data, size); !pages.empty()) {
        ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
    }
}

bool is_in_loaded_binary(const void* address) noexcept {
    Dl_info info{};
    return ::dladdr(address, &info) != 0;
}

// Only on glibc: musl reports the current size of the main thread's stack, not its maximum.
std::span<const std::byte> get_thread_stack() noexcept {
    thread_local const std::span<const std::byte> stack = [] {
        void* start = nullptr;
        std::size_t size = 0;
#ifdef __GLIBC__
        if (pthread_attr_t attributes; ::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
            ::pthread_attr_getstack(&attributes, &start, &size);
            ::pthread_attr_destroy(&attributes);
        }
#endif
        return std::span{static_cast<const std::byte*>(start), size};
    }();
    return stack;
}

} // namespace cairn::detail
