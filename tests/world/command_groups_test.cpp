// Batches and groups of commands give the result of the direct calls, with fewer moves.
#include "support/allocations.hpp"
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::ChildOf;
using cairn::Entity;
using cairn::World;

namespace {

struct MoveCounter {
    MoveCounter() = default;
    MoveCounter(MoveCounter&& /*other*/) noexcept { ++move_count; }

    static inline int move_count = 0;
    int value = 0;
};

struct alignas(32) Overaligned {
    int value = 0;
};

using Creature = cairn::Kind<Health, Name, Dwarf>;

/// Has the interface of `Commands`, and makes the direct calls that its contract names.
struct DirectCalls {
    template <class... Ts>
    void set(Entity entity, Ts... values) {
        world.set(entity, std::move(values)...);
    }
    template <class... Ts>
    void remove(Entity entity) {
        world.remove<Ts...>(entity);
    }
    template <class T>
    void set_enabled(Entity entity, bool enabled) {
        if (world.has<T>(entity)) {
            world.set_enabled<T>(entity, enabled);
        }
    }
    template <class R>
    void link(Entity source, Entity target) {
        if (world.alive(target)) {
            world.link<R>(source, target);
        }
    }
    void destroy(Entity entity) { world.destroy(entity); }

    World& world;
};

/// The codes below this create an entity.
constexpr unsigned create_code_count = 4;
constexpr unsigned code_count = 19;

struct Operation {
    unsigned code;
    int value;
    Entity entity;
    Entity target;
};

/// Calls `function` with the values of `operation`, whose code is below `create_code_count`.
auto visit_values(const Operation& operation, auto function) {
    switch (operation.code) {
    case 0:
        return function(Health{operation.value}, Elf{});
    case 1:
        return function(SelfReferential{operation.value}, Overaligned{operation.value});
    case 2:
        return function(Creature{}, make_long_name(operation.value));
    default:
        return function(Dwarf{});
    }
}

void run_operation(auto& calls, const Operation& operation) {
    const auto [code, value, entity, target] = operation;
    switch (code) {
    case 8:
        return calls.set(entity, Health{value});
    case 9:
        return calls.template remove<Health>(entity);
    case 10:
        return calls.template remove<SelfReferential, Elf>(entity);
    case 11:
        return calls.template remove<Creature>(entity);
    case 12:
        return calls.template remove<Overaligned>(entity);
    case 13:
    case 14:
        return calls.template set_enabled<Health>(entity, value % 3 == 0);
    case 15:
        return calls.template set_enabled<Elf>(entity, value % 3 == 0);
    case 16:
    case 17:
        return calls.template link<ChildOf>(entity, target); // It throws for a cycle.
    case 18:
        return calls.destroy(entity);
    default:
        visit_values({code % create_code_count, value, entity, target},
                     [&](auto... values) { calls.set(operation.entity, std::move(values)...); });
    }
}

/// A world, and the operations that one seed generates for it.
struct Scenario {
    Scenario(unsigned seed, bool has_hooks)
        : world{{.chunk_bytes = std::array{64U, 256U, 16384U}[seed % 3],
                 .min_entities_per_chunk = 1}},
          random{seed} {
        if (has_hooks) {
            const auto log_call = [this](World& current, Entity entity) {
                hook_log += describe_entity(entity) + std::to_string(current.size()) + ' ' +
                            std::to_string(current.query<const Health>().count()) + '\n';
            };
            hooks.push_back(world.on_add<Elf>(log_call));
            hooks.push_back(world.on_set<Name>(log_call));
            hooks.push_back(world.on_remove<Overaligned>(log_call));
        }
    }

    /// Generates `count` operations, and records them if `is_deferred`.
    std::vector<Operation> generate_operations(std::size_t count, bool is_deferred) {
        std::vector<Operation> operations;
        while (operations.size() < count) {
            const bool is_run = entities.empty() || random() % 3 == 0;
            const bool is_mixed = random() % 2 == 0;
            Operation operation{.code = 0, .value = 0, .entity = pick_entity(), .target = {}};
            for (std::size_t i = 0, length = 1 + random() % 9; i < length; ++i) {
                if (i == 0 || is_mixed || !is_run) {
                    operation.code =
                        static_cast<unsigned>(random() % (is_run ? create_code_count : code_count));
                }
                operation.value = static_cast<int>(random() % 1000);
                operation.target = pick_entity();
                if (operation.code < create_code_count) {
                    operation.entity = is_deferred ? record_creation(operation) : world.create();
                    entities.push_back(operation.entity);
                } else if (is_deferred) {
                    run_operation(commands, operation);
                }
                operations.push_back(operation);
            }
            if (random() % 3 == 0) {
                entities.push_back(world.create()); // It shares the archetype of the pending rows.
            }
        }
        return operations;
    }

    /// Makes the direct calls, except that at `failed_index`. Stops after a call that throws.
    /// Returns the index after the last call.
    std::size_t run_directly(const std::vector<Operation>& operations, std::size_t index,
                             std::optional<std::size_t> failed_index = {}) {
        DirectCalls calls{world};
        try {
            for (; index < operations.size(); ++index) {
                const Operation& operation = operations[index];
                if (index != failed_index && world.alive(operation.entity)) {
                    run_operation(calls, operation);
                } else if (operation.code < create_code_count && world.alive(operation.entity)) {
                    world.destroy(operation.entity);
                }
            }
        } catch (const cairn::Error&) {
            ++index;
        }
        return index;
    }

    /// Applies the commands up to the first that throws an `Error`.
    void apply_commands() {
        try {
            commands.apply();
        } catch (const cairn::Error& error) {
            hook_log += std::string_view{error.what()}.contains("cycle") ? "" : error.what();
        }
    }

    [[nodiscard]] std::string describe_entity(Entity entity) const {
        std::string text = std::to_string(entity.id()) + " parent " +
                           std::to_string(world.target<ChildOf>(entity).id());
        const auto append = [&](int value) { text += ' ' + std::to_string(value); };
        append(world.has<Health>(entity) ? world.get<Health>(entity).points : -2);
        append(world.has<Overaligned>(entity) ? world.get<Overaligned>(entity).value : -2);
        append(world.has<SelfReferential>(entity) ? world.get<SelfReferential>(entity).value()
                                                  : -2);
        append(world.is_enabled<Health>(entity) ? 1 : 0);
        append(world.is_enabled<Elf>(entity) ? 1 : 0);
        return text + (world.has<Name>(entity) ? world.get<Name>(entity).text : "") + '\n';
    }

    [[nodiscard]] std::string describe_world() const {
        world.validate();
        std::string text = hook_log;
        for (const cairn::Archetype& archetype : world.archetypes()) {
            for (const std::string_view name : archetype.component_names()) {
                text += name;
            }
            text += ":\n";
            for (std::size_t row = 0; row < archetype.size(); ++row) {
                text += describe_entity(archetype.entity(row));
            }
        }
        return text;
    }

    Entity pick_entity() {
        return entities.empty() ? Entity{} : entities[random() % entities.size()];
    }

    Entity record_creation(const Operation& operation) {
        return visit_values(
            operation, [this](auto... values) { return commands.create(std::move(values)...); });
    }

    World world;
    cairn::Commands commands{world};
    std::minstd_rand random;
    std::vector<Entity> entities;
    std::string hook_log;
    std::vector<cairn::Hook> hooks;
};

} // namespace

BOOST_AUTO_TEST_SUITE(command_groups)

BOOST_AUTO_TEST_CASE(move_each_row_once) {
    World world;
    cairn::Commands commands{world};
    constexpr int count = 200;
    world.reserve<MoveCounter, Health, Name, Dwarf, Position>(count);
    const Entity parent = world.create();
    const auto hook = world.on_add<Position>([](World&, Entity) {});
    std::vector<Entity> entities(count);
    for (Entity& entity : entities) {
        entity = world.create(MoveCounter{}, Elf{});
    }
    // In reverse order, no removal moves another row.
    for (; !entities.empty(); entities.pop_back()) {
        commands.set(entities.back(), Creature{});
        commands.set_enabled<Health>(entities.back(), false);
        commands.link<ChildOf>(entities.back(), parent);
        commands.remove<Elf>(entities.back());
        commands.set(entities.back(), Position{});
    }
    MoveCounter::move_count = 0;
    commands.apply();
    BOOST_TEST(MoveCounter::move_count == count);
    BOOST_TEST((world.query<Position>().count() == count && world.query<Health>().empty()));
}

BOOST_AUTO_TEST_CASE(move_a_created_value_once) {
    World world;
    cairn::Commands commands{world};
    constexpr int count = 200;
    world.reserve<MoveCounter>(count);
    world.reserve<MoveCounter, Health>(count);
    for (int i = 0; i < count; ++i) {
        if (const Entity entity = commands.create(MoveCounter{}); i % 5 == 0) {
            commands.set(entity, Health{});
        }
    }
    MoveCounter::move_count = 0;
    commands.apply();
    BOOST_TEST(MoveCounter::move_count == count);
}

BOOST_AUTO_TEST_CASE(equal_the_direct_calls) {
    for (unsigned seed = 1; seed <= 48; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        Scenario actual{seed, seed % 2 == 0};
        Scenario expected{seed, seed % 2 == 0};
        const auto actual_changes = actual.world.query<const Health>().changed<Health>();
        const auto expected_changes = expected.world.query<const Health>().changed<Health>();
        for (int frame = 0; frame < 8; ++frame) {
            const std::size_t count = frame % 4 == 0 ? 100 : 5;
            actual.generate_operations(count, true);
            const std::vector<Operation> operations = expected.generate_operations(count, false);
            for (std::size_t index = 0; index < operations.size();) {
                actual.apply_commands();
                index = expected.run_directly(operations, index);
                BOOST_TEST_REQUIRE(actual.describe_world() == expected.describe_world());
                if (seed % 4 < 2) {
                    BOOST_REQUIRE(actual_changes.select() == expected_changes.select());
                }
            }
            BOOST_REQUIRE(actual.commands.empty());
        }
    }
    BOOST_TEST(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_drops_at_most_one_command) {
    constexpr std::size_t count = 14;
    for (unsigned seed = 1; seed <= 6; ++seed) {
        std::vector<std::string> outcomes;
        for (std::size_t failed_index = 0, end = 0; failed_index <= end; ++failed_index) {
            Scenario expected{seed, false};
            const std::vector<Operation> operations = expected.generate_operations(count, false);
            end = operations.size();
            for (std::size_t index = 0; index < end;) {
                index = expected.run_directly(operations, index, failed_index);
            }
            outcomes.push_back(expected.describe_world());
        }
        for (std::size_t ordinal = 1, allocation_count = 1; ordinal <= allocation_count;
             ++ordinal) {
            BOOST_TEST_INFO_SCOPE("seed " << seed << ", allocation " << ordinal);
            Scenario actual{seed, false};
            actual.generate_operations(count, true);
            const std::size_t initial_count = get_allocation_count();
            fail_allocation(ordinal);
            while (!actual.commands.empty()) {
                try {
                    actual.apply_commands();
                } catch (const std::bad_alloc&) {
                    fail_allocation(0);
                }
            }
            fail_allocation(0);
            allocation_count = get_allocation_count() - initial_count;
            BOOST_REQUIRE(std::ranges::contains(outcomes, actual.describe_world()));
        }
    }
    BOOST_TEST(SelfReferential::instance_count == 0);
}

BOOST_AUTO_TEST_SUITE_END()
