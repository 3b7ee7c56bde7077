// Converts the stored values that are more than their shape: durations, bitsets and `char[N]`.
module;

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

module cairn.schema:leaf_conversion;

import cairn;
import :byte_stream;
import :floats;
import :scalar_conversion;
import :serialized_world;
import :text_escape;
import :type_rules;

namespace cairn::stored {

/// Converts the count of a duration or a time point to another unit.
class UnitConverter {
public:
    /// Both shapes must have a unit. Throws `ErrorCode::mismatch` if their clocks differ.
    UnitConverter(const Shape& from, const Shape& to, const std::string& path)
        : from_{from}, to_{to}, path_{path} {
        const ParsedUnit stored = parse_unit(from.unit);
        const ParsedUnit current = parse_unit(to.unit);
        if (stored.suffix != current.suffix) {
            throw_conversion_error(path, detail::format_text("values in {}", quote_name(from.unit)),
                                   detail::format_text("unit of {}", to.unit));
        }
        const std::int64_t numerators = std::gcd(stored.numerator, current.numerator);
        const std::int64_t denominators = std::gcd(stored.denominator, current.denominator);
        multiplier_ = Wide{stored.numerator / numerators} * (current.denominator / denominators);
        divisor_ = Wide{stored.denominator / denominators} * (current.numerator / numerators);
    }

    /// Converts one value. An integer must be exact, and a float may be rounded.
    void operator()(ByteReader& in, ByteWriter& out) const {
        visit_number_type(from_.kind, [&]<class From>(From) {
            const auto count = in.read_scalar<From>();
            if constexpr (std::floating_point<From>) {
                const double real =
                    std::same_as<From, float> ? widen_float(static_cast<float>(count)) : count;
                if (try_write_real(real, out)) {
                    return;
                }
            } else if (is_float(to_.kind) ? try_write_real(static_cast<double>(count), out)
                                          : try_write_integer(count, out)) {
                return;
            }
            throw_conversion_error(
                path_, detail::format_text("{} in units of {}", +count, quote_name(from_.unit)),
                detail::format_text("{} in units of {}", get_kind_name(to_.kind),
                                    quote_name(to_.unit)));
        });
    }

private:
    __extension__ using Wide = __int128;

    struct ParsedUnit {
        std::int64_t numerator = 0;
        std::int64_t denominator = 0;
        std::string_view suffix = {};
    };

    [[nodiscard]] ParsedUnit parse_unit(std::string_view text) const {
        ParsedUnit unit;
        const char* const end = text.data() + text.size();
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `end` bounds it
        const char* next = std::from_chars(text.data(), end, unit.numerator).ptr;
        if (next != end && *next == '/') {
            next = std::from_chars(next + 1, end, unit.denominator).ptr;
        }
        if (unit.numerator <= 0 || unit.denominator <= 0) {
            throw_damaged("{} has the malformed unit {}", quote_name(path_), quote_name(text));
        }
        unit.suffix = {next, end};
        return unit;
    }

    template <Scalar Number>
    [[nodiscard]] bool try_write_number(Number number, ByteWriter& out) const {
        return visit_number_type(to_.kind, [&]<class To>(To) {
            const std::optional<To> result = try_convert_number<To>(number);
            return result && (out.write_scalar(*result), true);
        });
    }

    [[nodiscard]] bool try_write_real(double count, ByteWriter& out) const {
        const double result =
            count * static_cast<double>(multiplier_) / static_cast<double>(divisor_);
        return std::isfinite(result) == std::isfinite(count) && try_write_number(result, out);
    }

    [[nodiscard]] bool try_write_integer(Wide count, ByteWriter& out) const {
        constexpr Wide max_magnitude = std::numeric_limits<std::uint64_t>::max();
        const Wide quotient = count / divisor_;
        if (count % divisor_ != 0 ||
            (quotient < 0 ? -quotient : quotient) > max_magnitude / multiplier_) {
            return false;
        }
        const Wide result = quotient * multiplier_;
        return result >= 0 ? try_write_number(static_cast<std::uint64_t>(result), out)
                           : result >= std::numeric_limits<std::int64_t>::min() &&
                                 try_write_number(static_cast<std::int64_t>(result), out);
    }

    const Shape& from_;
    const Shape& to_;
    const std::string& path_;
    Wide multiplier_ = 1;
    Wide divisor_ = 1;
};

/// Writes `bytes`, and then zeros up to `size`, which must not be less.
void write_zero_padded(std::string_view bytes, std::size_t size, ByteWriter& out) {
    out.write_bytes(as_byte_view(bytes));
    std::fill_n(out.append_uninitialized(size - bytes.size()), size - bytes.size(), std::byte{});
}

/// Writes the little-endian `bits` as a bitset of `size` bytes. Its codec checks the last word.
void write_bitset(std::string_view bits, std::size_t size, std::string_view path, ByteWriter& out) {
    bits = bits.substr(0, bits.find_last_not_of('\0') + 1);
    if (bits.size() > size) {
        throw_conversion_error(path, detail::format_text("a bit from {} on", 8 * (bits.size() - 1)),
                               "bitset");
    }
    write_zero_padded(bits, size, out);
}

/// Writes `text` as the string or the `char[N]` of shape `to`. The latter needs a terminator.
void write_text(std::string_view text, const Shape& to, std::string_view path, ByteWriter& out) {
    if (!to.text) {
        out.write_string(text);
    } else if (text.size() < to.length) {
        write_zero_padded(text, to.length, out);
    } else {
        throw_conversion_error(path, detail::format_text("a text of {} bytes", text.size()),
                               detail::format_text("char[{}] with its terminator", to.length));
    }
}

} // namespace cairn::stored
