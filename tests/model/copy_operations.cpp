// Operations that copy entities: part saves, merges, clones and prefab instances.
#include <algorithm>

#include "model/driver.hpp"

import cairn.snapshot;

namespace model_test {
namespace {

using cairn::ErrorCode;
namespace snapshot = cairn::snapshot;

enum class CopyMode : std::uint8_t {
    clone,
    instantiate,
    transfer ///< From a save or another world, so a reference to another entity becomes dead.
};

struct Copy {
    CopyMode mode = CopyMode::transfer;
    std::vector<Entity> originals = {}; ///< In the order in which their copies get ids.
    Entity root = {};
    std::size_t count = 1;
    Values overrides = {};
    Entity pending_root = {}; ///< The root of the copy, if `Commands` has created it.
};

ExpectedError get_unknown_type_error(const Model& model, const std::vector<Entity>& entities) {
    return {std::ranges::any_of(entities,
                                [&](Entity entity) {
                                    return model.state.has_component(entity, ComponentId::marker);
                                }),
            ErrorCode::unknown_type};
}

// Returns `roots` and their descendants, by archetype and then in breadth-first order.
std::vector<Entity> list_descendants(Driver& driver, std::vector<Entity> roots,
                                     bool skips_pending) {
    for (std::size_t index = 0; index < roots.size(); ++index) {
        for (const Entity child :
             driver.model.state.get_sources(RelationId::child_of, roots[index])) {
            if (!std::ranges::contains(roots, child) &&
                !(skips_pending && driver.model.is_pending(child))) {
                roots.push_back(child);
            }
        }
    }
    std::vector<Entity> sorted;
    World& world = driver.get_world();
    for (const cairn::Archetype& archetype : world.archetypes()) {
        for (const Entity entity : roots) {
            if (world.alive(entity) && world.archetype_of(entity) == archetype) {
                sorted.push_back(entity);
            }
        }
    }
    return sorted;
}

// Returns the values of each original's copy, before references are remapped.
std::vector<Values> predict_rows(const WorldState& source, const Copy& copy) {
    std::vector<Values> rows;
    rows.reserve(copy.originals.size());
    for (const Entity original : copy.originals) {
        Values& values = rows.emplace_back(source.entities.at(original).values);
        if (copy.mode == CopyMode::instantiate) {
            values.erase(ComponentId::prefab);
        }
        if (original == copy.root) {
            values.insert(copy.overrides.begin(), copy.overrides.end());
        }
    }
    return rows;
}

bool is_link_copied(const Link& link, const Copy& copy) {
    const bool has_source = std::ranges::contains(copy.originals, link.source);
    const bool has_target = std::ranges::contains(copy.originals, link.target);
    const cairn::RelationTraits traits = get_access(link.relation).traits;
    if (copy.mode == CopyMode::transfer || (traits.symmetric && traits.exclusive) ||
        (copy.mode == CopyMode::instantiate && link.relation == RelationId::child_of)) {
        return has_source && has_target;
    }
    return has_source || (has_target && traits.symmetric);
}

// Turns `rows` into the values of `copies`, and returns their links.
std::vector<Link> remap_copy(Driver& driver, const WorldState& source, const Copy& copy,
                             std::span<const Entity> copies, std::span<Values> rows) {
    const auto remap_entity = [&](Entity entity) {
        const auto found = std::ranges::find(copy.originals, entity);
        if (found != copy.originals.end()) {
            return copies.begin()[found - copy.originals.begin()];
        }
        return copy.mode != CopyMode::transfer || !entity ? entity : any_dead_entity;
    };
    std::map<std::uintptr_t, std::uintptr_t> objects{{0, 0}};
    for (std::size_t index = 0; index < rows.size(); ++index) {
        for (auto& [id, value] : rows[index]) {
            if (copy.originals[index] == copy.root && copy.overrides.contains(id)) {
                value.number = copy.overrides.at(id).number;
                value.reference = copy.overrides.at(id).reference;
                continue;
            }
            value.number = id == ComponentId::sprite ? 0 : value.number;
            value.reference = remap_entity(value.reference);
            value.object =
                objects.emplace(value.object, driver.allocate_object_number()).first->second;
        }
    }
    std::vector<Link> links;
    for (const Link& link : source.links) {
        if (is_link_copied(link, copy)) {
            links.push_back({link.relation,
                             remap_entity(link.source),
                             remap_entity(link.target),
                             {link.value.number, remap_entity(link.value.reference)}});
        }
    }
    return links;
}

// Adds the copies of entities in `source` to the model, and returns them.
std::vector<Entity> insert_copies(Driver& driver, const WorldState& source, const Copy& copy) {
    const std::size_t size = copy.originals.size();
    std::vector<Values> rows;
    for (std::size_t index = 0; index < copy.count; ++index) {
        rows.append_range(predict_rows(source, copy));
    }
    const auto root_offset = std::ranges::find(copy.originals, copy.root) - copy.originals.begin();
    std::vector<Values> new_rows = rows;
    if (copy.pending_root) {
        new_rows.erase(new_rows.begin() + root_offset);
    }
    std::vector<Entity> copies = driver.find_new_entities(new_rows);
    if (copy.pending_root) {
        copies.insert(copies.begin() + root_offset, copy.pending_root);
    }
    std::vector<Link> links;
    for (std::size_t index = 0; index < copy.count; ++index) {
        links.append_range(remap_copy(driver, source, copy,
                                      std::span{copies}.subspan(index * size, size),
                                      std::span{rows}.subspan(index * size, size)));
    }
    driver.model.insert_links(std::move(links));
    driver.model.insert_entities(copies, rows);
    return copies;
}

void invoke_copy(Driver& driver, std::initializer_list<ExpectedError> errors, const Step& step,
                 const std::function<void()>& action) {
    ++driver.copy_depth;
    const boost::scope::scope_exit guard{[&] { --driver.copy_depth; }};
    driver.invoke(errors, {step}, action);
}

void encode_part(Driver& driver) {
    const RandomQuery selection = driver.pick_query();
    const bool includes_descendants = driver.pick_chance(40);
    driver.log(includes_descendants ? "with descendants" : "");
    const std::vector<Entity> entities = includes_descendants
                                             ? list_descendants(driver, selection.entities, false)
                                             : selection.entities;
    SavedState saved = predict_partial_save(driver.model, entities);
    saved.schema = pick_schema(driver);
    driver.invoke({get_unknown_type_error(driver.model, entities)}, {}, [&] {
        store_save(driver, driver.partial_snapshots,
                   {snapshot::encode(selection.query, get_schema(saved.schema),
                                     {.include_descendants = includes_descendants}),
                    saved});
    });
}

// Writes a save with `Mana`, which is the only source of unknown types.
void encode_mod_entities(Driver& driver) {
    World world;
    SavedState saved;
    Entity previous;
    for (std::size_t count = 1 + driver.pick_index(3); count != 0; --count) {
        const auto number = static_cast<int>(driver.pick_index(1000));
        const Entity entity = world.create(Mana{number, previous}, Position{number});
        world.set_enabled<Mana>(entity, driver.pick_chance(60));
        saved.state.entities[entity].values = read_values(world, entity);
        saved.row_order.push_back(entity);
        previous = entity;
    }
    store_save(driver, driver.partial_snapshots,
               {snapshot::encode(world, get_schema(SchemaId::mod)), saved});
}

void merge_snapshot(Driver& driver) {
    const bool is_partial = driver.pick_chance(80);
    driver.log(is_partial ? "partial" : "complete");
    const auto save = pick_save(driver, is_partial ? driver.partial_snapshots : driver.snapshots);
    if (!save || driver.is_full()) {
        return;
    }
    std::vector<Entity> expected;
    std::vector<Entity> actual;
    const Step insert = [&] {
        expected = insert_copies(driver, predict_migration(save->expected),
                                 {.originals = save->expected.row_order});
    };
    invoke_copy(driver, {driver.get_loop_error()}, insert, [&] {
        actual = snapshot::merge(driver.get_world(), get_schema(SchemaId::current), save->storage);
    });
    require_equal("the result of merge", format_entities(actual), format_entities(expected));
}

// Makes `copy` through `target`, which is a world or a `Commands`, and returns the roots.
std::vector<Entity> make_copies(auto& target, const Copy& copy) {
    const cairn::Schema& schema = get_schema(SchemaId::current);
    if (copy.mode == CopyMode::clone) {
        return {cairn::clone(target, schema, copy.root)};
    }
    if (copy.overrides.empty()) {
        return cairn::instantiate_many(target, schema, copy.root, copy.count);
    }
    const Value& value = copy.overrides.at(ComponentId::order);
    const Order order{static_cast<OrderKind>(value.number), value.reference};
    return copy.count == 1 ? std::vector{cairn::instantiate(target, schema, copy.root, order)}
                           : cairn::instantiate_many(target, schema, copy.root, copy.count, order);
}

std::vector<Entity> clone_through_other_world(World& world, Entity root) {
    const cairn::Schema& schema = get_schema(SchemaId::current);
    World library;
    const Entity stored = cairn::clone(world, library, schema, root);
    return {cairn::clone(library, world, schema, stored)};
}

// The model finds the copies in the world, so no other command may run before it has.
void record_and_apply_copy(Driver& driver, std::size_t queue, Copy copy) {
    Model& model = driver.model;
    copy.pending_root = make_copies(*driver.commands[queue], copy).front();
    require(driver.find_new_entities({Values{}}).front() == copy.pending_root,
            "the result of a recorded copy differs");
    model.add_entity(copy.pending_root, {});
    model.queues[queue].push_back(
        {[&] { insert_copies(driver, WorldState{model.state}, copy); }, copy.pending_root});
    invoke_copy(
        driver, {}, [&] { model.apply_commands(queue); }, [&] { driver.commands[queue]->apply(); });
}

template <CopyMode Mode>
void copy_tree(Driver& driver) {
    Copy copy{.mode = Mode, .root = driver.pick_entity()};
    if (driver.is_full()) {
        return;
    }
    copy.originals = list_descendants(driver, {copy.root}, true);
    if (Mode == CopyMode::instantiate) {
        copy.count = driver.pick_chance(70) ? 1 : 2 + driver.pick_index(2);
        driver.log(std::format("{} times", copy.count));
        copy.overrides =
            driver.pick_chance(50) ? driver.pick_values({ComponentId::order}) : Values{};
    }
    const std::initializer_list<ExpectedError> errors{
        driver.get_dead_entity_error(copy.root),
        driver.get_loop_error(),
        get_unknown_type_error(driver.model, copy.originals),
        {driver.model.is_pending(copy.root), ErrorCode::invalid_argument}};
    if (Mode != CopyMode::transfer && copy.count == 1 && driver.pick_chance(40) &&
        std::ranges::none_of(errors, &ExpectedError::applies)) {
        if (const std::size_t queue = driver.pick_queue(); driver.model.queues[queue].empty()) {
            driver.log("recorded");
            record_and_apply_copy(driver, queue, copy);
            return;
        }
    }

    std::vector<Entity> expected;
    std::vector<Entity> actual;
    const Step insert = [&] {
        const auto copies = insert_copies(driver, WorldState{driver.model.state}, copy);
        for (std::size_t index = 0; index < copies.size(); ++index) {
            if (copy.originals[index % copy.originals.size()] == copy.root) {
                expected.push_back(copies[index]);
            }
        }
    };
    invoke_copy(driver, errors, insert, [&] {
        actual = Mode == CopyMode::transfer
                     ? clone_through_other_world(driver.get_world(), copy.root)
                     : make_copies(driver.get_world(), copy);
    });
    require_equal("the roots of the copies", format_entities(actual), format_entities(expected));
}

} // namespace

std::span<const Operation> get_copy_operations() {
    static constexpr auto table = std::to_array<Operation>({
        {"encode_part", 6, encode_part},
        {"encode_mod_entities", 3, encode_mod_entities},
        {"merge_snapshot", 9, merge_snapshot},
        {"clone_entity", 10, copy_tree<CopyMode::clone>},
        {"clone_through_other_world", 4, copy_tree<CopyMode::transfer>},
        {"instantiate_prefab", 10, copy_tree<CopyMode::instantiate>},
    });
    return table;
}

} // namespace model_test
