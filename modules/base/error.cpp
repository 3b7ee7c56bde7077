// Formats and throws errors on behalf of the interface units.
module;

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>

module cairn;

namespace cairn {

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error{message}, code_{code} {}

Error::~Error() = default;

void detail::fail(ErrorCode code, std::string_view message) {
    throw Error{code, std::string{message}};
}

std::string detail::format_erased(std::string_view format, std::format_args arguments) {
    return std::vformat(format, arguments);
}

void detail::fail_formatted(ErrorCode code, std::string_view format, std::format_args arguments) {
    throw Error{code, format_erased(format, arguments)};
}

std::string detail::format_entity(Entity entity) {
    if (entity.generation() == 0) {
        return format_text("entity {}", entity.id());
    }
    return format_text("entity {} (index {}, generation {})", entity.id(), entity.index(),
                       entity.generation());
}

void detail::check_invariant(bool condition, std::string_view invariant) {
    if (!condition) {
        fail(ErrorCode::broken_invariant, "the world is corrupt: it violates the invariant that {}",
             invariant);
    }
}

} // namespace cairn
