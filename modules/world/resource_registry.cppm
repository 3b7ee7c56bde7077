// The resources of a world: one value of each type. Their addresses are stable, also across loads.
module;

#include <algorithm>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn:resource_registry;

import :aligned_buffer;
import :component_type;
import :error;
import :hash_map;
import :owned_type;
import :type_key;
import :value_operations;

namespace cairn::detail {

class ResourceRegistry {
public:
    struct Resource {
        /// Allocates memory, and then moves `value` into it with `move`.
        Resource(const ComponentType& value_type, void* value, MoveFunction move)
            : type{value_type},
              memory{std::max<std::size_t>(value_type.size, 1), value_type.alignment} {
            move(memory.data(), value, type);
        }
        Resource(const Resource&) = delete;
        Resource& operator=(const Resource&) = delete;
        ~Resource() { destroy_value(); }

        /// Destroys the value, if there is one, and keeps its memory.
        void destroy_value() noexcept {
            if (std::exchange(holds_value, false)) {
                type.destroy(memory.data(), 1);
            }
        }

        OwnedType type;
        AlignedBuffer memory;
        bool holds_value = true;
    };

    /// Returns the value of `type`, or null.
    [[nodiscard]] inline void* find(const ComponentType& type) const noexcept {
        const Resource* resource = resources_.find(type.get_key());
        return resource != nullptr && !resource->type.conflicts_with(type) ? resource->memory.data()
                                                                           : nullptr;
    }

    /// Throws because `find(type)` is null.
    [[noreturn]] void throw_missing(const ComponentType& type) const {
        if (resources_.find(type.get_key()) != nullptr) {
            throw_ambiguous_type(type);
        }
        fail(ErrorCode::missing_resource,
             "the world has no resource {}; add it with set_resource, or use try_resource "
             "if it may be absent",
             type.name);
    }

    /// Adds or replaces a resource, and returns its address. On failure, `value` is unchanged.
    void* set(const ComponentType& type, void* value, MoveFunction move) {
        if (Resource* existing = resources_.find(type.get_key())) {
            existing->type.check_same_type(type);
            existing->type.rebind_if_unloaded(type);
            type.destroy(existing->memory.data(), 1);
            move(existing->memory.data(), value, type);
            return existing->memory.data();
        }
        resources_.reserve(1);
        return resources_.insert(type.get_key(), std::make_unique<Resource>(type, value, move))
            .memory.data();
    }

    bool erase(const ComponentType& type) noexcept {
        const void* const value = find(type);
        resources_.erase_if(
            [&](const Resource& resource) { return resource.memory.data() == value; });
        return value != nullptr;
    }

    /// Destroys all values, in reverse order of creation.
    void clear() noexcept {
        ResourceRegistry empty;
        replace(empty, {});
    }

    /// Reserves capacity for `replace` to insert `extra_count` values.
    inline void reserve(std::size_t extra_count) { resources_.reserve(extra_count); }

    /// Moves in the values of `other`, reusing existing addresses. First destroys its own values in
    /// reverse order of creation, except those in `retained` that `other` lacks.
    void replace(ResourceRegistry& other, std::span<const TypeKey> retained) noexcept {
        for (const auto& [key, resource] : std::views::reverse(resources_.get_entries())) {
            if (other.resources_.find(key) != nullptr || !std::ranges::contains(retained, key)) {
                resource->destroy_value();
            }
        }
        for (const auto& [key, resource] : other.resources_.get_entries()) {
            if (Resource* existing = resources_.find(key)) {
                resource->type.relocate(existing->memory.data(), resource->memory.data(), 1);
                std::swap(existing->holds_value, resource->holds_value);
            }
        }
        resources_.erase_if([](const Resource& resource) { return !resource.holds_value; });
        for (auto& [key, resource] : other.resources_.release_entries()) {
            if (resource->holds_value) {
                resources_.insert(key, std::move(resource));
            }
        }
    }

    [[nodiscard]] inline const auto& get_entries() const noexcept {
        return resources_.get_entries();
    }

private:
    HashMap<Resource> resources_;
};

} // namespace cairn::detail
