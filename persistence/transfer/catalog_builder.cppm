// Lists the types that a save uses, in a form that depends only on those types.
module;

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

module cairn.schema:catalog_builder;

import cairn;
import :column_codec;
import :compiled_schema;
import :serialized_world;
import :shape_copier;
import :text_escape;

namespace cairn::stored {

struct CatalogType {
    const Binding* binding = nullptr;
    TypeId id = 0;
};

class CatalogBuilder {
public:
    /// With `is_for_restore`, `schema` will also read the save, and must resolve every type to what
    /// it is now.
    CatalogBuilder(const CompiledSchema& schema, bool is_for_restore)
        : schema_{schema}, is_for_restore_{is_for_restore} {}

    /// Returns whether `add_type` would succeed.
    [[nodiscard]] bool can_add_type(const detail::ComponentType& type) const {
        const Binding* binding = find_any_binding(schema_, type);
        if (binding == nullptr || !is_readable(*binding)) {
            return false;
        }
        const auto other = by_name_.find(binding->stored.name);
        return other == by_name_.end() || other->second.binding == binding;
    }

    /// Throws if `type` cannot be saved. `role` is for the message, such as "resource".
    void add_type(const detail::ComponentType& type, std::string_view role) {
        if (by_type_.contains(&type)) {
            return;
        }
        const Binding& binding = get_binding(schema_, type, role);
        const std::string& name = binding.stored.name;
        if (!is_readable(binding)) {
            detail::fail(
                ErrorCode::mismatch,
                "the world holds {}, which a load kept unknown; use the schema of that load",
                quote_name(name));
        }
        const CatalogType& added = by_name_.try_emplace(name, CatalogType{&binding}).first->second;
        if (added.binding != &binding) {
            detail::fail(ErrorCode::mismatch,
                         "the world holds two types stored as {}, and one was kept unknown by a "
                         "load; load with the type in the schema",
                         quote_name(name));
        }
        by_type_.emplace(&type, &added);
    }

    /// Assigns the types' ids, and fills `catalog.types` and `catalog.shapes`.
    void write_types(Catalog& catalog) {
        ShapeCopier copier{catalog.shapes};
        catalog.types.reserve(by_name_.size());
        for (auto& [name, added] : by_name_) {
            added.id = static_cast<TypeId>(catalog.types.size());
            StoredType& type = catalog.types.emplace_back(added.binding->stored);
            type.shape = copier.copy_shape(added.binding->shape_table->shapes, type.shape);
            // Every reader knows the built-in relation, so a file need not describe it.
            if (const TypeDeclaration* declaration = added.binding->declaration;
                declaration != nullptr &&
                declaration->type->get_key() != detail::get_type_key<ChildOf>()) {
                type.relation_traits = encode_relation_traits(declaration->type->relation_traits);
            }
        }
    }

    /// `type` must have been added.
    [[nodiscard]] const CatalogType& get_type(const detail::ComponentType& type) const {
        return *by_type_.find(&type)->second;
    }

private:
    [[nodiscard]] bool is_readable(const Binding& binding) const {
        const std::string& name = binding.stored.name;
        return !is_for_restore_ || binding.declaration != nullptr ||
               (schema_.declarations.keep_unknown && schema_.find_binding(name) == nullptr &&
                !std::ranges::contains(schema_.declarations.dropped_types, name));
    }

    const CompiledSchema& schema_;
    bool is_for_restore_;
    std::map<std::string_view, CatalogType> by_name_;
    std::unordered_map<const detail::ComponentType*, const CatalogType*> by_type_;
};

} // namespace cairn::stored
