// Loads of serialized worlds that a user edited, or that are damaged.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/round_trip_fixture.hpp"

namespace {

using namespace cairn::stored;
using cairn::ChildOf;

struct Lamp {
    std::int8_t fuel;
    bool lit;
};

/// Four lamps, of which the second is the parent of the third, and the id of one that was
/// destroyed.
struct SerializedLampsFixture {
    SerializedLampsFixture() {
        schema.add<Lamp>("Lamp");
        lamps = source.create_many(5, Lamp{3, true});
        source.destroy(destroyed = lamps.back());
        lamps.pop_back();
        source.link<ChildOf>(lamps[2], lamps[1]);
        saved = capture_world(source, schema);
    }

    Loader make_loader(bool is_edited) {
        return {world, schema, saved.catalog, saved.globals, {.is_edited = is_edited}};
    }

    static void add_lamps(Loader& target_loader, const std::vector<Entity>& ids) {
        const Bytes column(2 * ids.size(), std::byte{1});
        target_loader.add_rows(0, {ids, {column}});
    }

    void load_rows(const std::vector<Entity>& ids, bool is_edited) {
        Loader target_loader = make_loader(is_edited);
        add_lamps(target_loader, ids);
        target_loader.install();
        world.validate();
    }

    void check_load_fails(std::initializer_list<std::string_view> fragments) {
        support::check_error([&] { load_world(world, schema, saved); }, fragments);
        BOOST_TEST(world.size() == 0U);
    }

    /// Returns the index in `ids` that the loader rejects, or their count.
    std::size_t find_rejected_row(const std::vector<Entity>& ids, bool is_edited) {
        try {
            load_rows(ids, is_edited);
        } catch (const RowError& error) {
            BOOST_CHECK(!error.component_index);
            return error.row_index;
        }
        return ids.size();
    }

    cairn::Schema schema;
    cairn::World source;
    cairn::World world;
    std::vector<Entity> lamps;
    Entity destroyed;
    SerializedWorld saved;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(loader, SerializedLampsFixture)

BOOST_AUTO_TEST_CASE(a_deleted_row_stays_dead_and_its_children_are_destroyed) {
    load_rows({lamps[0], lamps[2], lamps[3]}, true);
    world.create_many(10);
    BOOST_CHECK(world.alive(lamps[0]) && !world.alive(lamps[1]) && !world.alive(lamps[2]));
    support::check_error([&] { load_rows({lamps[0], lamps[2]}, false); }, {"ChildOf", "never had"});
}

BOOST_AUTO_TEST_CASE(an_edit_may_use_any_id_that_was_never_allocated) {
    const Entity next = source.create();
    const Entity distant_id = Entity::from_id(1000);
    load_rows({lamps[1], lamps[2], next, distant_id}, true);
    BOOST_CHECK(world.alive(next) && world.alive(distant_id) &&
                world.create() == Entity::from_id(1001));
    BOOST_TEST(find_rejected_row({lamps[0], distant_id}, false) == 1U);
}

BOOST_AUTO_TEST_CASE(an_invalid_id_is_rejected_with_its_row) {
    for (const Entity invalid_id :
         {Entity{}, destroyed, lamps[0], Entity::from_parts(lamps[0].index(), 1),
          Entity::from_id(4'000'000'000), Entity::from_id(~0ULL << 32U | 2U)}) {
        BOOST_TEST(find_rejected_row({lamps[0], invalid_id, lamps[3]}, true) == 1U);
    }
}

BOOST_AUTO_TEST_CASE(the_error_for_an_invalid_id_names_its_cause) {
    const auto check_cause = [&](Entity id, bool is_edited, std::string_view cause) {
        support::check_error([&] { load_rows({lamps[0], id}, is_edited); }, {cause});
    };
    check_cause(Entity::from_id(1000), false, "index 1000 is far beyond");
    check_cause(Entity{}, false, "index 0 is outside 1..");
    check_cause(lamps[0], false, "index 1 is already used by another row");
    check_cause(Entity::from_id(~0ULL << 32U | 2U), false, "generation 4294967295 exceeds");
    check_cause(destroyed, true, "destroyed entity");
}

BOOST_AUTO_TEST_CASE(an_invalid_value_is_rejected_with_its_row_and_component) {
    Bytes column(8);
    column[5] = std::byte{2};
    Loader target_loader = make_loader(false);
    BOOST_CHECK_EXCEPTION(
        target_loader.add_rows(0, {lamps, {column}}), RowError,
        [](const RowError& error) { return error.row_index == 2 && error.component_index == 0U; });
    for (const auto& [size, fragments] : {std::pair{7U, "truncated"}, {9U, "more bytes"}}) {
        const Bytes resized(size);
        saved.row_batches[0][0].columns[0] = resized;
        check_load_fails({"Lamp", fragments});
    }
}

BOOST_AUTO_TEST_CASE(invalid_links_are_rejected) {
    std::vector<Link>& links = saved.globals.relations.at(0).links;
    links.push_back({lamps[1], lamps[2]});
    check_load_fails({"ChildOf", "cycle"});
    links.back() = {lamps[2], lamps[0]};
    check_load_fails({"ChildOf", "second parent"});
    // A mistyped parent must not count as a deleted one, whose children are destroyed.
    links.back() = {lamps[0], Entity::from_id(77)};
    support::check_error([&] { load_rows(lamps, true); }, {"77", "never had"});
    links.pop_back();
    saved.globals.relations[0].type = 1;
    check_load_fails({"Lamp", "link from"});
}

BOOST_AUTO_TEST_CASE(excessive_slots_and_invalid_free_ids_are_rejected) {
    saved.catalog.slots = 4'000'000'000;
    check_load_fails({"unused entity slots"});
    saved.catalog.slots = 5;
    saved.globals.free_ids.push_back(lamps[0]);
    check_load_fails({"free entity ids"});
}

BOOST_AUTO_TEST_CASE(shapes_that_are_unsafe_to_walk_are_rejected) {
    std::vector<Shape>& shapes = saved.catalog.shapes;
    const auto next = static_cast<ShapeId>(shapes.size());
    shapes.push_back({.kind = ShapeKind::variant, .fields = {{.shape = next}}});
    check_load_fails({"levels"});
    shapes.back() = {.kind = ShapeKind::list, .fields = {{.shape = next + 1}}};
    check_load_fails({"malformed"});
    shapes.back() = {.kind = ShapeKind::array, .fields = {{.shape = 0}}, .length = 1ULL << 40U};
    check_load_fails({"elements in an array"});
}

BOOST_AUTO_TEST_CASE(a_long_chain_of_unknown_shapes_does_not_overflow_the_stack) {
    std::vector<Shape>& shapes = saved.catalog.shapes;
    for (int level = 0; level < 50'000; ++level) {
        const auto inner = static_cast<ShapeId>(shapes.size() - 1);
        shapes.push_back({.kind = ShapeKind::list, .fields = {{.shape = inner}}});
    }
    saved.catalog.types.push_back(
        {.name = "NestedList", .shape = static_cast<ShapeId>(shapes.size() - 1)});
    saved.globals.resources.push_back({2, Bytes(1)});
    load_world(world, schema.keep_unknown(), saved);
    BOOST_TEST(capture_world(world, schema).catalog.shapes.size() == shapes.size());
}

BOOST_AUTO_TEST_SUITE_END()
