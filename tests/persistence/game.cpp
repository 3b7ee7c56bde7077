// The simulation and the text format of the sample game.
module;

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

module game;

import cairn.schema;

namespace game {

using cairn::Entity;
using cairn::World;

namespace {

// `entropy` is mixed into the seed, so it changes every later number.
std::uint64_t generate_random(World& world, std::uint64_t entropy = 0) {
    std::uint64_t& seed = world.resource<Clock>().seed;
    seed = (seed ^ entropy) * 6364136223846793005U + 1442695040888963407U;
    return seed >> 33U;
}

Entity spawn_creature(World& world, Entity target) {
    const std::uint64_t random = generate_random(world);
    const Position position{static_cast<float>(random % 1000) / 7, 1, -1};
    const Health health{static_cast<int>(20 + random % 80), static_cast<int>(random % 5)};
    if (random % 3 == 0) {
        return world.create(Elf{}, position, health, Target{target}, Sprite{7});
    }
    const Entity axe = world.create(Name{"axe" + std::string(random % 30, '!')});
    const Entity dwarf =
        world.create(Dwarf{}, position, health, Name{"Urist " + std::to_string(random)},
                     Inventory{{axe, target}, {{"gold", health.points}}});
    world.link<cairn::ChildOf>(axe, dwarf);
    if (world.alive(target)) {
        world.link<Follows>(dwarf, target);
    }
    return dwarf;
}

void update_creature(World& world, Entity creature, Entity other) {
    const std::uint64_t random = generate_random(world, creature.id());
    for (const Entity follower : world.sources<Follows>(creature)) {
        generate_random(world, follower.id());
    }
    world.get<Position>(creature).x += static_cast<float>(random % 13) / 3;
    if (const Target* target = world.try_get<Target>(creature)) {
        generate_random(world, world.alive(target->who) ? 1 : 2);
    }
    switch (random % 16) {
    case 0:
        world.destroy(creature);
        break;
    case 1:
        spawn_creature(world, creature);
        break;
    case 2:
        world.set(creature, Mood{static_cast<std::uint8_t>(random), 1.0 / 3, random % 32 == 2});
        break;
    case 3:
        world.remove<Mood>(creature);
        break;
    case 4:
        world.set(creature, Target{other});
        break;
    case 5:
        if (world.alive(other) && other != creature) {
            world.link<Follows>(creature, other);
        }
        break;
    default:
        world.get<Health>(creature).points -= 1;
    }
}

class TextBuilder {
public:
    template <class... Values>
    void add_record(const char* label, const Values&... values) {
        text += label;
        ((text += ' ', text += format_value(values)), ...);
        text += "; ";
    }

    std::string text;

private:
    static std::string format_value(const std::string& value) { return value; }
    static std::string format_value(Entity entity) { return format_value(entity.id()); }
    static std::string format_value(float number) {
        return format_value(std::bit_cast<std::uint32_t>(number));
    }
    static std::string format_value(double number) {
        return format_value(std::bit_cast<std::uint64_t>(number));
    }
    static std::string format_value(auto integer) { return std::to_string(integer); }
};

void format_entity(World& world, Entity entity, TextBuilder& builder) {
    builder.add_record("entity", entity, world.has<Dwarf>(entity), world.has<Elf>(entity),
                       world.has<Sprite>(entity));
    if (const auto* position = world.try_get<Position>(entity)) {
        builder.add_record("at", position->x, position->y, position->z);
    }
    if (const auto* health = world.try_get<Health>(entity)) {
        builder.add_record("health", health->points, health->armor);
    }
    if (const auto* mood = world.try_get<Mood>(entity)) {
        builder.add_record("mood", mood->kind, mood->level, mood->awake);
    }
    if (const auto* name = world.try_get<Name>(entity)) {
        builder.add_record("name", name->text);
    }
    if (const auto* target = world.try_get<Target>(entity)) {
        builder.add_record("target", target->who, world.alive(target->who));
    }
    if (const auto* inventory = world.try_get<Inventory>(entity)) {
        for (const Entity item : inventory->items) {
            builder.add_record("item", item, world.alive(item));
        }
        for (const auto& [metal, count] : inventory->coins) {
            builder.add_record("coins", metal, count);
        }
    }
    for (const Entity leader : world.targets<Follows>(entity)) {
        builder.add_record("follows", leader);
    }
    for (const Entity follower : world.sources<Follows>(entity)) {
        builder.add_record("leads", follower);
    }
    for (const Entity child : world.sources<cairn::ChildOf>(entity)) {
        builder.add_record("child", child);
    }
}

} // namespace

cairn::Schema make_schema(bool is_reversed) {
    using cairn::Schema;
    std::array<void (*)(Schema&), 12> registrations{
        [](Schema& schema) { schema.add<Position>("Position"); },
        [](Schema& schema) { schema.add<Health>("Health"); },
        [](Schema& schema) { schema.add<Mood>("Mood"); },
        [](Schema& schema) { schema.add<Name>("Name"); },
        [](Schema& schema) { schema.add<Target>("Target"); },
        [](Schema& schema) { schema.add<Inventory>("Inventory"); },
        [](Schema& schema) { schema.add<Dwarf>("Dwarf"); },
        [](Schema& schema) { schema.add<Elf>("Elf"); },
        [](Schema& schema) { schema.add<Follows>("Follows"); },
        [](Schema& schema) { schema.add<Clock>("Clock"); },
        [](Schema& schema) { schema.transient<Sprite>("Sprite"); },
        [](Schema& schema) { schema.transient<Window>("Window"); },
    };
    if (is_reversed) {
        std::ranges::reverse(registrations);
    }
    Schema schema;
    for (const auto register_type : registrations) {
        register_type(schema);
    }
    return schema;
}

void populate_world(World& world, std::size_t creature_count, std::uint64_t seed) {
    world.set_resource(Clock{.seed = seed});
    for (Entity previous; creature_count > 0; --creature_count) {
        previous = spawn_creature(world, previous);
    }
}

void simulate_ticks(World& world, int tick_count) {
    for (; tick_count > 0; --tick_count) {
        world.resource<Clock>().tick += 1;
        const std::vector<Entity> creatures = world.query<const Health>().select();
        for (const Entity creature : creatures) {
            update_creature(world, creature, creatures[generate_random(world) % creatures.size()]);
        }
    }
}

std::string format_world(World& world) {
    TextBuilder builder;
    builder.add_record("size", world.size());
    if (const Clock* clock = world.try_resource<Clock>()) {
        builder.add_record("clock", clock->tick, clock->seed);
    }
    for (cairn::Archetype& archetype : world.archetypes()) {
        builder.add_record("\narchetype", archetype.size());
        for (std::size_t row = 0; row < archetype.size(); ++row) {
            format_entity(world, archetype.entity(row), builder);
        }
    }
    return builder.text;
}

std::vector<Entity> create_entities(World& world, std::size_t count) {
    std::vector<Entity> ids(count);
    std::ranges::generate(ids, [&] { return world.create(Position{}); });
    return ids;
}

} // namespace game
