// Executes the plan of a copy. All that can fail comes first: it reserves memory, constructs the
// values that are not plain bytes in a staging buffer, and adds links. Then it writes the rows.
module;

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

module cairn;

import :archetype_table;
import :compact_link_table;
import :copy_context;
import :copy_plan;
import :leaf_copy;
import :link_copier;
import :store;
import :world_impl;

namespace cairn::detail {
namespace {

// The hooks that a finished copy must run. It does not refer to the plan, which a hook may reuse.
struct CopyHooks {
    void run(WorldImpl& world) const {
        for (const auto& [entity, archetype] : entities) {
            world.run_add_and_set_hooks(
                entity, archetype->layout.types,
                std::span{root_results}.first(entity == existing_root ? root_results.size() : 0));
        }
        for (const auto& [key, link] : links) {
            world.run_link_hooks(key, link);
        }
    }

    std::vector<std::pair<Entity, const ArchetypeData*>> entities = {};
    std::vector<std::pair<TypeKey, Link>> links = {};
    Entity existing_root = {};
    std::vector<SetResult> root_results = {};
};

class TreeCopier {
public:
    /// `existing_archetype` is that of the request's existing root, or null.
    TreeCopier(CopyContext& context, const ArchetypeData* existing_archetype) noexcept
        : context_{context}, request_{context.request}, plan_{context.plan},
          target_{context.target}, links_{context}, existing_archetype_{existing_archetype} {
        plan_.added_links.clear();
        plan_.disabled_nodes.clear();
    }
    TreeCopier(const TreeCopier&) = delete;
    TreeCopier& operator=(const TreeCopier&) = delete;

    ~TreeCopier() {
        if (!is_written_) [[unlikely]] {
            links_.remove_links();
            for (const StagedColumn& column : plan_.staged_columns) {
                column.method.type->destroy(column.values, column.constructed_count);
            }
        }
        plan_.staged_columns.resize(plan_.planned_staged_count);
    }

    /// Does all that can fail. `root_has_links` describes the existing root.
    void prepare_copies(bool root_has_links) {
        reserve_rows();
        links_.collect_links(!root_has_links);
        if (!plan_.staged_columns.empty()) {
            stage_values();
        }
        for (const NodeGroup& group : plan_.groups) {
            if (has_enable_masks(*group.source)) [[unlikely]] {
                collect_disabled_nodes(group);
            }
        }
        if (existing_archetype_ != nullptr) {
            prepare_existing_root();
        }
        links_.add_links();
        if (target_.observed_types.has_any() || target_.hooks.has_hooks(HookEvent::link)) {
            collect_hooks();
        }
    }

    /// Returns the root of the last copy.
    Entity write_copies() noexcept {
        is_written_ = true;
        if (existing_archetype_ != nullptr) {
            write_existing_root();
        }
        for (std::size_t copy = 0; copy < request_.copy_count; ++copy) {
            for (const NodeGroup& group : plan_.groups) {
                if (&group != existing_root_group_) {
                    append_rows(group);
                }
            }
            for (const auto& [node, mask] : plan_.disabled_nodes) {
                mask->set_disabled(target_.entity_index.find_location(plan_.ids[node]), true);
            }
            links_.insert_template_links();
            if (request_.roots != nullptr) {
                request_.roots->push_back(plan_.ids[plan_.root_node]);
            }
        }
        context_.free_dead_ids();
        return plan_.ids[plan_.root_node];
    }

    std::unique_ptr<CopyHooks> hooks; ///< Null if there are none.

private:
    void reserve_rows() {
        const std::size_t copy_count = request_.copy_count;
        if (copy_count > 1 && copy_count > EntityIndex::max_slot_count / plan_.entities.size()) {
            fail(ErrorCode::limit,
                 "cannot make {} copies of {} entities, because a world cannot have more than "
                 "4,294,967,294 entities",
                 copy_count, plan_.entities.size());
        }
        target_.entity_index.reserve(context_.get_new_entity_count());
        if (request_.roots != nullptr) {
            *request_.roots = reserve_entity_list(copy_count);
        }
        bool may_have_moved_rows = false;
        for (const auto& [archetype, count] : plan_.row_counts) {
            const std::size_t row_count = archetype->row_count + count * copy_count;
            if (row_count > archetype->chunks.size() * archetype->layout.capacity) [[unlikely]] {
                may_have_moved_rows = may_have_moved_rows || !archetype->layout.has_full_size();
                target_.reserve_chunks(*archetype, row_count);
            }
        }
        if (may_have_moved_rows) {
            plan_.locate_rows(context_.source);
        }
    }

    [[nodiscard]] std::size_t get_staged_size(std::size_t column_index) const noexcept {
        const StagedColumn& column = plan_.staged_columns[column_index];
        return (column_index < request_.overrides.size() ? 1 : column.sources.size()) *
               request_.copy_count * column.method.type->size;
    }

    void allocate_staging_memory() {
        std::size_t size = 0;
        for (std::size_t i = 0; i < plan_.staged_columns.size(); ++i) {
            size += get_staged_size(i) + plan_.staged_columns[i].method.type->alignment;
        }
        if (size > plan_.staging_memory.size()) {
            plan_.staging_memory = AlignedBuffer{size};
        }
        std::byte* next = plan_.staging_memory.data();
        for (std::size_t i = 0; i < plan_.staged_columns.size(); ++i) {
            StagedColumn& column = plan_.staged_columns[i];
            const std::size_t alignment_mask = column.method.type->alignment - 1;
            column.values = next + (-reinterpret_cast<std::uintptr_t>(next) & alignment_mask);
            next = column.values + get_staged_size(i);
        }
    }

    void stage_values() {
        plan_.staged_sources.resize(plan_.staged_source_count);
        const void** source = plan_.staged_sources.data();
        for (const NodeGroup& group : plan_.groups) {
            for (const CopiedColumn& column : plan_.get_columns(group)) {
                if (column.gather == nullptr && column.source != nullptr) {
                    plan_.staged_columns[column.staged_index].sources = {source, group.node_count};
                    for (std::size_t i = 0; i < group.node_count; ++i) {
                        *source++ = plan_.rows[group.first_node + i].get_value(*column.source);
                    }
                }
            }
        }
        allocate_staging_memory();
        if (!request_.overrides.empty()) {
            stage_overrides();
        }
        if (plan_.staged_columns.size() > request_.overrides.size()) {
            context_.cloner.construct_values(
                std::span{plan_.staged_columns}.subspan(request_.overrides.size()),
                request_.copy_count, context_);
        }
    }

    [[nodiscard]] const NodeGroup& get_root_group() const noexcept {
        return *std::ranges::find(plan_.groups, plan_.root_node, &NodeGroup::first_node);
    }

    void stage_overrides() {
        for (const CopiedColumn& column : plan_.get_columns(get_root_group())) {
            if (column.source == nullptr) {
                const FillValue& value = request_.overrides[column.staged_index];
                StagedColumn& staged = plan_.staged_columns[column.staged_index];
                value.fill(staged.values, request_.copy_count, value.value);
                staged.constructed_count = request_.copy_count;
            }
        }
    }

    void collect_disabled_nodes(const NodeGroup& group) {
        // By index, since preparing a mask may append to the lists of the target's archetypes.
        for (std::size_t i = 0; i < group.source->enable_masks.size(); ++i) {
            const EnableMask& source_mask = *group.source->enable_masks[i];
            const auto replaced = std::ranges::find(plan_.replaced_keys, source_mask.key,
                                                    &std::pair<TypeKey, TypeKey>::first);
            const TypeKey key =
                replaced != plan_.replaced_keys.end() ? replaced->second : source_mask.key;
            if (group.target->layout.find_column(key) == nullptr ||
                (group.first_node == plan_.root_node && is_in_existing_root(key))) {
                continue;
            }
            for (std::size_t node = group.first_node; node < group.first_node + group.node_count;
                 ++node) {
                if (source_mask.is_disabled(
                        context_.source.entity_index.find_location(plan_.entities[node]))) {
                    plan_.disabled_nodes.emplace_back(node, &target_.prepare_enable_mask(key));
                }
            }
        }
    }

    [[nodiscard]] bool is_in_existing_root(TypeKey key) const noexcept {
        return existing_archetype_ != nullptr &&
               existing_archetype_->layout.find_column(key) != nullptr;
    }

    // Edges are cached by a key of the list's address and hash. This cancels the address.
    void prepare_existing_root() {
        existing_root_group_ = &get_root_group();
        root_types_.types = existing_root_group_->target->layout.types;
        for (const ComponentType* type : root_types_.types) {
            root_types_.hash += type->get_key();
        }
        root_types_.hash ^= reinterpret_cast<std::uintptr_t>(&root_types_);
        target_.archetypes.find_or_create_edge(
            target_.find_row(request_.existing_root).chunk->archetype, root_types_,
            StructuralChange::add, target_.chunk_pool);
    }

    void collect_hooks() {
        CopyHooks collected{.existing_root = request_.existing_root};
        for (std::size_t copy = 0; copy < request_.copy_count; ++copy) {
            for (const NodeGroup& group : plan_.groups) {
                if (target_.observed_types.may_contain(group.target->layout.types)) {
                    for (std::size_t i = 0; i < group.node_count; ++i) {
                        collected.entities.emplace_back(
                            context_.predict_id(group.first_node + i, copy), group.target);
                    }
                }
            }
        }
        if (existing_archetype_ != nullptr && !existing_archetype_->layout.types.empty()) {
            for (const ComponentType* type : root_types_.types) {
                collected.root_results.push_back(
                    get_set_result(is_in_existing_root(type->get_key()), false));
            }
        }
        if (target_.hooks.has_hooks(HookEvent::link)) {
            collected.links = plan_.added_links;
        }
        if (!collected.entities.empty() || !collected.links.empty()) {
            hooks = std::make_unique<CopyHooks>(std::move(collected));
        }
    }

    void write_existing_root() noexcept {
        const Entity root = plan_.ids[plan_.root_node] = request_.existing_root;
        const RowRef row = target_.migrate_row(root, target_.entity_index.find_location(root),
                                               root_types_, StructuralChange::add);
        if (!existing_archetype_->layout.types.empty()) {
            plan_.locate_rows(context_.source); // An original may have replaced the root's old row.
        }
        write_values(*existing_root_group_, row.get_view(), plan_.root_node);
    }

    [[gnu::always_inline]] inline void append_rows(const NodeGroup& group) noexcept {
        for (std::size_t node = group.first_node, end = node + group.node_count; node < end;) {
            const ChunkView rows = group.target->is_tail_full()
                                       ? target_.reserve_rows(*group.target, end - node)
                                       : get_free_tail_rows(*group.target, end - node);
            target_.entity_index.allocate_ids({&plan_.ids[node], rows.row_count},
                                              target_.get_first_location(rows));
            std::memcpy(rows.get_entities().data(), &plan_.ids[node],
                        rows.row_count * sizeof(Entity));
            write_values(group, rows, node);
            target_.commit_rows(rows);
            node += rows.row_count;
        }
    }

    [[gnu::always_inline]] inline void write_values(const NodeGroup& group, const ChunkView& rows,
                                                    std::size_t first_node) noexcept {
        const std::span<const SourceRow> sources{&plan_.rows[first_node], rows.row_count};
        for (const CopiedColumn& column : plan_.get_columns(group)) {
            std::byte* const values = rows.get_values(*column.target);
            if (column.gather != nullptr) {
                column.gather(values, sources, *column.source);
            } else {
                StagedColumn& staged = plan_.staged_columns[column.staged_index];
                column.target->type->relocate(values, staged.values, sources.size());
                staged.values += sources.size() * column.target->size;
                staged.constructed_count -= sources.size();
            }
        }
    }

    CopyContext& context_;
    const CopyRequest& request_;
    CopyPlan& plan_;
    WorldImpl& target_;
    LinkCopier links_;
    const ArchetypeData* existing_archetype_;
    const NodeGroup* existing_root_group_ = nullptr;
    TypeList root_types_; // All that the existing root will have.
    bool is_written_ = false;
};

// Returns the plan to `slot`, without the buffers that are too large to retain.
void cache_plan(std::unique_ptr<CopyPlan>& slot, std::unique_ptr<CopyPlan> plan) noexcept {
    if (plan->staging_memory.size() > CopyPlanCache::max_staging_bytes) {
        plan->staging_memory = {};
    }
    if (plan->added_links.size() > CopyPlanCache::max_node_count) {
        std::exchange(plan->added_links, {});
    }
    if (plan->entities.size() <= CopyPlanCache::max_node_count) {
        slot = std::move(plan);
    }
}

struct RootState {
    const ArchetypeData* existing_archetype; // Of the existing root, or null.
    bool has_links;                          // Of the existing root.
    bool is_cacheable;
    bool is_leaf;
};

[[gnu::noinline]] Entity run_plan(const WorldImpl& source, WorldImpl& target,
                                  const CopyRequest& request, const ValueCloner& cloner,
                                  std::unique_ptr<CopyPlan>& slot, const RootState& state) {
    const auto& [existing_archetype, root_has_links, is_cacheable, is_leaf] = state;
    // An exception destroys the plan, and the archetypes that it created.
    std::unique_ptr<CopyPlan> plan = slot ? std::move(slot) : std::make_unique<CopyPlan>();
    Store::RollbackGuard guard{target};
    if (!is_cacheable || !plan->try_reuse(target, request, cloner, is_leaf)) [[unlikely]] {
        plan->build(source, target, request, cloner, existing_archetype);
        if (!is_cacheable) {
            plan->key.reset();
        }
    }
    if (request.copy_count == 0) {
        return {};
    }

    Entity root;
    std::unique_ptr<CopyHooks> hooks;
    {
        CopyContext context{source, target, request, cloner, *plan};
        TreeCopier copier{context, existing_archetype};
        copier.prepare_copies(root_has_links);
        guard.commit();
        root = copier.write_copies();
        hooks = std::move(copier.hooks);
    }
    cache_plan(slot, std::move(plan));
    if (hooks != nullptr) {
        hooks->run(target);
    }
    return root;
}

} // namespace

Entity copy_tree(World& target_world, const CopyRequest& request, const ValueCloner& cloner) {
    const WorldImpl& source = WorldAccess::get_impl(*request.source);
    WorldImpl& target = WorldAccess::get_impl(target_world);
    const RowRef root_row = source.find_row(request.root);
    const ChunkInfo* const root_chunk = root_row.chunk;
    if (root_chunk == nullptr) {
        fail(ErrorCode::dead_entity, "{} is not alive, so it cannot be copied",
             format_entity(request.root));
    }
    request.mode == CopyMode::clone
        ? target.check_not_iterating("clone an entity", ErrorHint::use_select)
        : target.check_not_iterating("instantiate a prefab");

    const Entity existing_root = request.existing_root;
    const ArchetypeData* const existing_archetype =
        existing_root ? target.get_row(existing_root).chunk->archetype : nullptr;
    const bool root_has_links = existing_root && target.relations.has_links(existing_root);
    const bool is_cacheable = &source == &target && !root_has_links &&
                              (!existing_root || existing_archetype->layout.types.empty());
    const CompactLinkTable* const hierarchy = source.relations.get_hierarchy();
    const bool is_leaf =
        hierarchy == nullptr || hierarchy->get_first_child(request.root.index()) == 0;
    std::uint64_t hash =
        (is_leaf ? ~std::uint64_t{root_chunk->archetype->creation_index} : request.root.id()) * 4 +
        (request.mode == CopyMode::clone ? 2U : 0U) + (existing_root ? 1U : 0U);
    for (const FillValue& value : request.overrides) {
        hash += value.type->get_key();
    }

    std::unique_ptr<CopyPlan>& slot = target.copy_plans.get_slot(hash);
    if (is_leaf && is_cacheable && slot &&
        can_copy_leaf(target, request, cloner, *slot, *root_chunk->archetype)) {
        return copy_leaf(target, request, cloner, *slot, root_row);
    }
    return run_plan(source, target, request, cloner, slot,
                    {existing_archetype, root_has_links, is_cacheable, is_leaf});
}

} // namespace cairn::detail
