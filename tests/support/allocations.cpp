// Replaces the global allocation functions, to count allocations and to inject failures.
#include "support/allocations.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace {

thread_local std::size_t allocation_count = 0;
thread_local std::size_t failing_allocation = 0;

bool should_fail_allocation() noexcept {
#ifdef _WIN32
    // MinGW's std::filesystem ignores some failures, so all later allocations fail too.
    return ++allocation_count >= failing_allocation && failing_allocation != 0;
#else
    return ++allocation_count == failing_allocation;
#endif
}

// No aligned malloc is portable, so this stores the address from malloc before the aligned one.
void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
    if (should_fail_allocation()) {
        return nullptr;
    }
    std::size_t capacity = bytes + alignment;
    void* const block = capacity < bytes ? nullptr : std::malloc(capacity + sizeof(void*));
    if (block == nullptr) {
        return nullptr;
    }
    void* start = static_cast<void*>(static_cast<void**>(block) + 1);
    std::align(alignment, bytes, start, capacity);
    static_cast<void**>(start)[-1] = block;
    return start;
}

void free_aligned(void* start) noexcept {
    if (start != nullptr) {
        std::free(static_cast<void**>(start)[-1]);
    }
}

void* throw_if_null(void* block) {
    return block != nullptr ? block : throw std::bad_alloc{};
}

void* allocate(std::size_t bytes) noexcept {
    return should_fail_allocation() ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
}

} // namespace

std::size_t support::get_allocation_count() {
    return allocation_count;
}

void support::fail_allocation(std::size_t ordinal) {
    failing_allocation = ordinal == 0 ? 0 : allocation_count + ordinal;
}

void* operator new(std::size_t bytes) {
    return throw_if_null(allocate(bytes));
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
    return allocate(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return throw_if_null(allocate(bytes, static_cast<std::size_t>(alignment)));
}
void operator delete(void* block) noexcept {
    std::free(block);
}
void operator delete(void* block, std::size_t) noexcept {
    std::free(block);
}
void operator delete(void* block, std::align_val_t) noexcept {
    free_aligned(block);
}
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
    free_aligned(block);
}
