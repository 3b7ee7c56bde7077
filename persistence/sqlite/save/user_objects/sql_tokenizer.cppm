// Splits a CREATE TABLE statement into column definitions and table constraints.
//
// `PRAGMA table_xinfo` omits generating expressions, collations and constraints, so a user's
// column can be recreated only from its SQL text.
module;

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

module cairn.sqlite:sql_tokenizer;

import cairn.sqlite.driver;

namespace cairn::sqlite {

namespace {

bool is_word_character(char character) {
    const auto byte = static_cast<unsigned char>(character);
    return character == '_' || character == '$' || byte >= 0x80 || std::isalnum(byte) != 0;
}

bool is_quote(char character) {
    return std::string_view{"\"'`["}.contains(character);
}

bool is_comment(std::string_view sql) {
    return sql.starts_with("--") || sql.starts_with("/*");
}

} // namespace

/// Returns the word, quoted text, comment or single character at the start of non-empty `sql`.
std::string_view get_first_token(std::string_view sql) {
    const auto find_end = [&](std::string_view terminator, std::size_t start) {
        return std::min(sql.find(terminator, start), sql.size() - terminator.size()) +
               terminator.size();
    };
    if (is_comment(sql)) {
        return sql.substr(0, find_end(sql[0] == '-' ? "\n" : "*/", 2));
    }
    if (is_quote(sql[0])) {
        const std::string_view terminator = sql[0] == '[' ? "]" : sql.substr(0, 1);
        std::size_t end = find_end(terminator, 1);
        while (sql[0] != '[' && sql.substr(end).starts_with(terminator)) { // A doubled quote.
            end = find_end(terminator, end + 1);
        }
        return sql.substr(0, end);
    }
    const auto length = std::ranges::find_if_not(sql, is_word_character) - sql.begin();
    return sql.substr(0, std::max<std::size_t>(static_cast<std::size_t>(length), 1));
}

/// Returns the comma-separated items between the outer parentheses of a CREATE TABLE statement.
/// Each keeps its surrounding white space, and has a space in place of each comment.
std::vector<std::string> split_table_items(std::string_view sql) {
    std::vector<std::string> items;
    for (std::size_t depth = 0; !sql.empty();) {
        const std::string_view token = get_first_token(sql);
        sql.remove_prefix(token.size());
        if (token == ")" && depth <= 1) {
            break;
        }
        if ((depth == 0 && token == "(") || (depth == 1 && token == ",")) {
            items.emplace_back();
        } else if (depth != 0) {
            items.back() += is_comment(token) ? " " : token;
        }
        depth += token == "(" ? 1U : 0U;
        depth -= token == ")" ? 1U : 0U;
    }
    return items;
}

/// Whether `keyword`, in lower case, is an unquoted word of `sql`.
bool contains_keyword(std::string_view sql, std::string_view keyword) {
    for (std::string_view token; !sql.empty(); sql.remove_prefix(token.size())) {
        token = get_first_token(sql);
        if (to_lower_ascii(token) == keyword) {
            return true;
        }
    }
    return false;
}

/// Returns an expression for a column's default, given as `PRAGMA table_xinfo` reports it. After
/// DEFAULT, SQLite parses an identifier as a string.
std::string make_default_expression(const std::string& default_sql) {
    if (default_sql.empty()) {
        return "NULL";
    }
    if (get_first_token(default_sql) != default_sql) {
        return '(' + default_sql + "\n)";
    }
    if (is_quote(default_sql[0])) {
        std::string text;
        for (std::size_t index = 1; index + 1 < default_sql.size(); ++index) {
            text += default_sql[index];
            index += default_sql[0] != '[' && default_sql[index] == default_sql[0] ? 1U : 0U;
        }
        return quote_string(text);
    }
    constexpr std::string_view keywords[] = {"null",         "true",         "false",
                                             "current_date", "current_time", "current_timestamp"};
    const bool is_literal = std::isdigit(static_cast<unsigned char>(default_sql[0])) != 0 ||
                            std::ranges::contains(keywords, to_lower_ascii(default_sql));
    return is_literal ? default_sql : quote_string(default_sql);
}

} // namespace cairn::sqlite
