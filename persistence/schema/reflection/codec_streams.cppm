// The streams that codecs write to and read from, and the non-template operations on them.
module;

#include <cairn/bridge.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

export module cairn.schema:codec_streams;

import cairn;
import :byte_stream;
import :limits;
import :serialized_world;

namespace cairn::stored {

class SaveContext;
class LoadContext;

/// A byte writer, with the context that all values of one save share.
class Encoder : public ByteWriter {
public:
    inline explicit Encoder(SaveContext& context) noexcept : context_{&context} {}
    [[nodiscard]] inline SaveContext& get_context() const noexcept { return *context_; }

private:
    SaveContext* context_;
};

/// A byte reader, with the context that all values of one load share.
class Decoder : public ByteReader {
public:
    inline Decoder(ByteView bytes, LoadContext& context) noexcept
        : ByteReader{bytes}, context_{&context} {}
    [[nodiscard]] inline LoadContext& get_context() const noexcept { return *context_; }

private:
    LoadContext* context_;
};

/// The path to a value inside its component: a linked list on the stack, formatted on demand.
struct FieldPath {
    std::string_view name = {}; ///< Empty for an element of a container.
    const FieldPath* parent = nullptr;
    std::size_t depth = 0;

    /// Returns text such as "Inventory.items.weight".
    [[nodiscard]] std::string to_string() const;

    /// Throws `ErrorCode::mismatch`, with the quoted path and then `problem` as the message.
    [[noreturn]] void throw_mismatch(std::string_view problem) const;
};

/// Returns the depth of a composite's parts. Codecs count every level that a `Walker` does, and
/// more, so a value that can be encoded can also be walked.
inline std::size_t increment_depth(std::size_t depth) {
    if (depth >= limits::depth) [[unlikely]] {
        throw_depth_exceeded();
    }
    return depth + 1;
}

inline FieldPath make_child_path(const FieldPath& parent, std::string_view name = {}) {
    return {name, &parent, increment_depth(parent.depth)};
}

/// Writes the `count` of a container whose elements take at least `min_size` bytes each.
inline void write_element_count(ByteWriter& out, std::size_t count, std::size_t min_size) {
    if (min_size == 0) {
        check_element_count(count, 0, 0);
    }
    out.write_varint(count);
}

/// Reads such a count, and checks that the remaining bytes can hold that number of elements.
inline std::size_t read_element_count(ByteReader& in, std::size_t min_size) {
    const std::uint64_t count = in.read_varint();
    check_element_count(count, min_size, in.get_remaining_bytes());
    return count;
}

/// Converts between the buckets of an unordered container of `size` elements and its hash state.
void encode_buckets(Encoder& out, bridge::Buckets buckets, std::size_t size);
bridge::Buckets decode_buckets(Decoder& in, ByteView hash_state, std::size_t size);

/// Converts between an `object` with Cereal functions and its tree.
void encode_tree(Encoder& out, const void* object, bridge::SaveFunction save, std::size_t depth);
void decode_tree(Decoder& in, void* object, const bridge::RootType& type, const FieldPath& path);

[[noreturn]] void throw_valueless_variant();

} // namespace cairn::stored
