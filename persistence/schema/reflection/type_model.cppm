// Describes a C++ type to the type-erased code, as plain structs of function pointers.
module;

#include <cairn/bridge.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <typeinfo>

export module cairn.schema:type_model;

import cairn;
import :codec_streams;
import :representations;
import :serialized_world;

namespace cairn::stored {

/// How a type's encoding compares with its memory. Do not make a local one const: GCC 16 then moves
/// it to static storage, and reads it as uninitialized.
struct EncodingLayout {
    std::size_t min_size = 1;    ///< A lower bound on the bytes in an encoded value.
    bool matches_memory = false; ///< The encoding and the memory have the same bytes.
    /// Each field has the same offset and size in both. A `StoredAs` may still change its bytes.
    bool mirrors_memory = false;
    bool has_bools = false;      ///< Not every byte value is valid, so decoding must check them.
    bool has_invariants = false; ///< Its shape does not tell which values are valid.
};

/// A default value that a schema was given.
struct GivenDefault {
    const detail::ComponentType* identity = nullptr; ///< As in `TypeModel`.
    std::function<void(void* memory)> construct = {};
};

/// How far the construction of an array of values has advanced.
struct DecodeProgress {
    std::size_t constructed_count = 0; ///< The values that the caller must destroy.
    std::size_t value_index = 0;       ///< The value that is being read.
};

/// Constructs, encodes and destroys arrays of one type's values.
struct ValueOps {
    [[nodiscard]] inline bool has_default() const noexcept {
        return destroy != nullptr && (construct != nullptr || given_default != nullptr);
    }

    /// Constructs `count` values in uninitialized `memory`: from `in`, or as defaults if it is
    /// null.
    void construct_values(Decoder* in, void* memory, std::size_t count, const FieldPath& path,
                          DecodeProgress& progress) const;

    const detail::ComponentType* identity = nullptr; ///< As in `TypeModel`.
    std::size_t size = 0;
    std::size_t alignment = 0;
    void (*destroy)(void* values, std::size_t count) = nullptr;
    /// Constructs each value as `T{}`. Null if the type has no default constructor.
    void (*construct)(void* memory, std::size_t count, DecodeProgress& progress) = nullptr;
    /// `decode` and `encode` are null for a transient type.
    void (*decode)(Decoder& in, void* memory, std::size_t count, const FieldPath& path,
                   DecodeProgress& progress) = nullptr;
    void (*encode)(Encoder& out, const void* values, std::size_t count) = nullptr;
    /// Returns whether the memory of these values equals their encoding. Null if it never does, or
    /// always does.
    bool (*is_own_encoding)(const void* values, std::size_t count) = nullptr;
    /// Constructs `count` copies of the one value at `source`. Null unless the copy constructor
    /// copies every stored part as a save and a load would.
    void (*copy)(void* memory, const void* source, std::size_t count,
                 DecodeProgress& progress) = nullptr;
    /// Replaces `construct`. A compiled schema sets it.
    const GivenDefault* given_default = nullptr;
};

struct PartList;
struct TypeModel;

/// Nested types are identified by these functions, because a type may contain itself.
using ModelFactory = TypeModel (*)();

/// The types that a migration treats specially.
enum class TypeCategory : std::uint8_t {
    other,
    text, ///< A `char[N]`.
    bitset,
    engine,    ///< A random engine.
    matrix,    ///< Of glm.
    converted, ///< It has a `StoredAs`.
    described, ///< Boost.Describe lists its fields.
};

/// One level of a type's shape.
struct TypeModel {
    const detail::ComponentType* identity = nullptr; ///< Of a tag, so that a C array has one too.
    std::string_view type_name = {};                 ///< The compiler's name, for messages.
    ShapeKind kind = ShapeKind::record;
    TypeCategory category = TypeCategory::other;
    std::size_t size = 0;
    std::size_t alignment = 1;
    EncodingLayout (*get_layout)() = nullptr;
    /// Calls `add_part` for each nested type. A record needs an object in `sample`.
    void (*list_parts)(PartList& parts, void* sample) = nullptr;
    std::uint64_t array_length = 0;
    bridge::EnumNames enum_names = {};
    TimeUnit unit = {};
    std::size_t inherited_field_count = 0; ///< Without those that `Fields` lists.
    /// For the default value of a record, a standard array or an empty class. It cannot decode.
    ValueOps default_ops = {};
    /// The model of the type that this one is stored as, if any. That one has the parts.
    ModelFactory underlying_model_factory = nullptr;
    /// For an empty class with Cereal functions: its model as a tag, in case they write nothing.
    ModelFactory tag_model_factory = nullptr;
    const std::type_info* cereal_type = nullptr; ///< Identifies the type inside a tree.
    /// For a type that has Cereal functions but is no longer stored with them: reads one tree with
    /// those, and encodes the value.
    void (*convert_tree)(Decoder& in, Encoder& out, const FieldPath& path) = nullptr;
    bool is_unordered = false;
    /// Whether `T{}` is a constant expression. Otherwise it may generate a value, such as an id.
    bool has_constant_default = false;
    /// Whether a value may hold more than its parts: a user's list or function may skip members,
    /// and a container's allocator, comparator and hasher are not stored.
    bool may_omit_state = false;
};

/// Appends a nested type to `parts`. For a field, `member` is its address in the sample.
void add_part(PartList& parts, ModelFactory model_factory, std::string_view name = {},
              const void* member = nullptr);

/// Computes the layout of a record from the layouts and offsets of its fields.
EncodingLayout measure_record(const TypeModel& model, bool is_trivially_copyable);

/// Returns the default that the schema of `in` was given for the type of `identity`, or null.
const GivenDefault* find_given_default(const Decoder& in, const detail::ComponentType& identity);

} // namespace cairn::stored
