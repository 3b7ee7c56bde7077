// The exception type, and the functions that throw it.
module;

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>

export module cairn:error;

export namespace cairn {

/// The category of an error.
enum class ErrorCode {
    dead_entity,       ///< The entity was destroyed, or never existed.
    missing_component, ///< The entity or chunk lacks the component.
    missing_resource,  ///< The world lacks the resource.
    iterating,         ///< The call would move rows that a running query or hook is using.
    invalid_argument,  ///< An option, a row, a name or a link is invalid.
    limit,             ///< A stated limit of size or nesting was exceeded.
    broken_invariant,  ///< `World::validate` found a fault.
    bad_schema,        ///< The schema contradicts itself.
    unknown_type,      ///< The world or the save holds a type that the schema lacks.
    mismatch,          ///< A stored field or value does not fit the current type.
    newer_version,     ///< The save comes from a newer game or a newer Cairn.
    wrong_file,        ///< The file is not the kind of save that was requested.
    damaged,           ///< The save is damaged, or was edited into something invalid.
    io,                ///< The system could not read or write a file.
    busy,              ///< Another program holds the file.
    edited,            ///< Saving would erase external edits.
    expired,           ///< The object refers to a world or an archetype that no longer exists.
};

/// The one exception that Cairn throws, apart from `std::bad_alloc`. The message names the cause.
class Error : public std::runtime_error {
public:
    Error(ErrorCode code, const std::string& message);
    Error(const Error&) noexcept = default;
    Error& operator=(const Error&) noexcept = default;
    ~Error() override;

    /// Returns the category of the error.
    [[nodiscard]] inline ErrorCode code() const noexcept { return code_; }

private:
    ErrorCode code_;
};

namespace detail {

/// Throws an `Error`. Interface units call this, so that they compile without exceptions.
[[noreturn]] void fail(ErrorCode code, std::string_view message);

/// Returns `std::vformat(format, arguments)`.
[[nodiscard]] std::string format_erased(std::string_view format, std::format_args arguments);

/// Returns `std::format(format, arguments...)`. The library calls this instead, because a direct
/// call compiles another 70 KB of formatting code in each unit.
template <class... Arguments>
[[nodiscard]] std::string format_text(std::format_string<const Arguments&...> format,
                                      const Arguments&... arguments) {
    return format_erased(format.get(), std::make_format_args(arguments...));
}

/// Throws an `Error` whose message is `format_erased(format, arguments)`.
[[noreturn]] void fail_formatted(ErrorCode code, std::string_view format,
                                 std::format_args arguments);

/// Throws an `Error` whose message is `std::format(format, arguments...)`.
template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
[[noreturn]] void fail(ErrorCode code, std::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
    fail_formatted(code, format.get(), std::make_format_args(arguments...));
}

/// Throws `ErrorCode::broken_invariant`, with `invariant` in its message, unless `condition`.
void check_invariant(bool condition, std::string_view invariant);

} // namespace detail

} // namespace cairn
