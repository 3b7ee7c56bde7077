// Operations on links and on the order of siblings: direct and through `Commands`.
#include <algorithm>

#include "model/driver.hpp"

namespace model_test {
namespace {

// Returns a link without a value or an identity.
Link pick_link(Driver& driver, std::size_t existing_percent) {
    const std::vector<Link>& links = driver.model.state.links;
    if (links.empty() || !driver.pick_chance(existing_percent)) {
        return {driver.pick_relation(), driver.pick_entity(), driver.pick_entity()};
    }
    const Link& existing = links[driver.pick_index(links.size())];
    Link link{existing.relation, existing.source, existing.target};
    if (driver.pick_chance(25)) {
        std::swap(link.source, link.target);
    }
    driver.log(std::format("{} {} {}", get_access(link.relation).name, link.source, link.target));
    return link;
}

Value pick_link_value(Driver& driver, RelationId relation) {
    if (!get_access(relation).has_value) {
        return {};
    }
    const Value value{static_cast<int>(driver.pick_index(40)), driver.pick_entity()};
    driver.log(std::format("value {}", value.number));
    return value;
}

void link_entities(Driver& driver, Link link) {
    const RelationAccess& access = get_access(link.relation);
    std::optional<Value> value;
    if (driver.pick_chance(60)) {
        value = link.value = pick_link_value(driver, link.relation);
    }
    Model& model = driver.model;
    if (driver.pick_chance(15)) {
        const std::size_t queue = driver.pick_queue();
        access.record_link(*driver.commands[queue], link.source, link.target, value);
        model.queues[queue].push_back(
            {[&model, link, value] { model.add_link(link, value.has_value()); }});
        return;
    }
    bool expected = false;
    bool actual = false;
    driver.invoke(
        {driver.get_dead_entity_error(link.source), driver.get_dead_entity_error(link.target)},
        {[&] { model.add_link(link, value.has_value(), &expected); }},
        [&] { actual = access.link(driver.get_world(), link.source, link.target, value); });
    require(actual == expected, "link's result differs");
}

void add_link(Driver& driver) {
    link_entities(driver, pick_link(driver, 0));
}

// Adds a link, and then one of the same relation that has one or both of its ends.
void add_adjacent_links(Driver& driver) {
    const Link first = pick_link(driver, 0);
    link_entities(driver, first);
    driver.begin_trace_line("adjacent link");
    const std::array ends{first.source, first.target, driver.pick_entity()};
    const std::size_t source_index = driver.pick_index(ends.size());
    const Link second{first.relation, ends[source_index],
                      ends[(source_index + 1 + driver.pick_index(2)) % ends.size()]};
    driver.log(std::format("from {} to {}", second.source, second.target));
    link_entities(driver, driver.pick_chance(25) ? first : second);
}

void link_pending_entity(Driver& driver) {
    const std::size_t queue = driver.pick_queue();
    const Entity entity = driver.commands[queue]->create();
    driver.log(std::format("created {}", entity));
    driver.model.add_entity(entity, {});
    driver.model.queues[queue].push_back({[] {}, entity});
    Link link = pick_link(driver, 0);
    (driver.pick_chance(50) ? link.source : link.target) = entity;
    link_entities(driver, link);
    if (driver.pick_chance(70)) {
        driver.begin_trace_line("discard");
        driver.commands[queue]->discard();
        driver.model.discard_commands(queue);
    }
}

void remove_link(Driver& driver) {
    const Link link = pick_link(driver, 80);
    const RelationAccess& access = get_access(link.relation);
    const Step unlink = [&model = driver.model, link] { model.remove_link(link); };
    if (driver.pick_chance(25)) {
        const std::size_t queue = driver.pick_queue();
        access.record_unlink(*driver.commands[queue], link.source, link.target);
        driver.model.queues[queue].push_back({unlink});
        return;
    }
    const bool existed = driver.model.state.find_link(link) != nullptr;
    driver.invoke({}, {unlink}, [&] {
        require(access.unlink(driver.get_world(), link.source, link.target) == existed,
                "unlink's result differs");
    });
}

void write_link(Driver& driver) {
    const Link link = pick_link(driver, 100);
    if (Link* const existing = driver.model.state.find_link(link)) {
        existing->value = pick_link_value(driver, link.relation);
        get_access(link.relation)
            .write(driver.get_world(), link.source, link.target, existing->value);
    }
}

void reorder_child(Driver& driver) {
    const Entity child = pick_link(driver, 90).source;
    const WorldState& state = driver.model.state;
    const std::size_t sibling_count =
        state.get_sources(RelationId::child_of, state.get_parent(child)).size();
    const std::size_t index = sibling_count == 0 || driver.pick_chance(10)
                                  ? sibling_count
                                  : driver.pick_index(sibling_count);
    driver.log(std::format("index {}", index));
    const Step reorder = [=, &model = driver.model] { model.set_child_index(child, index); };
    if (index < sibling_count && driver.pick_chance(25)) {
        const std::size_t queue = driver.pick_queue();
        driver.commands[queue]->set_child_index(child, index);
        driver.model.queues[queue].push_back({reorder});
        return;
    }
    driver.invoke({driver.get_dead_entity_error(child)}, {reorder}, [&] {
        driver.get_world().set_child_index(child, index);
        require(driver.get_world().get_child_index(child) == index, "get_child_index differs");
    });
}

// Random links seldom give a parent several children, or a chain of parents with one component.
void link_query(Driver& driver) {
    const std::vector<Entity> entities = driver.pick_query().entities;
    for (std::size_t index = 1; index < std::min<std::size_t>(entities.size(), 6); ++index) {
        const Link link{RelationId::child_of, entities[index], entities[driver.pick_index(index)]};
        driver.begin_trace_line(std::format("link ChildOf {} {}", link.source, link.target));
        driver.invoke(
            {driver.get_dead_entity_error(link.source), driver.get_dead_entity_error(link.target)},
            {[&] { driver.model.add_link(link, false); }},
            [&] { driver.get_world().link<cairn::ChildOf>(link.source, link.target); });
    }
}

} // namespace

std::span<const Operation> get_link_operations() {
    static constexpr auto table = std::to_array<Operation>({
        {"add_link", 25, add_link},
        {"add_adjacent_links", 40, add_adjacent_links},
        {"link_pending_entity", 10, link_pending_entity},
        {"remove_link", 8, remove_link},
        {"write_link", 6, write_link},
        {"reorder_child", 12, reorder_child},
        {"link_query", 8, link_query},
    });
    return table;
}

} // namespace model_test
