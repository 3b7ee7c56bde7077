// Pairs the children of two values by their path segments, recursively.
module;

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

/// The children of a value. Two values are compared child by child only if they have the same
/// `addressing` and `alternative_index`.
struct LabeledChildren {
    enum class Addressing { none, by_name, by_index, by_key, by_alternative };

    Addressing addressing = Addressing::none;
    std::size_t alternative_index = 0;
    std::vector<std::pair<std::string, StoredValue>> entries = {}; ///< With their path segments.
};

LabeledChildren list_children(const StoredValue& value, ValueFormatter format_value) {
    using enum ShapeKind;
    using enum LabeledChildren::Addressing;
    LabeledChildren children;
    ByteReader in{value.bytes};
    const auto read_child = [&](ShapeId shape) {
        return StoredValue{value.walker, shape, value.walker->skip_values(shape, in)};
    };
    const auto add_child = [&](std::string_view name, ShapeId shape) {
        children.entries.emplace_back(children.addressing == by_name
                                          ? detail::format_text(".{}", name)
                                          : detail::format_text("[{}]", children.entries.size()),
                                      read_child(shape));
    };
    if (const ShapeKind kind = value.walker->get_shape(value.shape).kind; kind == tree) {
        TreeCursor cursor{in};
        if (cursor.kind == NodeKind::array || cursor.kind == NodeKind::object) {
            children.addressing = cursor.kind == NodeKind::array ? by_index : by_name;
            while (cursor.next_child()) {
                add_child(cursor.name, value.shape);
            }
        }
    } else if (kind >= record && !value.walker->get_shape(value.shape).text) {
        const ValueCursor cursor{*value.walker, value.shape, in};
        if (kind == set || kind == map) {
            children.addressing = by_key;
            for (std::size_t index = 0; index < cursor.element_count; ++index) {
                const StoredValue key = read_child(cursor.fields[0].shape);
                children.entries.emplace_back(detail::format_text("[{}]", format_value(key)),
                                              kind == map ? read_child(cursor.fields[1].shape)
                                                          : key);
            }
        } else if (kind != optional && kind != variant) {
            children.addressing = kind == record ? by_name : by_index;
            cursor.for_each_part(
                [&](const ShapeField& field) { add_child(field.name, field.shape); });
        } else if (cursor.element_count != 0) {
            children = {by_alternative, cursor.alternative_index};
            children.entries.emplace_back("", read_child(cursor.fields[0].shape));
        }
    }
    return children;
}

} // namespace

void diff_values(const StoredValue& before, const StoredValue& after, bool has_same_shape,
                 ValueFormatter format_value, const DiffListener& listener,
                 const std::string& path) {
    if (has_same_shape && std::ranges::equal(before.bytes, after.bytes)) {
        return;
    }
    const LabeledChildren old_children = list_children(before, format_value);
    const LabeledChildren new_children = list_children(after, format_value);
    if (old_children.addressing == LabeledChildren::Addressing::none ||
        old_children.addressing != new_children.addressing ||
        old_children.alternative_index != new_children.alternative_index) {
        if (has_same_shape || format_value(before) != format_value(after)) {
            listener(path, before, after);
        }
        return;
    }
    // The keys of a multimap repeat, and are paired in order.
    std::multimap<std::string_view, const StoredValue*> unpaired;
    for (const auto& [segment, child] : new_children.entries) {
        unpaired.emplace(segment, &child);
    }
    for (const auto& [segment, child] : old_children.entries) {
        if (const auto match = unpaired.lower_bound(segment);
            match != unpaired.end() && match->first == segment) {
            diff_values(child, *match->second, has_same_shape, format_value, listener,
                        path + segment);
            unpaired.erase(match);
        } else {
            listener(path + segment, child, std::nullopt);
        }
    }
    for (const auto& [segment, child] : new_children.entries) {
        if (const auto added = unpaired.lower_bound(segment);
            added != unpaired.end() && added->second == &child) {
            listener(path + segment, std::nullopt, child);
            unpaired.erase(added);
        }
    }
}

} // namespace cairn::stored
