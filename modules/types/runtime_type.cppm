// Component types that are defined at run time.
module;

#include <cstddef>
#include <memory>
#include <string>

export module cairn:runtime_type;

import :component_type;

export namespace cairn::detail {

/// The function table of a type that has no C++ definition. A `std::shared_ptr` must own it: each
/// world that uses the type shares the ownership.
class RuntimeType : public std::enable_shared_from_this<RuntimeType> {
public:
    RuntimeType(const RuntimeType&) = delete;
    RuntimeType& operator=(const RuntimeType&) = delete;
    virtual ~RuntimeType();

    /// Returns the description, whose `runtime_type` is this object.
    [[nodiscard]] inline const ComponentType& get_type() const noexcept { return type_; }

    /// Implement `ComponentType::relocate` and `ComponentType::destroy`.
    virtual void relocate_values(void* destination, void* source,
                                 std::size_t count) const noexcept = 0;
    virtual void destroy_values(void* values, std::size_t count) const noexcept = 0;

protected:
    /// If `is_trivial`, values are moved with `memcpy`, and neither function is called.
    /// Throws `ErrorCode::invalid_argument` if `traits` are both symmetric and acyclic.
    RuntimeType(std::string name, std::size_t size, std::size_t alignment, bool is_trivial,
                RelationTraits traits = {});

private:
    std::string name_;
    ComponentType type_;
};

} // namespace cairn::detail
