// Applies consecutive commands for one entity with one move of its row.
//
// A group follows the same edges as the separate calls, so it creates the same archetypes. The row
// would only have been the last of each intermediate archetype, so skipping those changes no order.
// All that can fail happens before the move. A command that is not added to the group runs by
// itself afterwards, and then reports its own error.
module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

module cairn:command_group;

import :archetype_data;
import :archetype_table;
import :command_buffer;
import :component_lookup;
import :component_type;
import :enable_mask;
import :entity;
import :entity_index;
import :hook;
import :set_operation;
import :store;
import :type_key;
import :type_list;
import :world_impl;

namespace cairn::detail {

/// Whether `entity` has a `set` or `remove` command from `position` on, with only links and its own
/// enable commands before that.
inline bool has_next_change(const CommandBuffer& buffer, CommandBuffer::Cursor position,
                            Entity entity) noexcept {
    while (const CommandHeader* const header = buffer.peek_header(position)) {
        const CommandRole role = header->type->role;
        if (role != CommandRole::link && (header->entity != entity || role > CommandRole::link)) {
            return false;
        }
        if (role <= CommandRole::remove) {
            return true;
        }
        position = buffer.skip_values(*header->type, position);
    }
    return false;
}

class CommandGroup {
public:
    /// `entity` is at `location`. The header of its first command was popped from `buffer`.
    inline CommandGroup(WorldImpl& world, CommandBuffer& buffer, Entity entity,
                        PackedRow location) noexcept
        : world_{world}, buffer_{buffer}, entity_{entity}, location_{location},
          source_{*world.unpack_row(location).chunk->archetype} {}

    /// Applies the command of `first_type` and those that can be combined with it. Returns false,
    /// and pops nothing, if it must run by itself.
    inline bool try_apply(const CommandType& first_type) {
        if (!try_extend(&first_type, buffer_.get_begin())) {
            return false;
        }
        while (!has_set_hooks_ && try_run_links()) {
            CommandBuffer::Cursor position = buffer_.get_begin();
            if (const CommandType* const type = buffer_.peek_header(position)->type;
                !try_extend(type, position)) {
                break;
            }
        }
        move_row();
        if (has_set_hooks_) [[unlikely]] {
            run_last_hooks();
        }
        return true;
    }

private:
    static constexpr std::size_t max_step_count = 64;

    struct Step {
        const CommandType* type;
        std::byte* values;
        const ArchetypeData* previous; // The entity's archetype before this command.
    };

    /// Adds the command of `type`, whose values are at `position`, and those after it. Pops them,
    /// and reserves the row that they lead to. Returns false if it adds none.
    inline bool try_extend(const CommandType* type, CommandBuffer::Cursor position) noexcept {
        const std::size_t old_step_count = step_count_;
        try {
            Store::RollbackGuard guard{world_};
            ArchetypeData* target = edge_ != nullptr ? edge_->target : &source_;
            CommandBuffer::Cursor end;
            while (ArchetypeData* const next = try_add_step(*type, position.address, *target)) {
                target = next;
                end = position = buffer_.skip_values(*type, position);
                const CommandHeader* const header = buffer_.peek_header(position);
                if (header == nullptr || header->entity != entity_ || has_set_hooks_) {
                    break;
                }
                type = header->type;
            }
            if (step_count_ != old_step_count) {
                const ArchetypeEdge& edge = world_.archetypes.find_or_create_edge(source_, *target);
                reserve_row(*target);
                edge_ = &edge;
                buffer_.seek_read(end);
            }
            guard.commit();
        } catch (...) {
            step_count_ = old_step_count;
            has_set_hooks_ = false;
            if (edge_ != nullptr) {
                reserve_row(*edge_->target); // It takes back the chunk that the rollback released.
            }
        }
        return step_count_ != old_step_count;
    }

    inline void reserve_row(ArchetypeData& target) {
        if (target.is_tail_full()) [[unlikely]] {
            world_.reserve_chunks(target, target.row_count + 1);
        }
    }

    /// Returns the archetype after the command of `type`, or null if it cannot be added.
    inline ArchetypeData* try_add_step(const CommandType& type, std::byte* values,
                                       ArchetypeData& previous) {
        if (type.role > CommandRole::disable || step_count_ == max_step_count) {
            return nullptr;
        }
        const TypeList& list = *type.components;
        ArchetypeData* target = &previous;
        if (type.role <= CommandRole::remove) {
            const bool is_set = type.role == CommandRole::set;
            const bool has_hooks =
                (is_set ? world_.observed_types : world_.remove_hook_types).may_contain(list.types);
            if ((has_hooks && (!is_set || step_count_ == 0)) || has_opposite_step(type)) {
                return nullptr;
            }
            const auto change = is_set ? StructuralChange::add : StructuralChange::remove;
            const ArchetypeEdge* const edge = world_.archetypes.find_edge(&previous, list, change);
            target = edge != nullptr
                         ? edge->target
                         : world_.archetypes
                               .find_or_create_edge(&previous, list, change, world_.chunk_pool)
                               .target;
            if (target == &source_) {
                return nullptr; // A write before the first move marks the source's chunk.
            }
            has_set_hooks_ = has_hooks;
        } else if (type.role == CommandRole::disable &&
                   previous.layout.find_typed_column(*list.types.front()) != nullptr) {
            world_.prepare_enable_mask(list.types.front()->get_key());
        }
        steps_[step_count_++] = {&type, values, &previous};
        return target;
    }

    /// Whether the group removes a component that `type` sets, or sets one that `type` removes.
    [[nodiscard]] inline bool has_opposite_step(const CommandType& type) const noexcept {
        const auto opposite =
            type.role == CommandRole::set ? CommandRole::remove : CommandRole::set;
        for (const Step& step : get_steps()) {
            if (step.type->role == opposite &&
                std::ranges::find_first_of(step.type->components->types, type.components->types, {},
                                           &ComponentType::get_key, &ComponentType::get_key) !=
                    step.type->components->types.end()) {
                return true;
            }
        }
        return false;
    }

    /// Runs the link commands before the next change to the entity. Links do not depend on rows, so
    /// they can precede the move. Returns false if there is no such link.
    inline bool try_run_links() {
        CommandBuffer::Cursor position = buffer_.get_begin();
        const CommandHeader* header = buffer_.peek_header(position);
        if (header == nullptr || header->type->role != CommandRole::link ||
            world_.hooks.has_hooks(HookEvent::link) || world_.may_run_unlink_hooks() ||
            !has_next_change(buffer_, buffer_.get_begin(), entity_)) {
            return false;
        }
        try {
            while (header->type->role == CommandRole::link) {
                buffer_.seek_read(position);
                header->type->run(buffer_, header->entity, *world_.owner);
                position = buffer_.get_begin();
                header = buffer_.peek_header(position);
            }
        } catch (...) {
            move_row();
            throw;
        }
        return true;
    }

    inline void move_row() noexcept {
        const RowRef row = world_.migrate_row(entity_, location_, *edge_);
        for (const auto& [type, values, previous] : get_steps()) {
            if (type->role == CommandRole::set) {
                type->write_values(values, row, *previous);
            } else if (type->role != CommandRole::remove) {
                write_enable_bit(*type, *previous);
            }
            // Appending the row would have marked the last chunk, unless that is full.
            if (previous->is_tracked && previous != &source_ && previous->row_count != 0 &&
                previous->tail_row_count != previous->layout.full_capacity) [[unlikely]] {
                previous->mark_changed(previous->tail.id);
            }
        }
    }

    void write_enable_bit(const CommandType& type, const ArchetypeData& previous) noexcept {
        const ComponentType& component = *type.components->types.front();
        if (EnableMask* const mask = find_enable_mask(*edge_->target, component.get_key());
            mask != nullptr && previous.layout.find_typed_column(component) != nullptr) {
            mask->set_disabled(world_.entity_index.find_location(entity_),
                               type.role == CommandRole::disable);
        }
    }

    /// Only the last command may have hooks, which run after it.
    [[gnu::noinline]] void run_last_hooks() {
        const Step& step = get_steps().back();
        const TypeSpan types = step.type->components->types;
        std::array<SetResult, TypeList::max_size> results{};
        std::ranges::transform(types, results.begin(), [&](const ComponentType* type) {
            return get_set_result(step.previous->layout.find_column(type->get_key()) != nullptr,
                                  std::ranges::contains(step.type->values->types, type));
        });
        world_.run_add_and_set_hooks(entity_, types, std::span{results}.first(types.size()));
    }

    [[nodiscard]] inline std::span<const Step> get_steps() const noexcept {
        return {steps_.data(), step_count_};
    }

    WorldImpl& world_;
    CommandBuffer& buffer_;
    Entity entity_;
    PackedRow location_;
    ArchetypeData& source_;
    const ArchetypeEdge* edge_ = nullptr; // To the archetype after the last step.
    bool has_set_hooks_ = false;          // Of the last step.
    std::size_t step_count_ = 0;
    std::array<Step, max_step_count> steps_;
};

/// `CommandGroup::try_apply`, or false if `entity` is dead.
[[gnu::noinline]] bool try_apply_group(WorldImpl& world, CommandBuffer& buffer,
                                       const CommandType& first_type, Entity entity) {
    const PackedRow location = world.entity_index.find_location(entity);
    return location != invalid_row &&
           CommandGroup{world, buffer, entity, location}.try_apply(first_type);
}

} // namespace cairn::detail
