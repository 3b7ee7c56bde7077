// A world's archetypes, in the order of their creation, and the cached edges between them.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

module cairn:archetype_table;

import :archetype;
import :archetype_data;
import :chunk_layout;
import :chunk_pool;
import :component_type;
import :enable_mask;
import :hash_map;
import :owned_type;
import :type_key;
import :type_list;
import :type_registry;

namespace cairn::detail {

enum class StructuralChange : std::uint8_t { add, remove };

namespace {

std::vector<const ComponentType*> get_target_types(const ArchetypeData* source, TypeSpan changed,
                                                   StructuralChange change) {
    if (source == nullptr) {
        return {changed.begin(), changed.end()};
    }
    std::vector<const ComponentType*> types = source->layout.types;
    for (const ComponentType* type : changed) {
        std::erase_if(types, [&](const auto* old) { return old->get_key() == type->get_key(); });
        if (change == StructuralChange::add) {
            types.push_back(type);
        }
    }
    return types;
}

std::uint64_t hash_names(TypeSpan types) {
    std::uint64_t hash = 0;
    for (const ComponentType* type : types) {
        hash += std::hash<std::string>{}(get_portable_name(*type));
    }
    return hash;
}

} // namespace

/// Whether `types` has exactly the components in `pattern`, where a placeholder in `pattern`
/// matches a type of its name.
bool matches_placeholders(TypeSpan pattern, TypeSpan types) {
    const auto is_matched = [&](const ComponentType* expected) {
        return std::ranges::any_of(types, [&](const ComponentType* type) {
            return is_placeholder(*expected) ? get_portable_name(*type) == expected->name
                                             : type->get_key() == expected->get_key();
        });
    };
    return pattern.size() == types.size() && std::ranges::all_of(pattern, is_matched);
}

/// Whether `archetype` has exactly the components `types`.
bool has_exact_types(const ArchetypeData& archetype, TypeSpan types) noexcept {
    return archetype.layout.types.size() == types.size() &&
           std::ranges::all_of(types, [&](const ComponentType* type) {
               return archetype.layout.find_column(type->get_key()) != nullptr;
           });
}

class ArchetypeTable {
public:
    explicit ArchetypeTable(const WorldOptions& options) : options_{options} {}

    /// Returns the archetype with exactly `types`. If it is missing, it is created at the index of
    /// its placeholder archetype, or else as the last.
    ArchetypeData& find_or_create(TypeSpan types, ChunkPool& pool) {
        const std::size_t old_count = archetypes_.size();
        auto placeholder = placeholders_.end();
        if (!placeholders_.empty()) {
            for (auto [next, end] = placeholders_.equal_range(hash_names(types)); next != end;
                 ++next) {
                if (matches_placeholders(next->second->layout.types, types)) {
                    placeholder = next;
                }
            }
        }
        ArchetypeData& archetype = find_or_append(types, pool);
        if (placeholder != placeholders_.end() && archetypes_.size() != old_count) {
            // The placeholder stays in `nodes_`, because stale matches and users may point at it.
            archetype.creation_index = placeholder->second->creation_index;
            archetypes_[archetype.creation_index] = &archetype;
            archetypes_.pop_back();
            placeholders_.erase(placeholder);
            ++replacement_count_;
        }
        return archetype;
    }

    /// As `find_or_create`, but a new archetype is always the last. `types` may hold placeholders.
    ArchetypeData& find_or_append(TypeSpan types, ChunkPool& pool) {
        std::uint64_t hash = 0;
        for (const ComponentType* type : types) {
            hash += type_registry_.register_type(*type).get_key();
        }
        for (auto [next, end] = nodes_.equal_range(hash); next != end; ++next) {
            if (has_exact_types(*next->second, types)) {
                return *next->second;
            }
        }

        std::vector<const ComponentType*> registered(types.size());
        std::ranges::transform(types, registered.begin(), [&](const ComponentType* type) {
            return find_type(type->get_key());
        });
        auto archetype = std::make_unique<ArchetypeNode>(registered, options_);
        pool.register_archetype(*archetype);
        archetype->creation_index = static_cast<std::uint32_t>(archetypes_.size());
        occupied_words_.resize(archetypes_.size() / 64 + 1);
        if (archetypes_.size() == archetypes_.capacity()) {
            archetypes_.reserve(2 * archetypes_.size() + 8);
        }
        const auto node = nodes_.emplace(hash, std::move(archetype));
        if (std::ranges::any_of(types, [](const auto* type) { return is_placeholder(*type); })) {
            try {
                placeholders_.emplace(hash_names(types), node->second.get());
            } catch (...) {
                nodes_.erase(node);
                throw;
            }
        }
        if (types.empty()) {
            empty_archetype_ = node->second.get();
        }
        ++revision_;
        return *archetypes_.emplace_back(node->second.get());
    }

    /// Returns the archetype without components, or null if it does not exist.
    [[nodiscard]] inline ArchetypeData* find_empty_archetype() const noexcept {
        return empty_archetype_;
    }

    /// Counts the replaced placeholder archetypes. Each changed an element of `get_all`.
    [[nodiscard]] inline std::uint64_t get_replacement_count() const noexcept {
        return replacement_count_;
    }

    /// Returns the edge that is cached for `list`, or null. A null `source` stands for creation.
    [[nodiscard]] inline const ArchetypeEdge* find_edge(const ArchetypeData* source,
                                                        const TypeList& list,
                                                        StructuralChange change) const noexcept {
        return (source != nullptr ? source->edges : root_edges_).find(get_edge_key(list, change));
    }

    /// As `find_edge`, but creates the edge and its target if they are missing.
    const ArchetypeEdge& find_or_create_edge(ArchetypeData* source, const TypeList& list,
                                             StructuralChange change, ChunkPool& pool) {
        if (const ArchetypeEdge* cached = find_edge(source, list, change)) {
            return *cached;
        }
        for (const ComponentType* type : list.types) {
            check_unambiguous(*type);
        }
        ArchetypeData& target = find_or_create(get_target_types(source, list.types, change), pool);
        return source != nullptr
                   ? add_edge(*source, get_edge_key(list, change), target)
                   : root_edges_.insert(get_edge_key(list, change), make_edge(list.types, target));
    }

    /// Returns the edge from `source` to `target`, which may differ in any components.
    inline const ArchetypeEdge& find_or_create_edge(ArchetypeData& source, ArchetypeData& target) {
        const TypeKey key = mix_hash(reinterpret_cast<std::uintptr_t>(&target));
        const ArchetypeEdge* const cached = source.edges.find(key);
        return cached != nullptr ? *cached : add_edge(source, key, target);
    }

    /// Destroys all but the first `count` archetypes. The others must hold no chunks.
    void truncate(std::size_t count) noexcept {
        if (count >= archetypes_.size()) {
            return;
        }
        archetypes_.resize(count);
        const auto is_removed = [&](const ArchetypeData* data) {
            return data->creation_index >= count;
        };
        const auto has_removed_target = [&](const auto& edge) { return is_removed(edge.target); };
        if (empty_archetype_ != nullptr && is_removed(empty_archetype_)) {
            empty_archetype_ = nullptr;
        }
        root_edges_.erase_if(has_removed_target);
        for (ArchetypeData* archetype : archetypes_) {
            archetype->edges.erase_if(has_removed_target);
        }
        std::erase_if(placeholders_, [&](const auto& entry) { return is_removed(entry.second); });
        std::erase_if(nodes_, [&](const auto& entry) { return is_removed(entry.second.get()); });
    }

    /// Changes the size of the chunks of `archetype` to `bytes`, which is in `size_class`. Moves no
    /// value.
    void set_chunk_size(ArchetypeData& archetype, std::size_t bytes, std::uint32_t size_class,
                        const ChunkPool& pool) noexcept {
        archetype.layout.set_size(bytes);
        archetype.size_class = size_class;
        pool.column_index.update_offsets(archetype.layout, archetype.indexed_columns);
        if (archetype.used_chunk_count == 0) {
            archetype.tail_row_count = archetype.layout.capacity;
        }
        ++resize_count_;
        ++revision_;
    }

    /// Changes when an archetype is added or replaced, its chunks are resized, or a component gets
    /// an enable mask.
    [[nodiscard]] inline std::uint64_t get_revision() const noexcept { return revision_; }
    inline void advance_revision() noexcept { ++revision_; }
    [[nodiscard]] inline std::uint64_t get_resize_count() const noexcept { return resize_count_; }

    /// Returns a bit for each of 64 archetypes from the creation index 64 * `word_index`, which is
    /// set if the archetype has rows.
    [[nodiscard]] inline std::uint64_t get_occupied_bits(std::size_t word_index) const noexcept {
        return occupied_words_[word_index];
    }
    inline void update_occupied_bit(const ArchetypeData& archetype) noexcept {
        set_row_bit(occupied_words_.data(), archetype.creation_index,
                    archetype.used_chunk_count != 0);
    }

    /// Returns the component type with `key`, or null if no archetype has had it.
    [[nodiscard]] inline const OwnedType* find_type(TypeKey key) const noexcept {
        return type_registry_.find_type(key);
    }

    /// Throws if `type` is known to differ from the registered type with its key.
    void check_unambiguous(const ComponentType& type) const {
        if (const OwnedType* registered = find_type(type.get_key())) {
            registered->check_same_type(type);
        }
    }

    [[nodiscard]] inline const std::vector<ArchetypeData*>& get_all() const noexcept {
        return archetypes_;
    }
    [[nodiscard]] inline const WorldOptions& get_options() const noexcept { return options_; }

private:
    static inline TypeKey get_edge_key(const TypeList& list, StructuralChange change) noexcept {
        // Cheaper than `TypeList::get_key`, whose mixing `hash` does not need.
        const std::uint64_t address = reinterpret_cast<std::uintptr_t>(&list);
        return ((address + std::to_underlying(change)) * 0x9E3779B97F4A7C15U ^ list.hash) | 1U;
    }

    /// Returns an edge to `target` that has a target column for each of `types`.
    template <std::ranges::sized_range Types>
    static std::unique_ptr<ArchetypeEdge> make_edge(const Types& types, ArchetypeData& target) {
        auto edge = std::make_unique<ArchetypeEdge>(
            &target, std::make_unique<const ChunkColumn*[]>(types.size()));
        std::ranges::transform(types, edge->target_columns.get(), [&](const ComponentType* type) {
            const ColumnEntry* entry = target.layout.find_column(type->get_key());
            return entry != nullptr && type->size != 0 ? &target.layout.columns[entry->column_index]
                                                       : nullptr;
        });
        return edge;
    }

    static const ArchetypeEdge& add_edge(ArchetypeData& source, TypeKey key,
                                         ArchetypeData& target) {
        return source.edges.insert(
            key,
            make_edge(std::views::transform(source.layout.columns, &ChunkColumn::type), target));
    }

    HashMap<ArchetypeEdge> root_edges_;
    ArchetypeData* empty_archetype_ = nullptr;
    WorldOptions options_;
    TypeRegistry type_registry_;
    std::vector<ArchetypeData*> archetypes_;
    // By the sum of their types' keys.
    std::unordered_multimap<std::uint64_t, std::unique_ptr<ArchetypeNode>> nodes_;
    std::vector<std::uint64_t> occupied_words_;
    // The elements of `archetypes_` that have placeholder types, by the hash of their types' names.
    std::unordered_multimap<std::uint64_t, ArchetypeData*> placeholders_;
    std::uint64_t replacement_count_ = 0;
    std::uint64_t resize_count_ = 0;
    std::uint64_t revision_ = 0;
};

} // namespace cairn::detail
