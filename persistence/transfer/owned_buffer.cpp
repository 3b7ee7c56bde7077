// The pool of buffers for owned copies of a world.
module;

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <ranges>
#include <span>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

// Buffers move between lists by splicing, so that releasing one cannot fail.
using BufferList = std::list<detail::AlignedBuffer>;

// The first write to a page costs several times as much as copying it, so a copy is fast only if
// its buffer has been used before.
class BufferPool {
public:
    // It is never destroyed, because a game's static checkpoint may be destroyed later.
    static BufferPool& get_instance() {
        static BufferPool& pool = *new BufferPool;
        return pool;
    }

    BufferList acquire_buffer(std::size_t size) {
        BufferList acquired;
        {
            const std::scoped_lock lock{mutex_};
            const auto found = std::ranges::find_if(idle_, [&](const auto& buffer) {
                return buffer.size() >= size && buffer.size() / 2 <= size;
            });
            if (found != idle_.end()) {
                acquired.splice(acquired.end(), idle_, found);
                return acquired;
            }
        }
        acquired.emplace_back(size + size / 8); // The world may be growing.
        return acquired;
    }

    // Leaves the evicted buffers in `acquired`, for the caller to free outside the lock.
    void release_buffer(BufferList& acquired) noexcept {
        const std::scoped_lock lock{mutex_};
        auto older = idle_.begin();
        idle_.splice(older, acquired);
        for (std::size_t count = 1, older_bytes = 0; older != idle_.end(); ++older) {
            older_bytes += older->size();
            if (++count > max_buffer_count || older_bytes > max_older_bytes) {
                break;
            }
        }
        acquired.splice(acquired.end(), idle_, older, idle_.end());
    }

    void clear() noexcept {
        const std::scoped_lock lock{mutex_};
        idle_.clear();
    }

private:
    static constexpr std::size_t max_buffer_count = 64;
    static constexpr std::size_t max_older_bytes = std::size_t{64} << 20U;

    std::mutex mutex_;
    BufferList idle_; // Newest first.
};

class PooledBuffer {
public:
    explicit PooledBuffer(std::size_t size)
        : buffer_{BufferPool::get_instance().acquire_buffer(size)} {}
    PooledBuffer(const PooledBuffer&) = delete;
    PooledBuffer& operator=(const PooledBuffer&) = delete;
    ~PooledBuffer() { BufferPool::get_instance().release_buffer(buffer_); }

    [[nodiscard]] std::byte* data() const noexcept { return buffer_.front().data(); }

private:
    BufferList buffer_;
};

} // namespace

std::size_t get_byte_size(const RowBatch& batch) noexcept {
    std::size_t size = batch.entities.size_bytes();
    for (const ByteView column : batch.columns) {
        size += column.size();
    }
    return detail::round_up(size, sizeof(Entity));
}

SerializedWorld copy_to_owned_buffer(SerializedWorld serialized) {
    std::size_t size = 0;
    for (const RowBatch& batch : serialized.row_batches | std::views::join) {
        size += get_byte_size(batch);
    }
    const auto buffer = std::make_shared<const PooledBuffer>(size);
    std::size_t offset = 0;
    const auto copy_bytes = [&](ByteView bytes) {
        std::byte* const copy = buffer->data() + offset;
        offset += bytes.size();
        return ByteView{copy, std::ranges::copy(bytes, copy).out};
    };
    for (RowBatch& batch : serialized.row_batches | std::views::join) {
        offset = detail::round_up(offset, sizeof(Entity));
        batch.entities = as_entities(copy_bytes(std::as_bytes(batch.entities)));
        for (ByteView& column : batch.columns) {
            column = copy_bytes(column);
        }
    }
    serialized.buffer_owners = {buffer};
    return serialized;
}

} // namespace cairn::stored

void cairn::trim_buffers() noexcept {
    stored::BufferPool::get_instance().clear();
}
