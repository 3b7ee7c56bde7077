// Reads and writes ranges of enable bits, and their backups.
module;

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

module cairn;

namespace cairn::detail {

void EnableMask::reserve_chunk_ids(std::size_t count) {
    // One more word lets a range that starts inside a word always access the next one.
    words_.resize((count << row_bits_) / rows_per_word + 1);
}

std::uint64_t EnableMask::get_disabled_bits(const ChunkView& rows,
                                            std::size_t offset) const noexcept {
    const PackedRow row = pack_row(rows, offset);
    const std::uint64_t* const words = words_.data() + row / rows_per_word;
    const std::size_t shift = row % rows_per_word;
    return (words[0] >> shift | words[1] << 1U << (63 - shift)) &
           get_low_bits(rows.row_count - offset);
}

void EnableMask::add_disabled_bits(const ChunkView& rows, std::size_t offset,
                                   std::uint64_t bits) noexcept {
    const PackedRow row = pack_row(rows, offset);
    std::uint64_t* const words = words_.data() + row / rows_per_word;
    const std::size_t shift = row % rows_per_word;
    bits &= get_low_bits(rows.row_count - offset);
    words[0] |= bits << shift;
    words[1] |= bits >> 1U >> (63 - shift);
}

void EnableMask::clear_rows(const ChunkView& rows) noexcept {
    const PackedRow end = pack_row(rows, 0) + rows.row_count;
    for (PackedRow row = pack_row(rows, 0); row < end; row += rows_per_word - row % rows_per_word) {
        words_[row / rows_per_word] &= ~(get_low_bits(end - row) << row % rows_per_word);
    }
}

bool EnableMask::back_up_word(std::size_t word_index, std::size_t sequence,
                              std::size_t min_sequence) {
    if (word_index >= newest_backups_.size()) [[unlikely]] {
        newest_backups_.resize(words_.size());
    }
    std::size_t& newest = newest_backups_[word_index];
    if (newest != 0 && backups_[newest - 1].sequence >= min_sequence) {
        return false;
    }
    backups_.push_back({words_[word_index], word_index, sequence, newest});
    newest = backups_.size();
    return true;
}

void EnableMask::clear_backups() noexcept {
    for (const WordBackup& backup : backups_) {
        newest_backups_[backup.word_index] = 0;
    }
    backups_.clear();
}

std::uint64_t EnableMask::find_old_word(std::size_t word_index,
                                        std::size_t backup_count) const noexcept {
    std::uint64_t bits = words_[word_index];
    for (std::size_t next = word_index < newest_backups_.size() ? newest_backups_[word_index] : 0;
         next != 0 && backups_[next - 1].sequence >= backup_count;
         next = backups_[next - 1].previous) {
        bits = backups_[next - 1].bits;
    }
    return bits;
}

std::size_t EnableMask::count_disabled() const noexcept {
    std::size_t count = 0;
    for (const std::uint64_t word : words_) {
        count += static_cast<std::size_t>(std::popcount(word));
    }
    return count;
}

void copy_enable_bits(const ChunkView& source, const ChunkView& destination) noexcept {
    for (EnableMask* mask : destination.archetype->enable_masks) {
        for (std::size_t offset = 0; offset < destination.row_count; offset += rows_per_word) {
            mask->add_disabled_bits(destination, offset, mask->get_disabled_bits(source, offset));
        }
    }
}

} // namespace cairn::detail
