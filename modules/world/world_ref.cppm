// What other modules need in order to refer to a world, and to run user code on it safely.
module;

#include <vector>

export module cairn:world_ref;

import :entity;
import :query_base;
import :weak_ref;

export namespace cairn::detail {

struct WorldImpl;

/// Refers to the contents of a world, whichever `World` object they are moved to.
using WorldRef = WeakRef<WorldImpl>;

/// Throws `ErrorCode::expired` if `world` was moved from.
[[nodiscard]] WorldRef get_world_ref(const World& world);

/// Returns the `World` that now holds the contents of `reference`. Throws `ErrorCode::expired`.
[[nodiscard]] World& get_world(const WorldRef& reference);

/// Returns, sorted, the entities from `Commands::create` that do not have their components yet.
[[nodiscard]] std::vector<Entity> get_pending_entities(const World& world);

/// If `world` is destroyed or assigned to, defers the deletion of its old contents until this
/// object is destroyed. It requires exclusive access to the world.
class WorldPin {
public:
    explicit WorldPin(WorldImpl& world) noexcept;
    WorldPin(const WorldPin&) = delete;
    WorldPin& operator=(const WorldPin&) = delete;
    ~WorldPin();

private:
    WorldImpl& world_;
};

} // namespace cairn::detail
