// Converts the leaves of a tree to the current types: numbers, enums and the indexes of variants.
module;

#include <cairn/bridge.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

module cairn.schema:leaf_values;

import :byte_stream;
import :codec_streams;
import :codecs;
import :contexts;
import :enumerators;
import :scalar_conversion;
import :serialized_world;
import :tree_members;
import :type_rules;
import :value_ops;

namespace cairn::stored {

/// Reads the node at `index` of `nodes`, which is a child of the value at `parent_path`.
struct NodeReader {
    [[nodiscard]] std::string get_path() const {
        return FieldPath{nodes[index].name, &parent_path}.to_string();
    }

    /// Throws `ErrorCode::mismatch`, because the node cannot be read as `expected_type`.
    [[noreturn]] void throw_wrong_kind(std::string_view expected_type) const {
        constexpr std::array descriptions{
            "null",     "false",     "true",   "a number",  "a number",        "a number",
            "a string", "an entity", "a list", "an object", "a shared pointer"};
        throw_conversion_error(get_path(),
                               descriptions.at(std::to_underlying(nodes[index].get_kind())),
                               expected_type);
    }

    /// Returns the payload of the node, which must be of `kind`.
    [[nodiscard]] inline ByteReader get_payload(NodeKind kind,
                                                std::string_view expected_type) const {
        if (nodes[index].get_kind() != kind) {
            throw_wrong_kind(expected_type);
        }
        return nodes[index].get_payload();
    }

    [[nodiscard]] bool is_null() const { return nodes[index].get_kind() == NodeKind::null; }

    /// Returns the member `name` if the node is a named enum value, or else the node itself.
    [[nodiscard]] inline const TreeNode& get_enum_member(std::string_view name) const {
        const bool is_enum = nodes[index].get_kind() == NodeKind::object &&
                             nodes[index].end_index == index + 3 &&
                             find_member(nodes, index, enumerator_member) &&
                             find_member(nodes, index, enum_number_member);
        return nodes[is_enum ? *find_member(nodes, index, name) : index];
    }

    /// Converts to `Number` by the same rules as a field of a record.
    template <Scalar Number>
    [[nodiscard]] inline Number read_number() const {
        switch (const TreeNode& node = get_enum_member(enum_number_member); node.get_kind()) {
        case NodeKind::false_value:
        case NodeKind::true_value:
            return static_cast<Number>(node.get_kind() == NodeKind::true_value);
        case NodeKind::integer:
            return convert_number<Number>(node.get_payload().read_signed_varint());
        case NodeKind::large_unsigned:
            return convert_number<Number>(node.get_payload().read_scalar<std::uint64_t>());
        case NodeKind::real:
            return convert_number<Number>(node.get_payload().read_scalar<double>());
        default:
            throw_wrong_kind("number");
        }
    }

    template <Scalar To, Scalar From>
    [[nodiscard]] inline To convert_number(From value) const {
        if (const std::optional<To> result = try_convert_number<To>(value)) {
            return *result;
        }
        throw_out_of_range(value, Codec<To>::kind);
    }

    [[noreturn, gnu::noinline]] void throw_out_of_range(Scalar auto value, ShapeKind kind) const {
        throw_conversion_error(get_path(), detail::format_text("{}", value), get_kind_name(kind));
    }

    /// Returns the current value of the enum `type`, or nothing if the node or enum has no names.
    std::optional<std::int64_t> try_read_enum(bridge::EnumNames names, const std::type_info& type,
                                              LoadContext& context) const {
        const TreeNode& node = get_enum_member(enumerator_member);
        if (node.get_kind() != NodeKind::string || names.empty()) {
            return std::nullopt;
        }
        const std::string_view text = node.get_payload().read_string();
        if (const auto found = std::ranges::find(names, text, &bridge::EnumName::name);
            found != names.end()) [[likely]] {
            return found->value;
        }
        const EnumTarget target{.enumerators = context.enumerator_cache.find_or_create(names),
                                .rules = {context.schema.find_binding(type)},
                                .path = get_path(),
                                .report = &context.report};
        return resolve_enum_text(text, target);
    }

    const std::vector<TreeNode>& nodes;
    std::size_t index;
    const FieldPath& parent_path;
};

/// Returns the index in `labels` of the alternative `stored_index` of the variant at `path`.
/// `labels_node` holds the labels that it was saved with.
std::int64_t map_alternative_index(const TreeNode& labels_node, std::int64_t stored_index,
                                   std::span<const std::string> labels, const FieldPath& path) {
    if (labels_node.get_kind() != NodeKind::string) {
        return stored_index;
    }
    std::vector<std::string_view> stored_labels;
    for (const auto label : labels_node.get_payload().read_string() | std::views::split('|')) {
        stored_labels.emplace_back(label);
    }
    const auto index = static_cast<std::size_t>(stored_index);
    if (index >= stored_labels.size() || std::ranges::equal(stored_labels, labels)) {
        return stored_index;
    }
    const std::vector<std::string_view> current_labels(labels.begin(), labels.end());
    const auto compare = [](std::size_t, std::size_t) { return Similarity::different; };
    const std::optional<std::size_t> target =
        match_alternatives(stored_labels, current_labels, compare)[index];
    if (!target) {
        throw_missing_alternative(path.to_string(), index, stored_labels[index]);
    }
    return static_cast<std::int64_t>(*target);
}

} // namespace cairn::stored
