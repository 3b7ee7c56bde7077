// Dynamically typed scalars, which both JSON values and SQL cells convert to and from.
module;

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

export module cairn.json:scalar_value;

import cairn.schema;
import :json_text;

export namespace cairn::stored::json {

/// The maximum size of a scalar's text, and of a database row. It is SQLite's default limit.
inline constexpr std::size_t max_row_bytes = 1'000'000'000;

/// Throws `ErrorCode::limit` for a row that exceeds `max_row_bytes`.
[[noreturn]] void throw_row_too_large() {
    detail::fail(ErrorCode::limit, "a row may hold at most {} bytes", max_row_bytes);
}

/// A null, a number, text or a blob. It does not own its bytes.
struct ScalarValue {
    enum class Type : std::uint8_t { null, integer, real, text, blob };

    Type type = Type::null;
    std::uint32_t size = 0;
    union {
        std::int64_t integer = 0;
        double real;
        const char* data;
    };

    [[nodiscard]] inline std::string_view get_text() const { return {data, size}; }
};

inline ScalarValue make_integer_value(std::int64_t value) {
    return {.type = ScalarValue::Type::integer, .integer = value};
}

inline ScalarValue make_real_value(double value) {
    return {.type = ScalarValue::Type::real, .real = value};
}

inline ScalarValue make_text_value(std::string_view text,
                                   ScalarValue::Type type = ScalarValue::Type::text) {
    if (text.size() > max_row_bytes) {
        throw_row_too_large();
    }
    // SQL would bind a null pointer as NULL.
    return {.type = type,
            .size = static_cast<std::uint32_t>(text.size()),
            .data = text.empty() ? "" : text.data()};
}

inline ScalarValue make_blob_value(std::string_view bytes) {
    return make_text_value(bytes, ScalarValue::Type::blob);
}

/// Whether `value` is null, or is the blank text that a CSV round trip turns a null into.
inline bool is_blank(const ScalarValue& value) {
    return value.type == ScalarValue::Type::null ||
           (value.type == ScalarValue::Type::text && trim_whitespace(value.get_text()).empty());
}

/// Whether `value` converts to `T` without loss. An unsigned 64-bit `T` takes its bits.
template <std::integral T>
inline bool is_representable(std::int64_t value) {
    return sizeof(T) == sizeof value || static_cast<std::int64_t>(static_cast<T>(value)) == value;
}

inline ScalarValue make_text_or_blob_value(std::string_view bytes) {
    return is_valid_text(bytes) ? make_text_value(bytes) : make_blob_value(bytes);
}

/// Reads a `char[length]`, and omits its trailing zeros. The result points into the stored bytes.
inline ScalarValue read_text_array(std::size_t length, ByteReader& in) {
    const std::string_view bytes = as_text(in.read_bytes(length));
    return make_text_or_blob_value(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
}

/// Reads one stored number, entity or string. The result may point into the stored bytes. A real
/// may be -0, infinite or NaN, and the null entity is 0.
inline ScalarValue read_scalar_value(ShapeKind kind, ByteReader& in) {
    if (kind == ShapeKind::string) {
        return make_text_or_blob_value(in.read_string());
    }
    if (kind == ShapeKind::entity) {
        // No entity has a negative id, but a game can construct such a handle. As a blob, it is
        // not mistaken for a placeholder.
        const auto id = in.read_scalar<std::int64_t>();
        return id < 0 ? make_blob_value(as_text({in.get_position() - sizeof id, sizeof id}))
                      : make_integer_value(id);
    }
    return visit_number_type(kind, [&]<class T>(T) {
        if constexpr (std::integral<T>) {
            return make_integer_value(static_cast<std::int64_t>(in.read_scalar<T>()));
        } else if constexpr (std::same_as<T, float>) {
            return make_real_value(widen_float(in.read_scalar<float>()));
        } else {
            return make_real_value(in.read_scalar<double>());
        }
    });
}

/// Returns the shortest decimal that parses as the finite `value`, with a point or an exponent.
std::string format_real(double value) {
    std::array<char, 32> buffer{};
    std::string text{buffer.data(),
                     std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

/// Throws `ErrorCode::damaged` with a message that shows `value`, followed by `reason`.
[[noreturn]] void throw_invalid_value(const ScalarValue& value, std::string_view reason) {
    if (value.type == ScalarValue::Type::integer) {
        throw_damaged("{} {}", value.integer, reason);
    }
    if (value.type == ScalarValue::Type::real) {
        throw_damaged("{} {}", std::isfinite(value.real) ? format_real(value.real) : "infinity",
                      reason);
    }
    if (value.type == ScalarValue::Type::blob) {
        throw_damaged("a blob of {} bytes {}", value.size, reason);
    }
    const bool is_text = value.type == ScalarValue::Type::text;
    throw_damaged("{} {}", is_text ? quote_for_message(value.get_text()) : "NULL", reason);
}

/// Returns the number that all of `text` represents, or nothing.
template <Scalar T>
std::optional<T> parse_number(std::string_view text) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional{value}
                                                                    : std::nullopt;
}

/// Whether `text`, which is no finite double, is a decimal that overflows. SQL and JSON write an
/// infinity as 9e999, and the largest double overflows once it is rounded to 15 digits.
bool is_overflow_literal(std::string_view text) {
    const std::size_t exponent_index = text.find_first_of("eE");
    if (exponent_index == std::string_view::npos) {
        return false;
    }
    const std::string_view digits = text.substr(exponent_index + 1);
    return std::fabs(parse_number<double>(text.substr(0, exponent_index)).value_or(0)) >= 1 &&
           parse_number<int>(digits.substr(digits.starts_with('+') ? 1 : 0)) >=
               std::numeric_limits<double>::max_exponent10;
}

/// Returns the number that `value` represents, if it is such text, and otherwise `value`.
ScalarValue coerce_to_number(const ScalarValue& value) {
    if (value.type != ScalarValue::Type::text) {
        return value;
    }
    std::string_view text = trim_whitespace(value.get_text());
    if (text.starts_with('+') && !text.starts_with("+-")) {
        text.remove_prefix(1);
    }
    const double sign = text.starts_with('-') ? -1 : 1;
    if (const auto integer = parse_number<std::int64_t>(text);
        integer && (*integer != 0 || sign > 0)) {
        return make_integer_value(*integer);
    }
    if (const auto real = parse_number<double>(text); real || is_overflow_literal(text)) {
        return make_real_value(
            std::copysign(real.value_or(std::numeric_limits<double>::infinity()), sign));
    }
    const std::string word = to_lower_ascii(text);
    if (word == "true" || word == "false") {
        return make_integer_value(word == "true" ? 1 : 0);
    }
    return word == "-zero" ? make_real_value(-0.0) : value;
}

/// Returns the integer that `value` denotes exactly, or throws `ErrorCode::damaged`.
std::int64_t to_exact_integer(const ScalarValue& value) {
    const ScalarValue number = coerce_to_number(value);
    if (number.type == ScalarValue::Type::integer) {
        return number.integer;
    }
    if (number.type != ScalarValue::Type::real || number.real != std::trunc(number.real)) {
        throw_invalid_value(value, "is not an integer");
    }
    if (std::fabs(number.real) >= 0x1p53) {
        throw_invalid_value(value, "is too large to be exact; write it as a signed 64-bit integer");
    }
    return static_cast<std::int64_t>(number.real);
}

/// Returns the number that `value` names, if it is text and `shape` is an enum, and otherwise
/// `value`. Throws `ErrorCode::damaged`, with the valid names, for text that is no name or number.
ScalarValue resolve_enum_name(const ScalarValue& value, const Shape& shape) {
    if (value.type != ScalarValue::Type::text || shape.enumerators.empty()) {
        return value;
    }
    if (const auto named = parse_enum_value(shape.enumerators, trim_whitespace(value.get_text()))) {
        return make_integer_value(*named);
    }
    if (coerce_to_number(value).type != ScalarValue::Type::text) {
        return value;
    }
    std::string names;
    for (const Enumerator& enumerator : shape.enumerators) {
        names.append(names.empty() ? "" : ", ").append(enumerator.name);
    }
    throw_invalid_value(value,
                        detail::format_text("is not an enumerator; the valid names are {}{}",
                                            truncate_for_message(names, 4096),
                                            is_flag_set(shape.enumerators) ? ", joined by |" : ""));
}

/// Encodes `value` as a `T`, whose kind is `kind`, or throws `ErrorCode::damaged`.
template <std::integral T>
void write_number(const ScalarValue& value, ShapeKind kind, ByteWriter& out) {
    if (std::same_as<T, std::uint64_t> && value.type == ScalarValue::Type::text) {
        if (const auto large = parse_number<std::uint64_t>(trim_whitespace(value.get_text()))) {
            return out.write_scalar(*large);
        }
    }
    const std::int64_t integer = to_exact_integer(value);
    if (!is_representable<T>(integer)) {
        using Limits = std::numeric_limits<T>;
        throw_invalid_value(value, detail::format_text("does not fit in {}, which holds {} to {}",
                                                       get_kind_name(kind), +Limits::min(),
                                                       +Limits::max()));
    }
    out.write_scalar(static_cast<T>(integer));
}

/// A database stores an infinity as the largest double. In a float32 column, it is still an
/// infinity after SQL has scaled it down to this magnitude.
inline constexpr double min_float32_infinity = 1e200;

template <std::floating_point T>
void write_number(const ScalarValue& value, ShapeKind, ByteWriter& out) {
    if (value.type == ScalarValue::Type::blob && value.size == sizeof(T) &&
        std::isnan(ByteReader{as_byte_view(value.get_text())}.read_scalar<T>())) {
        return out.write_bytes(as_byte_view(value.get_text()));
    }
    const ScalarValue number = coerce_to_number(value);
    if (number.type != ScalarValue::Type::integer && number.type != ScalarValue::Type::real) {
        throw_invalid_value(value, "is not a number; write one such as 12 or -0.5");
    }
    const double real =
        number.type == ScalarValue::Type::real ? number.real : static_cast<double>(number.integer);
    if constexpr (std::same_as<T, double>) {
        out.write_scalar(real);
    } else if (const std::optional<float> narrowed = narrow_double(real)) {
        out.write_scalar(*narrowed);
    } else if (std::fabs(real) >= min_float32_infinity) {
        out.write_scalar(std::numeric_limits<float>::infinity() * (real < 0 ? -1.0F : 1.0F));
    } else {
        throw_invalid_value(value, "does not fit in float32");
    }
}

/// Returns the bytes of `value` as a string, or throws `ErrorCode::damaged`. The result may point
/// into `buffer`.
inline std::string_view coerce_to_text(const ScalarValue& value, std::string& buffer) {
    if (value.type == ScalarValue::Type::integer) {
        return buffer = std::to_string(value.integer);
    }
    if (value.type != ScalarValue::Type::text && value.type != ScalarValue::Type::blob) {
        throw_invalid_value(value, "is not text; put it in quotes");
    }
    return value.get_text();
}

/// Encodes `value` as a `char[length]`, padded with zeros, or throws `ErrorCode::damaged`.
void write_text_array(const ScalarValue& value, std::size_t length, ByteWriter& out) {
    std::string buffer;
    const std::string_view text = coerce_to_text(value, buffer);
    if (text.size() > length) {
        throw_invalid_value(value, detail::format_text("has {} bytes, and does not fit in char[{}]",
                                                       text.size(), length));
    }
    out.write_bytes(as_byte_view(text));
    std::fill_n(out.append_uninitialized(length - text.size()), length - text.size(), std::byte{});
}

/// Encodes `value` as a number or a string of this `kind`, or throws `ErrorCode::damaged`.
void write_scalar_value(const ScalarValue& value, ShapeKind kind, ByteWriter& out) {
    if (kind != ShapeKind::string) {
        visit_number_type(kind, [&]<class T>(T) { write_number<T>(value, kind, out); });
    } else {
        std::string buffer;
        out.write_string(coerce_to_text(value, buffer));
    }
}

/// Returns the entity that `value` references. A negative id goes to `resolve_placeholder`.
Entity parse_entity(const ScalarValue& value,
                    const std::invocable<std::int64_t> auto& resolve_placeholder) {
    if (value.type == ScalarValue::Type::blob && value.size == sizeof(Entity)) {
        const auto id = ByteReader{as_byte_view(value.get_text())}.read_scalar<std::int64_t>();
        if (id < 0) {
            return Entity::from_id(static_cast<std::uint64_t>(id));
        }
    }
    const std::int64_t id = is_blank(value) ? 0 : to_exact_integer(value);
    return id < 0 ? resolve_placeholder(id) : Entity::from_id(static_cast<std::uint64_t>(id));
}

} // namespace cairn::stored::json
