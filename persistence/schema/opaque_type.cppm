// The types that `keep_unknown` retains. Each is a run-time component type whose values are their
// stored bytes, so a world moves and destroys them like any other component.
module;

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

module cairn.schema:opaque_type;

import cairn;
import :codec_streams;
import :compiled_schema;
import :contexts;
import :serialized_world;
import :type_model;

namespace cairn::stored {

/// An opaque value that is large or of variable size, and so is stored outside the chunk.
struct BoxedValue {
    Bytes bytes;
    std::shared_ptr<const SharedTrees> shared_trees; ///< Null unless its shape contains trees.
};

/// Create it with `std::make_shared`: every world that uses the type shares its ownership.
class OpaqueType final : public detail::RuntimeType {
public:
    /// The shape id of `type` refers to `table`.
    OpaqueType(const StoredType& type, const std::shared_ptr<const ShapeTable>& table)
        : OpaqueType{type, table,
                     table->walker.get_fixed_size(type.shape).value_or(max_inline_bytes + 1) <=
                         max_inline_bytes} {}

    [[nodiscard]] const Binding& get_binding() const noexcept { return binding_; }

    void relocate_values(void* destination, void* source,
                         std::size_t count) const noexcept override {
        std::uninitialized_move_n(static_cast<BoxedValue*>(source), count,
                                  static_cast<BoxedValue*>(destination));
        destroy_values(source, count);
    }

    void destroy_values(void* values, std::size_t count) const noexcept override {
        std::destroy_n(static_cast<BoxedValue*>(values), count);
    }

private:
    /// Larger values are boxed, so that a file cannot dictate the size of chunks.
    static constexpr std::size_t max_inline_bytes = 256;

    OpaqueType(const StoredType& type, const std::shared_ptr<const ShapeTable>& table,
               bool is_inline)
        : RuntimeType{type.name,
                      is_inline ? table->walker.get_min_size(type.shape) : sizeof(BoxedValue),
                      is_inline ? 1 : alignof(BoxedValue), is_inline,
                      decode_relation_traits(type.relation_traits)},
          shape_table_{table}, binding_{.stored = type,
                                        .shape_table = table.get(),
                                        .has_encoding = !type.transient && get_type().size != 0,
                                        .is_memory_layout_encoding = is_inline} {}

    std::shared_ptr<const ShapeTable> shape_table_;
    Binding binding_;
};

/// Returns the binding of `type`, or null unless that is an opaque type. `OpaqueType` is the only
/// subclass of `RuntimeType`, so the casts need no RTTI, which a game may disable or duplicate.
const Binding* find_opaque_binding(const detail::ComponentType& type) noexcept {
    const auto* opaque_type = static_cast<const OpaqueType*>(type.runtime_type);
    return opaque_type != nullptr ? &opaque_type->get_binding() : nullptr;
}

/// Returns an owning pointer to `type`, which must be an opaque type.
std::shared_ptr<const OpaqueType> share_opaque_type(const detail::ComponentType& type) {
    return std::static_pointer_cast<const OpaqueType>(type.runtime_type->shared_from_this());
}

/// Returns the opaque types of the archetypes, resources and relations of `world`, with duplicates.
std::vector<const detail::ComponentType*> collect_opaque_types(const World& world) {
    std::vector<const detail::ComponentType*> types;
    for (const detail::ArchetypeData* archetype : detail::get_archetypes(world)) {
        types.append_range(archetype->layout.types);
    }
    for (const detail::ResourceView& resource : detail::get_resources(world)) {
        types.push_back(resource.type);
    }
    for (const detail::RelationView& relation : detail::get_relations(world)) {
        types.push_back(relation.type);
    }
    std::erase_if(types, [](const auto* type) { return find_opaque_binding(*type) == nullptr; });
    return types;
}

/// The counterpart of `ValueOps::encode` for boxed values.
void encode_opaque_values(const Binding& binding, Encoder& out, const void* values,
                          std::size_t count) {
    for (const BoxedValue& value : std::span{static_cast<const BoxedValue*>(values), count}) {
        if (value.shared_trees) {
            out.get_context().copy_opaque_value(out, binding, value.bytes, value.shared_trees);
        } else {
            out.write_bytes(value.bytes);
        }
    }
}

/// The counterpart of `ValueOps::decode` for boxed values.
void decode_opaque_values(const Binding& binding, Decoder& in, void* memory, std::size_t count,
                          DecodeProgress& progress) {
    const LoadContext& context = in.get_context();
    const bool has_trees = binding.shape_table->walker.has_trees(binding.stored.shape);
    for (std::size_t index = 0; index < count; ++index) {
        BoxedValue* value = std::construct_at(static_cast<BoxedValue*>(memory) + index);
        progress = {.constructed_count = index + 1, .value_index = index};
        const ByteView bytes = context.read_opaque_value(binding, in);
        value->bytes.assign(bytes.begin(), bytes.end());
        value->shared_trees = has_trees ? context.shared_trees : nullptr;
    }
}

} // namespace cairn::stored
