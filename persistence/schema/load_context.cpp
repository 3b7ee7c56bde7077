// Loads shared objects and the deferred parts of trees, and formats the paths in load reports.
module;

#include <cairn/bridge.hpp>

#include <boost/scope/defer.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <new>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <typeindex>
#include <typeinfo>
#include <utility>
#include <vector>

module cairn.schema;

import :contexts;

namespace cairn::stored {
namespace {

/// The depth of nested trees that the stack of any thread is assumed to hold.
constexpr std::size_t max_depth_per_thread = 256;

/// Beyond this number of nested shared objects, the next is constructed at once but read after
/// those that point at it. That bounds the total stack memory.
constexpr std::size_t max_nested_object_count = 100'000;

/// A load function can generate any number of names, and each trial load reads a tree again.
constexpr std::size_t max_probe_count = 1024;

/// Returns whether this thread's stack is known to have capacity for a value of the maximum depth.
bool has_stack_capacity() noexcept {
    constexpr std::size_t min_free_bytes = std::size_t{3} << 20U;
    const std::span<const std::byte> stack = detail::get_thread_stack();
    const std::uintptr_t free_bytes = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                                      reinterpret_cast<std::uintptr_t>(stack.data());
    return free_bytes >= min_free_bytes && free_bytes <= stack.size();
}

class SharedKeyChecker final : public ReferenceVisitor {
public:
    explicit SharedKeyChecker(const SharedTrees& trees) : trees_{trees} {}
    void visit_shared_key(std::uint64_t key, ByteView) override { get_shared_tree(trees_, key); }

private:
    const SharedTrees& trees_;
};

/// Sets `variable` to `value`, and returns a guard that restores it.
template <class T>
[[nodiscard]] auto set_until_scope_exit(T& variable, T value) {
    return boost::scope::defer_guard{
        [&variable, old = std::exchange(variable, std::move(value))]() mutable {
            variable = std::move(old);
        }};
}

} // namespace

std::string FieldPath::to_string() const {
    std::vector<std::string_view> names;
    for (const FieldPath* path = this; path != nullptr; path = path->parent) {
        if (!path->name.empty()) {
            names.push_back(path->name);
        }
    }
    std::string text;
    for (std::size_t index = names.size(); index-- > 0;) {
        text.append(names[index]).append(index > 0 ? "." : "");
    }
    return text;
}

void FieldPath::throw_mismatch(std::string_view problem) const {
    detail::fail(ErrorCode::mismatch, "{} {}", quote_name(to_string()), problem);
}

const Bytes& get_shared_tree(const SharedTrees& trees, std::uint64_t key) {
    const auto found = trees.find(key);
    if (found == trees.end()) {
        detail::fail(ErrorCode::damaged, "the save lacks the shared object {}", key);
    }
    return found->second;
}

LoadReport ReportBuilder::build() const {
    const auto to_list = [](const std::set<std::string>& names) {
        return std::vector<std::string>(names.begin(), names.end());
    };
    return {.defaulted = to_list(defaulted),
            .converted = to_list(converted),
            .renamed = to_list(renamed),
            .upgraded = to_list(upgraded),
            .dropped = to_list(dropped),
            .unknown_components = to_list(unknown)};
}

LoadContext::LoadContext(const CompiledSchema& compiled, SharedTrees trees,
                         SharedKeyTable* key_table)
    : schema{compiled}, shared_trees{std::make_shared<const SharedTrees>(std::move(trees))},
      key_table_{key_table} {
    SharedKeyChecker checker{*shared_trees};
    for (const auto& [key, tree] : *shared_trees) {
        ByteReader in{tree};
        skip_tree(in, &checker);
        if (in.get_remaining_bytes() != 0) {
            detail::fail(ErrorCode::damaged, "the shared object {} has {} trailing bytes", key,
                         in.get_remaining_bytes());
        }
        // Opaque values refer to the tree itself. `adopt_shared_object` replaces this entry.
        if (key_table_ != nullptr && schema.declarations.keep_unknown) {
            key_table_->insert({key, &tree, shared_trees});
        }
    }
}

LoadContext::LoadContext(Probe& probe)
    : schema{probe.parent->schema}, shared_trees{probe.parent->shared_trees}, probe_{&probe} {}

ByteView LoadContext::read_opaque_value(const Binding& binding, ByteReader& in) const {
    const Walker& walker = binding.shape_table->walker;
    SharedKeyChecker checker{*shared_trees};
    return walker.has_trees(binding.stored.shape)
               ? walker.visit_references(binding.stored.shape, in, 1, checker)
               : walker.skip_values(binding.stored.shape, in);
}

void LoadContext::load_tree(ByteReader& in, void* object, const bridge::RootType& type,
                            const FieldPath& path) {
    const TreeRoot root{{in.get_position(), in.get_remaining_bytes()}, &type};
    if (is_reading_) { // An upgrade reads this value, and destroys it before the outer tree ends.
        const auto guard = set_until_scope_exit(deferred_loads_, {});
        in.read_bytes(read_tree(root.tree, *this, object, type.load, path, root));
        run_deferred_loads();
    } else {
        in.read_bytes(read_outermost_tree(root, object, path));
    }
}

std::size_t LoadContext::read_outermost_tree(const TreeRoot& root, void* object,
                                             const FieldPath& path) {
    const auto guard = set_until_scope_exit(is_reading_, true);
    deferred_loads_.clear(); // A failed read may have left some.
    const std::size_t size = read_tree(root.tree, *this, object, root.type->load, path, root);
    while (!unread_objects_.empty() || !deferred_loads_.empty()) {
        if (unread_objects_.empty()) {
            run_deferred_loads();
        } else {
            const auto [key, type] = unread_objects_.back();
            unread_objects_.pop_back();
            read_object(key, objects_.at(key).pointer.get(), *type, {.parent = &path});
        }
    }
    return size;
}

void LoadContext::defer_load(std::function<void(bridge::TreeSource&)> load, ByteView node,
                             const TreeRoot& root, const FieldPath& path) {
    deferred_loads_.push_back(
        {std::move(load), {node.begin(), node.end()}, root, path.to_string(), path.depth});
}

void LoadContext::run_deferred_loads() {
    const auto invoke_load = [](bridge::TreeSource& source, void* deferred) {
        static_cast<DeferredLoad*>(deferred)->load(source);
    };
    while (!deferred_loads_.empty()) {
        DeferredLoad next = std::move(deferred_loads_.front());
        deferred_loads_.pop_front();
        read_tree(next.node, *this, &next, invoke_load, {next.path, nullptr, next.depth},
                  next.root);
    }
}

bool LoadContext::catches_missing_member(const std::type_info& type, std::string_view name,
                                         const TreeRoot& root) {
    const MemberKey member{type, name};
    const std::map<MemberKey, bool>& results = (probe_ ? probe_->parent : this)->probe_results_;
    if (const auto found = results.find(member); found != results.end()) {
        return found->second;
    }
    if (probe_ != nullptr) {
        probe_->was_thrown = probe_->was_thrown || member == probe_->member;
        return member == probe_->member;
    }
    if (results.size() >= max_probe_count || (root.kind == RootKind::value && !root.type->create)) {
        return false;
    }
    Probe probe{this, member};
    try {
        LoadContext trial{probe};
        const std::shared_ptr<void> object = root.type->create ? root.type->create() : nullptr;
        if (root.kind == RootKind::shared_object && object) {
            trial.adopt_shared_object(root.key, object, *root.type->type_info);
        }
        trial.read_outermost_tree(root, object.get(), {});
    } catch (const std::bad_alloc&) {
        throw;
    } catch (...) { // NOLINT(bugprone-empty-catch): the real load reports any other failure.
    }
    return probe_results_[member] = probe.was_thrown && !probe.was_uncaught;
}

void LoadContext::report_uncaught_missing_member() noexcept {
    if (probe_ != nullptr) {
        probe_->was_uncaught = true;
    }
}

std::shared_ptr<void> LoadContext::load_shared_object(std::uint64_t key,
                                                      const bridge::RootType& type,
                                                      const FieldPath& path) {
    if (const auto found = objects_.find(key); found != objects_.end()) {
        if (*found->second.type != *type.type_info) {
            path.throw_mismatch(detail::format_text(
                "points at the shared object {}, which another field reads as another type", key));
        }
        return found->second.pointer;
    }
    if (type.create == nullptr) {
        read_object(key, nullptr, type, path);
        return objects_.at(key).pointer;
    }
    std::shared_ptr<void> object = type.create();
    adopt_shared_object(key, object, *type.type_info);
    if (nested_object_count_ < max_nested_object_count) {
        read_nested_object(key, object.get(), type, path);
    } else {
        unread_objects_.emplace_back(key, &type);
    }
    return object;
}

// A load function may dereference its pointers, so their targets are read first. When the stack is
// nearly full, that continues on the stack of another thread, while this one waits.
void LoadContext::read_nested_object(std::uint64_t key, void* object, const bridge::RootType& type,
                                     const FieldPath& path) {
    const std::size_t depth = outer_depth_ + path.depth;
    const bool fits_stack = depth <= max_depth_per_thread || has_stack_capacity();
    const auto count_guard = set_until_scope_exit(nested_object_count_, nested_object_count_ + 1);
    const auto depth_guard = set_until_scope_exit(outer_depth_, fits_stack ? depth : 0);
    const auto read = [&] { read_object(key, object, type, {.parent = &path}); };
    if (fits_stack) {
        read();
    } else {
        std::async(std::launch::async, read).get();
    }
}

void LoadContext::read_object(std::uint64_t key, void* object, const bridge::RootType& type,
                              const FieldPath& path) {
    const TreeRoot root{get_shared_tree(*shared_trees, key), &type, RootKind::shared_object, key};
    read_tree(root.tree, *this, object, type.load, path, root);
}

void LoadContext::adopt_shared_object(std::uint64_t key, std::shared_ptr<void> object,
                                      const std::type_info& type) {
    if (key_table_ != nullptr) {
        key_table_->insert({key, object.get(), object});
    }
    objects_.insert_or_assign(key, LoadedObject{std::move(object), &type});
}

std::uint64_t LoadContext::allocate_key() {
    while (shared_trees->contains(next_key_)) {
        ++next_key_;
    }
    return next_key_++;
}

bridge::Buckets decode_buckets(Decoder& in, ByteView hash_state, std::size_t size) {
    return in.get_context().bucket_codec.decode_state(hash_state, size);
}

const GivenDefault* find_given_default(const Decoder& in, const detail::ComponentType& identity) {
    return in.get_context().schema.find_given_default(identity);
}

void decode_tree(Decoder& in, void* object, const bridge::RootType& type, const FieldPath& path) {
    in.get_context().load_tree(in, object, type, path);
}

} // namespace cairn::stored
