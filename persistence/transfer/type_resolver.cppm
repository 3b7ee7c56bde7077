// Maps the stored types of a catalog to the types of a world.
module;

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

module cairn.schema:type_resolver;

import cairn;
import :catalog_validation;
import :compiled_schema;
import :opaque_type;
import :serialized_world;

namespace cairn::stored {

/// What a stored type is loaded as. The pointers are null if it is dropped or rejected.
struct ResolvedType {
    const detail::ComponentType* type = nullptr;
    const Binding* binding = nullptr;
    std::shared_ptr<const OpaqueType> opaque = {}; ///< Only for an unknown type that is kept.
    bool is_rejected = false; ///< It is unknown and not kept, so it must have no values.
};

/// The types that it returns live as long as it does.
class TypeResolver {
public:
    /// `catalog` must be valid. An unknown type is resolved to the opaque type that `world` already
    /// has, if their names, shapes and traits are equal.
    TypeResolver(const CompiledSchema& schema, const Catalog& catalog, const World& world) {
        types_.reserve(catalog.types.size());
        for (const StoredType& stored : catalog.types) {
            ResolvedType& resolved = types_.emplace_back();
            if (const Binding* binding = schema.find_binding(stored.name)) {
                resolved = {binding->declaration->type, binding};
            } else if (std::ranges::contains(schema.declarations.dropped_types, stored.name)) {
                continue;
            } else if (schema.declarations.keep_unknown) {
                resolved.opaque = find_or_create_opaque_type(stored, catalog, world);
                resolved.type = &resolved.opaque->get_type();
                resolved.binding = &resolved.opaque->get_binding();
            } else {
                resolved.is_rejected = true;
            }
        }
    }

    const ResolvedType& operator[](TypeId id) const noexcept { return types_[id]; }

    /// Returns the types that the components of `table` load as, and then a placeholder for each of
    /// its unregistered components. `table` must outlive the resolver.
    std::vector<const detail::ComponentType*> resolve_components(const StoredArchetype& table) {
        std::vector<const detail::ComponentType*> types;
        types.reserve(table.components.size());
        for (const TypeId id : table.components) {
            if (types_[id].type != nullptr) {
                types.push_back(types_[id].type);
            }
        }
        for (const std::string& name : table.unregistered_components) {
            types.push_back(&placeholders_.try_emplace(name, detail::make_placeholder_type(name))
                                 .first->second);
        }
        return types;
    }

private:
    std::shared_ptr<const OpaqueType> find_or_create_opaque_type(const StoredType& stored,
                                                                 const Catalog& catalog,
                                                                 const World& world) {
        if (!shape_table_) {
            shape_table_ = std::make_shared<const ShapeTable>(catalog.shapes);
            for (const detail::ComponentType* type : collect_opaque_types(world)) {
                existing_opaque_types_.emplace(type->name, type);
            }
        }
        if (const auto found = existing_opaque_types_.find(stored.name);
            found != existing_opaque_types_.end()) {
            const Binding& existing = *find_opaque_binding(*found->second);
            if (existing.stored.transient == stored.transient &&
                existing.stored.relation_traits == stored.relation_traits &&
                is_same_shape(catalog.shapes, stored.shape, existing.shape_table->shapes,
                              existing.stored.shape)) {
                return share_opaque_type(*found->second);
            }
        }
        return std::make_shared<const OpaqueType>(stored, shape_table_);
    }

    std::vector<ResolvedType> types_;
    std::map<std::string_view, detail::ComponentType> placeholders_;
    std::shared_ptr<const ShapeTable> shape_table_;
    std::map<std::string_view, const detail::ComponentType*> existing_opaque_types_;
};

} // namespace cairn::stored
