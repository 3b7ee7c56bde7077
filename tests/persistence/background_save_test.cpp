// Saves on other threads. ThreadSanitizer runs these.
#include <array>
#include <cstdio>
#include <functional>
#include <memory>
#include <thread>

#ifndef _WIN32
#include "sqlite/child_process.hpp"
#endif

#include "persistence/back_end_fixture.hpp"

BOOST_AUTO_TEST_SUITE(background_save)

FOR_EACH_BACK_END(the_file_stores_the_world_as_of_the_call) {
    const std::string expected = game::format_world(world);
    std::function<void()> wait_for_save;
    {
        const cairn::stored::PathLock blocking_lock{save_path};
        wait_for_save = back_end.save_async(world, schema, save_path);
        game::simulate_ticks(world, 2);
    }
    game::simulate_ticks(world, 2);
    wait_for_save();
    BOOST_CHECK(format_saved_world() == expected);
}

FOR_EACH_BACK_END(the_world_and_the_schema_may_be_destroyed_during_the_save) {
    auto temporary = std::make_unique<GameFixture>(500);
    const std::string expected = game::format_world(temporary->world);
    std::function<void()> wait_for_save;
    {
        const cairn::stored::PathLock blocking_lock{save_path};
        wait_for_save = back_end.save_async(temporary->world, temporary->schema, save_path);
        temporary.reset();
    }
    wait_for_save();
    BOOST_CHECK(format_saved_world() == expected);
}

FOR_EACH_BACK_END(saves_to_one_path_finish_in_the_order_of_the_calls) {
    const GameFixture large{5000};
    const auto wait_for_first = back_end.save_async(large.world, schema, directory / "." / "slot");
    const auto wait_for_second = back_end.save_async(world, schema, save_path);
    wait_for_second();
    wait_for_first();
    BOOST_CHECK(format_saved_world() == game::format_world(world));

    const auto wait_for_third = back_end.save_async(large.world, schema, save_path);
    game::simulate_ticks(world, 1);
    save();
    wait_for_third();
    BOOST_CHECK(format_saved_world() == game::format_world(world));
}

FOR_EACH_BACK_END(a_load_waits_for_a_pending_save) {
    const auto wait_for_save = back_end.save_async(world, schema, save_path);
    BOOST_CHECK(format_saved_world() == game::format_world(world));
    wait_for_save();
}

FOR_EACH_BACK_END(destroying_the_result_waits_for_the_save) {
    back_end.save_async(world, schema, save_path);
    const std::filesystem::path renamed_path = directory / "moved";
    std::filesystem::rename(save_path, renamed_path);
    save_path = renamed_path;
    BOOST_CHECK(format_saved_world() == game::format_world(world));
}

FOR_EACH_BACK_END(get_throws_a_failure) {
    const auto wait_for_save = back_end.save_async(world, schema, directory / "missing" / "slot");
    support::check_error(wait_for_save, {"missing"});
    support::check_error(wait_for_save, {"no save is pending"});
}

BOOST_FIXTURE_TEST_CASE(assignment_throws_the_earlier_failure_and_takes_the_new_save, GameFixture) {
    const auto check_assignment = [&](const auto& start_save, const char* name) {
        auto pending = start_save(directory / "missing" / name);
        pending.wait();
        support::check_error([&] { pending = start_save(directory / name); }, {"missing", name});
        BOOST_TEST(pending.valid());
        BOOST_CHECK_NO_THROW(pending = {});
        BOOST_TEST(std::filesystem::exists(directory / name));
    };
    check_assignment(
        [&](const auto& path) { return cairn::snapshot::save_async(world, schema, path); }, "a");
    check_assignment(
        [&](const auto& path) { return cairn::sqlite::save_async(world, schema, path); }, "b");
}

FOR_EACH_BACK_END(the_destructor_passes_an_unreported_failure_to_the_handler) {
    std::vector<std::string> messages;
    const cairn::SaveErrorHandler previous = cairn::set_save_error_handler(
        [&](const std::exception& error) { messages.emplace_back(error.what()); });
    back_end.save_async(world, schema, save_path);
    support::check_error(back_end.save_async(world, schema, directory / "reported" / "slot"),
                         {"reported"});
    back_end.save_async(world, schema, directory / "dropped" / "slot");
    cairn::set_save_error_handler(previous);
    BOOST_REQUIRE_EQUAL(messages.size(), 1U);
    BOOST_TEST(messages[0].contains("dropped"));
}

#ifndef _WIN32
FOR_EACH_BACK_END(the_default_handler_writes_to_standard_error) {
    BOOST_TEST(support::evaluate_in_child([&] {
        const bool is_redirected = std::freopen(save_path.c_str(), "w", stderr) != nullptr;
        back_end.save_async(world, schema, directory / "first" / "slot");
        cairn::set_save_error_handler([](const std::exception&) { throw std::exception{}; });
        back_end.save_async(world, schema, directory / "second" / "slot");
        return is_redirected && std::fflush(stderr) == 0;
    }));
    const std::string text{cairn::stored::as_text(support::read_file(save_path))};
    BOOST_TEST(text.starts_with("cairn: a background save failed: cannot save"));
    BOOST_TEST((text.contains("first") && text.contains("second")));
}
#endif

FOR_EACH_BACK_END(two_threads_that_save_to_one_path_leave_one_complete_file) {
    GameFixture other{200};
    const auto save_repeatedly = [&](const cairn::World& saved_world) {
        for (int round = 0; round < 4; ++round) {
            back_end.save(saved_world, schema, save_path);
        }
    };
    {
        const std::jthread other_world_thread{[&] { save_repeatedly(other.world); }};
        const std::jthread same_world_thread{[&] { save_repeatedly(world); }};
        save_repeatedly(world);
    }
    const std::string actual = format_saved_world();
    BOOST_CHECK(actual == game::format_world(world) || actual == game::format_world(other.world));
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

BOOST_AUTO_TEST_SUITE_END()
