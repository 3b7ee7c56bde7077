// `cairn diff`: prints each change as it is found, so memory use does not grow with their number.
module;

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

module cairn.cli;

import cairn.schema;
import :save_diff;
import :save_file;
import :text;

namespace cairn::cli {
namespace {

struct ChangeLabel {
    char symbol;
    const char* word;
};

ChangeLabel get_change_label(const SaveChange& change) {
    if (change.old_json.has_value() == change.new_json.has_value()) {
        return {'~', "changed"};
    }
    return change.new_json ? ChangeLabel{'+', "added"} : ChangeLabel{'-', "removed"};
}

std::string format_change_text(const SaveChange& change) {
    if (change.category == "order") {
        return "~ every value is equal, but the saves differ in " + change.name;
    }
    std::string subject = change.entity ? detail::format_text("entity {}", change.entity.id())
                                        : std::string{change.category};
    subject += change.category.starts_with("link") ? " link" : "";
    subject += change.name.empty() ? "" : ' ' + change.name;
    if (change.target) {
        subject += detail::format_text("({})", change.target.id());
    } else if (change.category == "enabled" || change.category == "children") {
        subject += detail::format_text(" {}", change.category);
    }
    return detail::format_text("{} {}{}: {}{}{}", get_change_label(change).symbol, subject,
                               change.field_path, change.old_json.value_or(""),
                               change.old_json && change.new_json ? " -> " : "",
                               change.new_json.value_or(""));
}

std::string format_change_json(const SaveChange& change) {
    boost::json::object members;
    members["change"] = get_change_label(change).word;
    members["what"] = change.category;
    if (change.entity) {
        members["entity"] = change.entity.id();
    }
    if (!change.name.empty()) {
        members["name"] = change.name;
    }
    if (change.target) {
        members["target"] = change.target.id();
    }
    if (!change.field_path.empty()) {
        members["field"] = change.field_path.substr(change.field_path.starts_with('.') ? 1 : 0);
    }
    std::string object = boost::json::serialize(members);
    if (change.old_json) {
        add_json_member(object, "old", *change.old_json);
    }
    if (change.new_json) {
        add_json_member(object, "new", *change.new_json);
    }
    return object;
}

std::uint64_t print_changes_as_json(const SaveFile& old_save, const SaveFile& new_save) {
    std::uint64_t change_count = 0;
    // A line is printed once it is known whether a comma follows it.
    std::string pending_line = R"({"changes":[)";
    diff_saves(old_save, new_save, [&](const SaveChange& change) {
        print_line(std::exchange(pending_line, format_change_json(change)) +
                   (change_count++ == 0 ? "" : ","));
    });
    print_line(pending_line);
    print_line(detail::format_text(R"(],"same":{}}})", change_count == 0));
    return change_count;
}

std::uint64_t print_changes_as_text(const SaveFile& old_save, const SaveFile& new_save) {
    std::uint64_t change_count = 0;
    std::uint64_t added_count = 0;
    std::uint64_t removed_count = 0;
    diff_saves(old_save, new_save, [&](const SaveChange& change) {
        print_line(format_change_text(change));
        ++change_count;
        if (change.category == "entity") {
            ++(change.new_json ? added_count : removed_count);
        }
    });
    if (change_count > 0) {
        print_line(
            detail::format_text("{} added, {} removed, {}", format_entity_count(added_count),
                                detail::group_digits(removed_count),
                                detail::format_count(change_count - added_count - removed_count,
                                                     "other change", "other changes", ",")));
    }
    return change_count;
}

} // namespace

bool print_diff(const std::filesystem::path& old_path, const std::filesystem::path& new_path,
                bool as_json) {
    const SaveFile old_save{old_path};
    const SaveFile new_save{new_path};
    return (as_json ? print_changes_as_json : print_changes_as_text)(old_save, new_save) == 0;
}

} // namespace cairn::cli
