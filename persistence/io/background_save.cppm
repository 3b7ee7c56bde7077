// Saves that run on a background thread.
module;

#include <concepts>
#include <exception>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

export module cairn.schema:background_save;

import cairn;

// Every call on the future is in the library, which is always compiled with exceptions.
namespace cairn::stored {

/// A save to the file at `resolved_path`.
using SaveTask = std::function<void(const std::filesystem::path& resolved_path)>;

/// Queues for the `PathLock` of `path` now, and runs `task` on a new thread once it holds the lock.
std::future<void> start_save(const std::filesystem::path& path, SaveTask task);

bool is_save_finished(const std::future<void>& save);
void wait_for_save(const std::future<void>& save);

/// Waits for `save` and throws its error, or `ErrorCode::invalid_argument` if it is not valid.
void finish_save(std::future<void>& save);

/// Waits for `save`, if it is valid, and passes its error to the `SaveErrorHandler`.
void finish_unreported_save(std::future<void>& save) noexcept;

} // namespace cairn::stored

export namespace cairn {

/// Receives the error of a background save whose `Pending` was destroyed without a call of `get`.
using SaveErrorHandler = std::function<void(const std::exception& error)>;

/// Sets the process's handler, and returns the previous one. An empty `handler` selects the
/// default, which writes the message to standard error. The handler runs on the thread that
/// destroys the `Pending`; if it throws, the default runs too.
SaveErrorHandler set_save_error_handler(SaveErrorHandler handler);

/// A save that is running in the background. `get` throws its error. If `get` is not called,
/// assignment throws that error, and the destructor passes it to the `SaveErrorHandler`.
template <class Result = void>
class [[nodiscard]] Pending {
public:
    /// Holds no save.
    Pending() = default;

    /// Calls `task(resolved_path)` on a new thread, after all earlier saves to `path` have ended.
    template <std::invocable<const std::filesystem::path&> Task>
    Pending(const std::filesystem::path& path, Task task) {
        if constexpr (std::is_void_v<Result>) {
            save_ = stored::start_save(path, std::move(task));
        } else {
            result_ = std::shared_ptr<Result>{new Result{}};
            save_ = stored::start_save(path, [result = result_, run = std::move(task)](
                                                 const std::filesystem::path& resolved) mutable {
                *result = run(resolved);
            });
        }
    }

    /// Takes the save of `other`, which then holds none.
    Pending(Pending&& other) noexcept = default;

    /// Takes the save of `other`, waits for the previous save, and throws the previous save's
    /// error.
    Pending& operator=(Pending&& other) noexcept(false) {
        Pending swapped{std::move(other)};
        result_.swap(swapped.result_);
        std::swap(save_, swapped.save_);
        if (swapped.valid()) {
            stored::finish_save(swapped.save_);
        }
        return *this;
    }

    /// Waits for the save, and passes its error to the `SaveErrorHandler`.
    ~Pending() { stored::finish_unreported_save(save_); }

    /// Whether there is a save whose result `get` has not yet reported.
    [[nodiscard]] bool valid() const noexcept { return save_.valid(); }

    /// Whether `get` and `wait` would return without blocking.
    [[nodiscard]] bool ready() const { return stored::is_save_finished(save_); }

    /// Waits for the save, if there is one, without reporting its result.
    void wait() const { stored::wait_for_save(save_); }

    /// Waits for the save, and returns its result or throws its error. Afterwards this holds no
    /// save. Throws `ErrorCode::invalid_argument` unless `valid()`.
    Result get() {
        stored::finish_save(save_);
        if constexpr (!std::is_void_v<Result>) {
            return std::move(*result_);
        }
    }

private:
    std::shared_ptr<Result> result_;
    std::future<void> save_;
};

} // namespace cairn
