// Compares a random schedule with the same systems run sequentially, by `each`, on an equal world.
#include "support/components.hpp"

#include <boost/test/unit_test.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

import cairn.history;
import cairn.snapshot;
import cairn.systems;

using namespace support;
using cairn::Entity;

namespace {

/// A hash of the systems that visited a row, in order. It shows which rows `changed` reported.
struct VisitHash {
    std::uint32_t hash = 1;

    void add_visit(std::uint32_t system_index) { hash = hash * 31 + system_index; }
};

constexpr unsigned pure_system_count = 10;

/// Calls `visit(query, function)` with the pure system `system_index`.
template <class Visitor>
void visit_pure_system(unsigned system_index, cairn::World& world, Visitor visit) {
    const auto visit_query = world.query<VisitHash>();
    const auto record_visit = [system_index](VisitHash& visits) { visits.add_visit(system_index); };
    const auto apply_gravity = [](Velocity& v) { v.y = v.y * 0.99F - 0.37F; };
    switch (system_index) {
    case 0:
        return visit(world.query<Position, const Velocity>(), [](Position& p, const Velocity& v) {
            p = {p.x + v.x * 0.1F, p.y + v.y * 0.1F, p.z * 0.7F + v.x * v.y};
        });
    case 1:
        return visit(world.query<Velocity>().without<Frozen>(), apply_gravity);
    case 2:
        return visit(world.query<Velocity>().changed<Health>().with<Dwarf>(), apply_gravity);
    case 3:
        return visit(world.query<Health, const Position*>().any_of<Dwarf, Frozen>(),
                     [](Entity entity, Health& h, const Position* p) {
                         h.points = (h.points + static_cast<int>(entity.id() % 7)) % 1000 +
                                    (p != nullptr && p->y < 0 ? 1 : 0);
                     });
    case 4:
        return visit(world.query<Velocity, const Health>()
                         .where([](const Health& h) { return h.points % 3 == 0; })
                         .order_by([](const Health& h) { return -h.points; }),
                     [](Velocity& v) { v.x = 1 / (1 + v.x * v.x); });
    case 5:
        return visit(world.query<Name, const VisitHash>(), [](Name& name, const VisitHash& visits) {
            name.text = std::string(visits.hash % 40, 'x');
        });
    case 6:
        return visit(visit_query.changed<Position>(), record_visit);
    case 7:
        return visit(visit_query.changed<Velocity>(), record_visit);
    case 8:
        return visit(visit_query.changed<VisitHash>(), record_visit);
    default:
        return visit(visit_query.changed<Health, Velocity>().without<Dwarf>(), record_visit);
    }
}

void record_commands(Entity entity, const VisitHash& visits, cairn::Commands& commands) {
    if (const std::uint64_t choice = (visits.hash + entity.id()) % 499; choice == 0) {
        commands.destroy(entity);
    } else if (choice == 1) {
        commands.set(entity, Frozen{});
    } else if (choice == 2) {
        commands.create(VisitHash{}, Health{});
    }
}

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Health>("Health");
    schema.add<Name>("Name");
    schema.add<VisitHash>("VisitHash");
    schema.add<Dwarf>("Dwarf");
    schema.add<Frozen>("Frozen");
    return schema;
}

void create_random_entities(cairn::World& world, std::mt19937& random) {
    const auto component_mask = random();
    for (auto remaining = random() % 300; remaining != 0; --remaining) {
        const Entity entity = world.create();
        const auto set_if_selected = [&](unsigned bits, const auto& value) {
            if ((component_mask & bits) != 0) {
                world.set(entity, value);
            }
        };
        const float number = static_cast<float>(random() % 1000) / 7;
        set_if_selected(0x3, VisitHash{});
        set_if_selected(0xC, Position{number, 1, 2});
        set_if_selected(0x30, Velocity{3, number, 0});
        set_if_selected(0x40, Health{static_cast<int>(remaining)});
        set_if_selected(0x80, Name{});
        set_if_selected(0x100, Dwarf{});
    }
}

/// Makes one random change of the kind that a game makes between frames.
void mutate_world(cairn::World& world, const cairn::Schema& schema, std::mt19937 random) {
    const std::vector<Entity> positioned = world.query<Position>().select();
    switch (random() % 12) {
    case 0:
        cairn::snapshot::decode(world, schema, cairn::snapshot::encode(world, schema));
        break;
    case 1: {
        const cairn::Checkpoint checkpoint = cairn::checkpoint(world, schema);
        create_random_entities(world, random);
        cairn::restore(world, checkpoint);
        break;
    }
    case 2: {
        cairn::World other;
        create_random_entities(other, random);
        create_random_entities(other, random);
        cairn::snapshot::decode(world, schema, cairn::snapshot::encode(other, schema));
        break;
    }
    case 3:
        world.clear();
        world.trim();
        [[fallthrough]];
    case 4:
    case 5:
        create_random_entities(world, random);
        break;
    default:
        if (!positioned.empty()) {
            world.get<Position>(positioned[random() % positioned.size()]).x += 1;
        }
    }
}

class WorldPair {
public:
    WorldPair(const cairn::WorldOptions& world_options, const cairn::ScheduleOptions& options)
        : scheduled{world_options}, sequential{world_options}, schedule_{scheduled, options} {}

    void add_random_system(std::mt19937& random) {
        const std::string name = std::to_string(sequential_systems_.size());
        if (random() % 8 == 0) {
            schedule_.add(name, record_commands);
            sequential_systems_.emplace_back([this] {
                cairn::Commands commands{sequential};
                sequential.query<const VisitHash>().each(
                    [&](Entity entity, const VisitHash& visits) {
                        record_commands(entity, visits, commands);
                    });
                commands.apply();
            });
            return;
        }
        const auto system_index = static_cast<unsigned>(random() % pure_system_count);
        visit_pure_system(system_index, scheduled, [&](auto query, auto function) {
            schedule_.add_pure(name, query, function);
        });
        visit_pure_system(system_index, sequential, [&](auto query, auto function) {
            sequential_systems_.emplace_back([=] { query.each(function); });
        });
    }

    void toggle_random_system(std::mt19937& random) {
        const std::string name = std::to_string(random() % sequential_systems_.size());
        schedule_.enable(name, !schedule_.enabled(name));
    }

    void run_frame() {
        schedule_.run();
        for (std::size_t i = 0; i < sequential_systems_.size(); ++i) {
            if (schedule_.enabled(std::to_string(i))) {
                sequential_systems_[i]();
            }
        }
    }

    cairn::World scheduled;
    cairn::World sequential;

private:
    cairn::Schedule schedule_;
    std::vector<std::function<void()>> sequential_systems_;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_schedule_is_bit_identical_to_sequential_execution) {
    const cairn::Schema schema = make_schema();
    for (unsigned seed = 0; seed < 60; ++seed) {
        std::mt19937 random{seed};
        WorldPair worlds{{.chunk_bytes = 256U << seed % 5, .min_entities_per_chunk = 3},
                         {.threads = 1 + seed % 4,
                          .min_microseconds_per_thread = static_cast<double>(seed % 3),
                          .fuse = seed % 7 != 0}};
        for (int batch = 0; batch < 5; ++batch) {
            std::mt19937 copy = random;
            create_random_entities(worlds.scheduled, copy);
            create_random_entities(worlds.sequential, random);
            worlds.add_random_system(random);
            worlds.add_random_system(random);
        }
        for (int frame = 0; frame < 12; ++frame) {
            worlds.run_frame();
            BOOST_REQUIRE_MESSAGE(cairn::snapshot::hash(worlds.scheduled, schema) ==
                                      cairn::snapshot::hash(worlds.sequential, schema),
                                  "the worlds differ with seed " << seed << " in frame " << frame);
            mutate_world(worlds.scheduled, schema, random);
            mutate_world(worlds.sequential, schema, random);
            random.discard(1);
            if (const auto choice = random() % 6; choice < 2) {
                choice == 0 ? worlds.add_random_system(random)
                            : worlds.toggle_random_system(random);
            }
        }
        worlds.scheduled.validate();
    }
}
