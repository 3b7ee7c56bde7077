// The framing of a snapshot: a preamble, then blocks with chained checksums.
//
// Each checksum is seeded with the previous one. Blocks therefore cannot be reordered or mixed from
// two saves, and the last checksum is a hash of the entire file.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

// These come last: xxhash.h would give the standard headers that it includes C linkage.
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

module cairn.snapshot:blocks;

import cairn.schema;
import :input;
import :load;

namespace cairn::snapshot {

using stored::Bytes;
using stored::ByteView;

/// The limit on a block's decompressed size divided by its size in the file. A block that would
/// exceed it is padded, so a file's size bounds the memory and the time that loading it takes.
inline constexpr std::uint64_t max_compression_ratio = 64;

/// An upper bound on the bytes of a block's prefix and alignment padding.
inline constexpr std::size_t max_block_overhead = 32;

/// Consumes the bytes written so far, so that a snapshot need not fit in memory.
using ByteSink = std::function<void(ByteView)>;

namespace {

struct Preamble {
    std::array<unsigned char, 8> magic = stored::snapshot_magic;
    std::uint32_t version = format_version;
    std::uint32_t complement = ~format_version; // Distinguishes a newer version from a corrupt one.
};

struct BlockSizes {
    std::uint64_t stored = 0; // Less than `uncompressed` if the block is compressed.
    std::uint64_t uncompressed = 0;
};

struct BlockPrefix {
    BlockSizes sizes;
    std::uint64_t checksum = 0;
};

static_assert(sizeof(Preamble) == 16 && sizeof(BlockPrefix) == 24);

/// The number of bytes that follow a block's prefix, including padding.
std::uint64_t get_padded_size(BlockSizes sizes) {
    constexpr std::uint64_t alignment = sizeof(Entity);
    const std::uint64_t min_size =
        (sizes.uncompressed + max_compression_ratio - 1) / max_compression_ratio;
    return (std::max(sizes.stored, min_size) + alignment - 1) / alignment * alignment;
}

std::uint64_t compute_checksum(BlockSizes sizes, ByteView payload, std::uint64_t previous) {
    return XXH3_64bits_withSeed(payload.data(), payload.size(),
                                XXH3_64bits_withSeed(&sizes, sizeof sizes, previous));
}

void append_bytes(Bytes& buffer, ByteView bytes) {
    buffer.insert(buffer.end(), bytes.data(), bytes.data() + bytes.size());
}

} // namespace

class BlockWriter {
public:
    /// Starts a snapshot in `buffer`, which is periodically flushed to `sink` unless that is empty.
    BlockWriter(Bytes& buffer, ByteSink sink) : buffer_{buffer}, sink_{std::move(sink)} {
        const Preamble preamble;
        append_bytes(buffer_, std::as_bytes(std::span{&preamble, 1}));
    }

    /// Writes one block, which holds the concatenation of `parts`.
    void write_block(std::span<const ByteView> parts) {
        const std::size_t start = buffer_.size() + sizeof(BlockPrefix);
        buffer_.resize(start);
        for (const ByteView part : parts) {
            append_bytes(buffer_, part);
        }
        BlockSizes sizes{.stored = buffer_.size() - start, .uncompressed = buffer_.size() - start};
        if (compressor_) {
            if (const ByteView compressed = compress_block(ByteView{buffer_}.subspan(start));
                compressed.size() < sizes.uncompressed) {
                sizes.stored = compressed.size();
                buffer_.resize(start);
                append_bytes(buffer_, compressed);
            }
        }
        buffer_.resize(start + static_cast<std::size_t>(get_padded_size(sizes)));
        checksum_ = compute_checksum(sizes, ByteView{buffer_}.subspan(start), checksum_);
        const BlockPrefix prefix{sizes, checksum_};
        std::memcpy(&buffer_[start - sizeof prefix], &prefix, sizeof prefix);

        constexpr std::size_t flush_threshold = std::size_t{64} << 10U;
        if (buffer_.size() >= flush_threshold) {
            flush();
        }
    }

    void write_block(ByteView contents) { write_block(std::span{&contents, 1}); }

    /// Compresses the blocks that follow.
    void enable_compression() {
        compressor_.reset(ZSTD_createCCtx());
        if (!compressor_) {
            throw std::bad_alloc{};
        }
    }

    /// Flushes the buffer, and returns the last checksum.
    std::uint64_t finish() {
        flush();
        return checksum_;
    }

private:
    ByteView compress_block(ByteView source) {
        // Higher levels take several times as long, and gain little on columns of numbers.
        constexpr int level = 1;
        const std::span<std::byte> output = compressed_.allocate(ZSTD_compressBound(source.size()));
        const std::size_t size = ZSTD_compressCCtx(compressor_.get(), output.data(), output.size(),
                                                   source.data(), source.size(), level);
        if (ZSTD_isError(size) != 0) { // `output` is large enough, so only allocation can fail.
            throw std::bad_alloc{};
        }
        return output.first(size);
    }

    void flush() {
        if (sink_ && !buffer_.empty()) {
            sink_(buffer_);
            buffer_.clear();
        }
    }

    Bytes& buffer_;
    ByteSink sink_;
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{nullptr, &ZSTD_freeCCtx};
    BlockBuffer compressed_;
    std::uint64_t checksum_ = 0;
};

class BlockReader {
public:
    /// Reads the preamble, and throws unless it is that of a snapshot in a supported format.
    explicit BlockReader(Input& input) : input_{input} {
        Preamble preamble;
        const ByteView bytes = input_.read_bytes(
            std::min<std::uint64_t>(sizeof preamble, input_.get_remaining_bytes()));
        stored::check_file_kind(stored::classify_file_prefix(bytes), stored::FileKind::snapshot);
        check_not_truncated(sizeof preamble, bytes.size());
        std::memcpy(&preamble, bytes.data(), sizeof preamble);
        if (preamble.version == 0 || preamble.complement != ~preamble.version) {
            throw_corrupt_file("its format version is unreadable");
        }
        if (preamble.version > format_version) {
            detail::fail(ErrorCode::newer_version,
                         "it is in snapshot format {}, and this Cairn reads up to format {}; use a "
                         "newer version of the game",
                         preamble.version, format_version);
        }
        format_version_ = preamble.version;
    }

    /// Returns the next block's verified contents, aligned for entity ids and valid until the next
    /// call.
    ByteView read_block() {
        BlockPrefix prefix;
        std::memcpy(&prefix, input_.read_bytes(sizeof prefix).data(), sizeof prefix);
        const BlockSizes sizes = prefix.sizes;
        const bool is_compressed = sizes.stored < sizes.uncompressed;
        if (sizes.stored > sizes.uncompressed || (is_compressed && !decompressor_)) {
            throw_corrupt_file("a block's stored size {} and uncompressed size {} disagree",
                               sizes.stored, sizes.uncompressed);
        }
        // This also rules out an overflow in `get_padded_size`.
        check_not_truncated(sizes.uncompressed / max_compression_ratio,
                            input_.get_remaining_bytes());
        const ByteView payload = input_.read_bytes(get_padded_size(sizes));
        checksum_ = compute_checksum(sizes, payload, checksum_);
        if (checksum_ != prefix.checksum) {
            throw_corrupt_file("a block does not match its checksum");
        }
        const ByteView contents = payload.first(static_cast<std::size_t>(sizes.stored));
        return is_compressed ? decompress_block(contents, sizes.uncompressed) : contents;
    }

    /// Accepts compressed blocks from now on.
    void enable_decompression() {
        decompressor_.reset(ZSTD_createDCtx());
        if (!decompressor_) {
            throw std::bad_alloc{};
        }
    }

    [[nodiscard]] std::uint32_t get_format_version() const noexcept { return format_version_; }

private:
    ByteView decompress_block(ByteView source, std::uint64_t size) {
        const std::span<std::byte> output = decompressed_.allocate(size);
        if (ZSTD_decompressDCtx(decompressor_.get(), output.data(), output.size(), source.data(),
                                source.size()) != size) {
            throw_corrupt_file("a block does not decompress to its declared size of {} bytes",
                               size);
        }
        return output;
    }

    Input& input_;
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{nullptr, &ZSTD_freeDCtx};
    BlockBuffer decompressed_;
    std::uint32_t format_version_ = 0;
    std::uint64_t checksum_ = 0;
};

} // namespace cairn::snapshot
