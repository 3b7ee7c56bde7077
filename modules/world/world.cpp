// The type-erased members of `World` and `Hook`, which forward to `WorldImpl`.
module;

#include <atomic>
#include <cstddef>
#include <utility>
#include <vector>

module cairn;

import :world_impl;

namespace cairn {

detail::RowRef detail::add_components(ComponentLookup& world, Entity entity, const TypeList& list) {
    auto& impl = static_cast<WorldImpl&>(world);
    const PackedRow row = impl.get_packed_row(entity);
    impl.check_not_iterating("add a component");
    return impl.migrate_row(entity, row, list, StructuralChange::add);
}

Hook::Hook() noexcept = default;
Hook::Hook(Hook&& other) noexcept : registration_{std::exchange(other.registration_, {})} {}

Hook::~Hook() {
    reset();
}

Hook& Hook::operator=(Hook&& other) noexcept {
    Hook previous{std::move(other)};
    std::swap(registration_, previous.registration_);
    return *this;
}

void Hook::reset() noexcept {
    const auto [world_ref, key, id, event] = std::exchange(registration_, {});
    if (detail::WorldImpl* world = world_ref.try_get()) {
        const detail::WorldPin pin{*world}; // The hook's function may own the world.
        world->retain_direct_call();
        world->hooks.remove_hook(event, key, id);
        world->update_hook_filters();
    }
}

Hook::operator bool() const noexcept {
    return !registration_.world.is_expired();
}

World::World() : World{WorldOptions{}} {}

World::World(const WorldOptions& options)
    : impl_{new detail::WorldImpl{*this, options}}, lookup_{impl_} {}

World::World(World&& other) noexcept : impl_{std::exchange(other.impl_, nullptr)}, lookup_{impl_} {
    other.lookup_ = nullptr;
    if (impl_ != nullptr) {
        impl_->owner = this;
    }
}

World& World::operator=(World&& other) noexcept {
    World previous{std::move(other)};
    std::swap(impl_, previous.impl_);
    std::swap(lookup_, previous.lookup_);
    if (impl_ != nullptr) {
        impl_->owner = this;
    }
    return *this;
}

World::~World() {
    if (impl_ != nullptr) {
        impl_->release();
    }
}

detail::CreatedRow World::create_row(const detail::TypeList& list) {
    impl_->check_not_iterating("create an entity");
    return impl_->create_row(list);
}

bool World::destroy(Entity entity) {
    detail::WorldImpl& impl = *impl_;
    const detail::PackedRow row = impl.entity_index.find_location(entity);
    if (row == detail::invalid_row) {
        return false;
    }
    impl.check_not_iterating("destroy an entity");
    if (!impl.relations.empty() || impl.hooks.get_last_id() != 0) [[unlikely]] {
        return impl.destroy_with_hooks(entity, row);
    }
    impl.destroy_row(entity, row);
    return true;
}

void World::clear() {
    impl_->check_not_iterating("clear the world", detail::ErrorHint::after_loop);
    impl_->relations.check_not_walked("clear the world");
    impl_->command_registry.reset();
    impl_->clear();
    impl_->relations.clear();
    impl_->finish_reset();
}

std::size_t World::size() const noexcept {
    return impl_->entity_count;
}

void World::remove_components(Entity entity, const detail::TypeList& list) {
    detail::WorldImpl& impl = *impl_;
    const detail::PackedRow row = impl.get_packed_row(entity);
    if (impl.iteration_count.load(std::memory_order_relaxed) != 0 ||
        impl.remove_hook_types.may_contain(list.types)) [[unlikely]] {
        impl.remove_with_hooks(entity, list);
    } else {
        impl.migrate_row(entity, row, list, detail::StructuralChange::remove);
    }
}

void World::remove_component(Entity entity, const detail::TypeList& list, detail::TypeKey key) {
    detail::WorldImpl& impl = *impl_;
    const detail::PackedRow row = impl.get_packed_row(entity);
    if (impl.iteration_count.load(std::memory_order_relaxed) != 0) [[unlikely]] {
        impl.remove_with_hooks(entity, list);
    } else if (impl.remove_hook_types.may_contain(key)) [[unlikely]] {
        impl.remove_hooked_component(entity, row, list, key);
    } else {
        impl.migrate_row(entity, row, list, detail::StructuralChange::remove);
    }
}

Archetype& World::archetype_of(Entity entity) {
    return detail::to_public_archetype(*impl_->get_row(entity).chunk->archetype);
}

const Archetype& World::archetype_of(Entity entity) const {
    return detail::to_public_archetype(*impl_->get_row(entity).chunk->archetype, false);
}

Archetypes<Archetype> World::archetypes() {
    return Archetypes<>{impl_->archetypes.get_all()};
}

Archetypes<const Archetype> World::archetypes() const {
    return Archetypes<const Archetype>{impl_->archetypes.get_all(), false};
}

void* World::store_resource(const detail::ComponentType& type, void* value,
                            detail::MoveFunction move) {
    return impl_->resources.set(type, value, move);
}

void* World::get_resource(const detail::ComponentType& type) const {
    void* value = find_resource(type);
    if (value == nullptr) [[unlikely]] {
        impl_->resources.throw_missing(type);
    }
    return value;
}

void* World::find_resource(const detail::ComponentType& type) const noexcept {
    return impl_->resources.find(type);
}

bool World::erase_resource(const detail::ComponentType& type) noexcept {
    return impl_->resources.erase(type);
}

Hook World::add_hook(detail::HookEvent event, const detail::ComponentType* type,
                     detail::HookCallback callback) {
    const detail::TypeKey key = type != nullptr ? type->get_key() : detail::reset_hook_key;
    if (type != nullptr && event != detail::HookEvent::link && event != detail::HookEvent::unlink) {
        impl_->archetypes.check_unambiguous(*type);
        impl_->check_not_relation(key);
    }
    impl_->retain_direct_call();
    Hook hook;
    hook.registration_ = {detail::get_world_ref(*this), key,
                          impl_->hooks.add_hook(event, key, std::move(callback)), event};
    impl_->update_hook_filters();
    return hook;
}

void World::reserve_rows(const detail::TypeList& list, std::size_t count) {
    impl_->check_not_iterating("reserve rows", detail::ErrorHint::after_loop);
    impl_->reserve_archetype(list, count);
}

void World::trim() noexcept {
    impl_->trim();
    impl_->copy_plans.clear();
}

WorldStats World::stats() const noexcept {
    WorldStats stats{.entities = size(),
                     .archetypes = impl_->archetypes.get_all().size(),
                     .chunks = impl_->chunk_pool.get_chunk_count(),
                     .bytes_reserved = impl_->chunk_pool.get_allocated_bytes(),
                     .index_bytes = impl_->entity_index.get_allocated_bytes(),
                     .rows_shifted = impl_->shifted_row_count};
    stats.empty_chunks = stats.chunks;
    for (const detail::ArchetypeData* archetype : impl_->archetypes.get_all()) {
        stats.empty_chunks -= archetype->used_chunk_count;
        stats.bytes_used += archetype->row_count * archetype->layout.row_bytes;
    }
    return stats;
}

const WorldOptions& World::options() const noexcept {
    return impl_->archetypes.get_options();
}

void World::validate() const {
    impl_->validate();
    impl_->relations.validate();
}

} // namespace cairn
