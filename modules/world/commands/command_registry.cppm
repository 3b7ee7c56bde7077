// The `Commands` of one world, and the open transactions that may have to roll them back.
//
// A transaction records where each buffer ends. It copies the earlier commands only if they are
// about to be applied or discarded while it is open.
module;

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

module cairn:command_registry;

import :command_buffer;
import :entity;

namespace cairn::detail {

/// Only `add_queue`, `remove_queue` and `append_created` are thread-safe.
class CommandRegistry {
public:
    void add_queue(CommandQueue& queue) noexcept {
        const std::scoped_lock lock{mutex_};
        queue.previous = nullptr;
        queue.next = std::exchange(first_, &queue);
        if (queue.next != nullptr) {
            queue.next->previous = &queue;
        }
    }

    void remove_queue(CommandQueue& queue) noexcept {
        const std::scoped_lock lock{mutex_};
        (queue.previous != nullptr ? queue.previous->next : first_) = queue.next;
        if (queue.next != nullptr) {
            queue.next->previous = queue.previous;
        }
    }

    /// Removes every queue, and frees its commands and its capacity.
    void detach_all() noexcept {
        while (first_ != nullptr) {
            CommandQueue& queue = *first_;
            remove_queue(queue);
            queue.world = {};
            queue.savepoints.clear();
            queue.buffer = {};
        }
    }

    /// Appends to `entities` those that were created for unapplied commands.
    void append_created(std::vector<Entity>& entities) const {
        const auto append = [](void* list, Entity entity) {
            static_cast<std::vector<Entity>*>(list)->push_back(entity);
        };
        const std::scoped_lock lock{mutex_};
        for (const CommandQueue* queue = first_; queue != nullptr; queue = queue->next) {
            queue->buffer.visit_created(append, &entities);
        }
    }

    /// Opens a transaction. `pending` is the result of `get_pending_entities`.
    void begin_transaction(ValueCopier copier, std::vector<Entity> pending) {
        std::vector<bool> has_command(pending.size());
        transactions_.push_back({copier, std::move(pending), std::move(has_command)});
        try {
            for (CommandQueue* queue = first_; queue != nullptr; queue = queue->next) {
                if (!queue->buffer.empty()) {
                    queue->savepoints.push_back({transactions_.size(), queue->buffer.get_end()});
                }
            }
        } catch (...) {
            end_transaction();
            throw;
        }
    }

    void end_transaction() noexcept {
        for (CommandQueue* queue = first_; queue != nullptr; queue = queue->next) {
            if (find_savepoint(*queue) != nullptr) {
                queue->savepoints.pop_back();
            }
        }
        transactions_.pop_back();
    }

    /// Makes the next `reset` restore the commands that the innermost transaction began with.
    inline void request_rollback() noexcept { transactions_.back().is_rolling_back = true; }

    /// Must be called before reading from `queue`. Throws what a transaction's copier throws.
    void back_up_commands(CommandQueue& queue) {
        for (Savepoint& savepoint : queue.savepoints) {
            if (!savepoint.is_consumed) {
                savepoint.backup = queue.buffer.copy_until(
                    savepoint.end, transactions_[savepoint.depth - 1].copier);
                savepoint.is_consumed = true;
            }
        }
    }

    /// Clears `queue`. Commands that cannot be copied stay discarded after a rollback.
    void clear(CommandQueue& queue) noexcept {
        try {
            back_up_commands(queue);
        } catch (...) {
            for (Savepoint& savepoint : queue.savepoints) {
                savepoint.is_consumed = true;
            }
        }
        queue.buffer.clear();
    }

    /// Clears every queue, or does a requested rollback. Returns the entities that the rollback
    /// restores but whose commands no longer exist.
    std::vector<Entity> reset() noexcept {
        if (!transactions_.empty() && std::exchange(transactions_.back().is_rolling_back, false)) {
            return roll_back();
        }
        for (CommandQueue* queue = first_; queue != nullptr; queue = queue->next) {
            clear(*queue);
        }
        return {};
    }

private:
    struct Transaction {
        ValueCopier copier;
        std::vector<Entity> pending; // Sorted.
        std::vector<bool> has_command;
        bool is_rolling_back = false;
    };

    /// Returns the innermost transaction's savepoint, or null if `queue` was empty when it began.
    [[nodiscard]] Savepoint* find_savepoint(CommandQueue& queue) const noexcept {
        return !queue.savepoints.empty() && queue.savepoints.back().depth == transactions_.size()
                   ? &queue.savepoints.back()
                   : nullptr;
    }

    std::vector<Entity> roll_back() noexcept {
        const auto mark_entity = [](void* context, Entity entity) {
            Transaction& innermost = *static_cast<Transaction*>(context);
            const auto found = std::ranges::lower_bound(innermost.pending, entity);
            if (found != innermost.pending.end() && *found == entity) {
                innermost.has_command.begin()[found - innermost.pending.begin()] = true;
            }
        };
        Transaction& transaction = transactions_.back();
        for (CommandQueue* queue = first_; queue != nullptr; queue = queue->next) {
            if (Savepoint* const savepoint = find_savepoint(*queue); savepoint == nullptr) {
                queue->buffer.clear();
            } else {
                if (savepoint->is_consumed) {
                    queue->buffer = std::move(savepoint->backup);
                } else {
                    queue->buffer.truncate(savepoint->end);
                }
                queue->savepoints.pop_back();
            }
            queue->buffer.visit_created(mark_entity, &transaction);
        }
        std::vector<Entity> discarded = std::move(transaction.pending);
        for (std::size_t i = 0; i < discarded.size(); ++i) {
            discarded[i] = transaction.has_command[i] ? Entity{} : discarded[i];
        }
        std::erase(discarded, Entity{});
        return discarded;
    }

    mutable std::mutex mutex_;
    CommandQueue* first_ = nullptr;
    std::vector<Transaction> transactions_;
};

} // namespace cairn::detail
