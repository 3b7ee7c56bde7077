// A prefab with every kind of value and link. Include it last, since it imports.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "support/components.hpp"

#include "schema/round_trip_fixture.hpp"

namespace prefabs {

using cairn::ChildOf;
using cairn::Prefab;
using support::Frozen;
using support::Health;
using support::Name;
using support::Position;
using support::Velocity;

struct Wields {
    Entity weapon;
};
struct Opinions {
    std::map<Entity, int> by_entity;
};
struct Sprite {
    int handle = -1;
};
struct Holds {
    int count = 0;
};
struct Guards {
    std::string reason;
    Entity against;
};
struct Targets {
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true};
};
struct Knows {
    static constexpr cairn::RelationTraits relation_traits{.symmetric = true};
};
struct Married {
    static constexpr cairn::RelationTraits relation_traits{.exclusive = true, .symmetric = true};
};

inline cairn::Schema make_schema() {
    cairn::Schema schema;
    schema.add<Position>("Position");
    schema.add<Velocity>("Velocity");
    schema.add<Health>("Health");
    schema.add<Name>("Name");
    schema.add<Frozen>("Frozen");
    schema.add<Wields>("Wields");
    schema.add<Opinions>("Opinions");
    schema.transient<Sprite>("Sprite");
    schema.add<Holds>("Holds");
    schema.add<Guards>("Guards");
    schema.add<Targets>("Targets");
    schema.add<Knows>("Knows");
    schema.add<Married>("Married");
    return schema;
}

/// The prefab `goblin` has the children `shield` and `sword`, and `sword` has the child `gem`.
struct PrefabFixture {
    explicit PrefabFixture(const cairn::WorldOptions& options = {}) : world{options} {
        world.set(goblin, Wields{sword}, Opinions{{{king, 3}, {gem, 9}, {Entity{}, 1}}}, Sprite{7});
        world.link<ChildOf>(goblin, library);
        world.link<ChildOf>(sword, goblin);
        world.link<ChildOf>(gem, sword);
        world.link<ChildOf>(shield, goblin);
        world.set_child_index(shield, 0);
        world.link(goblin, gem, Holds{3});
        world.link(goblin, king, Holds{4});
        world.link(shield, goblin, Guards{std::string(40, 'r'), sword});
        world.link<Targets>(goblin, king);
        world.link<Knows>(king, goblin);
        world.link<Married>(goblin, king);
        world.link<Married>(sword, shield);
        world.set_enabled<Position>(goblin, false);
        world.set_enabled<Frozen>(gem, false);
        world.set_recursive(goblin, Prefab{});
    }

    /// Checks what every copy of `goblin` has in common.
    static void check_copy(const cairn::World& target, Entity root) {
        target.validate();
        const auto children = target.sources<ChildOf>(root);
        BOOST_REQUIRE(children.size() == 2U);
        const Entity new_shield = children[0];
        const Entity new_sword = children[1];
        const Entity new_gem = target.sources<ChildOf>(new_sword).front();
        BOOST_TEST(target.get<Name>(new_shield).text == "shield");
        BOOST_TEST(target.get<Name>(new_gem).text == std::string(40, 'g'));
        BOOST_TEST(target.get<Position>(new_sword).x == 2.F);
        BOOST_CHECK(target.get<Wields>(root).weapon == new_sword);
        BOOST_TEST(target.get<Opinions>(root).by_entity.at(new_gem) == 9);
        BOOST_TEST(target.get<Opinions>(root).by_entity.at(Entity{}) == 1);
        BOOST_TEST(target.get<Sprite>(root).handle == -1);
        BOOST_TEST(target.get_link<Holds>(root, new_gem).count == 3);
        BOOST_TEST(target.get_link<Guards>(new_shield, root).reason == std::string(40, 'r'));
        BOOST_CHECK(target.get_link<Guards>(new_shield, root).against == new_sword);
        BOOST_CHECK(target.linked<Married>(new_shield, new_sword) && !target.target<Married>(root));
        BOOST_CHECK(target.has<Frozen>(new_gem) && !target.is_enabled<Frozen>(new_gem));
        BOOST_CHECK(target.is_enabled<Position>(new_sword));
    }

    [[nodiscard]] std::vector<std::byte> encode() const {
        return cairn::snapshot::encode(world, schema);
    }

    cairn::Schema schema = make_schema();
    cairn::World world;
    Entity library = world.create();
    Entity king = world.create(Name{"king"});
    Entity gem = world.create(Name{std::string(40, 'g')}, Frozen{});
    Entity sword = world.create(Name{"sword"}, Position{2, 0, 0});
    Entity shield = world.create(Name{"shield"}, Position{3, 0, 0});
    Entity goblin = world.create(Name{"goblin"}, Position{1, 0, 0}, Health{5});
};

} // namespace prefabs
