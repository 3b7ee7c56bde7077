// Encodes `WorldGlobals` as arrays that are padded to 64-bit words, and looks up their enable bits.
module;

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn.schema;

namespace cairn::stored {
namespace {

using Word = std::uint64_t;

/// The optional parts that follow the shared objects, in this order.
enum class GlobalsSection : Word { disabled_sets = 1, link_values = 2 };

ByteView get_word_bytes(const Word& word) {
    return std::as_bytes(std::span{&word, 1});
}

std::size_t get_padding_size(std::size_t size) {
    return (0 - size) % sizeof(Word);
}

template <class T>
void write_padded_array(std::invocable<ByteView> auto& write, const std::vector<T>& items) {
    const ByteView bytes = std::as_bytes(std::span{items});
    write(get_word_bytes(items.size()));
    write(bytes);
    write(get_word_bytes(0).first(get_padding_size(bytes.size())));
}

void write_keyed_arrays(std::invocable<ByteView> auto& write, auto&& entries, auto get_key,
                        auto get_items) {
    write(get_word_bytes(static_cast<Word>(std::ranges::distance(entries))));
    for (const auto& entry : entries) {
        write(get_word_bytes(std::invoke(get_key, entry)));
        write_padded_array(write, std::invoke(get_items, entry));
    }
}

bool has_link_values(const StoredRelation& relation) {
    return !relation.values.empty();
}

void write_globals(std::invocable<ByteView> auto write, const WorldGlobals& globals) {
    using SharedEntry = SharedTrees::value_type;
    write_padded_array(write, globals.free_ids);
    write_keyed_arrays(write, globals.relations, &StoredRelation::type, &StoredRelation::links);
    write_keyed_arrays(write, globals.resources, &StoredResource::type, &StoredResource::value);
    write_keyed_arrays(write, globals.shared_objects, &SharedEntry::first, &SharedEntry::second);
    if (!globals.disabled_sets.empty()) {
        write(get_word_bytes(std::to_underlying(GlobalsSection::disabled_sets)));
        write_keyed_arrays(write, globals.disabled_sets, &DisabledSet::type, &DisabledSet::blocks);
    }
    if (auto relations = globals.relations | std::views::filter(has_link_values)) {
        write(get_word_bytes(std::to_underlying(GlobalsSection::link_values)));
        write_keyed_arrays(write, relations, &StoredRelation::type, &StoredRelation::values);
    }
}

void check_globals_syntax(bool is_valid) {
    if (!is_valid) {
        throw_damaged("the free ids, relations and resources are malformed");
    }
}

template <class T>
std::vector<T> read_padded_array(ByteReader& in) {
    const auto count = in.read_scalar<Word>();
    check_globals_syntax(count <= in.get_remaining_bytes() / sizeof(T));
    std::vector<T> items(count);
    const ByteView bytes = in.read_bytes(count * sizeof(T));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span{items}).begin());
    check_globals_syntax(std::ranges::all_of(in.read_bytes(get_padding_size(bytes.size())),
                                             [](std::byte byte) { return byte == std::byte{}; }));
    return items;
}

/// Reads a count, then that many pairs of a key and an array, and appends them to `entries`.
template <std::integral Key, class T>
void read_keyed_arrays(ByteReader& in, auto& entries) {
    const auto count = in.read_scalar<Word>();
    for (Word index = 0, previous_key = 0; index < count; ++index) {
        const auto key = in.read_scalar<Word>();
        check_globals_syntax(std::in_range<Key>(key) && (index == 0 || key > previous_key));
        entries.insert(entries.end(), {static_cast<Key>(key), read_padded_array<T>(in)});
        previous_key = key;
    }
}

/// Returns whether `section` is next in `in`, and if so advances `in` to its contents.
bool try_enter_section(ByteReader& in, GlobalsSection section) {
    return skip_equal_bytes(in, get_word_bytes(std::to_underlying(section)));
}

void read_link_values(ByteReader& in, std::vector<StoredRelation>& relations) {
    std::vector<std::pair<TypeId, Bytes>> entries;
    read_keyed_arrays<TypeId, std::byte>(in, entries);
    for (auto& [type, values] : entries) {
        const auto relation = std::ranges::lower_bound(relations, type, {}, &StoredRelation::type);
        check_globals_syntax(relation != relations.end() && relation->type == type);
        relation->values = std::move(values);
    }
}

} // namespace

std::uint64_t find_block_bits(std::span<const BitBlock> blocks, std::uint64_t index) noexcept {
    const auto block = std::ranges::lower_bound(blocks, index, {}, &BitBlock::index);
    return block != blocks.end() && block->index == index ? block->bits : 0;
}

std::uint64_t count_entities(const DisabledSet& set) noexcept {
    std::uint64_t count = 0;
    for (const BitBlock& block : set.blocks) {
        count += static_cast<std::uint64_t>(std::popcount(block.bits));
    }
    return count;
}

bool is_disabled(const WorldGlobals& globals, TypeId type, Entity entity) noexcept {
    const auto set = std::ranges::lower_bound(globals.disabled_sets, type, {}, &DisabledSet::type);
    if (set == globals.disabled_sets.end() || set->type != type) {
        return false;
    }
    const std::uint64_t bits = find_block_bits(set->blocks, entity.index() / BitBlock::bit_count);
    return (bits >> entity.index() % BitBlock::bit_count & 1U) != 0;
}

// Links and resources may be most of a world, so they are measured first and copied once.
Bytes encode_globals(const WorldGlobals& globals) {
    std::size_t size = 0;
    write_globals([&](ByteView bytes) { size += bytes.size(); }, globals);
    Bytes out;
    out.reserve(size);
    detail::prefault_pages(out.data(), size);
    write_globals([&](ByteView bytes) { out.append_range(bytes); }, globals);
    return out;
}

WorldGlobals decode_globals(ByteView bytes) {
    ByteReader in{bytes};
    WorldGlobals globals{.free_ids = read_padded_array<Entity>(in)};
    read_keyed_arrays<TypeId, Link>(in, globals.relations);
    read_keyed_arrays<TypeId, std::byte>(in, globals.resources);
    read_keyed_arrays<Word, std::byte>(in, globals.shared_objects);
    if (try_enter_section(in, GlobalsSection::disabled_sets)) {
        read_keyed_arrays<TypeId, BitBlock>(in, globals.disabled_sets);
    }
    if (try_enter_section(in, GlobalsSection::link_values)) {
        read_link_values(in, globals.relations);
    }
    check_globals_syntax(in.get_remaining_bytes() == 0);
    return globals;
}

} // namespace cairn::stored
