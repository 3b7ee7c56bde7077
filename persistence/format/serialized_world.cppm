// The serialized form of a world, which every back end writes and reads.
//
// It has no C++ types: a stored value is bytes, and a `Shape` describes their layout. A column can
// therefore be converted, remapped, shown in SQL or retained for a missing mod without the game's
// code. The encoding has no padding and one representation per value. For a plain type it equals
// the type's memory layout, so a capture copies nothing.
module;

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

export module cairn.schema:serialized_world;

import cairn;

export namespace cairn {

/// The game's own key-value pairs in a save, such as what a load menu shows.
using Metadata = std::map<std::string, std::string>;

} // namespace cairn

export namespace cairn::stored {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;
using ShapeId = std::uint32_t; ///< An index into `Catalog::shapes`.
using TypeId = std::uint32_t;  ///< An index into `Catalog::types`.

/// How a value is encoded. Numbers are little-endian, and a varint is an unsigned LEB128 in its
/// shortest form. An enum is its underlying integer. Both file formats store these values.
enum class ShapeKind : std::uint8_t {
    boolean, ///< One byte, 0 or 1.
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float32,
    float64,
    entity,   ///< `Entity::id()`, in eight bytes.
    string,   ///< A varint size, then that many arbitrary bytes.
    record,   ///< Each field in order. A tag is a record without fields.
    array,    ///< `Shape::length` elements.
    list,     ///< A varint count, then the elements.
    set,      ///< Like a list, in iteration order. See `Shape::hashed`.
    map,      ///< A varint count, then each key and its value, in iteration order.
    optional, ///< One byte, 0 or 1; after a 1, the value.
    variant,  ///< The alternative's index as a varint, then its value.
    tree,     ///< One self-describing node: the encoding of a type with Cereal functions.
};

/// Returns the name of `kind`, such as "int32".
[[nodiscard]] constexpr std::string_view get_kind_name(ShapeKind kind) noexcept {
    constexpr std::array names{"bool",     "int8",    "int16",  "int32",   "int64",   "uint8",
                               "uint16",   "uint32",  "uint64", "float32", "float64", "entity",
                               "string",   "record",  "array",  "list",    "set",     "map",
                               "optional", "variant", "tree"};
    return kind <= ShapeKind::tree ? names[static_cast<std::size_t>(kind)] : "unknown";
}

[[nodiscard]] constexpr bool is_float(ShapeKind kind) noexcept {
    return kind == ShapeKind::float32 || kind == ShapeKind::float64;
}

/// Calls `visitor` with a zero of the C++ type of `kind`, which must be a number or a bool.
template <class Visitor>
constexpr decltype(auto) visit_number_type(ShapeKind kind, Visitor&& visitor) {
    using enum ShapeKind;
    switch (kind) {
    case boolean:
        return visitor(bool{});
    case int8:
        return visitor(std::int8_t{});
    case int16:
        return visitor(std::int16_t{});
    case int32:
        return visitor(std::int32_t{});
    case int64:
        return visitor(std::int64_t{});
    case uint8:
        return visitor(std::uint8_t{});
    case uint16:
        return visitor(std::uint16_t{});
    case uint32:
        return visitor(std::uint32_t{});
    case uint64:
        return visitor(std::uint64_t{});
    case float32:
        return visitor(float{});
    default:
        return visitor(double{});
    }
}

/// Returns the size in bytes of a bool, a number or an entity, and zero for any other `kind`.
[[nodiscard]] constexpr std::size_t get_scalar_size(ShapeKind kind) noexcept {
    if (kind >= ShapeKind::entity) {
        return kind == ShapeKind::entity ? sizeof(std::uint64_t) : 0;
    }
    return visit_number_type(kind, [](auto number) { return sizeof number; });
}

/// The first byte of a tree node. The data model is JSON's, so a tree survives a JSON round trip.
enum class NodeKind : std::uint8_t {
    null,
    false_value,
    true_value,
    integer,        ///< A signed 64-bit integer, as a zigzag varint.
    large_unsigned, ///< An unsigned integer of 2^63 or more, in eight bytes.
    real,           ///< A double, in eight bytes. A float is converted by `widen_float`.
    string,         ///< A varint size, then the bytes.
    entity,         ///< An id, in eight bytes.
    array,          ///< Nodes, terminated by `end`.
    object,         ///< Pairs of a unique `string` node and any node, terminated by `end`.
    shared,         ///< A varint key of `WorldGlobals::shared_objects`.
    end,
    /// A varint size, then a hash state: see `Shape::hashed`. It is not a value, and occurs only
    /// directly after the first byte of an `array`.
    hash_state,
};

/// A child of a shape. The fields of a record have distinct names. The name of a variant's
/// alternative is a label of its C++ type, and may be empty or repeated. Other names are empty.
struct ShapeField {
    std::string name = {};
    ShapeId shape = 0;

    auto operator<=>(const ShapeField&) const = default;
};

/// A named value of an enum.
struct Enumerator {
    std::string name = {};
    std::int64_t value = 0; ///< An unsigned value of 2^63 or more wraps to a negative one.

    auto operator<=>(const Enumerator&) const = default;
};

/// The layout of a stored value. A shape may be recursive through a list, a set, a map or an
/// optional.
struct Shape {
    ShapeKind kind = ShapeKind::record;
    /// A record's fields, a variant's alternatives, a map's key and value, or the one element.
    std::vector<ShapeField> fields = {};
    std::uint64_t length = 0;  ///< The element count of an array.
    std::uint32_t version = 1; ///< The schema's version of the type, wherever it is nested.
    Bytes defaults = {};       ///< For a record, the encoding of `T{}`.
    /// For an enum, sorted by value. Names are distinct, and values may repeat.
    std::vector<Enumerator> enumerators = {};
    /// Whether a set or map is an unordered container. Each value then starts with its hash state:
    /// a varint size and that many bytes, from which a load rebuilds the same buckets. Only the
    /// container's codec interprets them. An empty state is valid, and means that none is known.
    bool hashed = false;
    /// Whether an array of int8 is a `char[N]`. SQL and JSON show it as a string, without its
    /// trailing zeros.
    bool text = false;
    /// For the number in a duration, its period, such as "1/1000 s". For that in a time point, also
    /// its clock, as in "1/1 s since system_clock". Otherwise empty.
    std::string unit = {};

    auto operator<=>(const Shape&) const = default;
};

/// The names of the traits of a relation, in the order of their bits in `StoredType`.
inline constexpr std::array<std::string_view, 4> relation_trait_names{
    "exclusive", "symmetric", "acyclic", "destroy_with_target"};

/// Converts `traits` to `StoredType::relation_traits`.
[[nodiscard]] constexpr std::uint8_t encode_relation_traits(RelationTraits traits) noexcept {
    return static_cast<std::uint8_t>((traits.exclusive ? 1 : 0) | (traits.symmetric ? 2 : 0) |
                                     (traits.acyclic ? 4 : 0) |
                                     (traits.destroy_with_target ? 8 : 0));
}

/// The inverse of `encode_relation_traits`.
[[nodiscard]] constexpr RelationTraits decode_relation_traits(std::uint8_t bits) noexcept {
    return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
}

/// A component, resource or relation type, under its stored name.
struct StoredType {
    std::string name = {};
    ShapeId shape = 0;
    bool transient = false; ///< Only its presence is stored, so its shape is that of a tag.
    Bytes defaults = {};    ///< The encoding of `T{}`.
    /// A bit for each of `relation_trait_names` that it declares. Zero for the built-in `ChildOf`.
    std::uint8_t relation_traits = 0;

    bool operator==(const StoredType&) const = default;
};

/// An archetype, which may have no rows.
struct StoredArchetype {
    std::vector<TypeId> components = {}; ///< Ascending, and so sorted by name. Includes tags.
    std::string kind = {};               ///< The name given by `Schema::kind`, if any.
    std::uint64_t rows = 0;
    /// The sorted C++ names of its components that the schema lacks. Such an archetype has no rows,
    /// and is recorded for its position in the iteration order.
    std::vector<std::string> unregistered_components = {};

    bool operator==(const StoredArchetype&) const = default;
};

/// The structure of a save, without the values. It depends only on the world, and never on the
/// order in which types were added to the schema.
struct Catalog {
    std::uint32_t game_version = 1;
    std::vector<Shape> shapes = {};           ///< In post-order of a traversal of `types`.
    std::vector<StoredType> types = {};       ///< Those that the world uses, sorted by name.
    std::vector<StoredArchetype> tables = {}; ///< The archetypes, in creation order.
    /// The highest entity index ever used. A slot that is neither in a row nor free is retired.
    std::uint32_t slots = 0;

    bool operator==(const Catalog&) const = default;
};

/// A resource and its value.
struct StoredResource {
    TypeId type = 0;
    Bytes value = {};

    bool operator==(const StoredResource&) const = default;
};

/// One link of a relation.
using Link = detail::Link;

/// A relation and its links, oldest first. `cairn::ChildOf` is always registered, as "ChildOf".
struct StoredRelation {
    TypeId type = 0;
    std::vector<Link> links = {};
    Bytes values = {}; ///< The concatenated encodings of the links' values. Empty for a tag.

    bool operator==(const StoredRelation&) const = default;
};

/// 64 consecutive bits of a sparse bitmap.
struct BitBlock {
    static constexpr std::uint32_t bit_count = 64;

    std::uint64_t index = 0; ///< The position of its lowest bit, divided by `bit_count`.
    std::uint64_t bits = 0;  ///< Never zero.

    bool operator==(const BitBlock&) const = default;
};

/// Returns the bits of the block `index` among the ascending `blocks`, or zero if it is absent.
[[nodiscard]] std::uint64_t find_block_bits(std::span<const BitBlock> blocks,
                                            std::uint64_t index) noexcept;

/// The entities on which one component is disabled. It is keyed by entity and not by row, so moving
/// a row does not change it.
struct DisabledSet {
    TypeId type = 0;
    std::vector<BitBlock> blocks = {}; ///< One bit for each entity index. Ascending, and not empty.

    bool operator==(const DisabledSet&) const = default;
};

/// Returns the number of entities in `set`.
[[nodiscard]] std::uint64_t count_entities(const DisabledSet& set) noexcept;

/// The trees of shared objects, by key.
using SharedTrees = std::map<std::uint64_t, Bytes>;

/// The values that belong to no row.
struct WorldGlobals {
    std::vector<Entity> free_ids = {};          ///< What the next `create` calls return, in order.
    std::vector<StoredResource> resources = {}; ///< Sorted by type.
    std::vector<StoredRelation> relations = {}; ///< Sorted by type.
    /// The objects that `shared_ptr`s point to. They are stored outside the rows, so that deleting
    /// one row cannot remove an object that another row references.
    SharedTrees shared_objects = {};
    std::vector<DisabledSet> disabled_sets = {}; ///< Sorted by type.
};

/// Returns whether the component `type` of `entity` is disabled in `globals`.
[[nodiscard]] bool is_disabled(const WorldGlobals& globals, TypeId type, Entity entity) noexcept;

/// Consecutive rows of one archetype.
struct RowBatch {
    std::span<const Entity> entities = {};
    std::vector<ByteView> columns = {}; ///< For each component, the rows' concatenated encodings.
};

/// A complete world. The boundaries between batches are arbitrary, and must not affect a file.
struct SerializedWorld {
    Catalog catalog = {};
    WorldGlobals globals = {};
    Metadata metadata = {};
    std::vector<std::vector<RowBatch>> row_batches = {}; ///< For each archetype, in row order.
    /// Owns the bytes that the batches point to, other than those in a world's chunks.
    std::vector<std::shared_ptr<const void>> buffer_owners = {};
};

/// Encodes `globals` as a snapshot stores them, with every array aligned to eight bytes.
[[nodiscard]] Bytes encode_globals(const WorldGlobals& globals);

/// The inverse of `encode_globals`. Throws `ErrorCode::damaged` if `bytes` is malformed. The ids
/// and values are validated later, by a `Loader`.
[[nodiscard]] WorldGlobals decode_globals(ByteView bytes);

} // namespace cairn::stored
