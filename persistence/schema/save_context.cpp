// Assigns keys to the shared objects of a save, and writes their trees.
module;

#include <cairn/bridge.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <typeinfo>
#include <utility>
#include <vector>

module cairn.schema;

import :contexts;

namespace cairn::stored {

struct SharedKeyTable::Impl {
    std::mutex mutex;
    std::map<std::uint64_t, KeyedObject> entries;
};

SharedKeyTable::SharedKeyTable() : impl_{std::make_unique<Impl>()} {}
SharedKeyTable::~SharedKeyTable() = default;

std::vector<SharedKeyTable::KeyedObject> SharedKeyTable::get_entries() const {
    const std::scoped_lock lock{impl_->mutex};
    std::vector<KeyedObject> entries;
    entries.reserve(impl_->entries.size());
    for (const auto& [key, entry] : impl_->entries) {
        entries.push_back(entry);
    }
    return entries;
}

void SharedKeyTable::insert(KeyedObject entry) {
    // New keys count up from the highest one. An edited file must not make them overflow.
    constexpr std::uint64_t max_key = std::uint64_t{1} << 62U;
    if (const std::uint64_t key = entry.key; key != 0 && key <= max_key) {
        const std::scoped_lock lock{impl_->mutex};
        impl_->entries.insert_or_assign(key, std::move(entry));
    }
}

void SharedKeyTable::assign(std::vector<KeyedObject> entries) {
    std::map<std::uint64_t, KeyedObject> by_key;
    for (KeyedObject& entry : entries) {
        by_key.emplace_hint(by_key.end(), entry.key, std::move(entry));
    }
    const std::scoped_lock lock{impl_->mutex};
    impl_->entries.swap(by_key);
}

/// Copies the bytes that it visits, with the final keys. The input's keys refer to `stored_trees`,
/// or are provisional if that is null.
class SaveContext::KeyRewriter final : public ReferenceVisitor {
public:
    KeyRewriter(SaveContext& context, ByteWriter& out, ByteView bytes,
                std::shared_ptr<const SharedTrees> stored_trees)
        : context_{context}, out_{out}, in_{bytes}, uncopied_{bytes.data()},
          trees_{std::move(stored_trees)} {}

    void visit_shared_key(std::uint64_t key, ByteView key_bytes) override {
        const std::size_t index =
            trees_ == nullptr ? key
                              : context_.find_or_add_object(
                                    {{trees_, &get_shared_tree(*trees_, key)}, nullptr, trees_});
        SavedObject& object = context_.objects_[index];
        if (object.key == 0) {
            context_.write_order_.push_back(index);
            object.key = context_.assign_key(object);
        }
        out_.write_bytes({uncopied_, key_bytes.data()});
        out_.write_varint(object.key);
        uncopied_ = key_bytes.data() + key_bytes.size();
    }

    void copy_value(const Binding& binding) {
        binding.shape_table->walker.visit_references(binding.stored.shape, in_, 1, *this);
        out_.write_bytes({uncopied_, in_.get_position()});
    }

    void copy_tree() {
        skip_tree(in_, this);
        out_.write_bytes({uncopied_, in_.get_position()});
    }

private:
    SaveContext& context_;
    ByteWriter& out_;
    ByteReader in_;
    const std::byte* uncopied_;
    std::shared_ptr<const SharedTrees> trees_;
};

void SaveContext::save_tree(ByteWriter& out, const void* object, bridge::SaveFunction save,
                            std::size_t depth, RootKind kind) {
    const std::size_t start = out.size();
    has_provisional_keys_ = false;
    write_tree(out, *this, object, save, depth, kind);
    if (has_provisional_keys_) {
        scratch_.truncate();
        scratch_.write_bytes(out.view().subspan(start));
        out.truncate(start);
        KeyRewriter{*this, out, scratch_.view(), nullptr}.copy_tree();
    }
}

void SaveContext::copy_opaque_value(ByteWriter& out, const Binding& binding, ByteView value,
                                    const std::shared_ptr<const SharedTrees>& trees) {
    KeyRewriter{*this, out, value, trees}.copy_value(binding);
}

std::uint64_t SaveContext::register_shared_object(std::shared_ptr<const void> object,
                                                  const bridge::RootType& type, std::size_t depth) {
    if (target_load_ != nullptr) {
        const std::uint64_t key = target_load_->allocate_key();
        target_load_->adopt_shared_object(key, std::const_pointer_cast<void>(object),
                                          *type.type_info);
        return key;
    }
    has_provisional_keys_ = true;
    // An object with `load_and_construct` must be read at once, so it continues the current depth.
    return find_or_add_object(
        {.owner = std::move(object), .type = &type, .depth = type.create ? 0 : depth});
}

std::size_t SaveContext::find_or_add_object(SavedObject object) {
    // An object and its first member have the same address, so the type must match too.
    const void* address = object.owner.get();
    for (auto [entry, end] = indexes_by_address_.equal_range(address); entry != end; ++entry) {
        const bridge::RootType* type = objects_[entry->second].type;
        if (type == object.type ||
            (type && object.type && *type->type_info == *object.type->type_info)) {
            return entry->second;
        }
    }
    objects_.push_back(std::move(object));
    return indexes_by_address_.emplace(address, objects_.size() - 1)->second;
}

void SaveContext::use_key_table(SharedKeyTable& table) {
    key_table_ = &table;
    for (const SharedKeyTable::KeyedObject& entry : table.get_entries()) {
        last_key_ = entry.key;
        if (!entry.owner.expired()) {
            previous_keys_.emplace(entry.address, entry.key);
        }
    }
}

std::uint64_t SaveContext::assign_key(const SavedObject& object) {
    if (key_table_ == nullptr) {
        return ++last_key_;
    }
    const auto previous = previous_keys_.extract(object.owner.get());
    const std::uint64_t key = previous ? previous.mapped() : ++last_key_;
    assigned_keys_.push_back(
        {key, object.owner.get(), object.owner, object.type ? object.type->type_info : nullptr});
    return key;
}

SharedTrees SaveContext::finish() {
    std::optional<DefaultFloatEnvironment> environment;
    if (!write_order_.empty()) {
        environment.emplace();
    }
    SharedTrees trees;
    ByteWriter out;
    // Writing one object may append more to `write_order_` and `objects_`.
    while (trees.size() < write_order_.size()) {
        const SavedObject object = objects_[write_order_[trees.size()]];
        out.truncate();
        if (const void* address = object.owner.get(); object.type != nullptr) {
            save_tree(out, address, object.type->save, object.depth, RootKind::shared_object);
        } else {
            KeyRewriter{*this, out, *static_cast<const Bytes*>(address), object.stored_trees}
                .copy_tree();
        }
        trees.emplace_hint(trees.end(), object.key, Bytes{out.view().begin(), out.view().end()});
    }
    if (key_table_ != nullptr) {
        key_table_->assign(std::move(assigned_keys_));
    }
    return trees;
}

void encode_buckets(Encoder& out, bridge::Buckets buckets, std::size_t size) {
    out.get_context().bucket_codec.encode_state(out, buckets, size);
}

void encode_tree(Encoder& out, const void* object, bridge::SaveFunction save, std::size_t depth) {
    out.get_context().save_tree(out, object, save, depth, RootKind::value);
}

void throw_valueless_variant() {
    detail::fail(ErrorCode::invalid_argument, "a variant is valueless by exception");
}

} // namespace cairn::stored
