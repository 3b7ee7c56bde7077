// Backups, locks, and the kinds of file that may already be at the path of a save.
#ifndef _WIN32
#include <sys/stat.h>
#endif

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cerrno>
#include <chrono>
#include <memory>
#include <thread>

#include "snapshot/fixture.hpp"

namespace fs = std::filesystem;
using support::check_error;

#ifdef __linux__
namespace {
std::atomic<int> flock_error = 0;
}

// Replaces the C library's function in this program, to simulate a file system without locks.
extern "C" int flock(int descriptor, int operation) noexcept {
    errno = flock_error;
    return errno != 0 ? -1 : static_cast<int>(::syscall(SYS_flock, descriptor, operation));
}
#endif

BOOST_FIXTURE_TEST_SUITE(paths, GameFixture)

BOOST_AUTO_TEST_CASE(backups_are_the_last_saves_newest_first) {
    std::vector<std::string> states;
    for (int index = 0; index < 4; ++index) {
        game::simulate_ticks(world, 1);
        states.push_back(game::format_world(world));
        snapshot::save(world, schema, save_path, {.backups = 2});
    }
    BOOST_TEST(support::list_directory(directory.path()) == "slot slot.1 slot.2");
    BOOST_CHECK(format_saved_world(save_path) == states[3]);
    BOOST_CHECK(format_saved_world(directory / "slot.1") == states[2]);
    BOOST_CHECK(format_saved_world(directory / "slot.2") == states[1]);

    snapshot::save(world, schema, save_path, {.backups = 1});
    BOOST_CHECK(format_saved_world(directory / "slot.1") == states[3]);
    snapshot::save(cairn::World{}, schema, save_path);
    BOOST_CHECK(format_saved_world(directory / "slot.1") == states[3]);
    BOOST_CHECK(format_saved_world(directory / "slot.2") == states[1]);
}

BOOST_AUTO_TEST_CASE(a_load_names_the_backups_and_does_not_use_them) {
    for (int index = 0; index < 3; ++index) {
        snapshot::save(world, schema, save_path, {.backups = 2});
    }
    cairn::World loaded;
    fs::resize_file(save_path, 100);
    check_error([&] { snapshot::load(loaded, schema, save_path); },
                {"damaged", "slot.1", "slot.2"});
    fs::remove(save_path);
    fs::remove(directory / "slot.1");
    check_error([&] { snapshot::load(loaded, schema, save_path); }, {"does not exist", "slot.2"});
    BOOST_TEST(loaded.size() == 0U);
}

BOOST_AUTO_TEST_CASE(a_save_replaces_a_corrupt_file_and_a_stale_temporary_file) {
    support::write_file(save_path, Bytes(100));
    support::write_file(directory / "slot.saving", Bytes(1U << 20U));
    snapshot::save(world, schema, save_path);
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

BOOST_AUTO_TEST_CASE(a_save_waits_for_the_lock_on_the_temporary_file) {
    snapshot::Disk disk;
    auto locked_file = disk.claim(directory / "slot.saving");
    locked_file->write(Bytes(10));
    BOOST_TEST(!disk.claim(directory / "slot.saving"));

    auto pending = snapshot::save_async(world, schema, save_path);
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    BOOST_TEST(!pending.ready());
    disk.rename(directory / "slot.saving", directory / "other");
    locked_file.reset();
    pending.get();
    BOOST_TEST(fs::file_size(directory / "other") == 10U);
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
}

#ifdef __linux__
BOOST_AUTO_TEST_CASE(without_file_locks_the_temporary_file_still_has_one_writer) {
    const fs::path temporary = directory / "slot.saving";
    for (const int error_number : {ENOLCK, EOPNOTSUPP}) {
        flock_error = error_number;
        snapshot::Disk disk;
        const auto first_writer = disk.claim(temporary);
        BOOST_TEST(!disk.claim(temporary));

        // An old file is taken over, and its writer gets an error if it is still running.
        fs::last_write_time(temporary, fs::last_write_time(temporary) - std::chrono::minutes{1});
        BOOST_CHECK_NO_THROW(snapshot::save(world, schema, save_path, {.backups = 1}));
        check_error([&] { first_writer->sync(); }, {"another process", "slot.saving"});
        flock_error = 0;
        BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
    }
    BOOST_TEST(support::list_directory(directory.path()) == "slot slot.1");
}
#endif

BOOST_AUTO_TEST_CASE(a_background_save_ignores_a_change_of_working_directory) {
    const fs::path previous_directory = fs::current_path();
    cairn::Pending<> pending;
    {
        const cairn::stored::PathLock blocking_lock{save_path};
        fs::current_path(directory.path());
        pending = snapshot::save_async(world, schema, "slot", {.metadata = {{"level", "mines"}}});
        fs::current_path(previous_directory);
    }
    pending.get();
    BOOST_TEST(snapshot::info(save_path).metadata.at("level") == "mines");
}

BOOST_AUTO_TEST_CASE(a_hook_may_save_to_the_file_being_loaded) {
    snapshot::save(world, schema, save_path);
    const auto hook = world.on_reset([&](cairn::World& loaded) {
        snapshot::save(loaded, schema, save_path, {.metadata = {{"seen", "yes"}}});
    });
    snapshot::load(world, schema, save_path);
    BOOST_TEST(snapshot::info(save_path).metadata.at("seen") == "yes");
}

BOOST_AUTO_TEST_CASE(a_read_only_file_is_not_replaced) {
    snapshot::save(world, schema, save_path);
    fs::permissions(save_path, fs::perms::owner_read);
    check_error([&] { snapshot::save(cairn::World{}, schema, save_path); }, {"slot", "read-only"});
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
    fs::permissions(save_path, fs::perms::owner_all);
}

#ifndef _WIN32
BOOST_AUTO_TEST_CASE(a_save_follows_a_symlink_and_keeps_permissions) {
    fs::create_symlink("slot", directory / "link");
    snapshot::save(cairn::World{}, schema, directory / "link");
    constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(save_path, owner_only);
    snapshot::save(world, schema, directory / "link");
    BOOST_TEST(fs::is_symlink(directory / "link"));
    BOOST_CHECK(fs::status(save_path).permissions() == owner_only);
    BOOST_CHECK(format_saved_world(save_path) == game::format_world(world));
}

BOOST_AUTO_TEST_CASE(a_pipe_is_neither_read_nor_replaced) {
    BOOST_REQUIRE(::mkfifo(save_path.c_str(), 0600) == 0);
    check_error([&] { snapshot::load(world, schema, save_path); }, {"slot", "pipe"});
    check_error([&] { snapshot::save(world, schema, save_path); }, {"slot", "pipe"});
    BOOST_TEST(fs::is_fifo(save_path));
}
#endif

BOOST_AUTO_TEST_SUITE_END()
