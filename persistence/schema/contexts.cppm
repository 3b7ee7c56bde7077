// The state that all values of one save or one load share: mainly the targets of `shared_ptr`s.
module;

#include <cairn/bridge.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <typeindex>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn.schema:contexts;

import cairn;
import :byte_stream;
import :codec_streams;
import :compiled_schema;
import :enumerators;
import :limits;
import :load_report;
import :serialized_world;
import :shared_key_table;
import :type_parts;

namespace cairn::stored {

/// Encodes or decodes the hash states of one save. A few bytes can request any number of buckets,
/// so both directions throw `ErrorCode::limit` above `limits::excess_buckets`. A state is the
/// bucket count, and the maximum load factor unless that is 1. It is empty if no bucket exists.
class BucketCodec {
public:
    /// Writes the length and the bytes of the state of a container of `size` elements.
    void encode_state(ByteWriter& out, bridge::Buckets buckets, std::size_t size) {
        count_excess_buckets(buckets.count, size);
        const std::size_t start = out.size();
        out.write_varint(0);
        if (buckets.count > 1 || buckets.max_load_factor != 1) {
            out.write_varint(buckets.count);
        }
        if (buckets.max_load_factor != 1) {
            out.write_scalar(buckets.max_load_factor);
        }
        const std::size_t state_size = out.size() - start - 1;
        *(out.append_uninitialized(0) - state_size - 1) = static_cast<std::byte>(state_size);
    }

    /// Returns the buckets that `state` gives a container of `size` elements.
    bridge::Buckets decode_state(ByteView state, std::size_t size) {
        bridge::Buckets buckets;
        if (ByteReader in{state}; !state.empty()) {
            buckets.count = in.read_varint();
            buckets.max_load_factor = in.get_remaining_bytes() != 0 ? in.read_scalar<float>() : 1;
        }
        // Outside this range, insertions would take quadratic time or excessive memory.
        if (std::isnan(buckets.max_load_factor) || buckets.max_load_factor < 1.0F / 64 ||
            buckets.max_load_factor > 1024) {
            buckets.max_load_factor = 1;
        }
        count_excess_buckets(buckets.count, size);
        if (buckets.count <= 1 && size > 1) {
            buckets.count = size;
        }
        return buckets;
    }

private:
    void count_excess_buckets(std::size_t bucket_count, std::size_t size) {
        const std::size_t excess = bucket_count - std::min(bucket_count, 64 * (size + 1));
        if (excess > limits::excess_buckets - excess_count_) {
            detail::fail(ErrorCode::limit,
                         "an unordered container has {} buckets for {} elements, and a save may "
                         "have {} unused buckets in total; call rehash(0) on such containers",
                         bucket_count, size, limits::excess_buckets);
        }
        excess_count_ += excess;
    }

    std::size_t excess_count_ = 0;
};

/// Collects the lists of a `LoadReport`.
struct ReportBuilder {
    /// Returns the lists. The caller sets the game version and the metadata.
    [[nodiscard]] LoadReport build() const;

    std::set<std::string> defaulted, converted, renamed, upgraded, dropped, unknown;
};

/// A tree is a field or a component, whose shape gives its version, or else a shared object.
enum class RootKind : bool { value, shared_object };

/// Reuses tree readers or writers, since most trees are too small to amortize constructing one.
/// Each use takes its own instance, because trees nest. An instance that throws is discarded.
template <class Interface>
class InstancePool {
public:
    template <std::derived_from<Interface> Implementation>
    void use_instance(std::invocable<Implementation&> auto action) {
        std::shared_ptr<Interface> instance;
        if (idle_.empty()) {
            instance = std::make_shared<Implementation>();
        } else {
            instance = std::move(idle_.back());
            idle_.pop_back();
        }
        action(static_cast<Implementation&>(*instance));
        idle_.push_back(std::move(instance));
    }

private:
    std::vector<std::shared_ptr<Interface>> idle_;
};

/// Caches the sorted enumerators of the enums that occur in trees.
class EnumeratorCache {
public:
    Enumerators find_or_create(bridge::EnumNames names) {
        const auto [entry, is_new] = lists_.try_emplace({names.data(), names.size()});
        if (is_new) {
            entry->second = sort_enumerators(names);
        }
        return entry->second;
    }

private:
    std::map<std::pair<const void*, std::size_t>, std::vector<Enumerator>> lists_;
};

/// A tree, and the type of the object that it is read into.
struct TreeRoot {
    ByteView tree = {}; ///< Other bytes may follow the tree.
    const bridge::RootType* type = nullptr;
    RootKind kind = RootKind::value;
    std::uint64_t key = 0; ///< Of a shared object.
};

/// Assigns keys to shared objects in output order, unless a table has their earlier keys.
class SaveContext {
public:
    /// If `target_load` is not null, it reads the output next, and adopts the live shared objects.
    explicit SaveContext(const CompiledSchema& compiled, LoadContext* target_load = nullptr)
        : schema{compiled}, target_load_{target_load} {}

    /// Gives objects the keys that they have in `table`, which `finish` then updates.
    void use_key_table(SharedKeyTable& table);

    /// Writes `object` as a tree, with the final keys of its shared objects.
    void save_tree(ByteWriter& out, const void* object, bridge::SaveFunction save,
                   std::size_t depth, RootKind kind);

    /// Copies the opaque `value`, whose keys refer to `trees`, with the final keys.
    void copy_opaque_value(ByteWriter& out, const Binding& binding, ByteView value,
                           const std::shared_ptr<const SharedTrees>& trees);

    /// Returns a provisional key for `object`, which `save_tree` replaces once the nodes are in
    /// their final order.
    std::uint64_t register_shared_object(std::shared_ptr<const void> object,
                                         const bridge::RootType& type, std::size_t depth);

    /// Writes the registered objects. They are written last, so that long chains use no stack.
    [[nodiscard]] SharedTrees finish();

    const CompiledSchema& schema;
    InstancePool<bridge::TreeSink> tree_writers;
    BucketCodec bucket_codec;
    EnumeratorCache enumerator_cache;

private:
    /// A live object, or the stored tree of one that an opaque value refers to.
    struct SavedObject {
        std::shared_ptr<const void> owner = {}; ///< Keeps its address from being reused.
        const bridge::RootType* type = nullptr; ///< Null if `owner` points at a stored tree.
        std::shared_ptr<const SharedTrees> stored_trees = {};
        std::size_t depth = 0;
        std::uint64_t key = 0;
    };

    class KeyRewriter;

    std::size_t find_or_add_object(SavedObject object);
    std::uint64_t assign_key(const SavedObject& object);

    LoadContext* target_load_;
    SharedKeyTable* key_table_ = nullptr;
    std::unordered_multimap<const void*, std::uint64_t> previous_keys_;
    std::vector<SharedKeyTable::KeyedObject> assigned_keys_;
    std::uint64_t last_key_ = 0;
    std::vector<SavedObject> objects_;
    std::unordered_multimap<const void*, std::size_t> indexes_by_address_;
    std::vector<std::size_t> write_order_; ///< The indexes of the objects that have a key.
    ByteWriter scratch_;
    bool has_provisional_keys_ = false;
};

/// Loads each shared object once, when a value first refers to it.
class LoadContext {
public:
    /// Validates `trees`. Records each object's key in `key_table`, unless that is null.
    LoadContext(const CompiledSchema& compiled, SharedTrees trees,
                SharedKeyTable* key_table = nullptr);

    /// Validates the next tree of `in`, and reads it into `object`.
    void load_tree(ByteReader& in, void* object, const bridge::RootType& type,
                   const FieldPath& path);

    /// Validates the next value of `in` and its keys of shared objects, and returns its bytes.
    ByteView read_opaque_value(const Binding& binding, ByteReader& in) const;

    /// Queues `load`, which reads `node`, the part of the tree of `root` at `path`.
    void defer_load(std::function<void(bridge::TreeSource&)> load, ByteView node,
                    const TreeRoot& root, const FieldPath& path);
    void run_deferred_loads();

    /// Returns whether the load function of `type`, inside the tree of `root`, catches the
    /// exception for its missing member `name`. The first call runs a trial load to determine that.
    bool catches_missing_member(const std::type_info& type, std::string_view name,
                                const TreeRoot& root);

    /// Records that the exception for a missing member escaped its load function.
    void report_uncaught_missing_member() noexcept;

    /// Returns the object with `key`, and loads it on the first call.
    std::shared_ptr<void> load_shared_object(std::uint64_t key, const bridge::RootType& type,
                                             const FieldPath& path);

    /// Gives `key` to an `object` that exists already or is under construction.
    void adopt_shared_object(std::uint64_t key, std::shared_ptr<void> object,
                             const std::type_info& type);
    [[nodiscard]] std::uint64_t allocate_key();

    const CompiledSchema& schema;
    std::shared_ptr<const SharedTrees> shared_trees;
    ReportBuilder report;
    InstancePool<bridge::TreeSource> tree_readers;
    BucketCodec bucket_codec;
    EnumeratorCache enumerator_cache;

private:
    struct LoadedObject {
        std::shared_ptr<void> pointer;
        const std::type_info* type;
    };

    struct DeferredLoad {
        std::function<void(bridge::TreeSource&)> load;
        Bytes node;
        TreeRoot root;
        std::string path;
        std::size_t depth;
    };

    using MemberKey = std::pair<std::type_index, std::string>;

    /// A trial load, which throws the exception for one missing member.
    struct Probe {
        const LoadContext* parent;
        MemberKey member;
        bool was_thrown = false;
        bool was_uncaught = false;
    };

    explicit LoadContext(Probe& probe);

    std::size_t read_outermost_tree(const TreeRoot& root, void* object, const FieldPath& path);
    void read_nested_object(std::uint64_t key, void* object, const bridge::RootType& type,
                            const FieldPath& path);
    void read_object(std::uint64_t key, void* object, const bridge::RootType& type,
                     const FieldPath& path);

    SharedKeyTable* key_table_ = nullptr;
    std::unordered_map<std::uint64_t, LoadedObject> objects_;
    std::vector<std::pair<std::uint64_t, const bridge::RootType*>> unread_objects_;
    std::list<DeferredLoad> deferred_loads_;
    std::map<MemberKey, bool> probe_results_;
    Probe* probe_ = nullptr;
    std::size_t outer_depth_ = 0;         ///< The total depth of this thread's enclosing trees.
    std::size_t nested_object_count_ = 0; ///< The enclosing shared objects, on any thread.
    bool is_reading_ = false;
    std::uint64_t next_key_ = std::uint64_t{1} << 63U;
};

/// Returns the tree with `key`, or throws `ErrorCode::damaged`.
const Bytes& get_shared_tree(const SharedTrees& trees, std::uint64_t key);

/// Writes `object` as a tree, with the provisional keys of its shared objects.
void write_tree(ByteWriter& out, SaveContext& context, const void* object,
                bridge::SaveFunction save, std::size_t depth, RootKind kind);

/// Validates `node`, the tree of `root` or a deferred part of it, and reads it into `object`.
/// Returns its size, since other bytes may follow it.
std::size_t read_tree(ByteView node, LoadContext& context, void* object, bridge::LoadFunction load,
                      const FieldPath& path, const TreeRoot& root);

} // namespace cairn::stored
