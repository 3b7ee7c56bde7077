// An operation whose allocation or copy throws leaves the world as it was.
#include "support/allocations.hpp"
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;
using cairn::World;

namespace {

struct Likes {};

// Small chunks, so that most operations need a new one.
World make_populated_world() {
    World world{{.chunk_bytes = 256, .min_entities_per_chunk = 2}};
    for (int i = 0; i < 21; ++i) {
        const Entity entity = world.create(SelfReferential{i}, make_long_name(i));
        world.set(world.create(SelfReferential{i}), Health{i});
        world.link<Likes>(Entity::from_id(1), world.create(Health{i}));
        if (i > 0) {
            world.link<cairn::ChildOf>(entity, Entity::from_id(1));
        }
    }
    static_cast<void>(world.query<const Health>().changed<Health>());
    world.trim();
    return world;
}

std::string format_contents(const World& world) {
    world.validate();
    std::string text = std::to_string(SelfReferential::instance_count);
    for (const cairn::Archetype& archetype : world.archetypes()) {
        text += "\n";
        for (std::size_t row = 0; row < archetype.size(); ++row) {
            const Entity entity = archetype.entity(row);
            const auto* self_referential = world.try_get<SelfReferential>(entity);
            const auto* name = world.try_get<Name>(entity);
            text += std::to_string(entity.id()) + "=" + (name != nullptr ? name->text : "") +
                    std::to_string(self_referential != nullptr ? self_referential->value() : 0) +
                    "/" + std::to_string(world.targets<Likes>(entity).size()) + "/" +
                    std::to_string(world.target<cairn::ChildOf>(entity).id()) + " ";
        }
    }
    return text + (world.has_resource<SelfReferential>() ? "resource" : "");
}

using Operation = std::function<void(World&, const SelfReferential&)>;

std::vector<Operation> get_copying_operations() {
    const auto is_selected = [](const Health& health) { return health.points % 3 == 0; };
    return {
        [](World& world, const SelfReferential& value) {
            world.create(value, Dwarf{}, make_long_name(0));
        },
        [](World& world, const SelfReferential& value) {
            world.create_many(30, make_long_name(0), value, Elf{});
        },
        [](World& world, const SelfReferential& value) {
            world.set(Entity::from_id(1), Position{}, value);
        },
        [](World& world, const SelfReferential& value) {
            world.query<Health>().set(value, make_long_name(0), Dwarf{});
        },
        [](World& world, const SelfReferential& value) { world.query<Name>().set(value, Dwarf{}); },
        [=](World& world, const SelfReferential& value) {
            world.query<Health>().where(is_selected).set(value, Velocity{});
        },
        [](World& world, const SelfReferential& value) { world.set_resource(value); },
        [](World& world, const SelfReferential& value) {
            world.set_recursive(Entity::from_id(1), value, Elf{});
        },
        [](World& world, const SelfReferential& value) {
            world.link(Entity::from_id(1), Entity::from_id(2), value);
        },
    };
}

std::vector<Operation> get_non_copying_operations() {
    return {
        [](World& world, const SelfReferential&) {
            world.remove<SelfReferential>(Entity::from_id(1));
        },
        [](World& world, const SelfReferential&) {
            world.query<SelfReferential>().remove<SelfReferential>();
        },
        [](World& world, const SelfReferential&) { world.query<Name>().destroy(); },
        [](World& world, const SelfReferential&) { world.reserve<Position>(500); },
        [](World& world, const SelfReferential&) {
            world.link<Likes>(Entity::from_id(1), Entity::from_id(2));
        },
        [](World& world, const SelfReferential&) {
            cairn::Commands commands{world};
            commands.create();
            commands.apply();
        },
    };
}

std::string get_expected_contents(const Operation& operation, const SelfReferential& value) {
    World world = make_populated_world();
    operation(world, value);
    return format_contents(world);
}

} // namespace

BOOST_AUTO_TEST_SUITE(failures)

BOOST_AUTO_TEST_CASE(each_allocation_may_fail) {
    const SelfReferential value{77};
    for (const auto& operations : {get_copying_operations(), get_non_copying_operations()}) {
        for (const Operation& operation : operations) {
            const std::string expected = get_expected_contents(operation, value);
            World world = make_populated_world();
            const std::string before = format_contents(world);
            const std::size_t failure_count =
                fail_each_allocation([&] { operation(world, value); },
                                     [&] { BOOST_CHECK(format_contents(world) == before); });
            BOOST_CHECK(failure_count > 0 && format_contents(world) == expected);
        }
    }
}

BOOST_AUTO_TEST_CASE(destroying_a_tree_does_not_allocate) {
    World world = make_populated_world();
    const std::size_t allocation_count = get_allocation_count();
    world.destroy(Entity::from_id(1));
    BOOST_CHECK(get_allocation_count() == allocation_count && world.size() == 42);
}

BOOST_AUTO_TEST_CASE(each_copy_may_fail) {
    const SelfReferential value{77};
    for (const Operation& operation : get_copying_operations()) {
        const std::string expected = get_expected_contents(operation, value);
        World world = make_populated_world();
        const std::string before = format_contents(world);
        std::size_t ordinal = 1;
        for (;; ++ordinal) {
            SelfReferential::copies_until_failure = ordinal;
            try {
                operation(world, value);
                break;
            } catch (const std::runtime_error&) {
                BOOST_CHECK(format_contents(world) == before);
            }
        }
        SelfReferential::copies_until_failure = 0;
        BOOST_CHECK(ordinal > 1 && format_contents(world) == expected);
    }
}

BOOST_AUTO_TEST_CASE(warm_commands_and_queries_allocate_nothing) {
    World world;
    cairn::Commands commands{world};
    const auto run_frame = [&] {
        for (int i = 0; i < 5000; ++i) {
            commands.set(commands.create(Position{}), Health{i});
        }
        commands.apply();
        world.query<Health>().without<Elf>().each([&](Entity entity) { commands.destroy(entity); });
        commands.apply();
    };
    run_frame();
    const std::size_t before = get_allocation_count();
    run_frame();
    BOOST_CHECK(get_allocation_count() == before);
}

BOOST_AUTO_TEST_CASE(repeating_filters_allocates_nothing) {
    cairn::World world;
    world.create(Health{}, Elf{});
    world.create(Health{}, Frozen{});
    auto query = world.query<Health>();
    const auto repeat_filters = [&](int count) {
        for (int i = 0; i < count; ++i) {
            query = query.without<Frozen>()
                        .with<Elf>()
                        .any_of<Elf, Dwarf>()
                        .exactly()
                        .changed<Health>();
        }
    };
    repeat_filters(2);
    const std::size_t before = get_allocation_count();
    repeat_filters(1000);
    BOOST_TEST(get_allocation_count() == before);
    BOOST_TEST(query.count() == 1U);
}

BOOST_AUTO_TEST_CASE(a_failure_removes_an_edge_under_all_of_its_type_lists) {
    World world = make_populated_world();
    const Entity entity = Entity::from_id(1);
    fail_each_allocation([&] { world.set(entity, Elf{}, Position{1}); }, [&] { world.validate(); });
    world.remove<Elf, Position, Dwarf>(entity);
    const std::size_t archetype_count = world.stats().archetypes;
    world.set(entity, Position{2}, Elf{});
    BOOST_CHECK(world.stats().archetypes == archetype_count && world.get<Position>(entity).x == 2);
    world.remove<Position, Elf>(entity);
    BOOST_CHECK(!world.has<Elf>(entity) && world.get<Name>(entity).text == make_long_name(0).text);
    world.validate();
}

BOOST_AUTO_TEST_SUITE_END()
