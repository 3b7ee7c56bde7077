// The canonical form of a serialized world, which is the input of `hash`.
module;

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

// This comes last: xxhash.h would give the standard headers that it includes C linkage.
#define XXH_INLINE_ALL
#include <xxhash.h>

module cairn.snapshot:canonical;

import cairn.schema;

namespace cairn::snapshot {
namespace {

using stored::ByteReader;
using stored::Bytes;
using stored::ByteView;
using stored::NodeKind;
using stored::ShapeId;
using stored::ShapeKind;

/// How a reference to a shared object is written. A key depends on the order, so it is no sort key.
enum class ReferenceForm { key, digest, omitted };

class Canonicalizer {
public:
    Canonicalizer(const stored::Walker& walker, const stored::SharedTrees& shared)
        : walker_{walker}, shared_objects_{shared} {}

    /// Returns the canonical form of all `values`.
    Bytes convert_values(ShapeId shape, ByteView values) {
        stored::ByteWriter out;
        for (ByteReader in{values}; in.get_remaining_bytes() != 0;) {
            write_value(shape, in, out, ReferenceForm::key);
        }
        return out.release_bytes();
    }

    /// Returns the shared objects that the converted values refer to, under their new keys.
    stored::SharedTrees convert_shared_objects() {
        stored::SharedTrees trees;
        while (trees.size() < old_keys_.size()) {
            stored::ByteWriter out;
            ByteReader in{shared_objects_.at(old_keys_[trees.size()])};
            write_node(in, out, ReferenceForm::key);
            trees.emplace_hint(trees.end(), trees.size() + 1, out.release_bytes());
        }
        return trees;
    }

private:
    void write_value(ShapeId id, ByteReader& in, stored::ByteWriter& out, ReferenceForm reference) {
        if (!walker_.has_hash_state(id)) {
            out.write_bytes(walker_.skip_values(id, in));
            return;
        }
        const stored::Shape& shape = walker_.get_shape(id);
        if (shape.kind == ShapeKind::tree) {
            write_node(in, out, reference);
            return;
        }
        const std::byte* const header = in.get_position();
        const stored::ValueCursor cursor{walker_, id, in};
        const auto write_fields = [&](ByteReader& source, stored::ByteWriter& target,
                                      ReferenceForm form) {
            for (const stored::ShapeField& field : cursor.fields) {
                write_value(field.shape, source, target, form);
            }
        };
        if (!shape.hashed) {
            out.write_bytes({header, in.get_position()});
            for (std::size_t index = 0; index < cursor.element_count; ++index) {
                write_fields(in, out, reference);
            }
            return;
        }
        std::vector<ByteView> elements(cursor.element_count);
        for (ByteView& element : elements) {
            const std::byte* const start = in.get_position();
            for (const stored::ShapeField& field : cursor.fields) {
                walker_.skip_values(field.shape, in);
            }
            element = {start, in.get_position()};
        }
        out.write_string({}); // An empty hash state.
        out.write_varint(elements.size());
        write_sorted(elements, out, reference, write_fields);
    }

    void write_node(ByteReader& in, stored::ByteWriter& out, ReferenceForm reference) {
        const auto kind = ByteReader{in}.read_scalar<NodeKind>();
        if (kind != NodeKind::array && kind != NodeKind::object && kind != NodeKind::shared) {
            out.write_bytes(stored::skip_tree(in));
            return;
        }
        out.write_scalar(in.read_scalar<NodeKind>());
        if (kind == NodeKind::shared) {
            write_reference(in.read_varint(), out, reference);
            return;
        }
        const bool is_unordered = kind == NodeKind::array && stored::read_hash_state_node(in);
        std::vector<ByteView> elements;
        while (ByteReader{in}.read_scalar<NodeKind>() != NodeKind::end) {
            if (is_unordered) {
                elements.push_back(stored::skip_tree(in));
            } else {
                write_node(in, out, reference);
            }
        }
        write_sorted(elements, out, reference,
                     [&](ByteReader& source, stored::ByteWriter& target, ReferenceForm form) {
                         write_node(source, target, form);
                     });
        out.write_scalar(in.read_scalar<NodeKind>());
    }

    void write_sorted(
        const std::vector<ByteView>& elements, stored::ByteWriter& out, ReferenceForm reference,
        std::invocable<ByteReader&, stored::ByteWriter&, ReferenceForm> auto write_element) {
        std::vector<std::pair<std::string, std::size_t>> order;
        order.reserve(elements.size());
        stored::ByteWriter sort_key;
        for (const ByteView element : elements) {
            ByteReader in{element};
            sort_key.truncate();
            write_element(in, sort_key,
                          reference == ReferenceForm::key ? ReferenceForm::digest : reference);
            order.emplace_back(stored::as_text(sort_key.view()), order.size());
        }
        std::ranges::sort(order);
        for (const auto& [bytes, index] : order) {
            if (reference == ReferenceForm::key && !shared_objects_.empty()) {
                ByteReader in{elements[index]};
                write_element(in, out, reference);
            } else {
                out.write_bytes(stored::as_byte_view(bytes));
            }
        }
    }

    void write_reference(std::uint64_t key, stored::ByteWriter& out, ReferenceForm reference) {
        if (reference == ReferenceForm::key) {
            const auto [entry, is_new] = new_keys_.try_emplace(key, old_keys_.size() + 1);
            if (is_new) {
                old_keys_.push_back(key);
            }
            out.write_varint(entry->second);
        } else if (reference == ReferenceForm::digest) {
            const auto [entry, is_new] = digests_.try_emplace(key);
            if (is_new) {
                stored::ByteWriter object;
                ByteReader in{shared_objects_.at(key)};
                write_node(in, object, ReferenceForm::omitted);
                entry->second = XXH3_64bits(object.view().data(), object.size());
            }
            out.write_scalar(entry->second);
        }
    }

    const stored::Walker& walker_;
    const stored::SharedTrees& shared_objects_;
    std::vector<std::uint64_t> old_keys_; ///< In the order of the new ones.
    std::unordered_map<std::uint64_t, std::uint64_t> new_keys_;
    std::unordered_map<std::uint64_t, std::uint64_t> digests_;
};

} // namespace

/// Returns `world` without default values, which a constructor may generate, and with each
/// unordered container sorted and without its hash state. Shared objects are numbered in the order
/// in which the result refers to them.
stored::SerializedWorld canonicalize_world(stored::SerializedWorld world) {
    stored::Catalog& catalog = world.catalog;
    stored::strip_defaults(catalog);
    const stored::Walker walker{catalog.shapes};
    Canonicalizer canonicalizer{walker, world.globals.shared_objects};
    for (std::size_t index = 0; index < catalog.tables.size(); ++index) {
        stored::StoredArchetype& table = catalog.tables[index];
        // Compilers format template arguments differently.
        for (std::string& name : table.unregistered_components) {
            name.erase(std::min(name.find('<'), name.size()));
        }
        // Column by column, so that the keys do not depend on the size of chunks.
        for (std::size_t column = 0; column < table.components.size(); ++column) {
            const ShapeId shape = catalog.types[table.components[column]].shape;
            if (!walker.has_hash_state(shape)) {
                continue;
            }
            for (stored::RowBatch& batch : world.row_batches[index]) {
                const auto bytes = std::make_shared<const Bytes>(
                    canonicalizer.convert_values(shape, batch.columns[column]));
                world.buffer_owners.push_back(bytes);
                batch.columns[column] = *bytes;
            }
        }
    }
    for (auto& [type, value] : world.globals.resources) {
        if (const ShapeId shape = catalog.types[type].shape; walker.has_hash_state(shape)) {
            value = canonicalizer.convert_values(shape, value);
        }
    }
    for (stored::StoredRelation& relation : world.globals.relations) {
        if (const ShapeId shape = catalog.types[relation.type].shape;
            walker.has_hash_state(shape)) {
            relation.values = canonicalizer.convert_values(shape, relation.values);
        }
    }
    world.globals.shared_objects = canonicalizer.convert_shared_objects();
    return world;
}

} // namespace cairn::snapshot
