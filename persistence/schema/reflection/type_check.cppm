// Checks at compile time that a type can be saved, and reports the first field that cannot.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>

export module cairn.schema:type_check;

import :aggregates;
import :customization;
import :nested_types;
import :reflect;
import :standard_types;

namespace cairn::stored {

/// Returns the cause of `problem` and its remedy.
constexpr std::string_view describe_problem(TypeProblem problem) {
    using enum TypeProblem;
    switch (problem) {
    case raw_pointer:
        return "is a raw pointer; hold a cairn::Entity, an index or a std::unique_ptr, specialize "
               "cairn::StoredAs, or use schema.transient";
    case reference:
        return "is a reference; hold a value or a cairn::Entity, or use schema.transient";
    case constant:
        return "is const or volatile, and so cannot be loaded; remove that qualifier, or "
               "specialize cairn::StoredAs for its class";
    case incomplete:
        return "points at an incomplete type; include its definition, or use schema.transient";
    case wide_number:
        return "is a number of more than 64 bits, which is not portable; use a double or two "
               "64-bit integers, or specialize cairn::StoredAs";
    case narrow_float:
        return "is a 16-bit float; use a float, or specialize cairn::StoredAs";
    case bit_field:
        return "is a bit-field, which has no address; specialize cairn::StoredAs for its struct";
    case packed_field:
        return "is in a packed struct, and so has no aligned address; remove the packed attribute, "
               "or specialize cairn::StoredAs for the struct";
    case union_type:
        return "is or has a union, whose active member is unknown; use a std::variant, or "
               "specialize cairn::StoredAs";
    case base_class:
        return "adds fields to a base class; list both with BOOST_DESCRIBE_STRUCT, or specialize "
               "cairn::Fields";
    case constructor:
        return "has a constructor or a virtual function, and so is no aggregate; list its fields "
               "with BOOST_DESCRIBE_STRUCT, or specialize cairn::Fields";
    case hidden_members:
        return "has private members, or a constructor and a base class; list them with "
               "BOOST_DESCRIBE_CLASS, or specialize cairn::Fields or cairn::StoredAs";
    case unknown_standard_type:
        return "is a standard type that Cairn cannot store; specialize cairn::StoredAs, or use "
               "schema.transient";
    case cereal_pointer:
        return "is a smart pointer that is shared, is polymorphic or has a deleter; give its "
               "target "
               "Cereal functions, and #include <cairn/cereal.hpp> before the imports";
    case missing_cereal_header:
        return "has Cereal functions; #include <cairn/cereal.hpp> before the imports, or "
               "specialize cairn::Fields";
    case missing_glm_header:
        return "is a glm type; #include <cairn/glm.hpp> before the imports, or specialize "
               "cairn::Fields if it is no vector, quaternion or matrix";
    case invalid_stored_as:
        return "has an invalid cairn::StoredAs; write static S to_stored(const T&) and static T "
               "from_stored(S), where S is another type";
    case no_default:
        return "has no default constructor; add one, pass a default value after the name in "
               "schema.add or schema.transient, or specialize cairn::StoredAs";
    default:
        return "has no default constructor; add one, or specialize cairn::StoredAs";
    }
}

/// The result of a check, and the message of its `static_assert`.
struct CheckResult {
    [[nodiscard]] constexpr const char* data() const { return text.data(); }
    [[nodiscard]] constexpr std::size_t size() const { return text_size; }

    constexpr void append(std::initializer_list<std::string_view> parts) {
        for (const std::string_view part : parts) {
            text_size += part.copy(text.data() + text_size, text.size() - text_size);
        }
    }

    constexpr void append_number(std::size_t number) {
        if (number >= 10) {
            append_number(number / 10);
        }
        append({std::string_view{"0123456789"}.substr(number % 10, 1)});
    }

    constexpr void append_type(std::string_view name) {
        constexpr std::size_t max_size = 120;
        append({name.substr(0, max_size), name.size() > max_size ? "..." : ""});
    }

    std::array<char, 1024> text = {};
    std::size_t text_size = 0; ///< Zero if the type can be saved.
    /// Whether the copy constructor copies what a save and a load would.
    bool is_copy_equivalent = true;
};

/// The path to a field, as a linked list on the stack. The root has no parent.
struct CheckPath {
    std::string_view name = {}; ///< Empty if it is unknown.
    const CheckPath* parent = nullptr;
    std::size_t field_number = 0; ///< From 1.
    std::string_view previous_name = {};
};

class TypeChecker {
public:
    /// `default_types` are the names of the types whose defaults the schema is given. If `root` is
    /// a member that the `Fields` of `owner` list, those are unknown.
    constexpr TypeChecker(std::string_view root, std::string_view owner,
                          std::span<const std::string_view> default_types)
        : root_{root}, owner_{owner}, default_types_{default_types} {}

    template <class T>
    constexpr void check_type(const CheckPath& field_path) {
        using enum StorageForm;
        constexpr StorageForm form = storage_form<T>;
        if constexpr (form == unsupported) {
            report_problem(form_selection<T>.problem, type_name_of<T>, field_path);
        } else if constexpr (form != scalar && form != string) {
            if constexpr (form == tree || form == pointer || DerivedWrapper<T> ||
                          form == converted || form == custom_fields || form == described ||
                          form == reflected || form == tag) {
                constexpr bool has_implicit_copy =
                    std::is_trivially_copyable_v<T> || (form == wrapper && std::is_aggregate_v<T>);
                result.is_copy_equivalent &= form != tree && has_implicit_copy;
            }
            result.is_copy_equivalent &= std::is_array_v<T> || std::is_copy_constructible_v<T>;
            if (mark_visited(type_name_of<T>)) {
                check_parts<T>(field_path, NestedTypes<T>{});
            }
        }
    }

    /// Checks that a load can construct a `T` where there is none to overwrite.
    template <class T>
    constexpr void check_constructible(const CheckPath& path) {
        if constexpr (storage_form<T> != StorageForm::unsupported) {
            if constexpr (!HasDefaultConstructor<T> && !ConstructibleFromStored<T>) {
                if (!checks_construction || std::find(default_types_.begin(), default_types_.end(),
                                                      type_name_of<T>) != default_types_.end()) {
                    return;
                }
                if constexpr (!ConstructibleFromParts<T>) {
                    report_problem(owner_.empty() ? TypeProblem::no_default
                                                  : TypeProblem::no_default_constructor,
                                   type_name_of<T>, path);
                } else if constexpr (Record<T>) {
                    for_each_field_type<T>(
                        [&]<class Member>(std::string_view name, std::type_identity<Member>) {
                            this->check_constructible<Member>({name, &path});
                        });
                } else {
                    check_constructible<NestedType<T>>(path);
                }
            }
        }
    }

    /// Sets the message, unless there is one.
    constexpr void report_problem(TypeProblem problem, std::string_view type_name,
                                  const CheckPath& path) {
        if (result.size() != 0) {
            return;
        }
        result.append({"cairn: cannot save "});
        result.append_type(owner_.empty() ? root_ : owner_);
        result.append({": "});
        if (!owner_.empty()) {
            result.append({"in a member that its Fields list, "});
        }
        if (path.parent != nullptr) {
            result.append({"the field "});
            append_path(path);
            result.append({" "});
        } else if (type_name == root_ && owner_.empty()) {
            result.append({"it "});
        } else {
            result.append({"the value "});
        }
        // Those two types only stand for the real ones.
        if (problem != TypeProblem::bit_field && problem != TypeProblem::packed_field &&
            (type_name != root_ || !owner_.empty())) {
            result.append({"("});
            result.append_type(type_name);
            result.append({") "});
        }
        result.append({describe_problem(problem)});
    }

    CheckResult result;
    bool checks_construction = true;

private:
    template <class T, class... Nested>
    constexpr void check_parts([[maybe_unused]] const CheckPath& path, TypePack<Nested...>) {
        constexpr StorageForm form = storage_form<T>;
        (check_type<Nested>(path), ...);
        if constexpr (Record<T>) {
            CheckPath field{.parent = &path};
            for_each_field_type<T>(
                [&]<class Member>(std::string_view name, std::type_identity<Member>) {
                    field = {name, &path, field.field_number + 1, field.name};
                    this->check_type<Member>(field);
                });
            // Only a constructed object locates its virtual bases.
            if constexpr (!std::is_same_v<typename Hierarchy<T>::Shared, TypePack<>> &&
                          !HasDefaultConstructor<T>) {
                report_problem(TypeProblem::no_default_constructor, type_name_of<T>, path);
            }
        } else if constexpr (form != StorageForm::array && form != StorageForm::wrapper) {
            (check_constructible<Nested>(path), ...);
        }
    }

    /// Returns false if the type called `name` was checked before, since a type may contain itself.
    constexpr bool mark_visited(std::string_view name) {
        for (const std::string_view visited : std::span{visited_}.first(visited_count_)) {
            if (visited.size() == name.size() && visited == name) {
                return false;
            }
        }
        if (visited_count_ == visited_.size()) { // The compiler reports any problem in the rest.
            result.is_copy_equivalent = false;
            return false;
        }
        visited_[visited_count_++] = name;
        return true;
    }

    constexpr void append_path(const CheckPath& path) {
        if (path.parent == nullptr) {
            result.append({get_unqualified_name(root_)});
            return;
        }
        append_path(*path.parent);
        result.append({".", path.name});
        if (path.name.empty()) {
            result.append({"(member "});
            result.append_number(path.field_number);
            result.append({path.previous_name.empty() ? "" : ", after ", path.previous_name, ")"});
        }
    }

    std::string_view root_;
    std::string_view owner_;
    std::span<const std::string_view> default_types_;
    std::array<std::string_view, 192> visited_ = {};
    std::size_t visited_count_ = 0;
};

/// What a schema does with a type.
enum class TypeUse {
    load,      ///< It saves values, and constructs them in a load.
    overwrite, ///< It saves values, and a load overwrites existing ones.
    encode,    ///< It only encodes values, which an upgrade returns.
    transient, ///< It only constructs defaults.
};

template <class T, TypeUse Use, class Owner, class... Defaults>
consteval CheckResult run_type_check() {
    const std::array<std::string_view, sizeof...(Defaults)> default_types{
        type_name_of<Defaults>...};
    TypeChecker checker{type_name_of<T>, std::is_void_v<Owner> ? "" : type_name_of<Owner>,
                        default_types};
    checker.checks_construction = Use != TypeUse::encode;
    if constexpr (Use != TypeUse::transient) {
        checker.check_type<T>({});
    } else if constexpr (!HasDefaultConstructor<T> && !(std::is_same_v<T, Defaults> || ...)) {
        checker.report_problem(TypeProblem::no_default, type_name_of<T>, {});
    }
    if constexpr (Use == TypeUse::load) {
        checker.check_constructible<T>({});
    }
    return checker.result;
}

/// `Owner` is void, or the type whose `Fields` list a `T`. `Defaults` are the types whose defaults
/// the schema is given.
template <class T, TypeUse Use, class Owner = void, class... Defaults>
struct TypeCheck {
    static constexpr CheckResult result = run_type_check<T, Use, Owner, Defaults...>();
    static constexpr bool is_savable = result.size() == 0;

    /// Instantiating this gives the compile error, unless `is_savable`. Callers then instantiate
    /// no codec, so that no other error follows.
    static void report() {
// A computed message is C++26. GCC 16 and Clang 22 accept it in C++20.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"
        static_assert(is_savable, result);
#pragma GCC diagnostic pop
    }
};

} // namespace cairn::stored
