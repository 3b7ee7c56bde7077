// Every combination of relation traits, with and without values, against a plain model.
#include "support/components.hpp"
#include "support/errors.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <set>
#include <type_traits>
#include <utility>
#include <vector>

import cairn;

using namespace support;
using cairn::Entity;
using cairn::RelationTraits;
using cairn::World;

namespace {

constexpr RelationTraits decode_traits(unsigned bits) {
    return {.exclusive = (bits & 1U) != 0,
            .symmetric = bits / 4 == 1,
            .acyclic = bits / 4 == 2,
            .destroy_with_target = (bits & 2U) != 0};
}

template <unsigned Bits>
struct TagRelation {
    static constexpr RelationTraits relation_traits = decode_traits(Bits);
};

template <unsigned Bits>
struct ValuedRelation : SelfReferential {
    using SelfReferential::SelfReferential;
    static constexpr RelationTraits relation_traits = decode_traits(Bits);
};

using LinkFunction = std::function<void(World&, Entity, Entity)>;

// The calls for one relation, without its type. The value of a tag's link is zero.
struct RelationAccess {
    RelationTraits traits;
    bool (*link)(World&, Entity, Entity, int);
    bool (*unlink)(World&, Entity, Entity);
    cairn::Related (World::*targets)(Entity) const;
    cairn::Related (World::*sources)(Entity) const;
    int (*get_value)(const World&, Entity, Entity); // Returns -2 if there is no link.
    std::array<cairn::Hook, 2> (*add_hooks)(World&, const LinkFunction&, const LinkFunction&);
    bool has_values;
};

template <class R>
RelationAccess make_access() {
    return {
        R::relation_traits,
        [](World& world, Entity source, Entity target, [[maybe_unused]] int value) {
            if constexpr (std::is_empty_v<R>) {
                return world.link<R>(source, target);
            } else {
                return world.link(source, target, R{value});
            }
        },
        [](World& world, Entity source, Entity target) { return world.unlink<R>(source, target); },
        &World::targets<R>,
        &World::sources<R>,
        [](const World& world, Entity source, Entity target) {
            if constexpr (std::is_empty_v<R>) {
                return world.linked<R>(source, target) ? 0 : -2;
            } else {
                const R* value = world.try_get_link<R>(source, target);
                return value != nullptr ? value->value() : -2;
            }
        },
        [](World& world, const LinkFunction& on_link, const LinkFunction& on_unlink) {
            return std::array{world.on_link<R>(on_link), world.on_unlink<R>(on_unlink)};
        },
        !std::is_empty_v<R>};
}

// Only an exclusive, directed relation stores a tag's links differently from those with values.
std::vector<RelationAccess> make_all_accesses() {
    return []<unsigned... Bits>(std::integer_sequence<unsigned, Bits...>) {
        return std::vector{make_access<ValuedRelation<Bits>>()..., make_access<TagRelation<1>>(),
                           make_access<TagRelation<3>>(),          make_access<TagRelation<4>>(),
                           make_access<TagRelation<9>>(),          make_access<cairn::ChildOf>()};
    }(std::make_integer_sequence<unsigned, 12>{});
}

struct ModelLink {
    Entity source;
    Entity target;
    int value = 0;
};

struct RelationModel {
    [[nodiscard]] std::vector<Entity> get_linked(Entity entity, bool is_source) const {
        std::vector<Entity> result;
        for (const ModelLink& link : links) {
            if (link.source == entity && (is_source || traits.symmetric)) {
                result.push_back(link.target);
            } else if (link.target == entity && (!is_source || traits.symmetric)) {
                result.push_back(link.source);
            }
        }
        return result;
    }

    // Returns `first`, and the entities that are reachable from it as a source or as a target.
    [[nodiscard]] std::vector<Entity> get_reachable(Entity first, bool is_source) const {
        std::vector<Entity> reached{first};
        for (std::size_t i = 0; i < reached.size(); ++i) {
            for (const Entity entity : get_linked(reached[i], is_source)) {
                if (!std::ranges::contains(reached, entity)) {
                    reached.push_back(entity);
                }
            }
        }
        return reached;
    }

    std::vector<ModelLink>::iterator find(Entity source, Entity target) {
        return std::ranges::find_if(links, [&](const ModelLink& link) {
            return (link.source == source && link.target == target) ||
                   (traits.symmetric && link.source == target && link.target == source);
        });
    }

    bool add(Entity source, Entity target, int value) {
        if (const auto existing = find(source, target); existing != links.end()) {
            existing->value = value;
            return false;
        }
        if (traits.exclusive && traits.symmetric) {
            remove_all(source);
            remove_all(target);
        } else if (traits.exclusive) {
            std::erase_if(links, [&](const ModelLink& link) { return link.source == source; });
        }
        links.push_back({source, target, value});
        return true;
    }

    void remove_all(Entity entity) {
        std::erase_if(links, [&](const ModelLink& link) {
            return link.source == entity || link.target == entity;
        });
    }

    RelationTraits traits;
    std::vector<ModelLink> links = {};
};

// Runs each operation on a model, on a world without hooks, and on a world whose hooks list its
// links. The two worlds must allocate the same ids.
class RandomDriver {
public:
    explicit RandomDriver(const RelationAccess& access) : access_{access}, model_{access.traits} {
        hooks_ = access.add_hooks(
            worlds_[1],
            [this](const World& world, Entity source, Entity target) {
                check(access_.get_value(world, source, target) >= 0 &&
                      hooked_links_.emplace(source, target).second);
            },
            [this](const World& world, Entity source, Entity target) {
                check(access_.get_value(world, source, target) >= 0 &&
                      hooked_links_.erase({source, target}) == 1);
            });
        std::ranges::generate(entities_, [this] { return create_entity(); });
    }

    // Returns whether the worlds matched the model throughout.
    bool run(int step_count) {
        for (int step = 1; step <= step_count && is_consistent_; ++step) {
            const Entity source = pick_entity();
            const Entity target = pick_entity();
            if (const auto choice = random_() % 32; choice == 0) {
                destroy_entity(source);
            } else if (choice < 10) {
                remove_link(source, target);
            } else {
                add_link(source, target, access_.has_values ? step : 0);
            }
            if (step % 50 == 0) {
                compare_links();
            }
        }
        return is_consistent_;
    }

private:
    void check(bool condition) { is_consistent_ = is_consistent_ && condition; }

    // One entity is picked often, so that its list of links gets long.
    Entity pick_entity() {
        return entities_[random_() % 4 == 0 ? 0 : random_() % entities_.size()];
    }

    Entity create_entity() {
        const Entity entity = worlds_[0].create();
        check(worlds_[1].create() == entity);
        return entity;
    }

    void add_link(Entity source, Entity target, int value) {
        const bool is_cycle = access_.traits.acyclic &&
                              std::ranges::contains(model_.get_reachable(target, true), source);
        const bool is_new = !is_cycle && model_.add(source, target, value);
        for (World& world : worlds_) {
            try {
                check(access_.link(world, source, target, value) == is_new && !is_cycle);
            } catch (const cairn::Error& error) {
                check(is_cycle && error.code() == cairn::ErrorCode::invalid_argument);
            }
        }
    }

    void remove_link(Entity source, Entity target) {
        const auto link = model_.find(source, target);
        for (World& world : worlds_) {
            check(access_.unlink(world, source, target) == (link != model_.links.end()));
        }
        if (link != model_.links.end()) {
            model_.links.erase(link);
        }
    }

    void destroy_entity(Entity root) {
        const std::vector<Entity> destroyed = access_.traits.destroy_with_target
                                                  ? model_.get_reachable(root, false)
                                                  : std::vector{root};
        for (World& world : worlds_) {
            check(world.destroy(root) && world.size() + destroyed.size() == entities_.size());
        }
        for (const Entity entity : destroyed) {
            check(!worlds_[0].alive(entity) && !worlds_[1].alive(entity));
            model_.remove_all(entity);
            *std::ranges::find(entities_, entity) = create_entity();
        }
    }

    void compare_links() {
        check(hooked_links_.size() == model_.links.size());
        for (const World& world : worlds_) {
            world.validate();
            for (const Entity entity : entities_) {
                check(std::ranges::equal((world.*access_.targets)(entity),
                                         model_.get_linked(entity, true)) &&
                      std::ranges::equal((world.*access_.sources)(entity),
                                         model_.get_linked(entity, false)));
            }
            for (const auto& [source, target, value] : model_.links) {
                check(access_.get_value(world, source, target) == value &&
                      hooked_links_.contains({source, target}));
                check(!access_.traits.symmetric ||
                      access_.get_value(world, target, source) == value);
            }
            // This is the order in which a save lists the links.
            for (const auto& relation : cairn::detail::get_relations(world)) {
                check(std::ranges::equal(relation.links, model_.links, [](auto left, auto right) {
                    return left.source == right.source && left.target == right.target;
                }));
            }
        }
    }

    RelationAccess access_;
    RelationModel model_;
    std::array<World, 2> worlds_;
    std::array<Entity, 20> entities_;
    std::set<std::pair<Entity, Entity>> hooked_links_;
    std::array<cairn::Hook, 2> hooks_;
    std::mt19937 random_{7};
    bool is_consistent_ = true;
};

using DependsOn = TagRelation<2>;
using Precedes = TagRelation<8>;
using Spouse = TagRelation<5>;

} // namespace

BOOST_AUTO_TEST_SUITE(relation_traits)

BOOST_AUTO_TEST_CASE(random_operations_match_the_model) {
    const std::ptrdiff_t instance_count = SelfReferential::instance_count;
    for (std::size_t index = 0; const RelationAccess& access : make_all_accesses()) {
        BOOST_CHECK_MESSAGE(RandomDriver{access}.run(1500), "relation " << index);
        BOOST_CHECK(SelfReferential::instance_count == instance_count);
        ++index;
    }
}

BOOST_AUTO_TEST_CASE(destruction_follows_cycles_across_relations_in_a_fixed_order) {
    const auto get_freed_indexes = [](bool has_hook, bool uses_hierarchy_first) {
        World world;
        const std::vector<Entity> ids = world.create_many(6, Dwarf{});
        const cairn::Hook hook =
            has_hook ? world.on_remove<Dwarf>([](World&, Entity) {}) : cairn::Hook{};
        if (uses_hierarchy_first) {
            world.link<cairn::ChildOf>(ids[1], ids[0]);
        }
        world.link<DependsOn>(ids[2], ids[1]);
        world.link<DependsOn>(ids[0], ids[3]);
        world.link<DependsOn>(ids[4], ids[0]);
        world.link<DependsOn>(ids[4], ids[5]);
        world.link<cairn::ChildOf>(ids[1], ids[0]);
        world.link<cairn::ChildOf>(ids[3], ids[2]);
        world.destroy(ids[0]);
        world.validate();
        BOOST_CHECK(world.size() == 1 && world.alive(ids[5]));
        std::array<std::uint32_t, 5> indexes{};
        std::ranges::generate(indexes, [&] { return world.create().index(); });
        return indexes;
    };
    const auto expected = get_freed_indexes(false, false);
    BOOST_CHECK(get_freed_indexes(false, true) == expected &&
                get_freed_indexes(true, false) == expected);
}

BOOST_AUTO_TEST_CASE(a_long_acyclic_chain_is_checked_without_recursion) {
    World world;
    const std::vector<Entity> ids = world.create_many(50'000);
    for (std::size_t i = 1; i < ids.size(); ++i) {
        world.link<Precedes>(ids[i - 1], ids[i]);
        world.link<DependsOn>(ids[i], ids[i - 1]);
    }
    check_error([&] { world.link<Precedes>(ids.back(), ids.front()); },
                {"TagRelation<8", "entity 50000 to entity 1", "acyclic"});
    world.destroy(ids.front());
    BOOST_CHECK(world.size() == 0);
}

BOOST_AUTO_TEST_CASE(a_builder_rejects_links_that_break_a_trait) {
    namespace detail = cairn::detail;
    World world;
    const auto add_links = [&](const detail::ComponentType& type,
                               const std::vector<std::pair<std::size_t, std::size_t>>& ends) {
        detail::AppendBuilder builder{world, 4};
        std::vector<detail::Link> links;
        links.reserve(ends.size());
        for (const auto& [source, target] : ends) {
            links.push_back({builder.get_ids()[source - 1], builder.get_ids()[target - 1]});
        }
        builder.add_links(type, links);
    };
    const detail::ComponentType& precedes = detail::component_type<Precedes>;
    const detail::ComponentType& spouse = detail::component_type<Spouse>;
    add_links(precedes, {{1, 2}, {1, 3}, {2, 4}, {3, 4}});
    check_error([&] { add_links(precedes, {{1, 2}, {2, 3}, {3, 4}, {4, 2}}); }, {"cycle"});
    check_error([&] { add_links(precedes, {{3, 3}}); }, {"entity 3 to entity 3", "cycle"});
    check_error([&] { add_links(spouse, {{1, 2}, {2, 1}}); }, {"entity 2 to entity 1", "twice"});
    check_error([&] { add_links(spouse, {{1, 2}, {3, 2}}); },
                {"entity 3 to entity 2", "entity 1 to entity 2", "exclusive"});
    world.validate();
    BOOST_CHECK(detail::get_relations(world).empty());
}

BOOST_AUTO_TEST_SUITE_END()
