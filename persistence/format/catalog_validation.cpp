// Checks the names, order and defaults in a catalog. `Walker` checks the structure of its shapes.
module;

#include <algorithm>
#include <cstddef>
#include <functional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

void check_name_size(std::string_view name) {
    check_limit(name.size(), limits::name_bytes, "bytes in a name");
}

/// Checks the names of `members`, which are fields or enumerators, as `noun` says.
void check_member_names(const std::ranges::sized_range auto& members, std::string_view noun) {
    std::vector<std::string_view> names;
    names.reserve(members.size());
    for (const auto& member : members) {
        check_name_size(names.emplace_back(member.name));
    }
    std::sort(names.begin(), names.end());
    if (const auto duplicate = std::ranges::adjacent_find(names); duplicate != names.end()) {
        throw_damaged("a stored type has two {} named {}", noun, quote_name(*duplicate));
    }
}

void check_stored_archetype(const StoredArchetype& archetype, std::size_t type_count) {
    check_name_size(archetype.kind);
    const std::vector<std::string>& names = archetype.unregistered_components;
    std::ranges::for_each(names, check_name_size);
    if (std::ranges::adjacent_find(names, std::greater_equal{}) != names.end()) {
        throw_damaged("a stored archetype's unregistered components are repeated or out of order");
    }
    if (!names.empty() && archetype.rows != 0) {
        throw_damaged("an archetype with the unregistered component {} has {} rows",
                      quote_name(names.front()), archetype.rows);
    }
    const std::vector<TypeId>& ids = archetype.components;
    if (std::ranges::adjacent_find(ids, std::greater_equal{}) != ids.end() ||
        (!ids.empty() && ids.back() >= type_count)) {
        throw_damaged("a stored archetype's components are repeated, unknown or out of order");
    }
}

/// `defaults` is empty for a type that has no default constructor.
void check_default_value(const Walker& walker, ShapeId shape, ByteView defaults) {
    if (ByteReader in{defaults};
        !defaults.empty() && walker.skip_values(shape, in).size() != defaults.size()) {
        throw_damaged("a stored default value is too long by {} bytes", in.get_remaining_bytes());
    }
}

} // namespace

void check_enumerators(const Shape& shape) {
    check_limit(shape.enumerators.size(), limits::enumerators, "enumerators in an enum");
    check_member_names(shape.enumerators, "enumerators");
    for (const auto& [name, value] : shape.enumerators) {
        const bool is_in_range =
            shape.kind == ShapeKind::boolean
                ? value == 0 || value == 1
                : read_enum_value(shape.kind, reinterpret_cast<const std::byte*>(&value)) == value;
        if (name.empty() || name.contains('|') || !is_in_range) {
            throw_damaged("the stored enumerator {} = {} is not valid in an enum of {}",
                          quote_name(name), value, get_kind_name(shape.kind));
        }
    }
    if (!std::ranges::is_sorted(shape.enumerators, {}, &Enumerator::value)) {
        throw_damaged("a stored enum's enumerators are out of order");
    }
}

void validate_catalog(const Catalog& catalog) {
    validate_catalog(catalog, Walker{catalog.shapes});
}

void validate_catalog(const Catalog& catalog, const Walker& walker) {
    check_limit(catalog.types.size(), limits::shapes, "types");
    check_limit(catalog.tables.size(), limits::tables, "archetypes");
    for (ShapeId id = 0; id < catalog.shapes.size(); ++id) {
        if (catalog.shapes[id].kind == ShapeKind::record) {
            check_member_names(catalog.shapes[id].fields, "fields");
        }
        check_enumerators(catalog.shapes[id]);
        check_name_size(catalog.shapes[id].unit);
        check_default_value(walker, id, catalog.shapes[id].defaults);
    }
    std::string_view previous_name;
    for (const StoredType& type : catalog.types) {
        check_name_size(type.name);
        if (std::exchange(previous_name, type.name) >= type.name) {
            throw_damaged("the stored type {} is repeated or out of order", quote_name(type.name));
        }
        if (type.shape >= catalog.shapes.size() ||
            (type.transient && walker.get_fixed_size(type.shape) != 0U)) {
            throw_damaged("the stored type {} has no valid shape", quote_name(type.name));
        }
        if (const RelationTraits traits = decode_relation_traits(type.relation_traits);
            traits.symmetric && traits.acyclic) {
            throw_damaged("the stored relation {} is both symmetric and acyclic",
                          quote_name(type.name));
        }
        if (type.relation_traits >> relation_trait_names.size() != 0) {
            throw_damaged("the stored type {} has the unknown relation traits {}",
                          quote_name(type.name), unsigned{type.relation_traits});
        }
        check_default_value(walker, type.shape, type.defaults);
    }
    for (const StoredArchetype& archetype : catalog.tables) {
        check_stored_archetype(archetype, catalog.types.size());
    }
}

bool is_same_shape(std::span<const Shape> left_shapes, ShapeId left,
                   std::span<const Shape> right_shapes, ShapeId right, DefaultsPolicy policy) {
    std::vector<std::pair<ShapeId, ShapeId>> pending{{left, right}};
    std::set<std::pair<ShapeId, ShapeId>> visited;
    while (!pending.empty()) {
        const auto pair = pending.back();
        pending.pop_back();
        const Shape& lhs = left_shapes[pair.first];
        const Shape& rhs = right_shapes[pair.second];
        if (lhs.kind != rhs.kind || lhs.length != rhs.length || lhs.version != rhs.version ||
            lhs.hashed != rhs.hashed || lhs.text != rhs.text || lhs.unit != rhs.unit ||
            lhs.enumerators != rhs.enumerators ||
            (policy == DefaultsPolicy::compare && lhs.defaults != rhs.defaults) ||
            !std::ranges::equal(lhs.fields, rhs.fields, {}, &ShapeField::name, &ShapeField::name)) {
            return false;
        }
        if (!lhs.fields.empty() && visited.insert(pair).second) {
            check_limit(visited.size(), limits::shapes, "shapes");
            for (std::size_t index = 0; index < lhs.fields.size(); ++index) {
                pending.emplace_back(lhs.fields[index].shape, rhs.fields[index].shape);
            }
        }
    }
    return true;
}

} // namespace cairn::stored
