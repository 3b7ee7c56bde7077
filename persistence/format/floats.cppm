// Exact conversions between float and double, and the floating-point environment that they need.
module;

#include <cfenv>
#include <optional>

export module cairn.schema:floats;

export namespace cairn::stored {

/// Returns the double nearest to the shortest decimal of `value` if that narrows back to `value`,
/// and otherwise `value` exactly. A NaN retains its sign and payload.
[[nodiscard]] double widen_float(float value) noexcept;

/// The inverse of `widen_float`. Returns the nearest float, or nothing if `value` overflows.
[[nodiscard]] std::optional<float> narrow_double(double value) noexcept;

/// Sets the thread's floating-point environment to the default (round to nearest, subnormals, no
/// traps). The destructor restores the previous environment, with its flags. Conversions between
/// float, double and text are exact only in the default environment.
class DefaultFloatEnvironment {
public:
    DefaultFloatEnvironment() noexcept;
    DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
    DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
    ~DefaultFloatEnvironment();

private:
    std::fenv_t previous_{};
};

} // namespace cairn::stored
