// The interface between cairn.schema and <cairn/cereal.hpp>. Do not include it directly.
//
// Cereal's templates work only in the user's own translation unit, and a header cannot name what a
// module exports. So the archives are thin, and call the module through these abstract classes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

namespace cereal {
class access; // NOLINT(readability-identifier-naming)
}

namespace cairn::bridge {

class TreeSink;
class TreeSource;

/// Writes `object` as one node, or reads one node into it.
using SaveFunction = void (*)(TreeSink& sink, const void* object);
using LoadFunction = void (*)(TreeSource& source, void* object);

/// A named value of an enum. An unsigned value of 2^63 or more is stored minus 2^64.
struct EnumName {
    std::string_view name = {};
    std::int64_t value = 0;
};

/// All names of one enum, in static storage.
using EnumNames = std::span<const EnumName>;

/// The state that, with its elements, determines the iteration order of an unordered container.
struct Buckets {
    std::size_t count = 1;
    float max_load_factor = 1;
};

/// The properties of a class's load function that affect how its node is read.
struct LoadTraits {
    /// It differs from the save function, so it may read by position what was saved with a name.
    bool is_separate = false;
    bool is_noexcept = false;
    /// It loads each element into a temporary, which a deferred load would outlive.
    bool moves_elements = false;
};

/// Saves and loads a type that is the root of a tree: a field or a component with Cereal functions,
/// or the target of a `shared_ptr`.
struct RootType {
    const std::type_info* type_info = nullptr;
    SaveFunction save = nullptr;
    /// Constructs an object for `load` to read into. Null if the type has no default constructor,
    /// or is a shared object with `load_and_construct`.
    std::shared_ptr<void> (*create)() = nullptr;
    /// For a shared object without `create`, it receives null, and passes the object that it
    /// constructs to `TreeSource::adopt_root_object`.
    LoadFunction load = nullptr;
};

/// The memory in which `load_and_construct` constructs a value, and the flag that it then sets.
struct ConstructionTarget {
    void* memory = nullptr;
    bool* is_constructed = nullptr;
};

/// Receives the nodes of a tree, in order.
class TreeSink {
public:
    virtual void set_next_name(const char* name) = 0;
    /// Opens the node of an object of `type`, whose members follow until `end_object`.
    virtual void begin_object(const std::type_info& type) = 0;
    virtual void end_object() = 0;
    /// Declares that the open node has `count` elements.
    virtual void write_size(std::uint64_t count) = 0;
    /// Declares, before `write_size`, that the open node is an unordered container.
    virtual void set_buckets(Buckets buckets, std::size_t size) = 0;
    /// Records the `labels` of the alternatives of the open node, which is a variant.
    virtual void write_alternatives(std::span<const std::string> labels) = 0;
    /// Writes `value` with its name. Returns false, and writes nothing, if it has none in `names`.
    virtual bool try_write_enum(EnumNames names, std::int64_t value) = 0;
    /// Reserves the next node for `save`, which runs in `run_deferred_saves` or when the tree ends.
    virtual void defer_save(std::function<void(TreeSink&)> save) = 0;
    virtual void run_deferred_saves() = 0;
    virtual void write_bool(bool value) = 0;
    virtual void write_signed(std::int64_t value) = 0;
    virtual void write_unsigned(std::uint64_t value) = 0;
    virtual void write_float(float value) = 0;
    virtual void write_double(double value) = 0;
    virtual void write_string(std::string_view value) = 0;
    virtual void write_entity(std::uint64_t id) = 0;
    virtual void write_shared_object(std::shared_ptr<const void> object, const RootType& type) = 0;
    /// Throws a `cairn::Error`.
    [[noreturn]] virtual void throw_error(std::string_view problem) = 0;

protected:
    ~TreeSink() = default;
};

/// Provides the nodes of a tree, by name or in order. A type mismatch throws `cairn::Error`.
class TreeSource {
public:
    /// Selects the member `name` as the next node. Returns false if the save lacks it, and `target`
    /// is a member of the open object that can keep its default. Throws `MissingMember` for any
    /// other target, and if the load function catches that exception.
    virtual bool seek_member(const char* name, const void* target) = 0;
    /// Opens the next node, which is read into the `size` bytes at `object`.
    virtual void begin_object(const std::type_info& type, const void* object, std::size_t size,
                              LoadTraits traits) = 0;
    virtual void end_object() = 0;
    /// Returns the element count of the open node.
    virtual std::uint64_t read_size() = 0;
    /// Returns the buckets of the open node, which has `size` elements.
    virtual Buckets read_buckets(std::size_t size) = 0;
    /// Declares that the open node is a variant, so that its member "index" is mapped to `labels`.
    virtual void set_alternatives(std::span<const std::string> labels) = 0;
    /// Reads the next node as a value of the enum `type`. Returns nothing, and leaves the node to
    /// be read as a number, if it holds no name.
    virtual std::optional<std::int64_t> try_read_enum(EnumNames names,
                                                      const std::type_info& type) = 0;
    /// Reserves the next node for `load`, which runs in `run_deferred_loads` or when the outermost
    /// tree ends.
    virtual void defer_load(std::function<void(TreeSource&)> load) = 0;
    virtual void run_deferred_loads() = 0;
    virtual std::int64_t read_signed(std::int64_t min_value, std::int64_t max_value) = 0;
    virtual std::uint64_t read_unsigned(std::uint64_t max_value) = 0;
    virtual float read_float() = 0;
    virtual double read_double() = 0;
    virtual std::string_view read_string() = 0;
    /// Copies the next node, which must be a string of `size` bytes, to `destination`.
    virtual void read_binary(void* destination, std::size_t size) = 0;
    virtual std::uint64_t read_entity() = 0;
    virtual std::shared_ptr<void> read_shared_object(const RootType& type) = 0;
    /// Registers the shared `object` under construction, so that its members can point back at it.
    virtual void adopt_root_object(std::shared_ptr<void> object) = 0;
    /// Throws a `cairn::Error` for a `MissingMember` that the open node's function did not catch.
    [[noreturn]] virtual void throw_missing_member(std::string_view problem) = 0;
    /// Throws a `cairn::Error` with the path of the open node.
    [[noreturn]] virtual void throw_error(std::string_view problem) = 0;

protected:
    ~TreeSource() = default;
};

} // namespace cairn::bridge
