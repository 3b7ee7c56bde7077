// Encodes parsed JSON as stored values and trees.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.json;

namespace cairn::stored::json {
namespace {

class JsonReader {
    using Kind = JsonToken::Kind;
    using Member = std::pair<std::string_view, const JsonToken*>;

public:
    JsonReader(const JsonContext& context, ByteWriter& out) : context_{context}, out_{out} {}

    /// Implements `read_json`.
    bool read_document(std::optional<ShapeId> shape, const JsonInput& json) {
        const JsonToken& root = context_.parser.parse(json.text);
        if (!json.patch.empty()) {
            patch_ = resolve_json_patch(json, context_.parser, root);
            if (json.uses_fallback_only) {
                patch_ = {.fallback_nan = patch_.fallback_nan};
            }
            is_canonical_ = patch_.is_unchanged || json.uses_fallback_only;
        }
        try {
            shape ? read_value(*shape, root) : read_node(root);
            return is_canonical_;
        } catch (const Error& error) {
            detail::fail(error.code(), "at {}, {}", format_current_path(&root), error.what());
        }
    }

private:
    void read_value(ShapeId id, const JsonToken& token) {
        using enum ShapeKind;
        const Shape& shape = context_.walker.get_shape(id);
        if (shape.hashed) {
            out_.write_string(as_text(take_hash_state().value_or(ByteView{})));
        }
        switch (shape.kind) {
        case entity:
            return read_entity(token);
        case record:
            return read_record(shape, token);
        case array:
            if (shape.text) {
                context_.charge_default_bytes(shape.length);
                return write_text_array(to_scalar(token), shape.length, out_);
            }
            check_array_size(token, shape.length);
            return read_elements(shape.fields[0].shape, token);
        case list:
        case set:
            check_kind(token, Kind::array);
            out_.write_varint(token.size);
            return read_elements(shape.fields[0].shape, token);
        case map:
            return read_map(shape, token);
        case optional:
            return read_optional(shape.fields[0].shape, token);
        case variant:
            return read_variant(shape, token);
        case tree:
            return read_node(token);
        default:
            return write_scalar_value(resolve_scalar(shape, token), shape.kind, out_);
        }
    }

    /// Like `to_scalar`, and resolves a null to a patched NaN, and a name to its enumerator.
    ScalarValue resolve_scalar(const Shape& shape, const JsonToken& token) {
        if (token.kind == Kind::null && patch_.fallback_nan && is_float(shape.kind)) {
            const double* const nan = find_nan(token);
            is_canonical_ = is_canonical_ && nan != nullptr;
            return make_real_value(nan != nullptr ? *nan : *patch_.fallback_nan);
        }
        if (token.kind >= Kind::string && shape.kind != ShapeKind::string) {
            is_canonical_ = false;
            return resolve_enum_name(to_scalar(token), shape);
        }
        return to_scalar(token);
    }

    void read_record(const Shape& record, const JsonToken& object) {
        const JsonToken* name = object.get_first_child();
        const auto is_next_member = [&](const ShapeField& field) {
            return get_text(*std::exchange(name, name[1].get_next_sibling())) == field.name;
        };
        if (object.kind != Kind::object || object.size != record.fields.size() ||
            !std::ranges::all_of(record.fields, is_next_member)) {
            return read_record_by_name(record, object);
        }
        name = object.get_first_child();
        for (const ShapeField& field : record.fields) {
            read_value(field.shape, name[1]);
            name = name[1].get_next_sibling();
        }
    }

    void read_record_by_name(const Shape& record, const JsonToken& object) {
        std::vector<Member> members = list_members(object);
        context_.charge_default_bytes(record.defaults.size() + record.fields.size());
        ByteReader defaults{record.defaults};
        for (const auto& [name, shape] : record.fields) {
            const ByteView default_value =
                record.defaults.empty() ? ByteView{} : context_.walker.skip_values(shape, defaults);
            const auto member =
                std::ranges::lower_bound(members, std::string_view{name}, {}, &Member::first);
            if (member != members.end() && member->first == name) {
                read_value(shape, *std::exchange(member->second, nullptr));
            } else if (default_value.empty() && context_.walker.get_min_size(shape) != 0) {
                throw_at(object, detail::format_text("the field {} is missing, and has no default",
                                                     quote_for_message(name)));
            } else {
                out_.write_bytes(default_value);
            }
        }
        for (const auto& [name, unread_token] : members) {
            if (unread_token != nullptr) {
                throw_at(object, "the type has no field named " + quote_for_message(name));
            }
        }
    }

    void read_elements(ShapeId element, const JsonToken& array) {
        for (const JsonToken* child = array.get_first_child(); child != array.get_next_sibling();
             child = child->get_next_sibling()) {
            read_value(element, *child);
        }
    }

    /// `token` is an object, or an array of pairs.
    void read_map(const Shape& map, const JsonToken& token) {
        if (token.kind != Kind::array) {
            list_members(token); // Rejects duplicate names.
        }
        out_.write_varint(token.size);
        for (const JsonToken* key = token.get_first_child(); key != token.get_next_sibling();) {
            if (token.kind == Kind::array) {
                check_array_size(*key, 2);
                key = key->get_first_child();
            }
            read_value(map.fields[0].shape, *key);
            read_value(map.fields[1].shape, *key->get_next_sibling());
            key = key->get_next_sibling()->get_next_sibling();
        }
    }

    void read_optional(ShapeId element, const JsonToken& token) {
        const Shape& shape = context_.walker.get_shape(element);
        const bool has_value =
            token.kind != Kind::null || (is_float(shape.kind) && find_nan(token) != nullptr);
        out_.write_scalar(has_value);
        if (has_value && is_nullable_shape(shape)) {
            check_array_size(token, 1);
            read_value(element, *token.get_first_child());
        } else if (has_value) {
            read_value(element, token);
        }
    }

    void read_variant(const Shape& variant, const JsonToken& token) {
        const std::vector<Member> members = list_members(token);
        if (members.size() != 2 || members[0].first != "index" || members[1].first != "value") {
            throw_at(token, R"(a variant is written as {"index": N, "value": ...})");
        }
        const std::int64_t index = to_exact_integer(to_scalar(*members[0].second));
        if (index < 0 || index >= std::ssize(variant.fields)) {
            throw_damaged("the index must be from 0 to {}, not {}", variant.fields.size() - 1,
                          index);
        }
        out_.write_varint(static_cast<std::uint64_t>(index));
        read_value(variant.fields[static_cast<std::size_t>(index)].shape, *members[1].second);
    }

    void read_entity(const JsonToken& token) {
        const Entity entity = parse_entity(to_scalar(token), context_.resolve_placeholder);
        out_.write_scalar(context_.references.emplace_back(entity));
    }

    void read_node(const JsonToken& token) {
        switch (token.kind) {
        case Kind::null:
            if (const double* nan = find_nan(token)) {
                out_.write_scalar(NodeKind::real);
                return out_.write_scalar(*nan);
            }
            return out_.write_scalar(NodeKind::null);
        case Kind::false_value:
            return out_.write_scalar(NodeKind::false_value);
        case Kind::true_value:
            return out_.write_scalar(NodeKind::true_value);
        case Kind::number:
            if (const auto integer = parse_number<std::int64_t>(get_text(token))) {
                out_.write_scalar(NodeKind::integer);
                return out_.write_signed_varint(*integer);
            }
            return parse_number<std::uint64_t>(get_text(token))
                       ? read_leaf(NodeKind::large_unsigned, ShapeKind::uint64, token)
                       : read_leaf(NodeKind::real, ShapeKind::float64, token);
        case Kind::string:
            return read_leaf(NodeKind::string, ShapeKind::string, token);
        case Kind::array:
            return read_children(NodeKind::array, token);
        case Kind::object:
            return read_object_node(token);
        }
    }

    void read_leaf(NodeKind node_kind, ShapeKind payload_kind, const JsonToken& token) {
        out_.write_scalar(node_kind);
        write_scalar_value(to_scalar(token), payload_kind, out_);
    }

    void read_children(NodeKind kind, const JsonToken& token) {
        out_.write_scalar(kind);
        if (const auto state = kind == NodeKind::array ? take_hash_state() : std::nullopt) {
            out_.write_scalar(NodeKind::hash_state);
            out_.write_string(as_text(*state));
        }
        for (const JsonToken* child = token.get_first_child(); child != token.get_next_sibling();
             child = child->get_next_sibling()) {
            read_node(*child);
        }
        out_.write_scalar(NodeKind::end);
    }

    void read_object_node(const JsonToken& token) {
        if (find_marked(token, marker::bytes) != nullptr) {
            read_leaf(NodeKind::string, ShapeKind::string, token);
        } else if (const JsonToken* real = find_marked(token, marker::real)) {
            is_canonical_ = false;
            read_leaf(NodeKind::real, ShapeKind::float64, *real);
        } else if (const JsonToken* id = find_marked(token, marker::entity)) {
            out_.write_scalar(NodeKind::entity);
            read_entity(*id);
        } else if (const JsonToken* key = find_marked(token, marker::shared)) {
            out_.write_scalar(NodeKind::shared);
            out_.write_varint(static_cast<std::uint64_t>(to_exact_integer(to_scalar(*key))));
        } else if (const JsonToken* names_and_values = find_marked(token, marker::object)) {
            check_kind(*names_and_values, Kind::array);
            read_children(NodeKind::object, *names_and_values);
        } else {
            list_members(token); // Rejects duplicate names.
            read_children(NodeKind::object, token);
        }
    }

    [[nodiscard]] std::string_view get_text(const JsonToken& token) const {
        return context_.parser.get_text(token);
    }

    /// Returns the value in `token` if that is the marker `name`, and otherwise null.
    [[nodiscard]] const JsonToken* find_marked(const JsonToken& token,
                                               std::string_view name) const {
        const JsonToken* child = token.get_first_child();
        const bool is_marker =
            token.kind == Kind::object && token.size == 1 && get_text(*child) == name;
        return is_marker ? child->get_next_sibling() : nullptr;
    }

    /// Returns `token` as a scalar, which the next call invalidates. A number becomes its digits.
    ScalarValue to_scalar(const JsonToken& token) {
        current_token_ = &token;
        if (token.kind == Kind::null) {
            return {};
        }
        if (token.kind == Kind::false_value || token.kind == Kind::true_value) {
            return make_integer_value(token.kind == Kind::true_value ? 1 : 0);
        }
        if (token.kind == Kind::number || token.kind == Kind::string) {
            return make_text_value(get_text(token));
        }
        const JsonToken* const digits = find_marked(token, marker::bytes);
        if (digits == nullptr || digits->kind != Kind::string) {
            throw_damaged("expected a single value, not an array or an object");
        }
        blob_ = parse_hex(get_text(*digits));
        return make_blob_value(blob_);
    }

    /// Returns the members of `object`, sorted by name. Throws if a name is repeated.
    std::vector<Member> list_members(const JsonToken& object) {
        check_kind(object, Kind::object);
        std::vector<Member> members;
        members.reserve(object.size);
        for (const JsonToken* name = object.get_first_child(); name != object.get_next_sibling();
             name = name[1].get_next_sibling()) {
            members.emplace_back(get_text(*name), name + 1);
        }
        std::sort(members.begin(), members.end());
        if (const auto duplicate = std::ranges::adjacent_find(members, {}, &Member::first);
            duplicate != members.end()) {
            throw_at(object, detail::format_text("the name {} is given twice",
                                                 quote_for_message(duplicate->first)));
        }
        return members;
    }

    /// Returns the NaN that `token` represents, or null.
    [[nodiscard]] const double* find_nan(const JsonToken& token) const {
        const auto found = patch_.nans.find(&token);
        return found == patch_.nans.end() ? nullptr : &found->second;
    }

    /// Returns the hash state of the next hashed container or tree array, if it has one.
    std::optional<ByteView> take_hash_state() {
        const auto found = patch_.hash_states.find(container_count_++);
        return found == patch_.hash_states.end() ? std::nullopt : std::optional{found->second};
    }

    void check_kind(const JsonToken& token, Kind expected) {
        if (token.kind != expected) {
            // SQL's json_set and json_insert quote text that is not passed through json().
            const char* hint = token.kind == Kind::string ? ", not text; wrap it in json()" : "";
            throw_at(token,
                     detail::format_text("expected a JSON {}{}",
                                         expected == Kind::array ? "array" : "object", hint));
        }
    }

    void check_array_size(const JsonToken& token, std::uint64_t expected) {
        check_kind(token, Kind::array);
        if (token.size != expected) {
            throw_at(token,
                     detail::format_text("expected {} elements, not {}", expected, token.size));
        }
    }

    [[noreturn]] void throw_at(const JsonToken& token, std::string_view reason) {
        current_token_ = &token;
        throw_damaged(reason);
    }

    /// Returns the JSON path from the root, `parent`, to `current_token_`.
    [[nodiscard]] std::string format_current_path(const JsonToken* parent) const {
        std::string path = "$";
        while (current_token_ != nullptr && parent != current_token_) {
            const JsonToken* child = parent->get_first_child();
            std::size_t index = 0;
            for (; current_token_ >= child->get_next_sibling(); ++index) {
                child = child->get_next_sibling();
            }
            path += parent->kind == Kind::array
                        ? detail::format_text("[{}]", index)
                        : detail::format_text(".{}", get_text(index % 2 == 0 ? *child : child[-1]));
            parent = child;
        }
        return truncate_for_message(path);
    }

    const JsonContext& context_;
    ByteWriter& out_;
    ResolvedJsonPatch patch_;
    bool is_canonical_ = true;
    const JsonToken* current_token_ = nullptr; ///< The token that an error refers to.
    std::string blob_;
    std::uint64_t container_count_ = 0;
};

} // namespace

bool read_json(const JsonContext& context, std::optional<ShapeId> shape, const JsonInput& json,
               ByteWriter& out) {
    return JsonReader{context, out}.read_document(shape, json);
}

} // namespace cairn::stored::json
