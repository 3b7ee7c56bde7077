// Growth, bulk operations and validation of the entity index.
module;

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

module cairn;

namespace cairn::detail {

EntityIndex::EntityIndex(unsigned row_bits)
    : row_bits_{row_bits}, row_mask_{(std::size_t{1} << row_bits) - 1} {
    extend_slots(0);
}

void EntityIndex::reserve_slots(std::size_t slot_count) {
    if (slot_count > max_slot_count) {
        fail(ErrorCode::limit,
             "a world cannot have more than 4,294,967,294 entities; at least {} were requested",
             slot_count);
    }
    if (slot_count < capacity_) {
        return;
    }
    const std::size_t capacity =
        std::clamp(std::max(slot_count + 1, 2 * capacity_), std::size_t{64}, max_slot_count + 1);
    AlignedBuffer buffer{3 * capacity * sizeof(Record)};
    auto* const words = reinterpret_cast<std::uint32_t*>(buffer.data());
    const auto move_array = []<class Word>(Word*& array, std::size_t count, Word* destination) {
        std::copy_n(std::exchange(array, destination), count, destination);
    };
    move_array(records_, slot_end_, reinterpret_cast<Record*>(words));
    move_array(free_slots_, free_count_, words + capacity);
    move_array(overflow_, has_overflow_ ? slot_end_ : 0, words + 2 * capacity);
    buffer_ = std::move(buffer);
    capacity_ = capacity;
}

void EntityIndex::extend_slots(std::size_t slot_count) {
    reserve_slots(slot_count);
    if (slot_count >= slot_end_) {
        std::fill(records_ + slot_end_, records_ + slot_count + 1, retired);
        slot_end_ = slot_count + 1;
    }
}

void EntityIndex::reset_slots(std::uint32_t slot_count, bool retires_all) noexcept {
    const std::size_t first = retires_all ? 0 : std::min<std::size_t>(slot_end_, slot_count + 1);
    slot_end_ = slot_count + 1;
    free_count_ = 0;
    std::fill(records_ + first, records_ + slot_end_, retired);
}

// Each call at least doubles `row_limit_`. It also scales with the slot count, because a load adds
// all slots before its first row.
void EntityIndex::widen_row_field(std::size_t chunk_count) noexcept {
    const PackedRow max_row = std::max(pack_row(chunk_count, 0), PackedRow{6} * slot_end_) - 1;
    const auto width =
        static_cast<std::size_t>(std::bit_width(std::min(max_row, max_compact_record)));
    const std::size_t old_shift = std::exchange(shift_, 32 - width);
    row_limit_ = PackedRow{1} << width;
    for (std::uint32_t slot = 1; slot < slot_end_; ++slot) {
        if (const Record record = records_[slot]; record >= 0) {
            const Entity entity = get_compact_id(slot, old_shift);
            set_location(entity, static_cast<PackedRow>(record) ^ entity.id() >> old_shift);
        }
    }
}

void EntityIndex::allocate_ids(std::span<Entity> entities, PackedRow first) noexcept {
    for (; !entities.empty() && (free_count_ != 0 || first > max_compact_record); ++first) {
        entities.front() = allocate_id();
        set_location(entities.front(), first);
        entities = entities.subspan(1);
    }
    const std::size_t first_slot = std::exchange(slot_end_, slot_end_ + entities.size());
    const std::size_t shift = shift_;
    for (std::size_t i = 0; i < entities.size(); ++i) {
        entities[i] = Entity::from_id(first_slot + i);
        records_[first_slot + i] = static_cast<Record>((first_slot + i) >> shift ^ (first + i));
    }
}

void EntityIndex::set_location(std::span<const Entity> entities, PackedRow first) noexcept {
    for (const Entity entity : entities) {
        set_location(entity, first++);
    }
}

std::size_t EntityIndex::assign_ids(std::span<const Entity> entities, PackedRow first) noexcept {
    std::size_t count = 0;
    for (const Entity entity : entities) {
        if (!is_unused(entity)) [[unlikely]] {
            break;
        }
        set_location(entity, first + count++);
    }
    return count;
}

void EntityIndex::free_all_ids() noexcept {
    free_count_ = 0;
    for (std::uint32_t slot = get_slot_count(); slot > 0; --slot) {
        if (const Record record = records_[slot]; record >= 0) {
            free_id(get_compact_id(slot, shift_));
        } else if (record < free_tag) {
            free_id(get_overflow_id(slot));
        } else if (record != retired) {
            push_free_id(get_free_id(slot));
        }
    }
}

std::vector<Entity> EntityIndex::peek_ids(std::size_t count) const {
    std::vector<Entity> ids(count);
    for (std::size_t offset = 0; offset < count; ++offset) {
        ids[offset] = peek_id(offset);
    }
    return ids;
}

void EntityIndex::validate(std::size_t entity_count) const {
    const std::span<const Record> records{records_, slot_end_};
    const auto is_free = [](Record record) { return record >= free_tag && record < retired; };
    const auto has_row = [](Record record) { return record >= 0 || record < free_tag; };
    check_invariant(records.front() == retired, "the null handle is dead");
    check_invariant(std::cmp_equal(std::ranges::count_if(records, has_row), entity_count),
                    "every living entity has a row");
    check_invariant(std::cmp_equal(std::ranges::count_if(records, is_free), free_count_),
                    "the free count equals the number of free slots");
    std::vector<bool> is_listed(slot_end_);
    for (const std::uint32_t slot : std::span{free_slots_, free_count_}) {
        check_invariant(slot < slot_end_ && is_free(records[slot]) && !is_listed[slot],
                        "the free list holds each free slot once");
        is_listed[slot] = true;
    }
}

} // namespace cairn::detail
