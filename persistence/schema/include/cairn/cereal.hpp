// Lets Cairn save types that have Cereal functions. Include it before any `import`, before
// CEREAL_REGISTER_TYPE, and in every file that adds such a type to a schema.
#pragma once

#include <cairn/bridge.hpp>

// Cereal uses std::aligned_storage, which C++23 deprecates, and Clang would warn in user code.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <cereal/cereal.hpp>
#include <cereal/types/memory.hpp>
#pragma GCC diagnostic pop

#include <cairn/detail/cereal_archives.hpp>
#include <cairn/detail/cereal_traits.hpp>
#include <cairn/detail/type_label.hpp>
#include <cairn/detail/unordered.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>

namespace cairn::bridge {

template <class T>
concept EntityHandle = requires { typename T::is_cairn_entity; };

template <class T>
concept ByteString = is_instance_of<T, std::basic_string> && sizeof(typename T::value_type) == 1;

template <class T>
concept SharedWrapper = is_instance_of<T, cereal::memory_detail::PtrWrapper> &&
                        is_instance_of<std::remove_cvref_t<decltype(T::ptr)>, std::shared_ptr>;

template <class T>
concept BaseWrapper =
    is_instance_of<T, cereal::base_class> || is_instance_of<T, cereal::virtual_base_class>;

template <class T>
    requires std::is_arithmetic_v<T> || EntityHandle<T>
void save(SaveArchive& archive, const T& value) {
    static_assert(!std::same_as<T, long double>, "cairn: long double cannot be saved portably");
    if constexpr (EntityHandle<T>) {
        archive.tree.write_entity(value.id());
    } else if constexpr (std::same_as<T, bool>) {
        archive.tree.write_bool(value);
    } else if constexpr (std::same_as<T, float>) {
        archive.tree.write_float(value);
    } else if constexpr (std::is_floating_point_v<T>) {
        archive.tree.write_double(value);
    } else if constexpr (std::same_as<T, char>) {
        archive.tree.write_signed(static_cast<signed char>(value));
    } else if constexpr (std::is_signed_v<T>) {
        archive.tree.write_signed(value);
    } else {
        archive.tree.write_unsigned(value);
    }
}

template <class T>
    requires std::is_arithmetic_v<T> || EntityHandle<T>
void load(LoadArchive& archive, T& value) {
    using Limits = std::numeric_limits<std::conditional_t<std::same_as<T, char>, signed char, T>>;
    if constexpr (EntityHandle<T>) {
        value = T::from_id(archive.tree.read_entity());
    } else if constexpr (std::same_as<T, float>) {
        value = archive.tree.read_float();
    } else if constexpr (std::is_floating_point_v<T>) {
        value = archive.tree.read_double();
    } else if constexpr (Limits::is_signed) {
        value = static_cast<T>(archive.tree.read_signed(Limits::min(), Limits::max()));
    } else {
        value = static_cast<T>(archive.tree.read_unsigned(Limits::max()));
    }
}

template <class Char, class Traits, class Allocator>
void save(SaveArchive& archive, const std::basic_string<Char, Traits, Allocator>& text) {
    if constexpr (sizeof(Char) == 1) {
        archive.tree.write_string({reinterpret_cast<const char*>(text.data()), text.size()});
    } else {
        archive.tree.write_size(text.size());
        for (const Char character : text) {
            archive(character);
        }
    }
}

template <class Char, class Traits, class Allocator>
void load(LoadArchive& archive, std::basic_string<Char, Traits, Allocator>& text) {
    if constexpr (sizeof(Char) == 1) {
        const std::string_view stored = archive.tree.read_string();
        text.assign(reinterpret_cast<const Char*>(stored.data()), stored.size());
    } else {
        text.resize(archive.tree.read_size());
        for (Char& character : text) {
            archive(character);
        }
    }
}

template <class T>
void save(SaveArchive& archive, const cereal::NameValuePair<T>& pair) {
    archive.tree.set_next_name(pair.name);
    archive(pair.value);
}

template <class T>
void load(LoadArchive& archive, cereal::NameValuePair<T>& pair) {
    if constexpr (std::same_as<T, std::uint32_t&>) {
        if (archive.is_constructing) {
            pair.value = cereal::detail::msb_32bit | 1U;
            return;
        }
    }
    if (std::exchange(archive.is_constructing, false) ||
        archive.tree.seek_member(pair.name, std::addressof(pair.value))) {
        archive(pair.value);
    }
}

template <class T>
void save(SaveArchive& archive, const cereal::SizeTag<T>& tag) {
    archive.tree.write_size(static_cast<std::uint64_t>(tag.size));
}

template <class T>
void load(LoadArchive& archive, cereal::SizeTag<T>& tag) {
    tag.size = static_cast<std::remove_reference_t<T>>(archive.tree.read_size());
}

/// The type-erased entry points through which cairn.schema saves and loads `T`.
template <class T>
struct CerealCodec {
    static constexpr bool has_default_constructor = CerealConstructible<T>;
    static constexpr bool is_loadable =
        cereal::traits::is_input_serializable<T, LoadArchive>::value;
    static constexpr bool has_load_and_construct =
        cereal::traits::has_load_and_construct<T, LoadArchive>::value;

    static const std::type_info* get_type_info() { return &typeid(T); }

    static void construct(void* memory) {
        auto* object = static_cast<T*>(memory);
        cereal::access::construct(object);
    }

    static void save(TreeSink& tree, const void* object) {
        write_with_archive(tree,
                           [&](SaveArchive& archive) { archive(*static_cast<const T*>(object)); });
    }

    static void load(TreeSource& tree, void* object) {
        read_with_archive(tree, [&](LoadArchive& archive) { archive(*static_cast<T*>(object)); });
    }

    static void load_and_construct(TreeSource& tree, void*) {
        read_with_archive(tree, [](LoadArchive& archive) {
            std::shared_ptr<T> object;
            auto wrapper = cereal::memory_detail::make_ptr_wrapper(object);
            archive.is_constructing = true;
            cereal::load<LoadArchive, T>(archive, wrapper);
        });
    }

    static void construct_in_target(TreeSource& tree, void* object) {
        const auto& target = *static_cast<const ConstructionTarget*>(object);
        read_with_archive(tree, [&](LoadArchive& archive) {
            cereal::memory_detail::LoadAndConstructLoadWrapper<LoadArchive, T> wrapper{
                static_cast<T*>(target.memory), [&] { *target.is_constructed = true; }};
            archive(wrapper);
        });
        if (!*target.is_constructed) {
            tree.throw_error("was not constructed by its load_and_construct");
        }
    }

    /// For a field or a component with `load_and_construct`. It loads a `ConstructionTarget`.
    static const RootType& get_constructed_type() {
        static constexpr RootType type{&typeid(T), &save, nullptr, &construct_in_target};
        return type;
    }

    static std::shared_ptr<void> create() {
        return std::shared_ptr<T>{cereal::access::construct<T>()};
    }

    /// For a field or a component.
    static const RootType& get_value_type() {
        static constexpr RootType type = [] {
            if constexpr (CerealConstructible<T>) {
                return RootType{&typeid(T), &save, &create, &load};
            } else {
                return RootType{&typeid(T), &save, nullptr, &load};
            }
        }();
        return type;
    }

    /// For the target of a `shared_ptr`.
    static const RootType& get_shared_type() {
        static constexpr RootType type = [] {
            if constexpr (has_load_and_construct) {
                return RootType{&typeid(T), &save, nullptr, &load_and_construct};
            } else {
                return RootType{&typeid(T), &save, &create, &load};
            }
        }();
        return type;
    }
};

template <class T>
void save(SaveArchive& archive,
          const cereal::memory_detail::PtrWrapper<const std::shared_ptr<T>&>& wrapper) {
    const std::shared_ptr<T>& pointer = wrapper.ptr;
    archive.tree.write_shared_object(
        pointer.use_count() > 0 ? pointer
                                : std::shared_ptr<const void>{archive.last_owner, pointer.get()},
        CerealCodec<std::remove_const_t<T>>::get_shared_type());
}

template <class T>
void load(LoadArchive& archive, cereal::memory_detail::PtrWrapper<std::shared_ptr<T>&>& wrapper) {
    wrapper.ptr = std::static_pointer_cast<T>(
        archive.tree.read_shared_object(CerealCodec<std::remove_const_t<T>>::get_shared_type()));
}

/// The types that are stored as an object or an array. Any other is one leaf, or no node.
template <class T>
concept Composite =
    !(std::is_arithmetic_v<T> || EntityHandle<T> || ByteString<T> || SharedWrapper<T> ||
      is_instance_of<T, cereal::NameValuePair> || is_instance_of<T, cereal::SizeTag> ||
      cereal::traits::has_member_save_minimal<T, SaveArchive>::value ||
      cereal::traits::has_non_member_save_minimal<T, SaveArchive>::value);

// For a type with `load_and_construct`, Cereal passes a wrapper that cannot be saved.
template <class T>
struct LoadTarget {
    using Type = T;
};
template <class T>
struct LoadTarget<cereal::memory_detail::LoadAndConstructLoadWrapper<LoadArchive, T>> {
    using Type = T;
};

template <class... Alternatives>
std::span<const std::string>
get_alternative_labels(std::type_identity<std::variant<Alternatives...>>) {
    // Never destroyed, because a game may save while static objects are destroyed.
    static const auto& labels =
        *new std::array<std::string, sizeof...(Alternatives)>{get_type_label<Alternatives>()...};
    return labels;
}

template <class T>
constexpr LoadTraits get_load_traits() {
    if constexpr (std::is_class_v<T>) {
        return {.is_separate = !HasSerialize<T> || !std::same_as<typename LoadTarget<T>::Type, T>,
                .is_noexcept = HasNoexceptLoad<T>,
                .moves_elements = requires { typename T::key_type; }};
    } else {
        return {};
    }
}

template <Composite T>
void prologue(SaveArchive& archive, const T& value) {
    if constexpr (is_instance_of<T, std::shared_ptr>) {
        archive.last_owner = value;
    }
    if constexpr (BaseWrapper<T>) {
        archive.tree.begin_object(typeid(std::remove_pointer_t<decltype(value.base_ptr)>));
    } else {
        archive.tree.begin_object(typeid(T));
    }
    if constexpr (UnorderedContainer<T> && OrderSensitiveContainer<T>) {
        archive.tree.set_buckets(get_buckets(value), value.size());
    } else if constexpr (UnorderedContainer<T>) {
        archive.tree.set_buckets({}, 0);
    }
}

template <Composite T>
void epilogue(SaveArchive& archive, const T&) {
    if constexpr (is_instance_of<T, std::variant>) {
        archive.tree.write_alternatives(get_alternative_labels(std::type_identity<T>{}));
    }
    archive.tree.end_object();
}

template <Composite T>
void prologue(LoadArchive& archive, const T& value) {
    if constexpr (BaseWrapper<T>) {
        using Base = std::remove_pointer_t<decltype(value.base_ptr)>;
        archive.tree.begin_object(typeid(Base), value.base_ptr, sizeof(Base),
                                  get_load_traits<Base>());
    } else {
        archive.tree.begin_object(typeid(typename LoadTarget<T>::Type), std::addressof(value),
                                  sizeof value, get_load_traits<T>());
    }
    ++archive.open_node_count;
    if constexpr (is_instance_of<T, std::variant>) {
        archive.tree.set_alternatives(get_alternative_labels(std::type_identity<T>{}));
    }
}

template <Composite T>
void epilogue(LoadArchive& archive, const T&) {
    archive.tree.end_object();
    --archive.open_node_count;
}

/// The module finds this by argument-dependent lookup, and uses only its return type.
template <template <class> class Tag, class T>
    requires cereal::traits::is_output_serializable<T, SaveArchive>::value
CerealCodec<T> find_cereal_codec(Tag<T>);

} // namespace cairn::bridge

CEREAL_REGISTER_ARCHIVE(cairn::bridge::SaveArchive)
CEREAL_REGISTER_ARCHIVE(cairn::bridge::LoadArchive)
