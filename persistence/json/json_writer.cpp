// Writes stored values and trees as JSON.
module;

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

module cairn.json;

namespace cairn::stored::json {
namespace {

enum class JsonStyle : std::uint8_t {
    storage, ///< For SQL, which needs every number as a number or null.
    display, ///< With names for enumerators, -0, infinities and NaN.
};

/// Returns the name of -0, an infinity or a NaN, or the stored `bytes` of a NaN with a payload.
ScalarValue get_special_float_name(double value, ByteView bytes) {
    const bool is_negative = std::signbit(value);
    if (!std::isnan(value)) {
        return make_text_value(value == 0 ? "-Zero" : is_negative ? "-Inf" : "Inf");
    }
    constexpr std::uint64_t default_nan = 0x7FF8'0000'0000'0000;
    if (std::bit_cast<std::uint64_t>(value) << 1U == default_nan << 1U) {
        return make_text_value(is_negative ? "-NaN" : "NaN");
    }
    return make_blob_value(as_text(bytes));
}

class JsonWriter {
public:
    JsonWriter(ByteReader& in, JsonOutput& json, JsonStyle style)
        : in_{in}, json_{json}, out_{json.text}, style_{style} {}

    void write_value(const Walker& walker, ShapeId id) {
        const Shape& shape = walker.get_shape(id);
        if (style_ == JsonStyle::display && try_write_enum_name(shape)) {
            return;
        }
        if (shape.kind == ShapeKind::boolean) {
            out_ += in_.read_scalar<bool>() ? "true" : "false";
        } else if (shape.kind == ShapeKind::uint64) {
            out_ += std::to_string(in_.read_scalar<std::uint64_t>());
        } else if (shape.kind <= ShapeKind::string) {
            write_scalar(read_scalar(shape.kind));
        } else if (shape.text) {
            write_scalar(read_text_array(shape.length, in_));
        } else if (shape.kind == ShapeKind::tree) {
            write_node();
        } else {
            write_composite(walker, shape, ValueCursor{walker, id, in_});
        }
    }

    void write_node() {
        switch (TreeCursor cursor{in_}; cursor.kind) {
        case NodeKind::false_value:
        case NodeKind::true_value:
            out_ += cursor.kind == NodeKind::true_value ? "true" : "false";
            return;
        case NodeKind::integer:
            return write_scalar(make_integer_value(in_.read_signed_varint()));
        case NodeKind::large_unsigned:
            out_ += std::to_string(in_.read_scalar<std::uint64_t>());
            return;
        case NodeKind::real: {
            const ScalarValue value = read_scalar(ShapeKind::float64);
            return value.type == ScalarValue::Type::real ? write_scalar(value)
                                                         : write_marked(marker::real, value);
        }
        case NodeKind::string:
            return write_scalar(read_scalar(ShapeKind::string));
        case NodeKind::entity:
            return write_marked(marker::entity, read_scalar(ShapeKind::entity));
        case NodeKind::shared:
            return write_marked(marker::shared,
                                make_integer_value(static_cast<std::int64_t>(in_.read_varint())));
        case NodeKind::array:
            record_hash_state(cursor.hash_state);
            for (out_ += '['; cursor.next_child(); write_node()) {
                write_separator();
            }
            out_ += ']';
            return;
        case NodeKind::object:
            return write_tree_object(cursor);
        default:
            return write_null();
        }
    }

private:
    void write_composite(const Walker& walker, const Shape& shape, const ValueCursor& cursor) {
        if (shape.hashed) {
            record_hash_state(cursor.hash_state.empty() ? std::nullopt
                                                        : std::optional{cursor.hash_state});
        }
        if (shape.kind == ShapeKind::map) {
            write_map(walker, cursor);
        } else if (shape.kind == ShapeKind::variant) {
            out_.append(R"({"index":)").append(std::to_string(cursor.alternative_index));
            out_ += R"(,"value":)";
            write_value(walker, cursor.fields[0].shape);
            out_ += '}';
        } else if (shape.kind == ShapeKind::optional && cursor.element_count == 0) {
            write_null();
        } else if (shape.kind == ShapeKind::optional &&
                   !is_nullable_shape(walker.get_shape(cursor.fields[0].shape))) {
            write_value(walker, cursor.fields[0].shape);
        } else {
            const bool is_record = shape.kind == ShapeKind::record;
            out_ += is_record ? '{' : '[';
            cursor.for_each_part([&](const ShapeField& field) {
                write_separator();
                if (is_record) {
                    write_json_string(field.name, out_);
                    out_ += ':';
                }
                write_value(walker, field.shape);
            });
            out_ += is_record ? '}' : ']';
        }
    }

    /// Whether the keys of the map are distinct valid text, and so can name an object's members.
    [[nodiscard]] bool has_object_keys(const Walker& walker, const ValueCursor& map) const {
        if (walker.get_shape(map.fields[0].shape).kind != ShapeKind::string) {
            return false;
        }
        ByteReader lookahead = in_;
        const auto read_key = [&] {
            const std::string_view next_key = lookahead.read_string();
            walker.skip_values(map.fields[1].shape, lookahead);
            return next_key;
        };
        // Ascending keys are distinct, so only other orders need a set.
        std::string_view previous_key;
        bool is_ascending = true;
        for (std::size_t index = 0; index < map.element_count; ++index) {
            const std::string_view key = read_key();
            if (!is_valid_text(key)) {
                return false;
            }
            is_ascending = is_ascending && (index == 0 || previous_key < key);
            previous_key = key;
        }
        std::unordered_set<std::string_view> keys;
        for (lookahead = in_; !is_ascending && keys.size() < map.element_count;) {
            if (!keys.insert(read_key()).second) {
                return false;
            }
        }
        return true;
    }

    void write_map(const Walker& walker, const ValueCursor& map) {
        const bool is_object = has_object_keys(walker, map);
        out_ += is_object ? '{' : '[';
        for (std::size_t index = 0; index < map.element_count; ++index) {
            write_separator();
            out_ += is_object ? "" : "[";
            write_value(walker, map.fields[0].shape);
            out_ += is_object ? ':' : ',';
            write_value(walker, map.fields[1].shape);
            out_ += is_object ? "" : "]";
        }
        out_ += is_object ? '}' : ']';
    }

    /// Whether all member names of the object that `in_` is inside are valid text, and no marker.
    [[nodiscard]] bool has_plain_names(TreeCursor object) {
        const ByteReader start = in_;
        bool is_plain = true;
        for (; is_plain && object.next_child(); skip_tree(in_)) {
            is_plain = !object.name.starts_with('@') && is_valid_text(object.name);
        }
        in_ = start;
        return is_plain;
    }

    void write_tree_object(TreeCursor& object) {
        const bool is_plain = has_plain_names(object);
        if (!is_plain) {
            open_marker(marker::object);
        }
        for (out_ += is_plain ? '{' : '['; object.next_child(); write_node()) {
            write_separator();
            write_scalar(is_plain || is_valid_text(object.name) ? make_text_value(object.name)
                                                                : make_blob_value(object.name));
            out_ += is_plain ? ':' : ',';
        }
        out_ += is_plain ? "}" : "]}";
    }

    /// Returns false, and reads nothing, unless the next value is an enum value with a name.
    bool try_write_enum_name(const Shape& shape) {
        if (shape.enumerators.empty()) {
            return false;
        }
        const std::optional<std::string> name =
            format_enum_value(shape.enumerators, read_enum_value(shape.kind, in_.get_position()));
        if (name) {
            in_.read_bytes(get_scalar_size(shape.kind));
            write_json_string(*name, out_);
        }
        return name.has_value();
    }

    ScalarValue read_scalar(ShapeKind kind) {
        const std::byte* const start = in_.get_position();
        const ScalarValue value = read_scalar_value(kind, in_);
        if (style_ == JsonStyle::display && value.type == ScalarValue::Type::real &&
            (!std::isfinite(value.real) || (value.real == 0 && std::signbit(value.real)))) {
            return get_special_float_name(value.real, {start, in_.get_position()});
        }
        return value;
    }

    void write_scalar(const ScalarValue& value) {
        if (value.type == ScalarValue::Type::integer) {
            out_ += std::to_string(value.integer);
        } else if (value.type == ScalarValue::Type::text) {
            write_json_string(value.get_text(), out_);
        } else if (value.type == ScalarValue::Type::blob) {
            open_marker(marker::bytes);
            out_ += '"';
            write_hex(value.get_text(), out_);
            out_ += "\"}";
        } else if (std::isnan(value.real)) {
            json_.nans.emplace_back(null_count_, value.real);
            write_null();
        } else if (std::isinf(value.real)) {
            out_ += value.real < 0 ? "-9e999" : "9e999";
        } else {
            out_ += format_real(value.real);
        }
    }

    void write_null() {
        out_ += "null";
        ++null_count_;
    }

    /// Writes a comma, except before the first child of an array or object.
    void write_separator() {
        if (out_.back() != '[' && out_.back() != '{') {
            out_ += ',';
        }
    }

    void open_marker(std::string_view name) { out_.append("{\"").append(name).append("\":"); }

    void write_marked(std::string_view name, const ScalarValue& value) {
        open_marker(name);
        write_scalar(value);
        out_ += '}';
    }

    /// Counts a container that can have a hash state, and records its `state`.
    void record_hash_state(std::optional<ByteView> state) {
        if (state) {
            json_.hash_states.emplace_back(container_count_, *state);
        }
        ++container_count_;
    }

    ByteReader& in_;
    JsonOutput& json_;
    std::string& out_;
    JsonStyle style_;
    std::uint64_t null_count_ = 0;
    std::uint64_t container_count_ = 0;
};

} // namespace

void write_json(const Walker& walker, ShapeId shape, ByteReader& in, JsonOutput& out) {
    JsonWriter{in, out, JsonStyle::storage}.write_value(walker, shape);
}

void write_json_tree(ByteReader& in, JsonOutput& out) {
    JsonWriter{in, out, JsonStyle::storage}.write_node();
}

std::string format_json(const StoredValue& value) {
    const DefaultFloatEnvironment float_environment;
    ByteReader unchecked{value.bytes};
    ByteReader in{value.walker->skip_values(value.shape, unchecked)};
    JsonOutput json;
    JsonWriter{in, json, JsonStyle::display}.write_value(*value.walker, value.shape);
    return std::move(json.text);
}

} // namespace cairn::stored::json
