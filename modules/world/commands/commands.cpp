// Registers, applies and discards commands.
module;

#include <atomic>
#include <cstddef>
#include <utility>
#include <vector>

module cairn;

import :command_buffer;
import :command_group;
import :create_batch;
import :world_impl;

namespace cairn {
namespace {

void register_queue(detail::CommandQueue& queue) noexcept {
    if (detail::WorldImpl* impl = queue.world.try_get()) {
        impl->command_registry.add_queue(queue);
    }
}

void unregister_queue(detail::CommandQueue& queue) noexcept {
    if (detail::WorldImpl* impl = queue.world.try_get()) {
        impl->command_registry.remove_queue(queue);
    }
}

void run_destroy(detail::CommandBuffer& /*buffer*/, Entity entity, World& world) {
    world.destroy(entity);
}

void run_set_child_index(detail::CommandBuffer& buffer, Entity child, World& world) {
    const auto index = buffer.pop<std::size_t>();
    if (world.alive(child)) {
        world.set_child_index(child, index);
    }
}

// Applies the command of `type`, whose header was popped, as part of a group or of `batch`. Returns
// false if it must run by itself.
[[gnu::always_inline]] inline bool try_combine(detail::WorldImpl& world,
                                               detail::CommandBuffer& buffer,
                                               detail::CreateBatch& batch,
                                               const detail::CommandType& type, Entity entity) {
    // A hook may have left an iteration active, which only `run` reports.
    if (type.role > detail::CommandRole::remove ||
        world.iteration_count.load(std::memory_order_relaxed) != 0) {
        return false;
    }
    const auto end = buffer.skip_values(type, buffer.get_begin());
    auto position = end;
    const detail::CommandHeader* const next = buffer.peek_header(position);
    if (next != nullptr &&
        (next->entity == entity || next->type->role == detail::CommandRole::link) &&
        detail::has_next_change(buffer, end, entity)) {
        batch.flush();
        if (detail::try_apply_group(world, buffer, type, entity)) {
            return true;
        }
    }
    return type.write_rows != nullptr &&
           batch.try_apply(type, entity, end, next != nullptr && next->type == &type);
}

} // namespace

constinit const detail::CommandType Commands::destroy_command{
    .run = run_destroy, .values = &detail::type_list<>, .role = detail::CommandRole::destroy};

void Commands::set_child_index(Entity child, std::size_t index) {
    static constexpr detail::CommandType command{run_set_child_index,
                                                 &detail::type_list<std::size_t>};
    reserve<std::size_t>();
    queue_.buffer.push(command, child, index);
}

Commands::Commands(World& world) : queue_{.world = detail::get_world_ref(world)} {
    register_queue(queue_);
}

Commands::Commands(Commands&& other) noexcept : queue_{.world = other.queue_.world} {
    register_queue(queue_);
    swap(other);
}

Commands& Commands::operator=(Commands&& other) noexcept {
    Commands previous{std::move(other)};
    swap(previous);
    return *this;
}

Commands::~Commands() {
    queue_.savepoints.clear();
    discard();
    unregister_queue(queue_);
}

void Commands::swap(Commands& other) noexcept {
    unregister_queue(queue_);
    unregister_queue(other.queue_);
    std::swap(queue_, other.queue_);
    register_queue(queue_);
    register_queue(other.queue_);
}

// Destroying the world frees the buffer, so this is the only expiry check that recording needs.
void Commands::grow_buffer(std::size_t size) {
    queue_.world.get();
    queue_.buffer.reserve(size);
}

// A new row in the archetype without components moves no other row, so this is safe in a loop.
Entity Commands::create_empty_entity() {
    queue_.buffer.has_create_commands = true;
    return queue_.world.get().create_empty_row();
}

void Commands::apply() {
    detail::WorldImpl& impl = queue_.world.get();
    if (empty()) {
        return;
    }
    impl.check_not_iterating("apply commands", detail::ErrorHint::after_loop);
    impl.command_registry.back_up_commands(queue_);
    detail::CommandBuffer& buffer = queue_.buffer;
    detail::CreateBatch batch{impl, buffer};
    while (!buffer.empty()) {
        const auto [type, entity] = buffer.pop<detail::CommandHeader>();
        if (try_combine(impl, buffer, batch, *type, entity)) {
            continue;
        }
        batch.flush_before(*type, entity);
        try {
            type->run(buffer, entity, *impl.owner);
        } catch (...) {
            batch.flush();
            if (type->creates_entity && !queue_.world.is_expired()) {
                detail::discard_created_entity(*impl.owner, entity);
            }
            throw;
        }
    }
    batch.flush();
    buffer.clear();
}

void Commands::discard() {
    if (!empty()) {
        queue_.world.get().discard_commands(queue_);
    }
}

void detail::discard_created_entity(World& world, Entity entity) noexcept {
    WorldImpl& impl = WorldAccess::get_impl(world);
    impl.defer_destruction(entity);
    impl.run_deferred_work();
}

detail::TransactionScope::TransactionScope(World& world, ValueCopier copier)
    : world_{get_world_ref(world)} {
    world_.get().check_replaceable("start a transaction");
    world_.get().command_registry.begin_transaction(copier, get_pending_entities(world));
}

detail::TransactionScope::~TransactionScope() {
    if (WorldImpl* world = world_.try_get()) {
        world->command_registry.end_transaction();
    }
}

World& detail::TransactionScope::request_rollback() {
    world_.get().command_registry.request_rollback();
    return get_world(world_);
}

} // namespace cairn
