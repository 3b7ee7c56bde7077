// Objects that refer to a world, and the order in which a world destroys its values.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

using OptionalWorld = std::optional<World>;

// The two ways in which a world's contents are destroyed.
constexpr std::array<void (*)(OptionalWorld&), 2> destroy_functions{
    [](OptionalWorld& world) { *world = World{}; }, [](OptionalWorld& world) { world.reset(); }};

void check_expired(const std::function<void()>& action) {
    BOOST_CHECK_EXCEPTION(action(), cairn::Error, [](const cairn::Error& error) {
        return error.code() == cairn::ErrorCode::expired;
    });
}

// Appends `Letter` to `log` when it is destroyed.
template <char Letter>
struct DestructionLogger {
    explicit DestructionLogger(std::string& log)
        : pointer{&log, [](std::string* text) { *text += Letter; }} {}
    std::unique_ptr<std::string, void (*)(std::string*)> pointer;
};

} // namespace

BOOST_AUTO_TEST_SUITE(lifetime)

BOOST_AUTO_TEST_CASE(objects_stay_valid_through_a_move_and_a_swap) {
    World world;
    const Entity parent = world.create(Health{1});
    world.link<ChildOf>(world.create(), parent);
    const auto query = world.query<Health>();
    const cairn::Related children = world.sources<ChildOf>(parent);
    cairn::Commands commands{world};
    commands.create(Health{2});

    World moved = std::move(world);
    world = World{};
    World other;
    std::swap(moved, other);
    commands.apply();
    BOOST_TEST((query.count() == 2U && &query.world() == &other));
    BOOST_TEST(std::distance(children.begin(), children.end()) == 1);
    BOOST_TEST(world.size() + moved.size() == 0U);
}

BOOST_AUTO_TEST_CASE(objects_throw_once_their_world_is_destroyed) {
    for (const auto destroy : destroy_functions) {
        OptionalWorld world{std::in_place};
        const Entity entity = world->create(Health{1});
        world->link<ChildOf>(world->create(), entity);
        const auto query = world->query<Health>();
        const auto sorted = query.order_by([](const Health& health) { return health.points; });
        const cairn::Related children = world->sources<ChildOf>(entity);
        const cairn::Archetypes<> archetypes = query.archetypes();
        const cairn::Chunks chunks = archetypes[0].chunks();
        const cairn::Chunk chunk = chunks[0];
        cairn::Commands commands{*world};
        commands.set(entity, SelfReferential{1});

        destroy(world);
        const World successor; // It may reuse the memory.
        BOOST_TEST(SelfReferential::instance_count == 0);
        check_expired([&] { std::ignore = query.count(); });
        check_expired([&] { std::ignore = query.contains(entity); });
        check_expired([&] { std::ignore = query.without<Elf>(); });
        check_expired([&] { std::ignore = query.begin(); });
        check_expired([&] { std::ignore = query.world(); });
        check_expired([&] { query.each([] {}); });
        check_expired([&] { query.destroy(); });
        check_expired([&] { std::ignore = sorted.select(); });
        check_expired([&] { commands.create(Health{}); });
        check_expired([&] { commands.destroy(entity); });
        check_expired([&] { commands.apply(); });
        check_expired([&] { std::ignore = archetypes[0]; });
        check_expired([&] { std::ignore = chunks.size(); });
        check_expired([&] { chunk.column<Health>(); });
        BOOST_CHECK(children.begin() == children.end());
        commands.discard();
    }
}

BOOST_AUTO_TEST_CASE(a_loop_keeps_the_contents_of_a_destroyed_world_until_it_ends) {
    for (const auto destroy : destroy_functions) {
        OptionalWorld world{std::in_place};
        world->create_many(3000, SelfReferential{1});
        auto iterator = world->query<SelfReferential>().begin();
        int sum = 0;
        world->query<SelfReferential>().each([&](const SelfReferential& component) {
            if (sum == 0) {
                destroy(world);
            }
            sum += component.value();
        });
        for (; iterator != std::default_sentinel; ++iterator) {
            sum += std::get<1>(*iterator).value();
        }
        BOOST_TEST(sum == 6000);
        BOOST_TEST(SelfReferential::instance_count == 0);
    }
}

BOOST_AUTO_TEST_CASE(a_hook_that_destroys_its_world_stops_the_call_that_ran_it) {
    const std::array<void (*)(World&), 4> operations{
        [](World& world) { world.query<SelfReferential>().destroy(); },
        [](World& world) { world.query<SelfReferential>().remove<SelfReferential>(); },
        [](World& world) { world.clear(); },
        [](World& world) {
            cairn::Commands commands{world};
            commands.create(SelfReferential{2});
            commands.create(SelfReferential{3});
            commands.apply();
        }};
    for (const auto destroy : destroy_functions) {
        for (const auto operation : operations) {
            OptionalWorld world{std::in_place};
            world->create_many(3, SelfReferential{1});
            const auto hook = [&](auto&&...) { destroy(world); };
            const std::array hooks{world->on_add<SelfReferential>(hook),
                                   world->on_remove<SelfReferential>(hook), world->on_reset(hook)};
            check_expired([&] { operation(*world); });
            BOOST_TEST(SelfReferential::instance_count == 0);
        }
    }
}

BOOST_AUTO_TEST_CASE(resources_are_destroyed_last_in_reverse_order_of_creation) {
    for (const auto destroy : destroy_functions) {
        std::string log;
        OptionalWorld world{std::in_place};
        world->set_resource(DestructionLogger<'2'>{log});
        const Entity entity = world->create(DestructionLogger<'b'>{log});
        world->set_resource(DestructionLogger<'1'>{log});
        const cairn::Hook hook = world->on_reset([logger = DestructionLogger<'c'>{log}](World&) {});
        cairn::Commands commands{*world};
        commands.set(entity, DestructionLogger<'a'>{log});
        destroy(world);
        BOOST_TEST(log == "abc12");
    }
}

BOOST_AUTO_TEST_CASE(a_world_may_own_objects_that_refer_to_it) {
    World world;
    world.set_resource(cairn::Commands{world}).create(SelfReferential{1});
    world.create(world.on_add<Elf>([](World&, Entity) {}), world.query<Elf>());
    world = World{};
    BOOST_TEST(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(discarding_a_created_entity_destroys_no_other) {
    World world;
    const Entity child = world.create(Health{});
    cairn::Commands commands{world};
    world.link<ChildOf>(child, commands.create(Name{}));
    commands.discard();
    world.query<Health>().each(
        [&] { world.link<ChildOf>(child, cairn::Commands{world}.create(Name{})); });
    BOOST_TEST((world.size() == 1U && world.alive(child) && !world.target<ChildOf>(child)));
    world.validate();
}

BOOST_AUTO_TEST_SUITE_END()
