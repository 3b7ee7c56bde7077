// Turns the arguments of `Schema::add` and `Rules::upgrade` into type-erased declarations.
module;

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

export module cairn.schema:type_description;

import cairn;
import :codec_streams;
import :codecs;
import :container_codecs;
import :model_builder;
import :type_check;
import :type_model;
import :value_ops;

namespace cairn::stored {

struct TypeDescription {
    const detail::ComponentType* type = nullptr;
    ModelFactory model_factory = nullptr; ///< Null for a transient type.
    ValueOps ops = {};
    std::vector<GivenDefault> defaults = {};
};

/// Whether `Default` is a function that makes a default value for a part of `T`.
template <class Default, class T>
concept DefaultFactory = !std::same_as<Default, T> && std::invocable<const Default&>;

template <class T, class Default>
struct DefaultTraits {
    using Value = Default;
};

template <class T, DefaultFactory<T> Default>
struct DefaultTraits<T, Default> {
    using Value = std::remove_cvref_t<std::invoke_result_t<const Default&>>;
};

template <class T, class Default>
GivenDefault make_given_default(Default source) {
    using Value = typename DefaultTraits<T, Default>::Value;
    static_assert((std::is_class_v<Value> || std::is_union_v<Value>) &&
                      std::copy_constructible<Default>,
                  "cairn: a default is a copyable object of a class, or a function that returns "
                  "an object of a class");
    return {type_identity_of<Value>, [source = std::move(source)](void* memory) {
                if constexpr (DefaultFactory<Default, T>) {
                    ::new (memory) Value(source());
                } else {
                    ::new (memory) Value(source);
                }
            }};
}

template <class T, bool IsStored, class... Defaults>
TypeDescription describe_type(Defaults... defaults) {
    using Check = TypeCheck<T, IsStored ? TypeUse::load : TypeUse::transient, void,
                            typename DefaultTraits<T, Defaults>::Value...>;
    TypeDescription description{.type = &detail::component_type<T>,
                                .defaults = {make_given_default<T>(std::move(defaults))...}};
    if constexpr (Check::is_savable) {
        description.ops = make_value_ops<T, IsStored>();
        if constexpr (IsStored) {
            description.model_factory = &make_type_model<T>;
            if constexpr (Check::result.is_copy_equivalent) {
                description.ops.copy = &ValueFunctions<T>::copy;
            }
        }
    } else {
        Check::report();
    }
    return description;
}

/// Converts values of `from_version` to the next type in the chain of upgrades.
struct UpgradeRule {
    std::uint32_t from_version = 0;
    ModelFactory old_model_factory = nullptr;
    ModelFactory result_model_factory = nullptr;
    std::function<void(Decoder& in, Encoder& out, std::size_t count, const FieldPath&)> run = {};
};

/// Reads `count` values of type `Old`, and writes what the user's `function` returns for each.
template <class Old, class New, class Function>
struct Upgrader {
    void operator()(Decoder& in, Encoder& out, std::size_t count, const FieldPath& path) const {
        if constexpr (std::is_trivially_copyable_v<Old> && std::is_default_constructible_v<Old> &&
                      std::is_trivially_copyable_v<New>) {
            if (EncodingLayout layout = Codec<Old>::get_layout();
                layout.matches_memory && !layout.has_bools && !layout.has_invariants &&
                Codec<New>::get_layout().matches_memory) {
                const std::byte* source = in.read_bytes(count * sizeof(Old)).data();
                std::byte* target = out.append_uninitialized(count * sizeof(New));
                for (std::size_t row = 0; row < count; ++row) {
                    Old old{};
                    std::memcpy(static_cast<void*>(&old), source + row * sizeof(Old), sizeof(Old));
                    const New upgraded = function(std::move(old));
                    std::memcpy(target + row * sizeof(New), &upgraded, sizeof(New));
                }
                return;
            }
        }
        for (std::size_t row = 0; row < count; ++row) {
            Codec<New>::encode(out, function(decode_value<Old>(in, path)), path.depth);
        }
    }

    Function function;
};

template <class Old, class Function>
UpgradeRule make_upgrade_rule(std::uint32_t from_version, Function function) {
    using New = std::remove_cvref_t<std::invoke_result_t<const Function&, Old>>;
    static_assert(!std::is_void_v<New>, "cairn: an upgrade must return the upgraded value");
    using OldCheck = TypeCheck<Old, TypeUse::load>;
    using NewCheck = TypeCheck<New, TypeUse::encode>;
    if constexpr (!OldCheck::is_savable) {
        OldCheck::report();
    } else if constexpr (!NewCheck::is_savable) {
        NewCheck::report();
    } else {
        return {from_version, &make_type_model<Old>, &make_type_model<New>,
                Upgrader<Old, New, Function>{std::move(function)}};
    }
    return {};
}

} // namespace cairn::stored
