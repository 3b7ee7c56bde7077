// The query term that reads a component of an entity's parent.
module;

#include <type_traits>

export module cairn:parent;

import :component_type;
import :kind;

export namespace cairn {

/// A query term and a system parameter, written `Parent<const T>`. It acts as a pointer to the `T`
/// of the entity's `ChildOf` parent, which is null if there is no parent or that has no enabled
/// `T`. A query with such a term visits a parent before its children.
template <MaybeConstComponent T>
class Parent {
    static_assert(std::is_const_v<T>, "siblings share their parent, so its component is read-only; "
                                      "write Parent<const T>");

public:
    using cairn_parent_type = detail::SingleComponent<T>;

    /// Null.
    Parent() noexcept = default;
    inline explicit Parent(T* value) noexcept : value_{value} {}

    inline explicit operator bool() const noexcept { return value_ != nullptr; }
    inline bool operator==(const T* pointer) const noexcept { return value_ == pointer; }

    [[nodiscard]] inline T* get() const noexcept { return value_; }
    /// These two require it not to be null.
    inline T& operator*() const noexcept { return *value_; }
    inline T* operator->() const noexcept { return value_; }

private:
    T* value_ = nullptr;
};

namespace detail {

template <class T>
concept IsParentTerm = requires { typename T::cairn_parent_type; };

} // namespace detail

} // namespace cairn
