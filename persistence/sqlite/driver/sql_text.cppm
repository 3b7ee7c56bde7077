// Names in SQL: quoting them, generating unique ones, and finding those that a statement uses.
module;

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <boost/nowide/utf/utf.hpp>

export module cairn.sqlite.driver:sql_text;

import cairn.json;

export namespace cairn::sqlite {

using stored::json::quote_for_message;
using stored::json::to_lower_ascii;
using stored::json::trim_whitespace;

/// Returns `text` between two `quote` characters, with each one inside it doubled. Unlike
/// `sqlite3_mprintf`, it does not stop at a NUL.
std::string quote_sql(std::string_view text, char quote) {
    std::string result;
    result.reserve(text.size() + 2);
    result += quote;
    for (const char character : text) {
        result += character;
        if (character == quote) {
            result += quote;
        }
    }
    result += quote;
    return result;
}

std::string quote_identifier(std::string_view name) {
    return quote_sql(name, '"');
}

std::string quote_string(std::string_view text) {
    return quote_sql(text, '\'');
}

/// Returns the quoted `name` of an object in the file, which no temporary object can shadow.
std::string qualify_name(std::string_view name) {
    return "main." + quote_identifier(name);
}

/// Returns about the first 200 bytes of `text`, with `_` for invalid UTF-8 and control characters.
std::string sanitize_name(std::string_view text) {
    namespace utf = boost::nowide::utf;
    constexpr std::size_t max_size = 200;
    std::string name;
    for (auto next = text.begin(); next != text.end() && name.size() < max_size;) {
        const auto start = next;
        const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
        const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
        name += utf::is_valid_codepoint(code) && !is_control ? std::string_view{start, next} : "_";
    }
    return name;
}

/// Appends `item` to `list`, after `separator` unless `list` is empty.
void append_list_item(std::string& list, std::string_view item, std::string_view separator = ", ") {
    list.append(list.empty() ? "" : separator).append(item);
}

/// A set of names that are compared as in SQLite, ignoring ASCII case.
class NameSet {
public:
    /// Adds `name`, and returns whether it was absent.
    bool insert(std::string_view name) {
        return last_suffixes_.try_emplace(to_lower_ascii(name), 1).second;
    }

    [[nodiscard]] bool contains(std::string_view name) const {
        return last_suffixes_.contains(to_lower_ascii(name));
    }

    /// Adds and returns the sanitized `requested_name`, with `_2`, `_3` and so on if it is in use.
    std::string allocate_name(std::string_view requested_name) {
        std::string name = sanitize_name(requested_name);
        if (insert(name)) {
            return name;
        }
        for (std::size_t& suffix = last_suffixes_.at(to_lower_ascii(name));;) {
            if (std::string candidate = detail::format_text("{}_{}", name, ++suffix);
                insert(candidate)) {
                return candidate;
            }
        }
    }

private:
    std::unordered_map<std::string, std::size_t> last_suffixes_;
};

/// Finds the identifiers that user-defined SQL may refer to, without parsing it.
class SqlIdentifierSet {
public:
    void add_sql(std::string_view sql) {
        const std::string lowercase_sql = to_lower_ascii(sql);
        append_list_item(sql_, lowercase_sql, ";");
        words_.insert_range(split_words(lowercase_sql));
    }

    /// Whether `name` occurs in the added SQL, other than as part of a longer word.
    [[nodiscard]] bool contains(std::string_view name) const {
        const std::string lowercase_name = to_lower_ascii(name);
        if (std::ranges::all_of(lowercase_name, is_word_byte)) {
            return words_.contains(lowercase_name);
        }
        return std::ranges::all_of(
                   split_words(lowercase_name),
                   [&](const std::string& word) { return words_.contains(word); }) &&
               contains_substring(lowercase_name);
    }

private:
    static bool is_word_byte(char character) {
        const auto byte = static_cast<unsigned char>(character);
        return character == '_' || byte >= 0x80 || std::isalnum(byte) != 0;
    }

    static std::vector<std::string> split_words(std::string_view text) {
        std::vector<std::string> words;
        for (auto end = text.begin();
             (end = std::find_if(end, text.end(), is_word_byte)) != text.end();) {
            const auto begin = std::exchange(end, std::find_if_not(end, text.end(), is_word_byte));
            words.emplace_back(begin, end);
        }
        return words;
    }

    [[nodiscard]] bool contains_substring(const std::string& name) const {
        const auto is_in_word = [&](std::size_t offset) {
            return offset < sql_.size() && is_word_byte(sql_[offset]);
        };
        for (auto start = sql_.find(name); start < sql_.size();
             start = sql_.find(name, start + 1)) {
            if (!is_in_word(start - 1) && !is_in_word(start + name.size())) {
                return true;
            }
        }
        return name.contains('"') && sql_.contains(quote_identifier(name));
    }

    std::string sql_;
    std::unordered_set<std::string> words_;
};

} // namespace cairn::sqlite
