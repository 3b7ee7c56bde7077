// The templates that users specialize to say how a type is stored.
module;

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

export module cairn.schema:customization;

export namespace cairn {

/// Specialize this to list the fields of a type that you cannot change, or that is no aggregate:
/// `static void visit(auto& v, auto&& field) { field("x", v.x); field("y", v.y); }`. Every call
/// must list the same fields in the same order. It overrides every way of storing `T` but
/// `StoredAs`.
template <class T>
struct Fields {};

/// Specialize this to store `T` as another type `S` that Cairn can store, with the functions
/// `static S to_stored(const T&)` and `static T from_stored(S)`. A save is then the same as if the
/// field were an `S`. `to_stored` must accept `T{}`, if that exists, and may return a reference or
/// a `std::string_view`. `from_stored` may throw to reject a value, which fails the load.
template <class T>
struct StoredAs {
    using IsUnspecialized = void; ///< Only the primary template has this member.
};

} // namespace cairn

namespace cairn::bridge {

/// Makes argument-dependent lookup search <cairn/cereal.hpp> and <cairn/glm.hpp>, if the user
/// included them.
template <class T>
struct LookupTag {};

} // namespace cairn::bridge

namespace cairn::stored {

struct NoOpFieldVisitor {
    void operator()(std::string_view, auto&) const {}
};

template <class T>
concept HasFields = requires(T& value, NoOpFieldVisitor field) { Fields<T>::visit(value, field); };

template <class T>
concept HasStoredAs = !requires { typename StoredAs<T>::IsUnspecialized; };

template <class T>
using ToStoredResult =
    std::remove_cvref_t<decltype(StoredAs<T>::to_stored(std::declval<const T&>()))>;

/// The type that `T` is stored as.
template <class T>
using StoredAsType = std::conditional_t<std::same_as<ToStoredResult<T>, std::string_view>,
                                        std::string, ToStoredResult<T>>;

template <class T>
concept HasValidStoredAs = requires(StoredAsType<T> stored) {
    requires !std::same_as<StoredAsType<T>, T>;
    { StoredAs<T>::from_stored(std::move(stored)) } -> std::convertible_to<T>;
};

template <class T>
concept HasCerealCodec = requires { find_cereal_codec(bridge::LookupTag<T>{}); };

template <HasCerealCodec T>
using CerealCodecOf = decltype(find_cereal_codec(bridge::LookupTag<T>{}));

/// Describes the glm type that `T` is, or derives from.
template <class T>
using GlmTraitsOf = decltype(find_glm_traits(bridge::LookupTag<T>{}, std::declval<const T*>()));

template <class T>
concept GlmType = std::same_as<typename GlmTraitsOf<T>::Type, T>;

} // namespace cairn::stored
