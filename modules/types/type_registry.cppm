// The component types of one world.
//
// A load replaces the registry together with the archetypes, so anything that outlives a load
// refers to a type by its key.
module;

#include <memory>

module cairn:type_registry;

import :component_type;
import :hash_map;
import :owned_type;
import :type_key;

namespace cairn::detail {

class TypeRegistry {
public:
    /// Returns null if no type with `key` is registered.
    [[nodiscard]] inline const OwnedType* find_type(TypeKey key) const noexcept {
        return types_.find(key);
    }

    /// Registers `type` if it is new. Throws if a different type has its key.
    const OwnedType& register_type(const ComponentType& type) {
        if (OwnedType* existing = types_.find(type.get_key())) {
            if (existing != &type) {
                existing->check_same_type(type);
            }
            existing->rebind_if_unloaded(type);
            return *existing;
        }
        return types_.insert(type.get_key(), std::make_unique<OwnedType>(type));
    }

private:
    HashMap<OwnedType> types_;
};

} // namespace cairn::detail
