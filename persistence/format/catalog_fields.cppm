// The one description of the catalog's fields. The snapshot header and the database's system tables
// are both written and read through it, so the names and their order are part of both file formats.
module;

#include <concepts>

export module cairn.schema:catalog_fields;

import :serialized_world;

export namespace cairn::stored {

/// The catalog, or a struct within it.
template <class T>
concept CatalogRecord =
    std::same_as<T, Catalog> || std::same_as<T, Shape> || std::same_as<T, ShapeField> ||
    std::same_as<T, Enumerator> || std::same_as<T, StoredType> || std::same_as<T, StoredArchetype>;

/// A location in which a file stores fields of a record.
enum class FieldLocation {
    header,  ///< In sequence, in a snapshot's header.
    section, ///< In a named section of that header, which exists only if the field is used.
    column,  ///< In the record's row of a system table.
};

/// Calls `visit(name, member_pointer)` for each field of `Record` in `Location`, in stored order.
///
/// A database stores the fields that are no column in other ways: a list or `unit` has its own
/// table, `hashed` and `text` are prefixes of `kind`, and `rows` is the row count of the
/// archetype's table.
template <CatalogRecord Record, FieldLocation Location, class Visitor>
void for_each_catalog_field(Visitor visit) {
    const auto in_header_and_column = [&](const char* name, auto member) {
        if constexpr (Location != FieldLocation::section) {
            visit(name, member);
        }
    };
    [[maybe_unused]] const auto in_header = [&](const char* name, auto member) {
        if constexpr (Location == FieldLocation::header) {
            visit(name, member);
        }
    };
    [[maybe_unused]] const auto in_section = [&](const char* name, auto member) {
        if constexpr (Location == FieldLocation::section) {
            visit(name, member);
        }
    };
    if constexpr (std::same_as<Record, Catalog>) {
        in_header_and_column("game_version", &Catalog::game_version);
        in_header_and_column("slots", &Catalog::slots);
        in_header("shapes", &Catalog::shapes);
        in_header("types", &Catalog::types);
        in_header("archetypes", &Catalog::tables);
    } else if constexpr (std::same_as<Record, Shape>) {
        in_header_and_column("kind", &Shape::kind);
        in_header("fields", &Shape::fields);
        in_header_and_column("length", &Shape::length);
        in_header_and_column("version", &Shape::version);
        in_header_and_column("defaults", &Shape::defaults);
        in_section("enumerators", &Shape::enumerators);
        in_section("hashed", &Shape::hashed);
        in_section("text", &Shape::text);
        in_section("units", &Shape::unit);
    } else if constexpr (std::same_as<Record, ShapeField>) {
        in_header_and_column("name", &ShapeField::name);
        in_header_and_column("shape", &ShapeField::shape);
    } else if constexpr (std::same_as<Record, Enumerator>) {
        in_header_and_column("name", &Enumerator::name);
        in_header_and_column("value", &Enumerator::value);
    } else if constexpr (std::same_as<Record, StoredType>) {
        in_header_and_column("name", &StoredType::name);
        in_header_and_column("shape", &StoredType::shape);
        in_header_and_column("transient", &StoredType::transient);
        in_header_and_column("defaults", &StoredType::defaults);
        in_section("relation_traits", &StoredType::relation_traits);
    } else {
        in_header_and_column("components", &StoredArchetype::components);
        in_header_and_column("kind", &StoredArchetype::kind);
        in_header("rows", &StoredArchetype::rows);
        in_section("unregistered", &StoredArchetype::unregistered_components);
    }
}

} // namespace cairn::stored
