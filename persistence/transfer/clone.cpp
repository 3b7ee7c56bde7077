// Copies the values of a tree by the cheapest method that equals a save and a load. Those that need
// encoding are decoded by the same types, so unlike a save they need no catalog.
module;

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

import :column_codec;
import :compiled_schema;
import :contexts;
import :opaque_type;

namespace cairn::stored {
namespace {

using detail::StagedColumn;

enum class CloneMethod : std::uint8_t { bytes, constructor, defaults, remapped_bytes, encoding };

inline CloneMethod select_clone_method(const Binding& binding, const detail::ComponentType& type) {
    if (type.size == 0) {
        return CloneMethod::bytes;
    }
    if (binding.stored.transient) {
        return CloneMethod::defaults;
    }
    if (binding.shape_table->walker.has_entities(binding.stored.shape)) {
        return binding.is_memory_layout_encoding && !binding.has_invariants
                   ? CloneMethod::remapped_bytes
                   : CloneMethod::encoding;
    }
    if (binding.is_memory_layout_encoding || binding.is_bitwise_copyable) {
        return CloneMethod::bytes;
    }
    return binding.declaration != nullptr && binding.declaration->ops.copy != nullptr &&
                   !binding.has_unsaved_state
               ? CloneMethod::constructor
               : CloneMethod::encoding;
}

inline const Binding& get_staged_binding(const StagedColumn& column) noexcept {
    return *static_cast<const Binding*>(column.method.binding);
}

/// Returns the memory after the constructed values of `column`.
inline std::byte* get_staged_end(const StagedColumn& column) noexcept {
    return column.values + column.constructed_count * column.method.type->size;
}

/// Maps the references in one copy.
class CopyMapper final : public EntityMapper {
public:
    CopyMapper(detail::ReferenceMap& references, std::size_t copy_index) noexcept
        : references_{references}, copy_index_{copy_index} {}

    Entity operator()(Entity entity) override {
        return references_.map_entity(entity, copy_index_);
    }

private:
    detail::ReferenceMap& references_;
    std::size_t copy_index_;
};

inline void copy_construct_values(StagedColumn& column, std::size_t copy_count) {
    const auto copy = get_staged_binding(column).declaration->ops.copy;
    for (std::size_t copy_index = 0; copy_index < copy_count; ++copy_index) {
        for (const void* source : column.sources) {
            DecodeProgress progress;
            copy(get_staged_end(column), source, 1, progress);
            ++column.constructed_count;
        }
    }
}

void copy_and_remap_bytes(StagedColumn& column, std::size_t copy_count,
                          detail::ReferenceMap& references) {
    const Binding& binding = get_staged_binding(column);
    for (std::size_t copy_index = 0; copy_index < copy_count; ++copy_index) {
        std::byte* const first = get_staged_end(column);
        for (const void* source : column.sources) {
            std::memcpy(get_staged_end(column), source, column.method.type->size);
            ++column.constructed_count;
        }
        CopyMapper mapper{references, copy_index};
        binding.shape_table->walker.remap_entities(
            binding.stored.shape, {first, get_staged_end(column)}, column.sources.size(), mapper);
    }
}

/// Appends `count` values to `column`: from `in`, or defaults if that is null.
void decode_staged_values(StagedColumn& column, Decoder* in, std::size_t count) {
    const ColumnCodec codec{get_staged_binding(column), *column.method.type};
    try {
        in != nullptr ? codec.decode_values(*in, get_staged_end(column), count)
                      : codec.construct_values(nullptr, get_staged_end(column), count);
    } catch (const RowError& error) {
        detail::fail(error.code(), "in {}, {}", quote_name(codec.binding.stored.name),
                     error.what());
    }
    column.constructed_count += count;
}

/// Encodes `columns` once, and decodes them for each copy, which so gets its own shared objects.
void copy_by_encoding(const CompiledSchema& schema, std::span<StagedColumn* const> columns,
                      std::size_t copy_count, detail::ReferenceMap& references) {
    SaveContext save_context{schema};
    Encoder out{save_context};
    std::vector<std::size_t> offsets{0};
    for (const StagedColumn* column : columns) {
        const ColumnCodec codec{get_staged_binding(*column), *column->method.type};
        for (const void* source : column->sources) {
            codec.encode_values(out, source, 1);
        }
        offsets.push_back(out.size());
    }
    const SharedTrees original_objects = save_context.finish();
    Bytes bytes;
    for (std::size_t copy_index = 0; copy_index < copy_count; ++copy_index) {
        CopyMapper mapper{references, copy_index};
        SharedTrees shared_objects = original_objects;
        for (auto& [key, tree] : shared_objects) {
            remap_tree(tree, mapper);
        }
        LoadContext load_context{schema, std::move(shared_objects)};
        bytes.assign(out.view().begin(), out.view().end());
        for (std::size_t i = 0; i < columns.size(); ++i) {
            const Binding& binding = get_staged_binding(*columns[i]);
            const std::size_t count = columns[i]->sources.size();
            const auto encoded = std::span{bytes}.subspan(offsets[i], offsets[i + 1] - offsets[i]);
            binding.shape_table->walker.remap_entities(binding.stored.shape, encoded, count,
                                                       mapper);
            Decoder in{encoded, load_context};
            decode_staged_values(*columns[i], &in, count);
        }
    }
}

class SchemaCloner final : public detail::ValueCloner {
public:
    /// `other_world` is the target, or null if that is also the source.
    SchemaCloner(const CompiledSchema& schema, const World* other_world) noexcept
        : ValueCloner{schema.unique_id}, schema_{schema}, other_world_{other_world} {}

    [[nodiscard]] detail::CopyMethod find_method(const detail::ComponentType& type,
                                                 std::string_view role) const override {
        const Binding& binding = get_binding(schema_, type, role);
        return {other_world_ != nullptr ? &resolve_type(binding, type) : &type,
                select_clone_method(binding, type) != CloneMethod::bytes ? &binding : nullptr};
    }

    void construct_values(std::span<StagedColumn> columns, std::size_t copy_count,
                          detail::ReferenceMap& references) const override {
        std::vector<StagedColumn*> encoded_columns;
        for (StagedColumn& column : columns) {
            if (column.sources.empty()) {
                continue;
            }
            const CloneMethod method =
                select_clone_method(get_staged_binding(column), *column.method.type);
            if (method == CloneMethod::constructor) {
                copy_construct_values(column, copy_count);
            } else if (method == CloneMethod::defaults) {
                decode_staged_values(column, nullptr, column.sources.size() * copy_count);
            } else if (method == CloneMethod::remapped_bytes) {
                copy_and_remap_bytes(column, copy_count, references);
            } else {
                encoded_columns.push_back(&column);
            }
        }
        if (!encoded_columns.empty()) {
            copy_by_encoding(schema_, encoded_columns, copy_count, references);
        }
    }

private:
    /// Returns the type that `type` has in the other world. Each load makes its own opaque types.
    [[nodiscard]] const detail::ComponentType&
    resolve_type(const Binding& binding, const detail::ComponentType& type) const {
        if (binding.declaration != nullptr) {
            return *binding.declaration->type;
        }
        const StoredType& stored = binding.stored;
        const detail::ComponentType* resolved = &type;
        for (const detail::ComponentType* other : collect_opaque_types(*other_world_)) {
            if (other->name == stored.name) {
                resolved = other;
            }
        }
        const Binding& existing = *find_opaque_binding(*resolved);
        if (schema_.find_binding(stored.name) != nullptr ||
            existing.stored.transient != stored.transient ||
            resolved->relation_traits != type.relation_traits ||
            !is_same_shape(binding.shape_table->shapes, stored.shape, existing.shape_table->shapes,
                           existing.stored.shape)) {
            detail::fail(ErrorCode::mismatch,
                         "the source world holds {}, which a load kept unknown, and the schema or "
                         "the target world has another definition of it; load both worlds with "
                         "the type in the schema",
                         quote_name(stored.name));
        }
        return *resolved;
    }

    const CompiledSchema& schema_;
    const World* other_world_;
};

} // namespace

Entity copy_tree(World& target, const Schema& schema, const detail::CopyRequest& request) {
    return detail::copy_tree(
        target, request,
        SchemaCloner{get_compiled_schema(schema), request.source != &target ? &target : nullptr});
}

void run_copy_command(World& world, const CompiledSchemaPtr& schema,
                      const detail::CopyRequest& request) {
    if (!world.alive(request.root)) {
        detail::discard_created_entity(world, request.existing_root);
    } else if (world.alive(request.existing_root)) {
        detail::copy_tree(world, request, SchemaCloner{schema.get_compiled(), nullptr});
    }
}

void copy_value(const CompiledSchemaPtr& schema, const detail::ComponentType& type,
                const void* source, void* destination) {
    if (type.get_key() == detail::get_type_key<CompiledSchemaPtr>()) { // Of a recorded copy.
        std::construct_at(static_cast<CompiledSchemaPtr*>(destination),
                          *static_cast<const CompiledSchemaPtr*>(source));
        return;
    }
    const ColumnCodec codec{get_binding(schema.get_compiled(), type, "component"), type};
    SaveContext save_context{schema.get_compiled()};
    Encoder out{save_context};
    codec.encode_values(out, source, 1);
    LoadContext load_context{schema.get_compiled(), save_context.finish()};
    Decoder in{out.view(), load_context};
    codec.decode_values(in, destination, 1);
}

} // namespace cairn::stored

cairn::Entity cairn::clone(World& world, const Schema& schema, Entity entity) {
    return clone(world, world, schema, entity);
}

cairn::Entity cairn::clone(const World& source, World& target, const Schema& schema,
                           Entity entity) {
    return stored::copy_tree(target, schema, {.source = &source, .root = entity});
}

cairn::Entity cairn::clone(Commands& commands, const Schema& schema, Entity entity) {
    return stored::CopyCommand<detail::CopyMode::clone>::record(
        commands, stored::CompiledSchemaPtr{schema}, entity);
}
