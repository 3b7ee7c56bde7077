// Writes the calls of a Cereal output archive as a tree.
module;

#include <cairn/bridge.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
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
import :tree_members;

namespace cairn::stored {
namespace {

class TreeWriter final : public bridge::TreeSink {
public:
    void write_root(ByteWriter& out, SaveContext& context, const void* object,
                    bridge::SaveFunction save, std::size_t depth, RootKind kind) {
        out_ = &out;
        context_ = &context;
        depth_ = depth;
        root_kind_ = kind;
        has_uncounted_levels_ = false;
        next_name_.reset();
        frames_.clear();
        class_versions_.clear();
        const std::size_t start = out.size();
        save(*this, object);
        if (!deferred_nodes_.empty()) {
            run_deferred_saves();
            insert_deferred_nodes();
            deferred_nodes_.clear();
            finished_deferred_count_ = 0;
        }
        if (has_uncounted_levels_) { // Checks the depth limit.
            ByteReader written{out.view().subspan(start)};
            skip_tree(written, nullptr, depth);
        }
    }

    void set_next_name(const char* name) override {
        if (!next_name_) {
            next_name_ = name;
        }
    }

    void begin_object(const std::type_info& type) override {
        const bool is_versioned_by_shape = frames_.empty() && root_kind_ == RootKind::value;
        depth_ = increment_depth(depth_);
        begin_node(NodeKind::object);
        frames_.push_back({.type = &type, .children_offset = out_->size()});
        name_generators_.resize(std::max(name_generators_.size(), frames_.size()));
        name_generators_[frames_.size() - 1].reset();
        if (const Binding* binding = context_->schema.find_binding(type);
            binding != nullptr && binding->declaration->version != 1 && !is_versioned_by_shape) {
            write_named_number(version_member, binding->declaration->version);
        }
        // Cereal writes a class's version only once, but a user may delete that occurrence.
        const auto class_version = std::ranges::find_if(
            class_versions_, [&](const auto& entry) { return *entry.first == type; });
        if (class_version != class_versions_.end()) {
            write_named_number(class_version_member, class_version->second);
        }
    }

    void end_object() override {
        if (WriteFrame& frame = frames_.back(); frame.size && *frame.size != frame.child_count) {
            wrap_in_sized_object(frame);
        }
        out_->write_scalar(NodeKind::end);
        frames_.pop_back();
        --depth_;
    }

    void write_size(std::uint64_t count) override {
        WriteFrame& frame = frames_.back();
        if (next_name_ || frame.size) {
            write_unsigned(count);
        } else if (frame.child_count > 0) {
            write_named_number(size_member, count);
        } else {
            frame.size = count;
            out_->truncate(frame.children_offset - 1);
            out_->write_scalar(NodeKind::array);
            if (frame.buckets) {
                out_->write_scalar(NodeKind::hash_state);
                context_->bucket_codec.encode_state(*out_, frame.buckets->first,
                                                    frame.buckets->second);
            }
        }
    }

    void set_buckets(bridge::Buckets buckets, std::size_t size) override {
        frames_.back().buckets.emplace(buckets, size);
    }

    void write_alternatives(std::span<const std::string> labels) override {
        if (frames_.back().size) {
            return;
        }
        std::string joined;
        for (const std::string& label : labels) {
            joined.append(&label == labels.data() ? "" : "|").append(label);
        }
        next_name_ = alternatives_member;
        write_string(joined);
    }

    bool try_write_enum(bridge::EnumNames names, std::int64_t value) override {
        const std::optional<std::string> text =
            format_enum_value(context_->enumerator_cache.find_or_create(names), value);
        if (!text) {
            return false;
        }
        increment_depth(depth_);
        begin_node(NodeKind::object);
        for (const std::string_view part :
             {enumerator_member, std::string_view{*text}, enum_number_member}) {
            out_->write_scalar(NodeKind::string);
            out_->write_string(part);
        }
        out_->write_scalar(NodeKind::integer);
        out_->write_signed_varint(value);
        out_->write_scalar(NodeKind::end);
        return true;
    }

    // The node keeps the position of this call, so that deferring a member does not change a tree.
    void defer_save(std::function<void(bridge::TreeSink&)> save) override {
        begin_node(NodeKind::null);
        deferred_nodes_.push_back({std::move(save), out_->size() - 1, depth_});
    }

    void run_deferred_saves() override {
        const auto invoke_save = [](bridge::TreeSink& sink, const void* deferred) {
            static_cast<const DeferredNode*>(deferred)->save(sink);
        };
        while (finished_deferred_count_ < deferred_nodes_.size()) {
            DeferredNode& node = deferred_nodes_[finished_deferred_count_++];
            ByteWriter out;
            write_tree(out, *context_, &node, invoke_save, node.depth, RootKind::shared_object);
            node.bytes = out.release_bytes();
        }
    }

    void write_bool(bool value) override {
        begin_node(value ? NodeKind::true_value : NodeKind::false_value);
    }

    void write_signed(std::int64_t value) override {
        begin_node(NodeKind::integer).write_signed_varint(value);
    }

    void write_unsigned(std::uint64_t value) override {
        if (next_name_ == class_version_member) {
            class_versions_.emplace_back(frames_.back().type, value);
        }
        write_number(value);
    }

    void write_float(float value) override { write_double(widen_float(value)); }
    void write_double(double value) override { begin_node(NodeKind::real).write_scalar(value); }
    void write_entity(std::uint64_t id) override { begin_node(NodeKind::entity).write_scalar(id); }

    void write_string(std::string_view value) override {
        begin_node(NodeKind::string).write_string(value);
    }

    void write_shared_object(std::shared_ptr<const void> object,
                             const bridge::RootType& type) override {
        begin_node(object ? NodeKind::shared : NodeKind::null);
        if (object) {
            out_->write_varint(context_->register_shared_object(std::move(object), type, depth_));
        }
    }

    [[noreturn]] void throw_error(std::string_view problem) override {
        detail::fail(ErrorCode::unknown_type, "a value cannot be saved: {}", problem);
    }

private:
    struct WriteFrame {
        const std::type_info* type = nullptr;
        std::size_t children_offset = 0; ///< In `out_`, directly after the node's kind.
        std::uint64_t child_count = 0;
        std::optional<std::uint64_t> size = {}; ///< The size tag, which makes the node an array.
        /// Of an unordered container, with its element count.
        std::optional<std::pair<bridge::Buckets, std::size_t>> buckets = {};
    };

    struct DeferredNode {
        std::function<void(bridge::TreeSink&)> save;
        std::size_t offset = 0; ///< Of its one-byte placeholder in `out_`.
        std::size_t depth = 0;
        Bytes bytes = {};
    };

    /// Writes the member name, if the parent is an object, and `kind`. Returns the output.
    ByteWriter& begin_node(NodeKind kind) {
        if (!frames_.empty()) {
            WriteFrame& frame = frames_.back();
            ++frame.child_count;
            if (!frame.size) {
                MemberNameGenerator& names = name_generators_[frames_.size() - 1];
                out_->write_scalar(NodeKind::string);
                out_->write_string(next_name_ ? names.make_unique_name(*next_name_)
                                              : names.make_positional_name());
            }
        }
        next_name_.reset();
        out_->write_scalar(kind);
        return *out_;
    }

    void write_number(std::uint64_t value) {
        if (std::in_range<std::int64_t>(value)) {
            write_signed(static_cast<std::int64_t>(value));
        } else {
            begin_node(NodeKind::large_unsigned).write_scalar(value);
        }
    }

    void write_named_number(std::string_view name, std::uint64_t value) {
        next_name_ = name;
        write_number(value);
    }

    /// Removes the output from `offset` on, and returns it.
    Bytes extract_tail(std::size_t offset) {
        const ByteView tail = out_->view().subspan(offset);
        Bytes copy{tail.begin(), tail.end()};
        out_->truncate(offset);
        return copy;
    }

    /// Stores a size tag that differs from the number of nodes after it, beside those nodes.
    void wrap_in_sized_object(WriteFrame& frame) {
        has_uncounted_levels_ = true;
        const Bytes items = extract_tail(frame.children_offset);
        out_->truncate(frame.children_offset - 1);
        out_->write_scalar(NodeKind::object);
        write_named_number(size_member, *std::exchange(frame.size, std::nullopt));
        next_name_ = items_member;
        begin_node(NodeKind::array);
        for (auto node = deferred_nodes_.rbegin();
             node != deferred_nodes_.rend() && node->offset >= frame.children_offset; ++node) {
            node->offset += out_->size() - frame.children_offset;
        }
        out_->write_bytes(items);
        out_->write_scalar(NodeKind::end);
    }

    /// Replaces the placeholder of each deferred node with that node.
    void insert_deferred_nodes() {
        std::size_t offset = deferred_nodes_.front().offset;
        const Bytes tail = extract_tail(offset);
        ByteView remaining{tail};
        for (const DeferredNode& node : deferred_nodes_) {
            out_->write_bytes(remaining.first(node.offset - offset));
            out_->write_bytes(node.bytes);
            remaining = remaining.subspan(node.offset - offset + 1);
            offset = node.offset + 1;
        }
        out_->write_bytes(remaining);
    }

    ByteWriter* out_ = nullptr;
    SaveContext* context_ = nullptr;
    std::size_t depth_ = 0;
    RootKind root_kind_ = RootKind::value;
    bool has_uncounted_levels_ = false; // The tree has levels that `begin_object` did not count.
    std::optional<std::string_view> next_name_;
    std::vector<WriteFrame> frames_;
    std::vector<DeferredNode> deferred_nodes_;
    std::size_t finished_deferred_count_ = 0;
    std::vector<MemberNameGenerator> name_generators_; // By depth. They outlive frames, for reuse.
    std::vector<std::pair<const std::type_info*, std::uint64_t>> class_versions_;
};

} // namespace

void write_tree(ByteWriter& out, SaveContext& context, const void* object,
                bridge::SaveFunction save, std::size_t depth, RootKind kind) {
    context.tree_writers.use_instance<TreeWriter>(
        [&](TreeWriter& writer) { writer.write_root(out, context, object, save, depth, kind); });
}

} // namespace cairn::stored
