// One call of `copy_tree`: its worlds, its plan, and the ids that its copies will have.
module;

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

module cairn:copy_context;

import :copy_plan;
import :entity;
import :tree_copy;
import :world_impl;

namespace cairn::detail {

/// It predicts ids, so the target must allocate none before the copies do.
class CopyContext final : public ReferenceMap {
public:
    inline CopyContext(const WorldImpl& source_world, WorldImpl& target_world,
                       const CopyRequest& copy_request, const ValueCloner& value_cloner,
                       CopyPlan& copy_plan) noexcept
        : source{source_world}, target{target_world}, request{copy_request}, cloner{value_cloner},
          plan{copy_plan} {}

    [[nodiscard]] inline bool is_same_world() const noexcept { return &source == &target; }

    /// Returns how many entities the copies add.
    [[nodiscard]] inline std::size_t get_new_entity_count() const noexcept {
        return plan.entities.size() * request.copy_count - (request.existing_root ? 1 : 0);
    }

    [[nodiscard]] inline Entity predict_id(std::size_t node,
                                           std::size_t copy_index) const noexcept {
        if (request.existing_root && node >= plan.root_node) {
            return node == plan.root_node ? request.existing_root
                                          : target.entity_index.peek_id(node - 1);
        }
        return target.entity_index.peek_id(copy_index * plan.entities.size() + node);
    }

    Entity map_entity(Entity entity, std::size_t copy_index) override {
        if (const std::optional<std::size_t> node = plan.find_node(entity)) {
            return predict_id(*node, copy_index);
        }
        if (is_same_world() || !entity) {
            return entity;
        }
        if (!dead_ids_) {
            dead_ids_.emplace();
        }
        const auto [entry, is_new] = dead_ids_->by_original.try_emplace(entity);
        if (is_new) {
            const std::size_t offset = get_new_entity_count() + dead_ids_->in_order.size();
            target.entity_index.reserve(offset + 1);
            entry->second = dead_ids_->in_order.emplace_back(target.entity_index.peek_id(offset));
        }
        return entry->second;
    }

    /// Consumes the dead ids that `map_entity` returned. Call it after the copies have theirs.
    inline void free_dead_ids() noexcept {
        if (dead_ids_) [[unlikely]] {
            std::vector<Entity>& ids = dead_ids_->in_order;
            for (Entity& id : ids) {
                id = target.entity_index.allocate_id();
            }
            for (; !ids.empty(); ids.pop_back()) {
                target.entity_index.free_id(ids.back());
            }
        }
    }

    const WorldImpl& source;
    WorldImpl& target;
    const CopyRequest& request;
    const ValueCloner& cloner;
    CopyPlan& plan;

private:
    struct DeadIds {
        std::unordered_map<Entity, Entity> by_original;
        std::vector<Entity> in_order;
    };

    std::optional<DeadIds> dead_ids_;
};

} // namespace cairn::detail
