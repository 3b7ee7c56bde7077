// The component types of the model test, and type-erased access to them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

import cairn.schema;

namespace model_test {

using cairn::Entity;
using cairn::World;

struct Inventory {
    std::unordered_set<int> keys;
};

enum class OrderKind : std::uint8_t { idle, fishing, mining };

/// Has padding, an enum and an entity reference.
struct Order {
    OrderKind kind = OrderKind::idle;
    Entity target = {};
};

/// Only the mod's schema has this type, so the tested world holds it as an unknown type.
struct Mana {
    int points = 0;
    Entity source = {};
};

struct Position {
    int x = 0;
};

struct Sprite {
    int handle = 0;
};

/// A tag that no schema has.
struct Marker {};
struct Selected {};

struct Likes {};

/// Sorted as an archetype sorts its types, by descending alignment and then by name. Hooks for
/// several components of one entity run in that order.
enum class ComponentId : std::uint8_t {
    inventory,
    order,
    owner, ///< A Cereal type with a `shared_ptr`.
    mana,
    position,
    sprite, ///< Transient.
    disabled,
    prefab,
    marker,
    selected
};
inline constexpr std::size_t component_count = 10;

/// Sorted by name, which is the order in which `destroy` processes them.
enum class RelationId : std::uint8_t { child_of, holds, likes, marries, targets, touches };
inline constexpr std::array relation_ids{RelationId::child_of, RelationId::holds,
                                         RelationId::likes,    RelationId::marries,
                                         RelationId::targets,  RelationId::touches};

enum class Event : std::uint8_t { add, set, remove, link, unlink, reset };

/// The value of any component or link. Each type stores a subset of the members.
struct Value {
    int number = 0;
    Entity reference = {};
    std::uintptr_t object = 0; ///< Identifies a shared object; zero if there is none.
    bool is_opaque = false;    ///< The type is unknown, so the other members cannot be read.
    bool is_disabled = false;
};
using Values = std::map<ComponentId, Value>;

/// The calls on one component type.
struct ComponentAccess {
    std::string_view name;
    /// Returns `value` without the parts that the type does not store.
    Value (*normalize)(const Value& value);
    std::optional<Value> (*read)(const World&, Entity);
    /// Writes through the reference that `get` returns.
    void (*write)(World&, Entity, const Value&);
    /// Calls `set` on `destination` with a reference to the component of `source`.
    void (*copy)(World&, Entity source, Entity destination);
    std::optional<Value> (*read_resource)(const World&);
    /// Removes the resource if `value` is empty.
    void (*set_resource)(World&, const std::optional<Value>& value);
    cairn::Hook (*add_hook)(World&, Event, std::function<void(World&, Entity)>);
    /// Returns `query.with<T>()` if `is_required`, and otherwise `query.without<T>()`.
    cairn::Query<> (*filter)(const cairn::Query<>& query, bool is_required);
    void (*set_enabled)(World&, Entity, bool is_enabled);
    void (*record_enabled)(cairn::Commands&, Entity, bool is_enabled);
    /// With `filters_rows`, it applies `where(has_even_index)` to the query.
    void (*set_all_enabled)(const cairn::Query<>&, bool filters_rows, bool is_enabled);
};

/// The calls that take several component types at once.
struct BundleAccess {
    std::vector<ComponentId> ids;
    Entity (*create)(World&, const Values&);
    std::vector<Entity> (*create_many)(World&, std::size_t count, const Values&);
    void (*set)(World&, Entity, const Values&);
    void (*remove)(World&, Entity);
    void (*reserve)(World&, std::size_t count);
    Entity (*record_create)(cairn::Commands&, const Values&);
    void (*record_set)(cairn::Commands&, Entity, const Values&);
    void (*record_remove)(cairn::Commands&, Entity);
    /// With `filters_rows`, these two apply `where(has_even_index)` to the query.
    void (*set_all)(const cairn::Query<>&, bool filters_rows, const Values&);
    void (*remove_all)(const cairn::Query<>&, bool filters_rows);
    /// These two record the call if `commands` is not null.
    void (*set_recursive)(World&, cairn::Commands* commands, Entity root, const Values&);
    void (*remove_recursive)(World&, cairn::Commands* commands, Entity root);
};

/// The calls on one relation type.
struct RelationAccess {
    std::string_view name;
    cairn::RelationTraits traits;
    bool has_value;
    /// Without `value`, a new link gets the default.
    bool (*link)(World&, Entity source, Entity target, const std::optional<Value>& value);
    bool (*unlink)(World&, Entity source, Entity target);
    void (*record_link)(cairn::Commands&, Entity source, Entity target,
                        const std::optional<Value>& value);
    void (*record_unlink)(cairn::Commands&, Entity source, Entity target);
    /// These two use `get_link`, and do nothing for a tag.
    Value (*read)(const World&, Entity source, Entity target);
    void (*write)(World&, Entity source, Entity target, const Value&);
    cairn::Related (*get_targets)(const World&, Entity source);
    cairn::Related (*get_sources)(const World&, Entity target);
    /// Returns the sum of `target_count` and `source_count`.
    std::size_t (*count_links)(const World&, Entity);
    cairn::Hook (*add_hook)(World&, Event, std::function<void(World&, Entity, Entity)>);
    /// Calls `with_link` if `is_required`, and otherwise `without_link`.
    cairn::Query<> (*filter)(const cairn::Query<>& query, bool is_required,
                             std::optional<Entity> target);
};

inline constexpr auto has_even_index = [](Entity entity) { return entity.index() % 2 == 0; };

const ComponentAccess& get_access(ComponentId id);
const RelationAccess& get_access(RelationId id);

/// Returns the bundles that operations choose from. None has `Mana`. The last three are
/// `Disabled`, `Prefab` and `Marker`, which no other has.
std::span<const BundleAccess> get_bundles();

/// Returns every entity, in row order.
std::vector<Entity> list_entities(const World& world);

/// Returns the components of the living `entity`.
Values read_values(const World& world, Entity entity);

enum class SchemaId : std::uint8_t {
    current,  ///< Keeps `Mana` as an unknown type.
    previous, ///< The same types in older versions, so `current` upgrades and migrates its saves.
    mod       ///< `current` with `Mana`.
};
const cairn::Schema& get_schema(SchemaId id);

/// What the upgrade of `Position`, and then the migration of its components, do to `x`.
constexpr int upgrade_position(int x) {
    return x + 1;
}
constexpr int migrate_position(int x) {
    return x * 2 % 1000;
}

} // namespace model_test
