// A hash of the saved world. Each save records it, so that a reader can tell whether the file still
// holds that save. It covers stored values, so VACUUM, `.dump` and user objects do not change it.
// Its definition is part of the file format.
module;

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

// This comes last: xxhash.h would give the standard headers that it includes C linkage.
#define XXH_INLINE_ALL
#include <xxhash.h>

module cairn.sqlite:content_hash;

import cairn.schema;
import :column_mapping;

namespace cairn::sqlite {

/// What a save records about its world.
struct ContentSummary {
    std::int64_t hash = 0;
    /// Of entities, links, resources, free ids, shared objects and blocks of enable bits.
    std::int64_t row_count = 0;

    bool operator==(const ContentSummary&) const = default;
};

/// Returns an XXH3 hash of `bytes`, which is the same on every platform.
std::uint64_t hash_bytes(ByteView bytes, std::uint64_t seed = 0) noexcept {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

namespace {

void write_shape(ByteWriter& writer, const stored::Shape& shape) {
    writer.write_string(stored::get_kind_name(shape.kind));
    writer.write_varint(shape.length);
    writer.write_varint(shape.version);
    writer.write_scalar(shape.hashed);
    writer.write_string(as_text(shape.defaults));
    writer.write_varint(shape.fields.size());
    for (const stored::ShapeField& field : shape.fields) {
        writer.write_string(field.name);
        writer.write_varint(field.shape);
    }
    writer.write_varint(shape.enumerators.size());
    for (const stored::Enumerator& enumerator : shape.enumerators) {
        writer.write_string(enumerator.name);
        writer.write_scalar(enumerator.value);
    }
    if (shape.text || !shape.unit.empty()) { // Sections do not affect a file that lacks them.
        writer.write_scalar(shape.text);
        writer.write_string(shape.unit);
    }
}

/// Omits the row counts, which a reader only estimates.
std::uint64_t hash_catalog(const stored::Catalog& catalog) {
    ByteWriter writer;
    writer.write_varint(catalog.game_version);
    writer.write_varint(catalog.slots);
    writer.write_varint(catalog.shapes.size());
    for (const stored::Shape& shape : catalog.shapes) {
        write_shape(writer, shape);
    }
    writer.write_varint(catalog.types.size());
    for (const stored::StoredType& type : catalog.types) {
        writer.write_string(type.name);
        writer.write_varint(type.shape);
        writer.write_scalar(type.transient);
        writer.write_string(as_text(type.defaults));
        if (type.relation_traits != 0) {
            writer.write_scalar(type.relation_traits);
        }
    }
    for (const stored::StoredArchetype& archetype : catalog.tables) {
        writer.write_string(archetype.kind);
        writer.write_string(as_text(std::as_bytes(std::span{archetype.components})));
        writer.write_varint(archetype.unregistered_components.size());
        for (const std::string& name : archetype.unregistered_components) {
            writer.write_string(name);
        }
    }
    return hash_bytes(writer.view());
}

std::uint64_t hash_globals(const stored::WorldGlobals& globals, std::uint64_t hash) {
    hash = hash_bytes(std::as_bytes(std::span{globals.free_ids}), hash);
    for (const stored::StoredResource& resource : globals.resources) {
        hash = hash_bytes(resource.value, hash + resource.type);
    }
    for (const stored::StoredRelation& relation : globals.relations) {
        hash = hash_bytes(std::as_bytes(std::span{relation.links}), hash + relation.type);
        if (!relation.values.empty()) {
            hash = hash_bytes(relation.values, hash);
        }
    }
    for (const stored::DisabledSet& set : globals.disabled_sets) {
        hash = hash_bytes(std::as_bytes(std::span{set.blocks}), hash + set.type);
    }
    for (const auto& [key, tree] : globals.shared_objects) {
        hash = hash_bytes(tree, hash + key);
    }
    return hash;
}

} // namespace

/// Hashes a world in row batches. The boundaries between batches do not affect the result.
class ContentHasher {
public:
    ContentHasher(const stored::Catalog& catalog, const Metadata& metadata,
                  const stored::WorldGlobals& globals)
        : sum_{hash_globals(globals, hash_catalog(catalog))},
          row_count_{globals.free_ids.size() + globals.resources.size() +
                     globals.shared_objects.size()} {
        for (const auto& [key, value] : metadata) {
            sum_ = hash_bytes(as_byte_view(value), hash_bytes(as_byte_view(key), sum_));
        }
        for (const stored::StoredRelation& relation : globals.relations) {
            row_count_ += relation.links.size();
        }
        for (const stored::DisabledSet& set : globals.disabled_sets) {
            row_count_ += set.blocks.size();
        }
    }

    /// Adds rows. The batches of one archetype must be consecutive and in row order.
    void add_batch(std::size_t archetype_index, const stored::RowBatch& batch) {
        if (batch.entities.empty()) {
            return;
        }
        row_count_ += batch.entities.size();
        if (columns_.empty() || archetype_index != archetype_index_) {
            finish_archetype();
            archetype_index_ = archetype_index;
            columns_.resize(batch.columns.size() + 1);
            for (XXH3_state_t& column : columns_) {
                XXH3_64bits_reset(&column);
            }
        }
        XXH3_64bits_update(columns_.data(), batch.entities.data(), batch.entities.size_bytes());
        for (std::size_t index = 0; const ByteView bytes : batch.columns) {
            XXH3_64bits_update(&columns_[++index], bytes.data(), bytes.size());
        }
    }

    /// Returns the summary. Call it once, after the last batch.
    [[nodiscard]] ContentSummary finish_summary() {
        finish_archetype();
        return {std::bit_cast<std::int64_t>(sum_), static_cast<std::int64_t>(row_count_)};
    }

private:
    /// Adds the current archetype to `sum_`, which does not depend on the order of archetypes.
    void finish_archetype() {
        if (columns_.empty()) {
            return;
        }
        std::uint64_t archetype_hash = archetype_index_;
        for (const XXH3_state_t& column : columns_) {
            const XXH64_hash_t column_hash = XXH3_64bits_digest(&column);
            archetype_hash = hash_bytes(std::as_bytes(std::span{&column_hash, 1}), archetype_hash);
        }
        sum_ += archetype_hash;
        columns_.clear();
    }

    std::uint64_t sum_;
    std::size_t row_count_;
    std::size_t archetype_index_ = 0;
    std::vector<XXH3_state_t> columns_; // The entity ids, then each component.
};

ContentSummary summarize_content(const stored::SerializedWorld& world) {
    ContentHasher hasher{world.catalog, world.metadata, world.globals};
    for (std::size_t index = 0; index < world.row_batches.size(); ++index) {
        for (const stored::RowBatch& batch : world.row_batches[index]) {
            hasher.add_batch(index, batch);
        }
    }
    return hasher.finish_summary();
}

} // namespace cairn::sqlite
