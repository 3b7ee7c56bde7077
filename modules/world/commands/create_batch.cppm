// Applies `create` commands whose entities wait in consecutive rows of the archetype without
// components. Those pending rows are removed together, before a command that could observe them.
module;

#include <algorithm>
#include <cstddef>
#include <span>

module cairn:create_batch;

import :archetype_data;
import :chunk_view;
import :command_buffer;
import :component_lookup;
import :entity;
import :entity_index;
import :hook;
import :type_list;
import :world_impl;

namespace cairn::detail {

/// Between `try_apply` and `flush` the world has stale rows, so call
/// `flush_before` before any other command.
class CreateBatch {
public:
    inline CreateBatch(WorldImpl& world, CommandBuffer& buffer) noexcept
        : world_{world}, buffer_{buffer} {}

    /// Applies the command of `type` for `entity`, whose header was popped and whose values reach
    /// to `end`. If `is_run`, the next command has the same type, and more may be applied. Returns
    /// false, and pops nothing, if the command must run by itself.
    [[gnu::always_inline]] inline bool try_apply(const CommandType& type, Entity entity,
                                                 CommandBuffer::Cursor end, bool is_run) noexcept {
        if (world_.observed_types.may_contain(type.components->types) ||
            ((pending_.empty() || pending_.front() != entity) && !try_seek(entity))) {
            return false;
        }
        ArchetypeData& source = *world_.archetypes.find_empty_archetype();
        std::size_t count = 1;
        try {
            if (is_run) {
                count = write_run(type, source);
            } else {
                const RowRef row = world_.push_moved_row(source, *type.components, entity);
                type.write_values(buffer_.get_begin().address, row, source);
                buffer_.seek_read(end);
            }
        } catch (...) {
            return false; // Nothing was written. The command repeats the failed step by itself.
        }
        vacated_count_ += count;
        pending_ = pending_.subspan(count);
        return true;
    }

    /// Removes the pending rows of the applied commands.
    inline void flush() noexcept {
        if (vacated_count_ != 0) {
            world_.remove_vacated_rows(first_location_, vacated_count_);
            vacated_count_ = 0;
        }
        pending_ = {};
    }

    /// Calls `flush`, unless the command of `type` for `entity` runs no hook and changes no row
    /// of the archetype without components.
    [[gnu::always_inline]] inline void flush_before(const CommandType& type,
                                                    Entity entity) noexcept {
        if (vacated_count_ == 0 || !is_independent(type, entity)) {
            flush();
        }
    }

private:
    [[nodiscard, gnu::always_inline]] inline bool is_independent(const CommandType& type,
                                                                 Entity entity) const noexcept {
        if (type.role == CommandRole::set || type.role == CommandRole::destroy) {
            const ChunkInfo* const chunk = world_.find_row(entity).chunk;
            if (chunk == nullptr) {
                return true;
            }
            const TypeSpan types = chunk->archetype->layout.types;
            return !types.empty() &&
                   (type.role == CommandRole::set
                        ? !world_.observed_types.may_contain(type.components->types)
                        : !world_.remove_hook_types.may_contain(types) &&
                              !world_.relations.has_links(entity));
        }
        if (type.role == CommandRole::link) {
            return !world_.hooks.has_hooks(HookEvent::link) && !world_.may_run_unlink_hooks();
        }
        return type.role != CommandRole::remove && type.role != CommandRole::other;
    }

    /// Makes `entity` the first of `pending_`. Returns false if it has no pending row, or if those
    /// are tracked.
    bool try_seek(Entity entity) noexcept {
        const PackedRow location = world_.entity_index.find_location(entity);
        const ArchetypeData* const source = world_.archetypes.find_empty_archetype();
        if (location == invalid_row || world_.unpack_row(location).chunk->archetype != source ||
            source->is_tracked) {
            return false;
        }
        // At the end of a chunk, the batch may continue in the next one.
        if (vacated_count_ == 0 || !pending_.empty() ||
            get_archetype_row(location) != get_archetype_row(first_location_) + vacated_count_) {
            flush();
            first_location_ = world_.entity_index.find_location(entity); // The flush may move it.
        }
        const RowRef row = world_.find_row(entity);
        pending_ = ChunkView{*source, row.chunk->chunk_index}.get_entities().subspan(row.row);
        return true;
    }

    [[nodiscard]] inline std::size_t get_archetype_row(PackedRow location) const noexcept {
        return world_.unpack_row(location).get_view().get_archetype_row();
    }

    /// Returns the number of commands that it applied.
    std::size_t write_run(const CommandType& type, ArchetypeData& source) {
        ChunkView rows = world_.reserve_target_rows(source, *type.components);
        rows.row_count = std::min(rows.row_count, pending_.size());
        rows.row_count = type.write_rows(buffer_, type, rows, pending_.data());
        world_.commit_moved_rows(rows, pending_.data());
        return rows.row_count;
    }

    WorldImpl& world_;
    CommandBuffer& buffer_;
    PackedRow first_location_ = 0;
    std::size_t vacated_count_ = 0;
    std::span<const Entity> pending_; // From the first row after the vacated ones, in one chunk.
};

} // namespace cairn::detail
