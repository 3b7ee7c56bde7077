// Builds the world of a save in a temporary world, under the stored ids.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

module cairn.schema;

import :compiled_schema;
import :enable_bits;
import :link_filter;
import :save_decoder;

namespace cairn::stored {
namespace {

[[noreturn]] void throw_invalid_id(Entity entity, std::size_t row, std::string_view problem) {
    throw RowError{
        ErrorCode::damaged,
        detail::format_text("the id of {} is invalid: {}", detail::format_entity(entity), problem),
        row,
        {}};
}

/// Throws the reason why an entity index of `slot_count` slots rejected `entity`.
[[noreturn]] void throw_rejected_id(Entity entity, std::size_t row, std::uint32_t slot_count) {
    if (entity.index() == 0 || entity.index() > slot_count) {
        throw_invalid_id(
            entity, row,
            detail::format_text("index {} is outside 1..{}", entity.index(), slot_count));
    }
    if (entity.generation() > Entity::last_generation) {
        throw_invalid_id(entity, row,
                         detail::format_text("generation {} exceeds the maximum of {}",
                                             entity.generation(), Entity::last_generation));
    }
    throw_invalid_id(
        entity, row,
        detail::format_text("index {} is already used by another row", entity.index()));
}

/// Validates the entity ids of a save, and determines the free ids.
class EntityIdValidator {
public:
    EntityIdValidator(std::uint32_t slot_count, std::vector<Entity> free_ids,
                      const LoadOptions& options)
        : options_{options}, saved_slot_count_{slot_count}, slot_count_{slot_count},
          free_ids_{std::move(free_ids)} {
        // If the file's size justifies every slot, only the entity index needs to check the ids.
        if (slot_count <= options.max_row_count + free_ids_.size()) {
            required_slot_count_ = slot_count;
        }
        if (options.is_edited && !free_ids_.empty()) {
            const std::uint32_t max_index = std::ranges::max(free_ids_, {}, &Entity::index).index();
            if (const auto limit = std::min<std::uint64_t>(slot_count, get_slot_limit());
                max_index > limit) {
                throw_damaged("the list of free entity ids holds index {}, above the limit of {}",
                              max_index, limit);
            }
            free_generations_.assign(std::size_t{max_index} + 1, not_free);
            for (const Entity entity : free_ids_) {
                free_generations_[entity.index()] = entity.generation();
            }
        }
    }

    /// Validates the ids of some rows, except for duplicates. Returns the slot count that the
    /// entity index now needs. Throws `RowError`.
    std::size_t validate_ids(std::span<const Entity> entities) {
        row_count_ += entities.size();
        if (required_slot_count_ == slot_count_ && !options_.is_edited) {
            return required_slot_count_;
        }
        const std::uint64_t max_index =
            options_.is_edited ? get_slot_limit()
                               : std::min<std::uint64_t>(slot_count_, get_slot_limit());
        for (std::size_t row = 0; row < entities.size(); ++row) {
            const Entity entity = entities[row];
            if (entity.index() > max_index) {
                throw_invalid_id(
                    entity, row,
                    detail::format_text("index {} is far beyond those of the save's entities, "
                                        "and above the limit of {}",
                                        entity.index(), max_index));
            }
            required_slot_count_ = std::max(required_slot_count_, entity.index());
            if (is_free(entity)) {
                if (entity.generation() < free_generations_[entity.index()]) {
                    throw_invalid_id(entity, row,
                                     "it is that of a destroyed entity; a new entity needs no id");
                }
                free_generations_[entity.index()] = not_free;
            }
        }
        slot_count_ = std::max(slot_count_, required_slot_count_);
        if (options_.is_edited) {
            has_row_.resize(std::max<std::size_t>(has_row_.size(), required_slot_count_ + 1ULL));
            for (const Entity entity : entities) {
                has_row_[entity.index()] = 1;
            }
        }
        return required_slot_count_;
    }

    /// Returns whether `entity`, which has no row, may have had one before the save was edited.
    /// That is impossible if another row has its slot.
    [[nodiscard]] bool may_be_deleted(Entity entity) const {
        return options_.is_edited && entity.index() != 0 && entity.index() <= saved_slot_count_ &&
               entity.generation() <= Entity::last_generation && !is_free(entity) &&
               (entity.index() >= has_row_.size() || has_row_[entity.index()] == 0);
    }

    /// Returns the slot count after the last row. Throws if too many slots are unused.
    [[nodiscard]] std::size_t get_final_slot_count() const {
        if (slot_count_ > get_slot_limit()) {
            check_limit(slot_count_ - row_count_ - free_ids_.size(), limits::unused_slots,
                        "unused entity slots");
        }
        return slot_count_;
    }

    /// Returns the ids that `create` must return next.
    [[nodiscard]] std::vector<Entity> take_free_ids() {
        if (options_.is_edited) {
            std::erase_if(free_ids_, [&](Entity entity) { return !is_free(entity); });
        }
        return std::move(free_ids_);
    }

private:
    static constexpr std::uint32_t not_free = ~std::uint32_t{0};

    [[nodiscard]] std::uint64_t get_slot_limit() const {
        return std::max(row_count_, options_.max_row_count) + free_ids_.size() +
               limits::unused_slots;
    }

    [[nodiscard]] inline bool is_free(Entity entity) const {
        return entity.index() < free_generations_.size() &&
               free_generations_[entity.index()] != not_free;
    }

    LoadOptions options_;
    std::uint32_t saved_slot_count_;
    std::uint32_t slot_count_;
    std::vector<Entity> free_ids_;
    std::uint64_t row_count_ = 0;
    std::uint32_t required_slot_count_ = 0;
    // These are by entity index, and only for an edited save.
    std::vector<std::uint32_t> free_generations_; // The next generation of a free slot.
    std::vector<std::uint8_t> has_row_;           // Bytes are faster to set than bits.
};

} // namespace

RowError::RowError(ErrorCode code, const std::string& message, std::size_t row,
                   std::optional<std::size_t> component)
    : Error{code, message}, row_index{row}, component_index{component} {}

RowError::~RowError() = default;

class Loader::Impl {
public:
    Impl(World& world, CompiledSchemaPtr schema, Catalog catalog, WorldGlobals globals,
         const LoadOptions& options)
        : schema_{std::move(schema)}, catalog_{std::move(catalog)}, globals_{std::move(globals)},
          decoder_{schema_.get_compiled(), catalog_, std::move(globals_.shared_objects), world,
                   options.shared_keys},
          builder_{world}, ids_{catalog_.slots, std::move(globals_.free_ids), options},
          tables_(catalog_.tables.size()), is_edited_{options.is_edited} {
        // The order of archetypes is part of the save, so all are created now.
        for (std::size_t index = 0; index < tables_.size(); ++index) {
            if (const auto types = decoder_.try_resolve_components(catalog_.tables[index])) {
                tables_[index].archetype = &builder_.find_or_create_archetype(*types);
            }
        }
    }

    [[nodiscard]] const Catalog& get_catalog() const noexcept { return catalog_; }

    void add_rows(std::size_t table_index, const RowBatch& batch) {
        const StoredArchetype& table = catalog_.tables[table_index];
        if (!std::exchange(tables_[table_index].has_rows, true)) {
            decoder_.prepare_table(table);
        }
        builder_.extend_slots(ids_.validate_ids(batch.entities));
        enable_bits_.add_rows(table_index, tables_[table_index].archetype->row_count,
                              batch.entities.size());
        const std::size_t row_count =
            decoder_.load_rows(builder_, *tables_[table_index].archetype, table, batch);
        if (row_count < batch.entities.size()) {
            throw_rejected_id(batch.entities[row_count], row_count,
                              detail::get_slot_count(builder_.get_world()));
        }
    }

    LoadReport install() {
        builder_.extend_slots(ids_.get_final_slot_count());
        decoder_.load_enable_bits(builder_, enable_bits_, is_edited_,
                                  [&](std::size_t table) -> const detail::ArchetypeData& {
                                      return *tables_[table].archetype;
                                  });
        std::vector<Entity> orphans;
        for (StoredRelation& relation : globals_.relations) {
            if (const detail::ComponentType* type = decoder_.resolve_relation(relation)) {
                orphans.append_range(remove_deleted_links(relation, type->relation_traits));
                decoder_.load_links(builder_, relation);
            }
        }
        if (!builder_.set_free_ids(ids_.take_free_ids())) {
            throw_damaged("the list of free entity ids holds one that is invalid or in use");
        }
        World& temporary = builder_.get_world();
        for (const Entity orphan : orphans) {
            if (temporary.alive(orphan)) {
                temporary.destroy(orphan);
            }
        }
        decoder_.load_resources(builder_, globals_.resources);
        run_migrations(temporary, schema_.get_compiled(), catalog_.game_version);

        std::vector<detail::TypeKey> transient_types;
        for (const TypeDeclaration& declaration : schema_.get_compiled().declarations.types) {
            if (declaration.model_factory == nullptr) {
                transient_types.push_back(declaration.type->get_key());
            }
        }
        LoadReport report = decoder_.build_report();
        builder_.install(transient_types);
        return report;
    }

private:
    struct LoadedTable {
        detail::ArchetypeData* archetype = nullptr;
        bool has_rows = false;
    };

    /// Removes the links of entities that an edit deleted. Returns the entities that `traits`
    /// destroy with those.
    std::vector<Entity> remove_deleted_links(StoredRelation& relation, RelationTraits traits) {
        const World& temporary = builder_.get_world();
        LinkFilter filter = decoder_.make_link_filter(relation);
        std::vector<Entity> orphans;
        filter.remove_links([&](std::size_t, Link link) {
            const bool has_source = temporary.alive(link.source);
            const bool has_target = temporary.alive(link.target);
            if ((!has_source && !ids_.may_be_deleted(link.source)) ||
                (!has_target && !ids_.may_be_deleted(link.target))) {
                filter.throw_invalid_link(link, "refers to an entity that the save never had");
            }
            if (traits.destroy_with_target && has_source != has_target &&
                (has_source || traits.symmetric)) {
                orphans.push_back(has_source ? link.source : link.target);
            }
            return !has_source || !has_target;
        });
        // In an exclusive relation, a link that an edit added has replaced the removed one.
        if (traits.exclusive && !orphans.empty()) {
            std::vector<Entity> linked;
            for (const auto& [source, target] : relation.links) {
                linked.push_back(source);
                if (traits.symmetric) {
                    linked.push_back(target);
                }
            }
            std::sort(linked.begin(), linked.end());
            std::erase_if(
                orphans, [&](Entity orphan) { return std::ranges::binary_search(linked, orphan); });
        }
        return orphans;
    }

    CompiledSchemaPtr schema_;
    Catalog catalog_;
    WorldGlobals globals_;
    SaveDecoder decoder_;
    detail::ReplaceBuilder builder_;
    EntityIdValidator ids_;
    std::vector<LoadedTable> tables_;
    bool is_edited_;
    EnableBitLoader enable_bits_{catalog_, globals_.disabled_sets};
};

Loader::Loader(World& world, const Schema& schema, Catalog catalog, WorldGlobals globals,
               LoadOptions options) {
    CompiledSchemaPtr schema_ptr{schema};
    validate_save(schema_ptr.get_compiled(), catalog, globals);
    impl_ = std::make_unique<Impl>(world, std::move(schema_ptr), std::move(catalog),
                                   std::move(globals), options);
}

Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

const Catalog& Loader::get_catalog() const noexcept {
    return impl_->get_catalog();
}

void Loader::add_rows(std::size_t table_index, const RowBatch& batch) {
    validate_batch(get_catalog(), table_index, batch);
    if (!batch.entities.empty()) {
        impl_->add_rows(table_index, batch);
    }
}

LoadReport Loader::install() {
    return impl_->install();
}

LoadReport load_world(World& world, const Schema& schema, const SerializedWorld& serialized) {
    Metadata metadata = serialized.metadata; // Nothing may fail after `install`.
    LoadOptions options;
    for (const RowBatch& batch : serialized.row_batches | std::views::join) {
        options.max_row_count += batch.entities.size();
    }
    Loader loader{world, schema, serialized.catalog, serialized.globals, options};
    add_all_rows(loader, serialized);
    LoadReport report = loader.install();
    report.metadata = std::move(metadata);
    return report;
}

} // namespace cairn::stored
