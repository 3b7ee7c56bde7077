// Checkpoints and transactions: in-memory copies of a world that it can be restored to.
module;

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

export module cairn.history:checkpoint;

import cairn.schema;

export namespace cairn {

class Checkpoint;

/// Copies into memory all that a save of `world` would hold. Throws `ErrorCode::unknown_type` if
/// `schema` lacks one of the world's types.
[[nodiscard]] Checkpoint checkpoint(const World& world, const Schema& schema);

/// Makes `world` exactly what it was at `checkpoint`, including the order of rows and of future
/// ids, and then runs `on_reset`. A transient component, and a value whose saved part is unchanged,
/// keep their entity's current value. Invalidates references to components. Throws
/// `ErrorCode::iterating` inside a loop or a hook. If it throws, `world` is unchanged.
void restore(World& world, const Checkpoint& checkpoint);

/// An immutable copy of a world, so copies share their bytes and threads may share it. It may
/// outlive its world and its schema, and may be restored into another world.
class Checkpoint {
public:
    /// Makes an empty checkpoint. Restoring it throws `ErrorCode::invalid_argument`.
    Checkpoint() noexcept = default;

    /// Returns whether it holds a copy of a world.
    inline explicit operator bool() const noexcept { return data_ != nullptr; }

private:
    friend Checkpoint checkpoint(const World& world, const Schema& schema);
    friend void restore(World& world, const Checkpoint& checkpoint);

    struct Data;
    std::shared_ptr<const Data> data_;
};

namespace detail {
void run_transaction(World& world, const Schema& schema, const std::function<void()>& work);
} // namespace detail

/// Calls `work` and returns its result. If it throws, restores `world` and its unapplied `Commands`
/// to their state before the call, and rethrows. Transactions nest, and each costs one checkpoint.
/// Inside a loop or a hook it throws `ErrorCode::iterating`, and does not call `work`.
template <std::invocable Work>
auto transaction(World& world, const Schema& schema, Work&& work) {
    using Result = std::remove_cvref_t<std::invoke_result_t<Work&>>;
    if constexpr (std::is_void_v<Result>) {
        detail::run_transaction(world, schema, std::ref(work));
    } else {
        std::optional<Result> result;
        detail::run_transaction(world, schema, [&] { result.emplace(work()); });
        return std::move(*result);
    }
}

} // namespace cairn
