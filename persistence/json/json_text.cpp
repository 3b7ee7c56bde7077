// JSON's syntax, UTF-8 and hexadecimal digits, which are delegated to Boost.
module;

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/algorithm/hex.hpp>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serializer.hpp>
#include <boost/nowide/utf/utf.hpp>

module cairn.json;

namespace cairn::stored::json {
namespace {

/// A handler for `boost::json::basic_parser`, which prescribes the names `max_*` and `on_*`.
struct TokenBuilder {
    using Status = boost::system::error_code;
    using Text = boost::json::string_view;
    using Kind = JsonToken::Kind;

    static constexpr std::size_t max_object_size = max_row_bytes;
    static constexpr std::size_t max_array_size = max_row_bytes;
    static constexpr std::size_t max_key_size = max_row_bytes;
    static constexpr std::size_t max_string_size = max_row_bytes;

    std::vector<JsonToken> tokens;
    std::vector<std::size_t> open_containers;
    std::string text;
    std::size_t token_offset = 0; // Where the text of the unfinished token starts.

    bool append_text(Text part) {
        text.append(part.data(), part.size());
        return true;
    }

    bool add_token(Kind kind, Text last_part = {}) {
        append_text(last_part);
        tokens.push_back({.kind = kind,
                          .size = static_cast<std::uint32_t>(text.size() - token_offset),
                          .text_offset = static_cast<std::uint32_t>(token_offset)});
        token_offset = text.size();
        return true;
    }

    bool open_container(Kind kind) {
        open_containers.push_back(tokens.size());
        return add_token(kind);
    }

    bool close_container(std::size_t size) {
        JsonToken& token = tokens[open_containers.back()];
        token.size = static_cast<std::uint32_t>(size);
        token.token_count = static_cast<std::uint32_t>(tokens.size() - open_containers.back());
        open_containers.pop_back();
        return true;
    }

    bool on_document_begin(Status&) {
        tokens.clear();
        open_containers.clear();
        text.clear();
        token_offset = 0;
        return true;
    }
    bool on_document_end(Status&) { return true; }
    bool on_object_begin(Status&) { return open_container(Kind::object); }
    bool on_object_end(std::size_t size, Status&) { return close_container(size); }
    bool on_array_begin(Status&) { return open_container(Kind::array); }
    bool on_array_end(std::size_t size, Status&) { return close_container(size); }
    bool on_key_part(Text part, std::size_t, Status&) { return append_text(part); }
    bool on_key(Text part, std::size_t, Status&) { return add_token(Kind::string, part); }
    bool on_string_part(Text part, std::size_t, Status&) { return append_text(part); }
    bool on_string(Text part, std::size_t, Status&) { return add_token(Kind::string, part); }
    bool on_number_part(Text part, Status&) { return append_text(part); }
    bool on_int64(std::int64_t, Text part, Status&) { return add_token(Kind::number, part); }
    bool on_uint64(std::uint64_t, Text part, Status&) { return add_token(Kind::number, part); }
    bool on_double(double, Text part, Status&) { return add_token(Kind::number, part); }
    bool on_bool(bool value, Status&) {
        return add_token(value ? Kind::true_value : Kind::false_value);
    }
    bool on_null(Status&) { return add_token(Kind::null); }
    bool on_comment_part(Text, Status&) { return true; }
    bool on_comment(Text, Status&) { return true; }
};

boost::json::parse_options make_parse_options() {
    boost::json::parse_options options;
    // One level of a stored value takes up to three of JSON, and fixed-size structs add their own.
    options.max_depth = 3 * limits::depth + limits::shape_depth + 2;
    options.numbers = boost::json::number_precision::none;
    options.allow_comments = true;
    options.allow_trailing_commas = true;
    options.allow_invalid_utf8 = true;
    return options;
}

} // namespace

struct JsonParser::BoostParser {
    boost::json::basic_parser<TokenBuilder> parser{make_parse_options()};
};

JsonParser::JsonParser() = default;
JsonParser::~JsonParser() = default;

const JsonToken& JsonParser::parse(std::string_view text) {
    if (!parser_) {
        parser_ = std::make_unique<BoostParser>();
    }
    // An editor may have prepended a byte order mark.
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
        text.remove_prefix(mark.size());
    }
    boost::json::basic_parser<TokenBuilder>& parser = parser_->parser;
    parser.reset();
    boost::system::error_code error;
    const std::size_t parsed_size = parser.write_some(false, text.data(), text.size(), error);
    if (error || parsed_size != text.size()) {
        throw_damaged("{} is not valid JSON: {} at character {}", quote_for_message(text),
                      error ? error.message() : "extra data", parsed_size + 1);
    }
    return parser.handler().tokens.front();
}

std::string_view JsonParser::get_text(const JsonToken& token) const {
    return std::string_view{parser_->parser.handler().text}.substr(token.text_offset, token.size);
}

bool is_valid_text(std::string_view text) {
    namespace utf = boost::nowide::utf;
    const char* const end = text.data() + text.size();
    for (const char* next = text.data(); next != end;) {
        if (static_cast<signed char>(*next) > 0) {
            ++next;
        } else if (*next == 0 ||
                   !utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end))) {
            return false;
        }
    }
    return true;
}

void write_json_string(std::string_view text, std::string& out) {
    std::array<char, 512> buffer;
    boost::json::serializer serializer;
    for (serializer.reset(boost::json::string_view{text.data(), text.size()});
         !serializer.done();) {
        out.append(buffer.data(), serializer.read(buffer.data(), buffer.size()).size());
    }
}

void write_hex(std::string_view bytes, std::string& out) {
    boost::algorithm::hex(bytes.begin(), bytes.end(), std::back_inserter(out));
}

std::string parse_hex(std::string_view digits) {
    try {
        return boost::algorithm::unhex(std::string{digits});
    } catch (const boost::algorithm::hex_decode_error&) {
        throw_damaged("{} is not pairs of hexadecimal digits", quote_for_message(digits));
    }
}

std::string to_lower_ascii(std::string_view text) {
    std::string lower{text};
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

} // namespace cairn::stored::json
