// Traverses stored values by their shapes alone, without the game's types.
module;

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

export module cairn.schema:walker;

export import :byte_stream;
export import :limits;
export import :tree_cursor;
import :serialized_world;

namespace cairn::stored {

/// Throws `ErrorCode::damaged` for a variant whose stored index is out of range.
[[noreturn]] void throw_invalid_alternative();

/// The properties that a `Walker` computes once for each shape.
struct ShapeInfo {
    std::size_t min_size = 0;
    std::size_t part_count = 0; ///< Fields and array elements, and itself. Zero until computed.
    std::size_t height = 0;
    /// Visiting zero-size fields would take time that the size of the input does not bound.
    std::vector<ShapeId> non_empty_fields = {};
    bool is_fixed_size = true;
    bool has_bools = false;
    bool has_entities = false;
    bool has_trees = false;
    bool has_hash_state = false;
};

/// Validates, skips and remaps the values of a list of shapes, which must outlive it. Construct one
/// per catalog. Malformed values throw `ErrorCode::damaged`, and excessive nesting throws
/// `ErrorCode::limit`.
export class Walker {
public:
    Walker() = default;

    /// Throws `ErrorCode::damaged` or `ErrorCode::limit` if `shapes` are not safe to traverse.
    explicit Walker(std::span<const Shape> shapes);

    [[nodiscard]] inline std::span<const Shape> get_shapes() const noexcept { return shapes_; }
    [[nodiscard]] inline const Shape& get_shape(ShapeId id) const noexcept { return shapes_[id]; }

    /// Returns the size in bytes of every value of shape `id`, or nothing if it varies.
    [[nodiscard]] inline std::optional<std::size_t> get_fixed_size(ShapeId id) const noexcept {
        return info_[id].is_fixed_size ? std::optional{info_[id].min_size} : std::nullopt;
    }

    /// Returns a lower bound on the size in bytes of a value of shape `id`.
    [[nodiscard]] inline std::size_t get_min_size(ShapeId id) const { return info_[id].min_size; }

    /// Whether a value of shape `id` can contain an entity. A tree can.
    [[nodiscard]] inline bool has_entities(ShapeId id) const { return info_[id].has_entities; }

    /// Whether a value of shape `id` can contain a tree, and so reference shared objects.
    [[nodiscard]] inline bool has_trees(ShapeId id) const { return info_[id].has_trees; }

    /// Whether a value of shape `id` can contain an unordered container. A tree can.
    [[nodiscard]] inline bool has_hash_state(ShapeId id) const { return info_[id].has_hash_state; }

    /// Validates and skips `count` values of shape `id`, and returns their bytes.
    ByteView skip_values(ShapeId id, ByteReader& in, std::size_t count = 1) const;

    /// Like `skip_values`, and passes each reference to `visitor`.
    ByteView visit_references(ShapeId id, ByteReader& in, std::size_t count,
                              ReferenceVisitor& visitor) const;

    /// Replaces the entities in `count` values, in place. A load accepts sets in any order.
    void remap_entities(ShapeId id, std::span<std::byte> values, std::size_t count,
                        EntityMapper& mapper) const;

private:
    void compute_info(ShapeId id, std::size_t depth);
    void propagate_flags();
    void walk_values(ShapeId id, ByteReader& in, std::size_t count, ReferenceVisitor* visitor,
                     std::size_t depth) const;
    void walk_value(ShapeId id, ByteReader& in, ReferenceVisitor* visitor, std::size_t depth) const;
    void check_bools(ShapeId id, const std::byte* first, std::size_t stride,
                     std::size_t count) const;

    std::span<const Shape> shapes_;
    std::vector<ShapeInfo> info_;
};

/// Reads and validates the header of one composite value. Every composite is `element_count`
/// repetitions of `fields`, whose values the caller then reads from the same reader.
export struct ValueCursor {
    inline ValueCursor(const Walker& walker, ShapeId id, ByteReader& in)
        : fields{walker.get_shape(id).fields} {
        const Shape& shape = walker.get_shape(id);
        if (shape.kind == ShapeKind::array) {
            element_count = shape.length;
        } else if (shape.kind == ShapeKind::optional) {
            element_count = in.read_scalar<bool>() ? 1 : 0;
        } else if (shape.kind == ShapeKind::variant) {
            alternative_index = in.read_varint();
            if (alternative_index >= fields.size()) {
                throw_invalid_alternative();
            }
            fields = fields.subspan(alternative_index, 1);
        } else if (shape.kind != ShapeKind::record) {
            hash_state = shape.hashed ? read_hash_state(in) : ByteView{};
            element_count = in.read_varint();
            std::size_t min_size = 0;
            for (const ShapeField& field : fields) {
                min_size += walker.get_min_size(field.shape);
            }
            check_element_count(element_count, min_size, in.get_remaining_bytes());
        }
    }

    /// Calls `read_part` for each value in the composite, in order.
    void for_each_part(std::invocable<const ShapeField&> auto read_part) const {
        for (std::size_t index = 0; index < element_count; ++index) {
            for (const ShapeField& field : fields) {
                read_part(field);
            }
        }
    }

    /// A record's fields, a map's key and value, a variant's active alternative, or the element.
    std::span<const ShapeField> fields;
    std::size_t element_count = 1;
    std::size_t alternative_index = 0;
    ByteView hash_state; ///< Empty unless the shape is `hashed`.
};

/// A view of one stored value.
export struct StoredValue {
    const Walker* walker = nullptr;
    ShapeId shape = 0;
    ByteView bytes = {};
};

/// Returns the text of a value.
export using ValueFormatter = std::string (*)(const StoredValue& value);

/// Receives a path such as ".items[2].weight" and the values at it, of which one may be absent.
export using DiffListener =
    std::function<void(const std::string& path, const std::optional<StoredValue>& before,
                       const std::optional<StoredValue>& after)>;

/// Passes the innermost parts that differ to `listener`. If `has_same_shape`, parts are compared by
/// their bytes, and otherwise by their text from `format_value`, which also names keys in paths.
/// Every reported path starts with `path`.
export void diff_values(const StoredValue& before, const StoredValue& after, bool has_same_shape,
                        ValueFormatter format_value, const DiffListener& listener,
                        const std::string& path = {});

} // namespace cairn::stored
