// Component values and type identity, within and across binaries.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

import cairn;
import user_module;

#include "storage/plugin.hpp"

using namespace support;
using cairn::Entity;

namespace {
struct Hidden {
    int value = 0;
};

void add_local_type(cairn::World& world, Entity entity) {
    struct Local {
        int value;
    };
    world.set(entity, Local{1});
}
template <int N>
bool has_default_value(const cairn::World& world, Entity entity) {
    return world.get<Numbered<N>>(entity).value == N;
}

} // namespace

BOOST_AUTO_TEST_SUITE(components)

BOOST_AUTO_TEST_CASE(non_trivial_types_survive_every_move) {
    {
        cairn::World world{{.chunk_bytes = 512, .min_entities_per_chunk = 2}};
        std::vector<Entity> entities;
        for (int i = 0; i < 100; ++i) {
            Bag bag;
            bag.items.push_back(std::make_unique<int>(i));
            entities.push_back(
                world.create(std::move(bag), SelfReferential{i}, std::make_unique<int>(i)));
        }
        for (std::size_t i = 0; i < 100; i += 3) {
            world.set(entities[i], Dwarf{}, SelfReferential{static_cast<int>(i)});
            world.destroy(entities[i + 1 < 100 ? i + 1 : 1]);
        }
        world.query<Bag>().set(Position{});
        world.query<Dwarf>().remove<Dwarf>();
        for (auto [entity, bag, self_referential, owned] :
             world.query<Bag, SelfReferential, std::unique_ptr<int>>()) {
            const auto number = static_cast<int>(entity.id() - 1);
            BOOST_CHECK(*bag.items.at(0) == number && self_referential.value() == number);
            BOOST_CHECK(*owned == number);
        }
        BOOST_CHECK(world.size() == 67 && SelfReferential::instance_count == 67);
    }
    BOOST_CHECK(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(an_argument_may_refer_to_a_row_that_the_call_moves) {
    cairn::World world;
    const Entity target = world.create(Position{});
    const Entity source = world.create(Position{}, make_long_name(1));
    const Entity last = world.create(Position{}, make_long_name(2));
    world.set(target, world.get<Name>(source));
    BOOST_CHECK(world.get<Name>(target).text == make_long_name(1).text);
    // Here the last row, which the argument is in, moves into the removed row.
    world.set(last, Dwarf{}, world.get<Name>(target));
    world.set(source, world.get<Name>(source));
    BOOST_CHECK(world.get<Name>(last).text == make_long_name(1).text);
    world.query<Position>().set(world.get<Name>(source), Elf{});
    BOOST_CHECK(world.get<Name>(source).text == make_long_name(1).text);
}

BOOST_AUTO_TEST_CASE(get_returns_several_components) {
    cairn::World world;
    const Entity entity = world.create(Health{1}, Position{2});
    auto [position, health] = world.get<const Position, Health>(entity);
    health.points += static_cast<int>(position.x);
    BOOST_CHECK(world.get<Health>(entity).points == 3);
}

BOOST_AUTO_TEST_CASE(values_of_every_small_size_move_intact) {
    []<std::size_t... Sizes>(std::index_sequence<Sizes...>) {
        cairn::World world;
        const auto make_pattern = []<std::size_t Size>(std::array<std::uint8_t, Size> bytes,
                                                       Entity owner) {
            std::ranges::iota(bytes, static_cast<std::uint8_t>(owner.id() * 50));
            return bytes;
        };
        const auto entities = world.create_many(4, std::array<std::uint8_t, Sizes>{}...);
        for (const Entity entity : entities) {
            world.set(entity, make_pattern(std::array<std::uint8_t, Sizes>{}, entity)...);
        }
        world.set(entities[0], Dwarf{});
        world.destroy(entities[1]);
        for (const Entity entity : {entities[0], entities[2], entities[3]}) {
            BOOST_CHECK(((world.get<std::array<std::uint8_t, Sizes>>(entity) ==
                          make_pattern(std::array<std::uint8_t, Sizes>{}, entity)) &&
                         ...));
        }
    }(std::index_sequence<1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 33, 48, 49, 128>{});
}

BOOST_AUTO_TEST_CASE(a_shared_library_agrees_on_types) {
    cairn::World world;
    const Entity entity = world.create(Health{1}, Hidden{5});
    heal_in_plugin(world);
    BOOST_CHECK(world.get<Health>(entity).points == 2 && world.has<Position>(entity));
    BOOST_CHECK(world.query<Position>().count() == 5);
    // The library has a type of its own with this name and size.
    BOOST_CHECK(world.get<Hidden>(entity).value == 5);
    BOOST_CHECK(world.archetype_of(entity).component_names().size() == 4);
}

BOOST_AUTO_TEST_CASE(files_and_modules_agree_on_types_however_they_spell_them) {
    cairn::World world;
    const Entity entity = world.create(Several<int>{}, Mana{1});
    BOOST_CHECK(has_explicit_template_argument(world, entity) && get_mana(world, entity) == 1);
    BOOST_CHECK(world.archetype_of(entity).component_names().front() == "Mana");
}

BOOST_AUTO_TEST_CASE(local_types_of_one_name_are_distinguished) {
    struct Local {
        int value;
    };
    cairn::World world;
    const Entity entity = world.create();
    add_local_type(world, entity);
    try {
        const Entity other = world.create(Local{2});
        BOOST_CHECK(&world.archetype_of(other) != &world.archetype_of(entity));
    } catch (const cairn::Error& error) {
        // Clang leaves the function out of a local type's name.
        BOOST_CHECK(std::string{error.what()}.contains("both called Local"));
    }
}

BOOST_AUTO_TEST_CASE(a_component_beyond_the_column_index_limit_works) {
    cairn::World world;
    [&]<int... Ns>(std::integer_sequence<int, Ns...>) {
        world.reserve<Numbered<Ns>...>(1);
    }(std::make_integer_sequence<int, 200>{});
    const Entity unindexed = world.create(Health{1}, Dwarf{});
    const Entity bare = world.create();
    const auto changed = world.query<const Health>().changed<Health>();
    BOOST_CHECK(changed.select().size() == 1);

    BOOST_CHECK(
        (world.has<Health, Dwarf>(unindexed) && world.get<const Health>(unindexed).points == 1));
    BOOST_CHECK(!world.has<Dwarf>(bare) && world.try_get<Health>(bare) == nullptr);
    BOOST_CHECK(changed.select().empty());
    world.set(unindexed, Health{2});
    BOOST_CHECK(changed.select().size() == 1 && world.get<Health>(unindexed).points == 2);
    check_error([&] { world.get<Health>(bare); }, {"has no", "Health"});

    BOOST_CHECK(world.is_enabled<Health>(unindexed) && !world.is_enabled<Health>(bare));
    world.set_enabled<Health>(unindexed, false);
    BOOST_CHECK(!world.is_enabled<Health>(unindexed) && world.query<Health>().empty());
    BOOST_CHECK(std::get<0>(world.get<Health, Dwarf>(unindexed)).points == 2);
    world.set_enabled<Health>(unindexed, true);
    BOOST_CHECK(world.is_enabled<Health>(unindexed) && changed.select().size() == 1);
    check_error([&] { world.set_enabled<Health>(bare, false); }, {"has no", "Health"});

    world.destroy(unindexed);
    check_error([&] { world.get<Health>(unindexed); }, {"dead"});
    world.validate();
}

// Among 100 components, some keys map to one bucket of the column index.
BOOST_AUTO_TEST_CASE(colliding_component_keys_are_distinguished) {
    [&]<int... Ns>(std::integer_sequence<int, Ns...>) {
        cairn::World world;
        const Entity entity = world.create(Numbered<Ns>{}...);
        for (const auto check : {&has_default_value<Ns>...}) {
            BOOST_CHECK(check(world, entity));
        }
        world.validate();
    }(std::make_integer_sequence<int, 100>{});
}

BOOST_AUTO_TEST_CASE(resources_keep_their_address) {
    {
        cairn::World world;
        check_error([&] { return world.resource<Health>(); }, {"Health", "set_resource"});
        const SelfReferential& first = world.set_resource(SelfReferential{1});
        world.set_resource(Health{3});
        world.set_resource(Dwarf{});
        world.set_resource(SelfReferential{2});
        BOOST_CHECK(&first == &std::as_const(world).resource<SelfReferential>() &&
                    first.value() == 2);
        BOOST_CHECK(world.remove_resource<Health>() && !world.remove_resource<Health>());
        BOOST_CHECK(world.try_resource<Health>() == nullptr && world.has_resource<Dwarf>());
        BOOST_CHECK(SelfReferential::instance_count == 1);
    }
    BOOST_CHECK(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(queries_and_hooks_follow_a_moved_world) {
    cairn::World first;
    const auto query = first.query<Health>();
    const cairn::World* hook_world = nullptr;
    const auto hook =
        first.on_add<Health>([&](cairn::World& world, Entity) { hook_world = &world; });
    cairn::World second;
    second = std::move(first);
    second.create(Health{});
    BOOST_CHECK(query.count() == 1 && hook_world == &second && &query.world() == &second);
}

BOOST_AUTO_TEST_SUITE_END()
