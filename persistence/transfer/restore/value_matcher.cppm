// Finds the values and shared objects of a world that a restore can retain.
//
// A value is unchanged if it encodes as the stored bytes. The keys of shared objects in those bytes
// are arbitrary, so live objects are first paired with stored ones, by position and by content.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

module cairn.schema:value_matcher;

import :byte_diff;
import :byte_stream;
import :codec_streams;
import :column_codec;
import :compiled_schema;
import :contexts;
import :serialized_world;
import :shared_key_table;
import :walker;

namespace cairn::stored {

using KeyPair = std::pair<std::uint64_t, std::uint64_t>; ///< A live key and a stored key.

namespace {

/// Lists the shared keys in one value or tree, and the byte ranges between them.
struct KeyCollector final : ReferenceVisitor {
    KeyCollector(const Binding& binding, ByteReader& in) : position{in.get_position()} {
        binding.shape_table->walker.visit_references(binding.stored.shape, in, 1, *this);
    }

    explicit KeyCollector(ByteView tree) : position{tree.data()} {
        ByteReader in{tree};
        skip_tree(in, this);
        ranges.emplace_back(position, in.get_position());
    }

    void visit_shared_key(std::uint64_t key, ByteView key_bytes) override {
        keys.push_back(key);
        ranges.emplace_back(position, key_bytes.data());
        position = key_bytes.data() + key_bytes.size();
    }

    const std::byte* position;
    std::vector<std::uint64_t> keys;
    std::vector<ByteView> ranges;
};

void append_key_pairs(const KeyCollector& live, const KeyCollector& stored,
                      std::vector<KeyPair>& pairs) {
    for (std::size_t i = 0; i < std::min(live.keys.size(), stored.keys.size()); ++i) {
        pairs.emplace_back(live.keys[i], stored.keys[i]);
    }
}

/// Returns false if `encode` throws: a value that cannot be saved differs from every stored value.
bool try_encode(std::invocable auto encode) {
    try {
        encode();
        return true;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (...) {
        return false;
    }
}

/// Returns the stored key of each live object that is unchanged, by its live key.
std::unordered_map<std::uint64_t, std::uint64_t>
match_objects(std::vector<KeyPair> pairs, const SharedTrees& live, const SharedTrees& stored) {
    std::unordered_map<std::uint64_t, std::uint64_t> matches;
    std::unordered_set<std::uint64_t> matched_stored_keys;
    std::vector<std::uint64_t> referrers(pairs.size()); // By pair. Zero for a row or a resource.
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const auto [live_key, stored_key] = pairs[i];
        if (matches.contains(live_key) || matched_stored_keys.contains(stored_key)) {
            continue;
        }
        const KeyCollector live_tree{live.at(live_key)};
        const KeyCollector stored_tree{stored.at(stored_key)};
        if (std::ranges::equal(live_tree.ranges, stored_tree.ranges, {}, as_text, as_text)) {
            matches.emplace(live_key, stored_key);
            matched_stored_keys.insert(stored_key);
            append_key_pairs(live_tree, stored_tree, pairs);
            referrers.resize(pairs.size(), live_key);
        }
    }

    // An object that refers to a changed object has changed too.
    std::unordered_multimap<std::uint64_t, std::uint64_t> referrers_by_key;
    std::vector<std::uint64_t> changed;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const auto match = matches.find(pairs[i].first);
        if (match != matches.end() && match->second == pairs[i].second) {
            referrers_by_key.emplace(pairs[i].first, referrers[i]);
        } else {
            changed.push_back(referrers[i]);
        }
    }
    while (!changed.empty()) {
        const std::uint64_t key = changed.back();
        changed.pop_back();
        if (matches.erase(key) != 0) {
            for (auto [next, end] = referrers_by_key.equal_range(key); next != end; ++next) {
                changed.push_back(next->second);
            }
        }
    }
    return matches;
}

} // namespace

/// It holds references to live shared objects until it is destroyed.
class ValueMatcher {
public:
    /// `context` decodes the stored values, which its schema encoded. It must outlive the matcher.
    explicit ValueMatcher(LoadContext& context) : load_context_{context} {
        pairing_context_.use_key_table(live_keys_);
    }

    /// Advances `stored` past one value. Unless the live `value` is null, proposes to pair the
    /// shared objects of the two.
    void propose_pairs(const ColumnCodec& codec, ByteReader& stored, const void* value) {
        const KeyCollector stored_value{codec.binding, stored};
        pairing_out_.truncate();
        if (value != nullptr && !stored_value.keys.empty() &&
            try_encode([&] { codec.encode_values(pairing_out_, value, 1); })) {
            ByteReader live{pairing_out_.view()};
            append_key_pairs({codec.binding, live}, stored_value, proposals_);
        }
    }

    /// Makes the load reuse each paired object that is unchanged and reaches no changed object. If
    /// there are shared objects, this must precede `skip_if_equal` and all decoding.
    void adopt_unchanged_objects() {
        const SharedTrees& stored = *load_context_.shared_trees;
        // Keys are assigned above the table's highest, so a changed object never gets a stored key.
        std::vector<SharedKeyTable::KeyedObject> unchanged{
            {.key = stored.empty() ? 0 : stored.rbegin()->first + 1}};
        if (SharedTrees live; try_encode([&] { live = pairing_context_.finish(); })) {
            const auto matches = match_objects(std::move(proposals_), live, stored);
            for (SharedKeyTable::KeyedObject& object : live_keys_.get_entries()) {
                const auto match = matches.find(object.key);
                if (match != matches.end() && object.type != nullptr) {
                    object.key = match->second;
                    load_context_.adopt_shared_object(
                        object.key, std::const_pointer_cast<void>(object.owner.lock()),
                        *object.type);
                    unchanged.push_back(std::move(object));
                }
            }
        }
        stored_keys_.assign(std::move(unchanged));
        comparison_context_.use_key_table(stored_keys_);
    }

    /// Returns whether `count` live `values` encode as the next bytes of `stored`, and if so
    /// advances `stored` past them.
    bool skip_if_equal(const ColumnCodec& codec, ByteReader& stored, const void* values,
                       std::size_t count) {
        comparison_out_.truncate();
        // No encoding is a prefix of another, so the size of the stored values is not needed.
        return try_encode([&] { codec.encode_values(comparison_out_, values, count); }) &&
               skip_equal_bytes(stored, comparison_out_.view());
    }

private:
    LoadContext& load_context_;
    SharedKeyTable live_keys_; // In traversal order.
    SaveContext pairing_context_{load_context_.schema};
    std::vector<KeyPair> proposals_;
    SharedKeyTable stored_keys_;
    SaveContext comparison_context_{load_context_.schema};
    Encoder pairing_out_{pairing_context_};
    Encoder comparison_out_{comparison_context_};
};

} // namespace cairn::stored
