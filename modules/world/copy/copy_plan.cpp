// Builds the plan of a copy, and checks whether a cached one still applies.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :compact_link_table;
import :copy_plan;
import :store;

namespace cairn::detail {
namespace {

// A `Size` of zero stands for any size.
template <std::size_t Size>
void gather_values(std::byte* destination, std::span<const SourceRow> rows,
                   const ChunkColumn& column) noexcept {
    const std::size_t size = Size != 0 ? Size : column.size;
    const std::size_t offset = column.offset;
    for (const SourceRow& row : rows) {
        std::memcpy(destination, row.chunk + offset + row.row * size, size);
        destination += size;
    }
}

GatherFunction select_gather_function(std::size_t size) noexcept {
    constexpr std::size_t step = 4;
    static constexpr auto functions = []<std::size_t... Index>(std::index_sequence<Index...>) {
        return std::array<GatherFunction, sizeof...(Index)>{gather_values<Index * step>...};
    }(std::make_index_sequence<17>{});
    return functions[size % step == 0 && size / step < functions.size() ? size / step : 0];
}

const ChunkColumn* find_chunk_column(const ArchetypeData& archetype, TypeKey key) noexcept {
    return &archetype.layout.columns[archetype.layout.find_column(key)->column_index];
}

// The address distinguishes two types that have one key, and the descriptions of two plug-ins.
OverrideKey get_override_key(const FillValue& value) noexcept {
    return {value.type, value.type->layout_hash, value.value != nullptr};
}

class CopyPlanner {
public:
    CopyPlanner(CopyPlan& plan, const Store& source, Store& target, const CopyRequest& request,
                const ValueCloner& cloner, const ArchetypeData* existing_archetype) noexcept
        : plan_{plan}, source_{source}, target_{target}, request_{request}, cloner_{cloner},
          existing_archetype_{existing_archetype} {}

    /// Returns false if the plan depends on which entities are pending.
    bool build_plan() && {
        collect_tree();
        assign_nodes();
        plan_.columns.clear();
        plan_.replaced_keys.clear();
        plan_.staged_columns.clear();
        plan_.staged_source_count = 0;
        for (const FillValue& value : request_.overrides) {
            plan_.staged_columns.push_back({.method = {.type = value.type}});
        }
        for (NodeGroup& group : plan_.groups) {
            plan_group(group);
        }
        plan_.planned_staged_count = plan_.staged_columns.size();
        count_target_rows();
        return !pending_entities_.has_value();
    }

private:
    struct TreeEntry {
        Entity entity;
        const ArchetypeData* archetype;
        std::uint32_t child_count = 0;
    };

    struct PlannedType {
        CopyMethod method;
        const ChunkColumn* source = nullptr; // Null for a tag and an override.
        std::size_t override_index = 0;
    };

    /// Appends `entity` to `entries_` and returns true, unless it is pending.
    bool try_add_entry(Entity entity) {
        const ArchetypeData* const archetype = source_.find_row(entity).chunk->archetype;
        if (archetype->layout.types.empty() && !pending_entities_) {
            pending_entities_ = get_pending_entities(*request_.source);
        }
        if (entity == request_.existing_root ||
            (pending_entities_ && std::ranges::binary_search(*pending_entities_, entity))) {
            return false;
        }
        entries_.push_back({entity, archetype});
        return true;
    }

    /// Lists the tree breadth first.
    void collect_tree() {
        if (!try_add_entry(request_.root)) {
            fail(ErrorCode::invalid_argument,
                 "{} comes from cairn::Commands and has no components yet; apply the commands "
                 "before copying it",
                 format_entity(request_.root));
        }
        const CompactLinkTable* const hierarchy = source_.relations.get_hierarchy();
        for (std::size_t i = 0; hierarchy != nullptr && i < entries_.size(); ++i) {
            for (std::uint32_t child = hierarchy->get_first_child(entries_[i].entity.index());
                 child != 0; child = hierarchy->get_next_sibling(child)) {
                if (try_add_entry(source_.entity_index.find_entity(child))) {
                    ++entries_[i].child_count;
                }
            }
        }
    }

    /// Orders the entities by archetype, as a save's rows are, and then breadth first.
    void assign_nodes() {
        std::vector<std::uint32_t>& order = plan_.sorted_nodes;
        order.resize(entries_.size());
        std::iota(order.begin(), order.end(), 0U);
        std::ranges::sort(order, {}, [&](std::uint32_t entry) {
            return std::uint64_t{entries_[entry].archetype->creation_index} << 32U | entry;
        });
        std::vector<std::uint32_t> nodes(entries_.size()); // By entry.
        const bool is_root_separate = existing_archetype_ != nullptr || !request_.overrides.empty();
        plan_.entities.clear();
        plan_.groups.clear();
        for (std::uint32_t node = 0; node < order.size(); ++node) {
            const TreeEntry& entry = entries_[order[node]];
            if (node == 0 || plan_.groups.back().source != entry.archetype ||
                (is_root_separate && order[node - 1] == 0)) {
                plan_.groups.push_back({.source = entry.archetype, .first_node = node});
            }
            ++plan_.groups.back().node_count;
            plan_.entities.push_back(entry.entity);
            nodes[order[node]] = node;
        }
        plan_.root_node = nodes.front();
        std::ranges::sort(order, {}, [&](std::uint32_t node) { return plan_.entities[node]; });
        plan_.rows.resize(order.size());
        plan_.ids.resize(order.size());

        if (nodes.size() > 1) {
            plan_.tree.reset(*source_.relations.get_hierarchy(), plan_.entities, plan_.root_node);
            for (std::size_t i = 0, first_child = 1; i < entries_.size(); ++i) {
                if (const std::size_t count = entries_[i].child_count; count != 0) {
                    plan_.tree.set_children(nodes[i], std::span{nodes}.subspan(first_child, count));
                    first_child += count;
                }
            }
        }
    }

    /// Lists the types that `group` gets from its originals and, for the root, from the overrides.
    void collect_types(const NodeGroup& group, bool is_root) {
        const std::span<const FillValue> overrides =
            request_.overrides.first(is_root ? request_.overrides.size() : 0);
        const auto is_retained = [&](TypeKey key) {
            return is_root && existing_archetype_ != nullptr &&
                   existing_archetype_->layout.find_column(key) != nullptr;
        };
        planned_types_.clear();
        for_each_column(*group.source, [&](const ChunkColumn& column) {
            const TypeKey key = column.type->get_key();
            if (is_retained(key) ||
                (request_.mode == CopyMode::instantiate && key == get_type_key<Prefab>()) ||
                std::ranges::any_of(overrides, [&](const FillValue& value) {
                    return value.value != nullptr && value.type->get_key() == key;
                })) {
                return;
            }
            const CopyMethod method = cloner_.find_method(*column.type, "component");
            if (method.type->get_key() != key) {
                plan_.replaced_keys.emplace_back(key, method.type->get_key());
            }
            planned_types_.push_back(
                {method, column.size != 0 ? find_chunk_column(*group.source, key) : nullptr});
        });
        for (std::size_t i = 0; i < overrides.size(); ++i) {
            const TypeKey key = overrides[i].type->get_key();
            target_.archetypes.check_unambiguous(*overrides[i].type);
            if (!is_retained(key) &&
                std::ranges::none_of(planned_types_, [&](const PlannedType& planned) {
                    return planned.method.type->get_key() == key;
                })) {
                planned_types_.push_back({{overrides[i].type}, nullptr, i});
            }
        }
    }

    void plan_group(NodeGroup& group) {
        const bool is_root = group.first_node == plan_.root_node;
        collect_types(group, is_root);
        types_.clear();
        for (const PlannedType& planned : planned_types_) {
            types_.push_back(planned.method.type);
        }
        if (is_root && existing_archetype_ != nullptr) {
            types_.append_range(existing_archetype_->layout.types);
        }
        group.target = &target_.archetypes.find_or_create(types_, target_.chunk_pool);

        group.first_column = plan_.columns.size();
        for (const auto& [method, source, override_index] : planned_types_) {
            if (method.type->size == 0) {
                continue;
            }
            CopiedColumn column{source, find_chunk_column(*group.target, method.type->get_key()),
                                nullptr, override_index};
            if (source != nullptr && method.binding == nullptr) {
                column.gather = select_gather_function(source->size);
            } else if (source != nullptr) {
                column.staged_index = plan_.staged_columns.size();
                plan_.staged_columns.push_back({.method = method});
                plan_.staged_source_count += group.node_count;
            }
            plan_.columns.push_back(column);
        }
        group.column_count = plan_.columns.size() - group.first_column;
    }

    void count_target_rows() {
        auto& counts = plan_.row_counts;
        counts.clear();
        for (const NodeGroup& group : plan_.groups) {
            counts.emplace_back(group.target, group.node_count);
        }
        std::ranges::sort(counts, {},
                          [](const auto& count) { return count.first->creation_index; });
        std::size_t last = 0;
        for (std::size_t i = 1; i < counts.size(); ++i) {
            if (counts[i].first == counts[last].first) {
                counts[last].second += counts[i].second;
            } else {
                counts[++last] = counts[i];
            }
        }
        counts.resize(last + 1);
    }

    CopyPlan& plan_;
    const Store& source_;
    Store& target_;
    const CopyRequest& request_;
    const ValueCloner& cloner_;
    const ArchetypeData* existing_archetype_;
    std::optional<std::vector<Entity>> pending_entities_; // Listed on demand.
    std::vector<TreeEntry> entries_;
    std::vector<PlannedType> planned_types_;
    std::vector<const ComponentType*> types_;
};

} // namespace

void CopyPlan::build(const Store& source, Store& target, const CopyRequest& request,
                     const ValueCloner& cloner, const ArchetypeData* existing_archetype) {
    key.reset();
    override_keys.clear();
    for (const FillValue& value : request.overrides) {
        override_keys.push_back(get_override_key(value));
    }
    if (CopyPlanner{*this, source, target, request, cloner, existing_archetype}.build_plan()) {
        key = make_plan_key(target, request, cloner);
    }
    locate_rows(source);
}

// The plan of an entity without children suits every such entity of its archetype.
bool CopyPlan::try_reuse(const Store& world, const CopyRequest& request, const ValueCloner& cloner,
                         bool is_leaf) noexcept {
    if (key != make_plan_key(world, request, cloner) || is_leaf != (entities.size() == 1) ||
        !std::ranges::equal(override_keys, request.overrides, {}, {}, get_override_key)) {
        return false;
    }
    if (is_leaf) {
        entities.front() = request.root;
    } else if (entities[root_node] != request.root ||
               !tree.matches_table(*world.relations.get_hierarchy())) {
        return false;
    }
    return locate_rows(world);
}

bool CopyPlan::locate_rows(const Store& source) noexcept {
    const CompactRecordView records = source.entity_index.get_compact_view();
    const PackedRow row_mask = source.entity_index.pack_row(1, 0) - 1;
    const Entity* entity = entities.data();
    SourceRow* row = rows.data();
    for (const NodeGroup& group : groups) {
        PackedRow chunk_location = invalid_row; // Most rows share the previous one's chunk.
        const std::byte* chunk_data = nullptr;
        for (const Entity* const end = entity + group.node_count; entity != end; ++entity) {
            PackedRow location = 0;
            if (!records.find(*entity, location) || (location & ~row_mask) != chunk_location) {
                location = source.entity_index.find_location(*entity);
                if (location == invalid_row ||
                    source.unpack_row(location).chunk->archetype != group.source) {
                    return false;
                }
                chunk_location = location & ~row_mask;
                chunk_data = source.unpack_row(location).chunk->data;
            }
            *row++ = {chunk_data, location & row_mask};
        }
    }
    return true;
}

std::optional<std::size_t> CopyPlan::find_node(Entity entity) const noexcept {
    const auto found = std::ranges::lower_bound(sorted_nodes, entity, {},
                                                [&](std::uint32_t node) { return entities[node]; });
    if (found == sorted_nodes.end() || entities[*found] != entity) {
        return std::nullopt;
    }
    return *found;
}

} // namespace cairn::detail
