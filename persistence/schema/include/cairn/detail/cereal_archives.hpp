// The two Cereal archives, which pass each value to the tree of cairn.schema. They have their own
// functions, with the same nodes, for the standard containers whose order Cereal does not preserve.
#pragma once

#include <cairn/bridge.hpp>
#include <cairn/detail/cereal_traits.hpp>
#include <cairn/detail/enum_names.hpp>
#include <cairn/detail/missing_member.hpp>
#include <cairn/detail/type_label.hpp>
#include <cairn/detail/unordered.hpp>

#include <cereal/cereal.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <queue>
#include <set>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace cairn::bridge {

template <class T>
concept DirectlyLoadable = cereal::traits::is_input_serializable<T, LoadArchive>::value &&
                           std::is_default_constructible_v<T>;

template <class T>
concept OrderSensitiveSet =
    (is_instance_of<T, std::unordered_set> || is_instance_of<T, std::unordered_multiset> ||
     is_instance_of<T, std::multiset>) &&
    DirectlyLoadable<typename T::key_type>;

template <class T>
concept OrderSensitiveMap =
    (is_instance_of<T, std::unordered_map> || is_instance_of<T, std::unordered_multimap> ||
     is_instance_of<T, std::multimap>) &&
    DirectlyLoadable<typename T::key_type> && DirectlyLoadable<typename T::mapped_type>;

/// Cereal loads unordered containers in another order, and reverses equal keys.
template <class T>
concept OrderSensitiveContainer = OrderSensitiveSet<T> || OrderSensitiveMap<T>;

/// Cereal builds the heap of a priority queue again, which reorders equal elements.
template <class T>
concept PriorityQueue =
    is_instance_of<T, std::priority_queue> && DirectlyLoadable<typename T::container_type> &&
    DirectlyLoadable<typename T::value_compare>;

template <OrderSensitiveContainer T>
void save_elements(std::same_as<SaveArchive> auto& archive, const T& container) {
    archive.tree.write_size(container.size());
    for (const auto& element : container) {
        if constexpr (OrderSensitiveMap<T>) {
            archive(cereal::make_map_item(element.first, element.second));
        } else {
            archive(element);
        }
    }
}

template <OrderSensitiveContainer T>
void load_elements(std::same_as<LoadArchive> auto& archive, T& container) {
    std::vector<MutableElement<T>> elements(static_cast<std::size_t>(archive.tree.read_size()));
    for (MutableElement<T>& element : elements) {
        if constexpr (OrderSensitiveMap<T>) {
            archive(cereal::make_map_item(element.key, element.value));
        } else {
            archive(element.key);
        }
    }
    if constexpr (UnorderedContainer<T>) {
        rebuild_unordered(container, archive.tree.read_buckets(elements.size()), elements.data(),
                          elements.size());
    } else {
        container.clear();
        for (MutableElement<T>& element : elements) {
            element.move_into(container, container.end());
        }
    }
    if (container.size() != elements.size()) {
        archive.tree.throw_error("holds one key twice, but its type has unique keys");
    }
}

template <PriorityQueue T>
void load_elements(std::same_as<LoadArchive> auto& archive, T& queue) {
    struct ProtectedAccess : T {
        static auto& get_container(T& base) { return base.*&ProtectedAccess::c; }
        static auto& get_comparator(T& base) { return base.*&ProtectedAccess::comp; }
    };
    auto& heap = ProtectedAccess::get_container(queue);
    auto& comparator = ProtectedAccess::get_comparator(queue);
    archive(cereal::make_nvp("comparator", comparator), cereal::make_nvp("container", heap));
    if (!std::is_heap(heap.begin(), heap.end(), comparator)) { // The save was edited.
        std::make_heap(heap.begin(), heap.end(), comparator);
    }
}

template <class T>
concept Deferred = is_instance_of<std::remove_const_t<T>, cereal::DeferredData>;

/// Calls `action` with a new archive, and converts Cereal's exceptions to `cairn::Error`.
void write_with_archive(TreeSink& tree, std::invocable<SaveArchive&> auto action);
void read_with_archive(TreeSource& tree, std::invocable<LoadArchive&> auto action);

/// The Cereal archive that writes one value as a tree.
class SaveArchive : public cereal::OutputArchive<SaveArchive> {
public:
    explicit SaveArchive(TreeSink& target) : OutputArchive{this}, tree{target} {}

    template <class... Values>
    SaveArchive& operator()(Values&&... values) {
        (save_value(values), ...);
        return *this;
    }
    SaveArchive& operator&(auto&& value) { return (*this)(value); }
    SaveArchive& operator<<(auto&& value) { return (*this)(value); }

    void serializeDeferments() { tree.run_deferred_saves(); } // NOLINT: Cereal's name

    /// Makes Cereal write the type's name every time, so that a user can delete any part of a tree.
    static std::uint32_t registerPolymorphicType(const char*) { // NOLINT: Cereal's name
        return cereal::detail::msb_32bit | 1U;
    }

    TreeSink& tree;
    /// The latest `shared_ptr`. For a polymorphic one, Cereal passes on a non-owning copy.
    std::shared_ptr<const void> last_owner;

private:
    // Binary data is handled here: Cereal would use a `save` overload for vectors of numbers too.
    template <class T>
    void save_value(T& value) {
        using Value = std::remove_const_t<T>;
        if constexpr (HasUnsavedMembers<Value>) {
            tree.throw_error(
                get_type_label<Value>() +
                " inherits its Cereal function and adds members, which would never be saved; "
                "give it its own serialize, which starts with cereal::base_class<Base>(this)");
        } else if constexpr (is_instance_of<Value, cereal::BinaryData>) {
            tree.write_string({static_cast<const char*>(static_cast<const void*>(value.data)),
                               static_cast<std::size_t>(value.size)});
        } else if constexpr (Deferred<T>) {
            defer_value(value);
        } else if constexpr (PlainEnum<Value>) {
            if (!tree.try_write_enum(get_enum_names<Value>(), to_enum_number(value))) {
                OutputArchive::operator()(value);
            }
        } else if constexpr (OrderSensitiveContainer<Value>) {
            prologue(*this, value);
            save_elements(*this, value);
            epilogue(*this, value);
        } else {
            OutputArchive::operator()(value);
        }
    }

    template <Deferred T>
    void defer_value(T& data) {
        if constexpr (is_instance_of<decltype(data.value), cereal::NameValuePair>) {
            tree.set_next_name(data.value.name);
        }
        tree.defer_save([data](TreeSink& deferred_tree) {
            write_with_archive(deferred_tree, [&](SaveArchive& archive) { archive(data.value); });
        });
    }
};

/// The Cereal archive that reads one value from a tree.
class LoadArchive : public cereal::InputArchive<LoadArchive> {
public:
    explicit LoadArchive(TreeSource& source) : InputArchive{this}, tree{source} {}

    template <class... Values>
    LoadArchive& operator()(Values&&... values) {
        (load_value(values), ...);
        return *this;
    }
    LoadArchive& operator&(auto&& value) { return (*this)(value); }
    LoadArchive& operator>>(auto&& value) { return (*this)(value); }

    void serializeDeferments() { tree.run_deferred_loads(); } // NOLINT: as above

    void registerSharedPointer(std::uint32_t, std::shared_ptr<void> object) { // NOLINT: as above
        tree.adopt_root_object(std::move(object));
    }

    TreeSource& tree;
    /// Set while Cereal constructs a shared object, and requests an "id" and then "data".
    bool is_constructing = false;
    std::size_t open_node_count = 0;

private:
    template <class T>
    void load_value(T& value) {
        if constexpr (is_instance_of<std::remove_const_t<T>, cereal::BinaryData>) {
            tree.read_binary(value.data, static_cast<std::size_t>(value.size));
        } else if constexpr (Deferred<T>) {
            defer_value(value);
        } else if constexpr (PlainEnum<T>) {
            if (const auto number = tree.try_read_enum(get_enum_names<T>(), typeid(T))) {
                value = static_cast<T>(*number);
            } else {
                InputArchive::operator()(value);
            }
        } else if constexpr (OrderSensitiveContainer<T> || PriorityQueue<T>) {
            prologue(*this, value);
            load_elements(*this, value);
            epilogue(*this, value);
        } else if constexpr (std::is_class_v<T> && !is_instance_of<T, cereal::NameValuePair>) {
            // Only the function that requested a missing member may catch its exception.
            const std::size_t outer_node_count = open_node_count;
            try {
                InputArchive::operator()(value);
            } catch (const MissingMember& missing) {
                if (open_node_count != outer_node_count) {
                    tree.throw_missing_member(missing.what());
                }
                throw;
            }
        } else {
            InputArchive::operator()(value);
        }
    }

    template <Deferred T>
    void defer_value(T& data) {
        if constexpr (is_instance_of<decltype(data.value), cereal::NameValuePair>) {
            if (!tree.seek_member(data.value.name, std::addressof(data.value.value))) {
                return;
            }
        }
        tree.defer_load([copy = data](TreeSource& deferred_tree) mutable {
            read_with_archive(deferred_tree, [&](LoadArchive& archive) { archive(copy.value); });
        });
    }
};

} // namespace cairn::bridge

CEREAL_SETUP_ARCHIVE_TRAITS(cairn::bridge::LoadArchive, cairn::bridge::SaveArchive)

namespace cairn::bridge {

void write_with_archive(TreeSink& tree, std::invocable<SaveArchive&> auto action) {
    try {
        SaveArchive archive{tree};
        action(archive);
    } catch (const cereal::Exception& error) {
        tree.throw_error(error.what());
    }
}

void read_with_archive(TreeSource& tree, std::invocable<LoadArchive&> auto action) {
    try {
        LoadArchive archive{tree};
        action(archive);
    } catch (const MissingMember& missing) {
        tree.throw_missing_member(missing.what());
    } catch (const cereal::Exception& error) {
        tree.throw_error(std::string{"was rejected by Cereal: "} + error.what());
    }
}

} // namespace cairn::bridge
