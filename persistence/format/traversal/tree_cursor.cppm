// Traverses trees, the self-describing encoding of types with Cereal functions.
module;

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

export module cairn.schema:tree_cursor;

import cairn;
import :byte_stream;
import :serialized_world;

export namespace cairn::stored {

/// Receives the references in a value, in order.
class ReferenceVisitor {
public:
    ReferenceVisitor() = default;
    ReferenceVisitor(const ReferenceVisitor&) = delete;
    ReferenceVisitor& operator=(const ReferenceVisitor&) = delete;
    virtual ~ReferenceVisitor();

    /// Receives `entity`, which may be null or dead. Its eight bytes start at `position`.
    virtual void visit_entity(Entity entity, const std::byte* position);
    /// Receives a `key` of `WorldGlobals::shared_objects`, whose varint is `encoding`.
    virtual void visit_shared_key(std::uint64_t key, ByteView encoding);
};

/// Maps each entity to its replacement.
class EntityMapper {
public:
    EntityMapper() = default;
    EntityMapper(const EntityMapper&) = delete;
    EntityMapper& operator=(const EntityMapper&) = delete;
    virtual ~EntityMapper();

    /// Is never called for the null entity, which stays null.
    virtual Entity operator()(Entity entity) = 0;
};

/// Reads a hash state. Throws `ErrorCode::damaged` if it exceeds `limits::hash_state_bytes`.
ByteView read_hash_state(ByteReader& in);

/// Reads the `NodeKind::hash_state` that may follow the first byte of an array. Returns nothing,
/// and leaves `in` unchanged, if the array has none.
inline std::optional<ByteView> read_hash_state_node(ByteReader& in) {
    if (ByteReader{in}.read_scalar<NodeKind>() != NodeKind::hash_state) {
        return std::nullopt;
    }
    in.read_bytes(1);
    return read_hash_state(in);
}

/// Reads the header of one node, and iterates over its children. The caller reads the payload of a
/// leaf, or each child, from the same reader.
class TreeCursor {
public:
    inline explicit TreeCursor(ByteReader& in)
        : kind{in.read_scalar<NodeKind>()},
          hash_state{kind == NodeKind::array ? read_hash_state_node(in) : std::nullopt}, in_{&in} {}

    [[nodiscard]] inline bool is_composite() const noexcept {
        return kind == NodeKind::array || kind == NodeKind::object;
    }

    /// Advances to the next child of an array or object. Returns false after the `end` node.
    inline bool next_child() {
        const auto next_kind = ByteReader{*in_}.read_scalar<NodeKind>();
        if (next_kind == NodeKind::end) {
            in_->read_bytes(1);
            return false;
        }
        if (kind == NodeKind::object) {
            if (in_->read_scalar<NodeKind>() != NodeKind::string) {
                throw_damaged("a stored object has a member without a name");
            }
            name = in_->read_string();
        }
        return true;
    }

    NodeKind kind;
    std::optional<ByteView> hash_state; ///< Present if the array is an unordered container.
    std::string_view name;              ///< The name of the current member of an object.

private:
    ByteReader* in_;
};

/// Skips the payload of a leaf of this `kind`. Throws `ErrorCode::damaged` if it is no leaf's kind.
inline void skip_leaf(NodeKind kind, ByteReader& in) {
    using enum NodeKind;
    if (kind == integer || kind == shared) {
        in.read_varint();
    } else if (kind == real || kind == entity || kind == large_unsigned) {
        in.read_bytes(8);
    } else if (kind == string) {
        in.read_string();
    } else if (kind > true_value) {
        throw_damaged("a stored tree is malformed: a value is of node kind {}",
                      static_cast<int>(kind));
    }
}

/// Validates and skips one tree, which is nested in `depth` levels, and returns its bytes.
ByteView skip_tree(ByteReader& in, ReferenceVisitor* visitor = nullptr, std::size_t depth = 0);

/// Replaces the entities in `tree`, such as a shared object, in place.
void remap_tree(std::span<std::byte> tree, EntityMapper& mapper);

} // namespace cairn::stored
