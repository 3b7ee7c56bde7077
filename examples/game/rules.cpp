module;

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

module colony.rules;

import colony.routes;

namespace colony {
namespace {

using cairn::Commands;
using cairn::Entity;
using cairn::Res;
using cairn::World;

constexpr int hungry = 160;
constexpr std::uint32_t raid_period = 400;

int roll_dice(World& world, std::uint32_t sides) {
    std::uint32_t& state = world.resource<Dice>().state;
    state = state * 1'664'525U + 1'013'904'223U;
    return static_cast<int>((state >> 16U) % sides);
}

Name pick_name(const World& world, Species species) {
    static constexpr std::array dwarves{"Urist", "Dumat", "Kogan", "Litast", "Brokk", "Thora"};
    static constexpr std::array elves{"Aerin", "Lothar", "Nimue", "Sylve", "Ithil", "Faelan"};
    const auto& names = species == Species::dwarf ? dwarves : elves;
    return {names[world.query<const Name>().count() % names.size()]};
}

void create_colonist(World& world, Species species) {
    const Name name = pick_name(world, species);
    const Position position{hall.x - roll_dice(world, 4), hall.y - 3 + roll_dice(world, 7)};
    if (species == Species::dwarf) {
        world.create(Colonist{}, Dwarf{}, name, position);
    } else {
        world.create(Colonist{}, Elf{}, name, position);
    }
}

/// The entities by position. It is rebuilt at the start of each tick, so it is not saved.
struct SpatialIndex {
    Grid<Entity> rocks, trees, colonists, goblins;
    Route to_hall, to_work, to_fruit, to_colonists;
};

/// Writes the entities of `query` to `grid`, and returns their positions.
template <class Query>
std::vector<Position> index_positions(const Query& query, Grid<Entity>& grid) {
    std::vector<Position> positions;
    grid = Grid<Entity>{};
    query.each([&](Entity entity, const Position& position) {
        grid[position] = entity;
        positions.push_back(position);
    });
    return positions;
}

void update_spatial_index(World& world, SpatialIndex& spatial_index) {
    const auto entities = world.query<const Position>();
    Grid<Entity> unused;
    std::vector<Position> work = index_positions(entities.with<Rock, Marked>(), unused);
    if (work.empty()) {
        work = index_positions(entities.with<Rock, Vein>(), unused);
    }
    const auto fruit = world.query<const Position, const Tree>().where(
        [](const Tree& tree) { return tree.ripeness >= ripe; });

    index_positions(entities.with<Rock>(), spatial_index.rocks);
    index_positions(entities.with<Goblin, Health>(), spatial_index.goblins);
    spatial_index.to_hall = {spatial_index.rocks, {hall}, false};
    spatial_index.to_work = {spatial_index.rocks, work, true};
    spatial_index.to_fruit = {spatial_index.rocks, index_positions(fruit, spatial_index.trees),
                              false};
    spatial_index.to_colonists = {
        spatial_index.rocks, index_positions(entities.with<Colonist>(), spatial_index.colonists),
        false};
}

void start_hauling(Commands& commands, Entity worker, Sack goods) {
    const Entity sack = commands.create(goods);
    commands.link<cairn::ChildOf>(sack, worker);
    commands.set(worker, Hauling{sack});
}

/// Damages one of the `enemies` adjacent to `from`. Returns false if there is none.
bool strike(World& world, const Grid<Entity>& enemies, Position from, int damage) {
    const auto [x, y] = clamp_to_map(from);
    for (int cell = 0; cell < 9; ++cell) {
        if (auto* health = world.try_get<Health>(enemies[{x - 1 + cell % 3, y - 1 + cell / 3}])) {
            health->points -= damage;
            return true;
        }
    }
    return false;
}

void add_need_systems(cairn::Schedule& schedule) {
    // These three touch only their own rows, so they run as one pass over each chunk.
    schedule.add_pure("ripen", [](Tree& tree) { tree.ripeness += tree.ripeness < ripe ? 1 : 0; });
    schedule.add_pure("hunger", [](Hunger& h) { h.ticks += h.ticks < starving ? 1 : 0; });
    schedule.add_pure("health", [](Health& health, const Hunger& hunger, Res<const Clock> clock) {
        if (clock->tick % 10 == 0 && hunger.ticks >= starving) {
            --health.points;
        } else if (clock->tick % 40 == 0 && health.points < Health{}.points) {
            ++health.points;
        }
    });
    schedule.add("eat", [](Hunger& hunger, Res<Stock> stock) {
        if (hunger.ticks >= hungry && stock->food > 0) {
            --stock->food;
            hunger.ticks = 0;
        }
    });
}

void add_work_systems(cairn::Schedule& schedule,
                      const std::shared_ptr<const SpatialIndex>& spatial_index) {
    const auto idle = schedule.world().query<Position>().without<Hauling>();
    schedule.add(
        "mine", idle.with<Dwarf>(),
        [spatial_index](Entity dwarf, Position& position, World& world, Commands& commands) {
            if (roll_dice(world, 4) == 0) {
                return; // A rest, which keeps them from walking as one.
            }
            const Position next = spatial_index->to_work.step(position);
            const Entity rock = spatial_index->rocks[next];
            if (!rock) {
                position = next;
                return;
            }
            int& hardness = world.get<Rock>(rock).hardness;
            // Only the blow that breaks it wins the gold.
            if (hardness == 1 && world.has<Vein>(rock)) {
                start_hauling(commands, dwarf, {.gold = world.get<Vein>(rock).gold});
            }
            hardness = std::max(hardness, 1) - 1;
            if (hardness == 0) {
                commands.destroy(rock);
            }
        });
    schedule.add("gather", idle.with<Elf>(),
                 [spatial_index](Entity elf, Position& position, World& world, Commands& commands) {
                     position = spatial_index->to_fruit.step(position);
                     auto* tree = world.try_get<Tree>(spatial_index->trees[position]);
                     if (tree != nullptr && tree->ripeness >= ripe) {
                         tree->ripeness = 0;
                         start_hauling(commands, elf, {.food = 1});
                     }
                 });
    schedule.add("haul", [spatial_index](Entity worker, Position& position, const Hauling& hauling,
                                         World& world, Commands& commands) {
        position = spatial_index->to_hall.step(position);
        if (position == hall) {
            if (const auto* sack = world.try_get<const Sack>(hauling.sack)) {
                world.resource<Stock>().gold += sack->gold;
                world.resource<Stock>().food += sack->food;
                commands.destroy(hauling.sack);
            }
            commands.remove<Hauling>(worker);
        }
    });
}

void add_combat_systems(cairn::Schedule& schedule,
                        const std::shared_ptr<const SpatialIndex>& spatial_index) {
    const auto positions = schedule.world().query<Position>();
    schedule.add("raid", [](World& world) {
        const std::uint32_t tick = world.resource<Clock>().tick;
        if (tick % raid_period == 0) {
            for (std::uint32_t n = std::min(1 + tick / raid_period, 20U); n-- > 0;) {
                world.create(Goblin{}, Health{}, Position{0, roll_dice(world, height)});
            }
            world.resource<News>().text = "Goblins are coming through the forest!";
        }
    });
    schedule.add("attack", positions.with<Goblin>(),
                 [spatial_index](Position& position, World& world) {
                     if (!strike(world, spatial_index->colonists, position, 2)) {
                         position = spatial_index->to_colonists.step(position);
                     }
                 });
    schedule.add("defend", positions.with<Colonist>(),
                 [spatial_index](Entity colonist, const Position& position, World& world) {
                     strike(world, spatial_index->goblins, position,
                            world.has<Dwarf>(colonist) ? 5 : 2);
                 });
    schedule.add("die", [](Entity entity, const Health& health, const Position& position,
                           const Name* name, Res<News> news, Commands& commands) {
        if (health.points <= 0) {
            commands.destroy(entity);
            if (name != nullptr) {
                commands.create(Grave{}, *name, position);
                news->text = name->text + " has died.";
            }
        }
    });
}

} // namespace

void create_colony(World& world) {
    world.set_resource(Clock{});
    world.set_resource(Stock{});
    world.set_resource(News{});
    world.set_resource(Dice{});
    for (int y = 0; y < height; ++y) {
        const int cliff = hall.x + 4 + roll_dice(world, 3);
        for (int x = 0; x < width; ++x) {
            const int percentile = roll_dice(world, 100);
            if (x >= cliff && percentile < (x - hall.x) / 3) {
                world.create(Position{x, y}, Rock{8}, Vein{});
            } else if (x >= cliff) {
                world.create(Position{x, y}, Rock{});
            } else if (x < hall.x - 4 && percentile < 12) {
                world.create(Position{x, y}, Tree{roll_dice(world, ripe)});
            }
        }
    }
    for (const Species species :
         {Species::dwarf, Species::dwarf, Species::dwarf, Species::elf, Species::elf}) {
        create_colonist(world, species);
    }
}

void add_systems(cairn::Schedule& schedule) {
    const auto spatial_index = std::make_shared<SpatialIndex>();
    schedule.add("begin", [spatial_index](World& world) {
        ++world.resource<Clock>().tick;
        update_spatial_index(world, *spatial_index);
    });
    add_need_systems(schedule);
    add_work_systems(schedule, spatial_index);
    add_combat_systems(schedule, spatial_index);
}

bool hire(World& world, Species species) {
    int& gold = world.resource<Stock>().gold;
    if (gold < wage) {
        return false;
    }
    gold -= wage;
    create_colonist(world, species);
    return true;
}

bool toggle_mark(World& world, Position position) {
    const auto rocks = world.query<const Position>().with<Rock>().where(
        [position](const Position& other) { return other == position; });
    if (rocks.with<Marked>().empty()) {
        rocks.set(Marked{});
    } else {
        rocks.remove<Marked>();
    }
    return !rocks.empty();
}

} // namespace colony
