// Decoding the rows of `cairn_disabled` into the disabled entities of each component.
module;

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.sqlite:disabled_reader;

import cairn.schema;
import cairn.sqlite.driver;
import :catalog_reader;
import :column_mapping;
import :disabled_table;
import :placeholder_ids;
import :system_tables;
import :table_spec;

namespace cairn::sqlite {

/// Whether the file must have `cairn_disabled`. One that has no enable columns may lack it.
bool expects_disabled_table(const DatabaseSchema& schema) {
    return std::ranges::any_of(schema.get_objects(), [](const SchemaObject& object) {
        return object.is_managed &&
               (object.name == disabled_table_name ||
                (object.type == "trigger" && object.sql.contains("INSERT INTO cairn_disabled (")));
    });
}

/// Decodes `bytes`, the stored values of all rows of `cairn_disabled`.
DisabledRows decode_disabled_rows(const Bytes& bytes) {
    constexpr std::int64_t bit_count = stored::BitBlock::bit_count;
    constexpr std::int64_t min_block = std::numeric_limits<std::int64_t>::min() / bit_count;
    constexpr std::int64_t max_block = std::numeric_limits<std::uint32_t>::max() / bit_count;
    DisabledRows rows;
    for_each_row(bytes, [&](ByteReader& in) {
        const std::string component{in.read_string()};
        const auto block = in.read_scalar<std::int64_t>();
        if (block < min_block || block > max_block) {
            throw_invalid_table(disabled_table_name, "has the block {} for {}, outside {}..{}",
                                block, quote_for_message(component), min_block, max_block);
        }
        if (const auto mask = in.read_scalar<std::uint64_t>(); mask != 0) {
            DisabledMasks& masks = rows[component];
            masks.try_emplace(masks.end(), block)->second |= mask;
        }
    });
    return rows;
}

namespace {

/// Moves each bit of a placeholder id to the index that it is assigned. The bit of a placeholder
/// whose row was deleted is discarded.
void resolve_placeholder_bits(DisabledMasks& masks, PlaceholderResolver& placeholders) {
    constexpr std::uint32_t bit_count = stored::BitBlock::bit_count;
    while (!masks.empty() && masks.begin()->first < 0) {
        const auto node = masks.extract(masks.begin());
        for (std::uint64_t bits = node.mapped(); bits != 0; bits &= bits - 1) {
            if (const Entity entity =
                    placeholders.find_row_entity(node.key() * bit_count + std::countr_zero(bits))) {
                masks[entity.index() / bit_count] |= std::uint64_t{1} << entity.index() % bit_count;
            }
        }
    }
}

} // namespace

/// Returns the sets that `rows` describe, sorted by type. `records` lists the components' views.
std::vector<stored::DisabledSet> make_disabled_sets(DisabledRows rows,
                                                    std::span<const ObjectRecord> records,
                                                    const stored::Catalog& catalog,
                                                    PlaceholderResolver& placeholders) {
    std::vector<stored::DisabledSet> sets;
    for (const ObjectRecord& record : records) {
        const auto node =
            record.role == role::view ? rows.extract(record.name) : DisabledRows::node_type{};
        if (!node) {
            continue;
        }
        resolve_placeholder_bits(node.mapped(), placeholders);
        stored::DisabledSet set{get_type_id(catalog, record.subject, "cairn_objects")};
        for (const auto& [block, mask] : node.mapped()) {
            set.blocks.push_back({static_cast<std::uint64_t>(block), mask});
        }
        if (!set.blocks.empty()) {
            sets.push_back(std::move(set));
        }
    }
    if (!rows.empty()) {
        throw_invalid_table(disabled_table_name,
                            "has {} in its column \"component\", which is no component's view",
                            quote_for_message(rows.begin()->first));
    }
    std::ranges::sort(sets, {}, &stored::DisabledSet::type);
    return sets;
}

} // namespace cairn::sqlite
