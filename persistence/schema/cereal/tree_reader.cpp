// Answers the calls of a Cereal input archive from a tree.
module;

#include <cairn/bridge.hpp>
#include <cairn/detail/missing_member.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

module cairn.schema;

import :contexts;
import :converter;
import :leaf_values;
import :tree_members;
import :type_rules;

namespace cairn::stored {
namespace {

/// An open node, and the C++ object that it is read into.
struct ReadFrame {
    MemberCursor members = {};
    MemberNameGenerator names = {};
    const std::type_info* type = nullptr;
    std::span<const std::byte> object = {};
    bridge::LoadTraits traits = {};
    std::span<const std::string> alternative_labels = {}; ///< The current ones, of a variant.
    bool has_read_size = false;
    bool counts_names = false; ///< Whether `names` has all names that were read.
};

std::string describe_missing_member(std::string_view name) {
    return detail::format_text(
        "was saved without {}; a new member needs a name from CEREAL_NVP, or a "
        "CEREAL_CLASS_VERSION",
        quote_name(name));
}

class TreeReader final : public bridge::TreeSource {
public:
    std::size_t read_root(ByteView tree, LoadContext& context, void* object,
                          bridge::LoadFunction load, const FieldPath& path, const TreeRoot& root) {
        context_ = &context;
        root_path_ = &path;
        root_ = root;
        is_versioned_by_shape_ = root.kind == RootKind::value && tree.data() == root.tree.data();
        nodes_.clear();
        byte_count_ = 0;
        free_frames_.splice(free_frames_.begin(), frames_);
        upgraded_trees_.clear();
        selected_ = append_nodes(tree);
        const std::size_t size = byte_count_;
        load(*this, object);
        return size;
    }

    bool seek_member(const char* name, const void* target) override {
        if (selected_ || frames_.back().members.is_array()) {
            return true;
        }
        ReadFrame& frame = frames_.back();
        // Counting the uses of names is slow, and only needed once one does not match.
        if (!frame.counts_names) {
            if ((selected_ = frame.members.match_next_member(name))) [[likely]] {
                return true;
            }
            frame.counts_names = true;
            frame.members.count_matched_names(frame.names);
        }
        return seek_member_by_name(frame, name, target);
    }

    [[gnu::noinline]] bool seek_member_by_name(ReadFrame& frame, const char* name,
                                               const void* target) {
        const std::string_view member = frame.names.make_unique_name(name);
        if ((selected_ = frame.members.find_current_member(member, context_->report))) {
            if (nodes_[*selected_].is_read_by_position) {
                throw_error(describe_missing_member("value0"));
            }
            return true;
        }
        if (member == class_version_member) { // Cereal's version of an unversioned class is 0.
            static constexpr std::byte zero[] = {static_cast<std::byte>(NodeKind::integer), {}};
            selected_ = append_nodes(zero);
            return true;
        }
        // A target outside the object may be a local variable of the function, and uninitialized.
        if (std::less<const void*>{}(target, frame.object.data()) ||
            !std::less<const void*>{}(target, frame.object.data() + frame.object.size())) {
            throw bridge::MissingMember{describe_missing_member(member)};
        }
        context_->report.defaulted.insert(FieldPath{member, &get_path()}.to_string());
        if (!has_open_trait(&bridge::LoadTraits::is_noexcept) &&
            context_->catches_missing_member(*frame.type, member, root_)) {
            throw bridge::MissingMember{describe_missing_member(member)};
        }
        return false;
    }

    void begin_object(const std::type_info& type, const void* object, std::size_t size,
                      bridge::LoadTraits traits) override {
        const NodeReader child = consume_node();
        const TreeNode& node = nodes_[child.index];
        const FieldPath path = make_child_path(child.parent_path, node.name);
        if (node.get_kind() != NodeKind::array && node.get_kind() != NodeKind::object) {
            child.throw_wrong_kind("class");
        }
        const bool has_own_version = !frames_.empty() || !is_versioned_by_shape_;
        if (free_frames_.empty()) {
            free_frames_.emplace_back();
        }
        frames_.splice(frames_.end(), free_frames_, free_frames_.begin());
        ReadFrame& frame = frames_.back();
        frame.members.path = path;
        frame.members.rules = {context_->schema.find_binding(type)};
        frame.members.enter_node(nodes_, child.index);
        frame.names.reset();
        frame.type = &type;
        frame.object = {static_cast<const std::byte*>(object), size};
        frame.traits = traits;
        frame.alternative_labels = {};
        frame.has_read_size = false;
        frame.counts_names = false;
        if (has_own_version) {
            upgrade_if_outdated(frame.members);
        }
    }

    void end_object() override {
        frames_.back().members.check_all_read(context_->report);
        free_frames_.splice(free_frames_.begin(), frames_, std::prev(frames_.end()));
    }

    std::uint64_t read_size() override {
        ReadFrame& frame = frames_.back();
        MemberCursor& members = frame.members;
        if (!selected_ && !std::exchange(frame.has_read_size, true) &&
            (members.is_array() || members.empty())) {
            return members.count_children();
        }
        if (!selected_ && !members.is_array() &&
            !(selected_ = members.find_stored_member(frame.names.make_unique_name(size_member)))) {
            throw_error("is an object, but its type reads a list");
        }
        // Every element that is counted takes at least one bit, unless it is empty.
        const std::uint64_t count = read_unsigned(8 * byte_count_ + limits::empty_parts);
        if (const auto items = members.find_stored_member(items_member)) {
            nodes_[*items].is_read = true;
            members.check_all_read(context_->report);
            members.enter_node(nodes_, *items);
        }
        return count;
    }

    bridge::Buckets read_buckets(std::size_t size) override {
        ByteReader in{frames_.back().members.get_parent().bytes};
        return context_->bucket_codec.decode_state(TreeCursor{in}.hash_state.value_or(ByteView{}),
                                                   size);
    }

    void set_alternatives(std::span<const std::string> labels) override {
        frames_.back().alternative_labels = labels;
    }

    std::optional<std::int64_t> try_read_enum(bridge::EnumNames names,
                                              const std::type_info& type) override {
        const NodeReader child = consume_node();
        const auto value = child.try_read_enum(names, type, *context_);
        if (!value) {
            selected_ = child.index;
        }
        return value;
    }

    void defer_load(std::function<void(bridge::TreeSource&)> load) override {
        if (has_open_trait(&bridge::LoadTraits::moves_elements)) {
            load(*this);
            return;
        }
        const TreeNode& node = nodes_[consume_node().index];
        context_->defer_load(std::move(load), node.bytes, root_,
                             {node.name, &get_path(), get_path().depth});
    }

    void run_deferred_loads() override { context_->run_deferred_loads(); }

    std::int64_t read_signed(std::int64_t min_value, std::int64_t max_value) override {
        const NodeReader child = consume_node();
        const auto value = child.read_number<std::int64_t>();
        if (value < min_value || value > max_value) {
            throw_conversion_error(
                child.get_path(), std::to_string(value),
                detail::format_text("integer of {} to {}", min_value, max_value));
        }
        if (!frames_.empty() && !frames_.back().alternative_labels.empty() &&
            nodes_[child.index].name == "index") {
            const ReadFrame& frame = frames_.back();
            if (const auto labels = frame.members.scan_for_member(alternatives_member)) {
                return map_alternative_index(nodes_[*labels], value, frame.alternative_labels,
                                             get_path());
            }
        }
        return value;
    }

    std::uint64_t read_unsigned(std::uint64_t max_value) override {
        const NodeReader child = consume_node();
        const auto value = child.read_number<std::uint64_t>();
        if (value > max_value) {
            throw_conversion_error(
                child.get_path(), std::to_string(value),
                max_value == 1 ? "bool" : detail::format_text("integer of 0 to {}", max_value));
        }
        return value;
    }

    float read_float() override { return consume_node().read_number<float>(); }
    double read_double() override { return consume_node().read_number<double>(); }

    std::string_view read_string() override {
        return consume_node().get_payload(NodeKind::string, "string").read_string();
    }

    void read_binary(void* destination, std::size_t size) override {
        const std::string_view bytes = read_string();
        if (bytes.size() != size) {
            throw_error(detail::format_text("holds {} bytes of binary data, but its type reads {}",
                                            bytes.size(), size));
        }
        std::ranges::copy(bytes, static_cast<char*>(destination));
    }

    // A plain number is rejected, because remapping entities would miss it.
    std::uint64_t read_entity() override {
        const NodeReader child = consume_node();
        return child.is_null()
                   ? 0
                   : child.get_payload(NodeKind::entity, "entity").read_scalar<std::uint64_t>();
    }

    std::shared_ptr<void> read_shared_object(const bridge::RootType& type) override {
        const NodeReader child = consume_node();
        if (child.is_null()) {
            return nullptr;
        }
        const auto key = child.get_payload(NodeKind::shared, "shared pointer").read_varint();
        return context_->load_shared_object(key, type, get_path());
    }

    void adopt_root_object(std::shared_ptr<void> object) override {
        context_->adopt_shared_object(root_.key, std::move(object), *root_.type->type_info);
    }

    [[noreturn]] void throw_missing_member(std::string_view problem) override {
        context_->report_uncaught_missing_member();
        throw_error(problem);
    }

    [[noreturn]] void throw_error(std::string_view problem) override {
        get_path().throw_mismatch(problem);
    }

private:
    /// Indexes the nodes of the first tree in `tree`, and returns the index of its root.
    std::size_t append_nodes(ByteView tree) {
        const std::size_t root_index = nodes_.size();
        ByteReader in{tree};
        index_tree(in, nodes_);
        byte_count_ += nodes_[root_index].bytes.size();
        return root_index;
    }

    [[nodiscard]] inline const FieldPath& get_path() const {
        return frames_.empty() ? *root_path_ : frames_.back().members.path;
    }

    [[nodiscard]] bool has_open_trait(bool bridge::LoadTraits::* trait) const {
        return std::ranges::any_of(frames_, trait, &ReadFrame::traits);
    }

    /// Returns the node that `seek_member` selected, or else the next one, and marks it as read.
    [[gnu::always_inline]] inline NodeReader consume_node() {
        const std::size_t index = selected_ ? *selected_ : find_unnamed_node(frames_.back());
        selected_.reset();
        nodes_[index].is_read = true;
        if (!frames_.empty()) {
            frames_.back().members.advance_past(index);
        }
        return {nodes_, index, get_path()};
    }

    [[gnu::always_inline]] inline std::size_t find_unnamed_node(ReadFrame& frame) {
        const std::size_t index = frame.members.match_next_unnamed_member(frame.names);
        return index != 0 ? index : search_unnamed_node(frame);
    }

    std::size_t search_unnamed_node(ReadFrame& frame) {
        if (frame.members.is_array()) {
            return frame.members.get_next_element();
        }
        if (const auto index = frame.members.claim_next_named_member(frame.traits.is_separate)) {
            return *index;
        }
        const std::string_view name = frame.names.make_positional_name();
        if (const auto index = frame.members.find_current_member(name, context_->report)) {
            return *index;
        }
        throw bridge::MissingMember{describe_missing_member(name)};
    }

    /// Makes `members` read the upgrade of its node, if that was saved at an older version.
    void upgrade_if_outdated(MemberCursor& members) {
        const auto index = members.scan_for_member(version_member);
        const std::uint64_t version =
            index ? NodeReader{nodes_, *index, members.path}.read_number<std::uint64_t>() : 1;
        if (version == members.rules.get_version()) {
            return;
        }
        const UpgradeStep& step =
            members.rules.require_upgrade(version, members.path.to_string(), context_->report);
        const Binding& binding = *members.rules.binding;
        if (const std::vector<Shape>& shapes = binding.shape_table->shapes;
            shapes[step.old_shape].kind != ShapeKind::tree ||
            shapes[binding.stored.shape].kind != ShapeKind::tree) {
            throw_error(
                "is inside a Cereal type, so both types of its upgrade need Cereal functions");
        }
        SaveContext save_context{context_->schema, context_};
        Encoder out{save_context};
        run_upgrades(binding, step, members.get_parent().bytes, out, 1, *context_, members.path);
        members.enter_node(nodes_, append_nodes(upgraded_trees_.emplace_back(out.release_bytes())));
    }

    LoadContext* context_ = nullptr;
    const FieldPath* root_path_ = nullptr;
    TreeRoot root_;
    bool is_versioned_by_shape_ = false; // The tree is a field or a component.
    std::vector<TreeNode> nodes_;
    std::size_t byte_count_ = 0;
    std::optional<std::size_t> selected_;
    std::list<ReadFrame> frames_; // A list, because each path points at that of the previous frame.
    std::list<ReadFrame> free_frames_;
    std::vector<Bytes> upgraded_trees_;
};

} // namespace

std::size_t read_tree(ByteView node, LoadContext& context, void* object, bridge::LoadFunction load,
                      const FieldPath& path, const TreeRoot& root) {
    std::size_t size = 0;
    context.tree_readers.use_instance<TreeReader>([&](TreeReader& reader) {
        size = reader.read_root(node, context, object, load, path, root);
    });
    return size;
}

} // namespace cairn::stored
