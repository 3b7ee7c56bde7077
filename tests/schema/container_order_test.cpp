// Containers iterate in the same order after a load, also after later changes.
#include <cairn/cereal.hpp>

#include <cereal/types/functional.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/queue.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/vector.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <queue>
#include <random>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "schema/round_trip_fixture.hpp"

import cairn.history;

namespace container_order {

struct Containers {
    std::unordered_set<int> set;
    std::unordered_multiset<int> multiset;
    std::unordered_map<std::string, std::unordered_set<int>> map;
    std::unordered_multimap<std::string, int> multimap;
    std::multimap<int, int> sorted;
};

struct ContainerMembers : Containers {
    void serialize(auto& archive) { archive(set, multiset, map, multimap, sorted); }
};

/// Has a hasher, but iterates in insertion order.
struct DenseSet {
    using hasher = std::hash<int>;
    std::vector<int> keys;

    void serialize(auto& archive) {
        cereal::size_type count = keys.size();
        archive(cereal::make_size_tag(count));
        keys.resize(count);
        std::ranges::for_each(keys, [&](int& key) { archive(key); });
    }
};

struct Job {
    int priority = 0;
    int id = 0;
    bool operator<(const Job& other) const { return priority < other.priority; }
    void serialize(auto& archive) { archive(priority, id); }
};

void apply_random_changes(Containers& containers, std::mt19937& random, unsigned step_count) {
    for (; step_count > 0; --step_count) {
        const int key = static_cast<int>(random() % 500);
        const std::string name = std::to_string(key % 23);
        containers.set.insert(key);
        containers.multiset.insert(key % 31);
        containers.map[name].insert(key);
        containers.multimap.emplace(std::to_string(key % 5), key);
        containers.sorted.emplace(key % 3, key);
        if (random() % 4 == 0) {
            containers.set.erase(containers.set.begin());
            containers.multiset.erase(containers.multiset.begin());
            containers.map.erase(containers.map.begin());
            containers.multimap.erase(containers.multimap.begin());
        }
    }
}

bool has_same_order(const Containers& left, const Containers& right) {
    const auto is_same_entry = [](const auto& one, const auto& other) {
        return one.first == other.first && std::ranges::equal(one.second, other.second);
    };
    return std::ranges::equal(left.set, right.set) &&
           std::ranges::equal(left.multiset, right.multiset) &&
           std::ranges::equal(left.map, right.map, is_same_entry) &&
           std::ranges::equal(left.multimap, right.multimap) && left.sorted == right.sorted;
}

std::vector<Entity> populate_world(cairn::World& world) {
    std::vector<Entity> entities;
    for (unsigned seed = 0; seed < 24; ++seed) {
        std::mt19937 random{seed};
        const Entity entity = entities.emplace_back(world.create(Containers{}, ContainerMembers{}));
        for (Containers* containers : std::initializer_list<Containers*>{
                 &world.get<Containers>(entity), &world.get<ContainerMembers>(entity)}) {
            if (seed % 5 == 1) {
                containers->set.reserve(1000);
                containers->map.max_load_factor(0.5F);
            }
            apply_random_changes(*containers, random, seed * seed / 4);
            if (seed % 7 == 3) {
                containers->multiset.clear();
            }
        }
    }
    return entities;
}

template <class T>
void check_order(cairn::World& expected, cairn::World& actual, Entity original, Entity copy) {
    BOOST_CHECK(has_same_order(expected.get<T>(original), actual.get<T>(copy)));
    std::mt19937 random{original.index()};
    std::mt19937 same_random = random;
    apply_random_changes(expected.get<T>(original), random, 80);
    apply_random_changes(actual.get<T>(copy), same_random, 80);
    BOOST_CHECK(has_same_order(expected.get<T>(original), actual.get<T>(copy)));
}

cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Containers>("Containers");
    schema.add<ContainerMembers>("Members");
    return schema;
}

struct Tile {};
struct Health {
    int points = 0;
};
struct Hit {
    int damage = 0;
};

std::vector<int> list_points(cairn::World& world) {
    std::vector<int> points;
    world.query<const Health>().each(
        [&](const Health& health) { points.push_back(health.points); });
    return points;
}

} // namespace container_order

using namespace container_order;

ROUND_TRIP_TEST_CASE(containers_keep_their_order_through_a_load) {
    old_schema = schema = make_schema();
    const std::vector<Entity> entities = populate_world(before);
    run_round_trip();
    for (const Entity entity : entities) {
        check_order<Containers>(before, after, entity, entity);
        check_order<ContainerMembers>(before, after, entity, entity);
    }
}

BOOST_AUTO_TEST_CASE(containers_keep_their_order_through_a_restore_a_merge_and_a_clone) {
    const cairn::Schema schema = make_schema();
    for (const std::string operation : {"restore", "merge", "clone"}) {
        cairn::World original;
        cairn::World other;
        const std::vector<Entity> entities = populate_world(original);
        std::vector<Entity> copies = entities;
        if (operation == "restore") {
            cairn::restore(other, cairn::checkpoint(original, schema));
        } else if (operation == "merge") {
            copies =
                cairn::snapshot::merge(other, schema, cairn::snapshot::encode(original, schema));
        } else {
            populate_world(other);
            std::ranges::for_each(copies,
                                  [&](Entity& copy) { copy = cairn::clone(other, schema, copy); });
        }
        for (std::size_t index = 0; index < entities.size(); ++index) {
            BOOST_TEST_CONTEXT(operation << ' ' << index) {
                check_order<Containers>(original, other, entities[index], copies[index]);
                check_order<ContainerMembers>(original, other, entities[index], copies[index]);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_hash_depends_on_the_elements_and_not_on_their_order) {
    const cairn::Schema schema = make_schema();
    const auto get_hash = [&](int first, int step, std::size_t bucket_count,
                              bool is_opaque = false) {
        ContainerMembers members;
        members.set.rehash(bucket_count);
        for (int key = first; members.set.size() < 40; key += step) {
            members.set.insert(key);
            members.map[std::to_string(key % 7)].insert(key);
            members.multimap.emplace("key", key);
        }
        cairn::World world;
        world.create(Containers{members}, members);
        world.set_resource(members);
        if (!is_opaque) {
            return cairn::snapshot::hash(world, schema);
        }
        cairn::Schema without_types;
        cairn::snapshot::decode(world, without_types.keep_unknown(),
                                cairn::snapshot::encode(world, schema));
        return cairn::snapshot::hash(world, without_types);
    };
    BOOST_TEST(get_hash(0, 1, 0) == get_hash(39, -1, 500));
    BOOST_TEST(get_hash(0, 1, 0) == get_hash(39, -1, 7, true));
    BOOST_TEST(get_hash(0, 1, 0) != get_hash(1, 1, 0));
}

ROUND_TRIP_TEST_CASE(other_containers_with_cereal_functions_keep_their_order) {
    add_unchanged<DenseSet>("DenseSet");
    add_unchanged<std::priority_queue<Job>>("Jobs");
    std::priority_queue<Job> jobs;
    for (int id = 0; id < 50; ++id) {
        jobs.push({id % 2, id});
    }
    const Entity entity = before.create(DenseSet{{3, 1, 2}}, jobs);
    run_round_trip();
    BOOST_CHECK((after.get<DenseSet>(entity).keys == std::vector{3, 1, 2}));
    for (auto& loaded = after.get<std::priority_queue<Job>>(entity); !jobs.empty();
         jobs.pop(), loaded.pop()) {
        BOOST_REQUIRE_EQUAL(loaded.top().id, jobs.top().id);
    }
}

BOOST_AUTO_TEST_CASE(a_huge_bucket_count_in_a_file_is_an_error) {
    cairn::Schema schema;
    schema.add<std::unordered_set<int>>("Set");
    cairn::World world;
    world.set_resource(std::unordered_set<int>{});
    cairn::stored::SerializedWorld saved = cairn::stored::capture_world(world, schema);
    cairn::stored::ByteWriter value;
    value.write_varint(6);
    value.write_varint(std::size_t{1} << 40U);
    value.write_varint(0);
    saved.globals.resources.at(0).value = value.release_bytes();
    support::check_error([&] { cairn::stored::load_world(world, schema, saved); },
                         {"1099511627776 buckets"});
}

ROUND_TRIP_TEST_CASE(an_empty_archetype_of_an_unregistered_type_keeps_its_position) {
    add_unchanged<Health>("Health");
    add_unchanged<Tile>("Tile");
    const Entity entity = before.create(Health{1});
    before.set(entity, Hit{});
    before.remove<Hit>(entity);
    before.create(Health{2}, Tile{});
    const std::uint64_t hash = cairn::snapshot::hash(before, schema);
    const cairn::Checkpoint checkpoint = cairn::checkpoint(before, schema);
    run_round_trip();
    back_end.save(after, schema, file);
    load(schema);
    cairn::World restored;
    cairn::restore(restored, checkpoint);
    cairn::restore(before, checkpoint);
    for (cairn::World* world : {&before, &after, &restored}) {
        BOOST_TEST(cairn::snapshot::hash(*world, schema) == hash);
        world->create(Health{3});
        BOOST_CHECK((list_points(*world) == std::vector{1, 3, 2}));
        world->set(entity, Hit{5});
        BOOST_CHECK((list_points(*world) == std::vector{3, 1, 2}));
        BOOST_TEST(world->query<Hit>().count() == 1U);
        world->validate();
        cairn::restore(*world, checkpoint);
        BOOST_TEST(cairn::snapshot::hash(*world, schema) == hash);
    }
}
