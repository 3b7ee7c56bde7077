// Converts stored values to JSON and back. A patch holds the parts of a value that JSON lacks.
module;

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

export module cairn.json:json_codec;

import cairn.schema;
import :json_text;

export namespace cairn::stored::json {

/// The JSON of one value, and the parts of that value that JSON cannot represent.
struct JsonOutput {
    std::string text = {};
    /// Each with its container's index among the hashed containers and tree arrays in the value.
    std::vector<std::pair<std::uint64_t, ByteView>> hash_states = {};
    /// Each with the index of its `null` among the nulls in `text`.
    std::vector<std::pair<std::uint64_t, double>> nans = {};

    [[nodiscard]] inline bool needs_patch() const { return !hash_states.empty() || !nans.empty(); }

    inline void clear() {
        text.clear();
        hash_states.clear();
        nans.clear();
    }
};

/// Writes one valid value of `shape` as JSON to `out`, which must be empty.
void write_json(const Walker& walker, ShapeId shape, ByteReader& in, JsonOutput& out);

/// Like `write_json`, for a tree.
void write_json_tree(ByteReader& in, JsonOutput& out);

/// Returns `value` as JSON for display, with names for enumerators, -0, infinities and NaN. Throws
/// `ErrorCode::damaged` unless its bytes start with a value of its shape.
[[nodiscard]] std::string format_json(const StoredValue& value);

/// Returns the patch for `json`, which is empty if it needs none.
std::string encode_json_patch(const JsonOutput& json, JsonParser& parser);

/// The state that calls of `read_json` share.
struct JsonContext {
    const Walker& walker;
    JsonParser& parser;
    std::vector<Entity>& references; ///< Receives each entity that is read.
    /// Returns the entity for a negative id, or throws.
    std::function<Entity(std::int64_t)> resolve_placeholder;
    /// Receives the cost of filling a record's missing fields or padding a `char[N]`, and may throw
    /// to bound the total.
    std::function<void(std::size_t)> charge_default_bytes;
};

/// The JSON of one value, and its patch.
struct JsonInput {
    std::string_view text = {};
    std::string_view patch = {};
    /// `patch` belongs to a default value, and only says which NaN a float's null means.
    bool uses_fallback_only = false;
};

/// Encodes `json` as a value of `shape`, or as a tree if there is none. An error gives the path of
/// the invalid value. Returns false if `json` is not what `write_json` would produce: its patch is
/// stale, or it has a string in place of a number.
bool read_json(const JsonContext& context, std::optional<ShapeId> shape, const JsonInput& json,
               ByteWriter& out);

} // namespace cairn::stored::json

namespace cairn::stored::json {

/// The names of the one-member objects that represent values that JSON lacks.
namespace marker {
inline constexpr std::string_view bytes = "@bytes";
inline constexpr std::string_view entity = "@entity";
inline constexpr std::string_view object = "@object";
inline constexpr std::string_view real = "@real";
inline constexpr std::string_view shared = "@shared";
} // namespace marker

/// Whether a value of `shape` can be JSON's null, so that an optional of it needs brackets.
inline bool is_nullable_shape(const Shape& shape) {
    return shape.kind == ShapeKind::optional || shape.kind == ShapeKind::tree;
}

/// The parts of a patch that apply to the current text of its value.
struct ResolvedJsonPatch {
    bool is_unchanged = false;                          ///< The text is as it was saved.
    std::map<std::uint64_t, ByteView> hash_states = {}; ///< Empty unless `is_unchanged`.
    std::map<const JsonToken*, double> nans = {};
    /// For a null float that an edit has moved. It is set only if the saved value had a NaN.
    std::optional<double> fallback_nan = {};
};

/// Decodes the non-empty `json.patch` for `json.text`, which `parser` has parsed into `root`.
ResolvedJsonPatch resolve_json_patch(const JsonInput& json, const JsonParser& parser,
                                     const JsonToken& root);

} // namespace cairn::stored::json
