// A restore first does all that can fail, including decoding, and only then changes the world.
// The capture is trusted and has the current encoding, so nothing is validated or converted.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

module cairn.schema;

import :column_codec;
import :contexts;
import :enable_bits;
import :entity_locator;
import :restored_relation;
import :row_loader;
import :type_resolver;
import :value_matcher;

namespace cairn::stored {
namespace {

using MemoryRanges = std::vector<std::span<std::byte>>;

struct RestoreContext {
    ValueMatcher& get_matcher() { return matcher ? *matcher : matcher.emplace(load_context); }

    LoadContext load_context;
    std::optional<ValueMatcher> matcher = {}; // A world of plain data needs none.
};

/// The values of one column that is not copied as bytes. Each is retained from the live world, if
/// it is transient or its saved part is unchanged, or else decoded.
class RestoredColumn {
public:
    RestoredColumn(const ResolvedType& resolved, std::size_t index, std::size_t row_count)
        : column_index{index}, type_{*resolved.type}, binding_{*resolved.binding},
          retained_{type_, row_count}, decoded_{type_, row_count} {}

    void propose_shared_objects(ValueMatcher& matcher, std::span<const RowBatch> batches,
                                std::span<const LiveRows> live) const {
        if (!is_comparable() || !binding_.shape_table->walker.has_trees(binding_.stored.shape)) {
            return;
        }
        const ColumnCodec codec{binding_, type_};
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            ByteReader in{batches[batch].columns[column_index]};
            for (const detail::ChunkView& rows : live[batch]) {
                const std::byte* const values = rows.find_values(type_);
                for (std::size_t row = 0; row < rows.row_count; ++row) {
                    matcher.propose_pairs(codec, in,
                                          values != nullptr ? values + row * type_.size : nullptr);
                }
            }
        }
    }

    /// Decodes the values that are not retained. Appends to `relocated` the memory of the others,
    /// which `take_retained_values` leaves uninitialized.
    void prepare_values(RestoreContext& context, std::span<const RowBatch> batches,
                        std::span<const LiveRows> live, MemoryRanges& relocated) {
        // Comparing a trivially copyable value without unsaved state costs more than decoding it.
        const bool may_retain =
            is_comparable() && (type_.relocator != nullptr || binding_.has_unsaved_state);
        const ColumnCodec codec{binding_, type_};
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            Decoder in{batches[batch].columns[column_index], context.load_context};
            for (const detail::ChunkView& rows : live[batch]) {
                std::byte* const values = may_retain ? rows.find_values(type_) : nullptr;
                if (values == nullptr) {
                    decode_values(codec, in, rows.row_count);
                } else if (binding_.stored.transient) {
                    sources_.push_back({values, rows.row_count});
                } else {
                    compare_values(context.get_matcher(), codec, in, values, rows.row_count);
                }
            }
        }
        for (const auto [values, count] : sources_) {
            if (values != nullptr && type_.destroyer != nullptr) {
                relocated.emplace_back(values, count * type_.size);
            }
        }
    }

    void take_retained_values() noexcept {
        for (const auto [values, count] : sources_) {
            if (values != nullptr) {
                retained_.move_from(values, count);
            }
        }
    }

    /// Relocates the next `count` values to the uninitialized `destination`.
    void move_to(std::byte* destination, std::size_t count) noexcept {
        while (count != 0) {
            ValueSource& source = sources_[next_source_];
            const std::size_t moved_count = std::min(count, source.count);
            (source.live_values != nullptr ? retained_ : decoded_)
                .move_to(destination, moved_count);
            destination += moved_count * type_.size;
            count -= moved_count;
            source.count -= moved_count;
            next_source_ += source.count == 0 ? 1 : 0;
        }
    }

    std::size_t column_index; ///< In its table.

private:
    /// Consecutive values that are all retained, or all decoded.
    struct ValueSource {
        std::byte* live_values; // Null if they are decoded.
        std::size_t count;
    };

    /// The values of a tag or of an opaque type are always decoded.
    [[nodiscard]] bool is_comparable() const noexcept {
        return type_.size != 0 && binding_.declaration != nullptr;
    }

    void decode_values(const ColumnCodec& codec, Decoder& in, std::size_t count) {
        if (sources_.empty() || sources_.back().live_values != nullptr) {
            sources_.push_back({nullptr, 0});
        }
        codec.decode_values(in, decoded_.get_end(), count);
        decoded_.commit(count);
        sources_.back().count += count;
    }

    // The window of compared values doubles while they are unchanged, and is one around a change.
    void compare_values(ValueMatcher& matcher, const ColumnCodec& codec, Decoder& in,
                        std::byte* values, std::size_t count) {
        constexpr std::size_t max_window_size = 32;
        bool extends_source = false;
        for (std::size_t row = 0, window_size = 1; row < count;) {
            window_size = std::min({window_size, max_window_size, count - row});
            std::byte* const window = values + row * type_.size;
            if (matcher.skip_if_equal(codec, in, window, window_size)) {
                if (!extends_source) {
                    sources_.push_back({window, 0});
                }
                extends_source = true;
                sources_.back().count += window_size;
                row += window_size;
                window_size *= 2;
            } else if (window_size > 1) {
                window_size = 1;
            } else {
                decode_values(codec, in, 1);
                extends_source = false;
                ++row;
            }
        }
    }

    const detail::ComponentType& type_;
    const Binding& binding_;
    std::vector<ValueSource> sources_;
    std::size_t next_source_ = 0;
    detail::ValueBuffer retained_;
    detail::ValueBuffer decoded_;
};

/// The rows of one archetype. After `prepare_values`, loading them cannot fail.
class RestoredTable {
public:
    RestoredTable(const StoredArchetype& table, std::span<const RowBatch> batches,
                  TypeResolver& resolver, bool includes_padding, EntityLocator& locator)
        : batches_{batches}, types_{resolver.resolve_components(table)} {
        for (std::size_t index = 0; table.rows != 0 && index < table.components.size(); ++index) {
            const ResolvedType& resolved = resolver[table.components[index]];
            if ((resolved.type->size != 0 || resolved.binding->has_encoding) &&
                !is_captured_as_memory(*resolved.binding, includes_padding)) {
                columns_.emplace_back(resolved, index, static_cast<std::size_t>(table.rows));
            }
        }
        for (const RowBatch& batch : batches) {
            if (columns_.empty()) {
                locator.skip_entities(batch.entities);
            } else {
                live_rows_.push_back(locator.locate_entities(batch.entities));
            }
        }
    }

    [[nodiscard]] detail::TypeSpan get_types() const noexcept { return types_; }

    void propose_shared_objects(ValueMatcher& matcher) const {
        for (const RestoredColumn& column : columns_) {
            column.propose_shared_objects(matcher, batches_, live_rows_);
        }
    }

    void prepare_values(RestoreContext& context, MemoryRanges& relocated) {
        for (RestoredColumn& column : columns_) {
            column.prepare_values(context, batches_, live_rows_, relocated);
        }
    }

    void take_retained_values() noexcept {
        for (RestoredColumn& column : columns_) {
            column.take_retained_values();
        }
    }

    void load_rows(detail::RestoreBuilder& builder, detail::ArchetypeData& archetype) noexcept {
        for (const RowBatch& batch : batches_) {
            auto next_column = columns_.begin();
            const auto construct = [&](std::size_t index, std::byte* values, std::size_t first_row,
                                       std::size_t count) {
                next_column = index == 0 ? columns_.begin() : next_column;
                if (next_column != columns_.end() && next_column->column_index == index) {
                    (next_column++)->move_to(values, count);
                } else if (const std::size_t size = types_[index]->size; size != 0) {
                    std::memcpy(values, &batch.columns[index][first_row * size], count * size);
                }
            };
            RowLoader{archetype, types_}.load_rows(builder, batch.entities, construct);
        }
    }

private:
    std::span<const RowBatch> batches_;
    std::vector<const detail::ComponentType*> types_;
    std::vector<RestoredColumn> columns_; // The other columns are copied as bytes.
    std::vector<LiveRows> live_rows_;     // For each batch, unless `columns_` is empty.
};

/// Returns the live value of a resource, or null if there is none or it cannot be retained.
const void* find_comparable_resource(std::span<const detail::ResourceView> live,
                                     const ResolvedType& resolved) {
    const auto found = std::ranges::find(live, resolved.type->get_key(),
                                         [](const auto& view) { return view.type->get_key(); });
    return found != live.end() && !resolved.opaque && !resolved.binding->is_memory_layout_encoding
               ? found->value
               : nullptr;
}

/// Adds the resources that have changed to `builder`, and returns the keys of those it retains.
std::vector<detail::TypeKey> restore_resources(std::span<const StoredResource> stored,
                                               std::span<const detail::ResourceView> live,
                                               const CompiledSchemaPtr& schema,
                                               const TypeResolver& types, RestoreContext& context,
                                               detail::RestoreBuilder& builder) {
    std::vector<detail::TypeKey> retained;
    for (const detail::ResourceView& resource : live) {
        if (schema.is_transient(*resource.type)) {
            retained.push_back(resource.type->get_key());
        }
    }
    for (const auto& [id, bytes] : stored) {
        const detail::ComponentType& type = *types[id].type;
        const ColumnCodec codec{*types[id].binding, type};
        Decoder in{bytes, context.load_context};
        if (const void* value = find_comparable_resource(live, types[id]);
            value != nullptr && context.get_matcher().skip_if_equal(codec, in, value, 1)) {
            retained.push_back(type.get_key());
        } else {
            detail::ValueBuffer decoded{type, 1};
            codec.decode_values(in, decoded.get_end(), 1);
            decoded.commit(1);
            builder.add_resource(decoded);
        }
    }
    return retained;
}

} // namespace

std::vector<OriginRange> capture_origins(const World& world, const SerializedWorld& serialized) {
    const detail::EntityOrigins& origins = detail::get_origins(world);
    if (origins.is_uniform()) {
        return {{~std::uint64_t{0}, origins.get_origin(Entity{})}};
    }
    std::vector<OriginRange> ranges;
    for (const RowBatch& batch : serialized.row_batches | std::views::join) {
        for (const Entity entity : batch.entities) {
            const detail::TimelineId origin = origins.get_origin(entity);
            if (ranges.empty() || ranges.back().origin != origin) {
                ranges.push_back({0, origin});
            }
            ++ranges.back().row_count;
        }
    }
    return ranges;
}

void restore_world(World& world, const CompiledSchemaPtr& schema, const CaptureOptions& options,
                   const SerializedWorld& serialized, std::span<const OriginRange> origins,
                   const std::function<void()>& on_commit) {
    const Catalog& catalog = serialized.catalog;
    const WorldGlobals& globals = serialized.globals;
    RestoreContext context{
        LoadContext{schema.get_compiled(), globals.shared_objects, options.shared_keys}};
    TypeResolver types{schema.get_compiled(), catalog, world};
    // This depends on the schema, not on the catalog: an entity that gains a transient component
    // after this restore must keep its identity for the next one.
    EntityLocator locator{world, schema.has_unsaved_state() ? origins : origins.first(0),
                          catalog.slots};
    std::vector<RestoredTable> tables;
    std::vector<detail::ArchetypeSpec> specs;
    tables.reserve(catalog.tables.size());
    specs.reserve(catalog.tables.size());
    EnableBitLoader enable_bits{catalog, globals.disabled_sets};
    for (const StoredArchetype& table : catalog.tables) {
        enable_bits.add_rows(specs.size(), 0, static_cast<std::size_t>(table.rows));
        tables.emplace_back(table, serialized.row_batches[specs.size()], types,
                            options.includes_padding, locator);
        specs.push_back({tables.back().get_types(), static_cast<std::size_t>(table.rows)});
    }
    detail::RestoreBuilder builder{world, specs, catalog.slots};
    enable_bits.prepare_masks(builder, [&](TypeId id) { return types[id].type; });

    std::vector<RestoredRelation> relations;
    relations.reserve(globals.relations.size());
    for (const StoredRelation& relation : globals.relations) {
        relations.emplace_back(relation, types[relation.type], world, locator);
    }

    const std::vector<detail::ResourceView> live_resources = detail::get_resources(world);
    if (!globals.shared_objects.empty()) {
        ValueMatcher& matcher = context.get_matcher();
        for (const RestoredTable& table : tables) {
            table.propose_shared_objects(matcher);
        }
        for (const auto& [id, bytes] : globals.resources) {
            ByteReader in{bytes};
            matcher.propose_pairs({*types[id].binding, *types[id].type}, in,
                                  find_comparable_resource(live_resources, types[id]));
        }
        for (const RestoredRelation& relation : relations) {
            relation.propose_shared_objects(matcher);
        }
        matcher.adopt_unchanged_objects();
    }
    MemoryRanges relocated;
    for (RestoredTable& table : tables) {
        table.prepare_values(context, relocated);
    }
    std::sort(relocated.begin(), relocated.end(),
              [](auto left, auto right) { return std::less{}(left.data(), right.data()); });
    const std::vector<detail::TypeKey> retained_resources =
        restore_resources(globals.resources, live_resources, schema, types, context, builder);
    for (RestoredRelation& relation : relations) {
        relation.prepare_links(builder, context.load_context,
                               [&]() -> ValueMatcher& { return context.get_matcher(); });
    }
    // The matcher refers to live shared objects, which must be destroyed before `on_reset`.
    context.matcher.reset();

    for (RestoredTable& table : tables) {
        table.take_retained_values();
    }
    for (RestoredRelation& relation : relations) {
        relation.take_retained_values();
    }
    builder.clear_target(globals.free_ids, relocated);
    for (std::size_t index = 0; index < tables.size(); ++index) {
        tables[index].load_rows(builder, builder.get_archetype(index));
    }
    enable_bits.load_bits([&](std::size_t table) -> const detail::ArchetypeData& {
        return builder.get_archetype(table);
    });
    if (on_commit) {
        on_commit();
    }
    builder.finish(retained_resources, locator.take_origins());
}

} // namespace cairn::stored
