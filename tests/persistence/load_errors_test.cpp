// A load is atomic, and validates its file.
#include "support/allocations.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "persistence/back_end_fixture.hpp"

using cairn::World;
using support::check_error;

namespace {

struct Unregistered {
    int value = 0;
};

struct SmallHealth {
    std::int8_t points = 0;
    int armor = 0;
};

} // namespace

BOOST_AUTO_TEST_SUITE(load_errors)

FOR_EACH_BACK_END(a_type_that_the_schema_lacks_leaves_the_old_file_unchanged) {
    save();
    const std::vector<std::byte> original = support::read_file(save_path);
    world.create(Unregistered{});
    check_error([&] { save(); }, {"Unregistered", "slot"});
    check_error([&] { back_end.save_async(world, schema, save_path)(); }, {"Unregistered", "slot"});
    BOOST_CHECK(support::read_file(save_path) == original);
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

FOR_EACH_BACK_END(a_load_that_fails_at_the_last_entity_changes_nothing) {
    World large_world;
    large_world.create_many(5000, game::Health{});
    large_world.create(game::Health{.points = 1000});
    back_end.save(large_world, schema, save_path);

    cairn::Schema narrow_schema;
    narrow_schema.add<SmallHealth>("Health");
    const std::string original = game::format_world(world);
    int reset_count = 0;
    const auto hook = world.on_reset([&](World&) { ++reset_count; });
    check_error([&] { back_end.load(world, narrow_schema, save_path); },
                {"slot", "Health", "points"});
    CHECK_WORLD(world, original);
    BOOST_TEST(reset_count == 0);
}

FOR_EACH_BACK_END(a_load_that_runs_out_of_memory_changes_nothing) {
    GameFixture small{5};
    back_end.save(small.world, schema, save_path);
    World target;
    game::populate_world(target, 3, 9);
    const std::string original = game::format_world(target);
    const std::size_t fault_count = support::fail_each_allocation(
        [&] { load(target); }, [&] { CHECK_WORLD(target, original); });
    CHECK_WORLD(target, game::format_world(small.world));
    BOOST_TEST(fault_count > 50U);
    BOOST_TEST_MESSAGE(back_end.name << ": failed " << fault_count << " allocations of a load");
}

FOR_EACH_BACK_END(a_truncated_or_changed_file_is_rejected_or_is_a_valid_world) {
    GameFixture small{10};
    back_end.save(small.world, schema, save_path);
    const std::vector<std::byte> valid_bytes = support::read_file(save_path);
    World target;
    game::populate_world(target, 3, 9);
    std::size_t accepted_count = 0;
    const auto try_load = [&](std::span<const std::byte> bytes) {
        const std::string original = game::format_world(target);
        support::write_file(save_path, bytes);
        try {
            load(target);
            target.validate();
            ++accepted_count;
        } catch (const cairn::Error& error) {
            BOOST_CHECK(std::string_view{error.what()}.contains("slot"));
            CHECK_WORLD(target, original);
        }
    };
    // Each back end's own tests cover its format in more detail.
    const std::size_t step = valid_bytes.size() / 400 | 1U;
    for (std::size_t offset = 0; offset < valid_bytes.size(); offset += step) {
        try_load(std::span{valid_bytes}.first(offset));
        std::vector<std::byte> changed = valid_bytes;
        changed[offset] ^= static_cast<std::byte>(1U << offset % 8);
        try_load(changed);
    }
    if (back_end.name == "snapshot") {
        BOOST_TEST(accepted_count == 0U);
    }
}

FOR_EACH_BACK_END(a_file_of_the_wrong_type_is_identified) {
    const std::string original = game::format_world(world);
    const auto check_load_error = [&](std::string_view expected_message) {
        check_error([&] { load(world); }, {"slot", expected_message});
        CHECK_WORLD(world, original);
    };
    check_load_error("does not exist");
    BOOST_TEST(support::list_directory(directory.path()).empty());

    std::filesystem::create_directory(save_path);
    check_load_error("directory");
    check_error([&] { save(); }, {"slot", "directory"});

    support::write_file(save_path, {});
    check_load_error("empty");
    support::write_file(save_path, std::as_bytes(std::span{"Dear diary, today I dug a hole."}));
    check_load_error("other kind of file");

    std::filesystem::remove(save_path);
    const bool is_snapshot = back_end.name == "snapshot";
    back_ends.at(is_snapshot ? 1 : 0).save(world, schema, save_path);
    const std::vector<std::byte> other_format_bytes = support::read_file(save_path);
    check_load_error(is_snapshot ? "cairn::sqlite::load" : "cairn::snapshot::load");
    check_error([&] { save(); }, {"slot", is_snapshot ? "SQLite database" : "snapshot"});
    BOOST_CHECK(support::read_file(save_path) == other_format_bytes);
}

FOR_EACH_BACK_END(a_save_from_a_newer_game_reports_both_versions) {
    cairn::Schema newer_schema = game::make_schema();
    newer_schema.game_version(71);
    schema.game_version(38);
    back_end.save(world, newer_schema, save_path);
    check_error([&] { load(world); }, {"slot", "71", "38"});
}

FOR_EACH_BACK_END(special_characters_in_a_path_are_not_interpreted) {
    save_path = directory / std::filesystem::path{u8"file it's ünï 石 %41 #x; --"};
    save();
    BOOST_CHECK(format_saved_world() == game::format_world(world));
    BOOST_TEST(std::distance(std::filesystem::directory_iterator{directory.path()}, {}) == 1);

    save_path = directory / "missing" / "slot";
    check_error([&] { save(); }, {"missing", "directory does not exist"});
}

BOOST_AUTO_TEST_SUITE_END()
