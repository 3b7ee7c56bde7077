// Type names, placeholder types and run-time types.
module;

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

module cairn;

import :owned_type;

namespace cairn::detail {
namespace {

constexpr char placeholder_origin = 0;

} // namespace

std::string get_portable_name(const ComponentType& type) {
    std::string name = strip_module_names(type.name);
    for (const std::string_view part : {"{anonymous}::", "(anonymous namespace)::", " "}) {
        for (std::size_t i = name.find(part); i != std::string::npos; i = name.find(part, i)) {
            name.erase(i, part.size());
        }
    }
    // Only GCC qualifies a local type with its function.
    if (const std::size_t scope = name.rfind(")::", name.find('<')); scope != std::string::npos) {
        name.erase(0, scope + 3);
    }
    constexpr std::size_t max_size = 1024;
    return name.substr(0, max_size);
}

ComponentType make_placeholder_type(std::string_view portable_name) noexcept {
    return {.hash = mix_hash(std::hash<std::string_view>{}(portable_name)),
            .name = portable_name,
            .origin = &placeholder_origin};
}

bool is_placeholder(const ComponentType& type) noexcept {
    return type.origin == &placeholder_origin;
}

void throw_ambiguous_type(const ComponentType& type) {
    fail(ErrorCode::invalid_argument,
         "two different types of one size are both called {}; rename one, or move it into a "
         "namespace",
         strip_module_names(type.name));
}

// The key comes from `this`, which no other type has while this one exists.
RuntimeType::RuntimeType(std::string name, std::size_t size, std::size_t alignment, bool is_trivial,
                         RelationTraits traits)
    : name_{std::move(name)}, type_{.name = name_, .origin = this, .runtime_type = this} {
    if (traits.symmetric && traits.acyclic) {
        fail(ErrorCode::invalid_argument,
             "relation {} cannot be symmetric and acyclic, because every symmetric link is a cycle",
             name_);
    }
    type_.relation_traits = traits;
    type_.size = static_cast<std::uint32_t>(size);
    type_.alignment = static_cast<std::uint32_t>(alignment);
    if (!is_trivial) {
        type_.relocator = [](void* destination, void* source, std::size_t count,
                             const ComponentType& type) noexcept {
            type.runtime_type->relocate_values(destination, source, count);
        };
        type_.destroyer = [](void* values, std::size_t count, const ComponentType& type) noexcept {
            type.runtime_type->destroy_values(values, count);
        };
    }
}

RuntimeType::~RuntimeType() = default;

} // namespace cairn::detail
