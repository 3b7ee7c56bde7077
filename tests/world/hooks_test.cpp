// When hooks run, and what they may do to their world.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

struct HookLogFixture {
    std::function<void(World&, Entity)> make_logger(const char* event) {
        return [this, event](World& current, Entity entity) {
            log += event + std::to_string(current.get<Health>(entity).points) + " ";
        };
    }
    std::string take_log() { return std::exchange(log, {}); }

    World world;
    std::string log;
    cairn::Hook add_hook = world.on_add<Health>(make_logger("add"));
    cairn::Hook set_hook = world.on_set<Health>(make_logger("set"));
    cairn::Hook remove_hook = world.on_remove<Health>(make_logger("remove"));
    cairn::Hook reset_hook =
        world.on_reset([this](World& current) { log += "reset" + std::to_string(current.size()); });
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(hooks, HookLogFixture)

BOOST_AUTO_TEST_CASE(run_for_each_change_and_see_the_value) {
    const Entity entity = world.create(Health{1}, Dwarf{});
    world.set(entity, Health{2});
    world.get<Health>(entity).points = 3;
    world.set(entity, cairn::Kind<Health, Elf>{});
    world.remove<Health>(entity);
    world.remove<Health>(entity);
    world.set(entity, Health{4});
    world.destroy(entity);
    BOOST_CHECK_EQUAL(take_log(), "add1 set1 set2 remove3 add4 set4 remove4 ");
}

BOOST_AUTO_TEST_CASE(run_for_bulk_changes) {
    world.create_many(2, Health{1});
    world.create(Elf{});
    world.query<>().set(Health{2});
    BOOST_CHECK_EQUAL(take_log(), "add1 set1 add1 set1 set2 set2 add2 set2 ");
    world.query<Elf>().remove<Health>();
    world.query<>().destroy();
    BOOST_CHECK_EQUAL(take_log(), "remove2 remove2 remove2 ");
}

BOOST_AUTO_TEST_CASE(clear_runs_only_on_reset) {
    world.create(Health{});
    take_log();
    world.clear();
    BOOST_CHECK_EQUAL(take_log(), "reset0");
}

BOOST_AUTO_TEST_CASE(are_unregistered_by_their_handles_even_while_running) {
    add_hook.reset();
    set_hook = world.on_set<Health>(
        [&, message = std::make_unique<std::string>("once ")](World& current, Entity) {
            set_hook = {};
            add_hook = current.on_set<Health>(make_logger("later"));
            log += *message;
        });
    const Entity entity = world.create(Health{1});
    world.set(entity, Health{2});
    BOOST_CHECK_EQUAL(take_log(), "once later2 ");
    BOOST_CHECK(!set_hook && add_hook);
    world = World{};
    BOOST_CHECK(!add_hook);
}

BOOST_AUTO_TEST_CASE(each_runs_once_when_hooks_destroy_each_others_entities) {
    const std::vector<Entity> entities = world.create_many(5, Name{}, Dwarf{});
    world.link<ChildOf>(entities[1], entities[3]);
    world.link<ChildOf>(entities[4], entities[1]);
    std::map<Entity, int> run_counts;
    int destroyed_count = 0;
    const auto destroy_all = [&](World& current, Entity entity) {
        ++run_counts[entity];
        current.remove<Dwarf>(entity);
        for (const Entity other : entities) {
            destroyed_count += int{current.destroy(other)};
        }
    };
    const auto first = world.on_remove<Name>(destroy_all);
    const auto second =
        world.on_remove<Name>([&](World&, Entity entity) { run_counts[entity] += 10; });
    const auto third =
        world.on_remove<Dwarf>([&](World&, Entity entity) { run_counts[entity] += 100; });
    destroyed_count += int{world.destroy(entities[1])};
    for (const Entity entity : entities) {
        BOOST_CHECK_EQUAL(run_counts[entity], 111);
    }
    BOOST_CHECK(destroyed_count == 5 && world.size() == 0);
    world.validate();
}

BOOST_AUTO_TEST_CASE(on_remove_may_destroy_its_entity_during_remove) {
    const auto hook = world.on_remove<Dwarf>([&](World& current, Entity entity) {
        log += "dwarf ";
        current.destroy(entity);
    });
    const Entity entity = world.create(Dwarf{}, Health{1});
    take_log();
    world.remove<Dwarf>(entity);
    BOOST_CHECK_EQUAL(take_log(), "dwarf remove1 ");
    BOOST_CHECK(!world.alive(entity));
}

BOOST_AUTO_TEST_CASE(a_parents_hook_runs_before_its_children_are_destroyed) {
    const Entity parent = world.create(Health{1});
    const Entity unlinked_child = world.create(Health{2});
    world.link<ChildOf>(unlinked_child, parent);
    world.link<ChildOf>(world.create(Health{3}), parent);
    const auto hook = world.on_remove<Health>(
        [&](World& current, Entity entity) { current.unlink<ChildOf>(unlinked_child, entity); });
    take_log();
    world.destroy(parent);
    BOOST_CHECK_EQUAL(take_log(), "remove1 remove3 ");
    BOOST_CHECK(world.size() == 1 && world.alive(unlinked_child));
}

BOOST_AUTO_TEST_CASE(an_exception_leaves_a_usable_world) {
    const Entity entity = world.create(Health{1});
    remove_hook =
        world.on_remove<Health>([](World&, Entity) { throw std::logic_error{"hook failed"}; });
    BOOST_CHECK_THROW(world.destroy(entity), std::logic_error);
    remove_hook.reset();
    BOOST_CHECK(world.destroy(entity));
}

BOOST_AUTO_TEST_CASE(infinite_recursion_throws) {
    const auto hook = world.on_add<Elf>([](World& current, Entity) { current.create(Elf{}); });
    check_error([&] { world.create(Elf{}); }, {"1000 deep"});
    world.validate();
}

BOOST_AUTO_TEST_CASE(infinite_recursion_throws_before_large_frames_overflow_the_stack) {
    const auto hook = world.on_add<Elf>([](World& current, Entity) {
        volatile char buffer[16'384] = {};
        current.create(Elf{});
        buffer[0] = buffer[current.size()];
    });
    check_error([&] { world.create(Elf{}); }, {"stack"});
    world.validate();
}

BOOST_AUTO_TEST_CASE(nested_hooks_may_run_on_different_threads) {
    const auto hook = world.on_add<Elf>([](World& current, Entity) {
        if (current.size() < 40) {
            std::async(std::launch::async, [&] { current.create(Elf{}); }).get();
        }
    });
    world.create(Elf{});
    BOOST_CHECK(world.size() == 40);
}

BOOST_AUTO_TEST_CASE(unregistering_a_hook_does_not_affect_other_events_and_types) {
    auto first = world.on_add<Dwarf>([&](World&, Entity) { log += "first "; });
    const auto second = world.on_set<Dwarf>([&](World&, Entity) { log += "second "; });
    auto third = world.on_remove<Elf>([&](World&, Entity) { log += "third "; });
    const auto fourth = world.on_remove<Dwarf>([&](World&, Entity) { log += "fourth "; });
    first.reset();
    third.reset();
    const Entity entity = world.create(Elf{}, Dwarf{});
    world.remove<Elf, Dwarf>(entity);
    world.set(entity, Elf{}, Dwarf{});
    world.destroy(entity);
    BOOST_CHECK_EQUAL(take_log(), "second fourth second fourth ");
}

BOOST_AUTO_TEST_CASE(an_entity_outlives_its_remove_hooks_on_the_paths_without_hooks) {
    for (const bool destroys_parent : {false, true}) {
        World tested_world; // Without the fixture's hooks.
        const Entity parent = tested_world.create(Elf{});
        const Entity entity = tested_world.create(Dwarf{});
        tested_world.link<ChildOf>(entity, parent);
        cairn::Hook hook;
        hook = tested_world.on_remove<Dwarf>([&](World& current, Entity) {
            hook.reset();
            if (destroys_parent) {
                current.destroy(parent);
            } else {
                current.query<Dwarf>().destroy();
            }
            BOOST_TEST(current.alive(entity));
        });
        BOOST_TEST((tested_world.destroy(entity) && !hook && !tested_world.alive(entity)));
    }
}

BOOST_AUTO_TEST_CASE(the_remaining_hooks_run_in_order_after_any_removal) {
    constexpr std::size_t count = 60;
    std::vector<std::size_t> calls;
    std::vector<std::size_t> expected;
    std::vector<cairn::Hook> handles;
    for (std::size_t i = 0; i < count; ++i) {
        handles.push_back(world.on_add<Elf>([&, i](World&, Entity) { calls.push_back(i); }));
        expected.push_back(i);
    }
    for (std::size_t i = 0; i < count; ++i) {
        handles[i * 7 % count].reset();
        std::erase(expected, i * 7 % count);
        world.create(Elf{});
        BOOST_CHECK(std::exchange(calls, {}) == expected);
    }
}

BOOST_AUTO_TEST_CASE(a_sole_remove_hook_runs_once_and_is_followed_by_those_it_registers) {
    for (const bool destroys_entity : {false, true}) {
        for (const bool repeats_removal : {false, true}) {
            const Entity entity = world.create(Dwarf{});
            cairn::Hook later_hook;
            const auto hook = world.on_remove<Dwarf>([&](World& current, Entity) {
                log += "first ";
                later_hook = current.on_remove<Dwarf>([&](World&, Entity) { log += "later "; });
                if (repeats_removal) {
                    current.remove<Dwarf>(entity);
                }
            });
            destroys_entity ? static_cast<void>(world.destroy(entity))
                            : world.remove<Dwarf>(entity);
            BOOST_CHECK_EQUAL(take_log(), "first later ");
            BOOST_CHECK(!world.has<Dwarf>(entity) && world.alive(entity) != destroys_entity);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_destruction_includes_what_its_sole_hook_adds) {
    const Entity child = world.create(Health{1});
    const auto hook = world.on_remove<Dwarf>([&](World& current, Entity entity) {
        current.has<Elf>(entity) ? static_cast<void>(current.link<ChildOf>(child, entity))
                                 : current.set(entity, Health{2});
    });
    take_log();
    world.destroy(world.create(Dwarf{}));
    world.destroy(world.create(Dwarf{}, Elf{}));
    BOOST_CHECK_EQUAL(take_log(), "add2 set2 remove2 remove1 ");
    BOOST_CHECK(world.size() == 0);
}

BOOST_AUTO_TEST_CASE(a_sole_hook_may_unregister_itself_and_throw) {
    const Entity entity = world.create(Health{1});
    const auto token = std::make_shared<int>();
    remove_hook = world.on_remove<Health>([this, token](World&, Entity) {
        remove_hook.reset();
        throw std::logic_error{std::to_string(*token)};
    });
    BOOST_CHECK_THROW(world.destroy(entity), std::logic_error);
    BOOST_CHECK(token.use_count() == 1 && world.destroy(entity));
}

BOOST_AUTO_TEST_SUITE_END()
