// Page advice, shared library lookup and stack bounds on Windows.
module;

#include <cstddef>
#include <span>

#include <windows.h>

module cairn;

namespace cairn::detail {

const bool supports_huge_pages = false; // Large pages need a privilege that games do not have.
void request_huge_pages(std::span<std::byte> /*pages*/) noexcept {}
void populate_pages(void* /*data*/, std::size_t /*size*/) noexcept {}

void discard_pages(void* data, std::size_t size) noexcept {
    SYSTEM_INFO system;
    ::GetSystemInfo(&system);
    if (const auto pages = get_contained_pages(system.dwPageSize, data, size); !pages.empty()) {
        ::VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE);
    }
}

bool is_in_loaded_binary(const void* address) noexcept {
    HMODULE binary = nullptr;
    return ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                                static_cast<LPCWSTR>(address), &binary) != 0;
}

std::span<const std::byte> get_thread_stack() noexcept {
    ULONG_PTR low = 0;
    ULONG_PTR high = 0;
    ::GetCurrentThreadStackLimits(&low, &high);
    return {reinterpret_cast<const std::byte*>(low), high - low};
}

} // namespace cairn::detail
