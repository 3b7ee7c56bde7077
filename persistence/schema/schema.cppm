// The schema: the stored names of a game's types, and the rules for loading its older saves.
module;

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

export module cairn.schema:schema;

import cairn;
import :serialized_world;
import :type_description;
import :type_model;

namespace cairn::stored {
class CompiledSchema;
struct SchemaDeclarations;
} // namespace cairn::stored

export namespace cairn {

class Schema;
template <class T>
class Rules;

namespace stored {

/// Shares ownership of a validated, immutable copy of a schema. It is cheap to copy, and stays
/// valid after the schema is changed or destroyed.
class CompiledSchemaPtr {
public:
    /// Throws `ErrorCode::bad_schema` if the declarations of `schema` contradict each other.
    explicit CompiledSchemaPtr(const Schema& schema);

    /// Returns whether `type` was declared with `Schema::transient`.
    [[nodiscard]] bool is_transient(const detail::ComponentType& type) const;

    /// Returns whether a value of any declared type may hold state that its encoding omits.
    [[nodiscard]] bool has_unsaved_state() const noexcept;

    /// Returns the compiled schema, which only cairn.schema can inspect.
    [[nodiscard]] inline const CompiledSchema& get_compiled() const noexcept { return *compiled_; }

private:
    std::shared_ptr<const CompiledSchema> compiled_;
};

/// Returns the compiled form of `schema` without locking, and without sharing its ownership: it is
/// valid until `schema` is changed or destroyed. Throws as `CompiledSchemaPtr` does.
[[nodiscard]] const CompiledSchema& get_compiled_schema(const Schema& schema);

/// Returns a schema that loads every type of `catalog` as an opaque type, and saves it unchanged.
/// Throws as `validate_catalog` does.
[[nodiscard]] Schema make_opaque_schema(const Catalog& catalog);

} // namespace stored

/// The stored names of a game's types, and the rules for loading its older saves. Any number of
/// threads may use a const schema at once. Contradictory declarations throw
/// `ErrorCode::bad_schema`: from the call if it can detect them, or else from `validate`, a save or
/// a load. `ChildOf`, `Disabled` and `Prefab` need no declaration.
class Schema {
public:
    Schema();
    Schema(const Schema& other);
    Schema(Schema&& other) noexcept;
    Schema& operator=(Schema other) noexcept;
    ~Schema();

    /// Stores the component, tag, resource or relation `T` under `name`, and returns its rules. `T`
    /// may also be a type that is nested in one. Adding it again under `name` changes nothing.
    ///
    /// Each of `defaults` stands for `U{}` in this schema, where `U` is `T` or a type nested in it.
    /// It is a `U`, or a function that returns one. A type without a default constructor needs one,
    /// unless it has a `StoredAs` or Cereal's `load_and_construct`.
    template <Component T, class... Defaults>
    Rules<T> add(std::string_view name, Defaults... defaults) {
        return {*this, declare_type(name, stored::describe_type<T, true>(std::move(defaults)...))};
    }

    /// Stores under `name` which entities have a `T`, but not the values: each loads as `T{}`. A
    /// transient resource is not saved, and a load leaves it unchanged. `default_value` is
    /// optional, and as in `add`.
    template <Component T, class... Default>
        requires(sizeof...(Default) <= 1)
    Rules<T> transient(std::string_view name, Default... default_value) {
        return {*this,
                declare_type(name, stored::describe_type<T, false>(std::move(default_value)...))};
    }

    /// Discards the component, resource or relation that was stored as `name`.
    Schema& dropped(std::string_view name);

    /// Gives `name` to the archetype of exactly these components or kinds, and to its SQL table.
    template <Component... Components>
    Schema& kind(std::string_view name) {
        return declare_kind(name, detail::get_type_list(detail::Flatten<Components...>{}).types);
    }

    /// If `keep` is true, a load retains stored types that the schema lacks, for the next save.
    Schema& keep_unknown(bool keep = true);

    /// Sets the game's current version, which defaults to 1. Loading a newer save throws.
    Schema& game_version(std::uint32_t number);

    /// Runs `step` on a save of game version `from` or older, after that is loaded into a temporary
    /// world and before it is installed. Steps run by ascending `from`. If one throws, so does the
    /// load.
    Schema& migrate(std::uint32_t from, std::function<void(World& staged)> step);

    /// Throws `ErrorCode::bad_schema` if the declarations contradict each other.
    void validate() const;

private:
    template <class T>
    friend class Rules;
    friend stored::CompiledSchemaPtr;
    friend const stored::CompiledSchema& stored::get_compiled_schema(const Schema& schema);
    friend Schema stored::make_opaque_schema(const stored::Catalog& catalog);

    std::size_t declare_type(std::string_view name, const stored::TypeDescription& description);
    Schema& declare_kind(std::string_view name, detail::TypeSpan types);
    void declare_rename(std::size_t type_index, std::string_view from, std::string_view to);
    void declare_dropped_field(std::size_t type_index, std::string_view name);
    void declare_former_name(std::size_t type_index, std::string_view name);
    void declare_version(std::size_t type_index, std::uint32_t version);
    void declare_upgrade(std::size_t type_index, stored::UpgradeRule rule);
    stored::SchemaDeclarations& edit_declarations();

    std::unique_ptr<stored::SchemaDeclarations> declarations_;       // Null until first edited.
    mutable std::shared_ptr<const stored::CompiledSchema> compiled_; // Null until first used.
    mutable std::atomic<const stored::CompiledSchema*> compiled_address_ = nullptr; // The same.
};

/// Declares how older saves of `T` are loaded, wherever `T` is nested. The rules may be given in
/// any order. Moving or destroying the schema invalidates this object.
template <class T>
class Rules {
public:
    /// Loads the field that was stored as `old_name` into `new_name`. Renames may be chained.
    Rules renamed(std::string_view old_name, std::string_view new_name) const {
        schema_->declare_rename(type_index_, old_name, new_name);
        return *this;
    }

    /// Discards the stored field `name`.
    Rules dropped(std::string_view name) const {
        schema_->declare_dropped_field(type_index_, name);
        return *this;
    }

    /// Loads the type that was stored as `name`. Throws `ErrorCode::bad_schema` if that is in use.
    Rules formerly(std::string_view name) const {
        schema_->declare_former_name(type_index_, name);
        return *this;
    }

    /// Sets the type's current version, which defaults to 1. Each older one needs an `upgrade`.
    Rules version(std::uint32_t number) const {
        schema_->declare_version(type_index_, number);
        return *this;
    }

    /// Loads values of version `from` as `Old`, a copy of the type's definition at that version,
    /// and passes them to `function`. That returns a `T`, or the `Old` of a later upgrade, which
    /// then runs next. Concurrent loads call it concurrently.
    template <std::move_constructible Old, std::copy_constructible Function>
        requires std::invocable<const Function&, Old>
    Rules upgrade(std::uint32_t from, Function function) const {
        schema_->declare_upgrade(type_index_,
                                 stored::make_upgrade_rule<Old>(from, std::move(function)));
        return *this;
    }

private:
    friend Schema;
    Rules(Schema& schema, std::size_t index) noexcept : schema_{&schema}, type_index_{index} {}

    Schema* schema_;
    std::size_t type_index_;
};

} // namespace cairn
