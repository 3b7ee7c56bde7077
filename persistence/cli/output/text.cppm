// Formats and prints the command's output.
module;

#include <boost/json/serialize.hpp>
#include <boost/nowide/utf/utf.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

module cairn.cli:text;

import cairn.schema;

namespace cairn::cli {
namespace {

std::size_t count_code_points(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, boost::nowide::utf::utf_traits<char>::is_lead));
}

/// Appends a comma unless `is_first`. Returns false, after appending "...", if `text` is too long.
bool begin_list_item(std::string& text, bool is_first) {
    constexpr std::size_t max_size = 1000;
    text += is_first ? "" : ", ";
    const bool has_capacity = text.size() <= max_size;
    text += has_capacity ? "" : "...";
    return has_capacity;
}

void append_enum(const stored::Shape& shape, std::string& text) {
    text += detail::format_text("enum<{}>{{", stored::get_kind_name(shape.kind));
    for (const auto& [name, value] : shape.enumerators) {
        if (!begin_list_item(text, &name == &shape.enumerators.front().name)) {
            break;
        }
        text += shape.kind == stored::ShapeKind::uint64
                    ? detail::format_text("{} = {}", name, static_cast<std::uint64_t>(value))
                    : detail::format_text("{} = {}", name, value);
    }
    text += '}';
}

void append_shape(const stored::Catalog& catalog, stored::ShapeId id,
                  std::vector<stored::ShapeId>& ancestors, std::string& text) {
    const stored::Shape& shape = catalog.shapes[id];
    const bool is_record = shape.kind == stored::ShapeKind::record;
    if (std::ranges::contains(ancestors, id)) {
        text += "...";
    } else if (!shape.enumerators.empty()) {
        append_enum(shape, text);
    } else if (shape.text) {
        text += detail::format_text("char[{}]", shape.length);
    } else if (!shape.unit.empty()) {
        text += detail::format_text("{}({})", stored::get_kind_name(shape.kind), shape.unit);
    } else if (!is_record && shape.fields.empty()) {
        text += stored::get_kind_name(shape.kind);
    } else {
        ancestors.push_back(id);
        text += is_record ? "{" : detail::format_text("{}<", stored::get_kind_name(shape.kind));
        for (const stored::ShapeField& field : shape.fields) {
            if (!begin_list_item(text, &field == shape.fields.data())) {
                break;
            }
            text += is_record ? field.name + ": " : "";
            append_shape(catalog, field.shape, ancestors, text);
        }
        text +=
            shape.kind == stored::ShapeKind::array ? detail::format_text(", {}", shape.length) : "";
        text += is_record ? '}' : '>';
        ancestors.pop_back();
    }
}

} // namespace

using TextRows = std::vector<std::vector<std::string>>;

/// Returns `text` as a JSON string.
std::string format_json_string(std::string_view text) {
    return boost::json::serialize(boost::json::string_view{text});
}

/// Appends a member to the serialized JSON `object`. `value_json` is inserted verbatim: Boost.JSON
/// has no raw value, and would rewrite a stored value's 0.1 as 1E-1.
void add_json_member(std::string& object, std::string_view key, std::string_view value_json) {
    object.insert(object.size() - 1, detail::format_text("{}{}:{}", object == "{}" ? "" : ",",
                                                         format_json_string(key), value_json));
}

/// Returns a count such as "1 entity" or "1,200 entities".
std::string format_entity_count(std::uint64_t count) {
    return detail::format_count(count, "entity", "entities", ",");
}

/// Returns a size such as "812 B" or "3.2 MB".
std::string format_byte_size(std::uint64_t byte_count) {
    constexpr std::array units{"B", "KB", "MB", "GB", "TB"};
    auto amount = static_cast<double>(byte_count);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
        amount /= 1024;
    }
    return detail::format_text("{:.{}f} {}", amount, unit == 0 ? 0 : 1, units.at(unit));
}

/// Returns a type such as "list<{id: entity, count: int32}>", truncated if it is long or recursive.
std::string format_shape(const stored::Catalog& catalog, stored::ShapeId shape) {
    std::vector<stored::ShapeId> ancestors;
    std::string text;
    append_shape(catalog, shape, ancestors, text);
    return text;
}

/// Prints `line`, with control characters escaped.
void print_line(std::string_view line) {
    std::cout << detail::to_printable(line) << '\n';
}

/// Creates or truncates the file at `path`, and writes `contents` to it. In an error message,
/// `role` precedes the path.
void write_file(const std::filesystem::path& path, std::string_view contents,
                std::string_view role = {}) {
    std::ofstream file{path, std::ios::binary};
    file << contents;
    file.close();
    if (!file) {
        detail::fail(ErrorCode::io, "cannot write {}{}: {}", role, stored::quote_path(path),
                     std::generic_category().message(errno));
    }
}

/// Prints `rows` in aligned columns. `alignments` has an 'l' or an 'r' for each column.
void print_table(std::string_view alignments, const TextRows& rows) {
    // One very long name must not push the other rows' columns off the screen.
    constexpr std::size_t max_width = 60;
    std::vector<std::size_t> widths(alignments.size());
    for (const std::vector<std::string>& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::clamp(count_code_points(detail::to_printable(row[column])),
                                        widths[column], max_width);
        }
    }
    for (const std::vector<std::string>& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string cell = detail::to_printable(row[column]);
            const std::string padding(
                widths[column] - std::min(widths[column], count_code_points(cell)), ' ');
            line += (alignments[column] == 'r' ? padding + cell : cell + padding) + "  ";
        }
        print_line(line.erase(line.find_last_not_of(' ') + 1));
    }
}

/// Calls `task`. If that takes long and standard error is a terminal, shows a progress bar there.
void run_with_progress(const std::string& label, const std::function<void()>& task);

} // namespace cairn::cli
