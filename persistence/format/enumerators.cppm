// Formats and parses the names of enum values, and of unions of flags.
module;

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

export module cairn.schema:enumerators;

import :serialized_world;

export namespace cairn::stored {

/// An enum's enumerators, sorted by value.
using Enumerators = std::span<const Enumerator>;

/// Returns the integer or bool of this `kind` at `bytes`, as `Enumerator::value` holds it.
[[nodiscard]] std::int64_t read_enum_value(ShapeKind kind, const std::byte* bytes) noexcept;

/// Whether `value` has one bit set. The minimum of a signed type counts as its sign bit.
[[nodiscard]] bool is_single_bit(std::int64_t value) noexcept;

/// Whether `enumerators` are unambiguously flags: mostly single bits, otherwise zero or unions of
/// those, and not consecutive numbers.
[[nodiscard]] bool is_flag_set(Enumerators enumerators) noexcept;

/// Returns the name of `value`: its enumerator, or its flags joined as in "read|write". In a flag
/// set, unnamed bits follow as one number. Returns nothing if no part of `value` has a name.
[[nodiscard]] std::optional<std::string> format_enum_value(Enumerators enumerators,
                                                           std::int64_t value);

/// The inverse of `format_enum_value`. Spaces around a name are ignored. Returns nothing if `text`
/// has an unknown name, has no name, or joins enumerators that are not flags.
[[nodiscard]] std::optional<std::int64_t> parse_enum_value(Enumerators enumerators,
                                                           std::string_view text);

} // namespace cairn::stored

namespace cairn::stored {

/// A value as a union of single-bit enumerators.
struct FlagUnion {
    std::vector<std::string_view> names = {};
    std::int64_t unnamed_bits = 0;
};

/// Splits `value` into flags. The result has no names unless all bits of `value` are named, or
/// `enumerators` are a flag set.
FlagUnion split_flags(Enumerators enumerators, std::int64_t value);

/// Returns the enumerators that have `value`, in declaration order.
Enumerators find_enumerators(Enumerators enumerators, std::int64_t value);

/// Returns the enumerator called `name`, or null.
const Enumerator* find_enumerator(Enumerators enumerators, std::string_view name);

/// Splits the text of `format_enum_value` into its names, and adds its numbers to `unnamed_bits`.
std::vector<std::string_view> split_enum_names(std::string_view text, std::int64_t& unnamed_bits);

} // namespace cairn::stored
