// Selects how a C++ type is stored, or finds why it cannot be.
module;

#include <cairn/bridge.hpp>
#include <cairn/detail/inheritance.hpp>

#include <concepts>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

export module cairn.schema:reflect;

import cairn;
import :aggregates;
import :byte_stream;
import :class_members;
import :customization;
import :representations;
import :standard_types;

namespace cairn::stored {

enum class StorageForm {
    scalar,
    string,
    path,
    array,
    list,
    set,
    map,
    flat_set,
    flat_map,
    optional,
    pointer, // A `unique_ptr`, stored as an optional.
    variant,
    expected,      // A variant of its value and its error.
    converted,     // As its `StoredAs` returns it.
    reinterpreted, // As its `Representation`.
    wrapper,       // As its only part: a base class, or the container of an adaptor.
    custom_fields, // A record whose `Fields` are specialized.
    glm_vector,    // A record: a vector or a quaternion.
    tuple,         // A record: a pair or a tuple.
    tag,           // A record without fields.
    aggregate,     // A record whose fields structured bindings find.
    described,     // A record whose fields Boost.Describe lists.
    reflected,     // A record whose fields C++26 reflection finds.
    tree,
    unsupported,
};

/// Why a type cannot be saved.
enum class TypeProblem {
    none,
    raw_pointer,
    reference,
    constant,
    incomplete,
    wide_number,
    narrow_float,
    bit_field,
    packed_field,
    union_type,
    base_class,
    constructor,
    hidden_members,
    unknown_standard_type,
    cereal_pointer,
    missing_cereal_header,
    missing_glm_header,
    invalid_stored_as,
    no_default,
    no_default_constructor,
};

struct FormSelection {
    constexpr FormSelection(StorageForm selected) : form{selected} {}
    constexpr FormSelection(TypeProblem found) : problem{found} {}

    StorageForm form = StorageForm::unsupported;
    TypeProblem problem = TypeProblem::none;
};

// A name that two bases declare is ambiguous, which detects even private members and templates.
struct CerealNames {
    void serialize();
    void save();
    void save_minimal();
};
template <class T>
struct WithCerealNames : T, CerealNames {};

template <class T>
concept HidesCerealName =
    !std::is_final_v<T> &&
    ((!requires { &WithCerealNames<T>::serialize; } && !requires { &T::serialize; }) ||
     (!requires { &WithCerealNames<T>::save; } && !requires { &T::save; }) ||
     (!requires { &WithCerealNames<T>::save_minimal; } && !requires { &T::save_minimal; }));

// Its template argument makes lookup also find the functions that users put in namespace cereal.
using AnyArchive = bridge::LookupTag<cereal::access>;

template <class T, class... Version>
concept TakesAnyArchive =
    requires(AnyArchive& archive, T& value) { serialize(archive, value, Version{}...); } ||
    requires(AnyArchive& archive, T& value) { save(archive, value, Version{}...); } ||
    requires(AnyArchive& archive, T& value) { save_minimal(archive, value, Version{}...); } ||
    requires(AnyArchive& archive, T& value) { value.serialize(archive, Version{}...); } ||
    requires(AnyArchive& archive, T& value) { value.save(archive, Version{}...); };

template <class T>
concept HasCerealFunctions = std::is_class_v<T> && (HidesCerealName<T> || TakesAnyArchive<T> ||
                                                    TakesAnyArchive<T, unsigned>);

// An empty class with Cereal functions may save static data.
template <class T>
consteval bool is_tag() {
    if constexpr (!std::is_empty_v<T> || std::same_as<T, std::monostate>) {
        return std::is_empty_v<T>;
    } else {
        return !HasCerealCodec<T> && !HasCerealFunctions<T>;
    }
}

/// An interface has only its pointer to virtual functions.
template <class T>
concept Stateless = std::is_empty_v<T> || (std::is_polymorphic_v<T> && sizeof(T) == sizeof(void*));

/// Returns the only base that has members, or void.
template <class Found = void>
consteval std::type_identity<Found> find_only_base(TypePack<>) {
    return {};
}

template <class Found = void, class Base, bool IsVirtual, class... Others>
consteval auto find_only_base(TypePack<BaseClass<Base, IsVirtual>, Others...>) {
    if constexpr (Stateless<Base>) {
        return find_only_base<Found>(TypePack<Others...>{});
    } else if constexpr (std::is_void_v<Found> && !IsVirtual) {
        return find_only_base<Base>(TypePack<Others...>{});
    } else {
        return std::type_identity<void>{};
    }
}

template <class Members>
using OnlyBase =
    std::conditional_t<Members::member_count == 0,
                       typename decltype(stored::find_only_base(typename Members::Bases{}))::type,
                       void>;

/// Returns a base of `T` that can be found without reflection, or else `T` or void.
template <class T>
consteval auto find_visible_base() {
    if constexpr (std::is_aggregate_v<T>) {
        return find_nonempty_base<T>();
    } else if constexpr (requires { typename GlmTraitsOf<T>; }) {
        return std::type_identity<typename GlmTraitsOf<T>::Type>{};
    } else if constexpr (requires(const T* value) { bridge::get_template_base(value); }) {
        return std::type_identity<decltype(bridge::get_template_base(std::declval<const T*>()))>{};
    } else {
        return std::type_identity<void>{};
    }
}

/// Returns the base that has all fields of `T`, or void.
template <class T>
consteval auto find_wrapped_base() {
    if constexpr (Described<T>) {
        return std::type_identity<OnlyBase<DescribedClass<T>>>{};
    } else if constexpr (has_reflection) {
        return std::type_identity<OnlyBase<ReflectedClass<T>>>{};
    } else {
        using Base = typename decltype(find_visible_base<T>())::type;
        if constexpr (std::is_void_v<Base> || std::same_as<Base, T>) {
            return std::type_identity<void>{};
        } else {
            return std::type_identity<
                std::conditional_t<bridge::AddsData<T, Base> || Stateless<Base>, void, Base>>{};
        }
    }
}

template <class T>
using WrappedBase = typename decltype(find_wrapped_base<T>())::type;

template <class T>
concept HasNonemptyBase = !std::is_void_v<typename decltype(find_visible_base<T>())::type> &&
                          !std::same_as<typename decltype(find_visible_base<T>())::type, T>;

template <class T>
concept SimpleAggregate = std::is_aggregate_v<T> && Decomposable<T> && !HasNonemptyBase<T> &&
                          !(has_reflection && has_unbound_field(FieldTypes<T>{}));

template <class T>
consteval FormSelection select_class_form() {
    if constexpr (HasCerealCodec<T>) {
        return StorageForm::tree;
    } else if constexpr (HasCerealFunctions<T>) {
        return TypeProblem::missing_cereal_header;
    } else if constexpr (is_instance_of<T, std::unique_ptr> ||
                         standard_type<T> == StandardType::shared_pointer) {
        return TypeProblem::cereal_pointer;
    } else if constexpr (std::is_union_v<T>) { // NOLINT(bugprone-branch-clone)
        return TypeProblem::union_type;
    } else if constexpr (!Described<T> && type_name_of<T>.starts_with("glm::")) {
        return TypeProblem::missing_glm_header;
    } else if constexpr (!std::is_class_v<T>) { // NOLINT(bugprone-branch-clone)
        return TypeProblem::unknown_standard_type;
    } else if constexpr (!std::is_void_v<WrappedBase<T>>) {
        return StorageForm::wrapper;
    } else if constexpr (Described<T>) {
        return StorageForm::described;
    } else if constexpr (SimpleAggregate<T>) {
        return StorageForm::aggregate;
    } else if constexpr (has_reflection) {
        return StorageForm::reflected;
    } else if constexpr (type_name_of<T>.starts_with("std::")) {
        return TypeProblem::unknown_standard_type;
    } else if constexpr (HasNonemptyBase<T>) {
        return TypeProblem::base_class;
    } else if constexpr (std::is_aggregate_v<T>) {
        return TypeProblem::union_type;
    } else {
        return Decomposable<T> ? TypeProblem::constructor : TypeProblem::hidden_members;
    }
}

template <class T>
consteval FormSelection select_storage_form();

/// Cereal stores a `unique_ptr` that may point at a derived class or at a Cereal type, or that has
/// a deleter.
template <class T>
consteval FormSelection select_pointer_form() {
    using Value = std::remove_const_t<typename T::element_type>;
    if constexpr (!requires { sizeof(Value); }) {
        return TypeProblem::incomplete;
    } else if constexpr (!std::same_as<T, std::unique_ptr<typename T::element_type>> ||
                         (std::is_polymorphic_v<Value> && !std::is_final_v<Value>)) {
        return select_class_form<T>();
    } else {
        return select_storage_form<Value>().form == StorageForm::tree ? StorageForm::tree
                                                                      : StorageForm::pointer;
    }
}

/// Only a tree stores the state of a priority queue's comparator.
template <class T>
concept HasCerealComparator = !std::is_empty_v<typename T::value_compare> &&
                              HasCerealCodec<typename T::value_compare> && HasCerealCodec<T>;

template <class T>
consteval FormSelection select_library_form() {
    constexpr StandardType type = standard_type<T>;
    if constexpr (is_instance_of<T, std::basic_string>) {
        return sizeof(typename T::value_type) == 1 ? StorageForm::string : StorageForm::list;
    } else if constexpr (is_std_array<T> || std::is_bounded_array_v<T>) {
        return StorageForm::array;
    } else if constexpr (is_instance_of<T, std::vector, std::deque, std::list> ||
                         type == StandardType::forward_list) {
        return StorageForm::list;
    } else if constexpr (is_instance_of<T, std::set, std::multiset, std::unordered_set,
                                        std::unordered_multiset>) {
        return StorageForm::set;
    } else if constexpr (is_instance_of<T, std::map, std::multimap, std::unordered_map,
                                        std::unordered_multimap>) {
        return StorageForm::map;
    } else if constexpr (is_instance_of<T, std::optional>) {
        return StorageForm::optional;
    } else if constexpr (is_instance_of<T, std::variant>) {
        return StorageForm::variant;
    } else if constexpr (is_instance_of<T, std::pair, std::tuple>) {
        return StorageForm::tuple;
    } else if constexpr (is_instance_of<T, std::unique_ptr>) {
        return select_pointer_form<T>();
    } else if constexpr (type == StandardType::flat_set) {
        return StorageForm::flat_set;
    } else if constexpr (type == StandardType::flat_map) {
        return StorageForm::flat_map;
    } else if constexpr (type == StandardType::expected) {
        return StorageForm::expected;
    } else if constexpr (type == StandardType::path) {
        return StorageForm::path;
    } else if constexpr (type == StandardType::container_adaptor) {
        return HasCerealComparator<T> ? StorageForm::tree : StorageForm::wrapper;
    } else if constexpr (HasRepresentation<T>) {
        return StorageForm::reinterpreted;
    } else if constexpr (GlmType<T>) {
        return GlmTraitsOf<T>::is_matrix ? StorageForm::array : StorageForm::glm_vector;
    } else if constexpr (is_tag<T>()) {
        return StorageForm::tag;
    } else {
        return select_class_form<T>();
    }
}

template <class T>
consteval FormSelection select_storage_form() {
    if constexpr (std::is_reference_v<T>) {
        return TypeProblem::reference;
    } else if constexpr (std::is_const_v<T> || std::is_volatile_v<T>) {
        return TypeProblem::constant;
    } else if constexpr (std::same_as<T, UnboundBitField>) {
        return TypeProblem::bit_field;
    } else if constexpr (std::same_as<T, UnboundPackedField>) {
        return TypeProblem::packed_field;
    } else if constexpr (std::same_as<T, AnonymousUnion>) {
        return TypeProblem::union_type;
    } else if constexpr (HasStoredAs<T> && !std::is_empty_v<T>) {
        return HasValidStoredAs<T> ? FormSelection{StorageForm::converted}
                                   : FormSelection{TypeProblem::invalid_stored_as};
    } else if constexpr (std::is_pointer_v<T> || std::is_member_pointer_v<T>) {
        return TypeProblem::raw_pointer;
    } else if constexpr (HasFields<T>) {
        return StorageForm::custom_fields;
    } else if constexpr (Scalar<T> && (sizeof(T) > 8 || std::same_as<T, long double>)) {
        return TypeProblem::wide_number;
    } else if constexpr (std::is_floating_point_v<T> && sizeof(T) < 4) {
        return TypeProblem::narrow_float;
    } else if constexpr (Scalar<T>) {
        return StorageForm::scalar;
    } else {
        return select_library_form<T>();
    }
}

template <class T>
inline constexpr FormSelection form_selection = select_storage_form<T>();

template <class T>
inline constexpr StorageForm storage_form = form_selection<T>.form;

template <class T>
concept Record =
    storage_form<T> >= StorageForm::custom_fields && storage_form<T> <= StorageForm::reflected;

} // namespace cairn::stored
