// The declarations that a schema records, and their validated form, with the shapes of its types.
module;

#include <cstddef>
#include <cstdint>
#include <format>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

module cairn.schema:compiled_schema;

import cairn;
import :schema;
import :serialized_world;
import :type_model;
import :walker;

namespace cairn::stored {

struct RenameRule {
    std::string from = {};
    std::string to = {};
};

/// One type and its rules.
struct TypeDeclaration {
    /// Returns whether it has a version, a rename or a dropped field.
    [[nodiscard]] bool has_field_rules() const {
        return version != 1 || !renames.empty() || !dropped_fields.empty();
    }

    std::string name = {};
    const detail::ComponentType* type = nullptr;
    ModelFactory model_factory = nullptr; ///< Null for a transient type.
    ValueOps ops = {};
    std::uint32_t version = 1;
    std::vector<std::string> former_names = {};
    std::vector<RenameRule> renames = {};
    std::vector<std::string> dropped_fields = {};
    std::vector<UpgradeRule> upgrades = {}; ///< By ascending `from_version`.
};

struct KindDeclaration {
    std::string name = {};
    std::vector<detail::TypeKey> type_keys = {}; ///< Sorted.
};

struct GameMigration {
    std::uint32_t from_version = 0;
    std::function<void(World&)> function = {};
};

/// The names of kinds, by the sorted stored names of their components.
using KindNames = std::map<std::vector<std::string>, std::string>;

struct SchemaDeclarations {
    std::vector<TypeDeclaration> types = {};
    std::vector<GivenDefault> defaults = {};
    std::vector<std::string> dropped_types = {};
    std::vector<KindDeclaration> kinds = {};
    KindNames stored_kinds = {};                ///< Set by `make_opaque_schema`.
    std::vector<GameMigration> migrations = {}; ///< By ascending `from_version`.
    std::uint32_t game_version = 1;
    bool keep_unknown = false;
    bool has_builtin_tags = true; ///< Cleared by `make_opaque_schema`.
};

template <class... Arguments>
[[noreturn]] void throw_bad_schema(std::format_string<const Arguments&...> reason,
                                   const Arguments&... arguments) {
    detail::fail(ErrorCode::bad_schema, "invalid schema: {}",
                 detail::format_erased(reason.get(), std::make_format_args(arguments...)));
}

/// Shapes that outlive a catalog: those of a schema, or those of a world's opaque types.
struct ShapeTable {
    explicit ShapeTable(std::vector<Shape> list) : shapes{std::move(list)}, walker{shapes} {}
    ShapeTable(const ShapeTable&) = delete;
    ShapeTable& operator=(const ShapeTable&) = delete;

    std::vector<Shape> shapes;
    Walker walker;
};

/// An upgrade rule, linked to the one that takes its result.
struct UpgradeStep {
    const UpgradeRule* rule = nullptr;
    ShapeId old_shape = 0;
    std::optional<std::size_t> next_step_index = {}; ///< Empty if it returns the current type.
};

/// How one type of a world is stored.
struct Binding {
    /// Returns the step that upgrades values of `version`, or null.
    [[nodiscard]] const UpgradeStep* find_upgrade_step(std::uint64_t version) const {
        for (const UpgradeStep& step : upgrade_steps) {
            if (step.rule->from_version == version) {
                return &step;
            }
        }
        return nullptr;
    }

    StoredType stored = {}; ///< Its shape id refers to `shape_table`.
    const ShapeTable* shape_table = nullptr;
    const TypeDeclaration* declaration = nullptr; ///< Null for an opaque type.
    std::vector<UpgradeStep> upgrade_steps = {};
    /// False for a transient type and a tag, unless the tag's Cereal functions save static data.
    bool has_encoding = false;
    bool is_memory_layout_encoding = false; ///< The bytes in memory are the encoding.
    bool is_bitwise_copyable = false;       ///< Within a process, they can replace the encoding.
    bool has_invariants = false;            ///< Only its codec can validate a stored value.
    bool has_unsaved_state = false;         ///< Values with equal encodings may differ.
};

/// The C++ type that a shape describes.
struct ShapeSource {
    TypeModel model = {};
    const Binding* binding = nullptr;          ///< Null unless the type was added to the schema.
    std::set<std::uint32_t> old_versions = {}; ///< The versions that upgrades read as this type.
    /// The shape of the type that this one is stored as: its base class, or that of its `StoredAs`.
    std::optional<ShapeId> underlying_shape = {};
};

/// It is immutable, so threads share it.
class CompiledSchema {
public:
    /// Throws `ErrorCode::bad_schema` if the declarations contradict each other.
    explicit CompiledSchema(SchemaDeclarations recorded);
    CompiledSchema(const CompiledSchema&) = delete;
    CompiledSchema& operator=(const CompiledSchema&) = delete;

    [[nodiscard]] const Binding* find_binding(const detail::ComponentType& type) const;
    /// `name` is the type's stored name, or a former one.
    [[nodiscard]] const Binding* find_binding(std::string_view name) const;
    /// Finds only a type that Cereal can save, and that has field rules.
    [[nodiscard]] const Binding* find_binding(const std::type_info& type) const;

    /// Returns the default that the schema was given for the type of `identity`, or null.
    [[nodiscard]] const GivenDefault*
    find_given_default(const detail::ComponentType& identity) const;

    std::uint64_t unique_id; ///< Unique within the process, unlike its address.
    SchemaDeclarations declarations;
    std::optional<ShapeTable> shape_table;
    std::vector<ShapeSource> shape_sources; ///< Indexed by shape id.
    KindNames kind_names;
    bool has_unsaved_state = false; ///< Whether any binding has.

private:
    void add_builtin_types();
    [[nodiscard]] std::vector<Shape> bind_types();
    void link_shapes_to_bindings(std::vector<Shape>& shapes);
    void classify_bindings();
    void resolve_kind_names();

    std::vector<Binding> bindings_;
    detail::HashMap<const Binding*> by_key_;
    std::map<std::string_view, const Binding*> by_name_;
    std::vector<std::pair<const std::type_info*, const Binding*>> by_type_info_;
};

/// Returns whether two descriptions, possibly from different shared libraries, are of one type.
inline bool is_same_type(const detail::ComponentType& left, const detail::ComponentType& right) {
    return left.get_key() == right.get_key() && !left.conflicts_with(right);
}

/// Returns the stored names of the components of `archetype`, which are sorted.
std::vector<std::string> get_component_names(const Catalog& catalog,
                                             const StoredArchetype& archetype) {
    std::vector<std::string> names;
    names.reserve(archetype.components.size());
    for (const TypeId type : archetype.components) {
        names.push_back(catalog.types[type].name);
    }
    return names;
}

} // namespace cairn::stored
