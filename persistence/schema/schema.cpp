// Records a game's declarations, and rejects the conflicts that a single call reveals.
module;

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

import :compiled_schema;

namespace cairn {
namespace stored {
namespace {

/// Guards `Schema::compiled_` of every schema. It is held only to copy that pointer.
std::mutex compiled_schema_mutex;

void check_name_length(std::string_view name) {
    if (name.empty() || name.size() > limits::name_bytes) {
        throw_bad_schema("a stored name has {} bytes, but must have from 1 to {} bytes",
                         name.size(), limits::name_bytes);
    }
}

/// Throws unless `name` is valid and unused. `new_use` ends the error message.
void check_name_available(const SchemaDeclarations& declarations, std::string_view name,
                          std::string_view new_use) {
    check_name_length(name);
    for (const TypeDeclaration& other : declarations.types) {
        if (other.name == name || std::ranges::contains(other.former_names, name)) {
            throw_bad_schema("the name {} is given to {}, and also {}", quote_name(name),
                             other.type->name, new_use);
        }
    }
    if (std::ranges::contains(declarations.dropped_types, name)) {
        throw_bad_schema("the name {} is dropped, and also {}", quote_name(name), new_use);
    }
}

/// A later default of one type replaces the earlier one.
void add_defaults(SchemaDeclarations& declarations, const TypeDescription& description) {
    for (const GivenDefault& given : description.defaults) {
        std::erase_if(declarations.defaults, [&](const GivenDefault& other) {
            return is_same_type(*other.identity, *given.identity);
        });
        declarations.defaults.push_back(given);
    }
}

/// Returns the first of the sorted `rules` whose `from_version` is above `version`.
auto find_upper_bound(auto& rules, std::uint32_t version) {
    return std::find_if(rules.begin(), rules.end(),
                        [&](const auto& rule) { return rule.from_version > version; });
}

} // namespace

CompiledSchemaPtr::CompiledSchemaPtr(const Schema& schema) {
    if (const std::scoped_lock lock{compiled_schema_mutex}; schema.compiled_) {
        compiled_ = schema.compiled_;
        return;
    }
    // Compiling runs user constructors, so the lock is not held. Two threads may both compile.
    compiled_ = std::make_shared<const CompiledSchema>(schema.declarations_ ? *schema.declarations_
                                                                            : SchemaDeclarations{});
    const std::scoped_lock lock{compiled_schema_mutex};
    if (!schema.compiled_) {
        schema.compiled_ = compiled_;
        schema.compiled_address_.store(compiled_.get(), std::memory_order_release);
    }
}

const CompiledSchema& get_compiled_schema(const Schema& schema) {
    if (schema.compiled_address_.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
        schema.validate();
    }
    return *schema.compiled_address_.load(std::memory_order_acquire);
}

bool CompiledSchemaPtr::is_transient(const detail::ComponentType& type) const {
    const Binding* binding = compiled_->find_binding(type);
    return binding != nullptr && binding->stored.transient;
}

bool CompiledSchemaPtr::has_unsaved_state() const noexcept {
    return compiled_->has_unsaved_state;
}

Schema make_opaque_schema(const Catalog& catalog) {
    validate_catalog(catalog);
    Schema schema;
    SchemaDeclarations& declarations =
        schema.keep_unknown().game_version(catalog.game_version).edit_declarations();
    declarations.has_builtin_tags = false; // The game may have given their names to its own types.
    KindNames& names = declarations.stored_kinds;
    for (const StoredArchetype& archetype : catalog.tables) {
        if (!archetype.kind.empty()) {
            names.emplace(get_component_names(catalog, archetype), archetype.kind);
        }
    }
    return schema;
}

} // namespace stored

Schema::Schema() = default;
Schema::~Schema() = default;

Schema::Schema(Schema&& other) noexcept
    : declarations_{std::move(other.declarations_)}, compiled_{std::move(other.compiled_)},
      compiled_address_{other.compiled_address_.exchange(nullptr)} {}

Schema::Schema(const Schema& other) {
    if (other.declarations_) {
        edit_declarations() = *other.declarations_;
    }
}

Schema& Schema::operator=(Schema other) noexcept {
    declarations_ = std::move(other.declarations_);
    compiled_ = std::move(other.compiled_);
    compiled_address_ = compiled_.get();
    return *this;
}

stored::SchemaDeclarations& Schema::edit_declarations() {
    compiled_.reset();
    compiled_address_ = nullptr;
    if (!declarations_) {
        declarations_ = std::make_unique<stored::SchemaDeclarations>();
    }
    return *declarations_;
}

std::size_t Schema::declare_type(std::string_view name,
                                 const stored::TypeDescription& description) {
    using namespace stored;
    const detail::ComponentType& type = *description.type;
    const ModelFactory model_factory = description.model_factory;
    std::vector<TypeDeclaration>& types = edit_declarations().types;
    for (std::size_t index = 0; index < types.size(); ++index) {
        const TypeDeclaration& other = types[index];
        if (other.type->get_key() != type.get_key()) {
            continue;
        }
        if (!is_same_type(*other.type, type)) {
            throw_bad_schema("two different types are both called {}; rename one", type.name);
        }
        if (other.name != name) {
            throw_bad_schema("{} is added as {} and as {}; use formerly for an old name", type.name,
                             quote_name(other.name), quote_name(name));
        }
        if ((other.model_factory == nullptr) != (model_factory == nullptr)) {
            throw_bad_schema("{} is both saved and transient", quote_name(name));
        }
        add_defaults(*declarations_, description);
        return index;
    }
    check_name_available(*declarations_, name, detail::format_text("to {}", type.name));
    types.push_back({std::string{name}, &type, model_factory, description.ops});
    add_defaults(*declarations_, description);
    return types.size() - 1;
}

void Schema::declare_rename(std::size_t type_index, std::string_view from, std::string_view to) {
    edit_declarations().types[type_index].renames.push_back({std::string{from}, std::string{to}});
}

void Schema::declare_dropped_field(std::size_t type_index, std::string_view name) {
    edit_declarations().types[type_index].dropped_fields.emplace_back(name);
}

void Schema::declare_former_name(std::size_t type_index, std::string_view name) {
    stored::TypeDeclaration& type = edit_declarations().types[type_index];
    if (!std::ranges::contains(type.former_names, name)) {
        stored::check_name_available(
            *declarations_, name,
            detail::format_text("a former name of {}", stored::quote_name(type.name)));
        type.former_names.emplace_back(name);
    }
}

void Schema::declare_version(std::size_t type_index, std::uint32_t version) {
    edit_declarations().types[type_index].version = version;
}

void Schema::declare_upgrade(std::size_t type_index, stored::UpgradeRule rule) {
    using namespace stored;
    TypeDeclaration& type = edit_declarations().types[type_index];
    const auto position = find_upper_bound(type.upgrades, rule.from_version);
    if (position != type.upgrades.begin() && position[-1].from_version == rule.from_version) {
        throw_bad_schema("{} has two upgrades from version {}", quote_name(type.name),
                         rule.from_version);
    }
    type.upgrades.insert(position, std::move(rule));
}

Schema& Schema::dropped(std::string_view name) {
    if (auto& names = edit_declarations().dropped_types; !std::ranges::contains(names, name)) {
        stored::check_name_available(*declarations_, name, "dropped");
        names.emplace_back(name);
    }
    return *this;
}

Schema& Schema::declare_kind(std::string_view name, detail::TypeSpan types) {
    using namespace stored;
    check_name_length(name);
    std::vector<detail::TypeKey> keys;
    for (const detail::ComponentType* type : types) {
        keys.push_back(type->get_key());
    }
    std::sort(keys.begin(), keys.end());
    for (const KindDeclaration& other : edit_declarations().kinds) {
        if (other.name == name && other.type_keys != keys) {
            throw_bad_schema("two different kinds are both named {}", quote_name(name));
        }
        if (other.name != name && other.type_keys == keys) {
            throw_bad_schema("one kind is named both {} and {}", quote_name(other.name),
                             quote_name(name));
        }
    }
    declarations_->kinds.push_back({std::string{name}, std::move(keys)});
    return *this;
}

Schema& Schema::keep_unknown(bool keep) {
    edit_declarations().keep_unknown = keep;
    return *this;
}

Schema& Schema::game_version(std::uint32_t number) {
    edit_declarations().game_version = number;
    return *this;
}

Schema& Schema::migrate(std::uint32_t from, std::function<void(World& staged)> step) {
    if (!step) {
        stored::throw_bad_schema("the migration from version {} is an empty function", from);
    }
    std::vector<stored::GameMigration>& steps = edit_declarations().migrations;
    steps.insert(stored::find_upper_bound(steps, from), {from, std::move(step)});
    return *this;
}

void Schema::validate() const {
    const stored::CompiledSchemaPtr validated{*this};
}

} // namespace cairn
