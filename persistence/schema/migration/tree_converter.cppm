// Converts a tree, which Cereal functions wrote, to a type that is now stored without them.
module;

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

module cairn.schema:tree_converter;

import cairn;
import :byte_stream;
import :codec_streams;
import :compiled_schema;
import :contexts;
import :converter;
import :enumerators;
import :leaf_conversion;
import :leaf_values;
import :scalar_conversion;
import :serialized_world;
import :text_escape;
import :tree_members;
import :type_model;
import :type_parts;
import :type_rules;
import :walker;

namespace cairn::stored {

/// The current shape of a node, and the source of its default.
struct TreeTarget {
    ShapeId shape = 0;
    const TreeTarget* record = nullptr; ///< If it is a field, the record around it.
    std::size_t field_index = 0;
    std::optional<ByteView> defaults = {};     ///< Of the root, if they are constant.
    const Binding* upgraded_binding = nullptr; ///< As in `ConversionTarget`.
};

/// Converts one tree. It knows the nodes that Cereal writes for the standard types.
class TreeConverter {
public:
    TreeConverter(LoadContext& context, ByteView tree)
        : context_{context}, current_{context.schema.shape_table->walker} {
        ByteReader in{tree};
        index_tree(in, nodes_);
    }

    /// The root's version is that of its shape, which the planner has handled.
    void convert_root(const TreeTarget& target, const FieldPath& path, Encoder& out) {
        convert_node({nodes_, 0, path}, target, out);
    }

private:
    using Indexes = std::vector<std::size_t>;

    [[nodiscard]] const ShapeSource& get_source(const TreeTarget& target) const {
        return context_.schema.shape_sources[target.shape];
    }

    [[nodiscard]] TypeRules get_rules(const TreeTarget& target) const {
        const ShapeSource& source = get_source(target);
        return {target.upgraded_binding != nullptr ? target.upgraded_binding : source.binding,
                source.model.type_name};
    }

    /// Returns the children of the node at `index`, without its metadata.
    [[nodiscard]] Indexes list_children(std::size_t index) const {
        Indexes children;
        for (auto child = index + 1; child < nodes_[index].end_index;
             child = nodes_[child].end_index) {
            if (!is_metadata_member(nodes_[child].name)) {
                children.push_back(child);
            }
        }
        return children;
    }

    [[nodiscard]] bool is_object(std::size_t index) const {
        return nodes_[index].get_kind() == NodeKind::object;
    }

    [[nodiscard]] std::size_t get_member(const NodeReader& node, std::string_view name,
                                         std::string_view expected_type) const {
        const auto member = find_member(nodes_, node.index, name);
        if (!member) {
            node.throw_wrong_kind(expected_type);
        }
        return *member;
    }

    /// Converts a node inside the root, and upgrades it if its version is not the current one.
    void convert_child(std::size_t index, const FieldPath& parent_path, const TreeTarget& target,
                       Encoder& out) {
        const NodeReader node{nodes_, index, parent_path};
        const auto member = find_member(nodes_, index, version_member);
        const std::uint64_t version =
            member ? NodeReader{nodes_, *member, parent_path}.read_number<std::uint64_t>() : 1;
        const TypeRules rules = get_rules(target);
        if (version == rules.get_version() || !is_object(index) ||
            (rules.binding == nullptr &&
             std::ranges::contains(get_source(target).old_versions, version))) {
            return convert_node(node, target, out);
        }
        const std::string path = node.get_path();
        const UpgradeStep& step = rules.require_upgrade(version, path, context_.report);
        Encoder old_value{out.get_context()};
        convert_node(node, {.shape = step.old_shape, .upgraded_binding = rules.binding}, old_value);
        run_upgrades(*rules.binding, step, old_value.view(), out, 1, context_, {path});
    }

    void convert_node(const NodeReader& node, const TreeTarget& target, Encoder& out) {
        using enum ShapeKind;
        const Shape& shape = current_.get_shape(target.shape);
        const TypeModel& model = get_source(target).model;
        const FieldPath path = make_child_path(node.parent_path, nodes_[node.index].name);
        const NodeKind kind = nodes_[node.index].get_kind();
        if (shape.kind == tree) {
            out.write_bytes(nodes_[node.index].bytes);
        } else if (model.convert_tree != nullptr) {
            Decoder in{nodes_[node.index].bytes, context_};
            model.convert_tree(in, out, path);
        } else if (shape.kind == optional) {
            convert_optional(node, path, shape.fields[0].shape, out);
        } else if (shape.kind == variant) {
            convert_variant(node, path, shape, out);
        } else if (const auto inner = find_wrapped_node(node.index, shape, model)) {
            convert_node({nodes_, *inner, path}, target, out);
        } else if (model.category == TypeCategory::bitset) {
            convert_bitset(node, current_.get_min_size(target.shape), out);
        } else if (model.category == TypeCategory::engine && kind == NodeKind::string) {
            std::string_view text = node.get_payload(kind, "string").read_string();
            convert_engine_text(text, target.shape, node, out);
            if (text.find_first_not_of(' ') != std::string_view::npos) {
                node.throw_wrong_kind("random engine");
            }
        } else if (shape.kind == string || (shape.text && kind == NodeKind::string)) {
            const std::string_view text =
                node.get_payload(NodeKind::string, "string").read_string();
            shape.text&& text.size() == shape.length
                ? out.write_bytes(as_byte_view(text))
                : write_text(text, shape, node.get_path(), out);
        } else if (shape.kind == entity) {
            out.write_scalar(
                node.is_null()
                    ? 0
                    : node.get_payload(NodeKind::entity, "entity").read_scalar<std::uint64_t>());
        } else if (shape.kind < entity) {
            convert_number(node, target, out);
        } else if (shape.kind == record) {
            convert_record(node, path, target, out);
        } else {
            convert_container(node, path, shape, out);
        }
    }

    /// Returns the member that holds all of the object at `index`, if there is one: the count of a
    /// duration, the container of a queue, the value of a strong id, or a base class.
    [[nodiscard]] std::optional<std::size_t>
    find_wrapped_node(std::size_t index, const Shape& shape, const TypeModel& model) const {
        if (!is_object(index)) {
            return std::nullopt;
        }
        const Indexes children = list_children(index);
        if (children.size() == 2 && shape.kind == ShapeKind::list) {
            return find_member(nodes_, index, "container");
        }
        if (children.size() != 1) {
            return std::nullopt;
        }
        const bool is_base = model.underlying_model_factory != nullptr && is_object(children[0]) &&
                             is_positional_name(nodes_[children[0]].name);
        const bool is_wrapper = model.category == TypeCategory::engine ||
                                (shape.kind == ShapeKind::record ? is_base : shape.length != 1);
        return is_wrapper ? std::optional{children[0]} : std::nullopt;
    }

    void convert_number(const NodeReader& node, const TreeTarget& target, Encoder& out) {
        const Shape& shape = current_.get_shape(target.shape);
        const TreeNode& name = node.get_enum_member(enumerator_member);
        visit_number_type(shape.kind, [&]<class Number>(Number) {
            if (shape.enumerators.empty() || name.get_kind() != NodeKind::string) {
                return out.write_scalar(node.read_number<Number>());
            }
            out.write_scalar(static_cast<Number>(resolve_enum_text(
                name.get_payload().read_string(),
                {shape.enumerators, get_rules(target), node.get_path(), &context_.report})));
        });
    }

    /// Cereal writes a bitset as a number, or as binary digits.
    void convert_bitset(const NodeReader& node, std::size_t size, Encoder& out) const {
        const NodeReader data{nodes_, find_member(nodes_, node.index, "data").value_or(node.index),
                              node.parent_path};
        std::string bits;
        if (nodes_[data.index].get_kind() == NodeKind::string) {
            const std::string_view digits = nodes_[data.index].get_payload().read_string();
            if (digits.find_first_not_of("01") != std::string_view::npos) {
                node.throw_wrong_kind("bitset");
            }
            bits.resize((digits.size() + 7) / 8);
            for (std::size_t bit = 0; const char digit : digits | std::views::reverse) {
                bits[bit / 8] = static_cast<char>(bits[bit / 8] | (digit - '0') << bit % 8);
                ++bit;
            }
        } else {
            const auto word = data.read_number<std::uint64_t>();
            bits = as_text(std::as_bytes(std::span{&word, 1}));
        }
        write_bitset(bits, size, node.get_path(), out);
    }

    /// Consumes the numbers of shape `id` from `text`, which an engine's `operator<<` wrote.
    void convert_engine_text(std::string_view& text, ShapeId id, const NodeReader& node,
                             Encoder& out) const {
        const Shape& shape = current_.get_shape(id);
        for (std::size_t count = std::max<std::size_t>(shape.length, 1); count > 0; --count) {
            for (const ShapeField& field : shape.fields) {
                convert_engine_text(text, field.shape, node, out);
            }
        }
        if (shape.fields.empty()) {
            text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
            std::uint64_t word = 0;
            const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), word);
            if (error != std::errc{}) {
                node.throw_wrong_kind("random engine");
            }
            text.remove_prefix(static_cast<std::size_t>(end - text.data()));
            visit_number_type(shape.kind, [&]<class Number>(Number) {
                out.write_scalar(node.convert_number<Number>(word));
            });
        }
    }

    /// The node is an optional, a `unique_ptr`, or a value that has become optional.
    void convert_optional(const NodeReader& node, const FieldPath& path, ShapeId element,
                          Encoder& out) {
        std::optional<std::size_t> holder;
        if (find_member(nodes_, node.index, "nullopt")) {
            holder = node.index;
        } else if (current_.get_shape(element).kind != ShapeKind::tree) {
            holder = find_member(nodes_, node.index, "ptr_wrapper");
        }
        if (holder && !is_object(*holder)) {
            NodeReader{nodes_, *holder, path}.throw_wrong_kind("optional");
        }
        const auto value = holder ? find_member(nodes_, *holder, "data") : node.index;
        out.write_scalar(value.has_value());
        if (value) {
            const FieldPath same_path{{}, &node.parent_path, path.depth};
            convert_child(*value, holder ? path : same_path, {element}, out);
        }
    }

    void convert_variant(const NodeReader& node, const FieldPath& path, const Shape& shape,
                         Encoder& out) {
        auto index = NodeReader{nodes_, get_member(node, "index", "variant"), path}
                         .read_number<std::int64_t>();
        if (const auto stored_labels = find_member(nodes_, node.index, alternatives_member)) {
            std::vector<std::string> labels(shape.fields.size());
            std::ranges::transform(shape.fields, labels.begin(), &ShapeField::name);
            index = map_alternative_index(nodes_[*stored_labels], index, labels, path);
        }
        const auto alternative = static_cast<std::uint64_t>(index);
        if (alternative >= shape.fields.size()) {
            throw_missing_alternative(node.get_path(), alternative, {});
        }
        out.write_varint(alternative);
        convert_child(get_member(node, "data", "variant"), path, {shape.fields[alternative].shape},
                      out);
    }

    /// Cereal writes an array as an object without names.
    void convert_container(const NodeReader& node, const FieldPath& path, const Shape& shape,
                           Encoder& out) {
        const Indexes elements = list_children(node.index);
        const bool is_array = shape.kind == ShapeKind::array;
        if (nodes_[node.index].get_kind() != NodeKind::array &&
            !(is_array && is_object(node.index))) {
            node.throw_wrong_kind(get_kind_name(shape.kind));
        }
        if (shape.hashed) {
            ByteReader in{nodes_[node.index].bytes};
            out.write_string(as_text(TreeCursor{in}.hash_state.value_or(ByteView{})));
        }
        if (!is_array) {
            out.write_varint(elements.size());
        } else if (elements.size() != shape.length) {
            throw_conversion_error(node.get_path(),
                                   detail::format_text("{} elements", elements.size()),
                                   detail::format_text("array of {}", shape.length));
        }
        for (const std::size_t index : elements) {
            if (const NodeReader element{nodes_, index, path}; shape.kind == ShapeKind::map) {
                convert_child(get_member(element, "key", "map"), path, {shape.fields[0].shape},
                              out);
                convert_child(get_member(element, "value", "map"), path, {shape.fields[1].shape},
                              out);
            } else {
                convert_child(index, path, {shape.fields[0].shape}, out);
            }
        }
    }

    /// Appends the members of the object at `index` to `members`. `cereal::base_class` writes an
    /// unnamed object, which is replaced by its members.
    void collect_members(std::size_t index, const TreeTarget& target, bool is_base,
                         Indexes& members) const {
        const std::vector<ShapeField>& fields = current_.get_shape(target.shape).fields;
        for (const std::size_t child : list_children(index)) {
            const bool is_inherited =
                members.size() < get_source(target).model.inherited_field_count;
            const bool is_unnamed_object = is_object(child) &&
                                           is_positional_name(nodes_[child].name) &&
                                           !find_member(nodes_, child, enumerator_member);
            const Shape* const field = members.size() < fields.size()
                                           ? &current_.get_shape(fields[members.size()].shape)
                                           : nullptr;
            const bool expects_object =
                field != nullptr && (field->kind > ShapeKind::string || !field->unit.empty());
            if (is_unnamed_object && ((is_inherited && (!is_base || !expects_object)) ||
                                      (!expects_object && list_children(child).empty()))) {
                collect_members(child, target, true, members);
            } else {
                members.push_back(child);
            }
        }
    }

    /// Members are matched by name. Those without one take the remaining fields in order, provided
    /// that they are equally many.
    void convert_record(const NodeReader& node, const FieldPath& path, const TreeTarget& target,
                        Encoder& out) {
        if (!is_object(node.index)) {
            node.throw_wrong_kind("record");
        }
        const Shape& shape = current_.get_shape(target.shape);
        const TypeRules rules = get_rules(target);
        Indexes members;
        collect_members(node.index, target, false, members);
        std::vector<std::optional<std::size_t>> sources(shape.fields.size());
        Indexes unnamed;
        for (const std::size_t member : members) {
            const std::string_view name = nodes_[member].name;
            if (const auto field = find_current_field(shape, name, rules)) {
                if (sources[*field]) {
                    path.throw_mismatch(
                        detail::format_text("was saved with two members for its field {}",
                                            quote_name(shape.fields[*field].name)));
                }
                sources[*field] = member;
            } else if (!rules.is_dropped(name) &&
                       (is_positional_name(name) || name.starts_with("tuple_element"))) {
                unnamed.push_back(member);
            } else {
                rules.drop_field(path.to_string(), name, context_.report);
            }
        }
        if (const auto missing_count = std::ranges::count(sources, std::optional<std::size_t>{});
            !unnamed.empty() && std::ssize(unnamed) != missing_count) {
            path.throw_mismatch(detail::format_text(
                "was saved with {} members without names, and has {} fields for them; write "
                "{}.renamed({}, \"...\") for each",
                unnamed.size(), missing_count, rules.format_add_call(),
                quote_name(nodes_[unnamed[0]].name)));
        }
        for (std::size_t index = 0, unnamed_count = 0; index < sources.size(); ++index) {
            const TreeTarget field{shape.fields[index].shape, &target, index};
            if (sources[index] || !unnamed.empty()) {
                convert_child(sources[index] ? *sources[index] : unnamed[unnamed_count++], path,
                              field, out);
            } else {
                const std::string field_path =
                    FieldPath{shape.fields[index].name, &path}.to_string();
                Encoder buffer{out.get_context()};
                const std::optional<ByteView> value = find_default(field, buffer);
                if (!value) {
                    throw_missing_default(path.to_string());
                }
                out.write_bytes(*value);
                context_.report.defaulted.insert(field_path);
            }
        }
    }

    /// Returns the value of `target` in the default of the outermost record around it that has one.
    std::optional<ByteView> find_default(const TreeTarget& target, Encoder& buffer) const {
        if (target.record == nullptr) {
            return target.defaults;
        }
        std::optional<ByteView> record = find_default(*target.record, buffer);
        if (const ValueOps& ops = get_source(*target.record).model.default_ops;
            !record && ops.has_default()) {
            encode_default_value(buffer, ops);
            record = buffer.view();
        }
        if (!record) {
            return std::nullopt;
        }
        ByteReader in{*record};
        for (const ShapeField& field :
             std::span{current_.get_shape(target.record->shape).fields}.first(target.field_index)) {
            current_.skip_values(field.shape, in);
        }
        return current_.skip_values(target.shape, in);
    }

    LoadContext& context_;
    const Walker& current_;
    std::vector<TreeNode> nodes_;
};

} // namespace cairn::stored
