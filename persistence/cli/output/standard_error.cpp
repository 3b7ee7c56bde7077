// What goes to standard error: error messages, and the progress bar of a long load or save.
module;

#include <cstdint> // indicators needs this first.

#include <indicators/indeterminate_progress_bar.hpp>

#include <unistd.h>

#include <chrono>
#include <functional>
#include <future>
#include <iostream>
#include <string>
#include <string_view>

module cairn.cli;

import cairn.schema;
import :text;

namespace cairn::cli {

void print_error(std::string_view message) {
    std::cerr << "cairn: " << detail::to_printable(message) << '\n';
}

void run_with_progress(const std::string& label, const std::function<void()>& task) {
    using namespace std::chrono_literals;
    namespace option = indicators::option;

    if (isatty(STDERR_FILENO) == 0) {
        task();
        return;
    }
    std::future<void> result = std::async(std::launch::async, task);
    if (result.wait_for(300ms) == std::future_status::timeout) {
        indicators::IndeterminateProgressBar bar{option::BarWidth{24}, option::Stream{std::cerr},
                                                 option::PostfixText{detail::to_printable(label)}};
        do {
            bar.tick();
        } while (result.wait_for(80ms) == std::future_status::timeout);
        std::cerr << "\r\033[K" << std::flush;
    }
    result.get();
}

} // namespace cairn::cli
