// Parses and escapes JSON text, and abbreviates untrusted text for error messages.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

export module cairn.json:json_text;

import cairn.schema;

export namespace cairn::stored::json {

/// A value in parsed JSON. Its descendants follow it. An object's children alternate between names
/// and values.
struct JsonToken {
    enum class Kind : std::uint8_t { null, false_value, true_value, number, string, array, object };

    Kind kind = Kind::null;
    std::uint32_t size = 0;        ///< The count of its bytes of text, elements or members.
    std::uint32_t text_offset = 0; ///< In the parser's text buffer.
    std::uint32_t token_count = 1; ///< Itself and its descendants.

    [[nodiscard]] inline const JsonToken* get_first_child() const { return this + 1; }
    [[nodiscard]] inline const JsonToken* get_next_sibling() const { return this + token_count; }
};

/// Parses JSON. Unlike a document model, its tokens retain a number's digits and duplicate names.
class JsonParser {
public:
    JsonParser();
    JsonParser(const JsonParser&) = delete;
    JsonParser& operator=(const JsonParser&) = delete;
    ~JsonParser();

    /// Returns the root token, which the next call invalidates. Throws `ErrorCode::damaged` if
    /// `text` is not JSON. Comments and trailing commas are accepted.
    const JsonToken& parse(std::string_view text);

    /// Returns the text of `token`, which is a number or a string.
    [[nodiscard]] std::string_view get_text(const JsonToken& token) const;

private:
    struct BoostParser;
    std::unique_ptr<BoostParser> parser_;
};

/// Whether `text` is valid UTF-8 without a NUL, so that tools display it unchanged.
bool is_valid_text(std::string_view text);

/// Appends `text` to `out` as a JSON string.
void write_json_string(std::string_view text, std::string& out);

/// Appends `bytes` to `out` as hexadecimal digits.
void write_hex(std::string_view bytes, std::string& out);

/// The inverse of `write_hex`. Throws `ErrorCode::damaged` if `digits` is malformed.
std::string parse_hex(std::string_view digits);

/// Returns `text` with its ASCII letters in lower case, independently of the locale.
std::string to_lower_ascii(std::string_view text);

inline std::string_view trim_whitespace(std::string_view text) {
    constexpr std::string_view whitespace = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
    return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

/// Returns the first `max_size` bytes of `text` in printable form, and "..." if there are more.
inline std::string truncate_for_message(std::string_view text, std::size_t max_size = 256) {
    return detail::to_printable(text.substr(0, max_size)) + (text.size() > max_size ? "..." : "");
}

/// Like `truncate_for_message`, in double quotes.
inline std::string quote_for_message(std::string_view text) {
    return '"' + truncate_for_message(text) + '"';
}

} // namespace cairn::stored::json
