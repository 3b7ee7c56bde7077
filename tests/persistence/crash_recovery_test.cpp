// The last complete save survives a crash or a full disk during the next one.
#include "sqlite/child_process.hpp"

#include <sys/resource.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "persistence/back_end_fixture.hpp"

using cairn::World;
using support::start_child;
using support::wait_for_child;

namespace {

/// During its lifetime, a write beyond `bytes` in any file raises SIGXFSZ for `handler`, and fails.
class FileSizeLimit {
public:
    FileSizeLimit(rlim_t bytes, void (*handler)(int))
        : previous_handler_{std::signal(SIGXFSZ, handler)} {
        ::getrlimit(RLIMIT_FSIZE, &previous_limit_);
        const rlimit limit{bytes, previous_limit_.rlim_max};
        ::setrlimit(RLIMIT_FSIZE, &limit);
    }
    FileSizeLimit(const FileSizeLimit&) = delete;
    FileSizeLimit& operator=(const FileSizeLimit&) = delete;
    ~FileSizeLimit() {
        ::setrlimit(RLIMIT_FSIZE, &previous_limit_);
        std::signal(SIGXFSZ, previous_handler_);
    }

private:
    void (*previous_handler_)(int);
    rlimit previous_limit_{};
};

std::ptrdiff_t count_files(const support::TemporaryDirectory& directory) {
    return std::distance(std::filesystem::directory_iterator{directory.path()}, {});
}

/// Saves the world, adds entities to it, and returns the file size that it then requires.
std::uintmax_t save_and_grow(BackEndFixture& fixture) {
    fixture.save();
    game::populate_world(fixture.world, 2000, 3);
    const support::TemporaryDirectory scratch_directory;
    fixture.back_end.save(fixture.world, fixture.schema, scratch_directory / "trial");
    return std::filesystem::file_size(scratch_directory / "trial");
}

} // namespace

BOOST_AUTO_TEST_SUITE(crash_recovery)

FOR_EACH_BACK_END(a_disk_that_fills_at_any_point_keeps_the_old_save) {
    const std::string old_state = game::format_world(world);
    const std::uintmax_t required_bytes = save_and_grow(*this);
    for (std::uintmax_t max_bytes = 0; max_bytes < required_bytes;
         max_bytes += required_bytes / 12 + 1) {
        std::string message;
        try {
            const FileSizeLimit limit{max_bytes, SIG_IGN};
            save();
        } catch (const cairn::Error& error) {
            message = error.what();
        }
        BOOST_CHECK_MESSAGE(message.contains(save_path.string()), max_bytes << ": " << message);
        BOOST_CHECK(format_saved_world() == old_state);
        BOOST_TEST(support::list_directory(directory.path()) == "slot");
    }
    save();
    BOOST_CHECK(format_saved_world() == game::format_world(world));
}

FOR_EACH_BACK_END(a_process_killed_in_the_middle_of_a_write_keeps_the_old_save) {
    const std::string old_state = game::format_world(world);
    const std::uintmax_t required_bytes = save_and_grow(*this);
    for (std::uintmax_t max_bytes = 1; max_bytes < required_bytes;
         max_bytes += required_bytes / 12 + 1) {
        const int status = wait_for_child(start_child([&] {
            const FileSizeLimit limit{max_bytes, [](int) { std::raise(SIGKILL); }};
            save();
        }));
        BOOST_CHECK(WIFSIGNALED(status));
        BOOST_CHECK(format_saved_world() == old_state);
        BOOST_TEST(count_files(directory) <= 2);
    }
    save();
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

FOR_EACH_BACK_END(a_process_killed_at_any_moment_leaves_one_save_or_the_other) {
    GameFixture other{500};
    const std::array expected{game::format_world(world), game::format_world(other.world)};
    const auto start = std::chrono::steady_clock::now();
    save();
    const auto save_duration = std::chrono::steady_clock::now() - start;
    for (int trial = 0; trial < 20; ++trial) {
        const pid_t child = start_child([&] {
            for (int round = 0; round < 1000; ++round) {
                back_end.save(other.world, schema, save_path);
                save();
            }
        });
        std::this_thread::sleep_for(save_duration * trial / 7);
        ::kill(child, SIGKILL);
        const int status = wait_for_child(child);
        BOOST_CHECK(WIFSIGNALED(status));
        const std::string actual = format_saved_world();
        BOOST_CHECK(actual == expected[0] || actual == expected[1]);
        BOOST_TEST(count_files(directory) <= 2);
    }
    save();
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

FOR_EACH_BACK_END(two_processes_that_save_to_one_path_leave_one_complete_file) {
    GameFixture other{200};
    const auto start_saving = [&](const World& saved_world) {
        return start_child([&] {
            for (int round = 0; round < 6; ++round) {
                back_end.save(saved_world, schema, save_path);
            }
        });
    };
    const std::array expected{game::format_world(world), game::format_world(other.world)};
    save();
    for (const pid_t child : {start_saving(world), start_saving(other.world)}) {
        const std::string actual = format_saved_world();
        BOOST_CHECK(actual == expected[0] || actual == expected[1]);
        BOOST_TEST(wait_for_child(child) == 0);
    }
    const std::string actual = format_saved_world();
    BOOST_CHECK(actual == expected[0] || actual == expected[1]);
    BOOST_TEST(support::list_directory(directory.path()) == "slot");
}

BOOST_AUTO_TEST_SUITE_END()
