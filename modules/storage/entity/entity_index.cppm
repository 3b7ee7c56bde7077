// Maps each entity to its row, and allocates entity ids.
//
// Lookups in a large world are bound by memory latency, and the processor overlaps as many as fit
// in its reorder buffer. So a lookup is few instructions, and each slot has a 4-byte record:
//
//     compact    0 | generation | packed row, XORed with the top bits of the index
//     overflow  10 | the packed row's low 30 bits
//     free      11 | 0:9 | next generation:21
//     retired   all ones
//
// A compact record gives the packed row as many bits as this world needs, and the generation the
// rest. XORing it with the shifted id yields the packed row if the handle is alive, and a larger
// number if not. An overflow record keeps its generation and the row's high bits in a second array.
//
// Slot 0 is retired from the start, which makes the null handle dead.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

export module cairn:entity_index;

import :aligned_buffer;
import :entity;

export namespace cairn::detail {

inline constexpr unsigned chunk_id_bits = 25;

/// A chunk id in the high bits, and a row of that chunk in the low bits.
using PackedRow = std::uint64_t;

inline constexpr PackedRow invalid_row = ~PackedRow{0};

/// Returns the id of the allocation at `offset` from now: first `get_free_id(offset)` for each of
/// the `free_count` free ids, and then the indexes after `slot_count`.
template <std::invocable<std::size_t> GetFreeId>
Entity predict_entity_id(std::size_t offset, std::size_t free_count, std::uint64_t slot_count,
                         GetFreeId get_free_id) {
    return offset < free_count ? get_free_id(offset)
                               : Entity::from_id(slot_count + 1 + (offset - free_count));
}

/// The state that reading a compact record needs. A lookup copies it before its first branch, so
/// that the compiler can hoist the copy out of a loop.
struct CompactRecordView {
    /// Returns false if `entity` is dead or has an overflow record.
    [[nodiscard, gnu::always_inline]] inline bool find(Entity entity,
                                                       PackedRow& row) const noexcept {
        if (entity.index() >= slot_end) [[unlikely]] {
            return false;
        }
        row = static_cast<PackedRow>(std::int64_t{records[entity.index()]}) ^ entity.id() >> shift;
        return row < row_limit;
    }

    const std::int32_t* records;
    std::size_t slot_end;
    std::size_t shift;
    PackedRow row_limit;
};

class EntityIndex {
public:
    static constexpr std::size_t max_slot_count = 0xFFFF'FFFE;

    /// No chunk may have more than 2^`row_bits` rows.
    explicit EntityIndex(unsigned row_bits);

    [[nodiscard, gnu::always_inline]] inline CompactRecordView get_compact_view() const noexcept {
        return {records_, slot_end_, shift_, row_limit_};
    }

    /// Returns the row of `entity`, or `invalid_row` if it is dead.
    [[nodiscard, gnu::always_inline]] inline PackedRow find_location(Entity entity) const noexcept {
        if (PackedRow row = 0; get_compact_view().find(entity, row)) [[likely]] {
            __attribute__((assume(row != invalid_row)));
            return row;
        }
        const std::size_t slot = entity.index();
        return slot < slot_end_ && records_[slot] < free_tag && get_overflow_id(slot) == entity
                   ? get_overflow_row(slot)
                   : invalid_row;
    }

    [[nodiscard, gnu::always_inline]] inline bool is_alive(Entity entity) const noexcept {
        return find_location(entity) != invalid_row;
    }

    /// Returns the living entity in `slot`, or null.
    [[nodiscard]] inline Entity find_entity(std::uint32_t slot) const noexcept {
        const Record record = slot < slot_end_ ? records_[slot] : retired;
        if (record >= 0) [[likely]] {
            return get_compact_id(slot, shift_);
        }
        return record < free_tag ? get_overflow_id(slot) : Entity{};
    }

    [[nodiscard]] inline PackedRow pack_row(std::size_t chunk_id, std::size_t row) const noexcept {
        return chunk_id << row_bits_ | row;
    }
    [[nodiscard]] inline std::size_t get_chunk_id(PackedRow row) const noexcept {
        return row >> row_bits_;
    }
    [[nodiscard]] inline std::size_t get_row_in_chunk(PackedRow row) const noexcept {
        return row & row_mask_;
    }

    /// Prefetches the record of `entity` for writing.
    [[gnu::always_inline]] inline void prefetch_record(Entity entity) const noexcept {
        __builtin_prefetch(records_ + entity.index(), 1);
    }

    /// Whether `allocate_id` can be called without `reserve`.
    [[nodiscard]] inline bool has_capacity() const noexcept {
        return free_count_ != 0 || slot_end_ < capacity_;
    }

    /// Reserves capacity for `count` calls of `allocate_id`.
    inline void reserve(std::size_t count) {
        if (count > free_count_ + (capacity_ - slot_end_)) [[unlikely]] {
            reserve_slots(get_slot_count() + std::min(count - free_count_, max_slot_count + 1));
        }
    }

    /// Returns the next id: that of the slot freed last, or else of a new slot.
    [[nodiscard]] inline Entity peek_id() const noexcept {
        return free_count_ == 0 ? Entity::from_id(slot_end_)
                                : get_free_id(free_slots_[free_count_ - 1]);
    }

    /// Returns the id that `allocate_id` returns after `offset` other calls.
    [[nodiscard]] inline Entity peek_id(std::size_t offset) const noexcept {
        return predict_entity_id(offset, free_count_, get_slot_count(), [&](std::size_t i) {
            return get_free_id(free_slots_[free_count_ - 1 - i]);
        });
    }

    /// Returns the ids that the next `count` calls of `allocate_id` would return.
    [[nodiscard]] std::vector<Entity> peek_ids(std::size_t count) const;

    /// Consumes the next id. The caller must pass it to `set_location` or `free_id`.
    inline Entity allocate_id() noexcept {
        const Entity entity = peek_id();
        free_count_ == 0 ? ++slot_end_ : --free_count_;
        return entity;
    }

    /// Fills `entities` with new ids, which are located in consecutive rows from `first`.
    void allocate_ids(std::span<Entity> entities, PackedRow first) noexcept;

    /// Widens the row field of the records for the chunk ids below `count`.
    inline void reserve_chunk_ids(std::size_t count) noexcept {
        if (pack_row(count, 0) > row_limit_ && shift_ > 1) [[unlikely]] {
            widen_row_field(count);
        }
    }

    /// Records the `row` of `entity`. Its chunk id must be reserved.
    inline void set_location(Entity entity, PackedRow row) noexcept {
        const std::uint64_t mask = entity.id() >> shift_;
        if ((mask | row) <= max_compact_record) [[likely]] {
            records_[entity.index()] = static_cast<Record>(mask ^ row);
        } else {
            records_[entity.index()] = overflow_tag + static_cast<Record>(row % (1U << low_bits));
            overflow_[entity.index()] =
                entity.generation() << high_bits | static_cast<std::uint32_t>(row >> low_bits);
            has_overflow_ = true;
        }
    }

    /// Records that `entities` are in consecutive rows from `first`.
    void set_location(std::span<const Entity> entities, PackedRow first) noexcept;

    /// As `set_location`, up to the first entity that is not `is_unused`. Returns their count.
    std::size_t assign_ids(std::span<const Entity> entities, PackedRow first) noexcept;

    inline void retire_id(Entity entity) noexcept { records_[entity.index()] = retired; }

    /// Makes `entity` dead. Its slot is retired after the last generation.
    inline void free_id(Entity entity) noexcept {
        if (entity.generation() == Entity::last_generation) [[unlikely]] {
            retire_id(entity);
        } else {
            push_free_id(Entity::from_parts(entity.index(), entity.generation() + 1));
        }
    }

    /// Makes `id` the next result of `allocate_id`.
    inline void push_free_id(Entity id) noexcept {
        records_[id.index()] = free_tag + static_cast<Record>(id.generation());
        free_slots_[free_count_++] = id.index();
    }

    /// Frees every id. Slots are then allocated in ascending order.
    void free_all_ids() noexcept;

    /// Whether `entity` is a valid id whose slot is retired, so that a load may assign it.
    [[nodiscard]] inline bool is_unused(Entity entity) const noexcept {
        return entity.index() - std::size_t{1} < slot_end_ - 1 &&
               entity.generation() <= Entity::last_generation &&
               records_[entity.index()] == retired;
    }

    void reserve_slots(std::size_t slot_count);

    /// Appends retired slots until there are `slot_count`.
    void extend_slots(std::size_t slot_count);

    /// Clears the free list and sets the `slot_count`, which must be reserved. The caller then
    /// writes every record or, with `retires_all`, every record that is not to be retired.
    void reset_slots(std::uint32_t slot_count, bool retires_all) noexcept;

    /// Throws unless `entity_count` records are alive, and the free list holds all the free ones.
    void validate(std::size_t entity_count) const;

    /// Returns the highest index ever used.
    [[nodiscard]] inline std::uint32_t get_slot_count() const noexcept {
        return static_cast<std::uint32_t>(slot_end_ - 1);
    }
    [[nodiscard]] inline std::size_t get_free_count() const noexcept { return free_count_; }
    [[nodiscard]] inline std::size_t get_allocated_bytes() const noexcept { return buffer_.size(); }

private:
    using Record = std::int32_t; // Signed, so that only a compact record is below `row_limit_`.

    static constexpr std::uint64_t max_compact_record = 0x7FFF'FFFF;
    static constexpr unsigned low_bits = 30;
    static constexpr unsigned high_bits = chunk_id_bits + 16 - low_bits;
    static constexpr Record overflow_tag = -(Record{1} << low_bits) * 2;
    static constexpr Record free_tag = -(Record{1} << low_bits);
    static constexpr Record retired = -1;

    [[nodiscard]] inline Entity get_overflow_id(std::size_t slot) const noexcept {
        return Entity::from_parts(static_cast<std::uint32_t>(slot), overflow_[slot] >> high_bits);
    }

    [[nodiscard]] inline PackedRow get_overflow_row(std::size_t slot) const noexcept {
        return PackedRow{overflow_[slot] % (1U << high_bits)} << low_bits |
               static_cast<std::uint32_t>(records_[slot]) % (1U << low_bits);
    }

    [[nodiscard]] inline Entity get_free_id(std::uint32_t slot) const noexcept {
        return Entity::from_parts(slot, static_cast<std::uint32_t>(records_[slot] - free_tag));
    }

    [[nodiscard]] inline Entity get_compact_id(std::uint32_t slot,
                                               std::size_t shift) const noexcept {
        return Entity::from_parts(slot, static_cast<std::uint32_t>(records_[slot]) >> (32 - shift));
    }

    void widen_row_field(std::size_t chunk_count) noexcept;

    // No member has the type `Record`, so the compiler knows that writing a record changes none.
    Record* records_ = nullptr;
    std::size_t slot_end_ = 0;
    std::size_t shift_ = 16; // The bits of a record outside the row field. At least one.
    PackedRow row_limit_ = PackedRow{1} << (32 - shift_);
    std::size_t row_bits_;
    std::size_t row_mask_;
    std::uint32_t* free_slots_ = nullptr; // A stack.
    std::size_t free_count_ = 0;
    std::size_t capacity_ = 0;
    std::uint32_t* overflow_ = nullptr;
    bool has_overflow_ = false;
    AlignedBuffer buffer_; // The three arrays. The last two are touched only where they are used.
};

} // namespace cairn::detail
