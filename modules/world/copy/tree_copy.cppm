// The type-erased copy of an entity and its descendants, behind `clone` and `instantiate`.
module;

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

export module cairn:tree_copy;

import :component_type;
import :entity;
import :value_buffer;
import :world;

export namespace cairn::detail {

enum class CopyMode : std::uint8_t {
    clone,       ///< The copy has every tag, and in the same world the root's parent.
    instantiate, ///< The copy has no `Prefab` tag, and its root has no parent.
};

struct CopyRequest {
    const World* source = nullptr;
    Entity root = {};
    CopyMode mode = CopyMode::clone;
    std::size_t copy_count = 1;
    /// They replace or add to the components of each copy's root.
    std::span<const FillValue> overrides = {};
    /// If not null, this living entity becomes the root of the only copy. The components and links
    /// that it has already take precedence.
    Entity existing_root = {};
    /// If not null, receives the root of each copy.
    std::vector<Entity>* roots = nullptr;
};

/// How the values of one type are copied.
struct CopyMethod {
    const ComponentType* type = nullptr; ///< The type in the target world.
    const void* binding = nullptr; ///< The `ValueCloner`'s own data, or null to copy the bytes.
};

/// Values of one type that are constructed before the target world changes.
struct StagedColumn {
    CopyMethod method = {};
    std::span<const void* const> sources = {};
    /// Uninitialized memory for one value for each of `sources` in the first copy, and so on.
    std::byte* values = nullptr;
    std::size_t constructed_count = 0; ///< The values that are destroyed after an exception.
};

/// Tells what an entity reference becomes in a copy.
class ReferenceMap {
public:
    /// Returns the copy of `entity` if that is in the tree. Null stays null. Any other entity is
    /// unchanged within one world, and becomes a distinct, permanently dead id in another.
    virtual Entity map_entity(Entity entity, std::size_t copy_index) = 0;

protected:
    ~ReferenceMap() = default;
};

/// Copies the values whose bytes alone are not a copy.
class ValueCloner {
public:
    /// Throws if `type` cannot be copied. `role` is for the message, such as "relation".
    [[nodiscard]] virtual CopyMethod find_method(const ComponentType& type,
                                                 std::string_view role) const = 0;

    /// Constructs the values of `columns` for `copy_count` copies.
    virtual void construct_values(std::span<StagedColumn> columns, std::size_t copy_count,
                                  ReferenceMap& references) const = 0;

    /// Within one world, cloners with equal ids have the same methods, so those are cached.
    std::uint64_t cloner_id;

protected:
    inline explicit ValueCloner(std::uint64_t id) noexcept : cloner_id{id} {}
    ~ValueCloner() = default;
};

/// Adds the requested copies to `target`, and returns the root of the last. Their ids are assigned
/// copy by copy, in the order of the originals' archetypes, and then breadth first. Then it runs
/// `on_add`, `on_set` and `on_link`. If anything else throws, `target` is unchanged.
Entity copy_tree(World& target, const CopyRequest& request, const ValueCloner& cloner);

} // namespace cairn::detail
