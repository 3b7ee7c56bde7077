// Recording, applying and discarding commands.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;

namespace {

struct CommandsFixture {
    cairn::World world;
    cairn::Commands commands{world};
};

struct alignas(256) LargeComponent {
    std::array<int, 5000> numbers{};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(commands, CommandsFixture)

BOOST_AUTO_TEST_CASE(are_recorded_in_a_loop_and_applied_in_order) {
    world.create_many(2000, Position{}, Dwarf{});
    world.create();
    world.query<const Dwarf*>().each([&](Entity entity, const Dwarf* dwarf) {
        if (dwarf != nullptr) {
            const Entity child = commands.create(Health{1});
            BOOST_CHECK(world.alive(child) && !world.has<Health>(child));
            commands.set(child, Health{2}, std::make_unique<int>(3));
            commands.link<ChildOf>(child, entity);
            commands.remove<Dwarf>(entity);
        }
    });
    world.query<Dwarf>().each([&] { check_error([&] { commands.apply(); }, {"after the loop"}); });
    commands.apply();
    BOOST_CHECK(commands.empty() && world.query<Dwarf>().empty());
    int sum = 0;
    for (auto [child, health, pointer] : world.query<Health, std::unique_ptr<int>>()) {
        sum += health.points + *pointer + int{world.has<Position>(world.target<ChildOf>(child))};
    }
    BOOST_CHECK(sum == 2000 * 6);
    world.validate();
}

BOOST_AUTO_TEST_CASE(skip_a_dead_entity_whose_slot_was_reused) {
    const Entity destroyed = world.create(Dwarf{});
    const Entity other = world.create(Elf{});
    Entity slot_successor;
    const auto hook = world.on_add<Name>(
        [&](cairn::World& current, Entity) { slot_successor = current.create(Dwarf{}); });
    commands.destroy(destroyed);
    commands.set(other, Name{});
    commands.set(destroyed, SelfReferential{1});
    commands.remove<Dwarf>(destroyed);
    commands.link<ChildOf>(other, destroyed);
    commands.destroy(destroyed);
    commands.apply();
    BOOST_CHECK(slot_successor.index() == destroyed.index() && world.has<Dwarf>(slot_successor));
    BOOST_CHECK(SelfReferential::instance_count == 0 &&
                world.sources<ChildOf>(slot_successor).empty());
}

BOOST_AUTO_TEST_CASE(store_large_and_overaligned_values) {
    for (int iteration = 0; iteration < 3; ++iteration) {
        LargeComponent large;
        large.numbers.back() = iteration;
        commands.create(Health{});
        const Entity entity = commands.create(SelfReferential{iteration}, large, Dwarf{});
        commands.apply();
        BOOST_CHECK(world.get<LargeComponent>(entity).numbers.back() == iteration);
        BOOST_CHECK(world.get<SelfReferential>(entity).value() == iteration);
    }
}

BOOST_AUTO_TEST_CASE(leak_nothing_if_never_applied) {
    const Entity existing = world.create(Health{});
    Entity created;
    {
        cairn::Commands temporary{world};
        created = temporary.create(SelfReferential{1});
        temporary.set(existing, SelfReferential{2});
        commands = std::move(temporary);
    }
    BOOST_CHECK(world.alive(created) && SelfReferential::instance_count == 2);
    commands.discard();
    BOOST_CHECK(!world.alive(created) && SelfReferential::instance_count == 0);

    world.query<Health>().each(
        [&] { created = cairn::Commands{world}.create(SelfReferential{3}); });
    BOOST_CHECK(!world.alive(created) && world.size() == 1);

    std::optional<cairn::World> temporary_world{std::in_place};
    commands = cairn::Commands{*temporary_world};
    commands.create(SelfReferential{4});
    temporary_world.reset();
    commands.discard();
    BOOST_CHECK(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(commands_after_a_failure_stay_recorded) {
    const Entity entity = world.create();
    commands.set(entity, Dwarf{});
    commands.link<ChildOf>(entity, entity);
    commands.set(entity, Elf{});
    check_error([&] { commands.apply(); }, {"cycle"});
    BOOST_CHECK(world.has<Dwarf>(entity) && !world.has<Elf>(entity));
    commands.apply();
    BOOST_CHECK(world.has<Elf>(entity));
}

BOOST_AUTO_TEST_CASE(hooks_may_record_and_apply_commands) {
    const auto hook = world.on_add<Health>([&](cairn::World& current, Entity entity) {
        if (const int points = current.get<Health>(entity).points; points > 0) {
            commands.create(Health{points - 1}, make_long_name(points));
            if (points % 100 == 0) {
                commands.apply();
            }
        }
    });
    commands.create(Health{3000});
    commands.apply();
    BOOST_CHECK(world.query<Health>().count() == 3001 && commands.empty());
}

BOOST_AUTO_TEST_CASE(a_loop_skips_the_entities_that_it_creates_at_any_chunk_size) {
    for (const std::size_t chunk_bytes : {64U, 16384U}) {
        for (const std::size_t empty_entity_count : {0U, 1U, 8U, 13U}) {
            cairn::World tested_world{{.chunk_bytes = chunk_bytes, .min_entities_per_chunk = 1}};
            tested_world.create(Dwarf{});
            tested_world.destroy(tested_world.create());
            tested_world.create_many(empty_entity_count);
            const std::vector<Entity> expected = tested_world.query<>().select();
            cairn::Commands tested_commands{tested_world};
            std::vector<Entity> visited;
            tested_world.query<>().each([&](Entity entity) {
                visited.push_back(entity);
                tested_commands.create(Elf{});
            });
            BOOST_CHECK(visited == expected);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_reset_discards_earlier_commands) {
    commands.create(SelfReferential{1});
    world.clear();
    const Entity entity = commands.create(Health{});
    commands.apply();
    BOOST_CHECK(world.size() == 1 && world.has<Health>(entity) &&
                SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_SUITE_END()
