// Selects the conversion of a value that the kinds of two shapes do not determine.
module;

#include <functional>
#include <string_view>

module cairn.schema:custom_conversion;

import :byte_stream;
import :codec_streams;
import :contexts;
import :converter;
import :leaf_conversion;
import :serialized_world;
import :tree_converter;
import :type_model;
import :walker;

namespace cairn::stored {

/// Returns a function that converts one value for `step`, or nothing if its kinds decide. The
/// function refers to `stored`, `step` and `context`.
std::function<void(ByteReader&, Encoder&)> make_custom_converter(const Walker& stored,
                                                                 const ConversionStep& step,
                                                                 const TreeTarget& target,
                                                                 LoadContext& context) {
    using enum ShapeKind;
    const Walker& current = context.schema.shape_table->walker;
    const Shape& from = stored.get_shape(step.from);
    const Shape& to = current.get_shape(step.to);
    const bool is_resized = from.kind != to.kind || from.length != to.length;
    const ShapeKind element =
        from.kind == array ? stored.get_shape(from.fields[0].shape).kind : from.kind;
    if (from.kind == tree && to.kind != tree &&
        (to.kind != optional || current.get_shape(to.fields[0].shape).kind != tree)) {
        return [&, target](ByteReader& in, Encoder& out) {
            TreeConverter{context, skip_tree(in)}.convert_root(target, {step.path}, out);
        };
    }
    if (!from.unit.empty() && !to.unit.empty() && from.unit != to.unit) {
        return UnitConverter{from, to, step.path};
    }
    if (context.schema.shape_sources[step.to].model.category == TypeCategory::bitset &&
        is_resized &&
        (from.kind == array ? element == uint64 : element >= uint8 && element <= uint64)) {
        return [&](ByteReader& in, Encoder& out) {
            write_bitset(as_text(stored.skip_values(step.from, in)), current.get_min_size(step.to),
                         step.path, out);
        };
    }
    // Format 1 does not mark a `char[N]` as text.
    const bool is_from_text = from.kind == string || (from.kind == array && element == int8);
    if (is_resized && ((to.text && is_from_text) || (from.text && to.kind == string))) {
        return [&](ByteReader& in, Encoder& out) {
            std::string_view text =
                from.kind == string ? in.read_string() : as_text(in.read_bytes(from.length));
            if (from.kind == array && from.length < to.length) {
                return write_zero_padded(text, to.length, out);
            }
            text = from.kind == array ? text.substr(0, text.find('\0')) : text;
            write_text(text, to, step.path, out);
        };
    }
    return {};
}

} // namespace cairn::stored
