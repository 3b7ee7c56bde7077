// The members of an object in a tree: their names, on which the writer and the reader must agree,
// and their lookup by name, by an old name or by position, in a flat index of the tree's nodes.
module;

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.schema:tree_members;

import :byte_stream;
import :codec_streams;
import :compiled_schema;
import :contexts;
import :limits;
import :serialized_world;
import :tree_cursor;
import :type_rules;

namespace cairn::stored {

/// The version from CEREAL_CLASS_VERSION, under the name that Cereal gives it.
inline constexpr std::string_view class_version_member = "cereal_class_version";
/// The version that the schema gives to a type inside a tree, unless that is 1.
inline constexpr std::string_view version_member = "cairn_version";
/// A size tag that is not the length of an array, and the nodes that followed it.
inline constexpr std::string_view size_member = "cereal_size";
inline constexpr std::string_view items_member = "cereal_items";
/// The labels of a variant's alternatives, joined by '|'.
inline constexpr std::string_view alternatives_member = "cairn_alternatives";
/// An enum value is an object of its name, by which it is loaded, and of its number when saved.
inline constexpr std::string_view enumerator_member = "enumerator";
inline constexpr std::string_view enum_number_member = "saved_as";

/// Returns whether the member `name` describes its object, so that no load function must read it.
inline bool is_metadata_member(std::string_view name) {
    return name == class_version_member || name == version_member || name == alternatives_member;
}

/// Returns whether `name` is one of "value0", "value1" and so on.
inline bool is_positional_name(std::string_view name) {
    constexpr std::string_view prefix = "value";
    return name.starts_with(prefix) && name.size() > prefix.size() &&
           std::all_of(name.begin() + prefix.size(), name.end(),
                       [](char character) { return character >= '0' && character <= '9'; });
}

/// Returns whether `tree` is an object with no member other than metadata.
inline bool has_only_metadata(ByteView tree) {
    if (tree.empty() || static_cast<NodeKind>(tree.front()) != NodeKind::object) {
        return false;
    }
    ByteReader in{tree};
    for (TreeCursor cursor{in}; cursor.next_child(); skip_tree(in)) {
        if (!is_metadata_member(cursor.name)) {
            return false;
        }
    }
    return true;
}

/// Gives each member of one object a unique name. Unnamed members are "value0", "value1" and so on,
/// as in Cereal's JSON, and the second use of a name is "name#2". A result is valid until the next
/// call, and no longer than the argument.
class MemberNameGenerator {
public:
    /// Starts another object, and retains the allocated memory.
    inline void reset() {
        entry_count_ = unnamed_count_ = 0;
        if (!overflow_counts_.empty()) {
            overflow_counts_ = UseCountMap{};
        }
    }

    inline std::string_view make_positional_name() {
        constexpr std::string_view first_names =
            "value0value1value2value3value4value5value6value7value8value9";
        constexpr std::size_t name_size = 6;
        const std::size_t number = unnamed_count_++;
        return number < 10 ? std::string_view{first_names.data() + number * name_size, name_size}
                           : format_name("value", "", number);
    }

    /// Consumes the next positional name if that is `name`, and is one of the first ten.
    [[gnu::always_inline]] inline bool try_consume_positional_name(std::string_view name) noexcept {
        constexpr std::size_t prefix_size = 5;
        const bool is_next = name.size() == prefix_size + 1 && unnamed_count_ < 10 &&
                             std::memcmp(name.data(), "value", prefix_size) == 0 &&
                             name[prefix_size] == static_cast<char>('0' + unnamed_count_);
        unnamed_count_ += is_next ? 1 : 0;
        return is_next;
    }

    std::string_view make_unique_name(std::string_view name) {
        const std::size_t use_count = ++find_use_count(name);
        const bool is_reserved =
            std::ranges::any_of(name, [](char character) { return character == '#'; }) ||
            is_positional_name(name);
        return use_count == 1 && !is_reserved ? name : format_name(name, "#", use_count);
    }

private:
    using UseCount = std::pair<std::string, std::size_t>;
    using UseCountMap = std::unordered_map<std::string, std::size_t>;

    static constexpr std::size_t max_entry_count = 32;

    std::size_t& find_use_count(std::string_view name) {
        for (UseCount& entry : std::span{entries_}.first(entry_count_)) {
            if (entry.first == name) {
                return entry.second;
            }
        }
        if (entry_count_ == max_entry_count) {
            return overflow_counts_[std::string{name}];
        }
        UseCount& entry =
            entry_count_ < entries_.size() ? entries_[entry_count_] : entries_.emplace_back();
        if (entry.first != name) { // Most objects have the same type as the previous one.
            entry.first = name;
        }
        ++entry_count_;
        return entry.second = 0;
    }

    std::string_view format_name(std::string_view stem, std::string_view infix,
                                 std::size_t number) {
        constexpr std::size_t max_digits = 20;
        buffer_.resize(std::max(buffer_.size(), stem.size() + infix.size() + max_digits));
        char* const end = std::ranges::copy(infix, std::ranges::copy(stem, buffer_.data()).out).out;
        return {buffer_.data(), std::to_chars(end, end + max_digits, number).ptr};
    }

    std::vector<UseCount> entries_;
    std::size_t entry_count_ = 0; // The entries of `entries_` that belong to this object.
    UseCountMap overflow_counts_;
    std::string buffer_;
    std::size_t unnamed_count_ = 0;
};

/// One node of an index, which lists the nodes in pre-order.
struct TreeNode {
    [[nodiscard]] inline NodeKind get_kind() const { return static_cast<NodeKind>(bytes.front()); }
    [[nodiscard]] inline ByteReader get_payload() const { return ByteReader{bytes.subspan(1)}; }

    ByteView bytes = {};
    std::string_view name = {};
    std::size_t end_index = 0; ///< The index of the first later node that is not a descendant.
    bool is_read = false;
    bool is_read_by_position = false; ///< It was read without a name, although it has one.
    bool is_read_in_order = false;    ///< `MemberCursor::match_next_member` found it.
};

/// Validates the next tree of `in`, which is nested in `depth` levels, and appends its nodes to
/// `nodes`.
inline void index_tree(ByteReader& in, std::vector<TreeNode>& nodes, std::string_view name = {},
                       std::size_t depth = 0) {
    const std::size_t index = nodes.size();
    const std::byte* const start = in.get_position();
    nodes.emplace_back().name = name;
    const std::size_t child_depth = depth + 1;
    TreeCursor cursor{in};
    if (!cursor.is_composite()) {
        skip_leaf(cursor.kind, in);
    } else if (depth >= limits::depth) {
        throw_depth_exceeded();
    }
    while (cursor.is_composite() && cursor.next_child()) {
        ByteReader leaf = in;
        const auto kind = leaf.read_scalar<NodeKind>();
        if (kind == NodeKind::array || kind == NodeKind::object) {
            index_tree(in, nodes, cursor.name, child_depth);
        } else { // Most nodes are leaves, which need no call.
            skip_leaf(kind, leaf);
            nodes.emplace_back(ByteView{in.get_position(), leaf.get_position()}, cursor.name,
                               nodes.size() + 1);
            in = leaf;
        }
    }
    nodes[index].bytes = {start, in.get_position()};
    nodes[index].end_index = nodes.size();
}

/// Returns the index of the member `name` of the object at index `object`.
inline std::optional<std::size_t> find_member(std::span<const TreeNode> nodes, std::size_t object,
                                              std::string_view name) {
    for (auto index = object + 1; index < nodes[object].end_index; index = nodes[index].end_index) {
        if (nodes[index].name == name) {
            return index;
        }
    }
    return std::nullopt;
}

/// Tracks the reads from one object or array. Nodes are identified by their index in the tree.
class MemberCursor {
public:
    /// Moves to the first child of the node at `index`. `nodes` may grow while it is in use.
    inline void enter_node(std::vector<TreeNode>& nodes, std::size_t index) {
        nodes_ = &nodes;
        parent_ = index;
        next_ = index + 1;
        end_ = nodes[index].end_index;
        is_array_ = nodes[index].get_kind() != NodeKind::object;
        indexes_by_name_.reset();
    }

    [[nodiscard]] const TreeNode& get_parent() const { return get_node(parent_); }
    [[nodiscard]] bool is_array() const noexcept { return is_array_; }
    [[nodiscard]] bool empty() const noexcept { return end_ == parent_ + 1; }

    [[nodiscard]] std::size_t count_children() const {
        std::size_t count = 0;
        for (std::size_t index = parent_ + 1; index < end_; index = get_node(index).end_index) {
            ++count;
        }
        return count;
    }

    /// Returns the next element of an array, or throws `ErrorCode::mismatch`.
    [[nodiscard]] std::size_t get_next_element() const {
        if (next_ == end_) {
            path.throw_mismatch(detail::format_text(
                "has {} elements, but its load function reads more", count_children()));
        }
        return next_;
    }

    /// Returns the member `name`, without building the hash table. An array has no members.
    [[nodiscard]] std::optional<std::size_t> scan_for_member(std::string_view name) const {
        return is_array_ ? std::nullopt : find_member(*nodes_, parent_, name);
    }

    /// Returns the member that was stored as `name`.
    std::optional<std::size_t> find_stored_member(std::string_view name) {
        constexpr std::size_t max_scanned_node_count = 64;
        if (is_array_ || end_ - parent_ - 1 <= max_scanned_node_count) {
            return scan_for_member(name);
        }
        if (!indexes_by_name_) {
            indexes_by_name_ = std::make_unique<IndexMap>();
            for (std::size_t index = parent_ + 1; index < end_; index = get_node(index).end_index) {
                indexes_by_name_->emplace(get_node(index).name, index);
            }
        }
        const auto found = indexes_by_name_->find(name);
        return found != indexes_by_name_->end() ? std::optional{found->second} : std::nullopt;
    }

    /// Returns the next member if it is unread and called `name`, as it is unless a type has
    /// changed.
    inline std::optional<std::size_t> match_next_member(const char* name) {
        if (next_ == end_) {
            return std::nullopt;
        }
        TreeNode& node = get_node(next_);
        for (const char character : node.name) {
            if (character == 0 || *name++ != character) {
                return std::nullopt;
            }
        }
        if (*name != 0 || node.is_read || is_positional_name(node.name)) {
            return std::nullopt;
        }
        node.is_read_in_order = true;
        return next_;
    }

    /// Returns the next member of an object if it has the next positional name of `names`, as it
    /// has unless a type has changed, and otherwise zero.
    [[gnu::always_inline]] inline std::size_t
    match_next_unnamed_member(MemberNameGenerator& names) const noexcept {
        return !is_array_ && next_ < end_ && names.try_consume_positional_name(get_node(next_).name)
                   ? next_
                   : 0;
    }

    /// Counts the names that `match_next_member` has matched as used in `names`.
    void count_matched_names(MemberNameGenerator& names) const {
        for (std::size_t index = parent_ + 1; index < end_; index = get_node(index).end_index) {
            if (get_node(index).is_read_in_order) {
                names.make_unique_name(get_node(index).name);
            }
        }
    }

    /// Returns the member whose current name is `name`, and adds any rename to `report`.
    inline std::optional<std::size_t> find_current_member(std::string_view name,
                                                          ReportBuilder& report) {
        if (next_ < end_ && get_node(next_).name == name) [[likely]] {
            return next_;
        }
        return find_through_renames(name, report);
    }

    /// Returns the next unread member for a read without a name, if it was saved with a name. A
    /// function that both saves and loads gave its unnamed members positional names, if it had any.
    inline std::optional<std::size_t> claim_next_named_member(bool has_separate_load) {
        for (std::size_t index = next_; index < end_; index = get_node(index).end_index) {
            TreeNode& node = get_node(index);
            if (is_positional_name(node.name)) [[likely]] {
                break;
            }
            if (!node.is_read && !is_metadata_member(node.name) && !rules.is_dropped(node.name)) {
                if (!has_separate_load && find_stored_member("value0")) {
                    break;
                }
                node.is_read_by_position = true;
                return index;
            }
        }
        return std::nullopt;
    }

    /// Continues after the node at `index`, unless that was appended to the tree for a default.
    inline void advance_past(std::size_t index) {
        if (index < end_) {
            next_ = get_node(index).end_index;
        }
    }

    /// Adds each unread member to `report` as dropped. Throws `ErrorCode::mismatch` for one that no
    /// rule drops, and for an unread element.
    inline void check_all_read(ReportBuilder& report) const {
        for (std::size_t index = parent_ + 1; index < end_; index = get_node(index).end_index) {
            const TreeNode& node = get_node(index);
            if (node.is_read || is_metadata_member(node.name)) {
                continue;
            }
            if (is_array_) {
                path.throw_mismatch(detail::format_text(
                    "has {} elements, but its load function reads fewer", count_children()));
            }
            rules.drop_field(path.to_string(), node.name, report);
        }
    }

    FieldPath path;
    TypeRules rules;

private:
    using IndexMap = std::unordered_map<std::string_view, std::size_t>;

    [[nodiscard]] inline TreeNode& get_node(std::size_t index) const { return (*nodes_)[index]; }

    std::optional<std::size_t> find_through_renames(std::string_view name, ReportBuilder& report) {
        std::optional<std::size_t> found = find_stored_member(name);
        for (const RenameRule& rename : rules.get_renames()) {
            if (!found && rename.to == name &&
                (found = find_through_renames(rename.from, report))) {
                report.renamed.insert(FieldPath{name, &path}.to_string());
            }
        }
        return found;
    }

    std::vector<TreeNode>* nodes_ = nullptr;
    std::size_t parent_ = 0;
    std::size_t next_ = 0; // The node after the one that was read last.
    std::size_t end_ = 0;
    bool is_array_ = false;
    std::unique_ptr<IndexMap> indexes_by_name_; // Built on the first read that is out of order.
};

} // namespace cairn::stored
