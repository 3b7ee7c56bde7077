#include <algorithm>
#include <format>

#include "model/comparison.hpp"

import cairn.snapshot;

namespace model_test {
namespace {

// Checks values, and that two of them share an object exactly if they do in the model.
class ValueChecker {
public:
    explicit ValueChecker(const World& world) : world_{world} {}

    /// `entity` is null for the resources.
    void check_values(Entity entity, const Values& actual, const Values& expected) {
        const auto is_equal = [&](const auto& left, const auto& right) {
            return left.first == right.first && matches_value(left.second, right.second);
        };
        if (!std::ranges::equal(actual, expected, is_equal)) {
            throw Mismatch{
                std::format("{}: values or shared objects differ\n  actual: {}\n  expected: {}",
                            entity ? std::format("entity {}", entity) : std::string{"resources"},
                            format_values(actual), format_values(expected))};
        }
    }

    void check_link(const Link& link) {
        const RelationAccess& access = get_access(link.relation);
        if (!matches_value(access.read(world_, link.source, link.target), link.value)) {
            throw Mismatch{std::format("the value of the {} link from {} to {} differs",
                                       access.name, link.source, link.target)};
        }
    }

private:
    bool matches_value(const Value& actual, const Value& expected) {
        const bool matches_reference = expected.reference == any_dead_entity
                                           ? actual.reference && !world_.alive(actual.reference)
                                           : actual.reference == expected.reference;
        return actual.is_opaque ||
               (actual.number == expected.number && matches_reference &&
                actual.is_disabled == expected.is_disabled &&
                addresses_.emplace(expected.object, actual.object).first->second == actual.object &&
                objects_.emplace(actual.object, expected.object).first->second == expected.object);
    }

    const World& world_;
    std::map<std::uintptr_t, std::uintptr_t> addresses_; // By the model's object number.
    std::map<std::uintptr_t, std::uintptr_t> objects_;   // By address.
};

void check_related(std::string_view function, RelationId relation, Entity entity,
                   const cairn::Related& actual, const std::vector<Entity>& expected) {
    std::vector<Entity> entities;
    for (const Entity other : actual) {
        entities.push_back(other);
    }
    if (entities != expected) {
        require_equal(std::format("{}<{}>({})", function, get_access(relation).name, entity),
                      format_entities(entities), format_entities(expected));
    }
}

void check_links(const World& world, const WorldState& expected, RelationId relation) {
    const RelationAccess& access = get_access(relation);
    std::set<Entity> ends;
    for (const Link& link : expected.links) {
        if (link.relation == relation) {
            ends.insert({link.source, link.target});
        }
    }
    for (const auto& [entity, state] : expected.entities) {
        if (access.count_links(world, entity) != 0 || ends.contains(entity)) {
            check_related("targets", relation, entity, access.get_targets(world, entity),
                          expected.get_targets(relation, entity));
            check_related("sources", relation, entity, access.get_sources(world, entity),
                          expected.get_sources(relation, entity));
        }
    }
}

void append_keys(std::string& text, const Inventory* inventory) {
    if (inventory != nullptr) {
        text += '{';
        for (const int key : inventory->keys) {
            text += std::to_string(key) + ',';
        }
        text += '}';
    }
}

} // namespace

void require(bool condition, std::string_view message) {
    if (!condition) {
        throw Mismatch{std::string{message}};
    }
}

void require_equal(std::string_view subject, std::string_view actual, std::string_view expected) {
    if (actual != expected) {
        throw Mismatch{
            std::format("{} differs\n  actual: {}\n  expected: {}", subject, actual, expected)};
    }
}

std::string format_entities(std::span<const Entity> entities) {
    std::string text;
    for (const Entity entity : entities) {
        text += (text.empty() ? "" : " ") + std::to_string(entity.id());
    }
    return '[' + text + ']';
}

std::string format_values(const Values& values) {
    std::string text;
    for (const auto& [id, value] : values) {
        text += std::format("{}{}{{{}", text.empty() ? "" : " ", get_access(id).name, value.number);
        text += value.reference ? std::format(", entity {}", value.reference) : "";
        text += value.is_disabled ? ", disabled" : "";
        text += value.object != 0 ? std::format(", object {}}}", value.object) : "}";
    }
    return text;
}

void check_state(const World& world, const WorldState& expected) {
    world.validate();
    std::vector<Entity> entities = list_entities(world);
    std::ranges::sort(entities);
    std::vector<Entity> expected_entities;
    expected_entities.reserve(expected.entities.size());
    for (const auto& [entity, state] : expected.entities) {
        expected_entities.push_back(entity);
    }
    if (entities != expected_entities) {
        require_equal("the set of entities", format_entities(entities),
                      format_entities(expected_entities));
    }
    require(world.size() == entities.size(), "size() differs from the number of rows");

    ValueChecker checker{world};
    for (const auto& [entity, state] : expected.entities) {
        checker.check_values(entity, read_values(world, entity), state.values);
    }
    for (const RelationId relation : relation_ids) {
        check_links(world, expected, relation);
    }
    for (const Link& link : expected.links) {
        checker.check_link(link);
    }
    Values resources;
    for (std::size_t index = 0; index < component_count; ++index) {
        const auto id = static_cast<ComponentId>(index);
        if (const std::optional<Value> value = get_access(id).read_resource(world)) {
            resources.emplace(id, *value);
        }
    }
    checker.check_values({}, resources, expected.resources);
}

void check_link_filters(const World& world, const WorldState& expected) {
    const cairn::Query<> query = world.query<>().with<Position>();
    const std::vector<Entity> entities = query.select();
    for (const RelationId relation : relation_ids) {
        std::vector<Entity> linked = entities;
        std::erase_if(
            linked, [&](Entity entity) { return expected.get_targets(relation, entity).empty(); });
        require_equal("with_link",
                      format_entities(get_access(relation).filter(query, true, {}).select()),
                      format_entities(linked));
    }
}

void check_parent_order(const World& world, const WorldState& expected) {
    std::vector<Entity> entities;
    world.query<const Position, cairn::Parent<const Order>>().each(
        [&](Entity entity, const Position& position, cairn::Parent<const Order> parent) {
            entities.push_back(entity);
            const Entity expected_parent = expected.get_parent(entity);
            require(&position == world.try_get<Position>(entity) &&
                        parent == (expected.is_enabled(expected_parent, ComponentId::order)
                                       ? world.try_get<Order>(expected_parent)
                                       : nullptr),
                    "a query with a Parent term gave a stale address");
        });
    std::vector<Entity> expected_entities = expected.list_parents_first();
    std::erase_if(expected_entities, [&](Entity entity) {
        return !expected.matches_term(entity, ComponentId::position);
    });
    require_equal("the parent order", format_entities(entities),
                  format_entities(expected_entities));
}

std::string describe_order(const World& world) {
    std::string text;
    for (const cairn::Archetype& archetype : world.archetypes()) {
        text += '[';
        for (std::size_t row = 0; row < archetype.size(); ++row) {
            text += (row == 0 ? "" : " ") + std::to_string(archetype.entity(row).id());
            append_keys(text, world.try_get<Inventory>(archetype.entity(row)));
        }
        text += ']';
    }
    append_keys(text, world.try_resource<Inventory>());
    if (world.query<const Marker>().include_disabled().empty()) {
        text +=
            std::format(" hash {}", cairn::snapshot::hash(world, get_schema(SchemaId::current)));
    }
    return text;
}

} // namespace model_test
