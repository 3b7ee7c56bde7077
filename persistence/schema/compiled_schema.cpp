// Derives the shapes, default values and bindings of a schema's types, and validates their rules.
module;

#include <cairn/bridge.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.schema;

import :compiled_schema;
import :contexts;
import :shape_collector;
import :tree_members;
import :type_parts;
import :type_rules;

namespace cairn::stored {
namespace {

constinit std::atomic<std::uint64_t> last_schema_id = 0;

/// Declares the built-in tag `T` as `name`, unless the game has declared it. A game's own use of
/// `name` takes precedence, so that its saves keep their meaning. The tag is then stored with the
/// suffix ".builtin", a name that every schema loads as the tag.
template <class T>
void add_builtin_tag(SchemaDeclarations& declarations, std::string name) {
    std::vector<TypeDeclaration>& types = declarations.types;
    const auto is_used = [&](const std::string& candidate) {
        return std::ranges::contains(declarations.dropped_types, candidate) ||
               std::ranges::any_of(types, [&](const TypeDeclaration& type) {
                   return type.name == candidate ||
                          std::ranges::contains(type.former_names, candidate);
               });
    };
    const std::string suffix = ".builtin";
    const std::array standard_names{name, name + suffix};
    auto tag = std::ranges::find(types, detail::get_type_key<T>(),
                                 [](const TypeDeclaration& type) { return type.type->get_key(); });
    if (tag == types.end()) {
        while (is_used(name)) {
            name += suffix;
        }
        tag = types.insert(tag, {std::move(name), &detail::component_type<T>, &make_type_model<T>,
                                 make_value_ops<T, true>()});
    }
    for (const std::string& standard_name : standard_names) {
        if (!is_used(standard_name)) {
            tag->former_names.push_back(standard_name);
        }
    }
}

/// Returns the encoding of `T{}`. It is empty if there is none, or if it refers to a shared object,
/// which a catalog cannot hold.
Bytes encode_catalog_default(const CompiledSchema& schema, const ValueOps& ops) {
    if (!ops.has_default()) {
        return {};
    }
    SaveContext context{schema};
    Encoder out{context};
    encode_default_value(out, ops);
    return context.finish().empty() ? out.release_bytes() : Bytes{};
}

/// Returns the model that `type` is stored with. An empty class whose Cereal functions write no
/// member is stored as a tag, which takes no time to save and has no column.
ModelFactory select_model(const CompiledSchema& schema, const TypeDeclaration& type) {
    struct TransientTag {};
    if (type.model_factory == nullptr) {
        return &make_type_model<TransientTag>;
    }
    const ModelFactory tag_factory = type.model_factory().tag_model_factory;
    const bool is_tag = tag_factory != nullptr && type.type->size == 0 && type.upgrades.empty() &&
                        has_only_metadata(encode_catalog_default(schema, type.ops));
    return is_tag ? tag_factory : type.model_factory;
}

void validate_field_rules(const Binding& binding, std::span<const Shape> shapes,
                          std::span<const ShapeSource> sources) {
    const auto has_field = [&](ShapeId id, std::string_view name) {
        return std::ranges::contains(sources[id].model.enum_names, name, &bridge::EnumName::name) ||
               (shapes[id].kind == ShapeKind::record &&
                std::ranges::contains(shapes[id].fields, name, &ShapeField::name));
    };
    const TypeDeclaration& type = *binding.declaration;
    const TypeRules rules{&binding};
    const ShapeId shape = binding.stored.shape;
    for (const RenameRule& rename : type.renames) {
        const std::string prefix =
            detail::format_text("{} renames {} to {}, but", quote_name(type.name),
                                quote_name(rename.from), quote_name(rename.to));
        if (const std::string& other = *rules.find_new_name(rename.from); other != rename.to) {
            throw_bad_schema("{} also to {}", prefix, quote_name(other));
        }
        if (has_field(shape, rename.from)) {
            throw_bad_schema("{} still has a field of the old name; use version and upgrade",
                             prefix);
        }
        if (std::ranges::contains(type.dropped_fields, rename.from)) {
            throw_bad_schema("{} also drops it", prefix);
        }
        std::string_view final_name = rename.to;
        for (std::size_t count = 0; const auto* next = rules.find_new_name(final_name); ++count) {
            if (count >= type.renames.size()) {
                throw_bad_schema("{} its renames form a cycle", prefix);
            }
            final_name = *next;
        }
        // The member names of a Cereal type are known only while its function runs.
        const auto may_have_field = [&](ShapeId id) {
            return shapes[id].kind == ShapeKind::tree || has_field(id, final_name);
        };
        if (!may_have_field(shape) && !rules.is_dropped(final_name) &&
            std::ranges::none_of(binding.upgrade_steps, may_have_field, &UpgradeStep::old_shape)) {
            throw_bad_schema("{} has no {} {}", prefix,
                             shapes[shape].enumerators.empty() ? "field" : "enumerator",
                             quote_name(final_name));
        }
    }
    for (const std::string& name : type.dropped_fields) {
        if (has_field(shape, name)) {
            throw_bad_schema("{} drops the field {}, but still has it", quote_name(type.name),
                             quote_name(name));
        }
    }
}

void link_upgrade_steps(Binding& binding, std::span<const ShapeSource> sources) {
    const std::string name = quote_name(binding.stored.name);
    const std::uint32_t version = binding.declaration->version;
    std::vector<UpgradeStep>& steps = binding.upgrade_steps;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const std::uint32_t from = steps[index].rule->from_version;
        if (from == 0 || from >= version) {
            throw_bad_schema("{} is at version {}, so it cannot upgrade from version {}", name,
                             version, from);
        }
        if (from + 1 < version && binding.find_upgrade_step(from + 1) == nullptr) {
            throw_bad_schema(
                "{} is at version {}, and has an upgrade from version {} but none from version {}",
                name, version, from, from + 1);
        }
        const TypeModel result = steps[index].rule->result_model_factory();
        const auto is_result = [&](ShapeId shape) {
            return is_same_type(*sources[shape].model.identity, *result.identity);
        };
        for (std::size_t later = steps.size(); --later > index;) {
            if (is_result(steps[later].old_shape)) {
                steps[index].next_step_index = later;
            }
        }
        if (!steps[index].next_step_index && !is_result(binding.stored.shape)) {
            throw_bad_schema("the upgrade of {} from version {} returns {}, which is neither the "
                             "current type nor the parameter of a later upgrade",
                             name, from, result.type_name);
        }
    }
}

/// Links the upgrade steps of `binding`. Throws `ErrorCode::bad_schema` if its rules contradict
/// each other or its fields.
void validate_rules(Binding& binding, std::span<const Shape> shapes,
                    std::span<const ShapeSource> sources) {
    const TypeDeclaration& type = *binding.declaration;
    if (type.version == 0) {
        throw_bad_schema("{} is at version 0, but versions start at 1", quote_name(type.name));
    }
    if (binding.stored.transient && (type.has_field_rules() || !type.upgrades.empty())) {
        throw_bad_schema("{} is transient, so it has no stored fields or versions",
                         quote_name(type.name));
    }
    validate_field_rules(binding, shapes, sources);
    link_upgrade_steps(binding, sources);
}

} // namespace

CompiledSchema::CompiledSchema(SchemaDeclarations recorded)
    : unique_id{++last_schema_id}, declarations{std::move(recorded)} {
    for (const GameMigration& migration : declarations.migrations) {
        if (migration.from_version >= declarations.game_version) {
            throw_bad_schema("it migrates from game version {}, which is not older than its "
                             "game_version, {}",
                             migration.from_version, declarations.game_version);
        }
    }
    const DefaultFloatEnvironment environment; // Encoding a Cereal default widens its floats.
    add_builtin_types();
    std::vector<Shape> shapes = bind_types();
    link_shapes_to_bindings(shapes);
    for (std::size_t id = 0; id < shapes.size(); ++id) {
        if (shapes[id].kind == ShapeKind::record) {
            shapes[id].defaults =
                encode_catalog_default(*this, shape_sources[id].model.default_ops);
        }
    }
    shape_table.emplace(std::move(shapes));
    classify_bindings();
    resolve_kind_names();
}

void CompiledSchema::add_builtin_types() {
    constexpr std::string_view name = "ChildOf";
    const detail::ComponentType& type = detail::component_type<ChildOf>;
    bool is_declared = std::ranges::contains(declarations.dropped_types, name);
    for (const TypeDeclaration& other : declarations.types) {
        if (std::ranges::contains(other.former_names, name) ||
            (other.name == name) != (other.type->get_key() == type.get_key())) {
            throw_bad_schema("\"ChildOf\" is the name of cairn::ChildOf, and of no other type");
        }
        is_declared = is_declared || other.name == name;
    }
    if (!is_declared) {
        declarations.types.push_back(
            {std::string{name}, &type, &make_type_model<ChildOf>, make_value_ops<ChildOf, true>()});
    }
    if (declarations.has_builtin_tags) {
        add_builtin_tag<Disabled>(declarations, "cairn.Disabled");
        add_builtin_tag<Prefab>(declarations, "cairn.Prefab");
    }
}

std::vector<Shape> CompiledSchema::bind_types() {
    ShapeCollector collector{*this, shape_sources};
    bindings_.reserve(declarations.types.size());
    for (TypeDeclaration& type : declarations.types) {
        type.ops.given_default = find_given_default(*type.ops.identity);
        const ShapeId shape = collector.find_or_create(select_model(*this, type));
        Binding& binding = bindings_.emplace_back();
        binding.stored = {type.name, shape, type.model_factory == nullptr};
        binding.declaration = &type;
        for (const UpgradeRule& rule : type.upgrades) {
            const ShapeId old_shape = collector.find_or_create(rule.old_model_factory);
            shape_sources[old_shape].old_versions.insert(rule.from_version);
            binding.upgrade_steps.push_back({&rule, old_shape});
        }
        validate_rules(binding, collector.shapes, shape_sources);
        if (by_key_.find(type.type->get_key()) == nullptr) {
            by_key_.insert(type.type->get_key(), std::make_unique<const Binding*>(&binding));
        }
        by_name_.emplace(type.name, &binding);
        for (const std::string& name : type.former_names) {
            by_name_.emplace(name, &binding);
        }
        if (const std::type_info* cereal_type = shape_sources[shape].model.cereal_type;
            cereal_type != nullptr && type.has_field_rules()) {
            by_type_info_.emplace_back(cereal_type, &binding);
        }
    }
    return std::move(collector.shapes);
}

// One type has several shapes if several shared libraries describe it.
void CompiledSchema::link_shapes_to_bindings(std::vector<Shape>& shapes) {
    const auto get_identity = [&](std::size_t id) { return shape_sources[id].model.identity; };
    std::unordered_multimap<detail::TypeKey, const Binding*> by_identity;
    for (const Binding& binding : bindings_) {
        if (!binding.stored.transient) {
            by_identity.emplace(get_identity(binding.stored.shape)->get_key(), &binding);
        }
    }
    for (std::size_t id = 0; id < shapes.size(); ++id) {
        for (auto [entry, end] = by_identity.equal_range(get_identity(id)->get_key()); entry != end;
             ++entry) {
            if (is_same_type(*get_identity(id), *get_identity(entry->second->stored.shape))) {
                shape_sources[id].binding = entry->second;
                shapes[id].version = entry->second->declaration->version;
            }
        }
    }
    inherit_rules(shapes, shape_sources);
}

void CompiledSchema::classify_bindings() {
    const std::vector<bool> is_lossless = find_lossless_shapes(shape_table->shapes, shape_sources);
    for (Binding& binding : bindings_) {
        const TypeDeclaration& declaration = *binding.declaration;
        const ShapeId shape = binding.stored.shape;
        const bool has_memory = declaration.type->size != 0;
        binding.shape_table = &*shape_table;
        binding.has_unsaved_state = has_memory && (binding.stored.transient || !is_lossless[shape]);
        has_unsaved_state = has_unsaved_state || binding.has_unsaved_state;
        if (binding.stored.transient) {
            continue;
        }
        binding.has_encoding = has_memory || shape_table->shapes[shape].kind == ShapeKind::tree;
        const EncodingLayout layout = declaration.model_factory().get_layout();
        binding.is_memory_layout_encoding = layout.matches_memory;
        binding.has_invariants = layout.has_invariants;
        // A shape that contains a tree is never lossless, so this excludes shared objects too.
        binding.is_bitwise_copyable = declaration.type->relocator == nullptr && is_lossless[shape];
        if (shape_table->walker.get_min_size(shape) != 0) {
            binding.stored.defaults = encode_catalog_default(*this, declaration.ops);
        }
    }
}

void CompiledSchema::resolve_kind_names() {
    kind_names = declarations.stored_kinds;
    for (const KindDeclaration& kind : declarations.kinds) {
        std::vector<std::string> names;
        for (const detail::TypeKey key : kind.type_keys) {
            if (const auto found = by_key_.find(key); found != nullptr) {
                names.push_back((*found)->stored.name);
            }
        }
        // A kind with an undeclared type matches no archetype that can be saved.
        if (names.size() == kind.type_keys.size()) {
            std::sort(names.begin(), names.end());
            kind_names.insert_or_assign(std::move(names), kind.name);
        }
    }
}

const GivenDefault*
CompiledSchema::find_given_default(const detail::ComponentType& identity) const {
    for (const GivenDefault& given : declarations.defaults) {
        if (given.identity == &identity || is_same_type(*given.identity, identity)) {
            return &given;
        }
    }
    return nullptr;
}

const Binding* CompiledSchema::find_binding(const detail::ComponentType& type) const {
    const auto found = by_key_.find(type.get_key());
    return found != nullptr && is_same_type(type, *(*found)->declaration->type) ? *found : nullptr;
}

const Binding* CompiledSchema::find_binding(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
}

const Binding* CompiledSchema::find_binding(const std::type_info& type) const {
    for (const auto& [cereal_type, binding] : by_type_info_) {
        if (*cereal_type == type) {
            return binding;
        }
    }
    return nullptr;
}

} // namespace cairn::stored
