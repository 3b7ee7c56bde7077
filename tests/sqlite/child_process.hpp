// Runs part of a test in a forked process. POSIX only.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include <exception>
#include <functional>

namespace support {

/// Calls `function` in a child process, which exits with 0, or with 1 if `function` throws.
inline pid_t start_child(const std::function<void()>& function) {
    const pid_t child = fork();
    if (child == 0) {
        try {
            function();
        } catch (const std::exception&) {
            _exit(1);
        }
        _exit(0);
    }
    BOOST_REQUIRE(child > 0);
    return child;
}

/// Returns the wait status of `child`, which is 0 for a successful exit.
inline int wait_for_child(pid_t child) {
    int status = 0;
    BOOST_REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

/// Whether `predicate` returns true in a child process.
inline bool evaluate_in_child(const std::function<bool()>& predicate) {
    return wait_for_child(start_child([&] { _exit(predicate() ? 0 : 2); })) == 0;
}

} // namespace support
