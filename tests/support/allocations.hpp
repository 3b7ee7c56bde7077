// Counts and fails the allocations of this thread. Link the target cairn_test_allocations.
#pragma once

#include <concepts>
#include <cstddef>
#include <new>

namespace support {

/// Returns how many times this thread has called `operator new`.
std::size_t get_allocation_count();

/// Makes this thread's allocation number `ordinal` from now throw: 1 is the next, and 0 is none.
void fail_allocation(std::size_t ordinal);

/// Runs `action` with its first allocation failing, then its second, and so on until it succeeds.
/// Calls `after_failure` after each failure, and returns how many there were.
template <std::invocable Action, std::invocable Check>
std::size_t fail_each_allocation(Action&& action, Check&& after_failure) {
    for (std::size_t ordinal = 1;; ++ordinal) {
        fail_allocation(ordinal);
        try {
            action();
            fail_allocation(0);
            return ordinal - 1;
        } catch (const std::bad_alloc&) {
            fail_allocation(0);
            after_failure();
        }
    }
}

} // namespace support
