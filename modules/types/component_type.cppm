// The concepts for components, and the description of a type that type-erased code uses.
module;

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

export module cairn:component_type;

import :entity;
import :type_key;
import :value_operations;

export namespace cairn {

/// Any movable type, other than a pointer or a bare `Entity`: wrap those in a struct. Its move
/// constructor and its destructor must neither throw nor use the world.
template <class T>
concept Component = std::is_move_constructible_v<T> && std::is_same_v<T, std::decay_t<T>> &&
                    !std::is_pointer_v<T> && !std::is_same_v<T, Entity> &&
                    !requires { typename T::cairn_parent_type; };

/// A component, optionally `const`.
template <class T>
concept MaybeConstComponent = Component<std::remove_const_t<T>>;

/// An empty component. It marks an entity, and occupies no memory.
template <class T>
concept Tag = Component<T> && std::is_empty_v<T>;

/// The rules of a relation, which its type declares as
/// `static constexpr cairn::RelationTraits relation_traits{...};`.
struct RelationTraits {
    /// A source has at most one target, so a new link replaces its old one.
    bool exclusive = false;
    /// A link has no direction: each end is a source and a target of the other. It has one value.
    bool symmetric = false;
    /// A link that would close a cycle throws. It cannot be combined with `symmetric`.
    bool acyclic = false;
    /// Destroying a target destroys its sources.
    bool destroy_with_target = false;

    constexpr bool operator==(const RelationTraits&) const noexcept = default;
};

} // namespace cairn

export namespace cairn::detail {

class RuntimeType;
class TypeRecord;
class TypeRegistration;

/// The identity, layout and function table of a type.
struct ComponentType {
    TypeKey hash = 0;                    ///< The key, or zero if that comes from `origin`.
    const TypeKey* linked_key = nullptr; ///< Overrides `hash` if not null.
    std::string_view name = {};
    std::uint32_t size = 0; ///< Zero for a tag.
    std::uint32_t alignment = 1;
    /// Implements `relocate`. Null if `memcpy` does.
    void (*relocator)(void*, void*, std::size_t, const ComponentType&) noexcept = nullptr;
    /// Implements `destroy`. Null if the type is trivially destructible.
    void (*destroyer)(void*, std::size_t, const ComponentType&) noexcept = nullptr;
    const void* origin = nullptr;                   ///< Unique to the type within one binary.
    const void* binary = nullptr;                   ///< Unique to the program or shared library.
    const RuntimeType* runtime_type = nullptr;      ///< Null for a C++ type.
    const TypeRegistration* registration = nullptr; ///< Null for a run-time type.
    std::uint64_t layout_hash = 0; ///< `hash_type`, even if the key comes from `origin`.
    /// Whether one binary has two types with this key. Only an `OwnedType` sets it.
    bool is_ambiguous = false;
    RelationTraits relation_traits = {}; ///< They apply where the type is used as a relation.
    /// The process's registration count when the last binary that provided the functions
    /// unregistered. Zero while a provider is registered.
    std::uint64_t unload_sequence = 0;

    [[nodiscard]] inline TypeKey get_key() const noexcept {
        if (linked_key != nullptr) {
            return *linked_key;
        }
        return hash != 0 ? hash : mix_hash(reinterpret_cast<std::uintptr_t>(origin) ^ layout_hash);
    }

    /// Whether `other`, which has the same key, is known to be a different type.
    [[nodiscard]] inline bool conflicts_with(const ComponentType& other) const noexcept {
        return other.origin != origin && other.binary == binary;
    }

    /// Moves `count` values to uninitialized memory, and destroys those at `source`. Aborts the
    /// process if the type's plug-in is unloaded.
    inline void relocate(void* destination, void* source, std::size_t count) const noexcept {
        if (relocator != nullptr) {
            if (unload_sequence != 0) [[unlikely]] {
                abort_if_unloaded();
            }
            relocator(destination, source, count, *this);
        } else {
            std::memcpy(destination, source, count * size);
        }
    }

    /// Destroys `count` values. Does nothing if the type's plug-in is unloaded.
    inline void destroy(void* values, std::size_t count) const noexcept {
        if (destroyer != nullptr && (unload_sequence == 0 || is_process_exiting())) {
            destroyer(values, count, *this);
        }
    }

    /// Whether the functions were unregistered by the exit of the process, and so can be called.
    [[nodiscard]] bool is_process_exiting() const noexcept;
    void abort_if_unloaded() const noexcept;
};

/// Throws `ErrorCode::invalid_argument`, because another type has the name and size of `type`.
[[noreturn]] void throw_ambiguous_type(const ComponentType& type);

/// Returns the name of `type` without the parts that depend on the compiler or the module: spaces,
/// and anonymous or function scopes. It has at most 1,024 bytes.
[[nodiscard]] std::string get_portable_name(const ComponentType& type);

/// Returns a tag that stands for a type known only by its `portable_name`, which it refers to. An
/// archetype with one never has rows. It reserves an index in the order of archetypes, which the
/// archetype with the real type takes when that is created.
[[nodiscard]] ComponentType make_placeholder_type(std::string_view portable_name) noexcept;

/// Whether `type` comes from `make_placeholder_type`.
[[nodiscard]] bool is_placeholder(const ComponentType& type) noexcept;

/// Records that a binary provides the functions of `type`, for as long as that binary is loaded.
class TypeRegistration {
public:
    explicit TypeRegistration(const ComponentType& type);
    TypeRegistration(const TypeRegistration&) = delete;
    TypeRegistration& operator=(const TypeRegistration&) = delete;
    ~TypeRegistration();

private:
    const ComponentType* type_;
    TypeRecord* record_;
};

template <class = void>
#ifndef _WIN32
[[gnu::visibility("hidden")]]
#endif
inline char this_binary = 0;

template <class T>
consteval ComponentType describe_type(const void* origin, const TypeRegistration* registration) {
    ComponentType type{.name = parse_type_name(get_signature<T>()), .origin = origin};
    type.binary = &this_binary<>;
    type.registration = registration;
    type.layout_hash = hash_type<T>();
    type.hash = is_local_name(type.name) ? 0 : type.layout_hash;
    if (type.hash != 0 && has_linked_key(type.name)) {
        type.linked_key = &linked_type_key<T>;
    }
    if constexpr (requires { T::relation_traits; }) {
        static_assert(std::is_same_v<decltype(T::relation_traits), const RelationTraits>,
                      "declare relation_traits as a static constexpr cairn::RelationTraits");
        static_assert(!T::relation_traits.symmetric || !T::relation_traits.acyclic,
                      "a relation cannot be symmetric and acyclic, because every symmetric link "
                      "is a cycle; remove one of the two traits");
        type.relation_traits = T::relation_traits;
    }
    if constexpr (!std::is_empty_v<T>) {
        type.size = sizeof(T);
        type.alignment = alignof(T);
        if constexpr (!std::is_trivially_copyable_v<T>) {
            type.relocator = relocate_array<T>;
        }
        if constexpr (!std::is_trivially_destructible_v<T>) {
            type.destroyer = destroy_array<T>;
        }
    }
    return type;
}

template <class T>
struct RegistrationOf : TypeRegistration {
    RegistrationOf();
};

/// Constructed when a binary that uses `T` is loaded, and destroyed when it is unloaded.
template <class T>
inline RegistrationOf<T> type_registration;

/// The description of `T`.
template <class T>
inline constexpr ComponentType component_type =
    describe_type<T>(&component_type<T>, &type_registration<T>);

template <class T>
RegistrationOf<T>::RegistrationOf() : TypeRegistration{component_type<T>} {}

/// Returns the key of `T`, ignoring `const`.
template <class T>
inline TypeKey get_type_key() noexcept {
    return component_type<std::remove_const_t<T>>.get_key();
}

} // namespace cairn::detail
