// Validates shapes, stored values and trees, and finds the references in values.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

class RemappingVisitor final : public ReferenceVisitor {
public:
    RemappingVisitor(std::byte* data, EntityMapper& mapper) : data_{data}, mapper_{mapper} {}

    void visit_entity(Entity entity, const std::byte* position) override {
        if (entity) {
            const std::uint64_t id = mapper_(entity).id();
            std::memcpy(data_ + (position - data_), &id, sizeof id);
        }
    }

private:
    std::byte* data_;
    EntityMapper& mapper_;
};

void walk_entity(ByteReader& in, ReferenceVisitor* visitor) {
    const std::byte* position = in.get_position();
    if (const auto entity = in.read_scalar<Entity>(); visitor != nullptr) {
        visitor->visit_entity(entity, position);
    }
}

bool has_valid_field_count(const Shape& shape) {
    using enum ShapeKind;
    switch (shape.kind) {
    case record:
        return true;
    case variant:
        return !shape.fields.empty();
    case map:
        return shape.fields.size() == 2;
    case array:
    case list:
    case set:
    case optional:
        return shape.fields.size() == 1;
    default:
        return shape.kind <= tree && shape.fields.empty();
    }
}

} // namespace

ReferenceVisitor::~ReferenceVisitor() = default;
void ReferenceVisitor::visit_entity(Entity, const std::byte*) {}
void ReferenceVisitor::visit_shared_key(std::uint64_t, ByteView) {}
EntityMapper::~EntityMapper() = default;

void throw_invalid_alternative() {
    throw_damaged("the alternative index of a stored variant is out of range");
}

ByteView read_hash_state(ByteReader& in) {
    const std::uint64_t size = in.read_varint();
    if (size > limits::hash_state_bytes) {
        throw_damaged("a stored hash state has {} bytes, and the limit is {}", size,
                      limits::hash_state_bytes);
    }
    return in.read_bytes(size);
}

ByteView skip_tree(ByteReader& in, ReferenceVisitor* visitor, std::size_t depth) {
    const std::byte* start = in.get_position();
    switch (TreeCursor cursor{in}; cursor.kind) {
    case NodeKind::entity:
        walk_entity(in, visitor);
        break;
    case NodeKind::shared:
        if (const std::uint64_t key = in.read_varint(); visitor != nullptr) {
            visitor->visit_shared_key(key, {start + 1, in.get_position()});
        }
        break;
    case NodeKind::array:
    case NodeKind::object:
        if (depth >= limits::depth) {
            throw_depth_exceeded();
        }
        while (cursor.next_child()) {
            skip_tree(in, visitor, depth + 1);
        }
        break;
    default:
        skip_leaf(cursor.kind, in);
    }
    return {start, in.get_position()};
}

void remap_tree(std::span<std::byte> tree, EntityMapper& mapper) {
    RemappingVisitor visitor{tree.data(), mapper};
    ByteReader in{tree};
    skip_tree(in, &visitor);
}

Walker::Walker(std::span<const Shape> shapes) : shapes_{shapes} {
    check_limit(shapes.size(), limits::shapes, "shapes");
    const auto is_in_range = [&](const ShapeField& field) { return field.shape < shapes.size(); };
    for (const Shape& shape : shapes) {
        if (!has_valid_field_count(shape) || !std::ranges::all_of(shape.fields, is_in_range) ||
            (shape.length != 0 && shape.kind != ShapeKind::array) ||
            (shape.hashed && shape.kind != ShapeKind::set && shape.kind != ShapeKind::map) ||
            (!shape.enumerators.empty() && shape.kind > ShapeKind::uint64) ||
            (!shape.unit.empty() &&
             (shape.kind > ShapeKind::float64 || !shape.enumerators.empty())) ||
            (shape.text && (shape.kind != ShapeKind::array ||
                            shapes[shape.fields[0].shape].kind != ShapeKind::int8))) {
            throw_damaged("the stored shape {} is malformed", &shape - shapes.data());
        }
    }
    info_.resize(shapes.size());
    for (ShapeId id = 0; id < shapes.size(); ++id) {
        compute_info(id, 0);
    }
    propagate_flags();
}

void Walker::compute_info(ShapeId id, std::size_t depth) {
    // This also rejects a cycle that passes through no container or optional.
    check_limit(depth + info_[id].height, limits::shape_depth, "levels of structs in structs");
    if (info_[id].part_count != 0) {
        return;
    }
    using enum ShapeKind;
    const Shape& shape = shapes_[id];
    ShapeInfo info{.min_size = get_scalar_size(shape.kind),
                   .part_count = 1,
                   .has_bools = shape.kind == boolean,
                   .has_entities = shape.kind == entity || shape.kind == tree,
                   .has_trees = shape.kind == tree,
                   .has_hash_state = shape.hashed || shape.kind == tree};
    if (shape.kind != list && shape.kind != set && shape.kind != map && shape.kind != optional) {
        check_limit(shape.length, limits::parts, "elements in an array");
        const std::size_t element_count = shape.kind == array ? shape.length : 1;
        for (const ShapeField& field : shape.fields) {
            compute_info(field.shape, depth + 1);
            const ShapeInfo& child = info_[field.shape];
            if (shape.kind == record && child.min_size != 0) {
                info.non_empty_fields.push_back(field.shape);
            }
            info.min_size += element_count * child.min_size;
            info.part_count += element_count * child.part_count;
            info.height = std::max(info.height, child.height + 1);
            info.is_fixed_size = info.is_fixed_size && (child.is_fixed_size || element_count == 0);
            info.has_bools = info.has_bools || child.has_bools;
            check_limit(info.part_count, limits::parts, "fields and elements in a type");
        }
    }
    if (shape.kind == string || shape.kind >= list) {
        info.min_size = 1;
        info.is_fixed_size = false;
    } else if (info.min_size == 0) {
        check_limit(info.part_count, limits::empty_parts, "empty fields and elements in a type");
    }
    info_[id] = std::move(info);
}

// Shapes may be recursive, so the flags propagate to parents through a work list.
void Walker::propagate_flags() {
    std::vector<ShapeId> pending;
    for (ShapeId id = 0; id < shapes_.size(); ++id) {
        if (info_[id].has_entities || info_[id].has_hash_state) {
            pending.push_back(id);
        }
    }
    std::vector<std::vector<ShapeId>> parents(pending.empty() ? 0 : shapes_.size());
    for (ShapeId id = 0; id < parents.size(); ++id) {
        for (const ShapeField& field : shapes_[id].fields) {
            parents[field.shape].push_back(id);
        }
    }
    while (!pending.empty()) {
        const ShapeId child = pending.back();
        pending.pop_back();
        for (const ShapeId parent : parents[child]) {
            for (bool ShapeInfo::* flag :
                 {&ShapeInfo::has_entities, &ShapeInfo::has_trees, &ShapeInfo::has_hash_state}) {
                if (info_[child].*flag && !std::exchange(info_[parent].*flag, true)) {
                    pending.push_back(parent);
                }
            }
        }
    }
}

ByteView Walker::skip_values(ShapeId id, ByteReader& in, std::size_t count) const {
    const std::byte* start = in.get_position();
    walk_values(id, in, count, nullptr, 0);
    return {start, in.get_position()};
}

ByteView Walker::visit_references(ShapeId id, ByteReader& in, std::size_t count,
                                  ReferenceVisitor& visitor) const {
    const std::byte* start = in.get_position();
    walk_values(id, in, count, &visitor, 0);
    return {start, in.get_position()};
}

void Walker::remap_entities(ShapeId id, std::span<std::byte> values, std::size_t count,
                            EntityMapper& mapper) const {
    if (has_entities(id)) {
        RemappingVisitor visitor{values.data(), mapper};
        ByteReader in{values};
        walk_values(id, in, count, &visitor, 0);
    }
}

void Walker::walk_values(ShapeId id, ByteReader& in, std::size_t count, ReferenceVisitor* visitor,
                         std::size_t depth) const {
    const ShapeInfo& info = info_[id];
    if (info.min_size == 0) {
        return;
    }
    if (info.is_fixed_size && (visitor == nullptr || !info.has_entities)) {
        if (count > 1) {
            check_element_count(count, info.min_size, in.get_remaining_bytes());
        }
        const ByteView bytes = in.read_bytes(count * info.min_size);
        if (info.has_bools && count > 0) {
            check_bools(id, bytes.data(), info.min_size, count);
        }
        return;
    }
    for (; count > 0; --count) {
        walk_value(id, in, visitor, depth);
    }
}

// Checks one field of all rows at a time, so that the shape is traversed once and not once per row.
void Walker::check_bools(ShapeId id, const std::byte* first, std::size_t stride,
                         std::size_t count) const {
    const Shape& shape = shapes_[id];
    if (!info_[id].has_bools || info_[id].min_size == 0) {
        return;
    }
    if (shape.kind == ShapeKind::boolean) {
        std::byte all_bits{};
        for (std::size_t row = 0; row < count; ++row) {
            all_bits |= first[row * stride];
        }
        ByteReader{{&all_bits, 1}}.read_scalar<bool>();
    } else if (shape.kind == ShapeKind::array) {
        const ShapeId element = shape.fields[0].shape;
        for (std::size_t row = 0; row < count; ++row) {
            check_bools(element, first + row * stride, info_[element].min_size, shape.length);
        }
    } else {
        for (const ShapeId field : info_[id].non_empty_fields) {
            check_bools(field, first, stride, count);
            first += info_[field].min_size;
        }
    }
}

// Bools and numbers always take the fixed-size path of `walk_values`.
void Walker::walk_value(ShapeId id, ByteReader& in, ReferenceVisitor* visitor,
                        std::size_t depth) const {
    const ShapeKind kind = shapes_[id].kind;
    if (kind == ShapeKind::entity) {
        walk_entity(in, visitor);
    } else if (kind == ShapeKind::string) {
        in.read_string();
    } else if (kind == ShapeKind::tree) {
        skip_tree(in, visitor, depth);
    } else if (!info_[id].is_fixed_size && depth++ >= limits::depth) {
        throw_depth_exceeded();
    } else if (kind == ShapeKind::record) {
        for (const ShapeId field : info_[id].non_empty_fields) {
            walk_values(field, in, 1, visitor, depth);
        }
    } else if (const ValueCursor cursor{*this, id, in}; kind == ShapeKind::map) {
        cursor.for_each_part(
            [&](const ShapeField& field) { walk_values(field.shape, in, 1, visitor, depth); });
    } else {
        walk_values(cursor.fields[0].shape, in, cursor.element_count, visitor, depth);
    }
}

} // namespace cairn::stored
