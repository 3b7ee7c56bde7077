// The limits of a save. Saving a world that exceeds one throws, so every save can be loaded.
module;

#include <cstddef>
#include <cstdint>
#include <string_view>

export module cairn.schema:limits;

export namespace cairn::stored::limits {

/// Bytes in the name of a type, a field or a kind.
inline constexpr std::size_t name_bytes = 1024;
/// Shapes in a catalog, and also types.
inline constexpr std::size_t shapes = std::size_t{1} << 18U;
/// Enumerators in one enum.
inline constexpr std::size_t enumerators = std::size_t{1} << 16U;
/// Bytes in the hash state of an unordered container.
inline constexpr std::size_t hash_state_bytes = 32;
/// Buckets in all unordered containers of a save, beyond 64 for each container and each element.
inline constexpr std::size_t excess_buckets = std::size_t{1} << 26U;
/// Archetypes in a catalog.
inline constexpr std::size_t tables = std::size_t{1} << 22U;
/// Entity slots that are neither in a row nor free: retired, deleted in SQL, or outside a part.
inline constexpr std::size_t unused_slots = std::size_t{1} << 24U;
/// Nested records, arrays and variants with no container or optional between them.
inline constexpr std::size_t shape_depth = 64;
/// Nesting levels in one value: each variable-size composite, and each array or object in a tree.
inline constexpr std::size_t depth = 1024;
/// Fields and array elements in one value, excluding the elements of its containers.
inline constexpr std::size_t parts = std::size_t{1} << 26U;
/// Zero-size fields or elements, such as tags, in one value or one container.
inline constexpr std::size_t empty_parts = std::size_t{1} << 16U;

} // namespace cairn::stored::limits

namespace cairn::stored {

/// Throws `ErrorCode::limit` for a value that exceeds `limits::depth`.
[[noreturn]] void throw_depth_exceeded();

/// Throws `ErrorCode::limit` if `value` exceeds `limit`. `unit` names what they count.
void check_limit(std::size_t value, std::size_t limit, std::string_view unit);

/// The slow path of `check_element_count`, which divides to avoid an overflow.
void check_large_count(std::uint64_t count, std::size_t min_size, std::size_t remaining_bytes);

/// Throws unless `count` elements of at least `min_size` bytes each fit in `remaining_bytes`.
inline void check_element_count(std::uint64_t count, std::size_t min_size,
                                std::size_t remaining_bytes) {
    if (count > limits::empty_parts || count * min_size > remaining_bytes) [[unlikely]] {
        check_large_count(count, min_size, remaining_bytes);
    }
}

} // namespace cairn::stored
