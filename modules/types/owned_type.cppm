// A world's own copy of a type's description.
module;

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

module cairn:owned_type;

import :component_type;
import :runtime_type;
import :type_key;

namespace cairn::detail {

/// Removes the "@colony" from "Rock@colony", which GCC writes for a type of another module.
[[nodiscard]] std::string strip_module_names(std::string_view spelling) {
    std::string name{spelling};
    for (std::size_t i = name.find('@'); i != std::string::npos; i = name.find('@', i)) {
        name.erase(i, name.find_first_of(":,<> ", i) - i);
    }
    return name;
}

/// Whether one binary has two types with the key of `type`.
[[nodiscard]] bool is_ambiguous_type(const ComponentType& type);

/// A copy of a type's description that outlives the plug-in or schema that made it. When that
/// plug-in is unloaded, it switches to the functions of another binary that uses the type.
class OwnedType : public ComponentType {
public:
    explicit OwnedType(const ComponentType& type);
    OwnedType(const OwnedType&) = delete;
    OwnedType& operator=(const OwnedType&) = delete;
    ~OwnedType();

    /// Throws if `other`, which has the same key, is known to be a different type.
    inline void check_same_type(const ComponentType& other) const {
        if (conflicts_with(other)) [[unlikely]] {
            throw_ambiguous_type(*this);
        }
    }

    /// Switches to the functions of `type`, which has the same key, if its own were unloaded.
    void rebind_if_unloaded(const ComponentType& type);

private:
    friend class TypeRecord;

    std::string name_;
    std::shared_ptr<const RuntimeType> runtime_type_owner_;
    TypeRecord* record_ = nullptr; // Null for a run-time type.
    std::size_t record_index_ = 0;
};

} // namespace cairn::detail
