// Validates and compares the shapes of catalogs.
module;

#include <span>

export module cairn.schema:catalog_validation;

import :serialized_world;
import :walker;

export namespace cairn::stored {

/// Throws `ErrorCode::damaged` or `ErrorCode::limit` unless `catalog` is safe to traverse: ids are
/// in range, names and components are sorted, no limit is exceeded, every cycle passes through a
/// list, a set or a map, and all defaults are values of their shapes.
void validate_catalog(const Catalog& catalog);

/// The same, for a caller that has already constructed the `walker` of `catalog.shapes`.
void validate_catalog(const Catalog& catalog, const Walker& walker);

/// Throws `ErrorCode::damaged` or `ErrorCode::limit` unless the enumerators of `shape` are valid.
void check_enumerators(const Shape& shape);

/// Removes all default values from a valid `catalog`, and merges the shapes that are then equal.
void strip_defaults(Catalog& catalog);

/// Whether `is_same_shape` also compares the default values of records.
enum class DefaultsPolicy : bool { ignore, compare };

/// Whether `left` and `right` have the same layout, field names and versions.
[[nodiscard]] bool is_same_shape(std::span<const Shape> left_shapes, ShapeId left,
                                 std::span<const Shape> right_shapes, ShapeId right,
                                 DefaultsPolicy policy = DefaultsPolicy::ignore);

} // namespace cairn::stored
