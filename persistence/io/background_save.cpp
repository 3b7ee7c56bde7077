// Starts and joins the threads of background saves, and reports their unhandled errors.
module;

#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

module cairn.schema;

namespace cairn::stored {
namespace {

struct SaveErrorHandlerState {
    std::mutex mutex;
    SaveErrorHandler handler;
};

// Never destroyed, because a static `Pending` reports its failure at exit.
SaveErrorHandlerState& get_save_error_handler_state() {
    static SaveErrorHandlerState& state = *new SaveErrorHandlerState;
    return state;
}

void report_save_error(const std::exception& error) noexcept {
    try {
        SaveErrorHandlerState& state = get_save_error_handler_state();
        std::unique_lock lock{state.mutex};
        const SaveErrorHandler handler = state.handler;
        lock.unlock();
        handler(error); // Throws if it is empty.
    } catch (...) {
        // `std::print` may throw.
        for (const char* text : {"cairn: a background save failed: ", error.what(), "\n"}) {
            std::fputs(text, stderr);
        }
    }
}

// The parameters are values, so that the captured world and then the lock are released when the
// task ends, and not when the future is destroyed.
void run_save_task(std::unique_ptr<PathLock> lock, SaveTask task) {
    lock->wait();
    std::exchange(task, nullptr)(lock->get_path());
    lock.reset();
}

} // namespace

std::future<void> start_save(const std::filesystem::path& path, SaveTask task) {
    try {
        return std::async(std::launch::async, run_save_task, std::make_unique<PathLock>(path),
                          std::move(task));
    } catch (const std::system_error& error) {
        detail::fail(ErrorCode::io, "cannot start a thread to save {}: {}", quote_path(path),
                     error.what());
    }
}

bool is_save_finished(const std::future<void>& save) {
    return !save.valid() || save.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

void wait_for_save(const std::future<void>& save) {
    if (save.valid()) {
        save.wait();
    }
}

void finish_save(std::future<void>& save) {
    if (!save.valid()) {
        detail::fail(ErrorCode::invalid_argument,
                     "no save is pending; check valid() before calling get()");
    }
    std::exchange(save, {}).get();
}

void finish_unreported_save(std::future<void>& save) noexcept {
    try {
        if (save.valid()) {
            finish_save(save);
        }
    } catch (const std::exception& error) {
        report_save_error(error);
    } catch (...) {
        report_save_error(std::bad_exception{});
    }
}

} // namespace cairn::stored

cairn::SaveErrorHandler cairn::set_save_error_handler(SaveErrorHandler handler) {
    stored::SaveErrorHandlerState& state = stored::get_save_error_handler_state();
    const std::scoped_lock lock{state.mutex};
    return std::exchange(state.handler, std::move(handler));
}
