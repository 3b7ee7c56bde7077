// Quotes untrusted text for error messages.
module;

#include <string>
#include <string_view>

export module cairn.schema:text_escape;

import cairn;

export namespace cairn::stored {

/// Returns `name` as messages show it: in quotes, with control characters escaped.
[[nodiscard]] inline std::string quote_name(std::string_view name) {
    return '"' + detail::to_printable(name) + '"';
}

} // namespace cairn::stored
