// Converts between float and double without losing a bit of the float.
module;

#include <array>
#include <bit>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>

module cairn.schema;

namespace cairn::stored {
namespace {

// A cast would quiet a signalling NaN, so NaNs are converted by their bits.
constexpr unsigned extra_fraction_bits = 29;
constexpr std::uint32_t float_fraction_mask = 0x007F'FFFF;
constexpr std::uint32_t float_exponent_mask = 0x7F80'0000;
constexpr std::uint32_t float_quiet_bit = 0x0040'0000;
constexpr std::uint32_t float_sign_mask = 0x8000'0000;
constexpr std::uint64_t double_exponent_mask = 0x7FF0'0000'0000'0000;

/// Returns the shortest decimal of `value`, or zero where scaling could be inexact. A database save
/// calls this for each float cell, to avoid a round trip through text.
double find_shortest_decimal(float value) {
    const double exact = value;
    const double magnitude = std::fabs(exact);
    if (magnitude < 1e-4 || magnitude >= 1e6) {
        return 0;
    }
    // Six-digit decimals are further apart than floats, so the first match is the shortest.
    // Up to 10^12, a power of ten times a float is exact, and the division rounds once.
    double scale = magnitude >= 1e3 ? 1 : magnitude >= 1 ? 1e3 : magnitude >= 1e-3 ? 1e6 : 1e9;
    while (magnitude * scale < 1e5) {
        scale *= 10;
    }
    for (int digits = 6; digits <= 9; ++digits, scale *= 10) {
        constexpr double rounding_bias = 0x1.8p52;
        const double decimal = ((exact * scale + rounding_bias) - rounding_bias) / scale;
        if (static_cast<float>(decimal) == value) {
            return decimal;
        }
    }
    return 0;
}

} // namespace

DefaultFloatEnvironment::DefaultFloatEnvironment() noexcept {
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
}

DefaultFloatEnvironment::~DefaultFloatEnvironment() {
    std::fesetenv(&previous_);
}

double widen_float(float value) noexcept {
    if (std::isnan(value)) {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        return std::bit_cast<double>(
            std::uint64_t{bits & float_sign_mask} << 32U | double_exponent_mask |
            std::uint64_t{bits & float_fraction_mask} << extra_fraction_bits);
    }
    if (std::isinf(value) || (std::fabs(value) <= 0x1p24F &&
                              static_cast<float>(static_cast<std::int32_t>(value)) == value)) {
        return value;
    }
    double decimal = find_shortest_decimal(value);
    if (decimal == 0) {
        std::array<char, 32> text{};
        const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                        std::chars_format::scientific)
                              .ptr;
        std::from_chars(text.data(), end, decimal);
    }
    return narrow_double(decimal) == value ? decimal : value;
}

std::optional<float> narrow_double(double value) noexcept {
    if (std::isnan(value)) {
        const auto bits = std::bit_cast<std::uint64_t>(value);
        const auto fraction =
            static_cast<std::uint32_t>(bits >> extra_fraction_bits) & float_fraction_mask;
        return std::bit_cast<float>((static_cast<std::uint32_t>(bits >> 32U) & float_sign_mask) |
                                    float_exponent_mask |
                                    (fraction != 0 ? fraction : float_quiet_bit));
    }
    // Halfway between the largest float and the next power of two.
    if (std::fabs(value) >= 0x1.ffffffp127 && !std::isinf(value)) {
        return std::nullopt;
    }
    return static_cast<float>(value);
}

} // namespace cairn::stored
